"""The value of each operation. Folding, ranges, the solver and native code all answer to this."""

import math
import operator
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from samebits.bits.rounding import f32, fma, nearest_f32
from samebits.ir.types import F32, F64, Type
from samebits.symbolic.terms import FLOAT_BITS, LARGEST_SHIFT, Scalar, Sort, Term, WordFunction

_LAYOUTS = {"f32": struct.Struct("<f"), "f64": struct.Struct("<d")}


def float_word(value: float, sort: Sort) -> int:
    return int.from_bytes(_LAYOUTS[sort].pack(value), "little")


def word_float(word: int, sort: Sort) -> float:
    bits = FLOAT_BITS[sort]
    value: float = _LAYOUTS[sort].unpack((word % (1 << bits)).to_bytes(bits // 8, "little"))[0]
    return value


def wrapped(value: int, bits: int, signed: bool) -> int:
    low = -(1 << bits - 1) if signed else 0
    return (value - low) % (1 << bits) + low


def same(a: Scalar, b: Scalar) -> bool:
    if a != a or b != b:
        return bool(a != a and b != b)
    return bool(a == b and (a != 0 or math.copysign(1, a) == math.copysign(1, b)))


def _quotient(a: int, b: int) -> int:
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(rounding(x), x) if math.isfinite(x) else x


def _convert(value: Scalar, sort: Sort) -> float:
    if isinstance(value, int) and sort == "f32":
        return nearest_f32(Fraction(value))
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _call(function: Callable[..., float], sort: Sort, values: Sequence[float]) -> float:
    if isinstance(function, np.ufunc):
        with np.errstate(all="ignore"):
            return float(function(*map(np.float32 if sort == "f32" else np.float64, values)))
    try:
        return float(function(*values))
    except (ValueError, ZeroDivisionError):
        return math.nan
    except OverflowError:
        return math.inf


def _on_words(function: WordFunction, sort: Sort, values: Sequence[Scalar]) -> Scalar:
    sorts: dict[Type, Sort] = {F32: "f32", F64: "f64"}
    operands = (
        float_word(value, sorts[kind]) if kind in sorts else int(value) & kind.mask
        for value, kind in zip(values, function.operands, strict=True)
    )
    word = function.function(*operands)
    return function.result.signed(word) if sort == "int" else word_float(word, sort)


_PLAIN: dict[str, Callable[..., Any]] = {
    "not": operator.not_,
    "all": lambda *values: all(values),
    "any": lambda *values: any(values),
    "ite": lambda condition, a, b: a if condition else b,
    "eq": operator.eq,
    "lt": operator.lt,
    "le": operator.le,
    "same": same,
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "neg": operator.neg,
    "abs": abs,
    "min": min,
    "max": max,
    "floordiv": lambda a, b: a // b if b else 0,
    "mod": lambda a, b: a % b if b else math.nan if isinstance(b, float) else 0,
    "quot": _quotient,
    "rem": lambda a, b: a - b * _quotient(a, b) if b else 0,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda a, count: a << min(max(count, 0), LARGEST_SHIFT),
    "shr": lambda a, count: a >> min(max(count, 0), a.bit_length()),
    "div": _divide,
    "sqrt": lambda x: math.sqrt(x) if x >= 0 else math.nan,
    "copysign": math.copysign,
    "floor": _whole(math.floor),
    "ceil": _whole(math.ceil),
    "trunc": _whole(math.trunc),
    "rint": _whole(round),
    "to_int": lambda x: int(x) if math.isfinite(x) else 0,
}


def compute(op: str, sort: Sort, values: Sequence[Any], detail: Any = None) -> Any:
    """One operation on Python values. For `bits`, `detail` starts with the operand's sort."""
    if plain := _PLAIN.get(op):
        result = plain(*values)
    elif op == "convert":
        result = _convert(values[0], sort)
    elif op == "wrap":
        result = wrapped(values[0], *detail)
    elif op == "fma":
        result = fma(values[0], values[1], values[2], bits=FLOAT_BITS[sort])
    elif op == "bits":
        result = float_word(values[0], detail[0])
    elif op == "from_bits":
        result = word_float(values[0], sort)
    elif op == "opaque":
        result = _on_words(detail, sort, values)
    else:
        result = _call(detail, sort, values)
    # Binary64 is wide enough that rounding twice gives binary32's own + - * / and sqrt.
    return f32(result) if sort == "f32" else result


def evaluate(ordered: Iterable[Term], inputs: Mapping[str, Scalar]) -> dict[Term, Any]:
    """The value of each term, given in the order of `subterms`."""
    values: dict[Term, Any] = {}
    for term in ordered:
        if term.args:
            operands = [values[operand] for operand in term.args]
            values[term] = compute(term.op, term.sort, operands, term.detail)
        else:
            values[term] = term.detail if term.op == "const" else inputs[term.detail]
    return values
