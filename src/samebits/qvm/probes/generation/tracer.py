"""Watching one row run: the operands of each comparison, and which inputs they came from."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from samebits.qvm.arithmetic import as_float
from samebits.qvm.faults import Fault
from samebits.qvm.interpreter import Handler, QvmInterpreter
from samebits.qvm.observer import Handling, Observer
from samebits.qvm.opcodes import (
    FIRST_ARGUMENT,
    FLOAT_BRANCHES,
    STACK_EFFECT,
    STORE_BYTES,
    UNSIGNED_BRANCHES,
    Op,
    signed,
)
from samebits.qvm.probes.generation.domains import float_rank
from samebits.qvm.probes.plans import Plan
from samebits.qvm.probes.rows import Row, RowRunner

_LONGEST_FOLLOWED = 4096
"""Bytes of one store or copy. Each costs an entry in a dictionary."""
_VISITS_TRACED = 20
"""Later turns of a loop count for coverage, but are not aimed at."""


class Site(NamedTuple):
    """One execution of a branch or a computed jump."""

    instruction: int
    caller: int
    """The CALL that entered its function, or -1."""
    visit: int


class Decision(NamedTuple):
    op: Op
    a: int
    b: int
    outcome: int
    """1 if a branch was taken, or the target of a jump."""

    @property
    def values(self) -> tuple[float, float]:
        if self.op in FLOAT_BRANCHES:
            return as_float(self.a), as_float(self.b)
        if self.op in UNSIGNED_BRANCHES:
            return self.a, self.b
        return signed(self.a), signed(self.b)

    @property
    def gap(self) -> float:
        """How far the left operand is above the right. NaN if they are unordered."""
        a, b = self.values
        return 0 if a == b else a - b

    @property
    def steps(self) -> int:
        """The same distance in ULPs, or in units for integers."""
        if self.op in FLOAT_BRANCHES:
            return float_rank(self.a) - float_rank(self.b)
        return int(self.gap)


Trace = dict[Site, Decision]


class Tracer(Observer):
    def __init__(self, plan: Plan) -> None:
        self.runner = RowRunner(plan)
        self.interpreter = self.runner.machine.interpreter
        self.interpreter.observers.append(self)
        self.decisions: Trace = {}
        self.outcomes: set[tuple[int, int]] = set()
        """The (instruction, outcome) pairs of the last run."""
        self._visits: Counter[tuple[int, int]] = Counter()

    def trace(self, row: Row) -> Trace:
        """Raises the row's Fault, if it has one."""
        self.decisions, self.outcomes = {}, set()
        self._visits.clear()
        self.runner.run(row)
        return self.decisions

    def branched(self, op: Op, a: int, b: int, taken: bool) -> None:
        self._decided(Decision(op, a, b, taken))

    def jumped(self, target: int) -> None:
        if self.interpreter.image.ops[self.interpreter.instruction - 1] != Op.CONST:
            self._decided(Decision(Op.JUMP, 0, 0, target))

    def _decided(self, decision: Decision) -> Site | None:
        run = self.interpreter
        place = run.instruction, run.frames[-1].call if run.frames else -1
        self.outcomes.add((run.instruction, decision.outcome))
        visit = self._visits[place]
        if visit >= _VISITS_TRACED:
            return None
        self._visits[place] = visit + 1
        site = Site(*place, visit)
        self.decisions[site] = decision
        return site


class Flows(Observer):
    """Carries a set of sources, as a bit mask, along with every word. Control flow adds none."""

    def __init__(self, interpreter: QvmInterpreter) -> None:
        self.memory: dict[int, int] = {}
        self.stack: list[int] = []
        self.results: dict[int, int] = {}
        """The sources of what a supplied callee returns, by call target."""
        self.current = 0
        """The sources of what the current instruction produces."""
        self._interpreter = interpreter
        interpreter.observers.append(self)
        interpreter.wrap_handlers(self._wrap)

    def _wrap(self, op: Op, handler: Handler) -> Handler:
        popped = 0 if op == Op.LEAVE else STACK_EFFECT[op][0]
        stack, words = self.stack, self._interpreter.stack

        def execute(operand: int) -> None:
            masks = [stack.pop() for _ in range(popped)][::-1]
            self.current = self.produce(op, masks) if masks else 0
            handler(operand)
            if len(stack) < len(words):
                stack.append(self.current)

        return execute

    def produce(self, op: Op, masks: list[int]) -> int:
        """The sources of the result of an instruction about to pop words with these sources."""
        return masks[-1] if op in STORE_BYTES else masks[0] | masks[-1]

    def reading(self, address: int, length: int) -> None:
        for byte in range(address, address + length):
            self.current |= self.memory.get(byte, 0)

    def writing(self, address: int, content: bytes) -> None:
        if self._interpreter.running:
            span = range(address, address + min(len(content), _LONGEST_FOLLOWED))
            self.memory |= dict.fromkeys(span, self.current)

    def copying(self, destination: int, source: int, content: bytes) -> None:
        offsets = range(min(len(content), _LONGEST_FOLLOWED))
        self.memory |= {destination + at: self.memory.get(source + at, 0) for at in offsets}

    def calling(self, target: int, handling: Handling) -> None:
        run = self._interpreter
        if target in self.results:
            self.current = self.results[target]
        elif target < 0 or handling == "supplied":
            count = run.image.argument_count(run.instruction)
            self.reading(run.stack_pointer + FIRST_ARGUMENT, 4 * count)


class SourceTracer(Tracer):
    """Slower, and also tells which inputs each decision's operands were computed from."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self._plan = plan
        self._flows = Flows(self.interpreter)
        self._sources: dict[Site, int] = {}

    def sources(self, row: Row) -> dict[Site, int]:
        """For each site, a bit mask of input positions."""
        flows = self._flows
        flows.memory.clear()
        flows.stack[:] = [0] * len(self._plan.stack)
        for position, cell in enumerate(self._plan.inputs):
            if cell.kind == "memory":
                flows.memory |= dict.fromkeys(range(cell.at, cell.at + cell.width), 1 << position)
            elif cell.kind == "operand":
                flows.stack[cell.at] = 1 << position
            else:
                flows.results[cell.at] = 1 << position
        self._sources = {}
        with suppress(Fault):
            self.trace(row)
        return self._sources

    def _decided(self, decision: Decision) -> Site | None:
        if site := super()._decided(decision):
            self._sources[site] = self._flows.current
        return site
