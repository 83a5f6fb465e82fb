"""A map's entities: lists of keys and values, some of which are places to spawn."""

import math
import re
from dataclasses import dataclass

from samebits.support.errors import BadInput

Entity = dict[str, str]
Point = tuple[float, float, float]

_TOKEN = re.compile(r'//[^\n]*|"(?P<quoted>[^"]*)"|(?P<brace>[{}])|(?P<bare>[^\s"{}]+|")')
_SPAWN_CLASSES = {
    "info_player_deathmatch",
    "info_player_start",
    "info_ut_spawn",
    "team_ctf_blueplayer",
    "team_ctf_bluespawn",
    "team_ctf_redplayer",
    "team_ctf_redspawn",
}


@dataclass(frozen=True)
class SpawnPoint:
    classname: str
    origin: Point
    yaw: float


def parse_entities(lump: bytes) -> list[Entity]:
    """Keys are lower-cased, since the game matches them without regard to case."""
    entities: list[Entity] = []
    words: list[str] | None = None
    for token in _TOKEN.finditer(lump.partition(b"\0")[0].decode("latin-1")):
        if token.lastgroup is None:
            continue
        if token["brace"] == "{" and words is None:
            words = []
        elif token["brace"] == "}" and words is not None and len(words) % 2 == 0:
            entities.append(dict(zip(map(str.lower, words[::2]), words[1::2], strict=True)))
            words = None
        elif token["brace"] or words is None:
            raise BadInput(f"entity {len(entities)} has an unexpected {token[0][:40]!r}")
        else:
            words.append(token[token.lastgroup])
    if words is not None:
        raise BadInput(f"entity {len(entities)} has no closing brace")
    return entities


def entity_tokens(lump: bytes) -> list[str]:
    """The braces and strings of the text, in order, as the engine hands them to the game."""
    tokens = _TOKEN.finditer(lump.partition(b"\0")[0].decode("latin-1"))
    return [token[token.lastgroup] for token in tokens if token.lastgroup]


def vector_of(entity: Entity, key: str) -> Point:
    """Up to three numbers. As in the game, what is missing or unreadable counts as zero."""
    numbers = [0.0, 0.0, 0.0]
    for axis, word in enumerate(entity.get(key, "").split()[:3]):
        try:
            numbers[axis] = float(word) if math.isfinite(float(word)) else 0.0
        except ValueError:
            break
    return numbers[0], numbers[1], numbers[2]


def find_spawn_points(entities: list[Entity]) -> list[SpawnPoint]:
    return [
        SpawnPoint(
            entity["classname"],
            vector_of(entity, "origin"),
            vector_of(entity, "angle")[0] if "angle" in entity else vector_of(entity, "angles")[1],
        )
        for entity in entities
        if entity.get("classname", "").lower() in _SPAWN_CLASSES
    ]
