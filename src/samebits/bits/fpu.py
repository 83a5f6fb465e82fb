"""Arithmetic that Python's floats cannot do: other roundings, flushing, and the x87's 80 bits."""

import struct
from collections.abc import Callable
from fractions import Fraction

from samebits.bits import softfloat
from samebits.bits.softfloat import BINARY32, BINARY64, EXTENDED, FloatFormat, FloatMode, Rounding

Real = float | Fraction
_FORMATS = {32: BINARY32, 64: BINARY64, 80: EXTENDED}
_WIDE = FloatFormat(17, 200)
"""Holds any operand exactly. With over twice the bits, rounding to it first changes no result."""


class Fpu:
    """A floating-point unit in one mode. Each operation rounds its exact result once.

    `bits` is 32, 64 or 80. `rounding` is "nearest", "zero", "up" or "down". With `flush`, subnormal
    operands and results count as zero. A result is a float, or a `Fraction` where it has more bits
    than a float holds. `float`, `f32`, `int` and `round` each round that correctly.
    """

    def __init__(self, bits: int, rounding: str = "nearest", *, flush: bool = False) -> None:
        if bits not in _FORMATS:
            raise ValueError(f"bits must be 32, 64 or 80, not {bits!r}")
        self._format, self._mode = _FORMATS[bits], FloatMode(Rounding(rounding), flush=flush)
        self._smallest = Fraction(2) ** (1 - self._format.bias) if flush else 0

    def add(self, a: Real, b: Real) -> Real:
        return self._apply(softfloat.add, a, b)

    def sub(self, a: Real, b: Real) -> Real:
        return self._apply(softfloat.subtract, a, b)

    def mul(self, a: Real, b: Real) -> Real:
        return self._apply(softfloat.multiply, a, b)

    def div(self, a: Real, b: Real) -> Real:
        return self._apply(softfloat.divide, a, b)

    def sqrt(self, a: Real) -> Real:
        return self._apply(softfloat.square_root, a)

    def round(self, a: Real) -> Real:
        """As a conversion to this unit's format does."""
        return self._narrowed(_widened(a))

    def _apply(self, operation: Callable[..., int], *operands: Real) -> Real:
        kept = (each * 0.0 if abs(each) < self._smallest else each for each in operands)
        return self._narrowed(operation(_WIDE, *map(_widened, kept), self._mode))

    def _narrowed(self, wide: int) -> Real:
        form = self._format
        word = softfloat.convert(_WIDE, form, wide, self._mode)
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
