"""From an exact reading to the simplest exact one: a style, and the fewest exceptions to it.

The search leaves behind changes that the rows do not notice. Other rows would, so they must go.
"""

import heapq
from collections.abc import Iterator
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from samebits.bits import Array, f32
from samebits.repair.known import convincing, decimals_near, single_ulp
from samebits.repair.search.moves import Move, Neighbours
from samebits.repair.search.pricing import Prices, deviates
from samebits.repair.search.space import Space
from samebits.repair.search.styles import Style
from samebits.repair.sites.trees import (
    DOUBLE,
    FUSED,
    LITERAL,
    SINGLE,
    Node,
    Reading,
    refs,
    transform,
)
from samebits.repair.tape.machine import HOPELESS, UNTRACED

_PATIENCE = 6
_MOST_RANKED, _MOST_PAIRED = 40, 20
_NOISE_SHARE = 0.03


class Description(NamedTuple):
    cost: float
    style: Style
    reading: Reading


def as_good(space: Space, neighbours: Neighbours, reading: Reading, costs: Array) -> Iterator[Move]:
    """The steps from a reading that make no row worse."""
    run = space.evaluator.run(neighbours.batch, space.rows, costs, 1e-9)
    for place in np.flatnonzero(run.states != HOPELESS).tolist():
        move, found = neighbours.move(place), run.costs[place]
        if run.states[place] == UNTRACED:
            found = space.evaluator.costs(move.applied_to(reading), space.rows, costs, 1e-9)
        if found is not None and (found <= costs).all():
            yield move


class Simplifier:
    def __init__(self, space: Space, costs: Array) -> None:
        """Keep every row at least as good as `costs`."""
        self._space, self._sites, self._costs = space, space.sites, costs
        self._prices = Prices(space)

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
        plain = space.styler.reading(self._sites.written, current.style)
        # Two changes may only make up for each other.
        pairs = combinations(_undoings(reading, plain)[:_MOST_PAIRED], 2)
        undoings = [
            Move(one.trees | other.trees, one.values | other.values) for one, other in pairs
        ]
        unusual = {index for index, tree in enumerate(reading.trees) if tree != plain.trees[index]}
        nearby = {
            reader.index for index in unusual for reader, _ in space.flow.readers.get(index, ())
        }
        neighbours = space.moves.around(
            reading, space.rows, self._other_values(reading) + undoings, within=unusual | nearby
        )
        readings = [
            move.applied_to(reading) for move in as_good(space, neighbours, reading, self._costs)
        ]
        readings.sort(key=lambda each: self._prices.of(each, current.style))
        return map(self.describe, readings[:_MOST_RANKED])

    def _other_values(self, reading: Reading) -> list[Move]:
        space, written = self._space, self._sites.written.values
        changed = {index for index, value in enumerate(reading.values) if value != written[index]}
        moves = [
            move
            for move in space.literals.moves(reading)
            if move.values.keys() <= changed | space.periods.keys()
        ]
        moves += [
            Move({}, {index: value})
            for index in sorted(changed)
            for value in _shorter(reading.values[index])
        ]
        return moves + [
            Move(_with_single_literal(reading, move), move.values)
            for move in moves
            if move.values.keys() <= changed
        ]

    def describe(self, reading: Reading) -> Description:
        """In the style that needs the fewest exceptions, which also settles the idle roundings."""
        styles = self._space.styler.styles
        inexact = self._space.evaluator.inexact(reading, self._space.rows)
        cost, rank = min(
            (self._prices.of(reading, style, inexact), rank) for rank, style in enumerate(styles)
        )
        usual = self._space.styler.reading(reading, styles[rank])
        trees = tuple(map(_settled, reading.trees, usual.trees, inexact))
        return Description(cost, styles[rank], Reading(trees, reading.values))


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


def _settled(node: Node, usual: Node, inexact: frozenset[Node]) -> Node:
    args = tuple(_settled(*pair, inexact) for pair in zip(node.args, usual.args, strict=True))
    is_idle = not deviates(node, usual, inexact) and usual.width != FUSED
    return Node(node.op, args, usual.width if is_idle else node.width, node.ref)


def _shorter(value: float) -> list[float]:
    tolerance = single_ulp(value)
    known = [each.value for each in convincing(value, tolerance)]
    return [*known, *decimals_near(value, tolerance), *decimals_near(f32(value), tolerance / 2)]
