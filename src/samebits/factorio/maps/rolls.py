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

from samebits.factorio.kernels.taus88 import draw, seeded, word_at
from samebits.factorio.maps.area import CHUNK
from samebits.support.kernels import kernel

# The columns of a table of entities' rules.
GROUP_END, OFF_GRID, ATTEMPTS, RICHNESS_PLANE = range(4)
# The columns of a table of entities. `PART` tells the segments of a crater apart.
KIND, X, Y, RICHNESS, PART, COLUMNS = range(6)
Rows = NDArray[np.float64]

_DRAW_RANGE = 2.0**32
_STEPS_PER_TILE = 16


@kernel
def roll(
    planes: NDArray[np.float32],
    tiles: NDArray[np.uint16],
    suits: NDArray[np.bool_],
    rules: NDArray[np.int64],
    corner: tuple[int, int],
    out: Rows,
) -> int:
    """Fill rows of `out` with the successes, and return their count.

    `planes` holds each entity's probability and then some richnesses, over the chunk's `tiles`.
    Both have the chunk's rows one after the other.
    """
    left, top = corner
    state = seeded(word_at(left // CHUNK, top // CHUNK))
    count = first = 0
    while first < len(rules):
        end = rules[first, GROUP_END]
        for place in range(CHUNK * CHUNK - 1, -1, -1):
            best, highest, richest = -1, -math.inf, 0.0
            for kind in range(first, end):
                if suits[kind, tiles[place]]:
                    chance, plane = planes[kind, place], rules[kind, RICHNESS_PLANE]
                    chance = -math.inf if math.isnan(chance) else chance
                    richness = planes[plane, place] if plane >= 0 else 1.0
                    if best < 0 or chance > highest or (chance == highest and richness > richest):
                        best, highest, richest = kind, chance, richness
            for _ in range(rules[best, ATTEMPTS] if best >= 0 else 0):
                state, word = draw(state)
                if word / _DRAW_RANGE < highest:
                    across = down = _STEPS_PER_TILE // 2
                    if rules[best, OFF_GRID]:
                        state, across = draw(state)
                        state, down = draw(state)
                        across, down = across * _STEPS_PER_TILE >> 32, down * _STEPS_PER_TILE >> 32
                    out[count, KIND], out[count, RICHNESS], out[count, PART] = best, richest, 0
                    out[count, X] = left + place % CHUNK + across / _STEPS_PER_TILE
                    out[count, Y] = top + place // CHUNK + down / _STEPS_PER_TILE
                    count += richest > 0
        first = end
    return count
