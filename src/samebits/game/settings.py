"""What a user chooses about a game, and the server's setup that follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath

from samebits.bsp.entities import find_spawn_points, parse_entities
from samebits.bsp.maps import Map
from samebits.game.cvars import SPARE_HANDLE, starting_cvars
from samebits.game.dialects import URBAN_TERROR, Dialect, dialect_of
from samebits.game.files import FileSource
from samebits.game.server import Setup
from samebits.game.stand_ins import stand_in_models
from samebits.qvm.image import Image
from samebits.qvm.profiles import Profile
from samebits.support.errors import BadInput

_USUAL_SEATS = 8
"""The engine's default for sv_maxclients."""


@dataclass(frozen=True)
class Settings:
    cvars: Mapping[str, str] = field(default_factory=dict)
    seed: int = 0
    cheats: bool = False
    entities: str | None = None
    """Text in place of the map's entity lump."""
    spawn: int | None = None
    userinfo: tuple[Mapping[str, str], ...] = ({},)
    """For each player, the keys that are not the usual ones."""


def latin1(text: str, what: str) -> str:
    if max(text, default="") > "\xff" or "\0" in text:
        raise BadInput(f"{what} has a character that the game lacks: {text!r:.60}")
    return text


def make_setup(
    image: Image, level: Map, settings: Settings, files: FileSource, profile: Profile
) -> Setup:
    if not -(1 << 31) <= settings.seed < 1 << 32:
        raise BadInput(f"the seed {settings.seed} does not fit in 32 bits")
    if dialect_of(image) is URBAN_TERROR:
        files.fallbacks = stand_in_models()
    chosen = {
        "mapname": PurePath(level.name).stem.lower().encode("latin-1", "replace").decode("latin-1"),
        "sv_maxclients": str(max(len(settings.userinfo), _USUAL_SEATS)),
    }
    for name, value in settings.cvars.items():
        if name.lower() == "sv_cheats":
            raise BadInput("sv_cheats is not set as a cvar", hint="Use --cheats, or `cheats`.")
        chosen[latin1(name, "a cvar's name")] = latin1(value, f"the cvar {name}")
    if len(cvars := starting_cvars(chosen)) > SPARE_HANDLE:
        raise BadInput(f"there are more cvars than the limit of {SPARE_HANDLE}")
    entities = _entities(level, settings)
    seed, cheats = settings.seed, settings.cheats
    return Setup(image, level, entities, cvars, len(cvars), files, seed, cheats, profile)


def _entities(level: Map, settings: Settings) -> bytes:
    """A game picks its spawn points at random, so `spawn` works by taking the others away."""
    text = level.lumps.entities.tobytes()
    if settings.entities is not None:
        text = latin1(settings.entities.rstrip("\0"), "the entity text").encode("latin-1")
    try:
        entities = parse_entities(text)
    except BadInput as error:
        raise BadInput(f"the entity text: {error.message}") from None
    if settings.spawn is None:
        return text
    spawns = [entity for entity in entities if find_spawn_points([entity])]
    if not 0 <= settings.spawn < len(spawns):
        raise BadInput(
            f"{level.name} has {len(spawns)} spawn points, so none is number {settings.spawn}",
            hint="`samebits bsp info` lists them, from 0.",
        )
    chosen = spawns[settings.spawn]
    if chosen["classname"].lower().startswith("team_ctf_"):
        chosen["classname"] = "info_player_deathmatch"  # Which every game type falls back on.
    kept = (each for each in entities if each is chosen or not find_spawn_points([each]))
    pairs = ("".join(f'"{key}" "{value}"\n' for key, value in each.items()) for each in kept)
    return "".join(f"{{\n{lines}}}\n" for lines in pairs).encode("latin-1")


def userinfo_text(dialect: Dialect, player: int, chosen: Mapping[str, str]) -> str:
    pairs = {"name": f"player{player}", **dialect.userinfo, "cl_guid": f"{player:032X}", **chosen}
    for text in (*pairs, *pairs.values()):
        if set(latin1(text, "the userinfo")) & set('\\;"'):
            raise BadInput(f"userinfo cannot hold a backslash, semicolon or quote: {text!r:.60}")
    return "".join(f"\\{key}\\{value}" for key, value in pairs.items())
