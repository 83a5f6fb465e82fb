"""The dice that place entities in one chunk.

One generator, seeded by the chunk's position alone, serves every entity. Entities with the same
autoplace `order` form a group, and the groups take turns. A group visits the tiles from last to
first. Where the tile suits one of its members, the most probable member gets one draw for each
attempt, and a success draws twice more if the entity may stand off the grid, for its place
in sixteenths of a tile. So each group depends on every earlier one, even if that places nothing.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.kernels.taus88 import draw, seeded, word_at
from samebits.support.kernels import kernel

Array = NDArray[Any]

CHUNK = 32
# The columns of a table of entities' rules, and of the table of what was placed.
GROUP_END, OFF_GRID, ATTEMPTS, RICHNESS_PLANE = range(4)
KIND, X, Y, RICHNESS = range(4)
_DRAW_RANGE = 2.0**32
_STEPS_A_TILE = 16


@kernel
def roll(
    planes: Array, tiles: Array, suits: Array, rules: Array, left: int, top: int, out: Array
) -> int:
    """Fill rows of `out` with the successes, and return their count.

    `planes` holds each entity's probability and then some richnesses, over the chunk's `tiles`.
    """
    state = seeded(word_at(left // CHUNK, top // CHUNK))
    count = first = 0
    while first < len(rules):
        end = rules[first, GROUP_END]
        for place in range(CHUNK * CHUNK - 1, -1, -1):
            row, column = place // CHUNK, place % CHUNK
            best, highest, richest = -1, -math.inf, 0.0
            for kind in range(first, end):
                if suits[kind, tiles[row, column]]:
                    chance, plane = planes[kind, row, column], rules[kind, RICHNESS_PLANE]
                    chance = -math.inf if math.isnan(chance) else chance
                    richness = planes[plane, row, column] if plane >= 0 else 1.0
                    if best < 0 or chance > highest or (chance == highest and richness > richest):
                        best, highest, richest = kind, chance, richness
            for _ in range(rules[best, ATTEMPTS] if best >= 0 else 0):
                state, word = draw(state)
                if word / _DRAW_RANGE < highest:
                    across = down = _STEPS_A_TILE // 2
                    if rules[best, OFF_GRID]:
                        state, across = draw(state)
                        state, down = draw(state)
                        across, down = across * _STEPS_A_TILE >> 32, down * _STEPS_A_TILE >> 32
                    out[count, KIND], out[count, RICHNESS] = best, richest
                    out[count, X] = left + column + across / _STEPS_A_TILE
                    out[count, Y] = top + row + down / _STEPS_A_TILE
                    count += richest > 0
        first = end
    return count


@kernel
def keep_those_with_room(
    placed: Array, boxes: Array, rivals: Array, blocks: Array, tiles: Array, left: int, top: int
) -> Array:
    """Which entities touch neither a tile that `blocks` them nor an earlier rival that was kept."""
    kept = np.zeros(len(placed), np.bool_)
    taken, count = np.empty((len(placed), 4)), 0
    kinds = np.empty(len(placed), np.int64)
    for index in range(len(placed)):
        kind, x, y = int(placed[index, KIND]), placed[index, X], placed[index, Y]
        west, north = x + boxes[kind, 0], y + boxes[kind, 1]
        east, south = x + boxes[kind, 2], y + boxes[kind, 3]
        fits = True
        for row in range(max(int(north - top), 0), min(int(south - top) + 1, len(tiles))):
            for column in range(
                max(int(west - left), 0), min(int(east - left) + 1, tiles.shape[1])
            ):
                fits &= not blocks[kind, tiles[row, column]]
        has_rivals = False
        for other in range(len(rivals)):
            has_rivals |= rivals[kind, other]
        for other in range(count if has_rivals else 0):
            if north <= taken[other, 3] and taken[other, 1] <= south and rivals[kind, kinds[other]]:
                fits &= not (west <= taken[other, 2] and taken[other, 0] <= east)
        kept[index] = fits
        if fits and has_rivals:
            taken[count, 0], taken[count, 1] = west, north
            taken[count, 2], taken[count, 3] = east, south
            kinds[count] = kind
            count += 1
    return kept
