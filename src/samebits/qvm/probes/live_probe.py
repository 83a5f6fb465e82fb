"""A QVM probe that is ready to run, in the interpreter or, when that pays, the JIT."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from samebits.bits import DTYPES, Array, format_number
from samebits.captures.probe import Probe
from samebits.captures.table import Columns
from samebits.qvm.faults import Fault
from samebits.qvm.memory import STORAGES
from samebits.qvm.probes.generation.inputs import generate
from samebits.qvm.probes.plans import Cell, Plan
from samebits.qvm.probes.rows import Row, RowRunner, to_columns, to_rows
from samebits.qvm.probes.traces import TRACE
from samebits.support.errors import BadInput
from samebits.support.terminal import note, progress

if TYPE_CHECKING:
    from samebits.qvm.probes.symbolic import SymbolicPlan

_ENGINES = ("auto", "interpreter", "jit")
_SAMPLED_ROWS = 200
"""The interpreter runs this many rows of a large batch, to learn their cost and dependence."""
_INSTRUCTIONS_WORTH_COMPILING = 2_000_000
"""The interpreter takes about as long for these as compiling a usual call tree does."""


class BoundProbe(Probe):
    def __init__(self, name: str, plan: Plan, engine: str = "auto") -> None:
        if engine not in _ENGINES:
            raise BadInput(f"a probe cannot run on {engine!r}", f"Known: {', '.join(_ENGINES)}.")
        if engine == "jit" and not plan.is_whole_call:
            raise BadInput(
                f"the probe {name} is a slice or supplies a callee, which the JIT cannot do",
                hint="Use --engine auto.",
            )
        self.name = name
        self.plan = plan
        self.inputs = tuple(cell.field for cell in plan.inputs)
        self.outputs = tuple(cell.field for cell in plan.outputs)
        self._engine = engine
        self._rows = self._instructions = 0
        """What the interpreter has run so far."""
        self._dependence_noted = False

    @cached_property
    def _runner(self) -> RowRunner:
        return RowRunner(self.plan)

    def provenance(self) -> dict[str, object]:
        plan = self.plan
        record: dict[str, object] = {
            "probe": self.name,
            "sha256": plan.image.sha256,
            "module": plan.image.module,
            "profile": plan.profile.name,
            "entry": plan.start,
        }
        if plan.stop is not None:
            record["stop"] = plan.stop
        results = (cell.at for cell in plan.inputs if cell.kind == "result")
        if supplied := sorted({*plan.supplied, *results, *([TRACE] if plan.traces else [])}):
            record["supplied"] = supplied
        return record

    def generate(self, count: int, *, seed: int = 0) -> Columns:
        return generate(self.plan, count, seed=seed)

    def symbolic(self) -> "SymbolicPlan":
        """What `prove` runs."""
        from samebits.qvm.probes.symbolic import SymbolicPlan

        return SymbolicPlan(self.plan)

    def run(self, inputs: Columns) -> Columns:
        inputs = {cell.name: self._column(cell, inputs) for cell in self.plan.inputs}
        rows = to_rows(self.plan.inputs, inputs)
        if self._compiles(rows):
            from samebits.qvm.probes.compiled_rows import run_plan

            try:
                return run_plan(self.plan, inputs)
            except Fault as fault:
                # The interpreter knows the instruction and the call stack.
                self._interpret(rows, fault.row or 0)
                raise
        outputs = []
        with progress(f"Running {self.name}", len(rows)) as advance:
            for number in range(len(rows)):
                outputs.append(self._interpret(rows, number))
                advance(1)
        return to_columns(self.plan.outputs, outputs)

    def _compiles(self, rows: Array) -> bool:
        if self._engine != "auto" or not self.plan.is_whole_call:
            return self._engine == "jit"
        if len(rows) > 2 * _SAMPLED_ROWS:
            for number in range(0, len(rows), len(rows) // _SAMPLED_ROWS):
                self._interpret(rows, number)
        to_come = len(rows) * self._instructions / max(self._rows, 1)
        return self._instructions + to_come >= _INSTRUCTIONS_WORTH_COMPILING

    def _column(self, cell: Cell, inputs: Columns) -> Array:
        if cell.name not in inputs:
            raise BadInput(f"the probe {self.name} needs the input {cell.name}")
        values = np.asarray(inputs[cell.name])
        with np.errstate(all="ignore"):
            column = np.ascontiguousarray(values, DTYPES[cell.field.type])
        if cell.width < 4:
            least, most = STORAGES[cell.storage].limits
            if len(outside := values[(values < least) | (values > most)]):
                raise BadInput(f"{cell.name} is {cell.storage}, so it cannot be {outside[0]}")
        return column

    def _interpret(self, rows: Array, number: int) -> Row:
        row = rows[number].tolist()
        try:
            outputs = self._runner.run(row)
        except Fault as fault:
            values = to_columns(self.plan.inputs, [row])
            shown = (f"{f.name}={format_number(values[f.name][0], f.type)}" for f in self.inputs)
            place = f"probe {self.name}, row {number + 1} ({', '.join(shown)})"
            raise BadInput(f"{place}: {fault.message}", fault.hint) from fault
        self._rows += 1
        self._instructions += self._runner.machine.interpreter.executed
        if not self._dependence_noted and (dependence := self._runner.dependence(row, outputs)):
            self._dependence_noted = True
            note(f"note: probe {self.name}, row {number + 1}: {dependence}")
        return outputs
