"""Other shapes of one formula: groupings, reciprocals, comparisons and conversions to int."""

from collections.abc import Iterator
from functools import cache

from samebits.repair.search.grouping import Chain, family_of
from samebits.repair.search.widths import Widths, fusions
from samebits.repair.sites.formulas import Sites
from samebits.repair.sites.trees import (
    CONVERSIONS,
    DOUBLE,
    FUSED,
    HALF,
    LEAF,
    LITERAL,
    NUMBER,
    ONE,
    SINGLE,
    Node,
    is_reciprocal,
    settle_fusions,
    transform,
    variants,
    walk,
)

_OTHER_EDGE = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_HIGHEST_EXPANDED_POWER = 6


class Shapes:
    def __init__(self, sites: Sites, *, meets_nan: bool) -> None:
        self._sites, self._meets_nan = sites, meets_nan
        self._position = cache(self._first_position)

    def others(self, tree: Node, widths: Widths, thorough: bool) -> Iterator[Node]:
        if tree.op in CONVERSIONS:
            yield from self._conversions(tree)

        def options(node: Node, parent: Node | None) -> Iterator[Node]:
            yield from self._divisions(node, parent)
            family = family_of(node)
            if family and family != family_of(parent):
                yield from Chain(node, family, self._position).regrouped(widths.is_wide, thorough)

        for other in variants(tree, options):
            yield settle_fusions(other) if FUSED in (node.width for node in walk(other)) else other

    def beyond(self, opened: Node, widths: Widths) -> Iterator[Node]:
        """Opening a power or a variable changes nothing alone, so take one more step at once."""
        yield opened
        yield from self.others(opened, widths, False)
        yield from variants(opened, lambda node, _parent: fusions(node))

    def without_powers(self, tree: Node) -> Node:
        """`x**3` as `x * x * x`."""

        def expand(node: Node) -> Node:
            exponent = self._sites.constant(node.args[1]) if node.op == "**" else None
            if exponent not in range(2, _HIGHEST_EXPANDED_POWER + 1):
                return node
            product = node.args[0]
            for _ in range(int(exponent or 0) - 1):
                product = Node("*", (product, node.args[0]), node.width)
            return product

        return transform(tree, expand)

    def _first_position(self, term: Node) -> tuple[int, int]:
        homes = {LEAF: self._sites.leaves, LITERAL: self._sites.literals}
        nodes = [homes[node.op][int(node.ref)].node for node in walk(term) if node.op in homes]  # type: ignore[index]
        return min(((node.lineno, node.col_offset) for node in nodes), default=(1 << 30, 0))

    def comparisons(self, tree: Node, *, is_chained: bool) -> list[Node]:
        """`a <= b` and `not a > b` differ only for NaN."""
        op = tree.op
        plain = _OPPOSITE[op.removeprefix("not ")] if op.startswith("not ") else op
        edges = [plain, _OTHER_EDGE[plain]]
        negations = [
            f"not {_OPPOSITE[edge]}" for edge in edges if self._meets_nan and not is_chained
        ]
        return [Node(other, tree.args) for other in edges + negations]

    def _conversions(self, tree: Node) -> Iterator[Node]:
        (argument,) = tree.args
        arguments = [argument]
        if argument.op == "+" and self._sites.constant(argument.args[1]) == 0.5:
            arguments.append(argument.args[0])
        else:
            for width in (SINGLE, DOUBLE):
                half_up = Node("+", (argument, HALF), width)
                yield from (Node(kind, (half_up,)) for kind in ("trunc", "floor"))
        yield from (
            Node(kind, (settle_fusions(each),)) for each in arguments for kind in CONVERSIONS
        )

    def _divisions(self, node: Node, parent: Node | None) -> Iterator[Node]:
        if node.op == "/" and not is_reciprocal(node):
            for width in (SINGLE, DOUBLE):
                product = by_reciprocal(node, width)
                yield product
                if parent and parent.op in "+-":
                    yield product.at(FUSED)
        elif node.op == "*":
            for factor, other in (node.args, node.args[::-1]):
                if divisor := self._divisor(factor):
                    yield Node("/", (other, divisor), node.width or SINGLE)

    def _divisor(self, factor: Node) -> Node | None:
        """What dividing by is the same as multiplying by `factor`, but for rounding."""
        if is_reciprocal(factor):
            return factor.args[1]
        value = self._sites.constant(factor) if factor.op == LITERAL else None
        if value and 1e-9 < abs(value) < 1 and abs(round(1 / value) * value - 1) < 1e-3:
            return Node(NUMBER, ref=round(1 / value))
        return None


def by_reciprocal(division: Node, width: int) -> Node:
    dividend, divisor = division.args
    return Node("*", (dividend, Node("/", (ONE, divisor), width)), division.width)
