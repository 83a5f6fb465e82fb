"""Our models of the instructions on which real processors disagree, each with what it assumes.

The x87's transcendental instructions are within one unit in the 64th bit of the true value, and
which unit differs between makers. We give the correctly rounded value, from series summed in
integers with far more bits than that. Once a result is stored as binary32 or binary64, the
difference shows in about one row in 2**40 or 2**11.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from typing import NamedTuple

from samebits.bits import softfloat
from samebits.bits.softfloat import BINARY32, EXTENDED, FloatMode, Unit

_BITS = 256
"""Of each series. A correct rounding to 64 bits has never been found to need half as many."""
_ONE = 1 << _BITS
_X87_PI = Fraction(0xC90FDAA22168C234C, 1 << 66)
"""The x87 reduces an angle by this 66-bit value of pi, as Intel's manual says."""


class Model(NamedTuple):
    compute: Callable[..., int]
    assumption: str


def _exact(word: int) -> Fraction:
    significand, exponent = softfloat.unpack(EXTENDED, word)
    return significand * Fraction(2) ** exponent


def _rounded(value: Fraction) -> int:
    shift = _BITS - value.numerator.bit_length() + value.denominator.bit_length()
    scaled = value * Fraction(2) ** shift
    # The last bit is sticky: it says that something lies beyond.
    significand = 2 * math.trunc(scaled) + (
        0 if scaled.denominator == 1 else 1 if value > 0 else -1
    )
    return softfloat.pack(EXTENDED, significand, -shift - 1) if value else 0


def _series(first: Fraction, ratio: Fraction, divisor: Callable[[int], int]) -> Fraction:
    """`first * (1 + ratio / divisor(1) + ratio**2 / (divisor(1) * divisor(2)) + ...)`."""
    step, term, total, count = math.trunc(ratio * _ONE), _ONE, 0, 0
    while term:
        total, count = total + term, count + 1
        term = math.trunc(Fraction(term * step, _ONE * divisor(count)))
    return first * Fraction(total, _ONE)


def _odd_series(x: Fraction, sign: int) -> Fraction:
    """`x + sign * x**3 / 3 + x**5 / 5 + ...`: the arctangent for -1, and its hyperbolic twin."""
    step, power, total, divisor = math.trunc(sign * x * x * _ONE), _ONE, 0, 1
    while abs(power) > 1:
        total, power, divisor = total + power // divisor, power * step >> _BITS, divisor + 2
    return x * Fraction(total, _ONE)


@cache
def _pi() -> Fraction:
    return 16 * _odd_series(Fraction(1, 5), -1) - 4 * _odd_series(Fraction(1, 239), -1)


@cache
def _ln2() -> Fraction:
    return 2 * _odd_series(Fraction(1, 3), 1)


def _sine_and_cosine(angle: Fraction) -> tuple[Fraction, Fraction]:
    quarter_turns = round(2 * angle / _X87_PI)
    x = angle - quarter_turns * _X87_PI / 2
    sine = _series(x, -x * x, lambda n: 2 * n * (2 * n + 1))
    cosine = _series(Fraction(1), -x * x, lambda n: (2 * n - 1) * 2 * n)
    return [(sine, cosine), (cosine, -sine), (-sine, -cosine), (-cosine, sine)][quarter_turns % 4]


def _is_finite(word: int) -> bool:
    return word & ~EXTENDED.sign_bit < EXTENDED.infinity and not softfloat.is_nan(EXTENDED, word)


def _trigonometric(choose: Callable[[Fraction, Fraction], Fraction], word: int) -> int:
    if not _is_finite(word):
        return softfloat.nan_result(EXTENDED, (word,), Unit.X87)
    return _rounded(choose(*_sine_and_cosine(_exact(word)))) or word


def _arctangent(ratio: Fraction) -> Fraction:
    """Of a ratio that is not negative, brought below one half so that the series is short."""
    if ratio > 1:
        return _pi() / 2 - _arctangent(1 / ratio)
    if ratio > Fraction(1, 2):
        return _pi() / 4 + _odd_series((ratio - 1) / (ratio + 1), -1)
    return _odd_series(ratio, -1)


def _fpatan(y: int, x: int) -> int:
    if softfloat.is_nan(EXTENDED, y) or softfloat.is_nan(EXTENDED, x):
        return softfloat.nan_result(EXTENDED, (y, x), Unit.X87)
    rise, run = abs(_exact(y)), abs(_exact(x))
    if not _is_finite(y) or not _is_finite(x):
        rise, run = Fraction(not _is_finite(y)), Fraction(not _is_finite(x))
    angle = Fraction(0) if rise == 0 else _pi() / 2 if run == 0 else _arctangent(rise / run)
    return y & EXTENDED.sign_bit | _rounded(_pi() - angle if x & EXTENDED.sign_bit else angle)


def _f2xm1(word: int) -> int:
    if softfloat.is_nan(EXTENDED, word):
        return softfloat.nan_result(EXTENDED, (word,), Unit.X87)
    if not _is_finite(word):
        return _rounded(Fraction(-1)) if word & EXTENDED.sign_bit else word
    if abs(_exact(word)) > 1:
        return word
    x = _exact(word) * _ln2()
    return _rounded(_series(x, x, lambda n: n + 1)) or word


def _times_logarithm(added: int, y: int, x: int) -> int:
    """`y * log2(x + added)`."""
    x87 = FloatMode(unit=Unit.X87)
    if softfloat.is_nan(EXTENDED, x):
        return softfloat.multiply(EXTENDED, y, x, x87)
    value = _exact(x) + added
    if value < 0:
        return softfloat.nan_result(EXTENDED, (y,), Unit.X87)
    if value == 0 or not _is_finite(x):
        infinite = EXTENDED.infinity | (0 if value else EXTENDED.sign_bit)
        return softfloat.multiply(EXTENDED, y, infinite, x87)
    power = value.numerator.bit_length() - value.denominator.bit_length()
    power = 0 if abs(value - 1) < Fraction(1, 2) else power
    near_one = value / Fraction(2) ** power
    logarithm = power + 2 * _odd_series((near_one - 1) / (near_one + 1), 1) / _ln2()
    if _is_finite(y) and _exact(y) * logarithm:
        return _rounded(_exact(y) * logarithm)
    return softfloat.multiply(EXTENDED, y, _rounded(logarithm) or x * added, x87)


def _fscale(word: int, by: int) -> int:
    x87 = FloatMode(unit=Unit.X87)
    power = softfloat.to_integer(EXTENDED, by, FloatMode(softfloat.Rounding.ZERO))
    if power is None:
        is_to_zero = by == EXTENDED.sign_bit | EXTENDED.infinity
        return softfloat.multiply(EXTENDED, word, 0 if is_to_zero else by, x87)
    significand, exponent = softfloat.unpack(EXTENDED, word)
    if not _is_finite(word) or not significand:
        return softfloat.convert(EXTENDED, EXTENDED, word, x87)
    beyond_any_range = 1 << 17
    power = max(min(power, beyond_any_range), -beyond_any_range)
    return softfloat.pack(EXTENDED, significand, exponent + power)


def _remainder(whole_part: Callable[[Fraction], int], word: int, modulus: int) -> int:
    if not _is_finite(word) or softfloat.is_nan(EXTENDED, modulus) or not _exact(modulus):
        return softfloat.nan_result(EXTENDED, (word, modulus), Unit.X87)
    if not _is_finite(modulus):
        return word
    a, b = _exact(word), _exact(modulus)
    return _rounded(a - whole_part(a / b) * b) or word & EXTENDED.sign_bit


def _quotient_bits(whole_part: Callable[[Fraction], int], word: int, modulus: int) -> int:
    is_defined = _is_finite(word) and _is_finite(modulus) and _exact(modulus)
    return abs(whole_part(_exact(word) / _exact(modulus))) % 8 if is_defined else 0


def _intel_estimate(is_root: bool, word: int) -> int:
    """The value at the middle of one of 2,048 intervals, rounded to 12 bits."""
    form, magnitude = BINARY32, word & ~BINARY32.sign_bit
    if softfloat.is_nan(form, word):
        return word | form.quiet_bit
    if magnitude < form.leading_bit:
        return word & form.sign_bit | form.infinity
    if is_root and word & form.sign_bit:
        return softfloat.default_nan(form, Unit.SSE)
    if magnitude == form.infinity:
        return word & form.sign_bit
    half_interval = 0x1000 if is_root else 0x800
    middle = word & -2 * half_interval | half_interval
    wide = softfloat.convert(form, EXTENDED, middle)
    wide = softfloat.square_root(EXTENDED, wide) if is_root else wide
    reciprocal = softfloat.divide(EXTENDED, _rounded(Fraction(1)), wide)
    return softfloat.convert(EXTENDED, form, reciprocal, FloatMode(precision=13, flush=True))


def _arm_estimate(is_root: bool, word: int) -> int:
    """FRECPE and FRSQRTE on binary32, which Arm's manual defines to the bit."""
    form, sign = BINARY32, word & BINARY32.sign_bit
    significand, exponent = softfloat.unpack(form, word & ~sign)
    if softfloat.is_nan(form, word) or (is_root and sign and significand):
        return softfloat.nan_result(form, (word,), Unit.ARM)
    if significand == 0 or word & ~sign == form.infinity:
        return sign | (0 if significand else form.infinity)
    exponent += significand.bit_length()
    # The value is `top / 512 * 2**exponent`.
    top = (significand << 9) >> significand.bit_length()
    if not is_root:
        estimate = ((1 << 19) // (2 * top + 1) + 1) // 2
        return sign | softfloat.pack(form, estimate, -8 - exponent)
    middle = (top >> 1) * 2 + 1 if exponent % 2 else ((top & ~1) + 1) * 2
    estimate = (math.isqrt(((1 << 28) - 1) // middle) + 1) // 2
    return softfloat.pack(form, estimate, -8 - (exponent + 1) // 2)


def _x87(name: str, compute: Callable[..., int]) -> Model:
    return Model(
        compute, f"{name} is rounded correctly to nearest; a real x87 may be 1 off in bit 64"
    )


def _in_one_step(name: str, compute: Callable[..., int]) -> Model:
    return Model(compute, f"{name} finishes in one step, as it does in the loop that repeats it")


_INTEL = "is Intel's estimate; AMD's differs"
MODELS = {
    "fsin": _x87("fsin", partial(_trigonometric, lambda sine, _: sine)),
    "fcos": _x87("fcos", partial(_trigonometric, lambda _, cosine: cosine)),
    "fptan": _x87("fptan", partial(_trigonometric, lambda sine, cosine: sine / cosine)),
    "fpatan": _x87("fpatan", _fpatan),
    "f2xm1": _x87("f2xm1", _f2xm1),
    "fyl2x": _x87("fyl2x", partial(_times_logarithm, 0)),
    "fyl2xp1": _x87("fyl2xp1", partial(_times_logarithm, 1)),
    "fscale": Model(_fscale, "fscale rounds to nearest where it overflows or underflows"),
    "fprem": _in_one_step("fprem", partial(_remainder, math.trunc)),
    "fprem1": _in_one_step("fprem1", partial(_remainder, round)),
    "fprem_quotient": _in_one_step("fprem", partial(_quotient_bits, math.trunc)),
    "fprem1_quotient": _in_one_step("fprem1", partial(_quotient_bits, round)),
    "rsqrtss": Model(partial(_intel_estimate, True), f"rsqrtss {_INTEL}"),
    "rcpss": Model(partial(_intel_estimate, False), f"rcpss {_INTEL}"),
    "frsqrte": Model(partial(_arm_estimate, True), "frsqrte is Armv8.0's 8-bit estimate"),
    "frecpe": Model(partial(_arm_estimate, False), "frecpe is Armv8.0's 8-bit estimate"),
}
