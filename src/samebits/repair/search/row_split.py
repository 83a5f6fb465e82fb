"""Which rows the search works on, and which are kept out to confirm its answer."""

import numpy as np

from samebits.bits import Array

_HELD_OUT_SHARE = 0.2
"""Enough to expose an answer that only fits the rows that it was found on."""
_FEWEST_ROWS_TO_SPARE_SOME = 10
"""With fewer, the search needs every row, and one kept out would confirm nothing."""
_WORKING_ROWS = 256
"""A wrong rounding shows on some percent of the rows, so on several of these. Rarer faults come
back as counterexamples."""
_COUNTEREXAMPLES = 24
"""Added at once: enough to outweigh chance, and few enough to leave others to confirm the fix."""


class RowSplit:
    def __init__(self, failing: Array) -> None:
        """`failing` says of each row whether the port as written misses it."""
        order = np.random.default_rng(0).permutation(len(failing))
        spared = (
            round(_HELD_OUT_SHARE * len(order)) if len(order) >= _FEWEST_ROWS_TO_SPARE_SOME else 0
        )
        self.order = np.roll(order, -spared)
        self._reserved = order[:spared]
        free = order[spared:]
        telling = free[failing[free]][: _WORKING_ROWS // 4]
        self.working = free[np.isin(free, telling) | (np.arange(len(free)) < _WORKING_ROWS)]
        self._is_telling = np.isin(self.working, telling[:_COUNTEREXAMPLES])
        self.spent_reserved = 0
        """How many of the rows set aside refuted an answer, and so joined the search."""

    @property
    def held_out(self) -> Array:
        return np.setdiff1d(self.order, self.working)

    def keep_to(self, count: int) -> None:
        """Work on fewer rows, for a port that takes long over each."""
        self.working = (
            self.working[np.argsort(~self._is_telling, kind="stable")[:count]]
            if count < len(self.working)
            else self.working
        )

    def add_counterexamples(self, failing: Array) -> Array:
        """Take some failing rows into the search: of those set aside, only as a last resort."""
        unseen = self.order[failing[self.order] & ~np.isin(self.order, self.working)]
        added = unseen[~np.isin(unseen, self._reserved)][:_COUNTEREXAMPLES]
        if not len(added):
            added = unseen[: min(_COUNTEREXAMPLES, (len(unseen) + 1) // 2)]
            self.spent_reserved += len(added)
        self.working = np.concatenate([self.working, added])
        return added
