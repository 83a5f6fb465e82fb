"""From columns of text to typed columns, inferring the types that a file does not state.

A column is first read in bulk through binary64, which is fast and nearly always right. Only the
cells where that trip can change the word are then read exactly, one by one.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal

import numpy as np

from samebits.bits import DTYPES, Array, WordType, integer_limits, to_words
from samebits.bits.spelling import F32_DIGITS, HEX_WORD, parse_word, significant_digits
from samebits.bits.words import EXACT_IN_F32, EXACT_IN_F64
from samebits.captures.names import split_type
from samebits.captures.precision import short_printing
from samebits.captures.table import Capture
from samebits.support.errors import BadInput

Place = Callable[[int], str]
"""Says where a row, counted from 0, stands in its file."""

_INTEGER = re.compile(r"\+?\d+|-0*[1-9]\d*|true|false", re.IGNORECASE)
_INFERRED_INTEGERS: tuple[WordType, ...] = ("i32", "u32", "i64", "u64")
_LONGEST_INTEGER = len(str(-(2**64)))
_WHOLE = re.compile(r"[+-]?\d+(\.0?)?")
_BELOW_F32 = (1 << 29) - 1


def build_capture(
    cells_by_heading: Iterable[tuple[str, Sequence[str]]],
    path: str,
    place: Place,
    provenance: Mapping[str, object],
) -> Capture:
    cells: dict[str, Sequence[str]] = {}
    stated: dict[str, WordType] = {}
    labels: list[str] = []
    for heading, column in cells_by_heading:
        name, word_type = split_type(heading, path)
        if not name:
            continue  # A data frame's index, or a spreadsheet's margin.
        if name in cells or (name in labels and any(map(_is_number, column))):
            raise BadInput(
                f"{path}: two columns are named {name!r}",
                hint=f"For a value before and after, name them in.{name} and out.{name}.",
            )
        if not word_type and not any(map(_is_number, column)):
            labels.append(name)
            continue
        if "\N{MINUS SIGN}" in "".join(column):
            cells[name] = [cell.replace("\N{MINUS SIGN}", "-") for cell in column]
        else:
            cells[name] = column
        if word_type:
            stated[name] = word_type
    if not cells:
        raise BadInput(f"{path}: has no column of numbers")
    inferred = _infer_types({name: cells[name] for name in cells if name not in stated}, place)
    types = stated | inferred
    columns = {name: parse_column(cells[name], types[name], name, place) for name in cells}
    for name in inferred:
        if (row := _lost_integer(cells[name], columns[name])) is not None:
            raise BadInput(
                f"{place(row)}, column {name}: {cells[name][row]} does not fit in {types[name]}, "
                "and no integer type holds the whole column",
                hint=f"If it is a rounded float, state the type in the header, as {name}:f64.",
            )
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
        changed |= np.abs(wide) >= EXACT_IN_F64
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
        if 8 < hex_digits < 16 and all(HEX_WORD.fullmatch(c) or c.isdecimal() for c in cells):
            return "u64"
        return "f64" if hex_digits > 8 else "f32"
    if not all(len(cell) <= _LONGEST_INTEGER and _INTEGER.fullmatch(cell) for cell in cells):
        return None
    numbers = [int(cell) for cell in cells if not cell.isalpha()] or [0]
    for word_type in _INFERRED_INTEGERS:
        least, greatest = integer_limits(word_type)
        if least <= min(numbers) and max(numbers) <= greatest:
            return word_type
    return None


def _lost_integer(cells: Sequence[str], values: Array) -> int | None:
    """The first row whose whole number a float column has changed, other than as printing does.

    Rust prints the f32 123456792 as 123456790, which reads back. No f32 prints as 16777217.
    """
    if values.dtype.kind != "f":
        return None
    limit = EXACT_IN_F32 if values.dtype == np.float32 else EXACT_IN_F64
    for row in np.flatnonzero(np.abs(values) >= limit).tolist():
        if _WHOLE.fullmatch(cells[row]):
            printed = f"{float(values[row]):.{significant_digits(cells[row])}g}"
            if Decimal(printed) != Decimal(cells[row]):
                return int(row)
    return None


def holds_integers(cells: Sequence[str], values: Array) -> bool:
    """False for a column of whole numbers alone, of which a float type has changed some."""
    return not all(map(_WHOLE.fullmatch, cells)) or _lost_integer(cells, values) is None


def _needs_f64(cells: Sequence[str], wide: Array) -> bool:
    with np.errstate(all="ignore"):
        narrow = wide.astype(np.float32)
    inexact = np.isfinite(wide) & (narrow != wide)
    if np.any(inexact & (np.isinf(narrow) | (narrow == 0))):
        return True
    if _lost_integer(cells, narrow) is not None:
        return True
    for row in np.flatnonzero(inexact).tolist():
        if "x" in cells[row].lower():
            return True
        if len(cells[row]) > F32_DIGITS:
            digits = significant_digits(cells[row])
            # `%f` and `%.12g` print more digits than f32 needs, but all of them are the f32's.
            if digits > F32_DIGITS and float(f"{float(narrow[row]):.{digits}g}") != wide[row]:
                return True
    return False
