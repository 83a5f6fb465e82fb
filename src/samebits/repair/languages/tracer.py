"""Traces a port: runs its IR, with each formula's variable given its value by the recorder."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import cast

import numpy as np

from samebits.bits import WordType
from samebits.captures.table import Columns
from samebits.ir.expressions import Const, Var
from samebits.ports.shapes import match_outputs
from samebits.repair.languages.finders.inventory import Inventory, Occurrence
from samebits.repair.languages.finders.sites import SourceFormula
from samebits.repair.languages.join.constants import converted, number_of
from samebits.repair.languages.join.joined import Root
from samebits.repair.languages.join.model import PortModel
from samebits.repair.languages.syntax.scalars import bits_of, is_float, wrapped
from samebits.repair.languages.trace.runner import Runner
from samebits.repair.languages.trace.translation import Hook
from samebits.repair.languages.trace.values import Float, Traced, Value, primitive
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import Tree
from samebits.repair.tape.codes import Primitive
from samebits.repair.tape.recorder import Operand, Tracer, TraceRecorder

Reordering = tuple[tuple[int, Tree], ...]
"""The draws and loops that a candidate changes."""
Variants = Callable[[Reordering], tuple[PortModel, Sequence[Root]]]
"""Gives the port with those changes made. Raises PortFailure if it cannot."""
_EXTREMES = {"min": Primitive.MIN, "max": Primitive.MAX}


def arguments_of(model: PortModel, row: Columns, place: int = 0) -> list[Value]:
    """One row's inputs, as the entry takes them. An output that is not given starts as 0."""
    arguments: list[Value] = []
    for field, parameter in zip(model.port.inputs, model.program.entry.parameters, strict=True):
        number = converted(row[field.name][place].item() if field.name in row else 0, field.type)
        arguments.append(
            float(number) if parameter.type.is_float else int(number) & parameter.type.mask
        )
    return arguments


def _numbers(values: Sequence[Value], scalars: Sequence[WordType | None]) -> tuple[Float, ...]:
    """`scalars` has the types of the integers, whose words become their values."""
    if any(scalars):
        pairs = zip(cast(Sequence[int], values), scalars, strict=True)
        values = [wrapped(int(value), scalar) if scalar else value for value, scalar in pairs]
    return cast(tuple[Float, ...], tuple(values))


class _Site:
    """An occurrence of a formula, as its hook needs it."""

    def __init__(self, occurrence: Occurrence, model: PortModel) -> None:
        formulas, result, operands = occurrence
        self._scalars = [None if is_float(each.scalar) else each.scalar for each in operands]
        self._result = result.scalar
        self._usual = next((each.index for each in formulas.values()), 0)
        self._by_caller = {
            model.caller_numbers[caller]: each.index
            for caller, each in formulas.items()
            if caller in model.caller_numbers
        }

    def formula(self, caller: int) -> int:
        return self._by_caller.get(caller, self._usual)

    def numbers(self, values: Sequence[Value]) -> tuple[Float, ...]:
        return _numbers(values, self._scalars)

    def result(self, whole: float) -> Value:
        if is_float(self._result):
            return float(whole)
        return int(whole) & (1 << bits_of(self._result)) - 1


class SourceTracer(Tracer):
    def __init__(
        self,
        inventory: Inventory,
        variants: Variants,
        recorder: TraceRecorder,
        outputs: Sequence[str],
    ) -> None:
        self._inventory, self._variants, self._recorder = inventory, variants, recorder
        self._formulas, self._carried_out = inventory.sites.formulas, dict[int, Tree]()
        self._runners: dict[Reordering, Runner] = {}
        port = inventory.model.port
        fields = port.outputs
        self._outputs = match_outputs(port.name, [each.name for each in fields], outputs)
        self._output_types = [
            None if kind.is_float else field.type
            for field, kind in zip(fields, inventory.model.program.entry.results, strict=True)
        ]
        self._constants: dict[float, Float] = {}
        for value, formula in inventory.constants.items():
            self._constants[value] = self._at_start_up(formula)

    def _at_start_up(self, formula: SourceFormula) -> Traced:
        operands: list[Float] = []
        for leaf in formula.leaves:
            joined = self._inventory.sites.leaves[leaf].joined
            assert isinstance(joined.value, Const)
            number = number_of(joined.value, joined.scalar)
            operands.append(
                self._constants.get(number, number) if is_float(joined.scalar) else number
            )
        return self._evaluate(formula.index, tuple(operands))

    def run(self, row: Columns) -> Sequence[Operand]:
        self._carried_out = self._recorder.carried_out()
        reordering = tuple(
            each for each in self._carried_out.items() if self._formulas[each[0]].options
        )
        if reordering not in self._runners:
            model, roots = self._variants(reordering)
            hooks = self._hooks(model, self._inventory.occurrences(roots))
            self._runners[reordering] = Runner(model, hooks, self._constants)
        with np.errstate(all="ignore"):
            results = self._runners[reordering].run(arguments_of(self._inventory.model, row))
        numbers = _numbers(results, self._output_types)
        return [numbers[place] for place in self._outputs]

    def _hooks(self, model: PortModel, occurrences: Iterable[Occurrence]) -> dict[Var, list[Hook]]:
        hooks: dict[Var, list[Hook]] = defaultdict(list)
        for occurrence in occurrences:
            formulas, result, operands = occurrence
            target, values = result.value, [each.value for each in operands if each.value]
            assert isinstance(target, Var)
            site, formula = _Site(occurrence, model), next(iter(formulas.values()), None)
            if formula is None:
                hook = Hook(partial(_selection, result.op, site), values)
            elif formula.role is FormulaRole.INTEGER:
                hook = Hook(partial(self._integer, site), [target, *values])
            elif formula.role is FormulaRole.COMPARISON:
                hook = Hook(partial(self._comparison, site), values)
            elif formula.is_truncated or not target.type.is_float:
                hook = Hook(partial(self._whole, site), values)
            else:
                hook = Hook(partial(self._float, site), values)
            hooks[target].append(hook)
        return hooks

    def _evaluate(self, index: int, own: tuple[Float, ...], *, is_int: bool = False) -> Traced:
        value, operands = self._recorder.evaluate(index, own)
        made = Traced(self._recorder)
        self._recorder.record_formula(made, index, operands, value, is_int)
        return made

    # The hooks.

    def _float(self, site: _Site, caller: int, *values: Value) -> Value:
        return self._evaluate(site.formula(caller), site.numbers(values))

    def _comparison(self, site: _Site, caller: int, *values: Value) -> Value:
        made = self._evaluate(site.formula(caller), site.numbers(values))
        self._recorder.guard(made, is_test=True)
        return bool(made.value)

    def _whole(self, site: _Site, caller: int, *values: Value) -> Value:
        """A conversion to an integer, which the rest of the trace depends on."""
        made = self._evaluate(site.formula(caller), site.numbers(values), is_int=True)
        self._recorder.guard(made, is_test=False)
        return site.result(made.value)

    def _integer(self, site: _Site, caller: int, usual: Value, *values: Value) -> Value:
        """The IR's own value stands unless the formula has changed, which is far quicker."""
        if (index := site.formula(caller)) not in self._carried_out:
            return usual
        return site.result(self._recorder.evaluate_integer(index, site.numbers(values)))


def _selection(op: str, site: _Site, _caller: int, *values: Value) -> Value:
    """`min` and its like are one step of a trace, and so need no guard."""
    numbers = [each if isinstance(each, Traced) else float(each) for each in site.numbers(values)]
    if op == "abs":
        return primitive(Primitive.ABS, numbers[0])
    if op == "clamp":
        raised = primitive(Primitive.MAX, numbers[0], numbers[1])
        return primitive(Primitive.MIN, raised, numbers[2])
    return primitive(_EXTREMES[op], *numbers)
