"""Which definition a name stands for.

Scope is lexical: parameters and local definitions from the inside out, then the map settings'
`property_expression_names`, then the prototypes. Variables and functions have separate names.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from samebits.factorio.data.model import Definition, Expression, GameData
from samebits.factorio.language.syntax import Name, Syntax, parse
from samebits.factorio.settings import MapSettings

_QUALIFIED_NAME = re.compile(r"(tile|entity|decorative|control):[\w-]+:[a-z]+")


@dataclass(eq=False)
class Scope:
    parent: "Scope | None" = None
    variables: dict[str, "Binding"] = field(default_factory=dict)
    functions: Mapping[str, Definition] = field(default_factory=dict)
    # The identities of the functions whose calls led here. One of them again is a recursion.
    callers: frozenset[int] = frozenset()

    def outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent


@dataclass(eq=False)
class Binding:
    """An expression with the scope in which it is read.

    For an argument, `syntax` is the part of `text` that was passed.
    """

    name: str
    text: Expression
    scope: Scope
    syntax: Syntax | None = None
    # Set for a prototype, and not for what is local to one.
    definition: Definition | None = None

    def tree(self) -> Syntax:
        return self.syntax or parse(self.text)


def body_of(
    definition: Definition,
    parent: Scope | None = None,
    arguments: Mapping[str, Binding] | None = None,
    callers: frozenset[int] = frozenset(),
) -> Binding:
    scope = Scope(parent, functions=definition.local_functions, callers=callers)
    for name, text in definition.local_expressions.items():
        scope.variables[name] = Binding(name, text, scope)
    scope.variables.update(arguments or {})
    return Binding(
        definition.name, definition.expression, scope, None, None if parent else definition
    )


class Names:
    """The names of one planet under one set of map settings."""

    def __init__(self, data: GameData, settings: MapSettings) -> None:
        self.data = data
        self.settings = settings
        self._globals: dict[str, Binding | None] = {}

    def variable(self, name: str, scope: Scope) -> Binding | None:
        """None leaves the built-in values."""
        for outer in scope.outwards():
            if name in outer.variables:
                return outer.variables[name]
        if name not in self._globals:
            self._globals[name] = self._global(name)
        return self._globals[name]

    def _global(self, name: str) -> Binding | None:
        replacement = self.settings.property_expression_names.get(name, name)
        if replacement != name:
            return self.given(replacement, name)
        definition = self.data.expressions.get(name) or self.data.autoplace.get(name)
        return body_of(definition) if definition else None

    def given(self, text: Expression, label: str = "") -> Binding:
        """Text from a user. It may be a bare name that the lexer could not spell."""
        if isinstance(text, str) and self._is_name(text.strip()):
            return Binding(label, text, Scope(), Name(0, text.strip()))
        return Binding(label, text, Scope())

    def _is_name(self, text: str) -> bool:
        return any(text in names for names in self._tables()) or bool(
            _QUALIFIED_NAME.fullmatch(text)
        )

    def function(self, name: str, scope: Scope) -> tuple[Definition, Scope | None] | None:
        """The function and the scope that it is local to. None leaves the built-in functions."""
        for outer in scope.outwards():
            if name in outer.functions:
                return outer.functions[name], outer
        return (self.data.functions[name], None) if name in self.data.functions else None

    def _tables(self) -> tuple[Mapping[str, object], ...]:
        data, settings = self.data, self.settings
        return (
            settings.property_expression_names,
            data.expressions,
            data.autoplace,
            settings.constants,
        )

    def known_variables(self, scope: Scope) -> list[str]:
        tables = *(outer.variables for outer in scope.outwards()), *self._tables()
        return list(dict.fromkeys(name for table in tables for name in table))

    def known_functions(self, scope: Scope) -> list[str]:
        tables = *(outer.functions for outer in scope.outwards()), self.data.functions
        return [name for table in tables for name in table]
