"""Other values of the port's literals.

A literal may only become what the port could have meant by it: a value a few ULPs away, one that
it is a rounding of or that is a rounding of it, or an alias. With more freedom than that, a
missing term could hide in a constant.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from decimal import ROUND_DOWN, Context
from functools import cache, cached_property
from itertools import combinations, product

import numpy as np

from samebits.bits import Array, f32
from samebits.repair.known_numbers import (
    BITS_PER_DIGIT,
    alias_of,
    decimals_near,
    digit_count,
    known_near,
    last_place,
    single_ulp,
)
from samebits.repair.model.trees import Candidate
from samebits.repair.search.data_flow import DataFlow
from samebits.repair.search.neighbours import Move
from samebits.repair.tape.batch import CandidateBatch
from samebits.repair.tape.evaluator import Evaluator

FEW_ULPS = 64
"""How far a constant that was fitted, or folded at another precision, may be from the true one."""
_NUDGES = (1, -1, 2, -2, 3, -3, 4, -4)
"""In ULPs. A greater distance is covered in several moves, or by an estimate."""
_MOST_KNOWN = 6
"""Any short decimal is near many ratios. Past the simplest few, they are chance."""
_NEAR_ALIASES, _FAR_ALIASES = 4, 64
"""In periods, from the literal and from zero: in every step, and in a thorough one."""
_FEWEST_DIGITS_TO_EXTEND = 3
"""0.8273 looks cut from a longer number. 0.98 looks meant, and 0.97 would be another constant."""
_MOST_PAIRED = 8
"""The pairs grow with the square of this, times nine values for each."""
_EFFORT_PER_FIT = 50_000
"""What one least-squares fit takes, in the machine's instructions."""
_SLOPE_STEP = 2.0**-30
"""Relative. Small enough to stay linear, and large enough to stand out of binary64's noise."""


class LiteralMoves:
    def __init__(self, evaluator: Evaluator, flow: DataFlow, periods: dict[int, float]) -> None:
        self._evaluator, self._periods = evaluator, periods
        self._written = flow.sites.written.values
        finite = [index for index in flow.literals if math.isfinite(self._written[index])]
        self._floats = [
            index
            for index in finite
            if not flow.sites.literals[index].is_int and self._written[index]
        ]
        twins: dict[float, list[int]] = defaultdict(list)
        for index in self._floats:
            twins[abs(self._written[index])].append(index)
        self._twins = {index: group for group in twins.values() for index in group}
        self._has_doubles = 53 in evaluator.bits

    @cached_property
    def meant(self) -> dict[int, float]:
        """The literals that look like a spoilt simple number, with that number."""
        found = {}
        for index in self._floats:
            self._evaluator.budget.check()
            for value, is_meant in _meanings(self._written[index])[:1]:
                if is_meant:
                    found[index] = value
        return found

    def _meanings(self, index: int) -> list[float]:
        self._evaluator.budget.check()
        return [value for value, _ in _meanings(self._written[index])]

    def moves(
        self, candidate: Candidate, *, thorough: bool = False, within: set[int] | None = None
    ) -> list[Move]:
        """`within` limits the literals that may change."""
        floats = [index for index in self._floats if within is None or index in within]
        changes = [
            change
            for index in floats
            for value in (*self._meanings(index), *self._nudges(index, candidate.values[index]))
            for change in self._alone_and_with_twins(index, value)
        ]
        changes += [
            change
            for index in self._periods
            for value in self._aliases(
                index, candidate.values[index], _FAR_ALIASES if thorough else _NEAR_ALIASES
            )
            for change in self._alone_and_with_twins(index, value)
        ]
        changes += [{index: value} for index, value in enumerate(self._written)]
        changes = [change for change in changes if within is None or change.keys() <= within]
        if thorough:
            changes += self._pairs()
        distinct = dict.fromkeys(tuple(change.items()) for change in changes)
        return [
            Move({}, dict(change))
            for change in distinct
            if any(candidate.values[index] != value for index, value in change)
        ]

    def changed_counts(self, batch: CandidateBatch) -> Array:
        """By candidate, how many literals have changed. Becoming what was meant is free."""
        first, written = self._evaluator.pool.literal_slot(0), np.array(self._written)
        base = batch.base[first : first + len(written)]
        is_literal = (batch.slots >= first) & (batch.slots < first + len(written))
        if not is_literal.any() and np.array_equal(base, written):
            return np.zeros(len(batch))
        meant = written.copy()
        meant[list(self.meant)] = list(self.meant.values())
        in_base = (base != written) & (base != meant)
        literals, values = batch.slots[is_literal] - first, batch.values[is_literal]
        gained = np.zeros(len(batch.slots))
        gained[is_literal] = (values != written[literals]) & (values != meant[literals])
        gained[is_literal] -= in_base[literals]
        counts: Array = in_base.sum() + batch.totals(gained)
        return counts

    def without_aliases(self, candidate: Candidate) -> Candidate:
        """With each literal that is clearly outside its first period moved into it."""
        return candidate.with_values(
            {
                index: alias_of(value, period, round(value / period))
                for index, period in self._periods.items()
                if abs(value := candidate.values[index]) > period
            }
        )

    def _alone_and_with_twins(self, index: int, value: float) -> Iterator[dict[int, float]]:
        yield {index: value}
        if len(twins := self._twins.get(index, ())) > 1:
            yield {twin: value * (self._written[twin] / self._written[index]) for twin in twins}

    def _pairs(self) -> list[dict[int, float]]:
        """Two truncations may partly cancel, so that mending either alone makes things worse."""
        long = [
            index
            for index in self._floats
            if digit_count(self._written[index]) >= _FEWEST_DIGITS_TO_EXTEND
        ]
        return [
            dict(zip(pair, values, strict=True))
            for pair in combinations(long[:_MOST_PAIRED], 2)
            for values in product(*(self._meanings(index)[:3] for index in pair))
        ]

    def _nudges(self, index: int, value: float) -> list[float]:
        nudged = [f32(f32(value) + steps * single_ulp(value)) for steps in _NUDGES]
        if self._has_doubles:
            nudged += [value + steps * math.ulp(value) for steps in _NUDGES]
        return [each for each in nudged if value and self._is_within_reach(index, each)]

    def _aliases(self, index: int, value: float, reach: int) -> Iterator[float]:
        period, written = self._periods[index], self._written[index]
        nearest = round(value / period)
        for turns in {*range(-reach, reach + 1), *range(nearest - reach, nearest + reach + 1)}:
            yield (alias := alias_of(value, period, turns))
            if turns and abs(turns - nearest) <= _NEAR_ALIASES:
                # A fitted literal is no better than its last digit.
                yield next(decimals_near(alias, min(self._reach(written), period / 1000)))

    def _reach(self, written: float) -> float:
        is_long = digit_count(written) >= _FEWEST_DIGITS_TO_EXTEND
        return max(FEW_ULPS * single_ulp(written), last_place(written) if is_long else 0)

    def _is_within_reach(self, index: int, value: float) -> bool:
        offset = value - self._written[index]
        if index in self._periods:
            offset = math.remainder(offset, self._periods[index])
        return abs(offset) <= self._reach(self._written[index])

    def estimates(self, candidate: Candidate, smooth: Candidate, rows: Array) -> list[Move]:
        """Least squares on the residual: for each literal alone, and for the long ones together."""
        literals = [index for index in self._floats if candidate.values[index]]
        if not literals:
            return []
        slopes, residual = self._linearised(
            candidate, smooth._replace(values=candidate.values), rows, literals
        )
        long = [
            place
            for place, index in enumerate(literals)
            if digit_count(self._written[index]) >= _FEWEST_DIGITS_TO_EXTEND
        ]
        changes: list[dict[int, float]] = []
        alone = [[place] for place in range(len(literals))]
        for places in [*alone, long] if len(long) > 1 else alone:
            self._evaluator.budget.check()
            self._evaluator.effort += _EFFORT_PER_FIT
            steps, errors = _robust_fit(slopes[:, places], residual)
            guesses = {
                literals[place]: (candidate.values[literals[place]] + step, error)
                for place, step, error in zip(places, steps, errors, strict=True)
            }
            if all(
                math.isfinite(value) and self._is_within_reach(index, value)
                for index, (value, _) in guesses.items()
            ):
                changes.append({index: value for index, (value, _) in guesses.items()})
                changes += [
                    {
                        index: next(decimals_near(value, spread * error))
                        for index, (value, error) in guesses.items()
                    }
                    for spread in (1, 4, 16)
                ]
        return [
            Move({}, change)
            for change in changes
            if all(self._is_within_reach(*pair) for pair in change.items())
        ]

    def _linearised(
        self, candidate: Candidate, smooth: Candidate, rows: Array, literals: list[int]
    ) -> tuple[Array, Array]:
        """Slopes by literal, and the residual, each row scaled by how much rounding moves it."""
        evaluator = self._evaluator
        outputs, base = evaluator.outputs(candidate, rows), evaluator.outputs(smooth, rows)
        values = np.array([smooth.values[index] for index in literals])
        batch = evaluator.with_values(smooth, np.array(literals), values + values * _SLOPE_STEP)
        expected = evaluator.expected[rows]
        with np.errstate(all="ignore"):
            effects = (evaluator.run(batch, rows, keep_outputs=True).outputs - base) / _SLOPE_STEP
            sizes = np.abs(expected) + np.nansum(np.abs(effects), 0)
            slopes = (effects / values[:, None, None] / sizes).reshape(len(literals), -1).T
            residual = ((expected - outputs) / sizes).ravel()
        usable = np.isfinite(residual) & np.isfinite(slopes).all(1)
        return slopes[usable], residual[usable]


def _robust_fit(slopes: Array, residual: Array) -> tuple[list[float], list[float]]:
    """The solution and its standard errors, leaving out rows that took another branch."""
    keep = (slopes != 0).any(1)
    norms = np.linalg.norm(slopes, axis=0) + 1e-300
    if keep.sum() <= slopes.shape[1]:
        return [math.nan] * len(norms), [math.nan] * len(norms)
    slopes, residual = slopes[keep] / norms, residual[keep]
    left = residual
    for _ in range(3):
        keep = np.abs(left) <= 8 * np.percentile(np.abs(left), 75)
        inverse = np.linalg.pinv(slopes[keep], 1e-5)
        steps = inverse @ residual[keep]
        left = residual - slopes @ steps
    errors = np.linalg.norm(inverse, axis=1) * np.sqrt(np.mean(left[keep] ** 2))
    return (steps / norms).tolist(), (errors / norms).tolist()


@cache
def _meanings(written: float) -> list[tuple[float, bool]]:
    """Known constants that it may be short for, and shorter forms of itself, likeliest first.

    Each comes with whether it is so much simpler than the literal that it is probably meant.
    """
    digits, ulp = digit_count(written), single_ulp(written)
    own_cost, last_digit = BITS_PER_DIGIT * min(digits, 7), 0.999 * last_place(written)

    def distance_cost(value: float) -> float:
        return math.log2(1 + abs(value - written) / ulp)

    options: list[tuple[float, float]] = []
    for each in known_near(written, max(last_digit, FEW_ULPS * ulp)) if digits > 1 else []:
        # A literal is cut short or rounded, so it is at most half a last digit too large.
        may_be_cut = abs(written) - abs(each.value) <= max(0.51 * last_digit, FEW_ULPS * ulp)
        if may_be_cut and each.cost <= own_cost and len(options) < _MOST_KNOWN:
            is_beyond = abs(each.value - written) > last_digit
            options.append(
                (each.cost + (distance_cost(each.value) if is_beyond else 0), each.value)
            )
    for shorter in range(1, min(digits, 11)):
        for context in (Context(shorter), Context(shorter, ROUND_DOWN)):
            value = float(context.create_decimal(repr(written)))
            if abs(value - written) <= FEW_ULPS * ulp:
                options.append((BITS_PER_DIGIT * shorter + distance_cost(value), value))
            elif digits > 9 and shorter >= _FEWEST_DIGITS_TO_EXTEND:
                options.append((own_cost + shorter, value))
    costs = {value: cost for cost, value in sorted(options, reverse=True)}
    ranked = sorted(costs, key=costs.__getitem__)
    return [
        (value, costs[value] <= own_cost - 4 and ranked[0] != written)
        for value in ranked
        if value != written
    ]
