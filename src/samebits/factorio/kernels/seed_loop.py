"""The loop over seeds.

A stage reduces terms to one number, a batch at a time: their sum, their least, or the greatest sum
over a connected patch. Each batch says how much the terms from it onwards can still change that
number. So a seed is dropped only when no outcome of the remaining batches could save it.

Three things spare work without changing a value. A stage's *shortcut* is a cheaper tape, which
gives the terms along with where it doubts them; the full tape runs only on a batch with a doubt. A
stage that cannot tell seeds 2n and 2n + 1 apart gives the second of these *twins* the value of the
first. And a *screen*, which has no column and only rejects, is passed over once it rejects few.
"""

import math

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.kernels.candidates import draw_candidates, take_candidates
from samebits.factorio.kernels.driver import input_of, placed_region, prime, result_of, run_batch
from samebits.factorio.kernels.instructions import (
    BLOCK,
    BLOCK_AREA,
    SLOT_COUNT,
    SLOT_SPOTS,
    SPOT_QUANTITY,
    SPOT_SIZE,
    SPOT_X,
    SPOT_Y,
)
from samebits.factorio.kernels.lanes import LANES, lane_bits
from samebits.factorio.kernels.operands import lanes_of, value_of
from samebits.factorio.kernels.pointers import (
    Pointer,
    floats_at,
    floats_at_address,
    inlined_kernel,
    inner_kernel,
    ints_at,
    start_of,
)
from samebits.factorio.kernels.taus88 import WORD
from samebits.support.kernels import kernel

SUM, LEAST, PATCH = range(3)
# Where terms come from: the tape at a list of points or on a block, or the spots of a region.
POINTS, BLOCKS, SPOT_QUANTITIES, SPOT_ONES, SPOT_LOSSES, SPOT_DISTANCES = range(6)

NO_COLUMN = NO_SHELF = -1
# A screen costs at most half of its stage and mostly far less, so it pays from about one seed
# rejected in four. A trial of this length tells that from a screen that never rejects.
_SCREEN_TRIAL, _SEEDS_PER_REJECTION = 32, 4

STAGE = np.dtype(
    [
        *((name, np.int64) for name in ("reduction", "source", "seed_offset", "column")),
        *((name, np.int64) for name in ("first_batch", "last_batch", "is_square", "is_bounded")),
        # Addresses, or 0. `room` is the bitmap of patches, or the work space and shelves of spots.
        *((name, np.int64) for name in ("tape", "shortcut", "room")),
        # What the loop remembers. `last_twin` is the odd one of a pair, or 0 before the first.
        *((name, np.int64) for name in ("joins_twins", "last_twin", "tried", "rejected")),
        ("last_value", np.float64),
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
        # The cell in the stage's room at which the region's shelf starts.
        ("shelf", np.int64),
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
def _with_spots(stage: Record, batch: Record, tape: Pointer, reduced: float) -> float:
    field, rx, ry = ints_at(tape, batch["start"]), batch["region_x"], batch["region_y"]
    if batch["shelf"] == NO_SHELF:
        draw_candidates(field, tape, rx, ry)
    else:
        room = floats_at_address(stage["room"])
        take_candidates(field, tape, floats_at(room, batch["shelf"]), room, rx, ry)
    slot = placed_region(tape, field, rx, ry)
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
def _evaluate(tape: Pointer, seed: int, positions: Pointer, side: int, count: int) -> None:
    prime(tape, seed)
    for axis in range(2):
        target = input_of(tape, axis)
        for i in range(side):
            target[i] = positions[axis * side + i]
    run_batch(tape, count)


@inner_kernel
def _with_samples(
    stage: Record, batch: Record, positions: Pointer, seed: int, reduced: float
) -> float:
    side, is_block = batch["count"], stage["source"] == BLOCKS
    count = BLOCK_AREA if is_block else side
    positions = floats_at(positions, batch["start"])
    tape, doubts = floats_at_address(stage["shortcut"]), 1
    if stage["shortcut"]:
        _evaluate(tape, seed, positions, side, count)
        doubts = 0
        for i in range(0, count, LANES):
            in_batch = (1 << min(count - i, LANES)) - 1
            doubts |= lane_bits(lanes_of(result_of(tape, 1), i) > 0.0) & in_batch
    if doubts:
        tape = floats_at_address(stage["tape"])
        _evaluate(tape, seed, positions, side, count)
    terms = result_of(tape, 0)
    is_uniform = terms[1] == 0
    if is_uniform and _combined(stage["reduction"], reduced, np.float64(terms[0][0])) == reduced:
        return reduced
    if stage["reduction"] != PATCH:
        for i in range(count):
            reduced = _combined(stage["reduction"], reduced, np.float64(value_of(terms, i)))
        return reduced
    bitmap = floats_at_address(stage["room"])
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
        reduced = _largest_patch(floats_at_address(stage["room"]), stage["side"])
    return float(reduced * multiplier / divisor)


@inlined_kernel
def _passes(
    stage: Record, batches: NDArray[np.void], positions: Pointer, map_seed: int, row: Pointer
) -> bool:
    is_screen = stage["column"] == NO_COLUMN
    if is_screen and stage["tried"] > _SCREEN_TRIAL + _SEEDS_PER_REJECTION * stage["rejected"]:
        return True
    seed = (map_seed + stage["seed_offset"]) & WORD
    if not (stage["joins_twins"] and stage["last_twin"] == seed | 1):
        stage["last_twin"] = seed | 1
        stage["last_value"] = _measure(stage, batches, positions, seed)
    value = stage["last_value"]
    if not is_screen:
        row[stage["column"]] = value
    stage["tried"] += 1
    if stage["is_bounded"] and not stage["at_least"] <= value <= stage["at_most"]:
        stage["rejected"] += 1
        return False
    return True


@kernel(_nrt=False, no_cfunc_wrapper=True)
def scan(
    stages: NDArray[np.void],
    batches: NDArray[np.void],
    positions: NDArray[np.float32],
    seeds: NDArray[np.uint32],
    values: NDArray[np.float64],
    passes: NDArray[np.bool_],
) -> None:
    """Mark the seeds that pass every stage. Their rows of `values` then have each stage's value."""
    for place in range(len(seeds)):
        row, number = values[place], 0
        while number < len(stages) and _passes(
            stages[number], batches, start_of(positions), seeds[place] + 0, row
        ):
            number += 1
        passes[place] = number == len(stages)
