"""Trees compiled to the machine's steps, each once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.repair.sites.formulas import Sites
from samebits.repair.sites.trees import FUSED, LEAF, LITERAL, NUMBER, SINGLE, Node, Reading
from samebits.repair.tape.machine import STEPS

_CODES = {name: code for code, name in enumerate(STEPS)}
_MIRRORED = {">": "<", ">=": "<="}


class Marks(NamedTuple):
    inexact: frozenset[Node]
    """The nodes whose exact value was, at least once, not a binary32."""
    runs: int


class Growing:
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
        self.steps = Growing(np.int32, 5)
        self.longest = 1
        self._slots = [
            {leaf: slot for slot, leaf in enumerate(formula.leaves)} for formula in sites.formulas
        ]
        self._starts: list[dict[Node, int]] = [{} for _ in sites.formulas]
        self._places: dict[int, list[tuple[Node, int]]] = {}

    def start(self, formula: int, tree: Node) -> int:
        known = self._starts[formula]
        if (start := known.get(tree)) is None:
            rows = _Compiler(self._slots[formula], tree).rows
            start = known[tree] = self.steps.extend(rows)
            self.longest = max(self.longest, len(rows))
        return start

    def starts(self, reading: Reading) -> Array:
        return np.array([self.start(*pair) for pair in enumerate(reading.trees)], np.int32)

    def read_marks(self, formula: int, tree: Node, marks: Array) -> Marks:
        start = self.start(formula, tree)
        if start not in self._places:
            self._places[start] = _Compiler(self._slots[formula], tree).places
        places = self._places[start]
        inexact = frozenset(node for node, place in places if marks[start + place])
        return Marks(inexact, int(marks[start + places[-1][1] + 1]))


class _Compiler:
    def __init__(self, slots: dict[int, int], tree: Node) -> None:
        self._slots = slots
        self.rows: list[object] = []
        self.places: list[tuple[Node, int]] = []
        self._compile(tree)
        self._emit("end")

    def _emit(self, step: str, a: int = 0, b: int = 0, c: int = 0, rounds: bool = False) -> int:
        self.rows.append((_CODES[step], a, b, c, rounds))
        return len(self.rows) - 1

    def _compile(self, node: Node) -> int:
        op, rounds = node.op, node.width == SINGLE
        if op == LEAF:
            place = self._emit(op, self._slots[int(node.ref)], rounds=rounds)
        elif op in (LITERAL, NUMBER):
            place = self._emit(op, int(node.ref if op == LITERAL else 2 * node.ref), rounds=rounds)
        elif FUSED in (node.args[0].width, node.args[-1].width):
            place = self._compile_fused(node)
        elif op.startswith("not "):
            place = self._emit("not", self._compile(Node(op.removeprefix("not "), node.args)))
        elif op in _MIRRORED:
            place = self._compile(Node(_MIRRORED[op], node.args[::-1]))
        else:
            operands = [self._compile(arg) for arg in node.args]
            place = self._emit(op, operands[0], operands[-1], rounds=rounds)
        self.places.append((node, place))
        return place

    def _compile_fused(self, node: Node) -> int:
        product_first = node.args[0].width == FUSED
        product, addend = node.args if product_first else node.args[::-1]
        a, b, c = map(self._compile, (*product.args, addend))
        if node.op == "-" and product_first:
            c = self._emit("neg", c)
        elif node.op == "-":
            a = self._emit("neg", a)
        is_single = node.width == SINGLE
        return self._emit("fmaf" if is_single else "fma", a, b, c, is_single)
