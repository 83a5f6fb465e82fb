"""Moving a row to where one comparison changes sides.

The gap between the operands is treated as an unknown function of one input at a time. Secant steps
find a change of sign, and then close in on it until the input's two words are neighbours.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from random import Random

from samebits.qvm.probes.generation.domains import Domain, Floats
from samebits.qvm.probes.generation.tracer import Decision
from samebits.qvm.probes.rows import Row

Measure = Callable[[Row], Decision | None]
"""The comparison's operands for a row, or None if the row does not reach it."""

_INPUTS_TRIED = 6
"""Two vectors' worth. If none of those crosses the threshold, another row is a better bet."""
_SECANT_STEPS = 4
"""One step solves a linear gap, and a few come close on a square or a root."""
_RETREATS = 2
"""How often a step that left the path is halved."""
_CLOSING_STEPS = 60
"""More than the smooth steps and a bisection of 32 bits need together."""
_SMOOTH_STEPS = 10
"""After these, secant steps are making no headway, and bisection takes over."""
_WIDEST_TIE = 32
"""Words. A wider tie is a plateau, whose ends say little about the comparison."""


def solve(
    row: Row, inputs: Sequence[int], domains: Sequence[Domain], measure: Measure, random: Random
) -> list[Row]:
    """Rows on the threshold and next to it, found by changing the inputs at these positions."""
    if random.random() < 0.5:
        row = _scaled(row, inputs, domains, measure)
    for position in random.sample(inputs, min(len(inputs), _INPUTS_TRIED)):
        line = _Line(row, position, domains[position], measure)
        if not line.gaps:
            break
        if bracket := line.find_bracket(random):
            return [line.row_at(rank) for rank in line.close_in(*bracket)]
        row = line.row_at(line.best)
    return []


def _scaled(row: Row, inputs: Sequence[int], domains: Sequence[Domain], measure: Measure) -> Row:
    """Scale all the floats at once, so that a vector reaches a length in its own direction."""
    floats = [position for position in inputs if isinstance(domains[position], Floats)]
    if len(floats) < 2 or (decision := measure(row)) is None:
        return row
    a, b = decision.values
    if not 0 < a * b < math.inf:
        return row
    best = abs(decision.gap), row
    for factor in (b / a, math.sqrt(b / a), a / b):
        words = list(row)
        for position in floats:
            domain = domains[position]
            value = domain.position(domain.rank(row[position])) * factor
            words[position] = domain.word(domain.nearest(value))
        if (moved := measure(tuple(words))) and abs(moved.gap) < best[0]:
            best = abs(moved.gap), tuple(words)
    return best[1]


def _side(gap: float) -> int:
    return (gap > 0) - (gap < 0)


class _Line:
    """The rows that differ from one row in one input."""

    def __init__(self, row: Row, position: int, domain: Domain, measure: Measure) -> None:
        self._row, self._position, self._domain, self._measure = row, position, domain, measure
        self.gaps: dict[int, float] = {}
        """By rank, in the order of trial, for the ranks that reach the comparison."""
        self._missed: set[int] = set()
        self._origin = domain.rank(row[position])
        self._gap(self._origin)

    @property
    def best(self) -> int:
        return min(self.gaps, key=lambda rank: abs(self.gaps[rank]))

    def row_at(self, rank: int) -> Row:
        before, after = self._row[: self._position], self._row[self._position + 1 :]
        return (*before, self._domain.word(rank), *after)

    def _gap(self, rank: int) -> float | None:
        if rank not in self.gaps and rank not in self._missed:
            inside = self._domain.first <= rank <= self._domain.last
            decision = self._measure(self.row_at(rank)) if inside else None
            if decision is None or math.isnan(decision.gap):
                self._missed.add(rank)
            else:
                self.gaps[rank] = decision.gap
        return self.gaps.get(rank)

    def _secant(self) -> int | None:
        """Where the line through the two closest trials crosses zero."""
        if len(self.gaps) < 2:
            return None
        first, second = sorted(self.gaps, key=lambda rank: abs(self.gaps[rank]))[:2]
        x, y = self._domain.position(first), self._domain.position(second)
        rise = self.gaps[second] - self.gaps[first]
        root = x - self.gaps[first] * (y - x) / rise if rise else math.nan
        if not math.isfinite(root):
            return None
        rank = self._domain.nearest(root)
        return rank if rank != first else first + (1 if root > x else -1)

    def _between(self, first: int, second: int) -> int:
        return self._domain.nearest(
            (self._domain.position(first) + self._domain.position(second)) / 2
        )

    def _candidates(self, random: Random) -> Iterator[int]:
        domain = self._domain
        step = 1 << 14 if isinstance(domain, Floats) else 1
        yield self._origin + (step if self._origin + step <= domain.last else -step)
        for _ in range(_SECANT_STEPS):
            if (rank := self._secant()) is not None:
                yield rank
        yield from (domain.nearest(0), domain.first, domain.last)
        yield domain.nearest(
            random.uniform(domain.position(domain.first), domain.position(domain.last))
        )
        if (rank := self._secant()) is not None:
            yield rank

    def find_bracket(self, random: Random) -> tuple[int, int] | None:
        """Two ranks on different sides, where a tie is a side too."""
        side = _side(self.gaps[self._origin])
        for rank in self._candidates(random):
            start = self.best
            # A long step may leave the path that leads here.
            for _ in range(_RETREATS):
                if self._gap(rank) is None and self._domain.first <= rank <= self._domain.last:
                    rank = self._between(start, rank)
            if (gap := self._gap(rank)) is not None and _side(gap) != side:
                return start, rank
        return None

    def close_in(self, near: int, far: int) -> list[int]:
        """The ranks of a tie and the first ones past it, or else the two neighbours."""
        for step in range(_CLOSING_STEPS):
            for rank in (near, far):
                if self.gaps[rank] == 0:
                    return [rank, *self._past_tie(rank, -1), *self._past_tie(rank, 1)]
            low, high = sorted((near, far))
            if high - low == 1:
                return [near, far]
            guess = self._secant() if step < _SMOOTH_STEPS else (low + high) // 2
            if guess is None or not low < guess < high:
                guess = min(max(self._between(low, high), low + 1), high - 1)
            if (gap := self._gap(guess)) is None:
                break
            if _side(gap) == _side(self.gaps[near]):
                near = guess
            else:
                far = guess
        return []

    def _past_tie(self, tie: int, direction: int) -> list[int]:
        distance = 1
        while distance <= _WIDEST_TIE:
            gap = self._gap(tie + direction * distance)
            if gap != 0:
                return [] if gap is None else [tie + direction * distance]
            distance *= 2
        return []
