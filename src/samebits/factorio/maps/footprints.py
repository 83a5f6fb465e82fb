"""Which tiles a collision box touches."""

import math

from samebits.factorio.data.model import Box

Offsets = frozenset[tuple[int, int]]


def touched_tiles(box: Box, x: float, y: float, *, reach: float | None = None) -> Offsets:
    """The tiles (column, row) under a box that stands at (x, y).

    With `reach`, the tiles on which a square that reaches so far from the tile's middle touches
    the box, if only along a line. Without it, a tile's own right and lower edges are not its own.
    """
    half = 0.5 if reach is None else reach
    half_width, half_height = (box.right - box.left) / 2, (box.bottom - box.top) / 2
    x += (box.left + box.right) / 2 - 0.5
    y += (box.top + box.bottom) / 2 - 0.5
    cos, sin = math.cos(box.turns * math.tau), math.sin(box.turns * math.tau)

    def span(middle: float, extent: float) -> range:
        first = middle - extent - half
        start = math.floor(first) + 1 if reach is None else math.ceil(first)
        return range(start, math.floor(middle + extent + half) + 1)

    # Two boxes overlap unless one of the four directions of their sides separates them.
    slack = (abs(cos) + abs(sin)) * half
    return frozenset(
        (column, row)
        for row in span(y, abs(sin) * half_width + abs(cos) * half_height)
        for column in span(x, abs(cos) * half_width + abs(sin) * half_height)
        if abs((column - x) * cos + (row - y) * sin) <= half_width + slack
        and abs((row - y) * cos - (column - x) * sin) <= half_height + slack
    )
