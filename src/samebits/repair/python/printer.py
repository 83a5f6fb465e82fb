"""A formula's tree as Python source."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from samebits.bits import f32, format_number
from samebits.repair.known_numbers import SHORT_DECIMAL, convincing, digit_count, single_ulp
from samebits.repair.model.notation import Notation, Precedence, Printed, signed
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import (
    CONVERSIONS,
    FUSED,
    LEAF,
    LITERAL,
    SINGLE,
    SUMS,
    Candidate,
    Tree,
    fused_operands,
    refs,
    shape,
)
from samebits.repair.python import helpers
from samebits.repair.python.names import ModuleNames
from samebits.repair.python.sites import PythonFormula, PythonSites

_NUMPY_CONVERSIONS = {"trunc": "trunc", "floor": "floor", "ceil": "ceil", "nearest": "rint"}


@dataclass(frozen=True)
class PrintingJob:
    """One formula of a candidate, and what its surroundings in the new source will be."""

    sites: PythonSites
    formula: PythonFormula
    candidate: Candidate
    names: ModuleNames
    source_of: Callable[[ast.expr], str]
    """A part's source, with the edits inside it made."""
    is_python_float: Callable[[int], bool]
    """Whether a leaf that was a NumPy binary32 no longer is one."""
    element_names: Mapping[int, str] = field(default_factory=dict)
    """By leaf, where a formula over arrays is printed for one element."""

    def leaf_source(self, index: int) -> Printed:
        leaf = self.sites.leaves[index]
        whole = Printed(self.source_of(leaf.node), precedence_of(leaf.node))
        return Printed(whole.within(Precedence.ATOM) + leaf.subscript) if leaf.subscript else whole


def precedence_of(node: ast.expr) -> Precedence:
    match node:
        case ast.Name() | ast.Attribute() | ast.Subscript() | ast.Call() | ast.Constant():
            return Precedence.ATOM
        case ast.BinOp(op=ast.Pow()):
            return Precedence.POWER
        case ast.UnaryOp(op=ast.USub()):
            return Precedence.SIGN
        case ast.BinOp(op=ast.Mult()):
            return Precedence.PRODUCT
        case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mod() | ast.FloorDiv()):
            return Precedence.SUM
    return Precedence.LOOSE


class FloatPrinter(Notation):
    """Prints in Python floats, with `f32` on each of the `inexact` nodes that is rounded."""

    def __init__(self, job: PrintingJob, inexact: frozenset[Tree]) -> None:
        super().__init__(job.sites, job.candidate)
        self._job, self._names, self._inexact = job, job.names, inexact

    def whole(self, tree: Tree) -> Printed:
        return self.print(tree)

    def print(self, node: Tree) -> Printed:
        if node.op in SUMS and (special := self._without_zero_term(node) or self._fused(node)):
            return special
        return self._rounded(node, super().print(node))

    def _rounded(self, node: Tree, printed: Printed) -> Printed:
        if node.width != SINGLE or node not in self._inexact:
            return printed
        if self._is_array(node):
            rounder = self._names.helper("f32_each", helpers.ROUND_ARRAY)
            return Printed(f"{rounder}({printed.text})")
        bare = re.fullmatch(r"float\((\w+)\)", printed.text)
        return Printed(f"{self._names.f32}({bare[1] if bare else printed.text})")

    def _is_array(self, node: Tree) -> bool:
        leaves = (self._job.sites.leaves[index] for index in refs(node, LEAF))
        return not self._job.element_names and any(leaf.is_array for leaf in leaves)

    def _is_dropped(self, node: Tree) -> bool:
        """Whether it is a literal that has become 0, or a multiple of one."""
        if node.op == LITERAL:
            index = int(node.ref)
            return self.candidate.values[index] == 0 != self.sites.literals[index].value
        return node.op in ("*", "neg") and any(map(self._is_dropped, node.args))

    def _without_zero_term(self, node: Tree) -> Printed | None:
        left, right = node.args
        if self._is_dropped(right):
            return self._rounded(node, self.print(left))
        if self._is_dropped(left):
            kept = right if node.op == "+" else Tree("neg", (right,))
            return self._rounded(node, self.print(kept))
        return None

    def _fused(self, node: Tree) -> Printed | None:
        factors = [factor for arg in node.args if arg.width == FUSED for factor in arg.args]
        if not factors:
            return None
        operands = fused_operands(node)
        arguments = ", ".join(self.print(each).text for each in operands)
        if node.width == SINGLE and all(map(self._holds_single, operands)):
            return Printed(f"{self._names.fma}({arguments}, bits=32)")
        return self._rounded(node, Printed(f"{self._names.fma}({arguments})"))

    def _holds_single(self, node: Tree) -> bool:
        if node.op == "neg":
            return self._holds_single(node.args[0])
        return node.width == SINGLE or node not in self._inexact

    def leaf(self, index: int) -> Printed:
        leaf = self._job.sites.leaves[index]
        if name := self._job.element_names.get(index):
            return Printed(name)
        printed = self._job.leaf_source(index)
        if np.float32 in leaf.types and leaf.is_array:
            return Printed(f"{printed.within(Precedence.ATOM)}.astype(float)")
        if np.float32 in leaf.types and (leaf.subscript or not self._job.is_python_float(index)):
            return Printed(f"float({printed.text})")
        return printed

    def literal(self, index: int) -> Printed:
        value, written = self.candidate.values[index], self.sites.literals[index]
        if value == written.value:
            return signed(written.text)
        if written.is_int and value.is_integer():
            return signed(str(int(value)))
        return self.number(value)

    def number(self, value: float) -> Printed:
        if isinstance(value, int):
            return signed(str(value))
        is_long = digit_count(value) > SHORT_DECIMAL
        module = self._names.math
        for known in convincing(value, single_ulp(value)) if is_long else ():
            if known.value == value and (module or not re.search("[a-z]", known.name)):
                text = re.sub("[a-z][a-z0-9]*", rf"{module}.\g<0>", known.name.replace("ln", "log"))
                spaced = re.sub(r"\*\*|[*/]", r" \g<0> ", text)
                return Printed(spaced, Precedence.SUM) if " " in spaced else signed(text)
        if f32(value) == value != float(short := format_number(value)):
            return Printed(f"{self._names.f32}({short})")
        return signed(repr(value))

    def call(self, node: Tree, args: list[Printed]) -> Printed:
        names, arguments = self._names, ", ".join(each.text for each in args)
        if node.op in CONVERSIONS:
            return self._conversion(node, args[0])
        if node.op == "sqrt":
            library = np if self._is_array(node) else math
            function = self._job.formula.square_root or f"{names.module(library)}.sqrt"
            return Printed(f"{function}({arguments})")
        if node.op == "sine table":
            size = int(node.ref)
            table = names.helper(
                f"SINES_{size}", helpers.SINE_TABLE, math=names.module(math), size=size
            )
            return Printed(f"{table}[{args[0].within(Precedence.PRODUCT)} % {size}]")
        implementation = self.sites.implementations[int(node.ref)]
        if not implementation.text:
            return Printed(
                f"{names.library_function(node.op, implementation, len(args))}({arguments})"
            )
        if not implementation.is_single:
            return Printed(f"{implementation.text}({arguments})")
        singles = ", ".join(f"{names.numpy_single}({each.text})" for each in args)
        return Printed(f"float({implementation.text}({singles}))")

    def _conversion(self, node: Tree, argument: Printed) -> Printed:
        formula, names, kind = self._job.formula, self._names, node.op
        is_own = formula.tree.op in CONVERSIONS and shape(node) == shape(
            self.candidate.trees[formula.index]
        )
        if is_own and kind == formula.tree.op and isinstance(formula.node, ast.Call):
            function = formula.module.segment(formula.node.func)
        elif kind == "away":
            function = names.helper("round_away", helpers.ROUND_AWAY)
        elif kind == "half_up":
            function = names.helper("round_half_up", helpers.ROUND_HALF_UP)
        elif is_own and formula.role is not FormulaRole.CONVERSION and names.numpy:
            function = f"{names.numpy}.{_NUMPY_CONVERSIONS[kind]}"
        elif kind in ("trunc", "nearest"):
            function = "int" if kind == "trunc" else "round"
        elif names.math:
            function = f"{names.math}.{kind}"
        elif kind == "floor":
            return Printed(f"int({argument.within(Precedence.PRODUCT)} // 1)")
        else:
            return Printed(f"-int(-{argument.within(Precedence.POWER)} // 1)", Precedence.SIGN)
        return Printed(f"{function}({argument.text})")
