"""Applying the queue of rolled entities, which is what makes a surface differ from its preview.

Chunks are applied row by row, each with its cliffs first and then its entities in the order rolled.
An entity is dropped if its *clearance* (the map generator's box) touches a tile that it collides
with, or the collision box of anything already there that shares a collision layer. So the earlier
always stays. A resource collides only with resources, and destroys cliffs and trees instead.

What stands is kept in square bins, so a test looks only at the few bins that it can reach.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.kernels.pointers import inlined_kernel, inner_kernel
from samebits.factorio.kernels.taus88 import draw, seeded, word_at
from samebits.factorio.maps.area import CHUNK
from samebits.factorio.maps.cliffs import CliffGrid, destroy_touching, meets_cliff
from samebits.factorio.maps.rolls import COLUMNS, KIND, PART, Rows, X, Y
from samebits.factorio.maps.shapes import Shape, Shapes, bounds, meet, shape_at, touches_tile
from samebits.support.kernels import kernel

# About the size of a rock or a nest, so that a test reads four to nine bins.
_BIN = 4
_DESTROYED = -1


class Bodies(NamedTuple):
    """What applying needs to know of each kind of entity, and of each of their parts."""

    first_part: NDArray[np.int64]
    """Most entities are one part. A crater is several, and needs `fewest_parts` with room."""
    parts: NDArray[np.int64]
    fewest_parts: NDArray[np.int64]
    is_tree: NDArray[np.bool_]
    is_blocked_by_cliffs: NDArray[np.bool_]
    cliff_removal: NDArray[np.float64]
    """Half the side of the square in which it destroys cliffs, or 0."""
    tree_removal: NDArray[np.float64]
    tree_removal_distance: NDArray[np.float64]
    collides: NDArray[np.bool_]
    """By two kinds."""
    blocks: NDArray[np.bool_]
    """By kind and tile."""
    offsets: NDArray[np.float64]
    boxes: Shapes
    clearances: Shapes
    reach: float
    """Of the largest box."""


class _Standing(NamedTuple):
    """Each bin holds its newest row, and each row the one before it in that bin, or -1."""

    rows: Rows
    newest: NDArray[np.int32]
    before: NDArray[np.int32]


@inlined_kernel
def _bin(coordinate: float, count: int) -> int:
    return min(max(int(coordinate / _BIN), 0), count - 1)


@inlined_kernel
def _bins_near(standing: _Standing, shape: Shape, reach: float) -> tuple[range, range]:
    left, top, right, bottom = bounds(shape)
    rows, columns = standing.newest.shape
    return (
        range(_bin(top - reach, rows), _bin(bottom + reach, rows) + 1),
        range(_bin(left - reach, columns), _bin(right + reach, columns) + 1),
    )


@inner_kernel
def _meets_entity(standing: _Standing, bodies: Bodies, kind: int, shape: Shape) -> bool:
    found = standing.rows
    rows, columns = _bins_near(standing, shape, bodies.reach)
    for row in rows:
        for column in columns:
            at = standing.newest[row, column]
            while at >= 0:
                other = int(found[at, KIND])
                if other != _DESTROYED and bodies.collides[kind, other]:
                    part = bodies.first_part[other] + int(found[at, PART])
                    if meet(shape, shape_at(bodies.boxes, part, found[at, X], found[at, Y])):
                        return True
                at = standing.before[at]
    return False


@inner_kernel
def _destroy_trees(standing: _Standing, bodies: Bodies, shape: Shape) -> None:
    found = standing.rows
    rows, columns = _bins_near(standing, shape, bodies.reach)
    for row in rows:
        for column in columns:
            at = standing.newest[row, column]
            while at >= 0:
                other = int(found[at, KIND])
                if other != _DESTROYED and bodies.is_tree[other]:
                    part = bodies.first_part[other]
                    body = shape_at(bodies.boxes, part, found[at, X], found[at, Y])
                    if meet(shape, body):
                        found[at, KIND] = _DESTROYED
                at = standing.before[at]


@inlined_kernel
def _chance_at(x: float, y: float) -> float:
    """From 0 to 1, by the place alone. It stands in for draws of the game that are not known."""
    state, word = draw(seeded(word_at(math.floor(x), math.floor(y)) * 0x9E3779B1))
    return (word ^ draw(state)[1]) / 2.0**32


@kernel
def apply_queue(
    queue: Rows,
    bodies: Bodies,
    tiles: NDArray[np.uint16],
    cliffs: CliffGrid,
    corner: tuple[int, int],
) -> Rows:
    """The entities that stand in the end. `tiles` and `cliffs` start at `corner`."""
    capacity = 0
    for index in range(len(queue)):
        capacity += bodies.parts[int(queue[index, KIND])]
    found, count = np.empty((capacity, COLUMNS)), 0
    newest = np.full((tiles.shape[0] // _BIN, tiles.shape[1] // _BIN), -1, np.int32)
    standing = _Standing(found, newest, np.empty(capacity, np.int32))
    for index in range(len(queue)):
        kind, x, y = (
            int(queue[index, KIND]),
            queue[index, X] - corner[0],
            queue[index, Y] - corner[1],
        )
        chunk, end = (int(y) // CHUNK, int(x) // CHUNK), count
        for number in range(bodies.parts[kind]):
            part = bodies.first_part[kind] + number
            part_x, part_y = x + bodies.offsets[part, 0], y + bodies.offsets[part, 1]
            room = shape_at(bodies.clearances, part, part_x, part_y)
            if not (
                touches_tile(room, tiles, bodies.blocks[kind])
                or (bodies.is_blocked_by_cliffs[kind] and meets_cliff(cliffs, room, chunk))
                or _meets_entity(standing, bodies, kind, room)
            ):
                found[end] = queue[index]
                found[end, X], found[end, Y], found[end, PART] = part_x, part_y, number
                end += 1
        if end - count < bodies.fewest_parts[kind]:
            continue
        for at in range(count, end):
            row, column = _bin(found[at, Y], newest.shape[0]), _bin(found[at, X], newest.shape[1])
            standing.before[at], newest[row, column] = newest[row, column], at
        count = end
        half = bodies.cliff_removal[kind]
        if half > 0:
            destroy_touching(cliffs, (x, y, half, half, 1.0, 0.0), chunk)
        world_x, world_y = queue[index, X], queue[index, Y]
        is_near = math.hypot(world_x, world_y) < bodies.tree_removal_distance[kind]
        if is_near and _chance_at(world_x, world_y) < bodies.tree_removal[kind]:
            _destroy_trees(standing, bodies, (x, y, 0.5, 0.5, 1.0, 0.0))
    for at in range(count):
        found[at, X], found[at, Y] = found[at, X] + corner[0], found[at, Y] + corner[1]
    return found[:count]


@kernel
def clear_of_tiles(
    queue: Rows, rooms: Shapes, blocks: NDArray[np.bool_], tiles: NDArray[np.uint16]
) -> NDArray[np.bool_]:
    """The one test that a preview makes. `rooms` has the clearance of each kind, at (0, 0)."""
    fits = np.empty(len(queue), np.bool_)
    for index in range(len(queue)):
        kind = int(queue[index, KIND])
        room = shape_at(rooms, kind, queue[index, X], queue[index, Y])
        fits[index] = not touches_tile(room, tiles, blocks[kind])
    return fits
