"""Dropping what can make no difference, since a compiler would warn of it.

That is a result that no caller reads, a value that is never read, a test whose outcome is known or
whose branches are empty, and whatever follows a jump. A call is always still made.
"""

from collections import Counter
from collections.abc import Sequence

from samebits.decompile.algebra import negated
from samebits.decompile.expressions import Invocation, Routine, Variable
from samebits.decompile.objects.bodies import map_each_body
from samebits.decompile.objects.liveness import calls_in, without_dead_stores
from samebits.decompile.statements import (
    Assignment,
    Body,
    Definition,
    Evaluation,
    If,
    Statement,
    all_nodes,
    descend,
    falls_through,
    length,
)
from samebits.ir.build import folded
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.statements import Return


def drop_dead_code(definitions: Sequence[Definition]) -> None:
    calls, dropped = Counter[Routine](), Counter[Routine]()
    for definition in definitions:
        calls.update(n.routine for n in all_nodes(definition.body) if isinstance(n, Invocation))
        alone = (each.value for each in descend(definition.body) if isinstance(each, Evaluation))
        dropped.update(each.routine for each in alone if isinstance(each, Invocation))
    for definition in definitions:
        routine = definition.routine
        if routine.results and calls[routine] == dropped[routine]:
            routine.results, body = [], map_each_body(definition.body, _without_results)
            definition.body = body[:-1] if isinstance(body[-1], Return) else body
        definition.body = _pruned(definition.body)


def _without_results(body: Body) -> Body:
    result: list[Statement] = []
    for statement in body:
        if isinstance(statement, Return):
            for value in statement.values:
                result.append(Assignment(Variable(value.type), value))
            statement = Return(())
        result.append(statement)
    return tuple(result)


def _pruned(body: Body) -> Body:
    while length(shorter := without_dead_stores(map_each_body(body, _reached))) < length(body):
        body = shorter
    return shorter


def _reached(body: Body) -> Body:
    result: list[Statement] = []
    for statement in body:
        kept: Body | None = None
        match statement:
            case If(test, then, otherwise) if isinstance(known := _known(test), Const):
                kept = then if known.word else otherwise
            case If(test, (), ()):
                kept = calls_in(test)
            case If(test, (), otherwise):
                kept = (If(negated(test), otherwise),)
        result += (statement,) if kept is None else kept
        if not falls_through(tuple(result[-1:])):
            break
    return tuple(result)


def _known(test: Expr) -> Expr:
    is_fixed = isinstance(test, Operation) and all(isinstance(e, Const) for e in test.operands)
    return folded(test) if isinstance(test, Operation) and is_fixed else test
