"""Numbers as text, such that every word reads back to itself."""

import math
import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

import numpy as np

from samebits.bits.rounding import f32, nearest_f32
from samebits.bits.words import (
    DTYPES,
    EXACT_IN_F32,
    Scalar,
    WordType,
    from_word,
    integer_limits,
    is_integer_type,
    to_word,
)

HEX_WORD = re.compile(r"0x[0-9a-f]+", re.IGNORECASE)
_HEX_FLOAT = re.compile(r"([+-]?0x[0-9a-f]*\.?[0-9a-f]*p[+-]?\d+)[fl]?")
_DECIMAL = re.compile(
    r"([+-]?(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:e[+-]?\d+)?)(?:[fiu](?:8|16|32|64)|u?ll?|[fdun])?"
)
_NOT_FINITE = re.compile(r"([+-]?(?:nan|infinity|inf))(?:\(\w*\))?")
_LONGEST_SPELLING = 1200
"""Longer than the exact decimal of any binary64."""
F32_DIGITS = 9
"""Enough significant digits to tell any two binary32s apart."""


def parse_word(text: str, word_type: WordType) -> int:
    """The word that `text` spells: a decimal, a hex float, or a hex word, which gives the bits.

    C's, Rust's and JavaScript's spellings are read. Anything else raises ValueError.
    """
    spelling = text.strip().lower().replace("\N{MINUS SIGN}", "-")
    if len(spelling) > _LONGEST_SPELLING:
        raise ValueError(f"a value of {len(spelling)} characters is not a number")
    if HEX_WORD.fullmatch(spelling):
        word = int(spelling, 16)
        if word >> (8 * DTYPES[word_type].itemsize):
            raise ValueError(f"{text!r} has too many bits for {word_type}")
        return word
    if is_integer_type(word_type):
        return _integer_word(text, spelling, word_type)
    if found := _NOT_FINITE.fullmatch(spelling):
        return to_word(float(found[1]), word_type)
    if found := _HEX_FLOAT.fullmatch(spelling):
        try:
            return to_word(float.fromhex(found[1]), word_type)
        except OverflowError:
            raise ValueError(f"{text!r} is too large for {word_type}") from None
    digits = decimal_digits(text)
    value = float(digits)
    if word_type == "f32" and value and math.isfinite(value) and f32(value) != value:
        value = nearest_f32(Fraction(digits))
    if math.isinf(value):
        raise ValueError(f"{text!r} is too large for {word_type}")
    return to_word(value, word_type)


def decimal_digits(text: str) -> str:
    """A decimal without its suffix and separators: `1_000.5f` gives `1000.5`."""
    found = _DECIMAL.fullmatch(text.strip().lower().replace("\N{MINUS SIGN}", "-"))
    if not found:
        raise ValueError(f"{text!r} is not a number")
    return found[1].replace("_", "")


def _integer_word(text: str, spelling: str, word_type: WordType) -> int:
    low, high = integer_limits(word_type)
    try:
        # A Decimal keeps every digit, where a float would lose the low bits of 64.
        value = Decimal({"true": "1", "false": "0"}.get(spelling) or decimal_digits(text))
    except InvalidOperation:
        raise ValueError(f"{text!r} is not a number") from None
    if not (low <= value <= high and value == value.to_integral_value()):
        raise ValueError(f"{text!r} is not a whole number from {low} to {high}")
    return to_word(int(value), word_type)


def parse_number(text: str, word_type: WordType = "f32") -> Any:
    """Like `parse_word`, but gives the Python float or int."""
    return from_word(parse_word(text, word_type), word_type)


def exact_number(text: str, word_type: WordType) -> float:
    """A number before it is narrowed to the type: an integer of any size, or else a binary64."""
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        number: float = parse_number(text, word_type)
        return number
    if HEX_WORD.fullmatch(text):
        raise ValueError(f"{text!r} has too many bits for {word_type}")
    return float(parse_number(text, "f64"))


def as_binary64(text: str) -> str:
    """Respell a port's printed number, if need be, so that it narrows as its binary64 would.

    A program prints the shortest decimal that reads back to its binary64. If that value lies
    halfway between two binary32s, the decimal is a little to one side, and would round that way and
    not to even. A decimal of nine digits or fewer is left alone: it is a binary32's own spelling.
    """
    if len(text) <= F32_DIGITS:
        return text
    try:
        value = float(text)
    except ValueError:
        return text
    # A tie has 25 significant bits at most.
    is_short = (math.frexp(value)[0] * (2 * EXACT_IN_F32)).is_integer()
    if is_short and value != f32(value) and significant_digits(text) > F32_DIGITS:
        return str(Decimal(value))
    return text


def significant_digits(text: str) -> int:
    return len(decimal_digits(text).partition("e")[0].replace(".", "").strip("+-0"))


def format_word(word: int, word_type: WordType = "f32") -> str:
    return f"0x{word:0{2 * DTYPES[word_type].itemsize}x}"


def format_number(value: Scalar, word_type: WordType = "f32") -> str:
    """The shortest text that reads back to the same word. A NaN is written as its hex word."""
    if is_integer_type(word_type):
        return str(int(value))
    if math.isnan(value):
        return format_word(to_word(value, word_type), word_type)
    if word_type == "f32":
        value = float(np.format_float_scientific(np.float32(f32(value)), unique=True))
    return repr(float(value))


def format_with_word(value: Scalar, word_type: WordType = "f32") -> str:
    """For places where the last bit matters: `440.0 (0x43dc0000)`."""
    number = "nan" if value != value else format_number(value, word_type)
    return f"{number} ({format_word(to_word(value, word_type), word_type)})"
