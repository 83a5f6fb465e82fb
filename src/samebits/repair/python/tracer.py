"""Run a Python port on traced numbers, with each formula replaced by a call of the recorder."""

import io
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, redirect_stderr
from functools import partial

import numpy as np

from samebits.bits import f32
from samebits.captures.table import Columns
from samebits.ports.port import PortFailure
from samebits.ports.python import PythonPort, outputs_of
from samebits.repair.model.sites import REVERSED, FormulaRole
from samebits.repair.model.trees import CALLS, LEAF, LITERAL, Tree, walk
from samebits.repair.python.calls import CallTracer
from samebits.repair.python.instrumentation import instrumented
from samebits.repair.python.sites import PythonFormula, PythonSites
from samebits.repair.python.trace_hooks import TraceHooks
from samebits.repair.python.traced import NUMBERS, Traced, Value, plain
from samebits.repair.python.traced_arrays import each_element
from samebits.repair.tape.recorder import Operand, Tracer, TraceRecorder


class PythonTracer(Tracer):
    def __init__(self, sites: PythonSites, recorder: TraceRecorder, outputs: Sequence[str]) -> None:
        self._sites, self._recorder, self._outputs = sites, recorder, outputs
        self._kinds = [_kind_of(formula) for formula in sites.formulas]
        self._may_be_int = [_may_be_int(formula, sites) for formula in sites.formulas]
        self.carried_out: dict[int, Tree] = {}
        """The discrete formulas that do not run as written."""
        self.drawn: dict[int, Value] = {}
        """The results of the draws that were made early."""
        self.wrap = CallTracer(recorder, sites).wrap
        function = instrumented(sites.source, lambda module: TraceHooks(module, sites), self)
        self._port = PythonPort(function)

    def running(self) -> AbstractContextManager[None]:
        return self._port.own_modules()

    def run(self, row: Columns) -> list[Operand]:
        results: list[Operand] = []
        self.carried_out = self._recorder.carried_out()
        with redirect_stderr(io.StringIO()):
            self._port.call_each(row, lambda each: results.extend(outputs_of(each, self._outputs)))
        if not all(isinstance(result, NUMBERS) for result in results):
            raise PortFailure(0, "the port returned something that is not a number")
        return results

    # The instrumented port calls `wrap` and these.

    def formula(self, index: int, *own: Value) -> Value:
        kind, may_be_int, recorder = self._kinds[index], self._may_be_int[index], self._recorder
        if self._sites.formulas[index].tree.op == LEAF and _is_settled(own[0], may_be_int):
            return own[0]
        value, operands = recorder.evaluate(index, own)
        if may_be_int and all(isinstance(operand, int) for operand in own):
            kind = int
        if kind is int:
            value = float(int(value))
        if not recorder.is_open:
            return kind(value)
        made = Traced(recorder, kind)
        recorder.record_formula(made, index, operands, value, kind is int)
        return made

    def array_formula(self, index: int, *own: Value) -> Value:
        if not any(isinstance(each, np.ndarray) for each in own):
            return self.formula(index, *own)
        return each_element(partial(self.formula, index), own)

    def update(self, target: Value, values: Value) -> Value:
        """An augmented assignment changes an array in place."""
        if not isinstance(target, np.ndarray):
            return values
        target[...] = values
        return target

    def compare(self, first: int, *sides: Value) -> bool:
        return all(
            plain(self.formula(first + place, sides[place], sides[place + 1]))
            for place in range(len(sides) - 1)
        )

    def total(self, index: int, items: Iterable[Value], start: Value = 0) -> Value:
        for item in items:
            start = self.array_formula(index, start, item)
        return start

    def integer(self, index: int, *operands: Value) -> int:
        return self._recorder.evaluate_integer(index, operands)

    def turns(self, index: int, items: Iterable[Value]) -> Iterable[Value]:
        if (order := self.carried_out.get(index)) is None:
            return items
        return list(items)[::-1] if order.op == REVERSED else [turn.ref for turn in order.args]

    def chose(self, index: int, option: int) -> bool:
        return self.carried_out.get(index) == self._sites.formulas[index].options[option]

    def turn(self) -> None:
        self._recorder.count_turns(1)


def _is_settled(value: Value, may_be_int: bool) -> bool:
    """Whether no candidate for a formula that only passes this value on can change it."""
    if type(value) is float:
        return f32(value) == value
    return not isinstance(value, NUMBERS) or (may_be_int and isinstance(value, int))


def _kind_of(formula: PythonFormula) -> type:
    if formula.role in (FormulaRole.CONVERSION, FormulaRole.COMPARISON):
        return int if formula.role is FormulaRole.CONVERSION else bool
    return next((kind for kind in (np.float32, np.float64) if kind in formula.types), float)


def _may_be_int(formula: PythonFormula, sites: PythonSites) -> bool:
    """Whether integer operands give an integer, as in `a + b` of a helper that takes both kinds."""
    return int in formula.types and all(
        node.op != "/"
        and node.op not in CALLS
        and (node.op != LITERAL or sites.literals[int(node.ref)].is_int)
        for node in walk(formula.tree)
    )
