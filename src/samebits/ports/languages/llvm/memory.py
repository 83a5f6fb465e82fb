"""Where each object lies, and what memory holds when a row starts.

Every global, and every local that is not promoted, has one fixed address. That is why a recursive
function may keep nothing in memory.

In C, C++ and unsafe Rust, a pointer is three words: the address, and the start and end of its
object, which every access is checked against. In memory the three are packed into one word. A
second space has a mark for each byte, which says whether it may be read: see `Mark`.
"""

from collections.abc import Callable, Collection
from enum import IntEnum

from samebits.ports.languages.llvm.instructions import Global, Instruction, Operand
from samebits.ports.languages.llvm.pointers import steps
from samebits.ports.languages.llvm.types import (
    POINTER_SIZE,
    Array,
    LlvmType,
    Struct,
    members_of,
    round_up,
    scalars_of,
    size_of,
    stored_size,
)
from samebits.ports.languages.llvm.units import Linked, plain_name
from samebits.symbolic.terms import Unmodelled

ADDRESS_BITS = 21
"""Three of these fit in a word, and two megabytes hold any table of sines."""
_ALIGNMENT = 16
_FIRST_ADDRESS = 64
"""Nothing lies at null, or where Rust's pointers to nothing point."""

Bounded = tuple[int, int, int]
"""An address, and the start and end of its object."""


class Mark(IntEnum):
    SET = 0
    UNSET = 1
    """A local that nothing has been stored in."""
    LEFT_OVER = 2
    """A global that the function changes, so that it holds what an earlier call left."""


class StaticImage:
    def __init__(
        self,
        linked: Linked,
        *,
        is_checked: bool,
        changing: Collection[str],
        function_address: Callable[[str], int],
    ) -> None:
        """`changing` has the globals that some code writes."""
        self._linked, self._changing, self._function_address = linked, changing, function_address
        self.is_checked = is_checked
        self.content = bytearray(_FIRST_ADDRESS)
        self.marks = bytearray(_FIRST_ADDRESS)
        self.read_only: list[range] = []
        self.globals: dict[str, Bounded] = {}
        self._failures: dict[str, Unmodelled] = {}

    def allocate(self, size: int, marks: bytes = b"") -> Bounded:
        start, room = len(self.content), round_up(size + 1, _ALIGNMENT)
        if start + room >= 1 << ADDRESS_BITS:
            raise Unmodelled(f"more than {1 << ADDRESS_BITS - 20} MiB of memory is not modelled")
        self.content += bytes(room)
        self.marks += marks.ljust(room, b"\0")
        return start, start, start + size

    def is_read_only(self, address: int) -> bool:
        return any(address in each for each in self.read_only)

    def packed(self, pointer: Bounded) -> int:
        address, start, end = pointer
        if not self.is_checked:
            return address
        return address | start << ADDRESS_BITS | end << 2 * ADDRESS_BITS

    def put_word(self, address: int, word: int) -> None:
        self.content[address : address + POINTER_SIZE] = word.to_bytes(POINTER_SIZE, "little")

    def symbol(self, name: str) -> Bounded:
        if name in self._failures:
            raise self._failures[name]
        if name.startswith("_ZTI") and name not in self.globals:
            # A C++ type's description, which every table of virtual functions points at.
            self.globals[name] = self.allocate(0)
        if name not in self.globals:
            if (variable := self._linked.variables.get(name)) is None:
                if name in self._linked.functions or self._is_declared_function(name):
                    return self._function_address(name), 0, 0
                raise Unmodelled(f"{plain_name(name)} is defined in no source file that was given")
            initial = variable.initial
            _, start, end = self.globals[name] = self.allocate(size_of(initial.type))
            try:
                self._put(start, initial)
            except Unmodelled as failure:
                self._failures[name] = failure
                raise
            if name not in self._changing:
                self.read_only.append(range(start, end))
        return self.globals[name]

    def _is_declared_function(self, name: str) -> bool:
        texts = (unit.text for unit in self._linked.units)
        return any(f"@{name}(" in text or f'@"{name}"(' in text for text in texts)

    def _put(self, address: int, constant: Operand) -> None:
        kind, value = constant.type, constant.value
        match value:
            case 0:
                pass
            case bytes():
                self.content[address : address + len(value)] = value
            case tuple() if isinstance(kind, Array | Struct):
                for (offset, _), item in zip(members_of(kind), value, strict=True):
                    self._put(address + offset, item)
            case int():
                self.content[address : address + size_of(kind)] = value.to_bytes(
                    size_of(kind), "little"
                )
            case _:
                self.put_word(address, self.packed(self._pointer(constant)))

    def _pointer(self, constant: Operand) -> Bounded:
        match constant.value:
            case Global(name):
                return self.symbol(name)
            case Instruction("bitcast" | "getelementptr") as step:
                address, start, end = self._pointer(step.operands[0])
                if start <= (moved := address + steps(step)[0]) <= end or moved == address:
                    return moved, start, end
        raise Unmodelled("a global that starts as a computed address is not modelled")


def unset_marks(kind: LlvmType) -> bytes:
    """The marks of a new local. Padding counts as set, since passing a structure reads it."""
    if isinstance(kind, Array) and not kind.is_vector:
        return unset_marks(kind.element) * kind.length
    marks = bytearray(size_of(kind))
    for offset, scalar in scalars_of(kind):
        marks[offset : offset + stored_size(scalar)] = bytes([Mark.UNSET]) * stored_size(scalar)
    return bytes(marks)
