"""What the original's integers may do that the port's do not.

One wrap covers four usual faults. On a result it is overflow. On a loaded byte it is sign or zero
extension. And on the left of `>>` it makes the shift arithmetic (signed) or logical (unsigned).
"""

from collections.abc import Callable, Iterator
from functools import partial

from samebits.repair.model.integers import DIVIDE_TOWARD_ZERO, REMAINDER_TOWARD_ZERO, SATURATE, WRAP
from samebits.repair.model.sites import Sites
from samebits.repair.model.trees import LEAF, LITERAL, NUMBER, ONE, Tree, transform, variants

_WRAPS = (-32, 32, -16, 16, -8, 8, -64, 64)
"""The likeliest first, since of those that the rows cannot tell apart the first is taken."""
_SATURATIONS = (-16, 8, -32, 16, -8)
_SMALLEST_SCALED_CONSTANT = 16
"""A fixed-point constant is rounded from a fraction. A smaller number is a count, and meant."""
_OTHER_DIVISION = {"//": DIVIDE_TOWARD_ZERO, "%": REMAINDER_TOWARD_ZERO}
_OTHER_DIVISION |= {other: op for op, other in _OTHER_DIVISION.items()}
_MAY_OVERFLOW = ("+", "-", "*", "<<", "neg", "~")


def integer_edits(tree: Tree, sites: Sites) -> Iterator[Tree]:
    """The trees with one edit fewer, one more, or one in place of another."""
    undone = list(with_an_edit_undone(tree))
    yield from undone
    for each in (tree, *undone):
        yield from variants(each, partial(_edits, sites))


def with_an_edit_undone(tree: Tree) -> Iterator[Tree]:
    def undo(node: Tree, _parent: Tree | None) -> Iterator[Tree]:
        if node.op in (WRAP, SATURATE) or is_one_off(node):
            yield node.args[0]

    return variants(tree, undo)


def is_one_off(node: Tree) -> bool:
    return node.op in ("+", "-") and node.args[1] == ONE


def integer_habits() -> Iterator[Callable[[Tree], Tree]]:
    """What the original's language does to all its integers alike."""
    yield partial(transform, change=_truncating)
    for bits in _WRAPS[:4] + _WRAPS[-2:]:
        yield partial(transform, change=partial(_overflowing, bits))


def _truncating(node: Tree) -> Tree:
    return node._replace(op=_OTHER_DIVISION[node.op]) if node.op in ("//", "%") else node


def _overflowing(bits: int, node: Tree) -> Tree:
    return Tree(WRAP, (node,), ref=bits) if node.op in _MAY_OVERFLOW else node


def _edits(sites: Sites, node: Tree, parent: Tree | None) -> Iterator[Tree]:
    if node.op in _OTHER_DIVISION:
        yield node._replace(op=_OTHER_DIVISION[node.op])
    if node.op == ">>" and 0 < (count := sites.constant(node.args[1]) or 0) < 64:
        yield Tree(DIVIDE_TOWARD_ZERO, (node.args[0], Tree(NUMBER, ref=1 << int(count))))
    if parent and parent.op in ("*", "+", "-", "//") and not is_one_off(parent):
        is_named = node.op == LEAF and sites.leaves[int(node.ref)].is_constant
        is_scaled = (
            node.op == LITERAL and abs(sites.constant(node) or 0) >= _SMALLEST_SCALED_CONSTANT
        )
        if is_named or is_scaled:
            yield from (Tree(op, (node, ONE)) for op in "+-")
    if node.op not in (LITERAL, NUMBER, WRAP):
        yield from (Tree(WRAP, (node,), ref=bits) for bits in _WRAPS)
    if parent is None:
        yield from (Tree(SATURATE, (node,), ref=bits) for bits in _SATURATIONS)
