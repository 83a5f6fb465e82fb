"""Where cliffs would run on open ground: the contour lines of `cliff_elevation`, chunk by chunk.

A chunk is a square of cells. Each edge of a cell is crossed by a contour or not, and the sign of
a crossing says which end is higher. A cliff enters a cell by one edge and leaves by another.
"""

from enum import IntEnum

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Field = NDArray[np.floating]
Small = NDArray[np.int8]


class CellSide(IntEnum):
    WEST = 0
    NORTH = 1
    EAST = 2
    SOUTH = 3
    NONE = 4


# The sign of a crossing by which a cliff enters, for each side.
_ENTERING = np.array([-1, 1, 1, -1], np.int8)
_LEAST_CLIFFINESS = 0.5


@np.errstate(all="ignore")
def smoothed(elevation: Field, smoothing: float, cells: int) -> Field:
    """Blend towards the surface through each chunk's first, middle and last corners of its own."""
    if not smoothing:
        return elevation
    blend = elevation
    for _ in range(2):
        corner = np.arange(len(blend))
        inside = corner % cells
        middle = cells // 2
        low = corner - inside + np.where(inside < middle, 0, middle)
        span = np.where(inside < middle, middle, max(cells - 1 - middle, 1))
        share = ((corner - low) / span).astype(elevation.dtype)[:, None]
        high = np.minimum(low + span, corner[-1])
        blend = (blend[low] * (1 - share) + blend[high] * share).T
    return (1 - smoothing) * elevation + smoothing * blend


def _crossings(elevation: Field, cliffiness: Field, lowest: float, interval: float) -> Small:
    """The signs of the edges between each row of corners and the next."""
    first, second = elevation[:-1], elevation[1:]
    level = lowest + interval * np.floor((np.maximum(first, second) - lowest) / interval)
    allowed = (first >= 0) & (second >= 0) & (level >= lowest)
    allowed &= (cliffiness[:-1] + cliffiness[1:]) / 2 > _LEAST_CLIFFINESS
    rising = allowed & (first < level) & (level < second)
    falling = allowed & (first > level) & (level > second)
    return rising.astype(np.int8) - falling.astype(np.int8)


def level_changes(
    elevation: Field, cliffiness: Field, lowest: float, interval: float
) -> NDArray[np.bool_]:
    """Whether a contour crosses each cell's west or north edge."""
    upright, level = _all_crossings(elevation, cliffiness, lowest, interval)
    crossed: NDArray[np.bool_] = (upright[:, :-1] | level[:-1]) != 0
    return crossed


def _all_crossings(
    elevation: Field, cliffiness: Field, lowest: float, interval: float
) -> tuple[Small, Small]:
    """The signs of the upright edges and of the level ones."""
    with np.errstate(all="ignore"):
        upright = _crossings(elevation, cliffiness, lowest, interval)
        return upright, _crossings(elevation.T, cliffiness.T, lowest, interval).T


def _flows(upright: Small, level: Small) -> Small:
    """For each side and cell: 1 where a cliff enters, -1 where one leaves."""
    sides = [upright[..., :-1], level[..., :-1, :], upright[..., 1:], level[..., 1:, :]]
    return np.stack([side * sign for side, sign in zip(sides, _ENTERING, strict=True)])


def _is_crowded(flows: Small) -> NDArray[np.bool_]:
    return np.asarray(((flows > 0).sum(0) > 1) | ((flows < 0).sum(0) > 1))


def _thin_out(upright: Small, level: Small, may_restart: bool = True) -> None:
    """Clear edges of one chunk until no cell has two entries or two exits."""
    last = len(upright) - 1
    # Clearing an edge never crowds a cell, so only those that start crowded need a visit.
    for row, column in np.argwhere(_is_crowded(_flows(upright, level))).tolist():
        edges = [
            (upright, (row, column), column > 0),
            (level, (row, column), row > 0),
            (upright, (row, column + 1), column < last),
            (level, (row + 1, column), row < last),
        ]
        while _is_crowded(np.array([signs[at] for signs, at, _ in edges]) * _ENTERING):
            inner = [(signs, at) for signs, at, is_inner in edges if is_inner and signs[at]]
            if inner:
                inner[0][0][inner[0][1]] = 0
            elif may_restart:
                for signs in (upright, level):
                    signs[[0, 0, -1, -1], [0, -1, 0, -1]] = 0
                _thin_out(upright, level, may_restart=False)
                return
            else:
                break


def cliff_ends(
    elevation: Field, cliffiness: Field, lowest: float, interval: float, cells: int
) -> tuple[Small, Small]:
    """Each cell's `CellSide` of entry and of exit, given the corners of whole chunks."""
    upright, level = _all_crossings(elevation, cliffiness, lowest, interval)
    # Each chunk gets its own copy of its rim, because thinning out may change that.
    upright = sliding_window_view(upright, (cells, cells + 1))[::cells, ::cells].copy()
    level = sliding_window_view(level, (cells + 1, cells))[::cells, ::cells].copy()
    for row, column in np.argwhere(_is_crowded(_flows(upright, level)).any((2, 3))).tolist():
        _thin_out(upright[row, column], level[row, column])
    flows = _flows(upright, level).swapaxes(2, 3).reshape(4, len(elevation) - 1, -1)
    usable = ~_is_crowded(flows)
    entry, exit_ = (
        np.where(usable & ends.any(0), ends.argmax(0), CellSide.NONE).astype(np.int8)
        for ends in (flows > 0, flows < 0)
    )
    return entry, exit_
