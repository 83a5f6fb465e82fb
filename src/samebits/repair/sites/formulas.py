"""The sites of a port, as data."""

import ast
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from samebits.ports.source import ModuleSource, PortSource
from samebits.repair.sites.trees import LITERAL, NUMBER, Node, Reading


class Role(Enum):
    STORED = auto()
    """Assigned, returned or passed on, which in C rounds it to the variable's type."""
    OPERAND = auto()
    """Compared or given to a library function, which in C takes it as it is."""
    INTEGER = auto()
    """A conversion to int."""
    COMPARISON = auto()
    """One operator of a comparison. Each side is a formula of its own."""
    SUM = auto()
    """The addition inside a call of `sum`."""


@dataclass(frozen=True, eq=False)
class Leaf:
    """Whatever a formula takes as given: a name, a table entry, the result of a call."""

    node: ast.expr
    types: frozenset[type]
    is_library_result: bool = False


@dataclass(frozen=True, eq=False)
class Literal:
    node: ast.expr
    value: float
    module: ModuleSource

    @property
    def spelling(self) -> str:
        return self.module.segment(self.node)

    @property
    def is_int(self) -> bool:
        return isinstance(self.value, int)


@dataclass(eq=False)
class Formula:
    """A largest stretch of float arithmetic in one expression."""

    index: int
    module: ModuleSource
    node: Any
    """An expression, or an augmented assignment."""
    parent: ast.AST
    statement: ast.stmt
    function: ast.AST | None
    role: Role
    tree: Node
    leaves: list[int]
    types: frozenset[type]
    """Of its result. Empty if no row reached it."""
    at_run_time: bool
    operator: int = 0
    """Which operator of a chained comparison."""
    temporaries: dict[int, int] = field(default_factory=dict)
    """Leaves that name an earlier formula's result, with that formula, which may replace them."""
    borrows: list[int] = field(default_factory=list)
    """The earlier formulas whose leaves follow its own in `leaves`."""
    readers: set[ast.AST] = field(default_factory=set)
    """For a formula that is borrowed from, the names that may read its result."""

    @property
    def line(self) -> int:
        return int(self.node.lineno)

    @property
    def target(self) -> str | None:
        """The variable that it is assigned to."""
        match self.statement:
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AnnAssign(target=target, value=value)
            ) if value is self.node:
                return self.module.segment(target)
            case ast.AugAssign(target=target) if self.statement is self.node:
                return self.module.segment(target)
        return None

    @property
    def is_named_constant(self) -> bool:
        """Computed once on import, and not one entry of a table."""
        is_default = isinstance(self.parent, ast.arguments)
        is_unpacked = (
            isinstance(self.statement, ast.Assign)
            and isinstance(self.statement.targets[0], ast.Tuple)
            and self.parent is self.statement.value
        )
        return is_default or (self.function is None and (is_unpacked or self.target is not None))


@dataclass(eq=False)
class Sites:
    source: PortSource
    left_alone: frozenset[ast.AST]
    """The definitions of excluded functions."""
    formulas: list[Formula] = field(default_factory=list)
    leaves: list[Leaf] = field(default_factory=list)
    literals: list[Literal] = field(default_factory=list)
    rounders: dict[ModuleSource, str] = field(default_factory=dict)
    """What each module already calls its function that rounds to a binary32 Python float."""

    def constant(self, node: Node) -> float | None:
        """A literal's value as written, or None if the node is not a number."""
        if node.op == LITERAL:
            return self.literals[int(node.ref)].value
        return node.ref if node.op == NUMBER else None

    @cached_property
    def written(self) -> Reading:
        return Reading(
            tuple(formula.tree for formula in self.formulas),
            tuple(float(literal.value) for literal in self.literals),
        )
