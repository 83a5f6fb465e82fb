"""The range of an operation's result, from the ranges of its operands.

Rounding never reverses an order, so a float operation's bounds are its values at the corners.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

from samebits.symbolic.semantics import compute
from samebits.symbolic.terms import (
    FLOAT_BITS,
    Range,
    Sort,
    Term,
    Unmodelled,
    signed_width,
    word_range,
)

ANY_FLOAT = Range(-math.inf, math.inf, nan=True)
LARGEST = {"f32": 2.0**128 - 2.0**104, "f64": math.nextafter(math.inf, 0)}
_WIDEST_INTEGER = 4096
"""Room for the product of a few converted floats. Wider circuits would exhaust memory."""


def range_of(op: str, sort: Sort, args: Sequence[Term], detail: Any) -> Range:
    if sort == "bool":
        return Range(False, True)
    if op == "ite":
        return args[1].range.join(args[2].range)
    if sort != "int":
        return _float_range(op, sort, args, detail)
    bounds = _integer_range(op, args, detail)
    if signed_width(bounds) > _WIDEST_INTEGER:
        raise Unmodelled(f"an integer that may need more than {_WIDEST_INTEGER} bits")
    return bounds


def _corners(op: str, sort: Sort, ranges: Sequence[Range]) -> Range:
    values = [compute(op, sort, corner) for corner in product(*(r[:2] for r in ranges))]
    if any(value != value for value in values):
        return ANY_FLOAT
    return Range(min(values), max(values), any(r.nan for r in ranges))


def _magnitude(bounds: Range) -> Range:
    return Range(max(bounds.low, -bounds.high, 0), max(-bounds.low, bounds.high), bounds.nan)


def _has_zero(bounds: Range) -> bool:
    return bool(bounds.low <= 0 <= bounds.high)


def _has_infinity(bounds: Range) -> bool:
    return bool(bounds.low == -math.inf or bounds.high == math.inf)


def _integer_range(op: str, args: Sequence[Term], detail: Any) -> Range:
    a, b = args[0].range, args[-1].range
    match op:
        case "mul" if args[0] is args[1]:
            return _corners(op, "int", [_magnitude(a)] * 2)
        case "add" | "sub" | "mul" | "neg" | "min" | "max" | "shl" | "shr":
            return _corners(op, "int", [arg.range for arg in args])
        case "abs":
            return _magnitude(a)
        case "floordiv" | "quot":
            reach = _magnitude(a).high
            if _has_zero(b):
                return Range(0 if a.low >= 0 and b.low >= 0 else -reach, reach)
            return _corners(op, "int", [a, b])
        case "mod":
            return Range(min(b.low + 1, 0), max(b.high - 1, 0))
        case "rem":
            reach = max(_magnitude(b).high - 1, 0)
            return Range(max(min(a.low, 0), -reach), min(max(a.high, 0), reach))
        case "and" if a.low >= 0 or b.low >= 0:
            return Range(0, min(r.high for r in (a, b) if r.low >= 0))
        case "and" | "or" | "xor":
            both = a.join(b)
            whole = word_range(signed_width(both), signed=True)
            return Range(0, whole.high) if both.low >= 0 else whole
        case "opaque":
            return word_range(detail.result.bits, signed=True)
        case "wrap":
            return word_range(*detail)
        case "bits":
            return word_range(FLOAT_BITS[args[0].sort], signed=False)
    largest = LARGEST[args[0].sort]
    low, high = (int(min(max(end, -largest), largest)) for end in a[:2])
    bounds = Range(low, high)
    return bounds.join(Range(0, 0)) if a.nan or _has_infinity(a) else bounds


def _float_range(op: str, sort: Sort, args: Sequence[Term], detail: Any) -> Range:
    a, b = args[0].range, args[-1].range
    match op:
        case "mul" if args[0] is args[1]:
            return _corners(op, sort, [_magnitude(a)] * 2)
        case "mul" if (_has_zero(a) and _has_infinity(b)) or (_has_zero(b) and _has_infinity(a)):
            return ANY_FLOAT
        case "div" if _has_zero(b):
            return ANY_FLOAT
        case "min" | "max" if b.nan:
            return a.join(b)
        case "add" | "sub" | "mul" | "div" | "neg" | "min" | "max":
            return _corners(op, sort, [arg.range for arg in args])
        case "convert" | "floor" | "ceil" | "trunc" | "rint":
            return _corners(op, sort, [a])
        case "abs":
            size = _magnitude(a)
            return size._replace(low=float(size.low))
        case "sqrt":
            root = _corners(op, sort, [Range(max(a.low, 0.0), max(a.high, 0.0))])
            return root._replace(nan=a.nan or a.low < 0)
        case "copysign":
            return Range(-_magnitude(a).high, _magnitude(a).high, a.nan)
        case "mod":
            invalid = a.nan or b.nan or _has_infinity(a) or _has_zero(b)
            return Range(min(b.low, 0.0), max(b.high, 0.0), invalid)
        case "call":
            return _call_range(detail, a, b)
    return ANY_FLOAT


def _call_range(function: object, a: Range, b: Range) -> Range:
    if function in (math.sin, math.cos):
        return Range(-1.0, 1.0, a.nan or _has_infinity(a))
    if function in (math.atan2, math.atan):
        return Range(-math.pi, math.pi, a.nan or b.nan)
    if function in (math.acos, math.asin):
        return Range(-math.pi, math.pi, not a.within(-1, 1))
    if function is math.fmod:
        reach = _magnitude(b).high
        return Range(-reach, reach, a.nan or b.nan or _has_infinity(a) or _has_zero(b))
    return ANY_FLOAT
