"""Inputs on which exported code is most likely to go wrong, which random sampling never finds.

They are an input for each side of each branch, from the solver; the edges of each type and of the
integer widths; and each constant of the port with its neighbours.
"""

import math
import random
from collections.abc import Iterator, Sequence

import numpy as np

from samebits.bits import DTYPES, integer_limits, is_integer_type
from samebits.captures.probe import Field
from samebits.export import draft
from samebits.export.interpreter import Value
from samebits.export.translator import Draft
from samebits.ports.python import PythonPort
from samebits.proofs.branches import branch_inputs
from samebits.symbolic.terms import Term

Row = tuple[Value, ...]

_WIDTHS = (5, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64)
"""Those of the words, the significands, and the counts of shifts."""
_FLOATS = (0.0, 0.5, 1.0, 1.5, 2.5, 1e20, math.inf, *(2.0**bits for bits in _WIDTHS))
_SOLVER_SECONDS = 10
"""Most ports need a fraction of one. What is not found by then is left out."""
_MOST_SINGLE = 1500
"""Rows with one special input. With the next, they take about a second to run in Python."""
_COMBINED = 300
"""Rows in which several inputs are special at once."""


def edge_rows(
    port: PythonPort, translated: Draft, fields: Sequence[Field], usual: Sequence[Row], seed: int
) -> list[Row]:
    """Within each field's stated bounds. The inputs that are not special come from `usual` rows."""
    generator, constants = random.Random(seed), set(_constants(translated))
    specials = [_special_values(field, constants) for field in fields]
    single = [(at, value) for at, values in enumerate(specials) for value in values]
    rows = list(_branch_rows(port, fields))
    for at, value in generator.sample(single, min(len(single), _MOST_SINGLE)):
        row = generator.choice(usual)
        rows.append((*row[:at], value, *row[at + 1 :]))
    for _ in range(_COMBINED if len(fields) > 1 else 0):
        pairs = zip(generator.choice(usual), specials, strict=True)
        rows.append(
            tuple(generator.choice([plain, *generator.choices(odd, k=3)]) for plain, odd in pairs)
        )
    return list({repr(row): row for row in rows}.values())


def _branch_rows(port: PythonPort, fields: Sequence[Field]) -> Iterator[Row]:
    for found in branch_inputs(port, {each.name: each.type for each in fields}, _SOLVER_SECONDS):
        pairs = [(found[each.name], each) for each in fields]
        if all(each.low is None or each.low <= value <= each.bounds[1] for value, each in pairs):
            yield tuple(value for value, _ in pairs)


def _constants(translated: Draft) -> Iterator[Value]:
    """Those that the port compares or computes with. A table's items are left out."""
    for step in (step for each in translated.procedures for step in draft.walk(each.body)):
        for part in draft.parts_of(draft.operands_of(step)):
            if isinstance(part, Term) and part.range.low == part.range.high:
                yield part.range.low


def _special_values(field: Field, constants: set[Value]) -> list[Value]:
    stated = [end for end in (field.low, field.high) if end is not None]
    low = -math.inf if field.low is None else field.low
    high = math.inf if field.high is None else field.high
    if is_integer_type(field.type):
        least, greatest = integer_limits(field.type)
        whole = (int(each) for each in (*constants, *stated) if math.isfinite(each))
        centres = {0, *whole, *(1 << bits for bits in _WIDTHS)}
        # Just past a tie, a conversion that rounds twice goes the wrong way.
        centres |= {(1 << bits) + (1 << bits - 24) for bits in (30, 62)}
        near = {
            sign * centre + step for centre in centres for sign in (1, -1) for step in (-1, 0, 1)
        }
        return sorted(each for each in near if max(low, least) <= each <= min(high, greatest))
    dtype = DTYPES[field.type]
    info = np.finfo(dtype)
    with np.errstate(all="ignore"):
        sizes = [abs(each) for each in (*constants, *stated) if abs(each) < float(info.max)]
        middle = np.unique(np.array([*_FLOATS, *sizes, info.tiny], dtype))
        around = [middle, *(np.nextafter(middle, dtype.type(end)) for end in (0, math.inf))]
    values = [sign * size for size in np.unique(around).tolist() for sign in (1, -1)]
    inside = [each for each in values if low <= each <= high]
    return (inside or [dtype.type(low).item()]) if stated else [*inside, math.nan]
