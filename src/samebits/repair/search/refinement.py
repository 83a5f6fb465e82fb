"""Search, write the answer as source, run that source on every row, and learn from its misses.

Only running the written source decides whether a repair is exact. The traces merely propose.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from samebits.bits import Array
from samebits.captures.table import Columns, Samples, join_rows, take_rows
from samebits.compare.checker import check
from samebits.compare.equality import Equality
from samebits.compare.verdict import Verdict
from samebits.ports.port import Port, PortFailure
from samebits.repair.budget import Budget, OutOfTime
from samebits.repair.model.platforms import Platform
from samebits.repair.model.trees import ArithmeticMode, Candidate
from samebits.repair.revision import Revision
from samebits.repair.search.invented_rows import add_invented_rows
from samebits.repair.search.local_search import LocalSearch, Scored
from samebits.repair.search.needed_roundings import inexact_nodes
from samebits.repair.search.rivals import Rival, find_rivals, reshapings
from samebits.repair.search.row_split import RowSplit
from samebits.repair.search.simplifier import Simplifier, StyledCandidate
from samebits.repair.search.space import SearchSpace
from samebits.repair.subject import Observed, Subject
from samebits.repair.tape.recorder import Untraceable, Unwritable

Oracle = Callable[[Columns], Samples]
"""Runs a live original on more rows."""
Distance = Callable[[Port], float]
"""For an original that can be seen inside: how many values it and a port do not share."""

_MOST_RESHAPINGS = 12
"""That are tried against the original's own values. Each is built, which takes a moment."""
_MOST_ROUNDS = 16
"""Each round adds rows that refute the last answer. An answer that is right needs two or three."""
_STEPS_TO_TRACE, _FEWEST_WORKING_ROWS = 1_500_000, 16
"""A few seconds of tracing, which limits a slow port's working rows; and the fewest that help."""
_PRICE_WORTH_A_SECOND_LOOK = 3.5
"""A style and three exceptions. A dearer answer is often a simpler one, reached by a detour."""
_OVERTIME_TO_SIMPLIFY = 1.0
"""Seconds past the budget. What the search leaves is not fit to show before it is simplified."""


@dataclass(frozen=True)
class Draft:
    """A candidate as source."""

    revision: Revision
    observed: Observed


class Refiner:
    def __init__(
        self,
        subject: Subject,
        samples: Samples,
        split: RowSplit,
        equality: Equality,
        budget: Budget,
        oracle: Oracle | None,
        platform: Platform,
    ) -> None:
        self.subject, self.samples, self.split = subject, samples, split
        self.equality, self.budget, self._oracle = equality, budget, oracle
        split.keep_to(max(_FEWEST_WORKING_ROWS, _STEPS_TO_TRACE // subject.steps_per_row))
        columns = (*samples.inputs.values(), *samples.expected.values())
        self.space = SearchSpace(
            subject,
            samples.take(split.working),
            budget,
            platform,
            ignore_zero_sign=equality.ignore_zero_sign,
            meets_nan=not all(np.isfinite(each).all() for each in columns),
        )
        self._invented: Array | None = None
        self.rivals: list[Rival] = []
        """Of the answer, if it was exact on every row and there was time to look."""
        self.was_exact = False
        """Whether the answer's source, as the search builds it, matched every row."""
        self.traced_exactly = 0
        """For an answer that cannot be written: the rows tried, if its traces matched them all."""
        self.asked: list[Samples] = []
        """The further rows that the live original was asked for."""

    def run(self, distance: Distance | None = None) -> StyledCandidate:
        """The simplest candidate that is exact on every row, or else the best found."""
        search, hints = LocalSearch(self.space), list[Candidate]()
        for _ in range(_MOST_ROUNDS):
            found, self.rivals, self.was_exact = search.run(hints), [], False
            is_refuted = False
            with self.budget.overtime(_OVERTIME_TO_SIMPLIFY):
                answer = self._simplified(found, search)
                with suppress(OutOfTime):
                    is_refuted = found.differs_in_zeros_only and self._is_refuted(answer, found)
            if not is_refuted or self.budget.stopped:
                break
            hints = [answer.candidate]
        modes = (answer.candidate.mode, self.space.platform.modes or ArithmeticMode.IEEE)
        if distance and self.was_exact and any(ArithmeticMode.X87 in each for each in modes):
            with suppress(OutOfTime, Unwritable, Untraceable):
                for nearer in self._nearer_inside(answer, found, distance):
                    answer, self.rivals = nearer, []
                    self._is_refuted(answer, found)
        return self._spelled_out(answer)

    def _nearer_inside(
        self, answer: StyledCandidate, found: Scored, distance: Distance
    ) -> Iterator[StyledCandidate]:
        """Exact answers that each share more of the original's values than the last.

        With 80 bits, `x / y` and `x * (1 / y)` nearly always round to one binary32, so the rows
        cannot choose. A proof needs the original's own form.
        """

        def built(candidate: Candidate) -> Port:
            return self.draft(candidate._replace(spells_out=spells_out)).revision.build()

        spells_out, tried = self._spelled_out(answer).candidate.spells_out, set[Candidate]()
        least = distance(built(answer.candidate))
        while 0 < least < math.inf and len(tried) < _MOST_RESHAPINGS:
            others = (
                each for each in reshapings(self.space, answer, found.costs) if each not in tried
            )
            for other in islice(others, _MOST_RESHAPINGS - len(tried)):
                tried.add(other)
                self.budget.check()
                if (own := distance(port := built(other))) < least and self.check(
                    port, self.samples
                ):
                    least, answer = own, answer._replace(candidate=other)
                    yield answer
                    break
            else:
                return

    def _spelled_out(self, answer: StyledCandidate) -> StyledCandidate:
        has_calls = any(each.library_call for each in self.space.sites.formulas)
        return answer._replace(candidate=answer.candidate._replace(spells_out=has_calls))

    def draft(self, candidate: Candidate) -> Draft:
        """Never cut short, since without a draft there is nothing to show."""
        with self.budget.overtime(math.inf):
            inexact = inexact_nodes(self.space, candidate)
        flow = self.space.flow
        movable = frozenset(each.index for each in flow.movable)
        observed = Observed(inexact, flow.sources, frozenset(flow.foreign), movable)
        return Draft(self.subject.rewrite(candidate, observed), observed)

    def check(self, port: Port, samples: Samples) -> Verdict:
        return check(port, samples, **vars(self.equality))

    def confirm(self, draft: Draft) -> tuple[Port, Verdict]:
        """The files as they would be written, loaded afresh, and their verdict on the samples.

        Rows that were asked for later count only if they refute it.
        """
        port = draft.revision.load_as_written()
        verdict = self.check(port, self.samples)
        if all(self.check(port, each) for each in self.asked):
            return port, verdict
        parts = [self.samples, *self.asked]
        inputs = join_rows([each.inputs for each in parts])
        expected = join_rows([each.expected for each in parts])
        return port, self.check(port, replace(self.samples, inputs=inputs, expected=expected))

    def _simplified(self, found: Scored, search: LocalSearch) -> StyledCandidate:
        simplifier = Simplifier(self.space, found.candidate, found.costs)
        with suppress(OutOfTime):
            if not found.differs_in_zeros_only:
                simplifier.drop_noise()
                return simplifier.best
            simplifier.simplify(found.candidate)
            answer = simplifier.best
            if answer.price > _PRICE_WORTH_A_SECOND_LOOK or answer.candidate.mode:
                others = map(simplifier.described, search.other_ways(answer.candidate))
                other = min(others, key=lambda each: each.price, default=answer)
                if other.candidate != answer.candidate:
                    simplifier.simplify(other.candidate)
            simplifier.widen_to_platform()
        return simplifier.best

    def _is_refuted(self, answer: StyledCandidate, found: Scored) -> bool:
        """If so, the rows that refute it have joined the search."""
        try:
            port = self.draft(self._spelled_out(answer).candidate).revision.build()
        except Unwritable:
            return self._is_refuted_by_traces(answer.candidate)
        self.budget.check()
        try:
            verdict = self.check(port, self.samples)
            self.was_exact = verdict.same
            failing = self._mendable(verdict, counting_zeros=found.is_exact)
        except PortFailure as failure:
            failing = np.arange(len(self.samples)) == failure.row
        if failing.any():
            added = self.split.add_counterexamples(failing)
            self.space.add_rows(self.samples.take(added))
            return bool(len(added))
        if self._invented is None:
            self._invented = add_invented_rows(self.space, answer.candidate, self.samples.inputs)
        self.rivals = find_rivals(self.space, answer, found.costs, self._invented)
        return self._ask_original(self.rivals)

    def _is_refuted_by_traces(self, candidate: Candidate) -> bool:
        """For a candidate that cannot be built. It is no repair, but may still name the cause."""
        places = self.split.order[: _STEPS_TO_TRACE // self.space.steps_per_row]
        tried, evaluator = self.samples.take(places), self.space.evaluator
        rows = evaluator.add_rows(tried.inputs, tried.expected)
        failing = np.zeros(len(self.samples), bool)
        failing[places] = evaluator.distances(evaluator.outputs(candidate, rows), rows).any(1)
        self.traced_exactly = 0 if failing.any() else len(places)
        added = self.split.add_counterexamples(failing)
        self.space.add_rows(self.samples.take(added))
        return bool(len(added))

    def _mendable(self, verdict: Verdict, *, counting_zeros: bool) -> Array:
        """The failing rows, less those that differ only in a NaN's payload, which is no site."""
        ignores_zeros = self.equality.ignore_zero_sign or not counting_zeros
        lenient, evidence = Equality(ignores_zeros, ignore_nan_payload=True), verdict.evidence
        expected = evidence.samples.expected
        distances = [lenient.distance(evidence.got[name], expected[name]) for name in expected]
        failing: Array = np.any(distances, 0)
        return failing

    def _ask_original(self, rivals: list[Rival]) -> bool:
        """A live original settles a rivalry itself, on inputs within the rows' range."""
        rows = np.unique([rival.row for rival in rivals if rival.row is not None])
        if self._oracle is None or not len(rows):
            return False
        inputs, inside = take_rows(self.space.evaluator.inputs, rows), np.ones(len(rows), bool)
        for name, known in self.samples.inputs.items():
            inside &= (np.nanmin(known) <= inputs[name]) & (inputs[name] <= np.nanmax(known))
        if not inside.any():
            return False
        self.asked.append(self._oracle(take_rows(inputs, inside)))
        self.space.add_rows(self.asked[-1])
        return True
