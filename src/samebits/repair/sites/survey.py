"""Run the port as written and note each expression's types, which its source does not state."""

import ast
import io
import math
from collections import defaultdict
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import numpy as np

from samebits.bits import f32
from samebits.captures.table import Columns, row_count, take_rows
from samebits.ports.python import PythonPort
from samebits.ports.source import ModuleSource, PortSource
from samebits.repair.sites.rewriting import Rewriter, as_load, hook, instrumented

_ENOUGH_OBSERVATIONS = 1_000_000
_ROWS_AT_ONCE = 4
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
_LARGEST_EXACT_INT = 2**53
_ROUNDING_PROBES = (0.1, -1e10 / 3, 1e-20 / 7, 1 + 2**-24, 1 + 3 * 2**-24, math.pi * 1000)


class HugeInt:
    """Stands for the type of an integer that binary64 cannot hold."""


@dataclass
class Survey:
    types: dict[ast.AST, set[type]] = field(default_factory=lambda: defaultdict(set))
    """For an augmented assignment, the statement has the result's types."""
    callees: dict[ast.AST, Any] = field(default_factory=dict)
    """By call. None where it is not always the same function."""
    import_counts: dict[ast.AST, int] = field(default_factory=lambda: defaultdict(int))
    at_run_time: set[ast.AST] = field(default_factory=set)
    observations_a_row: int = 1
    rounding_calls: set[ast.AST] = field(default_factory=set)
    """Calls of a function of the user's own that turns out to be `f32`."""


def survey(source: PortSource, left_alone: frozenset[ast.AST], inputs: Columns) -> Survey:
    observer = _Observer()
    port = instrumented(source, lambda module: _Probing(module, left_alone, observer), observer)
    observer.importing = False
    for start in range(0, row_count(inputs), _ROWS_AT_ONCE):
        with redirect_stderr(io.StringIO()):
            rows = take_rows(inputs, slice(start, start + _ROWS_AT_ONCE))
            PythonPort(port).call_each(rows, lambda result: None)
        observer.found.observations_a_row = 1 + observer.count // (start + row_count(rows))
        if observer.count > _ENOUGH_OBSERVATIONS:
            break
    observer.listening = False
    found = observer.found
    found.rounding_calls = {
        node
        for node, callee in found.callees.items()
        if node not in observer.not_rounding and _rounds_to_binary32(callee)
    }
    return found


def _rounds_to_binary32(function: Any) -> bool:
    if not isinstance(function, FunctionType) or function.__code__.co_argcount != 1:
        return False
    try:
        return all(float(function(value)) == f32(value) for value in _ROUNDING_PROBES)
    except Exception:
        return False


class _Observer:
    def __init__(self) -> None:
        self.found = Survey()
        self.nodes: list[ast.AST] = []
        self.not_rounding: set[ast.AST] = set()
        self.importing = self.listening = True
        self.count = 0

    def number(self, node: ast.AST) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def see(self, index: int, value: Any) -> Any:
        if self.listening:
            node, kind = self.nodes[index], type(value)
            self.count += 1
            if kind is int and abs(value) > _LARGEST_EXACT_INT:
                kind = HugeInt
            self.found.types[node].add(kind)
            if self.importing:
                self.found.import_counts[node] += 1
            else:
                self.found.at_run_time.add(node)
        return value

    def callee(self, index: int, function: Any) -> Any:
        node = self.nodes[index]
        if self.found.callees.setdefault(node, function) is not function:
            self.found.callees[node] = None
        return function

    def result(self, index: int, value: Any) -> Any:
        """Only a function whose every result is a binary32 is worth probing as a rounding."""
        if not isinstance(value, float | np.floating) or (f32(value) != value and value == value):
            self.not_rounding.add(self.nodes[index])
        return self.see(index, value)


class _Probing(Rewriter):
    def __init__(
        self, module: ModuleSource, left_alone: frozenset[ast.AST], observer: _Observer
    ) -> None:
        super().__init__(module, left_alone)
        self._observer = observer

    def rewrite(self, node: Any, original: Any) -> Any:
        number = self._observer.number
        if isinstance(node, ast.AugAssign):
            before = ast.Expr(hook("see", number(original.target), as_load(node.target)))
            after = ast.Expr(hook("see", number(original), as_load(node.target)))
            return ast.If(ast.Constant(True), [before, self.descend(node), after], [])
        if isinstance(node, ast.Call):
            self.descend(node)
            node.func = hook("callee", number(original), node.func)
            return hook("result", number(original), node)
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        is_float = isinstance(node, ast.Constant) and type(node.value) is float
        if is_float or (is_read and isinstance(node, _OBSERVED)):
            return hook("see", number(original), self.descend(node))
        return self.descend(node)
