"""Expressions whose result depends on the order in which their operands are evaluated.

C and C++ leave that order to the compiler. The model has clang's, and gcc's is often another: it
evaluates the arguments of `vector(next(seed), next(seed))` from right to left.

Unoptimised LLVM IR still shows each expression as a tree, since a value goes from one statement to
the next only through a variable. So the instructions behind an operand are found by following
registers, and the compiler's own temporaries, backward. If those behind one operand may write what
those behind another read or write, the order matters.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import combinations, product

from samebits.ports.languages.llvm.instructions import Instruction, Local, Operand
from samebits.ports.languages.llvm.pointers import Access, PointerUse
from samebits.ports.languages.llvm.units import Definition

_INSIDE_A_CONDITION = ("%cond.true", "%cond.false", "%land.", "%lor.")
"""How clang labels the blocks of `?:`, `&&` and `||`."""


def unordered_operations(function: Definition, use: PointerUse) -> Iterator[Instruction]:
    expressions = _Expressions(function)

    @cache
    def accesses(instruction: Instruction) -> set[Access]:
        return use.accesses(function, instruction)

    def clash(one: Instruction, other: Instruction) -> bool:
        if one.opcode == other.opcode == "load":
            return False
        pairs = product(accesses(one), accesses(other))
        return any(a.clashes_with(b) and not expressions.is_temporary(a.target) for a, b in pairs)

    for operation in function.instructions:
        if operation.opcode != "phi":
            behind = [expressions.effects_behind(each, operation) for each in operation.operands]
            for first, second in combinations(behind, 2):
                if any(clash(*pair) for pair in product(first - second, second - first)):
                    yield operation


class _Expressions:
    def __init__(self, function: Definition) -> None:
        self._function = function
        self._makers = {each.result: each for each in function.instructions if each.result}
        self._positions = {each: at for at, each in enumerate(function.instructions)}
        self._jumps_to: defaultdict[str, list[str]] = defaultdict(list)
        for label, block in function.blocks.items():
            for target in block[-1].labels:
                self._jumps_to[target].append(label)
        self._fillers: defaultdict[str | None, list[Instruction]] = defaultdict(list)
        """By temporary, the stores to it and the calls that are given it."""
        self._stores_of: defaultdict[Instruction, list[Instruction]] = defaultdict(list)
        """By instruction, the stores of its result. So `n++` and `n = m` lead to their stores."""
        for each in function.instructions:
            if each.opcode in ("store", "call"):
                for operand in each.operands[1:]:
                    self._fillers[self._temporary_at(operand)].append(each)
            if each.opcode == "store" and (stored := self._maker(each.operands[0])):
                for source in (stored, *filter(None, map(self._maker, stored.operands[:1]))):
                    self._stores_of[source].append(each)

    def is_temporary(self, target: str) -> bool:
        owner, _, local = target.rpartition(" ")
        return owner == self._function.symbol and local not in self._function.declared

    def effects_behind(self, operand: Operand, user: Instruction) -> set[Instruction]:
        """The loads, stores and calls that go into an operand."""
        found, pending = set[Instruction](), [*filter(None, [self._maker(operand)])]
        while pending:
            if (instruction := pending.pop()) not in found:
                found.add(instruction)
                pending += filter(None, map(self._maker, instruction.operands))
                linked = self._stores_of[instruction]
                if instruction.opcode == "alloca":
                    linked = self._fillers[instruction.result]
                pending += (e for e in linked if self._positions[e] < self._positions[user])
                if instruction.opcode == "phi":
                    pending += self._conditions(instruction.labels)
        return {each for each in found if each.opcode in ("load", "store", "call")}

    def _maker(self, operand: Operand) -> Instruction | None:
        return self._makers.get(operand.value.name) if isinstance(operand.value, Local) else None

    def _temporary_at(self, pointer: Operand) -> str | None:
        maker = self._maker(pointer)
        if maker and maker.opcode in ("getelementptr", "bitcast"):
            return self._temporary_at(maker.operands[0])
        is_local = maker is not None and maker.opcode == "alloca"
        name = maker.result if maker and is_local else None
        return None if name in self._function.declared else name

    def _conditions(self, labels: list[str]) -> Iterator[Instruction]:
        """The branches that decide from which of these blocks a phi is reached."""
        for label in labels:
            if block := self._function.blocks.get(label):
                yield block[-1]
                if label.startswith(_INSIDE_A_CONDITION):
                    yield from self._conditions(self._jumps_to[label])
