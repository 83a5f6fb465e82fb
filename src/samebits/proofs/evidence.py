"""Real runs of both sides. Nothing is called a counterexample until it has been through here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from samebits.ports.symbolic.trials import Failure
from samebits.proofs.claim import Claim
from samebits.proofs.sides import Outcome
from samebits.proofs.solver import GaveUp
from samebits.proofs.verdicts import Finder
from samebits.support.errors import BadInput
from samebits.support.terminal import progress
from samebits.symbolic.paths import Row
from samebits.symbolic.semantics import evaluate, same
from samebits.symbolic.terms import Term, subterms

TERM_VALUES = 200_000
"""Terms are evaluated in Python, so each use of them on samples computes at most this many."""
_FIRST_SAMPLES = 50
_CALLS_A_BLOCK = 16_384


@dataclass(frozen=True)
class Trial:
    row: Row
    got: Outcome
    expected: Outcome

    @property
    def failures(self) -> list[Failure]:
        return [each for each in (self.got, self.expected) if isinstance(each, Failure)]

    @property
    def finished(self) -> bool:
        return all(failure.is_behaviour for failure in self.failures)

    @property
    def differs(self) -> bool:
        """Two failures agree, whatever their kinds."""
        if self.failures:
            return self.finished and len(self.failures) == 1
        return not all(map(same, self.got, self.expected))


class Differs(Exception):
    def __init__(self, trial: Trial, finder: Finder) -> None:
        self.trial = trial
        self.finder = finder


def try_rows(claim: Claim, rows: Sequence[Row]) -> list[Trial]:
    got = claim.port.run(rows)
    return list(map(Trial, rows, got, claim.original.run(rows[: len(got)])))


class Evidence:
    """Each method raises `Differs` as soon as the two sides do."""

    def __init__(self, claim: Claim, count: int, seed: int) -> None:
        self.samples: list[Trial] = []
        self._claim = claim
        self._count = count
        self._seed = seed

    def header(self) -> dict[str, Any]:
        """What every verdict states."""
        claim = self._claim
        same_name = claim.port.name == claim.original.name
        return {
            "port": claim.port.name,
            "original": f"the original {claim.original.name}" if same_name else claim.original.name,
            "provenance": claim.provenance,
            "domain": claim.domain.describe(),
            "assumptions": claim.domain.assumptions,
            "samples": len(self.samples),
            "notes": tuple(claim.notes),
        }

    def replay(self, rows: Sequence[Row], finder: Finder) -> list[Trial]:
        trials = try_rows(self._claim, rows)
        for trial in trials:
            if trial.differs:
                raise Differs(trial, finder)
            if finder == "sampling" and trial.finished:
                self.samples.append(trial)
        return trials

    def sample_ordinary(self) -> None:
        claim = self._claim
        rows = claim.domain.ordinary_rows(self._count, self._seed) or [claim.domain.witness]
        trials = self.replay(rows[:_FIRST_SAMPLES], "sampling")
        if len(trials) == _FIRST_SAMPLES:
            trials += self.replay(rows[_FIRST_SAMPLES:], "sampling")
        if all(trial.failures for trial in trials):
            first = trials[0]
            failure = min(first.failures, key=lambda each: each.is_behaviour)
            culprit = "the port" if failure is first.got else "the original"
            raise BadInput(
                f"no sample gave a result on both sides. At {claim.call_text(first.row)}, "
                f"{culprit} {failure.text}"
            )

    def sample_extremes(self, safe: Term) -> None:
        """Only where a real run is known to end: `2 ** n` may not, for an arbitrary n."""
        ordered = subterms([safe])
        rows = self._claim.domain.extreme_rows(self._count, self._seed)
        affordable = rows[: TERM_VALUES // len(ordered)]
        self.replay([row for row in affordable if evaluate(ordered, row)[safe]], "sampling")

    def run_all(self, rows: Iterable[Row], total: int) -> int:
        """Returns how many of the rows met the assumptions."""
        admitted, done = filter(self._claim.domain.admits, rows), 0
        with progress("Running every input", total) as advance:
            while block := list(islice(admitted, _CALLS_A_BLOCK)):
                for trial in self.replay(block, "exhaustion"):
                    if not trial.finished:
                        call = self._claim.call_text(trial.row)
                        raise GaveUp(f"{call} did not finish on both sides")
                done += len(block)
                advance(len(block))
        return done
