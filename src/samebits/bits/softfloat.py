"""Floating point in software: the reference for any format, precision, rounding and processor.

Every function takes words and gives a word, and uses only integer arithmetic, so the host's own
floats play no part. A finite value is a pair, `significand * 2**exponent`. An operation works out
the exact result as such a pair, and `pack` rounds it once. Division and square root have no exact
pair, so they compute more bits than any format keeps and add a last "sticky" bit that says whether
anything was left over, which is all that rounding needs to know.

IEEE 754 leaves two things to the processor: which NaN comes out, and whether a result counts as
subnormal before or after rounding. `Unit` names whose answers to give.
"""

import math
from dataclasses import dataclass
from enum import Enum
from functools import cached_property


@dataclass(frozen=True)
class FloatFormat:
    exponent_bits: int
    precision: int
    """Bits of significand, the leading one included."""
    stores_leading_bit: bool = False

    @cached_property
    def stored_bits(self) -> int:
        return self.precision if self.stores_leading_bit else self.precision - 1

    @cached_property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @cached_property
    def sign_bit(self) -> int:
        return 1 << self.exponent_bits + self.stored_bits

    @cached_property
    def leading_bit(self) -> int:
        return 1 << self.precision - 1

    @cached_property
    def quiet_bit(self) -> int:
        return self.leading_bit >> 1

    @cached_property
    def infinity(self) -> int:
        exponent = (1 << self.exponent_bits) - 1 << self.stored_bits
        return exponent | self.leading_bit if self.stores_leading_bit else exponent


BINARY32 = FloatFormat(8, 24)
BINARY64 = FloatFormat(11, 53)
EXTENDED = FloatFormat(15, 64, stores_leading_bit=True)
"""The x87's 80 bits."""


class Rounding(Enum):
    NEAREST = "nearest"
    """Ties go to the even neighbour."""
    ZERO = "zero"
    UP = "up"
    DOWN = "down"
    AWAY = "away"
    """To nearest, with ties away from zero, as C's `round` has it."""


class Unit(Enum):
    """A kind of floating-point unit, which decides what IEEE 754 leaves open."""

    SSE = "sse"
    """Passes on its first NaN operand. A new NaN has its sign bit set."""
    SSE_SWAPPED = "sse_swapped"
    """SSE driven by a compiler that swaps the operands, so the second NaN wins."""
    X87 = "x87"
    """Passes on the NaN with the larger significand."""
    ARM = "arm"
    """Prefers a signalling NaN. A result is subnormal if it is so before rounding."""
    MIPS = "mips"
    """Before release 6: a set quiet bit means signalling, and every NaN result is one word."""
    POWERPC = "powerpc"
    """Passes on its first NaN operand, but takes the addend before the second factor."""


@dataclass(frozen=True)
class FloatMode:
    rounding: Rounding = Rounding.NEAREST
    precision: int | None = None
    """Fewer significand bits than the format has, with its whole range: x87 precision control."""
    flush: bool = False
    """Subnormal operands and results count as zero. MIPS flushes only results."""
    unit: Unit = Unit.SSE


DEFAULT_MODE = FloatMode()

_GUARD_BITS = 3
"""Bits computed beyond the precision: one decides the rounding, and the last is sticky."""


def is_nan(form: FloatFormat, a: int) -> bool:
    return a & ~form.sign_bit > form.infinity or _is_malformed(form, a)


def _is_malformed(form: FloatFormat, a: int) -> bool:
    """An x87 word with an exponent and no leading bit, which the x87 takes as invalid."""
    has_exponent = (a & ~form.sign_bit) >> form.stored_bits != 0
    return form.stores_leading_bit and has_exponent and not a & form.leading_bit


def _is_infinite(form: FloatFormat, a: int) -> bool:
    return a & ~form.sign_bit == form.infinity


def unpack(form: FloatFormat, a: int, mode: FloatMode = DEFAULT_MODE) -> tuple[int, int]:
    """The signed significand and the exponent of a word that is no NaN."""
    exponent = (a & ~form.sign_bit) >> form.stored_bits
    significand = a & (1 << form.stored_bits) - 1
    if exponent:
        significand |= form.leading_bit
    elif mode.flush and mode.unit is not Unit.MIPS:
        significand = 0
    signed = -significand if a & form.sign_bit else significand
    return signed, max(exponent, 1) - form.bias - (form.precision - 1)


def _shift_and_round(magnitude: int, shift: int, negative: bool, rounding: Rounding) -> int:
    if shift <= 0:
        return magnitude << -shift
    kept, dropped, half = magnitude >> shift, magnitude & (1 << shift) - 1, 1 << shift - 1
    match rounding:
        case Rounding.NEAREST:
            goes_up = dropped > half or (dropped == half and kept % 2 == 1)
        case Rounding.AWAY:
            goes_up = dropped >= half
        case Rounding.ZERO:
            goes_up = False
        case Rounding.UP | Rounding.DOWN:
            goes_up = dropped != 0 and negative == (rounding is Rounding.DOWN)
    return kept + 1 if goes_up else kept


def pack(form: FloatFormat, significand: int, exponent: int, mode: FloatMode = DEFAULT_MODE) -> int:
    """Round a value that is not zero to a word."""
    negative, magnitude = significand < 0, abs(significand)
    sign = form.sign_bit if negative else 0
    precision = mode.precision or form.precision
    lowest_normal = 1 - form.bias
    top = exponent + magnitude.bit_length() - 1
    if mode.flush and top < lowest_normal:
        unbounded = _shift_and_round(
            magnitude, magnitude.bit_length() - precision, negative, mode.rounding
        )
        rounds_to_normal = top == lowest_normal - 1 and unbounded >> precision
        if mode.unit in (Unit.ARM, Unit.MIPS, Unit.POWERPC) or not rounds_to_normal:
            return sign
    top = max(top, lowest_normal)
    kept = _shift_and_round(magnitude, top - precision + 1 - exponent, negative, mode.rounding)
    if kept >> precision:
        kept, top = kept >> 1, top + 1
    if top > form.bias:
        toward_zero = (Rounding.ZERO, Rounding.UP if negative else Rounding.DOWN)
        if mode.rounding not in toward_zero:
            return sign | form.infinity
        kept, top = (1 << precision) - 1, form.bias
    kept <<= form.precision - precision
    stored_exponent = top + form.bias if kept & form.leading_bit else 0
    return sign | stored_exponent << form.stored_bits | kept & (1 << form.stored_bits) - 1


def default_nan(form: FloatFormat, unit: Unit) -> int:
    """The NaN that an invalid operation makes, such as 0 / 0."""
    if unit is Unit.MIPS:
        return form.infinity | form.quiet_bit - 1
    sign = 0 if unit in (Unit.ARM, Unit.POWERPC) else form.sign_bit
    return sign | form.infinity | form.quiet_bit


def nan_result(form: FloatFormat, operands: tuple[int, ...], unit: Unit) -> int:
    """The word of a result that is a NaN. Three operands are those of `a * b + c`."""
    if len(operands) == 3 and unit in (Unit.ARM, Unit.POWERPC):
        a, b, c = operands
        operands = (c, a, b) if unit is Unit.ARM else (a, c, b)
    nans = [each for each in operands if is_nan(form, each)]
    if not nans or unit is Unit.MIPS or any(_is_malformed(form, each) for each in nans):
        return default_nan(form, unit)
    match unit:
        case Unit.SSE_SWAPPED:
            chosen = nans[-1]
        case Unit.X87:
            chosen = max(nans, key=lambda each: (each & ~form.sign_bit, -each))
        case Unit.ARM:
            chosen = next((each for each in nans if not each & form.quiet_bit), nans[0])
        case _:
            chosen = nans[0]
    return chosen | form.quiet_bit


def _sum(
    form: FloatFormat,
    x: tuple[int, int],
    y: tuple[int, int],
    signs: tuple[int, int],
    mode: FloatMode,
) -> int:
    """Round `x + y`. Their sign bits decide the sign of a sum that is exactly zero."""
    exponent = min(x[1], y[1])
    total = (x[0] << x[1] - exponent) + (y[0] << y[1] - exponent)
    if total:
        return pack(form, total, exponent, mode)
    return signs[0] | signs[1] if mode.rounding is Rounding.DOWN else signs[0] & signs[1]


def add(form: FloatFormat, a: int, b: int, mode: FloatMode = DEFAULT_MODE) -> int:
    if is_nan(form, a) or is_nan(form, b) or (_is_infinite(form, a) and b == a ^ form.sign_bit):
        return nan_result(form, (a, b), mode.unit)
    if _is_infinite(form, a) or _is_infinite(form, b):
        return a if _is_infinite(form, a) else b
    signs = a & form.sign_bit, b & form.sign_bit
    return _sum(form, unpack(form, a, mode), unpack(form, b, mode), signs, mode)


def subtract(form: FloatFormat, a: int, b: int, mode: FloatMode = DEFAULT_MODE) -> int:
    return add(form, a, b if is_nan(form, b) else b ^ form.sign_bit, mode)


def multiply(form: FloatFormat, a: int, b: int, mode: FloatMode = DEFAULT_MODE) -> int:
    if is_nan(form, a) or is_nan(form, b):
        return nan_result(form, (a, b), mode.unit)
    (x, x_exponent), (y, y_exponent) = unpack(form, a, mode), unpack(form, b, mode)
    sign = (a ^ b) & form.sign_bit
    if _is_infinite(form, a) or _is_infinite(form, b):
        return sign | form.infinity if x and y else default_nan(form, mode.unit)
    return pack(form, x * y, x_exponent + y_exponent, mode) if x and y else sign


def divide(form: FloatFormat, a: int, b: int, mode: FloatMode = DEFAULT_MODE) -> int:
    if is_nan(form, a) or is_nan(form, b):
        return nan_result(form, (a, b), mode.unit)
    (x, x_exponent), (y, y_exponent) = unpack(form, a, mode), unpack(form, b, mode)
    sign = (a ^ b) & form.sign_bit
    if (_is_infinite(form, a) and _is_infinite(form, b)) or x == y == 0:
        return default_nan(form, mode.unit)
    if _is_infinite(form, a) or y == 0:
        return sign | form.infinity
    if _is_infinite(form, b) or x == 0:
        return sign
    extra = 2 * form.precision + _GUARD_BITS
    quotient, remainder = divmod(abs(x) << extra, abs(y))
    quotient |= 1 if remainder else 0
    return pack(form, -quotient if sign else quotient, x_exponent - y_exponent - extra, mode)


def square_root(form: FloatFormat, a: int, mode: FloatMode = DEFAULT_MODE) -> int:
    x, exponent = unpack(form, a, mode)
    if is_nan(form, a) or x < 0:
        return nan_result(form, (a,), mode.unit)
    if _is_infinite(form, a):
        return a
    if x == 0:
        return a & form.sign_bit
    extra = 2 * (form.precision + _GUARD_BITS) + exponent % 2
    root = math.isqrt(x << extra)
    root |= 0 if root * root == x << extra else 1
    return pack(form, root, (exponent - extra) // 2, mode)


def multiply_add(form: FloatFormat, a: int, b: int, c: int, mode: FloatMode = DEFAULT_MODE) -> int:
    """`a * b + c`, rounded once."""
    (x, x_exponent), (y, y_exponent) = unpack(form, a, mode), unpack(form, b, mode)
    is_infinite = _is_infinite(form, a) or _is_infinite(form, b)
    is_invalid = is_infinite and x * y == 0
    if is_invalid and mode.unit is Unit.ARM and is_nan(form, c) and c & form.quiet_bit:
        return default_nan(form, mode.unit)
    if is_invalid or is_nan(form, a) or is_nan(form, b) or is_nan(form, c):
        return nan_result(form, (a, b, c), mode.unit)
    sign = (a ^ b) & form.sign_bit
    if is_infinite:
        return add(form, sign | form.infinity, c, mode)
    if _is_infinite(form, c):
        return c
    product = x * y, x_exponent + y_exponent
    return _sum(form, product, unpack(form, c, mode), (sign, c & form.sign_bit), mode)


def convert(source: FloatFormat, form: FloatFormat, a: int, mode: FloatMode = DEFAULT_MODE) -> int:
    """From one format to another. A NaN keeps the top of its payload."""
    sign = form.sign_bit if a & source.sign_bit else 0
    if is_nan(source, a):
        if mode.unit is Unit.MIPS or _is_malformed(source, a):
            return default_nan(form, mode.unit)
        payload = (a & source.leading_bit - 1) << form.precision >> source.precision
        return sign | form.infinity | form.quiet_bit | payload
    if _is_infinite(source, a):
        return sign | form.infinity
    x, exponent = unpack(source, a, mode)
    return pack(form, x, exponent, mode) if x else sign


def from_integer(form: FloatFormat, value: int, mode: FloatMode = DEFAULT_MODE) -> int:
    return pack(form, value, 0, mode) if value else 0


def to_integer(form: FloatFormat, a: int, mode: FloatMode = DEFAULT_MODE) -> int | None:
    """The value rounded to a whole number of any size, or None if it is not finite."""
    if is_nan(form, a) or _is_infinite(form, a):
        return None
    x, exponent = unpack(form, a, mode)
    magnitude = _shift_and_round(abs(x), -exponent, x < 0, mode.rounding)
    return -magnitude if x < 0 else magnitude


def round_to_whole(form: FloatFormat, a: int, mode: FloatMode = DEFAULT_MODE) -> int:
    """To a whole number in the same format. Precision control does not apply."""
    whole = to_integer(form, a, mode)
    if whole is None:
        return nan_result(form, (a,), mode.unit) if is_nan(form, a) else a
    return a & form.sign_bit | from_integer(form, whole)


def compare(form: FloatFormat, a: int, b: int, mode: FloatMode = DEFAULT_MODE) -> int | None:
    """-1, 0 or 1 as `a` is below, equal to or above `b`, and None if either is a NaN."""
    if is_nan(form, a) or is_nan(form, b):
        return None
    (x, x_exponent), (y, y_exponent) = unpack(form, a, mode), unpack(form, b, mode)
    exponent = min(x_exponent, y_exponent)
    difference = (x << x_exponent - exponent) - (y << y_exponent - exponent)
    return 0 if difference == 0 else 1 if difference > 0 else -1
