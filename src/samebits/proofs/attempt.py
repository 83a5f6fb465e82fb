"""The steps of a proof.

1. Both sides run symbolically. This comes before any real run, so that a function which keeps
   state between calls is seen as its first caller would see it.
2. Both run for real on samples. Most wrong ports end here, and the model must agree with the runs.
3. The solver looks for an input on which the two models differ.
4. It shows that no input reaches a gap: something that the models leave out.
5. The models are held to real runs once more, on an input for each side of each branch and
   comparison. Last, both sides run on the numbers that their sources name.
"""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from samebits.ports.symbolic.trials import Failure
from samebits.proofs import native, shapes
from samebits.proofs.branches import witnesses
from samebits.proofs.claim import Claim
from samebits.proofs.differences import Difference, differences, left_open
from samebits.proofs.evidence import TERM_VALUES, RealRuns, Trial
from samebits.proofs.sides import Outcome, SideModel
from samebits.proofs.verdicts import Finder, Method, Proved
from samebits.support.errors import BadInput
from samebits.symbolic import build
from samebits.symbolic.build import all_of, any_of, negate
from samebits.symbolic.normal_form import reads_nan_word
from samebits.symbolic.paths import BranchSide, Explorer, Row, Summary
from samebits.symbolic.semantics import evaluate, same
from samebits.symbolic.solver import NAN_REASON, GaveUp, NeedsRefining, OutOfTime, Solver
from samebits.symbolic.terms import Range, Scalar, Term, Unmodelled, subterms

MOST_EXHAUSTIVE = 1 << 32
"""Native code runs this many inputs in seconds."""
MOST_EXHAUSTIVE_BY_CALLS = 1 << 24
"""Real calls of both sides take minutes for this many."""
_SECONDS_FOR_COMPARISONS = 3
"""Most are settled in milliseconds. They only test the models, so a hard one is passed over."""
_MODEST = Range(-10_000, 10_000)
"""With such integers a real run is unlikely to exhaust memory, whatever the port does with them."""


class Attempt:
    """Gives `Proved`, or raises: `Differs`, or `GaveUp` or `Unmodelled` for undecided."""

    def __init__(
        self, claim: Claim, evidence: RealRuns, *, exhaustive: bool, unroll: int, budget: float
    ) -> None:
        self._claim = claim
        self._evidence = evidence
        self._exhaustive = exhaustive
        self._variables = claim.domain.variables
        self._axes = [native.axis_of(variable) for variable in self._variables.values()]
        self._size = math.prod(axis.size for axis in self._axes)
        integers = [each for each in self._variables.values() if each.sort == "int"]
        self._modest = negate(any_of(*(build.outside(each, _MODEST) for each in integers)))
        deadline = time.monotonic() + budget
        self._solver = Solver(self._variables.values(), claim.domain.assumption, deadline)
        self._explorer = Explorer(self._solver, unroll)

    def decide(self) -> Proved:
        if self._exhaustive and self._size > MOST_EXHAUSTIVE:
            bits = math.ceil(math.log2(self._size))
            raise BadInput(
                f"the inputs total {bits} bits, and --exhaustive runs at most 32",
                hint='Narrow them, as with --assume "0 <= n < 256", or leave it to the solver.',
            )
        try:
            return self._symbolically(*self._models())
        except Unmodelled:
            if not self._exhaustive or self._size > MOST_EXHAUSTIVE_BY_CALLS:
                self._evidence.sample_extremes(self._modest)
                raise
        rows = (native.row_at(self._axes, index) for index in range(self._size))
        done = self._evidence.run_all(rows, self._size)
        self._claim.notes.append("Each input ran once; state between calls is outside the proof.")
        return Proved(**self._evidence.header(), method="exhaustion", effort=done)

    def _models(self) -> list[SideModel]:
        """Samples follow however this ends, since a counterexample needs no model."""
        sides = self._claim.port, self._claim.original
        try:
            return [side.run_symbolically(self._variables, self._explorer) for side in sides]
        except OutOfTime as error:
            raise GaveUp(f"{error} while it followed a loop or an address") from None
        finally:
            with self._solver.paused():
                self._evidence.sample_ordinary()

    def _symbolically(self, ours: SideModel, theirs: SideModel) -> Proved:
        solver, evidence, models = self._solver, self._evidence, (ours, theirs)
        in_gap = any_of(ours.summary.in_gap, theirs.summary.in_gap)
        roots = [in_gap, *ours.roots, *theirs.roots]
        unknown = any_of(in_gap, reads_nan_word(roots))
        with solver.paused():
            evidence.sample_extremes(negate(in_gap))
            step = 1 + len(evidence.samples) * len(subterms(roots)) // TERM_VALUES
            checked = self._check_models(models, unknown, evidence.samples[::step])
        solver.examples = [trial.row for trial in evidence.samples]

        self._search(differences(self._claim, ours, theirs), negate(in_gap), checked)
        self._close_gaps([ours.summary, theirs.summary])
        method: Method = "abstraction" if solver.asked else "normalising"
        method, effort = "bit-blasting" if solver.exact else method, len(solver.exact)
        for model in models:
            checked += self._check_branches(model.summary, models, unknown, checked)

        self._note_shared_failures(ours.summary.fails)
        self._check_comparisons(models, unknown, checked)
        evidence.sample_named_numbers()
        if spare := self._claim.port.spare_outputs():
            self._claim.notes.append(f"The port also gives {', '.join(spare)}: not compared.")
        assumed = [*self._claim.port.assumptions(), *self._claim.original.assumptions()]
        self._claim.notes += (f"Assumed: {each.rstrip('.')}." for each in dict.fromkeys(assumed))
        terms = subterms(term for model in models for each in model.results for term in each.terms)
        return Proved(
            **evidence.header(),
            method="exhaustion" if self._exhaustive else method,
            effort=self._size if self._exhaustive else effort,
            loop_bound=self._explorer.longest_loop,
            functions=tuple(sorted({t.function_name for t in terms if t.function_name})),
        )

    def _check_models(
        self, models: Sequence[SideModel], unknown: Term, trials: Iterable[Trial]
    ) -> list[Row]:
        """The terms must give what the real runs gave. Returns the rows that were compared."""
        ordered = subterms([unknown, *(root for model in models for root in model.roots)])
        compared = []
        for trial in trials:
            values = evaluate(ordered, trial.row)
            if values[unknown]:
                continue
            for model, outcome in zip(models, (trial.got, trial.expected), strict=True):
                if not _agrees(model, values, outcome):
                    call = self._claim.call_text(trial.row)
                    raise Unmodelled(f"the symbolic run differs from a real one at {call}")
            compared.append(trial.row)
        return compared

    def _check_branches(
        self, summary: Summary, models: Sequence[SideModel], unknown: Term, checked: Sequence[Row]
    ) -> list[Row]:
        def find(side: BranchSide, reached: Term) -> Row | None:
            condition = all_of(reached, negate(unknown))
            try:
                is_quick = side.side == "failing" or self._exhaustive
                return self._solver.find(condition, refine=not is_quick)
            except GaveUp as reason:
                if side.side == "failing":
                    # Nearly any operation might raise, and none is a branch of the port's.
                    return None
                if self._exhaustive:
                    return self._run_natively(condition)
                raise GaveUp(
                    f"the terms agree, but no input was found to test the {side.side} side of "
                    f"the branch at {side.place} for real: {reason}"
                ) from None

        rows = list(witnesses(summary.branches, checked, find))
        trials = [trial for row in rows for trial in self._evidence.replay([row], "solver")]
        return self._check_models(models, unknown, trials)

    def _check_comparisons(
        self, models: Sequence[SideModel], unknown: Term, checked: Sequence[Row]
    ) -> None:
        branches = {term for model in models for term in model.summary.branches.values()}
        sides = {
            side: all_of(term, negate(unknown))
            for model in models
            for side, term in model.summary.comparisons.items()
            if term not in branches
        }
        rows: list[Row] = []
        end = time.monotonic() + _SECONDS_FOR_COMPARISONS

        def find(side: BranchSide, reached: Term) -> Row | None:
            return self._find_quickly(side, reached) if time.monotonic() < end else None

        with self._solver.limited(_SECONDS_FOR_COMPARISONS):
            rows += witnesses(sides, checked, find)
        if rows:
            self._check_models(models, unknown, self._evidence.replay(rows, "solver"))

    def _run_natively(self, condition: Term) -> Row | None:
        admitted = all_of(condition, self._claim.domain.assumption)
        return native.search(self._solver.normalise(admitted), self._axes)

    def _search(
        self, candidates: Sequence[Difference], modelled: Term, tried: Sequence[Row]
    ) -> None:
        """What reads the bits of a NaN goes last, since an answer there may not replay."""
        solver = self._solver
        goal = solver.normalise(all_of(any_of(*(each.holds for each in candidates)), modelled))
        reads_nan = reads_nan_word([goal])
        known = all_of(goal, negate(reads_nan))
        finder: Finder = "exhaustion" if self._exhaustive else "solver"
        try:
            row = self._run_natively(known) if self._exhaustive else self._solve(known, tried)
            if row is not None:
                self._evidence.replay([row], finder)
                call = self._claim.call_text(row)
                raise GaveUp(f"the terms differ at {call}, but real runs there do not")
            if (row := solver.find(all_of(goal, reads_nan))) is not None:
                self._evidence.replay([row], "solver")
                raise GaveUp(NAN_REASON)
        except OutOfTime as error:
            raise GaveUp(f"{error}. {left_open(candidates, solver, self._explorer)}") from None

    def _solve(self, goal: Term, tried: Sequence[Row]) -> Row | None:
        """Before anything is bit-blasted, try each arm of a choice that no sample has taken.

        A rare arm is the likeliest place for a fault, and the solver, which knows nothing of the
        samples, may spend all of its time on the common one.
        """
        with suppress(NeedsRefining):
            return self._solver.find(goal, refine=False)
        ordered = subterms([goal])
        choices = Summary()
        for term in ordered:
            if term.op == "ite":
                choices.note_test((term.args[0],), "", (), term.args[0])
        for row in witnesses(choices.branches, tried, self._find_quickly):
            if evaluate(ordered, row)[goal]:
                return row
        return self._solver.find(goal)

    def _find_quickly(self, side: BranchSide, reached: Term) -> Row | None:
        with suppress(GaveUp):
            return self._solver.find(reached, refine=False)
        return None

    def _close_gaps(self, summaries: Sequence[Summary]) -> None:
        """Show that no input reaches a gap in the model."""
        for summary in summaries:
            for reason, reached in summary.gaps.items():
                try:
                    if (row := self._solver.find(all_of(reached, self._modest))) is not None:
                        self._evidence.replay([row], "solver")
                    row = row or self._solver.find(reached)
                except GaveUp as failure:
                    raise Unmodelled(f"{reason}. That could not be ruled out: {failure}") from None
                if row is not None:
                    self._try_branches(summaries)
                    example = f". It is reached by {self._claim.call_text(row)}"
                    raise Unmodelled(reason + ("" if reached is build.TRUE else example))

    def _try_branches(self, summaries: Sequence[Summary]) -> None:
        """No proof is possible now, but the branches that were seen may lead to a difference."""
        for summary in summaries:
            modest = {side: all_of(term, self._modest) for side, term in summary.branches.items()}
            for row in witnesses(modest, [], self._find_quickly):
                self._evidence.replay([row], "solver")

    def _note_shared_failures(self, fails: Term) -> None:
        try:
            if (row := self._solver.find(fails, refine=False)) is not None:
                call = self._claim.call_text(row)
                self._claim.notes.append(f"Both sides fail on the same inputs, such as {call}.")
        except GaveUp:
            self._claim.notes.append("If one side fails on an input, so does the other.")


def _agrees(model: SideModel, values: Mapping[Term, Scalar], outcome: Outcome) -> bool:
    if isinstance(outcome, Failure):
        kinds = [kind for kind, raised in model.summary.failures.items() if values[raised]]
        return outcome.is_behaviour and bool(kinds) and outcome.error in (None, kinds[0])
    reached = [result for result in model.results if values[result.reached]]
    if values[model.summary.fails] or len(reached) != 1:
        return False
    modelled = shapes.Returned(reached[0].shape, tuple(values[term] for term in reached[0].terms))
    return modelled.shape == outcome.shape and all(map(same, modelled.numbers, outcome.numbers))
