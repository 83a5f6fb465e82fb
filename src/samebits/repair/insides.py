"""Looking inside an original that samebits runs itself, for where the port first parts from it."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from samebits.bits import Array
from samebits.captures.probe import Probe
from samebits.captures.table import iterate_rows, take_rows
from samebits.compare.samples import as_probe, generate
from samebits.compare.verdict import Verdict
from samebits.ports.port import Port
from samebits.proofs.claim import Claim, Options, state_claim
from samebits.proofs.partings import count_unshared, find_parting
from samebits.repair.explanation import Explanation
from samebits.support.errors import BadInput
from samebits.symbolic.paths import Row
from samebits.symbolic.solver import GaveUp
from samebits.symbolic.terms import Unmodelled

_ROWS = 48
"""Enough that several share a path, and that two different values do not agree on all by chance."""
_NOT_FOLLOWED = (Unmodelled, GaveUp, BadInput, RecursionError, OverflowError)


@dataclass(frozen=True)
class InsideView:
    original: Probe | Port
    rename: Mapping[str, str]
    inputs: Sequence[str]
    outputs: Sequence[str]
    seed: int

    def claim(self, port: Port) -> Claim:
        options = Options((), False, False, self.rename, (), self.outputs, {})
        return state_claim(port, self.original, options)

    def rows(self, port: Port, count: int, places: Array) -> list[Row]:
        """They are generated again, since the samples lack the inputs that the port ignores."""
        probe = as_probe(self.original, inputs=self.inputs, outputs=self.outputs, like=port)
        columns = take_rows(generate(probe, self.inputs, count, self.seed), places)
        return [dict(zip(columns, row, strict=True)) for row in iterate_rows(columns)]

    def with_parting(self, explanation: Explanation, port: Port) -> Explanation:
        errors = (explanation.before if explanation else explanation.after).evidence.ulps
        failing = _typical_failures(errors * (explanation.before.evidence.ulps > 0))
        if not len(failing):
            return explanation
        with suppress(*_NOT_FOLLOWED):
            claim = self.claim(port)
            return replace(
                explanation, parting=find_parting(claim, self.rows(port, len(errors), failing))
            )
        return explanation

    def distance(self, before: Verdict) -> Callable[[Port], float]:
        """Counts the values that a port and the original do not share."""
        typical, rows = _typical_failures(before.evidence.ulps), list[Row]()

        def count(port: Port) -> float:
            with suppress(*_NOT_FOLLOWED):
                rows[:] = rows or self.rows(port, before.total, typical)
                return count_unshared(self.claim(port), rows)
            return math.inf

        return count


def _typical_failures(errors: Array) -> Array:
    """The median error goes first. The worst is often an overflow, and the least a rounding."""
    failing = np.flatnonzero(errors)
    return failing[np.argsort(errors[failing], kind="stable")][len(failing) // 2 :][:_ROWS]
