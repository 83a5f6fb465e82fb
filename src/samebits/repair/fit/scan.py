"""Find the right basin when the start is not in it, by sampling each constant's whole range."""

from collections.abc import Iterator

import numpy as np

from samebits.bits import Array
from samebits.repair.fit.problem import FitProblem, along, rms

GOOD_MISFIT = 2e-3
"""Above the rounding noise of even a far alias, and far below that of a wrong basin."""
_SCAN_ROWS, _RANKING_ROWS = 8, 48
"""A few rows throw out nearly every point, and more then rank the rest."""
_POINTS_PER_ROUND, _ROUNDS = 1024, 40
"""Together, points half a unit apart over the default range: finer than a table's cells."""
_SHORTLISTED, _REFINED = 16, 3
"""The points kept at those two stages. Refining one costs as much as drawing a hundred."""


def smoothest_rows(problem: FitProblem, point: Array, place: int, count: int) -> Array:
    """The rows that a constant matters to, those on which it has the widest features first."""
    step = problem.steps(point)[place] or 1.0
    offsets = step * np.array([1, -1, 7.3e3, -3.1e4, 1.7e5, -4.3e5])
    changes = np.abs(problem.aiming_at(point).residuals(along(point, place, offsets))).max(2)
    slopes, swings = changes[:2].mean(0), np.median(changes[2:], 0)
    with np.errstate(all="ignore"):
        order = (
            np.argsort(
                np.where(swings > 0.2 * np.median(swings[swings > 0]), slopes / swings, np.inf),
                kind="stable",
            )
            if swings.any()
            else np.arange(len(problem))
        )
    return order[:count]


def scan(problem: FitProblem, start: Array) -> Iterator[Array]:
    """Better and better points. Each round draws many, and refines the few that look best."""
    everything = list(range(len(start)))
    spans = np.array([each.span for each in problem.port.constants])
    best = problem.refined(start, everything)
    yield best
    best_misfit, random = problem.misfit(best), np.random.default_rng(0)
    ranking = problem.take(slice(_RANKING_ROWS))
    # Least squares has already found the best value of a constant that the results are linear in.
    bent = [place for place in everything if not _is_linear(ranking, start, place)]
    for number in range(_ROUNDS):
        if best_misfit < GOOD_MISFIT or not bent:
            break
        # Each constant in turn from the start and from the best so far, and then all at once.
        lap, turn = divmod(number, len(bent) + 1)
        base, moved = (start, best)[lap % 2], bent[turn : turn + 1] or bent
        points = np.tile(base, (_POINTS_PER_ROUND, 1))
        for each in moved:
            points[:, each] = _draw(random, *spans[each])
        few = problem.take(smoothest_rows(problem, base, moved[0], _SCAN_ROWS))
        points = points[_shortlist(few, points, _SHORTLISTED)]
        for point in points[_shortlist(ranking, points, _REFINED)]:
            point = ranking.refined(few.refined(point, moved, rounds=6), everything, rounds=8)
            if (misfit := problem.misfit(point)) < best_misfit:
                best = problem.refined(point, everything)
                best_misfit = min(misfit, problem.misfit(best))
                yield best


def _is_linear(problem: FitProblem, point: Array, place: int) -> bool:
    reach = 0.37 * np.ptp(problem.port.constants[place].span)
    low, middle, high = problem.residuals(along(point, place, np.array([-reach, 0, reach])))
    return bool(rms(low + high - 2 * middle) <= 1e-5 * rms(high - low))


def _draw(random: np.random.Generator, low: float, high: float) -> Array:
    """Half evenly over the range, and half evenly over its orders of magnitude."""
    even = random.uniform(low, high, _POINTS_PER_ROUND)
    small = even * 10.0 ** random.uniform(-6, 0, _POINTS_PER_ROUND)
    return np.where(
        (random.random(_POINTS_PER_ROUND) < 0.5) & (low <= small) & (small <= high), small, even
    )


def _shortlist(problem: FitProblem, points: Array, count: int) -> Array:
    """The closest, and those of the right shape: another constant may still scale the result."""
    residuals = problem.residuals(points)
    aim = problem.scaled_expectation()
    ours, theirs = (each - each.mean(-2, keepdims=True) for each in (residuals + aim, aim))
    with np.errstate(all="ignore"):
        likeness = np.nan_to_num(np.abs((ours * theirs).mean((1, 2))) / rms(ours))
    ranks = np.stack(
        [np.argsort(rms(residuals), kind="stable"), np.argsort(-likeness, kind="stable")], 1
    )
    return np.array(list(dict.fromkeys(ranks.ravel().tolist()))[:count])
