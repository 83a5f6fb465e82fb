"""Scoring readings on rows, in batches, on every core."""

import ctypes
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.bits.narrowing import widen
from samebits.captures.table import Columns, Samples, join_rows, take_rows
from samebits.ports.port import PortFailure
from samebits.repair.sites.formulas import Sites
from samebits.repair.sites.trees import Node, Reading
from samebits.repair.tape.machine import FINISHED, HOPELESS, UNTRACED, run_readings
from samebits.repair.tape.recorder import NO_MARKS, Recorder
from samebits.repair.tape.steps import Marks
from samebits.support.cores import thread_count

_SIGNIFICANT_BITS = {"float32": 24, "float64": 53}
_ZERO_SIGN_COST = 2**-10
_STEPS_WORTH_A_THREAD = 400_000
# Effort is counted in the machine's instructions. These convert the work done in Python.
_EFFORT_OF_A_TRACED_STEP = 400
_EFFORT_OF_A_READING = 1500


class Batch(NamedTuple):
    """Readings as the machine takes them, one a row."""

    starts: Array
    values: Array

    def take(self, readings: Array | slice) -> "Batch":
        return Batch(self.starts[readings], self.values[readings])


@dataclass
class Run:
    costs: Array
    """By reading and row."""
    summary: Array
    outputs: Array
    registers: Array

    @property
    def states(self) -> Array:
        return self.summary[:, 0]


class Evaluator:
    def __init__(self, sites: Sites, like: Samples, *, ignore_zero_sign: bool) -> None:
        self.sites = sites
        self.recorder = Recorder(sites, list(like.expected))
        self.tape, self.pool = self.recorder.tape, self.recorder.pool
        self.bits = np.array(
            [_SIGNIFICANT_BITS.get(each.dtype.name, 0) for each in like.expected.values()]
        )
        self.zero_sign_cost = 0.0 if ignore_zero_sign else _ZERO_SIGN_COST
        self.inputs = take_rows(like.inputs, slice(0))
        self.expected = np.zeros((0, len(self.bits)))
        self.effort = 0
        self.last_failure: PortFailure | None = None

    @property
    def trace_length(self) -> int:
        """The instructions of the longest row."""
        return self.tape.registers - self.tape.on_import.register

    def add_rows(self, inputs: Columns, expected: Columns | None = None) -> Array:
        """Give the new rows' numbers. They are traced when first needed."""
        first = len(self.expected)
        self.inputs = join_rows([self.inputs, inputs])
        count = len(next(iter((expected or inputs).values())))
        columns = [widen(each) for each in (expected or {}).values()]
        added = np.stack(columns, 1) if columns else np.zeros((count, len(self.bits)))
        self.expected = np.concatenate([self.expected, added])
        self.tape.oldest.extend([-1] * count)
        return np.arange(first, first + count)

    def batch(self, reading: Reading, count: int = 1) -> Batch:
        starts, values = self.pool.starts(reading), np.array(reading.values, np.float64)
        return Batch(np.tile(starts, (count, 1)), np.tile(values, (count, 1)))

    def run(
        self,
        batch: Batch,
        rows: Array,
        baseline: Array | None = None,
        margin: float = np.inf,
        marks: Array = NO_MARKS,
        *,
        keep_outputs: bool = False,
    ) -> Run:
        """Run on the traces that there are."""
        count = len(batch.starts)
        baseline = np.zeros(len(rows)) if baseline is None else baseline
        steps = count * len(rows) * self.tape.registers
        threads = (
            1
            if self.tape.calls or keep_outputs
            else min(thread_count(None), count, 1 + steps // _STEPS_WORTH_A_THREAD)
        )
        if threads <= 1:
            run = self._run_part(batch, rows, baseline, margin, marks, count if keep_outputs else 1)
        else:
            parts = [
                batch.take(part)
                for part in np.array_split(np.arange(count), min(count, 4 * threads))
            ]
            with ThreadPoolExecutor(threads) as workers:
                runs = list(
                    workers.map(
                        lambda part: self._run_part(part, rows, baseline, margin, marks, 1), parts
                    )
                )
            costs, summary = (
                np.vstack([each.costs for each in runs]),
                np.vstack([each.summary for each in runs]),
            )
            run = Run(costs, summary, runs[-1].outputs, runs[-1].registers)
        self.effort += int(run.summary[:, 2].sum()) + count * _EFFORT_OF_A_READING
        return run

    def _run_part(
        self, batch: Batch, rows: Array, baseline: Array, margin: float, marks: Array, kept: int
    ) -> Run:
        tape, count = self.tape, len(batch.starts)
        run = Run(
            np.zeros((count, len(rows))), np.zeros((count, 3), np.int64),
            np.full((kept, len(rows), len(self.bits)), np.nan), np.zeros(tape.registers),
        )  # fmt: skip
        run_readings(
            tape.code.data, tape.constants.data, tape.traces.data, tape.oldest.data,
            self.pool.steps.data,
            ctypes.cast(tape.callback, ctypes.c_void_p).value or 0,
            self.expected, self.bits, self.zero_sign_cost, np.ascontiguousarray(rows, np.int64),
            batch.starts, batch.values, np.ascontiguousarray(baseline), float(margin),
            run.registers, np.zeros(tape.operands), np.zeros(self.pool.longest), marks,
            run.outputs, run.costs, run.summary,
        )  # fmt: skip
        return run

    def trace(self, reading: Reading, rows: Sequence[int]) -> list[int]:
        """Trace these rows under a reading, and give those on which the port raised."""
        self.recorder.use(reading, self.run(self.batch(reading), np.zeros(0, np.int64)).registers)
        failed = []
        for row in rows:
            try:
                start = self.recorder.record(take_rows(self.inputs, slice(row, row + 1)))
                self.tape.file_under(row, start)
            except PortFailure as failure:
                self.last_failure = failure
                failed.append(row)
            steps = self.tape.current.register - self.tape.on_import.register
            self.effort += _EFFORT_OF_A_TRACED_STEP * (steps + 10)
        return failed

    def costs(
        self, reading: Reading, rows: Array, baseline: Array | None = None, margin: float = np.inf
    ) -> Array | None:
        """Each row's cost, tracing where needed. None if the reading is hopeless or raises."""
        traced: set[int] = set()
        while True:
            run = self.run(self.batch(reading), rows, baseline, margin)
            if run.states[0] != UNTRACED:
                return run.costs[0] if run.states[0] == FINISHED else None
            missing = rows[run.costs[0] < 0].tolist()
            if not traced.isdisjoint(missing) or self.trace(reading, missing):
                return None
            traced.update(missing)

    def outputs(self, reading: Reading, rows: Array, marks: Array = NO_MARKS) -> Array:
        """By row and output, before narrowing. NaN where the port raises."""
        outputs = np.full((len(rows), len(self.bits)), np.nan)
        pending, traced = np.arange(len(rows)), set()
        while len(pending):
            run = self.run(self.batch(reading), rows[pending], marks=marks)
            done = int(run.summary[0, 1])
            if run.states[0] == HOPELESS:
                break
            outputs[pending[:done]] = run.outputs[0, :done]
            missing = [
                int(place)
                for place in pending[:done][run.costs[0, :done] < 0]
                if place not in traced
            ]
            traced.update(missing)
            if missing:
                self.trace(reading, rows[missing].tolist())
            pending = np.concatenate([missing, pending[done:]]).astype(np.int64)
        return outputs

    def inexact(self, reading: Reading, rows: Array) -> list[frozenset[Node]]:
        """By formula, the nodes whose exact value is not a binary32 on some of these rows."""
        return [each.inexact for each in self.marks(reading, rows)]

    def marks(self, reading: Reading, rows: Array) -> list[Marks]:
        self.pool.starts(reading)
        marks = np.zeros(self.pool.steps.size, np.int32)
        self.outputs(reading, rows, marks)
        return [self.pool.read_marks(*pair, marks) for pair in enumerate(reading.trees)]

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """Forget the traces recorded inside, which are of readings far from any good one."""
        count = self.tape.traces.size
        try:
            yield
        finally:
            self.tape.forget_after(count)
