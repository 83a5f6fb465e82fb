"""From an exact reading to the simplest exact one: a style, and the fewest exceptions to it.

The search leaves behind changes that the rows do not notice. Other rows would, so they must go.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from samebits.bits import Array, f32
from samebits.repair.known import alias_of, convincing, decimals_near, digit_count, single_ulp
from samebits.repair.search.moves import Move, Neighbours
from samebits.repair.search.space import Space
from samebits.repair.search.styles import PROMOTED, Style, identity
from samebits.repair.sites.trees import (
    COMPARISONS,
    CONVERSIONS,
    DOUBLE,
    FUSED,
    LEAF,
    LITERAL,
    SINGLE,
    Node,
    Reading,
    is_reciprocal,
    refs,
    shape,
    transform,
    walk,
)
from samebits.repair.tape.machine import HOPELESS, UNTRACED

_PATIENCE = 6
_MOST_RANKED, _MOST_PAIRED = 40, 20
_NOISE_SHARE = 0.03
_FUSION_COST, _FOLLOWING_COST, _RESPELLING_COST = 0.95, 0.3, 0.05
_PROMOTION_COST, _CAST_COST = 0.05, 0.5
_DIGIT_COST, _FITTED_COST = 0.03, 1.5
_ALIAS_COST = 0.6
"""Less than that of a binary64 variable, which can hide the same fault."""


class Description(NamedTuple):
    cost: float
    style: Style
    reading: Reading


def as_good(space: Space, neighbours: Neighbours, reading: Reading, costs: Array) -> Iterator[Move]:
    """The steps from a reading that make no row worse."""
    run = space.evaluator.run(neighbours.batch, space.rows, costs, 1e-9)
    for place in np.flatnonzero(run.states != HOPELESS):
        move, found = neighbours.move(place), run.costs[place]
        if run.states[place] == UNTRACED:
            found = space.evaluator.costs(move.applied_to(reading), space.rows, costs, 1e-9)
        if found is not None and (found <= costs).all():
            yield move


class Simplifier:
    def __init__(self, space: Space, costs: Array) -> None:
        """Keep every row at least as good as `costs`."""
        self._space, self._sites, self._costs = space, space.sites, costs
        self._tree_cost = cache(self._find_tree_cost)
        self._shape_cost = cache(self._find_shape_cost)
        self._value_cost = cache(self._find_value_cost)

    def simplest(self, reading: Reading) -> Description:
        order = count()
        unfused = Reading(
            tuple(transform(tree, _unfused) for tree in reading.trees), reading.values
        )
        bases = dict.fromkeys([reading, unfused] if self._holds(unfused) else [reading])
        starts = bases | {
            self._swept(base, style): None for base in bases for style in self._space.styler.styles
        }
        queue = [(each.cost, next(order), each) for each in map(self.describe, starts)]
        heapq.heapify(queue)
        best, seen, waited = queue[0][2], set(), 0
        while queue and waited < _PATIENCE:
            current = heapq.heappop(queue)[2]
            if current.reading in seen:
                continue
            seen.add(current.reading)
            waited += 1
            for other in self._steps(current):
                heapq.heappush(queue, (other.cost, next(order), other))
                if other.cost < best.cost - 1e-9:
                    best, waited = other, 0
        return best

    def plainest(self, reading: Reading) -> Description:
        """For a reading that is not exact: without the changes that only fit noise."""
        space = self._space

        def is_as_good(other: Reading) -> bool:
            costs = space.evaluator.costs(other, space.rows)
            enough = (self._costs == 0).sum() - _NOISE_SHARE * len(self._costs)
            return (
                costs is not None
                and costs.sum() <= self._costs.sum() * (1 + _NOISE_SHARE)
                and (costs == 0).sum() >= enough
            )

        found = []
        for style in sorted(space.styler.styles, key=lambda each: each.cost):
            plain, kept = space.styler.reading(self._sites.written, style), reading
            if is_as_good(plain):
                return self.describe(plain)
            for undoing in _undoings(kept, plain):
                if is_as_good(other := undoing.applied_to(kept)):
                    kept = other
            found.append(self.describe(kept))
        return min(found, key=lambda each: each.cost)

    def _holds(self, reading: Reading) -> bool:
        costs = self._space.evaluator.costs(reading, self._space.rows, self._costs, 1e-9)
        return costs is not None and bool((costs <= self._costs).all())

    def _swept(self, reading: Reading, style: Style) -> Reading:
        """Put into the style, as written, every formula that can be."""
        space = self._space
        plain = space.styler.reading(self._sites.written, style)
        restyled = space.styler.reading(reading, style)
        reading = reading.with_trees(
            {each.index: plain.trees[each.index] for each in space.flow.unreached}
        )
        for whole in (plain, plain._replace(values=reading.values), restyled):
            if self._holds(whole):
                return whole
        for model in (plain, restyled):
            moves = [
                Move({index: tree}, {})
                for index, tree in enumerate(model.trees)
                if reading.trees[index] not in (tree, plain.trees[index])
            ]
            for move in (
                list(as_good(space, space.moves.only(reading, moves), reading, self._costs))
                if moves
                else ()
            ):
                if self._holds(changed := move.applied_to(reading)):
                    reading = changed
        return reading

    def _steps(self, current: Description) -> Iterator[Description]:
        space, reading = self._space, current.reading
        changed = [
            index
            for index, value in enumerate(reading.values)
            if value != self._sites.written.values[index]
        ]
        extra = [
            move
            for move in space.literals.moves(reading)
            if move.values.keys() <= {*changed, *space.periods}
        ]
        extra += [
            Move({}, {index: value})
            for index in changed
            for value in _shorter(reading.values[index])
        ]
        extra += [
            Move(_with_single_literal(reading, move), move.values)
            for move in extra
            if move.values.keys() <= set(changed)
        ]
        plain = space.styler.reading(self._sites.written, current.style)
        # Two changes may only make up for each other.
        pairs = combinations(_undoings(reading, plain)[:_MOST_PAIRED], 2)
        extra += [Move(one.trees | other.trees, one.values | other.values) for one, other in pairs]
        unusual = {index for index, tree in enumerate(reading.trees) if tree != plain.trees[index]}
        nearby = {
            reader.index for index in unusual for reader, _ in space.flow.readers.get(index, ())
        }
        neighbours = space.moves.around(reading, space.rows, extra, within=unusual | nearby)
        moves = as_good(space, neighbours, reading, self._costs)
        readings = [move.applied_to(reading) for move in moves]
        readings.sort(key=lambda each: self.cost(each, current.style, None))
        return map(self.describe, readings[:_MOST_RANKED])

    def describe(self, reading: Reading) -> Description:
        """In the style that needs the fewest exceptions, which also settles the idle roundings."""
        styles = self._space.styler.styles
        inexact = self._space.evaluator.inexact(reading, self._space.rows)
        cost, rank = min(
            (self.cost(reading, style, inexact), rank) for rank, style in enumerate(styles)
        )
        usual = self._space.styler.reading(reading, styles[rank])
        trees = tuple(map(_settled, reading.trees, usual.trees, inexact))
        return Description(cost, styles[rank], Reading(trees, reading.values))

    def cost(self, reading: Reading, style: Style, inexact: list[frozenset[Node]] | None) -> float:
        cost = style.cost + sum(self._value_cost(*pair) for pair in enumerate(reading.values))
        for index, tree in enumerate(reading.trees):
            cost += self._shape_cost(index, tree) + self._tree_cost(
                index, tree, style, inexact and inexact[index]
            )
        return cost

    def _find_value_cost(self, index: int, value: float) -> float:
        written = self._sites.written.values[index]
        if value == written:
            return 0
        if (
            index in self._space.periods
            and abs(value) < abs(written) - self._space.periods[index] / 2
        ):
            period = self._space.periods[index]
            is_refitted = digit_count(value) > digit_count(
                alias_of(written, period, round((written - value) / period))
            )
            return (
                _ALIAS_COST
                + _FITTED_COST * is_refitted
                + _DIGIT_COST * digit_count(value)
                + 1e-6 * abs(value / written)
            )
        is_known = any(each.value == value for each in convincing(value, single_ulp(value)))
        is_fitted = not is_known and digit_count(value) > max(digit_count(written), 7)
        return 1 + _FITTED_COST * is_fitted + _DIGIT_COST * (3 if is_known else digit_count(value))

    def _find_shape_cost(self, index: int, tree: Node) -> float:
        written = self._sites.formulas[index].tree
        if shape(tree) == shape(written):
            return 0
        ours, theirs = (Counter(_features(each)) for each in (tree, written))
        changes = max((ours - theirs).total(), (theirs - ours).total())
        return _RESPELLING_COST + min(changes, 1) + _FOLLOWING_COST * max(changes - 1, 0)

    def _find_tree_cost(
        self, index: int, tree: Node, style: Style, inexact: frozenset[Node] | None
    ) -> float:
        """Exceptions are priced as C would spell them: a double operand widens what is above it."""

        def visit(node: Node, usual: Node) -> tuple[float, bool]:
            """The cost, and whether the node is a double where the style has a float."""
            below = [visit(*pair) for pair in zip(node.args, usual.args, strict=True)]
            cost, has_double = sum(each for each, _ in below), any(wide for _, wide in below)
            if not deviates(node, usual, inexact):
                if node.op == LEAF:
                    return cost, node.width == DOUBLE and node in (
                        inexact or ()
                    ) and style.stores == SINGLE
                is_cast = (
                    node.width == SINGLE
                    and node is not tree
                    and (inexact is None or node in inexact)
                )
                return cost + _CAST_COST * (has_double and is_cast), has_double and not is_cast
            if FUSED in (node.width, usual.width):
                return cost + _FUSION_COST, False
            if node.width == SINGLE:
                # Below a literal that is a float after all, the operations narrow by themselves.
                follows = style.operations == PROMOTED and cost and node.args
                return cost + (_PROMOTION_COST if follows else 1), False
            if node is tree or not node.args:
                return cost + 1, True
            has_exact_double = any(
                arg.op == LITERAL and arg not in (inexact or ()) for arg in node.args
            )
            return cost + (
                _PROMOTION_COST if has_double else 1 + _CAST_COST * (not has_exact_double)
            ), True

        return visit(tree, self._space.styler.tree(index, tree, style))[0]


def _unfused(node: Node) -> Node:
    return node.at(DOUBLE) if node.width == FUSED else node


def _with_single_literal(reading: Reading, move: Move) -> dict[int, Node]:
    """A long value that was fitted is often just a short one rounded to binary32."""

    def narrow(node: Node) -> Node:
        return node.at(SINGLE) if node.op == LITERAL and node.ref in move.values else node

    return {
        index: transform(tree, narrow)
        for index, tree in enumerate(reading.trees)
        if move.values.keys() & refs(tree, LITERAL)
    }


def _undoings(reading: Reading, plain: Reading) -> list[Move]:
    values = [
        Move({}, {index: value})
        for index, value in enumerate(plain.values)
        if value != reading.values[index]
    ]
    return values + [
        Move({index: tree}, {})
        for index, tree in enumerate(plain.trees)
        if tree != reading.trees[index]
    ]


def deviates(node: Node, usual: Node, inexact: frozenset[Node] | None) -> bool:
    """Whether a node is rounded otherwise than the style says, in a way that can matter."""
    return node.width != usual.width and (inexact is None or node.width == FUSED or node in inexact)


def _settled(node: Node, usual: Node, inexact: frozenset[Node]) -> Node:
    args = tuple(_settled(*pair, inexact) for pair in zip(node.args, usual.args, strict=True))
    is_idle = not deviates(node, usual, inexact) and usual.width != FUSED
    return Node(node.op, args, usual.width if is_idle else node.width, node.ref)


def _features(tree: Node) -> Iterator[object]:
    """What tells one shape from another: its groups, reciprocals, comparisons and conversions."""

    def terms(node: Node) -> object:
        family, parts = identity(node)
        return family, tuple(part for part in parts if part[0] != "number")

    for node in walk(tree):
        if node.op in COMPARISONS + CONVERSIONS:
            yield node.op
            yield from (["rare"] if node.op.startswith("not ") or node.op == "away" else [])
        elif is_reciprocal(node):
            yield "reciprocal"
        elif node.args:
            yield terms(node)


def _shorter(value: float) -> list[float]:
    tolerance = single_ulp(value)
    known = [each.value for each in convincing(value, tolerance)]
    return [*known, *decimals_near(value, tolerance), *decimals_near(f32(value), tolerance / 2)]
