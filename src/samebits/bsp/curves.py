"""Flatten a patch's quadratic curves into the coarse grid that collision uses."""

from dataclasses import dataclass

import numpy as np

from samebits.bits import Array
from samebits.bsp.lumps import MAX_PATCH_SIZE
from samebits.support.errors import BadInput

_FLAT_ENOUGH = 16
"""The engine stops splitting a curve once it is within this many units of a straight line."""
# A binary64 threshold: the binary32 nearest to 0.1 is above it.
_SAME_POINT = np.float64(0.1)


@dataclass(frozen=True)
class Grid:
    points: Array
    """binary32, indexed by the two directions of the surface and then the axis."""
    closed: tuple[bool, bool]
    """For each direction, whether the last line of points meets the first, as on a pipe."""


def flatten(control_points: Array) -> Grid:
    """Columns go first, and the result stays transposed: both decide the order of facets."""
    by_rows = _flatten_lines(control_points).swapaxes(0, 1)
    closed = _coincide(by_rows[0], by_rows[-1]), _coincide(control_points[0], control_points[-1])
    return Grid(np.ascontiguousarray(_flatten_lines(by_rows)), closed)


def _flatten_lines(lines: Array) -> Array:
    flat = [lines[0]]
    pending = [tuple(lines[at : at + 3]) for at in range(len(lines) - 3, -1, -2)]
    while pending:
        first, control, last = pending.pop()
        before, after = (first + control) / 2, (control + last) / 2
        middle = (before + after) / 2
        x, y, z = np.square(middle - (first + last) / 2).T
        if (np.sqrt(x + y + z) >= _FLAT_ENOUGH).any():
            pending += [(middle, after, last), (first, before, middle)]
        else:
            flat.append(last)
        if len(flat) > MAX_PATCH_SIZE:
            raise BadInput(f"a patch bends into more than {MAX_PATCH_SIZE} lines")
    distinct = flat[:1]
    for line in flat[1:]:
        if not _coincide(distinct[-1], line):
            distinct.append(line)
    return np.array(distinct)


def _coincide(line: Array, other: Array) -> bool:
    return bool((np.abs(line - other) <= _SAME_POINT).all())
