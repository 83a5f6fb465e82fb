"""The loop that runs a tape.

A tape has a routine for what depends only on the seed, one for a batch of positions, and one for
each spot field. Expressions have no cycles, so no routine is ever entered twice at once, and a
field's header can hold its return address.
"""

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.kernels.draws import random_penalty, starting_lake
from samebits.factorio.kernels.elementwise import by_vectors, one_by_one
from samebits.factorio.kernels.gradient import (
    make_gradients,
    make_tables,
    octave_at_points,
    octave_on_block,
)
from samebits.factorio.kernels.instructions import (
    BATCH_ROUTINE,
    BATCH_WIDTH,
    BLOCK,
    BLOCK_AREA,
    COUNT,
    INPUTS,
    INSTRUCTION_SIZE,
    KEPT,
    LAST_ELEMENTWISE_OP,
    LAST_VECTOR_OP,
    OPERATION,
    OUTPUT,
    PRIMED,
    RESULTS,
    RETURN_COUNT,
    RETURN_TO,
    ROUTINE,
    SEED_CELL,
    SEED_ROUTINE,
    WHOLE_BATCH,
    Op,
)
from samebits.factorio.kernels.lanes import LANES, spread, store
from samebits.factorio.kernels.operands import Operand, lanes_of, operand, value_of
from samebits.factorio.kernels.pointers import (
    Pointer,
    floats_at,
    inlined_kernel,
    inner_kernel,
    ints_at,
    start_of,
    words_at,
)
from samebits.factorio.kernels.spots import place_spots, reset_field, sample_spots
from samebits.factorio.kernels.voronoi import voronoi
from samebits.support.kernels import kernel


@inner_kernel
def run(memory: Pointer, position: int, batch: int) -> None:
    """Run from the instruction at cell `position` to a STOP, on `batch` positions."""
    resuming = False
    while True:
        instruction = ints_at(memory, position)
        operation = instruction[OPERATION]
        count = batch if instruction[COUNT] == WHOLE_BATCH else instruction[COUNT]
        position += INSTRUCTION_SIZE
        if operation <= LAST_VECTOR_OP:
            by_vectors(instruction, memory, count)
        elif operation <= LAST_ELEMENTWISE_OP:
            one_by_one(instruction, memory, count)
        elif operation == Op.BLOCK_OCTAVE:
            octave_on_block(instruction, memory)
        elif operation == Op.OCTAVE:
            octave_at_points(instruction, memory, count)
        elif operation == Op.SPREAD_ROWS:
            rows = operand(instruction, memory, 0)
            for i in range(0, count, LANES):
                store(memory, instruction[OUTPUT] + i, spread(value_of(rows, i // BLOCK)))
        elif operation == Op.VORONOI:
            voronoi(instruction, memory, count)
        elif operation == Op.RANDOM_PENALTY:
            random_penalty(instruction, memory, count)
        elif operation == Op.SPOT_NOISE:
            if not sample_spots(instruction, memory, count, resuming):
                field = ints_at(operand(instruction, memory, 3)[0], 0)
                field[RETURN_TO], field[RETURN_COUNT] = position - INSTRUCTION_SIZE, batch
                position, batch = field[ROUTINE], field[KEPT]
            resuming = False
        elif operation == Op.PLACE_SPOTS:
            place_spots(instruction, memory)
            field = ints_at(memory, instruction[OUTPUT])
            position, batch, resuming = field[RETURN_TO], field[RETURN_COUNT], True
        elif operation == Op.SPOT_FIELD:
            reset_field(instruction, memory)
        elif operation == Op.TABLES:
            make_tables(instruction, memory)
        elif operation == Op.GRADIENTS:
            make_gradients(instruction, memory)
        elif operation == Op.LAKE:
            starting_lake(instruction, memory)
        else:
            return


@inlined_kernel
def prime(memory: Pointer, seed: int) -> None:
    """Work out what depends only on the seed, unless the tape already holds it."""
    header = words_at(memory, 0)
    if not header[PRIMED] or header[SEED_CELL] != seed:
        header[PRIMED], header[SEED_CELL] = 1, seed
        run(memory, header[SEED_ROUTINE] + 0, header[BATCH_WIDTH] + 0)


@inlined_kernel
def run_batch(memory: Pointer, count: int) -> None:
    run(memory, ints_at(memory, 0)[BATCH_ROUTINE] + 0, count)


@inlined_kernel
def input_of(memory: Pointer, number: int) -> Pointer:
    header = ints_at(memory, 0)
    return floats_at(memory, header[header[INPUTS] + number])


@inlined_kernel
def result_of(memory: Pointer, number: int) -> Operand:
    entry = ints_at(memory, ints_at(memory, 0)[RESULTS] + 2 * number)
    return floats_at(memory, entry[0]), entry[1] + 0


@inlined_kernel
def _copy(target: Pointer, source: Operand, start: int, count: int) -> None:
    vectors = 0 if start % LANES else count & -LANES
    for i in range(0, vectors, LANES):
        store(target, i, lanes_of(source, start + i))
    for i in range(vectors, count):
        target[i] = value_of(source, start + i)


@kernel(_nrt=False)
def sweep(
    tape: NDArray[np.float32],
    seed: int,
    inputs: NDArray[np.float32],
    out: NDArray[np.float32],
    first: int,
    last: int,
    blocks: tuple[int, int, int],
) -> None:
    """Evaluate the batches from `first` up to `last` into `out[result, row, column]`.

    For points, `blocks` is all zero, and `out` has one row. For a grid it holds the number of
    blocks across, and the columns and rows of the first block that lie outside `out`; the inputs
    are then the x of every column and the y of every row.
    """
    memory = start_of(tape)
    prime(memory, seed)
    across, skip_x, skip_y = blocks
    results, height, width = out.shape
    span = BLOCK if across else ints_at(memory, 0)[BATCH_WIDTH]
    for batch in range(first, last):
        column = (batch % across if across else batch) * span
        row = batch // across * span if across else 0
        count = span if across or column + span < width else width - column
        for number in range(inputs.shape[0]):
            start = number * inputs.shape[1] + (row if across and number else column)
            _copy(input_of(memory, number), (floats_at(start_of(inputs), start), -1), 0, count)
        run_batch(memory, BLOCK_AREA if across else count)
        left, top = column - skip_x, row - skip_y
        west, north = left if left > 0 else 0, top if top > 0 else 0
        east = left + span if left + span < width else width
        south = top + span if top + span < height else height
        for number in range(results):
            for y in range(north, south):
                target = floats_at(start_of(out), (number * height + y) * width + west)
                _copy(
                    target, result_of(memory, number), (y - top) * span + west - left, east - west
                )
