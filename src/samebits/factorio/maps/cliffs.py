"""Cliffs: the contour lines, less what liquids and ore take away.

The game places every cliff without a test. Then each one whose turned box touches a tile that it
collides with is destroyed, and later each resource destroys the cliffs that touch its whole tiles.
A cliff that loses a neighbour loses that end, which gives it another orientation, and a cliff
without ends goes too.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.data.model import Box
from samebits.factorio.kernels.pointers import inlined_kernel, inner_kernel
from samebits.factorio.maps.area import CHUNK, Area
from samebits.factorio.maps.contours import CellSide, cliff_ends, level_changes, smoothed
from samebits.factorio.maps.shapes import (
    Shape,
    Shapes,
    bounds,
    meet,
    reach_of,
    shape_at,
    shapes_of,
    touches_tile,
)
from samebits.factorio.maps.tiles import Terrain, Tiles
from samebits.factorio.surface import Surface, map_program
from samebits.support.errors import BadInput
from samebits.support.kernels import kernel

# An orientation's number is its side of entry times `_SIDES`, plus its side of exit.
_SIDES, _NO_SIDE = len(CellSide), int(CellSide.NONE)
NO_CLIFF = _NO_SIDE * _SIDES + _NO_SIDE
ORIENTATIONS = {
    entry * _SIDES + exit_: f"{entry.name}-to-{exit_.name}".lower()
    for entry, exit_ in product(CellSide, CellSide)
    if entry != exit_
}
# The way to the cell beyond each `CellSide`.
_ACROSS, _DOWN = (-1, 0, 1, 0), (0, -1, 0, 1)


class Cliff(NamedTuple):
    x: float
    y: float
    prototype: str
    orientation: str


class CliffGrid(NamedTuple):
    """The cliffs of whole chunks. Places count from the first chunk's corner."""

    standing: NDArray[np.int8]
    """Each cell's orientation."""
    doomed: NDArray[np.bool_]
    """Room for marking those that are about to be destroyed."""
    shapes: Shapes
    """By orientation, from a cell's corner."""
    size: int
    reach: float


def no_cliffs() -> CliffGrid:
    cells = np.empty((0, 0), np.int8)
    return CliffGrid(cells, np.empty((0, 0), bool), shapes_of([]), CHUNK, 0.0)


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
        names = (ORIENTATIONS.get(number, "") for number in range(NO_CLIFF))
        self._shapes = shapes_of(prototype.boxes.get(name, Box()) for name in names)
        self._shapes[:, :2] += self._place
        constants = surface.settings.constants
        self._smoothing = constants["cliff_smoothing"]
        self._levels = constants["cliff_elevation_0"], constants["cliff_elevation_interval"]
        self.blocking = terrain.blocks(prototype.layers)
        self._program = map_program(surface, ("cliff_elevation", "cliffiness"), size)

    def contours(self, area: Area, seed: int) -> CliffGrid:
        """The cliffs that whole chunks would have on open ground."""
        size, per_chunk = self._size, CHUNK // self._size
        corners = area.width // size + 1, area.height // size + 1
        elevation, cliffiness = self._program.grid(
            area.left, area.top, *corners, step=size, threads=1, surface_seed=seed
        ).astype(np.float64)
        elevation = smoothed(elevation, self._smoothing, per_chunk)
        entry, exit_ = cliff_ends(elevation, cliffiness, *self._levels, per_chunk)
        cells = np.ascontiguousarray(entry * _SIDES + exit_, np.int8)
        return CliffGrid(
            cells, np.zeros(cells.shape, bool), self._shapes, size, reach_of(self._shapes)
        )

    def clear_liquids(self, cliffs: CliffGrid, tiles: Tiles) -> None:
        """As on a surface, where a cliff that goes takes its neighbours' ends along."""
        _clear_liquids(cliffs, _on_liquids(cliffs, tiles.indices, self.blocking))

    def hide_on_liquids(self, cliffs: CliffGrid, tiles: Tiles) -> None:
        """As in a preview, which tests each box without its turn, and trims no neighbour."""
        upright = cliffs.shapes.copy()
        upright[:, -2:] = 1, 0
        hidden = _on_liquids(cliffs._replace(shapes=upright), tiles.indices, self.blocking)
        cliffs.standing[hidden] = NO_CLIFF

    def listed(self, cliffs: CliffGrid, area: Area) -> list[Cliff]:
        rows, columns = np.nonzero(cliffs.standing != NO_CLIFF)
        xs = area.left + self._place[0] + columns * self._size
        ys = area.top + self._place[1] + rows * self._size
        found = zip(xs.tolist(), ys.tolist(), cliffs.standing[rows, columns].tolist(), strict=True)
        return [Cliff(x, y, self.prototype.name, ORIENTATIONS[number]) for x, y, number in found]

    def sampled(
        self, left: float, top: float, width: int, height: int, step: float
    ) -> NDArray[np.bool_]:
        """Roughly where cliffs run, for a picture that is too coarse for single ones."""
        elevation, cliffiness = self._program.grid(
            left, top, width + 1, height + 1, step=step, threads=1
        )
        return level_changes(elevation, cliffiness, *self._levels)


@inlined_kernel
def _has_end(orientation: int, side: int) -> bool:
    return side in (orientation // _SIDES, orientation % _SIDES)


@inlined_kernel
def _cut_end(cells: NDArray[np.int8], row: int, column: int, side: int) -> None:
    if 0 <= row < cells.shape[0] and 0 <= column < cells.shape[1]:
        entry, exit_ = divmod(cells[row, column], _SIDES)
        entry, exit_ = _NO_SIDE if entry == side else entry, _NO_SIDE if exit_ == side else exit_
        cells[row, column] = entry * _SIDES + exit_


@inner_kernel
def _destroy(cells: NDArray[np.int8], row: int, column: int) -> None:
    for side in range(4):
        if _has_end(cells[row, column], side):
            _cut_end(cells, row + _DOWN[side], column + _ACROSS[side], (side + 2) % 4)
    cells[row, column] = NO_CLIFF


@kernel
def _on_liquids(
    cliffs: CliffGrid, tiles: NDArray[np.uint16], blocks: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    cells, size = cliffs.standing, cliffs.size
    touching = np.zeros(cells.shape, np.bool_)
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            if cells[row, column] != NO_CLIFF:
                shape = shape_at(cliffs.shapes, cells[row, column], column * size, row * size)
                touching[row, column] = touches_tile(shape, tiles, blocks)
    return touching


@kernel
def _clear_liquids(cliffs: CliffGrid, touching: NDArray[np.bool_]) -> None:
    cells = cliffs.standing
    rows, columns = cells.shape
    for row in range(rows):
        for column in range(columns):
            if touching[row, column]:
                _destroy(cells, row, column)
    # Thinning out a chunk can clear an edge of its rim, which the next chunk still crosses.
    for row in range(rows):
        for column in range(columns):
            for side in range(4):
                down, across = row + _DOWN[side], column + _ACROSS[side]
                is_known = 0 <= down < rows and 0 <= across < columns
                if is_known and not _has_end(cells[down, across], (side + 2) % 4):
                    _cut_end(cells, row, column, side)


@inlined_kernel
def _cells_near(cliffs: CliffGrid, shape: Shape) -> tuple[range, range]:
    """The rows and columns of the cells whose cliffs could meet a shape."""
    left, top, right, bottom = bounds(shape)
    (rows, columns), size, reach = cliffs.standing.shape, cliffs.size, cliffs.reach
    return (
        range(max(math.ceil((top - reach) / size), 0), min(int((bottom + reach) / size) + 1, rows)),
        range(
            max(math.ceil((left - reach) / size), 0), min(int((right + reach) / size) + 1, columns)
        ),
    )


@inlined_kernel
def _meets(cliffs: CliffGrid, shape: Shape, row: int, column: int, chunk: tuple[int, int]) -> bool:
    """While the chunk (row, column) is applied, the cliffs of later chunks are not there yet."""
    orientation, x, y = cliffs.standing[row, column], column * cliffs.size, row * cliffs.size
    if orientation == NO_CLIFF or (y // CHUNK, x // CHUNK) > chunk:
        return False
    return meet(shape, shape_at(cliffs.shapes, orientation, x, y))


@inner_kernel
def destroy_touching(cliffs: CliffGrid, shape: Shape, chunk: tuple[int, int]) -> None:
    """All are found before any is destroyed, since that shrinks its neighbours' boxes."""
    rows, columns = _cells_near(cliffs, shape)
    for row in rows:
        for column in columns:
            cliffs.doomed[row, column] = _meets(cliffs, shape, row, column, chunk)
    for row in rows:
        for column in columns:
            if cliffs.doomed[row, column]:
                _destroy(cliffs.standing, row, column)


@inner_kernel
def meets_cliff(cliffs: CliffGrid, shape: Shape, chunk: tuple[int, int]) -> bool:
    rows, columns = _cells_near(cliffs, shape)
    for row in rows:
        for column in columns:
            if _meets(cliffs, shape, row, column, chunk):
                return True
    return False
