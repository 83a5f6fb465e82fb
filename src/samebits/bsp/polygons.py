"""Planes and outlines in binary32, for building facets. A plane is (x, y, z, distance).

Bevels are placed on the corners of a facet's outline, which is a huge square cut down by the
facet's borders. So the square's size and the rounding of each cut reach the last bit of a trace.
"""

import numpy as np

from samebits.bits import Array

WORLD_SIZE = np.float32(65535)
THICKNESS = np.float32(0.1)
_AXES = np.eye(3, dtype=np.float32)
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])


def dot(a: Array, b: Array) -> Array:
    # `sum` and `@` may add in another order.
    terms = a * b
    total: Array = (terms[..., 0] + terms[..., 1]) + terms[..., 2]
    return total


def cross(a: Array, b: Array) -> Array:
    product: Array = a.take(_NEXT, -1) * b.take(_PREVIOUS, -1)
    product -= a.take(_PREVIOUS, -1) * b.take(_NEXT, -1)
    return product


def normalise(vectors: Array) -> tuple[Array, Array]:
    """Unit vectors and lengths, both by a reciprocal. A zero vector gives NaNs."""
    squared = dot(vectors, vectors)
    reciprocal = 1 / np.sqrt(squared)
    return vectors * reciprocal[..., None], squared * reciprocal


def heights(points: Array, planes: Array) -> Array:
    above: Array = dot(points, planes[..., :3]) - planes[..., 3]
    return above


def planes_at(points: Array, normals: Array) -> Array:
    return np.concatenate([normals, dot(points, normals)[..., None]], axis=-1)


def triangle_planes(triangles: Array) -> Array:
    """For corners on the second last axis. A triangle without area gives NaNs."""
    a, b, c = triangles[..., 0, :], triangles[..., 1, :], triangles[..., 2, :]
    normals, lengths = normalise(cross(c - a, b - a))
    normals[~(lengths > 0)] = np.nan
    return planes_at(a, normals)


def square_on(plane: Array) -> Array:
    normal = plane[:3]
    seed = _AXES[0 if abs(normal).argmax() == 2 else 2]
    unit, _ = normalise(seed + normal * -dot(seed, normal))
    up, right = unit * WORLD_SIZE, cross(unit, normal) * WORLD_SIZE
    left_edge, right_edge = normal * plane[3] - right, normal * plane[3] + right
    return np.array([left_edge + up, right_edge + up, right_edge - up, left_edge - up])


def cut(outline: Array, plane: Array) -> Array | None:
    """The part of `outline` in front of `plane`, if there is one."""
    above = list(heights(outline, plane))
    if not max(above) > THICKNESS:
        return None
    axial = [axis for axis, part in enumerate(plane[:3].tolist()) if abs(part) == 1]
    kept = []
    for at, here in enumerate(above):
        following = (at + 1) % len(above)
        there = above[following]
        if here >= -THICKNESS:
            kept.append(outline[at])
        if min(here, there) < -THICKNESS and max(here, there) > THICKNESS:
            crossing = outline[at] + here / (here - there) * (outline[following] - outline[at])
            for axis in axial:
                crossing[axis] = plane[axis] * plane[3]
            kept.append(crossing)
    return np.array(kept)
