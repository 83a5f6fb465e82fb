"""One octave of gradient noise: `total + amplitude * B(u, v)`.

The game has two sets of roundings for B, one for lists of points and one for chunks. That choice
is independent of the two loops here: one takes any points, and one takes a block in which `u`
depends only on the column and `v` only on the row, and looks gradients up once a lattice row.
"""

from samebits.factorio.kernels.instructions import (
    BLOCK,
    COLUMN_WORDS,
    FIRST_IMMEDIATE,
    GRADIENT_PAIRS,
    OUTPUT,
    PERIOD,
    ROW_WORDS,
    SCRATCH,
)
from samebits.factorio.kernels.lanes import (
    ALL_LANES,
    LANES,
    Lanes,
    floor,
    lane_bits,
    load,
    load_evens,
    load_odds,
    not_below_zero,
    spread,
    store,
    where,
)
from samebits.factorio.kernels.operands import lanes_of, operand, word_of
from samebits.factorio.kernels.pointers import (
    Pointer,
    bytes_at,
    floats_at,
    inlined_kernel,
    inner_kernel,
    pairs_at,
    words_at,
)

_EACH_BYTE = 0x0101_0101
# Adding this to a small whole number leaves the number in the low bits of the word.
_TO_LOW_BITS = 2.0**23
# The look-ups of this many points fit the scratch space and the processor's first cache.
_POINTS_PER_PASS = 256
# Look-ups run this far ahead of the arithmetic, so that the processor can overlap the two.
_LEAD = 2 * LANES

Gradient = tuple[Lanes, Lanes]
# The way from the north or south side of a cell, and its part of the falloff.
Side = tuple[Lanes, Lanes]
Corners = tuple[Gradient, Gradient, Gradient, Gradient]


@inlined_kernel
def _lattice_index(cell: Lanes) -> Lanes:
    """Lanes whose lowest byte is `cell` modulo 256."""
    return (cell - floor(cell / PERIOD) * PERIOD) + _TO_LOW_BITS


@inlined_kernel
def _gradient(pairs: Pointer, index: int) -> Gradient:
    floats = floats_at(pairs, index)
    return load_evens(floats, 0), load_odds(floats, 0)


@inlined_kernel
def _side(dy: Lanes, as_chunk: bool) -> Side:
    return dy, 1.0 - dy * dy if as_chunk else dy * dy


@inlined_kernel
def _corner(dx: Lanes, side: Side, gradient: Gradient, as_chunk: bool) -> Lanes:
    dy, y_term = side
    t = not_below_zero(y_term - dx * dx if as_chunk else 1.0 - (dx * dx + y_term))
    return (dx * gradient[0] + dy * gradient[1]) * ((t * t) * t)


@inlined_kernel
def _blend(p: Lanes, north: Side, south: Side, corners: Corners, as_chunk: bool) -> Lanes:
    c00 = _corner(p, north, corners[0], as_chunk)
    c10 = _corner(p - 1.0, north, corners[1], as_chunk)
    c01 = _corner(p, south, corners[2], as_chunk)
    c11 = _corner(p - 1.0, south, corners[3], as_chunk)
    return (c00 + c01) + (c10 + c11) if as_chunk else (c00 + c10) + (c01 + c11)


@inlined_kernel
def _tables(instruction: Pointer, memory: Pointer) -> tuple[Pointer, Pointer, int]:
    """The table's words, its gradients, and what `seed1` mixes into every look-up."""
    start = operand(instruction, memory, 4)[0]
    seed1 = word_of(operand(instruction, memory, 5), 0)
    salt = bytes_at(start, 0)[seed1 & 255] * _EACH_BYTE
    return words_at(start, 0), pairs_at(start, GRADIENT_PAIRS), salt


@inlined_kernel
def _look_up(found: Pointer, gradients: Pointer, corners: int) -> None:
    for corner in range(4):
        found[corner * _POINTS_PER_PASS] = gradients[(corners >> (8 * corner)) & 255]


@inlined_kernel
def _found_corners(found: Pointer, index: int) -> Corners:
    return (
        _gradient(found, index),
        _gradient(found, index + _POINTS_PER_PASS),
        _gradient(found, index + 2 * _POINTS_PER_PASS),
        _gradient(found, index + 3 * _POINTS_PER_PASS),
    )


@inner_kernel
def octave_at_points(instruction: Pointer, memory: Pointer, count: int) -> None:
    out = floats_at(memory, instruction[OUTPUT])
    us, vs = operand(instruction, memory, 0), operand(instruction, memory, 1)
    total = operand(instruction, memory, 2)
    amplitude = lanes_of(operand(instruction, memory, 3), 0)
    words, gradients, salt = _tables(instruction, memory)
    as_chunk = instruction[FIRST_IMMEDIATE] != 0
    cells = floats_at(memory, SCRATCH)
    indices = bytes_at(cells, 0)
    found = pairs_at(cells, 2 * _POINTS_PER_PASS)
    for start in range(0, count, _POINTS_PER_PASS):
        size = count - start if count - start < _POINTS_PER_PASS else _POINTS_PER_PASS
        for i in range(0, size, LANES):
            store(cells, i, _lattice_index(floor(lanes_of(us, start + i))))
            store(cells, _POINTS_PER_PASS + i, _lattice_index(floor(lanes_of(vs, start + i))))
        for ahead in range(0, size + _LEAD, LANES):
            if ahead < size:
                for lane in range(LANES):
                    n = ahead + lane
                    column, row = indices[4 * n], indices[4 * (_POINTS_PER_PASS + n)]
                    corners = words[COLUMN_WORDS + column] ^ words[ROW_WORDS + row] ^ salt
                    _look_up(pairs_at(found, n), gradients, corners)
            if ahead >= _LEAD:
                i = ahead - _LEAD
                u, v = lanes_of(us, start + i), lanes_of(vs, start + i)
                north, south = _side(v - floor(v), as_chunk), _side(v - floor(v) - 1.0, as_chunk)
                noise = _blend(u - floor(u), north, south, _found_corners(found, i), as_chunk)
                store(out, start + i, lanes_of(total, start + i) + amplitude * noise)


@inlined_kernel
def _of_two_cells(pairs: Pointer, shift: int, left: int, right: int, is_left: Lanes) -> Gradient:
    a, b = floats_at(pairs, (left >> shift) & 255), floats_at(pairs, (right >> shift) & 255)
    return where(is_left, a[0], b[0]), where(is_left, a[1], b[1])


@inlined_kernel
def _lattice_row(
    cells: Pointer, left: int, words: Pointer, gradients: Pointer, row_word: int
) -> Corners:
    """The gradients of sixteen columns. At most scales they lie in just one or two cells."""
    columns, indices = load(cells, left), bytes_at(cells, left)
    is_left = columns == cells[left]
    if lane_bits(is_left) | lane_bits(columns == cells[left + LANES - 1]) == ALL_LANES:
        a = words[COLUMN_WORDS + indices[0]] ^ row_word
        b = words[COLUMN_WORDS + indices[4 * (LANES - 1)]] ^ row_word
        return (
            _of_two_cells(gradients, 0, a, b, is_left),
            _of_two_cells(gradients, 8, a, b, is_left),
            _of_two_cells(gradients, 16, a, b, is_left),
            _of_two_cells(gradients, 24, a, b, is_left),
        )
    found = pairs_at(cells, 2 * _POINTS_PER_PASS)
    for i in range(LANES):
        _look_up(pairs_at(found, i), gradients, words[COLUMN_WORDS + indices[4 * i]] ^ row_word)
    return _found_corners(found, 0)


@inner_kernel
def octave_on_block(instruction: Pointer, memory: Pointer) -> None:
    out = floats_at(memory, instruction[OUTPUT])
    us, vs = operand(instruction, memory, 0), operand(instruction, memory, 1)
    total = operand(instruction, memory, 2)
    amplitude = lanes_of(operand(instruction, memory, 3), 0)
    words, gradients, salt = _tables(instruction, memory)
    as_chunk = instruction[FIRST_IMMEDIATE] != 0
    cells = floats_at(memory, SCRATCH)
    rows, sides = bytes_at(cells, BLOCK), floats_at(cells, 2 * BLOCK)
    for i in range(0, BLOCK, LANES):
        v = lanes_of(vs, i)
        store(cells, i, _lattice_index(floor(lanes_of(us, i))))
        store(cells, BLOCK + i, _lattice_index(floor(v)))
        for n, part in enumerate(
            _side(v - floor(v), as_chunk) + _side(v - floor(v) - 1.0, as_chunk)
        ):
            store(sides, n * BLOCK + i, part)
    for left in range(0, BLOCK, LANES):
        u = lanes_of(us, left)
        p = u - floor(u)
        j = 0
        while j < BLOCK:
            row = rows[4 * j]
            corners = _lattice_row(cells, left, words, gradients, words[ROW_WORDS + row] ^ salt)
            while j < BLOCK and rows[4 * j] == row:
                north = spread(sides[j]), spread(sides[BLOCK + j])
                south = spread(sides[2 * BLOCK + j]), spread(sides[3 * BLOCK + j])
                noise = _blend(p, north, south, corners, as_chunk)
                store(out, j * BLOCK + left, lanes_of(total, j * BLOCK + left) + amplitude * noise)
                j += 1
