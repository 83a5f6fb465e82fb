"""Territories: the groups of chunks that a demolisher guards.

This follows the game's documentation, and no capture checks it. Chunks with the same value of the
planet's `territory_index_expression` form a territory, unless that value is negative or they are
fewer than `minimum_territory_size`. Where in a chunk the game takes the value is not known. We take
its top left corner, so a territory's border may be a chunk off.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.data.prototypes import table
from samebits.factorio.maps.area import CHUNK, Area, checked_area
from samebits.factorio.surface import Surface
from samebits.support.files import record_fields

# A territory is seen whole if it ends within this many tiles of the area. Vulcanus's are Voronoi
# cells on a grid of 384, which cannot be three steps of the grid across.
_MARGIN = 3 * 384


@dataclass(frozen=True)
class Territory:
    chunks: tuple[tuple[int, int], ...]
    """The column and row of each, row by row. A chunk is 32 tiles across."""
    center: tuple[float, float]
    """The mean position of its tiles."""
    unit: str | None
    """The prototype that guards it, if any does."""


class TerritoryMaker:
    def __init__(self, surface: Surface) -> None:
        planet, self._seed = surface.data.planets[surface.settings.planet], surface.surface_seed
        self._map = Area(*surface.settings.map_edges).in_whole_chunks()
        with record_fields(f"the territory_settings of {planet.name}"):
            settings = table(planet.map_gen_settings.get("territory_settings"))
            self.units = [str(name) for name in settings.get("units") or ()]
            self._fewest_chunks = int(settings.get("minimum_territory_size", 0))
            index = settings["territory_index_expression"] if self.units else -1
            variation = settings.get("territory_variation_expression", 0)
        self._index, self._variation = (surface.compile([it]) for it in (index, variation))

    def over(self, area: Area, seed: int | None = None) -> list[Territory]:
        """Those with a chunk in the area, whole. `seed` is in the place of the surface's own."""
        if not self.units:
            return []
        inner, seed = area.in_whole_chunks(), self._seed if seed is None else seed
        outer = inner.grown(_MARGIN)
        y, x = np.mgrid[outer.top : outer.bottom : CHUNK, outer.left : outer.right : CHUNK]
        (values,) = self._index.grid(
            outer.left, outer.top, *x.shape[::-1], step=CHUNK, threads=1, surface_seed=seed
        )
        claimed = (values >= 0) & self._map.holds(x, y)
        claimed &= np.isin(values, values[claimed & inner.holds(x, y)])
        order = np.argsort(values[claimed], kind="stable")
        corners, ranked = np.c_[x[claimed], y[claimed]][order], values[claimed][order]
        groups = np.split(corners, np.flatnonzero(ranked[1:] != ranked[:-1]) + 1)
        large = [group for group in groups if len(group) >= max(self._fewest_chunks, 1)]
        found = [self._territory(group, seed) for group in large]
        return sorted(found, key=lambda territory: np.hypot(*territory.center))

    def _territory(self, corners: NDArray[np.int64], seed: int) -> Territory:
        x, y = (corners.mean(0) + CHUNK / 2).tolist()
        variation = self._variation.at(x, y, threads=1, surface_seed=seed).item()
        unit = self.units[int(min(variation, len(self.units) - 1))] if variation >= 0 else None
        return Territory(tuple((i, j) for i, j in (corners // CHUNK).tolist()), (x, y), unit)

    def numbers_at(
        self,
        x: NDArray[np.float64],
        y: NDArray[np.float64],
        seed: int | None = None,
        *,
        only_guarded: bool = False,
    ) -> NDArray[np.int32]:
        """For places whose x and y broadcast: a number for each territory, and 0 outside them."""
        columns, rows = (x // CHUNK).astype(int), (y // CHUNK).astype(int)
        if not (columns.size and rows.size):
            return np.zeros(np.broadcast_shapes(x.shape, y.shape), np.int32)
        span = Area(
            int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1
        )
        numbers = np.zeros((span.height, span.width), np.int32)
        for number, territory in enumerate(self.over(Area(*(CHUNK * it for it in span)), seed), 1):
            if only_guarded and territory.unit is None:
                continue
            across, down = np.transpose(territory.chunks)
            inside = span.holds(across, down)
            numbers[down[inside] - span.top, across[inside] - span.left] = number
        return np.asarray(numbers[rows - span.top, columns - span.left])


def find_territories(surface: Surface, area: Sequence[int]) -> list[Territory]:
    """The territories that reach into `area` = (left, top, right, bottom), nearest (0, 0) first."""
    return TerritoryMaker(surface).over(checked_area(area))
