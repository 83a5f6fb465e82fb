"""A formula's tree as Python text."""

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from samebits.bits import f32, format_number
from samebits.repair.known import SHORT_DECIMAL, convincing, digit_count, single_ulp
from samebits.repair.report.names import Names
from samebits.repair.report.needs import is_power_of_two
from samebits.repair.sites.formulas import Formula, Leaf, Role, Sites
from samebits.repair.sites.trees import (
    COMPARISONS,
    CONVERSIONS,
    FUSED,
    LEAF,
    LITERAL,
    NUMBER,
    SINGLE,
    SUMS,
    Node,
    Reading,
    walk,
)

LOOSE, SUM, PRODUCT, SIGN, POWER, ATOM = range(6)
_BINDINGS = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "**": POWER}
_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Constant)
_NUMPY_CONVERSIONS = {"trunc": "trunc", "floor": "floor", "ceil": "ceil", "nearest": "rint"}


class Text(NamedTuple):
    text: str
    binding: int = ATOM
    is_numpy_single: bool = False

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def binary(op: str, left: Text, right: Text) -> Text:
    binding = _BINDINGS.get(op, LOOSE)
    sides = (ATOM, SIGN) if op == "**" else (binding, binding + 1)
    return Text(f"{left.within(sides[0])} {op} {right.within(sides[1])}", binding)


def binding_of(node: ast.AST) -> int:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod | ast.FloorDiv):
        return SUM
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        return POWER
    return (
        ATOM
        if isinstance(node, _ATOMS)
        else SIGN
        if isinstance(getattr(node, "op", None), ast.USub)
        else LOOSE
    )


def is_all_single(tree: Node, inexact: frozenset[Node]) -> bool:
    """Whether NumPy's binary32 operators, left to themselves, compute just this."""
    return all(
        (node.width == SINGLE or node not in inexact) and node.width != FUSED and node.op != "**"
        for node in walk(tree)
    )


class Expression:
    """Spells a formula without its roundings, as a person would quote it."""

    def __init__(self, sites: Sites, formula: Formula, reading: Reading) -> None:
        self.sites, self.formula, self.reading = sites, formula, reading

    def spell(self, node: Node) -> Text:
        if node.op == LEAF:
            return self.leaf(self.sites.leaves[int(node.ref)], int(node.ref))
        if node.op == LITERAL:
            return self.literal(int(node.ref))
        if node.op == NUMBER:
            return Text(repr(node.ref), SIGN if node.ref < 0 else ATOM)
        args = [self.spell(arg) for arg in node.args]
        if node.op == "neg":
            return Text(f"-{args[0].within(POWER)}", SIGN, args[0].is_numpy_single)
        if node.op in CONVERSIONS:
            return self.conversion(node.op, args[0])
        if node.op in COMPARISONS and node.op.startswith("not "):
            return Text(f"not {binary(node.op.removeprefix('not '), *args).text}", LOOSE)
        return self.operation(node.op, *args)

    def leaf(self, leaf: Leaf, index: int) -> Text:
        return Text(" ".join(self.formula.module.segment(leaf.node).split()), binding_of(leaf.node))

    def literal(self, index: int) -> Text:
        literal, value = self.sites.literals[index], self.reading.values[index]
        text = literal.spelling if value == literal.value else repr(value)
        return Text(text, SIGN if text.startswith("-") else ATOM)

    def conversion(self, kind: str, argument: Text) -> Text:
        return Text(f"{kind}({argument.text})")

    def operation(self, op: str, left: Text, right: Text) -> Text:
        return binary(op, left, right)


class Code(Expression):
    """Spells a formula in Python floats, with `f32` wherever it rounds."""

    def __init__(
        self, sites: Sites, formula: Formula, reading: Reading, inexact: frozenset[Node],
        names: Names,
        leaf_text: Callable[[Leaf], str], is_python_float: Callable[[int], bool],
    ) -> None:  # fmt: skip
        super().__init__(sites, formula, reading)
        self.inexact, self.names = inexact, names
        self._leaf_text, self._is_python_float = leaf_text, is_python_float

    def rounds(self, node: Node) -> bool:
        return node.width == SINGLE and node in self.inexact

    def spell(self, node: Node) -> Text:
        if node.op in SUMS and (kept := self._without_zero_term(node)):
            return kept
        if node.op in SUMS and (fused := self._fused(node)):
            return fused
        return self.rounded(node, super().spell(node))

    def rounded(self, node: Node, text: Text) -> Text:
        if not self.rounds(node):
            return text
        bare = re.fullmatch(r"float\((\w+)\)", text.text)
        return Text(f"{self.names.f32}({bare[1] if bare else text.text})")

    def _is_dropped(self, node: Node) -> bool:
        """Whether it is a literal that has become 0, or a multiple of one."""
        if node.op == LITERAL:
            return not self.reading.values[int(node.ref)] and bool(
                self.sites.literals[int(node.ref)].value
            )
        return node.op in ("*", "neg") and any(map(self._is_dropped, node.args))

    def _without_zero_term(self, node: Node) -> Text | None:
        left, right = node.args
        if self._is_dropped(right):
            return self.rounded(node, self.spell(left))
        if self._is_dropped(left):
            return self.rounded(
                node, self.spell(right if node.op == "+" else Node("neg", (right,)))
            )
        return None

    def _fused(self, node: Node) -> Text | None:
        product = next((arg for arg in node.args if arg.width == FUSED), None)
        if product is None or any(is_power_of_two(factor, self.reading) for factor in product.args):
            return None
        is_first = product is node.args[0]
        a, b, c = (*product.args, node.args[is_first])
        if node.op == "-":
            a, c = (a, Node("neg", (c,))) if is_first else (Node("neg", (a,)), c)
        arguments = ", ".join(self.spell(each).text for each in (a, b, c))
        if node.width == SINGLE and all(map(self._is_single, (a, b, c))):
            return Text(f"{self.names.fma}({arguments}, bits=32)")
        return self.rounded(node, Text(f"{self.names.fma}({arguments})"))

    def _is_single(self, node: Node) -> bool:
        if node.op == "neg":
            return self._is_single(node.args[0])
        return node.width == SINGLE or node not in self.inexact

    def leaf(self, leaf: Leaf, index: int) -> Text:
        text = self._leaf_text(leaf)
        if np.float32 in leaf.types and not self._is_python_float(index):
            return Text(f"float({text})")
        return Text(text, binding_of(leaf.node))

    def literal(self, index: int) -> Text:
        value = self.reading.values[index]
        if value == self.sites.literals[index].value:
            return super().literal(index)
        is_long = digit_count(value) > SHORT_DECIMAL
        for known in convincing(value, single_ulp(value)) if is_long else ():
            needs_math = re.search("[a-z]", known.name)
            if known.value == value and (self.names.math or not needs_math):
                text = re.sub(
                    "[a-z][a-z0-9]*", rf"{self.names.math}.\g<0>", known.name.replace("ln", "log")
                )
                return Text(
                    re.sub(r"\*\*|[*/]", r" \g<0> ", text),
                    SUM if "/" in text or " " in text or "*" in text else SIGN,
                )
        if self.sites.literals[index].is_int and value.is_integer():
            return Text(str(int(value)), SIGN)
        if f32(value) == value != float(short := format_number(value)):
            return Text(f"{self.names.f32}({short})")
        return super().literal(index)

    def conversion(self, kind: str, argument: Text) -> Text:
        written = self.formula.module.segment(self.formula.node.func)
        if kind == self.formula.tree.op:
            return Text(f"{written}({argument.text})")
        if kind == "away":
            return Text(f"{self.names.round_away}({argument.text})")
        if self.formula.role is not Role.INTEGER and self.names.numpy:
            return Text(f"{self.names.numpy}.{_NUMPY_CONVERSIONS[kind]}({argument.text})")
        if kind in ("trunc", "nearest"):
            return Text(f"{'int' if kind == 'trunc' else 'round'}({argument.text})")
        if self.names.math:
            return Text(f"{self.names.math}.{kind}({argument.text})")
        if kind == "floor":
            return Text(f"int({argument.within(PRODUCT)} // 1)")
        return Text(f"-int(-{argument.within(POWER)} // 1)", SIGN)


class NumpyCode(Code):
    """Spells a formula whose result must stay a NumPy binary32, as the rest of the port expects."""

    def whole(self, tree: Node) -> Text:
        if is_all_single(tree, self.inexact):
            return self._single(self.spell(tree))
        explicit = Code(
            self.sites,
            self.formula,
            self.reading,
            self.inexact - {tree},
            self.names,
            self._leaf_text,
            self._is_python_float,
        )
        return self._single(explicit.spell(tree))

    def rounded(self, node: Node, text: Text) -> Text:
        return text

    def _single(self, text: Text) -> Text:
        return (
            text
            if text.is_numpy_single
            else Text(f"{self.names.numpy_single}({text.text})", ATOM, True)
        )

    def leaf(self, leaf: Leaf, index: int) -> Text:
        text = Text(self._leaf_text(leaf), binding_of(leaf.node), leaf.types == {np.float32})
        # A Python number takes the width of a NumPy operand beside it. Other NumPy types do not.
        return text if leaf.types <= {float, int, bool, np.float32} else self._single(text)

    def operation(self, op: str, left: Text, right: Text) -> Text:
        left = left if right.is_numpy_single else self._single(left)
        return binary(op, left, right)._replace(is_numpy_single=True)
