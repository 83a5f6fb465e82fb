"""The sites of a port: the search's own, each with the term that it stands for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tree_sitter import Node

from samebits.bits import WordType
from samebits.ir.expressions import Const
from samebits.repair.languages.join.joined import Caller, Joined
from samebits.repair.languages.syntax.files import PortFile, enclosing_function
from samebits.repair.languages.syntax.scalars import is_float
from samebits.repair.model.libraries import Implementation
from samebits.repair.model.sites import (
    IN_ORDER,
    Formula,
    FormulaRole,
    LeafSite,
    LiteralSite,
    Position,
    Reach,
    Sites,
)
from samebits.repair.model.trees import LEAF, LITERAL, Tree

Range = tuple[int, int]
"""The least and greatest value of an integer."""


class Splice(NamedTuple):
    """Replaces the bytes from `start` to `end` with new text, and stretches of the old."""

    start: int
    end: int
    pieces: tuple[str | tuple[int, int], ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceLeaf(LeafSite):
    joined: Joined
    limits: Range = (0, 0)
    """In an integer formula, what it may hold."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceLiteral(LiteralSite):
    joined: Joined


@dataclass(eq=False, kw_only=True)
class SourceFormula(Formula):
    file: PortFile
    node: Node
    scalar: WordType
    """The type of the text that it stands for."""
    joined: Joined | None = None
    """None for a site whose options are edits of the text."""
    callers: set[Caller] = field(default_factory=set)
    is_truncated: bool = False
    """Whether the text around it makes an integer of it, so that a `trunc` needs no spelling."""
    subtrees: dict[Tree, Joined] = field(default_factory=dict)
    """The text that computes each part of its tree."""
    congruent: dict[Tree, Joined] = field(default_factory=dict)
    """For an integer, the text that computes a part, but only modulo the size of its type."""
    twins: list[Joined] = field(default_factory=list)
    """For a loose constant, the other places that spell the same value."""
    splices: dict[Tree, list[Splice]] = field(default_factory=dict)
    """The edit that each of its options is."""
    readers: set[Node] = field(default_factory=set)
    """For a formula that is borrowed from, the names that may read its result."""


@dataclass(frozen=True, eq=False)
class SourceSites(Sites):
    formulas: list[SourceFormula]
    leaves: list[SourceLeaf]
    literals: list[SourceLiteral]
    implementations: list[Implementation]

    def lines(self, positions: Iterable[Position]) -> str:
        """As a compiler gives a place, such as "port.c:9:14, 10:14"."""
        by_file: dict[str, list[str]] = {}
        for file, line, column in sorted(set(positions)):
            by_file.setdefault(file, []).append(f"{line}:{column}")
        return "; ".join(f"{file}:{', '.join(own)}" for file, own in by_file.items())

    def add_leaf(
        self,
        joined: Joined,
        limits: Range = (0, 0),
        *,
        is_constant: bool = False,
        is_always_whole: bool = False,
        known_value: float | None = None,
    ) -> Tree:
        term, is_integer = joined.term, not is_float(joined.scalar)
        is_known = isinstance(joined.value, Const)
        leaf = SourceLeaf(
            text=term.text,
            position=term.file.position(term.node),
            variable=term.text if term.node.type == "identifier" else None,
            is_integer=is_integer,
            is_always_whole=is_always_whole,
            is_single=joined.scalar == "f32",
            is_constant=is_constant,
            is_unbounded=joined.scalar[1:] in ("32", "64") and is_integer and not is_known,
            known_value=known_value,
            joined=joined,
            limits=limits,
        )
        self.leaves.append(leaf)
        return Tree(LEAF, ref=len(self.leaves) - 1)

    def add_literal(self, joined: Joined, value: float) -> Tree:
        term = joined.term
        position = term.file.position(term.node)
        self.literals.append(
            SourceLiteral(text=term.text, position=position, value=value, joined=joined)
        )
        return Tree(LITERAL, ref=len(self.literals) - 1)

    def add_edited(
        self, file: PortFile, node: Node, role: FormulaRole, splices: dict[Tree, list[Splice]]
    ) -> SourceFormula:
        """A site whose options are edits of the text."""
        formula = self.add_formula(file, node, role, Tree(IN_ORDER))
        formula.reach, formula.options, formula.splices = Reach.ROWS, tuple(splices), splices
        return formula

    def add_formula(
        self,
        file: PortFile,
        node: Node,
        role: FormulaRole,
        tree: Tree,
        first_leaf: int | None = None,
    ) -> SourceFormula:
        """Its leaves are those from `first_leaf` on."""
        function = enclosing_function(node)
        formula = SourceFormula(
            index=len(self.formulas),
            position=file.position(node),
            role=role,
            tree=tree,
            leaves=[] if first_leaf is None else list(range(first_leaf, len(self.leaves))),
            reach=Reach.NEVER,
            scope=hash((file.label, function.start_byte)) if function else None,
            file=file,
            node=node,
            scalar="i32",
        )
        self.formulas.append(formula)
        return formula
