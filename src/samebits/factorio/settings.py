"""One planet's map-gen settings, with a preset, an exchange string and the user's own on top."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from hashlib import sha256

from samebits.factorio.data.model import WORLD_SIZE, Expression, GameData, Unchecked
from samebits.factorio.data.prototypes import CLIMATES
from samebits.factorio.exchange.strings import (
    decode_exchange,
    is_drawable,
    read_exchange_text,
    version_notes,
)
from samebits.factorio.map_gen import (
    CATEGORIES,
    DEFAULT_CLIFFS,
    DEFAULT_SLIDERS,
    DEFAULTS,
    Layer,
    checked_layer,
    laid_over,
)
from samebits.support.errors import BadInput, suggest
from samebits.support.files import MIB, StrPath, read_json
from samebits.support.terminal import note

HOME_PLANET = "nauvis"
_STARTING_AREA_RADIUS = 150
_CLIMATE = {
    f"control:{name}:{slider}": default
    for name in CLIMATES
    for slider, default in (("frequency", 1.0), ("bias", 0.0))
}
# A bare name, unless it is one of the language's own values.
_NAME = re.compile(r"(?!(x|y|e|pi|inf|true|false|map_seed\w*)$)[A-Za-z_][\w:-]*")
# A preset or an exchange string describes a new game. Only these parts of it leave Nauvis.
_GAME_WIDE = ("autoplace_controls", "seed", "width", "height", "peaceful_mode", "no_enemies_mode")


@dataclass(frozen=True)
class MapSettings:
    planet: str
    seed_offset: int
    seed: int | None
    """The map seed that the settings name, if they do."""
    property_expression_names: dict[str, Expression] = field(repr=False)
    constants: dict[str, float] = field(repr=False)
    """Each built-in value of the noise language that the settings fix."""
    starting_positions: tuple[tuple[float, float], ...] = field(repr=False)
    placed: dict[str, tuple[str, ...]] = field(repr=False)
    """The tiles, entities and decoratives that the planet autoplaces, by category."""
    cliff_name: str | None = field(repr=False)
    merged: Layer = field(repr=False)
    """All the layers together, in the form of the game's map-gen-settings JSON."""
    choices: Layer = field(repr=False)
    """What was chosen over the planet's settings, in the form of an exchange string's JSON."""
    notes: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """Reasons why the map can differ from the game's."""

    @property
    def map_edges(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom of the tiles that exist: those whose middle is on the map."""
        x, y = (int(self.constants[key] + 1) // 2 for key in ("map_width", "map_height"))
        return -x, -y, x, y

    def surface_seed(self, map_seed: int) -> int:
        return (map_seed + self.seed_offset) % 2**32

    def with_properties(self, properties: Mapping[str, Expression]) -> "MapSettings":
        names = self.property_expression_names | dict(properties)
        return replace(self, property_expression_names=names)

    @property
    def fingerprint(self) -> str:
        content = {key: value for key, value in vars(self).items() if key != "notes"}
        return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def resolve_settings(
    data: GameData,
    planet: str = HOME_PLANET,
    *,
    settings: Unchecked | StrPath | None = None,
    preset: str | None = None,
    exchange: StrPath | None = None,
) -> MapSettings:
    """Lay `preset`, then `exchange`, then `settings` over the planet's own settings.

    `settings` is the game's map-gen-settings JSON or its path, and `exchange` a map exchange
    string or the path of a file that holds one.
    """
    pasted = None if exchange is None else read_exchange_text(exchange)
    resolved = layered_settings(data, planet, settings, preset, pasted)
    for text in resolved.notes:
        note(f"note: {text}")
    return resolved


def layered_settings(
    data: GameData,
    planet: str,
    settings: Unchecked | StrPath | None,
    preset: str | None,
    pasted: str | None,
) -> MapSettings:
    """As `resolve_settings`, but it prints no note, and takes an exchange string only as text."""
    notes: list[str] = []
    planet = str(planet) if str(planet) in data.planets else str(planet).strip().lower()
    if planet not in data.planets:
        raise BadInput(f"no planet {planet!r}", suggest(planet, data.planets))
    own = checked_layer(data.planets[planet].map_gen_settings, f"planet {planet}", strict=False)
    _drop_dangling_overrides(data, planet, own, notes)
    new_game = laid_over(_preset(data, preset), _exchange(data, pasted, notes))
    user = _user_layer(data, settings, notes)
    chosen = new_game.get("map_gen_settings", {})
    if planet != HOME_PLANET:
        chosen = {key: value for key, value in chosen.items() if key in _GAME_WIDE}
    chosen = laid_over(chosen, user)
    merged = laid_over(laid_over(DEFAULTS, own), chosen)
    if chosen.get("default_enable_all_autoplace_controls") is False:
        unlisted = data.controls.keys() - chosen.get("autoplace_controls", {}).keys()
        merged["autoplace_controls"] = merged["autoplace_controls"] | {
            name: {"size": 0.0} for name in sorted(unlisted)
        }
    cliff_name = merged["cliff_settings"]["name"]
    if cliff_name and cliff_name not in data.cliffs:
        raise BadInput(f"no cliff {cliff_name!r}", suggest(cliff_name, data.cliffs))
    if planet == HOME_PLANET and pasted is None:
        notes += [
            f"the game's map screen selects {name} for {intended}, and this map does not. To "
            f"follow it, set {intended} to {name} in the property_expression_names of --settings"
            for intended, name in data.screen_defaults.items()
            if intended not in merged["property_expression_names"]
        ]
    return MapSettings(
        planet=planet,
        seed_offset=data.planets[planet].seed_offset,
        seed=chosen.get("seed"),
        property_expression_names=merged["property_expression_names"],
        constants=_constants(data, merged),
        starting_positions=tuple((point["x"], point["y"]) for point in merged["starting_points"]),
        placed={category: _placed(data, category, own, merged) for category in CATEGORIES},
        cliff_name=cliff_name or None,
        merged=merged,
        choices=laid_over(new_game, {"map_gen_settings": user}),
        notes=tuple(notes),
    )


def _drop_dangling_overrides(data: GameData, planet: str, own: Layer, notes: list[str]) -> None:
    """Published mods name expressions that they never define, so the game must pass over those.

    In a user's own settings such a name is a typing mistake, and stays an error.
    """
    overrides = own.get("property_expression_names", {})
    constants = _constants(data, DEFAULTS)
    for key, name in list(overrides.items()):
        is_known = any(
            name in it for it in (data.expressions, data.autoplace, overrides, constants)
        )
        if isinstance(name, str) and _NAME.fullmatch(name) and not is_known:
            del overrides[key]
            notes.append(
                f"planet {planet} replaces {key} by {name}, which is not defined, so {key} "
                "keeps its own expression"
            )


def _preset(data: GameData, name: str | None) -> Layer:
    if name is None:
        return {}
    if name not in data.presets:
        raise BadInput(f"no preset {name!r}", suggest(name, data.presets))
    preset = data.presets[name]
    basic = checked_layer(preset.get("basic_settings"), f"preset {name}", strict=False)
    return {"map_gen_settings": basic, "map_settings": preset.get("advanced_settings") or {}}


def _exchange(data: GameData, pasted: str | None, notes: list[str]) -> Layer:
    if pasted is None:
        return {}
    decoded = decode_exchange(pasted)
    if not is_drawable(decoded["version"]):
        raise BadInput(
            f"the exchange string is from Factorio {decoded['version']}, and maps from before 2.0 "
            "are not drawn, since their generator is another",
            hint="`samebits factorio exchange decode` prints its settings.",
        )
    notes += version_notes(decoded, data)
    layer = checked_layer(decoded["map_gen_settings"], "the exchange string", strict=False)
    if unknown := sorted(layer["autoplace_controls"].keys() - data.controls.keys()):
        notes.append(f"the exchange string has controls of mods that are not loaded: {unknown}")
    # A string spells out the engine's defaults where the planet's own cliff settings apply. With
    # another cliff elevation, as in the lakes preset, its smoothing is meant.
    meant = {"cliff_smoothing"} if "cliff_elevation" in layer["property_expression_names"] else ()
    layer["cliff_settings"] = {
        key: value
        for key, value in layer["cliff_settings"].items()
        if value != DEFAULT_CLIFFS[key] or key in meant
    }
    return {"map_gen_settings": layer, "map_settings": decoded["map_settings"]}


def read_settings(path: StrPath) -> Layer:
    """A map-gen-settings file, or the same inside what `exchange decode` prints."""
    content = read_json(path, limit=16 * MIB)
    if isinstance(content, dict):
        content = content.get("map_gen_settings", content)
    return checked_layer(content, str(path))


def _user_layer(data: GameData, settings: Unchecked | StrPath | None, notes: list[str]) -> Layer:
    if settings is None or isinstance(settings, Mapping):
        layer = checked_layer(settings, "map generation")
    else:
        layer = read_settings(settings)
    for name in layer.get("autoplace_controls", {}).keys() - data.controls.keys():
        problem = BadInput(f"no autoplace control {name!r}", suggest(name, data.controls))
        # Without the expansion its planets' controls are unknown, and are no mistake.
        if len(data.planets) > 1:
            raise problem
        notes.append(str(problem))
    for name in set(layer.get("tiles_removed", ())) - data.placeables["tile"].keys():
        raise BadInput(f"no tile {name!r} to remove", suggest(name, data.placeables["tile"]))
    cliffs = layer.get("cliff_settings", {})
    layer["cliff_settings"] = {key: value for key, value in cliffs.items() if value != ""}
    return layer


def _constants(data: GameData, merged: Layer) -> dict[str, float]:
    sliders = {
        name: DEFAULT_SLIDERS | merged["autoplace_controls"].get(name, {}) for name in data.controls
    }
    cliffs = merged["cliff_settings"]
    cliff_sliders = sliders.get(cliffs["control"], DEFAULT_SLIDERS)
    interval, frequency = cliffs["cliff_elevation_interval"], cliff_sliders["frequency"]
    return {
        **_CLIMATE,
        **{
            f"control:{name}:{key}": 1.0
            for name in data.missing_controls
            for key in DEFAULT_SLIDERS
        },
        **{f"control:{name}:{key}": it[key] for name, it in sliders.items() for key in it},
        "starting_area_radius": _STARTING_AREA_RADIUS * merged["starting_area"],
        "cliff_elevation_0": cliffs["cliff_elevation_0"],
        "cliff_elevation_interval": interval / frequency if frequency else float("inf"),
        "cliff_smoothing": cliffs["cliff_smoothing"],
        "cliff_richness": cliffs["richness"] * cliff_sliders["size"],
        "map_width": float(min(merged["width"] or WORLD_SIZE, WORLD_SIZE)),
        "map_height": float(min(merged["height"] or WORLD_SIZE, WORLD_SIZE)),
        "peaceful_mode": float(merged["peaceful_mode"]),
        "no_enemies_mode": float(merged["no_enemies_mode"]),
    }


def _placed(data: GameData, category: str, own: Layer, merged: Layer) -> tuple[str, ...]:
    """What the settings list, and what belongs to one of the planet's controls that is on."""
    listing = merged["autoplace_settings"].get(category)
    listed = listing.get("settings", {}) if listing else {}
    sliders = merged["autoplace_controls"]
    controls = {
        name for name in own.get("autoplace_controls", {}) if sliders[name].get("size") != 0
    }
    removed = merged.get("tiles_removed", ()) if category == "tile" else ()

    def is_placed(name: str) -> bool:
        placeable = data.placeables[category][name]
        if name in listed:
            return bool(listed[name].get("size", 1) > 0)
        if listing and listing.get("treat_missing_as_default") is False:
            return False
        return placeable.control in controls or (listing is None and placeable.default_enabled)

    return tuple(
        name for name in data.placeables[category] if is_placed(name) and name not in removed
    )
