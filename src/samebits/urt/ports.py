"""Ports of Urban Terror 4.3.4's movement functions, exact to the bit.

Each takes the fields that the original reads, and returns the fields that it may write. The probe
of the same name in `samebits.urt.probes` says where those fields are.

The bytecode rounds to binary32 after every operation, so the order of operations here is the
specification. So is `not a > b`: it differs from `a <= b` when a NaN is involved.
"""

import math
from dataclasses import dataclass

from samebits.bits import f32

__all__ = [
    "accelerate",
    "add_event",
    "cmdscale",
    "footstep_event",
    "force_legs_animation",
    "friction",
    "landing",
    "noclip",
    "queue_event",
    "stamina",
    "start_legs_animation",
]

Vector = tuple[float, float, float]

SPRINT_BUTTON = 256
SPECTATOR, DEAD = 2, 3  # move_type
CROUCHED, LOW_POSTURE, ON_LADDER, KNOCKED_BACK = 1, 3, 12, 64  # move_flags
SLIDING = 1  # entity_flags
SPECTATING, CLEARED_BY_LANDING = 2048, 4096  # player_flags
NO_DAMAGE, SLICK, SILENT = 1, 2, 8192  # surface_flags
FOOTSTEP, MEDIUM_FALL, FAR_FALL, STOMP = 39, 49, 50, 87  # events
LAND_ANIMATION, ANIMATION_TOGGLE = 27, 128

PLAYER_ENTITIES = 64
KEVLAR_VEST = 17
RUN_SPEED, SPRINT_SPEED, STOP_SPEED = 220.0, 340.0, 100.0
GROUND_FRICTION, SPECTATOR_FRICTION, NOCLIP_FRICTION, LADDER_FRICTION = 4.0, 5.0, 6.0, 3000.0
STANDING_VIEW_HEIGHT = 38
LONGEST_MOVING_TIME = 1700


def _wrap(value: int) -> int:
    """Integer arithmetic in a QVM is 32 bits wide."""
    return ((value + 0x8000_0000) & 0xFFFF_FFFF) - 0x8000_0000


def _truncate(value: float) -> int:
    """CVFI as x86 does it: what does not fit becomes the lowest integer."""
    return int(value) if -2147483648.0 <= value < 2147483648.0 else -0x8000_0000


def _length(x: float, y: float, z: float) -> float:
    return f32(math.sqrt(f32(f32(f32(x * x) + f32(y * y)) + f32(z * z))))


def _wants_sprint(buttons: int, forward: int, right: int) -> bool:
    return buttons & SPRINT_BUTTON != 0 and right == 0 and forward > 80


def cmdscale(forward: int, right: int, up: int, buttons: int, stamina: int) -> float:
    """What to multiply the movement bytes by, so that a diagonal is no faster than a straight."""
    speed = SPRINT_SPEED if _wants_sprint(buttons, forward, right) and stamina > 10 else RUN_SPEED
    largest = max(abs(forward), abs(right), abs(up))
    if largest == 0:
        return 0.0
    length = f32(math.sqrt(f32(forward * forward + right * right + up * up)))
    return f32(f32(speed * largest) / f32(length * 127.0))


def accelerate(
    vx: float,
    vy: float,
    vz: float,
    dx: float,
    dy: float,
    dz: float,
    speed: float,
    coefficient: float,
    frame_time: float,
) -> Vector:
    """The velocity after pushing it along the direction, until its projection reaches `speed`."""
    projection = f32(f32(f32(vx * dx) + f32(vy * dy)) + f32(vz * dz))
    gap = f32(speed - projection)
    if not gap > 0.0:
        return vx, vy, vz
    amount = f32(f32(coefficient * frame_time) * speed)
    if not amount <= gap:
        amount = gap
    return f32(vx + f32(amount * dx)), f32(vy + f32(amount * dy)), f32(vz + f32(amount * dz))


def _add_drop(drop: float, speed: float, rate: float, frame_time: float) -> float:
    return f32(drop + f32(f32(speed * rate) * frame_time))


def _slow_down(vx: float, vy: float, vz: float, speed: float, drop: float) -> Vector:
    remaining = f32(speed - drop)
    if not remaining >= 0.0:
        remaining = 0.0
    share = f32(remaining / speed)
    return f32(vx * share), f32(vy * share), f32(vz * share)


def friction(
    vx: float,
    vy: float,
    vz: float,
    frame_time: float,
    walking: int,
    water_level: int,
    surface_flags: int,
    move_type: int,
    move_flags: int,
    player_flags: int,
    entity_flags: int,
) -> Vector:
    """The velocity after the friction of ground, water, ladder, spectator flight or a slide."""
    speed = _length(vx, vy, 0.0 if walking else vz)
    if not speed >= 1.0:
        return 0.0, 0.0, vz
    drop = 0.0
    has_grip = not surface_flags & SLICK and not move_flags & KNOCKED_BACK
    if water_level <= 1 and walking and has_grip:
        control = speed if speed >= STOP_SPEED else STOP_SPEED
        drop = _add_drop(drop, control, GROUND_FRICTION, frame_time)
    if water_level:
        # The original also multiplies the speed by the water's friction, which is 1.
        drop = _add_drop(drop, speed, f32(water_level), frame_time)
    if move_flags & ON_LADDER:
        drop = _add_drop(drop, speed, LADDER_FRICTION, frame_time)
    if move_type == SPECTATOR or player_flags & SPECTATING:
        drop = _add_drop(drop, speed, SPECTATOR_FRICTION, frame_time)
    if entity_flags & SLIDING:
        drop = f32(f32(frame_time * 1000.0) * f32(0.15))
    return _slow_down(vx, vy, vz, speed, drop)


def wish_direction(
    ahead: Vector, aside: Vector, forward: int, right: int, up: int
) -> tuple[Vector, float]:
    """Where a flying player wants to go, normalised, and its length before that."""
    dx = f32(f32(ahead[0] * forward) + f32(aside[0] * right))
    dy = f32(f32(ahead[1] * forward) + f32(aside[1] * right))
    dz = f32(f32(f32(ahead[2] * forward) + f32(aside[2] * right)) + up)
    length = _length(dx, dy, dz)
    if length != 0.0:
        # Dividing each component by the length rounds differently.
        inverse = f32(1.0 / length)
        dx, dy, dz = f32(dx * inverse), f32(dy * inverse), f32(dz * inverse)
    return (dx, dy, dz), length


@dataclass(frozen=True)
class Flight:
    x: float
    y: float
    z: float
    vx: float
    vy: float
    vz: float
    view_height: int


def noclip(
    x: float,
    y: float,
    z: float,
    vx: float,
    vy: float,
    vz: float,
    forward_x: float,
    forward_y: float,
    forward_z: float,
    right_x: float,
    right_y: float,
    right_z: float,
    forward: int,
    right: int,
    up: int,
    buttons: int,
    stamina: int,
    frame_time: float,
    coefficient: float = 8.0,
) -> Flight:
    """One step of flight through walls: friction, acceleration along the view, then the move."""
    speed = _length(vx, vy, vz)
    if speed >= 1.0:
        control = speed if speed >= STOP_SPEED else STOP_SPEED
        drop = _add_drop(0.0, control, NOCLIP_FRICTION, frame_time)
        vx, vy, vz = _slow_down(vx, vy, vz, speed, drop)
    else:
        vx, vy, vz = 0.0, 0.0, 0.0

    ahead, aside = (forward_x, forward_y, forward_z), (right_x, right_y, right_z)
    (dx, dy, dz), length = wish_direction(ahead, aside, forward, right, up)
    wish_speed = f32(length * cmdscale(forward, right, up, buttons, stamina))
    vx, vy, vz = accelerate(vx, vy, vz, dx, dy, dz, wish_speed, coefficient, frame_time)

    x = f32(x + f32(vx * frame_time))
    y = f32(y + f32(vy * frame_time))
    z = f32(z + f32(vz * frame_time))
    return Flight(x, y, z, vx, vy, vz, STANDING_VIEW_HEIGHT)


def _sprint_cost(speed: float, milliseconds: int, has_vest: bool) -> float:
    if not speed <= SPRINT_SPEED:
        speed = SPRINT_SPEED
    effort = f32(f32(speed - RUN_SPEED) * f32(1 / 109))
    return f32(f32(f32(effort * 7.5) * f32(milliseconds)) * (f32(0.9) if has_vest else 0.5))


def _recovery(speed: float, milliseconds: int, straining: bool) -> float:
    if straining:
        return f32(f32(f32(milliseconds) * 0.125) * f32(-33.33))
    rest = f32(1.0 - f32(speed * f32(1 / 264)))
    return f32(f32(rest * 6.0) * f32(milliseconds))


def stamina(
    speed: float,
    stamina: int,
    moving_time: int,
    health: int,
    milliseconds: int,
    buttons: int,
    forward: int,
    right: int,
    move_flags: int,
    frozen: int,
    g_stamina: int,
    **items: int,
) -> tuple[int, int]:
    """Stamina and the moving-time counter after a step. `items` are the sixteen item words."""
    full = _wrap(health * 300)
    if g_stamina >= 2:
        return full, moving_time
    stamina = max(stamina, 0)
    if frozen:
        return stamina, moving_time

    sprinting = _wants_sprint(buttons, forward, right)
    if sprinting and not move_flags & LOW_POSTURE and not speed <= 221.0:
        has_vest = any(item & 255 == KEVLAR_VEST for item in items.values())
        stamina = max(_truncate(f32(f32(stamina) - _sprint_cost(speed, milliseconds, has_vest))), 0)
    else:
        # Sprinting without gaining speed drains too, and this branch has no floor at zero.
        straining = sprinting and not speed <= 105.0 and not move_flags & ON_LADDER
        change = _recovery(speed, milliseconds, straining)
        stamina = min(_truncate(f32(f32(stamina) + change)), full)

    if speed == 0.0:
        return stamina, 0
    return stamina, min(_wrap(moving_time + milliseconds), LONGEST_MOVING_TIME)


Queue = tuple[int, int, int, int, int]
"""The event sequence, the two events, and their two parameters."""


def queue_event(
    event: int,
    parameter: int,
    sequence: int,
    event0: int,
    event1: int,
    parameter0: int,
    parameter1: int,
) -> Queue:
    """Write the slot that the sequence's low bit picks, whatever is in it."""
    following = _wrap(sequence + 1)
    if sequence & 1:
        return following, event0, event, parameter0, parameter
    return following, event, event1, parameter, parameter1


def add_event(
    event: int, sequence: int, event0: int, event1: int, parameter0: int, parameter1: int
) -> Queue:
    """Queue an event with parameter 0."""
    return queue_event(event, 0, sequence, event0, event1, parameter0, parameter1)


def footstep_event(
    surface_flags: int, sequence: int, event0: int, event1: int, parameter0: int, parameter1: int
) -> Queue:
    """Queue a footstep, unless the surface is silent. The shift keeps the sign."""
    queue = sequence, event0, event1, parameter0, parameter1
    return queue if surface_flags & SILENT else queue_event(FOOTSTEP, surface_flags >> 20, *queue)


def start_legs_animation(
    animation: int, move_type: int, legs_timer: int, legs_animation: int
) -> int:
    """The legs' animation word. Its toggle bit flips, so that clients see a restart."""
    if legs_animation == animation or move_type >= DEAD or legs_timer > 0:
        return legs_animation
    return ((legs_animation & ANIMATION_TOGGLE) ^ ANIMATION_TOGGLE) | animation


def force_legs_animation(
    animation: int, move_type: int, legs_timer: int, legs_animation: int
) -> tuple[int, int]:
    """The legs' timer and animation word, after overriding an animation that is still running."""
    if legs_animation == animation:
        return legs_timer, legs_animation
    return 0, start_legs_animation(animation, move_type, 0, legs_animation)


@dataclass
class Landed:
    """What a landing may change."""

    wall_jumps: int
    player_flags: int
    legs_timer: int
    legs_animation: int
    vz: float
    fall_damage: int
    bob_cycle: int
    entity_flags: int
    sequence: int
    event0: int
    event1: int
    parameter0: int
    parameter1: int


def _impact_velocity(rise: float, previous_vz: float, gravity: int) -> float | None:
    """The z velocity at the moment of contact, or None if the step's parabola never gets there."""
    g = f32(_wrap(-gravity))
    a = f32(g * 0.5)
    discriminant = f32(f32(previous_vz * previous_vz) - f32(f32(a * 4.0) * -rise))
    if not discriminant >= 0.0:
        return None
    if gravity == 0:
        # The original divides by zero, and then multiplies that by zero.
        return math.nan
    time = f32(f32(-previous_vz - f32(math.sqrt(discriminant))) / f32(a * 2.0))
    return f32(previous_vz + f32(time * g))


def _landing_score(impact: float, water_level: int) -> float:
    score = f32(f32(impact * impact) * f32(0.0001))
    if water_level == 3:
        return 0.0
    if water_level == 2:
        return f32(score * 0.25)
    return f32(score * 0.5) if water_level == 1 else score


def _report_fall(state: Landed, score: float, entity: int, surface_flags: int) -> None:
    queue = state.sequence, state.event0, state.event1, state.parameter0, state.parameter1
    if score > 30.0 and entity < PLAYER_ENTITIES:
        queue = queue_event(STOMP, entity, *queue)
        state.vz = 300.0
    elif score > 45.0:
        queue = add_event(FAR_FALL, *queue)
        state.fall_damage = _truncate(f32(f32(score * f32(1 / 65)) * 110.0))
    elif score > 30.0:
        queue = add_event(MEDIUM_FALL, *queue)
        state.fall_damage = _truncate(f32(f32(score * f32(1 / 40)) * 30.0))
    elif score > 7.0:
        queue = footstep_event(surface_flags, *queue)
    state.sequence, state.event0, state.event1, state.parameter0, state.parameter1 = queue


def landing(
    entity: int,
    z: float,
    previous_z: float,
    previous_vz: float,
    gravity: int,
    water_level: int,
    surface_flags: int,
    health: int,
    move_type: int,
    move_flags: int,
    vx: float,
    vy: float,
    wall_jumps: int,
    player_flags: int,
    legs_timer: int,
    legs_animation: int,
    vz: float,
    fall_damage: int,
    bob_cycle: int,
    entity_flags: int,
    sequence: int,
    event0: int,
    event1: int,
    parameter0: int,
    parameter1: int,
) -> Landed:
    """Land on `entity`: the animation, the event and damage of the fall, and a slide's start."""
    state = Landed(
        wall_jumps, player_flags, legs_timer, legs_animation, vz, fall_damage, bob_cycle,
        entity_flags, sequence, event0, event1, parameter0, parameter1,
    )  # fmt: skip
    state.wall_jumps = 0
    state.player_flags &= ~CLEARED_BY_LANDING
    impact = _impact_velocity(f32(z - previous_z), previous_vz, gravity)
    if impact is None:
        return state
    if not impact >= -200.0 and not move_flags & CROUCHED:
        state.legs_timer, state.legs_animation = force_legs_animation(
            LAND_ANIMATION, move_type, 130, state.legs_animation
        )
    score = _landing_score(impact, water_level)
    if not score >= 1.0:
        return state
    if health > 0 and not surface_flags & NO_DAMAGE:
        _report_fall(state, score, entity, surface_flags)
    state.bob_cycle = 0
    if move_flags & CROUCHED and not f32(math.sqrt(f32(f32(vx * vx) + f32(vy * vy)))) <= 300.0:
        state.entity_flags |= SLIDING
    return state
