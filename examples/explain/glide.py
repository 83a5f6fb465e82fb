def glide(speed, dt):
    """The speed after one step of drag."""
    return speed - speed * 0.4 * dt
