"""Inputs that the capture does not hold: like its own, further out, round, and on each edge."""

from collections.abc import Iterator
from itertools import cycle, islice, product

import numpy as np

from samebits.bits import Array
from samebits.captures.table import Columns, join_rows, row_count, take_rows
from samebits.repair.model.trees import CONVERSIONS, Candidate
from samebits.repair.search.space import SearchSpace

_STEPS_TO_TRACE, _STEPS_TO_FIND_TIES = 200_000, 100_000
"""A fraction of a second of tracing each."""
_FEWEST_ROWS, _MOST_ROWS = 120, 900
"""Enough to vary each input in every way; and to show a difference on one row in a few hundred."""
_MOST_MIXED_ROWS, _MOST_EDGES, _MOST_HALVINGS = 2500, 40, 60
"""More rows for a port that gives whole numbers, where a wrong width shows only near an edge."""
_FEWEST_VALUES_OF_A_QUANTITY = 100
"""An integer with fewer may be an index or a count, which must not leave its range."""
_SECANT_STEPS = 7
"""The secant method has reached the last bit by then, or never will."""
_ENOUGH_TIES, _ROWS_TO_START_FROM = 3, 12
"""More than one, since both branches may give the same result at a given tie."""


def add_invented_rows(space: SearchSpace, candidate: Candidate, like: Columns) -> Array:
    """Give the rows on which the port runs, the likeliest first."""
    evaluator, random = space.evaluator, np.random.default_rng(0)
    count = int(
        np.clip(
            _STEPS_TO_TRACE // space.steps_per_row,
            min(_FEWEST_ROWS, len(space.rows)),
            _MOST_ROWS,
        )
    )
    if not like:
        return np.zeros(0, np.int64)
    sources = random.integers(row_count(like), size=count)
    parts = [{name: _varied(values, sources, random) for name, values in like.items()}]
    if any(each.tree.op in CONVERSIONS for each in space.flow.movable):
        mixed = min(_MOST_MIXED_ROWS, _STEPS_TO_TRACE // space.steps_per_row)
        parts.insert(0, {name: random.choice(values, mixed) for name, values in like.items()})
        with evaluator.using(candidate):
            parts += _at_conversions_edges(space, like, random)
    rows = evaluator.add_rows(join_rows(parts))
    return np.setdiff1d(rows, evaluator.trace(candidate, rows.tolist()))


def _at_conversions_edges(
    space: SearchSpace, like: Columns, random: np.random.Generator
) -> Iterator[Columns]:
    """Pairs of rows that differ in one input's last bit, and on which a conversion differs.

    Each is found by bisection, between one real row and the same with an input of another's.
    """
    evaluator = space.evaluator

    def wholes(row: Columns) -> list[float] | None:
        return None if evaluator.record(row) is None else list(evaluator.recorder.conversions)

    names = [name for name, values in like.items() if values.dtype.kind == "f"]
    count = min(_MOST_EDGES, _STEPS_TO_TRACE // (space.steps_per_row * _MOST_HALVINGS))
    for name in islice(cycle(names), count):
        near = take_rows(like, random.integers(row_count(like), size=1))
        far, own = near | {name: random.choice(like[name], 1)}, wholes(near)
        for _ in range(_MOST_HALVINGS if wholes(far) != own else 0):
            with np.errstate(all="ignore"):
                middle = near | {name: near[name] / 2 + far[name] / 2}
            if middle[name] in (near[name], far[name]):
                yield from (near, far)
                break
            near, far = (middle, far) if wholes(middle) == own else (near, middle)


def _varied(values: Array, sources: Array, random: np.random.Generator) -> Array:
    """Half are near real values, a sixth are round numbers, and a third are of other sizes."""
    count = len(sources)
    picked = np.where(random.random(count) < 0.5, values[sources], random.choice(values, count))
    finite = values[np.isfinite(values)].astype(np.float64)
    if not len(finite):
        return picked
    if values.dtype.kind != "f":
        is_quantity = len(np.unique(values)) >= _FEWEST_VALUES_OF_A_QUANTITY
        scaled = picked * random.choice([1, 1, 1, 1, 2, 5, 300, -1], count).astype(values.dtype)
        return (
            scaled if is_quantity and np.abs(finite).max() > 4 * len(np.unique(values)) else picked
        )
    near, rounded, far = np.array_split(np.arange(count), [count // 2, 2 * count // 3])
    with np.errstate(all="ignore"):
        varied = np.clip(picked * random.uniform(0.9, 1.1, count), finite.min(), finite.max())
        grid = 2.0 ** random.integers(-3, 1, len(rounded))
        varied[rounded] = np.round(varied[rounded] / grid) * grid
        exponents = random.uniform(-10, 2, len(far)) * (random.random(len(far)) < 0.6)
        varied[far] = varied[far] * 2.0**exponents
        varied[near[::4]] = picked[near[::4]]
        return varied.astype(values.dtype)


def gaps_on(space: SearchSpace, row: Columns) -> dict[int, list[float]]:
    """By comparison, how far apart its sides were each time, under the candidate in use."""
    return {} if space.evaluator.record(row) is None else dict(space.evaluator.recorder.gaps)


def add_ties(space: SearchSpace, candidate: Candidate, comparison: int) -> Array:
    """Rows on which a comparison's sides are equal, each from moving one input of a real row."""
    evaluator = space.evaluator
    attempts = _STEPS_TO_FIND_TIES // (space.steps_per_row * _SECANT_STEPS) + 1
    rows = (take_rows(evaluator.inputs, slice(row, row + 1)) for row in space.rows[: 4 * attempts])
    reaching = islice(
        (row for row in rows if comparison in gaps_on(space, row)), _ROWS_TO_START_FROM
    )
    with evaluator.using(candidate):
        starts = islice(product(reaching, evaluator.inputs), attempts)
        ties = filter(None, (_tie(space, comparison, row, name) for row, name in starts))
        found = [evaluator.add_rows(tie)[0] for tie in islice(ties, _ENOUGH_TIES)]
    return np.array(found, np.int64)


def _tie(space: SearchSpace, comparison: int, row: Columns, name: str) -> Columns | None:
    """Move one input by the secant method, until the gap between the two sides is zero."""
    dtype = row[name].dtype
    points: list[tuple[float, float]] = []
    value = float(row[name][0])
    for _ in range(_SECANT_STEPS):
        with np.errstate(all="ignore"):
            moved = row | {
                name: np.array([value if dtype.kind == "f" else np.rint(value)]).astype(dtype)
            }
        gaps = gaps_on(space, moved).get(comparison)
        if not gaps or not np.isfinite(gap := min(gaps, key=abs)):
            return None
        if gap == 0:
            return moved
        points.append((value := float(moved[name][0]), gap))
        if len(points) == 1:
            value = value * 1.01 + (1e-3 if dtype.kind == "f" else 1)
        elif gap == points[-2][1]:
            return None
        else:
            value -= gap * (value - points[-2][0]) / (gap - points[-2][1])
    return None
