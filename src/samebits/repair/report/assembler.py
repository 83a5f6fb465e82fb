"""From the search's answer to an `Explanation`: the verdict, ablation, ambiguities and notes."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from samebits.bits import Array, format_number, type_of
from samebits.captures.table import take_rows
from samebits.compare.verdict import Verdict
from samebits.ports.port import PortFailure
from samebits.ports.python import PythonPort
from samebits.repair.budget import OutOfTime
from samebits.repair.explanation import AblationRow, Ambiguity, Explanation, HeldOut
from samebits.repair.model.notation import Notation
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import FUNCTIONS, LITERAL, refs, smallest_difference, walk
from samebits.repair.report.findings import Findings, mode_words
from samebits.repair.report.hints import estimated_roots
from samebits.repair.residuals import find_trends, sampled_rows
from samebits.repair.search.invented_rows import gaps_on
from samebits.repair.search.needed_roundings import inexact_nodes
from samebits.repair.search.refinement import Draft, Refiner
from samebits.repair.search.rivals import Rival
from samebits.repair.search.simplifier import StyledCandidate
from samebits.repair.tape.recorder import Untraceable, Unwritable

_MOST_TRIAL_ROWS, _MOST_TRIAL_STEPS = 20_000, 400_000
"""Each row of the table, and each rival, is built and run. This keeps that to a moment."""
_MOST_AMBIGUITIES, _MOST_QUOTES = 5, 3
"""More of them, or of clauses in one, would not be read."""
_STEPS_TO_FOLLOW_BRANCHES = 300_000
"""About a second of tracing."""
_OVERTIME_TO_REPORT = 2.0
"""Seconds past the budget, after which the table and the rivals are left out."""
_HOLDS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_LIBRARIES_DIFFER = (
    "Good math libraries differ in a binary64's last bit on about one input in a thousand, so "
    "these rows may not show whether the original has the port's."
)
_DIFFERS_WHEN_LOADED = (
    "The candidate is exact in the search, but not once its whole file is loaded. Code at the top "
    'level that uses the port also changes it. Move that code under `if __name__ == "__main__":`.'
)


def unwritable_note(refiner: Refiner, answer: StyledCandidate, lack: Unwritable) -> str:
    """Only running its source makes a repair, so this is worded as what a model showed."""
    inexact = inexact_nodes(refiner.space, answer.candidate)
    findings = Findings(refiner.space, answer, inexact, is_exact=True).all
    if not refiner.traced_exactly:
        return f"The best candidate found is not exact, and cannot be written: {lack.message}."
    return (
        f"A model of the port matches all {refiner.traced_exactly:,} rows tried, if: "
        f"{'; '.join(each.text for each in findings)}. That cannot be written: {lack.message}."
    )


class Assembler:
    def __init__(self, refiner: Refiner, answer: StyledCandidate, before: Verdict) -> None:
        self._refiner, self._space, self._before = refiner, refiner.space, before
        self._answer, self._candidate = answer, answer.candidate
        self._draft = refiner.draft(answer.candidate)
        count = min(_MOST_TRIAL_ROWS, _MOST_TRIAL_STEPS // self._space.steps_per_row)
        rows = np.union1d(refiner.split.working, refiner.split.order[:count])
        self._trial_samples = refiner.samples.take(rows)

    def explanation(self) -> Explanation:
        """Raises PortFailure or Untraceable if the rewritten port cannot be run."""
        refiner = self._refiner
        port, after = refiner.confirm(self._draft)
        findings = Findings(self._space, self._answer, self._draft.observed.inexact, after.same)
        held_out = refiner.split.held_out
        explanation = Explanation(
            "unexplained" if not after.same else "repaired",
            self._before,
            after,
            findings.all,
            held_out=HeldOut(int((after.evidence.ulps[held_out] == 0).sum()), len(held_out)),
            notes=(*self._notes(after), *after.notes),
            port=port.function if isinstance(port, PythonPort) else None,
            equality=refiner.equality,
            revision=self._draft.revision,
        )
        if after.same and not findings.all:
            raise Untraceable("it is exact when loaded afresh, so it depends on what ran before")
        if not after.same and refiner.was_exact and not refiner.asked:
            return replace(explanation, notes=(_DIFFERS_WHEN_LOADED, *explanation.notes))
        branches: dict[str, Array] = {}
        with suppress(OutOfTime), refiner.budget.overtime(_OVERTIME_TO_REPORT):
            if after.same:
                rivals = tuple(islice(self._ambiguities(), _MOST_AMBIGUITIES))
                explanation = replace(explanation, ambiguities=rivals)
            else:
                branches = self._branches(after)
            explanation = replace(explanation, ablation=tuple(self._ablation(findings)))
        if after.same:
            return explanation
        return replace(
            explanation, residual=find_trends(after.evidence, refiner.equality, branches)
        )

    def _try(self, draft: Draft) -> Verdict | None:
        self._refiner.budget.check()
        try:
            return self._refiner.check(draft.revision.build(), self._trial_samples)
        except (PortFailure, Untraceable):
            return None

    def _ablation(self, findings: Findings) -> Iterator[AblationRow]:
        numbers = tuple(range(1, len(findings.all) + 1))
        labels: dict[tuple[int, ...], str] = {(): "none (as written)"}
        labels |= {(number,): f"{number} alone" for number in numbers}
        for number in numbers:
            others = tuple(each for each in numbers if each != number)
            labels.setdefault(others, f"all but {number}")
        labels[numbers] = "all together" if len(numbers) > 1 else "1"
        for chosen, label in labels.items() if numbers else ():
            draft = self._draft
            if chosen != numbers:
                try:
                    draft = self._refiner.draft(findings.applied([each - 1 for each in chosen]))
                except Unwritable:
                    continue
            if (verdict := self._try(draft)) is None:
                label, figures = f"{label} (raises)", (0, len(self._trial_samples), 0, math.inf)
            else:
                figures = verdict.exact, verdict.total, verdict.worst_ulp, verdict.worst_abs
            yield AblationRow(label, chosen, *figures, draft.revision, verdict)

    def _ambiguities(self) -> Iterator[Ambiguity]:
        seen = set()
        for rival in self._refiner.rivals:
            try:
                draft = self._refiner.draft(rival.move.applied_to(self._candidate))
                words = self._difference(rival, draft)
            except Unwritable:
                continue
            if words and words not in seen and self._try(draft):
                seen.add(words)
                yield Ambiguity(words, None if rival.row is None else self._inputs_of(rival.row))

    def _inputs_of(self, row: int) -> dict[str, str]:
        inputs = self._space.evaluator.inputs
        return {name: format_number(each[row], type_of(each)) for name, each in inputs.items()}

    def _difference(self, rival: Rival, draft: Draft) -> str:
        """The smallest parts in which the rival's code is not the repair's."""
        quote, ours = self._refiner.subject.quote, self._candidate
        theirs, clauses = rival.move.applied_to(ours), []
        if theirs.mode != ours.mode:
            return f"the arithmetic: {mode_words(theirs.mode) or 'it could be the usual one'}"
        integers = [each for each in self._space.sites.formulas if each.role is FormulaRole.INTEGER]
        for formula in (*self._space.flow.styled, *integers):
            index = formula.index
            if index in rival.move.trees or rival.move.values.keys() & refs(formula.tree, LITERAL):
                our_node, their_node = smallest_difference(ours.trees[index], theirs.trees[index])
                was = quote(formula, our_node, ours, self._draft.observed)
                if (now := quote(formula, their_node, theirs, draft.observed)) != was:
                    place = self._space.sites.lines([formula.position])
                    clauses.append(f"{place}: `{was}` could be `{now}`")
            if len(clauses) > _MOST_QUOTES:
                return ""
        return ", and with it ".join(clauses)

    def _branches(self, after: Verdict) -> dict[str, Array]:
        """For each of the port's comparisons, the rows on which it held and those it failed on."""
        space, rows = self._space, sampled_rows(after.evidence)
        comparisons = [each for each in space.flow.movable if each.tree.op in _HOLDS]
        if not comparisons or len(rows) * space.evaluator.trace_length > _STEPS_TO_FOLLOW_BRANCHES:
            return {}
        inputs = after.evidence.samples.inputs
        with space.evaluator.using(self._candidate):
            gaps = [gaps_on(space, take_rows(inputs, slice(row, row + 1))) for row in rows]
        branches = {}
        for formula in comparisons:
            test = Notation(space.sites, self._candidate).print(formula.tree).text
            words = f"`{test}` ({space.sites.lines([formula.position])})"
            holds = _HOLDS[formula.tree.op]
            outcomes = [{bool(holds(gap, 0)) for gap in row.get(formula.index, ())} for row in gaps]
            branches[f"{words} holds"] = np.array([True in each for each in outcomes])
            branches[f"{words} fails"] = np.array([False in each for each in outcomes])
        return branches

    def _notes(self, after: Verdict) -> Iterator[str]:
        refiner, flow = self._refiner, self._space.flow
        if unreached := [each.position for each in flow.unreached if each.tree.args]:
            place = self._space.sites.lines(unreached)
            yield f"No row examined reaches {place}, so the rounding there is a guess."
        if after.same and (count := refiner.split.spent_reserved):
            yield f"{count} of the rows set aside refuted an earlier answer, and joined the search."
        if count := sum(map(len, refiner.asked)):
            yield f"The original was also run on inputs that set rivals apart ({count})."
        if len(self._trial_samples) < after.total:
            yield f"The table and the rivals use {len(self._trial_samples):,} of the rows."
        implementations = self._space.sites.implementations
        called = (
            node for tree in self._candidate.trees for node in walk(tree) if node.op in FUNCTIONS
        )
        used = [implementations[int(node.ref)] for node in called]
        if after.same and any(not each.text for each in used):
            yield "The repair calls another math library, and has these bits only with that one."
        elif after.same and used and 53 in self._space.evaluator.bits:
            yield _LIBRARIES_DIFFER
        elif not after.same and used:
            yield "The original's math library may be none that was tried. --libm names another."
        if not after.same:
            yield from estimated_roots(flow, after)
        calls = self._space.evaluator.recorder.opaque_calls
        if not after.same and calls:
            yield (
                f"What happens inside {', '.join(sorted(calls))} was left alone, and the "
                "original's may round differently. Write it out in the port, to have it searched."
            )
