"""Words, rounding, fused multiply-add, ULP distance, and numbers that read back."""

from samebits.bits.rounding import f32, fma
from samebits.bits.spelling import format_number, format_with_word, format_word, parse_number
from samebits.bits.words import (
    DTYPES,
    Array,
    WordType,
    from_word,
    integer_limits,
    is_integer_type,
    to_word,
    to_words,
    type_of,
    ulp_distance,
)

__all__ = [
    "DTYPES",
    "Array",
    "WordType",
    "f32",
    "fma",
    "format_number",
    "format_with_word",
    "format_word",
    "from_word",
    "integer_limits",
    "is_integer_type",
    "parse_number",
    "to_word",
    "to_words",
    "type_of",
    "ulp_distance",
]
