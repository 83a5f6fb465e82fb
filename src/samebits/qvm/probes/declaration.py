"""The declaration of a QVM probe, and binding it to a binary."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from samebits.captures.probe import Field
from samebits.qvm.faults import DEFAULT_BUDGET
from samebits.qvm.image import Image
from samebits.qvm.loading import load_image
from samebits.qvm.lookup import Lookup, Reference
from samebits.qvm.machine import StandIn, entry_pointers
from samebits.qvm.memory import Storage, Value, bytes_of, find_storage, word_of
from samebits.qvm.probes.live_probe import BoundProbe
from samebits.qvm.probes.places import Argument, At, Local, Operand, Place, ResultOf, Returned
from samebits.qvm.probes.plans import Cell, Kind, Plan
from samebits.qvm.profiles import Profile, find_profile
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

_DEEPEST_OPERAND = 256


@dataclass(frozen=True, eq=False)
class QvmProbe:
    """A QVM function, or a slice of one, as a function of named, typed inputs and outputs.

    Wherever an address or a fixed word is wanted, a global's name will do.
    """

    name: str
    _: KW_ONLY
    entry: Reference
    """The function. For a slice, the first instruction."""
    inputs: Mapping[str, Place]
    outputs: Mapping[str, Place]
    sha256: str | None = None
    """If given, any other binary is refused."""
    module: str | None = None
    names: Sequence[StrPath] = ()
    """.map or TOML files, for the names that the probe uses."""
    arguments: Sequence[int | float | str] = ()
    memory: Mapping[Any, Value | str] = field(default_factory=dict)
    supplied: Mapping[Any, StandIn] = field(default_factory=dict)
    stop: Reference | None = None
    """A slice ends before this instruction."""
    locals: Mapping[int, Value | str] = field(default_factory=dict)
    stack: Sequence[int | float] = ()
    frame: int | None = None
    budget: int = DEFAULT_BUDGET

    def bind(
        self, qvm: StrPath | Image, *, profile: str | Profile = "default", engine: str = "auto"
    ) -> BoundProbe:
        image = load_image(qvm, module=self.module)
        if self.sha256 is not None and self.sha256.lower() != image.sha256:
            raise BadInput(
                f"the probe {self.name} is for the binary with sha256 {self.sha256}, "
                f"and {image.name} has {image.sha256}",
                hint="Its addresses mean nothing in another build.",
            )
        try:
            plan = _Binder(self, image, find_profile(profile)).plan()
        except BadInput as error:
            raise BadInput(f"probe {self.name}: {error.message}", error.hint) from None
        return BoundProbe(self.name, plan, engine)


class _Binder:
    def __init__(self, probe: QvmProbe, image: Image, profile: Profile) -> None:
        self._probe = probe
        self._image = image
        self._profile = profile
        self._lookup = Lookup(image, probe.names)
        self._start = self._lookup.instruction(probe.entry)
        self._stack_pointer, self._frame, self._arguments = entry_pointers(
            image, profile, self._start, probe.frame
        )

    def plan(self) -> Plan:
        probe, lookup = self._probe, self._lookup
        if not probe.inputs or not probe.outputs:
            raise BadInput("it needs at least one input and one output")
        if probe.stop is None and not (probe.locals or probe.stack or probe.frame):
            self._refuse_accidental_slice()
        inputs = tuple(self._cell(name, place, Returned) for name, place in probe.inputs.items())
        _refuse_overlaps(inputs)
        fixed = [
            *((lookup.address(address), value) for address, value in probe.memory.items()),
            *((self._arguments + 4 * i, value) for i, value in enumerate(probe.arguments)),
            *((self._frame + offset, value) for offset, value in probe.locals.items()),
        ]
        depth = max((cell.at + 1 for cell in inputs if cell.kind == "operand"), default=0)
        return Plan(
            image=self._image,
            profile=self._profile,
            budget=probe.budget,
            start=self._start,
            stop=None if probe.stop is None else lookup.instruction(probe.stop),
            stack_pointer=self._stack_pointer,
            fixed=tuple(self._fixed(address, value) for address, value in fixed),
            stack=(*map(word_of, probe.stack), *[0] * (depth - len(probe.stack))),
            supplied={
                target: how
                for callee, how in probe.supplied.items()
                for target in lookup.callees(callee)
            },
            inputs=inputs,
            outputs=tuple(
                self._cell(name, place, ResultOf) for name, place in probe.outputs.items()
            ),
        )

    def _refuse_accidental_slice(self) -> None:
        places = self._probe.inputs.values()
        if not any(isinstance(place, Local | Operand) for place in places):
            self._image.require_entry(self._start)

    def _fixed(self, address: int, value: Value | str) -> tuple[int, bytes]:
        content = bytes_of(self._lookup.address(value) if isinstance(value, str) else value)
        return self._inside(address, len(content)), content

    def _inside(self, address: int, length: int) -> int:
        if not 0 <= address <= self._image.memory_size(self._profile) - length:
            raise BadInput(f"{length} bytes at address {address} are outside memory")
        return address

    def _cell(self, name: str, place: Place, unfit: type[Place]) -> Cell:
        if not isinstance(place, Place) or isinstance(place, unfit):
            raise BadInput(f"{name} cannot be {place!r}")
        storage = find_storage(place.type)
        kind, at = self._locate(place)
        if kind == "memory":
            self._inside(at, storage.width)
        low, high = _bounds(name, place, storage)
        column = Field(name, storage.column, low, high)
        return Cell(column, storage.name, kind, at, tuple(place.choices), place.bits)

    def _locate(self, place: Place) -> tuple[Kind, int]:
        match place:
            case At(at):
                return "memory", self._lookup.address(at)
            case Argument(int(number)) if number >= 0:
                return "memory", self._arguments + 4 * number
            case Local(int(offset)):
                return "memory", self._frame + offset
            case Operand(int(position)) if 0 <= position < _DEEPEST_OPERAND:
                return "operand", position
            case ResultOf(callee):
                return "result", self._lookup.callee(callee)
            case Returned():
                return "returned", 0
        raise BadInput(f"{place!r} is not a place")


def _bounds(name: str, place: Place, storage: Storage) -> tuple[float | None, float | None]:
    low, high = place.low, place.high
    if place.choices:
        storage.pack(place.choices)
        finite = [choice for choice in place.choices if math.isfinite(choice)] or [0]
        return min(finite), max(finite)
    if storage.name == "f32":
        if place.bits is not None or not math.isfinite(low or 0) or not math.isfinite(high or 0):
            raise BadInput(f"{name} is a float, so it takes finite bounds or choices")
    else:
        least, most = storage.limits
        if place.bits is not None:
            if not 0 < place.bits < 1 << 8 * storage.width:
                raise BadInput(f"the bits of {name} do not fit in {storage.name}")
            return (0, place.bits) if place.bits <= most else (least, most)
        if not all(least <= bound <= most for bound in (low, high) if bound is not None):
            raise BadInput(f"the range of {name} does not fit in {storage.name}")
        if storage.width < 4:
            low, high = least if low is None else low, most if high is None else high
        else:
            low, high = Field(name, storage.column, low, high).bounds
            low, high = max(low, least), min(high, most)
    if low is not None and high is not None and low > high:
        raise BadInput(f"the range of {name} is empty")
    return low, high


def _refuse_overlaps(inputs: Sequence[Cell]) -> None:
    owners: dict[tuple[Kind, int], str] = {}
    for cell in inputs:
        for offset in range(cell.width if cell.kind == "memory" else 1):
            if (other := owners.setdefault((cell.kind, cell.at + offset), cell.name)) != cell.name:
                raise BadInput(f"the inputs {other} and {cell.name} are in the same place")
