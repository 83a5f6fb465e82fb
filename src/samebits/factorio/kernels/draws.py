"""Instructions that take their values straight from the random generator."""

import math

import numpy as np

from samebits.factorio.kernels.approximations import cosine
from samebits.factorio.kernels.instructions import FIRST_IMMEDIATE, OUTPUT, SECOND_IMMEDIATE
from samebits.factorio.kernels.lanes import narrow, spread, store, trunc, widen
from samebits.factorio.kernels.operands import lanes_of, operand, value_of, whole, word_of
from samebits.factorio.kernels.pointers import Pointer, floats_at, inner_kernel
from samebits.factorio.kernels.taus88 import draw, seeded, word_at

_DRAWS = 2.0**32
# In tiles from its starting position, as in the game.
_LAKE_DISTANCE = 75.0


@inner_kernel
def random_penalty(instruction: Pointer, memory: Pointer, count: int) -> None:
    """One generator serves the batch: seeded from the first position, drawn from the last."""
    out = floats_at(memory, instruction[OUTPUT])
    x = value_of(operand(instruction, memory, 0), 0)
    y = value_of(operand(instruction, memory, 1), 0)
    sources = operand(instruction, memory, 2)
    amplitudes = operand(instruction, memory, 3)
    state = seeded(word_at(whole(x), whole(y)))
    for i in range(count - 1, -1, -1):
        source = np.float64(value_of(sources, i))
        if source > 0:
            state, word = draw(state)
            source -= word / _DRAWS * value_of(amplitudes, i)
        out[i] = source


@inner_kernel
def starting_lake(instruction: Pointer, memory: Pointer) -> None:
    """One coordinate of the lake of one starting position."""
    state, word = seeded(word_of(operand(instruction, memory, 0), 0)), 0
    for _ in range(instruction[FIRST_IMMEDIATE] + 1):
        state, word = draw(state)
    angle = widen(spread(word / _DRAWS * (2 * math.pi)))
    step = _LAKE_DISTANCE * cosine(angle, 0.25 * instruction[SECOND_IMMEDIATE])
    start = widen(lanes_of(operand(instruction, memory, 1), 0))
    store(memory, instruction[OUTPUT], narrow(trunc(start + step)))
