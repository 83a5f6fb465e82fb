"""Ports of Urban Terror's wall jump and ledge grab, for the probes in wall_probes.py.

Each takes the player's fields by name, and returns them as they are afterwards.
"""

import math

from samebits import f32
from samebits.urt.ports import force_legs_animation, queue_event

CROUCHED, ON_LADDER, LEFT_LADDER, AIRBORNE = 1, 12, 16, 32  # move_flags
NO_JUMP, TOUCHED_WALL, OTHER_FOOT, JUMP_HELD = 256, 2048, 4096, 8192
LIMPING, ON_LEDGE = 128, 1024  # player_flags
JUMP, WALL_JUMP = 99, 86  # events
GRAB, CLIMB = 54, 55  # torso animations
NO_ENTITY, DEAD, VEST = 1023, 3, 17
ITEMS = tuple(f"item{slot}" for slot in range(16))
QUEUE = ("event_sequence", "event0", "event1", "parameter0", "parameter1")


def i32(number):
    return (number + 2**31) % 2**32 - 2**31


def unit(x, y, z):
    length = f32(math.sqrt(f32(f32(f32(x * x) + f32(y * y)) + f32(z * z))))
    if length == 0:
        return x, y, z
    inverse = f32(1 / length)
    return f32(x * inverse), f32(y * inverse), f32(z * inverse)


def push(player, direction, speed):
    for axis, share in zip(("vx", "vy", "vz"), direction, strict=False):
        player[axis] = f32(player[axis] + f32(share * speed))


def announce(player, event, parameter=0):
    queue = queue_event(event, parameter, *[player[name] for name in QUEUE])
    for name, value in zip(QUEUE, queue, strict=True):
        player[name] = value


def move_legs(player, animation):
    legs = player["move_type"], player["legs_timer"], player["legs_animation"]
    player["legs_timer"], player["legs_animation"] = force_legs_animation(animation, *legs)


def is_weak(player):
    return player["player_flags"] & LIMPING != 0 or player["stamina"] < 1500


def take_off(player):
    """An ordinary jump. False if the key is not freshly pressed."""
    flags = player["move_flags"]
    if flags & NO_JUMP or player["up"] < 10:
        return False
    if flags & JUMP_HELD:
        player["up"] = 0
        return False
    player["walking"], player["on_ground_plane"], player["ground_entity"] = 0, 0, NO_ENTITY
    if flags & ON_LADDER:
        player["move_flags"] = flags | JUMP_HELD | LEFT_LADDER
        push(player, unit(player["ahead_x"], player["ahead_y"], 0.0), -50.0)
        return True
    player["move_flags"], player["vz"] = (flags | JUMP_HELD) ^ OTHER_FOOT, 270.0
    if is_weak(player):
        player["vx"], player["vy"] = f32(player["vx"] * 0.5), f32(player["vy"] * 0.5)
        player["vz"] = 202.5
    announce(player, JUMP)
    move_legs(player, (26 if flags & OTHER_FOOT else 28) + (4 if player["forward"] < 0 else 0))
    if player["g_stamina"] < 2:
        has_vest = any(player[item] & 255 == VEST for item in ITEMS)
        player["stamina"] = max(i32(player["stamina"] - (3600 if has_vest else 1800)), 0)
    return True


def wall_jump(**player):
    """A jump off a wall that was touched, while falling no faster than 450."""
    player["reach_x"] = player["reach_y"] = player["reach_z"] = 0.0
    is_in_time = not (player["vz"] >= 0 or player["vz"] <= -450)
    has_jumps_left = player["wall_jumps"] < player["g_walljumps"]
    if not (player["move_flags"] & TOUCHED_WALL and is_in_time and has_jumps_left):
        return player
    wall = player["wall_x"], player["wall_y"]
    player["reach_x"] = f32(player["x"] - f32(wall[0] * 5))
    player["reach_y"] = f32(player["y"] - f32(wall[1] * 5))
    player["reach_z"] = player["z"]
    if player["to_wall"] >= 1:
        player["wall_jumps"] = 10
    elif take_off(player):
        player["wall_jumps"] += 1
        if is_weak(player):
            player["vz"] = f32(player["vz"] - 100)
            push(player, wall, 100.0)
        else:
            push(player, wall, 200.0)
        announce(player, WALL_JUMP, player["packed_normal"])
        move_legs(player, 26)
    return player


def let_go(player):
    player["ledge_height"], player["weapon_time"] = 0, max(player["weapon_time"], 300)
    player["player_flags"] &= ~ON_LEDGE


def move_torso(player, animation):
    if player["move_type"] < DEAD and player["torso_timer"] <= 0:
        player["torso_animation"] = (player["torso_animation"] & 128) ^ 128 | animation


def hang_on(player):
    """1 once the player is over the top."""
    ledge, pressing = f32(player["ledge_height"]), player["forward"] > 0
    if not pressing or player["move_flags"] & CROUCHED or not f32(ledge - player["z"]) <= 5:
        x, y, _ = unit(player["ahead_x"], player["ahead_y"], 0.0)
        push(player, unit(f32(x * -1), f32(y * -1), f32(-0.2)), 25.0)
        let_go(player)
        return 0
    if not f32(player["z"] - ledge) <= 50:
        let_go(player)
        return 1
    if player["ground_entity"] != NO_ENTITY:
        return 0
    player["eye_level"] = f32(i32(player["ledge_height"] + 28))
    if player["at_eyes"] != 1:
        return 0
    let_go(player)
    move_torso(player, CLIMB)
    return 1


def reach_out(player):
    """A ledge is a wall at eye level, with room above it and a hold for each hand."""
    is_in_the_air = player["move_flags"] & AIRBORNE and player["ground_entity"] == NO_ENTITY
    if not is_in_the_air or player["forward"] <= 0:
        return 0
    z = player["z"]
    player["eye_level"] = f32(z + f32(player["view_height"]))
    if player["at_eyes"] == 1:
        return 1
    if player["above_eyes"] == 1 and player["right_hand"] != 1 and player["left_hand"] != 1:
        player["vz"] = 0.0
        player["ledge_height"] = int(z) if -(2**31) <= z < 2**31 else -(2**31)
        player["player_flags"] |= ON_LEDGE
        move_torso(player, GRAB)
    return 0


def ledge_grab(**player):
    player["eye_level"] = 0.0
    result = hang_on(player) if player["player_flags"] & ON_LEDGE else reach_out(player)
    player["result"] = result
    return player
