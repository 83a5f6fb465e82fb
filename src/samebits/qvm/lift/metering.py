"""What an engine adds to lifted code, which a port has no use for.

Loops and calls spend a budget, the stack is checked, built-in traps are reported to the host
before they run, and a function that may return nothing says which way it left. No computation
changes.
"""

from dataclasses import replace

from samebits.qvm.lift.form import helpers
from samebits.qvm.lift.form.expressions import ONE, ZERO, Call, Const, Routine, Var, operation
from samebits.qvm.lift.form.statements import (
    Assign,
    Body,
    Count,
    Definition,
    Evaluate,
    If,
    Loop,
    Return,
    Statement,
    map_bodies,
)
from samebits.qvm.lift.meaning.naming import Namespace
from samebits.qvm.lift.meaning.typed import converted, words
from samebits.qvm.opcodes import Op

_SPEND = Evaluate(Call(Routine("spend"), ()))
_NOTE_RETURN = Routine("note_return")
STACK_CHECK: Body = (Evaluate(Call(Routine("check_stack"), (helpers.STACK_POINTER,))),)


def spending(body: Body) -> Body:
    def inside(statements: Body) -> Body:
        return tuple(map(metered, statements))

    def metered(statement: Statement) -> Statement:
        if isinstance(statement, Loop | Count):
            return replace(statement, body=spending(statement.body))
        return map_bodies(statement, inside)

    return (_SPEND, *inside(body))


def noting_returns(body: Body, result: Var) -> Body:
    noted: list[Statement] = []
    for statement in body:
        if isinstance(statement, Return) and statement.value is not None:
            value = Var(is_float=result.is_float)
            noted += [Assign(value, statement.value), Evaluate(Call(_NOTE_RETURN, (ONE,)))]
            statement = Return(value)
        elif isinstance(statement, Return):
            noted.append(Evaluate(Call(_NOTE_RETURN, (ZERO,))))
        noted.append(map_bodies(statement, lambda inner: noting_returns(inner, result)))
    return tuple(noted)


def logged(trap: Routine, number: int, namespace: Namespace) -> Definition:
    """Turn a built-in trap into a wrapper around itself.

    The host is asked with the trap's number negated as a call target is. It lists the call and
    answers 0, or answers 1 if the case supplies the result.
    """
    built_in, arguments = replace(trap), tuple(trap.parameters)
    trap.name = namespace.claim(f"logged_{trap.name}")
    asked = Call(helpers.TRAP, (Const(-1 - number), words(arguments)))
    supplied = Call(helpers.TRAP, (Const(number), words(arguments)))
    is_float = bool(trap.result and trap.result.is_float)
    answer = If(operation(Op.NE, asked, ZERO), (Return(converted(supplied, is_float)),))
    return Definition(trap, (answer, Return(Call(built_in, arguments))))
