"""From the search's answer to an `Explanation`: ablation, ambiguities, residual and notes."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from samebits.bits import Array, format_number, type_of
from samebits.captures.table import take_rows
from samebits.compare.verdict import Verdict
from samebits.ports.port import PortFailure
from samebits.repair.explanation import Ambiguity, Explanation, HeldOut, Trial
from samebits.repair.repairing import Draft, Repairer
from samebits.repair.report.expressions import Code, Expression
from samebits.repair.report.findings import Findings, smallest_difference
from samebits.repair.report.inventing import gaps_on
from samebits.repair.report.names import Names
from samebits.repair.report.rivals import Rival
from samebits.repair.residuals import find_trends, sampled_rows
from samebits.repair.search.simplifying import Description
from samebits.repair.sites.formulas import Formula, Role
from samebits.repair.sites.trees import LITERAL, SINGLE, Node, Reading, refs

_MOST_ROWS_A_TRIAL = 20_000
_MOST_AMBIGUITIES, _MOST_QUOTES = 5, 3
_STEPS_TO_FOLLOW_BRANCHES = 300_000
_SPELLED_OUT = {
    "radians": "`radians(x)` as `x * (math.pi / 180)`",
    "degrees": "`degrees(x)` as `x * (180 / math.pi)`",
    "hypot": "`hypot(x, y)` as `math.sqrt(x * x + y * y)`",
    "dist": "`dist` as the `math.sqrt` of a sum of squares",
    "sum": "a short `sum` as `a + b + c`",
}


class Assembler:
    def __init__(self, repairer: Repairer, description: Description, before: Verdict) -> None:
        self._repairer, self._space, self._before = repairer, repairer.space, before
        self._reading = description.reading
        self._draft = repairer.draft(description.reading)
        self._findings = Findings(self._space, description, self._draft.inexact)
        rows = np.union1d(repairer.split.working, repairer.split.order[:_MOST_ROWS_A_TRIAL])
        self._trial_samples = repairer.samples.take(rows)

    def explanation(self) -> Explanation:
        """Raises PortFailure if the rewritten port raises."""
        after = self._repairer.confirm(self._draft)
        held_out = self._repairer.split.held_out
        findings = self._findings.all
        return Explanation(
            "unexplained" if not after.same else "repaired" if findings else "same",
            self._before,
            after,
            findings,
            ablation=tuple(self._trials()) if findings else (),
            held_out=HeldOut(int((after.evidence.ulps[held_out] == 0).sum()), len(held_out)),
            ambiguities=tuple(islice(self._ambiguities(), _MOST_AMBIGUITIES)) if after.same else (),
            residual=()
            if after.same
            else find_trends(after.evidence, self._repairer.equality, self._branches(after)),
            notes=(*self._notes(after), *after.notes),
            port=self._draft.port,
            equality=self._repairer.equality,
            texts=self._draft.texts,
            function_name=self._space.sites.source.global_name,
        )

    def _try(self, draft: Draft) -> Verdict | None:
        try:
            return self._repairer.check(draft, self._trial_samples)
        except PortFailure:
            return None

    def _trials(self) -> Iterator[Trial]:
        numbers = tuple(range(1, len(self._findings.all) + 1))
        labels: dict[tuple[int, ...], str] = {(): "none (as written)"}
        labels |= {(number,): f"{number} alone" for number in numbers}
        for number in numbers:
            labels.setdefault(
                tuple(each for each in numbers if each != number), f"all but {number}"
            )
        labels[numbers] = "all together" if len(numbers) > 1 else "1"
        for chosen, label in labels.items():
            reading = (
                self._findings.reading_with([number - 1 for number in chosen])
                if chosen
                else self._space.sites.written
            )
            draft = self._draft if chosen == numbers else self._repairer.draft(reading)
            if (verdict := self._try(draft)) is None:
                yield Trial(
                    f"{label} (raises)",
                    chosen,
                    0,
                    len(self._trial_samples),
                    0,
                    math.inf,
                    draft.texts,
                )
            else:
                yield Trial(
                    label,
                    chosen,
                    verdict.exact,
                    verdict.total,
                    verdict.worst_ulp,
                    verdict.worst_abs,
                    draft.texts,
                )

    def _ambiguities(self) -> Iterator[Ambiguity]:
        seen = set()
        for rival in self._repairer.rivals:
            draft = self._repairer.draft(rival.move.applied_to(self._reading))
            words = self._difference(rival, draft)
            if words and words not in seen and self._try(draft):
                seen.add(words)
                yield Ambiguity(words, None if rival.row is None else self._spelled(rival.row))

    def _spelled(self, row: int) -> dict[str, str]:
        return {
            name: format_number(values[row], type_of(values))
            for name, values in self._space.evaluator.inputs.items()
        }

    def _difference(self, rival: Rival, draft: Draft) -> str:
        """The smallest parts in which the rival's code is not the repair's."""
        other, clauses = rival.move.applied_to(self._reading), []
        for formula in self._space.flow.styled:
            index = formula.index
            if index in rival.move.trees or rival.move.values.keys() & refs(formula.tree, LITERAL):
                ours, theirs = smallest_difference(self._reading.trees[index], other.trees[index])
                was = self._quote(formula, ours, self._reading, self._draft)
                if (now := self._quote(formula, theirs, other, draft)) != was:
                    place = self._findings.place([formula])[0]
                    clauses.append(f"{place}: `{was}` could be `{now}`")
        return ", and with it ".join(clauses) if len(clauses) <= _MOST_QUOTES else ""

    def _quote(self, formula: Formula, node: Node, reading: Reading, draft: Draft) -> str:
        sites, module = self._space.sites, formula.module
        if formula.role is Role.SUM:
            return "sum in binary32" if node.width == SINGLE else "sum in binary64"
        code = Code(
            sites,
            formula,
            reading,
            draft.inexact[formula.index],
            Names(module, sites.rounders.get(module), math.inf),
            lambda leaf: " ".join(module.segment(leaf.node).split()),
            lambda leaf: True,
        )
        return code.spell(node).text

    def _branches(self, after: Verdict) -> dict[str, Array]:
        """For each of the port's comparisons, the rows on which it held and those it failed on."""
        space, rows = self._space, sampled_rows(after.evidence)
        comparisons = [each for each in space.flow.movable if each.tree.op[0] in "<>"]
        if not comparisons or len(rows) * space.evaluator.trace_length > _STEPS_TO_FOLLOW_BRANCHES:
            return {}
        space.evaluator.trace(self._reading, [])
        gaps = [
            gaps_on(space, take_rows(after.evidence.samples.inputs, slice(row, row + 1)))
            for row in rows
        ]
        branches = {}
        for formula in comparisons:
            test = Expression(space.sites, formula, self._reading).spell(formula.tree).text
            words = f"`{test}` ({self._findings.place([formula])[0]})"
            holds = _HOLDS[formula.tree.op]
            outcomes = [
                {bool(holds(gap, 0)) for gap in each.get(formula.index, ())} for each in gaps
            ]
            branches[f"{words} holds"] = np.array([True in each for each in outcomes])
            branches[f"{words} fails"] = np.array([False in each for each in outcomes])
        return branches

    def _notes(self, after: Verdict) -> Iterator[str]:
        repairer, flow = self._repairer, self._space.flow
        if unreached := [each for each in flow.unreached if each.tree.args]:
            place = self._findings.place(unreached)[0]
            yield f"No row examined reaches {place}, so the rounding there is a guess."
        if after.same and repairer.split.spent_reserved:
            count = repairer.split.spent_reserved
            yield f"{count} of the rows set aside refuted an earlier answer, and joined the search."
        if repairer.asked:
            count = sum(map(len, repairer.asked))
            yield f"The original was also run on inputs that set rival readings apart ({count})."
        if len(self._trial_samples) < after.total:
            yield f"The table and the rival readings use {len(self._trial_samples):,} of the rows."
        calls = self._space.evaluator.recorder.calls.library_functions
        if not after.same and calls:
            yield (
                f"What happens inside {', '.join(sorted(calls))} was left alone, and the "
                "original's may round differently. Only scalar arithmetic in the port is searched."
            )
        sums = {"sum" for formula in self._space.sites.formulas if formula.role is Role.SUM}
        spellings = [text for name, text in _SPELLED_OUT.items() if name in calls | sums]
        if not after.same and spellings:
            yield f"To have its order and roundings searched, write {'; '.join(spellings)}."


_HOLDS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
