"""The tables of gradient noise: four permutations, shuffled from a seed word.

A search makes several tables for each seed, so making one must be cheap. Two things see to that.

*Jumping ahead.* The shuffles take 1,020 draws from one generator. taus88 only shifts and xors, so
its state after n draws is the xor of the states that each set bit of the seed word would give
alone. With those worked out once for sixteen values of n, sixteen lanes each make 64 of the draws.

*A cache.* A table's word is the seed plus a small constant, and the generator ignores bit 0. So the
tables of one seed are mostly those that the seeds just before it made for other noises.
"""

import math

from samebits.factorio.kernels.approximations import cosine
from samebits.factorio.kernels.instructions import (
    CACHED_TABLES,
    COLUMN_WORDS,
    DIRECTIONS,
    FIRST_IMMEDIATE,
    GRADIENT_PAIRS,
    IS_PREPARED,
    JUMPS,
    OLDEST_TABLE,
    OUTPUT,
    PERIOD,
    ROW_WORDS,
    SCRATCH,
    TABLE_CACHE,
    TABLE_CELLS,
    TABLE_KEY,
    TABLE_KEYS,
)
from samebits.factorio.kernels.lanes import (
    LANES,
    load,
    narrow,
    spread,
    store,
    widen,
)
from samebits.factorio.kernels.operands import operand, word_of
from samebits.factorio.kernels.pointers import (
    Pointer,
    bytes_at,
    floats_at,
    inlined_kernel,
    inner_kernel,
    pairs_at,
    words_at,
)
from samebits.factorio.kernels.taus88 import draw, seeded
from samebits.factorio.kernels.words import draw_words, remainder, word_xor

_GRADIENT_LENGTH = 4.2
# Where the permutations start, in bytes. The first is S, which gives the salt of `seed1`.
_Y, _X, _G = PERIOD, 2 * PERIOD, 3 * PERIOD
# Each of the four shuffles is shared among four lanes.
_SHUFFLES = _QUARTERS = 4
_DRAWS_PER_LANE = PERIOD // _QUARTERS


@inlined_kernel
def _make_directions(pairs: Pointer, scratch: Pointer) -> None:
    """The 256 directions, as (x, y) pairs. The angle is rounded before the cosine is taken."""
    for start in range(0, PERIOD, LANES):
        for lane in range(LANES):
            scratch[lane] = (start + lane) * (2 * math.pi) / PERIOD
        angle = widen(load(scratch, 0))
        for axis in range(2):
            store(scratch, 0, narrow(_GRADIENT_LENGTH * cosine(angle, 0.25 * axis)))
            for lane in range(LANES):
                pairs[2 * (start + lane) + axis] = scratch[lane]


@inlined_kernel
def _make_jumps(jumps: Pointer) -> None:
    """For each bit of a seed word, the three parts of the state at which each lane starts."""
    for bit in range(32):
        state, drawn = (1 << bit, 1 << bit, 1 << bit), 0
        for lane in range(LANES):
            while drawn < lane // _QUARTERS * (PERIOD - 1) + lane % _QUARTERS * _DRAWS_PER_LANE:
                state, _ = draw(state)
                drawn += 1
            for part in range(3):
                jumps[(3 * bit + part) * LANES + lane] = state[part]


@inner_kernel
def make_gradients(instruction: Pointer, memory: Pointer) -> None:
    """What all the tables of a tape share. It is the same for every seed."""
    shared = words_at(memory, instruction[OUTPUT])
    if not shared[IS_PREPARED]:
        shared[IS_PREPARED] = 1
        _make_directions(floats_at(shared, DIRECTIONS), floats_at(memory, SCRATCH))
        _make_jumps(words_at(shared, JUMPS))


@inlined_kernel
def _draw_partners(word: int, jumps: Pointer, partners: Pointer) -> None:
    """For each step of each lane, the entry to exchange with, as the low byte of a cell."""
    a = b = c = spread(0.0)
    for bit in range(32):
        if word >> bit & 1:
            a = word_xor(a, load(jumps, 3 * bit * LANES))
            b = word_xor(b, load(jumps, (3 * bit + 1) * LANES))
            c = word_xor(c, load(jumps, (3 * bit + 2) * LANES))
    for lane in range(LANES):
        partners[lane] = PERIOD - lane % _QUARTERS * _DRAWS_PER_LANE
    streams, unshuffled = (a, b, c), widen(load(partners, 0))
    for step in range(_DRAWS_PER_LANE):
        streams, words = draw_words(streams)
        store(partners, step * LANES, remainder(words, unshuffled - step))


@inner_kernel
def _shuffle_table(words: Pointer, word: int, shared: Pointer, scratch: Pointer) -> None:
    _draw_partners(word, floats_at(shared, JUMPS), scratch)
    table, partners = bytes_at(words, 0), bytes_at(scratch, 0)
    for i in range(_SHUFFLES * PERIOD):
        table[i] = i
    # The four shuffles take turns, so that none waits for its own last exchange. The very last
    # step is one more than the game takes, and exchanges entry 0 with itself.
    for quarter in range(_QUARTERS):
        for step in range(_DRAWS_PER_LANE):
            for shuffle in range(_SHUFFLES):
                i = shuffle * PERIOD + PERIOD - 1 - quarter * _DRAWS_PER_LANE - step
                j = shuffle * PERIOD + partners[4 * (step * LANES + shuffle * _QUARTERS + quarter)]
                table[i], table[j] = table[j], table[i]
    gradients, directions = pairs_at(words, GRADIENT_PAIRS), pairs_at(shared, DIRECTIONS)
    for i in range(PERIOD):
        gradients[i] = directions[table[_G + i]]
    for i in range(PERIOD):
        words[COLUMN_WORDS + i] = table[_X + i] * 0x0001_0001 + table[_X + i + 1] * 0x0100_0100
        words[ROW_WORDS + i] = table[_Y + i] * 0x0000_0101 + table[_Y + i + 1] * 0x0101_0000
    last = PERIOD - 1
    words[COLUMN_WORDS + last] = table[_X + last] * 0x0001_0001 + table[_X] * 0x0100_0100
    words[ROW_WORDS + last] = table[_Y + last] * 0x0000_0101 + table[_Y] * 0x0101_0000
    words[TABLE_KEY] = word


@inner_kernel
def make_tables(instruction: Pointer, memory: Pointer) -> None:
    seed0 = word_of(operand(instruction, memory, 0), 0)
    seed1 = word_of(operand(instruction, memory, 1), 0)
    # Bit 0 plays no part. Setting it also tells every key from the 0 of an empty cell.
    key = seeded(seed0 + instruction[FIRST_IMMEDIATE] + 7 * (seed1 >> 8))[0] | 1
    out = floats_at(memory, instruction[OUTPUT])
    if words_at(out, 0)[TABLE_KEY] == key:
        return
    shared = words_at(operand(instruction, memory, 2)[0], 0)
    slot = -1
    for number in range(CACHED_TABLES):
        slot = number if shared[TABLE_KEYS + number] == key else slot
    if slot < 0:
        slot = shared[OLDEST_TABLE] + 0
        shared[OLDEST_TABLE], shared[TABLE_KEYS + slot] = (slot + 1) % CACHED_TABLES, key
        table = words_at(shared, TABLE_CACHE + slot * TABLE_CELLS)
        _shuffle_table(table, key, shared, floats_at(memory, SCRATCH))
    cached = floats_at(shared, TABLE_CACHE + slot * TABLE_CELLS)
    for i in range(0, TABLE_CELLS, LANES):
        store(out, i, load(cached, i))
