"""Looking inside an original that samebits runs itself, for where the port first parts from it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from samebits.captures.probe import Probe
from samebits.captures.table import iterate_rows, take_rows
from samebits.compare.samples import as_probe, generate
from samebits.ports.port import Port
from samebits.proofs.claim import Options, state_claim
from samebits.proofs.partings import find_parting
from samebits.repair.explanation import Explanation
from samebits.support.errors import BadInput
from samebits.symbolic.solver import GaveUp
from samebits.symbolic.terms import Unmodelled

_ROWS = 48
"""Enough that several share a path, and that two different values do not agree on all by chance."""


def with_parting(
    explanation: Explanation,
    port: Port,
    original: Probe | Port,
    rename: Mapping[str, str],
    inputs: Sequence[str],
    outputs: Sequence[str],
    seed: int,
) -> Explanation:
    """The rows are generated again, since the samples lack the inputs that the port ignores."""
    errors = (explanation.before if explanation else explanation.after).evidence.ulps
    failing = np.flatnonzero((errors > 0) & (explanation.before.evidence.ulps > 0))
    if not len(failing):
        return explanation
    # The median error goes first. The worst is often an overflow, and the least a rounding.
    failing = failing[np.argsort(errors[failing], kind="stable")][len(failing) // 2 :][:_ROWS]
    with suppress(Unmodelled, GaveUp, BadInput, RecursionError, OverflowError):
        claim = state_claim(port, original, Options((), False, False, rename, (), outputs, {}))
        probe = as_probe(original, inputs=inputs, outputs=outputs, like=port)
        columns = take_rows(generate(probe, inputs, len(errors), seed), failing)
        rows = [dict(zip(columns, row, strict=True)) for row in iterate_rows(columns)]
        return replace(explanation, parting=find_parting(claim, rows))
    return explanation
