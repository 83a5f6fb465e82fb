"""What each operator does to words. Everything else that runs the IR is tested against this."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from samebits.bits import softfloat
from samebits.bits.softfloat import DEFAULT_MODE, FloatMode, Rounding
from samebits.ir.operators import (
    CONVERSIONS,
    FLOAT_ARITHMETIC,
    FLOAT_COMPARISONS,
    INTEGER_COMPARISONS,
    Operator,
)
from samebits.ir.types import Type

Evaluator = Callable[..., int]
"""Takes the operands' words, and gives the result's."""

_SIGNED_RELATIONS = {
    Operator.SLT: operator.lt,
    Operator.SLE: operator.le,
    Operator.SGT: operator.gt,
    Operator.SGE: operator.ge,
}
_UNSIGNED_RELATIONS = {
    Operator.EQ: operator.eq,
    Operator.NE: operator.ne,
    Operator.ULT: operator.lt,
    Operator.ULE: operator.le,
    Operator.UGT: operator.gt,
    Operator.UGE: operator.ge,
}
FLOAT_RELATIONS: dict[Operator, frozenset[int | None]] = {
    Operator.FEQ: frozenset({0}),
    Operator.FNE: frozenset({-1, 1, None}),
    Operator.FLT: frozenset({-1}),
    Operator.FLE: frozenset({-1, 0}),
    Operator.FGT: frozenset({1}),
    Operator.FGE: frozenset({0, 1}),
    Operator.FLG: frozenset({-1, 1}),
    Operator.FUNORDERED: frozenset({None}),
}
"""The answers of `softfloat.compare` for which each comparison holds."""
_ROUNDED: dict[Operator, Evaluator] = {
    Operator.FADD: softfloat.add,
    Operator.FSUB: softfloat.subtract,
    Operator.FMUL: softfloat.multiply,
    Operator.FDIV: softfloat.divide,
    Operator.FSQRT: softfloat.square_root,
    Operator.FMA: softfloat.multiply_add,
    Operator.FROUND: softfloat.round_to_whole,
}


@cache
def evaluator(
    op: Operator, source: Type, result: Type, mode: FloatMode = DEFAULT_MODE
) -> Evaluator:
    """The operator as a function of words. `source` is the type of its first operand."""
    if op is Operator.SELECT:
        return lambda condition, chosen, otherwise: chosen if condition else otherwise
    if op in INTEGER_COMPARISONS:
        return _integer_comparison(op, source)
    if op in FLOAT_COMPARISONS:
        holds_for, form = FLOAT_RELATIONS[op], source.form
        return lambda a, b: int(softfloat.compare(form, a, b, mode) in holds_for)
    if op in FLOAT_ARITHMETIC:
        return _float_arithmetic(op, result, mode)
    if op in CONVERSIONS:
        return _conversion(op, source, result, mode)
    return _integer_arithmetic(result)[op]


def _truncated_quotient(a: int, b: int) -> int:
    if b == 0:
        return 0
    magnitude = abs(a) // abs(b)
    return magnitude if (a < 0) == (b < 0) else -magnitude


@cache
def _integer_arithmetic(kind: Type) -> dict[Operator, Evaluator]:
    bits, mask, signed = kind.bits, kind.mask, kind.signed
    return {
        Operator.ADD: lambda a, b: a + b & mask,
        Operator.SUB: lambda a, b: a - b & mask,
        Operator.MUL: lambda a, b: a * b & mask,
        Operator.SMULH: lambda a, b: signed(a) * signed(b) >> bits & mask,
        Operator.UMULH: lambda a, b: a * b >> bits,
        Operator.SDIV: lambda a, b: _truncated_quotient(signed(a), signed(b)) & mask,
        Operator.UDIV: _truncated_quotient,
        Operator.SREM: lambda a, b: a - _truncated_quotient(signed(a), signed(b)) * b & mask,
        Operator.UREM: lambda a, b: a - _truncated_quotient(a, b) * b,
        Operator.AND: operator.and_,
        Operator.OR: operator.or_,
        Operator.XOR: operator.xor,
        Operator.SHL: lambda a, b: a << min(b, bits) & mask,
        Operator.LSHR: lambda a, b: a >> min(b, bits),
        Operator.ASHR: lambda a, b: signed(a) >> min(b, bits) & mask,
        Operator.NEG: lambda a: -a & mask,
        Operator.NOT: lambda a: a ^ mask,
        Operator.POPCOUNT: int.bit_count,
        Operator.CLZ: lambda a: bits - a.bit_length(),
    }


def _integer_comparison(op: Operator, kind: Type) -> Evaluator:
    # Flipping the sign bit puts signed words in the order of unsigned ones.
    flip = kind.sign_bit if op in _SIGNED_RELATIONS else 0
    holds = _SIGNED_RELATIONS.get(op) or _UNSIGNED_RELATIONS[op]
    return lambda a, b: int(holds(a ^ flip, b ^ flip))


def _float_arithmetic(op: Operator, kind: Type, mode: FloatMode) -> Evaluator:
    if op is Operator.FNEG:
        return lambda a: a ^ kind.sign_bit
    if op is Operator.FABS:
        return lambda a: a & ~kind.sign_bit
    return partial(_ROUNDED[op], kind.form, mode=mode)


def _conversion(op: Operator, source: Type, result: Type, mode: FloatMode) -> Evaluator:
    match op:
        case Operator.ZEXT | Operator.TRUNC | Operator.BITCAST:
            return lambda a: a & result.mask
        case Operator.SEXT:
            return lambda a: source.signed(a) & result.mask
        case Operator.FCONVERT:
            return partial(softfloat.convert, source.form, result.form, mode=mode)
        case Operator.SITOF:
            return lambda a: softfloat.from_integer(result.form, source.signed(a), mode)
        case Operator.UITOF:
            return lambda a: softfloat.from_integer(result.form, a, mode)
    return partial(_to_integer, op, source, result, replace(mode, rounding=Rounding.ZERO))


def _to_integer(op: Operator, source: Type, result: Type, mode: FloatMode, a: int) -> int:
    low, high = (0, result.mask) if op is Operator.FTOUI else (-result.sign_bit, result.mask >> 1)
    whole = softfloat.to_integer(source.form, a, mode)
    if whole is not None and low <= whole <= high:
        return whole & result.mask
    if op is Operator.FTOSI_OR_MIN:
        return result.sign_bit
    if softfloat.is_nan(source.form, a):
        return 0
    return low & result.mask if a & source.sign_bit else high
