"""How each object is passed, and that no call gets one object twice and changes it.

A parameter that its function changes, itself or in a callee, is a mutable reference. Of the others
a vector is passed by value, and a structure as a shared reference. The original passed addresses,
so a store through one argument could show through another. Such a call is refused. After that,
no two variables of a function are ever the same object, which the later stages rely on.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations

from samebits.decompile.expressions import Invocation, MemberOf, Part
from samebits.decompile.layouts import VEC3
from samebits.decompile.objects.nodes import ObjectVariable, Passing, Table, place_of, root_of
from samebits.decompile.statements import Assignment, Body, Definition, all_nodes, descend
from samebits.ir.expressions import Expr
from samebits.support.errors import BadInput


def settle_references(definitions: Sequence[Definition]) -> None:
    parameters = {
        each: [p for p in each.parameters if isinstance(p, ObjectVariable)]
        for each in (definition.routine for definition in definitions)
    }
    for parameter in (each for own in parameters.values() for each in own):
        parameter.passing = Passing.VALUE if parameter.layout == VEC3 else Passing.SHARED
    is_settled = False
    while not is_settled:
        is_settled = True
        for definition in definitions:
            changed = {root_of(place) for place in changed_places(definition.body)}
            for parameter in parameters[definition.routine]:
                if parameter in changed and parameter.passing is not Passing.MUTABLE:
                    parameter.passing, is_settled = Passing.MUTABLE, False
    for definition in definitions:
        _refuse_aliasing(definition)


def changed_places(body: Body) -> Iterator[Expr]:
    yield from (place_of(each.target) for each in descend(body) if isinstance(each, Assignment))
    yield from mutable_arguments(body)


def mutable_arguments(body: Body) -> Iterator[Expr]:
    for call in (node for node in all_nodes(body) if isinstance(node, Invocation)):
        yield from (place for place, is_changed in _objects_passed(call) if is_changed)


def may_overlap(one: Expr, other: Expr) -> bool:
    """Any two indices are taken to be equal."""
    return all(a == b for a, b in zip(_path(one), _path(other), strict=False))


def _path(place: Expr) -> list[object]:
    if not isinstance(place, Part):
        return [place]
    return [*_path(place.base), place.member if isinstance(place, MemberOf) else None]


def _objects_passed(call: Invocation) -> list[tuple[Expr, bool]]:
    return [
        (given, parameter.passing is Passing.MUTABLE)
        for given, parameter in zip(call.operands, call.routine.parameters, strict=True)
        if isinstance(parameter, ObjectVariable)
    ]


def _refuse_aliasing(definition: Definition) -> None:
    name = definition.routine.name
    if any(isinstance(root_of(place), Table) for place in changed_places(definition.body)):
        raise BadInput(f"{name} changes a table that was taken to be constant")
    for call in (node for node in all_nodes(definition.body) if isinstance(node, Invocation)):
        for (one, is_changed), (other, _) in permutations(_objects_passed(call), 2):
            if is_changed and may_overlap(one, other):
                raise BadInput(
                    f"{name} passes one object to {call.routine.name} in two ways, "
                    "and that may change it"
                )
