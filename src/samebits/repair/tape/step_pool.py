"""Trees compiled to the machine's steps, each once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.repair.model.sites import Sites
from samebits.repair.model.trees import (
    FUSED,
    LEAF,
    LITERAL,
    NUMBER,
    SINGLE,
    Candidate,
    Tree,
    fused_operands,
)
from samebits.repair.tape.machine import Step

NO_MARKS = np.zeros(0, np.int32)
_STEPS = {
    "+": Step.ADD,
    "-": Step.SUBTRACT,
    "*": Step.MULTIPLY,
    "/": Step.DIVIDE,
    "**": Step.POWER,
    "neg": Step.NEGATE,
    "trunc": Step.TRUNC,
    "floor": Step.FLOOR,
    "ceil": Step.CEIL,
    "nearest": Step.NEAREST,
    "away": Step.AWAY,
    "<": Step.LESS,
    "<=": Step.LESS_OR_EQUAL,
}
_MIRRORED = {">": "<", ">=": "<="}


class Marks(NamedTuple):
    inexact: frozenset[Tree]
    """The nodes whose exact value was, at least once, not a binary32."""
    runs: int


class GrowingArray:
    """An array that is appended to. `data` has spare room at its end."""

    def __init__(self, dtype: type, *row_shape: int) -> None:
        self.data: Array = np.zeros((256, *row_shape), dtype)
        self.size = 0

    def extend(self, items: Sequence[object]) -> int:
        start, self.size = self.size, self.size + len(items)
        if self.size > len(self.data):
            self.data = np.resize(self.data, (2 * self.size, *self.data.shape[1:]))
        if items:
            self.data[start : self.size] = items
        return start


class StepPool:
    def __init__(self, sites: Sites) -> None:
        self.steps = GrowingArray(np.int32, 5)
        self.longest = 1
        self._slots = [
            {leaf: slot for slot, leaf in enumerate(formula.leaves)} for formula in sites.formulas
        ]
        self._starts: list[dict[Tree, int]] = [{} for _ in sites.formulas]
        self._places: dict[int, list[tuple[Tree, int]]] = {}
        self._last: list[tuple[Tree | None, int]] = [(None, 0)] * len(sites.formulas)

    def start(self, formula: int, tree: Tree) -> int:
        """Where the tree's steps start."""
        known = self._starts[formula]
        if (start := known.get(tree)) is None:
            rows = self._compiled(formula, tree).rows
            start = known[tree] = self.steps.extend(rows)
            self.longest = max(self.longest, len(rows))
        return start

    def settings(self, candidate: Candidate) -> Array:
        """A candidate as the machine takes it. A formula's slot is its index."""
        # Hashing a tree walks it, and most are the very ones of the candidate before.
        self._last = [
            last if last[0] is tree else (tree, self.start(formula, tree))
            for formula, (tree, last) in enumerate(zip(candidate.trees, self._last, strict=True))
        ]
        return np.array([*(start for _, start in self._last), *candidate.values], np.float64)

    def literal_slot(self, literal: int) -> int:
        return len(self._slots) + literal

    def read_marks(self, formula: int, tree: Tree, marks: Array) -> Marks:
        start = self.start(formula, tree)
        if start not in self._places:
            self._places[start] = self._compiled(formula, tree).places
        places = self._places[start]
        inexact = frozenset(node for node, place in places if marks[start + place])
        return Marks(inexact, int(marks[start + places[-1][1] + 1]))

    def _compiled(self, formula: int, tree: Tree) -> "_StepCompiler":
        return _StepCompiler(self._slots[formula], self.literal_slot(0), tree)


class _StepCompiler:
    def __init__(self, slots: dict[int, int], first_literal: int, tree: Tree) -> None:
        self._slots, self._first_literal = slots, first_literal
        self.rows: list[object] = []
        self.places: list[tuple[Tree, int]] = []
        """Each node, with the step that gives its value."""
        self._compile(tree)
        self._emit(Step.END)

    def _emit(self, step: Step, a: int = 0, b: int = 0, c: int = 0, rounds: bool = False) -> int:
        self.rows.append((step.value, a, b, c, rounds))
        return len(self.rows) - 1

    def _compile(self, node: Tree) -> int:
        op, rounds = node.op, node.width == SINGLE
        if op == LEAF:
            place = self._emit(Step.LEAF, self._slots[int(node.ref)], rounds=rounds)
        elif op == LITERAL:
            place = self._emit(Step.LITERAL, self._first_literal + int(node.ref), rounds=rounds)
        elif op == NUMBER:
            place = self._emit(Step.HALVES, int(2 * node.ref), rounds=rounds)
        elif FUSED in (node.args[0].width, node.args[-1].width):
            place = self._compile_fused(node)
        elif op.startswith("not "):
            place = self._emit(Step.NOT, self._compile(Tree(op.removeprefix("not "), node.args)))
        elif op in _MIRRORED:
            place = self._compile(Tree(_MIRRORED[op], node.args[::-1]))
        else:
            operands = [self._compile(arg) for arg in node.args]
            place = self._emit(_STEPS[op], operands[0], operands[-1], rounds=rounds)
        self.places.append((node, place))
        return place

    def _compile_fused(self, node: Tree) -> int:
        a, b, c = map(self._compile, fused_operands(node))
        is_single = node.width == SINGLE
        return self._emit(Step.FMA_SINGLE if is_single else Step.FMA, a, b, c, is_single)
