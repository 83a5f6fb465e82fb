"""Walks through the tree. They meet solids in the engine's order, because the first wins a tie.

A brush that lies in several leaves is tested in each. That changes nothing, since only a strictly
earlier hit replaces another, and it spares the walk any memory that threads would have to share.
"""

import numpy as np

from samebits.bsp.lumps import MAX_TREE_DEPTH
from samebits.bsp.records import (
    GAP,
    LEAF,
    NODE,
    PIECE,
    REAL,
    SIDE,
    SLANTED,
    SOLID,
    VECTOR,
    WORD,
    Record,
    item,
    keep_branch,
    stack_table,
)
from samebits.bsp.solids import (
    Sweep,
    apart,
    meet_brush,
    meet_patch,
    rests_in_brush,
    rests_in_patch,
    xyz,
)
from samebits.bsp.survey import Survey, solid_bit
from samebits.bsp.vectors import ONE, ZERO, Real, Vector, add, between, dot, inlined, inner, store

# The engine does not work out how far a box reaches across a slanted plane.
_SLANTED_REACH = np.float32(2048)
_MOST_LEAVES_AT_REST = 1024
"""The engine lists only this many leaves for a box at rest."""

_piece_stack = stack_table(PIECE, MAX_TREE_DEPTH + 1)
_rows = stack_table(VECTOR, 3)


@inlined
def _component(point: Vector, axis: int) -> Real:
    return point[0] if axis == 0 else point[1] if axis == 1 else point[2]


@inlined
def height_over(node: Record, point: Vector) -> Real:
    across = (
        dot(xyz(node.plane.normal), point) if node.type == SLANTED else _component(point, node.type)
    )
    height: Real = across - node.plane.distance
    return height


@inlined
def _clamp(part: Real) -> Real:
    narrow = np.float32(part)
    return ZERO if narrow < 0 else ONE if narrow > 1 else narrow


@inlined
def _split(before: Real, after: Real, reach: Real) -> tuple[Real, Real]:
    """The parts of a piece at which the box leaves the near side, and enters the far side."""
    rate = ONE / (before - after)
    if before < after:
        return _clamp((before - reach + GAP) * rate), _clamp((before + reach + GAP) * rate)
    if before > after:
        return _clamp((before + reach + GAP) * rate), _clamp((before - reach - GAP) * rate)
    return ONE, ZERO


@inlined
def _matters(world: Record, child: int, seen: Survey) -> bool:
    if child < 0:
        return (seen.first_leaf <= ~child) & (~child <= seen.last_leaf)
    node = item(world.nodes, NODE, child)
    return bool((seen.first_leaf <= node.last_leaf) & (node.first_leaf <= seen.last_leaf))


@inlined
def _descend(world: Record, at: int, rows: int) -> int:
    """Follow axial nodes that have the whole piece on one side, as most do.

    `rows` has three VECTORs: the piece's start, its end, and the box's reach plus one.
    """
    while at >= 0:
        node = item(world.nodes, NODE, at)
        if node.type == SLANTED:
            break
        before = item(rows, REAL, node.type).value - node.plane.distance
        after = item(rows, REAL, 3 + node.type).value - node.plane.distance
        clearance = item(rows, REAL, 6 + node.type).value
        if before >= clearance and after >= clearance:
            keep_branch()
            at = node.front
        elif before < -clearance and after < -clearance:
            at = node.back
        else:
            break
    return at


@inlined
def walk_moving(world: Record, at: int, sweep: Sweep, seen: Survey, trace: Record) -> None:
    stack, waiting, rows = _piece_stack(), 0, _rows()
    start, end, reaches = item(rows, VECTOR, 0), item(rows, VECTOR, 1), (ZERO, ZERO, ZERO)
    if not sweep.is_point:
        reaches = sweep.high
    store(start, sweep.start)
    store(end, sweep.end)
    store(item(rows, VECTOR, 2), add(reaches, (ONE, ONE, ONE)))
    slanted_reach, begins, ends = ZERO if sweep.is_point else _SLANTED_REACH, ZERO, ONE
    while True:
        at = _descend(world, at, rows)
        if at >= 0:
            node, a, b = item(world.nodes, NODE, at), xyz(start), xyz(end)
            before, after = height_over(node, a), height_over(node, b)
            reach = slanted_reach if node.type == SLANTED else _component(reaches, node.type)
            in_front = (before >= reach + ONE) & (after >= reach + ONE)
            if in_front | ((before < -reach - ONE) & (after < -reach - ONE)):
                at = node.front if in_front else node.back
                continue
            near, far = (node.back, node.front) if before < after else (node.front, node.back)
            near_part, far_part = _split(before, after, reach)
            if _matters(world, far, seen):
                piece = item(stack, PIECE, waiting)
                piece.node, piece.begins, piece.ends = (
                    far,
                    begins + (ends - begins) * far_part,
                    ends,
                )
                store(piece.start, between(a, b, far_part))
                store(piece.end, b)
                waiting += 1
            if _matters(world, near, seen):
                at, ends = near, begins + (ends - begins) * near_part
                store(end, between(a, b, near_part))
                continue
        else:
            _sweep_leaf(world, ~at, sweep, seen, trace)
            if 0 < trace.fraction <= seen.earliest:
                return
        while waiting and trace.fraction <= item(stack, PIECE, waiting - 1).begins:
            waiting -= 1
        if not waiting:
            return
        waiting -= 1
        piece = item(stack, PIECE, waiting)
        at, begins, ends = piece.node, piece.begins, piece.ends
        store(start, xyz(piece.start))
        store(end, xyz(piece.end))


@inlined
def _sweep_leaf(world: Record, number: int, sweep: Sweep, seen: Survey, trace: Record) -> None:
    leaf = item(world.leaves, LEAF, number)
    for position in range(leaf.first, leaf.end):
        member = item(world.members, WORD, position).value
        if not seen.touched & solid_bit(member):
            continue
        solid = item(world.solids, SOLID, member)
        if not solid.contents & sweep.mask or apart(solid.near, sweep.lowest, sweep.highest):
            continue
        if member < world.brush_count:
            _sweep_brush(world, solid, sweep, trace)
        else:
            _sweep_patch(world, solid, sweep, trace)
        if trace.fraction <= seen.earliest:
            return


@inlined
def _sweep_brush(world: Record, brush: Record, sweep: Sweep, trace: Record) -> None:
    fraction, entered, starts_inside, ends_inside = meet_brush(world, brush, sweep)
    if starts_inside:
        trace.start_solid = 1
        if ends_inside:
            _be_stuck(trace, brush)
    elif fraction < trace.fraction:
        side = item(world.sides, SIDE, entered)
        store(trace.plane.normal, xyz(side.plane.normal))
        trace.plane.distance, trace.plane_type = side.plane.distance, side.type
        trace.fraction, trace.surface_flags, trace.contents = fraction, side.flags, brush.contents


@inlined
def _sweep_patch(world: Record, patch: Record, sweep: Sweep, trace: Record) -> None:
    """A patch leaves the plane's type as an earlier brush set it."""
    fraction, normal, distance, found = meet_patch(world, patch, sweep, trace.fraction)
    if found:
        if fraction < trace.fraction:
            trace.surface_flags, trace.contents = patch.flags, patch.contents
        store(trace.plane.normal, normal)
        trace.fraction, trace.plane.distance = fraction, distance


@inlined
def _be_stuck(trace: Record, solid: Record) -> None:
    trace.all_solid, trace.start_solid = 1, 1
    trace.fraction, trace.contents = ZERO, solid.contents


@inlined
def _sides_reached(node: Record, low: Vector, high: Vector) -> tuple[bool, bool]:
    """Whether the box from `low` to `high` reaches the front of a node, and whether the back."""
    normal, distance = xyz(node.plane.normal), node.plane.distance
    if node.type != SLANTED:
        only_front = distance <= _component(low, node.type)
        return only_front or not distance >= _component(high, node.type), not only_front
    top = bottom = ZERO
    for axis in range(3):
        rising = not normal[axis] < 0
        top += normal[axis] * (high[axis] if rising else low[axis])
        bottom += normal[axis] * (low[axis] if rising else high[axis])
    front, back = top >= distance, bottom < distance
    return front or not back, back or not front


@inner
def walk_at_rest(world: Record, at: int, sweep: Sweep, trace: Record) -> None:
    stack, waiting = _piece_stack(), 0
    low = sweep.lowest[0] - ONE, sweep.lowest[1] - ONE, sweep.lowest[2] - ONE
    high = sweep.highest[0] + ONE, sweep.highest[1] + ONE, sweep.highest[2] + ONE
    for _ in range(_MOST_LEAVES_AT_REST):
        while at >= 0:
            node = item(world.nodes, NODE, at)
            front, back = _sides_reached(node, low, high)
            if front and back:
                item(stack, PIECE, waiting).node = node.back
                waiting += 1
            at = node.front if front else node.back
        leaf = item(world.leaves, LEAF, ~at)
        for position in range(leaf.first, leaf.end):
            member = item(world.members, WORD, position).value
            solid = item(world.solids, SOLID, member)
            if solid.contents & sweep.mask and (
                rests_in_brush(world, solid, sweep)
                if member < world.brush_count
                else rests_in_patch(world, solid, sweep)
            ):
                _be_stuck(trace, solid)
                return
        if not waiting:
            return
        waiting -= 1
        at = item(stack, PIECE, waiting).node
