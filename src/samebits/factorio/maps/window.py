"""The part of the world that a picture shows."""

from collections.abc import Iterator
from dataclasses import dataclass

from samebits.factorio.data.model import WORLD_SIZE
from samebits.factorio.maps.area import Area
from samebits.support.errors import BadInput

# Such a picture takes about a gigabyte.
LARGEST_SIDE = 16_384
# In tiles a pixel: from a tile as large as an icon, to half the world in 1,024 pixels.
_SCALES = (1 / 64, 1024)


@dataclass(frozen=True)
class Window:
    """Pixel (i, j) shows the place (left + i * scale, top + j * scale)."""

    left: float
    top: float
    width: int
    height: int
    scale: float

    @classmethod
    def around(
        cls, center: tuple[float, float], size: int | tuple[int, int], scale: float
    ) -> "Window":
        """As the game's preview: 1024 pixels around (0, 0) start at tile (-512, -512)."""
        width, height = size if isinstance(size, tuple) else (size, size)
        if not all(1 <= side <= LARGEST_SIDE for side in (width, height)):
            raise BadInput(f"a side has 1 to {LARGEST_SIDE:,} pixels, not {width} x {height}")
        if not _SCALES[0] <= scale <= _SCALES[1]:
            raise BadInput(f"the scale is from 1/64 to {_SCALES[1]} tiles a pixel, not {scale:g}")
        x, y = center
        if not (abs(x) + width * scale / 2 <= WORLD_SIZE >= abs(y) + height * scale / 2):
            raise BadInput(f"the picture must lie within {WORLD_SIZE:,} tiles of the origin")
        return cls(x // 1 - width // 2 * scale, y // 1 - height // 2 * scale, width, height, scale)

    def pieces(self, size: int) -> Iterator[Area]:
        """Rectangles of pixels, cut so that at scale 1 no chunk is shared."""
        x, y = int(self.left / self.scale), int(self.top / self.scale)
        for piece in Area(x, y, x + self.width, y + self.height).pieces(size):
            yield Area(piece.left - x, piece.top - y, piece.right - x, piece.bottom - y)

    def samples(self, pixels: Area) -> tuple[float, float, int, int]:
        """The first place of a rectangle of pixels, and how many follow across and down."""
        left, top = self.left + pixels.left * self.scale, self.top + pixels.top * self.scale
        return left, top, pixels.width, pixels.height
