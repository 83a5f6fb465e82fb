"""Names for the words of the structures that every Quake 3 game shares with its engine."""

import struct
from collections.abc import Iterator
from typing import NamedTuple


class Word(NamedTuple):
    name: str
    is_float: bool = False

    def spelled(self, content: bytes) -> str:
        """The value, and for a float also its bits."""
        if not self.is_float:
            return str(int.from_bytes(content, "little", signed=True))
        return f"{struct.unpack('<f', content)[0]:.9g} (0x{int.from_bytes(content, 'little'):08x})"


def _integers(*names: str) -> list[Word]:
    return [Word(name) for name in names]


def _array(name: str, count: int, *, is_float: bool = False) -> list[Word]:
    return [Word(f"{name}[{index}]", is_float) for index in range(count)]


def _vectors(*names: str) -> list[Word]:
    return [word for name in names for word in _array(name, 3, is_float=True)]


def _trajectory(name: str) -> list[Word]:
    timing = _integers(f"{name}.type", f"{name}.time", f"{name}.duration")
    return [*timing, *_vectors(f"{name}.base", f"{name}.delta")]


PLAYER_STATE = (
    *_integers("command_time", "move_type", "bob_cycle", "move_flags", "move_timer"),
    *_vectors("origin", "velocity"),
    *_integers("weapon_time", "gravity", "speed"),
    *_array("delta_angles", 3),
    *_integers("ground_entity", "legs_timer", "legs_animation", "torso_timer", "torso_animation"),
    Word("movement_direction"),
    *_vectors("grapple_point"),
    *_integers("entity_flags", "event_sequence"),
    *_array("events", 2),
    *_array("event_parameters", 2),
    *_integers("external_event", "external_event_parameter", "external_event_time"),
    *_integers("client_number", "weapon", "weapon_state"),
    *_vectors("view_angles"),
    *_integers("view_height", "damage_event", "damage_yaw", "damage_pitch", "damage_count"),
    *(word for name in ("stats", "persistent", "powerups", "ammo") for word in _array(name, 16)),
    *_integers("generic", "loop_sound", "jump_pad", "ping", "frame_counter", "jump_pad_frame"),
    Word("entity_event_sequence"),
)
ORIGIN_OFFSET, DELTA_ANGLES_OFFSET = 20, 56
ENTITY_STATE = (
    *_integers("number", "type", "flags"),
    *_trajectory("position"),
    *_trajectory("rotation"),
    *_integers("time", "time2"),
    *_vectors("origin", "origin2", "angles", "angles2"),
    *_integers("other_entity", "other_entity2", "ground_entity", "constant_light", "loop_sound"),
    *_integers("model", "model2", "client_number", "frame", "solid", "event", "event_parameter"),
    *_integers("powerups", "weapon", "legs_animation", "torso_animation", "generic"),
)
ENTITY_SHARED = (
    *_integers("linked", "link_count", "server_flags", "single_client", "is_brush_model"),
    *_vectors("mins", "maxs"),
    Word("contents"),
    *_vectors("absmin", "absmax", "origin", "angles"),
    Word("owner"),
)
_TRACE_RESULT = (
    *_integers("all_solid", "start_solid"),
    Word("fraction", is_float=True),
    *_vectors("endpos", "normal"),
    Word("distance", is_float=True),
    *_integers("plane_type", "surface_flags", "contents", "entity"),
)

WORLD_TRAP_WORDS = {
    23: _integers("entity", "model"),
    24: [*_vectors("start", "mins", "maxs", "end"), *_integers("skip", "mask"), *_TRACE_RESULT],
    25: [*_vectors("point"), *_integers("skip", "result")],
    26: [*_vectors("first", "second"), Word("result")],
    28: _integers("entity", "open"),
    30: _integers("entity"),
    31: _integers("entity"),
    32: [*_vectors("mins", "maxs"), Word("most")],
    33: [*_vectors("mins", "maxs"), *_integers("entity", "result")],
}
"""What follows each world trap's number in the journal. EntitiesInBox then has its list."""


def differing_words(
    names: tuple[Word, ...] | list[Word], recorded: bytes, ours: bytes
) -> Iterator[tuple[str, str, str]]:
    """The name and the two values of each word that differs. Words past `names` are a list."""
    for index in range(max(len(recorded), len(ours)) // 4):
        one, other = (content[4 * index : 4 * index + 4] for content in (recorded, ours))
        if one != other:
            word = names[index] if index < len(names) else Word(f"list[{index - len(names)}]")
            first, second = (word.spelled(each) if each else "nothing" for each in (one, other))
            yield word.name, first, second
