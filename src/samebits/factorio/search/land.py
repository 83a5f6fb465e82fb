"""The shape of the land: islands, the land joined to a place, and where a wall would close it.

Each function takes masks over a grid of samples, whose outermost ones lie outside the area. Two
samples of land are joined if they share a side, since nothing walks between two corners of water.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from samebits.factorio.search.steps import Mask


def joined_to(land: Mask, start: tuple[int, int]) -> Mask:
    """The land that can be reached from the sample at (row, column): none, if that is water."""
    bodies: NDArray[np.int32] = ndimage.label(land)[0]
    return np.asarray(land & (bodies == bodies[start]))


def largest_island(land: Mask, inside: Mask) -> int:
    """The samples of the largest body of land that lies wholly inside."""
    bodies: NDArray[np.int32] = ndimage.label(land)[0]
    sizes = np.bincount(bodies.ravel())
    sizes[0] = sizes[bodies[~inside]] = 0
    return int(sizes.max())


def shortest_wall(land: Mask, core: Mask, outside: Mask) -> Mask:
    """The fewest samples of land that part the core from the outside, which must not touch it.

    That is a minimum vertex cut, and so a maximum flow. Each sample between the two becomes an
    entrance and an exit, joined by an edge that carries 1, and each exit leads to its neighbours'
    entrances. When no more can flow from the core to the outside, the wall is the samples whose
    entrance the core can still reach and whose exit it cannot. Of equally short walls, that is the
    one nearest the core.
    """
    between = land & ~core & ~outside
    count = int(between.sum())
    numbers = np.zeros(land.shape, np.int32)
    numbers[between] = entrances = np.arange(count, dtype=np.int32)
    source, sink = 2 * count, 2 * count + 1
    firsts, seconds = (
        numbers[between & ndimage.binary_dilation(land & side)] for side in (core, outside)
    )
    edges = [
        (entrances, entrances + count),
        (np.full_like(firsts, source), firsts),
        (seconds + count, np.full_like(seconds, sink)),
    ]
    for mask, labels in ((between, numbers), (between.T, numbers.T)):
        both = mask[:-1] & mask[1:]
        upper, lower = labels[:-1][both], labels[1:][both]
        edges += [(upper + count, lower), (lower + count, upper)]
    tails, heads = np.concatenate(edges, axis=1)
    # The other edges carry 2, which no sample can fill, so the cut never runs through them.
    capacities = np.where(np.arange(len(tails)) < count, 1, 2).astype(np.int32)
    graph = csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))
    has_room = graph - maximum_flow(graph, source, sink).flow > 0
    is_reached = np.zeros(sink + 1, bool)
    is_reached[breadth_first_order(has_room, source, return_predecessors=False)] = True
    wall = np.zeros(land.shape, bool)
    wall[between] = is_reached[:count] & ~is_reached[count:source]
    return wall


def piece_count(wall: Mask) -> int:
    """A wall may run diagonally, so samples that share a corner are one piece."""
    return int(ndimage.label(wall, np.ones((3, 3)))[1])
