"""Which tile wins each place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.data.model import Placeable
from samebits.factorio.maps.area import CHUNK, Area, checked_area
from samebits.factorio.maps.correction import Corrector
from samebits.factorio.maps.layers import View, checked_view
from samebits.factorio.maps.pieces import PIECE, in_parallel
from samebits.factorio.surface import Highest, Surface, map_program
from samebits.support.errors import BadInput

OUT_OF_MAP = "out-of-map"
TileIndices = NDArray[np.uint16]


@dataclass(frozen=True, eq=False)
class Tiles:
    """`names[indices[y - area.top, x - area.left]]` is the tile at (x, y)."""

    area: Area
    names: tuple[str, ...]
    indices: TileIndices
    view: View

    def name_at(self, x: float, y: float) -> str:
        if not self.area.holds(x, y):
            raise BadInput(f"({x}, {y}) is outside the area {tuple(self.area)}")
        row, column = int(y // 1) - self.area.top, int(x // 1) - self.area.left
        return self.names[int(self.indices[row, column])]

    def counts(self) -> dict[str, int]:
        """How many there are of each tile that occurs, the commonest first."""
        totals = sum(np.bincount(row, minlength=len(self.names)) for row in self.indices)
        ranked = sorted(enumerate(np.asarray(totals).tolist()), key=lambda item: -item[1])
        return {self.names[index]: count for index, count in ranked if count}

    def to_json(self) -> dict[str, object]:
        return {
            "area": list(self.area),
            "view": self.view,
            "names": list(self.names),
            "counts": self.counts(),
            "tiles": self.indices.tolist(),
        }


class Terrain:
    """A surface's tiles, compiled once. The last index stands for the void beyond a map's edge."""

    def __init__(self, surface: Surface) -> None:
        settings = surface.settings
        self._tiles = [surface.data.placeables["tile"][name] for name in settings.placed["tile"]]
        if not self._tiles:
            raise BadInput(f"the settings of {settings.planet} place no tile")
        self._rules = surface.data.tile_rules
        self.names = (*settings.placed["tile"], OUT_OF_MAP)
        colors = [(tile.color or (0, 0, 0))[:3] for tile in self._tiles]
        self.colors = np.array([*colors, (0, 0, 0)], np.uint8)
        self._half_extent = [settings.constants[key] / 2 for key in ("map_width", "map_height")]
        winner = Highest(tuple(f"tile:{name}:probability" for name in settings.placed["tile"]))
        self.program = map_program(surface, (winner,))

    @cached_property
    def _corrector(self) -> Corrector:
        names = self.names[:-1]
        return Corrector(names, [self._rules[name] for name in names])

    def over(self, area: Area, view: View, seed: int | None = None) -> Tiles:
        """`seed` is a surface seed, in the place of the surface's own."""
        if view == "preview":
            indices = self.sampled(area.left, area.top, area.width, area.height, 1, seed)
            return Tiles(area, self.names, indices, view)
        # The tasks of the chunks around reach in, and they read the chunks around them.
        around = self.over(area.in_whole_chunks().grown(2 * CHUNK), "preview", seed)
        self._corrector.correct(around.indices)
        return Tiles(area, self.names, around.indices[area.within(around.area)].copy(), view)

    def sampled(
        self, left: float, top: float, width: int, height: int, step: float, seed: int | None = None
    ) -> TileIndices:
        """The most probable tiles, as a preview has them."""
        (winners,) = self.program.grid(
            left, top, width, height, step=step, threads=1, surface_seed=seed
        )
        indices: TileIndices = winners.astype(np.uint16)
        for start, half, lines in zip(
            (left, top), self._half_extent, (indices.T, indices), strict=True
        ):
            middles = start + np.arange(len(lines)) * step + 0.5
            lines[np.abs(middles) > half] = len(self._tiles)
        return indices

    def blocks(self, layers: frozenset[str]) -> NDArray[np.bool_]:
        """For each tile, whether something with these collision layers cannot stand on it."""
        return np.array([*(bool(tile.layers & layers) for tile in self._tiles), True])

    def suits(self, entities: Sequence[Placeable]) -> NDArray[np.bool_]:
        """For each entity and tile, whether map generation tries to put the one on the other."""
        suited = np.zeros((len(entities), len(self.names)), bool)
        for row, entity in zip(suited, entities, strict=True):
            row[:] = ~self.blocks(entity.layers)
            if entity.tile_restriction:
                row &= [name in entity.tile_restriction for name in self.names]
        return suited


def find_tiles(
    surface: Surface, area: Sequence[int], *, view: View = "surface", threads: int | None = None
) -> Tiles:
    """The tiles of `area` = (left, top, right, bottom), on the surface or in the preview."""
    terrain, bounds, view = Terrain(surface), checked_area(area), checked_view(view)
    indices = np.empty((bounds.height, bounds.width), np.uint16)
    work = partial(terrain.over, view=view)
    for piece, tiles in in_parallel(work, bounds.pieces(PIECE), "Tiles", threads):
        indices[piece.within(bounds)] = tiles.indices
    return Tiles(bounds, terrain.names, indices, view)
