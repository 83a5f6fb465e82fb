"""How a column's values are printed, as far as a sample of its cells shows."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from functools import lru_cache

from samebits.bits import WordType, f32, format_number, parse_number
from samebits.bits.spelling import decimal_digits
from samebits.captures.precision import Printing

_INTEGER = re.compile(r"\+?\d+|-0*[1-9]\d*")
_HEX = re.compile(r"-?0x[\da-f]+")
_BARE_HEX = re.compile(r"[\da-f]+")
_BARE_HEX_LOOKALIKE = re.compile(r"\d+[fd]?|\d{1,2}e\d{1,2}")
_OTHER_SPELLINGS = {"true": "1", "false": "0", "∞": "inf", "+∞": "inf", "-∞": "-inf"}
_OLD_MSVC = re.compile(r"(-?)1\.#(?:(inf)|ind|qnan|snan)0*")
_LONGEST_NUMBER = 1200
"""Characters. Every binary64, written out in full, is shorter."""

# Nearly any decimal of 7 digits is the print of some f32, so only longer ones tell the width.
_TELLING_DIGITS = 8
# Enough that a column of f64 does not pass for f32 by chance. Only the first are asked, since
# after a desync a port may hold anything.
_TELLING_CELLS = 8
_F32_DIGITS, _F64_DIGITS = 9, 17
# A column looks rounded if this many of its values are inexact, and this share fill its width.
_ROUNDED_CELLS, _ROUNDED_SHARE = 8, 0.3
PERCENT_G_DIGITS = 6
"""What `%g` and C++'s streams print. Even one value of this length is probably rounded."""
_ANY_DIGITS, _ANY_PLACES = 400, 400


class Base(Enum):
    TEXT = "text"
    INTEGER = "integer"
    HEX = "hex"
    DECIMAL = "decimal"


@dataclass(frozen=True)
class Style:
    base: Base
    digits: int = 0
    """The most digits that a cell has."""
    is_wide: bool = False
    """Whether the decimals are more than f32 explains."""
    is_too_wide: bool = False
    """Whether they are more than f64 explains, as a `long double`'s are."""
    f32_length: int = 0
    """If the column has shown itself to be f32: the length of its longest cell."""
    printing: Printing | None = None
    """How the decimals were rounded, if they may have lost bits."""
    is_fixed: bool = False
    """Whether trailing zeros prove that rounding, as in `1.500`."""


@dataclass(frozen=True)
class Habits:
    """What a log's other columns show, for a column whose own values show too little."""

    is_wide: bool = False
    digits: int | None = None


def find_habits(styles: Iterable[Style]) -> Habits:
    decimals = [style for style in styles if style.base is Base.DECIMAL and not style.is_fixed]
    digits = max((style.digits for style in decimals), default=0)
    is_rounded = digits >= PERCENT_G_DIGITS and any(
        style.printing and style.printing.digits == digits for style in decimals
    )
    is_wide = any(s.is_wide for s in decimals) and not any(s.f32_length for s in decimals)
    return Habits(is_wide, digits if is_rounded else None)


def normal_spelling(cell: str) -> str:
    spelling = cell.strip().casefold().replace("\N{MINUS SIGN}", "-")
    if "#" in spelling and (old := _OLD_MSVC.fullmatch(spelling)):
        return old[1] + (old[2] or "nan")
    return _OTHER_SPELLINGS.get(spelling, spelling)


def exact_value(cell: str, radix: int = 10) -> int | Decimal | str:
    """A number with all of its digits, or else the text in lower case. -0 counts as text."""
    spelling = normal_spelling(cell)
    if len(spelling) > _LONGEST_NUMBER:
        return spelling
    if _HEX.fullmatch(spelling) or (radix == 16 and _BARE_HEX.fullmatch(spelling)):
        return int(spelling, 16)
    if _INTEGER.fullmatch(spelling):
        return int(spelling)
    number = _decimal(spelling)
    if number is None:
        return spelling
    if not number and number.is_signed():
        return "-0"
    return int(number) if number == number.to_integral_value() else number


def real_value(cell: str) -> float | None:
    """The nearest f64, or None for text. A hex word gives an f32's bits, or if longer an f64's."""
    spelling = normal_spelling(cell)
    try:
        if "p" in spelling and "x" in spelling:
            return float.fromhex(spelling.rstrip("fl"))
        is_f32_word = bool(_HEX.fullmatch(spelling)) and len(spelling) <= len("0x00000000")
        return float(parse_number(spelling, "f32" if is_f32_word else "f64"))
    except (ValueError, OverflowError):
        return None


@lru_cache(maxsize=4096)
def prints_f32(cell: str) -> bool:
    """Whether the decimal is what the f32 nearest to it prints as, to that many digits."""
    number = _decimal(normal_spelling(cell))
    if number is None:
        return False
    narrow = f32(float(number))
    return _prints(number, narrow) or (
        math.isfinite(narrow) and Decimal(format_number(narrow, "f32")) == number
    )


def significant_digits(cell: str) -> int:
    number = _decimal(normal_spelling(cell))
    return 0 if number is None else _digits(number)


def fills(cell: str, printing: Printing) -> bool:
    """Whether a cell uses all the digits that its column allows, and so may have been rounded."""
    number = _decimal(normal_spelling(cell))
    if number is None or number == Decimal(float(number)):
        return False
    return _digits(number) == printing.digits or _places(number) == printing.places


def find_style(cells: Sequence[str], habits: Habits | None = None) -> Style:
    """`cells` are distinct, and in the order of the log."""
    spellings = [normal_spelling(cell) for cell in cells]
    if all(map(_INTEGER.fullmatch, spellings)):
        return Style(Base.INTEGER, max(map(len, spellings), default=0))
    is_bare = all(map(_BARE_HEX.fullmatch, spellings)) and not all(
        len(each) < 8 and _BARE_HEX_LOOKALIKE.fullmatch(each) for each in spellings
    )
    # `%#x` prints zero without its prefix.
    if is_bare or all(_HEX.fullmatch(each) or each == "0" for each in spellings):
        return Style(Base.HEX, max(len(each.lstrip("-").removeprefix("0x")) for each in spellings))
    shown = [(each, number) for each in spellings if (number := _decimal(each)) is not None]
    if not shown and all(real_value(each) is None for each in spellings):
        return Style(Base.TEXT)
    return _decimal_style(shown, habits or Habits())


def _decimal_style(shown: Sequence[tuple[str, Decimal]], habits: Habits) -> Style:
    numbers = [number for _, number in shown]
    digits = max(map(_digits, numbers), default=0)
    telling = [
        cell for cell, number in shown if _digits(number) >= _TELLING_DIGITS or not prints_f32(cell)
    ][:_TELLING_CELLS]
    is_wide = not all(map(prints_f32, telling)) if telling else habits.is_wide
    f32_length = 0
    if len(telling) == _TELLING_CELLS and not is_wide:
        lengths = [len(cell) for cell, n in shown if _digits(n) < 16 and prints_f32(cell)]
        f32_length = max(lengths) if significant_digits(max(telling, key=len)) < 16 else 0
    too_wide = any(_digits(n) > _F64_DIGITS and not _prints(n, float(n)) for n in numbers)
    fixed = _fixed_printing(shown, _F64_DIGITS if is_wide else _F32_DIGITS)
    printing = fixed or _rounded_printing(numbers, is_wide, habits)
    return Style(Base.DECIMAL, digits, is_wide, too_wide, f32_length, printing, bool(fixed))


def _fixed_printing(shown: Sequence[tuple[str, Decimal]], enough: int) -> Printing | None:
    """`%.3f` and `%.3e` give every value the same length, and pad with zeros."""
    fractions = [cell.partition("e")[0].partition(".")[2].rstrip("f") for cell, _ in shown]
    lengths = set(map(len, fractions))
    if len(lengths) != 1 or max(lengths) < 2 or not any(f.endswith("0") for f in fractions):
        return None
    exponents = {"e" in cell for cell, _ in shown}
    if exponents == {True}:
        return Printing(max(lengths) + 1, _ANY_PLACES) if max(lengths) + 1 < enough else None
    return Printing(_ANY_DIGITS, max(lengths)) if exponents == {False} else None


def _rounded_printing(numbers: Sequence[Decimal], is_wide: bool, habits: Habits) -> Printing | None:
    """`%g` and `round(x, 3)` drop their zeros, but leave many values at the greatest length."""
    digits = max(map(_digits, numbers), default=0)
    inexact = [number for number in numbers if number != Decimal(float(number))]
    word_type: WordType = "f64" if is_wide else "f32"
    enough = _F64_DIGITS if is_wide else _F32_DIGITS
    if digits >= enough:
        return None
    # The shortest print that reads back often needs just one digit less than is always enough.
    if digits == enough - 1 and all(
        _digits(number) <= significant_digits(format_number(float(number), word_type))
        for number in inexact
    ):
        return None
    if habits.digits and digits <= habits.digits and len(inexact) < _ROUNDED_CELLS:
        return Printing(habits.digits, _ANY_PLACES)
    places = max(map(_places, numbers), default=0)
    at_digits = sum(1 for number in inexact if _digits(number) == digits)
    at_places = sum(1 for number in inexact if _places(number) == places)
    is_enough = len(inexact) >= _ROUNDED_CELLS or (digits == PERCENT_G_DIGITS and at_digits > 0)
    if not is_enough or max(at_digits, at_places) < _ROUNDED_SHARE * len(inexact):
        return None
    if at_digits > at_places or (at_digits == at_places and digits >= PERCENT_G_DIGITS):
        return Printing(digits, _ANY_PLACES)
    return Printing(_ANY_DIGITS, places)


@lru_cache(maxsize=4096)
def _decimal(spelling: str) -> Decimal | None:
    if len(spelling) > _LONGEST_NUMBER:
        return None
    try:
        number = Decimal(decimal_digits(spelling))
    except (ValueError, ArithmeticError):
        return None
    return number if abs(number.adjusted()) < _ANY_DIGITS else None


def _digits(number: Decimal) -> int:
    return len("".join(map(str, number.as_tuple().digits)).strip("0"))


def _places(number: Decimal) -> int:
    return max(0, _digits(number) - 1 - number.adjusted()) if number else 0


def _prints(number: Decimal, value: float) -> bool:
    return math.isfinite(value) and Decimal(f"{value:.{max(_digits(number), 1) - 1}e}") == number
