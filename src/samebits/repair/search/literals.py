"""Other values of the port's literals.

A literal may only become what the port could have meant by it: a value a few ULPs away, one that
it is a rounding of or that is a rounding of it, or an alias. With more freedom than that, a
missing term could hide in a constant.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from decimal import ROUND_DOWN, Context
from itertools import combinations, product

import numpy as np

from samebits.bits import Array, f32
from samebits.repair.known import (
    alias_of,
    decimals_near,
    digit_count,
    known_near,
    last_place,
    single_ulp,
)
from samebits.repair.search.flow import Flow
from samebits.repair.search.moves import Move
from samebits.repair.sites.trees import Reading
from samebits.repair.tape.evaluator import Evaluator

FEW_ULPS = 64
_NUDGES = (1, -1, 2, -2, 3, -3, 4, -4)
_MOST_KNOWN = 6
_NEAR_ALIASES, _FAR_ALIASES = 4, 64
_FEWEST_DIGITS_TO_EXTEND = 3
_MOST_PAIRED = 8
_BITS_A_DIGIT = 3.33


class Literals:
    def __init__(self, evaluator: Evaluator, flow: Flow, periods: dict[int, float]) -> None:
        self._evaluator, self._periods = evaluator, periods
        self._written = flow.sites.written.values
        finite = [index for index in flow.literals if math.isfinite(self._written[index])]
        self._floats = [
            index
            for index in finite
            if not flow.sites.literals[index].is_int and self._written[index]
        ]
        meanings = {index: _meanings(self._written[index]) for index in self._floats}
        self._meanings = {index: [value for value, _ in found] for index, found in meanings.items()}
        self.meant = {
            index: found[0][0] for index, found in meanings.items() if found and found[0][1]
        }
        twins: dict[float, list[int]] = defaultdict(list)
        for index in self._floats:
            twins[abs(self._written[index])].append(index)
        self._twins = {index: group for group in twins.values() for index in group}
        self._has_doubles = 53 in evaluator.bits

    def moves(self, reading: Reading, *, thorough: bool = False) -> list[Move]:
        changes = [
            change
            for index in self._floats
            for value in (*self._meanings[index], *self._nudges(index, reading.values[index]))
            for change in self._alone_and_with_twins(index, value)
        ]
        changes += [
            change
            for index in self._periods
            for value in self._aliases(
                index, reading.values[index], _FAR_ALIASES if thorough else _NEAR_ALIASES
            )
            for change in self._alone_and_with_twins(index, value)
        ]
        changes += [{index: value} for index, value in enumerate(self._written)]
        if thorough:
            changes += self._pairs()
        distinct = dict.fromkeys(tuple(change.items()) for change in changes)
        return [
            Move({}, dict(change))
            for change in distinct
            if any(reading.values[index] != value for index, value in change)
        ]

    def strangeness(self, values: Array) -> Array:
        """By reading, how many literals have changed. Becoming what was probably meant is free."""
        meant = [self.meant.get(index, value) for index, value in enumerate(self._written)]
        return ((values != np.array(self._written)) & (values != np.array(meant))).sum(1)  # type: ignore[no-any-return]

    def without_aliases(self, reading: Reading) -> Reading:
        """With each literal that is clearly outside its first period moved into it."""
        return reading.with_values(
            {
                index: alias_of(value, period, round(value / period))
                for index, period in self._periods.items()
                if abs(value := reading.values[index]) > period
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
            for values in product(*(self._meanings[index][:3] for index in pair))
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

    def estimates(self, reading: Reading, smooth: Reading, rows: Array) -> list[Move]:
        """Least squares on the residual: for each literal alone, and for the long ones together."""
        literals = [index for index in self._floats if reading.values[index]]
        if not literals:
            return []
        slopes, residual = self._linearised(
            reading, smooth._replace(values=reading.values), rows, literals
        )
        long = [
            place
            for place, index in enumerate(literals)
            if digit_count(self._written[index]) >= _FEWEST_DIGITS_TO_EXTEND
        ]
        changes: list[dict[int, float]] = []
        for places in [[place] for place in range(len(literals))] + [long] * (len(long) > 1):
            steps, errors = _robust_fit(slopes[:, places], residual)
            guesses = {
                literals[place]: (reading.values[literals[place]] + step, error)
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
        self, reading: Reading, smooth: Reading, rows: Array, literals: list[int]
    ) -> tuple[Array, Array]:
        """Slopes by literal, and the residual, each row scaled by how much rounding moves it."""
        evaluator = self._evaluator
        outputs, base = evaluator.outputs(reading, rows), evaluator.outputs(smooth, rows)
        batch = evaluator.batch(smooth, len(literals))
        steps = np.array([smooth.values[index] for index in literals]) * 2.0**-30
        batch.values[np.arange(len(literals)), literals] += steps
        expected = evaluator.expected[rows]
        with np.errstate(all="ignore"):
            slopes = (evaluator.run(batch, rows, keep_outputs=True).outputs - base) / steps[
                :, None, None
            ]
            sizes = np.abs(expected) + np.nansum(np.abs(slopes * steps[:, None, None]), 0) * 2.0**30
            slopes, residual = (
                (slopes / sizes).reshape(len(literals), -1).T,
                ((expected - outputs) / sizes).ravel(),
            )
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


def _meanings(written: float) -> list[tuple[float, bool]]:
    """Known constants that it may be short for, and shorter forms of itself, likeliest first.

    Each comes with whether it is so much simpler than the literal that it is probably meant.
    """
    digits, ulp = digit_count(written), single_ulp(written)
    own_cost, last_digit = _BITS_A_DIGIT * min(digits, 7), 0.999 * last_place(written)

    def distance_cost(value: float) -> float:
        return math.log2(1 + abs(value - written) / ulp)

    options = [
        (
            each.cost + distance_cost(each.value) * (abs(each.value - written) > last_digit),
            each.value,
        )
        for each in (known_near(written, max(last_digit, FEW_ULPS * ulp)) if digits > 1 else [])
        if each.cost <= own_cost
        and abs(written) - abs(each.value) <= max(0.51 * last_digit, FEW_ULPS * ulp)
    ][:_MOST_KNOWN]
    for shorter in range(1, min(digits, 11)):
        for context in (Context(shorter), Context(shorter, ROUND_DOWN)):
            value = float(context.create_decimal(repr(written)))
            if abs(value - written) <= FEW_ULPS * ulp:
                options.append((_BITS_A_DIGIT * shorter + distance_cost(value), value))
            elif digits > 9 and shorter >= _FEWEST_DIGITS_TO_EXTEND:
                options.append((own_cost + shorter, value))
    costs = {value: cost for cost, value in sorted(options, reverse=True)}
    ranked = sorted(costs, key=costs.__getitem__)
    return [
        (value, costs[value] <= own_cost - 4 and ranked[0] != written)
        for value in ranked
        if value != written
    ]
