"""Search, write the answer as source, run that source on every row, and learn from its misses.

Only Python running the written source decides whether a repair is exact. The tape merely proposes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from samebits.bits import Array
from samebits.captures.table import Columns, Samples, join_rows, take_rows
from samebits.compare.checker import check
from samebits.compare.equality import Equality
from samebits.compare.verdict import Verdict
from samebits.ports.port import PortFailure
from samebits.ports.source import PortSource
from samebits.repair.budget import Budget
from samebits.repair.report.inventing import add_invented_rows
from samebits.repair.report.needs import inexact_nodes
from samebits.repair.report.rivals import Rival, find_rivals
from samebits.repair.report.writing import Texts, Writer, load_texts
from samebits.repair.rows import Split
from samebits.repair.search.climbing import Climber, State
from samebits.repair.search.simplifying import Description, Simplifier
from samebits.repair.search.space import Space
from samebits.repair.sites.finding import excluded_definitions, find_sites
from samebits.repair.sites.rewriting import Untraceable
from samebits.repair.sites.survey import survey
from samebits.repair.sites.trees import Node, Reading

Oracle = Callable[[Columns], Samples]
"""Runs a live original on more rows."""

_SURVEYED_ROWS = 3000
_MOST_ROUNDS = 16
_FEWEST_WORKING_ROWS, _OBSERVATIONS_TO_TRACE = 16, 1_500_000
_COST_WORTH_A_SECOND_LOOK = 3.5


@dataclass(frozen=True)
class Draft:
    """A reading as source, with what that source does."""

    texts: Texts
    inexact: list[frozenset[Node]]
    port: Callable[..., Any]


class Repairer:
    def __init__(
        self,
        source: PortSource,
        before: Verdict,
        equality: Equality,
        exclude: Sequence[str],
        oracle: Oracle | None,
    ) -> None:
        self.samples, self.equality, self._oracle = before.evidence.samples, equality, oracle
        self.split = Split(before.evidence.ulps > 0)
        left_alone = excluded_definitions(source, exclude)
        columns = (*self.samples.inputs.values(), *self.samples.expected.values())
        surveyed = np.concatenate([self.split.working, self.split.order[:_SURVEYED_ROWS]])
        try:
            seen = survey(source, left_alone, take_rows(self.samples.inputs, surveyed))
        except PortFailure as failure:
            raise Untraceable(failure.what) from failure
        self.split.keep_to(
            max(_FEWEST_WORKING_ROWS, _OBSERVATIONS_TO_TRACE // seen.observations_a_row)
        )
        self.space = Space(
            find_sites(source, left_alone, seen), self.samples.take(self.split.working),
            ignore_zero_sign=equality.ignore_zero_sign,
            meets_nan=not all(np.isfinite(each).all() for each in columns),
        )  # fmt: skip
        self._invented: Array | None = None
        self.rivals: list[Rival] = []
        self.asked: list[Samples] = []
        """The further rows that the live original was asked for."""

    def draft(self, reading: Reading) -> Draft:
        if self._invented is None:
            self._invented = add_invented_rows(self.space, reading, self.samples.inputs)
        inexact = inexact_nodes(
            self.space, reading, np.concatenate([self.space.rows, self._invented])
        )
        texts = Writer(self.space.flow, reading, inexact).texts()
        return Draft(texts, inexact, load_texts(self.space.flow, texts))

    def check(self, draft: Draft, samples: Samples | None = None) -> Verdict:
        return check(
            draft.port, self.samples if samples is None else samples, **vars(self.equality)
        )

    def confirm(self, draft: Draft) -> Verdict:
        """The verdict on the samples. Rows asked for later count only if they refute it."""
        if all(self.check(draft, each) for each in self.asked):
            return self.check(draft)
        parts = [self.samples, *self.asked]
        return self.check(
            draft,
            replace(
                self.samples,
                inputs=join_rows([each.inputs for each in parts]),
                expected=join_rows([each.expected for each in parts]),
            ),
        )

    def run(self, budget: Budget) -> Description:
        """The simplest reading that is exact on every row, or else the best found."""
        climber, hints = Climber(self.space, budget), list[Reading]()
        for _ in range(_MOST_ROUNDS):
            state = climber.search(hints)
            simplifier = Simplifier(self.space, state.costs)
            if not state.differs_in_zeros_only:
                return simplifier.plainest(state.reading)
            description = simplifier.simplest(state.reading)
            if description.cost > _COST_WORTH_A_SECOND_LOOK:
                others = [
                    simplifier.describe(each) for each in climber.other_ways(description.reading)
                ]
                rival = min(others, key=lambda each: each.cost, default=None)
                if rival and rival.reading != description.reading:
                    description = min(
                        description, simplifier.simplest(rival.reading), key=lambda each: each.cost
                    )
            hints = [description.reading]
            if not self._is_refuted(description, state) or budget.is_spent:
                break
        return description

    def _is_refuted(self, description: Description, state: State) -> bool:
        """If so, the rows that refute it have joined the search."""
        draft = self.draft(description.reading)
        self.rivals = []
        try:
            failing = self._mendable(self.check(draft), counting_zeros=state.is_exact)
        except PortFailure as failure:
            failing = np.arange(len(self.samples)) == failure.row
        if failing.any():
            added = self.split.add_counterexamples(failing)
            self.space.add_rows(self.samples.take(added))
            return bool(len(added))
        assert self._invented is not None
        self.rivals = find_rivals(self.space, description, state.costs, self._invented)
        return self._ask_original()

    def _mendable(self, verdict: Verdict, *, counting_zeros: bool) -> Array:
        """The failing rows, less those that differ only in a NaN's payload, which is no site."""
        lenient, evidence = (
            Equality(self.equality.ignore_zero_sign or not counting_zeros, True),
            verdict.evidence,
        )
        distances = [
            lenient.distance(evidence.got[name], expected)
            for name, expected in evidence.samples.expected.items()
        ]
        return np.any(distances, 0)  # type: ignore[no-any-return]

    def _ask_original(self) -> bool:
        """A live original settles a rivalry itself, on inputs within the rows' range."""
        rows = np.array([rival.row for rival in self.rivals if rival.row is not None], np.int64)
        if self._oracle is None or not len(rows):
            return False
        inputs = take_rows(self.space.evaluator.inputs, np.unique(rows))
        known = self.samples.inputs
        inside = np.all(
            [
                (np.nanmin(known[name]) <= values) & (values <= np.nanmax(known[name]))
                for name, values in inputs.items()
            ],
            0,
        )
        if not inside.any():
            return False
        self.asked.append(self._oracle(take_rows(inputs, inside)))
        self.space.add_rows(self.asked[-1])
        return True
