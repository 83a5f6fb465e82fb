"""Each way in which two models can differ, and what to tell the user of those left unsettled."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from samebits.proofs import shapes
from samebits.proofs.claim import Claim
from samebits.proofs.sides import SideModel
from samebits.symbolic.build import FALSE, all_of, any_of, choose, negate
from samebits.symbolic.encoding import is_abstracted
from samebits.symbolic.paths import Explorer
from samebits.symbolic.solver import Solver
from samebits.symbolic.terms import Term, subterms

_OPERATIONS = {
    "add": "addition or subtraction",
    "mul": "multiplication",
    "div": "division",
    "sqrt": "square root",
    "convert": "conversion",
    "ite": "choice",
    "quot": "division",
    "rem": "remainder",
}


class Difference(NamedTuple):
    subject: str
    holds: Term
    compared: tuple[Term, ...]
    """The port's term and the original's."""


def differences(claim: Claim, ours: SideModel, theirs: SideModel) -> list[Difference]:
    a, b = ours.summary, theirs.summary
    one_fails = FALSE if a.fails is b.fails else choose(a.fails, negate(b.fails), b.fails)
    found = [Difference("whether it fails", one_fails, (a.fails, b.fails))]
    if claim.compares_exceptions:
        for kind, raised in a.failures.items():
            others = any_of(*(term for other, term in b.failures.items() if other != kind))
            if raised is not b.failures.get(kind):
                found.append(
                    Difference(
                        "which exception is raised", all_of(raised, others), (raised, others)
                    )
                )
    neither_fails = all_of(negate(a.fails), negate(b.fails))
    for got, expected in product(ours.results, theirs.results):
        both = all_of(neither_fails, got.reached, expected.reached)
        positions = claim.pairing(got.shape, expected.shape)
        if positions is None or claim.containers not in (None, (got.shape, expected.shape)):
            found.append(Difference("the result's shape", both, (got.reached, expected.reached)))
            continue
        for name, at, term in zip(expected.shape.names(), positions, expected.terms, strict=True):
            pair = got.terms[at], term
            found.append(
                Difference(f"the output {name}", all_of(both, shapes.unequal(*pair)), pair)
            )
    return found


def left_open(candidates: Sequence[Difference], solver: Solver, explorer: Explorer) -> str:
    """The outputs that normalising did not settle, and the operation that was in the way."""
    unsettled = [each for each in candidates if solver.normalise(each.holds) is not FALSE]
    unsettled = unsettled or list(candidates)
    subjects = ", ".join(dict.fromkeys(each.subject for each in unsettled))
    places = {solver.normalise(term): place for term, place in reversed(explorer.places.items())}
    # Failing an operation that the solver was working on, the first that only one side has.
    suspects = list(solver.last_refined)
    for each in unsettled:
        ours, theirs = (set(subterms([solver.normalise(term)])) for term in each.compared)
        lone = [term for term in ours ^ theirs if term.args]
        suspects += sorted(lone, key=lambda t: (not is_abstracted(t), t not in places, t.serial))
    if not suspects:
        return f"Still open: {subjects}"
    term = suspects[0]
    operation = term.function_name or _OPERATIONS.get(term.op, term.op)
    where = f" at {places[term]}" if term in places else ""
    return f"Still open: {subjects}; the operation left is the {term.sort} {operation}{where}"
