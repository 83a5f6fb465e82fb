"""Notes on mods that load, but whose map can differ from the game's."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress

from samebits.factorio.data.model import GameData
from samebits.factorio.data.mods import Mod, ModFiles, other_series
from samebits.support.errors import BadInput

# Only a running game has these, so any file that names one belongs to the control stage.
_CHANGES_TERRAIN = re.compile(
    rb"on_chunk_generated|set_tiles|regenerate_entity|urface[\w.\[\]\"']*\.map_gen_settings\s*=[^=]"
)


def notes_on_mods(mods: Sequence[Mod]) -> list[str]:
    enabled = {mod.name: mod for mod in mods}
    by_series: dict[str | None, list[Mod]] = {}
    for mod in mods:
        if other_series(mod, enabled):
            by_series.setdefault(mod.game_version, []).append(mod)
    notes = []
    for first, *others in by_series.values():
        rest = f". The same holds for {', '.join(mod.name for mod in others)}" if others else ""
        notes.append(f"{other_series(first, enabled)}{rest}")
    if names := [mod.name for mod in mods if not mod.built_in and _may_change_terrain(mod)]:
        notes.append(
            f"the control.lua of {', '.join(names)} may change the terrain while the game runs. "
            "It is not run here, nor for the game's own preview"
        )
    return notes


def _may_change_terrain(mod: Mod) -> bool:
    with closing(ModFiles(mod.path)) as files:
        names = files.lua_files()
        for name in names if "control.lua" in names else ():
            # A file that cannot be read is an error only once the data stage needs it.
            with suppress(BadInput):
                if _CHANGES_TERRAIN.search(files.read(name) or b""):
                    return True
    return False


def notes_on_prototypes(data: GameData) -> list[str]:
    notes = []
    if data.missing_controls:
        notes.append(
            f"no autoplace-control prototype defines {', '.join(data.missing_controls)}, which "
            "expressions read. Such sliders are taken as 1"
        )
    if names := [name for name, rule in data.entity_rules.items() if rule.transitions]:
        notes.append(
            f"the tile_restriction of {', '.join(names)} names a transition. That is taken to be "
            "either of its tiles where it touches the other, which no capture confirms"
        )
    return notes
