"""Writing the probe mod. What it writes in the game is a capture that `check` reads as it is."""

import json
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from samebits.captures.files import FORMAT, VERSION
from samebits.factorio.data.model import WORLD_SIZE
from samebits.factorio.surface import Surface
from samebits.factorio.tape.program import as_positions
from samebits.support.errors import BadInput
from samebits.support.files import write_file

MOD_NAME = "samebits-probe"
OUTPUT_FILE = "samebits-probe.jsonl"
_PROPERTIES = ("elevation", "temperature", "aux", "moisture", "cliffiness", "cliff_elevation")


def scattered_points(count: int) -> list[tuple[float, float]]:
    """The same points on every run, from beside the origin to thousands of tiles away."""
    draw = random.Random(0).random
    reaches = (16 * 2 ** (index % 10) for index in range(count))
    return [((2 * draw() - 1) * reach, (2 * draw() - 1) * reach) for reach in reaches]


def write_probe(
    surface: Surface, expressions: Sequence[str], points: ArrayLike, folder: Path
) -> Path:
    """Write the mod into the mods folder `folder`, and return the mod's own folder."""
    positions = as_positions(points)
    if not (np.abs(positions) <= WORLD_SIZE).all():
        raise BadInput(f"a position must be within {WORLD_SIZE:,} tiles of the origin")
    names = _column_names(expressions)
    columns = [
        {
            "prototype": f"samebits_probe_{number}",
            "property": _free_property(surface, expression),
            "key": json.dumps(f"out.{name}:f32"),
        }
        for number, (name, expression) in enumerate(zip(names, expressions, strict=True), 1)
    ]
    prototypes = [
        {"type": "noise-expression", "name": column["prototype"], "expression": _spelled(text)}
        for column, text in zip(columns, expressions, strict=True)
    ]
    header_start, header_end = _header(surface, dict(zip(names, expressions, strict=True)))
    probe = {
        "settings": _surface_settings(surface),
        "columns": columns,
        "header_start": header_start,
        "header_end": header_end,
        "output": OUTPUT_FILE,
        "positions": positions.tolist(),
    }
    files = {
        "info.json": json.dumps(_info(surface), indent=2),
        "data.lua": f"data:extend({lua_literal(prototypes)})",
        "probe.lua": f"return {lua_literal(probe)}",
        "control.lua": Path(__file__).with_name("control.lua").read_text("utf-8").rstrip(),
    }
    mod = folder / MOD_NAME
    mod.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_file(mod / name, f"{content}\n")
    return mod


def _column_names(expressions: Sequence[str]) -> list[str]:
    if len(expressions) == 1:
        return ["value"]
    return [f"value_{number}" for number in range(1, len(expressions) + 1)]


def _spelled(expression: str) -> str:
    """samebits takes a name such as tile:grass-1:probability bare, and the game does not."""
    is_rule = re.fullmatch(r"(tile|entity|decorative|control):[\w-]+:\w+", expression)
    return f"var('{expression}')" if is_rule else expression


def _free_property(surface: Surface, expression: str) -> str:
    """A property that the expression does not read, and can therefore stand in for."""
    surface.compile([expression])
    for name in _PROPERTIES:
        without = surface.settings.with_properties({name: "samebits_probe_undefined"})
        try:
            replace(surface, settings=without).compile([expression])
        except BadInput:
            continue
        return name
    raise BadInput(
        f"{expression!r} reads every property that could carry it: {', '.join(_PROPERTIES)}",
        hint="Probe its parts one by one.",
    )


def _surface_settings(surface: Surface) -> dict[str, object]:
    settings = {key: it for key, it in surface.settings.merged.items() if key != "tiles_removed"}
    settings["cliff_settings"] = {k: it for k, it in settings["cliff_settings"].items() if it != ""}
    names = surface.settings.property_expression_names
    return settings | {"seed": surface.surface_seed, "property_expression_names": names}


def _header(surface: Surface, expressions: Mapping[str, str]) -> tuple[str, str]:
    """The capture's first line, before and after the place of the game's version."""
    provenance = {
        "original": "Factorio, LuaSurface.calculate_tile_properties",
        "expressions": expressions,
        "planet": surface.settings.planet,
        "seed": surface.surface_seed,
        "settings": surface.settings.choices["map_gen_settings"],
        "game_version": "",
    }
    line = json.dumps({"format": FORMAT, "version": VERSION, "provenance": provenance})
    end = '"}}'
    return line.removesuffix(end), end


def _info(surface: Surface) -> dict[str, object]:
    others = [name for name in surface.data.mods if name not in ("base", MOD_NAME)]
    return {
        "name": MOD_NAME,
        "version": "1.0.0",
        "title": "samebits probe",
        "author": "samebits",
        "factorio_version": ".".join(surface.data.mods.get("base", "2.1").split(".")[:2]),
        "dependencies": ["base", *(f"? {name}" for name in others)],
    }


def lua_literal(value: object) -> str:
    if isinstance(value, Mapping):
        fields = (f"[{lua_literal(key)}] = {lua_literal(item)}" for key, item in value.items())
        return "{\n" + ",\n".join(fields) + "\n}"
    if isinstance(value, list):
        return "{" + ", ".join(map(lua_literal, value)) + "}"
    if isinstance(value, str):
        text = value.encode(errors="replace").decode("latin-1")
        return '"' + re.sub(r'[^ -~]|["\\]', lambda found: f"\\{ord(found[0]):03d}", text) + '"'
    return json.dumps(value).replace("Infinity", "math.huge")
