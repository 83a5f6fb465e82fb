"""Cheap nodes that lie below and above a costly one, at every position and for every seed.

`min(a, b)` is at most `a`, whatever `b` is. So where `b` holds most of the noise, it can be left
out: it is replaced by the fixed interval that holds it, and all that follows from it is worked out
twice, for the low end and for the high. On Nauvis this leaves the starting lake's four octaves out
of the 26 that decide about water.

Rounding keeps order, so the two ends need no slack. A NaN would break that order, so an operation
is followed only if `intervals` shows that it never meets one.
"""

from collections.abc import Iterator

import numpy as np

from samebits.factorio.kernels.instructions import Op
from samebits.factorio.tape.graph import Node, in_order
from samebits.factorio.tape.intervals import intervals

Ends = tuple[Node, Node]

# An enclosure only ever rejects seeds, so it must spare at least this share of the octaves.
_LEAST_SAVING = 0.5
_RISING = (Op.ADD, Op.MIN, Op.MAX, Op.CLAMP, Op.FLOOR)


def cheap_enclosure(root: Node) -> Ends | None:
    """The one with the fewest octaves, if leaving out some operand spares enough of them."""
    found = filter(None, (enclosure(root, operand) for operand in _costly_operands(root)))
    best = min(found, key=_octave_count, default=None)
    is_cheap = best and _octave_count(best) <= _octave_count((root, root)) * (1 - _LEAST_SAVING)
    return best if is_cheap else None


def _octave_count(ends: Ends) -> int:
    return sum(node.op is Op.OCTAVE for node in in_order(ends))


def _costly_operands(root: Node) -> Iterator[Node]:
    """Those of a `min` or `max` that hold most of the octaves, while the other holds some."""
    octaves: dict[Node, frozenset[Node]] = {}
    for node in in_order([root]):
        own = frozenset([node] if node.op is Op.OCTAVE else [])
        octaves[node] = own.union(*(octaves[operand] for operand in node.operands))
    enough = max(_LEAST_SAVING * len(octaves[root]), 1)
    for node in octaves:
        if node.op in (Op.MIN, Op.MAX):
            for left_out, kept in (node.operands, node.operands[::-1]):
                if octaves[kept] and len(octaves[left_out] - octaves[kept]) >= enough:
                    yield left_out


def enclosure(root: Node, left_out: Node) -> Ends | None:
    """Nodes that do not need `left_out`, with low <= root <= high. None if we cannot tell."""
    nodes = list(in_order([root]))
    fixed = dict(zip(nodes, intervals(nodes), strict=True))
    if not fixed[left_out].is_finite:
        return None
    # Rounding a bound cannot carry it past a binary32 value that it bounds.
    low, high = (root.graph.term(float(np.float32(end))) for end in fixed[left_out][:2])
    ends = {left_out: (low, high)}
    for node in nodes:
        if node is not left_out and any(operand in ends for operand in node.operands):
            if any(fixed[each].may_be_nan for each in (node, *node.operands)):
                return None
            result = _ends_of(node, [ends.get(each, (each, each)) for each in node.operands])
            if result is None:
                return None
            ends[node] = result
    return ends[root]


def _ends_of(node: Node, operands: list[Ends]) -> Ends | None:
    apply, op = node.graph.apply, node.op
    lows, highs = zip(*operands, strict=True)
    if op in _RISING:
        return apply(op, *lows), apply(op, *highs)
    if op is Op.NEGATE:
        return -highs[0], -lows[0]
    if op is Op.SUBTRACT:
        return lows[0] - highs[1], highs[0] - lows[1]
    if op in (Op.LESS, Op.LESS_OR_EQUAL):
        return apply(op, highs[0], lows[1]), apply(op, lows[0], highs[1])
    if op in (Op.MULTIPLY, Op.DIVIDE) and (factor := node.operands[1].value):
        low, high = apply(op, lows[0], lows[1]), apply(op, highs[0], highs[1])
        return (low, high) if factor > 0 else (high, low)
    if op is Op.IF:
        surely, possibly = operands[0]
        return (
            surely.choose(lows[1], possibly.choose(apply(Op.MIN, *lows[1:]), lows[2])),
            surely.choose(highs[1], possibly.choose(apply(Op.MAX, *highs[1:]), highs[2])),
        )
    return None
