"""Real runs of both sides. Nothing is called a counterexample until it has been through here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from typing import TypedDict

from samebits.ports.symbolic.trials import Failure
from samebits.proofs import shapes
from samebits.proofs.claim import Claim
from samebits.proofs.sides import Outcome, PythonSide
from samebits.proofs.verdicts import Finder
from samebits.support.errors import BadInput
from samebits.support.terminal import progress
from samebits.symbolic.paths import Row
from samebits.symbolic.semantics import evaluate, same
from samebits.symbolic.solver import GaveUp
from samebits.symbolic.terms import Term, subterms

TERM_VALUES = 200_000
"""Terms are evaluated in Python, so each use of them on samples computes at most this many."""
_FIRST_SAMPLES = 50
"""Most wrong ports differ within these, and then the rest need not be run."""
_CALLS_PER_BLOCK = 16_384
"""Enough to hide the cost of starting a library's worker."""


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

    def differs(self, claim: Claim) -> bool:
        """Two failures agree, unless they are Python exceptions of different classes."""
        got, expected = self.got, self.expected
        if isinstance(got, Failure) and isinstance(expected, Failure):
            return self.finished and claim.compares_exceptions and got.error != expected.error
        if isinstance(got, Failure) or isinstance(expected, Failure):
            return self.finished
        positions = claim.pairing(got.shape, expected.shape)
        if positions is None:
            return True
        return not all(map(same, (got.numbers[at] for at in positions), expected.numbers))


class Header(TypedDict):
    """What every verdict states."""

    port: str
    original: str
    provenance: Mapping[str, object]
    domain: Mapping[str, str]
    assumptions: tuple[str, ...]
    samples: int
    notes: tuple[str, ...]


class Differs(Exception):
    def __init__(self, trial: Trial, finder: Finder) -> None:
        self.trial = trial
        self.finder = finder


def try_rows(claim: Claim, rows: Sequence[Row]) -> list[Trial]:
    got = claim.port.run(rows)
    return list(map(Trial, rows, got, claim.original.run(rows[: len(got)])))


class RealRuns:
    """Each method raises `Differs` as soon as the two sides do."""

    def __init__(self, claim: Claim, count: int, seed: int) -> None:
        self.samples: list[Trial] = []
        self._claim = claim
        self._count = count
        self._seed = seed
        self._first_result: Trial | None = None

    def header(self) -> Header:
        claim = self._claim
        notes = list(claim.notes)
        if claim.containers:
            ours, theirs = (shape.text(repeat("_")) for shape in claim.containers)
            notes.append(f"The port returns {ours:.60} and the original {theirs:.60}.")
        same_name = claim.port.name == claim.original.name
        return {
            "port": claim.port.name,
            "original": f"the original {claim.original.name}" if same_name else claim.original.name,
            "provenance": claim.provenance,
            "domain": claim.domain.describe(),
            "assumptions": claim.domain.assumptions,
            "samples": len(self.samples),
            "notes": tuple(notes),
        }

    def replay(self, rows: Sequence[Row], finder: Finder) -> list[Trial]:
        return self._record(try_rows(self._claim, rows), finder)

    def _record(self, trials: list[Trial], finder: Finder) -> list[Trial]:
        for trial in trials:
            self._compare(trial, finder)
            if finder == "sampling" and trial.finished:
                self.samples.append(trial)
        return trials

    def _compare(self, trial: Trial, finder: Finder) -> None:
        claim, returned = self._claim, None
        if not isinstance(trial.got, Failure) and not isinstance(trial.expected, Failure):
            returned = trial.got.shape, trial.expected.shape
        if returned and self._first_result is None:
            self._first_result = trial
            is_alike = shapes.pairing(*returned, any_container=True) is not None
            if is_alike and shapes.pairing(*returned) is None:
                claim.containers = returned
        if trial.differs(claim):
            raise Differs(trial, finder)
        if self._first_result and returned and claim.containers not in (None, returned):
            # The containers depend on the input after all, so they were a difference.
            claim.containers = None
            raise Differs(self._first_result, finder)

    def sample_ordinary(self) -> None:
        claim = self._claim
        rows = claim.domain.ordinary_rows(self._count, self._seed) or [claim.domain.witness]
        first = try_rows(claim, rows[:_FIRST_SAMPLES])
        self._require_outputs(first)
        trials = self._record(first, "sampling")
        if len(trials) == _FIRST_SAMPLES:
            trials += self.replay(rows[_FIRST_SAMPLES:], "sampling")
        if all(trial.failures for trial in trials):
            failure = min(trials[0].failures, key=lambda each: each.is_behaviour)
            raise self._no_result(trials[0], failure)
        if all(isinstance(t.expected, Failure) or not t.expected.numbers for t in trials):
            raise BadInput(f"{claim.original.name} returns no number")

    def _require_outputs(self, trials: Sequence[Trial]) -> None:
        """A side that never gives the outputs that were asked for is a mistake in the request."""
        if isinstance(self._claim.original, PythonSide):
            expected = [each.expected for each in trials if isinstance(each.expected, Failure)]
            if len(expected) == len(trials) > 1:
                raise self._no_result(trials[0], expected[0])
        got = [each.got for each in trials if isinstance(each.got, Failure) and not each.got.error]
        if len(got) == len(trials) and isinstance(self._claim.port, PythonSide):
            raise self._no_result(trials[0], got[0])

    def _no_result(self, trial: Trial, failure: Failure) -> BadInput:
        culprit = "the port" if failure is trial.got else "the original"
        hint = "A parameter is a float unless annotated `int`, or given as --inputs NAME:i32."
        return BadInput(
            f"no sample gave a result on both sides. At {self._claim.call_text(trial.row)}, "
            f"{culprit} {failure.text}",
            hint if failure.error and isinstance(self._claim.original, PythonSide) else None,
        )

    def sample_extremes(self, safe: Term) -> None:
        """Only where a real run is known to end: `2 ** n` may not, for an arbitrary n."""
        ordered = subterms([safe])
        rows = self._claim.domain.extreme_rows(self._count, self._seed)
        affordable = rows[: TERM_VALUES // len(ordered)]
        self.replay([row for row in affordable if evaluate(ordered, row)[safe]], "sampling")

    def sample_named_numbers(self) -> None:
        """Give each input, in turn, each number that the sources name. See `literals`."""
        claim = self._claim
        numbers = [*claim.port.named_numbers(), *claim.original.named_numbers()]
        rows = claim.domain.rows_with(numbers, [trial.row for trial in self.samples], self._seed)
        if rows:
            for trial in try_rows(claim, rows):
                self._compare(trial, "sampling")

    def run_all(self, rows: Iterable[Row], total: int) -> int:
        """Returns how many of the rows met the assumptions."""
        admitted, done = filter(self._claim.domain.admits, rows), 0
        with progress("Running every input", total) as advance:
            while block := list(islice(admitted, _CALLS_PER_BLOCK)):
                done += (size := len(block))
                while block:
                    trials = self.replay(block, "exhaustion")
                    if unfinished := [trial for trial in trials if not trial.finished]:
                        call = self._claim.call_text(unfinished[0].row)
                        raise GaveUp(f"{call} did not finish on both sides")
                    del block[: len(trials)]
                advance(size)
        return done
