"""The sites of a port: the places in its source where the original may compute otherwise."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from samebits.repair.model.libraries import Implementation
from samebits.repair.model.trees import (
    LEAF,
    LITERAL,
    MODES,
    NUMBER,
    ArithmeticMode,
    Candidate,
    Tree,
)


class Position(NamedTuple):
    file: str
    """Without its folder."""
    line: int
    column: int
    """Both count from 1."""


class FormulaRole(Enum):
    STORED = auto()
    """Assigned, returned or passed on, which in C rounds it to the variable's type."""
    OPERAND = auto()
    """Compared or given to a library function, which in C takes it as it is."""
    CONVERSION = auto()
    """A conversion to an integer."""
    COMPARISON = auto()
    """One operator of a comparison. Each side is a formula of its own."""
    SUM = auto()
    """The addition inside a library's sum of a sequence."""
    INTEGER = auto()
    """Arithmetic on integers, in the operators of `integers.py`."""
    LOOP = auto()
    """The order of the turns of a loop that adds something up."""
    DRAW = auto()
    """A step of a random generator."""
    FACTOR = auto()
    """A fixed-point constant that is passed to a function which multiplies."""

    @property
    def is_discrete(self) -> bool:
        """The machine cannot replay such a formula. The subject carries it out while tracing."""
        return self in (FormulaRole.INTEGER, FormulaRole.LOOP, FormulaRole.DRAW, FormulaRole.FACTOR)


# The trees of a LOOP, a DRAW or a FACTOR have one of these for their `op`.
IN_ORDER = "in order"
REVERSED = "reversed"
TURNS = "turns"
"""Its operands are the numbers of the turns, from 0, in the order in which they are taken."""
EXTRA_DRAW_BEFORE, EXTRA_DRAW_AFTER, NO_DRAW = "extra draw before", "extra draw after", "no draw"
ONE_MORE_TURN, ONE_FEWER_TURN = "one more turn", "one fewer turn"
"""Of a loop that draws."""
ONE_MORE, ONE_LESS = "one more", "one less"
DRAWN_EARLIER = "drawn earlier"
"""Just before the statement of the draw whose formula is its `ref`."""


class Reach(Enum):
    """When a formula was seen to run."""

    ROWS = auto()
    """In a call of the port."""
    START_UP = auto()
    """Only while the port was loaded, as a named constant or a table's entry is."""
    NEVER = auto()


@dataclass(frozen=True, eq=False, kw_only=True)
class LeafSite:
    """Whatever a formula takes as given: a variable, a table's entry, the result of a call."""

    text: str
    position: Position
    variable: str | None = None
    """Its name, if it is a plain variable."""
    is_integer: bool = False
    is_always_whole: bool = False
    """For a language whose `/` always gives a fraction: whether it has held only integers."""
    is_single: bool = False
    """Whether its type in the port is binary32."""
    is_global: bool = False
    is_library_result: bool = False
    known_value: float | None = None
    """In a float formula: what it holds as the port is written, if it is a named constant."""
    is_constant: bool = False
    """For an integer: whether it is a named constant."""
    is_unbounded: bool = False
    """For an integer in a float formula: whether it may be too large for a binary32."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LiteralSite:
    text: str
    position: Position
    value: float

    @property
    def is_int(self) -> bool:
        return isinstance(self.value, int)


@dataclass(eq=False, kw_only=True)
class Formula:
    """A largest stretch of arithmetic in one expression."""

    index: int
    position: Position
    role: FormulaRole
    tree: Tree
    """As the port has it."""
    leaves: list[int]
    """In the order in which a trace gives their values."""
    reach: Reach
    scope: int | None = None
    """A number for the function that holds it. None outside any function."""
    target: str | None = None
    """The variable that it is assigned to."""
    is_named_constant: bool = False
    """Computed once at start-up, and not one entry of a table."""
    is_chained: bool = False
    """For a comparison: whether it is one link of `a < b < c`, which cannot be negated alone."""
    temporaries: dict[int, int] = field(default_factory=dict)
    """Leaves that name an earlier formula's result, with that formula, which may replace them."""
    borrows: list[int] = field(default_factory=list)
    """The earlier formulas whose leaves follow its own in `leaves`."""
    options: tuple[Tree, ...] = ()
    """For a LOOP, a DRAW or a FACTOR, the other trees that the subject can trace and write."""
    is_single_store: bool = False
    """Whether its result goes to a binary32 whose type a rewrite cannot change. The result is then
    rounded whatever the width of the tree's root."""
    library_call: str | None = None
    """The port's call, such as of a dot product, for which the tree has the plain arithmetic. A
    library has an order of its own, so a repair must spell that out even if the tree stays."""
    counts_draws: bool = False
    """For an INTEGER: whether it is the bound of a loop that draws, and so may be one off."""
    is_factor: bool = False
    """For an INTEGER: whether it is what a FACTOR is, in a subject that needs no options for it."""


@dataclass(frozen=True, eq=False)
class Sites:
    entry_file: str
    """The file that holds the port's entry function, as a `Position` names it."""
    formulas: Sequence[Formula]
    leaves: Sequence[LeafSite]
    literals: Sequence[LiteralSite]
    implementations: Sequence[Implementation]
    """Of library functions: those that the search may try, and the port's own."""
    modes: Sequence[ArithmeticMode] = field(default=MODES, kw_only=True)
    """Those that the subject can write."""

    @cached_property
    def written(self) -> Candidate:
        """The port as it is."""
        return Candidate(
            tuple(formula.tree for formula in self.formulas),
            tuple(float(literal.value) for literal in self.literals),
        )

    def constant(self, node: Tree) -> float | None:
        """A literal's value as written, or None if the node is not a number."""
        if node.op == LITERAL:
            return self.literals[int(node.ref)].value
        return node.ref if node.op == NUMBER else None

    def is_whole(self, node: Tree) -> bool:
        """Whether part of a float formula is arithmetic on integers."""
        if node.op == LEAF:
            return self.leaves[int(node.ref)].is_integer
        if not node.args:
            return isinstance(self.constant(node), int)
        return node.op in ("+", "-", "*", "neg") and all(map(self.is_whole, node.args))

    def lines(self, positions: Iterable[Position]) -> str:
        """Such as "line 9", or for another file than the entry's, "noise.py, lines 3, 4"."""
        by_file: dict[str, list[str]] = {}
        for file, line in sorted({(each.file, each.line) for each in positions}):
            by_file.setdefault(file, []).append(str(line))
        parts = []
        for file, lines in by_file.items():
            words = f"lines {', '.join(lines)}" if len(lines) > 1 else f"line {lines[0]}"
            parts.append(words if file == self.entry_file else f"{file}, {words}")
        return "; ".join(parts)
