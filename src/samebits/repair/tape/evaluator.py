"""Scoring candidates on rows, in batches, on every core.

A row's *cost* is 0 if the candidate gives the original's words, and otherwise grows with the
logarithm of the distance in ULPs. So getting closer counts, and no single wild row drowns the rest.
"""

import ctypes
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.bits.narrowing import widen
from samebits.captures.table import Columns, Samples, join_rows, row_count, take_rows
from samebits.ports.port import PortFailure
from samebits.repair.budget import Budget
from samebits.repair.model.sites import Sites
from samebits.repair.model.trees import Candidate, Tree
from samebits.repair.tape.batch import CandidateBatch
from samebits.repair.tape.codes import Outcome
from samebits.repair.tape.machine import run_candidates
from samebits.repair.tape.recorder import Operand, Recorded, Tracer, TraceRecorder
from samebits.repair.tape.step_pool import NO_MARKS, Marks
from samebits.support.cores import thread_count

_ZERO_SIGN_COST = 2**-10
"""Far less than one ULP costs, so that the sign of a zero never outweighs a real error."""
_STEPS_WORTH_A_THREAD = 400_000
"""A few milliseconds of work, which is what starting the threads takes."""
_STEPS_BETWEEN_CHECKS = 5_000_000
"""The machine cannot be interrupted, so it is given at most a few tenths of a second at once."""
# Effort is counted in the machine's instructions. These convert the work done in Python.
_EFFORT_PER_TRACED_STEP, _EFFORT_PER_CANDIDATE, _EFFORT_PER_PYTHON_CALL = 400, 1500, 300
_NO_ROWS = np.zeros(0, np.int64)


class BatchResult(NamedTuple):
    costs: Array
    """By candidate and row. -1 for a row that no trace covers."""
    outcomes: Array
    rows_run: Array
    efforts: Array
    outputs: Array
    """By candidate, row and column. Only the last candidate's, unless all were asked for."""
    registers: Array


class _Column(NamedTuple):
    """One number that the machine compares."""

    output: int
    bits: int
    """Of a float, its significant bits: 24 or 53. Of an integer, minus its width."""
    is_signed: bool = False

    def wrapped(self, value: int) -> int:
        low = -(1 << -self.bits - 1) if self.is_signed else 0
        return (value - low) % (1 << -self.bits) + low


def _columns(expected: Columns) -> Iterator[_Column]:
    for output, values in enumerate(expected.values()):
        if values.dtype.kind == "f":
            yield _Column(output, 24 if values.dtype == np.float32 else 53)
        else:
            yield _Column(output, -8 * values.itemsize, values.dtype.kind == "i")
            if values.itemsize == 8:
                # The machine's numbers hold only the top of such a word.
                yield _Column(output, -32)


class Evaluator:
    def __init__(
        self,
        sites: Sites,
        load_tracer: Callable[[TraceRecorder, Sequence[str]], Tracer],
        like: Samples,
        budget: Budget,
        *,
        ignore_zero_sign: bool,
    ) -> None:
        self.budget = budget
        self._columns = list(_columns(like.expected))
        self.bits = np.array([column.bits for column in self._columns])
        self._zero_sign_cost = 0.0 if ignore_zero_sign else _ZERO_SIGN_COST
        self.inputs = take_rows(like.inputs, slice(0))
        self.expected = np.zeros((0, len(self.bits)))
        self.effort = 0
        self.last_failure = "a row cannot be traced"
        self._discrete = np.flatnonzero([each.role.is_discrete for each in sites.formulas])
        self.recorder = TraceRecorder(sites)
        self.store, self.pool = self.recorder.store, self.recorder.pool
        with budget.paused():
            self._compile_machine()
        self._tracer = load_tracer(self.recorder, list(like.expected))
        self.recorder.finish(())

    def _compile_machine(self) -> None:
        nothing = CandidateBatch.of_patches(np.zeros(0), [])
        self._run_part(
            nothing, _NO_ROWS, _NO_ROWS, np.zeros(0), np.inf, NO_MARKS, keep_outputs=False
        )

    @property
    def trace_length(self) -> int:
        """The instructions of the longest row."""
        return self.store.registers - self.recorder.start_up_length

    def add_rows(self, inputs: Columns, expected: Columns | None = None) -> Array:
        """Give the new rows' numbers. They are traced when first needed."""
        first, count = len(self.expected), row_count(expected or inputs)
        added = np.zeros((count, len(self.bits)))
        for place, column in enumerate(self._columns) if expected else ():
            values = list((expected or {}).values())[column.output]
            added[:, place] = widen(
                values.astype(np.uint32) if column[1:] == (-32, False) else values
            )
        self.inputs = join_rows([self.inputs, inputs])
        self.expected = np.concatenate([self.expected, added])
        return np.arange(first, first + count)

    def narrowed(self, outputs: Array) -> Array:
        """Outputs as their columns would hold them."""
        with np.errstate(all="ignore"):
            floats = np.where(self.bits == 24, outputs.astype(np.float32), outputs)
            # The remainder of a small negative number by 2**64 would lose its low bits.
            wholes = np.where(self.bits < -32, outputs, np.trunc(outputs) % 2.0**-self.bits)
            return np.where(self.bits < 0, np.trunc(wholes), floats)

    def distances(self, outputs: Array, rows: Array) -> Array:
        """From the expected values, by row and column. Infinite if only one is a number."""
        ours, theirs = self.narrowed(outputs), self.narrowed(self.expected[rows])
        with np.errstate(all="ignore"):
            gaps = np.nan_to_num(np.abs(ours - theirs), nan=np.inf, posinf=np.inf)
            gaps = np.where(self.bits < 0, np.minimum(gaps, np.abs(2.0**-self.bits - gaps)), gaps)
        return np.where((ours == theirs) | (np.isnan(ours) & np.isnan(theirs)), 0, gaps)

    def oldest_traces(self, batch: CandidateBatch) -> Array:
        return self.store.oldest(batch.base[self._discrete].tobytes(), len(self.expected))

    def alone(self, candidate: Candidate) -> CandidateBatch:
        return CandidateBatch.alone(self.pool.settings(candidate))

    def with_values(self, candidate: Candidate, literals: Array, values: Array) -> CandidateBatch:
        """Copies of a candidate, in each of which one literal has another value."""
        slots = self.pool.literal_slot(0) + literals
        return CandidateBatch.of_single_changes(self.pool.settings(candidate), slots, values)

    def run(
        self,
        batch: CandidateBatch,
        rows: Array,
        baseline: Array | None = None,
        margin: float = np.inf,
        marks: Array = NO_MARKS,
        *,
        keep_outputs: bool = False,
    ) -> BatchResult:
        """Run on the traces that there are. `machine.run_candidates` explains the arguments."""
        oldest, calls_before = self.oldest_traces(batch), self.pool.python_calls
        against = np.zeros(len(rows)) if baseline is None else baseline
        steps = len(batch) * len(rows) * self.store.registers
        calls_python = self.store.calls or self.pool.calls_python
        threads = 1 if calls_python else 1 + steps // _STEPS_WORTH_A_THREAD
        threads = min(threads, thread_count(None)) if threads > 1 else 1
        # Several parts to a thread, since some candidates are dropped much sooner than others.
        parts = min(len(batch), max(steps // _STEPS_BETWEEN_CHECKS, 4 * threads - 4) + 1)

        def run_part(part: CandidateBatch) -> BatchResult:
            self.budget.check()
            return self._run_part(
                part, oldest, rows, against, margin, marks, keep_outputs=keep_outputs
            )

        if parts <= 1:
            result = run_part(batch)
        else:
            with ThreadPoolExecutor(threads) as workers:
                results = list(workers.map(run_part, batch.split(parts)))
            result = BatchResult._make(np.concatenate(each) for each in zip(*results, strict=True))
        if len(self._discrete) and len(batch.slots):
            # These ran on the traces of another program, which say nothing about them.
            strangers = batch.totals(np.isin(batch.slots, self._discrete)) > 0
            result.outcomes[strangers], result.rows_run[strangers] = Outcome.UNTRACED, 0
            if keep_outputs:
                result.outputs[strangers] = np.nan
        self.effort += int(result.efforts.sum()) + len(batch) * _EFFORT_PER_CANDIDATE
        self.effort += (self.pool.python_calls - calls_before) * _EFFORT_PER_PYTHON_CALL
        return result

    def _run_part(
        self,
        batch: CandidateBatch,
        oldest: Array,
        rows: Array,
        baseline: Array,
        margin: float,
        marks: Array,
        *,
        keep_outputs: bool,
    ) -> BatchResult:
        store, count = self.store, len(batch)
        costs, summary = np.zeros((count, len(rows))), np.zeros((3, count), np.int64)
        outputs = np.full((count if keep_outputs else 1, len(rows), len(self.bits)), np.nan)
        registers = np.zeros(2 * store.registers)
        run_candidates(
            store.code.data, store.constants.data, store.traces.data, oldest,
            self.pool.steps.data, ctypes.cast(store.callback, ctypes.c_void_p).value or 0,
            self.expected, self.bits, self._zero_sign_cost, np.ascontiguousarray(rows, np.int64),
            batch.base, batch.base.copy(), batch.offsets, batch.slots, batch.values,
            np.ascontiguousarray(baseline), float(margin),
            registers, np.zeros(2 * store.operands), np.zeros(self.pool.work_size), marks,
            outputs, costs, summary,
        )  # fmt: skip
        return BatchResult(costs, summary[0], summary[1], summary[2], outputs, registers)

    @contextmanager
    def using(self, candidate: Candidate) -> Iterator[None]:
        """Inside, `record` traces under this candidate."""
        self.recorder.use(candidate, self.run(self.alone(candidate), _NO_ROWS).registers)
        with self._tracer.running():
            yield

    def record(self, row: Columns) -> int | None:
        """Trace one row, and give where the trace starts. None if the port fails on it."""
        self.budget.check()
        recorder = self.recorder
        recorder.begin()
        try:
            return recorder.finish(self._results(self._tracer.run(row)))
        except PortFailure as failure:
            self.last_failure = failure.what
            return None
        finally:
            recorder.is_open = False
            steps = recorder.register - recorder.start_up_length
            self.effort += _EFFORT_PER_TRACED_STEP * (steps + 10)

    def _results(self, outputs: Sequence[Operand]) -> list[Operand]:
        """A huge integer is wrapped here, since a register would lose its low bits."""
        results = []
        for column in self._columns:
            value = outputs[column.output]
            is_plain_int = not isinstance(value, Recorded) and isinstance(value, int | np.integer)
            is_wrapped = is_plain_int and column.bits < 0
            results.append(column.wrapped(int(value)) if is_wrapped else value)  # type: ignore[arg-type]
        return results

    def trace(self, candidate: Candidate, rows: Sequence[int]) -> list[int]:
        """Trace these rows under a candidate, and give those on which the port failed."""
        with self.using(candidate):
            failed, oldest = [], self.oldest_traces(self.alone(candidate))
            for row in rows:
                if (start := self.record(take_rows(self.inputs, slice(row, row + 1)))) is None:
                    failed.append(row)
                else:
                    self.store.file_under(oldest, row, start)
        return failed

    def integer_operands(
        self, candidate: Candidate, rows: Sequence[int]
    ) -> dict[int, list[dict[int, int]]]:
        """By integer formula, the values of its leaves, each time that it ran on these rows."""
        found = self.recorder.integer_operands = defaultdict[int, list[dict[int, int]]](list)
        try:
            with self.scratch():
                self.trace(candidate, rows)
        finally:
            self.recorder.integer_operands = None
        return found

    def costs(
        self,
        candidate: Candidate,
        rows: Array,
        baseline: Array | None = None,
        margin: float = np.inf,
    ) -> Array | None:
        """Each row's cost, tracing where needed. None if the candidate is hopeless or fails."""
        traced: set[int] = set()
        while True:
            result = self.run(self.alone(candidate), rows, baseline, margin)
            if result.outcomes[0] != Outcome.UNTRACED:
                return result.costs[0] if result.outcomes[0] == Outcome.FINISHED else None
            missing = rows[result.costs[0] < 0].tolist()
            if not traced.isdisjoint(missing) or self.trace(candidate, missing):
                return None
            traced.update(missing)

    def outputs(self, candidate: Candidate, rows: Array, marks: Array = NO_MARKS) -> Array:
        """By row and column, before narrowing. NaN where the port fails."""
        outputs = np.full((len(rows), len(self.bits)), np.nan)
        pending, traced = np.arange(len(rows)), set[int]()
        while len(pending):
            result = self.run(self.alone(candidate), rows[pending], marks=marks)
            if result.outcomes[0] == Outcome.HOPELESS:
                break
            done = int(result.rows_run[0])
            outputs[pending[:done]] = result.outputs[0, :done]
            untraced = pending[:done][result.costs[0, :done] < 0].tolist()
            missing = [place for place in untraced if place not in traced]
            traced.update(missing)
            if missing:
                self.trace(candidate, rows[missing].tolist())
            pending = np.concatenate([missing, pending[done:]]).astype(np.int64)
        return outputs

    def inexact(self, candidate: Candidate, rows: Array) -> list[frozenset[Tree]]:
        """By formula, the nodes whose exact value is not a binary32 on some of these rows."""
        return [each.inexact for each in self.marks(candidate, rows)]

    def marks(self, candidate: Candidate, rows: Array) -> list[Marks]:
        self.pool.settings(candidate)  # Compiles its trees, so that each step gets a mark.
        marks = np.zeros(self.pool.steps.size, np.int32)
        self.outputs(candidate, rows, marks)
        return [self.pool.read_marks(*pair, marks) for pair in enumerate(candidate.trees)]

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """Forget the traces recorded inside, which are of candidates far from any good one."""
        count = self.store.traces.size
        try:
            yield
        finally:
            self.store.forget_after(count)
