"""What the survey says an expression is, with a guess from the source where no row reached it."""

import ast
import builtins
import math
from collections import defaultdict
from types import BuiltinFunctionType, ModuleType
from typing import TypeGuard

import numpy as np

from samebits.ports.source import ModuleSource
from samebits.repair.python.survey import HugeInt, TypeSurvey
from samebits.repair.python.syntax import bound_names

FLOATS = frozenset({float, np.float32, np.float64})
INTS = frozenset({int, bool, np.int32, np.uint32, np.int64})
_NUMBERS = FLOATS | INTS | {HugeInt}
_FLOAT, _INT = frozenset({float}), frozenset({int})
_GIVE_INTS = (int, len, round, math.floor, math.ceil, math.trunc)


class TypeInference:
    def __init__(self, module: ModuleSource, survey: TypeSurvey) -> None:
        self._module, self._survey = module, survey
        self.assigned = set(bound_names(module.tree))
        """The names that the module binds anywhere, other than by import."""
        self._by_spelling: dict[str, set[type]] = defaultdict(set)
        self._arrays: set[str] = set()
        for node in ast.walk(module.tree):
            if isinstance(node, ast.Name | ast.Attribute | ast.Subscript) and node in survey.types:
                self._by_spelling[_spelling(node)] |= survey.types[node]
                self._arrays |= {_spelling(node)} if node in survey.shapes else set()

    def seen(self, node: ast.AST) -> frozenset[type]:
        return frozenset(self._survey.types.get(node, ()))

    def of(self, node: ast.AST) -> frozenset[type]:
        return self.seen(node) or self._guess(node)

    def is_float(self, node: ast.AST) -> bool:
        types = self.of(node)
        return bool(types & FLOATS) and types <= _NUMBERS

    def is_number(self, node: ast.AST) -> bool:
        types = self.of(node)
        return bool(types) and types <= _NUMBERS

    def is_array(self, node: ast.AST) -> bool:
        if node in self._survey.types:
            return node in self._survey.shapes
        if isinstance(node, ast.AugAssign | ast.BinOp | ast.UnaryOp):
            return any(map(self.is_array, ast.iter_child_nodes(node)))
        return isinstance(node, ast.Name | ast.Attribute) and _spelling(node) in self._arrays

    def shape(self, node: ast.AST) -> tuple[int, ...] | None:
        """Of an array that always has the same one."""
        shapes = self._survey.shapes.get(node, set())
        return next(iter(shapes)) if len(shapes) == 1 else None

    def is_small_int(self, node: ast.AST) -> bool:
        return self.of(node) == _INT

    def callee(self, call: ast.Call) -> object:
        return self._survey.callees[call] if call in self._survey.callees else self.value(call.func)

    def value(self, node: ast.expr) -> object:
        """The global that a dotted name stands for, or None."""
        if isinstance(node, ast.Name):
            return self._module.namespace.get(node.id, vars(builtins).get(node.id))
        if isinstance(node, ast.Attribute) and isinstance(
            owner := self.value(node.value), ModuleType
        ):
            return vars(owner).get(node.attr)
        return None

    def _guess(self, node: ast.AST) -> frozenset[type]:
        match node:
            case ast.Constant(value=value):
                return frozenset({type(value)})
            case ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=operand):
                return self.of(operand)
            case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right):
                both = self.of(left) | self.of(right)
                is_float = both & FLOATS or (both and isinstance(node.op, ast.Div))
                return _FLOAT if is_float and both <= _NUMBERS else both
            case ast.Call():
                return self._guess_call(node)
            case ast.Name() | ast.Attribute() | ast.Subscript():
                known = self._by_spelling.get(_spelling(node))
                return frozenset(known or (_FLOAT if type(self.value(node)) is float else ()))
        return frozenset()

    def _guess_call(self, call: ast.Call) -> frozenset[type]:
        callee = self.callee(call)
        if any(callee is known for known in _GIVE_INTS):
            return _INT
        gives_float = callee is float or (is_math(callee) and not callee.__name__.startswith("is"))
        return _FLOAT if gives_float else frozenset()


def is_math(callee: object) -> TypeGuard[BuiltinFunctionType]:
    return isinstance(callee, BuiltinFunctionType) and callee.__module__ == "math"


def _spelling(node: ast.expr) -> str:
    """Entries of one table are taken to have one type."""
    return f"{ast.unparse(node.value)}[]" if isinstance(node, ast.Subscript) else ast.unparse(node)
