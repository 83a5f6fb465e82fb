"""Resources, one by one and gathered into patches."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull

from samebits.factorio.data.model import Placeable
from samebits.factorio.maps import rolls
from samebits.factorio.maps.area import Area, checked_area
from samebits.factorio.maps.census import amounts_of, find_resources
from samebits.factorio.maps.layers import View
from samebits.factorio.maps.rolls import Rows
from samebits.factorio.surface import Surface

Corner = tuple[int, int]

# The farthest apart that two neighbours of one patch may stand, in tiles. Ore's rim is ragged
# by a few tiles, and the wells of one field are scattered over its whole spot.
_ORE_GAP, _WELL_GAP = 4, 24
_EIGHT_NEIGHBOURS = np.ones((3, 3))


@dataclass(frozen=True)
class OrePatch:
    resource: str
    center: tuple[float, float]
    """The mean position of its entities."""
    entities: int
    amount: int
    outline: tuple[Corner, ...]
    """Tile corners, clockwise: the border of a solid patch, or the hull of a scattered one."""
    cut: bool
    """Whether it comes so near the area's edge that it may go on beyond."""

    def to_json(self) -> dict[str, object]:
        return asdict(self)


def find_ore_patches(
    surface: Surface, area: Sequence[int], *, view: View = "surface", threads: int | None = None
) -> list[OrePatch]:
    """The patches in `area` = (left, top, right, bottom), those nearest (0, 0) first."""
    bounds = checked_area(area)
    patches = [
        patch
        for resource, rows in find_resources(surface, bounds, view, threads).by_kind()
        for patch in patches_of(resource, rows, bounds)
    ]
    return sorted(patches, key=lambda patch: (np.hypot(*patch.center), patch.resource))


def patches_of(resource: Placeable, rows: Rows, area: Area) -> Iterator[OrePatch]:
    gap = _ORE_GAP if resource.box.right <= 0.5 else _WELL_GAP
    tiles = np.floor(rows[:, [rolls.X, rolls.Y]]).astype(int)
    labels = _components(tiles, gap)
    order = np.argsort(labels, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
        x, y = rows[members][:, [rolls.X, rolls.Y]].mean(0).tolist()
        yield OrePatch(
            resource=resource.name,
            center=(round(x, 2), round(y, 2)),
            entities=len(members),
            amount=int(amounts_of(rows[members]).sum()),
            outline=_outline(tiles[members]),
            cut=not area.grown(-gap).holds(*tiles[members].T).all(),
        )


def _components(tiles: NDArray[np.int64], gap: int) -> NDArray[np.int64]:
    """A label for each (x, y), shared by those that are at most `gap` apart along both axes."""
    columns, rows = (tiles - tiles.min(0)).T
    mask = np.zeros((rows.max() + gap, columns.max() + gap), bool)
    mask[rows + gap // 2, columns + gap // 2] = True
    labels, _ = ndimage.label(ndimage.maximum_filter(mask, gap, mode="constant"), _EIGHT_NEIGHBOURS)
    found: NDArray[np.int64] = labels[rows + gap // 2, columns + gap // 2]
    return found


def _outline(tiles: NDArray[np.int64]) -> tuple[Corner, ...]:
    labels = _components(tiles, 1)
    body = tiles[labels == np.bincount(labels).argmax()]
    if len(body) >= 0.9 * len(tiles):
        return tuple(_border(set(map(tuple, body.tolist()))))
    corners = (tiles[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)]).reshape(-1, 2)
    return tuple(map(tuple, corners[ConvexHull(corners).vertices].tolist()))


def _border(tiles: set[Corner]) -> Iterator[Corner]:
    """Walk around the outside with the tiles on the right, and yield each corner where it turns."""
    x, y = start = min(tiles, key=lambda tile: tile[::-1])
    across, down = 1, 0
    yield start
    while (x + across, y + down) != start:
        x, y = x + across, y + down
        ahead_left = (x + min(across + down, 0), y + min(down - across, 0))
        ahead_right = (x + min(across - down, 0), y + min(down + across, 0))
        if ahead_left in tiles:
            across, down = down, -across
        elif ahead_right not in tiles:
            across, down = -down, across
        else:
            continue
        yield x, y
