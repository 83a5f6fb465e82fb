"""Captures as JSON records: one object a row."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping

from samebits.bits import Array, to_words, type_of
from samebits.bits.spelling import format_number, format_word
from samebits.captures.cells import build_capture
from samebits.captures.table import Capture
from samebits.support.errors import BadInput, repeated

_NESTING_LIMIT = 16
"""Far deeper than any record of numbers, and far from Python's own limit."""
_ROLES = {"in": "in.", "inputs": "in.", "out": "out.", "outputs": "out."}


class Spelling(str):
    """A JSON number as it was written, so that it is rounded once, to its column's type."""

    __slots__ = ()


def with_numbers(value: object) -> object:
    """JSON data with each `Spelling` turned back into a number."""
    if isinstance(value, dict):
        return {key: with_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_numbers(item) for item in value]
    return json.loads(value) if isinstance(value, Spelling) else value


def capture_from_records(
    records: Iterable[tuple[str, object]], path: str, provenance: Mapping[str, object]
) -> Capture:
    columns: dict[str, list[str]] = {}
    places: list[str] = []
    for place, record in records:
        if not isinstance(record, dict):
            raise BadInput(f"{place}: expected an object with one member a column")
        row = cells_of(record, place)
        if not places:
            columns = {heading: [] for heading in row}
        if odd := row.keys() ^ columns.keys():
            raise BadInput(f"{place}: {min(odd)!r} is in this record or the first, but not in both")
        for heading, cell in row.items():
            columns[heading].append(cell)
        places.append(place)
    if not places:
        raise BadInput(f"{path}: has no rows", hint="An empty capture cannot check anything.")
    return build_capture(columns.items(), path, places.__getitem__, provenance)


def cells_of(record: object, place: str) -> dict[str, str]:
    pairs = list(flatten(record, place))
    cells = dict(pairs)
    if len(cells) < len(pairs):
        raise BadInput(f"{place}: two values are named {repeated(name for name, _ in pairs)!r}")
    return cells


def flatten(value: object, place: str, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each cell of a record: `{"in": {"v": [1, 2]}}` holds `in.v_0` and `in.v_1`."""
    if depth > _NESTING_LIMIT:
        raise BadInput(f"{place}: nested deeper than the limit of {_NESTING_LIMIT}")
    if isinstance(value, str):
        yield name, value.strip()
    elif value in ([], {}):
        yield name, ""
    elif isinstance(value, dict | list):
        stem, colon, word_type = name.partition(":")
        prefix = _ROLES.get(stem, f"{stem}_") if stem else ""
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from flatten(item, place, f"{prefix}{key}{colon}{word_type}", depth + 1)
    elif value is None:
        raise BadInput(
            f"{place}: {name or 'the value'} is null",
            hint='JSON.stringify writes NaN and the infinities so. Write "NaN" or a hex word.',
        )
    else:
        yield name, "1" if value else "0"


def spell_column(values: Array) -> list[str]:
    """Each value's shortest spelling. A NaN is its hex word, so that the payload survives."""
    word_type = type_of(values)
    words = to_words(values).tolist()
    return [
        format_word(word, word_type) if math.isnan(value) else format_number(value, word_type)
        for value, word in zip(values.tolist(), words, strict=True)
    ]


def json_cell(spelling: str) -> str:
    """JSON has no number for a NaN or an infinity, so these go as strings."""
    is_number = "x" not in spelling and "inf" not in spelling
    return spelling if is_number else json.dumps(spelling.replace("inf", "Infinity"))
