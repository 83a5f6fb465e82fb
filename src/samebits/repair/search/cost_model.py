"""How unlikely a candidate is: the price of its style, and of each departure from the style.

Departures are priced as a C programmer would come by them. One double literal or variable costs
the same however many operations it widens, while a lone wide operation needs a cast.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache

from samebits.repair.known_numbers import alias_of, convincing, digit_count, single_ulp
from samebits.repair.model.platforms import Platform
from samebits.repair.model.trees import (
    CALLS,
    COMPARISONS,
    CONVERSIONS,
    DOUBLE,
    FUNCTIONS,
    FUSED,
    LEAF,
    LITERAL,
    NUMBER,
    SINGLE,
    ArithmeticMode,
    Candidate,
    Tree,
    is_reciprocal,
    shape,
    substituted,
    walk,
)
from samebits.repair.search.data_flow import DataFlow
from samebits.repair.search.neighbours import Move
from samebits.repair.search.shapes import with_reciprocals
from samebits.repair.search.styles import PROMOTED, Style, Styler, identity

_CHANGE = 1.0
"""The unit: one thing that the programmer wrote otherwise than the style or the port says."""
_DOUBLE_LITERAL, _FUSION = 0.9, 0.95
"""A forgotten `f` is the commonest slip of all, and a compiler fuses unasked. Both win a tie."""
_CAST = 0.5
"""On top of a change, for one that must be spelled out in the middle of an expression."""
_PROMOTION = 0.05
"""For an operation that widens by itself. Not free, so that fewer of them win a tie."""
_FURTHER_GROUP, _RESHAPING = 0.3, 0.05
"""A reordered formula is one change however far it goes, but the nearest order is likelier."""
_OPENING = 0.01
"""For carrying a value through a temporary, in the port's own order. Compilers do so unasked."""
_DIGIT = 0.03
"""Only breaks ties between values: the shorter was more likely typed."""
_FITTED_VALUE = 1.5
"""A value with more digits than anyone typed can absorb other faults, so it is a last resort."""
_MODES = {
    ArithmeticMode.X87: 1.3,
    ArithmeticMode.X87_VARIABLES: 0.3,
    ArithmeticMode.FLUSH: 1.3,
    ArithmeticMode.TOWARD_ZERO: 2.5,
}
"""One wide variable is likelier than any. Before a truncation, rounding toward zero can mimic wide
intermediates, which are far commoner."""
_USUAL_THERE, _UNUSUAL_THERE = 0.3, 2.0
"""Factors on the price of a mode or a fusion, where the user has named the platform."""
_LIBRARY = 0.001
_MIXED_LIBRARIES = 1.2
"""More than to change that call too: a program that has one `sinf` has it for every sine."""
_ALIAS = 0.6
"""Less than a binary64 variable, which can hide the same fault."""

Inexact = frozenset[Tree] | None
"""The nodes on which a rounding matters. None takes it to matter everywhere."""


def deviates(node: Tree, usual: Tree, inexact: Inexact) -> bool:
    """Whether a node is rounded otherwise than the style says, in a way that can matter."""
    return node.width != usual.width and (inexact is None or node.width == FUSED or node in inexact)


class CostModel:
    def __init__(
        self, flow: DataFlow, styler: Styler, periods: dict[int, float], platform: Platform
    ) -> None:
        self._platform, self._fusion = platform, _FUSION
        if platform.fuses is not None:
            self._fusion *= _USUAL_THERE if platform.fuses else _UNUSUAL_THERE
        self._flow, self._sites, self._styler, self._periods = flow, flow.sites, styler, periods
        self._multiplying = [
            {at: shape(with_reciprocals(flow.sites.formulas[at].tree, each[at])) for at in each}
            for each in flow.divisors
        ]
        self._calling = [
            each.index for each in flow.movable if any(n.op in FUNCTIONS for n in walk(each.tree))
        ]
        self._of_widths = cache(self._price_widths)
        self._of_shape = cache(self._price_shape)
        self._of_value = cache(self._price_value)

    def of(self, candidate: Candidate, style: Style) -> float:
        return style.price + self._of_changes(candidate) + self._roundings(candidate, style, None)

    def in_cheapest_style(
        self, candidate: Candidate, inexact: list[frozenset[Tree]]
    ) -> tuple[float, Style]:
        """Only the roundings that matter on the rows count."""
        own, price, best = self._of_changes(candidate), math.inf, self._styler.styles[0]
        for style in sorted(self._styler.styles, key=lambda each: each.price):
            least = style.price + own
            if (
                least < price
                and (total := least + self._roundings(candidate, style, inexact)) < price
            ):
                price, best = total, style
        return price, best

    def _of_changes(self, candidate: Candidate) -> float:
        """Those of values, shapes and the mode, which cost the same in every style."""
        values = sum(self._of_value(*pair) for pair in enumerate(candidate.values))
        shapes = sum(self._of_shape(*pair) for pair in enumerate(candidate.trees))
        shapes -= _CHANGE * self._repeated_divisions(candidate)
        shapes -= self._shared_reciprocals(candidate)
        shapes += _MIXED_LIBRARIES * self._calls_left_behind(candidate)
        own = values + shapes + sum(map(self._price_mode, candidate.mode))
        if ArithmeticMode.X87 in candidate.mode:
            # It has no fused multiply-add, though one can imitate what it does.
            own += _CHANGE * any(n.width == FUSED for tree in candidate.trees for n in walk(tree))
        return own

    def of_move(self, move: Move, candidate: Candidate, style: Style) -> float:
        """About what a move adds to the price. Unlike `of`, it looks only at what moves."""

        def of_tree(index: int, tree: Tree) -> float:
            widths = self._of_widths(index, tree, style, None, frozenset(), False)
            return widths + self._of_shape(index, tree)

        trees, values = candidate.trees, candidate.values
        return sum(
            of_tree(index, tree) - of_tree(index, trees[index])
            for index, tree in move.trees.items()
        ) + sum(
            self._of_value(index, value) - self._of_value(index, values[index])
            for index, value in move.values.items()
        )

    def _repeated_divisions(self, candidate: Candidate) -> int:
        """Dividing instead of using a stored reciprocal is one change, however often it is used."""
        formulas = self._sites.formulas
        undone = [
            earlier
            for index, tree in enumerate(candidate.trees)
            for earlier in set(formulas[index].temporaries.values())
            if is_reciprocal(formulas[earlier].tree) and self._of_shape(index, tree) > _CHANGE
            if not any(map(is_reciprocal, walk(self._opened(index, tree))))
        ]
        return len(undone) - len(set(undone))

    def _shared_reciprocals(self, candidate: Candidate) -> float:
        """The saving where every division by one variable has become a product: it is one change.

        So a component whose rows fit either way follows the other components of its vector.
        """
        return sum(
            sum(self._of_shape(*pair) for pair in shapes.items()) - _CHANGE
            for shapes in self._multiplying
            if all(shape(candidate.trees[index]) == each for index, each in shapes.items())
        )

    def _calls_left_behind(self, candidate: Candidate) -> int:
        """Those that keep the port's function, though another call of it has another library's."""
        trees = (candidate.trees[index] for index in self._calling)
        calls = [node for tree in trees for node in walk(tree) if node.op in FUNCTIONS]
        libraries = self._sites.implementations
        changed = {node.op for node in calls if not libraries[int(node.ref)].text}
        return sum(node.op in changed and bool(libraries[int(node.ref)].text) for node in calls)

    def _roundings(
        self, candidate: Candidate, style: Style, inexact: list[frozenset[Tree]] | None
    ) -> float:
        def price(index: int, doubles: frozenset[int], is_declared: bool) -> float:
            return self._of_widths(
                index,
                candidate.trees[index],
                style,
                inexact[index] if inexact else None,
                doubles,
                is_declared,
            )

        none: frozenset[int] = frozenset()
        prices = [price(index, none, False) for index in range(len(candidate.trees))]
        doubles: dict[int, frozenset[int]] = {}
        declared: set[int] = set()
        declarations = 0
        # Declaring a variable double widens its uses even while it only ever holds binary32 values.
        for writers, readers in self._flow.variables if style.stores == SINGLE else ():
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
                    for index, lower in others.items():
                        prices[index] = lower
                    doubles |= leaves
                    declared.update(writers)
                    declarations += 1
        return sum(prices) + declarations * _CHANGE

    def _price_mode(self, flag: ArithmeticMode) -> float:
        if self._platform.modes is None:
            return _MODES[flag]
        return _MODES[flag] * (_USUAL_THERE if flag in self._platform.modes else _UNUSUAL_THERE)

    def _price_libraries(self, tree: Tree) -> float:
        """Breaks ties: the platform's own library first, and then in the order of the list."""
        called = (int(node.ref) for node in walk(tree) if node.op in FUNCTIONS)
        libraries = self._sites.implementations
        return sum(
            _LIBRARY * (1 + index)
            for index in called
            if not libraries[index].text and libraries[index].library != self._platform.library
        )

    def _price_value(self, index: int, value: float) -> float:
        written, period = self._sites.written.values[index], self._periods.get(index)
        if value == written:
            return 0
        digits = digit_count(value)
        if period and abs(value) < abs(written) - period / 2:
            is_fitted = digits > digit_count(
                alias_of(written, period, round((written - value) / period))
            )
            price = _ALIAS + _DIGIT * digits + 1e-6 * abs(value / written)
            return price + _FITTED_VALUE if is_fitted else price
        if any(each.value == value for each in convincing(value, single_ulp(value))):
            return _CHANGE + _DIGIT * 3
        is_fitted = digits > max(digit_count(written), 7)
        return _CHANGE + _DIGIT * digits + (_FITTED_VALUE if is_fitted else 0)

    def _price_shape(self, index: int, tree: Tree) -> float:
        written = self._sites.formulas[index].tree
        if shape(tree) == shape(written):
            return 0
        if shape(self._opened(index, tree)) == shape(self._opened(index, written)):
            return _OPENING
        features = _edits if self._sites.formulas[index].role.is_discrete else _features
        ours, theirs = (Counter(features(each)) for each in (tree, written))
        changes = max((ours - theirs).total(), (theirs - ours).total())
        price = _RESHAPING + _CHANGE * min(changes, 1) + _FURTHER_GROUP * max(changes - 1, 0)
        return price + self._price_libraries(tree)

    def _opened(self, index: int, tree: Tree) -> Tree:
        """With each temporary replaced by its formula as written."""
        formulas = self._sites.formulas
        for leaf, earlier in formulas[index].temporaries.items():
            tree = substituted(tree, leaf, formulas[earlier].tree)
        return tree

    def _price_widths(
        self,
        index: int,
        tree: Tree,
        style: Style,
        inexact: Inexact,
        doubles: frozenset[int],
        is_declared: bool,
    ) -> float:
        """`doubles` are leaves, and `is_declared` says the result is, of type double already."""
        wide = inexact or frozenset()

        def visit(node: Tree, usual: Tree, is_whole: bool) -> tuple[float, bool]:
            """The price, and whether the node is a double where the style has a float.

            `is_whole` says that it is stored or passed, which converts it without a cast.
            """
            is_call = node.op in CALLS
            below = [visit(*pair, is_call) for pair in zip(node.args, usual.args, strict=True)]
            price, has_double = sum(each for each, _ in below), any(is_wide for _, is_wide in below)
            has_double = has_double and not is_call
            if not deviates(node, usual, inexact):
                if node.op == LEAF:
                    holds_doubles = node.ref in doubles or (node in wide and style.stores == SINGLE)
                    return price, node.width == DOUBLE and holds_doubles
                is_cast = (
                    node.width == SINGLE
                    and (not is_whole or (node is tree and is_declared))
                    and (inexact is None or node in wide)
                )
                return price + (_CAST if has_double and is_cast else 0), has_double and not is_cast
            if FUSED in (node.width, usual.width):
                return price + self._fusion, False
            if node.width == SINGLE:
                # Above a literal that is a float after all, the operations narrow by themselves.
                follows = style.operations == PROMOTED and price and node.args
                return price + (_PROMOTION if follows else _CHANGE), False
            if node.op in (LITERAL, NUMBER):
                return price + _DOUBLE_LITERAL, True
            if (is_whole and not (node is tree and is_declared)) or is_call or not node.args:
                return price + _CHANGE, True
            if has_double or (
                node is tree
                and usual.args
                and any(arg.width == DOUBLE and arg in wide for arg in node.args)
            ):
                return price + _PROMOTION, True
            has_exact_double = any(arg.op == LITERAL and arg not in wide for arg in node.args)
            return price + _CHANGE + (0 if has_exact_double else _CAST), True

        return visit(tree, self._styler.tree(index, tree, style), True)[0]


def _edits(tree: Tree) -> Iterator[object]:
    return ((node.op, node.ref) for node in walk(tree))


def _features(tree: Tree) -> Iterator[object]:
    """What tells one shape from another: its groups, reciprocals, comparisons and conversions."""
    for node in walk(tree):
        if node.op in COMPARISONS + CONVERSIONS:
            yield node.op
            if node.op.startswith("not ") or node.op in ("away", "half_up"):
                yield "rare"
        elif node.op in CALLS:
            yield node.op, node.ref
        elif is_reciprocal(node):
            yield "reciprocal"
        elif node.args:
            family, parts = identity(node)
            yield family, tuple(part for part in parts if part[0] != NUMBER)
