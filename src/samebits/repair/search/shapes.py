"""Other shapes of one formula: groupings, reciprocals, comparisons and conversions to int."""

from collections.abc import Collection, Iterator
from functools import cache

from samebits.repair.model.sites import Sites
from samebits.repair.model.trees import (
    CONVERSIONS,
    DOUBLE,
    FUSED,
    HALF,
    LEAF,
    LITERAL,
    NUMBER,
    ONE,
    SINGLE,
    SUMS,
    Tree,
    is_reciprocal,
    refs,
    settle_fusions,
    transform,
    variants,
    walk,
)
from samebits.repair.search.groupings import TermChain, family_of
from samebits.repair.search.widths import WidthMoves, fusions

_OTHER_EDGE = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_HIGHEST_EXPANDED_POWER = 6
"""Nobody writes out a longer product, and its groupings could not all be tried."""


class ShapeMoves:
    def __init__(self, sites: Sites, *, meets_nan: bool) -> None:
        self._sites, self._meets_nan = sites, meets_nan
        self._position = cache(self._first_position)

    def others(self, tree: Tree, widths: WidthMoves, thorough: bool) -> Iterator[Tree]:
        if tree.op in CONVERSIONS:
            yield from self._conversions(tree)

        def options(node: Tree, parent: Tree | None) -> Iterator[Tree]:
            yield from self._divisions(node, parent)
            family = family_of(node)
            if family and family != family_of(parent):
                yield from TermChain(node, family, self._position).regrouped(
                    widths.is_wide, thorough
                )

        for other in variants(tree, options):
            yield settle_fusions(other) if FUSED in (node.width for node in walk(other)) else other

    def beyond(self, opened: Tree, widths: WidthMoves) -> Iterator[Tree]:
        """Opening a power or a variable changes nothing alone, so take one more step at once."""
        yield opened
        yield from self.others(opened, widths, False)
        yield from variants(opened, lambda node, _parent: fusions(node))

    def without_powers(self, tree: Tree) -> Tree:
        """`x**3` as `x * x * x`."""

        def expand(node: Tree) -> Tree:
            exponent = self._sites.constant(node.args[1]) if node.op in ("**", "pow") else None
            if exponent not in range(2, _HIGHEST_EXPANDED_POWER + 1):
                return node
            product = node.args[0]
            for _ in range(int(exponent or 0) - 1):
                product = Tree("*", (product, node.args[0]), node.width)
            return product

        return transform(tree, expand)

    def _first_position(self, term: Tree) -> tuple[int, int]:
        """Where a term starts in the source. One that a move brought in comes last."""
        sites = [self._sites.leaves[ref].position for ref in refs(term, LEAF)]
        sites += [self._sites.literals[ref].position for ref in refs(term, LITERAL)]
        return min(((each.line, each.column) for each in sites), default=(1 << 30, 0))

    def comparisons(self, tree: Tree, *, is_chained: bool) -> list[Tree]:
        """`a <= b` and `not a > b` differ only for NaN."""
        op = tree.op
        plain = _OPPOSITE[op.removeprefix("not ")] if op.startswith("not ") else op
        edges = [plain, _OTHER_EDGE[plain]]
        negations = [
            f"not {_OPPOSITE[edge]}" for edge in edges if self._meets_nan and not is_chained
        ]
        return [Tree(other, tree.args) for other in edges + negations]

    def _conversions(self, tree: Tree) -> Iterator[Tree]:
        """Adding a half and then cutting is a way to round too, so the half may come or go."""
        (argument,) = tree.args
        bare = without_half(argument, self._sites)
        yield from (Tree(kind, (settle_fusions(bare),)) for kind in CONVERSIONS)
        halved = [Tree(op, (argument, HALF), width) for op in SUMS for width in (SINGLE, DOUBLE)]
        for each in halved if bare is argument else [argument]:
            kinds = ("trunc", "floor" if each.op == "+" else "ceil")
            yield from (Tree(kind, (each,)) for kind in kinds)

    def _divisions(self, node: Tree, parent: Tree | None) -> Iterator[Tree]:
        if node.op == "/" and not is_reciprocal(node):
            for width in (SINGLE, DOUBLE):
                product = by_reciprocal(node, width)
                yield product
                if parent and parent.op in "+-":
                    yield product.at(FUSED)
        elif node.op == "*":
            for factor, other in (node.args, node.args[::-1]):
                if divisor := self._divisor(factor):
                    yield Tree("/", (other, divisor), node.width or SINGLE)

    def _divisor(self, factor: Tree) -> Tree | None:
        """What dividing by is the same as multiplying by `factor`, but for rounding."""
        if is_reciprocal(factor):
            return factor.args[1]
        value = self._sites.constant(factor) if factor.op == LITERAL else None
        if value and 1e-9 < abs(value) < 1 and abs(round(1 / value) * value - 1) < 1e-3:
            return Tree(NUMBER, ref=round(1 / value))
        return None


def without_half(node: Tree, sites: Sites) -> Tree:
    """The `x` of `x + 0.5`, `0.5 + x` or `x - 0.5`, or else the node itself."""
    if node.op in SUMS and sites.constant(node.args[1]) == 0.5:
        return node.args[0]
    return node.args[1] if node.op == "+" and sites.constant(node.args[0]) == 0.5 else node


def by_reciprocal(division: Tree, width: int) -> Tree:
    dividend, divisor = division.args
    return Tree("*", (dividend, Tree("/", (ONE, divisor), width)), division.width)


def with_reciprocals(tree: Tree, leaves: Collection[int] | None = None) -> Tree:
    """Multiplying by the reciprocal in place of each division, or of each by one of `leaves`."""

    def change(node: Tree) -> Tree:
        if node.op != "/" or is_reciprocal(node):
            return node
        is_chosen = leaves is None or (node.args[1].op == LEAF and node.args[1].ref in leaves)
        return by_reciprocal(node, node.width) if is_chosen else node

    return transform(tree, change)
