"""Conditions that may hold in any direction from the spawn.

Their areas are turned about (0, 0) together, and measured anew for each turn. A seed passes if all
of them hold in one direction. Of several such directions it keeps the one that is best for the
first condition, and of equally good ones the first.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from samebits.factorio.search.criteria import Condition
from samebits.factorio.search.steps import Mask, SeedArray, Step, Values, run_steps


@dataclass(frozen=True)
class DirectionStep:
    conditions: Mapping[int, Condition]
    """By column. The first is the one that has `directions`."""
    column: int
    """Takes the chosen turn."""
    turns: Mapping[float, Sequence[Step]]
    """By degrees, clockwise."""

    @property
    def cost(self) -> float:
        return sum(step.cost for steps in self.turns.values() for step in steps)

    @property
    def is_bounded(self) -> bool:
        return any(condition.is_bounded for condition in self.conditions.values())

    def apply(self, seeds: SeedArray, values: Values, *, in_full: bool) -> Mask:
        first, leader = next(iter(self.conditions.items()))
        has_passed, best = np.zeros(len(seeds), bool), np.full(len(seeds), -np.inf)
        for number, (degrees, steps) in enumerate(self.turns.items()):
            trial = values.copy()
            trial[:, self.column] = degrees
            passes = run_steps(steps, seeds, trial, in_full=in_full)
            for column, condition in self.conditions.items():
                passes &= condition.admits(trial[:, column])
            merit = np.fmax(-trial[:, first] if leader.prefers_less else trial[:, first], -np.inf)
            is_better = np.where(passes == has_passed, (merit > best) | (number == 0), passes)
            values[is_better], best[is_better] = trial[is_better], merit[is_better]
            has_passed |= passes
        return has_passed | in_full
