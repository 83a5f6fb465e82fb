"""Arithmetic that Python's floats cannot do: other roundings, flushing, and the x87's 80 bits."""

import math
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import Literal

from samebits.bits import softfloat
from samebits.bits.instructions import MODELS
from samebits.bits.softfloat import (
    BINARY32,
    BINARY64,
    EXTENDED,
    FloatFormat,
    FloatMode,
    Rounding,
    Unit,
)

Real = float | Fraction
_FORMATS = {32: BINARY32, 64: BINARY64, 80: EXTENDED}
_WIDE = FloatFormat(17, 200)
"""Holds any operand exactly. With over twice the bits, rounding to it first changes no result."""


class Fpu:
    """A floating-point unit in one mode. Each operation rounds its exact result once.

    `bits` is 32, 64 or 80, and `precision` may keep fewer bits than that format, as the x87 can.
    `rounding` is "nearest", "zero", "up" or "down". With `flush`, subnormal operands and results
    count as zero: True does it as x86 does, and "arm" and "mips" as those do. A result is a float,
    or a `Fraction` where it has more bits than a float holds. `float`, `f32`, `int` and `round`
    each round that correctly.
    """

    def __init__(
        self,
        bits: int,
        rounding: str = "nearest",
        *,
        flush: bool | Literal["arm", "mips"] = False,
        precision: int | None = None,
    ) -> None:
        if bits not in _FORMATS:
            raise ValueError(f"bits must be 32, 64 or 80, not {bits!r}")
        self._format = _FORMATS[bits]
        if precision is not None and not 2 <= precision <= self._format.precision:
            raise ValueError(f"the precision must be from 2 to {self._format.precision}")
        unit = Unit(flush) if isinstance(flush, str) else Unit.SSE
        self._mode = FloatMode(Rounding(rounding), precision, bool(flush), unit)
        flushes_operands = flush and unit is not Unit.MIPS
        self._smallest = Fraction(2) ** (1 - self._format.bias) if flushes_operands else 0
        self._precision = precision or self._format.precision
        # The shortcut keeps clear of what is subnormal or infinite, here or in a float.
        self._largest_exponent = min(self._format.bias, BINARY64.bias) - 3
        self._ordinary_from = 2.0**-self._largest_exponent

    def add(self, a: Real, b: Real) -> Real:
        (p, q), (r, s) = self._ratio(a), self._ratio(b)
        return self._ordinary(p * s + r * q, q * s) or self._apply(softfloat.add, a, b)

    def sub(self, a: Real, b: Real) -> Real:
        (p, q), (r, s) = self._ratio(a), self._ratio(b)
        return self._ordinary(p * s - r * q, q * s) or self._apply(softfloat.subtract, a, b)

    def mul(self, a: Real, b: Real) -> Real:
        (p, q), (r, s) = self._ratio(a), self._ratio(b)
        return self._ordinary(p * r, q * s) or self._apply(softfloat.multiply, a, b)

    def div(self, a: Real, b: Real) -> Real:
        (p, q), (r, s) = self._ratio(a), self._ratio(b)
        top, bottom = (p * s, q * r) if r > 0 else (-p * s, -q * r)
        return self._ordinary(top, bottom) or self._apply(softfloat.divide, a, b)

    def sqrt(self, a: Real) -> Real:
        return self._apply(softfloat.square_root, a)

    def fma(self, a: Real, b: Real, c: Real) -> Real:
        """`a * b + c`, of operands that this unit's format holds."""
        x, y, z = map(self._word, (a, b, c))
        return self._value(softfloat.multiply_add(self._format, x, y, z, self._mode))

    def whole(self, a: Real) -> Real:
        """Rounded to a whole number, in this unit's direction."""
        return self._value(softfloat.round_to_whole(self._format, self._word(a), self._mode))

    def instruction(self, name: str, *operands: Real) -> Real:
        """Our model of an instruction such as `fsin`, on operands of this unit's format."""
        word = MODELS[name].compute(*map(self._word, operands))
        return word if name.endswith("_quotient") else self._value(word)

    def round(self, a: Real) -> Real:
        """As a conversion to this unit's format does."""
        return self._ordinary(*self._ratio(a)) or self._narrowed(_widened(a))

    def _ratio(self, value: Real) -> tuple[int, int]:
        """0 over 0 for an infinity, a NaN or a number that may be flushed."""
        if not isinstance(value, float | int | Fraction):
            value = float(value)
        is_ordinary = self._ordinary_from <= max(value, -value) < math.inf or value == 0
        return value.as_integer_ratio() if is_ordinary else (0, 0)

    def _ordinary(self, top: int, bottom: int) -> Real | None:
        """`top / bottom` rounded, if that is a normal number. It is only a shortcut."""
        if not (top and bottom) or self._mode.rounding is Rounding.AWAY:
            return None
        size, precision = abs(top), self._precision
        exponent = size.bit_length() - bottom.bit_length()
        if abs(exponent) > self._largest_exponent:
            return None
        shift = precision - exponent
        size, bottom = (size << shift, bottom) if shift > 0 else (size, bottom << -shift)
        if size >= bottom << precision:
            bottom, shift = bottom << 1, shift - 1
        kept, rest = divmod(size, bottom)
        if self._mode.rounding is Rounding.NEAREST:
            kept += 2 * rest > bottom or (2 * rest == bottom and kept % 2 == 1)
        elif rest and self._mode.rounding is (Rounding.UP if top > 0 else Rounding.DOWN):
            kept += 1
        kept = kept if top > 0 else -kept
        if float(kept) == kept:
            return math.ldexp(kept, -shift)
        return Fraction(kept, 1 << shift) if shift > 0 else Fraction(kept << -shift)

    def _apply(self, operation: Callable[..., int], *operands: Real) -> Real:
        kept = (
            each * 0.0 if -self._smallest < each < self._smallest else each for each in operands
        )
        mode = FloatMode(self._mode.rounding)
        return self._narrowed(operation(_WIDE, *map(_widened, kept), mode))

    def _word(self, value: Real) -> int:
        return softfloat.convert(_WIDE, self._format, _widened(value))

    def _narrowed(self, wide: int) -> Real:
        return self._value(softfloat.convert(_WIDE, self._format, wide, self._mode))

    def _value(self, word: int) -> Real:
        form = self._format
        double = softfloat.convert(form, BINARY64, word)
        if form is EXTENDED and softfloat.convert(BINARY64, form, double) != word:
            exponent = max((word & ~form.sign_bit) >> form.stored_bits, 1) - form.bias
            size = word % (1 << form.precision) * Fraction(2) ** (exponent - form.precision + 1)
            if not softfloat.is_nan(form, word):
                return -size if word & form.sign_bit else size
        return float(struct.unpack("<d", struct.pack("<Q", double))[0])


def _widened(value: Real) -> int:
    if isinstance(value, int | Fraction):
        top, bottom = (softfloat.from_integer(_WIDE, part) for part in value.as_integer_ratio())
        return softfloat.divide(_WIDE, top, bottom)
    return softfloat.convert(BINARY64, _WIDE, struct.unpack("<Q", struct.pack("<d", value))[0])
