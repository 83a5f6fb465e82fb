"""From a least-squares estimate to the number that the original's author wrote."""

import math
from itertools import product

import numpy as np

from samebits.bits import Array, f32
from samebits.repair.fit.problem import FitProblem, along
from samebits.repair.known_numbers import convincing, decimals_near, digit_count, single_ulp

_STANDARD_ERRORS = 40
"""Rounding errors are not independent, so the textbook error is far too hopeful."""
_AS_GOOD = 1.3
"""A simple value may fit this much worse, since least squares has also fitted the noise."""
_ULPS = (1, -1, 2, -2, 3, -3, 4, -4, 8, -8)
_MOST_JOINT_CONSTANTS, _JOINT_ROWS = 4, 24
"""Five values of each make 625 points, and a wrong one is hardly exact on this many rows."""
_MOST_MEMBERS = 200
"""Of a family of aliases. A short period has thousands in the default range."""
_CLEAR_GAIN = 0.1
"""The share of the missed rows that a change of last bits must mend, to be more than luck."""


def shortened(problem: FitProblem, point: Array, free: list[int]) -> Array:
    """Make each constant in turn the simplest number that fits as well, and refit the rest."""
    limit = _AS_GOOD * problem.misfit(point) + problem.rounding_misfit
    pending = list(free)
    while pending:
        options = {place: _simple_values(problem, point, place, pending) for place in pending}
        place = min(pending, key=lambda each: digit_count(options[each][0]))
        pending.remove(place)
        for value in options[place]:
            for spelled in dict.fromkeys((value, f32(value))):
                other = point.copy()
                other[place] = spelled
                if pending and problem.misfit(other) > limit:
                    other = problem.refined(other, pending, rounds=8)
                if is_good := problem.misfit(other) <= limit:
                    break
            if is_good:
                point = other
                break
    return point


def _simple_values(problem: FitProblem, point: Array, place: int, free: list[int]) -> list[float]:
    value, steps = float(point[place]), problem.steps(point)
    slopes = (
        problem.slopes(point, steps, [each for each in free if steps[each]] or [place])
        if steps[place]
        else None
    )
    if slopes is None:
        return [value]
    row = [each for each in free if steps[each]].index(place)
    error = float(np.linalg.norm(np.linalg.pinv(slopes)[row])) * (
        problem.misfit(point) + problem.rounding_misfit
    )
    tolerance = _STANDARD_ERRORS * error + 4 * math.ulp(value)
    decimals = list(decimals_near(value, tolerance))
    known = (
        [each.value for each in convincing(value, tolerance, spare_bits=4)][:2]
        if decimals[0]
        else []
    )
    return [*known, *decimals]


def family(value: float, period: float, span: tuple[float, float]) -> list[int]:
    """How many periods from a value each alias within a range lies, the smallest alias first."""
    low, high = (math.ceil((span[0] - value) / period), math.floor((span[1] - value) / period))
    first = max(low, min(-_MOST_MEMBERS // 2, high - _MOST_MEMBERS))
    return sorted(
        {0, *range(first, min(high, first + _MOST_MEMBERS) + 1)},
        key=lambda turns: abs(value + turns * period),
    )


def best_member(problem: FitProblem, point: Array, place: int, period: float) -> Array:
    """The smallest alias, unless the port's rounding shows that the original has another."""
    turns = np.array(family(point[place], period, problem.port.constants[place].span))
    members = along(point, place, turns * period)
    misfits = problem.take(slice(2 * _JOINT_ROWS)).misfits(members)
    return members[np.argmax(misfits <= 2 * misfits.min() + 1e-12)]  # type: ignore[no-any-return]


def polished(problem: FitProblem, point: Array, free: list[int]) -> Array:
    """Walk the last bits, in either width, for as long as clearly more rows become exact."""
    narrow = point.copy()
    narrow[free] = f32(point[free])
    point = _best(problem, point, narrow[None])
    for _ in range(8):
        nearby = [along(point, place, np.array(_offsets(point[place]))) for place in free]
        if (
            not problem.ulps(point[None]).any()
            or (better := _best(problem, point, np.vstack(nearby))) is point
        ):
            break
        point = better
    if problem.ulps(point[None]).any() and 1 < len(free) <= _MOST_JOINT_CONSTANTS:
        grid = np.tile(narrow, (5 ** len(free), 1))
        grid[:, free] += np.array(list(product(range(-2, 3), repeat=len(free)))) * [
            single_ulp(each) for each in narrow[free]
        ]
        exact = ~problem.take(slice(_JOINT_ROWS)).ulps(grid).any(1)
        point = _best(problem, point, grid[exact][:_JOINT_ROWS])
    return point


def _offsets(value: float) -> list[float]:
    narrow = [f32(f32(value) + steps * single_ulp(value)) for steps in (0, *_ULPS)]
    wide = [
        next(decimals_near(value, single_ulp(value))),
        *(value + steps * math.ulp(value) for steps in _ULPS),
    ]
    return [other - value for other in (*narrow, *wide)]


def _best(problem: FitProblem, point: Array, others: Array) -> Array:
    if not len(others):
        return point
    misses = (problem.ulps(np.vstack([point, others])) > 0).sum(1)
    is_clear = (
        misses[1:].min() < misses[0] * (1 - _CLEAR_GAIN) - 2 or misses[1:].min() == 0 < misses[0]
    )
    return others[misses[1:].argmin()] if is_clear else point
