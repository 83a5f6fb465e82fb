"""Everything that the search needs to know about one port and its rows."""

import numpy as np

from samebits.bits import Array
from samebits.captures.table import Samples
from samebits.repair.budget import Budget
from samebits.repair.model.platforms import Platform
from samebits.repair.model.trees import ArithmeticMode, Candidate
from samebits.repair.search.cost_model import CostModel
from samebits.repair.search.data_flow import DataFlow
from samebits.repair.search.literals import LiteralMoves
from samebits.repair.search.moves import Moves
from samebits.repair.search.periods import find_periods
from samebits.repair.search.styles import BINARY32, BINARY64, Styler
from samebits.repair.subject import Subject
from samebits.repair.tape.evaluator import Evaluator
from samebits.repair.tape.recorder import Untraceable

_FAR_BEYOND_ROUNDING = 200
"""In units of the rounding noise, which is itself only one sample and may happen to be small."""


class SearchSpace:
    def __init__(
        self,
        subject: Subject,
        samples: Samples,
        budget: Budget,
        platform: Platform,
        *,
        ignore_zero_sign: bool,
        meets_nan: bool,
    ) -> None:
        self.sites = sites = subject.sites
        self.platform = platform
        self.steps_per_row = subject.steps_per_row
        self.evaluator = evaluator = Evaluator(
            sites, subject.tracer, samples, budget, ignore_zero_sign=ignore_zero_sign
        )
        self.rows: Array = evaluator.add_rows(samples.inputs, samples.expected)
        """The working rows, by their numbers in the evaluator."""
        if evaluator.trace(sites.written, self.rows.tolist()):
            raise Untraceable(evaluator.last_failure)
        self.flow = DataFlow(sites, evaluator.recorder)
        types = [each.dtype for each in (*samples.inputs.values(), *samples.expected.values())]
        takes_singles = np.float32 in types[: len(samples.inputs)] and np.float64 not in types
        self.styler = Styler(self.flow, platform, takes_singles=takes_singles)
        self.periods = find_periods(evaluator, self.flow, self.smooth(sites.written), self.rows)
        self.literals = LiteralMoves(evaluator, self.flow, self.periods)
        self.moves = Moves(evaluator, self.flow, self.styler, platform, meets_nan=meets_nan)
        self.prices = CostModel(self.flow, self.styler, self.periods, platform)

    def add_rows(self, samples: Samples) -> None:
        """Put first, since they are counterexamples and so end a wrong candidate soonest."""
        added = self.evaluator.add_rows(samples.inputs, samples.expected)
        self.rows = np.concatenate([added, self.rows])

    def smooth(self, candidate: Candidate) -> Candidate:
        """Without the roundings to binary32, so that small changes have proportional effects."""
        return self.styler.candidate(candidate, BINARY64)._replace(mode=ArithmeticMode.IEEE)

    def share_beyond_rounding(self, candidate: Candidate) -> float:
        """The share of rows that miss by much more than any rounding could account for."""
        return float((self._distances(candidate) > self.rounding_reach(candidate)).any(1).mean())

    def has_gross_errors(self, candidate: Candidate) -> bool:
        """Whether some row misses by that much, or misses an integer at all."""
        reach = np.where(self.evaluator.bits < 0, 0, self.rounding_reach(candidate))
        return bool((self._distances(candidate) > reach).any())

    def rounding_reach(self, candidate: Candidate) -> Array:
        """By row and column, a generous bound on what other roundings could change."""
        wide, narrow = (
            self.evaluator.outputs(self.styler.candidate(candidate, style), self.rows)
            for style in (BINARY64, BINARY32)
        )
        with np.errstate(all="ignore"):
            spread = np.nan_to_num(np.abs(wide - narrow), posinf=0)
            size = np.abs(wide) * (2.0**-24 if self.flow.movable else 0)
            noise = np.nan_to_num(spread + np.median(spread, 0) + size, nan=np.inf)
            reach: Array = _FAR_BEYOND_ROUNDING * noise
            return reach

    def _distances(self, candidate: Candidate) -> Array:
        return self.evaluator.distances(self.evaluator.outputs(candidate, self.rows), self.rows)
