"""The library call."""

import os
from collections.abc import Mapping, Sequence

from samebits.captures.probe import Probe
from samebits.captures.table import Capture, Samples
from samebits.ports.loading import PortLike, load_named, load_port
from samebits.proofs.attempt import Attempt
from samebits.proofs.claim import Options, state_claim
from samebits.proofs.counterexamples import refutation
from samebits.proofs.evidence import Differs, RealRuns
from samebits.proofs.verdicts import Proof, Undecided
from samebits.support.errors import BadInput
from samebits.symbolic.solver import GaveUp
from samebits.symbolic.terms import Unmodelled


def prove(
    port: PortLike,
    against: PortLike | Probe | Capture,
    *,
    assume: str | Sequence[str] = (),
    finite: bool = False,
    in_range: bool = False,
    exhaustive: bool = False,
    unroll: int = 64,
    budget: float = 60.0,
    rename: Mapping[str, str] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    constants: Mapping[str, object] | None = None,
    count: int = 1000,
    seed: int = 0,
) -> Proof:
    """Decide whether a port gives the same bits as a function or a probe, on every input.

    The answer is `Proved`, `Refuted` with a replayed counterexample, or `Undecided`. `assume`
    holds Python conditions on the inputs; `finite` rules out NaNs and infinities, and `in_range`
    all that is outside a probe's own ranges. `budget` is the solver's time, in seconds.
    """
    if not (1 <= count <= 10_000_000 and seed >= 0 and 1 <= unroll <= 100_000 and budget > 0):
        raise BadInput(
            "count (up to 10,000,000), unroll (up to 100,000) and budget must be positive, "
            "and seed not negative"
        )
    original = load_named(against) if isinstance(against, str) else against
    if isinstance(original, Capture | Samples | os.PathLike):
        raise BadInput(
            "a capture holds only samples, so nothing can be proved against it",
            hint="Name a function or a probe, or use `check`.",
        )
    if hasattr(original, "bind") and not isinstance(original, Probe):
        raise BadInput("the probe is not bound to a binary", hint="Pass probe.bind(QVM_PATH).")
    assumptions = [assume] if isinstance(assume, str) else assume
    options = Options(
        assumptions, finite, in_range, rename or {}, inputs or (), outputs or (), constants or {}
    )
    claim = state_claim(
        load_port(port), original if isinstance(original, Probe) else load_port(original), options
    )
    evidence = RealRuns(claim, count, seed)
    try:
        return Attempt(
            claim, evidence, exhaustive=exhaustive, unroll=unroll, budget=budget
        ).decide()
    except Differs as found:
        return refutation(claim, found, evidence.header())
    except (GaveUp, Unmodelled) as reason:
        return Undecided(**evidence.header(), reason=str(reason))
    except RecursionError:
        return Undecided(**evidence.header(), reason="the code is nested too deeply to follow")
