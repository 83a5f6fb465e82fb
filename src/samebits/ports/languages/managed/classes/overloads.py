"""Which of several methods of one name a call means.

The compilers decide by the declared types of the arguments. The translator knows those for numbers,
but of an object it knows the class that it has when the code runs. So numbers are ranked by the
languages' rules, and any choice that the declared class of an object might affect is refused.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from samebits.ports.languages.managed.classes.declarations import (
    ArrayType,
    ClassTable,
    ClassType,
    Foreign,
    Resolved,
    Runtime,
)
from samebits.ports.languages.managed.classes.operators import widens
from samebits.ports.languages.managed.flow import Flow
from samebits.ports.languages.managed.translator import Place, Scope
from samebits.ports.languages.managed.tree import Formal, Name, Routine
from samebits.ports.languages.managed.values import Choice, Instance, Kind, ManagedValue, Scalar


@dataclass(eq=False)
class Method(ManagedValue):
    routine: Routine
    owner: ClassType
    scope: Scope | None = None
    """For a local function, the variables that it sees."""

    @property
    def is_static(self) -> bool:
        return "static" in self.routine.modifiers

    def variables(self) -> dict[str, Resolved]:
        return {name: Foreign(name, True) for name in self.routine.type_variables}

    def types(self, table: ClassTable) -> list[Resolved]:
        named = (formal.type for formal in self.routine.formals)
        return [table.resolve(each, self.owner, self.variables()) for each in named if each]


class Passed(NamedTuple):
    """An argument."""

    value: ManagedValue
    name: str | None = None
    place: Place | None = None
    """For one that is passed by reference."""
    origin: Place | None = None
    """The variable that it was read from, to which an `in` parameter refers."""


@dataclass
class Match:
    method: Method
    positions: list[int]
    """Of the parameter that each argument goes to."""
    types: list[Resolved]
    is_spread: bool = False
    """The last arguments are gathered into an array."""
    variables: dict[str, Resolved] = field(default_factory=dict)

    @property
    def omitted(self) -> int:
        return len(self.method.routine.formals) - len(set(self.positions))


Fits = Callable[[ManagedValue, Resolved], bool]


def choose(
    flow: Flow, table: ClassTable, methods: Sequence[Method], given: Sequence[Passed], fits: Fits
) -> Match | None:
    """None if no method takes these arguments."""
    found = [
        match
        for method in methods
        if (match := _match(table, method, given, fits, is_spread=False))
        or (match := _match(table, method, given, fits, is_spread=True))
    ]
    if len({match.method.owner for match in found}) > 1:
        flow.refuse("a call of a method that has overloads in several classes")
    plain = [match for match in found if not match.is_spread]
    if table.runtime is Runtime.JAVA and any(_is_of_numbers(match) for match in plain):
        found = plain
    choices = [set(types) for types in zip(*(match.types for match in found), strict=True)]
    is_of_numbers = all(
        len(types) == 1 or all(isinstance(t, Kind) for t in types) for types in choices
    )
    if len(found) > 1 and (not is_of_numbers or any(match.is_spread for match in found)):
        found = _by_exact_types(flow, found, given)
    best = [a for a in found if all(a is b or _is_better(a, b, given) for b in found)]
    if found and not best:
        flow.refuse("a call that may mean several overloads")
    return best[0] if best else None


def _is_of_numbers(match: Match) -> bool:
    return all(isinstance(each, Kind) for each in match.types)


def _own_type(value: ManagedValue) -> object:
    if isinstance(value, Choice):
        types = set(map(_own_type, value.options))
        return types.pop() if len(types) == 1 else None
    if isinstance(value, Scalar):
        return value.kind
    return value.family if isinstance(value, Instance) else None


def _by_exact_types(flow: Flow, found: list[Match], given: Sequence[Passed]) -> list[Match]:
    """Keep those that take each struct as itself and each number as a number, and no `params`."""
    spread = any(match.is_spread for match in found)

    def is_plain(value: ManagedValue, wanted: Resolved) -> bool:
        own = _own_type(value)
        if isinstance(own, ClassType) and "struct" in own.keywords:
            return own is wanted
        return isinstance(own, Kind) and (
            own is wanted or (isinstance(wanted, Kind) and not spread)
        )

    differing = [at for at in range(len(given)) if len({match.types[at] for match in found}) > 1]
    kept = [
        match
        for match in found
        if not match.is_spread
        and all(is_plain(given[at].value, match.types[at]) for at in differing)
    ]
    if not kept or any(match.method.routine.type_variables for match in found):
        flow.refuse("a call whose overload depends on an object's declared type")
    return kept


def _match(
    table: ClassTable, method: Method, given: Sequence[Passed], fits: Fits, *, is_spread: bool
) -> Match | None:
    formals, declared = method.routine.formals, method.types(table)
    last = len(formals) - 1
    if is_spread and not (formals and "params" in formals[last].modifiers):
        return None
    names = [formal.target.name if isinstance(formal.target, Name) else "" for formal in formals]
    match = Match(method, [], [], is_spread, method.variables())
    for position, passed in enumerate(given):
        if passed.name is not None:
            position = names.index(passed.name) if passed.name in names else len(formals)
        position = min(position, last) if is_spread else position
        if position > last or not _is_passed_as(formals[position], passed):
            return None
        wanted = declared[position]
        wanted = (
            wanted.element
            if is_spread and position == last and isinstance(wanted, ArrayType)
            else wanted
        )
        is_exact = passed.place is None or passed.place.declared in (wanted, None)
        if not (isinstance(wanted, Foreign) or is_exact) or (
            not passed.place and not fits(passed.value, wanted)
        ):
            return None
        match.positions.append(position)
        match.types.append(wanted)
    for position, formal in enumerate(formals):
        is_optional = formal.default is not None or (is_spread and position == last)
        if position not in match.positions and not is_optional:
            return None
    _infer(match, given)
    return match


def _is_passed_as(formal: Formal, passed: Passed) -> bool:
    return bool(formal.modifiers & {"ref", "out"}) == (passed.place is not None)


def _infer(match: Match, given: Sequence[Passed]) -> None:
    """Give a type variable the number type that all of its arguments have, if they have one."""
    seen: dict[str, set[object]] = {name: set() for name in match.variables}
    for wanted, passed in zip(match.types, given, strict=True):
        own = passed.place.declared if passed.place else _own_type(passed.value)
        while isinstance(wanted, ArrayType) and isinstance(own, ArrayType):
            wanted, own = wanted.element, own.element
        if isinstance(wanted, Foreign) and wanted.name in seen:
            seen[wanted.name].add(own)
    for name, types in seen.items():
        if len(types) == 1 and isinstance(kind := types.pop(), Kind):
            match.variables[name] = kind


def _is_better(a: Match, b: Match, given: Sequence[Passed]) -> bool:
    if a.types == b.types:
        return a.omitted == 0 and b.omitted > 0
    return all(
        x == y or (isinstance(x, Kind) and isinstance(y, Kind) and _is_nearer(passed.value, x, y))
        for x, y, passed in zip(a.types, b.types, given, strict=True)
    )


def _is_nearer(value: ManagedValue, a: Kind, b: Kind) -> bool:
    if (own := _own_type(value)) in (a, b):
        return own is a
    return widens(a, b) or (not widens(b, a) and a.is_signed and not b.is_signed)
