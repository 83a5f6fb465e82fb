"""From columns of text to typed columns, inferring the types that a file does not state."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from samebits.bits import DTYPES, Array, WordType, integer_limits, to_words
from samebits.bits.spelling import HEX_WORD, decimal_digits, parse_word
from samebits.captures.names import split_type
from samebits.captures.precision import short_printing
from samebits.captures.table import Capture
from samebits.support.errors import BadInput

Place = Callable[[int], str]
"""Says where a row, counted from 0, stands in its file."""

_INTEGER = re.compile(r"\+?\d+|-0*[1-9]\d*|true|false", re.IGNORECASE)
_INFERRED_INTEGERS: tuple[WordType, ...] = ("i32", "u32", "i64", "u64")
_LONGEST_INTEGER = len(str(-(2**64)))
_EXACT_IN_F64 = 2.0**53
_F32_DIGITS = 9
_BELOW_F32 = (1 << 29) - 1


def build_capture(
    cells_by_heading: Iterable[tuple[str, Sequence[str]]],
    path: str,
    place: Place,
    provenance: Mapping[str, Any],
) -> Capture:
    cells: dict[str, Sequence[str]] = {}
    stated: dict[str, WordType] = {}
    labels: list[str] = []
    for heading, column in cells_by_heading:
        name, word_type = split_type(heading, path)
        if not name:
            continue  # A data frame's index, or a spreadsheet's margin.
        if name in cells:
            raise BadInput(
                f"{path}: two columns are named {name!r}",
                hint=f"For a value before and after, name them in.{name} and out.{name}.",
            )
        if not word_type and not any(map(_is_number, column)):
            labels.append(name)
            continue
        cells[name] = column
        if word_type:
            stated[name] = word_type
    if not cells:
        raise BadInput(f"{path}: has no column of numbers")
    inferred = _infer_types({name: cells[name] for name in cells if name not in stated}, place)
    types = stated | inferred
    columns = {name: parse_column(cells[name], types[name], name, place) for name in cells}
    short = {
        name: printing
        for name, values in columns.items()
        if values.dtype.kind == "f" and (printing := short_printing(cells[name], values))
    }
    words = frozenset(name for name in inferred if all(map(HEX_WORD.fullmatch, cells[name])))
    return Capture(columns, provenance, frozenset(inferred), short, tuple(labels), words)


def parse_column(cells: Sequence[str], word_type: WordType, name: str, place: Place) -> Array:
    dtype = DTYPES[word_type]
    try:
        wide = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        values = np.empty(len(cells), dtype)
        careful: Iterable[int] = range(len(cells))
    else:
        with np.errstate(all="ignore"):
            values = wide.astype(dtype)
            careful = np.flatnonzero(_needs_care(wide, values)).tolist()
    words = to_words(values)
    for row in careful:
        try:
            words[row] = parse_word(cells[row], word_type)
        except ValueError as error:
            reason = str(error) if cells[row] else "the value is missing"
            raise BadInput(f"{place(row)}, column {name}: {reason}") from None
    return values


def _needs_care(wide: Array, values: Array) -> Array:
    """Where the trip through binary64 may be wrong: out of range, or on a binary32 tie."""
    changed: Array = values != wide
    if values.dtype.kind != "f":
        changed |= np.abs(wide) >= _EXACT_IN_F64
    if values.dtype != np.float32:
        return changed
    on_tie = to_words(wide) & _BELOW_F32 == (_BELOW_F32 + 1) // 2
    unusual = ~np.isfinite(values) | (np.abs(wide) < np.finfo(np.float32).tiny)
    careful: Array = changed & (on_tie | unusual)
    return careful


def _is_number(cell: str) -> bool:
    try:
        parse_word(cell, "f64")
    except ValueError:
        return bool(_INTEGER.fullmatch(cell))
    return True


def _infer_types(columns: Mapping[str, Sequence[str]], place: Place) -> dict[str, WordType]:
    """Decimals are f32, unless one of them, in any column, has more digits than f32 explains."""
    types: dict[str, WordType | None] = {}
    wide = False
    for name, cells in columns.items():
        types[name] = _type_by_spelling(cells)
        if types[name] is None:
            wide = wide or _needs_f64(cells, parse_column(cells, "f64", name, place))
    return {name: word_type or ("f64" if wide else "f32") for name, word_type in types.items()}


def _type_by_spelling(cells: Sequence[str]) -> WordType | None:
    if hex_digits := max((len(cell) - 2 for cell in cells if HEX_WORD.fullmatch(cell)), default=0):
        if hex_digits < 8 and all(HEX_WORD.fullmatch(c) or c.isdecimal() for c in cells):
            return "u32"
        return "f64" if hex_digits > 8 else "f32"
    if not all(len(cell) <= _LONGEST_INTEGER and _INTEGER.fullmatch(cell) for cell in cells):
        return None
    numbers = [int(cell) for cell in cells if not cell.isalpha()] or [0]
    for word_type in _INFERRED_INTEGERS:
        least, greatest = integer_limits(word_type)
        if least <= min(numbers) and max(numbers) <= greatest:
            return word_type
    return None


def _needs_f64(cells: Sequence[str], wide: Array) -> bool:
    with np.errstate(all="ignore"):
        narrow = wide.astype(np.float32)
    inexact = np.isfinite(wide) & (narrow != wide)
    if np.any(inexact & (np.isinf(narrow) | (narrow == 0))):
        return True
    for row in np.flatnonzero(inexact).tolist():
        if "x" in cells[row].lower():
            return True
        if len(cells[row]) > _F32_DIGITS:
            mantissa = decimal_digits(cells[row]).partition("e")[0]
            digits = len(mantissa.replace(".", "").strip("+-0"))
            # `%f` and `%.12g` print more digits than f32 needs, but all of them are the f32's.
            if digits > _F32_DIGITS and float(f"{float(narrow[row]):.{digits}g}") != wide[row]:
                return True
    return False
