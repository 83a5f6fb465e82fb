"""Everything that the search needs to know about one port and its rows."""

import numpy as np

from samebits.bits import Array
from samebits.captures.table import Samples
from samebits.repair.search.aliases import find_periods
from samebits.repair.search.flow import Flow
from samebits.repair.search.literals import Literals
from samebits.repair.search.moves import Moves
from samebits.repair.search.styles import BINARY32, BINARY64, Styler
from samebits.repair.sites.formulas import Sites
from samebits.repair.sites.rewriting import Untraceable
from samebits.repair.sites.trees import Reading
from samebits.repair.tape.evaluator import Evaluator

_FAR_BEYOND_ROUNDING = 200


class Space:
    def __init__(
        self, sites: Sites, samples: Samples, *, ignore_zero_sign: bool, meets_nan: bool
    ) -> None:
        self.sites = sites
        self.evaluator = Evaluator(sites, samples, ignore_zero_sign=ignore_zero_sign)
        self.rows: Array = self.evaluator.add_rows(samples.inputs, samples.expected)
        if self.evaluator.trace(sites.written, self.rows.tolist()):
            raise Untraceable(getattr(self.evaluator.last_failure, "what", ""))
        self.flow = Flow(sites, self.evaluator.recorder)
        self.styler = Styler(self.flow)
        self.periods = find_periods(
            self.evaluator, self.smooth(sites.written), self.rows, self.flow.literals
        )
        self.literals = Literals(self.evaluator, self.flow, self.periods)
        self.moves = Moves(self.evaluator, self.flow, self.styler, meets_nan=meets_nan)

    def add_rows(self, samples: Samples) -> None:
        """Put first, since they are counterexamples and so end a wrong reading soonest."""
        added = self.evaluator.add_rows(samples.inputs, samples.expected)
        self.rows = np.concatenate([added, self.rows])

    def smooth(self, reading: Reading) -> Reading:
        return self.styler.reading(reading, BINARY64)

    def rounding_noise(self, reading: Reading) -> Array:
        """By row and output, about how far the choice of roundings can move the result."""
        wide, narrow = (
            self.evaluator.outputs(self.styler.reading(reading, style), self.rows)
            for style in (BINARY64, BINARY32)
        )
        with np.errstate(all="ignore"):
            spread = np.nan_to_num(np.abs(wide - narrow), posinf=0)
            return spread + np.median(spread, 0) + np.abs(wide) * 2.0**-24  # type: ignore[no-any-return]

    def share_beyond_rounding(self, reading: Reading) -> float:
        """The share of rows that miss by much more than any rounding could account for."""
        with np.errstate(all="ignore"):
            error = np.abs(
                self.evaluator.outputs(reading, self.rows) - self.evaluator.expected[self.rows]
            )
            noise = self.rounding_noise(reading)
            return float((error > _FAR_BEYOND_ROUNDING * noise).any(1).mean())
