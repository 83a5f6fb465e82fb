"""The two questions that a game asks of its map: a trace, and the contents at a point.

`trace_trap` and `contents_trap` take the address of a WORLD record and then the arguments of the
game's traps, so compiled bytecode can call them as C functions.
"""

import numpy as np

from samebits.bsp.records import (
    LEAF,
    NODE,
    QUERY,
    SIDE,
    SOLID,
    TRACE,
    VECTOR,
    WORD,
    WORLD,
    Record,
    call_at,
    item,
    keep_branch,
    offset_of,
)
from samebits.bsp.solids import Sweep, apart, xyz
from samebits.bsp.survey import everything, survey
from samebits.bsp.vectors import (
    HALF,
    ONE,
    ZERO,
    Vector,
    add,
    between,
    dot,
    i64,
    inlined,
    scale,
    store,
    subtract,
)
from samebits.bsp.walks import height_over, walk_at_rest, walk_moving
from samebits.support.kernels import kernel

WORLD_ENTITY, NO_ENTITY = 1022, 1023
_MINS, _MAXS, _END = (offset_of(QUERY, name) for name in ("mins", "maxs", "end"))
_QUERY_BYTES, _TRACE_BYTES = QUERY.itemsize, TRACE.itemsize


@inlined
def _vector_at(address: int) -> Vector:
    return xyz(item(address, VECTOR, 0)) if address else (ZERO, ZERO, ZERO)


@inlined
def _centred(start: Vector, end: Vector, mins: Vector, maxs: Vector, mask: int) -> Sweep:
    centre = scale(add(mins, maxs), HALF)
    low, high = subtract(mins, centre), subtract(maxs, centre)
    a, b = add(start, centre), add(end, centre)
    x, y, z = a[0] < b[0], a[1] < b[1], a[2] < b[2]
    lowest = add((a[0] if x else b[0], a[1] if y else b[1], a[2] if z else b[2]), low)
    highest = add((b[0] if x else a[0], b[1] if y else a[1], b[2] if z else a[2]), high)
    is_point = (low[0] == 0) & (low[1] == 0) & (low[2] == 0)
    is_inverted = bool((low[0] > 0) | (low[1] > 0) | (low[2] > 0))
    return Sweep(a, b, low, high, lowest, highest, np.int32(mask), is_point, is_inverted)


@kernel(_nrt=False)
def trace_trap(
    world_at: int, trace_at: int, start_at: int, mins_at: int, maxs_at: int, end_at: int, mask: int
) -> int:
    """Write a trace_t. A null `mins_at` or `maxs_at` means zeros."""
    world, trace = item(world_at, WORLD, 0), item(trace_at, TRACE, 0)
    start, end = _vector_at(start_at), _vector_at(end_at)
    sweep = _centred(start, end, _vector_at(mins_at), _vector_at(maxs_at), mask)
    for word in range(_TRACE_BYTES // 4):
        item(trace_at, WORD, word).value = 0
    trace.fraction = ONE
    root = i64(world.root)
    if (start[0] == end[0]) & (start[1] == end[1]) & (start[2] == end[2]):
        walk_at_rest(world, root, sweep, trace)
    else:
        seen = survey(world, sweep) if root == 0 else everything()
        if seen.touched:
            walk_moving(world, root, sweep, seen, trace)
    is_clear = trace.fraction == 1
    store(trace.end, end if is_clear else between(start, end, trace.fraction))
    trace.entity = NO_ENTITY if is_clear else WORLD_ENTITY
    return 0


@kernel(_nrt=False)
def contents_trap(world_at: int, point_at: int) -> int:
    world, point = item(world_at, WORLD, 0), _vector_at(point_at)
    at = world.root
    while at >= 0:
        node = item(world.nodes, NODE, at)
        if height_over(node, point) < 0:
            keep_branch()
            at = node.back
        else:
            at = node.front
    leaf = item(world.leaves, LEAF, ~at)
    contents = 0
    for position in range(leaf.first, leaf.end):
        member = item(world.members, WORD, position).value
        solid = item(world.solids, SOLID, member)
        if member < world.brush_count and _holds(world, solid, point):
            contents |= solid.contents
    return contents & 0xFFFF_FFFF


@inlined
def _holds(world: Record, brush: Record, point: Vector) -> bool:
    if apart(brush.near, point, point):
        return False
    for number in range(brush.first, brush.end):
        plane = item(world.sides, SIDE, number).plane
        if dot(point, xyz(plane.normal)) > plane.distance:
            return False
    return True


@kernel(_nrt=False)
def trace_each(trace: int, world_at: int, queries_at: int, traces_at: int, count: int) -> None:
    """Call `trace`, the address of `trace_trap`, for each QUERY."""
    for index in range(count):
        at, mask = queries_at + index * _QUERY_BYTES, item(queries_at, QUERY, index).mask
        result_at = traces_at + index * _TRACE_BYTES
        call_at(trace, (world_at, result_at, at, at + _MINS, at + _MAXS, at + _END, np.int64(mask)))
