"""The steps of a proof: sample, run symbolically, normalise, abstract, and only then bit-blast."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

from samebits.ports.symbolic.trials import Failure
from samebits.proofs import native
from samebits.proofs.claim import Claim
from samebits.proofs.evidence import TERM_VALUES, Evidence
from samebits.proofs.sides import Outcome
from samebits.proofs.solver import NAN_REASON, GaveUp, Solver
from samebits.proofs.verdicts import Finder, Method, Proved
from samebits.support.errors import BadInput
from samebits.symbolic import build
from samebits.symbolic.build import all_of, any_of, negate
from samebits.symbolic.normal_form import reads_nan_word
from samebits.symbolic.paths import Explorer, Run
from samebits.symbolic.semantics import evaluate, same
from samebits.symbolic.terms import Range, Term, Unmodelled, subterms

MOST_EXHAUSTIVE = 1 << 32
MOST_EXHAUSTIVE_BY_CALLS = 1 << 24
_MODEST = Range(-10_000, 10_000)


class Attempt:
    """Gives `Proved`, or raises: `Differs`, or `GaveUp` or `Unmodelled` for undecided."""

    def __init__(self, claim: Claim, evidence: Evidence) -> None:
        self._claim = claim
        self._evidence = evidence
        self._variables = claim.domain.variables
        self._axes = [native.axis_of(variable) for variable in self._variables.values()]
        self._size = math.prod(axis.size for axis in self._axes)
        integers = [each for each in self._variables.values() if each.sort == "int"]
        self._modest = negate(any_of(*(build.outside(each, _MODEST) for each in integers)))
        """Where a real run is unlikely to exhaust memory, whatever the port does."""

    def decide(self, *, exhaustive: bool, unroll: int, budget: float) -> Proved:
        if exhaustive and self._size > MOST_EXHAUSTIVE:
            bits = math.ceil(math.log2(self._size))
            raise BadInput(
                f"the inputs total {bits} bits, and --exhaustive runs at most 32",
                hint='Narrow them, as with --assume "0 <= n < 256", or leave it to the solver.',
            )
        self._evidence.sample_ordinary()
        try:
            return self._symbolically(exhaustive, unroll, time.monotonic() + budget)
        except Unmodelled:
            if not exhaustive or self._size > MOST_EXHAUSTIVE_BY_CALLS:
                self._evidence.sample_extremes(self._modest)
                raise
        rows = (native.row_at(self._axes, index) for index in range(self._size))
        done = self._evidence.run_all(rows, self._size)
        self._claim.notes.append("Each input ran once; state between calls is outside the proof.")
        return Proved(**self._evidence.header(), method="exhaustion", effort=done)

    def _symbolically(self, exhaustive: bool, unroll: int, deadline: float) -> Proved:
        claim = self._claim
        solver = Solver(self._variables.values(), claim.domain.assumption, deadline)
        explorer = Explorer(solver, unroll)
        runs = [
            side.run_symbolically(self._variables, explorer)
            for side in (claim.port, claim.original)
        ]
        gaps = [gap for run in runs for gap in run.gaps.items()]
        in_gap = any_of(*(reached for _, reached in gaps))
        self._evidence.sample_extremes(negate(in_gap))
        self._check_model(runs, in_gap)
        solver.examples = [trial.row for trial in self._evidence.samples]
        self._search(all_of(_difference(*runs), negate(in_gap)), solver, exhaustive)
        for reason, reached in gaps:
            self._close(reason, reached, solver)
        method: Method = "abstraction" if solver.asked else "normalising"
        method, effort = "bit-blasting" if solver.exact else method, len(solver.exact)
        self._note_shared_failures(runs[0].fails, solver)
        terms = subterms(term for run in runs for term in run.outputs.values())
        return Proved(
            **self._evidence.header(),
            method="exhaustion" if exhaustive else method,
            effort=self._size if exhaustive else effort,
            loop_bound=explorer.longest_loop,
            functions=tuple(sorted({t.detail.__name__ for t in terms if t.op == "call"})),
        )

    def _check_model(self, runs: Sequence[Run], in_gap: Term) -> None:
        """The terms must give what the real runs gave, or no proof may rest on them."""
        roots = [in_gap, *(term for run in runs for term in (run.fails, *run.outputs.values()))]
        unknown = any_of(in_gap, reads_nan_word(roots))
        ordered, samples = subterms([unknown, *roots]), self._evidence.samples
        for trial in samples[:: 1 + len(samples) * len(ordered) // TERM_VALUES]:
            values = evaluate(ordered, trial.row)
            for run, outcome in zip(runs, (trial.got, trial.expected), strict=True):
                if not values[unknown] and not _agrees(run, values, outcome):
                    call = self._claim.call_text(trial.row)
                    raise Unmodelled(f"the symbolic run differs from a real one at {call}")

    def _search(self, difference: Term, solver: Solver, exhaustive: bool) -> None:
        """What reads the bits of a NaN goes last, since an answer there may not replay."""
        goal = solver.normalise(difference)
        reads_nan = reads_nan_word([goal])
        known = all_of(goal, negate(reads_nan))
        finder: Finder = "exhaustion" if exhaustive else "solver"
        if exhaustive:
            admitted = solver.normalise(all_of(known, self._claim.domain.assumption))
            row = native.search(admitted, self._axes)
        else:
            row = solver.find(known)
        if row is not None:
            self._evidence.replay([row], finder)
            call = self._claim.call_text(row)
            raise GaveUp(f"the terms differ at {call}, but real runs there do not")
        if (row := solver.find(all_of(goal, reads_nan))) is not None:
            self._evidence.replay([row], "solver")
            raise GaveUp(NAN_REASON)

    def _close(self, reason: str, reached: Term, solver: Solver) -> None:
        """Show that no input reaches a gap in the model."""
        try:
            if (row := solver.find(all_of(reached, self._modest))) is not None:
                self._evidence.replay([row], "solver")
            row = row or solver.find(reached)
        except GaveUp as failure:
            raise Unmodelled(f"{reason}. That could not be ruled out: {failure}") from None
        if row is not None:
            raise Unmodelled(f"{reason}. It is reached by {self._claim.call_text(row)}")

    def _note_shared_failures(self, fails: Term, solver: Solver) -> None:
        try:
            if (row := solver.find(fails, refine=False)) is not None:
                call = self._claim.call_text(row)
                self._claim.notes.append(f"Both sides fail on the same inputs, such as {call}.")
        except GaveUp:
            self._claim.notes.append("If one side fails on an input, so does the other.")


def _difference(ours: Run, theirs: Run) -> Term:
    """A side without outputs fails or is in a gap on every input."""
    shared = [name for name in ours.outputs if name in theirs.outputs]
    unequal = [negate(build.compare("same", ours.outputs[n], theirs.outputs[n])) for n in shared]
    if ours.fails is theirs.fails:
        return all_of(negate(ours.fails), any_of(*unequal))
    return build.choose(ours.fails, negate(theirs.fails), any_of(theirs.fails, *unequal))


def _agrees(run: Run, values: Mapping[Term, Any], outcome: Outcome) -> bool:
    if isinstance(outcome, Failure) or values[run.fails]:
        return isinstance(outcome, Failure) and bool(values[run.fails])
    modelled = [values[term] for term in run.outputs.values()]
    return len(modelled) == len(outcome) and all(map(same, modelled, outcome))
