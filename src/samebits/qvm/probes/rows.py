"""Running a plan's rows in the interpreter. A row is one unsigned word for each cell."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from samebits.bits import DTYPES, Array
from samebits.captures.table import Columns
from samebits.qvm.dependence import Dependence, find_dependence
from samebits.qvm.faults import Fault
from samebits.qvm.machine import Machine
from samebits.qvm.opcodes import WORD_MASK
from samebits.qvm.probes.plans import Cell, Plan
from samebits.qvm.profiles import Profile

Row = tuple[int, ...]


def to_rows(cells: Sequence[Cell], columns: Columns) -> Array:
    """Columns of the cells' own types, as a table of words."""
    return np.column_stack([columns[cell.name].view(np.uint32) for cell in cells])


def to_columns(cells: Sequence[Cell], rows: Array | Sequence[Row]) -> Columns:
    table = np.asarray(rows, np.uint32).reshape(-1, len(cells))
    return {
        cell.name: np.ascontiguousarray(words).view(DTYPES[cell.field.type])
        for cell, words in zip(cells, table.T, strict=True)
    }


def _extended(cell: Cell, word: int) -> int:
    """The low bytes of `word` that the cell holds, as a whole word."""
    low_bytes = word.to_bytes(4, "little")[: cell.width]
    return int.from_bytes(low_bytes, "little", signed=cell.signed) & WORD_MASK


class RowRunner:
    def __init__(self, plan: Plan, *, strict: bool = False) -> None:
        self.plan = plan
        self.machine = Machine(plan.image, profile=plan.profile, budget=plan.budget, strict=strict)
        self._others: dict[str, RowRunner] = {}
        for target, stand_in in plan.supplied.items():
            self.machine.supply(target, stand_in)
        if plan.traces:
            plan.traces.serve(self.machine.interpreter)

    def run(self, row: Sequence[int]) -> Row:
        plan, run, memory = self.plan, self.machine.interpreter, self.machine.memory
        self.machine.reset()
        run.start(plan.start, plan.stack_pointer, plan.stack)
        for address, content in plan.fixed:
            memory.write(address, content)
        for cell, word in zip(plan.inputs, row, strict=True):
            if cell.kind == "memory":
                memory.write(cell.at, word.to_bytes(4, "little")[: cell.width])
            elif cell.kind == "operand":
                run.stack[cell.at] = word
            else:
                run.stand_ins[cell.at] = partial(int, word)
        run.run(plan.stop)
        return tuple(_extended(cell, self._output(cell)) for cell in plan.outputs)

    def _output(self, cell: Cell) -> int:
        run = self.machine.interpreter
        if cell.kind == "memory":
            return int.from_bytes(run.memory.read(cell.at, cell.width), "little")
        if cell.kind == "operand" and cell.at < len(run.stack):
            return run.stack[cell.at]
        if cell.kind == "returned" and run.returned is not None:
            return run.returned
        raise Fault(f"the run left no word for the output {cell.name}", instruction=run.instruction)

    def dependence(self, row: Sequence[int], outputs: Row) -> Dependence | None:
        """Of the run that has just ended."""

        def rerun(profile: Profile) -> Row:
            if profile.name not in self._others:
                self._others[profile.name] = RowRunner(replace(self.plan, profile=profile))
            return self._others[profile.name].run(row)

        return find_dependence(self.plan.profile, self.machine.interpreter.edges, outputs, rerun)
