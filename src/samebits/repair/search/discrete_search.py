"""The search for faults of integers and of random draws.

These differ from faults of rounding in two ways. The machine cannot replay them, so the port must
be traced anew for each candidate, which is a thousand times slower. And they are gross: a result is
either right or far off, and after a hash there is no such thing as closer. So they get a search of
their own, on a dozen rows, which counts only the errors that no rounding could explain.

An integer formula has many edits, and most change nothing. The operands that it met on those rows
are recorded, and an edit is only tried if it gives some result that no edit before it gave. Faults
that show separately are then mended one at a time, best first. If no single edit helps, as when two
faults feed one hash, the pairs can be tried, each on one row first.
"""

import heapq
from collections.abc import Iterator
from itertools import combinations, count, islice

import numpy as np

from samebits.bits import Array
from samebits.repair.model.integers import integer_value
from samebits.repair.model.sites import DRAWN_EARLIER, Formula, FormulaRole
from samebits.repair.model.trees import Candidate, Tree, walk
from samebits.repair.search.integer_edits import integer_edits, integer_habits, with_an_edit_undone
from samebits.repair.search.neighbours import Move
from samebits.repair.search.space import SearchSpace

_FAILING_ROWS, _PASSING_ROWS = 8, 3
"""Enough to meet each of two or three faults, and to expose an edit that only does harm."""
_CHILDREN = 4
"""Of each candidate's edits, those that are then traced on every working row."""
_MOST_STEPS = 8
"""Candidates whose edits are tried. A port seldom has more than three such faults."""
_STEPS_TO_TRACE_PAIRS, _MOST_PAIRS = 1_000_000, 8000
"""A few seconds, for a slow port and for a quick one."""
_REAL_GAIN = 0.95
"""Another wrong hash moves the summed error by less than this, by luck."""
_BEING_WRONG, _WORST_ERROR = 8.0, 64.0
"""In doublings of the distance. Hitting a result counts for far more than getting closer to it."""


class DiscreteSearch:
    def __init__(self, space: SearchSpace) -> None:
        self._space, self._evaluator, self._sites = space, space.evaluator, space.sites
        roles = (FormulaRole.INTEGER, FormulaRole.DRAW, FormulaRole.FACTOR)
        self._formulas = [each for each in space.sites.formulas if each.role in roles]
        self._tolerance = np.zeros(0)

    def improved(self, start: Candidate, *, in_pairs: bool) -> Candidate | None:
        """The candidate with the least gross error, if that is clearly less than `start` has."""
        if not self._formulas:
            return None
        space, order, everywhere = self._space, count(), np.arange(len(self._space.rows))
        self._tolerance = np.where(self._evaluator.bits < 0, 0.5, space.rounding_reach(start))
        best, least = start, (first := self._errors(start, everywhere).sum())
        queue, seen = [(first, next(order), start)], {start}
        for _ in range(_MOST_STEPS):
            if not queue or not least:
                break
            total, _, current = heapq.heappop(queue)
            for child in self._children(current, in_pairs and current is best):
                if child not in seen:
                    seen.add(child)
                    if (own := self._errors(child, everywhere).sum()) < total * _REAL_GAIN:
                        heapq.heappush(queue, (own, next(order), child))
                        best, least = (child, own) if own < least else (best, least)
                if not least:
                    break
        return None if best is start else self._without_idle_edits(best)

    def rivals(self, answer: Candidate) -> Iterator[Move]:
        """Other edits of the formulas that were edited, if they mend the same rows."""
        rows = self._space.rows
        edited = [each for each in self._formulas if answer.trees[each.index] != each.tree]
        operands = self._evaluator.integer_operands(answer, rows.tolist()) if edited else {}
        for formula in (each for each in edited if each.role is FormulaRole.INTEGER):
            tree, met = answer.trees[formula.index], operands[formula.index]
            own = [self._result(tree, each) for each in met]
            for other in dict.fromkeys(integer_edits(formula, formula.tree, self._sites)):
                pairs = zip(met, own, strict=True)
                is_one_edit = len(list(walk(other))) <= len(list(walk(formula.tree))) + 1
                if (
                    is_one_edit
                    and other != tree
                    and all(self._result(other, a) == b for a, b in pairs)
                ):
                    yield Move({formula.index: other}, {})

    def _errors(self, candidate: Candidate, places: Array) -> Array:
        """For some of the working rows, how far beyond rounding they are off."""
        evaluator, rows = self._evaluator, self._space.rows[places]
        distances = evaluator.distances(evaluator.outputs(candidate, rows), rows)
        with np.errstate(all="ignore"):
            excess = distances / self._tolerance[places]
            errors = np.minimum(
                np.where(excess > 1, _BEING_WRONG + np.log2(excess), 0), _WORST_ERROR
            )
        by_row: Array = errors.sum(1)
        return by_row

    def _trial(self, candidate: Candidate, places: Array) -> float:
        with self._evaluator.scratch():
            return float(self._errors(candidate, places).sum())

    def _children(self, parent: Candidate, in_pairs: bool) -> Iterator[Candidate]:
        errors = self._errors(parent, np.arange(len(self._space.rows)))
        failing, passing = np.flatnonzero(errors), np.flatnonzero(errors == 0)
        # Half are the worst, since a fault of rounding may spoil many rows by a little.
        worst = failing[np.argsort(-errors[failing], kind="stable")][: _FAILING_ROWS // 2]
        others = np.setdiff1d(failing, worst)[: _FAILING_ROWS // 2]
        sample = np.concatenate([worst, others, passing[:_PASSING_ROWS]])
        moves = list(self._distinct_moves(parent, sample))
        totals = np.array([self._trial(move.applied_to(parent), sample) for move in moves])
        before = errors[sample].sum()
        for place in np.argsort(totals, kind="stable")[:_CHILDREN]:
            if totals[place] < before * _REAL_GAIN:
                yield moves[place].applied_to(parent)
        if in_pairs:
            yield from islice(self._pairs(parent, moves, sample), _CHILDREN)

    def _pairs(self, parent: Candidate, moves: list[Move], sample: Array) -> Iterator[Candidate]:
        """Those that mend much of one row, and then of the whole sample."""
        limit = min(_MOST_PAIRS, _STEPS_TO_TRACE_PAIRS // self._space.steps_per_row)
        stages = [(each, self._trial(parent, each) * 0.6) for each in (sample[:1], sample)]
        for pair in islice(self._joined(parent, moves, sample), limit):
            if all(self._trial(pair, places) < enough for places, enough in stages):
                yield pair

    def _joined(self, parent: Candidate, moves: list[Move], sample: Array) -> Iterator[Candidate]:
        """The pairs of likelier edits first. The second is judged on what the first leaves it."""
        rows = self._space.rows[sample[:1]].tolist()
        ranks = {
            id(move): rank for group in self._by_formula(moves) for rank, move in enumerate(group)
        }
        apart = (
            pair
            for pair in combinations(moves, 2)
            if pair[0].trees.keys().isdisjoint(pair[1].trees)
        )
        operands = self._evaluator.integer_operands(parent, rows)
        pairs = [(ranks[id(one)] + ranks[id(other)], one.joined(other)) for one, other in apart]
        for move in moves:
            (index, tree), *others = move.trees.items()
            formula = self._sites.formulas[index]
            if formula.role is FormulaRole.INTEGER and not others:
                seconds = enumerate(self._distinct_trees(formula, tree, operands[index]))
                pairs += [
                    (ranks[id(move)] + rank, Move({index: each}, {})) for rank, each in seconds
                ]
        return (move.applied_to(parent) for _, move in sorted(pairs, key=lambda each: each[0]))

    def _by_formula(self, moves: list[Move]) -> Iterator[list[Move]]:
        groups: dict[tuple[int, ...], list[Move]] = {}
        for move in moves:
            groups.setdefault(tuple(move.trees), []).append(move)
        return iter(groups.values())

    def _distinct_moves(self, parent: Candidate, sample: Array) -> Iterator[Move]:
        operands = self._evaluator.integer_operands(parent, self._space.rows[sample].tolist())
        for formula in self._formulas:
            tree = parent.trees[formula.index]
            if formula.role is FormulaRole.INTEGER:
                others = list(self._distinct_trees(formula, tree, operands[formula.index]))
            else:
                others = [each for each in (formula.tree, *formula.options) if each != tree]
            yield from (Move({formula.index: other}, {}) for other in others)
        # Several draws in reverse, as where a compiler works out arguments from the right.
        for formula in self._formulas:
            earlier = Tree(DRAWN_EARLIER, ref=formula.index)
            later = [each.index for each in self._formulas if earlier in each.options]
            for end in range(2, len(later) + 1):
                yield Move(dict.fromkeys(later[:end], earlier), {})
        integers = [each.index for each in self._formulas if each.role is FormulaRole.INTEGER]
        for habit in integer_habits():
            trees = ((index, habit(parent.trees[index])) for index in integers)
            changed = {index: tree for index, tree in trees if tree != parent.trees[index]}
            if len(changed) > 1:
                yield Move(changed, {})

    def _result(self, tree: Tree, operands: dict[int, int]) -> int | None:
        try:
            return integer_value(tree, self._sites, operands)
        except (ArithmeticError, ValueError):
            return None

    def _distinct_trees(
        self, formula: Formula, tree: Tree, operands: list[dict[int, int]]
    ) -> Iterator[Tree]:
        seen = {tuple(self._result(tree, each) for each in operands)}
        for other in dict.fromkeys(integer_edits(formula, tree, self._sites)) if operands else ():
            self._evaluator.budget.check()
            found = tuple(self._result(other, each) for each in operands)
            if found not in seen and None not in found:
                seen.add(found)
                yield other

    def _without_idle_edits(self, candidate: Candidate) -> Candidate:
        """A habit wraps everything, and most of that changes no result."""
        everywhere = np.arange(len(self._space.rows))
        errors = self._errors(candidate, everywhere)

        def is_as_good(other: Candidate) -> bool:
            with self._evaluator.scratch():
                parts = np.split(everywhere, [_FAILING_ROWS, 8 * _FAILING_ROWS])
                return all((self._errors(other, part) <= errors[part]).all() for part in parts)

        for formula in self._formulas:
            while (tree := candidate.trees[formula.index]) != formula.tree:
                simpler = [formula.tree]
                if formula.role is FormulaRole.INTEGER:
                    simpler += with_an_edit_undone(tree, formula.tree)
                others = (
                    candidate.with_trees({formula.index: each}) for each in dict.fromkeys(simpler)
                )
                if (found := next(filter(is_as_good, others), None)) is None:
                    break
                candidate = found
        return candidate
