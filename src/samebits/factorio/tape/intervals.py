"""Bounds on a node that hold for every seed, found without evaluating it.

They are loose, but never wrong: an operation that is not understood here can give anything.
"""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from samebits.factorio.kernels.instructions import Op
from samebits.factorio.tape.graph import Node, in_order

# A corner gives at most 4.2 d (1 - d^2)^3, which peaks below 1, and there are four corners.
_MOST_NOISE = 4.0
# Far more than the rounding of one binary32 operation, relative and absolute.
_SLACK = 1e-6
# Well short of binary32's overflow.
_SAFELY_FINITE = 1e37
# A lake lies 75 tiles from its starting position.
_LAKE_REACH = 80.0
_FARTHEST_POSITION = 2.0**23


class Interval(NamedTuple):
    """A value lies from `low` to `high`, unless it is NaN."""

    low: float = -math.inf
    high: float = math.inf
    may_be_nan: bool = True

    @property
    def is_finite(self) -> bool:
        return not self.may_be_nan and self.low > -math.inf and self.high < math.inf


def _widened(values: Sequence[float]) -> Interval:
    low, high = min(values), max(values)
    if max(-low, high) > _SAFELY_FINITE:
        return Interval()
    return Interval(low - _SLACK * (1 + abs(low)), high + _SLACK * (1 + abs(high)), False)


def _by_corners(operation: Callable[[float, float], float]) -> Callable[..., Interval]:
    def bound(a: Interval, b: Interval) -> Interval:
        if not (a.is_finite and b.is_finite):
            return Interval()
        return _widened([operation(x, y) for x, y in product(a[:2], b[:2])])

    return bound


_add = _by_corners(lambda x, y: x + y)
_multiply = _by_corners(lambda x, y: x * y)


def _divide(a: Interval, b: Interval) -> Interval:
    return Interval() if b.low <= 0 <= b.high else _by_corners(lambda x, y: x / y)(a, b)


def _least(a: Interval, b: Interval) -> Interval:
    """If either is NaN, the result is `a`."""
    return Interval(
        min(a.low, b.low), a.high if b.may_be_nan else min(a.high, b.high), a.may_be_nan
    )


def _negated(a: Interval) -> Interval:
    return Interval(-a.high, -a.low, a.may_be_nan)


def _greatest(a: Interval, b: Interval) -> Interval:
    return _negated(_least(_negated(a), _negated(b)))


def _either(_: Interval, a: Interval, b: Interval) -> Interval:
    return Interval(min(a.low, b.low), max(a.high, b.high), a.may_be_nan or b.may_be_nan)


def _root(a: Interval) -> Interval:
    if not a.is_finite or a.high < 0:
        return Interval()
    return Interval(0, _widened([math.sqrt(a.high)]).high, a.low < 0)


def _octave(
    u: Interval, v: Interval, total: Interval, amplitude: Interval, *_: Interval
) -> Interval:
    if not (u.is_finite and v.is_finite):
        return Interval()
    return _add(total, _multiply(amplitude, Interval(-_MOST_NOISE, _MOST_NOISE, False)))


def _shifted(position: Interval, octave: Interval, scale: Interval) -> Interval:
    return _add(position, _divide(_multiply(octave, Interval(17, 18, False)), scale))


_BOUNDS: dict[Op, Callable[..., Interval]] = {
    Op.ADD: _add,
    Op.SUBTRACT: lambda a, b: _add(a, _negated(b)),
    Op.MULTIPLY: _multiply,
    Op.DIVIDE: _divide,
    Op.MIN: _least,
    Op.MAX: _greatest,
    Op.CLAMP: lambda a, low, high: _least(high, _greatest(low, a)),
    Op.IF: _either,
    Op.NEGATE: _negated,
    Op.ABS: lambda a: Interval(0, max(-a.low, a.high), a.may_be_nan),
    Op.SQRT: _root,
    Op.FLOOR: lambda a: _add(a, Interval(-1, 0, False)),
    Op.FROM_WORD: lambda *_: Interval(-(2.0**32), 2.0**32, False),
    Op.WORD_AS_SHARE: lambda _: Interval(0, 1, False),
    Op.LAKE: lambda _, start: _add(start, Interval(-_LAKE_REACH, _LAKE_REACH, False)),
    Op.OCTAVE: _octave,
    Op.OCTAVE_SHIFT: _shifted,
    Op.INPUT: lambda: Interval(-_FARTHEST_POSITION, _FARTHEST_POSITION, False),
    **dict.fromkeys((Op.LESS, Op.LESS_OR_EQUAL, Op.EQUAL), lambda a, b: Interval(0, 1, False)),
}


def intervals(roots: Sequence[Node]) -> list[Interval]:
    found: dict[Node, Interval] = {}
    for node in in_order(roots):
        operands = [found[operand] for operand in node.operands]
        if node.value is not None and not math.isnan(node.value):
            bound = Interval(node.value, node.value, False)
        else:
            bound = _BOUNDS[node.op](*operands) if node.op in _BOUNDS else Interval()
        found[node] = (
            bound._replace(low=max(bound.low, 0)) if _is_not_negative(node, found) else bound
        )
    return [found[root] for root in roots]


def _is_not_negative(node: Node, found: dict[Node, Interval]) -> bool:
    """A square, or a sum of such. A distance is their root, which must be known not to be NaN."""
    if node.op is Op.MULTIPLY:
        return node.operands[0] is node.operands[1]
    return node.op is Op.ADD and all(found[operand].low >= 0 for operand in node.operands)
