"""Collision boxes, turned or upright, as kernels read them."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.data.model import Box
from samebits.factorio.kernels.pointers import inlined_kernel, inner_kernel

# The middle's x and y, half the width and height, and the cosine and sine of the turn.
Shape = tuple[float, float, float, float, float, float]
Shapes = NDArray[np.float64]
SHAPE_SIZE = 6
# Positions are whole 256ths of a tile.
_STEPS = 256
_LAST_IN_TILE = (_STEPS - 1) / _STEPS


def shapes_of(boxes: Iterable[Box]) -> Shapes:
    rows = [
        (
            *((box.left + box.right) / 2, (box.top + box.bottom) / 2),
            *((box.right - box.left) / 2, (box.bottom - box.top) / 2),
            *(math.cos(box.turns * math.tau), math.sin(box.turns * math.tau)),
        )
        for box in boxes
    ]
    return np.array(rows, np.float64).reshape(-1, SHAPE_SIZE)


def reach_of(shapes: Shapes) -> float:
    """No point of any of the shapes lies further than this from its owner, along either axis."""
    x, y, half_width, half_height, cos, sin = np.abs(shapes).T
    across = x + cos * half_width + sin * half_height
    down = y + sin * half_width + cos * half_height
    return float(np.maximum(across, down).max(initial=0))


def drawn_edges(box: Box, places: NDArray[np.float64]) -> NDArray[np.float64]:
    """Left, top, right and bottom of the upright box that a map shows, for a box at each (x, y).

    A cliff's turned box just fills whole tiles, so the last 256th decides a row of pixels. The
    roundings here were fitted to the game's preview of Vulcanus.
    """
    if not box.turns:
        return np.tile(places, 2) + box.edges
    x, y, half_width, half_height, cos, sin = shapes_of([box])[0].tolist()
    middles = np.trunc(np.add(places, (x, y)) * _STEPS)
    half_width, half_height = int(half_width * _STEPS), int(half_height * _STEPS)
    across = abs(cos) * half_width + abs(sin) * half_height
    down = abs(sin) * half_width + abs(cos) * half_height
    reaches = np.array([-round(across), -int(down), int(across), round(down)])
    return np.asarray((np.tile(middles, 2) + reaches) / _STEPS)


@inlined_kernel
def shape_at(shapes: Shapes, row: int, x: float, y: float) -> Shape:
    middle_x, middle_y = x + shapes[row, 0], y + shapes[row, 1]
    return middle_x, middle_y, shapes[row, 2], shapes[row, 3], shapes[row, 4], shapes[row, 5]


@inlined_kernel
def bounds(shape: Shape) -> tuple[float, float, float, float]:
    """The upright box around a shape: left, top, right and bottom."""
    x, y, half_width, half_height, cos, sin = shape
    across = abs(cos) * half_width + abs(sin) * half_height
    down = abs(sin) * half_width + abs(cos) * half_height
    return x - across, y - down, x + across, y + down


@inlined_kernel
def _sides_separate(a: Shape, b: Shape) -> bool:
    """Whether a line along a side of `a` has all of `b` beyond it."""
    x, y, half_width, half_height, cos, sin = a
    dx, dy = b[0] - x, b[1] - y
    along, across = abs(cos * b[4] + sin * b[5]), abs(cos * b[5] - sin * b[4])
    return (
        abs(dx * cos + dy * sin) > half_width + along * b[2] + across * b[3]
        or abs(dy * cos - dx * sin) > half_height + across * b[2] + along * b[3]
    )


@inlined_kernel
def meet(a: Shape, b: Shape) -> bool:
    """Two boxes overlap unless a side of one separates them. Touching counts."""
    return not (_sides_separate(a, b) or _sides_separate(b, a))


@inner_kernel
def touches_tile(shape: Shape, tiles: NDArray[np.uint16], blocks: NDArray[np.bool_]) -> bool:
    """Whether the shape meets a tile whose kind `blocks`. Its place counts from `tiles[0, 0]`."""
    left, top, right, bottom = bounds(shape)
    half = _LAST_IN_TILE / 2
    for row in range(max(math.floor(top), 0), min(math.floor(bottom) + 1, tiles.shape[0])):
        for column in range(max(math.floor(left), 0), min(math.floor(right) + 1, tiles.shape[1])):
            tile = column + half, row + half, half, half, 1.0, 0.0
            if blocks[tiles[row, column]] and meet(shape, tile):
                return True
    return False
