"""Cut a port's source into formulas.

A formula is a largest stretch of float arithmetic in one expression. Whatever it cannot see into,
such as a call or a table's entry, is one of its leaves, and is searched for formulas in turn. A
float that is only passed on is a formula of one leaf, since the original may round it there.
"""

import ast
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from samebits.bits import f32, fma
from samebits.ports.source import ModuleSource, PortSource
from samebits.repair.model.libraries import Implementation
from samebits.repair.model.sites import FormulaRole, LiteralSite, Reach
from samebits.repair.model.trees import (
    DOUBLE,
    FUSED,
    LEAF,
    LITERAL,
    MODES_WITH_WIDE_VARIABLES,
    ONE,
    SINGLE,
    Tree,
)
from samebits.repair.python.discrete_finder import add_discrete_sites
from samebits.repair.python.functions import function_name, own_implementation
from samebits.repair.python.instrumentation import children
from samebits.repair.python.reductions import WHOLE, Element, reduction
from samebits.repair.python.sites import PythonFormula, PythonLeaf, PythonSites
from samebits.repair.python.survey import TypeSurvey
from samebits.repair.python.syntax import bound_names, is_read, name_of, number_of, position_of
from samebits.repair.python.temporaries import link_temporaries
from samebits.repair.python.traced import LARGEST_EXACT_INT
from samebits.repair.python.type_inference import FLOATS, TypeInference, is_math

Arithmetic = ast.expr | ast.AugAssign
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_ORDERINGS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_CONVERSIONS = (
    (int, "trunc"), (math.trunc, "trunc"), (np.trunc, "trunc"),
    (math.floor, "floor"), (np.floor, "floor"), (math.ceil, "ceil"), (np.ceil, "ceil"),
    (round, "nearest"), (np.rint, "nearest"), (np.round, "nearest"),
)  # fmt: skip
_NAMED_CONSTANTS = {"pi": math.pi, "tau": math.tau, "e": math.e}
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
"""A table of coefficients is shorter. A longer one is data, where no single entry is at fault."""
_MOST_EVALUATIONS_ON_IMPORT = 1024
"""The start-up is replayed for every candidate, so the making of a large table is left out."""


def find_sites(
    source: PortSource,
    left_alone: frozenset[ast.AST],
    survey: TypeSurvey,
    libraries: Sequence[Implementation],
) -> PythonSites:
    sites = PythonSites(
        source.entry.module.label,
        [],
        [],
        [],
        list(libraries),
        source,
        left_alone,
        modes=MODES_WITH_WIDE_VARIABLES,
    )
    for module in source.modules:
        _Finder(sites, module, survey).visit(module.tree, module.tree)
    link_temporaries(sites)
    for module in source.modules:
        add_discrete_sites(sites, module, survey, TypeInference(module, survey))
    return sites


def _is_one_of(value: object, *known: object) -> bool:
    """By identity, since what a port calls may compare in any way."""
    return any(value is each for each in known)


def _is_library(callee: object) -> bool:
    return isinstance(callee, np.ufunc) or is_math(callee)


class _Finder:
    def __init__(self, sites: PythonSites, module: ModuleSource, survey: TypeSurvey) -> None:
        self._sites, self._module, self._survey = sites, module, survey
        self._types = TypeInference(module, survey)
        self._reached = {function.node for function in sites.source.functions}
        self._function: ast.FunctionDef | ast.Lambda | None = None
        self._statement: ast.stmt = ast.Pass()
        self._square_root: str | None = None
        self._library_call: str | None = None
        """Both are of the formula that is being read."""
        self._element = WHOLE
        """The part of each array that is being read."""
        loops = (
            each for each in ast.walk(module.tree) if isinstance(each, ast.For | ast.comprehension)
        )
        self._bound_once = {name for name, n in Counter(bound_names(module.tree)).items() if n == 1}
        self._counters = {name for loop in loops for name in bound_names(loop.target)}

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
        if isinstance(node, _VALUES) and self._is_formula(node):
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
            if node.name in self._survey.rounders or not (has_run or node in self._reached):
                return True
        return node in self._sites.left_alone

    def _visit_parts(self, node: ast.AST, parent: ast.AST) -> None:
        if (
            isinstance(node, ast.Call)
            and self._types.callee(node) is sum
            and self._types.is_float(node)
        ):
            self._add_pair(node, parent, FormulaRole.SUM, "+", node, node)
        for child in children(node):
            self.visit(child, node)

    def _is_worth_a_site(self, node: ast.AST) -> bool:
        if node in self._survey.at_run_time:
            return True
        count = self._survey.import_counts.get(node, 0)
        return count <= _MOST_EVALUATIONS_ON_IMPORT and bool(count or self._function)

    def _is_formula(self, node: ast.AST) -> bool:
        if not (is_read(node) and self._is_worth_a_site(node)):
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
            # As in `x + k * 512`, where the 512 may be an alias. What may overflow is left to an
            # integer formula.
            is_exact = isinstance(node.op, ast.Add | ast.Sub | ast.Mult)
            return (
                is_exact
                and node not in self._survey.beyond_32_bits
                and isinstance(node, ast.BinOp)
                and all(map(self._types.is_small_int, operands))
            )
        is_number = self._types.is_number
        return self._types.is_float(node) and all(
            is_number(part) or not self._types.of(part) for part in operands
        )

    def _add(
        self, node: Arithmetic, parent: ast.AST, role: FormulaRole, tree: Tree, leaves: list[int]
    ) -> PythonFormula:
        types, target = self._types.seen(node), self._target(node)
        reach = Reach.START_UP if types else Reach.NEVER
        formula = PythonFormula(
            index=len(self._sites.formulas),
            position=position_of(node, self._module),
            role=role,
            tree=tree,
            leaves=leaves,
            reach=Reach.ROWS if node in self._survey.at_run_time else reach,
            scope=id(self._function) if self._function else None,
            target=target,
            is_named_constant=self._is_named_constant(parent, target),
            module=self._module,
            node=node,
            parent=parent,
            statement=self._statement,
            function=self._function,
            types=types,
            is_array=self._types.is_array(node),
            has_two_widths=role is not FormulaRole.COMPARISON and self._has_two_widths(node),
            square_root=self._square_root,
            library_call=self._library_call,
        )
        self._sites.formulas.append(formula)
        self._square_root = self._library_call = None
        return formula

    def _has_two_widths(self, node: Arithmetic) -> bool:
        operations = (
            each for each in ast.walk(node) if isinstance(each, ast.BinOp | ast.AugAssign)
        )
        return any({float, np.float32} <= self._types.seen(each) for each in operations)

    def _target(self, node: Arithmetic) -> str | None:
        match self._statement:
            case (
                ast.Assign(targets=[target], value=value)
                | ast.AnnAssign(target=target, value=value)
            ) if value is node:
                return self._module.segment(target)
            case ast.AugAssign(target=target) if self._statement is node:
                return self._module.segment(target)
        return None

    def _is_named_constant(self, parent: ast.AST, target: str | None) -> bool:
        """A parameter's default, `K = 0.5`, or one value of `A, B = 0.5, 2.5`."""
        if isinstance(parent, ast.arguments):
            return True
        match self._statement:
            case ast.Assign(targets=[ast.Tuple(), *_], value=value) if value is parent:
                return self._function is None
        return self._function is None and target is not None

    def _add_formula(self, node: Arithmetic, parent: ast.AST) -> None:
        leaves: list[int] = []
        is_library_argument = isinstance(parent, ast.Call) and _is_library(
            self._types.callee(parent)
        )
        role = (
            FormulaRole.OPERAND
            if is_library_argument or isinstance(parent, ast.Compare)
            else FormulaRole.STORED
        )
        if isinstance(node, ast.Call) and (kind := self._conversion(node)):
            tree = Tree(kind, (self._tree(node.args[0], leaves),))
            role = (
                role
                if self._types.of(node) & FLOATS or _is_numpy(self._types.callee(node))
                else FormulaRole.CONVERSION
            )
        else:
            tree = self._tree(node, leaves)
        nodes = dict.fromkeys(self._sites.leaves[index].node for index in leaves)
        # To round an array where it is only passed on would copy it, and the port may share it.
        if not (self._types.is_array(node) and node in nodes):
            self._add(node, parent, role, tree, leaves)
        for leaf in nodes:
            if leaf is not node and self._conversion(leaf):
                self.visit(leaf, node)
            else:
                self._visit_parts(leaf, node)

    def _add_comparisons(self, node: ast.Compare, parent: ast.AST) -> None:
        sides = [node.left, *node.comparators]
        is_ordering = all(type(op) in _ORDERINGS for op in node.ops)
        has_run = any(side in self._survey.at_run_time for side in sides)
        are_numbers = all(
            self._types.is_number(each) and not self._types.is_array(each) for each in sides
        )
        if is_ordering and has_run and are_numbers:
            for place, op in enumerate(node.ops):
                pair = sides[place : place + 2]
                formula = self._add_pair(
                    node, parent, FormulaRole.COMPARISON, _ORDERINGS[type(op)], *pair
                )
                formula.operator, formula.reach = place, Reach.ROWS
                formula.is_chained = len(node.ops) > 1

    def _add_pair(
        self, node: ast.expr, parent: ast.AST, role: FormulaRole, op: str, *sides: ast.expr
    ) -> PythonFormula:
        leaves: list[int] = []
        args = tuple(self._leaf(side, leaves) for side in sides)
        width = SINGLE if np.float32 in self._types.seen(node) else DOUBLE
        return self._add(node, parent, role, Tree(op, args, width), leaves)

    def _tree(self, node: Arithmetic, leaves: list[int]) -> Tree:
        if (value := self._literal_value(node)) is not None:
            text, position = self._module.segment(node), position_of(node, self._module)
            self._sites.literals.append(LiteralSite(text=text, position=position, value=value))
            return Tree(LITERAL, ref=len(self._sites.literals) - 1)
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
                return Tree(_ARITHMETIC[type(node.op)], args, width)
            case ast.UnaryOp(op=ast.USub(), operand=operand) if self._types.is_float(node):
                return Tree("neg", (self._tree(operand, leaves),))
            case ast.Call() if tree := self._rounding_call(node, leaves) or self._function_call(
                node, leaves
            ):
                return tree
        assert isinstance(node, ast.expr)
        return self._reduction(node, leaves) or self._leaf(node, leaves)

    def _reduction(self, node: ast.expr, leaves: list[int]) -> Tree | None:
        width = SINGLE if np.float32 in self._types.seen(node) else DOUBLE

        def read(operand: ast.expr, element: Element) -> Tree:
            outer, self._element = self._element, element
            tree, self._element = self._tree(operand, leaves), outer
            return tree

        if tree := reduction(node, self._element, self._types, width, read):
            self._library_call = " ".join(self._module.segment(node).split())
        return tree

    def _rounding_call(self, call: ast.Call, leaves: list[int]) -> Tree | None:
        """`f32(x)`, `float(x)` and `fma(a, b, c)` are part of the formula around them."""
        callee = self._types.callee(call)
        if not call.args or not all(map(self._types.is_number, call.args)):
            return None
        if _is_one_of(callee, fma, vars(math).get("fma", fma)) and len(call.args) == 3:
            bits = number_of(call.keywords[0].value) if call.keywords else DOUBLE
            if bits in (SINGLE, DOUBLE):
                a, b, c = (self._tree(argument, leaves) for argument in call.args)
                return Tree("+", (Tree("*", (a, b), FUSED), c), int(bits))
        if len(call.args) > 1 or call.keywords:
            return None
        if _is_one_of(callee, f32, np.float32) or call in self._survey.rounding_calls:
            if self._types.seen(call) == {float} and self._types.value(call.func) is not None:
                self._sites.rounders.setdefault(self._module, self._module.segment(call.func))
            return _rounded(self._tree(call.args[0], leaves))
        return self._tree(call.args[0], leaves) if _is_one_of(callee, float, np.float64) else None

    def _function_call(self, call: ast.Call, leaves: list[int]) -> Tree | None:
        callee = self._types.callee(call)
        name = "sqrt" if _is_one_of(callee, math.sqrt, np.sqrt) else None
        name = name or function_name(callee, len(call.args))
        are_numbers = all(map(self._types.is_number, call.args)) and self._types.is_float(call)
        if not (name and callable(callee) and are_numbers) or call.keywords:
            return None
        text, is_single = self._module.segment(call.func), self._types.seen(call) == {np.float32}
        if name == "sqrt":
            self._square_root = text
            return Tree(name, (self._tree(call.args[0], leaves),), SINGLE if is_single else DOUBLE)
        known = [(each.text, each.is_single) for each in self._sites.implementations]
        if (text, is_single) not in known:
            self._sites.implementations.append(
                own_implementation(callee, text, is_single=is_single)
            )
        args = tuple(self._tree(argument, leaves) for argument in call.args)
        index = [*known, (text, is_single)].index((text, is_single))
        return Tree(name, args, SINGLE if is_single else DOUBLE, index)

    def _literal_value(self, node: ast.AST) -> float | None:
        if (value := number_of(node)) is not None:
            return value if isinstance(value, float) or abs(value) < LARGEST_EXACT_INT else None
        match node:
            case ast.Name(id="pi" | "tau" as name) if name not in self._types.assigned:
                found = self._types.value(node)
                return (
                    found if isinstance(found, float) and found == _NAMED_CONSTANTS[name] else None
                )
            case ast.Attribute(value=owner, attr=name) if _is_one_of(
                self._types.value(owner), math, np
            ):
                return _NAMED_CONSTANTS.get(name)
        return None

    def _leaf(self, node: ast.expr, leaves: list[int]) -> Tree:
        is_library = isinstance(node, ast.Call) and _is_library(self._types.callee(node))
        types = self._types.of(node)
        owner = node.value if isinstance(node, ast.Attribute | ast.Subscript) else node
        is_global = name_of(owner) in self._module.namespace
        is_variable = (
            isinstance(node, ast.Name | ast.Attribute) and name_of(node) not in self._counters
        )
        element = self._element if self._types.is_array(node) else WHOLE
        known = self._types.value(node) if name_of(node) in self._bound_once else None
        leaf = PythonLeaf(
            text=" ".join(self._module.segment(node).split()) + element.subscript,
            subscript=element.subscript,
            is_array=self._types.is_array(node) and not isinstance(element.rows, int),
            position=position_of(node, self._module),
            variable=None if element.subscript else name_of(node),
            is_integer=types == {int},
            is_always_whole=types == {int},
            is_single=types == {np.float32},
            is_global=is_global,
            known_value=float(known) if isinstance(known, float | np.floating) else None,
            is_unbounded=types == {int} and is_variable and not is_global,
            is_library_result=is_library and bool(types & FLOATS),
            node=node,
            types=types,
        )
        leaves.append(len(self._sites.leaves))
        self._sites.leaves.append(leaf)
        return Tree(LEAF, (), SINGLE if is_library and leaf.is_single else DOUBLE, leaves[-1])


def _is_numpy(callee: object) -> bool:
    return isinstance(callee, np.ufunc) or callee is np.round


def _rounded(tree: Tree) -> Tree:
    if tree.op == "neg":
        return tree.over(_rounded(tree.args[0]))
    return tree if tree == ONE else tree.at(SINGLE)
