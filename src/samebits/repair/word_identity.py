"""`constant`: say what a word or a number probably is."""

import math
import re
from dataclasses import asdict, dataclass
from typing import Any

from samebits.bits import (
    WordType,
    f32,
    format_number,
    format_word,
    from_word,
    parse_number,
    to_word,
)
from samebits.bits.spelling import HEX_WORD
from samebits.repair.known_numbers import convincing, digit_count, last_place, single_ulp
from samebits.support.errors import BadInput

_MOST_NAMES = 3
"""Further names of one word are nearly always the same number in another form."""
_NEAR_ULPS = 4
"""What folding a few operations at another precision can add up to."""


@dataclass(frozen=True)
class Identity:
    word: str
    type: WordType
    value: str
    """The shortest decimal that reads back to the word."""
    known_as: tuple[str, ...]
    """Simple expressions that round to it. For a decimal, those that it may be short for."""
    remarks: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {"format": "samebits-constant", "version": 1, **asdict(self)}

    def __str__(self) -> str:
        names = "".join(f" = {name}" for name in self.known_as)
        return "\n".join(
            [
                f"{self.word} is the {self.type} {self.value}{names}",
                *(f"  {each}" for each in self.remarks),
            ]
        )


def identify(text: str) -> Identity:
    """A hex word, a word as a signed or unsigned integer, or a number with a point or exponent."""
    spelling = text.strip()
    if HEX_WORD.fullmatch(spelling):
        return _of_word(text, int(spelling, 16), is_wide=len(spelling) > 10)
    if re.fullmatch(r"[+-]?[0-9]{1,20}", spelling):
        return _of_word(text, int(spelling), is_wide=not -(2**31) <= int(spelling) < 2**32)
    try:
        return _of_number(parse_number(spelling, "f64"))
    except ValueError:
        raise BadInput(
            f"{text!r:.60} is neither a word nor a number",
            hint="Write 0x3c7c0fc1, 1014763457 or 0.017453.",
        ) from None


def _of_word(text: str, word: int, *, is_wide: bool) -> Identity:
    word_type: WordType = "f64" if is_wide else "f32"
    if not -(2**63) <= word < 2**64:
        raise BadInput(f"{text!r:.60} has more than 64 bits")
    word %= 2 ** (64 if is_wide else 32)
    value, remarks = from_word(word, word_type), []
    if not math.isfinite(value):
        remarks = [] if is_wide else [f"as an i32 it is {from_word(word, 'i32')}"]
        return Identity(format_word(word, word_type), word_type, str(value), (), tuple(remarks))
    is_widened = is_wide and f32(value) == value and digit_count(value) > 9
    width = "f32" if is_widened else word_type
    if is_widened:
        remarks.append(
            f"it is the f32 {format_number(value)} ({format_word(to_word(value))}), widened"
        )
    if not is_wide and not 1e-30 < abs(value) < 1e30 and value:
        remarks.append(f"more likely the integer {from_word(word, 'i32')}")
    names = _names(value, width)
    if not names:
        remarks += _near_misses(value, width)
    return Identity(
        format_word(word, word_type),
        word_type,
        format_number(value, word_type),
        names,
        tuple(remarks),
    )


def _ulp(value: float, width: WordType) -> float:
    return single_ulp(value) if width == "f32" else math.ulp(value)


def _names(value: float, width: WordType) -> tuple[str, ...]:
    found = convincing(value, _ulp(value, width)) if value else []
    exact = [each for each in found if to_word(each.value, width) == to_word(value, width)]
    return tuple(each.name for each in exact if each.cost <= exact[0].cost + 2)[:_MOST_NAMES]


def _near_misses(value: float, width: WordType) -> list[str]:
    """A constant folded at another precision is often an ULP or two from a simple one."""
    tolerance = _NEAR_ULPS * _ulp(value, width)
    found = [(each.name, each.value) for each in convincing(value, tolerance)] if value else []
    decimal = float(f"{value:.{4 if width == 'f32' else 10}g}")
    found += [(repr(decimal), decimal)] if abs(decimal - value) <= tolerance else []
    ulps = [(name, abs(to_word(other, width) - to_word(value, width))) for name, other in found]
    return [f"{count} ULP from {name}" for name, count in ulps if count][:1]


def _of_number(value: float) -> Identity:
    remarks = [f"as an f64 it is {format_word(to_word(value, 'f64'), 'f64')}"]
    names: tuple[str, ...] = ()
    if math.isfinite(value) and value:
        names = _names(f32(value), "f32") if math.isfinite(f32(value)) else ()
        longer = [] if names else convincing(value, last_place(value), spare_bits=2)[:_MOST_NAMES]
        remarks += [
            f"it may be short for {each.name}, which is {each.value:.9g}"
            for each in longer
            if each.value != value
        ]
    return Identity(format_word(to_word(value)), "f32", format_number(value), names, tuple(remarks))
