"""Storing any numbers in a word type, as an assignment in C does."""

import numpy as np

from samebits.bits.words import DTYPES, Array, WordType

_WORD = 1 << 32
_LARGEST_FLOAT = int(np.finfo(np.float64).max)


def narrow(values: Array, word_type: WordType) -> Array:
    """Floats round to nearest. For an integer type they are cut toward zero, and then wrap.

    A NaN or an infinity has no integer: it gives 0x80000000, as on x86.
    """
    dtype = DTYPES[word_type]
    if values.dtype == dtype:
        return values
    with np.errstate(all="ignore"):
        if dtype.kind == "f":
            return widen(values).astype(dtype) if values.dtype == object else values.astype(dtype)
        if values.dtype.kind == "f":
            wrapped = np.fmod(np.trunc(values.astype(np.float64)), _WORD)
            values = np.where(np.isfinite(values), wrapped, _WORD // 2)
        elif values.dtype == object:
            values = values % _WORD
        return values.astype(np.int64).astype(dtype)


def widen(values: Array) -> Array:
    """The values as binary64, even Python integers of any size."""
    if values.dtype == object:
        values = np.clip(values, -_LARGEST_FLOAT, _LARGEST_FLOAT)
    with np.errstate(all="ignore"):
        return values.astype(np.float64)
