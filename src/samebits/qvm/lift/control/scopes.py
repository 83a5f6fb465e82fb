"""Where each variable is declared: as late and as deep as it can be."""

from samebits.qvm.lift.form.expressions import Const, Var
from samebits.qvm.lift.form.statements import (
    Assign,
    Body,
    Count,
    Declare,
    Loop,
    Statement,
    assigned,
    bodies,
    descend,
    map_bodies,
    read_by,
)


def variables_of(body: Body) -> list[Var]:
    """In order of first mention."""
    found = (each for s in descend(body) for each in (*read_by(s), assigned(s)) if each)
    return list(dict.fromkeys(found))


def declared(body: Body, parameters: list[Var], *, all_at_top: bool) -> Body:
    """A variable that the bytecode may read before it is stored starts as zero."""
    counters = {each.counter for each in descend(body) if isinstance(each, Count)}
    own = [each for each in variables_of(body) if each not in counters and each not in parameters]
    early = [each for each in own if each.preset or all_at_top]
    zeros = [Declare(each, Const(0, each.is_float)) for each in early]
    return (*zeros, *_declaring(body, [each for each in own if each not in early]))


def _declaring(body: Body, wanted: list[Var]) -> Body:
    """All mentions of the wanted variables are in `body`, which stores each before reading it."""
    if not wanted:
        return body
    mentions = [set(variables_of((statement,))) for statement in body]
    owned: list[list[Var]] = [[] for _ in body]
    is_shared = {}
    for variable in wanted:
        places = [index for index, found in enumerate(mentions) if variable in found]
        owned[places[0]].append(variable)
        is_shared[variable] = len(places) > 1
    result: list[Statement] = []
    for statement, variables in zip(body, owned, strict=True):
        inner = _inside_one_body(statement, [each for each in variables if not is_shared[each]])
        here = [each for each in variables if each not in inner]
        match statement:
            case Assign(Var() as target, value) if target in here:
                here.remove(target)
                statement = Declare(target, value)
        result += map(Declare, here)
        result.append(_declaring_inside(statement, inner))
    return tuple(result)


def _inside_one_body(statement: Statement, variables: list[Var]) -> list[Var]:
    if not variables:
        return []
    outside = set(read_by(statement))
    if isinstance(statement, Loop):
        outside.update(variables_of(statement.step))
    inner = [set(variables_of(each)) for each in bodies(statement)]
    return [v for v in variables if v not in outside and sum(v in each for each in inner) == 1]


def _declaring_inside(statement: Statement, variables: list[Var]) -> Statement:
    def within(body: Body) -> Body:
        found = set(variables_of(body))
        return _declaring(body, [each for each in variables if each in found])

    return map_bodies(statement, within) if variables else statement
