"""The word types, and values seen as their bits."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

WordType = Literal["f32", "f64", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"]
Array = NDArray[Any]
Scalar = float | np.floating | np.integer

DTYPES: dict[WordType, np.dtype] = {
    "f32": np.dtype(np.float32),
    "f64": np.dtype(np.float64),
    "i8": np.dtype(np.int8),
    "u8": np.dtype(np.uint8),
    "i16": np.dtype(np.int16),
    "u16": np.dtype(np.uint16),
    "i32": np.dtype(np.int32),
    "u32": np.dtype(np.uint32),
    "i64": np.dtype(np.int64),
    "u64": np.dtype(np.uint64),
}
_TYPES = {dtype: name for name, dtype in DTYPES.items()}
EXACT_IN_F32 = 1 << 24
EXACT_IN_F64 = 1 << 53
"""Up to these sizes, the type holds every integer."""


def type_of(values: Array) -> WordType:
    return _TYPES[values.dtype]


def is_integer_type(word_type: WordType) -> bool:
    return DTYPES[word_type].kind != "f"


def integer_limits(word_type: WordType) -> tuple[int, int]:
    """The least and the greatest value of an integer type."""
    limits = np.iinfo(DTYPES[word_type])
    return limits.min, limits.max


def to_words(values: Array) -> Array:
    """The same memory, seen as unsigned integers."""
    return values.view(f"u{values.itemsize}")


def to_word(value: Scalar, word_type: WordType = "f32") -> int:
    """The bits of `value` as that type. Floats round to nearest and integers wrap."""
    if is_integer_type(word_type):
        return int(value) % (1 << 8 * DTYPES[word_type].itemsize)
    with np.errstate(all="ignore"):
        return int(to_words(np.array(value, DTYPES[word_type])))


def from_word(word: int, word_type: WordType = "f32") -> Any:
    """The Python float or int with these bits. Widening makes a signalling f32 NaN quiet."""
    dtype = DTYPES[word_type]
    return np.array(word, f"u{dtype.itemsize}").view(dtype).item()


def ulp_distance(first: Array, second: Array) -> NDArray[np.uint64]:
    """How many steps apart two arrays of one type are: zero only for the same word.

    -0 is one step below +0, and NaNs lie beyond the infinities.
    """
    a, b = _rank(first), _rank(second)
    return np.maximum(a, b) - np.minimum(a, b)


def _rank(values: Array) -> NDArray[np.uint64]:
    """Map words to unsigned integers that rise with the value."""
    words = to_words(values)
    sign = words.dtype.type(1 << (8 * values.itemsize - 1))
    if values.dtype.kind == "f":
        words = np.where(words & sign, ~words, words | sign)
    elif values.dtype.kind == "i":
        words = words ^ sign
    return words.astype(np.uint64)
