"""The candidate points of a spot field's region.

The game draws points at random, and discards one that lies too near an accepted point. Each
discard shrinks the distance that counts as too near, so the loop always ends. Of the accepted
points a field keeps every `skip_span`th, which is how the ores of a planet avoid each other.

One region takes a few hundred draws, and each decision waits for the one before. A search can do
better, because the generator's seed is a constant xor the map seed, with bit 0 ignored: 32 seeds in
a row have just sixteen streams between them. Those run side by side in vector lanes, with no
branch, and their points are kept on a *shelf* until each seed's turn comes. There a point is two
16-bit integers, counted from the region's corner, which halves the work on distances. A squared
distance below 2^24 is exact in binary32 too, so the decisions are the game's.
"""

import math

import numpy as np

from samebits.factorio.kernels.instructions import (
    ACCEPTED_X,
    ACCEPTED_Y,
    KEPT,
    KEPT_X,
    KEPT_Y,
    REGION_SIZE,
    SEED0,
    SEED1,
    SKIP_OFFSET,
    SKIP_SPAN,
    SPACING,
)
from samebits.factorio.kernels.lanes import (
    LANES,
    Lanes,
    bits_as_number,
    first,
    lane_bits,
    load,
    minimum,
    number_as_bits,
    spread,
    store,
    where,
)
from samebits.factorio.kernels.pointers import (
    Pointer,
    floats_at,
    inlined_kernel,
    inner_kernel,
    words_at,
)
from samebits.factorio.kernels.taus88 import WORD, draw, seeded, word_at
from samebits.factorio.kernels.words import (
    draw_words,
    least_word,
    paired,
    remainder,
    squared_gap,
    word_and,
)

_SPACING_DECAY = np.float32(15 / 16)
_LARGEST_FLOAT = float(np.finfo(np.float32).max)
# In a full region the threshold would stick at a subnormal. Below this it is taken as 0.
_LEAST_THRESHOLD = np.float32(1e-37)
# A shelf is used only up to these, so that no point is ever near `_NOWHERE` and nothing overflows.
_LARGEST_SHELVED_REGION, _LARGEST_SHELVED_THRESHOLD = 1 << 13, 2.0**24
_NOWHERE, _FAR = 3.0 * _LARGEST_SHELVED_REGION, 2.0**30
# That threshold shrinks to the least in 1,578 discards.
_MOST_DISCARDS = 1600
# Sixteen streams cost about as much as three single ones. They pay if seeds come this close.
_WIDEST_GAP = 4
# A shelf starts with these, and then has a vector for each kept point.
_SHELF_KEY, _SHELF_SPACING, _LAST_SEED, _SHELF_POINTS = 0, 1, 2, LANES
# The work space has two vectors for each point drawn. A discarded one is nowhere, with no rank.
_POINT, _RANK, _POINT_CELLS = range(0, 3 * LANES, LANES)


def shelf_cells(kept: int) -> int:
    return _SHELF_POINTS + LANES * kept


def work_cells(point_count: int) -> int:
    return (point_count + _MOST_DISCARDS) * _POINT_CELLS


@inlined_kernel
def _points_needed(field: Pointer) -> int:
    """Those after the last kept point change nothing."""
    return int(field[SKIP_OFFSET] + (field[KEPT] - 1) * field[SKIP_SPAN] + 1) if field[KEPT] else 0


@inlined_kernel
def _region_word(field: Pointer, rx: int, ry: int) -> int:
    return int(((word_at(rx, ry) + 7927 * field[SEED1]) ^ field[SEED0]) & WORD)


@inlined_kernel
def _first_threshold(field: Pointer) -> Lanes:
    """An infinite one would never shrink."""
    spacing = floats_at(field, 0)[SPACING]
    return minimum(spread(spacing) * spacing, _LARGEST_FLOAT)


@inner_kernel
def draw_candidates(field: Pointer, memory: Pointer, rx: int, ry: int) -> None:
    """Lay out a region's kept points as the positions of the field's routine."""
    size, count = field[REGION_SIZE], _points_needed(field)
    xs = floats_at(memory, field[ACCEPTED_X])
    ys = floats_at(memory, field[ACCEPTED_Y])
    for i in range(0, count, LANES):
        store(xs, i, spread(math.nan))
    threshold = first(_first_threshold(field))
    state = seeded(_region_word(field, rx, ry))
    accepted = 0
    while accepted < count:
        state, across = draw(state)
        state, down = draw(state)
        x = rx * size + np.int64(np.uint32(across) % np.uint32(size)) - size // 2
        y = ry * size + np.int64(np.uint32(down) % np.uint32(size)) - size // 2
        nearest = spread(math.inf)
        for i in range(0, accepted, LANES):
            dx, dy = load(xs, i) - x, load(ys, i) - y
            nearest = minimum(nearest, dx * dx + dy * dy)
        if lane_bits(nearest < threshold):
            can_shrink = threshold > _LEAST_THRESHOLD
            threshold = threshold * _SPACING_DECAY if can_shrink else np.float32(0)
        else:
            xs[accepted], ys[accepted] = x, y
            accepted += 1
    for i in range(field[KEPT]):
        kept = field[SKIP_OFFSET] + i * field[SKIP_SPAN]
        memory[field[KEPT_X] + i] = xs[kept]
        memory[field[KEPT_Y] + i] = ys[kept]


@inlined_kernel
def _coordinate(words: Lanes, size: int) -> Lanes:
    if size & (size - 1):
        return remainder(words, size + 0.0)
    return word_and(words, number_as_bits(spread(size - 1)))


@inner_kernel
def _fill_shelf(field: Pointer, shelf: Pointer, work: Pointer, first_word: int) -> None:
    """As `draw_candidates`, for the sixteen even words from `first_word` on."""
    size, count = field[REGION_SIZE] + 0, _points_needed(field)
    for lane in range(LANES):
        words_at(work, 0)[lane] = seeded(first_word + 2 * lane)[0]
    streams = load(work, 0), load(work, 0), load(work, 0)
    threshold, accepted, end = _first_threshold(field), spread(0.0), 0
    nowhere, far = number_as_bits(spread(_NOWHERE)), number_as_bits(spread(_FAR))
    while lane_bits(accepted < count):
        streams, across = draw_words(streams)
        streams, down = draw_words(streams)
        point = paired(_coordinate(across, size), _coordinate(down, size))
        # Two earlier points a turn keep the processor busy. This one pads an odd number of them.
        store(work, end + _POINT, nowhere)
        even = odd = far
        for earlier in range(_POINT, end, 2 * _POINT_CELLS):
            even = least_word(even, squared_gap(load(work, earlier), point))
            odd = least_word(odd, squared_gap(load(work, earlier + _POINT_CELLS), point))
        is_crowded = bits_as_number(least_word(even, odd)) < threshold
        shrunk = where(threshold > _LEAST_THRESHOLD, threshold * _SPACING_DECAY, 0.0)
        threshold = where(is_crowded, shrunk, threshold)
        store(work, end + _POINT, where(is_crowded, nowhere, point))
        store(work, end + _RANK, where(is_crowded, math.nan, accepted))
        accepted = where(is_crowded, accepted, accepted + 1.0)
        end += _POINT_CELLS
    most_discards = end // _POINT_CELLS - count
    for i in range(field[KEPT]):
        rank = field[SKIP_OFFSET] + i * field[SKIP_SPAN]
        point = nowhere
        for number in range(rank, rank + most_discards + 1):
            drawn = floats_at(work, number * _POINT_CELLS)
            point = where(load(drawn, _RANK) == rank, load(drawn, _POINT), point)
        store(shelf, _SHELF_POINTS + LANES * i, point)


@inner_kernel
def take_candidates(
    field: Pointer, memory: Pointer, shelf: Pointer, work: Pointer, rx: int, ry: int
) -> None:
    """As `draw_candidates`, from the region's shelf if seeds come close enough for that to pay."""
    header, own = words_at(shelf, 0), words_at(field, 0)
    word, gap = _region_word(field, rx, ry), (own[SEED0] + 0) - (header[_LAST_SEED] + 0)
    header[_LAST_SEED] = own[SEED0]
    size, low_bits = field[REGION_SIZE], 2 * LANES - 1
    if header[_SHELF_KEY] != word | low_bits or header[_SHELF_SPACING] != own[SPACING]:
        fits = (
            size <= _LARGEST_SHELVED_REGION
            and first(_first_threshold(field)) <= _LARGEST_SHELVED_THRESHOLD
        )
        if not (fits and 0 < abs(gap) <= _WIDEST_GAP):
            draw_candidates(field, memory, rx, ry)
            return
        header[_SHELF_KEY], header[_SHELF_SPACING] = word | low_bits, own[SPACING]
        _fill_shelf(field, shelf, work, word & ~low_bits)
    points = words_at(shelf, _SHELF_POINTS + ((word & low_bits) >> 1))
    xs, ys = floats_at(memory, field[KEPT_X]), floats_at(memory, field[KEPT_Y])
    for i in range(field[KEPT]):
        xs[i] = rx * size - size // 2 + (points[LANES * i] & 0xFFFF)
        ys[i] = ry * size - size // 2 + (points[LANES * i] >> 16)
