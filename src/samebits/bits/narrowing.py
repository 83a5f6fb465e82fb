"""Storing any numbers in a word type, as an assignment in C does."""

import math

import numpy as np

from samebits.bits.rounding import f32
from samebits.bits.words import DTYPES, EXACT_IN_F64, Array, WordType

_LARGEST_FLOAT = int(np.finfo(np.float64).max)
_INT64_END = 2.0**63


def narrow(values: Array, word_type: WordType) -> Array:
    """Floats round to nearest. For an integer type they are cut toward zero, and then wrap.

    A NaN or an infinity has no integer. As on x86 it gives the sign bit alone, of 64 bits for a
    64-bit type and otherwise of 32.
    """
    dtype = DTYPES[word_type]
    if values.dtype == dtype:
        return values
    with np.errstate(all="ignore"):
        if dtype.kind == "f":
            if values.dtype == object and word_type == "f32":
                # An integer that goes through binary64 would be rounded twice.
                return np.array([f32(value) for value in values.tolist()], dtype)
            if values.dtype == np.float64:
                return _to_binary32(values)
            return widen(values).astype(dtype) if values.dtype == object else values.astype(dtype)
        is_float = values.dtype.kind == "f"
        if values.dtype == object or (is_float and not np.all(np.abs(values) < _INT64_END)):
            no_integer = 1 << 63 if dtype.itemsize == 8 else 1 << 31
            wrapped = [_low_64_bits(value, no_integer) for value in values.tolist()]
            return np.array(wrapped, np.uint64).astype(dtype)
        return values.astype(np.int64).astype(dtype)


def _to_binary32(values: Array) -> Array:
    """A signalling NaN stays one. Python has no other way to return the NaN that MIPS makes."""
    narrowed = values.astype(np.float32)
    if np.isnan(narrowed).any():
        words = values.view(np.uint64)
        is_signalling = np.isnan(values) & (words >> 51 & 1 == 0) & (words >> 29 & 0x3F_FFFF != 0)
        narrowed.view(np.uint32)[is_signalling] &= 0xFFBF_FFFF
    return narrowed


def _low_64_bits(value: float, no_integer: int) -> int:
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        return no_integer
    return int(value) % (1 << 64)


def widen(values: Array) -> Array:
    """The values as binary64, even Python integers of any size."""
    if values.dtype == object:
        clipped = [
            max(-_LARGEST_FLOAT, min(value, _LARGEST_FLOAT)) if isinstance(value, int) else value
            for value in values.tolist()
        ]
        return np.array(clipped, np.float64)
    with np.errstate(all="ignore"):
        return values.astype(np.float64)


def fits_width(values: Array, word_type: WordType) -> bool:
    """Whether an integer type loses no bit of these integers, though it may change their sign."""
    bits = 8 * DTYPES[word_type].itemsize
    if not values.size:
        return True
    return -(1 << bits - 1) <= int(values.min()) and int(values.max()) < 1 << bits


def has_floats(values: Array) -> bool:
    if values.dtype == object:
        return any(isinstance(value, float) for value in values.tolist())
    return values.dtype.kind == "f"


def same_values(first: Array, second: Array) -> Array:
    """Where two arrays hold equal numbers. NumPy's `==` would round a wide integer to binary64."""
    kinds = {first.dtype.kind, second.dtype.kind}
    if len(kinds) > 1 and any(map(_has_wide_integers, (first, second))):
        first, second = first.astype(object), second.astype(object)
    with np.errstate(all="ignore"):
        return np.asarray(first == second, bool)


def _has_wide_integers(values: Array) -> bool:
    return values.dtype.kind in "iu" and bool(np.any(np.abs(widen(values)) >= EXACT_IN_F64))
