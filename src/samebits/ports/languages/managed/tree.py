"""One syntax tree for JavaScript, TypeScript, Java and C#.

A reader makes it from tree-sitter's. Whatever a reader does not list becomes `Refused`, which stops
only the paths that reach it. A node of our own library code has no span, so its operations get the
span of the user's call.
"""

from dataclasses import dataclass, field

from tree_sitter import Node as Syntax

from samebits.ir.expressions import Span
from samebits.ports.languages.managed.values import ManagedValue

ARRAY, GRID, TUPLE = "[]", "[,]", "()"


@dataclass(frozen=True)
class TypeName:
    """A type as Java or C# spells it. An `ARRAY`, a `GRID` or a `TUPLE` is made of `parts`."""

    name: str
    parts: tuple["TypeName", ...] = ()
    labels: tuple[str, ...] = ()
    """A tuple's names for its parts. An empty one is no name."""


@dataclass(eq=False)
class Node:
    at: Span | None
    syntax: Syntax | None = field(default=None, kw_only=True)
    """What it was read from, unless the reader made it up or it is our library's."""


@dataclass(eq=False)
class Refused(Node):
    what: str


# Expressions.


@dataclass(eq=False)
class Literal(Node):
    value: ManagedValue


@dataclass(eq=False)
class Name(Node):
    """Also `this` and `super`, by those names in every language."""

    name: str


@dataclass(eq=False)
class Unary(Node):
    symbol: str
    operand: Node


@dataclass(eq=False)
class BinaryOperation(Node):
    symbol: str
    left: Node
    right: Node


@dataclass(eq=False)
class Conditional(Node):
    condition: Node
    chosen: Node
    otherwise: Node


@dataclass(eq=False)
class Assignment(Node):
    target: Node
    value: Node
    symbol: str = ""
    """The operator of a compound assignment, without its `=`."""


@dataclass(eq=False)
class Increment(Node):
    target: Node
    symbol: str
    """`+` or `-`."""
    gives_old: bool


@dataclass(eq=False)
class Member(Node):
    owner: Node
    name: str


@dataclass(eq=False)
class Index(Node):
    owner: Node
    indices: list[Node]


@dataclass(eq=False)
class Invocation(Node):
    callee: Node
    arguments: list[Node]


@dataclass(eq=False)
class Creation(Node):
    """`new`. In Java and C# it names a type, or none where the context gives it."""

    made: Node | TypeName | None
    arguments: list[Node]
    members: list[tuple[str, Node]] = field(default_factory=list)
    """C#'s object initializer."""


@dataclass(eq=False)
class ArrayLiteral(Node):
    """Also a pattern that takes an array apart, in which a hole is None."""

    elements: list[Node | None]
    type: TypeName | None = None


@dataclass(eq=False)
class ArrayCreation(Node):
    type: TypeName
    lengths: list[Node]


@dataclass(eq=False)
class ObjectLiteral(Node):
    """Also a pattern. A member with no key is a `Spread`."""

    members: list[tuple[Node | None, Node]]


@dataclass(eq=False)
class TupleLiteral(Node):
    elements: list[Node]
    labels: tuple[str, ...]


@dataclass(eq=False)
class Spread(Node):
    value: Node


@dataclass(eq=False)
class Series(Node):
    """Expressions joined by commas, which give the last one's value."""

    parts: list[Node]


@dataclass(eq=False)
class Cast(Node):
    type: TypeName
    operand: Node


@dataclass(eq=False)
class DefaultValue(Node):
    type: TypeName | None


@dataclass(eq=False)
class Argument(Node):
    """One that C# passes by name or by reference."""

    value: Node
    name: str | None
    is_reference: bool


@dataclass(eq=False)
class Formal:
    """A parameter."""

    target: Node
    default: Node | None = None
    type: TypeName | None = None
    modifiers: frozenset[str] = frozenset()
    """`ref`, `out`, `in` and `this` of C#, and `params` for one that takes all the rest."""


@dataclass(eq=False)
class Routine(Node):
    """A function, a method or a constructor."""

    name: str
    formals: list[Formal]
    body: list[Node] | None
    result: TypeName | None = None
    modifiers: frozenset[str] = frozenset()
    type_variables: tuple[str, ...] = ()
    hoisted: list[str] = field(default_factory=list)
    """The names that JavaScript's `var` declares anywhere in it."""


@dataclass(eq=False)
class ClassLiteral(Node):
    """A class of JavaScript. A static member with no name is a block."""

    name: str
    base: Node | None
    constructor: Routine | None
    methods: list[tuple[str, Node, bool]]
    """Each with whether it is static."""
    fields: list[tuple[str, Node]]
    statics: list[tuple[str | None, Node]]


# Statements. An expression is a statement too.


@dataclass(eq=False)
class Compound(Node):
    statements: list[Node]


@dataclass(eq=False)
class Declaration(Node):
    """Of one variable or pattern. In C# it may stand in an expression, as in `out var x`."""

    target: Node
    value: Node | None
    type: TypeName | None = None
    keyword: str = ""
    """`const`, `let`, `var`, `function`, `final`, or `readonly` for a `foreach` variable."""


@dataclass(eq=False)
class If(Node):
    condition: Node
    chosen: Node
    otherwise: Node | None


@dataclass(eq=False)
class Loop(Node):
    condition: Node | None
    body: Node
    step: list[Node] = field(default_factory=list)
    tests_first: bool = True
    label: str | None = None
    fresh: list[str] = field(default_factory=list)
    """The variables of which each round has its own, as JavaScript's closures can tell."""


@dataclass(eq=False)
class Switch(Node):
    subject: Node
    cases: list[tuple[list[Node | None], list[Node]]]
    """The labels of each, with None for `default`, and its statements, which fall through."""


@dataclass(eq=False)
class Labelled(Node):
    label: str
    body: Node


@dataclass(eq=False)
class Jump(Node):
    is_continue: bool = False
    label: str | None = None


@dataclass(eq=False)
class ReturnStatement(Node):
    value: Node | None


@dataclass(eq=False)
class Throw(Node):
    """What is thrown does not matter, since no `try` is modelled."""
