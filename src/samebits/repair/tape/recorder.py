"""What a subject calls while it runs the port on one row, to record a trace."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

import numpy as np

from samebits.bits import Array, f32
from samebits.captures.table import Columns
from samebits.repair.model.integers import integer_value
from samebits.repair.model.sites import FormulaRole, Sites
from samebits.repair.model.trees import CONVERSIONS, ArithmeticMode, Candidate, Tree
from samebits.repair.tape.codes import Instruction, Primitive
from samebits.repair.tape.step_pool import NO_MARKS, StepPool
from samebits.repair.tape.store import TraceStore
from samebits.support.errors import BadInput

LONGEST_TRACE = 200_000
"""A candidate may turn a loop of the port's into one that never ends."""
_MOST_TURNS = 1_000_000
"""A fraction of a second, and still enough to fill a cached table."""
_MOST_OPERANDS = 200
"""Of one integer formula in a loop. Every edit of it is computed on them all."""
_START_UP = 0
"""The number of the run in which the port is loaded."""


class Untraceable(BadInput):
    """The subject cannot follow the port, or cannot run its rewritten source."""


class Unwritable(Untraceable):
    """The port's language cannot express a candidate. The message names what it lacks."""


class TooLong(Exception):
    """Raised inside the port, whose subject reports it as that row's failure."""


class Recorded:
    """A value that depends on the candidate. A subject may extend it, as with operators."""

    __slots__ = ("low", "origin", "register", "run", "value")

    run: int
    """Which run of the port made it. Its register means nothing in another."""
    register: int
    value: float
    """Under the candidate that is being traced."""
    low: float
    """What `value` leaves out of an 80-bit result."""
    origin: int | None
    """The formula that gave it, if one did."""


Operand = Recorded | float
"""A plain number is the same under every candidate that passes the guards."""


class Tracer(Protocol):
    def running(self) -> AbstractContextManager[None]:
        """Around many calls of `run`, for whatever each would otherwise set up by itself."""
        return nullcontext()

    def run(self, row: Columns) -> Sequence[Operand]:
        """Run the port on one row and give its outputs. Raises PortFailure if the port fails."""


class TraceRecorder:
    """Each method that computes takes a blank `Recorded`, of the subject's class, to fill in."""

    def __init__(self, sites: Sites) -> None:
        # `fit` uses this module but no recorder, and so need not wait for Numba to load.
        from samebits.repair.tape.formula_machine import run_formula

        self._run_formula = run_formula
        self.store, self.pool = TraceStore(), StepPool(sites)
        self.is_open = True
        """While it is closed, as inside a library's function, nothing may be recorded."""
        self.start_up_length = 0

        self.sources: dict[int, set[int]] = defaultdict(set)
        """By leaf, the formulas whose results it has held."""
        self.foreign: set[int] = set()
        """The leaves that have held a value that is from no formula and is no binary32."""
        self.gaps: dict[int, list[float]] = defaultdict(list)
        """By comparison, how far its sides were apart each time in the last run."""
        self.conversions: list[float] = []
        """The results of the conversions to whole numbers in the last run."""
        self.moduli: set[float] = set()
        """What the port takes remainders by."""
        self.opaque_calls: set[str] = set()
        """The library functions whose insides the search cannot change, by name."""

        self.integer_operands: dict[int, list[dict[int, int]]] | None = None
        """While it is set, each integer formula's operands are collected in it."""

        self._sites = sites
        self._discrete = [each for each in sites.formulas if each.role.is_discrete]
        self._turns = 0
        self._run, self._code, self.register = _START_UP, list[int](), 0
        self._start_up_values: list[Recorded] = []
        self._start_up_parents: dict[int, list[int]] = defaultdict(list)
        self._start_up_used: set[int] = set()
        self._start_up_guarded: set[int] = set()
        self._lenders = {index for formula in sites.formulas for index in formula.borrows}
        self._lent: dict[int, tuple[Operand, ...]] = {}
        self._lows = max((len(each.leaves) for each in sites.formulas), default=0) + 1
        self._leaves = np.zeros(2 * self._lows)
        self.use(sites.written)

    # What a subject calls.

    def evaluate(
        self, index: int, operands: tuple[Operand, ...]
    ) -> tuple[float, Sequence[Operand]]:
        """A formula's value under the current candidate, and the operands for `record_formula`.

        `operands` are the values of the formula's own leaves. Those that it borrows are added.
        """
        formula, leaves = self._sites.formulas[index], self._leaves
        for earlier in formula.borrows:
            operands += self._lent[earlier]
        if index in self._lenders:
            self._lent[index] = operands
        for slot, (leaf, operand) in enumerate(zip(formula.leaves, operands, strict=True)):
            if isinstance(operand, Recorded):
                value = leaves[slot] = operand.value
                if operand.origin is not None:
                    self.sources[leaf].add(operand.origin)
                    continue
            else:
                value = leaves[slot] = operand
            if leaf not in self.foreign and abs(f32(value) - float(value)) > 0:
                self.foreign.add(leaf)
        for slot, operand in enumerate(operands if self._has_lows else (), self._lows):
            leaves[slot] = operand.low if isinstance(operand, Recorded) else 0.0
        if formula.role is FormulaRole.COMPARISON:
            self.gaps[index].append(float(leaves[0]) - float(leaves[1]))
        steps, start = self.pool.steps.data, self._starts[index]
        result = self._run_formula(steps, start, leaves, self._settings, self._work, NO_MARKS)
        if formula.tree.op in CONVERSIONS:
            self.conversions.append(result)
        return result, operands

    def carried_out(self) -> dict[int, Tree]:
        """The discrete formulas that the subject must not run as written, with their trees."""
        trees, wants_all = self._candidate.trees, self.integer_operands is not None
        return {
            each.index: trees[each.index]
            for each in self._discrete
            if trees[each.index] != each.tree or (wants_all and each.role is FormulaRole.INTEGER)
        }

    def evaluate_integer(self, index: int, operands: Sequence[Operand]) -> int:
        """The result is a plain number: each operand that is not gets a guard.

        Raises ArithmeticError or ValueError where the port would fail.
        """
        leaves = {}
        for leaf, operand in zip(self._sites.formulas[index].leaves, operands, strict=True):
            if isinstance(operand, Recorded):
                self.guard(operand, is_test=False)
            leaves[leaf] = int(operand.value if isinstance(operand, Recorded) else operand)
        if self.integer_operands is not None and len(self.integer_operands[index]) < _MOST_OPERANDS:
            self.integer_operands[index].append(leaves)
        return integer_value(self._candidate.trees[index], self._sites, leaves)

    def count_turns(self, turns: int) -> None:
        """For a loop that may record nothing, and that a changed integer could make endless."""
        self._turns += turns
        if self._turns > _MOST_TURNS and self._run != _START_UP:
            raise TooLong(f"one call takes more than {_MOST_TURNS:,} turns of its loops")

    def record_formula(
        self, made: Recorded, index: int, operands: Sequence[Operand], value: float, is_int: bool
    ) -> None:
        instruction = Instruction.INT_FORMULA if is_int else Instruction.FORMULA
        self._record(made, instruction, index, operands, value)
        made.origin, made.low = index, float(self._work[-1]) if self._has_lows else 0.0

    def record_primitive(
        self, made: Recorded, primitive: Primitive, operands: Sequence[Operand], value: float
    ) -> None:
        """An operation outside every formula, which no candidate changes."""
        self._record(made, Instruction.PRIMITIVE, primitive, operands, value)
        if primitive in (Primitive.REMAINDER, Primitive.REMAINDER_TOWARD_ZERO, Primitive.BIT_AND):
            by = operands[1]
            size = abs(float(by.value if isinstance(by, Recorded) else by))
            self.moduli.add(size + 1 if primitive is Primitive.BIT_AND else size)

    def record_call(
        self,
        made: Recorded,
        function: Callable[[Sequence[float]], float],
        operands: Sequence[Operand],
        value: float,
    ) -> None:
        """Any other pure function. The machine calls it back, which is slow, and on one core."""
        self.store.calls.append(function)
        self._record(made, Instruction.CALL, len(self.store.calls) - 1, operands, value)

    def guard(self, recorded: Recorded, *, is_test: bool) -> None:
        """The rest of the trace holds only for candidates that give this very value."""
        if self.is_open:
            self._emit(Instruction.GUARD, 0, (recorded, recorded.value))
            if recorded.run == _START_UP and not is_test:
                self._start_up_guarded.add(recorded.register)

    # What the evaluator calls.

    def use(self, candidate: Candidate, start_up_registers: Array | None = None) -> None:
        """Trace under this candidate, whose start-up leaves those registers."""
        self._candidate, self._settings = candidate, self.pool.settings(candidate)
        self._starts = self._settings[: len(candidate.trees)].astype(np.int64).tolist()
        self._has_lows = ArithmeticMode.X87_VARIABLES in candidate.mode
        self._work = np.zeros(self.pool.work_size)
        if start_up_registers is not None:
            for made in self._start_up_values:
                made.value = float(start_up_registers[made.register])

    def begin(self) -> None:
        self._run, self._code, self.register = self._run + 1, [], self.start_up_length
        self.is_open, self._turns = True, 0
        self.gaps.clear()
        self.conversions.clear()

    def finish(self, results: Sequence[Operand]) -> int:
        """Store the trace of the start-up or of a row, and give where it starts."""
        length = self._emit(Instruction.RESULT, 0, results)
        if self._run == _START_UP:
            self.start_up_length = length
        self.is_open = False
        self.store.registers = max(self.store.registers, length + 1)
        return self.store.code.extend(self._code)

    def start_up_formulas(self) -> tuple[set[int], set[int]]:
        """Those that the rows' results depend on, and those whose values a guard has pinned."""
        return self._upstream(self._start_up_used), self._upstream(self._start_up_guarded)

    def _upstream(self, registers: set[int]) -> set[int]:
        reached = set(registers)
        for register in range(self.start_up_length, -1, -1):
            if register in reached:
                reached.update(self._start_up_parents.get(register, ()))
        origins = (made.origin for made in self._start_up_values if made.register in reached)
        return {origin for origin in origins if origin is not None}

    def _record(
        self, made: Recorded, instruction: int, tag: int, operands: Sequence[Operand], value: float
    ) -> None:
        made.register = self._emit(instruction, tag, operands)
        made.run, made.value, made.low, made.origin = self._run, value, 0.0, None
        if self._run == _START_UP:
            self._start_up_values.append(made)

    def _emit(self, instruction: int, tag: int, operands: Sequence[Operand]) -> int:
        self._code += (instruction, tag, len(operands), *map(self._operand, operands))
        if len(operands) > self.store.operands:
            self.store.operands = len(operands)
        self.register += 1
        if self.register > LONGEST_TRACE:
            raise TooLong(f"one call takes more than {LONGEST_TRACE:,} steps")
        return self.register - 1

    def _operand(self, operand: Operand) -> int:
        if not isinstance(operand, Recorded):
            return self.store.constant(float(operand))
        if self._run == _START_UP:
            self._start_up_parents[self.register].append(operand.register)
        elif operand.run == _START_UP:
            self._start_up_used.add(operand.register)
        elif operand.run != self._run:
            # Kept from an earlier row, in a cache of the port's own.
            return self.store.constant(float(operand.value))
        return operand.register
