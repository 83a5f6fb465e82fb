"""Probes of Urban Terror 4.3.4's movement functions. `urt:NAME` means NAME in this module.

Each has the name, the inputs and the outputs of its port in `samebits.urt.ports`. A probe checks
the binary's sha256 before it trusts an address. The ranges hold what play produces, and a margin.
"""

from collections.abc import Mapping, Sequence

from samebits.qvm import Argument, At, QvmProbe, Returned
from samebits.qvm.probes.places import Place
from samebits.urt.layouts import (
    ARGUMENT_ADDRESS,
    PLAYER_STATE_ADDRESS,
    POINTERS,
    SHA256,
    entry_of,
    field_at,
)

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

_LEAST, _MOST = -(1 << 31), (1 << 31) - 1


def _at(
    path: str, *, low: float | None = None, high: float | None = None, bits: int | None = None
) -> At:
    return At(*field_at(path), low=low, high=high, bits=bits)


def _vector(prefix: str, path: str, reach: float) -> dict[str, At]:
    return {
        prefix + axis: _at(f"{path}[{index}]", low=-reach, high=reach)
        for index, axis in enumerate("xyz")
    }


def _probe(
    name: str,
    inputs: Mapping[str, Place],
    outputs: Mapping[str, Place],
    arguments: Sequence[int] = (),
) -> QvmProbe:
    return QvmProbe(
        name,
        entry=entry_of(name),
        sha256=SHA256,
        arguments=arguments,
        memory=POINTERS,
        inputs=inputs,
        outputs=outputs,
    )


def _command(root: str) -> dict[str, At]:
    moves = {name: _at(f"{root}.{name}") for name in ("forward", "right", "up")}
    return moves | {"buttons": _at(f"{root}.buttons", bits=0x1FF)}


def _only(cells: Mapping[str, At], *names: str) -> dict[str, At]:
    return {name: cells[name] for name in names}


_VELOCITY = _vector("v", "ps.velocity", 1000)
_FRAME_TIME = {"frame_time": _at("pml.frame_time", low=0, high=0.2)}
_STAMINA = {"stamina": _at("ps.stamina", low=-100, high=31_000)}
_WATER_LEVEL = {"water_level": _at("pm.water_level", low=0, high=3)}
_MOVE_TYPE = {"move_type": _at("ps.move_type", low=0, high=5)}
_MOVE_FLAGS = {"move_flags": _at("ps.move_flags", bits=0xFFFF)}
_HEALTH = {"health": _at("ps.health", low=-10, high=100)}
_SURFACE = {"surface_flags": _at("pml.ground.surface_flags", bits=0xFFFF_FFFF)}
_FLAGS = {
    "player_flags": _at("ps.player_flags", bits=0xFFFF),
    "entity_flags": _at("ps.entity_flags", bits=0xFFFF),
}
_LEGS = {
    "legs_timer": _at("ps.legs_timer", low=-10, high=300),
    "legs_animation": _at("ps.legs_animation", low=0, high=255),
}
_QUEUE = {
    "sequence": _at("ps.event_sequence", low=_LEAST, high=_MOST),
    "event0": _at("ps.events[0]", low=0, high=127),
    "event1": _at("ps.events[1]", low=0, high=127),
    "parameter0": _at("ps.event_parameters[0]", low=_LEAST, high=_MOST),
    "parameter1": _at("ps.event_parameters[1]", low=_LEAST, high=_MOST),
}
_EVENT = {"event": Argument(0, "i32", low=0, high=127)}
_ANIMATION = {"animation": Argument(0, "i32", low=0, high=127)} | _MOVE_TYPE | _LEGS

cmdscale = _probe(
    "cmdscale", _command("cmd") | _STAMINA, {"scale": Returned("f32")}, [ARGUMENT_ADDRESS]
)

accelerate = _probe(
    "accelerate",
    {
        **_VELOCITY,
        **_vector("d", "vector", 1),
        "speed": Argument(1, "f32", low=0, high=500),
        "coefficient": Argument(2, "f32", low=0, high=12),
        **_FRAME_TIME,
    },
    _VELOCITY,
    [ARGUMENT_ADDRESS],
)

friction = _probe(
    "friction",
    {
        **_VELOCITY,
        **_FRAME_TIME,
        "walking": _at("pml.walking", low=0, high=1),
        **_WATER_LEVEL,
        **_SURFACE,
        **_MOVE_TYPE,
        **_MOVE_FLAGS,
        **_FLAGS,
    },
    _VELOCITY,
)

_ORIGIN = _vector("", "ps.origin", 4096)
noclip = _probe(
    "noclip",
    {
        **_ORIGIN,
        **_VELOCITY,
        **_vector("forward_", "pml.forward", 1),
        **_vector("right_", "pml.right", 1),
        **_command("pm.cmd"),
        **_STAMINA,
        **_FRAME_TIME,
    },
    _ORIGIN | _VELOCITY | {"view_height": _at("ps.view_height")},
)

_MOVING_TIME = {"moving_time": _at("ps.moving_time", low=0, high=1700)}
stamina = _probe(
    "stamina",
    {
        "speed": Argument(0, "f32", low=0, high=500),
        **_STAMINA,
        **_MOVING_TIME,
        **_HEALTH,
        "milliseconds": _at("pml.milliseconds", low=1, high=200),
        **_only(_command("pm.cmd"), "buttons", "forward", "right"),
        **_MOVE_FLAGS,
        "frozen": _at("pm.stamina_frozen", low=0, high=1),
        "g_stamina": _at("g_stamina", low=0, high=2),
        **{f"item{slot}": _at(f"ps.items[{slot}]", low=0, high=511) for slot in range(16)},
    },
    _STAMINA | _MOVING_TIME,
)

queue_event = _probe(
    "queue_event",
    _EVENT | {"parameter": Argument(1, "i32", low=_LEAST, high=_MOST)} | _QUEUE,
    _QUEUE,
    [0, 0, PLAYER_STATE_ADDRESS],
)
add_event = _probe("add_event", _EVENT | _QUEUE, _QUEUE)
footstep_event = _probe("footstep_event", _SURFACE | _QUEUE, _QUEUE)

start_legs_animation = _probe("start_legs_animation", _ANIMATION, _only(_LEGS, "legs_animation"))
force_legs_animation = _probe("force_legs_animation", _ANIMATION, _LEGS)

_LANDED = {
    "wall_jumps": _at("ps.wall_jumps", low=0, high=3),
    **_only(_FLAGS, "player_flags"),
    **_LEGS,
    **_only(_VELOCITY, "vz"),
    "fall_damage": _at("ps.fall_damage", low=0, high=200),
    "bob_cycle": _at("ps.bob_cycle", low=0, high=255),
    **_only(_FLAGS, "entity_flags"),
    **_QUEUE,
}
landing = _probe(
    "landing",
    {
        "entity": Argument(0, "i32", low=0, high=1023),
        "z": _at("ps.origin[2]", low=-64, high=64),
        "previous_z": _at("pml.previous_origin[2]", low=-64, high=64),
        "previous_vz": _at("pml.previous_velocity[2]", low=-1400, high=300),
        "gravity": _at("ps.gravity", low=0, high=1600),
        **_WATER_LEVEL,
        **_SURFACE,
        **_HEALTH,
        **_MOVE_TYPE,
        **_MOVE_FLAGS,
        **_only(_VELOCITY, "vx", "vy"),
        **_LANDED,
    },
    _LANDED,
)
