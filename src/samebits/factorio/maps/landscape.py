"""Tiles, cliffs and entities together, on the generated surface or as the preview has them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from samebits.factorio.maps.area import CHUNK, Area, checked_area
from samebits.factorio.maps.cliffs import Cliff, CliffMaker, has_cliffs, no_cliffs
from samebits.factorio.maps.entities import Entities, Placer, layer_of, placed_entities
from samebits.factorio.maps.layers import View, checked_view
from samebits.factorio.maps.pieces import PIECE, in_parallel
from samebits.factorio.maps.rolls import COLUMNS
from samebits.factorio.maps.tiles import Terrain, Tiles
from samebits.factorio.surface import Surface

# A preview's entities depend on no others, so its margin need only hold the largest box.
_PREVIEW_MARGIN = 16


@dataclass(frozen=True, eq=False)
class Survey:
    """What stands in and around an area. Only what touches the area itself is reliable."""

    tiles: Tiles
    entities: Entities
    cliffs: list[Cliff]


class Landscape:
    """A surface compiled once, for any number of areas, seeds and threads."""

    def __init__(
        self, surface: Surface, view: View, entities: Collection[str], *, cliffs: bool = False
    ) -> None:
        """`entities` names the prototypes that are wanted. A survey may hold others too."""
        self.view, self._seed = checked_view(view), surface.surface_seed
        self.terrain = Terrain(surface)
        self.placer = Placer(
            surface, self.terrain, entities, with_cliffs=cliffs, applies=view == "surface"
        )
        self.cliff_maker = CliffMaker(surface, self.terrain) if self.placer.needs_cliffs else None
        self._lists_cliffs = cliffs

    @classmethod
    def of_layers(cls, surface: Surface, view: View, layers: Collection[str]) -> "Landscape":
        names = [entity.name for entity in placed_entities(surface) if layer_of(entity) in layers]
        return cls(surface, view, names, cliffs="cliffs" in layers)

    def survey(self, area: Area, *, seed: int | None = None, frame: Area | None = None) -> Survey:
        """`seed` is a surface seed, in the place of the surface's own.

        `frame` is the window of the game's preview, which leaves out whatever touches its edge.
        """
        seed = self._seed if seed is None else seed
        if not (self.placer.wanted or self.cliff_maker):
            no_entities = Entities([], np.empty((0, COLUMNS)))
            return Survey(self.terrain.over(area, self.view, seed), no_entities, [])
        if self.view == "preview":
            return self._preview(area.grown(_PREVIEW_MARGIN).in_whole_chunks(), seed, frame)
        # What stands in one chunk can block the next, but such a chain dies out within a chunk.
        return self._generate(area.in_whole_chunks().grown(CHUNK), seed)

    def _generate(self, chunks: Area, seed: int) -> Survey:
        tiles, maker = self.terrain.over(chunks, "surface", seed), self.cliff_maker
        grid = maker.contours(chunks, seed) if maker else no_cliffs()
        if maker:
            maker.clear_liquids(grid, tiles)
        rows = self.placer.applied(self.placer.queue(tiles, seed), tiles, grid)
        cliffs = maker.listed(grid, chunks) if maker and self._lists_cliffs else []
        return Survey(tiles, Entities(self.placer.kinds, rows), cliffs)

    def _preview(self, chunks: Area, seed: int, frame: Area | None) -> Survey:
        tiles = ground = self.terrain.over(chunks, "preview", seed)
        if frame:
            rows, columns = np.ogrid[chunks.top : chunks.bottom, chunks.left : chunks.right]
            void = np.uint16(len(tiles.names) - 1)
            ground = replace(
                tiles, indices=np.where(frame.holds(columns, rows), tiles.indices, void)
            )
        queue = self.placer.previewed(self.placer.queue(tiles, seed), ground)
        cliffs = []
        if maker := self.cliff_maker:
            grid = maker.contours(chunks, seed)
            maker.hide_on_liquids(grid, ground)
            cliffs = maker.listed(grid, chunks)
        return Survey(tiles, Entities(self.placer.kinds, queue), cliffs)


def find_cliffs(
    surface: Surface, area: Sequence[int], *, threads: int | None = None
) -> list[Cliff]:
    """The cliffs whose position is in `area` = (left, top, right, bottom), row by row."""
    bounds = checked_area(area)
    if not has_cliffs(surface):
        return []
    landscape = Landscape(surface, "surface", (), cliffs=True)

    def within(piece: Area) -> list[Cliff]:
        return [cliff for cliff in landscape.survey(piece).cliffs if piece.holds(cliff.x, cliff.y)]

    pieces = in_parallel(within, bounds.pieces(PIECE), "Cliffs", threads)
    cliffs = (cliff for _, found in pieces for cliff in found)
    return sorted(cliffs, key=lambda cliff: (cliff.y, cliff.x))
