def accelerate(vx, vy, vz, dx, dy, dz, speed, coefficient, frame_time):
    """Push the velocity along a direction until its projection reaches `speed`."""
    gap = speed - (vx * dx + vy * dy + vz * dz)
    if gap <= 0:
        return vx, vy, vz
    push = min(coefficient * frame_time * speed, gap)
    return vx + push * dx, vy + push * dy, vz + push * dz
