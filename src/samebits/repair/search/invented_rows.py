"""Inputs that the capture does not hold: like its own, further out, round, and on each edge."""

from itertools import islice, product

import numpy as np

from samebits.bits import Array
from samebits.captures.table import Columns, row_count, take_rows
from samebits.repair.model.trees import Candidate
from samebits.repair.search.space import SearchSpace

_STEPS_TO_TRACE, _STEPS_TO_FIND_TIES = 200_000, 100_000
"""A fraction of a second of tracing each."""
_FEWEST_ROWS, _MOST_ROWS = 120, 900
"""Enough to vary each input in every way; and to show a difference on one row in a few hundred."""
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
    rows = evaluator.add_rows(
        {name: _varied(values, sources, random) for name, values in like.items()}
    )
    return np.setdiff1d(rows, evaluator.trace(candidate, rows.tolist()))


def _varied(values: Array, sources: Array, random: np.random.Generator) -> Array:
    """Half are near real values, a sixth are round numbers, and a third are of other sizes."""
    count = len(sources)
    picked = np.where(random.random(count) < 0.5, values[sources], random.choice(values, count))
    finite = values[np.isfinite(values)].astype(np.float64)
    if values.dtype.kind != "f" or not len(finite):
        return picked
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
    evaluator.use(candidate)
    attempts = _STEPS_TO_FIND_TIES // (space.steps_per_row * _SECANT_STEPS) + 1
    rows = (take_rows(evaluator.inputs, slice(row, row + 1)) for row in space.rows[: 4 * attempts])
    reaching = islice(
        (row for row in rows if comparison in gaps_on(space, row)), _ROWS_TO_START_FROM
    )
    starts = islice(product(reaching, evaluator.inputs), attempts)
    ties = filter(None, (_tie(space, comparison, row, name) for row, name in starts))
    return np.array([evaluator.add_rows(tie)[0] for tie in islice(ties, _ENOUGH_TIES)], np.int64)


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
