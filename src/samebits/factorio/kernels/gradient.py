"""One octave of gradient noise: `total + amplitude * B(u, v)`.

The game has two sets of roundings for B, one for lists of points and one for chunks. That choice
is independent of the two loops here: one takes any points, and one takes a block in which `u`
depends only on the column and `v` only on the row, and looks gradients up once a lattice row.
"""

import math

import numpy as np

from samebits.factorio.kernels.approximations import cosine
from samebits.factorio.kernels.instructions import BLOCK, FIRST_IMMEDIATE, OUTPUT, SCRATCH
from samebits.factorio.kernels.lanes import (
    LANES,
    Lanes,
    floor,
    load,
    load_evens,
    load_odds,
    maximum,
    narrow,
    spread,
    store,
    widen,
)
from samebits.factorio.kernels.operands import lanes_of, operand, word_of
from samebits.factorio.kernels.pointers import (
    Pointer,
    bytes_at,
    floats_at,
    inlined_kernel,
    inner_kernel,
    pairs_at,
)
from samebits.factorio.kernels.taus88 import draw, seeded

_PERIOD = 256
_GRADIENT_LENGTH = 4.2
# A table is four permutations of bytes, and then the gradients in the order of the last.
_S, _Y, _X, _G = range(0, 4 * _PERIOD, _PERIOD)
_GRADIENT_PAIRS = _PERIOD
# Adding this to a small whole number leaves the number in the low bits of the word.
_TO_LOW_BITS = 2.0**23
_POINTS_A_PASS = 128

Gradient = tuple[Lanes, Lanes]


@inner_kernel
def make_gradients(instruction: Pointer, memory: Pointer) -> None:
    """The 256 directions, as (x, y) pairs. The angle is rounded before the cosine is taken."""
    pairs = floats_at(memory, instruction[OUTPUT])
    scratch = floats_at(memory, SCRATCH)
    for start in range(0, _PERIOD, LANES):
        for lane in range(LANES):
            scratch[lane] = (start + lane) * (2 * math.pi) / _PERIOD
        angle = widen(load(scratch, 0))
        for axis in range(2):
            store(scratch, 0, narrow(_GRADIENT_LENGTH * cosine(angle, 0.25 * axis)))
            for lane in range(LANES):
                pairs[2 * (start + lane) + axis] = scratch[lane]


@inner_kernel
def make_tables(instruction: Pointer, memory: Pointer) -> None:
    seed0 = word_of(operand(instruction, memory, 0), 0)
    seed1 = word_of(operand(instruction, memory, 1), 0)
    directions = pairs_at(operand(instruction, memory, 2)[0], 0)
    state = seeded(seed0 + instruction[FIRST_IMMEDIATE] + 7 * (seed1 >> 8))
    table = bytes_at(memory, instruction[OUTPUT])
    for i in range(4 * _PERIOD):
        table[i] = i
    for start in range(_S, _G + 1, _PERIOD):
        for i in range(_PERIOD - 1, 0, -1):
            state, word = draw(state)
            j = start + np.int64(np.uint32(word) % np.uint32(i + 1))
            table[start + i], table[j] = table[j], table[start + i]
    gradients = pairs_at(memory, instruction[OUTPUT] + _GRADIENT_PAIRS)
    for i in range(_PERIOD):
        gradients[i] = directions[table[_G + i]]


@inlined_kernel
def _lattice_index(cell: Lanes) -> Lanes:
    """Lanes whose lowest byte is `cell` modulo 256."""
    return (cell - floor(cell / _PERIOD) * _PERIOD) + _TO_LOW_BITS


@inlined_kernel
def _hashes(table: Pointer, axis: int, index: int) -> tuple[int, int]:
    """The entries of one permutation for a cell's two sides."""
    return table[axis + index] + 0, table[axis + ((index + 1) & 255)] + 0


@inlined_kernel
def _gradient(pairs: Pointer, index: int) -> Gradient:
    floats = floats_at(pairs, index)
    return load_evens(floats, 0), load_odds(floats, 0)


@inlined_kernel
def _corner(dx: Lanes, dy: Lanes, gradient: Gradient, as_chunk: bool) -> Lanes:
    t = (1.0 - dy * dy) - dx * dx if as_chunk else 1.0 - (dx * dx + dy * dy)
    t = maximum(0.0, t)
    return (dx * gradient[0] + dy * gradient[1]) * ((t * t) * t)


@inlined_kernel
def _blend(
    p: Lanes, q: Lanes, g00: Gradient, g10: Gradient, g01: Gradient, g11: Gradient, as_chunk: bool
) -> Lanes:
    c00 = _corner(p, q, g00, as_chunk)
    c10 = _corner(p - 1.0, q, g10, as_chunk)
    c01 = _corner(p, q - 1.0, g01, as_chunk)
    c11 = _corner(p - 1.0, q - 1.0, g11, as_chunk)
    return (c00 + c01) + (c10 + c11) if as_chunk else (c00 + c10) + (c01 + c11)


@inlined_kernel
def _tables(instruction: Pointer, memory: Pointer) -> tuple[Pointer, Pointer, int]:
    """The permutations, the gradients, and the entry that `seed1` mixes into every look-up."""
    start = operand(instruction, memory, 4)[0]
    table = bytes_at(start, 0)
    seed1 = word_of(operand(instruction, memory, 5), 0)
    return table, pairs_at(start, _GRADIENT_PAIRS), table[_S + (seed1 & 255)] + 0


@inner_kernel
def octave_at_points(instruction: Pointer, memory: Pointer, count: int) -> None:
    """Look-ups and arithmetic are separate passes, so that the arithmetic is all vectors."""
    out = floats_at(memory, instruction[OUTPUT])
    us, vs = operand(instruction, memory, 0), operand(instruction, memory, 1)
    total, amplitude = operand(instruction, memory, 2), operand(instruction, memory, 3)
    table, gradients, salt = _tables(instruction, memory)
    as_chunk = instruction[FIRST_IMMEDIATE] != 0
    cells = floats_at(memory, SCRATCH)
    indices = bytes_at(cells, 0)
    found = pairs_at(cells, 2 * _POINTS_A_PASS)
    for start in range(0, count, _POINTS_A_PASS):
        size = count - start if count - start < _POINTS_A_PASS else _POINTS_A_PASS
        for i in range(0, size, LANES):
            store(cells, i, _lattice_index(floor(lanes_of(us, start + i))))
            store(cells, _POINTS_A_PASS + i, _lattice_index(floor(lanes_of(vs, start + i))))
        for i in range(size):
            west, east = _hashes(table, _X, indices[4 * i])
            north, south = _hashes(table, _Y, indices[4 * (_POINTS_A_PASS + i)])
            west, east = west ^ salt, east ^ salt
            found[i] = gradients[west ^ north]
            found[i + _POINTS_A_PASS] = gradients[east ^ north]
            found[i + 2 * _POINTS_A_PASS] = gradients[west ^ south]
            found[i + 3 * _POINTS_A_PASS] = gradients[east ^ south]
        for i in range(0, size, LANES):
            u, v = lanes_of(us, start + i), lanes_of(vs, start + i)
            noise = _blend(
                u - floor(u),
                v - floor(v),
                _gradient(found, i),
                _gradient(found, i + _POINTS_A_PASS),
                _gradient(found, i + 2 * _POINTS_A_PASS),
                _gradient(found, i + 3 * _POINTS_A_PASS),
                as_chunk,
            )
            store(out, start + i, lanes_of(total, start + i) + lanes_of(amplitude, 0) * noise)


@inner_kernel
def octave_on_block(instruction: Pointer, memory: Pointer) -> None:
    out = floats_at(memory, instruction[OUTPUT])
    us, vs = operand(instruction, memory, 0), operand(instruction, memory, 1)
    total = operand(instruction, memory, 2)
    amplitude = lanes_of(operand(instruction, memory, 3), 0)
    table, gradients, salt = _tables(instruction, memory)
    as_chunk = instruction[FIRST_IMMEDIATE] != 0
    cells = floats_at(memory, SCRATCH)
    indices = bytes_at(cells, 0)
    qs = floats_at(cells, 2 * BLOCK)
    sides = bytes_at(cells, 3 * BLOCK)
    found = pairs_at(cells, 4 * BLOCK)
    for i in range(0, BLOCK, LANES):
        v = lanes_of(vs, i)
        store(cells, i, _lattice_index(floor(lanes_of(us, i))))
        store(cells, BLOCK + i, _lattice_index(floor(v)))
        store(qs, i, v - floor(v))
    for left in range(0, BLOCK, LANES):
        for i in range(LANES):
            sides[i], sides[LANES + i] = _hashes(table, _X, indices[4 * (left + i)])
        u = lanes_of(us, left)
        p = u - floor(u)
        g00 = g10 = g01 = g11 = (p, p)
        lattice_row = -2
        for row in range(BLOCK):
            wanted = indices[4 * (BLOCK + row)] + 0
            if wanted != lattice_row:
                # One lattice row further down, the southern gradients become the northern.
                for j in range(wanted + (wanted == lattice_row + 1), wanted + 2):
                    mixed = table[_Y + (j & 255)] ^ salt
                    for i in range(2 * LANES):
                        found[i] = gradients[sides[i] ^ mixed]
                    g00, g10, g01, g11 = g01, g11, _gradient(found, 0), _gradient(found, LANES)
                lattice_row = wanted
            noise = _blend(p, spread(qs[row]), g00, g10, g01, g11, as_chunk)
            place = row * BLOCK + left
            store(out, place, lanes_of(total, place) + amplitude * noise)
