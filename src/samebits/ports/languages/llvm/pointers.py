"""What the code may read and write through its pointers.

This is a points-to analysis in Andersen's manner. Each register has a set of the objects and
offsets that it may point at, and each object a set for the pointers that may be stored in it. The
instructions add to the sets, in any order, until nothing changes. It errs toward too much.

It tells a parameter that is only read from one that is an output, how many elements a bare pointer
has, and a table that happens not to be `const` from state that is kept between calls.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from samebits.ports.languages.llvm.instructions import CASTS, Global, Instruction, Local, Operand
from samebits.ports.languages.llvm.types import (
    POINTER,
    Array,
    Float,
    Integer,
    LlvmType,
    Struct,
    members_of,
    size_of,
)
from samebits.ports.languages.llvm.units import Definition, Linked
from samebits.symbolic.terms import Unmodelled

Target = tuple[str, int | None]
"""An object and an offset into it, which is None if it varies."""

_OFFSETS_PER_OBJECT = 16
"""With more than these in one set, the pointer is taken to step through the object in a loop."""
_KEEP_OFFSETS = CASTS | {"phi", "select", "extractvalue", "insertvalue", "freeze"}
_RETURNED = "returned"
COPIES = ("llvm.memcpy", "llvm.memmove", "memcpy", "memmove")
FILLS = ("llvm.memset", "memset")


class Access(NamedTuple):
    target: str
    offset: int | None
    size: int | None
    is_write: bool

    def clashes_with(self, other: "Access") -> bool:
        """Whether their order may matter."""
        if self.target != other.target or not (self.is_write or other.is_write):
            return False
        if self.offset is None or other.offset is None or not (self.size and other.size):
            return True
        return self.offset < other.offset + other.size and other.offset < self.offset + self.size


def steps(instruction: Instruction) -> tuple[int, list[tuple[Operand, int]]]:
    """What a `getelementptr` adds: a constant, and each variable index times its stride."""
    offset, variable = 0, []
    kind: LlvmType = Array(instruction.subject, 0)
    for index in instruction.operands[1:]:
        if isinstance(kind, Struct) and isinstance(index.value, int):
            start, kind = members_of(kind)[index.value]
            offset += start
        elif isinstance(kind, Array) and isinstance(index.type, Integer):
            kind, sign = kind.element, 1 << index.type.bits - 1
            if isinstance(index.value, int):
                offset += ((index.value ^ sign) - sign) * size_of(kind)
            else:
                variable.append((index, size_of(kind)))
        else:
            raise Unmodelled("a vector of pointers is not modelled")
    return offset, variable


def is_one_of(callee: str | None, names: Sequence[str]) -> bool:
    """An intrinsic's name goes on with its types."""
    return any(f"{callee}.".startswith(f"{name}.") for name in names)


class PointerUse:
    def __init__(self, linked: Linked, roots: Iterable[str]) -> None:
        self._linked, self.symbols = linked, linked.reachable(roots)
        self.allocated: set[str] = set()
        """The objects that functions without a body return, as `malloc` does."""
        self._written: defaultdict[str, set[str]] = defaultdict(set)
        self._callees: defaultdict[str, set[str]] = defaultdict(set)
        self.extents: dict[str, int | None] = {}
        """How many bytes of each object are used, or None if an index varies."""
        self._sets: defaultdict[object, set[Target]] = defaultdict(set)
        self._accesses: set[Access] = set()
        self._changed = False
        for symbol in self.symbols:
            if variable := linked.variables.get(symbol):
                self._add(symbol, {(each, None) for each in variable.mentions})

    def point(self, function: Definition, formal: int, target: str) -> None:
        """Say that a parameter points at the start of an object."""
        self._add((function, function.formals[formal].name), {(target, 0)})

    def written_by(self, symbols: Iterable[str]) -> set[str]:
        """The objects that these functions may write."""
        functions = filter(None, map(self._linked.functions.get, symbols))
        return {name for function in functions for name in self._written[function.symbol]}

    def recursive(self) -> set[str]:
        """The functions that may call themselves, directly or not."""
        found: set[str] = set()
        for caller in list(self._callees):
            reached, pending = set[str](), [caller]
            while pending:
                fresh = self._callees[pending.pop()] - reached
                reached |= fresh
                pending += fresh
            found |= reached & {caller}
        return found

    def accesses(self, function: Definition, instruction: Instruction) -> set[Access]:
        """What one instruction may read and write, itself or in the functions that it calls.

        The solved sets mix up a function's callers: if `+=` is used on `a` anywhere, every call of
        it seems to write `a`. So the callees are analysed again, with only this call's arguments.
        Their own locals are left out.
        """
        operands = [self._of(function, each) for each in instruction.operands]
        callees = [name for name, _ in operands[0]] if instruction.opcode == "call" else []
        alone = PointerUse(self._linked, callees)
        theirs = tuple(f"{symbol} " for symbol in alone.symbols)
        for key, held in self._sets.items():
            if isinstance(key, str) and not key.startswith(theirs):
                alone._sets[key] = set(held)
        alone._apply(function, instruction, operands)
        return {each for each in alone.solve()._accesses if not each.target.startswith(theirs)}

    def solve(self) -> "PointerUse":
        functions = [each for each in map(self._linked.functions.get, self.symbols) if each]
        self._changed = True
        while self._changed:
            self._changed = False
            for function in functions:
                for instruction in function.instructions:
                    if found := self._result(function, instruction):
                        self._add((function, instruction.result), found)
        return self

    def _add(self, key: object, targets: set[Target]) -> None:
        known = self._sets[key]
        for name, offset in targets - known:
            if (name, None) not in known:
                is_many = sum(each == name for each, _ in known) >= _OFFSETS_PER_OBJECT
                known.add((name, None if is_many else offset))
                self._changed = True

    def _of(self, function: Definition, operand: Operand) -> set[Target]:
        match operand.value:
            case _ if isinstance(operand.type, Float):
                return set()
            case Local(name):
                return self._sets[function, name]
            case Global(name):
                return {(name, 0)}
            case Instruction():
                return self._result(function, operand.value)
            case tuple():
                return {each for item in operand.value for each in self._of(function, item)}
        return set()

    def _held(self, targets: set[Target]) -> set[Target]:
        return {each for name, _ in targets for each in self._sets[name]}

    def _touch(self, targets: set[Target], size: int | None, *, is_write: bool = False) -> None:
        for name, offset in targets:
            self._accesses.add(Access(name, offset, size, is_write))
            known = self.extents.get(name, 0)
            if known is None or offset is None or size is None or offset < 0:
                self.extents[name] = None
            else:
                self.extents[name] = max(known, offset + size)

    def _write(
        self, function: Definition, targets: set[Target], size: int | None, content: set[Target]
    ) -> None:
        self._touch(targets, size, is_write=True)
        for name, _ in list(targets):
            self._written[function.symbol].add(name)
            self._add(name, content)

    def _result(self, function: Definition, instruction: Instruction) -> set[Target]:
        sets = [self._of(function, each) for each in instruction.operands]
        return self._apply(function, instruction, sets)

    def _apply(
        self, function: Definition, instruction: Instruction, sets: list[set[Target]]
    ) -> set[Target]:
        """`sets` has what each operand may point at. The result is the same for the instruction."""
        match instruction.opcode:
            case "alloca":
                return {(f"{function.symbol} {instruction.result}", 0)}
            case "load":
                self._touch(sets[0], _size(instruction.type))
                return self._held(sets[0])
            case "store":
                self._write(function, sets[1], _size(instruction.type), sets[0])
            case "getelementptr":
                step = None
                with suppress(Unmodelled):
                    offset, variable = steps(instruction)
                    step = None if variable else offset
                return {(o, None if at is None or step is None else at + step) for o, at in sets[0]}
            case "call":
                return self._call(function, instruction, sets)
            case "ret" if sets:
                self._add((function, _RETURNED), sets[0])
            case opcode if opcode in _KEEP_OFFSETS:
                return set().union(*sets)
            case "add" | "and" | "or" | "xor":
                return {(name, None) for each in sets for name, _ in each}
            case "sub":
                return {(name, None) for name, _ in sets[0]} if not sets[1] else set()
        return set()

    def _call(
        self, function: Definition, call: Instruction, sets: list[set[Target]]
    ) -> set[Target]:
        callees, *arguments = sets
        if is_one_of(call.callee, COPIES + FILLS):
            length = call.operands[3].value
            size = length if isinstance(length, int) else None
            self._touch(arguments[1], size)
            self._write(function, arguments[0], size, self._held(arguments[1]))
            return arguments[0]
        returned: set[Target] = set()
        for name, _ in list(callees):
            if callee := self._linked.functions.get(name):
                self._callees[function.symbol].add(callee.symbol)
                for formal, targets in zip(callee.formals, arguments, strict=False):
                    self._add((callee, formal.name), targets)
                returned |= self._sets[callee, _RETURNED]
            elif not name.startswith("llvm."):
                for operand, targets in zip(call.operands[1:], arguments, strict=True):
                    if not isinstance(operand.type, Integer):
                        self._write(function, targets, 0, set())
                if call.type == POINTER:
                    self.allocated.add(made := f"{function.symbol} {call.result}")
                    returned |= {
                        (made, None),
                        *((each, None) for one in arguments for each, _ in one),
                    }
            elif is_one_of(name, ["llvm.threadlocal.address", "llvm.ptrmask"]):
                returned |= arguments[0]
        return returned


def _size(kind: LlvmType) -> int | None:
    try:
        return size_of(kind)
    except Unmodelled:
        return None
