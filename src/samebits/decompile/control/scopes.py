"""Where each variable is declared: as late and as deep as it can be.

A variable that only one body of one statement mentions moves into that body. Any other is declared
before the first statement that mentions it. This relies on each variable being stored to before it
is read on every path, and on none carrying a value round a loop without a store before that loop.
"""

from samebits.decompile.expressions import ArrayVariable, Variable
from samebits.decompile.statements import (
    Assignment,
    Body,
    CountedLoop,
    Declaration,
    Loop,
    Statement,
    bodies,
    descend,
    map_bodies,
    read_by,
    variables_of,
)
from samebits.ir.expressions import Const


def declared(body: Body, parameters: list[Variable], *, all_at_top: bool = False) -> Body:
    """A variable that may be read before it is stored starts as zero."""
    counters = {each.counter for each in descend(body) if isinstance(each, CountedLoop)}
    given = {*counters, *parameters}
    own = [each for each in variables_of(body) if each not in given and not _is_table(each)]
    early = [each for each in own if each.preset or all_at_top]
    zeros = [Declaration(each, Const(0, each.type)) for each in early]
    return (*zeros, *_declaring(body, [each for each in own if each not in early]))


def _is_table(variable: Variable) -> bool:
    return isinstance(variable, ArrayVariable) and variable.values is not None


def _declaring(body: Body, wanted: list[Variable]) -> Body:
    """All mentions of the wanted variables are in `body`, which stores each before reading it."""
    if not wanted:
        return body
    mentions = [set(variables_of((statement,))) for statement in body]
    owned: list[list[Variable]] = [[] for _ in body]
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
            case Assignment(Variable() as target, value) if target in here:
                here.remove(target)
                statement = Declaration(target, value)
        result += map(Declaration, here)
        result.append(_declaring_inside(statement, inner))
    return tuple(result)


def _inside_one_body(statement: Statement, variables: list[Variable]) -> list[Variable]:
    if not variables:
        return []
    outside = set(read_by(statement))
    if isinstance(statement, Loop):
        outside.update(variables_of(statement.step))
    inner = [set(variables_of(each)) for each in bodies(statement)]
    return [v for v in variables if v not in outside and sum(v in each for each in inner) == 1]


def _declaring_inside(statement: Statement, variables: list[Variable]) -> Statement:
    def within(body: Body) -> Body:
        found = set(variables_of(body))
        return _declaring(body, [each for each in variables if each in found])

    return map_bodies(statement, within) if variables else statement
