"""Which parts of a map can see each other: clusters, areas, and the portals that join areas.

The map's compiler gives each leaf a cluster and an area, or -1 inside a wall. The visibility lump
has a row of bits for each cluster. Doors divide the map into areas, which only the game can join.
"""

import numpy as np

from samebits.bits import Array
from samebits.bsp.lumps import Lumps
from samebits.support.errors import BadInput

MAX_AREAS = 256
_LEAVES_OF_AN_ENTITY = 128
"""The engine looks no further when it finds an entity's areas."""


def cluster_rows(lumps: Lumps) -> Array:
    """By cluster, the bytes whose bits say which clusters it may see. Without the lump, all."""
    clusters, areas = lumps.leafs["visibility"].max(axis=0).tolist()
    if areas >= MAX_AREAS:
        raise BadInput(f"the map has {areas + 1} areas, past the engine's limit of {MAX_AREAS}")
    needed = max(clusters + 1, 1)
    if needed > len(lumps.leafs):
        raise BadInput(f"the map has {needed} clusters, but only {len(lumps.leafs)} leafs")
    if len(lumps.visibility) <= 8:
        return np.broadcast_to(np.full(needed // 8 + 1, 0xFF, np.uint8), (needed, needed // 8 + 1))
    count, width = np.frombuffer(lumps.visibility[:8], "<i4").tolist()
    if count < needed or 8 * width < needed or count * width > len(lumps.visibility) - 8:
        raise BadInput(f"the visibility lump is too short for the map's {needed} clusters")
    return lumps.visibility[8 : 8 + count * width].reshape(count, width)


def areas_of_box(lumps: Lumps, low: Array, high: Array) -> tuple[int, int] | None:
    """The first area that the box meets, and the last other one. None if it meets fewer."""
    areas = [int(lumps.leafs["visibility"][leaf, 1]) for leaf in _leaves_of_box(lumps, low, high)]
    areas = [area for area in areas if area >= 0]
    others = [area for area in areas if area != areas[0]]
    return (areas[0], others[-1]) if others else None


def _leaves_of_box(lumps: Lumps, low: Array, high: Array) -> list[int]:
    leaves: list[int] = []
    pending = [0]
    while pending and len(leaves) < _LEAVES_OF_AN_ENTITY:
        if (at := pending.pop()) < 0:
            leaves.append(~at)
            continue
        plane = lumps.planes[lumps.nodes["plane"][at]]
        front, back = lumps.nodes["children"][at].tolist()
        reaches_front, reaches_back = _sides_reached(plane["normal"], plane["distance"], low, high)
        pending += [back] if reaches_back else []
        pending += [front] if reaches_front else []
    return leaves


def _sides_reached(normal: Array, distance: float, low: Array, high: Array) -> tuple[bool, bool]:
    if len(axes := np.flatnonzero(normal == 1)):
        only_front = bool(distance <= low[axes[0]])
        return only_front or not distance >= high[axes[0]], not only_front
    top, bottom = normal * np.where(normal < 0, low, high), normal * np.where(normal < 0, high, low)
    front = bool(top[0] + top[1] + top[2] >= distance)
    back = bool(bottom[0] + bottom[1] + bottom[2] < distance)
    return front or not back, back or not front


def joined_areas(portals: dict[tuple[int, int], int]) -> Array:
    """A label for each area. Areas that open portals join, however indirectly, share one."""
    labels = np.arange(MAX_AREAS, dtype=np.int32)
    for (one, other), count in portals.items():
        if count > 0:
            labels[labels == labels[other]] = labels[one]
    return labels
