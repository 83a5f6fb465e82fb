"""The machine's arithmetic in the other `ArithmeticMode`s.

A value is a pair of binary64 numbers, `high + low`, where `high` is the nearest binary64 and `low`
is what that leaves out. The error of a binary64 sum or product can itself be computed exactly, so a
pair holds about 106 bits: enough to round a result again, to the x87's 64 bits or toward zero.
The tests hold this to `bits.fpu`, which a repair is written with.
"""

import math

import numpy as np

from samebits.repair.tape.intrinsics import fused, single
from samebits.support.kernels import kernel

Pair = tuple[float, float]
_SMALLEST_SINGLE, _SMALLEST_DOUBLE = 2.0**-126, 2.0**-1022
_EXTRA_X87_STEPS = 2.0**11
"""The x87's numbers between two neighbouring binary64 ones."""


@kernel(_nrt=False)
def _normalised(high: float, low: float) -> Pair:
    """Infinities and zeros stay as `high` has them."""
    if low == 0 or not math.isfinite(low):
        return high, 0.0
    total = high + low
    return total, low - (total - high)


@kernel(_nrt=False)
def pair_sum(a: float, a_low: float, b: float, b_low: float) -> Pair:
    high = a + b
    from_b = high - a
    return _normalised(high, (a - (high - from_b)) + (b - from_b) + (a_low + b_low))


@kernel(_nrt=False)
def pair_product(a: float, a_low: float, b: float, b_low: float) -> Pair:
    high = a * b
    return _normalised(high, fused(a, b, -high) + (a * b_low + a_low * b))


@kernel(_nrt=False)
def pair_quotient(a: float, a_low: float, b: float, b_low: float) -> Pair:
    high = a / b
    return _normalised(high, (fused(-high, b, a) + (a_low - high * b_low)) / b)


@kernel(_nrt=False)
def pair_root(a: float, a_low: float) -> Pair:
    high = math.sqrt(a)
    return _normalised(high, (fused(-high, high, a) + a_low) / (2 * high))


@kernel(_nrt=False)
def to_x87(high: float, low: float) -> Pair:
    """`high` is an even multiple of the x87's step, so only `low` needs rounding."""
    if low == 0:
        return high, 0.0
    step = abs(np.nextafter(high, math.copysign(math.inf, low)) - high) / _EXTRA_X87_STEPS
    return _normalised(high, np.rint(low / step) * step)


@kernel(_nrt=False)
def pair_to_single(high: float, low: float) -> float:
    """`low` decides where `high` lies halfway between two binary32 numbers."""
    beyond = single(np.nextafter(high, math.copysign(math.inf, low)))
    before = single(np.nextafter(high, math.copysign(math.inf, -low)))
    return beyond if low != 0 and beyond + before == 2 * high else single(high)


@kernel(_nrt=False)
def toward_zero(high: float, low: float, is_single: bool) -> float:
    """Cutting short twice is the same as cutting short once."""
    if (low < 0 < high) or (high < 0 < low):
        high = np.nextafter(high, 0.0)
    if not is_single:
        return high
    if abs(single(high)) > abs(high):
        return np.float64(np.nextafter(np.float32(high), np.float32(0)))
    return single(high)


@kernel(_nrt=False)
def flushed(value: float, is_single: bool) -> float:
    return (
        value * 0.0 if abs(value) < (_SMALLEST_SINGLE if is_single else _SMALLEST_DOUBLE) else value
    )


@kernel(_nrt=False)
def for_conversion(high: float, low: float) -> float:
    """A binary64 on the same side of every whole number and half as the pair is."""
    is_on_edge = 2 * high == np.floor(2 * high)
    if low != 0 and is_on_edge:
        return np.float64(np.nextafter(high, math.copysign(math.inf, low)))
    return high
