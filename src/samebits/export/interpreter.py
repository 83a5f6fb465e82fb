"""Runs a draft on one row, with unbounded integers, to tell whether the row is past a limit.

The recheck tries inputs far outside the usual ranges. This picks out those for which the exported
code's header promises nothing, and those that would take too long to run.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from samebits.export import draft
from samebits.export.draft import Arguments, Label, Local, Procedure, Step, Steps
from samebits.export.number_slots import INT64
from samebits.export.widths import may_not_fit, reads_nan_word, whole_operands
from samebits.symbolic.semantics import compute
from samebits.symbolic.terms import Term

_LONGEST_INTEGER = 1 << 16
"""In bits."""
Value = int | float
Arrays = dict[Local, list[Value]]


class PastLimit(Exception):
    pass


class Stopped(Exception):
    pass


class TooLong(Exception):
    pass


@dataclass
class Fuel:
    steps: int

    def spend(self) -> None:
        self.steps -= 1
        if self.steps < 0:
            raise TooLong


class _Jump(Exception):
    def __init__(self, label: Label | None) -> None:
        self.label = label
        """None for a return."""


def run_draft(
    entry: Procedure, inputs: Sequence[Value], whole_outputs: Sequence[Local], fuel: Fuel
) -> list[Value]:
    """The outputs. Those in `whole_outputs` are past the limit if they do not fit 64 bits."""
    call = _Activation(dict(zip(entry.parameters, inputs, strict=True)), {}, fuel)
    call.run(entry)
    wide = (each for each in whole_outputs if may_not_fit([each.term()]))
    if not all(INT64.holds(call.results[each]) for each in wide):
        raise PastLimit
    return [call.results[each] for each in entry.results]


class _Activation:
    def __init__(self, scalars: dict[Local, Value], arrays: Arrays, fuel: Fuel) -> None:
        self._scalars, self._arrays, self._fuel = scalars, arrays, fuel
        self.results: dict[Local, Value] = {}

    def run(self, procedure: Procedure) -> None:
        self._until(None, procedure.body)

    def _until(self, label: Label | None, steps: Steps) -> None:
        try:
            self._block(steps)
        except _Jump as jump:
            if jump.label is not label:
                raise

    def _block(self, steps: Steps) -> None:
        for step in steps:
            self._fuel.spend()
            self._step(step)

    def _step(self, step: Step) -> None:
        match step:
            case draft.SetLocal(target, value):
                self._scalars[target] = self._value(value)
            case draft.SetItem(target, position, value):
                self._array(target)[int(self._value(position))] = self._value(value)
            case draft.CopyArray(target, source):
                self._array(target)[:] = self._array(source)
            case draft.FillArray(target, values):
                self._array(target)[:] = list(map(self._value, values))
            case draft.CallHelper(helper, arguments, targets):
                results = self._call(helper, arguments)
                self._scalars |= {target: results[result] for result, target in targets.items()}
            case draft.IfElse(condition, then, otherwise):
                self._block(then if self._value(condition) else otherwise)
            case draft.Repeat():
                self._repeat(step)
            case draft.Labelled(label, body):
                self._until(label, body)
            case draft.Leave(label):
                raise _Jump(label)
            case draft.GiveBack(values):
                self.results = {result: self._value(value) for result, value in values.items()}
                raise _Jump(None)
            case draft.Stop():
                raise Stopped
            case draft.Limit(condition) if self._value(condition):
                raise PastLimit

    def _repeat(self, loop: draft.Repeat) -> None:
        while not loop.counter:
            self._until(loop.round, loop.body)
        local, start, stop, step = loop.counter
        self._require_fit([start, stop])
        for count in range(int(self._value(start)), int(self._value(stop)), step):
            self._scalars[local] = count
            self._until(loop.round, loop.body)

    def _array(self, array: Local) -> list[Value]:
        if array not in self._arrays:
            given = [term.detail for term in array.values or ()]
            self._arrays[array] = given or [0] * (array.length or 0)
        return self._arrays[array]

    def _call(self, helper: Procedure, arguments: Arguments) -> dict[Local, Value]:
        call = _Activation(
            {each: self._value(value) for each, value in arguments if isinstance(value, Term)},
            {each: self._array(value) for each, value in arguments if isinstance(value, Local)},
            self._fuel,
        )
        call.run(helper)
        return call.results

    def _require_fit(self, integers: list[Term]) -> None:
        if may_not_fit(integers) and not all(INT64.holds(self._value(each)) for each in integers):
            raise PastLimit

    def _value(self, term: Term) -> Value:
        self._require_fit(whole_operands(term))
        match term.op:
            case "const":
                return term.detail  # type: ignore[no-any-return]
            case "var":
                return self._read(term.detail)
            case "ite":
                return self._value(term.args[1 if self._value(term.args[0]) else 2])
            case "all" | "any":
                return (all if term.op == "all" else any)(map(self._value, term.args))
        operands = list(map(self._value, term.args))
        if reads_nan_word(term) and math.isnan(operands[-1]):
            raise PastLimit
        value: Value = compute(term.op, term.sort, operands, term.detail)
        # A product in a loop could otherwise fill the memory within the fuel.
        if isinstance(value, int) and value.bit_length() > _LONGEST_INTEGER:
            raise TooLong
        return value

    def _read(self, place: Local | draft.Item | draft.Outcome | draft.Whole) -> Value:
        match place:
            case Local():
                return self._value(place.values[0]) if place.values else self._scalars.get(place, 0)
            case draft.Item(array, position):
                items, at = self._array(array), int(self._value(position))
                # Code that nothing needs may read where the port itself would not have.
                return items[at] if 0 <= at < len(items) else 0
            case draft.Outcome(helper, result, arguments):
                return self._call(helper, arguments)[result]
            case draft.Whole(value):
                return int(compute("to_int", "int", [self._value(value)]))
