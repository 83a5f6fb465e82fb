"""A formula as an immutable tree, in which every node says how its value is rounded.

Values are carried in binary64. Rounding `+ - * /` of binary32 operands from there gives exactly the
binary32 operation, so one width a node covers operations, literals, casts and stores alike.
"""

from collections.abc import Callable, Iterator, Mapping
from enum import IntFlag
from typing import NamedTuple, TypeVar

from samebits.bits import f32
from samebits.bits.libm import FUNCTIONS as FUNCTIONS

SINGLE, DOUBLE, FUSED = 32, 64, 0
"""FUSED marks a product that its parent, a sum, takes without any rounding."""

LEAF, LITERAL, NUMBER = "leaf", "literal", "number"
"""A value from outside the formula; a number in the source; a number that a move brought in."""
SUMS, PRODUCTS = ("+", "-"), ("*", "/")
CONVERSIONS = ("trunc", "floor", "ceil", "nearest", "away", "half_up")
"""The last three round to nearest: a half goes to even, away from zero (C's `round`), or up (the
`Math.round` of Java and JavaScript). The result has no width: an integer formula wraps it."""
COMPARISONS = ("<", "<=", ">", ">=", "not <", "not <=", "not >", "not >=")
ANGLES = ("radians", "degrees")
CALLS = frozenset((*FUNCTIONS, *ANGLES, "sqrt", "sine table"))
"""As in C, the type of one's result does not follow from the types of its operands."""
CALLED_ROOT = 1
"""The `ref` of a square root that a library works out. Even on the x87 it takes a binary64."""
OF_INTEGERS = 1
"""The `ref` of a conversion that makes the division below it one of integers."""
_NEVER_ROUNDED = frozenset(("neg", *CONVERSIONS, *COMPARISONS))
_Item = TypeVar("_Item")


class Tree(NamedTuple):
    op: str
    args: tuple["Tree", ...] = ()
    width: int = DOUBLE
    ref: float = 0
    """The index of a LEAF or LITERAL among the sites, the value of a NUMBER, the index of a
    function's implementation, the size of a sine table, `CALLED_ROOT` or `OF_INTEGERS`."""

    def at(self, width: int) -> "Tree":
        """The same node at another width."""
        return Tree(self.op, self.args, width, self.ref)

    def over(self, *args: "Tree") -> "Tree":
        """The same node over other operands."""
        return Tree(self.op, args, self.width, self.ref)


class ArithmeticMode(IntFlag):
    """The state of the original's floating-point unit, which holds for the whole program.

    Constants, and whatever runs at start-up, are always rounded to nearest, as a compiler would.
    """

    IEEE = 0
    TOWARD_ZERO = 1
    FLUSH = 2
    """Subnormal operands and results count as zero."""
    X87 = 4
    """Each operation is rounded to 80 bits. It is then rounded again if its node is SINGLE, or if
    it is the formula's result. So inside a formula, a DOUBLE value stays in its register."""
    X87_VARIABLES = 8
    """With X87: a DOUBLE result keeps its 80 bits in its variable too, as optimised code does."""


MODES = (
    ArithmeticMode.IEEE,
    ArithmeticMode.X87,
    ArithmeticMode.TOWARD_ZERO,
    ArithmeticMode.FLUSH,
    ArithmeticMode.TOWARD_ZERO | ArithmeticMode.FLUSH,
)
MODES_WITH_WIDE_VARIABLES = (*MODES, ArithmeticMode.X87 | ArithmeticMode.X87_VARIABLES)
"""For a language in which a variable can hold 80 bits."""


class Candidate(NamedTuple):
    """One guess at the original: a tree for each formula and a value for each literal."""

    trees: tuple[Tree, ...]
    values: tuple[float, ...]
    mode: ArithmeticMode = ArithmeticMode.IEEE
    spells_out: bool = False
    """Whether a rewrite replaces each `Formula.library_call`. Traces always do."""

    def with_trees(self, changed: Mapping[int, Tree]) -> "Candidate":
        return self._replace(trees=_replaced(self.trees, changed))

    def with_values(self, changed: Mapping[int, float]) -> "Candidate":
        return self._replace(values=_replaced(self.values, changed))


def _replaced(items: tuple[_Item, ...], changed: Mapping[int, _Item]) -> tuple[_Item, ...]:
    if not changed:
        return items
    copy = list(items)
    for index, item in changed.items():
        copy[index] = item
    return tuple(copy)


ONE = Tree(NUMBER, ref=1)
HALF = Tree(NUMBER, ref=0.5)


def walk(tree: Tree) -> Iterator[Tree]:
    """Every node, operands first."""
    for arg in tree.args:
        yield from walk(arg)
    yield tree


def transform(tree: Tree, change: Callable[[Tree], Tree]) -> Tree:
    """Apply `change` to every node, operands first."""
    return change(tree.over(*(transform(arg, change) for arg in tree.args)) if tree.args else tree)


def substituted(tree: Tree, leaf: int, definition: Tree) -> Tree:
    return transform(tree, lambda node: definition if (node.op, node.ref) == (LEAF, leaf) else node)


def variants(
    tree: Tree, options: Callable[[Tree, Tree | None], Iterator[Tree]], parent: Tree | None = None
) -> Iterator[Tree]:
    """Every tree in which one node is replaced by one of `options(node, parent)`."""
    yield from options(tree, parent)
    for place, arg in enumerate(tree.args):
        for other in variants(arg, options, tree):
            yield tree.over(*tree.args[:place], other, *tree.args[place + 1 :])


def shape(tree: Tree) -> Tree:
    """The tree without its roundings."""
    return Tree(tree.op, tuple(map(shape, tree.args)), DOUBLE, tree.ref)


def refs(tree: Tree, op: str) -> list[int]:
    return [int(node.ref) for node in walk(tree) if node.op == op]


def is_constant(tree: Tree) -> bool:
    return tree.op != LEAF and all(map(is_constant, tree.args))


def is_reciprocal(node: Tree) -> bool:
    return node.op == "/" and node.args[0] == ONE


def is_called_root(node: Tree) -> bool:
    return node.op == "sqrt" and node.ref == CALLED_ROOT


def is_integer_division(node: Tree) -> bool:
    return node.op in CONVERSIONS and node.ref == OF_INTEGERS


def can_round(node: Tree) -> bool:
    """False where the node's own width cannot matter."""
    if node.op == NUMBER:
        return f32(node.ref) != node.ref
    return node.op not in _NEVER_ROUNDED


def settle_fusions(tree: Tree, may_fuse: bool = False, fallback: int = DOUBLE) -> Tree:
    """After a rewrite, keep only what can be fused: one product directly under each sum."""
    width = fallback if tree.width == FUSED and not (may_fuse and tree.op == "*") else tree.width
    args: list[Tree] = []
    for arg in tree.args:
        is_free = tree.op in SUMS and all(earlier.width != FUSED for earlier in args)
        args.append(settle_fusions(arg, is_free, width or fallback))
    return Tree(tree.op, tuple(args), width, tree.ref)


def fused_operands(node: Tree) -> tuple[Tree, Tree, Tree]:
    """A sum or difference with a fused product, as the `a`, `b` and `c` of `a * b + c`."""
    left, right = node.args
    if left.width == FUSED:
        return left.args[0], left.args[1], right if node.op == "+" else Tree("neg", (right,))
    a, b = right.args
    return a if node.op == "+" else Tree("neg", (a,)), b, left


def smallest_difference(one: Tree, other: Tree) -> tuple[Tree, Tree]:
    """The innermost operations of two trees that hold all their differences."""
    differing = [pair for pair in zip(one.args, other.args, strict=False) if pair[0] != pair[1]]
    is_inside = (one.op, one.width) == (other.op, other.width) and len(differing) == 1
    if is_inside and all(side.args and side.width != FUSED for side in differing[0]):
        return smallest_difference(*differing[0])
    return one, other
