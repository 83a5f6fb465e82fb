"""A formula's tree as Python source."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samebits.bits import f32, format_number
from samebits.repair.known_numbers import SHORT_DECIMAL, convincing, digit_count, single_ulp
from samebits.repair.model.notation import Notation, Precedence, Printed, infix, signed
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import (
    FUSED,
    LITERAL,
    SINGLE,
    SUMS,
    Candidate,
    Tree,
    fused_operands,
    is_power_of_two,
    walk,
)
from samebits.repair.python.names import ModuleNames
from samebits.repair.python.sites import PythonFormula, PythonLeaf, PythonSites

_NUMPY_CONVERSIONS = {"trunc": "trunc", "floor": "floor", "ceil": "ceil", "nearest": "rint"}


@dataclass(frozen=True)
class PrintingJob:
    """One formula of a candidate, and what its surroundings in the new source will be."""

    sites: PythonSites
    formula: PythonFormula
    candidate: Candidate
    names: ModuleNames
    leaf_text: Callable[[PythonLeaf], str]
    """A leaf's source, with the edits inside it made."""
    is_python_float: Callable[[int], bool]
    """Whether a leaf that was a NumPy binary32 no longer is one."""


def _precedence(node: ast.expr) -> Precedence:
    match node:
        case ast.Name() | ast.Attribute() | ast.Subscript() | ast.Call() | ast.Constant():
            return Precedence.ATOM
        case ast.BinOp(op=ast.Pow()):
            return Precedence.POWER
        case ast.UnaryOp(op=ast.USub()):
            return Precedence.SIGN
        case ast.BinOp(op=ast.Mod() | ast.FloorDiv()):
            return Precedence.SUM
    return Precedence.LOOSE


def is_all_single(tree: Tree, inexact: frozenset[Tree]) -> bool:
    """Whether NumPy's binary32 operators, left to themselves, compute just this."""
    return all(
        (node.width == SINGLE or node not in inexact) and node.width != FUSED and node.op != "**"
        for node in walk(tree)
    )


class FloatPrinter(Notation):
    """Prints in Python floats, with `f32` on each of the `inexact` nodes that is rounded."""

    def __init__(self, job: PrintingJob, inexact: frozenset[Tree]) -> None:
        super().__init__(job.sites, job.candidate)
        self._job, self._names, self._inexact = job, job.names, inexact

    def print(self, node: Tree) -> Printed:
        if node.op in SUMS and (special := self._without_zero_term(node) or self._fused(node)):
            return special
        return self._rounded(node, super().print(node))

    def _rounded(self, node: Tree, printed: Printed) -> Printed:
        if node.width != SINGLE or node not in self._inexact:
            return printed
        bare = re.fullmatch(r"float\((\w+)\)", printed.text)
        return Printed(f"{self._names.f32}({bare[1] if bare else printed.text})")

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
        if not factors or any(is_power_of_two(factor, self.candidate) for factor in factors):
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
        text = self._job.leaf_text(leaf)
        if np.float32 in leaf.types and not self._job.is_python_float(index):
            return Printed(f"float({text})")
        return Printed(text, _precedence(leaf.node))

    def literal(self, index: int) -> Printed:
        value, written = self.candidate.values[index], self.sites.literals[index]
        if value == written.value:
            return signed(written.text)
        if written.is_int and value.is_integer():
            return signed(str(int(value)))
        return self.number(value)

    def number(self, value: float) -> Printed:
        is_long = digit_count(value) > SHORT_DECIMAL
        math = self._names.math
        for known in convincing(value, single_ulp(value)) if is_long else ():
            if known.value == value and (math or not re.search("[a-z]", known.name)):
                text = re.sub("[a-z][a-z0-9]*", rf"{math}.\g<0>", known.name.replace("ln", "log"))
                spaced = re.sub(r"\*\*|[*/]", r" \g<0> ", text)
                return Printed(spaced, Precedence.SUM) if " " in spaced else signed(text)
        if f32(value) == value != float(short := format_number(value)):
            return Printed(f"{self._names.f32}({short})")
        return signed(repr(value))

    def call(self, node: Tree, args: list[Printed]) -> Printed:
        formula, names, kind, (argument,) = self._job.formula, self._names, node.op, args
        if kind == formula.tree.op and isinstance(formula.node, ast.Call):
            function = formula.module.segment(formula.node.func)
        elif kind == "away":
            function = names.round_away
        elif formula.role is not FormulaRole.INTEGER and names.numpy:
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


class NumpyPrinter(FloatPrinter):
    """Prints a formula whose result must stay a NumPy binary32, as the rest of the port expects."""

    def whole(self, tree: Tree) -> Printed:
        if is_all_single(tree, self._inexact):
            return self._single(self.print(tree))
        return self._single(FloatPrinter(self._job, self._inexact - {tree}).print(tree))

    def _rounded(self, node: Tree, printed: Printed) -> Printed:
        return printed

    def _single(self, printed: Printed) -> Printed:
        if printed.is_single:
            return printed
        return Printed(f"{self._names.numpy_single}({printed.text})", is_single=True)

    def leaf(self, index: int) -> Printed:
        leaf = self._job.sites.leaves[index]
        printed = Printed(self._job.leaf_text(leaf), _precedence(leaf.node), leaf.is_single)
        # A Python number takes the width of a NumPy operand beside it. Other NumPy types do not.
        return printed if leaf.types <= {float, int, bool, np.float32} else self._single(printed)

    def operation(self, op: str, left: Printed, right: Printed) -> Printed:
        left = left if right.is_single else self._single(left)
        return infix(op, left, right)._replace(is_single=True)
