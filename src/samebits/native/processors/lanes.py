"""Operations on the lanes of a vector that SSE and NEON both have."""

from samebits.ir.operators import Operator as Op
from samebits.ir.types import I64, INTEGER_OF_SIZE, Type
from samebits.native import values
from samebits.native.values import Pieces, Value, apply, resize, select


def mask(condition: Value, kind: Type) -> Value:
    """A lane of ones where the condition holds."""
    return resize(condition, INTEGER_OF_SIZE[kind.size], signed=True)


def minimum(a: Value, b: Value, *, signed: bool) -> Value:
    return select(apply(Op.SLT if signed else Op.ULT, a, b), a, b)


def maximum(a: Value, b: Value, *, signed: bool) -> Value:
    return select(apply(Op.SGT if signed else Op.UGT, a, b), a, b)


def absolute(a: Value) -> Value:
    return select(apply(Op.SLT, a, 0), apply(Op.NEG, a), a)


def saturated(value: Value, kind: Type, *, signed: bool) -> Value:
    """A signed value, brought into the range of a narrower type."""
    low, high = (-kind.sign_bit, kind.sign_bit - 1) if signed else (0, kind.mask)
    value = maximum(value, values.constant(low, value.type), signed=True)
    return resize(minimum(value, values.constant(high, value.type), signed=True), kind)


def saturating(op: Op, a: Value, b: Value, *, signed: bool) -> Value:
    wide = apply(op, resize(a, I64, signed=signed), resize(b, I64, signed=signed))
    return saturated(wide, a.type, signed=signed)


def interleaved(first: Pieces, second: Pieces) -> Pieces:
    return [lane for pair in zip(first, second, strict=True) for lane in pair]


def looked_up(table: Pieces, index: Value, otherwise: Value) -> Value:
    for position, lane in enumerate(table):
        otherwise = select(apply(Op.EQ, index, position), lane, otherwise)
    return otherwise


def negated_number(value: Value) -> Value:
    """The negative of a float, but a NaN as it is: how x86 and PowerPC negate inside an FMA."""
    return select(apply(Op.FUNORDERED, value, value), value, apply(Op.FNEG, value))
