import math

from samebits import f32

GRIP = [12.0, 35.0, f32(0.7), 90.0]
STOP_SPEED = 0.5


def length(x, y):
    return f32(math.sqrt(f32(f32(x * x) + f32(y * y))))


def port(vx, vy, surface: int, dt):
    """Slow a ball down."""
    speed = length(vx, vy)
    if not speed >= STOP_SPEED:
        return {"vx": 0.0, "vy": 0.0}
    left = speed
    for _ in range(4):
        # The original takes this product in double.
        left = f32(left - GRIP[surface & 3] * dt * 0.25)
    scale = f32(max(left, 0.0) / speed)
    return {"vx": f32(vx * scale), "vy": f32(vy * scale)}
