"""Turn a flattened patch into facets: thin convex solids that a box can be swept against.

A facet is a list of planes that face outwards: its surface, three or four borders, bevels, and
the surface turned round as its back. Since the pool reuses planes by tolerance, the order in which
planes are asked for is part of the result.

A cell's corners 0 to 3 go round it, and edge n runs from corner n to the next. Half 0 is the
triangle on edges 0 and 1, and half 1 the one on edges 2 and 3.
"""

from collections.abc import Iterator

import numpy as np

from samebits.bits import Array
from samebits.bsp.curves import Grid
from samebits.bsp.plane_pool import ON_PLANE, SAME_NORMAL, PlanePool
from samebits.bsp.polygons import (
    THICKNESS,
    WORLD_SIZE,
    cross,
    cut,
    heights,
    normalise,
    planes_at,
    square_on,
    triangle_planes,
)
from samebits.support.errors import BadInput

MAX_FACETS = 1024
_MOST_PLANES = 27
"""The engine's room for one facet. Bevels beyond it are dropped."""
_WALL_HEIGHT = 4
"""The engine's. A border plane goes through a point this far above its edge."""
_HALVES = np.array([(0, 1, 2), (2, 3, 0)])
# For each edge, in the order that settles plane reuse: the step to the cell across it.
_ACROSS = {0: (0, -1), 2: (0, 1), 3: (-1, 0), 1: (1, 0)}
_DIRECTIONS = np.array(
    [(-1, 0, 0), (1, 0, 0), (0, -1, 0), (0, 1, 0), (0, 0, -1), (0, 0, 1)], np.float32
)

Cell = tuple[int, int]
Halves = list[int | None]


def build_facets(grid: Grid) -> list[Array]:
    """Each facet's rows: a plane as the pool has it, and -1 if it must be turned round, else 1."""
    patch = _Patch(grid)
    facets = []
    with np.errstate(all="ignore"):
        for facet in patch.facets():
            numbers = np.array(facet)
            facing = (1 - 2 * (numbers & 1)).astype(np.float32)
            facets.append(np.column_stack([patch.pool.planes[numbers & ~1], facing]))
            if len(facets) > MAX_FACETS:
                raise BadInput(f"a patch needs more facets than the limit of {MAX_FACETS}")
    return facets


class _Patch:
    def __init__(self, grid: Grid) -> None:
        points = grid.points
        corners = points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]
        self.rings = np.stack(corners, axis=2)
        self.closed = grid.closed
        self.pool = PlanePool()
        self.halves: dict[Cell, Halves] = {}

    def facets(self) -> Iterator[list[int]]:
        triangles = self.rings[:, :, _HALVES]
        planes = triangle_planes(triangles)
        for i, j in np.ndindex(self.rings.shape[:2]):
            self.halves[i, j] = list(map(self.pool.through, triangles[i, j], planes[i, j]))
        for cell in self.halves:
            for surface, borders, corners in self._pieces(cell):
                outward = _facing_away(self.pool, borders, corners)
                if surface is not None and outward:
                    outline = _outline(self.pool, surface, outward)
                    if outline is not None:
                        yield _bevelled(self.pool, [surface, *outward], outline)

    def _pieces(self, cell: Cell) -> Iterator[tuple[int | None, Halves, Array]]:
        """The surface, borders and corners of a flat cell, or of each half of a bent one."""
        own, ring = self.halves[cell], self.rings[cell]
        borders: Halves = [None] * 4
        for edge in _ACROSS:
            half = edge // 2
            borders[edge] = self._neighbour(cell, edge)
            if borders[edge] in (None, own[half]):
                borders[edge] = self._wall(cell, half, edge, (edge + 1) % 4, (edge + half) % 4)
        if own[0] == own[1]:
            yield own[0], borders, ring
            return
        for half, (first, _, last) in enumerate(_HALVES):
            diagonal = borders[last] if own[1 - half] is None else own[1 - half]
            if diagonal is None:
                diagonal = self._wall(cell, half, last, first, last)
            yield own[half], [*borders[first : first + 2], diagonal], ring[_HALVES[half]]

    def _neighbour(self, cell: Cell, edge: int) -> int | None:
        """The plane of the triangle across an edge. It is the border wherever the patch bends."""
        sizes = self.rings.shape[:2]
        i, j = (
            (at + step) % size if closed else at + step
            for at, step, size, closed in zip(cell, _ACROSS[edge], sizes, self.closed, strict=True)
        )
        return self.halves[i, j][1 - edge // 2] if (i, j) in self.halves else None

    def _wall(self, cell: Cell, half: int, start: int, end: int, foot: int) -> int | None:
        """A plane that stands on two corners, through a point above the one that is `foot`."""
        own = self.halves[cell]
        floor = own[1 - half] if own[half] is None else own[half]
        if floor is None:
            return None
        triangle = self.rings[cell].take((start, end, foot), axis=0)
        triangle[2] += self.pool.planes[floor, :3] * _WALL_HEIGHT
        return self.pool.through(triangle, triangle_planes(triangle[None])[0])


def _facing_away(pool: PlanePool, borders: Halves, corners: Array) -> list[int] | None:
    """Turn each border away from the corners. None if one is missing, or has them all on it."""
    numbers = [number for number in borders if number is not None]
    above = heights(corners[:, None], pool.planes.take(numbers, axis=0))
    in_front, behind = above.max(axis=0) > ON_PLANE, above.min(axis=0) < -ON_PLANE
    if len(numbers) < len(borders) or not (in_front | behind).all():
        return None
    return [number + (not keep) for number, keep in zip(numbers, behind.tolist(), strict=True)]


def _outline(pool: PlanePool, surface: int, borders: list[int]) -> Array | None:
    """The part of the surface that the borders enclose, if they enclose one inside the world."""
    outline = square_on(pool.planes[surface])
    for border in borders:
        smaller = cut(outline, pool.facing_inwards(border))
        if smaller is None:
            return None
        outline = smaller
    low, high = _extent(outline)
    is_lost = (high - low > WORLD_SIZE) | (low >= WORLD_SIZE) | (high <= -WORLD_SIZE)
    return None if is_lost.any() else outline


def _extent(outline: Array) -> tuple[Array, Array]:
    # Of 0 and -0 the first is kept, which `argmin` promises and `min` does not.
    low, high = outline[outline.argmin(axis=0)], outline[outline.argmax(axis=0)]
    return np.minimum(low.diagonal(), WORLD_SIZE), np.maximum(high.diagonal(), -WORLD_SIZE)


def _bevelled(pool: PlanePool, facet: list[int], outline: Array) -> list[int]:
    """Add the planes that keep a box from hitting the facet too early, and then its back."""
    low, high = _extent(outline)
    axial = np.column_stack([_DIRECTIONS, np.array([-low, high]).T.ravel()])
    in_use = {number // 2 for number in facet}
    for position, bevel in enumerate([*axial, *_edge_bevels(outline)]):
        similar = pool.like(bevel)
        if len(facet) == _MOST_PLANES or any(number // 2 in in_use for number in similar):
            continue
        number = similar[0] if similar else pool.add(bevel)
        if position < len(axial) or heights(outline, pool.planes[number]).min() < -THICKNESS:
            facet.append(number)
            in_use.add(number // 2)
    return [*facet, facet[0] + 1][:_MOST_PLANES]


def _edge_bevels(outline: Array) -> Array:
    """The planes through a slanted edge that run along an axis and have the outline behind."""
    edges, lengths = normalise(outline - np.concatenate([outline[1:], outline[:1]]))
    slanted = (lengths >= 0.5) & ~(abs(abs(edges) - 1) < SAME_NORMAL).any(axis=1)
    normals, lengths = normalise(cross(edges[slanted, None], _DIRECTIONS))
    bevels = planes_at(outline[slanted, None], normals)[lengths >= 0.5]
    behind: Array = bevels[(heights(outline[:, None], bevels) <= ON_PLANE).all(axis=0)]
    return behind
