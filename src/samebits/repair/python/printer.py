"""A formula's tree as Python source."""

import ast
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from samebits.bits import f32, format_number
from samebits.repair.known_numbers import SHORT_DECIMAL, convincing, digit_count, single_ulp
from samebits.repair.model.integers import (
    CLAMPS,
    DIVIDE_TOWARD_ZERO,
    REMAINDER_TOWARD_ZERO,
    SATURATE,
    integer_value,
    limits,
    type_name,
)
from samebits.repair.model.notation import Notation, Precedence, Printed, infix, signed
from samebits.repair.model.sites import FormulaRole, Reach
from samebits.repair.model.trees import (
    CALLS,
    CONVERSIONS,
    FUSED,
    LEAF,
    LITERAL,
    ONE,
    SINGLE,
    SUMS,
    ArithmeticMode,
    Candidate,
    Tree,
    fused_operands,
    is_constant,
    shape,
    walk,
)
from samebits.repair.python import helpers
from samebits.repair.python.names import ModuleNames
from samebits.repair.python.sites import PythonFormula, PythonSites

_NUMPY_CONVERSIONS = {"trunc": "trunc", "floor": "floor", "ceil": "ceil", "nearest": "rint"}
_DIVISION_HELPERS = {
    DIVIDE_TOWARD_ZERO: helpers.DIVIDE_TOWARD_ZERO,
    REMAINDER_TOWARD_ZERO: helpers.REMAINDER_TOWARD_ZERO,
}
_FPU_METHODS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "sqrt": "sqrt"}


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


def _precedence(node: ast.expr) -> Precedence:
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


def is_all_single(tree: Tree, inexact: frozenset[Tree]) -> bool:
    """Whether NumPy's binary32 operators, left to themselves, compute just this."""
    return all(
        (node.width == SINGLE or node not in inexact)
        and node.width != FUSED
        and (node.op == "sqrt" or (node.op != "**" and node.op not in CALLS))
        for node in walk(tree)
    )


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
        text = self._job.source_of(leaf.node)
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
            function = self._job.formula.square_root or f"{names.module(math)}.sqrt"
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


class ModePrinter(FloatPrinter):
    """Prints the operations that the arithmetic mode changes as calls of an `Fpu`."""

    def whole(self, tree: Tree) -> Printed:
        printed = self.print(tree)
        return Printed(f"float({printed.text})") if self._is_extended(tree) else printed

    def print(self, node: Tree) -> Printed:
        mode = self.candidate.mode
        if node.op == LEAF and mode != ArithmeticMode.X87 and self._is_rounded(node):
            return Printed(
                f"{self._names.fpu(SINGLE, mode)}.round({self.leaf(int(node.ref)).text})"
            )
        if not self._needs_fpu(node):
            return super().print(node)
        fpu = self._names.fpu(80 if mode == ArithmeticMode.X87 else node.width, mode)
        arguments = ", ".join(self.print(arg).text for arg in node.args)
        call = Printed(f"{fpu}.{_FPU_METHODS[node.op]}({arguments})")
        return self._rounded(node, call) if mode == ArithmeticMode.X87 else call

    def _is_rounded(self, node: Tree) -> bool:
        return node.width == SINGLE and node in self._inexact

    def _needs_fpu(self, node: Tree) -> bool:
        is_fused = any(arg.width == FUSED for arg in node.args)
        if (
            node.op not in _FPU_METHODS
            or is_fused
            or is_constant(node)
            or self.sites.is_whole(node)
        ):
            return False
        if self.candidate.mode != ArithmeticMode.X87:
            return node in self._inexact or ArithmeticMode.FLUSH in self.candidate.mode
        # On binary32 operands, rounding to 80 bits first never changes a binary32 result.
        is_plain_single = node.width == SINGLE and all(map(self._holds_single, node.args))
        is_open = node in self._inexact and not is_plain_single
        return is_open or any(map(self._is_extended, node.args))

    def _is_extended(self, node: Tree) -> bool:
        """Whether its text may give more bits than a float holds."""
        if node.op == "neg":
            return self._is_extended(node.args[0])
        is_x87 = self.candidate.mode == ArithmeticMode.X87
        return is_x87 and self._needs_fpu(node) and not self._is_rounded(node)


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
        printed = Printed(self._job.source_of(leaf.node), _precedence(leaf.node), leaf.is_single)
        # A Python number takes the width of a NumPy operand beside it. Other NumPy types do not.
        return printed if leaf.types <= {float, int, bool, np.float32} else self._single(printed)

    def call(self, node: Tree, args: list[Printed]) -> Printed:
        if node.op != "sqrt":
            return super().call(node, args)
        if not self._names.numpy:
            return self._single(super().call(node, [self._single(args[0])]))
        return Printed(f"{self._names.numpy}.sqrt({self._single(args[0]).text})", is_single=True)

    def operation(self, op: str, left: Printed, right: Printed) -> Printed:
        left = left if right.is_single else self._single(left)
        return infix(op, left, right)._replace(is_single=True)


class IntegerPrinter(FloatPrinter):
    def print(self, node: Tree) -> Printed:
        if syntax := self._job.formula.subtrees.get(node):
            return Printed(self._job.source_of(syntax), _precedence(syntax))
        if node.op in SUMS and node.args[1] == ONE and node.args[0].op == LITERAL:
            is_hex = "0x" in self.sites.literals[int(node.args[0].ref)].text.lower()
            value = integer_value(node, self.sites, {})
            return signed(f"{value:#x}" if is_hex else str(value))
        return Notation.print(self, node)

    def call(self, node: Tree, args: list[Printed]) -> Printed:
        arguments = ", ".join(each.text for each in args)
        if node.op in CLAMPS:
            return Printed(f"{node.op}({arguments})")
        if node.op in _DIVISION_HELPERS:
            return Printed(
                f"{self._names.helper(node.op, _DIVISION_HELPERS[node.op])}({arguments})"
            )
        low, high = limits(node)
        if node.op == SATURATE:
            return Printed(f"max({low}, min({arguments}, {high}))")
        if low == 0:
            return infix("&", args[0], Printed(f"0x{high:X}"))
        fields = {"bits": -node.ref, "half": f"0x{-low:X}", "size": f"0x{-2 * low:X}"}
        name = self._names.helper(f"wrap_{type_name(node)}", helpers.WRAP_SIGNED, **fields)
        return Printed(f"{name}({arguments})")


def printer_for(job: PrintingJob, inexact: frozenset[Tree], *, keeps_numpy: bool) -> FloatPrinter:
    if job.formula.role is FormulaRole.INTEGER:
        return IntegerPrinter(job, inexact)
    if job.candidate.mode and job.formula.reach is not Reach.START_UP:
        return ModePrinter(job, inexact)
    stays_single = keeps_numpy and np.float32 in job.formula.types
    return NumpyPrinter(job, inexact) if stays_single else FloatPrinter(job, inexact)
