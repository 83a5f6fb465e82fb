"""The printers for an arithmetic mode, for NumPy's scalars and arrays, and for integers."""

from dataclasses import replace

import numpy as np

from samebits.repair.model.integers import (
    CLAMPS,
    DIVIDE_TOWARD_ZERO,
    REMAINDER_TOWARD_ZERO,
    SATURATE,
    integer_value,
    limits,
    type_name,
)
from samebits.repair.model.notation import Notation, Printed, infix, signed
from samebits.repair.model.sites import FormulaRole, Reach
from samebits.repair.model.trees import (
    CALLS,
    FUSED,
    LEAF,
    LITERAL,
    ONE,
    PRODUCTS,
    SINGLE,
    SUMS,
    ArithmeticMode,
    Candidate,
    Tree,
    is_called_root,
    is_constant,
    refs,
    walk,
)
from samebits.repair.python import helpers
from samebits.repair.python.printer import FloatPrinter, PrintingJob, precedence_of

_DIVISION_HELPERS = {
    DIVIDE_TOWARD_ZERO: helpers.DIVIDE_TOWARD_ZERO,
    REMAINDER_TOWARD_ZERO: helpers.REMAINDER_TOWARD_ZERO,
}
_FPU_METHODS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "sqrt": "sqrt"}


def is_all_single(tree: Tree, inexact: frozenset[Tree]) -> bool:
    """Whether NumPy's binary32 operators, left to themselves, compute just this."""
    return all(
        (node.width == SINGLE or node not in inexact)
        and node.width != FUSED
        and (node.op == "sqrt" or (node.op != "**" and node.op not in CALLS))
        for node in walk(tree)
    )


class ModePrinter(FloatPrinter):
    """Prints the operations that the arithmetic mode changes as calls of an `Fpu`."""

    @property
    def _is_x87(self) -> bool:
        return ArithmeticMode.X87 in self.candidate.mode

    def whole(self, tree: Tree) -> Printed:
        printed = self.print(tree)
        is_kept = ArithmeticMode.X87_VARIABLES in self.candidate.mode and self._job.formula.target
        is_narrowed = self._is_extended(tree) and not is_kept
        return Printed(f"float({printed.text})") if is_narrowed else printed

    def print(self, node: Tree) -> Printed:
        mode = self.candidate.mode
        if node.op == LEAF and not self._is_x87 and self._is_rounded(node):
            return Printed(
                f"{self._names.fpu(SINGLE, mode)}.round({self.leaf(int(node.ref)).text})"
            )
        if not self._needs_fpu(node):
            return super().print(node)
        fpu = self._names.fpu(80 if self._is_x87 else node.width, mode)
        arguments = ", ".join(self.print(arg).text for arg in node.args)
        call = Printed(f"{fpu}.{_FPU_METHODS[node.op]}({arguments})")
        return self._rounded(node, call) if self._is_x87 else call

    def _is_rounded(self, node: Tree) -> bool:
        return node.width == SINGLE and node in self._inexact

    def _needs_fpu(self, node: Tree) -> bool:
        is_fused = any(arg.width == FUSED for arg in node.args)
        if (
            node.op not in _FPU_METHODS
            or is_fused
            or is_called_root(node)
            or is_constant(node)
            or self.sites.is_whole(node)
        ):
            return False
        if not self._is_x87:
            return node in self._inexact or ArithmeticMode.FLUSH in self.candidate.mode
        # On binary32 operands, rounding to 80 bits first never changes a binary32 result.
        is_plain_single = node.width == SINGLE and all(map(self._holds_single, node.args))
        is_open = node in self._inexact and not is_plain_single
        return is_open or any(map(self._is_extended, node.args))

    def _is_extended(self, node: Tree) -> bool:
        """Whether its text may give more bits than a float holds."""
        if node.op == "neg":
            return self._is_extended(node.args[0])
        if node.op == LEAF and ArithmeticMode.X87_VARIABLES in self.candidate.mode:
            return node.width != SINGLE and not self.sites.is_whole(node)
        return self._is_x87 and self._needs_fpu(node) and not self._is_rounded(node)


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
        printed = self._job.leaf_source(index)._replace(is_single=leaf.is_single)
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
            return Printed(self._job.source_of(syntax), precedence_of(syntax))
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


def needs_elements(tree: Tree, candidate: Candidate) -> bool:
    """Whether a formula has something that only works on single numbers."""
    operators = (*SUMS, *PRODUCTS, "neg", "sqrt")
    is_plain = all(node.width != FUSED and node.op in operators for node in walk(tree) if node.args)
    return bool(candidate.mode) or not is_plain


def element_by_element(
    job: PrintingJob, tree: Tree, inexact: frozenset[Tree], *, keeps_numpy: bool
) -> Printed:
    """A formula over arrays, as a function of numbers that `np.vectorize` applies."""
    parameters: dict[str, str] = {}
    names = {}
    for index in (each for each in refs(tree, LEAF) if job.sites.leaves[each].is_array):
        text = job.leaf_source(index).text
        name = text if text.isidentifier() else f"element{len(parameters)}"
        names[index] = parameters.setdefault(text, name)
    body = printer_for(replace(job, element_names=names), inexact, keeps_numpy=False).whole(tree)
    numpy = job.names.module(np)
    kind = f"{numpy}.float32" if keeps_numpy and np.float32 in job.formula.types else "float"
    function = f"lambda {', '.join(parameters.values())}: {body.text}"
    return Printed(f"{numpy}.vectorize({function}, [{kind}])({', '.join(parameters)})")
