"""The steps of `qvm call`: options applied to a machine, and the machine's state as text."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from samebits.bits.spelling import parse_word
from samebits.cli.originals import split_commas, split_pair
from samebits.cli.qvm_options import parse_operand
from samebits.qvm.analysis.name_resolution import whole_number
from samebits.qvm.dependence import Dependence
from samebits.qvm.machine import Machine, StandIn
from samebits.qvm.memory import find_storage
from samebits.qvm.narration import spell_float, spell_word
from samebits.qvm.snapshots import Snapshot
from samebits.support.errors import BadInput


def _count(text: str) -> int:
    number = whole_number(text)
    if number is None or number < 0:
        raise BadInput(f"{text!r} is not a whole number of 0 or more")
    return number


def _float_word(text: str) -> int:
    try:
        return parse_word(text, "f32")
    except ValueError as error:
        raise BadInput(str(error)) from None


class Session:
    def __init__(self, machine: Machine, stand_ins: Mapping[int, StandIn]) -> None:
        self.dependence: Dependence | None = None
        self._machine = machine
        for target, stand_in in stand_ins.items():
            machine.supply(target, stand_in)

    def _values(self, texts: Sequence[str]) -> list[int | float]:
        return [parse_operand(text, self._machine.lookup) for text in split_commas(texts)]

    def prepare(
        self,
        snapshot: Path | None,
        writes: Sequence[str],
        watches: Sequence[str],
        pauses: Sequence[str],
    ) -> None:
        machine = self._machine
        if snapshot:
            machine.restore(Snapshot.load(snapshot))
        for pair in writes:
            place, text = split_pair(pair, "ADDRESS[:TYPE]=VALUES")
            address, _, storage = place.partition(":")
            if storage == "f32":  # So that 1 is 1.0, and a hex word gives the bits.
                machine.write(address, [_float_word(part) for part in split_commas([text])])
            else:
                machine.write(address, self._values([text]), storage or None)
        for texts, pause in ((watches, False), (pauses, True)):
            for address, _, length in (text.partition(":") for text in texts):
                machine.watch(address, _count(length or "4"), reads=not pause, pause=pause)

    def start(
        self,
        at: str | None,
        args: Sequence[str],
        locals: Sequence[str],
        stack: Sequence[str],
        frame: str | None,
    ) -> None:
        machine = self._machine
        if at is None:
            if machine.next is None:
                raise BadInput("give START, or --restore a snapshot of a paused run")
            if args or locals or stack or frame:
                raise BadInput("--arg, --local, --push and --frame need START", "Use --set.")
            return
        pairs = [split_pair(pair, "OFFSET=VALUES") for pair in locals]
        machine.start(
            at,
            args=self._values(args),
            locals={_count(offset): self._values([text]) for offset, text in pairs},
            stack=self._values(stack),
            frame=None if frame is None else machine.lookup.address(frame),
        )

    def run(self, until: str | None, reads: Sequence[str]) -> dict[str, Any]:
        machine = self._machine
        result: dict[str, Any] = {"return": machine.resume(until), "next": machine.next}
        if machine.next is not None:
            result |= {"frame": machine.frame, "stack": machine.stack}
        result["instructions"] = machine.interpreter.executed
        result["read"] = {text: self._read(text)[1] for text in reads}
        result["printed"] = machine.printed
        self.dependence = machine.dependence()
        return result | ({"depends_on": self.dependence.to_json()} if self.dependence else {})

    def _read(self, text: str) -> tuple[str, list[int]]:
        """The type, and the values with floats as their words."""
        address, _, rest = text.partition(":")
        storage, _, count = rest.partition(":")
        name = find_storage(storage or "f32").name
        return name, self._machine.read(address, name.replace("f", "u"), _count(count or "1"))

    def describe(self, reads: Sequence[str]) -> Iterator[str]:
        machine, run = self._machine, self._machine.interpreter
        yield from (f"printed: {text.rstrip()}" for text in machine.printed)
        if machine.next is None:
            ending = f"returned {'nothing' if run.returned is None else spell_word(run.returned)}"
        else:
            ending = f"paused before {machine.next}"
        yield f"{ending} after {run.executed:,} instructions"
        if machine.next is not None:
            words = ", ".join(map(spell_word, machine.stack))
            yield f"frame {machine.frame}, operand stack [{words}]"
        for text in reads:
            storage, values = self._read(text)
            spelled = map(spell_float if storage == "f32" else str, values)
            yield f"{text.partition(':')[0]} = {', '.join(spelled)}"
