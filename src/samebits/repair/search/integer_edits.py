"""What the original's integers may do that the port's do not.

One wrap covers four usual faults. On a result it is overflow. On a loaded byte it is sign or zero
extension. And on the left of `>>` it makes the shift arithmetic (signed) or logical (unsigned).

A wrap, a saturation and JavaScript's rounding of a product are all *narrowings*: what happens to a
value that is too large. An edit adds one, takes one away, or puts one in the place of another.
"""

from collections.abc import Callable, Iterator
from functools import partial

from samebits.repair.model.integers import (
    CLAMPS,
    DIVIDE_TOWARD_ZERO,
    REMAINDER_TOWARD_ZERO,
    SATURATE,
    SMALLEST_SCALED_CONSTANT,
    TO_DOUBLE,
    WRAP,
)
from samebits.repair.model.sites import Formula, Sites
from samebits.repair.model.trees import LEAF, LITERAL, NUMBER, ONE, Tree, transform, variants

_WRAPS = (-32, 32, -16, 16, -8, 8, -64, 64)
"""The likeliest first, since of those that the rows cannot tell apart the first is taken."""
_SATURATIONS = (-16, 8, -32, 16, -8, 32)
_LIMITS = {0} | {limit for bits in (7, 8, 15, 16, 31, 32) for limit in (2**bits - 1, -(2**bits))}
"""A clamp to any other number is the game's own logic."""
_MASKS: dict[float | None, int] = {0xFF: 8, 0xFFFF: 16}
"""How a language without bytes and shorts narrows to them."""
_SMALLEST_BIAS = 127
"""Added before a shift, to round. To change a smaller term by one would be to add a term."""
_OTHER_DIVISION = {"//": DIVIDE_TOWARD_ZERO, "%": REMAINDER_TOWARD_ZERO}
_OTHER_DIVISION |= {other: op for op, other in _OTHER_DIVISION.items()}
_MAY_OVERFLOW = ("+", "-", "*", "<<", "neg", "~")
_NARROWINGS = (WRAP, SATURATE, TO_DOUBLE)
Habit = Callable[[Tree], Tree]


def integer_edits(formula: Formula, tree: Tree, sites: Sites) -> Iterator[Tree]:
    """The trees that differ by one edit, or by one habit, the likeliest first."""
    yield formula.tree
    if formula.counts_draws or formula.is_factor:
        yield from (Tree(op, (formula.tree, ONE)) for op in "+-")
    yield from variants(tree, partial(_edits, sites))
    yield from (habit(tree) for habit in integer_habits())
    yield from variants(tree, partial(_saturations, sites))


def with_an_edit_undone(tree: Tree, written: Tree) -> Iterator[Tree]:
    """The innermost first, so that one wrap of the whole result is what remains of many."""
    pairs: list[tuple[Tree, Tree]] = []
    own: list[Tree] = []
    are_narrowings = tree.op in _NARROWINGS and written.op in _NARROWINGS
    is_alike = are_narrowings or written.op in (tree.op, _OTHER_DIVISION.get(tree.op))
    if is_alike and is_one_off(tree) == is_one_off(written):
        pairs, own = list(zip(tree.args, written.args, strict=True)), [written.over(*tree.args)]
    elif tree.op in _NARROWINGS or is_one_off(tree):
        pairs, own = [(tree.args[0], written)], [tree.args[0]]
    for place, pair in enumerate(pairs):
        for other in with_an_edit_undone(*pair) if pair[0] != pair[1] else ():
            yield tree.over(*tree.args[:place], other, *tree.args[place + 1 :])
    yield from (each for each in (*own, written) if each != tree)


def is_one_off(node: Tree) -> bool:
    return node.op in ("+", "-") and node.args[1] == ONE


def integer_habits() -> Iterator[Habit]:
    """What the original's language, or one declared type, does to many integers alike."""
    for divisions in (("//", "%"), (DIVIDE_TOWARD_ZERO, REMAINDER_TOWARD_ZERO)):
        yield partial(transform, change=partial(_other_division, divisions))
    for bits in _WRAPS[:4] + _WRAPS[-2:]:
        yield partial(transform, change=partial(_overflowing, bits))
        yield partial(transform, change=partial(_retyped, bits))


def with_32_bits(tree: Tree) -> Tree:
    """With each of a script's rounded sums and products wrapped instead."""
    return transform(tree, lambda n: Tree(WRAP, n.args, ref=-32) if n.op == TO_DOUBLE else n)


def _other_division(divisions: tuple[str, str], node: Tree) -> Tree:
    return node._replace(op=_OTHER_DIVISION[node.op]) if node.op in divisions else node


def _overflowing(bits: int, node: Tree) -> Tree:
    """For a port whose integers have no width."""
    if node.op in _NARROWINGS and node.args[0].op == WRAP:
        return node.args[0] if node.op == TO_DOUBLE else node.over(node.args[0].args[0])
    return Tree(WRAP, (node,), ref=bits) if node.op in _MAY_OVERFLOW else node


def _retyped(bits: int, node: Tree) -> Tree:
    """For a port whose integers have another. A cast to a byte or a short is meant."""
    return node._replace(ref=bits) if node.op == WRAP and abs(node.ref) >= 32 else node


def _without_narrowing(node: Tree, sites: Sites) -> Tree:
    if node.op in _NARROWINGS:
        return node.args[0]
    if node.op in CLAMPS:
        for value, limit in (node.args, node.args[::-1]):
            if sites.constant(limit) in _LIMITS:
                return _without_narrowing(value, sites) if value.op in CLAMPS else value
    return node


def _edits(sites: Sites, node: Tree, parent: Tree | None) -> Iterator[Tree]:
    if node.op in _OTHER_DIVISION:
        yield node._replace(op=_OTHER_DIVISION[node.op])
    if node.op == ">>" and 0 < (count := sites.constant(node.args[1]) or 0) < 64:
        yield Tree(DIVIDE_TOWARD_ZERO, (node.args[0], Tree(NUMBER, ref=1 << int(count))))
    match node:
        case Tree("neg", (Tree("//", (Tree("neg", (dividend,)), divisor)),)):
            yield Tree("//", (dividend, divisor))  # It truncated a negative quotient by hand.
    if is_one_off(node):
        yield node.args[0]
    elif _may_be_one_off(node, parent, sites):
        yield from (Tree(op, (node, ONE)) for op in "+-")
    bare = _without_narrowing(node, sites)
    if node.op in _NARROWINGS or (bare is not node and parent and parent.op == WRAP):
        yield bare
    # A port's `& 0xFF` of a loaded byte and its cast are both narrowings, and may be stacked.
    if bare.op not in (LITERAL, NUMBER) and not (bare is node and parent and parent.op == WRAP):
        yield from (Tree(WRAP, (bare,), ref=bits) for bits in _WRAPS)
    if node.op == WRAP:
        yield from (Tree(WRAP, (node,), ref=bits) for bits in _WRAPS if abs(bits) > abs(node.ref))


def _may_be_one_off(node: Tree, parent: Tree | None, sites: Sites) -> bool:
    scales = ("*", "+", "-", "//", DIVIDE_TOWARD_ZERO, WRAP)
    if not parent or parent.op not in scales or is_one_off(parent):
        return False
    if node.op == LEAF:
        return sites.leaves[int(node.ref)].is_constant
    smallest = _SMALLEST_BIAS if parent.op in ("+", "-") else SMALLEST_SCALED_CONSTANT
    return node.op == LITERAL and abs(sites.constant(node) or 0) >= smallest


def _saturations(sites: Sites, node: Tree, parent: Tree | None) -> Iterator[Tree]:
    """Where a value is stored or narrowed. Anywhere else it would be a branch of the game's."""
    if parent is None or node.op in _NARROWINGS:
        bare = _without_narrowing(node, sites)
        yield from (Tree(SATURATE, (bare,), ref=bits) for bits in _SATURATIONS)
    if node.op == "&" and (bits := _MASKS.get(sites.constant(node.args[1]))):
        yield Tree(SATURATE, node.args[:1], ref=bits)
