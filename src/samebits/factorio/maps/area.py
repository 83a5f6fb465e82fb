"""A rectangle of whole tiles."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.data.model import WORLD_SIZE
from samebits.support.errors import BadInput

CHUNK = 32
# Its tiles take 128 MiB, and its entities some minutes.
MOST_TILES = 8192 * 8192

Coordinates = NDArray[np.int64] | NDArray[np.float64]


class Area(NamedTuple):
    """`right` and `bottom` are excluded. y grows downward."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @overload
    def holds(self, x: float, y: float) -> bool: ...
    @overload
    def holds(self, x: Coordinates, y: Coordinates) -> NDArray[np.bool_]: ...
    def holds(self, x: float | Coordinates, y: float | Coordinates) -> object:
        return (self.left <= x) & (x < self.right) & (self.top <= y) & (y < self.bottom)

    def grown(self, margin: int) -> "Area":
        return Area(
            self.left - margin, self.top - margin, self.right + margin, self.bottom + margin
        )

    def in_whole_chunks(self) -> "Area":
        return Area(
            self.left - self.left % CHUNK,
            self.top - self.top % CHUNK,
            self.right + -self.right % CHUNK,
            self.bottom + -self.bottom % CHUNK,
        )

    def within(self, outer: "Area") -> tuple[slice, slice]:
        """The rows and columns that this takes in an array that covers `outer`."""
        return (
            slice(self.top - outer.top, self.bottom - outer.top),
            slice(self.left - outer.left, self.right - outer.left),
        )

    def rows(self, height: int) -> Iterator["Area"]:
        for top in range(self.top, self.bottom, height):
            yield self._replace(top=top, bottom=min(top + height, self.bottom))

    def pieces(self, size: int) -> Iterator["Area"]:
        """Cut into squares, row by row. If `size` is whole chunks, no two share a chunk."""
        for top in range(self.top - self.top % CHUNK, self.bottom, size):
            for left in range(self.left - self.left % CHUNK, self.right, size):
                yield Area(
                    max(left, self.left),
                    max(top, self.top),
                    min(left + size, self.right),
                    min(top + size, self.bottom),
                )


def checked_area(area: Sequence[float]) -> Area:
    try:
        checked = Area(*map(int, area))
        is_valid = tuple(area) == checked and checked.width > 0 and checked.height > 0
    except (TypeError, ValueError, OverflowError):
        is_valid = False
    if not is_valid:
        raise BadInput(f"an area is left, top, right, bottom in whole tiles, not {area!r:.80}")
    if max(map(abs, checked)) > WORLD_SIZE:
        raise BadInput(f"the area {tuple(checked)} reaches beyond {WORLD_SIZE:,} tiles")
    whole = checked.in_whole_chunks()
    if whole.width * whole.height > MOST_TILES * 1.01:
        raise BadInput(
            f"the area of {checked.width:,} x {checked.height:,} tiles is over the limit of "
            f"{MOST_TILES:,} tiles",
            hint="Take it in parts.",
        )
    return checked
