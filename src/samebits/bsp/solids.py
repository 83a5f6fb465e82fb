"""Where a moving box first meets one brush or one patch, and whether a box at rest is in it."""

from typing import NamedTuple

import numpy as np

from samebits.bsp.lanes import side_heights
from samebits.bsp.records import (
    BUNDLE_BYTES,
    FACE,
    FACET,
    GAP,
    LANES,
    REAL,
    SIDE,
    Record,
    item,
    lowest_bit,
    stack_table,
)
from samebits.bsp.vectors import ONE, ZERO, Real, Vector, dot, inlined, inner, scale

NOTHING = np.float32(2)
"""The fraction of a miss: later than any hit."""
_NEVER = np.float32(np.inf)
"""The fraction at which a point passes a plane that it moves along, or away from."""
_AXIAL_SIDES = 6

_heights = stack_table(REAL, 2 * LANES)


class Sweep(NamedTuple):
    """A box from `low` to `high`, centred on a point that moves from `start` to `end`."""

    start: Vector
    end: Vector
    low: Vector
    high: Vector
    lowest: Vector
    """With `highest`, the corners of all the space that the box passes through."""
    highest: Vector
    mask: np.int32
    is_point: bool
    is_inverted: bool
    """A box that is inside out reaches facets beyond their bounds."""


@inlined
def xyz(record: Record) -> Vector:
    return record.x, record.y, record.z


@inlined
def apart(box: Record, lowest: Vector, highest: Vector) -> bool:
    low, high = box.low, box.high
    is_below = (highest[0] < low.x) | (highest[1] < low.y) | (highest[2] < low.z)
    is_apart: bool = is_below | (lowest[0] > high.x) | (lowest[1] > high.y) | (lowest[2] > high.z)
    return is_apart


@inlined
def _depth(sweep: Sweep, normal: Vector) -> Real:
    """The height, along `normal`, of the box's corner that is lowest along it."""
    x = sweep.high[0] if normal[0] < 0 else sweep.low[0]
    y = sweep.high[1] if normal[1] < 0 else sweep.low[1]
    z = sweep.high[2] if normal[2] < 0 else sweep.low[2]
    return dot((x, y, z), normal)


@inlined
def _narrow(before: Real, after: Real, entry: Real, leave: Real) -> tuple[Real, Real]:
    """Shrink the part of the move that is behind every plane so far, given one more's heights."""
    if before <= 0 and after <= 0:
        return entry, leave
    if before > after:
        fraction = np.float32((before - GAP) / (before - after))
        fraction = ZERO if fraction < 0 else fraction
        return fraction if fraction > entry else entry, leave
    fraction = np.float32((before + GAP) / (before - after))
    return entry, fraction if fraction < leave else leave


@inlined
def meet_brush(world: Record, brush: Record, sweep: Sweep) -> tuple[Real, int, bool, bool]:
    """The fraction at entry, the side entered, and whether the start and the end are inside."""
    heights, corners = _heights(), (sweep.start, sweep.end, sweep.low, sweep.high)
    bundle = world.bundles + brush.first_bundle * BUNDLE_BYTES
    entry, leave, entered, starts_out, ends_out = -ONE, ONE, 0, 0, 0
    first = np.int64(brush.first)
    while first < brush.end:
        stays, starts, ends = side_heights(bundle, corners, np.float32(GAP), heights)
        if stays:
            return NOTHING, 0, False, False
        starts_out, ends_out, crossed = starts_out | starts, ends_out | ends, starts | ends
        while crossed:
            lane = lowest_bit(crossed)
            crossed &= crossed - 1
            before, after = item(heights, REAL, lane), item(heights, REAL, LANES + lane)
            later, leave = _narrow(before.value, after.value, entry, leave)
            if later > entry:
                entry, entered = later, first + lane
        first, bundle = first + LANES, bundle + BUNDLE_BYTES
    hit = (entry > -ONE) & (entry < leave) & (starts_out != 0)
    return entry if hit else NOTHING, entered, starts_out == 0, ends_out == 0


@inlined
def rests_in_brush(world: Record, brush: Record, sweep: Sweep) -> bool:
    if apart(brush.box, sweep.lowest, sweep.highest):
        return False
    for number in range(brush.first + _AXIAL_SIDES, brush.end):
        plane = item(world.sides, SIDE, number).plane
        if (
            dot(sweep.start, xyz(plane.normal))
            - (plane.distance - _depth(sweep, xyz(plane.normal)))
            > 0
        ):
            return False
    return True


@inlined
def pushed_face(world: Record, number: int, is_surface: bool, sweep: Sweep) -> tuple[Vector, Real]:
    """A facet's plane, facing outwards and moved out by the box."""
    face = item(world.faces, FACE, number)
    plane, facing = face.plane, face.facing
    depth = _depth(sweep, xyz(plane.normal))
    distance = plane.distance - depth if is_surface else facing * plane.distance + abs(depth)
    return scale(xyz(plane.normal), facing), distance


@inner
def meet_patch(
    world: Record, patch: Record, sweep: Sweep, best: Real
) -> tuple[Real, Vector, Real, bool]:
    """The fraction, normal and distance of a hit before `best`, and whether there is one."""
    normal, distance, found = (ZERO, ZERO, ZERO), ZERO, False
    for number in range(patch.first, patch.end):
        facet = item(world.facets, FACET, number)
        if sweep.is_point:
            fraction = _point_meets_facet(world, facet, sweep, best)
            if fraction != NOTHING:
                plane = item(world.faces, FACE, facet.first).plane
                best, normal, distance, found = fraction, xyz(plane.normal), plane.distance, True
        elif sweep.is_inverted or not apart(facet.box, sweep.lowest, sweep.highest):
            fraction, entered = _box_meets_facet(world, facet, sweep)
            if fraction < best:
                normal, distance = pushed_face(world, entered, entered == facet.first, sweep)
                best, found = fraction, True
    return best, normal, distance, found


@inlined
def _box_meets_facet(world: Record, facet: Record, sweep: Sweep) -> tuple[Real, int]:
    entry, leave, entered = -ONE, ONE, 0
    for number in range(np.int64(facet.first), np.int64(facet.end)):
        normal, distance = pushed_face(world, number, number == facet.first, sweep)
        before, after = dot(sweep.start, normal) - distance, dot(sweep.end, normal) - distance
        if (before > 0) & ((after >= GAP) | (after >= before)):
            return NOTHING, 0
        later, leave = _narrow(before, after, entry, leave)
        if later > entry:
            entry, entered = later, number
    # A patch has one side: a box passes through its back.
    hit = 0 <= entry < leave and entered != facet.end - 1
    return entry if hit else NOTHING, entered


@inlined
def _ray_crossing(plane: Record, sweep: Sweep) -> tuple[Real, Real, Real]:
    """The heights of a point's start and end, and the fraction at which it passes the plane."""
    depth = _depth(sweep, xyz(plane.normal))
    before = dot(sweep.start, xyz(plane.normal)) - plane.distance + depth
    after = dot(sweep.end, xyz(plane.normal)) - plane.distance + depth
    crossing = before / (before - after)
    return before, after, _NEVER if before == after or crossing <= 0 else crossing


@inlined
def _point_meets_facet(world: Record, facet: Record, sweep: Sweep, best: Real) -> Real:
    """A point hits if it is inside every border when it passes the surface, from the front."""
    before, after, impact = _ray_crossing(item(world.faces, FACE, facet.first).plane, sweep)
    if before <= 0 or impact > best:
        return NOTHING
    for number in range(facet.first + 1, facet.end):
        face = item(world.faces, FACE, number)
        above, _, crossing = _ray_crossing(face.plane, sweep)
        starts_outside = (above <= 0) == (face.facing < 0)
        if crossing > impact if starts_outside else crossing < impact:
            return NOTHING
    fraction = np.float32((before - GAP) / (before - after))
    return ZERO if fraction < 0 else fraction


@inlined
def rests_in_patch(world: Record, patch: Record, sweep: Sweep) -> bool:
    for number in range(patch.first, patch.end):
        facet = item(world.facets, FACET, number)
        if apart(facet.box, sweep.lowest, sweep.highest) and not sweep.is_inverted:
            continue
        for face in range(np.int64(facet.first), np.int64(facet.end)):
            normal, distance = pushed_face(world, face, face == facet.first, sweep)
            if dot(normal, sweep.start) - distance > 0:
                break
        else:
            return True
    return False
