from samebits import f32


def accelerate(vx, vy, vz, dx, dy, dz, speed, coefficient, frame_time):
    """The same, rounded to binary32 after every operation, as the game's bytecode is."""
    gap = f32(speed - f32(f32(f32(vx * dx) + f32(vy * dy)) + f32(vz * dz)))
    if gap <= 0:
        return vx, vy, vz
    push = min(f32(f32(coefficient * frame_time) * speed), gap)
    return f32(vx + f32(push * dx)), f32(vy + f32(push * dy)), f32(vz + f32(push * dz))
