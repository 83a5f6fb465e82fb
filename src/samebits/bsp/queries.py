"""Collision queries as JSON objects. A number is a 32-bit word, so a float is given by its bits."""

from collections.abc import Mapping

import numpy as np

from samebits.bits import Array
from samebits.bsp.maps import Map
from samebits.support.errors import BadInput
from samebits.support.files import record_fields

_POINT = [0, 0, 0]


def answer(level: Map, query: Mapping[str, object], place: str) -> int | list[int]:
    """The contents word for a "contents" query, or the 14 words of trace_t for a "trace"."""
    with record_fields(place):
        if query["kind"] == "contents":
            return level.contents(_vector(query["point"], "point", place))  # type: ignore[arg-type]
        if query["kind"] != "trace":
            raise BadInput(f'{place}: kind is {query["kind"]!r}, not "trace" or "contents"')
        start, end = (_vector(query[name], name, place) for name in ("start", "end"))
        mins, maxs = (_vector(query.get(name) or _POINT, name, place) for name in ("mins", "maxs"))
        mask = _word(query["mask"], "mask", place)
    words: list[int] = level.trace_words(start, end, mins=mins, maxs=maxs, mask=mask).tolist()
    return words


def _vector(words: object, name: str, place: str) -> Array:
    if not isinstance(words, list) or len(words) != 3:
        raise BadInput(f"{place}: {name} must be a list of three words")
    return np.array([_word(word, name, place) for word in words], np.uint32).view(np.float32)


def _word(value: object, name: str, place: str) -> int:
    if type(value) is not int or not -(1 << 31) <= value < 1 << 32:
        raise BadInput(
            f"{place}: {name} holds {value!r}, which is not a 32-bit word",
            hint="A float is given by its bits: 1.0 is 1065353216.",
        )
    return value & 0xFFFF_FFFF
