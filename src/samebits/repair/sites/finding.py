"""Cut a port's source into formulas."""

import ast
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from samebits.bits import f32, fma
from samebits.ports.source import ModuleSource, PortSource
from samebits.repair.sites.formulas import Formula, Leaf, Literal, Role, Sites
from samebits.repair.sites.inference import FLOATS, Types
from samebits.repair.sites.rewriting import children
from samebits.repair.sites.survey import Survey
from samebits.repair.sites.temporaries import link_temporaries
from samebits.repair.sites.trees import DOUBLE, FUSED, LEAF, LITERAL, ONE, SINGLE, Node
from samebits.support.errors import BadInput, suggest

_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_ORDERINGS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_CONVERSIONS = (
    (int, "trunc"), (math.trunc, "trunc"), (np.trunc, "trunc"),
    (math.floor, "floor"), (np.floor, "floor"), (math.ceil, "ceil"), (np.ceil, "ceil"),
    (round, "nearest"), (np.rint, "nearest"), (np.round, "nearest"),
)  # fmt: skip
_NAMED_CONSTANTS = ("pi", "tau", "e")
_VALUES = (
    ast.BinOp,
    ast.UnaryOp,
    ast.Call,
    ast.Name,
    ast.Attribute,
    ast.Subscript,
    ast.Constant,
    ast.AugAssign,
)
_LONGEST_TABLE_OF_SITES = 32
_MOST_EVALUATIONS_ON_IMPORT = 1024


def excluded_definitions(source: PortSource, names: Iterable[str]) -> frozenset[ast.AST]:
    """The functions of these names, and those that they call: a change there would change them."""
    definitions = [
        node
        for module in source.modules
        for node in ast.walk(module.tree)
        if isinstance(node, ast.FunctionDef)
    ]
    known = {node.name for node in definitions}
    pending = list(names)
    for name in pending:
        if name not in known:
            raise BadInput(
                f"the port has no function {name!r} to exclude", hint=suggest(name, known)
            )
        for definition in (node for node in definitions if node.name == name):
            mentioned = {
                getattr(node, "id", getattr(node, "attr", "")) for node in ast.walk(definition)
            }
            pending.extend(sorted(mentioned & known - set(pending)))
    return frozenset(node for node in definitions if node.name in pending)


def find_sites(source: PortSource, left_alone: frozenset[ast.AST], survey: Survey) -> Sites:
    rounders = {getattr(survey.callees[call], "__name__", "") for call in survey.rounding_calls}
    sites = Sites(source, left_alone)
    for module in source.modules:
        _Finder(sites, module, survey, rounders).visit(module.tree, module.tree)
    link_temporaries(sites)
    return sites


def _is_one_of(value: Any, *known: Any) -> bool:
    return any(value is each for each in known)


def _is_library(callee: Any) -> bool:
    return isinstance(callee, np.ufunc) or getattr(callee, "__module__", None) == "math"


class _Finder:
    def __init__(
        self, sites: Sites, module: ModuleSource, survey: Survey, rounders: set[str]
    ) -> None:
        self._sites, self._module, self._survey, self._rounders = sites, module, survey, rounders
        self._types = Types(module, survey)
        self._reached = {function.node for function in sites.source.functions}
        self._function: ast.AST | None = None
        self._statement: Any = None

    def visit(self, node: ast.AST, parent: ast.AST) -> None:
        if self._is_skipped(node):
            return
        outer = self._function, self._statement
        if isinstance(node, ast.stmt):
            self._statement = node
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            self._function = node
        if isinstance(node, ast.Compare):
            self._add_comparisons(node, parent)
        if self._is_formula(node):
            self._add_formula(node, parent)
        else:
            self._visit_parts(node, parent)
        self._function, self._statement = outer

    def _is_skipped(self, node: ast.AST) -> bool:
        if isinstance(node, ast.List | ast.Tuple):
            numbers = sum(isinstance(part, ast.Constant) for part in ast.walk(node))
            return numbers > _LONGEST_TABLE_OF_SITES and self._function is None
        if isinstance(node, ast.FunctionDef) and self._function is None:
            has_run = any(
                part in self._survey.types for line in node.body for part in ast.walk(line)
            )
            if node.name in self._rounders or not (has_run or node in self._reached):
                return True
        return node in self._sites.left_alone

    def _visit_parts(self, node: ast.AST, parent: ast.AST) -> None:
        is_sum = isinstance(node, ast.Call) and self._types.callee(node) is sum
        if is_sum and self._types.is_float(node):
            self._add_pair(node, parent, Role.SUM, "+", node, node)  # type: ignore[arg-type]
        for child in children(node):
            self.visit(child, node)

    def _is_worth_a_site(self, node: ast.AST) -> bool:
        if node in self._survey.at_run_time:
            return True
        count = self._survey.import_counts.get(node, 0)
        return count <= _MOST_EVALUATIONS_ON_IMPORT and bool(count or self._function)

    def _is_formula(self, node: ast.AST) -> bool:
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if not (is_read and isinstance(node, _VALUES) and self._is_worth_a_site(node)):
            return False
        if isinstance(node, ast.AugAssign):
            return self._is_arithmetic(node, node.target, node.value)
        return self._types.is_float(node) or self._conversion(node) is not None

    def _conversion(self, node: ast.AST) -> str | None:
        match node:
            case ast.Call(args=[argument], keywords=[]) if self._types.is_float(argument):
                callee = self._types.callee(node)
                return next((kind for known, kind in _CONVERSIONS if callee is known), None)
        return None

    def _is_arithmetic(self, node: ast.BinOp | ast.AugAssign, *operands: ast.expr) -> bool:
        if type(node.op) not in _ARITHMETIC:
            return False
        if self._types.is_small_int(node):
            # As in `x + k * 512`, where the 512 may be an alias.
            is_exact = isinstance(node.op, ast.Add | ast.Sub | ast.Mult)
            return (
                is_exact
                and isinstance(node, ast.BinOp)
                and all(map(self._types.is_small_int, operands))
            )
        is_number = self._types.is_number
        return self._types.is_float(node) and all(
            is_number(part) or not self._types.of(part) for part in operands
        )

    def _add(
        self, node: ast.AST, parent: ast.AST, role: Role, tree: Node, leaves: list[int]
    ) -> Formula:
        formula = Formula(
            len(self._sites.formulas), self._module, node, parent, self._statement, self._function,
            role, tree, leaves, self._types.seen(node), node in self._survey.at_run_time,
        )  # fmt: skip
        self._sites.formulas.append(formula)
        return formula

    def _add_formula(self, node: Any, parent: ast.AST) -> None:
        leaves: list[int] = []
        is_library_argument = isinstance(parent, ast.Call) and _is_library(
            self._types.callee(parent)
        )
        role = (
            Role.OPERAND if is_library_argument or isinstance(parent, ast.Compare) else Role.STORED
        )
        if kind := self._conversion(node):
            tree = Node(kind, (self._tree(node.args[0], leaves),))
            role = (
                role
                if self._types.of(node) & FLOATS or _is_numpy(self._types.callee(node))
                else Role.INTEGER
            )
        else:
            tree = self._tree(node, leaves)
        self._add(node, parent, role, tree, leaves)
        for leaf in (self._sites.leaves[index].node for index in leaves):
            if leaf is not node and self._conversion(leaf):
                self.visit(leaf, node)
            else:
                self._visit_parts(leaf, node)

    def _add_comparisons(self, node: ast.Compare, parent: ast.AST) -> None:
        sides = [node.left, *node.comparators]
        is_ordering = all(type(op) in _ORDERINGS for op in node.ops)
        has_run = any(side in self._survey.at_run_time for side in sides)
        if is_ordering and has_run and all(map(self._types.is_number, sides)):
            for place, op in enumerate(node.ops):
                pair = sides[place : place + 2]
                formula = self._add_pair(node, parent, Role.COMPARISON, _ORDERINGS[type(op)], *pair)
                formula.operator, formula.at_run_time = place, True

    def _add_pair(
        self, node: ast.AST, parent: ast.AST, role: Role, op: str, *sides: ast.expr
    ) -> Formula:
        leaves: list[int] = []
        args = tuple(self._leaf(side, leaves) for side in sides)
        width = SINGLE if np.float32 in self._types.seen(node) else DOUBLE
        return self._add(node, parent, role, Node(op, args, width), leaves)

    def _tree(self, node: Any, leaves: list[int]) -> Node:
        if (value := self._literal_value(node)) is not None:
            self._sites.literals.append(Literal(node, value, self._module))
            return Node(LITERAL, ref=len(self._sites.literals) - 1)
        match node:
            case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right) if (
                self._is_arithmetic(node, left, right)
            ):
                width = SINGLE if np.float32 in self._types.seen(node) else DOUBLE
                args = self._tree(left, leaves), self._tree(right, leaves)
                if isinstance(node.op, ast.Div) and self._literal_value(left) == 1:
                    args = ONE, args[1]
                # Beside a NumPy binary32, a Python float is rounded before the operation.
                args = tuple(_rounded(arg) if width == SINGLE else arg for arg in args)  # type: ignore[assignment]
                return Node(_ARITHMETIC[type(node.op)], args, width)
            case ast.UnaryOp(op=ast.USub(), operand=operand) if self._types.is_float(node):
                return Node("neg", (self._tree(operand, leaves),))
            case ast.Call() if tree := self._rounding_call(node, leaves):
                return tree
        return self._leaf(node, leaves)

    def _rounding_call(self, call: ast.Call, leaves: list[int]) -> Node | None:
        """`f32(x)`, `float(x)` and `fma(a, b, c)` are part of the formula around them."""
        callee = self._types.callee(call)
        if not call.args or not all(map(self._types.is_number, call.args)):
            return None
        if _is_one_of(callee, fma, getattr(math, "fma", fma)) and len(call.args) == 3:
            bits = [getattr(keyword.value, "value", None) for keyword in call.keywords] or [DOUBLE]
            if bits[0] in (SINGLE, DOUBLE):
                a, b, c = (self._tree(argument, leaves) for argument in call.args)
                return Node("+", (Node("*", (a, b), FUSED), c), bits[0])
        if len(call.args) > 1 or call.keywords:
            return None
        if _is_one_of(callee, f32, np.float32) or call in self._survey.rounding_calls:
            if self._types.seen(call) == {float} and self._types.value(call.func) is not None:
                self._sites.rounders.setdefault(self._module, self._module.segment(call.func))
            return _rounded(self._tree(call.args[0], leaves))
        return self._tree(call.args[0], leaves) if _is_one_of(callee, float, np.float64) else None

    def _literal_value(self, node: ast.AST) -> float | None:
        match node:
            case ast.Constant(value=int() | float() as value) if type(value) is not bool:
                return value if abs(value) < 2**53 or isinstance(value, float) else None
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as operand):
                size = self._literal_value(operand)
                return None if size is None else -size
            case ast.Name(id=name) if name in _NAMED_CONSTANTS[:2] and not self._types.is_assigned(
                name
            ):
                return (
                    getattr(math, name) if self._types.value(node) == getattr(math, name) else None
                )
            case ast.Attribute(value=owner, attr=name) if name in _NAMED_CONSTANTS:
                if _is_one_of(self._types.value(owner), math, np):
                    return float(getattr(math, name))
        return None

    def _leaf(self, node: ast.expr, leaves: list[int]) -> Node:
        is_library = isinstance(node, ast.Call) and _is_library(self._types.callee(node))
        types = self._types.of(node)
        leaves.append(len(self._sites.leaves))
        self._sites.leaves.append(Leaf(node, types, is_library and bool(types & FLOATS)))
        return Node(
            LEAF, (), SINGLE if is_library and types == {np.float32} else DOUBLE, leaves[-1]
        )


def _is_numpy(callee: Any) -> bool:
    return isinstance(callee, np.ufunc) or callee is np.round


def _rounded(tree: Node) -> Node:
    if tree.op == "neg":
        return tree.over(_rounded(tree.args[0]))
    return tree if tree == ONE else tree.at(SINGLE)
