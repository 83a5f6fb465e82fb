"""Tiles, entities and cliffs together, a piece of the map at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from samebits.factorio.maps import rolls
from samebits.factorio.maps.area import Area, checked_area
from samebits.factorio.maps.cliffs import Cliff, CliffMaker, has_cliffs
from samebits.factorio.maps.entities import Entities, Placer, Rows
from samebits.factorio.maps.tiles import Terrain, Tiles
from samebits.factorio.surface import Surface
from samebits.support.cores import thread_count
from samebits.support.terminal import progress

Result = TypeVar("Result")

PIECE = 512
# Far enough for every box that reaches in, and for the removals that change such a cliff.
_MARGIN = 16


@dataclass(frozen=True, eq=False)
class Survey:
    """What stands in and around an area. Only what touches the area itself is reliable."""

    tiles: Tiles
    entities: Entities
    cliffs: list[Cliff]


class Landscape:
    def __init__(self, surface: Surface, layers: Collection[str]) -> None:
        self.terrain = Terrain(surface)
        with_cliffs = "cliffs" in layers and has_cliffs(surface)
        self.cliff_maker = CliffMaker(surface, self.terrain) if with_cliffs else None
        self.placer = Placer(surface, self.terrain, {*layers, "ore"} if with_cliffs else layers)

    def survey(self, area: Area) -> Survey:
        if self.placer.wanted or self.cliff_maker:
            area = area.grown(_MARGIN).in_whole_chunks()
        tiles = self.terrain.over(area)
        entities = self.placer.place(tiles)
        cliffs = self.cliff_maker.over(tiles, entities) if self.cliff_maker else []
        return Survey(tiles, entities, cliffs)


def in_parallel(
    work: Callable[[Area], Result], pieces: Iterable[Area], label: str, threads: int | None
) -> Iterator[tuple[Area, Result]]:
    """Each piece with its result, in order and with progress."""
    areas = list(pieces)
    pool = ThreadPoolExecutor(thread_count(threads))
    try:
        with progress(label, len(areas)) as advance:
            for area, result in zip(areas, pool.map(work, areas), strict=True):
                yield area, result
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)


def find_resources(surface: Surface, area: Area, threads: int | None = None) -> Entities:
    landscape = Landscape(surface, ["ore"])

    def within(piece: Area) -> Rows:
        rows = landscape.survey(piece).entities.rows
        inside: Rows = rows[piece.holds(rows[:, rolls.X], rows[:, rolls.Y])]
        return inside

    found = [rows for _, rows in in_parallel(within, area.pieces(PIECE), "Ore", threads)]
    return Entities(landscape.placer.kinds, np.concatenate(found))


def find_cliffs(
    surface: Surface, area: Sequence[int], *, threads: int | None = None
) -> list[Cliff]:
    """The cliffs whose position is in `area` = (left, top, right, bottom), row by row."""
    bounds = checked_area(area)
    if not has_cliffs(surface):
        return []
    landscape = Landscape(surface, ["cliffs"])

    def within(piece: Area) -> list[Cliff]:
        return [cliff for cliff in landscape.survey(piece).cliffs if piece.holds(cliff.x, cliff.y)]

    pieces = in_parallel(within, bounds.pieces(PIECE), "Cliffs", threads)
    cliffs = (cliff for _, found in pieces for cliff in found)
    return sorted(cliffs, key=lambda cliff: (cliff.y, cliff.x))
