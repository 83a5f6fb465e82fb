"""The game module's three vector traps, in binary32, rounded where ioquake3's C rounds."""

import math

import numpy as np

from samebits.bits import Array

_RADIANS_PER_DEGREE = math.pi / 180


def _dot(a: Array, b: Array) -> Array:
    """Summed as (x + y) + z, which `np.dot` does not promise."""
    x, y, z = (a[axis] * b[axis] for axis in range(3))
    total: Array = x + y + z
    return total


def matrix_product(left: Array, right: Array) -> Array:
    return np.array([_dot(row, right.reshape(3, 3)) for row in left.reshape(3, 3)])


def angle_vectors(degrees: Array) -> tuple[Array, Array, Array]:
    """Forward, right and up for a pitch, yaw and roll."""
    # The product is a double, stored as a float, and widened again for sin and cos.
    radians = (degrees.astype(np.float64) * _RADIANS_PER_DEGREE).astype(np.float32).tolist()
    (sin_pitch, sin_yaw, sin_roll), (cos_pitch, cos_yaw, cos_roll) = (
        np.array([function(x) if math.isfinite(x) else x - x for x in radians], np.float32)
        for function in (math.sin, math.cos)
    )
    heading = np.array([cos_yaw, sin_yaw])
    leftward = np.array([-sin_yaw, cos_yaw])
    return (
        np.append(cos_pitch * heading, -sin_pitch),
        np.append(-sin_roll * sin_pitch * heading + -cos_roll * leftward, -sin_roll * cos_pitch),
        np.append(cos_roll * sin_pitch * heading + -sin_roll * leftward, cos_roll * cos_pitch),
    )


def perpendicular(normal: Array) -> Array:
    """The axis that is furthest from `normal`, projected onto its plane and normalised."""
    sizes = np.fmin(np.abs(normal), 1)
    axis = np.eye(3, dtype=np.float32)[np.argmin(sizes)]
    scale = 1 / _dot(normal, normal)
    projected: Array = axis - _dot(normal, axis) * scale * (normal * scale)
    squared = _dot(projected, projected)
    return projected * (1 / np.sqrt(squared)) if squared else projected
