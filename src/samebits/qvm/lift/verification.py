"""Checking lifted code against the interpreter, on generated cases."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from samebits.emit.languages import Language
from samebits.qvm.analysis.names import Names
from samebits.qvm.arithmetic import is_nan
from samebits.qvm.cases import Case, Outcome
from samebits.qvm.faults import DEFAULT_BUDGET
from samebits.qvm.image import Image
from samebits.qvm.lift.engines import ENGINES
from samebits.qvm.lift.functions import most_passed
from samebits.qvm.probes.draft_cases import function_cases
from samebits.qvm.profiles import DEFAULT, Profile
from samebits.qvm.runner import Result, case_profile, run_cases
from samebits.qvm.trap_tables import trap_number
from samebits.qvm.traps import TrapCall
from samebits.support.terminal import progress

_ANY_NAN = 0x7FC0_0000


@dataclass(frozen=True)
class Verification:
    """Of one function. Matching on samples is not a proof."""

    entry: int
    total: int
    other_nans: int
    """Cases that differ only in which NaN a word holds, which a compiler is free to choose."""
    failures: tuple[Result, ...]

    @property
    def exact(self) -> int:
        return self.total - self.other_nans - len(self.failures)

    def to_json(self) -> dict[str, object]:
        first = self.failures[0] if self.failures else None
        return {
            "entry": self.entry,
            "exact": self.exact,
            "total": self.total,
            "other_nans": self.other_nans,
            "first_failure": first and {"case": first.case.to_json(), "got": first.to_json()},
        }


def verify(
    image: Image,
    entries: Iterable[int],
    language: Language,
    names: Names,
    *,
    count: int,
    profile: Profile = DEFAULT,
    seed: int = 0,
    whole_frames: bool = False,
) -> list[Verification]:
    profile = case_profile(profile)
    entries, generated = list(entries), list[Case]()
    with progress("Generating cases", len(entries)) as advance:
        for entry in entries:
            generated += function_cases(image, entry, count, seed=seed)
            advance(1)
    cases = _with_expectations(image, generated, profile)
    engine = ENGINES[language](
        image, profile, DEFAULT_BUDGET, names=names, whole_frames=whole_frames
    )
    results: dict[int, list[Result]] = {entry: [] for entry in entries}
    for result in run_cases(image, cases, engine=engine):
        results[result.case.entry].append(result)
    return [_summary(entry, each) for entry, each in results.items()]


def _with_expectations(image: Image, cases: Iterable[Case], profile: Profile) -> Iterator[Case]:
    """The cases that the interpreter finishes, expecting what it gave.

    A case lists one word even for a trap that takes none. That word is whatever lay on the stack,
    and lifted code gives 0.
    """
    bare = _traps_without_arguments(image)
    for result in run_cases(image, cases, profile=profile):
        if outcome := result.outcome:
            traps = (TrapCall(n, (0,) if n in bare else args) for n, args in outcome.traps)
            yield replace(result.case, expect=replace(outcome, traps=tuple(traps)).to_json())


def _traps_without_arguments(image: Image) -> set[int]:
    given = most_passed(image)
    return {trap_number(target) for target, count in given.items() if target < 0 and not count}


def _summary(entry: int, results: list[Result]) -> Verification:
    different = [result for result in results if not result.same]
    failures = tuple(result for result in different if not differs_only_in_nans(result))
    return Verification(entry, len(results), len(different) - len(failures), failures)


def differs_only_in_nans(result: Result) -> bool:
    expect = result.case.expect
    if not (result.outcome and expect):
        return False
    expected = Outcome(
        expect["return"],
        {int(address): bytes.fromhex(content) for address, content in expect["memory"].items()},
        tuple(TrapCall(trap["number"], tuple(trap["args"])) for trap in expect["traps"]),
    )
    return _with_one_nan(result.outcome) == _with_one_nan(expected)


def _with_one_nan(outcome: Outcome) -> Outcome:
    """Only a NaN that arithmetic can have made counts: a small negative integer is a NaN too."""

    def word(value: int) -> int:
        return _ANY_NAN if is_nan(value) and -value & 0xFFFF_FFFF > 0xFFFF else value

    def words(content: bytes) -> bytes:
        whole = np.frombuffer(content, "<u4", len(content) // 4).tolist()
        return np.array(list(map(word, whole)), "<u4").tobytes() + content[4 * len(whole) :]

    return Outcome(
        None if outcome.returned is None else word(outcome.returned),
        {address: words(content) for address, content in outcome.memory.items()},
        tuple(TrapCall(number, tuple(map(word, args))) for number, args in outcome.traps),
    )
