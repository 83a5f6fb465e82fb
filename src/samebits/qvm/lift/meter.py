"""What an engine adds to lifted code, which a port has no use for.

Loops and calls spend a budget, the stack is checked, built-in traps are reported to the host
before they run, a call of a function that was left out asks the host for it, and a function that
may return nothing says which way it left. No computation changes.
"""

from collections.abc import Iterable
from dataclasses import replace

from samebits.decompile.expressions import (
    Invocation,
    Routine,
    Variable,
    converted,
    operation,
    words,
)
from samebits.decompile.names import Namespace
from samebits.decompile.statements import (
    Assignment,
    Body,
    CountedLoop,
    Definition,
    Evaluation,
    If,
    Loop,
    Statement,
    map_bodies,
)
from samebits.ir.build import constant
from samebits.ir.expressions import Const, Expr
from samebits.ir.operators import Operator
from samebits.ir.statements import Abort, FaultKind, Return
from samebits.ir.types import I32
from samebits.qvm.lift.routines import STACK_POINTER, TRAP

MISSING_FUNCTION = -I32.sign_bit
"""In place of a trap's number, with the function's address as its argument."""

_SPEND = Evaluation(Invocation(Routine("spend"), ()))
_NOTE_RETURN = Routine("note_return")


def stack_check(floor: int) -> Statement:
    is_too_deep = operation(Operator.SLT, STACK_POINTER, floor)
    return If(is_too_deep, (Abort(FaultKind.STACK, "stack overflow"),))


def ask_host(number: int, arguments: Iterable[Expr]) -> Invocation:
    return Invocation(TRAP, (constant(number, I32), words(tuple(arguments))))


def spending(body: Body) -> Body:
    def inside(statements: Body) -> Body:
        return tuple(map(metered, statements))

    def metered(statement: Statement) -> Statement:
        if isinstance(statement, Loop | CountedLoop):
            return replace(statement, body=spending(statement.body))
        return map_bodies(statement, inside)

    return (_SPEND, *inside(body))


def noting_returns(body: Body) -> Body:
    noted: list[Statement] = []
    for statement in body:
        if isinstance(statement, Return):
            # The value comes first, since a call in it would note a return of its own.
            values = tuple(Variable(each.type) for each in statement.values)
            noted += map(Assignment, values, statement.values)
            noted.append(Evaluation(Invocation(_NOTE_RETURN, (Const(len(values), I32),))))
            statement = Return(values)
        noted.append(map_bodies(statement, noting_returns))
    return tuple(noted)


def logged(trap: Routine, number: int, namespace: Namespace) -> Definition:
    """Turn a built-in trap into a wrapper around itself.

    The host is asked with the trap's number negated as a call target is. It lists the call and
    answers 0, or answers 1 if the case supplies the result.
    """
    built_in, arguments = replace(trap), tuple(trap.parameters)
    trap.name = namespace.claim(f"logged_{trap.name}")
    supplied = converted(ask_host(number, arguments), trap.results[0].type.is_float)
    answer = If(operation(Operator.NE, ask_host(-1 - number, arguments), 0), (Return((supplied,)),))
    return Definition(trap, (answer, Return((Invocation(built_in, arguments),))))
