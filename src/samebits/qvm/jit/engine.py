"""The JIT as an engine for function cases."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from samebits.qvm.cases import Case, Outcome
from samebits.qvm.engines import Engine
from samebits.qvm.image import Image
from samebits.qvm.jit.machine import NativeMachine, Unsupported
from samebits.qvm.profiles import Profile
from samebits.qvm.runner import InterpreterEngine

# With fewer cases, new memory for each costs less than code that notes its every store.
_CASES_WORTH_UNDOING = 32


class JitEngine(Engine):
    """A case that reaches code which no compiler emits is run again by the interpreter."""

    def __init__(self, image: Image, profile: Profile, budget: int) -> None:
        super().__init__(image, profile, budget)
        self._machines: dict[frozenset[int], NativeMachine] = {}
        self._reuses_memory = False
        self.interpreted = 0
        """How many cases were left to the interpreter."""

    @cached_property
    def _interpreter(self) -> InterpreterEngine:
        return InterpreterEngine(self.image, self.profile, self.budget)

    def _fresh_machine(self, supplied: frozenset[int]) -> NativeMachine:
        if machine := self._machines.get(supplied):
            machine.note_changes().reset()
            machine.traps.calls.clear()
            machine.traps.printed.clear()
            return machine
        machine = NativeMachine(
            self.image,
            self.profile,
            lists_traps=True,
            marks_pages=self._reuses_memory,
            supplied=dict.fromkeys(supplied, 0),
        )
        if self._reuses_memory:
            self._machines[supplied] = machine
        return machine

    def prepare(self, cases: Sequence[Case]) -> None:
        self._reuses_memory |= len(cases) >= _CASES_WORTH_UNDOING
        entries = defaultdict(set)
        for case in cases:
            entries[frozenset(case.supplied)].add(case.entry)
        with suppress(Unsupported):
            for supplied, functions in entries.items():
                self._fresh_machine(supplied).program.compile(functions)

    def run(self, case: Case) -> Outcome:
        try:
            return self._run_natively(case)
        except Unsupported:
            self.interpreted += 1
            return self._interpreter.run(case)

    def _run_natively(self, case: Case) -> Outcome:
        machine = self._fresh_machine(frozenset(case.supplied))
        machine.supplied.update(case.supplied)
        memory = machine.memory
        for address, content in case.memory:
            memory.write(address, content)
        returned = machine.call(case.entry, case.args, self.budget)
        contents = {address: memory.read(address, length) for address, length in case.read}
        return Outcome(returned, contents, tuple(machine.traps.calls))
