"""Running a plan's rows in the JIT. A row that it cannot run goes to the interpreter."""

import numpy as np

from samebits.bits import DTYPES
from samebits.captures.table import Columns
from samebits.qvm.faults import Fault
from samebits.qvm.jit.batches import Batch, Transfer, at_row
from samebits.qvm.jit.driver import RESULT, Moment
from samebits.qvm.jit.machine import Unsupported
from samebits.qvm.memory import STORAGES
from samebits.qvm.probes.plans import Plan
from samebits.qvm.probes.rows import RowRunner, to_columns, to_rows


def run_plan(plan: Plan, inputs: Columns) -> Columns:
    """Run a probe that is a whole call. A Fault has its row."""
    count = len(inputs[plan.inputs[0].name])
    transfers = [
        Transfer(Moment.BEFORE_ROW, cell.at, inputs[cell.name].astype(STORAGES[cell.storage].code))
        for cell in plan.inputs
    ]
    results = np.zeros(count, np.int64)
    raw = {cell.name: np.zeros(count, STORAGES[cell.storage].code) for cell in plan.outputs}
    transfers.append(Transfer(Moment.AFTER_ROW, RESULT, results))
    transfers += [
        Transfer(Moment.AFTER_ROW, cell.at, raw[cell.name])
        for cell in plan.outputs
        if cell.kind == "memory"
    ]
    batch = Batch(plan.image, plan.profile, plan.budget, plan.start, plan.fixed)
    try:
        interpreted = batch.run(transfers, count)
    except Unsupported:
        interpreted = list(range(count))
    for cell in plan.outputs:
        if cell.kind == "returned":
            if len(void := np.flatnonzero(results >> 32)):
                raise at_row(Fault(f"the run left no word for the output {cell.name}"), void[0])
            raw[cell.name] = results.astype(f"u{cell.width}").view(raw[cell.name].dtype)
    outputs = {cell.name: raw[cell.name].astype(DTYPES[cell.field.type]) for cell in plan.outputs}
    if interpreted:
        _interpret(plan, inputs, outputs, interpreted)
    return outputs


def _interpret(plan: Plan, inputs: Columns, outputs: Columns, numbers: list[int]) -> None:
    runner, rows, results = RowRunner(plan), to_rows(plan.inputs, inputs), []
    for number in numbers:
        try:
            results.append(runner.run(rows[number].tolist()))
        except Fault as fault:
            raise at_row(fault, number) from None
    for name, column in to_columns(plan.outputs, results).items():
        outputs[name][numbers] = column
