"""Rounding to binary32, and fused multiply-add with one rounding in either width."""

import math
import struct
from fractions import Fraction
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from samebits.bits.words import Array, Scalar

_BINARY32 = struct.Struct("<f")
_pack, _unpack = _BINARY32.pack, _BINARY32.unpack


@overload
def f32(value: Scalar) -> float: ...
@overload
def f32(value: Array | list[float] | tuple[float, ...]) -> NDArray[np.float32]: ...
def f32(value: Any) -> Any:
    """Round to the nearest binary32: a Python float for a scalar, a float32 array otherwise."""
    if type(value) is not float:
        if isinstance(value, np.ndarray | list | tuple):
            with np.errstate(all="ignore"):
                return np.asarray(value).astype(np.float32)
        if isinstance(value, int | np.integer) and abs(int(value)) > 1 << 53:
            return nearest_f32(Fraction(int(value)))
        if isinstance(value, Fraction):
            return nearest_f32(value)
    try:
        return _unpack(_pack(value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)


def nearest_f32(exact: Fraction) -> float:
    """Round once. Going through the nearest binary64 would round twice, and can miss a tie."""
    wide = _nearest_f64(exact)
    if math.isfinite(wide) and wide != exact and not struct.pack("<d", wide)[0] & 1:
        # Rounding to odd keeps, in the last bit, the fact that something was dropped.
        wide = math.nextafter(wide, math.inf if exact > wide else -math.inf)
    return f32(wide)


def _nearest_f64(exact: Fraction) -> float:
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


@overload
def fma(a: Scalar, b: Scalar, c: Scalar, *, bits: int = 64) -> float: ...
@overload
def fma(a: Array | Scalar, b: Array | Scalar, c: Array | Scalar, *, bits: int = 64) -> Any: ...
def fma(a: Array | Scalar, b: Array | Scalar, c: Array | Scalar, *, bits: int = 64) -> Any:
    """`a * b + c`, rounded once to binary64 (C's `fma`), or with `bits=32` to binary32 (`fmaf`).

    The operands are taken as they are. `f32(fma(a, b, c))` rounds twice, and is not `fmaf`.
    """
    if bits not in (32, 64):
        raise ValueError(f"bits must be 32 or 64, not {bits!r}")
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray) or isinstance(c, np.ndarray):
        with np.errstate(all="ignore"):
            return np.vectorize(_scalar_fma, otypes=[f"f{bits // 8}"])(a, b, c, bits)
    return _scalar_fma(a, b, c, bits)


def _scalar_fma(a: Scalar, b: Scalar, c: Scalar, bits: int) -> float:
    a, b, c = float(a), float(b), float(c)
    if not (math.isfinite(a) and math.isfinite(b)) or a == 0 or b == 0:
        # The product is exact here, and plain arithmetic gets the sign of zero right.
        return f32(a * b + c) if bits == 32 else a * b + c
    if not math.isfinite(c):
        return c
    (a_top, a_bottom), (b_top, b_bottom) = a.as_integer_ratio(), b.as_integer_ratio()
    c_top, c_bottom = c.as_integer_ratio()
    bottom = a_bottom * b_bottom
    exact = Fraction(a_top * b_top * c_bottom + c_top * bottom, bottom * c_bottom)
    return nearest_f32(exact) if bits == 32 else _nearest_f64(exact)
