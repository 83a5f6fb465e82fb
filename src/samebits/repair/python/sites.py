"""The sites of a Python port: the search's own, each with the syntax that it stands for."""

import ast
from dataclasses import dataclass, field

from samebits.ports.source import ModuleSource, PortSource
from samebits.repair.model.libraries import Implementation
from samebits.repair.model.sites import Formula, LeafSite, LiteralSite, Sites
from samebits.repair.model.trees import Tree


@dataclass(frozen=True, eq=False, kw_only=True)
class PythonLeaf(LeafSite):
    node: ast.expr
    types: frozenset[type]
    subscript: str = ""
    """Follows the node's text, where the leaf is only a part of that array."""
    is_array: bool = False


@dataclass(eq=False, kw_only=True)
class PythonFormula(Formula):
    module: ModuleSource
    node: ast.expr | ast.AugAssign
    parent: ast.AST
    """For a draw, what is run again to make another: the call itself, or its whole statement."""
    statement: ast.stmt
    function: ast.FunctionDef | ast.Lambda | None
    types: frozenset[type]
    """Of its result. Empty if no row reached it."""
    operator: int = 0
    """Which operator of a chained comparison."""
    readers: set[ast.AST] = field(default_factory=set)
    """For a formula that is borrowed from, the names that may read its result."""
    is_array: bool = False
    has_two_widths: bool = False
    """An operation has Python floats on some rows and NumPy binary32s on others. Its tree says
    binary32 for all, so the formula computes its tree only once it is printed anew."""
    square_root: str | None = None
    """What it calls its square root."""
    subtrees: dict[Tree, ast.expr] = field(default_factory=dict)
    """For an integer formula, the syntax of each part, whose text stays if the part does."""


@dataclass(frozen=True, eq=False)
class PythonSites(Sites):
    formulas: list[PythonFormula]
    leaves: list[PythonLeaf]
    literals: list[LiteralSite]
    implementations: list[Implementation]
    source: PortSource
    left_alone: frozenset[ast.AST]
    """The definitions of excluded functions."""
    rounders: dict[ModuleSource, str] = field(default_factory=dict)
    """What each module already calls its function that rounds to a binary32 Python float."""
