"""Finding the locals that can be variables, and need no memory.

Unoptimised code keeps every local in an `alloca`. One is promoted if its address goes nowhere but
into loads and stores at fixed offsets, and those never overlap in different types. Each such offset
is a slot, so a structure's members become separate variables.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from samebits.ports.languages.llvm.instructions import Instruction, Local, Operand
from samebits.ports.languages.llvm.pointers import steps
from samebits.ports.languages.llvm.types import Array, LlvmType, Struct, size_of
from samebits.ports.languages.llvm.units import Definition
from samebits.symbolic.terms import Unmodelled


class Slot(NamedTuple):
    local: str
    offset: int


class Promotion:
    def __init__(self, function: Definition) -> None:
        self._function = function
        self.slots: dict[str, Slot] = {}
        """The slot that each register points at, for the promoted locals alone."""
        sizes: dict[str, int] = {}
        uses: defaultdict[str, set[tuple[int, LlvmType]]] = defaultdict(set)
        escaped: set[str] = set()
        for instruction in function.instructions:
            address = self._derive(instruction, sizes)
            for at, operand in enumerate(instruction.operands):
                if (slot := self.slot_of(operand)) and at != address:
                    escaped.add(slot.local)
                elif slot and instruction.opcode in ("load", "store"):
                    uses[slot.local].add((slot.offset, instruction.type))
        # A phi may name a register that comes later.
        phis = (each for each in function.instructions if each.opcode == "phi")
        escaped |= {slot.local for phi in phis for slot in map(self.slot_of, phi.operands) if slot}
        escaped |= {name for name, used in uses.items() if not _are_apart(used, sizes[name])}
        self.slots = {name: slot for name, slot in self.slots.items() if slot.local not in escaped}
        self.loaded = {slot for _, slot in self._accesses("load")}
        self.unsure_loads = self._unsure_loads()
        """The loads that some path reaches with nothing stored."""
        self.unsure = {self.slot_of(each.operands[0]) for each in self.unsure_loads}
        stores = Counter(slot for _, slot in self._accesses("store"))
        self.set_once = {slot for slot, count in stores.items() if count == 1} - self.unsure

    def slot_of(self, operand: Operand) -> Slot | None:
        return self.slots.get(operand.value.name) if isinstance(operand.value, Local) else None

    def _derive(self, instruction: Instruction, sizes: dict[str, int]) -> int | None:
        """Note where its result points. Gives the operand that it uses as an address alone."""
        name, operands = instruction.result or "", instruction.operands
        with suppress(Unmodelled):
            match instruction.opcode:
                case "alloca" if not operands:
                    sizes[name], self.slots[name] = size_of(instruction.subject), Slot(name, 0)
                case "load":
                    return 0
                case "store":
                    return 1
                case "bitcast" | "getelementptr" if slot := self.slot_of(operands[0]):
                    offset, variable = steps(instruction)
                    if not variable:
                        self.slots[name] = Slot(slot.local, slot.offset + offset)
                        return 0
        return None

    def _accesses(
        self, opcode: str, label: str | None = None
    ) -> Iterator[tuple[Instruction, Slot]]:
        for each in self._function.blocks[label] if label else self._function.instructions:
            if each.opcode == opcode and (slot := self.slot_of(each.operands[-1])):
                yield each, slot

    def _unsure_loads(self) -> set[Instruction]:
        blocks = self._function.blocks
        stored = {label: {slot for _, slot in self._accesses("store", label)} for label in blocks}
        certain: dict[str, set[Slot]] = {next(iter(blocks)): set()}
        pending = list(certain)
        while pending:
            after = certain[label := pending.pop()] | stored[label]
            for successor in blocks[label][-1].labels:
                if successor not in certain or not certain[successor] <= after:
                    certain[successor] = certain.get(successor, after) & after
                    pending.append(successor)
        unsure = set()
        for label, known in certain.items():
            for each in blocks[label]:
                if each.opcode in ("load", "store") and (slot := self.slot_of(each.operands[-1])):
                    if each.opcode == "store":
                        known.add(slot)
                    elif slot not in known:
                        unsure.add(each)
        return unsure


def _are_apart(uses: set[tuple[int, LlvmType]], size: int) -> bool:
    if any(isinstance(kind, Array | Struct) for _, kind in uses):
        return False
    try:
        spans = sorted((offset, offset + size_of(kind)) for offset, kind in uses)
    except Unmodelled:
        return False
    return all(a[1] <= b[0] for a, b in pairwise([(0, 0), *spans, (size, size)]))
