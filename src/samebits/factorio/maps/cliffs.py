"""Cliffs: the contour lines, less what liquids and ore take away.

The removal follows what the game's captures show. First every cliff whose turned box touches a
tile that it collides with goes, all at once. Then each resource, in the order of placing, removes
the cliffs that touch its whole tiles. A cliff that loses a neighbour loses that end, which gives
it another orientation and a smaller box, and a cliff without ends goes too.
"""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.maps import rolls
from samebits.factorio.maps.area import CHUNK, Area
from samebits.factorio.maps.contours import Side, cliff_ends, level_changes, smoothed
from samebits.factorio.maps.entities import Entities
from samebits.factorio.maps.footprints import Offsets, touched_tiles
from samebits.factorio.maps.tiles import Terrain, Tiles
from samebits.factorio.surface import Surface
from samebits.support.errors import BadInput

Cell = tuple[int, int]
Ends = tuple[int, int]

_STEPS = {Side.WEST: (-1, 0), Side.NORTH: (0, -1), Side.EAST: (1, 0), Side.SOUTH: (0, 1)}
_NO_ENDS = (Side.NONE, Side.NONE)
ORIENTATIONS: dict[Ends, str] = {
    (entry, exit_): f"{entry.name}-to-{exit_.name}".lower()
    for entry, exit_ in product(Side, Side)
    if entry != exit_
}


class Cliff(NamedTuple):
    x: float
    y: float
    prototype: str
    orientation: str


def has_cliffs(surface: Surface) -> bool:
    constants = surface.settings.constants
    spaced = 0 < constants["cliff_elevation_interval"] < math.inf
    return surface.settings.cliff_name is not None and spaced and constants["cliff_richness"] > 0


class CliffMaker:
    def __init__(self, surface: Surface, terrain: Terrain) -> None:
        self.prototype = prototype = surface.data.cliffs[surface.settings.cliff_name or ""]
        size = prototype.grid_size[0]
        if prototype.grid_size[1] != size or size not in (1, 2, 4, 8, 16):
            raise BadInput(f"cliff {prototype.name}: only square grids that divide a chunk work")
        if missing := set(ORIENTATIONS.values()) - prototype.boxes.keys():
            raise BadInput(f"cliff {prototype.name} has no orientation {min(missing)}")
        self._size = int(size)
        self._place = [size / 2 + offset for offset in prototype.grid_offset]
        constants = surface.settings.constants
        self._smoothing = constants["cliff_smoothing"]
        self._levels = constants["cliff_elevation_0"], constants["cliff_elevation_interval"]
        self.blocking = terrain.blocks(prototype.layers)
        self.program = surface.compile(
            ["cliff_elevation", "cliffiness"], kernel="grid", multisample_step=size
        )

    def over(self, tiles: Tiles, entities: Entities) -> list[Cliff]:
        """The cliffs of whole chunks. Those near the rim miss what lies beyond it."""
        area = tiles.area
        cells = self._contours(area)
        for cell in list(self._on_blocking_tiles(cells, tiles)):
            _remove(cells, cell)
        _drop_loose_ends(cells, area.width // self._size, area.height // self._size)
        self._clear_for_resources(cells, entities, area)
        x, y = area.left + self._place[0], area.top + self._place[1]
        name = self.prototype.name
        return [
            Cliff(x + column * self._size, y + row * self._size, name, ORIENTATIONS[ends])
            for (column, row), ends in cells.items()
        ]

    def sampled(
        self, left: float, top: float, width: int, height: int, step: float
    ) -> NDArray[np.bool_]:
        """Roughly where cliffs run, for a picture that is too coarse for single ones."""
        elevation, cliffiness = self.program.grid(
            left, top, width + 1, height + 1, step=step, threads=1
        )
        return level_changes(elevation, cliffiness, *self._levels)

    def _contours(self, area: Area) -> dict[Cell, Ends]:
        size, per_chunk = self._size, CHUNK // self._size
        elevation, cliffiness = self.program.grid(
            area.left,
            area.top,
            area.width // size + 1,
            area.height // size + 1,
            step=size,
            threads=1,
        ).astype(np.float64)
        elevation = smoothed(elevation, self._smoothing, per_chunk)
        entry, exit_ = cliff_ends(elevation, cliffiness, *self._levels, per_chunk)
        rows, columns = np.nonzero(entry != exit_)
        found = np.column_stack([columns, rows, entry[rows, columns], exit_[rows, columns]])
        return {(column, row): (first, last) for column, row, first, last in found.tolist()}

    def _footprints(self, reach: float | None) -> dict[Ends, Offsets]:
        return {
            ends: touched_tiles(self.prototype.boxes[name], *self._place, reach=reach)
            for ends, name in ORIENTATIONS.items()
        }

    def _on_blocking_tiles(self, cells: dict[Cell, Ends], tiles: Tiles) -> Iterator[Cell]:
        blocked = self.blocking[tiles.indices]
        last = np.array(blocked.shape[::-1]) - 1
        for ends, footprint in self._footprints(None).items():
            alike = np.array([cell for cell, its in cells.items() if its == ends], int).reshape(
                -1, 2
            )
            under = np.clip(
                alike[:, None] * self._size + np.array([*footprint], int).reshape(-1, 2), 0, last
            )
            yield from map(tuple, alike[blocked[under[..., 1], under[..., 0]].any(1)].tolist())

    def _clear_for_resources(self, cells: dict[Cell, Ends], entities: Entities, area: Area) -> None:
        removes = np.array([kind.removes_cliffs for kind in entities.kinds], bool)
        rows = entities.rows[removes[entities.rows[:, rolls.KIND].astype(int)]]
        resources = np.floor(rows[:, : rolls.RICHNESS] - (0, area.left, area.top)).astype(int)
        threats = {
            kind: self._threats(math.ceil(entities.kinds[kind].box.right - 0.5) + 0.5)
            for kind in set(resources[:, rolls.KIND].tolist())
        }
        size = self._size
        for kind, x, y in resources.tolist():
            column, row = x // size, y // size
            touched = [
                (column + across, row + down)
                for (across, down), orientations in threats[kind][x % size, y % size].items()
                if cells.get((column + across, row + down)) in orientations
            ]
            for cell in touched:
                _remove(cells, cell)

    def _threats(self, reach: float) -> dict[Cell, dict[Cell, set[Ends]]]:
        """For each tile of a cell: the cells around, and the orientations there that touch it."""
        size = self._size
        threats: dict[Cell, dict[Cell, set[Ends]]] = {
            (x, y): {} for x in range(size) for y in range(size)
        }
        for ends, footprint in self._footprints(reach).items():
            for x, y in footprint:
                threats[x % size, y % size].setdefault((-(x // size), -(y // size)), set()).add(
                    ends
                )
        return threats


def _neighbours(cell: Cell, ends: Ends) -> Iterator[tuple[int, Cell, int]]:
    """Each end's side, the cell beyond it, and the side by which that cell would join."""
    for side in ends:
        if side != Side.NONE:
            across, down = _STEPS[Side(side)]
            yield side, (cell[0] + across, cell[1] + down), (side + 2) % 4


def _cut_end(cells: dict[Cell, Ends], cell: Cell, side: int) -> None:
    entry, exit_ = (Side.NONE if end == side else end for end in cells.get(cell, _NO_ENDS))
    if entry == exit_:
        cells.pop(cell, None)
    else:
        cells[cell] = entry, exit_


def _remove(cells: dict[Cell, Ends], cell: Cell) -> None:
    for _, neighbour, facing in _neighbours(cell, cells.pop(cell, _NO_ENDS)):
        _cut_end(cells, neighbour, facing)


def _drop_loose_ends(cells: dict[Cell, Ends], columns: int, rows: int) -> None:
    """Thinning out a chunk can clear an edge of its rim, which the next chunk still crosses."""
    for cell, ends in list(cells.items()):
        for side, neighbour, facing in _neighbours(cell, ends):
            known = 0 <= neighbour[0] < columns and 0 <= neighbour[1] < rows
            if known and facing not in cells.get(neighbour, _NO_ENDS):
                _cut_end(cells, cell, side)
