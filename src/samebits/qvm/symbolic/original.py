"""A bound probe as the prover sees it."""

from collections.abc import Mapping
from dataclasses import dataclass

from samebits.qvm.faults import Fault
from samebits.qvm.plans import Plan
from samebits.qvm.storage import STORAGES
from samebits.qvm.symbolic.execution import Execution
from samebits.support.errors import BadInput
from samebits.symbolic.paths import Explorer, Summary
from samebits.symbolic.terms import Range, Term


@dataclass(frozen=True)
class SymbolicPlan:
    plan: Plan

    def input_ranges(self) -> Mapping[str, Range]:
        narrow = (cell for cell in self.plan.inputs if cell.width < 4)
        return {cell.name: Range(*STORAGES[cell.storage].limits) for cell in narrow}

    def is_own_failure(self, error: BadInput) -> bool:
        fault = error if isinstance(error, Fault) else error.__cause__
        return isinstance(fault, Fault) and fault.reason.startswith("divide fault")

    def run(
        self, inputs: Mapping[str, Term], explorer: Explorer
    ) -> tuple[Summary, dict[str, Term]]:
        return Execution(self.plan, inputs, explorer).run()
