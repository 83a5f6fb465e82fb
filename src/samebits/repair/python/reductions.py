"""A library's products and sums of short vectors, as an original's plain arithmetic.

`np.dot(v, n)` is read as `v[0] * n[0] + v[1] * n[1] + v[2] * n[2]`, which can then be regrouped and
rounded like any other formula. A result that is a vector stays one formula, over columns of a
matrix or over shuffled vectors.
"""

import ast
import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from samebits.repair.model.trees import NUMBER, Tree
from samebits.repair.python.type_inference import TypeInference

_LONGEST_VECTOR = 16
"""A longer sum would print as pages. `sum`, which stays a loop, has no limit."""
_NEXT, _PREVIOUS = (1, 2, 0), (2, 0, 1)


class Element(NamedTuple):
    """Which part of an array is meant."""

    rows: int | tuple[int, ...] | None = None
    """None for all of them."""
    column: int | None = None

    @property
    def subscript(self) -> str:
        rows = ":" if self.rows is None else str(self.rows).replace("(", "[").replace(")", "]")
        if self.column is None:
            return "" if self.rows is None else f"[{rows}]"
        return f"[{rows}, {self.column}]"

    def of(self, order: tuple[int, ...]) -> "Element":
        """The same part of a vector that was shuffled into that order."""
        if isinstance(self.rows, int):
            return Element(order[self.rows])
        return Element(tuple(order[row] for row in self.rows or range(len(order))))


WHOLE = Element()
Reader = Callable[[ast.expr, Element], Tree]
"""Gives the tree of one part of an operand."""


def _operation(node: ast.AST, types: TypeInference) -> tuple[str, Sequence[ast.expr]] | None:
    functions = (
        (np.dot, "dot"), (np.matmul, "dot"), (np.inner, "dot"), (np.vdot, "dot"),
        (np.linalg.norm, "norm"), (np.sum, "sum"), (np.mean, "mean"), (np.cross, "cross"),
        (np.polyval, "polyval"), (math.dist, "dist"),
    )  # fmt: skip
    match node:
        case ast.BinOp(op=ast.MatMult(), left=left, right=right):
            return "dot", (left, right)
        case ast.Call(func=ast.Attribute(value=owner, attr=name), keywords=[]) if types.shape(
            owner
        ):
            return name, (owner, *node.args)
        case ast.Call(keywords=[]):
            callee = types.callee(node)
            return next(((name, node.args) for each, name in functions if callee is each), None)
    return None


def _is_uniform(node: ast.expr, types: TypeInference) -> bool:
    """Whether an element of the expression is that expression of its arrays' elements."""
    parts = [node.left, node.right] if isinstance(node, ast.BinOp) else []
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
        return True
    return all(
        types.shape(part) in (None, types.shape(node)) and _is_uniform(part, types)
        for part in parts
    )


def _length(node: ast.expr, types: TypeInference) -> int:
    """Of a short vector, or of numbers in brackets. Otherwise 0."""
    if isinstance(node, ast.List | ast.Tuple):
        shape: tuple[int, ...] = (len(node.elts),) if all(map(types.is_number, node.elts)) else ()
    else:
        shape = types.shape(node) or ()
    return shape[0] if len(shape) == 1 and shape[0] <= _LONGEST_VECTOR else 0


def reduction(
    node: ast.AST, wanted: Element, types: TypeInference, width: int, read: Reader
) -> Tree | None:
    """The tree of the `wanted` part of the node's value. None if it is no such operation."""
    name, operands = _operation(node, types) or ("", ())
    if not all(_is_uniform(each, types) for each in operands) or wanted.column is not None:
        return None

    def product(one: tuple[ast.expr, Element], other: tuple[ast.expr, Element]) -> Tree:
        return Tree("*", (read(*one), read(*other)), width)

    def total(terms: Sequence[Tree]) -> Tree:
        return reduce(lambda left, right: Tree("+", (left, right), width), terms)

    def elements(vector: ast.expr) -> list[Tree]:
        if isinstance(vector, ast.List | ast.Tuple):
            return [read(each, WHOLE) for each in vector.elts]
        return [read(vector, Element(i)) for i in range(_length(vector, types))]

    match name, operands, [types.shape(each) for each in operands]:
        case "dot", (a, b), [(size,), (other,)] if size == other <= _LONGEST_VECTOR:
            return total([product((a, Element(i)), (b, Element(i))) for i in range(size)])
        case "dot", (a, b), [(_, size), (other,)] if size == other <= _LONGEST_VECTOR:
            columns = (Element(wanted.rows, i) for i in range(size))
            return total([product((a, each), (b, Element(each.column))) for each in columns])
        case "cross", (a, b), [(3,), (3,)]:
            i, j = wanted.of(_NEXT), wanted.of(_PREVIOUS)
            return Tree("-", (product((a, i), (b, j)), product((a, j), (b, i))), width)
        case "polyval", (a, x), _ if _length(a, types) > 1 and not types.is_array(x):
            first, *rest = elements(a)
            variable = read(x, WHOLE)
            for each in rest:
                first = Tree("+", (Tree("*", (first, variable), width), each), width)
            return first
        case "dist", (a, b), _ if _length(a, types) == _length(b, types) > 0:
            gaps = [Tree("-", pair, width) for pair in zip(elements(a), elements(b), strict=True)]
            return Tree("sqrt", (total([Tree("*", (x, x), width) for x in gaps]),), width)
        case "norm" | "sum" | "mean", (a,), [(size,)] if size <= _LONGEST_VECTOR:
            parts = [read(a, Element(i)) for i in range(size)]
            if name == "norm":
                return Tree("sqrt", (total([Tree("*", (x, x), width) for x in parts]),), width)
            mean = Tree("/", (total(parts), Tree(NUMBER, ref=size)), width)
            return mean if name == "mean" else mean.args[0]
    return None
