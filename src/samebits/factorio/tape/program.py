"""Compiled expressions, evaluated at points or over a grid."""

import math
import operator
from collections.abc import Sequence
from copy import copy
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from samebits.factorio.kernels.instructions import BLOCK, POSITIONS_PER_TILE
from samebits.factorio.rules import Rule
from samebits.factorio.tape.graph import Node
from samebits.factorio.tape.runner import Floats, Runner
from samebits.support.errors import BadInput

Real = TypeVar("Real", np.float32, np.float64)

# That is 8 GiB of results.
MOST_GRID_VALUES = 1 << 31
# The game holds a position in 32 bits.
FARTHEST = 2**31 // POSITIONS_PER_TILE


def _check_range(least: float, most: float) -> None:
    if not -FARTHEST < least <= most < FARTHEST:
        raise BadInput(f"a position must be a number within {FARTHEST:,} tiles of the origin")


def _within_range(coordinates: NDArray[Real]) -> NDArray[Real]:
    if coordinates.size:
        _check_range(coordinates.min(), coordinates.max())
    return coordinates


def _cut(exact: NDArray[np.float64]) -> Floats:
    """The game holds a position as a whole number of 256ths of a tile, cut toward zero."""
    positions = np.asarray((exact * POSITIONS_PER_TILE).astype(np.int64), np.float32)
    positions /= POSITIONS_PER_TILE
    return positions


def as_positions(coordinates: ArrayLike) -> Floats:
    try:
        return _cut(_within_range(np.asarray(coordinates, np.float64)))
    except (TypeError, ValueError, OverflowError) as error:
        raise BadInput(f"positions must be numbers ({error})") from None


def _for_the_kernel(coordinates: ArrayLike) -> Floats:
    """The kernel cuts binary32 itself. Anything wider must be cut before it is rounded."""
    if isinstance(coordinates, np.ndarray) and coordinates.dtype == np.float32:
        return _within_range(coordinates)
    return as_positions(coordinates)


class Program:
    """Expressions compiled together. It is thread-safe, and keeps its caches between calls."""

    def __init__(
        self, roots: Sequence[Node], surface_seed: int, unconfirmed: Sequence[Rule] = ()
    ) -> None:
        self.unconfirmed = tuple(unconfirmed)
        self._runner = Runner(roots)
        self._surface_seed = surface_seed

    def for_seed(self, surface_seed: int) -> "Program":
        """The same compiled code and caches, with another seed as the default."""
        other = copy(self)
        other._surface_seed = surface_seed
        return other

    def at(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        threads: int | None = None,
        surface_seed: int | None = None,
    ) -> Floats:
        """Values as `[expression, *shape]`. One call is one `random_penalty` batch."""
        seed = self._surface_seed if surface_seed is None else surface_seed
        return self._runner.points([*map(_for_the_kernel, (x, y))], seed, threads, cut=True)

    def grid(
        self,
        left: float,
        top: float,
        width: int,
        height: int,
        *,
        step: float = 1,
        threads: int | None = None,
        surface_seed: int | None = None,
    ) -> Floats:
        """Values as `[expression, j, i]`, at `(left + i * step, top + j * step)`.

        A `random_penalty` batch is a block of 32x32 samples, which is a chunk when `step` is 1.
        """
        results = len(self._runner.roots)
        width, height = operator.index(width), operator.index(height)
        if min(width, height) < 0 or not 1 / POSITIONS_PER_TILE <= step <= FARTHEST:
            raise BadInput(
                "a grid needs a step from 1/256 to 2^23, and no negative width or height"
            )
        if max(width, 1) * max(height, 1) * max(results, 1) > MOST_GRID_VALUES:
            raise BadInput(
                f"the grid has more than the limit of {MOST_GRID_VALUES:,} values",
                hint="Evaluate it in strips.",
            )
        (skip_x, xs), (skip_y, ys) = _axis(left, width, step), _axis(top, height, step)
        out = np.empty((results, height, width), np.float32)
        seed = self._surface_seed if surface_seed is None else surface_seed
        self._runner.blocks(xs, ys, (skip_x, skip_y), out, seed, threads)
        return out


def _axis(start: float, count: int, step: float) -> tuple[int, Floats]:
    """The samples to skip, and the coordinates of the whole blocks that cover `count` samples."""
    _check_range(start, start + max(count - 1, 0) * step)
    skip = math.floor(start / step) % BLOCK
    samples = np.arange(-skip, -(-(skip + count) // BLOCK) * BLOCK - skip, dtype=np.float64)
    return skip, _cut(start + samples * step)
