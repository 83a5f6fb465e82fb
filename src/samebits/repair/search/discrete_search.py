"""The search for faults of integers and of random draws.

These differ from faults of rounding in two ways. The machine cannot replay them, so the port must
be traced anew for each candidate, which is a thousand times slower. And they are gross: a row is
either right or far off, and after a hash there is no such thing as closer. So they get a search of
their own, on a dozen rows, before the roundings are settled.

An integer formula has many edits, and most change nothing. The operands that it met on those rows
are recorded, and an edit is only tried if it gives some result that no edit before it gave. Faults
that show separately are then mended one at a time, best first. If no single edit helps, as when two
faults feed one hash, the pairs are tried on one row.
"""

import heapq
from collections.abc import Iterator
from itertools import combinations, count, islice

import numpy as np

from samebits.bits import Array
from samebits.repair.model.integers import integer_value
from samebits.repair.model.sites import Formula, FormulaRole
from samebits.repair.model.trees import Candidate, Tree
from samebits.repair.search.integer_edits import integer_edits, integer_habits, with_an_edit_undone
from samebits.repair.search.neighbours import Move
from samebits.repair.search.space import SearchSpace

_FAILING_ROWS, _PASSING_ROWS = 8, 3
"""Enough to meet each of two or three faults, and to expose an edit that only does harm."""
_CHILDREN = 3
"""Of each candidate's edits, those that are then traced on every working row."""
_MOST_STEPS = 8
"""Candidates whose edits are tried. A port seldom has more than three such faults."""
_STEPS_TO_TRACE_PAIRS, _MOST_PAIRS = 1_000_000, 5000
"""A few seconds, for a slow port and for a quick one."""
_REAL_GAIN = 0.97
"""Another wrong hash moves the summed cost by less than this, by luck."""


class DiscreteSearch:
    def __init__(self, space: SearchSpace) -> None:
        self._space, self._evaluator, self._sites = space, space.evaluator, space.sites
        roles = (FormulaRole.INTEGER, FormulaRole.DRAW)
        self._formulas = [each for each in space.sites.formulas if each.role in roles]

    def improved(self, start: Candidate) -> Candidate | None:
        """The candidate with the fewest rows far off, if it has fewer than `start`."""
        space, order = self._space, count()
        if not self._formulas or not (first := space.grossly_wrong(start).sum()):
            return None
        queue, seen = [(self._total(start, space.rows), next(order), start)], {start}
        best, fewest = start, first
        for _ in range(_MOST_STEPS):
            if not queue or not fewest:
                break
            total, _, current = heapq.heappop(queue)
            for child in self._children(current):
                if child not in seen and (own := self._total(child, space.rows)) < np.inf:
                    seen.add(child)
                    wrong = space.grossly_wrong(child).sum()
                    if own < total * _REAL_GAIN or wrong < fewest * _REAL_GAIN:
                        heapq.heappush(queue, (own, next(order), child))
                    if wrong < fewest:
                        best, fewest = child, wrong
        return self._without_idle_edits(best) if fewest < first * _REAL_GAIN else None

    def _total(self, candidate: Candidate, rows: Array) -> float:
        costs = self._evaluator.costs(candidate, rows)
        return np.inf if costs is None else float(costs.sum())

    def _trial(self, candidate: Candidate, rows: Array) -> float:
        with self._evaluator.scratch():
            return self._total(candidate, rows)

    def _children(self, parent: Candidate) -> list[Candidate]:
        rows, is_wrong = self._space.rows, self._space.grossly_wrong(parent)
        sample = np.concatenate([rows[is_wrong][:_FAILING_ROWS], rows[~is_wrong][:_PASSING_ROWS]])
        moves = list(self._distinct_moves(parent, sample))
        others = [move.applied_to(parent) for move in moves]
        totals = np.array([self._trial(other, sample) for other in others])
        ranked = np.argsort(totals, kind="stable")[:_CHILDREN]
        before = self._total(parent, sample)
        children = [others[place] for place in ranked if totals[place] < before * _REAL_GAIN]
        if len(ranked) and totals[ranked[0]] < before / 2:
            return children
        return [*children, *islice(self._pairs(parent, moves, sample), _CHILDREN)]

    def _pairs(self, parent: Candidate, moves: list[Move], sample: Array) -> Iterator[Candidate]:
        """Those that mend much of one row, and then of the whole sample."""
        limit = min(_MOST_PAIRS, _STEPS_TO_TRACE_PAIRS // self._space.steps_per_row)
        stages = [(rows, self._total(parent, rows) / 2) for rows in (sample[:1], sample)]
        for pair in islice(self._joined(parent, moves, sample), limit):
            if all(self._trial(pair, rows) < enough for rows, enough in stages):
                yield pair

    def _joined(self, parent: Candidate, moves: list[Move], sample: Array) -> Iterator[Candidate]:
        for one, other in combinations(moves, 2):
            if one.trees.keys().isdisjoint(other.trees):
                yield one.joined(other).applied_to(parent)
        operands = self._evaluator.integer_operands(parent, sample[:1].tolist())
        for move in moves:
            (index, tree), *others = move.trees.items()
            formula = self._sites.formulas[index]
            if formula.role is FormulaRole.INTEGER and not others:
                for second in self._distinct_trees(formula, tree, operands[index]):
                    yield parent.with_trees({index: second})

    def _distinct_moves(self, parent: Candidate, sample: Array) -> Iterator[Move]:
        operands = self._evaluator.integer_operands(parent, sample.tolist())
        for formula in self._formulas:
            tree = parent.trees[formula.index]
            if formula.role is FormulaRole.INTEGER:
                others = list(self._distinct_trees(formula, tree, operands[formula.index]))
            else:
                others = [each for each in (formula.tree, *formula.options) if each != tree]
            yield from (Move({formula.index: other}, {}) for other in others)
        integers = [each.index for each in self._formulas if each.role is FormulaRole.INTEGER]
        for habit in integer_habits():
            trees = {index: habit(parent.trees[index]) for index in integers}
            if changed := {
                index: tree for index, tree in trees.items() if tree != parent.trees[index]
            }:
                yield Move(changed, {})

    def _distinct_trees(
        self, formula: Formula, tree: Tree, operands: list[dict[int, int]]
    ) -> Iterator[Tree]:
        def results(other: Tree) -> tuple[int, ...] | None:
            try:
                return tuple(integer_value(other, self._sites, each) for each in operands)
            except (ArithmeticError, ValueError):
                return None

        seen = {results(tree), None}
        for other in integer_edits(tree, self._sites) if operands else ():
            self._evaluator.budget.check()
            if (found := results(other)) not in seen:
                seen.add(found)
                yield other

    def _without_idle_edits(self, candidate: Candidate) -> Candidate:
        """A habit wraps everything, and most of that changes no result."""
        rows = self._space.rows
        costs = self._evaluator.costs(candidate, rows)
        assert costs is not None

        def is_as_good(other: Candidate) -> bool:
            with self._evaluator.scratch():
                found = self._evaluator.costs(other, rows, costs, 1e-9)
            return found is not None and bool((found <= costs).all())

        for formula in self._formulas:
            while (tree := candidate.trees[formula.index]) != formula.tree:
                # The innermost first, so that one wrap of the whole result is what remains.
                simpler = [formula.tree, *reversed(list(with_an_edit_undone(tree)))]
                others = (candidate.with_trees({formula.index: each}) for each in simpler)
                if (found := next(filter(is_as_good, others), None)) is None:
                    break
                candidate = found
        return candidate
