"""Run the port as written and note each expression's types, which its source does not state."""

import ast
import io
import math
from collections import defaultdict
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from types import FunctionType
from typing import cast

import numpy as np

from samebits.bits import f32
from samebits.captures.table import Columns, row_count, take_rows
from samebits.ports.port import PortFailure
from samebits.ports.python import PythonPort
from samebits.ports.source import ModuleSource, PortSource
from samebits.repair.budget import Budget
from samebits.repair.python.instrumentation import Instrumenter, hook, in_context, instrumented
from samebits.repair.python.syntax import is_read
from samebits.repair.python.traced import LARGEST_EXACT_INT
from samebits.repair.python.traced_arrays import is_small_array
from samebits.repair.tape.recorder import Untraceable

_ENOUGH_OBSERVATIONS = 1_000_000
"""About a second. A branch that is not met by then is typed by guessing."""
_ROWS_AT_ONCE = 4
"""Between looks at that count and at the clock."""
_OBSERVED = (
    ast.BinOp,
    ast.UnaryOp,
    ast.Call,
    ast.Name,
    ast.Attribute,
    ast.Subscript,
    ast.IfExp,
    ast.NamedExpr,
    ast.BoolOp,
)
_ROUNDING_PROBES = (0.1, -1e10 / 3, 1e-20 / 7, 1 + 2**-24, 1 + 3 * 2**-24, math.pi * 1000)


class HugeInt:
    """Stands for the type of an integer that binary64 cannot hold."""


@dataclass
class TypeSurvey:
    types: dict[ast.AST, set[type]] = field(default_factory=lambda: defaultdict(set))
    """An augmented assignment has its result's types, and a small array those of its elements."""
    shapes: dict[ast.AST, set[tuple[int, ...]]] = field(default_factory=lambda: defaultdict(set))
    """Of the small arrays."""
    callees: dict[ast.AST, object] = field(default_factory=dict)
    """By call. None where it is not always the same function."""
    import_counts: dict[ast.AST, int] = field(default_factory=lambda: defaultdict(int))
    at_run_time: set[ast.AST] = field(default_factory=set)
    beyond_32_bits: set[ast.AST] = field(default_factory=set)
    observations_per_row: int = 1
    rounding_calls: set[ast.AST] = field(default_factory=set)
    """Calls of a function of the user's own that turns out to be `f32`."""
    rounders: set[str] = field(default_factory=set)
    """The names of those functions."""


def survey(
    source: PortSource, left_alone: frozenset[ast.AST], inputs: Columns, budget: Budget
) -> TypeSurvey:
    observer = _Observer()
    port = instrumented(source, lambda module: _SurveyHooks(module, left_alone, observer), observer)
    observer.importing, runner = False, PythonPort(port)
    for start in range(0, row_count(inputs), _ROWS_AT_ONCE):
        budget.check()
        rows = take_rows(inputs, slice(start, start + _ROWS_AT_ONCE))
        try:
            with redirect_stderr(io.StringIO()):
                runner.call_each(rows, lambda result: None)
        except PortFailure as failure:
            raise Untraceable(failure.what) from failure
        observer.found.observations_per_row = 1 + observer.count // (start + row_count(rows))
        if observer.count > _ENOUGH_OBSERVATIONS:
            break
    observer.listening = False
    found = observer.found
    for node, callee in found.callees.items():
        may_round = node not in observer.not_rounding
        if isinstance(callee, FunctionType) and may_round and _rounds_to_binary32(callee):
            found.rounding_calls.add(node)
            found.rounders.add(callee.__name__)
    return found


def _rounds_to_binary32(function: FunctionType) -> bool:
    if function.__code__.co_argcount != 1:
        return False
    try:
        return all(float(function(value)) == f32(value) for value in _ROUNDING_PROBES)
    except Exception:
        return False


class _Observer:
    def __init__(self) -> None:
        self.found = TypeSurvey()
        self.nodes: list[ast.AST] = []
        self.not_rounding: set[ast.AST] = set()
        self.importing = self.listening = True
        self.count = 0

    def number(self, node: ast.AST) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def see(self, index: int, value: object) -> object:
        if self.listening:
            node, kind = self.nodes[index], cast(type, type(value))
            self.count += 1
            if is_small_array(value):
                self.count += value.size
                self.found.shapes[node].add(value.shape)
                kind = value.dtype.type
            if isinstance(value, int) and abs(value) >= 2**31:
                self.found.beyond_32_bits.add(node)
                kind = HugeInt if abs(value) > LARGEST_EXACT_INT else kind
            self.found.types[node].add(kind)
            if self.importing:
                self.found.import_counts[node] += 1
            else:
                self.found.at_run_time.add(node)
        return value

    def callee(self, index: int, function: object) -> object:
        node = self.nodes[index]
        if self.found.callees.setdefault(node, function) is not function:
            self.found.callees[node] = None
        return function

    def result(self, index: int, value: object) -> object:
        """Only a function whose every result is a binary32 is worth probing as a rounding."""
        if not isinstance(value, float | np.floating) or (
            f32(float(value)) != value and value == value
        ):
            self.not_rounding.add(self.nodes[index])
        return self.see(index, value)


class _SurveyHooks(Instrumenter):
    def __init__(
        self, module: ModuleSource, left_alone: frozenset[ast.AST], observer: _Observer
    ) -> None:
        super().__init__(module, left_alone)
        self._observer = observer

    def rewrite(self, node: ast.AST, original: ast.AST) -> ast.AST:
        number = self._observer.number
        if isinstance(node, ast.AugAssign) and isinstance(original, ast.AugAssign):
            before = ast.Expr(
                hook("see", number(original.target), in_context(node.target, ast.Load()))
            )
            after = ast.Expr(hook("see", number(original), in_context(node.target, ast.Load())))
            return ast.If(ast.Constant(True), [before, self.descend(node), after], [])
        if isinstance(node, ast.Call):
            self.descend(node)
            node.func = hook("callee", number(original), node.func)
            return hook("result", number(original), node)
        is_float = isinstance(node, ast.Constant) and type(node.value) is float
        if is_float or (is_read(node) and isinstance(node, _OBSERVED)):
            return hook("see", number(original), self.descend(node))
        return self.descend(node)
