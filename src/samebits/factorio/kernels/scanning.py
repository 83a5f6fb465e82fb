"""The loop over seeds.

A stage reduces terms to one number, a batch at a time: their sum, their least, or the greatest sum
over a connected patch. Each batch says how much the terms from it onwards can still change that
number. So a seed is dropped only when no outcome of the remaining batches could save it.
"""

import math

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.kernels.driving import input_of, prime, result_of, run_batch, run_from
from samebits.factorio.kernels.instructions import (
    BATCH_ROUTINE,
    BLOCK,
    BLOCK_AREA,
    KEPT,
    RETURN_TO,
    ROUTINE,
    SLOT_COUNT,
    SLOT_SPOTS,
    SPOT_QUANTITY,
    SPOT_SIZE,
    SPOT_X,
    SPOT_Y,
)
from samebits.factorio.kernels.lanes import LANES, lane_bits
from samebits.factorio.kernels.operands import Operand, lanes_of, value_of
from samebits.factorio.kernels.pointers import (
    Pointer,
    floats_at,
    floats_at_address,
    inlined_kernel,
    inner_kernel,
    ints_at,
    start_of,
)
from samebits.factorio.kernels.spots import open_region, slot_of
from samebits.factorio.kernels.taus88 import WORD
from samebits.support.kernels import kernel

SUM, LEAST, PATCH = range(3)
# Where terms come from: the tape at a list of points or on a block, or the spots of a region.
POINTS, BLOCKS, SPOT_QUANTITIES, SPOT_ONES, SPOT_LOSSES, SPOT_DISTANCES = range(6)

STAGE = np.dtype(
    [
        *((name, np.int64) for name in ("reduction", "source", "seed_offset", "column")),
        *((name, np.int64) for name in ("first_batch", "last_batch", "is_square", "is_bounded")),
        # Addresses. A batch is skipped if there is a `gate` tape and it is nowhere above 0.
        *((name, np.int64) for name in ("tape", "gate", "patches")),
        # For patches: the first sample, the step, and the side of the bordered bitmap.
        *((name, np.int64) for name in ("left", "top", "step", "side")),
        *((name, np.float64) for name in ("center_x", "center_y", "within")),
        *((name, np.float64) for name in ("map_left", "map_top", "map_right", "map_bottom")),
        # Reducing starts from `initial`, and the value is `reduced * multiplier / divisor`.
        *((name, np.float64) for name in ("initial", "multiplier", "divisor")),
        *((name, np.float64) for name in ("at_least", "at_most")),
    ]
)
BATCH = np.dtype(
    [
        # The place and count of the samples' x, which their y follow. Or a field and a region.
        *((name, np.int64) for name in ("start", "count", "region_x", "region_y")),
        # The least and the most that this batch and the later ones can reduce to.
        *((name, np.float64) for name in ("least", "most")),
    ]
)

Record = Pointer


@inlined_kernel
def _combined(reduction: int, so_far: float, term: float) -> float:
    if reduction == LEAST:
        return term if term < so_far else so_far
    return so_far + term


@inner_kernel
def placed_region(tape: Pointer, cell: int, rx: int, ry: int) -> Pointer:
    """Place the spots of a region of the field at `cell`, and give the slot that holds them."""
    field = ints_at(tape, cell)
    open_region(field, tape, rx, ry)
    field[RETURN_TO] = ints_at(tape, 0)[BATCH_ROUTINE]
    run_from(tape, field[ROUTINE], field[KEPT])
    return slot_of(field, tape, rx, ry)


@inner_kernel
def _with_spots(stage: Record, batch: Record, tape: Pointer, reduced: float) -> float:
    slot = placed_region(tape, batch["start"], batch["region_x"], batch["region_y"])
    for n in range(slot[SLOT_COUNT]):
        spot = floats_at(slot, SLOT_SPOTS + SPOT_SIZE * n)
        x, y = spot[SPOT_X], spot[SPOT_Y]
        if not (
            stage["map_left"] <= x < stage["map_right"]
            and stage["map_top"] <= y < stage["map_bottom"]
        ):
            continue
        dx, dy = abs(x - stage["center_x"]), abs(y - stage["center_y"])
        distance = math.sqrt(dx * dx + dy * dy)
        if ((dx if dx > dy else dy) if stage["is_square"] else distance) < stage["within"]:
            quantity = np.float64(spot[SPOT_QUANTITY])
            term = (quantity, 1.0, -quantity, distance)[stage["source"] - SPOT_QUANTITIES]
            reduced = _combined(stage["reduction"], reduced, term)
    return reduced


@inner_kernel
def _terms(tape: Pointer, seed: int, positions: Pointer, side: int, count: int) -> Operand:
    prime(tape, seed)
    for axis in range(2):
        target = input_of(tape, axis)
        for i in range(side):
            target[i] = positions[axis * side + i]
    run_batch(tape, count)
    return result_of(tape, 0)


@inner_kernel
def _with_samples(
    stage: Record, batch: Record, positions: Pointer, seed: int, reduced: float
) -> float:
    side, is_block = batch["count"], stage["source"] == BLOCKS
    count = BLOCK_AREA if is_block else side
    positions = floats_at(positions, batch["start"])
    if stage["gate"]:
        gate = _terms(floats_at_address(stage["gate"]), seed, positions, side, count)
        open_lanes = 0
        for i in range(0, count, LANES):
            open_lanes |= lane_bits(lanes_of(gate, i) > 0.0)
        if not open_lanes:
            return reduced
    terms = _terms(floats_at_address(stage["tape"]), seed, positions, side, count)
    if stage["reduction"] != PATCH:
        for i in range(count):
            reduced = _combined(stage["reduction"], reduced, np.float64(value_of(terms, i)))
        return reduced
    bitmap = floats_at_address(stage["patches"])
    for i in range(count):
        if value_of(terms, i) > 0:
            x, y = (i % BLOCK, i // BLOCK) if is_block else (i, i)
            column = (np.int64(positions[x]) - stage["left"]) // stage["step"] + 1
            row = (np.int64(positions[side + y]) - stage["top"]) // stage["step"] + 1
            bitmap[row * stage["side"] + column] = value_of(terms, i)
    return reduced


@inner_kernel
def _largest_patch(bitmap: Pointer, side: int) -> float:
    """The greatest sum over cells that touch, corners included. The bitmap is left blank."""
    pending = ints_at(bitmap, side * side)
    largest = 0.0
    for start in range(side * side):
        if bitmap[start] == 0:
            continue
        total, waiting = np.float64(bitmap[start]), 1
        bitmap[start], pending[0] = 0, start
        while waiting:
            waiting -= 1
            cell = pending[waiting]
            for n in range(9):
                neighbour = cell + (n // 3 - 1) * side + n % 3 - 1
                if bitmap[neighbour] != 0:
                    total += bitmap[neighbour]
                    bitmap[neighbour], pending[waiting] = 0, neighbour
                    waiting += 1
        largest = total if total > largest else largest
    return largest


@inner_kernel
def _measure(stage: Record, batches: NDArray[np.void], positions: Pointer, seed: int) -> float:
    """The stage's value, or NaN as soon as it is sure to be out of bounds."""
    reduction, multiplier, divisor = stage["reduction"], stage["multiplier"], stage["divisor"]
    reduced = stage["initial"]
    for number in range(stage["first_batch"], stage["last_batch"]):
        batch = batches[number]
        if reduction != PATCH:
            least = _combined(reduction, reduced, batch["least"])
            most = _combined(reduction, reduced, batch["most"])
            if least == most == reduced:
                break
            low, high = least * multiplier / divisor, most * multiplier / divisor
            low, high = (high, low) if multiplier < 0 else (low, high)
            if high < stage["at_least"] or low > stage["at_most"]:
                return math.nan
        if stage["source"] <= BLOCKS:
            reduced = _with_samples(stage, batch, positions, seed, reduced)
        else:
            tape = floats_at_address(stage["tape"])
            prime(tape, seed)
            reduced = _with_spots(stage, batch, tape, reduced)
    if reduction == PATCH:
        reduced = _largest_patch(floats_at_address(stage["patches"]), stage["side"])
    return float(reduced * multiplier / divisor)


@kernel(_nrt=False, no_cfunc_wrapper=True)
def scan(
    stages: NDArray[np.void],
    batches: NDArray[np.void],
    positions: NDArray[np.float32],
    seeds: NDArray[np.uint32],
    places: NDArray[np.int64],
    values: NDArray[np.float64],
) -> int:
    """Fill `places` and `values` with the seeds that pass every stage, and return their count."""
    found = 0
    for place in range(len(seeds)):
        passes = True
        for number in range(len(stages)):
            stage = stages[number]
            seed = (seeds[place] + stage["seed_offset"]) & WORD
            value = _measure(stage, batches, start_of(positions), seed)
            if stage["is_bounded"] and not stage["at_least"] <= value <= stage["at_most"]:
                passes = False
                break
            if stage["column"] >= 0:
                values[found, stage["column"]] = value
        if passes:
            places[found] = place
            found += 1
    return found
