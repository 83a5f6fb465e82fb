"""A formula as an immutable tree, in which every node says how its value is rounded.

Values are carried in binary64. Rounding `+ - * /` of binary32 operands from there gives exactly the
binary32 operation, so one width a node covers operations, literals, casts and stores alike.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

SINGLE, DOUBLE, FUSED = 32, 64, 0
"""FUSED marks a product that its parent, a sum, takes without any rounding."""

LEAF, LITERAL, NUMBER = "leaf", "literal", "number"
SUMS, PRODUCTS = ("+", "-"), ("*", "/")
CONVERSIONS = ("trunc", "floor", "ceil", "nearest", "away")
COMPARISONS = ("<", "<=", ">", ">=", "not <", "not <=", "not >", "not >=")


class Node(NamedTuple):
    op: str
    args: tuple["Node", ...] = ()
    width: int = DOUBLE
    ref: float = 0
    """The index of a LEAF or LITERAL, or the value of a NUMBER, which a rewrite brought in."""

    def at(self, width: int) -> "Node":
        return Node(self.op, self.args, width, self.ref)

    def over(self, *args: "Node") -> "Node":
        return Node(self.op, args, self.width, self.ref)


class Reading(NamedTuple):
    """One way to read the whole port: a tree for each formula and a value for each literal."""

    trees: tuple[Node, ...]
    values: tuple[float, ...]

    def with_trees(self, changed: dict[int, Node]) -> "Reading":
        trees = tuple(changed.get(index, tree) for index, tree in enumerate(self.trees))
        return Reading(trees, self.values)

    def with_values(self, changed: dict[int, float]) -> "Reading":
        values = tuple(changed.get(index, value) for index, value in enumerate(self.values))
        return Reading(self.trees, values)


ONE = Node(NUMBER, ref=1)
HALF = Node(NUMBER, ref=0.5)


def walk(tree: Node) -> Iterator[Node]:
    """Every node, operands first."""
    for arg in tree.args:
        yield from walk(arg)
    yield tree


def transform(tree: Node, change: Callable[[Node], Node]) -> Node:
    """Apply `change` to every node, operands first."""
    return change(tree.over(*(transform(arg, change) for arg in tree.args)) if tree.args else tree)


def variants(
    tree: Node, options: Callable[[Node, Node | None], Iterator[Node]], parent: Node | None = None
) -> Iterator[Node]:
    """Every tree in which one node is replaced by one of `options(node, parent)`."""
    yield from options(tree, parent)
    for place, arg in enumerate(tree.args):
        for other in variants(arg, options, tree):
            yield tree.over(*tree.args[:place], other, *tree.args[place + 1 :])


def shape(tree: Node) -> Node:
    """The tree without its roundings."""
    return Node(tree.op, tuple(map(shape, tree.args)), DOUBLE, tree.ref)


def refs(tree: Node, op: str) -> list[int]:
    return [int(node.ref) for node in walk(tree) if node.op == op]


def is_constant(tree: Node) -> bool:
    return tree.op != LEAF and all(map(is_constant, tree.args))


def is_reciprocal(node: Node) -> bool:
    return node.op == "/" and node.args[0].op == NUMBER


def can_round(node: Node) -> bool:
    """False where the node's own width cannot matter."""
    return node.op not in (NUMBER, "neg", *CONVERSIONS, *COMPARISONS)


def settle_fusions(tree: Node, may_fuse: bool = False, fallback: int = DOUBLE) -> Node:
    """After a rewrite, keep only what can be fused: one product directly under each sum."""
    width = fallback if tree.width == FUSED and not (may_fuse and tree.op == "*") else tree.width
    args: list[Node] = []
    for arg in tree.args:
        is_free = tree.op in SUMS and all(earlier.width != FUSED for earlier in args)
        args.append(settle_fusions(arg, is_free, width or fallback))
    return Node(tree.op, tuple(args), width, tree.ref)
