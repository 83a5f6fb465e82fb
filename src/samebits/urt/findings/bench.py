"""The machine that a finding's fixtures run on, which keeps account of what ran for real."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from samebits.ports.python import outputs_of
from samebits.qvm import Argument, Machine, QvmProbe, Returned
from samebits.qvm.analysis.named_image import NamedImage
from samebits.qvm.arithmetic import as_float
from samebits.qvm.log import Request
from samebits.urt.layouts import POINTERS, entry_of, field_at

FieldValue = int | float | tuple[float, ...]
"""A tuple fills an array."""


class Fixture(NamedTuple):
    """It passes if both sides have the same bits."""

    name: str
    got: object
    expected: object


@dataclass(frozen=True)
class NotedFinding:
    name: str
    claim: str
    fixtures: Callable[["Bench"], Iterator[Fixture]]
    strict: bool = True
    """Stop at a read of anything that the fixture did not supply, and at a non-finite result."""


class Bench:
    def __init__(self, program: NamedImage, *, profile: str, strict: bool) -> None:
        self.program = program
        self.machine = Machine(program.image, profile=profile, strict=strict, log=True)
        self.handled: dict[str, dict[str, None]] = {"evaluated": {}, "supplied": {}, "recorded": {}}
        """What the fixtures' runs reached, by how it was handled, in order of first use."""
        self.instructions = 0

    def fresh(self, fields: Mapping[str, FieldValue] | None = None) -> None:
        """Start from the image as loaded, with `pm` and `pm->ps` set, and these fields."""
        self.machine.reset()
        for address, pointer in POINTERS.items():
            self.machine.write(address, pointer)
        self.set(fields or {})

    def set(self, fields: Mapping[str, FieldValue]) -> None:
        for path, value in fields.items():
            if isinstance(value, tuple):
                self.set({f"{path}[{index}]": item for index, item in enumerate(value)})
            else:
                address, storage = field_at(path)
                self.machine.write(address, value, storage)

    def supply_value(self, description: str) -> None:
        """Declare a value that the game would have computed or loaded, and the fixture gave."""
        self.handled["supplied"][description] = None

    def get(self, path: str) -> Any:
        return self.machine.read(*field_at(path))

    def vector(self, path: str) -> tuple[float, ...]:
        return tuple(self.get(f"{path}[{axis}]") for axis in range(3))

    def call(self, function: str, *args: int | float) -> int | None:
        self.machine.log.clear()
        word = self.machine.call(entry_of(function), *args)
        self._account(function)
        return word

    def run_slice(self, start: int, stop: int, **state: Any) -> None:
        """Run from `start` until `stop` is next. `state` is as for `Machine.start`."""
        self.machine.start(start, **state)
        self.machine.resume(until=stop)
        self._account(f"{start}-{stop} of {self.program.label(self.program.entry_of(start))}")

    def requests(self, callee: str) -> list[tuple[int, ...]]:
        """The arguments of each call to a function or trap in the last run."""
        target = self.machine.lookup.callee(callee)
        return [request.args for request in self._requests() if request.target == target]

    def beside_port(
        self, probe: QvmProbe, port: Callable[..., object], **given: int | float
    ) -> Fixture:
        """Run a probe's function and its port. The inputs that are not given are zero."""
        inputs = {name: 0.0 if place.type == "f32" else 0 for name, place in probe.inputs.items()}
        inputs |= given
        arguments: dict[int, float] = dict(enumerate(map(int, probe.arguments)))
        self.fresh()
        for name, place in probe.inputs.items():
            if isinstance(place, Argument):
                arguments[int(place.at)] = inputs[name]
            else:
                self.machine.write(place.at, inputs[name], place.type)
        word = self.call(probe.name, *(arguments[number] for number in sorted(arguments)))
        got = tuple(
            as_float(word or 0)
            if isinstance(out, Returned)
            else self.machine.read(out.at, out.type or "f32")
            for out in probe.outputs.values()
        )
        result = port(**inputs)
        name = ", ".join(f"{key}={value}" for key, value in given.items())
        return Fixture(name, got, tuple(outputs_of(result, tuple(probe.outputs))))

    def _requests(self) -> list[Request]:
        return [event for event in self.machine.log if isinstance(event, Request)]

    def _account(self, started: str) -> None:
        self.instructions += self.machine.interpreter.executed
        self.handled["evaluated"][started] = None
        for request in self._requests():
            self.handled[request.handling][self.program.label(request.target)] = None
