"""Driving a tape from native code: give it a seed and positions, run it, and read its results."""

from collections.abc import Sequence

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic
from numpy.typing import NDArray

from samebits.factorio.kernels.instructions import (
    BATCH_ROUTINE,
    BATCH_WIDTH,
    BLOCK,
    BLOCK_AREA,
    INPUTS,
    INTERPRETER,
    KEPT,
    MOST_INPUTS,
    POSITIONS_PER_TILE,
    PRIMED,
    RESULTS,
    RETURN_TO,
    ROUTINE,
    SEED_CELL,
    SEED_ROUTINE,
    Sweep,
)
from samebits.factorio.kernels.lanes import LANES, load, store, trunc
from samebits.factorio.kernels.operands import Operand, lanes_of, value_of
from samebits.factorio.kernels.pointers import (
    Pointer,
    floats_at,
    inlined_kernel,
    inner_kernel,
    ints_at,
    prefetch,
    start_of,
    words_at,
)
from samebits.factorio.kernels.spots import claim_slot, slot_of
from samebits.support.kernels import kernel


def _call_interpreter(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: Sequence[ir.Value]
) -> ir.Value:
    function = ir.FunctionType(ir.VoidType(), [value.type for value in values]).as_pointer()
    cell = builder.gep(values[0], [ir.IntType(64)(INTERPRETER)])
    builder.call(builder.load(builder.bitcast(cell, function.as_pointer()), typ=function), values)
    return context.get_dummy_value()


# The interpreter's `run`, whose address is in the tape's header.
run_from = intrinsic(
    lambda _, memory, position, batch: (
        types.none(memory, types.int64, types.int64),
        _call_interpreter,
    )
)


@inlined_kernel
def prime(memory: Pointer, seed: int) -> None:
    """Work out what depends only on the seed, unless the tape already holds it."""
    header = words_at(memory, 0)
    if not header[PRIMED] or header[SEED_CELL] != seed:
        header[PRIMED], header[SEED_CELL] = 1, seed
        run_from(memory, header[SEED_ROUTINE], header[BATCH_WIDTH])


@inlined_kernel
def run_batch(memory: Pointer, count: int) -> None:
    run_from(memory, ints_at(memory, 0)[BATCH_ROUTINE], count)


@inner_kernel
def placed_region(memory: Pointer, field: Pointer, rx: int, ry: int) -> Pointer:
    """Place the spots of a region whose candidates are laid out, and give the slot of them."""
    claim_slot(field, memory, rx, ry)
    field[RETURN_TO] = ints_at(memory, 0)[BATCH_ROUTINE]
    run_from(memory, field[ROUTINE], field[KEPT])
    return slot_of(field, memory, rx, ry)


@inlined_kernel
def input_of(memory: Pointer, number: int) -> Pointer:
    header = ints_at(memory, 0)
    return floats_at(memory, header[header[INPUTS] + number])


@inlined_kernel
def result_of(memory: Pointer, number: int) -> Operand:
    entry = ints_at(memory, ints_at(memory, 0)[RESULTS] + 2 * number)
    return floats_at(memory, entry[0]), entry[1] + 0


@inner_kernel
def _take_input(target: Pointer, source: Pointer, count: int, cut: int) -> None:
    for i in range(count):
        target[i] = source[i]
    if cut:
        for i in range(0, count, LANES):
            # Adding 0 turns -0 into 0, as the game's integer does.
            store(target, i, trunc(load(target, i) * POSITIONS_PER_TILE) / POSITIONS_PER_TILE + 0.0)


@inlined_kernel
def _give_result(target: Pointer, source: Operand, start: int, count: int) -> None:
    vectors = 0 if start % LANES else count & -LANES
    for i in range(0, vectors, LANES):
        store(target, i, lanes_of(source, start + i))
    for i in range(vectors, count):
        target[i] = value_of(source, start + i)


@kernel(_nrt=False, no_cfunc_wrapper=True)
def sweep(
    tape: NDArray[np.float32],
    seed: int,
    inputs: tuple[NDArray[np.float32], ...],
    out: NDArray[np.float32],
    first: int,
    last: int,
    shape: Sweep,
) -> None:
    """Evaluate the batches from `first` up to `last` into `out[result, row, column]`.

    For points, `out` has one row. For a grid, the inputs are the x of every column and the y of
    every row. An input that is not used is empty.
    """
    memory = start_of(tape)
    prime(memory, seed)
    across, skip_x, skip_y, cut = shape
    results, height, width = out.shape
    span = BLOCK if across else ints_at(memory, 0)[BATCH_WIDTH]
    for batch in range(first, last):
        column = (batch % across if across else batch) * span
        row = batch // across * span if across else 0
        count = span if across or column + span < width else width - column
        for number in range(MOST_INPUTS):
            if inputs[number].size:
                source = floats_at(start_of(inputs[number]), row if across and number else column)
                _take_input(input_of(memory, number), source, count, cut)
        left, top = column - skip_x, row - skip_y
        west, north = left if left > 0 else 0, top if top > 0 else 0
        east = left + span if left + span < width else width
        south = top + span if top + span < height else height
        # A block's rows lie far apart in `out`. Fetching them now hides the wait behind the work.
        for y in range(north, south):
            prefetch(floats_at(start_of(out), y * width + west + LANES - 1))
            prefetch(floats_at(start_of(out), y * width + east - 1))
        run_batch(memory, BLOCK_AREA if across else count)
        for number in range(results):
            result = result_of(memory, number)
            for y in range(north, south):
                target = floats_at(start_of(out), (number * height + y) * width + west)
                _give_result(target, result, (y - top) * span + west - left, east - west)
