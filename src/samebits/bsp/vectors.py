"""binary32 vectors as tuples, for kernels.

Numba widens a binary32 that meets a Python number, even an integer. So binary32 constants are
named here, and a bare literal in a kernel marks a step that the engine does in binary64.
"""

from collections.abc import Callable
from typing import cast

import numpy as np

from samebits.bsp.records import Record
from samebits.support.kernels import kernel

Real = np.float32
Vector = tuple[Real, Real, Real]

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
i64 = cast(Callable[[object], int], np.int64)
"""Numba compiles a kernel again for each type of an argument, and for each literal. This widens."""

# A kernel that only other kernels call compiles faster without its entry points.
inner = kernel(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
inlined = kernel(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, forceinline=True)


@inlined
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def scale(a: Vector, factor: Real) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def dot(a: Vector, b: Vector) -> Real:
    return (a[0] * b[0] + a[1] * b[1]) + a[2] * b[2]


@inlined
def between(a: Vector, b: Vector, part: Real) -> Vector:
    return a[0] + part * (b[0] - a[0]), a[1] + part * (b[1] - a[1]), a[2] + part * (b[2] - a[2])


@inlined
def store(record: Record, vector: Vector) -> None:
    record.x, record.y, record.z = vector
