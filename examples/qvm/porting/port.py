"""Two ports of function 138: as one would first write it, and with the bytecode's roundings."""

import math

from samebits import f32

GRIP = {0: 12.0, 1: 35.0, 2: 0.7, 3: 90.0}


def first_try(vx, vy, vz, surface, dt):
    speed = math.sqrt(vx * vx + vy * vy + vz * vz)
    if speed < 0.5:
        return 0.0, 0.0, 0.0
    loss = GRIP.get(surface, 0.0) * dt
    if speed > 250:
        loss += 0.0025 * speed * speed * dt
    scale = max(speed - loss, 0.0) / speed
    return vx * scale, vy * scale, vz * scale


def roll(vx, vy, vz, surface, dt):
    speed = f32(math.sqrt(f32(f32(f32(vx * vx) + f32(vy * vy)) + f32(vz * vz))))
    if not speed >= 0.5:
        return 0.0, 0.0, 0.0
    loss = f32(f32(GRIP.get(surface, 0.0)) * dt)
    if not speed <= 250:
        loss = f32(loss + f32(f32(f32(f32(0.0025) * speed) * speed) * dt))
    scale = f32((f32(speed - loss) if loss < speed else 0.0) / speed)
    return f32(vx * scale), f32(vy * scale), f32(vz * scale)
