"""An input for each side of each branch, on which a model can be held to the real function.

Samples seldom reach the rare paths, and a rare path is where a wrong model would go unnoticed. A
symbolic run notes the condition for reaching each side of each test. Inputs that are already known
cover most of them, and the solver is asked only for the rest.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress

from samebits.bits import WordType
from samebits.captures.probe import Field
from samebits.ports.python import PythonPort
from samebits.proofs.domain import Domain
from samebits.proofs.sides import PythonSide
from samebits.symbolic.build import all_of, negate
from samebits.symbolic.paths import BranchSide, Explorer, Row
from samebits.symbolic.semantics import evaluate
from samebits.symbolic.solver import GaveUp, Solver
from samebits.symbolic.terms import Term, Unmodelled, subterms

_EXAMPLES = 32
"""Enough ordinary rows for the solver to blend its answers with."""
_UNROLLED = 8
"""A loop's branches are nearly always reached within its first rounds."""


def witnesses(
    branches: Mapping[BranchSide, Term],
    known: Iterable[Row],
    find: Callable[[BranchSide, Term], Row | None],
) -> Iterator[Row]:
    """Further rows, until each side is reached by one of them, or `find` has none for it."""
    pending = dict(branches)

    def strike_off(rows: Iterable[Row]) -> None:
        ordered = subterms(pending.values())
        for row in rows:
            values = evaluate(ordered, row)
            if reached := [side for side, condition in pending.items() if values[condition]]:
                for side in reached:
                    del pending[side]
                ordered = subterms(pending.values())

    strike_off(known)
    while pending:
        side = next(iter(pending))
        if (row := find(side, pending.pop(side))) is not None:
            yield row
            strike_off([row])


def branch_inputs(
    port: PythonPort,
    types: Mapping[str, WordType],
    seconds: float,
    constants: Mapping[str, object] | None = None,
) -> list[Row]:
    """Inputs, by parameter, for each side of each branch and each exception that is found in time.

    None of them leads to something that is not modelled, so a real run on each one ends.
    """
    domain = Domain([Field(name, word_type) for name, word_type in types.items()], {}, [], {})
    solver = Solver(domain.variables.values(), domain.assumption, time.monotonic() + seconds)
    solver.examples = domain.ordinary_rows(_EXAMPLES, seed=0)
    side = PythonSide(port, {name: name for name in types}, {}, constants or {})
    try:
        summary = side.run_symbolically(domain.variables, Explorer(solver, _UNROLLED)).summary
    except (GaveUp, Unmodelled, RecursionError):
        return []
    modelled = negate(summary.in_gap)
    branches = {side: all_of(reached, modelled) for side, reached in summary.branches.items()}
    rows: list[Row] = []
    # The quick search goes first for every side, so that one hard side cannot starve the others.
    for refine in (False, True):

        def find(side: BranchSide, condition: Term, refine: bool = refine) -> Row | None:
            with suppress(GaveUp):
                return solver.find(condition, refine=refine)
            return None

        rows += witnesses(branches, list(rows), find)
    return rows
