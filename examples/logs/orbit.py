"""orbit.c's step, with each operation rounded as the source reads."""

from samebits import f32


def step(x, v, thrust, dt):
    pull = f32(x * f32(-3.7))
    force = f32(f32(pull / f32(1.3)) + thrust)
    v = f32(v + f32(force * dt))
    v = f32(v / f32(1.002))
    x = f32(x + f32(v * dt))
    return x, v
