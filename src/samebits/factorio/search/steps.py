"""What the parts of a plan have in common."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

SeedArray = NDArray[np.uint32]
# A row for each seed, with the columns of the whole plan.
Values = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Step(Protocol):
    """Measures some conditions. It can be pickled, and used by several threads at once."""

    @property
    def cost(self) -> float:
        """Roughly, in nanoseconds a seed. It only orders steps and sizes the first tasks."""

    @property
    def is_bounded(self) -> bool:
        """Whether it can reject a seed."""

    def apply(self, seeds: SeedArray, values: Values, *, in_full: bool) -> Mask:
        """Which map seeds pass. Their rows get the step's values. `in_full` passes every seed."""


def run_steps(steps: Sequence[Step], seeds: SeedArray, values: Values, *, in_full: bool) -> Mask:
    """As `Step.apply`, for one step after another."""
    passes = steps[0].apply(seeds, values, in_full=in_full)
    for step in steps[1:]:
        if not passes.any():
            break
        places = np.flatnonzero(passes)
        rows = values[places]
        passes[places] = step.apply(seeds[places], rows, in_full=in_full)
        values[places] = rows
    return passes
