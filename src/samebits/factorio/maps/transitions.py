"""Entities that may stand only on the border between two kinds of tile.

The game's documentation says no more than that a pair in `tile_restriction` allows an entity "on
transitions". We take that to be either tile of the pair, where one of its eight neighbours is the
other. No capture checks this, and the stock data has no such pair.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from samebits.factorio.maps.tiles import TileIndices, Tiles


def with_transitions(
    around: Tiles, suits: NDArray[np.bool_], transitions: Sequence[Mapping[str, Collection[str]]]
) -> tuple[TileIndices, NDArray[np.bool_]]:
    """Some chunks' tiles and what they suit, for `rolls.roll`, each place as a kind of its own.

    `around` is the chunks with one more tile on every side. `suits` and `transitions` have an entry
    for each entity.
    """
    names = np.array(around.names)[around.indices]
    neighborhoods = sliding_window_view(names, (3, 3)).reshape(-1, 9)
    by_place = np.ascontiguousarray(suits[:, around.indices[1:-1, 1:-1].ravel()])
    for row, needs in zip(by_place, transitions, strict=True):
        for tile, others in needs.items():
            is_beside = np.isin(neighborhoods, list(others)).any(1)
            row &= is_beside | (names[1:-1, 1:-1].ravel() != tile)
    return np.arange(len(neighborhoods), dtype=np.uint16), by_place
