"""The readings one step from a reading."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.repair.search.flow import Flow
from samebits.repair.search.shapes import Shapes, by_reciprocal
from samebits.repair.search.styles import (
    BINARY32,
    BINARY64,
    STYLES,
    WRITTEN,
    Styler,
    fuse_all,
    rounded_like,
)
from samebits.repair.search.widths import Widths, promoted_from, with_literals
from samebits.repair.sites.formulas import Formula, Role
from samebits.repair.sites.trees import (
    DOUBLE,
    LEAF,
    SINGLE,
    Node,
    Reading,
    can_round,
    is_reciprocal,
    refs,
    transform,
    walk,
)
from samebits.repair.tape.evaluator import Batch, Evaluator

_REMEMBERED_NEIGHBOURHOODS = 4096
_EFFORT_OF_A_TREE_NODE = 250


class Move(NamedTuple):
    trees: dict[int, Node]
    values: dict[int, float]

    def applied_to(self, reading: Reading) -> Reading:
        return reading.with_trees(self.trees).with_values(self.values)


class _Alternatives(NamedTuple):
    formula: int
    trees: list[Node]
    starts: Array


class Neighbours:
    """Many readings that each differ a little from one, laid out for the machine."""

    def __init__(
        self, evaluator: Evaluator, reading: Reading, local: list[_Alternatives], wider: list[Move]
    ) -> None:
        self._local, self._wider = local, wider
        self._ends = np.cumsum([0, *(len(each.trees) for each in local)])
        self.batch: Batch = evaluator.batch(reading, int(self._ends[-1]) + len(wider))
        for each, start in zip(local, self._ends, strict=False):
            self.batch.starts[start : start + len(each.trees), each.formula] = each.starts
        for place, move in enumerate(wider, int(self._ends[-1])):
            for formula, tree in move.trees.items():
                self.batch.starts[place, formula] = evaluator.pool.start(formula, tree)
            for literal, value in move.values.items():
                self.batch.values[place, literal] = value

    def __len__(self) -> int:
        return len(self.batch.starts)

    def move(self, place: int) -> Move:
        if place >= self._ends[-1]:
            return self._wider[place - int(self._ends[-1])]
        group = int(np.searchsorted(self._ends, place, side="right")) - 1
        local = self._local[group]
        return Move({local.formula: local.trees[place - self._ends[group]]}, {})


class Moves:
    def __init__(
        self, evaluator: Evaluator, flow: Flow, styler: Styler, *, meets_nan: bool
    ) -> None:
        self._evaluator, self._flow, self._styler, self._sites = evaluator, flow, styler, flow.sites
        self._shapes = Shapes(flow.sites, meets_nan=meets_nan)
        self._alternatives = lru_cache(_REMEMBERED_NEIGHBOURHOODS)(self._find_alternatives)
        self._promoted = lru_cache(_REMEMBERED_NEIGHBOURHOODS)(promoted_from)
        self.variables = self._find_variables()
        by_function: dict[object, list[Formula]] = defaultdict(list)
        for formula in flow.movable:
            by_function[formula.function].append(formula)
        self._regions = (
            [flow.movable, *by_function.values()] if len(by_function) > 1 else [flow.movable]
        )

    def around(
        self,
        reading: Reading,
        rows: Array,
        extra: list[Move],
        *,
        thorough: bool = False,
        within: set[int] | None = None,
    ) -> Neighbours:
        """`within` limits the formulas that change alone."""
        inexact = self._evaluator.inexact(reading, rows)
        local = [
            self._alternatives(
                formula.index, reading.trees[formula.index], inexact[formula.index], thorough,
                tuple(reading.trees[each] for each in formula.temporaries.values() if thorough),
            )
            for formula in self._flow.movable
            if within is None or formula.index in within
        ]  # fmt: skip
        changes = (
            *self._variable_moves(reading),
            *self._region_moves(reading),
            *self._shared_divisors(reading),
        )
        wider = {
            tuple(changed): None
            for trees in changes
            if len(changed := [pair for pair in trees.items() if pair[1] != reading.trees[pair[0]]])
            > 1
        }
        return Neighbours(
            self._evaluator, reading, local, [Move(dict(trees), {}) for trees in wider] + extra
        )

    def only(self, reading: Reading, moves: list[Move]) -> Neighbours:
        return Neighbours(self._evaluator, reading, [], moves)

    def _find_alternatives(
        self,
        index: int,
        tree: Node,
        inexact: frozenset[Node],
        thorough: bool,
        earlier: tuple[Node, ...],
    ) -> _Alternatives:
        formula = self._sites.formulas[index]
        found = dict.fromkeys(
            self._other_trees(formula, tree, Widths(inexact, self._flow.foreign), thorough, earlier)
        )
        found.pop(tree, None)
        self._evaluator.effort += len(found) * sum(1 for _ in walk(tree)) * _EFFORT_OF_A_TREE_NODE
        starts = np.array([self._evaluator.pool.start(index, other) for other in found], np.int32)
        return _Alternatives(index, list(found), starts)

    def _other_trees(
        self,
        formula: Formula,
        tree: Node,
        widths: Widths,
        thorough: bool,
        earlier: tuple[Node, ...],
    ) -> Iterator[Node]:
        if formula.role is Role.SUM:
            yield tree.at(SINGLE + DOUBLE - tree.width)
            return
        if formula.role is Role.COMPARISON:
            yield from self._shapes.comparisons(tree, is_chained=len(formula.node.ops) > 1)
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
        for opened in self._opened(formula, tree, earlier):
            yield from self._shapes.beyond(opened, widths)

    def _opened(self, formula: Formula, tree: Node, earlier: tuple[Node, ...]) -> Iterator[Node]:
        """The tree with one temporary replaced by its formula, and with more and more of them."""
        lenders = [
            formula,
            *(self._sites.formulas[index] for index in formula.temporaries.values()),
        ]
        at_hand = {leaf for each in lenders for leaf in refs(each.tree, LEAF)}
        whole = tree
        for leaf, definition in zip(formula.temporaries, earlier, strict=False):
            if leaf in refs(whole, LEAF) and at_hand.issuperset(refs(definition, LEAF)):
                whole = _substituted(whole, leaf, definition)
                yield from dict.fromkeys((_substituted(tree, leaf, definition), whole))

    def _find_variables(self) -> list[tuple[list[int], dict[int, frozenset[int]]]]:
        """The formulas that assign one variable, with the leaves that read it in each formula."""
        movable = {formula.index for formula in self._flow.movable}
        groups: dict[object, list[int]] = defaultdict(list)
        for index in sorted(self._flow.readers.keys() & movable):
            formula = self._sites.formulas[index]
            if can_round(formula.tree):
                groups[formula.function, formula.target or index].append(index)
        variables = []
        for writers in groups.values():
            readers: dict[int, frozenset[int]] = defaultdict(frozenset)
            for reader, leaf in (pair for writer in writers for pair in self._flow.readers[writer]):
                readers[reader.index] |= {leaf}
            variables.append((writers, dict(readers)))
        return variables + [each for each in self._named_variables() if each not in variables]

    def _named_variables(self) -> Iterator[tuple[list[int], dict[int, frozenset[int]]]]:
        """By name, since a parameter or a copy may be a double while its source is not."""
        uses: dict[tuple[object, str], dict[int, frozenset[int]]] = defaultdict(dict)
        for formula in (
            each for each in self._flow.movable if each.tree.args and can_round(each.tree)
        ):
            for leaf in refs(formula.tree, LEAF):
                if name := getattr(self._sites.leaves[leaf].node, "id", None):
                    readers = uses[formula.function, name]
                    readers[formula.index] = readers.get(formula.index, frozenset()) | {leaf}
        for key, readers in uses.items():
            if len(readers) > 1:
                yield (
                    [
                        each.index
                        for each in self._flow.movable
                        if (each.function, each.target) == key and can_round(each.tree)
                    ],
                    readers,
                )

    def _variable_moves(self, reading: Reading) -> Iterator[dict[int, Node]]:
        """Declare one variable a double, or a float."""
        trees = reading.trees
        for writers, readers in self.variables:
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
            for is_restyled in (False, True):
                own = {index: promoted.get(index, trees[index]) for index in writers}
                wide = {
                    index: (self._styler.tree(index, tree, BINARY64) if is_restyled else tree).at(
                        DOUBLE
                    )
                    for index, tree in own.items()
                }
                yield promoted | wide
                yield passed | promoted | wide
            yield {
                index: self._styler.tree(index, trees[index], BINARY32)
                for index in (*writers, *readers)
            }

    def _region_moves(self, reading: Reading) -> Iterator[dict[int, Node]]:
        """Restyle one function, or the whole port."""
        for region in self._regions:
            trees = {each.index: reading.trees[each.index] for each in region}
            for style in self._styler.styles:
                yield {
                    index: self._styler.tree(index, tree, style) for index, tree in trees.items()
                }
            for width in (SINGLE, DOUBLE):
                yield {index: with_literals(tree, width) for index, tree in trees.items()}

    def _shared_divisors(self, reading: Reading) -> Iterator[dict[int, Node]]:
        """Multiply by the reciprocal wherever one value divides, as in normalising a vector."""
        users: dict[object, dict[int, set[Node]]] = defaultdict(lambda: defaultdict(set))
        for formula in self._flow.movable:
            for node in walk(reading.trees[formula.index]):
                if node.op == "/" and not is_reciprocal(node):
                    users[None][formula.index].add(node.args[1])
                    if node.args[1].op == LEAF:
                        name = formula.module.segment(
                            self._sites.leaves[int(node.args[1].ref)].node
                        )
                        users[formula.function, name][formula.index].add(node.args[1])
        for group in users.values():
            yield {
                index: _multiplying(reading.trees[index], divisors)
                for index, divisors in group.items()
            }


def _substituted(tree: Node, leaf: int, definition: Node) -> Node:
    return transform(tree, lambda node: definition if (node.op, node.ref) == (LEAF, leaf) else node)


def _multiplying(tree: Node, divisors: set[Node]) -> Node:
    def change(node: Node) -> Node:
        is_hit = node.op == "/" and not is_reciprocal(node) and node.args[1] in divisors
        return by_reciprocal(node, node.width) if is_hit else node

    return transform(tree, change)
