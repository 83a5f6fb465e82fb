"""Traces, contents and contact against the world and its entities. These are kernels.

A question about one entity is moved into that entity's own space, and put to the map's usual trace.
A brush model answers with its own brushes. Any other entity is a box, so its six sides are first
written into a map of one brush that the host keeps for the purpose.
"""

import math

import numpy as np

from samebits.bsp.records import (
    GAP,
    LANES,
    NODE,
    QUERY,
    REAL,
    SIDE,
    SOLID,
    TRACE,
    VECTOR,
    WORD,
    WORLD,
    Record,
    call_at,
    item,
    offset_of,
    stack_table,
)
from samebits.bsp.solids import xyz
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
    inner,
    scale,
    store,
    subtract,
)
from samebits.bsp.walks import height_over
from samebits.game.link_tree import entities_in_box, entity_at, is_turned
from samebits.game.records import BYTE, INT, MAX_ENTITIES, NO_ENTITY, VISIBILITY

_RADIANS_PER_DEGREE = math.pi * 2 / 360
_MINS, _MAXS, _END = (offset_of(QUERY, name) for name in ("mins", "maxs", "end"))
_WORLD_BYTES, _TRACE_WORDS = WORLD.itemsize, TRACE.itemsize // 4

_entity_list = stack_table(INT, MAX_ENTITIES)
_one_query, _one_trace, _one_point = (stack_table(each, 1) for each in (QUERY, TRACE, VECTOR))

Axes = tuple[Vector, Vector, Vector]


@inner
def _sine_and_cosine(degrees: np.float32) -> tuple[np.float32, np.float32]:
    # The product is a double, stored as a float, and widened again for sin and cos.
    radians = np.float64(np.float32(degrees * _RADIANS_PER_DEGREE))
    return np.float32(math.sin(radians)), np.float32(math.cos(radians))


@inner
def _axes(angles: Vector) -> Axes:
    """Forward, left and up. Left is AngleVectors' right, negated, which keeps its zeros' signs."""
    sin_pitch, cos_pitch = _sine_and_cosine(angles[0])
    sin_yaw, cos_yaw = _sine_and_cosine(angles[1])
    sin_roll, cos_roll = _sine_and_cosine(angles[2])
    right_x = -sin_roll * sin_pitch * cos_yaw + -cos_roll * -sin_yaw
    right_y = -sin_roll * sin_pitch * sin_yaw + -cos_roll * cos_yaw
    up_x = cos_roll * sin_pitch * cos_yaw + -sin_roll * -sin_yaw
    up_y = cos_roll * sin_pitch * sin_yaw + -sin_roll * cos_yaw
    return (
        (cos_pitch * cos_yaw, cos_pitch * sin_yaw, -sin_pitch),
        (-right_x, -right_y, -(-sin_roll * cos_pitch)),
        (up_x, up_y, cos_roll * cos_pitch),
    )


@inlined
def _turned(axes: Axes, point: Vector) -> Vector:
    return dot(axes[0], point), dot(axes[1], point), dot(axes[2], point)


@inlined
def _within_gap(distance: np.float32) -> np.float32:
    """The largest binary32 that is at most `distance + GAP`, a sum that the engine does in f64."""
    rounded = np.float32(distance + GAP)
    return np.nextafter(rounded, distance) if rounded > distance + GAP else rounded


@inner
def _model_of(host: Record, entity: Record) -> int:
    """The address of the WORLD that stands for an entity, or 0 if the map has no such model."""
    if entity.is_brush_model:
        exists = 0 <= entity.model < host.model_count
        return int(host.worlds + entity.model * _WORLD_BYTES) if exists else 0
    solid, low, high = item(host.box_solid, SOLID, 0), xyz(entity.box.low), xyz(entity.box.high)
    store(solid.box.low, low)
    store(solid.box.high, high)
    store(solid.near.low, (-_within_gap(-low[0]), -_within_gap(-low[1]), -_within_gap(-low[2])))
    store(solid.near.high, (_within_gap(high[0]), _within_gap(high[1]), _within_gap(high[2])))
    distances = high[0], -low[0], high[1], -low[1], high[2], -low[2]
    for side in range(6):
        item(host.box_sides, SIDE, side).plane.distance = distances[side]
        item(host.box_bundle, REAL, 3 * LANES + side).value = distances[side]
    return int(host.box_world)


@inlined
def copy_trace(destination: int, source: int) -> None:
    for word in range(_TRACE_WORDS):
        item(destination, WORD, word).value = item(source, WORD, word).value


@inlined
def _trace_model(host: Record, world: int, query_at: int, trace_at: int) -> None:
    mask = i64(item(query_at, QUERY, 0).mask)
    mins_at, maxs_at, end_at = query_at + _MINS, query_at + _MAXS, query_at + _END
    call_at(host.trace, (world, trace_at, query_at, mins_at, maxs_at, end_at, mask))


@inner
def trace_entity(host: Record, entity: Record, query: Record, trace_at: int) -> bool:
    """Trace against one entity. False means that it names a model that the map lacks."""
    world = _model_of(host, entity)
    if not world:
        return False
    local_at, trace = _one_query(), item(trace_at, TRACE, 0)
    local, origin = item(local_at, QUERY, 0), xyz(entity.origin)
    centre = scale(add(xyz(query.mins), xyz(query.maxs)), HALF)
    start = subtract(add(xyz(query.start), centre), origin)
    end = subtract(add(xyz(query.end), centre), origin)
    turns, axes = is_turned(entity), (origin, origin, origin)
    if turns:
        axes = _axes(xyz(entity.angles))
        start, end = _turned(axes, start), _turned(axes, end)
    store(local.start, start)
    store(local.end, end)
    store(local.mins, subtract(xyz(query.mins), centre))
    store(local.maxs, subtract(xyz(query.maxs), centre))
    local.mask = query.mask
    _trace_model(host, world, local_at, trace_at)
    if turns and trace.fraction != 1:
        x, y, z = axes
        transposed = (x[0], y[0], z[0]), (x[1], y[1], z[1]), (x[2], y[2], z[2])
        store(trace.plane.normal, _turned(transposed, xyz(trace.plane.normal)))
    store(trace.end, between(xyz(query.start), xyz(query.end), trace.fraction))
    return True


@inner
def trace_all(host: Record, query_at: int, skip: int, trace_at: int) -> bool:
    """The game's Trace: the world, and then each entity near the sweep. The first of a tie wins."""
    query, best = item(query_at, QUERY, 0), item(trace_at, TRACE, 0)
    _trace_model(host, host.worlds, query_at, trace_at)
    if best.fraction == 0:
        return True
    a, b = xyz(query.start), xyz(query.end)
    x, y, z = b[0] > a[0], b[1] > a[1], b[2] > a[2]
    low = add((a[0] if x else b[0], a[1] if y else b[1], a[2] if z else b[2]), xyz(query.mins))
    high = add((b[0] if x else a[0], b[1] if y else a[1], b[2] if z else a[2]), xyz(query.maxs))
    low, high = subtract(low, (ONE, ONE, ONE)), add(high, (ONE, ONE, ONE))
    near, one_at = _entity_list(), _one_trace()
    one, skips_owner = item(one_at, TRACE, 0), entity_at(host, skip).owner
    for index in range(entities_in_box(host, low, high, near, i64(MAX_ENTITIES))):
        if best.all_solid:
            break
        number = i64(item(near, INT, index).value)
        entity = entity_at(host, number)
        shares_owner = (skips_owner != NO_ENTITY) & (entity.owner == skips_owner)
        is_skipped = (skip != NO_ENTITY) & (
            (number == skip) | (entity.owner == skip) | shares_owner
        )
        if is_skipped or not entity.contents & query.mask:
            continue
        if not trace_entity(host, entity, query, one_at):
            return False
        if one.all_solid:
            best.all_solid = 1
        elif one.start_solid:
            best.start_solid = 1
        if one.fraction < best.fraction:
            one.entity = entity.number
            one.start_solid |= best.start_solid
            copy_trace(trace_at, one_at)
    return True


@inner
def contents_of_all(host: Record, point_at: int, skip: int) -> int:
    """The game's PointContents, or -1 if an entity there names a model that the map lacks."""
    point, near, local_at = xyz(item(point_at, VECTOR, 0)), _entity_list(), _one_point()
    contents = int(call_at(host.contents, (host.worlds, point_at)))
    for index in range(entities_in_box(host, point, point, near, i64(MAX_ENTITIES))):
        number = i64(item(near, INT, index).value)
        if number == skip:
            continue
        entity = entity_at(host, number)
        world, local = _model_of(host, entity), subtract(point, xyz(entity.origin))
        if not world:
            return -1
        if is_turned(entity):
            local = _turned(_axes(xyz(entity.angles)), local)
        store(item(local_at, VECTOR, 0), local)
        contents |= call_at(host.contents, (world, local_at))
    return contents


@inner
def touches(host: Record, low: Vector, high: Vector, entity: Record) -> int:
    """The game's EntityContact: whether a box at rest is inside the entity. -1 is as above."""
    query, trace_at = item(_one_query(), QUERY, 0), _one_trace()
    store(query.start, (ZERO, ZERO, ZERO))
    store(query.end, (ZERO, ZERO, ZERO))
    store(query.mins, low)
    store(query.maxs, high)
    query.mask = -1
    if not trace_entity(host, entity, query, trace_at):
        return -1
    return int(item(trace_at, TRACE, 0).start_solid)


@inner
def _leaf_at(host: Record, point_at: int) -> Record:
    world, point = item(host.worlds, WORLD, 0), xyz(item(point_at, VECTOR, 0))
    at = world.root
    while at >= 0:
        node = item(world.nodes, NODE, at)
        at = node.back if height_over(node, point) < 0 else node.front
    return item(host.leaf_visibility, VISIBILITY, ~at)


@inner
def may_see(host: Record, first_at: int, second_at: int, minds_portals: bool) -> bool:
    """The game's InPVS."""
    one, other = _leaf_at(host, first_at), _leaf_at(host, second_at)
    if (one.cluster < 0) | (other.cluster < 0):
        return False
    row = host.cluster_rows + one.cluster * host.cluster_row_bytes
    if not item(row, BYTE, other.cluster >> 3).value >> (other.cluster & 7) & 1:
        return False
    if not minds_portals:
        return True
    if (one.area < 0) | (other.area < 0):
        return False
    labels = host.area_labels
    return bool(item(labels, INT, one.area).value == item(labels, INT, other.area).value)
