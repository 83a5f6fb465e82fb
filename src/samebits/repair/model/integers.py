"""Integer arithmetic as trees, on integers of any size.

Every operator is exact, so a language's fixed width must be spelled out: C's `a * b` on `int` is
`wrap(a * b)`. The `ref` of a `wrap` or `saturate` is its width in bits, negative if it is signed.
"""

import operator
from collections.abc import Callable, Iterator, Mapping

from samebits.repair.model.sites import Sites
from samebits.repair.model.trees import LEAF, LITERAL, NUMBER, Tree, walk

WRAP, SATURATE = "wrap", "saturate"
TO_DOUBLE = "double"
"""Rounds to 53 bits, as JavaScript does to every sum and product."""
CLAMPS = ("min", "max")
"""Also for `x < 0 ? 0 : x`. One whose second operand is a limit of some width is a saturation."""
DIVIDE_TOWARD_ZERO, REMAINDER_TOWARD_ZERO = "div_trunc", "rem_trunc"
_LONGEST_SHIFT = 4096
"""Far beyond any word. A candidate that shifts further would only exhaust the memory."""
SMALLEST_SCALED_CONSTANT = 16
"""A fixed-point constant is rounded from a fraction. A smaller number is a count, and meant."""


def _divide_toward_zero(a: int, b: int) -> int:
    return abs(a) // abs(b) if (a < 0) == (b < 0) else -(abs(a) // abs(b))


def _shift_left(a: int, count: int) -> int:
    if count > _LONGEST_SHIFT:
        raise OverflowError(f"a shift by {count} bits")
    return a << count


_OPERATORS: dict[str, Callable[..., int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
    DIVIDE_TOWARD_ZERO: _divide_toward_zero,
    REMAINDER_TOWARD_ZERO: lambda a, b: a - _divide_toward_zero(a, b) * b,
    "<<": _shift_left,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "neg": operator.neg,
    "~": operator.invert,
    "min": min,
    "max": max,
    TO_DOUBLE: lambda a: int(float(a)),
}


def limits(node: Tree) -> tuple[int, int]:
    """The least and greatest results of a `wrap` or `saturate`."""
    size = 1 << abs(int(node.ref))
    return (-size // 2, size // 2 - 1) if node.ref < 0 else (0, size - 1)


def type_name(node: Tree) -> str:
    return f"i{-int(node.ref)}" if node.ref < 0 else f"u{int(node.ref)}"


def integer_value(node: Tree, sites: Sites, leaves: Mapping[int, int]) -> int:
    """Raises ArithmeticError or ValueError where the port would."""
    if node.op == LEAF:
        return leaves[int(node.ref)]
    if node.op in (LITERAL, NUMBER):
        return int(sites.literals[int(node.ref)].value if node.op == LITERAL else node.ref)
    args = [integer_value(arg, sites, leaves) for arg in node.args]
    if node.op not in (WRAP, SATURATE):
        return _OPERATORS[node.op](*args)
    low, high = limits(node)
    return (
        (args[0] - low) % (high - low + 1) + low
        if node.op == WRAP
        else max(low, min(args[0], high))
    )


def scaled_products(tree: Tree) -> Iterator[list[Tree]]:
    """The leaves of each `a * b` whose low bits are then dropped, as in fixed-point arithmetic."""
    for scaling in (each for each in walk(tree) if each.op in (">>", "//", DIVIDE_TOWARD_ZERO)):
        for product in (each for each in walk(scaling.args[0]) if each.op == "*"):
            operands = (each.args[0] if each.op == WRAP else each for each in product.args)
            yield [each for each in operands if each.op == LEAF]
