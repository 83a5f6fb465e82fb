from samebits import f32


def drag(speed, dt, round_product=False, round_drop=False):
    """Both switches on give the bits of drag.c."""
    product = f32(f32(speed * 6)) if round_product else f32(speed * 6)
    drop = f32(f32(product * dt)) if round_drop else f32(product * dt)
    return f32(speed - drop)
