"""Look at the solids near a short sweep first, to make the walk through the tree short or needless.

The engine's answer depends on its tree: which solids it reaches, and in which order. But a solid
that the sweep does not touch changes nothing wherever it is met. So the survey finds the solids
that are touched, through an index that needs no tree. If there are none, the trace is clear.
Otherwise the walk visits only the branches that hold them, and stops at the earliest hit possible.

The index cuts each axis into slabs, and keeps two sets of solids for each slab: those that begin
in or before it, and those that end in or after it. Six sets intersect to the solids near a box.
"""

from typing import NamedTuple

import numpy as np

from samebits.bsp.lanes import intersect
from samebits.bsp.records import (
    BITS,
    SET_WORDS,
    SLABS,
    SOLID,
    Record,
    item,
    lowest_bit,
    stack_table,
)
from samebits.bsp.solids import NOTHING, Sweep, apart, meet_brush, meet_patch, xyz
from samebits.bsp.vectors import ONE, ZERO, Real, i64, inlined, subtract

# Past this length the tree, which stops at the first wall, has less to look at than the index.
_LONGEST_SURVEYED = 256
_LAST_SLAB = np.float32(SLABS - 1)
_ANY_LEAF = (1 << 31) - 1
_BIT = np.uint64(1)

_nearby = stack_table(BITS, SET_WORDS)


class Survey(NamedTuple):
    touched: np.uint64
    """Bit n is set if a touched solid's number is n modulo 64."""
    first_leaf: int
    last_leaf: int
    earliest: Real
    """The walk can stop at this fraction."""


@inlined
def solid_bit(number: int) -> np.uint64:
    return _BIT << np.uint64(number & 63)


@inlined
def everything() -> Survey:
    return Survey(~np.uint64(0), i64(0), i64(_ANY_LEAF), ZERO)


@inlined
def _slab_set(world: Record, family: int, offset: Real, scale: Real) -> int:
    position = offset * scale
    slab = np.int64(position if position < _LAST_SLAB else _LAST_SLAB) if position > 0 else 0
    address: int = world.slabs + (family * SLABS + slab) * world.slab_bytes
    return address


@inlined
def survey(world: Record, sweep: Sweep) -> Survey:
    lowest, highest = sweep.lowest, sweep.highest
    size = abs(highest[0] - lowest[0]) + abs(highest[1] - lowest[1]) + abs(highest[2] - lowest[2])
    if sweep.is_point or not size < 3 * _LONGEST_SURVEYED:
        return everything()
    scale, origin = xyz(world.slab_scale), xyz(world.slab_origin)
    high, low = subtract(highest, origin), subtract(lowest, origin)
    # A literal argument would compile `_slab_set` once for each value.
    x, y, z = i64(0), i64(2), i64(4)
    sets = (
        _slab_set(world, x, high[0], scale[0]),
        _slab_set(world, x + 1, low[0], scale[0]),
        _slab_set(world, y, high[1], scale[1]),
        _slab_set(world, y + 1, low[1], scale[1]),
        _slab_set(world, z, high[2], scale[2]),
        _slab_set(world, z + 1, low[2], scale[2]),
    )
    touched, first_leaf, last_leaf, earliest = np.uint64(0), _ANY_LEAF, 0, ONE
    nearby = _nearby()
    for offset in range(0, np.int64(world.slab_bytes), 8 * SET_WORDS):
        words = intersect(sets, offset, nearby)
        while words:
            word = lowest_bit(words)
            words &= words - 1
            near = item(nearby, BITS, word).value
            while near:
                number = 8 * offset + 64 * word + lowest_bit(near)
                near &= near - _BIT
                solid = item(world.solids, SOLID, number)
                fraction = _first_touch(world, solid, number < world.brush_count, sweep)
                if fraction < 1:
                    touched |= solid_bit(number)
                    first_leaf = solid.first_leaf if solid.first_leaf < first_leaf else first_leaf
                    last_leaf = solid.last_leaf if solid.last_leaf > last_leaf else last_leaf
                    earliest = fraction if fraction < earliest else earliest
    return Survey(touched, first_leaf, last_leaf, earliest)


@inlined
def _first_touch(world: Record, solid: Record, is_brush: bool, sweep: Sweep) -> Real:
    if not solid.contents & sweep.mask or apart(solid.near, sweep.lowest, sweep.highest):
        return NOTHING
    if is_brush:
        fraction, _, starts_inside, _ = meet_brush(world, solid, sweep)
        return ZERO if starts_inside else fraction
    return meet_patch(world, solid, sweep, ONE)[0]
