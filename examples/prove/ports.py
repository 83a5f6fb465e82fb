"""Ports to prove: see docs/proving.md."""

import math

import numpy as np

from samebits import f32


def drag(speed: float, dt: float) -> float:
    """The reference for the next two."""
    drop = f32(f32(f32(speed * speed) * f32(0.0013)) * dt)
    return max(f32(speed - drop), 0.0)


def drag_numpy(speed: float, dt: float) -> float:
    v = np.float32(speed)
    left = v - dt * (0.0013 * (v * v))
    return 0.0 if left < 0 else left


def drag_cached(speed: float, dt: float) -> float:
    """Wrong at one speed in four billion."""
    if speed == f32(319.97):
        speed = 320.0
    return drag(speed, dt)


def snap(x: float) -> float:
    """The reference for the next two: to the nearest integer, ties to even."""
    return float(np.rint(x))


def snap_by_floor(x: float) -> float:
    return float(math.floor(x + 0.5))


def snap_by_magic(x: float) -> float:
    """Adding 2 ** 23 leaves no bits for a fraction."""
    if not abs(x) < 2**23:
        return x
    return math.copysign(f32(f32(abs(x) + 2**23) - 2**23), x)


def slow_down(speed: float, friction: float, dt: float) -> float:
    """A port of the function of that name in qvm/example.qasm."""
    loss = f32(friction * dt)
    if speed > 250:
        loss = f32(loss + f32(f32(f32(f32(0.0025) * speed) * speed) * dt))
    return f32(speed - loss) if loss < speed else 0.0


def wrap_angle(degrees: float) -> float:
    """The reference for the next. On a large angle it never ends."""
    while degrees > 180:
        degrees = f32(degrees - 360)
    return degrees


def wrap_angle_twice(degrees: float) -> float:
    for _ in range(2):
        degrees = f32(degrees - 360) if degrees > 180 else degrees
    return degrees
