"""The directions in which a fit is not unique: periodic ones and flat ones."""

import math

import numpy as np

from samebits.bits import Array
from samebits.repair.fit.problem import FitProblem, along
from samebits.repair.fit.scan import smoothest_rows
from samebits.repair.known_numbers import convincing, decimals_near

_SIEVE_ROWS, _TESTING_ROWS = (1, 4), 32
"""Nearly every wrong shift fails on the first row, so the rows are tried in growing numbers."""
_SCAN_POINTS, _SCAN_BLOCK = 4096, 512
"""Enough for a table of a thousand entries, in blocks so that a short period ends it early."""
_MOST_REFINED = 6
"""If so many near recurrences are all false, the port is only roughly periodic."""
_RECURS, _NEARLY_RECURS = 0.02, 0.4
"""As shares of how much the results usually change with the constant."""
_USUAL_PERIODS = sorted(
    {*range(1, 513), *(2.0**power for power in range(-4, 25)), 1000, 3600, 1e4, math.tau}
)
_PRIMES = (2, 3, 5, 7, 11, 13)
"""A recurrence may be a multiple of the period, so it is divided by these while it holds."""
_WEAK_DIRECTION = 0.02
"""A constant may be flat if the others can mimic all but this share of its effect."""
_LARGEST_SWING = 100
"""Results that move by more times their own size than this are growing, not repeating."""


def find_period(problem: FitProblem, point: Array, place: int) -> float | None:
    """The smallest shift of one constant that gives all the same results again."""
    step = problem.steps(point)[place]
    if not step:
        return None
    rows = smoothest_rows(problem, point, place, _TESTING_ROWS)
    shifting = _Shifting(problem.take(rows).aiming_at(point), point, place, step)
    low, high = problem.port.constants[place].span
    period = shifting.period(longest=max(high - low, 2 * abs(point[place])))
    if period is None:
        return None
    everywhere = problem.aiming_at(point).misfits(
        along(point, place, period * np.array([1, -1, 5]))
    )
    return period if everywhere.max() < _RECURS * shifting.swing else None


class _Shifting:
    def __init__(self, problem: FitProblem, point: Array, place: int, step: float) -> None:
        self._problem, self._point, self._place = problem, point, place
        self._sieves = [problem.take(slice(rows)).aiming_at(point) for rows in _SIEVE_ROWS]
        ladder = step * 1.6180339887 ** np.arange(36)
        changes = self._changes(ladder)
        self.swing = float(np.median(changes[-12:]))
        self._is_bounded = 0 < changes.max() < 10 * min(self.swing, _LARGEST_SWING)
        self._width = float(ladder[np.argmax(changes > 0.5 * self.swing)])

    def _changes(self, shifts: Array, problem: FitProblem | None = None) -> Array:
        return (problem or self._problem).misfits(along(self._point, self._place, shifts))

    def period(self, longest: float) -> float | None:
        if not self._is_bounded:
            return None
        usual = np.array([each for each in _USUAL_PERIODS if self._width < each <= longest])
        found = next(iter(self._recurrences(usual, _RECURS)), None) or self._scanned(longest)
        if found is None:
            return None
        while len(parts := self._recurrences(found / np.array(_PRIMES), _RECURS)):
            found = parts[0]
        return self._snapped(float(found))

    def _recurrences(self, shifts: Array, tolerance: float) -> Array:
        shifts = shifts[shifts > self._width]
        for problem in (*self._sieves, self._problem):
            shifts = shifts[self._changes(shifts, problem) < tolerance * self.swing]
        return shifts

    def _scanned(self, longest: float) -> float | None:
        """Walk out in steps finer than the port's features, and refine each near recurrence."""
        spacing, refined = self._width / 3, 0
        for first in range(6, _SCAN_POINTS, _SCAN_BLOCK):
            shifts = spacing * np.arange(first, first + _SCAN_BLOCK)
            for shift in self._recurrences(shifts[shifts <= longest], _NEARLY_RECURS):
                if (refined := refined + 1) > _MOST_REFINED:
                    return None
                if len(self._recurrences(np.array([exact := self._refined(shift)]), _RECURS)):
                    return exact
        return None

    def _refined(self, shift: float) -> float:
        moved = self._problem.refined(
            along(self._point, self._place, np.array([shift]))[0], [self._place]
        )
        return float(moved[self._place] - self._point[self._place])

    def _snapped(self, period: float) -> float:
        tolerance = 2e-6 * period
        simple = [*decimals_near(period, tolerance)][:1] + [
            each.value for each in convincing(period, tolerance, spare_bits=4)
        ][:1]
        candidates = np.array([*simple[::-1], period])
        changes = self._changes(candidates * 5)
        return float(candidates[np.argmax(changes <= 3 * changes.min() + 1e-6 * self.swing)])


def find_flat(problem: FitProblem, point: Array) -> dict[int, list[int]]:
    """The constants that can be held at any value, each with those that then make up for it."""
    steps, misfit = problem.steps(point), problem.misfit(point)
    flat: dict[int, list[int]] = {place: [] for place in range(len(point)) if not steps[place]}
    for place in reversed(range(len(point))):
        others = [other for other in range(len(point)) if other != place and other not in flat]
        if place in flat or not others:
            continue
        slopes = problem.slopes(point, steps, [place, *others])
        own, rest = slopes[:, 0], slopes[:, 1:] * steps[others]
        if np.linalg.norm(
            own - rest @ np.linalg.lstsq(rest, own)[0]
        ) > _WEAK_DIRECTION * np.linalg.norm(own):
            continue
        moved = problem.refined(along(point, place, np.array([300 * steps[place]]))[0], others)
        if problem.misfit(moved) < 2 * misfit + 2e-7:
            flat[place] = [
                other for other in others if abs(moved[other] - point[other]) > 3 * steps[other]
            ]
    return flat
