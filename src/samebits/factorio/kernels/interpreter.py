"""The loop that runs a tape.

A tape has a routine for what depends only on the seed, one for a batch of positions, and one for
each spot field. Expressions have no cycles, so no routine is ever entered twice at once, and a
field's header can hold its return address.
"""

from functools import cache
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from samebits.factorio.kernels.draws import random_penalty, starting_lake
from samebits.factorio.kernels.elementwise import by_vectors, one_by_one
from samebits.factorio.kernels.gradient import (
    octave_at_points,
    octave_on_block,
)
from samebits.factorio.kernels.instructions import (
    BLOCK,
    COUNT,
    INSTRUCTION_SIZE,
    INTERPRETER,
    KEPT,
    LAST_ELEMENTWISE_OP,
    LAST_VECTOR_OP,
    OPERATION,
    OUTPUT,
    RETURN_COUNT,
    RETURN_TO,
    ROUTINE,
    WHOLE_BATCH,
    Op,
)
from samebits.factorio.kernels.lanes import LANES, spread, store
from samebits.factorio.kernels.operands import operand, value_of
from samebits.factorio.kernels.pointers import (
    Pointer,
    ints_at,
)
from samebits.factorio.kernels.spots import place_spots, reset_field, sample_spots
from samebits.factorio.kernels.tables import make_gradients, make_tables
from samebits.factorio.kernels.voronoi import voronoi
from samebits.support.kernels import kernel


@kernel(_nrt=False, no_cpython_wrapper=True)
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
            if not sample_spots(instruction, memory, count, np.bool_(resuming)):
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


@cache
def _interpreter_address() -> int:
    """Kernels call `run` through this address, or each would compile its own copy of it all."""
    signature = (types.CPointer(types.float32), types.int64, types.int64)
    dispatcher: Any = run
    dispatcher.compile(signature)
    return int(types.CompileResultWAP(dispatcher.overloads[signature]).address)


def aligned_cells(size: int) -> NDArray[np.uint32]:
    """Zeros. A vector that lay across two cache lines would cost double."""
    room = np.zeros(size + LANES, np.uint32)
    return room[-room.ctypes.data // room.itemsize % LANES :][:size]


def blank_tape(size: int) -> NDArray[np.uint32]:
    cells = aligned_cells(size)
    cells[INTERPRETER : INTERPRETER + 2].view(np.uint64)[0] = _interpreter_address()
    return cells
