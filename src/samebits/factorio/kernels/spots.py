"""Spot noise: cones, placed a region at a time and kept in a bounded cache.

Placing a region's spots needs four expressions evaluated at its candidates. Those are a routine
of the same tape. `sample_spots` stops at a region that is not cached, with the candidates laid
out; the interpreter runs the routine, which ends in `place_spots`, and sampling resumes.
"""

import math

import numpy as np

from samebits.factorio.kernels.approximations import fast_cube_root
from samebits.factorio.kernels.candidates import draw_candidates
from samebits.factorio.kernels.instructions import (
    ACCEPTED_X,
    EPOCH,
    HARD_TARGET,
    KEPT,
    KEPT_X,
    KEPT_Y,
    MOST_REGIONS_IN_REACH,
    OPEN_X,
    OPEN_Y,
    OUTPUT,
    REACH,
    REGION_SIZE,
    RESUME_POINT,
    RESUME_REGION,
    SEED0,
    SLOT_COUNT,
    SLOT_EPOCH,
    SLOT_SPOTS,
    SLOT_X,
    SLOT_Y,
    SLOTS,
    SLOTS_ACROSS,
    SPOT_HEIGHT,
    SPOT_QUANTITY,
    SPOT_SIZE,
    SPOT_SLOPE,
    SPOT_X,
    SPOT_Y,
)
from samebits.factorio.kernels.lanes import (
    LANES,
    first,
    load,
    maximum,
    root,
    spread,
    store,
    where,
)
from samebits.factorio.kernels.operands import Operand, lanes_of, operand, value_of, whole, word_of
from samebits.factorio.kernels.pointers import (
    Pointer,
    floats_at,
    inlined_kernel,
    inner_kernel,
    ints_at,
)

Box = tuple[float, float, float, float]

# The game's own constant. With pi, heights are wrong from the sixth digit on.
_ROUGH_PI = 3.1416
# No position of a map lies this far out, and region numbers still fit a word.
_FARTHEST = 2.0**30


@inner_kernel
def reset_field(instruction: Pointer, memory: Pointer) -> None:
    """Take the parameters that may depend on the seed, and forget every cached region."""
    field = ints_at(memory, instruction[OUTPUT])
    for number in range(4):
        field[SEED0 + number] = word_of(operand(instruction, memory, number), 0)
    field[EPOCH] += 1


@inlined_kernel
def region_of(field: Pointer, coordinate: float) -> int:
    return whole(np.floor(coordinate / field[REGION_SIZE] + 0.5))


@inlined_kernel
def slot_of(field: Pointer, memory: Pointer, rx: int, ry: int) -> Pointer:
    number = (rx % SLOTS_ACROSS) * SLOTS_ACROSS + ry % SLOTS_ACROSS
    size = SLOT_SPOTS + SPOT_SIZE * field[KEPT]
    return ints_at(memory, field[SLOTS] + number * size)


@inlined_kernel
def is_cached(field: Pointer, slot: Pointer, rx: int, ry: int) -> bool:
    current = slot[SLOT_EPOCH] == field[EPOCH]
    return bool(current and slot[SLOT_X] == rx and slot[SLOT_Y] == ry)


@inlined_kernel
def claim_slot(field: Pointer, memory: Pointer, rx: int, ry: int) -> None:
    """Say which region the field's routine is about to place."""
    slot = slot_of(field, memory, rx, ry)
    slot[SLOT_EPOCH], slot[SLOT_X], slot[SLOT_Y] = field[EPOCH], rx, ry
    field[OPEN_X], field[OPEN_Y] = rx, ry


@inlined_kernel
def _rank(order: Pointer, favorability: Operand, count: int) -> None:
    """A stable insertion sort, most favourable first."""
    for candidate in range(count):
        place = candidate
        while place and value_of(favorability, order[place - 1]) < value_of(
            favorability, candidate
        ):
            order[place] = order[place - 1]
            place -= 1
        order[place] = candidate


@inner_kernel
def place_spots(instruction: Pointer, memory: Pointer) -> None:
    """Turn the most favourable candidates into cones, until the region has its quantity.

    That quantity is the candidates' mean density times the region's area. Each cone gets the
    height that gives it its own quantity as volume.
    """
    field = ints_at(memory, instruction[OUTPUT])
    densities, quantities = operand(instruction, memory, 0), operand(instruction, memory, 1)
    radii, favorability = operand(instruction, memory, 2), operand(instruction, memory, 3)
    count = field[KEPT]
    size = np.float32(field[REGION_SIZE])
    reach = floats_at(field, 0)[REACH]
    density = placed = first(spread(0.0))
    for i in range(count):
        density += value_of(densities, i)
    target = density / np.float32(count) * (size * size)
    order = ints_at(memory, field[ACCEPTED_X])
    _rank(order, favorability, count)
    slot = slot_of(field, memory, field[OPEN_X] + 0, field[OPEN_Y] + 0)
    slot[SLOT_COUNT] = 0
    for rank in range(count):
        if not placed < target:
            break
        i = order[rank] + 0
        quantity, radius = value_of(quantities, i), value_of(radii, i)
        radius = reach if radius > reach else radius
        if not (quantity > 0 and radius > 0):
            continue
        if field[HARD_TARGET]:
            allowed = target - placed if target - placed < quantity else quantity
            radius *= first(fast_cube_root(spread(allowed / quantity)))
            quantity = allowed
        placed += quantity
        spot = floats_at(slot, SLOT_SPOTS + SPOT_SIZE * slot[SLOT_COUNT])
        slot[SLOT_COUNT] += 1
        spot[SPOT_X] = memory[field[KEPT_X] + i]
        spot[SPOT_Y] = memory[field[KEPT_Y] + i]
        spot[SPOT_HEIGHT] = 3.0 * quantity / (_ROUGH_PI * radius * radius)
        spot[SPOT_SLOPE] = spot[SPOT_HEIGHT] / radius
        spot[SPOT_QUANTITY] = quantity


@inlined_kernel
def _close_run(xs: Operand, ys: Operand, start: int, count: int, span: float) -> tuple[int, Box]:
    """The end of the run of points from `start` that stays within `span`, and its bounding box."""
    west = east = value_of(xs, start)
    north = south = value_of(ys, start)
    end = start + 1
    while end < count:
        x, y = value_of(xs, end), value_of(ys, end)
        if not (east - span <= x <= west + span and south - span <= y <= north + span):
            break
        west, east = x if x < west else west, x if x > east else east
        north, south = y if y < north else north, y if y > south else south
        end += 1
    return end, (west, north, east, south)


@inlined_kernel
def _raise_cones(
    out: Pointer, xs: Operand, ys: Operand, places: range, box: Box, slot: Pointer, reach: float
) -> None:
    """Whole vectors are raised, also beyond the run: a cone is right for any point."""
    west, north, east, south = box
    margin = reach + 1.0
    for n in range(slot[SLOT_COUNT]):
        spot = floats_at(slot, SLOT_SPOTS + SPOT_SIZE * n)
        x, y, height, slope = spot[SPOT_X], spot[SPOT_Y], spot[SPOT_HEIGHT], spot[SPOT_SLOPE]
        if west - margin <= x <= east + margin and north - margin <= y <= south + margin:
            for i in places:
                dx, dy = lanes_of(xs, i) - x, lanes_of(ys, i) - y
                distance = root(dx * dx + dy * dy)
                cone = where(distance <= reach, height - distance * slope, -math.inf)
                store(out, i, maximum(load(out, i), cone))


@inner_kernel
def sample_spots(instruction: Pointer, memory: Pointer, count: int, resuming: np.bool_) -> bool:
    """False if it has opened a region, whose routine must run before sampling resumes."""
    out = floats_at(memory, instruction[OUTPUT])
    xs, ys = operand(instruction, memory, 0), operand(instruction, memory, 1)
    field = ints_at(operand(instruction, memory, 3)[0], 0)
    reach, size = floats_at(field, 0)[REACH], field[REGION_SIZE]
    margin = 1.0 + (reach if reach < MOST_REGIONS_IN_REACH * size else MOST_REGIONS_IN_REACH * size)
    start = region = 0
    if resuming:
        start, region = field[RESUME_POINT], field[RESUME_REGION]
    else:
        for i in range(0, count, LANES):
            store(out, i, lanes_of(operand(instruction, memory, 2), i))
    while start < count:
        end, box = _close_run(xs, ys, start, count, margin)
        if -_FARTHEST < box[0] < _FARTHEST and -_FARTHEST < box[1] < _FARTHEST and reach >= 0:
            left, top = region_of(field, box[0] - margin), region_of(field, box[1] - margin)
            across = region_of(field, box[2] + margin) - left + 1
            down = region_of(field, box[3] + margin) - top + 1
            for number in range(region, across * down):
                rx, ry = left + number % across, top + number // across
                slot = slot_of(field, memory, rx, ry)
                if not is_cached(field, slot, rx, ry):
                    field[RESUME_POINT], field[RESUME_REGION] = start, number
                    claim_slot(field, memory, rx, ry)
                    draw_candidates(field, memory, rx, ry)
                    return False
                _raise_cones(out, xs, ys, range(start & -LANES, end, LANES), box, slot, reach)
        start, region = end, 0
    return True
