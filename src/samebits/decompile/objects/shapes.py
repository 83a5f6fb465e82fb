"""Small changes of shape, to what a person would write and a linter asks for."""

from dataclasses import replace

from samebits.decompile.algebra import logical
from samebits.decompile.expressions import Variable, plain, variables_in
from samebits.decompile.objects.bodies import count_reads, map_each_body
from samebits.decompile.statements import Assignment, Body, If, Loop, Statement, assigned, descend
from samebits.ir.expressions import Const, Operation
from samebits.ir.operators import Operator


def tidied(body: Body) -> Body:
    return map_each_body(body, lambda own: tuple(new for each in own for new in _tidied(each)))


def _tidied(statement: Statement) -> Body:
    match statement:
        # A counter that was just seen to be below something cannot overflow when it grows by 1.
        case Loop(
            Operation(Operator.SLT, (Variable() as counter, _)),
            body,
            [Assignment(target, Operation(Operator.ADD, (first, Const(1))) as step)],
        ) if counter is target is first and counter not in map(assigned, descend(body)):
            return (replace(statement, step=(Assignment(counter, plain(step)),)),)
        # Two branches in a row that store the same are one.
        case If(test, then, [If(other, again, otherwise)]) if _store_the_same(then, again):
            return (If(logical(Operator.OR, test, other), then, otherwise),)
        # An `else` that only gives a variable a constant is that variable's first value.
        case If(test, then, [Assignment(Variable() as variable, Const()) as usual]) if (
            _assigns_at_once(then, variable)
            and not count_reads(then)[variable]
            and variable not in variables_in(test)
        ):
            return usual, If(test, then)
    return (statement,)


def _store_the_same(one: Body, other: Body) -> bool:
    return len(one) == len(other) and all(
        isinstance(a, Assignment)
        and isinstance(b, Assignment)
        and (a.target, a.value) == (b.target, b.value)
        for a, b in zip(one, other, strict=True)
    )


def _assigns_at_once(body: Body, variable: Variable) -> bool:
    """With no jump that could come first."""
    return all(isinstance(each, Assignment) for each in body) and variable in map(assigned, body)
