from samebits import f32


def drag(speed, dt, round_product=False, round_drop=False):
    """Both switches on give the bits of drag.c."""
    product = f32(speed * 6) if round_product else speed * 6
    drop = f32(product * dt) if round_drop else product * dt
    return speed - drop
