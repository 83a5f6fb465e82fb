"""Operations on numbers. Each builds the IR, and also works out the result if that is known.

A known result keeps its expression, unfolded, so that `explain` can still see each literal and
each rounding in `1 / 3` or `Math.fround(0.1)`.
"""

import struct
from collections.abc import Callable, Sequence
from dataclasses import replace

from samebits.bits import softfloat
from samebits.bits.softfloat import DEFAULT_MODE, FloatMode, Rounding
from samebits.bits.words import EXACT_IN_F64
from samebits.ir.expressions import Const, Expr, Location, Operation, Var
from samebits.ir.operators import COMPARISONS, Operator
from samebits.ir.semantics import evaluator
from samebits.ir.types import F32, F64
from samebits.ports.languages.managed.values import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    INT,
    LONG,
    UINT,
    Bounds,
    Kind,
    Scalar,
)

_LARGEST_KNOWN_TREE = 24
"""Nodes. That is room for any constant that people write out, but not for a loop's running sum."""

ARITHMETIC = {
    # Of floats, of signed integers, and of unsigned ones.
    "+": (Operator.FADD, Operator.ADD, Operator.ADD),
    "-": (Operator.FSUB, Operator.SUB, Operator.SUB),
    "*": (Operator.FMUL, Operator.MUL, Operator.MUL),
    "/": (Operator.FDIV, Operator.SDIV, Operator.UDIV),
    "%": (None, Operator.SREM, Operator.UREM),
    "&": (None, Operator.AND, Operator.AND),
    "|": (None, Operator.OR, Operator.OR),
    "^": (None, Operator.XOR, Operator.XOR),
    "<<": (None, Operator.SHL, Operator.SHL),
    ">>": (None, Operator.ASHR, Operator.LSHR),
    ">>>": (None, Operator.LSHR, Operator.LSHR),
    "==": (Operator.FEQ, Operator.EQ, Operator.EQ),
    "!=": (Operator.FNE, Operator.NE, Operator.NE),
    "<": (Operator.FLT, Operator.SLT, Operator.ULT),
    "<=": (Operator.FLE, Operator.SLE, Operator.ULE),
    ">": (Operator.FGT, Operator.SGT, Operator.UGT),
    ">=": (Operator.FGE, Operator.SGE, Operator.UGE),
}
RELATIONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
SHIFTS = frozenset({"<<", ">>", ">>>"})


def from_word(word: int, kind: Kind, at: Location = None) -> Scalar:
    return Scalar(kind, Const(word, kind.type, at), word)


def constant(value: float, kind: Kind, at: Location = None) -> Scalar:
    """A float is rounded to nearest, and an integer wraps."""
    if not kind.type.is_float:
        result = from_word(int(value) & kind.type.mask, kind, at)
        result.bounds = (int(value), int(value)) if kind is BIGINT else None
        return result
    word = int.from_bytes(struct.pack("<d", value), "little")
    if kind.type is F32:
        word = softfloat.convert(F64.form, F32.form, word)
    return from_word(word, kind, at)


TRUE, FALSE = constant(1, BOOLEAN), constant(0, BOOLEAN)


def truth(holds: bool) -> Scalar:
    return TRUE if holds else FALSE


def variable(kind: Kind, name: str = "") -> Scalar:
    return Scalar(kind, Var(kind.type, name))


def known(value: Scalar) -> float | None:
    """The value as a Python number, if it does not depend on the inputs."""
    if value.word is None:
        return None
    if value.kind is BIGINT:
        return value.bounds[0] if value.bounds else None
    kind = value.kind.type
    if kind.is_float:
        raw = value.word.to_bytes(kind.size, "little")
        return float(struct.unpack("<f" if kind is F32 else "<d", raw)[0])
    return kind.signed(value.word) if value.kind.is_signed else value.word


def folded(value: Scalar) -> Scalar:
    """A known value without its history."""
    if value.word is None:
        return value
    expr = Const(value.word, value.kind.type, value.expr.at)
    return Scalar(value.kind, expr, value.word, bounds=value.bounds)


def with_expression(kind: Kind, expr: Expr, word: int | None, operands: Sequence[Scalar]) -> Scalar:
    size = 1 + sum(each.size for each in operands)
    if word is not None and size > _LARGEST_KNOWN_TREE:
        return from_word(word, kind, expr.at)
    return Scalar(kind, expr, word, size)


def operate(
    op: Operator,
    *operands: Scalar,
    at: Location,
    kind: Kind | None = None,
    mode: FloatMode = DEFAULT_MODE,
) -> Scalar:
    """`kind` is the result's, where that is not the first operand's."""
    kind = kind or (BOOLEAN if op in COMPARISONS else operands[0].kind)
    expr = Operation(op, tuple(each.expr for each in operands), kind.type, mode, at)
    words = [each.word for each in operands]
    word = None if None in words else evaluator(op, operands[0].kind.type, kind.type, mode)(*words)
    return with_expression(kind, expr, word, operands)


def arithmetic(symbol: str, left: Scalar, right: Scalar | float, at: Location) -> Scalar:
    """The machine's own operation on two operands of one kind. It has no checks and no masks."""
    if not isinstance(right, Scalar):
        right = constant(right, left.kind)
    of_floats, of_signed, of_unsigned = ARITHMETIC[symbol]
    op = of_floats if left.kind.type.is_float else of_signed if left.kind.is_signed else of_unsigned
    assert op, f"floats have no {symbol}"
    return operate(op, left, right, at=at)


def shifted(symbol: str, value: Scalar, count: Scalar, at: Location) -> Scalar:
    """A shift that uses only the low bits of its count, as all four languages do."""
    count, last = convert(count, value.kind, at), value.kind.type.bits - 1
    if count.word is None or count.word > last:
        count = arithmetic("&", count, last, at)
    return arithmetic(symbol, value, count, at)


def negation(value: Scalar, at: Location) -> Scalar:
    return operate(Operator.NOT, value, at=at)


def rounded(value: Scalar, direction: Rounding, at: Location) -> Scalar:
    return operate(Operator.FROUND, value, at=at, mode=FloatMode(direction))


def select(condition: Scalar, chosen: Scalar, otherwise: Scalar, at: Location) -> Scalar:
    if condition.word is not None:
        return chosen if condition.word else otherwise
    return operate(Operator.SELECT, condition, chosen, otherwise, at=at, kind=chosen.kind)


def reinterpret(value: Scalar, kind: Kind, at: Location) -> Scalar:
    """The same bits as another kind of their width."""
    if value.kind.type is kind.type:
        return Scalar(kind, value.expr, value.word, value.size)
    return operate(Operator.BITCAST, value, at=at, kind=kind)


def convert(value: Scalar, kind: Kind, at: Location) -> Scalar:
    """A cast. Integers wrap, and a float that becomes an integer saturates."""
    source, target = value.kind.type, kind.type
    if value.kind is kind:
        return value
    if source is target:
        return reinterpret(value, kind, at)
    if source.is_float:
        to_integer = Operator.FTOSI if kind.is_signed else Operator.FTOUI
        op = Operator.FCONVERT if target.is_float else to_integer
    elif target.is_float:
        op = Operator.SITOF if value.kind.is_signed else Operator.UITOF
    elif target.bits < source.bits:
        op = Operator.TRUNC
    else:
        op = Operator.SEXT if value.kind.is_signed else Operator.ZEXT
    return operate(op, value, at=at, kind=kind)


def extreme(is_least: bool, a: Scalar, b: Scalar, at: Location) -> Scalar:
    """`Math.min` or `Math.max` of Java and JavaScript: a NaN wins, and -0 is less than 0."""
    if a.word is not None:
        a, b = b, a
    limit = known(b)
    is_ordinary = limit is not None and limit == limit and b.word != b.kind.type.sign_bit
    if is_ordinary or not a.kind.type.is_float:
        return select(arithmetic(">" if is_least else "<=", a, b, at), b, a, at)
    # Of two zeros, the sum is the greater, and so the sum of their negations gives the lesser.
    total = arithmetic("+", a, b, at)
    negated = arithmetic("-", operate(Operator.FNEG, a, at=at), b, at)
    of_zeros = operate(Operator.FNEG, negated, at=at) if is_least else total
    of_equals = select(arithmetic("==", a, 0, at), of_zeros, a, at)
    tied = select(arithmetic("==", a, b, at), of_equals, total, at)
    wins = "<" if is_least else ">"
    second = select(arithmetic(wins, b, a, at), b, tied, at)
    return select(arithmetic(wins, a, b, at), a, second, at)


def whole_of(value: Scalar) -> Scalar | None:
    """A binary64 as an integer with bounds, if it is known to be one."""
    if value.whole is not None or value.kind is not DOUBLE:
        return value.whole
    number = known(value)
    if number is None or not number.is_integer() or abs(number) > EXACT_IN_F64:
        return None
    bounds = (int(number), int(number))
    kind = LONG if value.word == F64.sign_bit else kind_for(bounds)
    result = constant(number, kind, value.expr.at)
    result.bounds = bounds
    return result


def is_within(bounds: Bounds | None, limits: Bounds) -> bool:
    return bounds is not None and limits[0] <= bounds[0] and bounds[1] <= limits[1]


def kind_for(bounds: Bounds) -> Kind:
    return next((kind for kind in (INT, UINT) if is_within(bounds, kind.limits)), LONG)


def hull(values: Sequence[Scalar]) -> Bounds | None:
    """Bounds that hold for all of the values."""
    bounds = [each.bounds for each in values if each.bounds]
    if len(bounds) < len(values):
        return None
    return min(low for low, _ in bounds), max(high for _, high in bounds)


def combined(values: Sequence[Scalar], merge: Callable[[Sequence[Scalar]], Scalar]) -> Scalar:
    """One of several values of a kind, as `merge` chooses, with what is known about them all."""
    result = replace(merge(values), bounds=hull(values), whole=None, is_constant=False)
    wholes = []
    for each in values:
        if (whole := whole_of(each)) is None:
            return result
        wholes.append(whole)
    bounds = hull(wholes)
    assert bounds
    kind = LONG if any(each.kind is LONG for each in wholes) else kind_for(bounds)
    result.whole = replace(merge([convert(each, kind, None) for each in wholes]), bounds=bounds)
    return result
