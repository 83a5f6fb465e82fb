"""The moves from a candidate: each formula's own alternatives, and those that change several.

A cause in the original's source, such as one variable declared a double, may change many formulas.
Changing them one at a time would lead through worse candidates, so each such cause is one move.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np

from samebits.bits import Array
from samebits.repair.model.integers import TO_DOUBLE
from samebits.repair.model.platforms import Platform
from samebits.repair.model.sites import Formula, FormulaRole
from samebits.repair.model.trees import (
    DOUBLE,
    FUSED,
    LEAF,
    SINGLE,
    ArithmeticMode,
    Candidate,
    Tree,
    refs,
    settle_fusions,
    substituted,
    transform,
    variants,
    walk,
)
from samebits.repair.search.data_flow import DataFlow
from samebits.repair.search.forms import Form, Forms, called_root
from samebits.repair.search.integer_edits import with_32_bits
from samebits.repair.search.neighbours import Alternatives, Move, Neighbours
from samebits.repair.search.shapes import ShapeMoves, with_reciprocals
from samebits.repair.search.styles import (
    BINARY32,
    BINARY64,
    STYLES,
    WRITTEN,
    Styler,
    fuse_all,
    rounded_like,
    unfused,
)
from samebits.repair.search.widths import WidthMoves, promoted_from, with_literals
from samebits.repair.tape.evaluator import Evaluator

_REMEMBERED_NEIGHBOURHOODS = 4096
"""A move leaves most formulas as they were, so their alternatives are nearly always at hand."""
_EFFORT_PER_TREE_NODE = 250
"""What building and compiling a node in Python takes, in the machine's instructions."""


class Moves:
    def __init__(
        self,
        evaluator: Evaluator,
        flow: DataFlow,
        styler: Styler,
        platform: Platform,
        *,
        meets_nan: bool,
    ) -> None:
        self._evaluator, self._flow, self._styler, self._sites = evaluator, flow, styler, flow.sites
        self._shapes = ShapeMoves(flow.sites, meets_nan=meets_nan)
        self._loops = [each for each in flow.sites.formulas if each.role is FormulaRole.LOOP]
        self._rounding_integers = [
            each.index
            for each in flow.sites.formulas
            if any(n.op == TO_DOUBLE for n in walk(each.tree))
        ]
        self._forms = Forms(flow.sites, platform)
        self._in_form = lru_cache(_REMEMBERED_NEIGHBOURHOODS)(_in_form)
        self._alternatives = lru_cache(_REMEMBERED_NEIGHBOURHOODS)(self._find_alternatives)
        self._promoted = lru_cache(_REMEMBERED_NEIGHBOURHOODS)(promoted_from)
        by_scope: dict[int | None, list[Formula]] = defaultdict(list)
        for formula in flow.movable:
            by_scope[formula.scope].append(formula)
        self._regions = [flow.movable, *by_scope.values()] if len(by_scope) > 1 else [flow.movable]

    def around(
        self,
        candidate: Candidate,
        rows: Array,
        extra: list[Move],
        *,
        thorough: bool = False,
        within: set[int] | None = None,
    ) -> Neighbours:
        """Every move of trees, and the `extra` ones. `within` limits those that move alone."""
        inexact, trees = self._evaluator.inexact(candidate, rows), candidate.trees
        alternatives = []
        for formula in self._flow.movable:
            if within is None or formula.index in within:
                index = formula.index
                earlier = tuple(trees[each] for each in formula.temporaries.values() if thorough)
                alternatives.append(
                    self._alternatives(index, trees[index], inexact[index], thorough, earlier)
                )
        joint: dict[tuple[tuple[int, Tree], ...], None] = {}
        habits = partial(self._habits, thorough=thorough)
        families = self._variable_moves, self._region_moves
        for moves in (*families, self._shared_divisors, habits, self.fusions_across):
            for move in moves(candidate):
                self._evaluator.budget.check()
                changed = tuple(pair for pair in move.items() if pair[1] != trees[pair[0]])
                if len(changed) > 1 or (changed and moves not in families):
                    joint[changed] = None
        wider = [Move(dict(changed), {}) for changed in joint] + extra
        wider += [
            Move({loop.index: order}, {})
            for loop in self._loops
            for order in (loop.tree, *loop.options)
            if order != trees[loop.index]
        ]
        # A product that a script has rounded may be so nearly right that it looks like a rounding.
        wider += [
            Move({index: wrapping}, {})
            for index in self._rounding_integers
            if (wrapping := with_32_bits(trees[index])) != trees[index]
        ]
        wider += [Move({}, {}, mode) for mode in self._sites.modes if mode != candidate.mode]
        # On binary64 numbers, the x87's spare bits and a fusion give nearly the same results.
        plain = {at: each for at, tree in enumerate(trees) if (each := unfused(tree)) != tree}
        if plain and not candidate.mode and ArithmeticMode.X87 in self._sites.modes:
            wider.append(Move(plain, {}, ArithmeticMode.X87))
        return Neighbours(self._evaluator.pool, candidate, wider, alternatives)

    def in_registers(self, candidate: Candidate) -> Candidate:
        """With every temporary replaced by its formula, as where a compiler spills nothing."""
        opened = {}
        for formula in self._flow.movable:
            earlier = tuple(candidate.trees[each] for each in formula.temporaries.values())
            for tree in self._opened(formula, candidate.trees[formula.index], earlier):
                opened[formula.index] = tree
        return candidate.with_trees(opened)

    def with_called_roots(self, candidate: Candidate) -> Candidate:
        """As an x87 compiler has them that does not write the instruction in place."""
        return candidate.with_trees(self._all_in_form(candidate, called_root))

    def with_slow_libraries(self, candidate: Candidate) -> Iterator[Candidate]:
        for form in self._forms.slow:
            yield candidate.with_trees(self._all_in_form(candidate, form))

    def _find_alternatives(
        self,
        index: int,
        tree: Tree,
        inexact: frozenset[Tree],
        thorough: bool,
        earlier: tuple[Tree, ...],
    ) -> Alternatives:
        self._evaluator.budget.check()
        formula = self._sites.formulas[index]
        found = dict.fromkeys(
            self._other_trees(
                formula, tree, WidthMoves(inexact, self._flow.foreign), thorough, earlier
            )
        )
        found.pop(tree, None)
        self._evaluator.effort += len(found) * sum(1 for _ in walk(tree)) * _EFFORT_PER_TREE_NODE
        starts = np.array([self._evaluator.pool.start(index, other) for other in found], np.int32)
        return Alternatives(index, list(found), starts)

    def _other_trees(
        self,
        formula: Formula,
        tree: Tree,
        widths: WidthMoves,
        thorough: bool,
        earlier: tuple[Tree, ...],
    ) -> Iterator[Tree]:
        if formula.role is FormulaRole.SUM:
            yield tree.at(SINGLE + DOUBLE - tree.width)
            return
        if formula.role is FormulaRole.COMPARISON:
            yield from self._shapes.comparisons(tree, is_chained=formula.is_chained)
            return
        yield from self._shapes.others(tree, widths, thorough)
        yield from widths.others(tree)
        yield from (rounded_like(tree, formula.tree), formula.tree)
        if tree.args:
            yield from (
                self._styler.regardless(formula, tree, style)
                for style in STYLES
                if style is not WRITTEN
            )
            yield fuse_all(tree)
        if (expanded := self._shapes.without_powers(tree)) != tree:
            yield from self._shapes.beyond(expanded, widths)
        for form in self._forms.usual:
            for other in _at_one_node(tree, form):
                yield from self._shapes.beyond(other, widths) if thorough else [other]
        for form in self._forms.rare if thorough else ():
            yield from _at_one_node(tree, form)
        for opened in self._opened(formula, tree, earlier):
            yield from self._shapes.beyond(opened, widths)

    def _opened(self, formula: Formula, tree: Tree, earlier: tuple[Tree, ...]) -> Iterator[Tree]:
        """The tree with one temporary replaced by its formula, and with more and more of them."""
        lenders = [
            formula,
            *(self._sites.formulas[index] for index in formula.temporaries.values()),
        ]
        at_hand = {leaf for each in lenders for leaf in refs(each.tree, LEAF)}
        whole = tree
        for leaf, definition in zip(formula.temporaries, earlier, strict=False):
            if leaf in refs(whole, LEAF) and at_hand.issuperset(refs(definition, LEAF)):
                whole = substituted(whole, leaf, definition)
                yield from dict.fromkeys((substituted(tree, leaf, definition), whole))

    def _variable_moves(self, candidate: Candidate) -> Iterator[dict[int, Tree]]:
        """Declare one variable a double, or a float."""
        trees = candidate.trees
        for writers, readers in self._flow.variables:
            yield {index: trees[index].at(DOUBLE) for index in writers}
            yield {index: trees[index].at(SINGLE) for index in writers}
            promoted = {
                index: self._promoted(trees[index], leaves) for index, leaves in readers.items()
            }
            yield promoted
            # A double that is passed on whole may be narrowed again, by a float parameter.
            passed = {
                index: trees[index].at(SINGLE)
                for writer in writers
                for index in self._flow.passers[writer]
            }
            own = {index: promoted.get(index, trees[index]) for index in writers}
            restyled = {index: self._styler.tree(index, own[index], BINARY64) for index in own}
            for computed in (own, restyled):
                wide = {index: tree.at(DOUBLE) for index, tree in computed.items()}
                yield promoted | wide
                yield passed | promoted | wide
            yield {
                index: self._styler.tree(index, trees[index], BINARY32)
                for index in (*writers, *readers)
            }

    def fusions_across(self, candidate: Candidate) -> Iterator[dict[int, Tree]]:
        """Fuse a product that has a name into the sum that takes it: each one, and then all.

        A binary64 temporary gives nearly the same results, so the move also narrows that again.
        """
        trees, together = candidate.trees, dict[int, Tree]()
        for formula in self._flow.movable:
            tree, change = trees[formula.index], {}
            for leaf, earlier in formula.temporaries.items():
                if trees[earlier].op == "*" and earlier in formula.borrows:
                    like = self._sites.formulas[earlier].tree
                    fused = substituted(tree, leaf, trees[earlier].at(FUSED))
                    if fused != tree and settle_fusions(fused) == fused:
                        tree = change[formula.index] = fused
                        change[earlier] = trees[earlier].at(min(like.width, tree.width))
            if change:
                yield dict(change)
                if tree.width == SINGLE:
                    change[formula.index] = transform(tree, _single_sum)
                    yield change
                together |= change
        yield together

    def _region_moves(self, candidate: Candidate) -> Iterator[dict[int, Tree]]:
        """Restyle one function, or the whole port."""
        for region in self._regions:
            trees = {each.index: candidate.trees[each.index] for each in region}
            for style in self._styler.styles:
                yield {
                    index: self._styler.tree(index, tree, style) for index, tree in trees.items()
                }
            for width in (SINGLE, DOUBLE):
                yield {index: with_literals(tree, width) for index, tree in trees.items()}

    def _habits(self, candidate: Candidate, *, thorough: bool) -> Iterator[dict[int, Tree]]:
        """Put everything that has another form into that form, such as every `sin` as `sinf`."""
        for form in self._forms.usual + self._forms.rare if thorough else self._forms.usual:
            yield self._all_in_form(candidate, form)
        if ArithmeticMode.X87 in candidate.mode:
            yield self._all_in_form(candidate, called_root)

    def _all_in_form(self, candidate: Candidate, form: Form) -> dict[int, Tree]:
        indices = (each.index for each in self._flow.movable if each.tree.args)
        return {index: self._in_form(candidate.trees[index], form) for index in indices}

    def _shared_divisors(self, candidate: Candidate) -> Iterator[dict[int, Tree]]:
        """Multiply by the reciprocal wherever one value divides, as in normalising a vector."""
        trees = candidate.trees
        yield {each.index: with_reciprocals(trees[each.index]) for each in self._flow.movable}
        for divisor in self._flow.divisors:
            yield {index: with_reciprocals(trees[index], divisor[index]) for index in divisor}


def _in_form(tree: Tree, form: Form) -> Tree:
    return settle_fusions(transform(tree, lambda node: form(node) or node))


def _at_one_node(tree: Tree, form: Form) -> Iterator[Tree]:
    return map(settle_fusions, variants(tree, lambda node, _parent: filter(None, [form(node)])))


def _single_sum(node: Tree) -> Tree:
    return node.at(SINGLE) if any(arg.width == FUSED for arg in node.args) else node
