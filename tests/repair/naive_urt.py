"""Urban Terror's movement as a first draft would have it: binary64, and dividing to normalise."""

import math

STOP_SPEED = 100.0


def accelerate(vx, vy, vz, dx, dy, dz, speed, coefficient, frame_time):
    gap = speed - (vx * dx + vy * dy + vz * dz)
    if gap <= 0:
        return vx, vy, vz
    amount = min(coefficient * speed * frame_time, gap)
    return vx + amount * dx, vy + amount * dy, vz + amount * dz


def length(vector):
    return math.sqrt(sum(part * part for part in vector))


def friction(
    vx,
    vy,
    vz,
    frame_time,
    walking,
    water_level,
    surface_flags,
    move_type,
    move_flags,
    player_flags,
    entity_flags,
):
    speed = length((vx, vy, 0.0 if walking else vz))
    if speed < 1:
        return 0.0, 0.0, vz
    drop = 0.0
    if water_level <= 1 and walking and not surface_flags & 2 and not move_flags & 64:
        drop += max(speed, STOP_SPEED) * 4 * frame_time
    if water_level:
        drop += speed * water_level * frame_time
    if move_flags & 12:
        drop += speed * 3000 * frame_time
    if move_type == 2 or player_flags & 2048:
        drop += speed * 5 * frame_time
    if entity_flags & 1:
        drop = frame_time * 1000 * 0.15
    remaining = max(speed - drop, 0.0)
    return vx * remaining / speed, vy * remaining / speed, vz * remaining / speed


def noclip(
    x,
    y,
    z,
    vx,
    vy,
    vz,
    forward_x,
    forward_y,
    forward_z,
    right_x,
    right_y,
    right_z,
    forward,
    right,
    up,
    buttons,
    stamina,
    frame_time,
    coefficient=8.0,
):
    velocity = [vx, vy, vz]
    speed = length(velocity)
    if speed < 1:
        velocity = [0.0, 0.0, 0.0]
    else:
        remaining = max(speed - max(speed, STOP_SPEED) * 6 * frame_time, 0.0)
        velocity = [part * remaining / speed for part in velocity]
    wish = [
        forward_x * forward + right_x * right,
        forward_y * forward + right_y * right,
        forward_z * forward + right_z * right + up,
    ]
    size = length(wish)
    if size:
        wish = [part / size for part in wish]
    wish_speed = size * command_scale(forward, right, up, buttons, stamina)
    vx, vy, vz = accelerate(*velocity, *wish, wish_speed, coefficient, frame_time)
    return x + vx * frame_time, y + vy * frame_time, z + vz * frame_time, vx, vy, vz, 38


def command_scale(forward, right, up, buttons, stamina):
    largest = max(abs(forward), abs(right), abs(up))
    if not largest:
        return 0.0
    speed = 340 if buttons & 256 and right == 0 and forward > 80 and stamina > 10 else 220
    return speed * largest / (127 * math.sqrt(forward**2 + right**2 + up**2))
