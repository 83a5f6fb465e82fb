"""The planes of one patch, where a new plane that is near an earlier one is replaced by it."""

import numpy as np

from samebits.bits import Array
from samebits.bsp.polygons import dot, heights
from samebits.support.errors import BadInput

MAX_PLANES = 4096
# These thresholds are binary64. The binary32 nearest to 0.1 is above it.
ON_PLANE, SAME_NORMAL = np.float64(0.1), np.float64(0.0001)
_SAME_PLANE = np.array([SAME_NORMAL, SAME_NORMAL, SAME_NORMAL, 0.02])
_FOUR_TRUES = 0x01010101


class PlanePool:
    """Each plane has an even number, and the next odd one is that plane turned round."""

    def __init__(self) -> None:
        self._rows = np.empty((2 * MAX_PLANES, 4), np.float32)
        self.planes = self._rows[:0]

    def add(self, plane: Array) -> int:
        number = len(self.planes)
        if number == len(self._rows):
            raise BadInput(f"a patch needs more planes than the limit of {MAX_PLANES}")
        self._rows[number], self._rows[number + 1] = plane, -plane
        self.planes = self._rows[: number + 2]
        return number

    def through(self, triangle: Array, plane: Array) -> int | None:
        """The first plane that is close to the corners and faces like `plane`, the triangle's."""
        if np.isnan(plane[0]):
            return None
        known = self.planes[::2]
        farthest = abs(heights(triangle[:, None], known)).max(axis=0)
        for index in (farthest <= ON_PLANE).nonzero()[0].tolist():
            if dot(plane[:3], known[index, :3]) >= 0:
                return 2 * int(index)
        return self.add(plane)

    def like(self, plane: Array) -> list[int]:
        """Every plane that is nearly `plane`, in order."""
        close = (abs(self.planes - plane) < _SAME_PLANE).view(np.uint32) == _FOUR_TRUES
        numbers: list[int] = close.nonzero()[0].tolist()
        return numbers

    def facing_inwards(self, number: int) -> Array:
        """The reverse of plane `number`, to cut an outline with."""
        reverse: Array = self.planes[number ^ 1]
        # The engine reverses a stored normal by subtracting it from zero, which never gives -0.
        return reverse if number & 1 else reverse + _CLEARS_NEGATIVE_ZEROS


_CLEARS_NEGATIVE_ZEROS = np.array([0.0, 0.0, 0.0, -0.0], np.float32)
