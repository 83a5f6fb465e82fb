"""How unlikely a reading is: the price of its style, and of each departure from the style.

Departures are priced as a C programmer would come by them. One double literal or variable costs
the same however many operations it widens, while a lone wide operation needs a cast.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from samebits.repair.known import alias_of, convincing, digit_count, single_ulp
from samebits.repair.search.space import Space
from samebits.repair.search.styles import PROMOTED, Style, identity
from samebits.repair.sites.trees import (
    COMPARISONS,
    CONVERSIONS,
    DOUBLE,
    FUSED,
    LEAF,
    LITERAL,
    NUMBER,
    SINGLE,
    Node,
    Reading,
    is_reciprocal,
    shape,
    walk,
)

_CHANGE = 1.0
_DOUBLE_LITERAL, _FUSION, _CAST, _PROMOTION = 0.9, 0.95, 0.5, 0.05
_FURTHER_GROUP, _RESPELLING = 0.3, 0.05
_DIGIT, _FITTED_VALUE = 0.03, 1.5
_ALIAS = 0.6
"""Less than a binary64 variable, which can hide the same fault."""

Inexact = frozenset[Node] | None
"""The nodes on which a rounding matters. None takes it to matter everywhere."""


def deviates(node: Node, usual: Node, inexact: Inexact) -> bool:
    """Whether a node is rounded otherwise than the style says, in a way that can matter."""
    return node.width != usual.width and (inexact is None or node.width == FUSED or node in inexact)


class Prices:
    def __init__(self, space: Space) -> None:
        self._space, self._sites = space, space.sites
        self._of_widths = cache(self._price_widths)
        self._of_shape = cache(self._price_shape)
        self._of_value = cache(self._price_value)

    def of(
        self, reading: Reading, style: Style, inexact: list[frozenset[Node]] | None = None
    ) -> float:
        values = sum(self._of_value(*pair) for pair in enumerate(reading.values))
        shapes = sum(self._of_shape(*pair) for pair in enumerate(reading.trees))
        return style.cost + values + shapes + self._roundings(reading, style, inexact)

    def _roundings(
        self, reading: Reading, style: Style, inexact: list[frozenset[Node]] | None
    ) -> float:
        def price(index: int, doubles: frozenset[int], is_declared: bool) -> float:
            return self._of_widths(
                index,
                reading.trees[index],
                style,
                inexact[index] if inexact else None,
                doubles,
                is_declared,
            )

        none: frozenset[int] = frozenset()
        prices = [price(index, none, False) for index in range(len(reading.trees))]
        doubles: dict[int, frozenset[int]] = {}
        declared: set[int] = set()
        # Declaring a variable double widens its uses even while it only ever holds binary32 values.
        for writers, readers in self._space.moves.variables if style.stores == SINGLE else ():
            if any(prices[index] for index in readers):
                leaves = {
                    index: doubles.get(index, none) | readers.get(index, none)
                    for index in (*writers, *readers)
                }
                others = {
                    index: price(index, found, index in writers or index in declared)
                    for index, found in leaves.items()
                }
                if sum(others.values()) + _CHANGE < sum(prices[index] for index in others):
                    prices = [others.get(index, old) for index, old in enumerate(prices)] + [
                        _CHANGE
                    ]
                    doubles, declared = doubles | leaves, declared.union(writers)
        return sum(prices)

    def _price_value(self, index: int, value: float) -> float:
        written, period = self._sites.written.values[index], self._space.periods.get(index)
        if value == written:
            return 0
        digits = digit_count(value)
        if period and abs(value) < abs(written) - period / 2:
            is_fitted = digits > digit_count(
                alias_of(written, period, round((written - value) / period))
            )
            return (
                _ALIAS + _FITTED_VALUE * is_fitted + _DIGIT * digits + 1e-6 * abs(value / written)
            )
        if any(each.value == value for each in convincing(value, single_ulp(value))):
            return _CHANGE + _DIGIT * 3
        return _CHANGE + _FITTED_VALUE * (digits > max(digit_count(written), 7)) + _DIGIT * digits

    def _price_shape(self, index: int, tree: Node) -> float:
        written = self._sites.formulas[index].tree
        if shape(tree) == shape(written):
            return 0
        ours, theirs = (Counter(_features(each)) for each in (tree, written))
        changes = max((ours - theirs).total(), (theirs - ours).total())
        return _RESPELLING + _CHANGE * min(changes, 1) + _FURTHER_GROUP * max(changes - 1, 0)

    def _price_widths(
        self,
        index: int,
        tree: Node,
        style: Style,
        inexact: Inexact,
        doubles: frozenset[int],
        is_declared: bool,
    ) -> float:
        """`doubles` are leaves, and `is_declared` says the result is, of type double already."""
        wide = inexact or frozenset()

        def visit(node: Node, usual: Node) -> tuple[float, bool]:
            """The price, and whether the node is a double where the style has a float."""
            below = [visit(*pair) for pair in zip(node.args, usual.args, strict=True)]
            price, has_double = sum(each for each, _ in below), any(is_wide for _, is_wide in below)
            if not deviates(node, usual, inexact):
                if node.op == LEAF:
                    holds_doubles = node.ref in doubles or (node in wide and style.stores == SINGLE)
                    return price, node.width == DOUBLE and holds_doubles
                is_cast = (
                    node.width == SINGLE
                    and (node is not tree or is_declared)
                    and (inexact is None or node in wide)
                )
                return price + _CAST * (has_double and is_cast), has_double and not is_cast
            if FUSED in (node.width, usual.width):
                return price + _FUSION, False
            if node.width == SINGLE:
                # Above a literal that is a float after all, the operations narrow by themselves.
                follows = style.operations == PROMOTED and price and node.args
                return price + (_PROMOTION if follows else _CHANGE), False
            if node.op == LITERAL:
                return price + _DOUBLE_LITERAL, True
            if (node is tree and not is_declared) or not node.args:
                return price + _CHANGE, True
            if has_double or (
                node is tree
                and usual.args
                and any(arg.width == DOUBLE and arg in wide for arg in node.args)
            ):
                return price + _PROMOTION, True
            has_exact_double = any(arg.op == LITERAL and arg not in wide for arg in node.args)
            return price + _CHANGE + _CAST * (not has_exact_double), True

        return visit(tree, self._space.styler.tree(index, tree, style))[0]


def _features(tree: Node) -> Iterator[object]:
    """What tells one shape from another: its groups, reciprocals, comparisons and conversions."""
    for node in walk(tree):
        if node.op in COMPARISONS + CONVERSIONS:
            yield node.op
            if node.op.startswith("not ") or node.op == "away":
                yield "rare"
        elif is_reciprocal(node):
            yield "reciprocal"
        elif node.args:
            family, parts = identity(node)
            yield family, tuple(part for part in parts if part[0] != NUMBER)
