"""The dice that queue a chunk's entities.

One generator, seeded by the chunk's position alone, serves every entity. Entities with the same
autoplace `order` form a group, and the groups take turns. A group visits the tiles from last to
first. Where the tile suits one of its members, the most probable member gets one draw for each
attempt, and a success draws twice more if the entity may stand off the grid, for its place
in sixteenths of a tile. So each group depends on every earlier one, even if that places nothing.
"""

import math

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.kernels.lanes import LANES, load, maximum, spread, store, where
from samebits.factorio.kernels.pointers import floats_at, inner_kernel, start_of
from samebits.factorio.kernels.taus88 import draw, seeded, word_at
from samebits.factorio.maps.area import CHUNK
from samebits.support.kernels import kernel

# The columns of a table of entities' rules.
GROUP_END, OFF_GRID, ATTEMPTS, RICHNESS_PLANE = range(4)
# The columns of a table of entities. `PART` tells the segments of a crater apart.
KIND, X, Y, RICHNESS, PART, COLUMNS = range(6)
Rows = NDArray[np.float64]

_TILES = CHUNK * CHUNK
_DRAW_RANGE = 2.0**32
_STEPS_PER_TILE = 16


@inner_kernel
def _choose_members(
    planes: NDArray[np.float32],
    tiles: NDArray[np.uint16],
    suits: NDArray[np.bool_],
    rules: NDArray[np.int64],
    group: tuple[int, int],
    left: int,
    chosen: NDArray[np.float32],
) -> None:
    """For each tile of the chunk at column `left`, the member of a group that gets the attempts.

    The most probable wins, then the richest, then the first. A NaN counts as least probable.
    """
    kinds, chances = floats_at(start_of(chosen), 0), floats_at(start_of(chosen), _TILES)
    richnesses, suited = floats_at(chances, _TILES), floats_at(chances, 2 * _TILES)
    for place in range(0, _TILES, LANES):
        store(kinds, place, spread(-1.0))
    width = planes.shape[2]
    for kind in range(group[0], group[1]):
        is_alike = kind > group[0]
        for tile in range(suits.shape[1]):
            is_alike = is_alike and suits[kind, tile] == suits[kind - 1, tile]
        for row in range(0 if is_alike else CHUNK):
            for column in range(CHUNK):
                suited[row * CHUNK + column] = suits[kind, tiles[row, left + column]]
        own, plane = floats_at(start_of(planes), kind * CHUNK * width), rules[kind, RICHNESS_PLANE]
        for place in range(0, _TILES, LANES):
            at = place // CHUNK * width + left + place % CHUNK
            chance = maximum(-math.inf, load(own, at))
            richness = spread(1.0)
            if plane >= 0:
                richness = load(start_of(planes), plane * CHUNK * width + at)
            best, highest = load(kinds, place), load(chances, place)
            richest = load(richnesses, place)
            is_better = (best < 0.0) | (chance > highest)
            is_better = is_better | ((chance == highest) & (richness > richest))
            wins = is_better & (load(suited, place) > 0.0)
            store(kinds, place, where(wins, kind, best))
            store(chances, place, where(wins, chance, highest))
            store(richnesses, place, where(wins, richness, richest))


@kernel
def roll(
    planes: NDArray[np.float32],
    tiles: NDArray[np.uint16],
    suits: NDArray[np.bool_],
    rules: NDArray[np.int64],
    corner: tuple[int, int],
    out: Rows,
) -> int:
    """Fill rows of `out` with the successes of a row of chunks, and return their count.

    `planes` holds each entity's probability and then some richnesses, over the chunks' `tiles`.
    """
    # For each tile: the chosen kind, its probability and richness, and room to work.
    chosen = np.zeros((4, _TILES), np.float32)
    count = 0
    for offset in range(0, tiles.shape[1], CHUNK):
        left, top = corner[0] + offset, corner[1]
        state, first = seeded(word_at(left // CHUNK, top // CHUNK)), 0
        while first < len(rules):
            end = rules[first, GROUP_END]
            _choose_members(planes, tiles, suits, rules, (first + 0, end), offset, chosen)
            for place in range(_TILES - 1, -1, -1):
                kind, richness = int(chosen[0, place]), chosen[2, place]
                for _ in range(rules[kind, ATTEMPTS] if kind >= 0 else 0):
                    state, word = draw(state)
                    if word / _DRAW_RANGE < chosen[1, place]:
                        across = down = _STEPS_PER_TILE // 2
                        if rules[kind, OFF_GRID]:
                            state, across = draw(state)
                            state, down = draw(state)
                            across = across * _STEPS_PER_TILE >> 32
                            down = down * _STEPS_PER_TILE >> 32
                        out[count, KIND], out[count, RICHNESS], out[count, PART] = kind, richness, 0
                        out[count, X] = left + place % CHUNK + across / _STEPS_PER_TILE
                        out[count, Y] = top + place // CHUNK + down / _STEPS_PER_TILE
                        count += richness > 0
            first = end
    return count
