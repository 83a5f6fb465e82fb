"""Integers that only ever hold 0 or 1, and are only tested, as booleans.

Every 32-bit local, parameter and result starts as a candidate. One is struck off if it is given
anything but 0, 1 or a condition, or is read other than by a comparison with 0. Two that a value
passes between stand or fall together.
"""

from collections.abc import Sequence

from samebits.decompile.algebra import flag_condition, negated
from samebits.decompile.expressions import Invocation, Variable
from samebits.decompile.objects.bodies import map_each_body, map_each_node
from samebits.decompile.objects.nodes import ObjectVariable
from samebits.decompile.statements import (
    Assignment,
    Body,
    CountedLoop,
    Definition,
    Evaluation,
    If,
    Statement,
    descend,
    inputs,
)
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import Operator
from samebits.ir.statements import Return
from samebits.ir.types import BOOL, I32


def give_truth_values(definitions: Sequence[Definition]) -> None:
    uses = _Uses()
    for definition in definitions:
        for statement in descend(definition.body):
            uses.note(statement, definition)
    for variable in uses.booleans():
        variable.type = BOOL
    for definition in definitions:
        result = definition.routine.result
        body = map_each_node(definition.body, _retyped)
        definition.body = map_each_body(body, lambda own, to=result: _statements(own, to))  # type: ignore[misc]


def _holder(expr: Expr) -> Variable | None:
    found = expr.routine.result if isinstance(expr, Invocation) else expr
    return found if isinstance(found, Variable) else None


class _Uses:
    def __init__(self) -> None:
        self._seen: set[Variable] = set()
        self._numbers: set[Variable | None] = set()
        self._links: list[tuple[Variable, Variable]] = []

    def note(self, statement: Statement, definition: Definition) -> None:
        match statement:
            case Assignment(Variable() as target, value):
                self._give(target, value)
            case Return((value,)):
                self._give(definition.routine.results[0], value)
            case Evaluation(value):
                self._look_inside(value)
            case _:
                self._numbers.add(statement.counter if isinstance(statement, CountedLoop) else None)
                for each in inputs(statement):
                    self._read(each)

    def _give(self, target: Variable, value: Expr) -> None:
        self._seen.add(target)
        if source := _holder(value):
            self._links += [(source, target), (target, source)]
        elif not (flag_condition(value) or value in (Const(0, I32), Const(1, I32))):
            self._numbers.add(target)
        self._look_inside(value)

    def _read(self, expr: Expr) -> None:
        self._numbers.add(_holder(expr))
        self._look_inside(expr)

    def _look_inside(self, expr: Expr) -> None:
        match expr:
            case Operation(Operator.EQ | Operator.NE, (tested, Const(0))):
                self._look_inside(tested)
            case Invocation(routine, operands) if not routine.is_indirect:
                for parameter, given in zip(routine.parameters, operands, strict=True):
                    self._give(parameter, given)
            case _:
                for part in expr.parts:
                    self._read(part)

    def booleans(self) -> set[Variable]:
        integers = (v for v in self._seen if v.type is I32 and not isinstance(v, ObjectVariable))
        found = set(integers) - self._numbers
        while lost := {one for one, other in self._links if one in found and other not in found}:
            found -= lost
        return found


def _given(target: Expr | None, value: Expr) -> Expr:
    if not target or target.type is not BOOL:
        return value
    return Const(value.word, BOOL) if isinstance(value, Const) else flag_condition(value) or value


def _retyped(node: Expr) -> Expr:
    match node:
        case Operation(Operator.EQ | Operator.NE as op, (tested, Const(0))) if tested.type is BOOL:
            return tested if op is Operator.NE else negated(tested)
        case Invocation(routine, operands):
            return node.with_parts(tuple(map(_given, routine.parameters, operands)))
    return node


def _statements(body: Body, result: Variable | None) -> Body:
    done: list[Statement] = []
    for statement in body:
        match statement:
            case Assignment(Variable() as target, value):
                statement = Assignment(target, _given(target, value))
            case Return((value,)):
                statement = Return((_given(result, value),))
        done.append(statement)
        match done[-2:]:
            case [If(test, [Return((Const(one, kind),))], ()), Return((Const(other),))] if (
                kind is BOOL and one != other
            ):
                done[-2:] = [Return((test if one else negated(test),))]
    return tuple(done)
