"""Other roundings of one formula.

Besides flipping one node, the moves follow C's rule that a double operand widens every operation
above it. A flip is only tried on a node whose exact value is sometimes not a binary32.
"""

from collections.abc import Iterator

from samebits.repair.model.trees import (
    CALLS,
    DOUBLE,
    FUSED,
    LEAF,
    LITERAL,
    SINGLE,
    SUMS,
    Tree,
    can_round,
    variants,
)


class WidthMoves:
    def __init__(self, inexact: frozenset[Tree], foreign: set[int]) -> None:
        """`inexact` holds the nodes on which rounding to binary32 makes a difference."""
        self._inexact, self._foreign = inexact, foreign

    def others(self, tree: Tree) -> Iterator[Tree]:
        yield from variants(tree, self._local)
        yield from variants(tree, self._as_c_would)

    def _as_c_would(self, node: Tree, parent: Tree | None) -> Iterator[Tree]:
        """The rule holds within the whole formula, and apart from that within each argument."""
        if parent is None or parent.op in CALLS:
            yield from (widened.at(node.width) for widened in self._promotions(node))
            yield from self._demotions(node)

    def is_wide(self, node: Tree) -> bool:
        if node.op == "neg":
            return self.is_wide(node.args[0])
        return node.width == DOUBLE and node in self._inexact

    def _local(self, node: Tree, _parent: Tree | None) -> Iterator[Tree]:
        if node.width != FUSED and can_round(node) and node in self._inexact:
            yield node.at(SINGLE + DOUBLE - node.width)
        yield from fusions(node)
        if node.args and node.width != FUSED:
            yield self.throughout(node, SINGLE)
            yield self.throughout(node, DOUBLE).at(node.width)

    def throughout(self, node: Tree, width: int) -> Tree:
        if node.op == LEAF and width == SINGLE and node not in self._inexact:
            return node
        if node.op == LEAF and width == DOUBLE and node.ref in self._foreign:
            return node
        args = tuple(self.throughout(arg, width) for arg in node.args)
        return Tree(
            node.op,
            args,
            width if can_round(node) and node.width != FUSED else node.width,
            node.ref,
        )

    def _promotions(self, node: Tree) -> Iterator[Tree]:
        """As when one operand becomes a double in C, which widens all the operations above it."""
        wide = _widened(node)
        if node.args or node in self._inexact:
            yield wide
        for place, arg in enumerate(() if node.op in CALLS else node.args):
            for other in self._promotions(arg):
                yield wide.over(*node.args[:place], other, *node.args[place + 1 :])

    def _demotions(self, node: Tree) -> Iterator[Tree]:
        """The reverse: the operations above narrow, unless another operand keeps them wide."""
        if self.is_wide(node) and can_round(node):
            yield node.at(SINGLE)
        for place, arg in enumerate(() if node.op in CALLS else node.args):
            others = node.args[:place] + node.args[place + 1 :]
            for other in self._demotions(arg):
                args = (*node.args[:place], other, *node.args[place + 1 :])
                stays = (
                    any(map(self.is_wide, (other, *others)))
                    or not can_round(node)
                    or node.width == FUSED
                )
                yield Tree(node.op, args, node.width if stays else SINGLE, node.ref)


def _widened(node: Tree) -> Tree:
    return node if node.width == FUSED else node.at(DOUBLE)


def fusions(node: Tree) -> Iterator[Tree]:
    """A sum with its other product fused, or with none."""
    if node.op not in SUMS:
        return
    for width in (
        {node.width, DOUBLE} if FUSED in (arg.width for arg in node.args) else (node.width,)
    ):
        left, right = (arg.at(width) if arg.width == FUSED else arg for arg in node.args)
        yield node.over(left, right)
        if left.op == "*":
            yield node.over(left.at(FUSED), right)
        if right.op == "*":
            yield node.over(left, right.at(FUSED))


def promoted_from(tree: Tree, leaves: frozenset[int]) -> Tree:
    """The tree with these leaves taken as doubles. Its own store stays as it is."""

    def promote(node: Tree) -> tuple[Tree, bool]:
        if not node.args:
            is_hit = node.op == LEAF and node.ref in leaves
            return (node.at(DOUBLE) if is_hit else node), is_hit
        if node.op in CALLS:
            return node.over(*(promoted_from(arg, leaves) for arg in node.args)), False
        args, hits = zip(*map(promote, node.args), strict=True)
        return (_widened(node) if any(hits) else node).over(*args), any(hits)

    return promote(tree)[0].at(tree.width)


def with_literals(tree: Tree, width: int) -> Tree:
    if tree.op == LITERAL:
        return tree.at(width)
    return tree.over(*(with_literals(arg, width) for arg in tree.args))
