"""The facets of all of a map's patches, built once and then kept in the disk cache."""

import io
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.bsp.curves import Grid, flatten
from samebits.bsp.facets import build_facets
from samebits.bsp.lumps import Lumps
from samebits.support import cache
from samebits.support.errors import BadInput
from samebits.support.fingerprint import source_fingerprint
from samebits.support.terminal import progress

MAX_PATCH_POINTS = 1 << 18


class Patches(NamedTuple):
    bounds: Array
    """By patch, low or high, and axis."""
    facet_counts: Array
    face_counts: Array
    faces: Array
    """The rows of every facet, as `build_facets` gives them."""


def load_patches(lumps: Lumps, map_hash: str) -> Patches:
    key = f"{map_hash} {source_fingerprint(__name__)}"
    if stored := cache.load("patches", key):
        return Patches(**np.load(io.BytesIO(stored)))
    patches = _build(_grids(lumps))
    stream = io.BytesIO()
    np.savez(stream, **patches._asdict())
    cache.store("patches", key, stream.getvalue())
    return patches


def _grids(lumps: Lumps) -> list[Grid]:
    grids, points = [], 0
    for surface in lumps.patches:
        control_points = lumps.control_points(surface)
        grids.append(flatten(control_points))
        points += max(grids[-1].points.size, control_points.size) // 3
        if points > MAX_PATCH_POINTS:
            raise BadInput(f"the patches have more points than the limit of {MAX_PATCH_POINTS:,}")
    return grids


def _build(grids: list[Grid]) -> Patches:
    built = []
    with progress("Building the map's curves", len(grids)) as advance:
        for grid in grids:
            built.append(build_facets(grid))
            advance(1)
    facets = [facet for patch in built for facet in patch]
    bounds = [
        (grid.points.min(axis=(0, 1)) - 1, grid.points.max(axis=(0, 1)) + 1) for grid in grids
    ]
    return Patches(
        np.array(bounds, np.float32).reshape(-1, 2, 3),
        np.array(list(map(len, built)), np.int64),
        np.array(list(map(len, facets)), np.int64),
        np.concatenate([np.zeros((0, 5), np.float32), *facets]),
    )
