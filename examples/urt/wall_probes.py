"""Urban Terror's wall jump and ledge grab: `qvm draft`'s probes, with shorter names and ranges."""

from samebits.qvm import At, QvmProbe, ResultOf, Returned, TraceOf


def vector(prefix, path, reach, axes="xyz"):
    return {prefix + a: At(f"{path}[{n}]", low=-reach, high=reach) for n, a in enumerate(axes)}


def state(**ranges):
    return {name: At(f"pm.ps.{name}", low=low, high=high) for name, (low, high) in ranges.items()}


def fraction(trace):
    return TraceOf(f"{trace}.fraction", choices=[0.0, 0.5, 0.99999994, 1.0])


VELOCITY = vector("v", "pm.ps.velocity", 500)
FLAGS = {name: At(f"pm.ps.{name}", bits=0x3FFF) for name in ("move_flags", "player_flags")}
SHARED = {
    **vector("", "pm.ps.origin", 60),
    **vector("ahead_", "pml.forward", 1, "xy"),
    **state(move_type=(0, 3)),
    "forward": At("pm.cmd.forward"),
}

JUMP_STATE = {
    **VELOCITY,
    **FLAGS,
    **state(stamina=(0, 4000), wall_jumps=(0, 3), ground_entity=(0, 1023), event_sequence=(0, 9)),
    **state(legs_timer=(0, 9), legs_animation=(0, 255)),
    **{f"event{n}": At(f"pm.ps.events[{n}]") for n in range(2)},
    **{f"parameter{n}": At(f"pm.ps.event_parameters[{n}]") for n in range(2)},
    "up": At("pm.cmd.up"),
    "walking": At("pml.walking", "i32", low=0, high=1),
    "on_ground_plane": At("pml.on_ground_plane", "i32", low=0, high=1),
}
# The wall jump is the first part of air_move, up to its call of friction.
wall_jump = QvmProbe(
    "wall_jump",
    entry="air_move",
    stop=43157,
    inputs={
        **SHARED,
        **JUMP_STATE,
        **vector("wall_", "pm.ps.wall_normal", 1, "xy"),
        **{f"item{n}": At(f"pm.ps.items[{n}]", choices=[*range(17), 17 + 256]) for n in range(16)},
        "g_walljumps": At("g_walljumps", "i32", low=0, high=5),
        "g_stamina": At("g_stamina", "i32", low=0, high=2),
        "to_wall": fraction("air_move"),
        # It looks the normal up in a table of the game's, which we cannot copy.
        "packed_normal": ResultOf("nearest_direction", "i32", low=0, high=161),
    },
    outputs={
        **JUMP_STATE,
        **{f"reach_{a}": TraceOf(f"air_move.asked.end[{n}]") for n, a in enumerate("xyz")},
    },
)

LEDGE_STATE = {
    **VELOCITY,
    **FLAGS,
    **state(ledge_height=(-60, 60), weapon_time=(0, 600), torso_animation=(0, 255)),
}
ledge_grab = QvmProbe(
    "ledge_grab",
    entry="check_ledge",
    inputs={
        **SHARED,
        **LEDGE_STATE,
        **state(view_height=(0, 40), torso_timer=(0, 1), ground_entity=(1022, 1023)),
        "at_eyes": fraction("check_ledge[0]"),
        "above_eyes": fraction("check_ledge[1]"),
        "right_hand": fraction("check_hand_hold[0]"),
        "left_hand": fraction("check_hand_hold[1]"),
    },
    outputs={
        **LEDGE_STATE,
        "result": Returned("i32"),
        "eye_level": TraceOf("check_ledge.asked.start[2]"),
    },
)
