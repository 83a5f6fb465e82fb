"""The protocol of a symbolic run, which knows no game and no language.

A run follows all of a function's paths at once. Each path carries a guard, the conditions under
which it is taken; where paths meet, their values merge into choices.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from samebits.support.errors import BadInput
from samebits.symbolic.build import FALSE, TRUE, all_of, any_of, negate
from samebits.symbolic.terms import Range, Scalar, Term

Guard = tuple[Term, ...]
Row = dict[str, Scalar]
"""A plain Python value for each input."""
_ROUNDS_ALWAYS_CHECKED = 16
"""Most loops end by then, and the bound that is reported for them is exact."""


class BranchSide(NamedTuple):
    site: tuple[object, ...]
    """Tells apart the tests at one place, and the calls through which they are reached."""
    place: str
    side: Literal["true", "false", "failing"]


@dataclass
class Summary:
    """What a run learns of a function besides its results.

    The results mean nothing on an input where it fails, or where there is a gap.
    """

    fails: Term = FALSE
    """Where it raises an exception, or the engine faults."""
    failures: dict[str, Term] = field(default_factory=dict)
    """The same inputs, by the kind of the first failure."""
    gaps: dict[str, Term] = field(default_factory=dict)
    """Where the terms do not describe it, by reason. A proof must show that none is reached."""
    branches: dict[BranchSide, Term] = field(default_factory=dict)
    """Where each side of each branch is taken."""
    comparisons: dict[BranchSide, Term] = field(default_factory=dict)
    """The same for each comparison, since one can also decide a result without any branch."""

    @property
    def in_gap(self) -> Term:
        return any_of(*self.gaps.values())

    def reaching(self, guard: Guard, *conditions: Term) -> Term:
        """A guard goes on past a failure, so the inputs that have failed are taken out here."""
        return all_of(*guard, *conditions, negate(self.fails))

    def fail(self, kind: str, guard: Guard, *conditions: Term) -> None:
        if (first := self.reaching(guard, *conditions)) is not FALSE:
            self.failures[kind] = any_of(self.failures.get(kind, FALSE), first)
            self.fails = any_of(self.fails, all_of(*guard, *conditions))

    def leave_out(self, reason: str, guard: Guard, *conditions: Term) -> None:
        self.add_gap(reason, self.reaching(guard, *conditions))

    def add_gap(self, reason: str, reached: Term) -> None:
        if reached is not FALSE:
            self.gaps[reason] = any_of(self.gaps.get(reason, FALSE), reached)

    def note_test(
        self, site: tuple[object, ...], place: str, guard: Guard, condition: Term
    ) -> None:
        self.add_branch(BranchSide(site, place, "true"), self.reaching(guard, condition))
        self.add_branch(BranchSide(site, place, "false"), self.reaching(guard, negate(condition)))

    def note_comparison(
        self, site: tuple[object, ...], place: str, guard: Guard, holds: Term
    ) -> None:
        """Of a comparison in a loop, only the first round that depends on the inputs."""
        true, false = BranchSide(site, place, "true"), BranchSide(site, place, "false")
        if not holds.is_constant and true not in self.comparisons:
            self.comparisons[true] = self.reaching(guard, holds)
            self.comparisons[false] = self.reaching(guard, negate(holds))

    def add_branch(self, side: BranchSide, reached: Term) -> None:
        if reached is not FALSE:
            self.branches[side] = any_of(self.branches.get(side, FALSE), reached)

    def include(self, case: Term, other: "Summary") -> None:
        """Add a run that describes only the inputs of one case, which no earlier one did."""
        self.fails = any_of(self.fails, all_of(case, other.fails))
        for kind, raised in other.failures.items():
            self.failures[kind] = any_of(self.failures.get(kind, FALSE), all_of(case, raised))
        for reason, reached in other.gaps.items():
            self.add_gap(reason, all_of(case, reached))
        for side, reached in other.branches.items():
            self.add_branch(side, all_of(case, reached))
        for side, reached in other.comparisons.items():
            self.comparisons.setdefault(side, all_of(case, reached))


class Oracle(Protocol):
    """Answers under the proof's assumptions. It may err only toward "possible"."""

    def possible(self, condition: Term) -> bool: ...

    def values(self, term: Term, condition: Term, limit: int) -> list[int] | None:
        """All that an integer can be where the condition holds, or None if over `limit`."""


@dataclass
class Explorer:
    """What a run needs from the proof."""

    oracle: Oracle
    unroll: int
    follows_samples: bool = False
    """The oracle answers at once, so it is asked at every test whether a side can be taken."""
    longest_loop: int = 0
    """The most rounds of any loop whose end depends on the inputs."""
    places: dict[Term, str] = field(default_factory=dict)
    """Where each term was first computed, for messages."""

    def enters(self, summary: Summary, guard: Guard, rounds: int, place: str) -> bool:
        """Whether to follow a path into that round of a loop whose end depends on the inputs."""
        # Following an impossible round is harmless, and asking about each one is slow.
        asks = rounds <= _ROUNDS_ALWAYS_CHECKED or rounds > self.unroll or rounds.bit_count() == 1
        if asks and not self.oracle.possible(all_of(*guard)):
            return False
        if rounds > self.unroll:
            summary.leave_out(
                f"{place}: the loop can run more than {self.unroll} times (--unroll)", guard
            )
            return False
        self.longest_loop = max(self.longest_loop, rounds)
        return True


class SymbolicOriginal(Protocol):
    """What a probe's `symbolic()` returns, if the probe can be proved against."""

    def input_ranges(self) -> Mapping[str, Range]:
        """For integer inputs that are stored in less than their field's type: what fits."""

    def is_own_failure(self, error: BadInput) -> bool:
        """Whether a real run's error is the original's behaviour, and not a limit of ours."""

    def run(
        self, inputs: Mapping[str, Term], explorer: Explorer
    ) -> tuple[Summary, dict[str, Term]]:
        """Outputs by field name, each in its field's type. Raises `Unmodelled`, never guesses."""


def shared_length(first: Guard, second: Guard) -> int:
    shared = 0
    while shared < min(len(first), len(second)) and first[shared] is second[shared]:
        shared += 1
    return shared


def join(first: Guard, second: Guard) -> tuple[Term, Guard]:
    """For two disjoint paths: what holds on the first and not the second, and their union."""
    shared = shared_length(first, second)
    ours, theirs = first[shared:], second[shared:]
    either = any_of(all_of(*ours), all_of(*theirs))
    guard = first[:shared] if either is TRUE else (*first[:shared], either)
    if ours and theirs and ours[0] is negate(theirs[0]):
        return ours[0], guard
    return all_of(*ours), guard
