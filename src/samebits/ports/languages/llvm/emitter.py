"""Adding statements to a function: temporaries, faults, and checked accesses to memory."""

from collections.abc import Sequence

from samebits.bits.softfloat import FloatMode, Unit
from samebits.ir import build
from samebits.ir.expressions import Const, Expr, Load, Operation, Space, Span, Var
from samebits.ir.operators import COMPARISONS, Operator
from samebits.ir.statements import Assign, Block, Copy, FaultIf, FaultKind, Statement, Store
from samebits.ir.types import BOOL, F80, I8, I64, INTEGER_OF_SIZE, Type
from samebits.ports.languages.llvm import types
from samebits.ports.languages.llvm.memory import (
    ADDRESS_BITS,
    Bounded,
    Mark,
    StaticImage,
    unset_marks,
)
from samebits.ports.languages.llvm.types import Integer, LlvmType, Pointer, Scalar
from samebits.symbolic.terms import Unmodelled

Words = tuple[Expr, ...]
"""One LLVM value: its numbers in order, each a variable or a constant. See `Emitter.layout`."""

MEMORY, MARKS = Space("memory", 0, I64), Space("marks", 0, I64)
"""Stand-ins, until the sizes are known."""
WIDE = Integer(128)
UNSET = {
    FaultKind.UNDEFINED: "a read of a variable that was never set, or has been freed",
    FaultKind.UNTRANSLATED: "a read of a structure with a part that was never set is not modelled",
}
LEFT_OVER = "a global is read that an earlier call may have changed, which is not modelled"
_LONGEST_FILL = 1 << 16
"""In bytes. Each fill needs a pattern of that length to copy from."""


class Emitter:
    def __init__(
        self, image: StaticImage, unit: Unit, *, tracks_unset: bool, has_state: bool
    ) -> None:
        self.image, self._unit = image, unit
        self.is_checked, self.has_marks = image.is_checked, tracks_unset or has_state
        self.tracks_unset, self._has_state = tracks_unset, has_state
        self._blocks = 0
        self.block = self.new_block()
        self.at: Span | None = None

    def new_block(self) -> Block:
        self._blocks += 1
        return Block(self._blocks)

    def add(self, statement: Statement) -> None:
        statement.at = self.at
        self.block.statements.append(statement)

    def named(self, value: Expr) -> Expr:
        """The value, computed once and now."""
        if isinstance(value, Const | Var):
            return value
        return self.copied(value)

    def copied(self, value: Expr) -> Var:
        self.add(Assign(target := Var(value.type, at=self.at), value))
        return target

    def mode(self, *kinds: Type) -> FloatMode:
        return FloatMode(unit=Unit.X87 if F80 in kinds else self._unit)

    def apply(self, op: Operator, *operands: Expr | int) -> Expr:
        """Integers are folded. A float operation stays, since it is a place to repair."""
        values = tuple(each for each in operands if isinstance(each, Expr))
        kind = values[-1].type
        if not kind.is_float:
            return build.apply(op, *operands, at=self.at)
        return Operation(op, values, BOOL if op in COMPARISONS else kind, self.mode(kind), self.at)

    def convert(self, op: Operator, operand: Expr, kind: Type) -> Expr:
        return Operation(op, (operand,), kind, self.mode(operand.type, kind), self.at)

    def resize(self, operand: Expr, kind: Type, *, signed: bool = False) -> Expr:
        if kind is BOOL and operand.type is not BOOL:
            return self.apply(Operator.NE, self.apply(Operator.AND, operand, 1), 0)
        return build.resize(operand, kind, signed=signed, at=self.at)

    def fault_if(self, condition: Expr, kind: FaultKind, reason: str) -> None:
        if condition != build.FALSE:
            self.add(FaultIf(condition, kind, reason))

    def undefined_if(self, condition: Expr, reason: str) -> None:
        """Safe Rust has no undefined behaviour: its compiler has put its own tests first."""
        if self.is_checked:
            self.fault_if(condition, FaultKind.UNDEFINED, reason)

    def layout(self, kind: LlvmType) -> list[Type]:
        """The types of a value's words. A 128-bit integer is its low half and its high half."""
        words = []
        for _, scalar in types.scalars_of(kind):
            if isinstance(scalar, Pointer):
                words += [I64] * (3 if self.is_checked else 1)
            else:
                words += [I64, I64] if scalar == WIDE else [types.holder(scalar)]
        return words

    def fresh(self, kind: LlvmType, name: str = "") -> tuple[Var, ...]:
        return tuple(Var(each, name, self.at) for each in self.layout(kind))

    def assign(self, targets: Sequence[Var], values: Words) -> None:
        for target, value in zip(targets, values, strict=True):
            self.add(Assign(target, value))

    def pointer(self, place: Bounded) -> Words:
        return tuple(Const(word, I64) for word in place[: 3 if self.is_checked else 1])

    def moved(self, pointer: Words, offset: Expr | int) -> Words:
        if offset == 0:
            return pointer
        return self.named(self.apply(Operator.ADD, pointer[0], offset)), *pointer[1:]

    def _address(self, pointer: Words, size: Expr | int) -> Expr:
        address = pointer[0]
        if self.is_checked:
            last = self.apply(Operator.SUB, pointer[2], size)
            below, above = (
                self.apply(Operator.SLT, address, pointer[1]),
                self.apply(Operator.SGT, address, last),
            )
            self.undefined_if(self.apply(Operator.OR, below, above), "an access outside its array")
        return address

    def load(self, pointer: Words, kind: LlvmType, unset: FaultKind = FaultKind.UNDEFINED) -> Words:
        words: list[Expr] = []
        for offset, scalar in types.scalars_of(kind):
            address = self._address(self.moved(pointer, offset), types.stored_size(scalar))
            start = pointer[1] if self.is_checked else address
            if not (isinstance(start, Const) and self.image.is_read_only(start.word)):
                self._check_marks(address, types.stored_size(scalar), unset)
            words += map(self.named, self._load_scalar(address, scalar))
        return tuple(words)

    def _pieces(self, address: Expr, size: int) -> list[tuple[int, Expr, Type]]:
        """An access of any size as whole integers: the offset, address and type of each."""
        pieces, offset = [], 0
        while offset < size:
            kind = INTEGER_OF_SIZE[max(each for each in INTEGER_OF_SIZE if each <= size - offset)]
            pieces.append((offset, self.moved((address,), offset)[0], kind))
            offset += kind.size
        return pieces

    def _check_marks(self, address: Expr, size: int, unset: FaultKind) -> None:
        if not self.has_marks:
            return
        for _, place, kind in self._pieces(address, size):
            marks: Expr = Load(MARKS, place, kind)
            if self._has_state:
                left_over = self.apply(Operator.AND, marks, kind.mask // 0xFF * Mark.LEFT_OVER)
                self.fault_if(
                    self.apply(Operator.NE, left_over, 0), FaultKind.UNTRANSLATED, LEFT_OVER
                )
            if self.tracks_unset:
                self.fault_if(self.apply(Operator.NE, marks, 0), unset, UNSET[unset])

    def _load_scalar(self, address: Expr, scalar: Scalar) -> Words:
        if isinstance(scalar, Pointer):
            word = self.named(Load(MEMORY, address, I64, self.at))
            if not self.is_checked:
                return (word,)
            shifted = (self.apply(Operator.LSHR, word, part * ADDRESS_BITS) for part in range(3))
            return tuple(
                self.apply(Operator.AND, each, (1 << ADDRESS_BITS) - 1) for each in shifted
            )
        if isinstance(scalar, types.Float):
            return (Load(MEMORY, address, scalar.kind, self.at),)
        pieces = self._pieces(address, types.stored_size(scalar))
        loads = [Load(MEMORY, place, kind, self.at) for _, place, kind in pieces]
        if scalar == WIDE:
            return tuple(loads)
        whole = self.resize(loads[0], types.holder(scalar))
        for (offset, _, _), part in zip(pieces[1:], loads[1:], strict=True):
            placed = self.apply(Operator.SHL, self.resize(part, whole.type), 8 * offset)
            whole = self.apply(Operator.OR, whole, placed)
        return (whole,)

    def store(self, pointer: Words, kind: LlvmType, value: Words) -> None:
        for offset, scalar in types.scalars_of(kind):
            count, size = len(self.layout(scalar)), types.stored_size(scalar)
            words, value = value[:count], value[count:]
            address = self._address(self.moved(pointer, offset), size)
            pieces = self._pieces(address, size)
            if isinstance(scalar, Integer):
                for start, place, part in pieces:
                    word = words[start // 8]
                    if start % 8:
                        word = self.apply(Operator.LSHR, word, 8 * start)
                    self.add(Store(MEMORY, place, self.resize(word, part)))
            else:
                self.add(Store(MEMORY, address, self._packed(words)))
            if self.has_marks:
                for _, place, part in pieces:
                    self.add(Store(MARKS, place, Const(Mark.SET, part)))

    def _packed(self, words: Words) -> Expr:
        if len(words) == 1:
            return words[0]
        word, start, end = words
        is_wild = self.apply(Operator.UGE, word, 1 << ADDRESS_BITS)
        self.undefined_if(is_wild, "a pointer far outside its array")
        for part, bound in enumerate((start, end), 1):
            word = self.apply(
                Operator.OR, word, self.apply(Operator.SHL, bound, part * ADDRESS_BITS)
            )
        return word

    def copy(self, destination: Words, source: Words, length: Expr) -> None:
        if length == Const(0, I64):
            return
        self.undefined_if(self.apply(Operator.SLT, length, 0), "an access outside its array")
        ends = self._address(destination, length), self._address(source, length)
        for space in (MEMORY, MARKS) if self.has_marks else (MEMORY,):
            self.add(Copy(space, *ends, length))

    def fill(self, destination: Words, byte: Expr, length: Expr) -> None:
        if not isinstance(byte, Const):
            raise Unmodelled("a memset with a value that varies is not modelled")
        size = min(length.word, _LONGEST_FILL) if isinstance(length, Const) else _LONGEST_FILL
        too_long = self.apply(Operator.UGT, length, size)
        self.fault_if(too_long, FaultKind.UNTRANSLATED, "a memset this long is not modelled")
        _, start, end = pattern = self.image.allocate(size)
        self.image.content[start:end] = bytes([byte.word & I8.mask]) * size
        self.copy(destination, self.pointer(pattern), length)

    def local(self, kind: LlvmType) -> tuple[Words, Copy | None]:
        """A new object, and the statement that marks it as unset again when its function ends."""
        size = types.size_of(kind)
        if not (self.tracks_unset and size):
            return self.pointer(self.image.allocate(size)), None
        own, pattern = (self.image.allocate(size, unset_marks(kind)) for _ in range(2))
        reset = Copy(MARKS, Const(own[0], I64), Const(pattern[0], I64), Const(size, I64))
        return self.pointer(own), reset
