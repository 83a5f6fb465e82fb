"""The one case runner, whatever the engine."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from samebits.qvm.cases import Case, Outcome
from samebits.qvm.dependence import Dependence, find_dependence
from samebits.qvm.engines import Engine, find_engine
from samebits.qvm.faults import DEFAULT_BUDGET, Fault
from samebits.qvm.image import Image
from samebits.qvm.machine import Machine, StandIn
from samebits.qvm.memory import word_of
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.qvm.profiles import DEFAULT, Profile, find_profile
from samebits.support.errors import BadInput

_BATCH = 4096
"""Cases that a compiling engine sees at once, so that it builds seldom."""
_MOST_ARGUMENTS = (DEFAULT.entry_frame - FIRST_ARGUMENT) // 4


@dataclass(frozen=True)
class Result:
    case: Case
    outcome: Outcome | None
    fault: Fault | None = None
    dependence: Dependence | None = None
    """Only the interpreter looks for one."""

    @property
    def differences(self) -> list[str]:
        """Where the outcome is not what the case expects."""
        if self.outcome is None:
            return []
        got = self.outcome.to_json()
        return [
            _difference(key, got[key], expected)
            for key, expected in (self.case.expect or {}).items()
            if got[key] != expected
        ]

    @property
    def same(self) -> bool:
        return self.outcome is not None and not self.differences

    def to_json(self) -> dict[str, object]:
        if self.outcome is None:
            return {"name": self.case.name, "error": str(self.fault)}
        record = {"name": self.case.name, **self.outcome.to_json()}
        if differences := self.differences:
            record["differences"] = differences
        if self.dependence:
            record["depends_on"] = self.dependence.to_json()
        return record


def _difference(key: str, got: Any, expected: Any) -> str:
    if key == "memory" and got.keys() == expected.keys():
        start = next(start for start in got if got[start] != expected[start])
        ours, theirs = got[start], expected[start]
        at = next(
            at for at in range(0, len(ours) + 9, 8) if ours[at : at + 8] != theirs[at : at + 8]
        )
        key, got, expected = f"memory at {start}+{at // 2}", ours[at : at + 8], theirs[at : at + 8]
    elif key == "memory":
        key, got, expected = "memory ranges", list(got), list(expected)
    elif key == "traps":
        pairs = zip([*got, None], [*expected, None], strict=False)
        at, (got, expected) = next(item for item in enumerate(pairs) if item[1][0] != item[1][1])
        key = f"trap call {at + 1}"
    return f"{key}: got {got}, expected {expected}"


class InterpreterEngine(Engine):
    def __init__(
        self,
        image: Image,
        profile: Profile,
        budget: int | None = None,
        *,
        strict: bool = False,
        supplied: Mapping[int, StandIn] | None = None,
    ) -> None:
        super().__init__(image, profile, budget or DEFAULT_BUDGET)
        self.machine = Machine(image, profile=profile, budget=budget, strict=strict)
        # As words, because 0, 0.0 and -0.0 are equal numbers.
        self._supplied = {
            target: how if how is None or callable(how) else word_of(how)
            for target, how in (supplied or {}).items()
        }
        self._standing_in: dict[int, StandIn] = {}
        self._others: dict[str, InterpreterEngine] = {}

    def run(self, case: Case) -> Outcome:
        machine = self.machine
        machine.reset()
        self._stand_in({**self._supplied, **case.supplied})
        for address, content in case.memory:
            machine.memory.write(address, content)
        returned = machine.call(case.entry, *case.args)
        memory = {address: machine.memory.read(address, length) for address, length in case.read}
        return Outcome(returned, memory, tuple(machine.interpreter.traps.calls))

    def _stand_in(self, wanted: dict[int, StandIn]) -> None:
        if wanted != self._standing_in:
            for target in self._standing_in:
                self.machine.evaluate(target)
            for target, stand_in in wanted.items():
                self.machine.supply(target, stand_in)
            self._standing_in = wanted

    def dependence(self, case: Case, outcome: Outcome) -> Dependence | None:
        """Of the run that has just ended."""

        def rerun(profile: Profile) -> Outcome:
            if profile.name not in self._others:
                self._others[profile.name] = InterpreterEngine(
                    self.image, profile, self.budget, supplied=self._supplied
                )
            return self._others[profile.name].run(case)

        return find_dependence(self.profile, self.machine.interpreter.edges, outcome, rerun)


def case_profile(profile: str | Profile) -> Profile:
    """A case's addresses are those of ioquake3's memory and entry, whichever engine is modelled."""
    return replace(
        find_profile(profile), entry_frame=DEFAULT.entry_frame, spare_memory=DEFAULT.spare_memory
    )


def run_cases(
    image: Image,
    cases: Iterable[Case],
    *,
    engine: str | Engine = "interpreter",
    profile: str | Profile = "default",
    budget: int | None = None,
) -> Iterator[Result]:
    """A fault ends its own case only. A case that cannot be set up is bad input."""
    if isinstance(engine, str):
        engine = find_engine(engine)(image, case_profile(profile), budget or DEFAULT_BUDGET)
    remaining = iter(cases)
    while batch := list(islice(remaining, _BATCH)):
        _check(batch, engine)
        engine.prepare(batch)
        for case in batch:
            yield _run(engine, case)


def _run(engine: Engine, case: Case) -> Result:
    try:
        outcome = engine.run(case)
    except Fault as fault:
        return Result(case, None, fault)
    if isinstance(engine, InterpreterEngine):
        return Result(case, outcome, dependence=engine.dependence(case, outcome))
    return Result(case, outcome)


def _check(cases: Sequence[Case], engine: Engine) -> None:
    size = engine.image.memory_size(engine.profile)
    for case in cases:
        try:
            engine.image.require_entry(case.entry)
            if len(case.args) > _MOST_ARGUMENTS:
                raise BadInput(f"an engine passes at most {_MOST_ARGUMENTS} arguments")
            written = ((address, len(content)) for address, content in case.memory)
            for address, length in (*written, *case.read):
                if address + length > size:
                    raise BadInput(f"{length} bytes at {address} are outside the {size} of memory")
            functions = [engine.image.require_entry(each) for each in case.supplied if each >= 0]
            if functions and not isinstance(engine, InterpreterEngine):
                raise BadInput("only the interpreter can supply a function's result")
        except BadInput as error:
            raise BadInput(f"case {case.name}: {error.message}", error.hint) from None
