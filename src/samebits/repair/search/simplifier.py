"""From an exact candidate to the simplest exact one: a style, and the fewest exceptions to it.

The search leaves behind changes that the rows do not notice. Other rows would, so they must go.
This is a second best-first search, by price, that takes only moves which make no row worse.
"""

import heapq
from collections.abc import Iterator
from itertools import combinations, count
from typing import NamedTuple

import numpy as np

from samebits.bits import Array, f32
from samebits.repair.known_numbers import convincing, decimals_near, single_ulp
from samebits.repair.model.trees import (
    DOUBLE,
    FUSED,
    LITERAL,
    SINGLE,
    ArithmeticMode,
    Candidate,
    Tree,
    is_constant,
    refs,
    transform,
)
from samebits.repair.search.cost_model import deviates
from samebits.repair.search.neighbours import Move, Neighbours
from samebits.repair.search.space import SearchSpace
from samebits.repair.search.styles import BINARY32, WRITTEN, Style, unfused
from samebits.repair.tape.codes import Outcome

_PATIENCE = 6
"""Steps without a gain. A simpler candidate is often behind a few that are equally dear."""
_MOST_PRICED = 40
"""Of one step's moves. An exact price needs a run on the rows, so they are ranked roughly first."""
_MOST_PAIRED = 20
"""Changes that are also undone in pairs, of which there are then 190."""
_NOISE_SHARE = 0.03
"""What the best of thousands of random moves gains on a few hundred rows, by luck alone."""
_NO_LOSS = 1e-9
"""As a margin, this drops a candidate as soon as rows get worse."""
_PRE_FILTER_ROWS, _ENOUGH_HARMLESS = 16, 250
"""A long port has thousands of harmless moves. Running them all would take quadratic time."""


class StyledCandidate(NamedTuple):
    price: float
    style: Style
    """The one to which it has the fewest exceptions."""
    candidate: Candidate


def harmless_moves(
    space: SearchSpace, neighbours: Neighbours, costs: Array, style: Style
) -> list[Move]:
    """The moves that make no row worse. If there are very many, those that add least in price."""
    evaluator, rows, few = space.evaluator, space.rows, slice(_PRE_FILTER_ROWS)
    outcomes = evaluator.run(neighbours.batch, rows[few], costs[few], _NO_LOSS).outcomes
    places = np.flatnonzero(outcomes != Outcome.HOPELESS)
    if len(places) > _ENOUGH_HARMLESS:
        moves = map(neighbours.move, places.tolist())
        prices = [space.prices.of_move(move, neighbours.centre, style) for move in moves]
        places = places[np.argsort(prices, kind="stable")]
    harmless: list[int] = []
    while len(places) and len(harmless) < _ENOUGH_HARMLESS:
        chosen, places = places[:_ENOUGH_HARMLESS], places[_ENOUGH_HARMLESS:]
        result = evaluator.run(neighbours.batch.take(chosen), rows, costs, _NO_LOSS)
        for place, outcome, found in zip(chosen, result.outcomes, result.costs, strict=True):
            if outcome == Outcome.UNTRACED:
                found = evaluator.costs(neighbours.candidate(place), rows, costs, _NO_LOSS)
            if outcome != Outcome.HOPELESS and found is not None and (found <= costs).all():
                harmless.append(int(place))
    return [neighbours.move(place) for place in sorted(harmless)]


def cheapest_first(
    space: SearchSpace, moves: list[Move], candidate: Candidate, style: Style
) -> list[Move]:
    def price(move: Move) -> float:
        space.evaluator.budget.check()
        return space.prices.of(move.applied_to(candidate), style)

    return sorted(moves, key=price)


class Simplifier:
    def __init__(self, space: SearchSpace, found: Candidate, costs: Array) -> None:
        """Keep every row at least as good as `costs`, which are those of `found`."""
        self._space, self._sites, self._costs, self._found = space, space.sites, costs, found
        with space.evaluator.budget.overtime(np.inf):
            self.best = self.described(found)
        """The simplest so far."""

    def simplify(self, candidate: Candidate) -> None:
        """Best first by price, from an exact candidate and from each style swept over it."""
        order = count()
        queue: list[tuple[float, int, StyledCandidate]] = []
        cheapest, waited = np.inf, 0

        def offer(other: Candidate) -> None:
            nonlocal cheapest, waited
            styled = self.described(other)
            heapq.heappush(queue, (styled.price, next(order), styled))
            if styled.price < cheapest - 1e-9:
                cheapest, waited = styled.price, 0
            if styled.price < self.best.price - 1e-9:
                self.best = styled

        plain = candidate._replace(trees=tuple(map(unfused, candidate.trees)))
        bases = dict.fromkeys([candidate, plain] if self._holds(plain) else [candidate])
        for base in bases:
            offer(base)
        for style in sorted(self._space.styler.styles, key=lambda each: each.price):
            for base in bases if style.price < self.best.price else ():
                if (swept := self._swept(base, style)) != base:
                    offer(swept)
        seen = set()
        while queue and waited < _PATIENCE and self.best.price > BINARY32.price:
            current = heapq.heappop(queue)[2]
            if current.candidate not in seen:
                seen.add(current.candidate)
                waited += 1
                for other in self._steps(current):
                    offer(other)

    def widen_to_platform(self) -> None:
        """On the x87, what is not rounded has 80 bits, even where binary64 fits every row."""
        space, candidate = self._space, self.best.candidate
        if candidate.mode not in ArithmeticMode.X87 or not space.platform.modes:
            return
        inexact = space.evaluator.inexact(candidate, space.rows)
        wide = {
            (formula.index, node)
            for formula in space.flow.movable
            for node in inexact[formula.index]
            if node.args and node.width == DOUBLE and not is_constant(node)
        }
        has_variables = any((index, candidate.trees[index]) in wide for index in space.flow.readers)
        for mode in self._sites.modes if wide else ():
            is_usual = ArithmeticMode.X87 in mode and mode in space.platform.modes
            is_needed = has_variables or ArithmeticMode.X87_VARIABLES not in mode
            if is_usual and is_needed and self._holds(other := candidate._replace(mode=mode)):
                self.best = self.best._replace(candidate=other)

    def drop_noise(self) -> None:
        """For a candidate that is not exact: undo the changes that only fit noise."""
        space = self._space

        def is_as_good(other: Candidate) -> bool:
            costs = space.evaluator.costs(other, space.rows)
            enough = (self._costs == 0).sum() - _NOISE_SHARE * len(self._costs)
            return (
                costs is not None
                and costs.sum() <= self._costs.sum() * (1 + _NOISE_SHARE)
                and (costs == 0).sum() >= enough
            )

        for style in (WRITTEN, *sorted(space.styler.styles, key=lambda each: each.price)):
            plain, kept = space.styler.candidate(self._sites.written, style), self._found
            if is_as_good(plain):
                self.best = StyledCandidate(style.price, style, plain)
                return
            for undoing in _undoings(kept, plain):
                if is_as_good(other := undoing.applied_to(kept)):
                    kept = other
            self.best = min(self.described(kept), self.best, key=lambda each: each.price)

    def _holds(self, candidate: Candidate) -> bool:
        costs = self._space.evaluator.costs(candidate, self._space.rows, self._costs, _NO_LOSS)
        return costs is not None and bool((costs <= self._costs).all())

    def _swept(self, candidate: Candidate, style: Style) -> Candidate:
        """Put into the style, as written, every formula that can be."""
        space = self._space
        plain = space.styler.candidate(self._sites.written, style)
        restyled = space.styler.candidate(candidate, style)
        candidate = candidate.with_trees(
            {each.index: plain.trees[each.index] for each in space.flow.unreached}
        )
        discrete = (each.index for each in self._sites.formulas if each.role.is_discrete)
        in_mode = plain.with_trees({index: candidate.trees[index] for index in discrete})
        in_mode = in_mode._replace(mode=candidate.mode)
        for whole in (plain, in_mode, in_mode._replace(values=candidate.values), restyled):
            if self._holds(whole):
                return whole
        for model in (plain, restyled):
            moves = [
                Move({index: tree}, {})
                for index, tree in enumerate(model.trees)
                if candidate.trees[index] not in (tree, plain.trees[index])
            ]
            neighbours = Neighbours(space.evaluator.pool, candidate, moves)
            for move in harmless_moves(space, neighbours, self._costs, style):
                if self._holds(changed := move.applied_to(candidate)):
                    candidate = changed
        return candidate

    def _steps(self, current: StyledCandidate) -> Iterator[Candidate]:
        space, candidate = self._space, current.candidate
        plain = space.styler.candidate(self._sites.written, current.style)
        # Two changes may only make up for each other.
        pairs = combinations(_undoings(candidate, plain)[:_MOST_PAIRED], 2)
        undoings = [one.joined(other) for one, other in pairs]
        unusual = {
            index for index, tree in enumerate(candidate.trees) if tree != plain.trees[index]
        }
        nearby = {
            reader.index for index in unusual for reader, _ in space.flow.readers.get(index, ())
        }
        neighbours = space.moves.around(
            candidate, space.rows, self._other_values(candidate) + undoings, within=unusual | nearby
        )
        moves = harmless_moves(space, neighbours, self._costs, current.style)
        cheapest = cheapest_first(space, moves, candidate, current.style)[:_MOST_PRICED]
        return (move.applied_to(candidate) for move in cheapest)

    def _other_values(self, candidate: Candidate) -> list[Move]:
        space, written = self._space, self._sites.written.values
        changed = {index for index, value in enumerate(candidate.values) if value != written[index]}
        moves = space.literals.moves(candidate, within=changed | space.periods.keys())
        moves += [
            Move({}, {index: value})
            for index in sorted(changed)
            for value in _shorter(candidate.values[index])
        ]
        return moves + [
            Move(_with_single_literal(candidate, move), move.values)
            for move in moves
            if move.values.keys() <= changed
        ]

    def described(self, candidate: Candidate) -> StyledCandidate:
        """In the style that needs the fewest exceptions, which also settles the idle roundings."""
        inexact = self._space.evaluator.inexact(candidate, self._space.rows)
        price, best = self._space.prices.in_cheapest_style(candidate, inexact)
        usual = self._space.styler.candidate(candidate, best)
        trees = tuple(map(_settled, candidate.trees, usual.trees, inexact))
        return StyledCandidate(price, best, candidate._replace(trees=trees))


def _with_single_literal(candidate: Candidate, move: Move) -> dict[int, Tree]:
    """A long value that was fitted is often just a short one rounded to binary32."""

    def narrow(node: Tree) -> Tree:
        return node.at(SINGLE) if node.op == LITERAL and node.ref in move.values else node

    return {
        index: transform(tree, narrow)
        for index, tree in enumerate(candidate.trees)
        if move.values.keys() & refs(tree, LITERAL)
    }


def _undoings(candidate: Candidate, plain: Candidate) -> list[Move]:
    values = [
        Move({}, {index: value})
        for index, value in enumerate(plain.values)
        if value != candidate.values[index]
    ]
    values += [Move({}, {}, plain.mode)] if candidate.mode != plain.mode else []
    return values + [
        Move({index: tree}, {})
        for index, tree in enumerate(plain.trees)
        if tree != candidate.trees[index]
    ]


def _settled(node: Tree, usual: Tree, inexact: frozenset[Tree]) -> Tree:
    args = tuple(_settled(*pair, inexact) for pair in zip(node.args, usual.args, strict=True))
    is_idle = not deviates(node, usual, inexact) and usual.width != FUSED
    return Tree(node.op, args, usual.width if is_idle else node.width, node.ref)


def _shorter(value: float) -> list[float]:
    tolerance = single_ulp(value)
    known = [each.value for each in convincing(value, tolerance)]
    return [*known, *decimals_near(value, tolerance), *decimals_near(f32(value), tolerance / 2)]
