"""Which objects need a value before their first use, and which variables are assigned again.

Both follow the assignments down each path. An object that may be read, or changed in part, before
it is assigned whole starts as zeros, where the original had what lay on the stack.
"""

from samebits.decompile.expressions import Variable
from samebits.decompile.objects.nodes import Aggregate, ObjectVariable
from samebits.decompile.statements import (
    Assignment,
    Body,
    Break,
    Continue,
    Declaration,
    If,
    Statement,
    Switch,
    assigned,
    bodies,
    descend,
    falls_through,
    map_bodies,
    read_by,
    variables_of,
)


def with_initial_values(body: Body, parameters: list[Variable]) -> Body:
    unset: dict[Variable, None] = {}
    _surely_assigned(body, set(parameters), unset)
    for variable in unset:
        if isinstance(variable, ObjectVariable):
            body = _cleared_first(body, variable)
    return body


def _surely_assigned(
    body: Body, known: set[Variable], unset: dict[Variable, None]
) -> set[Variable]:
    """After the body. What it reads too soon is added to `unset`."""
    for statement in body:
        unset.update(dict.fromkeys(each for each in read_by(statement) if each not in known))
        arms = [(arm, _surely_assigned(arm, known, unset)) for arm in bodies(statement)]
        ends = [after for arm, after in arms if falls_through(arm)]
        if isinstance(statement, If | Switch) and ends:
            known = set.intersection(*ends)
        elif target := assigned(statement):
            known = known | {target}
    return known


def _cleared_first(body: Body, variable: ObjectVariable) -> Body:
    """Just before its first mention, but outside any loop, since it may carry a value round."""
    first, *others = (at for at, each in enumerate(body) if variable in variables_of((each,)))
    statement = body[first]
    arms = [arm for arm in bodies(statement) if variable in variables_of(arm)]
    is_inside = isinstance(statement, If | Switch) and variable not in read_by(statement)
    new: list[Statement] = [Assignment(variable, Aggregate(variable.layout)), statement]
    if is_inside and len(arms) == 1 and not others:
        new = [map_bodies(statement, lambda a: _cleared_first(a, variable) if a is arms[0] else a)]
    return (*body[:first], *new, *body[first + 1 :])


def reassigned(body: Body, parameters: list[Variable]) -> set[Variable]:
    """The variables of a declared body that some path assigns when they already have a value."""
    found: set[Variable] = set()

    def maybe_assigned(statements: Body, known: set[Variable]) -> set[Variable]:
        for statement in statements:
            match statement:
                case Declaration(variable, value):
                    known = known | {variable} if value else known - {variable}
                case Assignment(Variable() as target):
                    found.update(known & {target})
                    known = known | {target}
                case If() | Switch():
                    ends = [(arm, maybe_assigned(arm, known)) for arm in bodies(statement)]
                    known = known.union(*(after for arm, after in ends if not _returns(arm)))
                case _:
                    # The second round of a loop sees what the first assigned.
                    for inner in bodies(statement) * 2:
                        known = maybe_assigned(inner, known)
        return known

    maybe_assigned(body, set(parameters))
    return found


def _returns(body: Body) -> bool:
    jumps = any(isinstance(each, Break | Continue) for each in descend(body))
    return not (falls_through(body) or jumps)
