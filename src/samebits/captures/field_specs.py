"""Fields as the command line writes them: `NAME[:TYPE][=LOW..HIGH]`."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from samebits.bits import DTYPES, integer_limits, is_integer_type
from samebits.captures.names import find_name, split_type
from samebits.captures.probe import Field
from samebits.support.errors import BadInput


def parse_field(spec: str, known: Sequence[Field] = ()) -> Field:
    """What the text leaves out comes from the `known` field of that name."""
    heading, equals, bounds = spec.partition("=")
    name, word_type = split_type(heading, spec)
    by_name = {field.name: field for field in known}
    field = by_name.get(find_name(name, by_name) or "", Field(name))
    field = replace(field, type=word_type or field.type)
    if not equals:
        return field
    try:
        ends = [_bound(end, field) for end in bounds.split("..")]
        low, high = ends * 2 if len(ends) == 1 else ends
    except ValueError:
        raise BadInput(f"{spec!r} has no readable range", hint="Write dt=0..0.2.") from None
    least: float
    greatest: float
    if is_integer_type(field.type):
        least, greatest = integer_limits(field.type)
    else:
        greatest = float(np.finfo(DTYPES[field.type]).max)
        least = -greatest
    if not (least <= low <= high <= greatest and math.isfinite(high - low)):
        raise BadInput(f"{spec!r} is not a rising range within {field.type}")
    return replace(field, low=low, high=high)


def _bound(text: str, field: Field) -> float:
    """An integer's bound keeps all of its 64 bits, and may be written in hex."""
    if is_integer_type(field.type):
        with suppress(ValueError):
            return int(text, 0)
    return float(text)
