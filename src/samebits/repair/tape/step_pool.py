"""Trees compiled to the machine's steps, each once."""

import ctypes
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.repair.model.sites import Sites
from samebits.repair.model.trees import (
    ANGLES,
    DOUBLE,
    FUNCTIONS,
    FUSED,
    LEAF,
    LITERAL,
    NUMBER,
    SINGLE,
    Candidate,
    Tree,
    fused_operands,
    is_called_root,
    is_constant,
)
from samebits.repair.tape.codes import Step, StepField
from samebits.support.errors import BadInput

_C_FUNCTION = ctypes.CFUNCTYPE(*[ctypes.c_double] * 4)
_ANGLE_FACTORS = {"radians": math.pi / 180, "degrees": 180 / math.pi}
NO_MARKS = np.zeros(0, np.int32)
_STEPS = {
    "+": Step.ADD,
    "-": Step.SUBTRACT,
    "*": Step.MULTIPLY,
    "/": Step.DIVIDE,
    "**": Step.POWER,
    "neg": Step.NEGATE,
    "sqrt": Step.SQRT,
    "sine table": Step.SINE_TABLE,
    "trunc": Step.TRUNC,
    "floor": Step.FLOOR,
    "ceil": Step.CEIL,
    "nearest": Step.NEAREST,
    "away": Step.AWAY,
    "half_up": Step.HALF_UP,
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
        self.steps = GrowingArray(np.int64, len(StepField))
        self.work_size = 2
        """The temporaries that the machine needs: a pair for each step of the longest formula."""
        self.python_calls = 0
        """How often the machine has called a library function that is written in Python."""
        self._sites = sites
        self._discrete = {each.index for each in sites.formulas if each.role.is_discrete}
        self._callbacks: dict[tuple[int, str, int], ctypes.c_void_p] = {}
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
            # A discrete formula is never run, but its start still tells its trees apart.
            rows = (
                [[0] * len(StepField)]
                if formula in self._discrete
                else self._compiled(formula, tree).rows
            )
            start = known[tree] = self.steps.extend(rows)
            self.work_size = max(self.work_size, 2 * len(rows))
        return start

    def settings(self, candidate: Candidate) -> Array:
        """A candidate as the machine takes it. A formula's slot is its index."""
        # Hashing a tree walks it, and most are the very ones of the candidate before.
        self._last = [
            last if last[0] is tree else (tree, self.start(formula, tree))
            for formula, (tree, last) in enumerate(zip(candidate.trees, self._last, strict=True))
        ]
        return np.array(
            [*(start for _, start in self._last), *candidate.values, candidate.mode], np.float64
        )

    def literal_slot(self, literal: int) -> int:
        return len(self._slots) + literal

    def read_marks(self, formula: int, tree: Tree, marks: Array) -> Marks:
        if formula in self._discrete:
            return Marks(frozenset(), 0)
        start = self.start(formula, tree)
        if start not in self._places:
            self._places[start] = self._compiled(formula, tree).places
        places = self._places[start]
        inexact = frozenset(node for node, place in places if marks[start + place])
        return Marks(inexact, int(marks[start + places[-1][1] + 1]))

    @property
    def mode_slot(self) -> int:
        return self.literal_slot(len(self._sites.literals))

    @property
    def calls_python(self) -> bool:
        return bool(self._callbacks)

    def function_step(self, node: Tree) -> tuple[Step, int] | None:
        """The step and address that call a function's node. None if it is the usual `radians`."""
        implementation, count = self._sites.implementations[int(node.ref)], len(node.args)
        if (compute := implementation.python_function(node.op)) is None:
            step = Step.CALL_SINGLE if implementation.is_single else Step.CALL
            return None if node.op in ANGLES else (step, implementation.address(node.op) or 0)
        key = int(node.ref), node.op, count
        if key not in self._callbacks:
            callback = _C_FUNCTION(partial(self._result_or_nan, compute, count))
            self._callbacks[key] = ctypes.cast(callback, ctypes.c_void_p)  # Keeps it alive.
        return Step.CALL, self._callbacks[key].value or 0

    def _compiled(self, formula: int, tree: Tree) -> "_StepCompiler":
        store = SINGLE if self._sites.formulas[formula].is_single_store else DOUBLE
        return _StepCompiler(self._slots[formula], self, tree, store)

    def _result_or_nan(self, compute: Callable[..., float], count: int, *values: float) -> float:
        """An exception cannot pass through the machine."""
        self.python_calls += 1
        try:
            return compute(*values[:count])
        except (ArithmeticError, ValueError, BadInput):
            return math.nan


class _StepCompiler:
    def __init__(self, slots: dict[int, int], pool: StepPool, tree: Tree, store: int) -> None:
        self._slots, self._pool = slots, pool
        self.rows: list[Sequence[int]] = []
        self.places: list[tuple[Tree, int]] = []
        """Each node, with the step that gives its value."""
        self._compile(tree)
        self._emit(Step.END, tree.at(store), [0])

    def _emit(self, step: Step, node: Tree, operands: Sequence[int], extra: int = 0) -> int:
        a, b, c = (*operands, operands[0], operands[0])[:3]
        self.rows.append((step.value, a, b, c, node.width == SINGLE, is_constant(node), extra))
        return len(self.rows) - 1

    def _compile(self, node: Tree) -> int:
        place = self._steps_of(node)
        self.places.append((node, place))
        return place

    def _steps_of(self, node: Tree) -> int:
        op = node.op
        if op == LEAF:
            return self._emit(Step.LEAF, node, [self._slots[int(node.ref)]])
        if op == LITERAL:
            return self._emit(Step.LITERAL, node, [self._pool.literal_slot(int(node.ref))])
        if op == NUMBER:
            return self._emit(Step.RATIO, node, node.ref.as_integer_ratio())
        if FUSED in (node.args[0].width, node.args[-1].width):
            step = Step.FMA_SINGLE if node.width == SINGLE else Step.FMA
            return self._emit(step, node, [self._compile(arg) for arg in fused_operands(node)])
        if op.startswith("not "):
            return self._emit(Step.NOT, node, [self._compile(Tree(op[4:], node.args))])
        if op in _MIRRORED:
            return self._compile(Tree(_MIRRORED[op], node.args[::-1]))
        operands = [self._compile(arg) for arg in node.args]
        if is_called_root(node):
            return self._emit(Step.CALLED_ROOT, node, operands)
        if op not in FUNCTIONS + ANGLES:
            return self._emit(_STEPS[op], node, operands, int(node.ref))
        if call := self._pool.function_step(node):
            return self._emit(call[0], node, operands, call[1])
        factor = self._compile(Tree(NUMBER, ref=_ANGLE_FACTORS[op]))
        return self._emit(Step.MULTIPLY, Tree(NUMBER, (), node.width), [*operands, factor])
