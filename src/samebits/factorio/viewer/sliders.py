"""The sliders of the game's map screen, each under one key such as "iron-ore:size"."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from samebits.factorio.data.model import GameData
from samebits.factorio.map_gen import Layer, laid_over
from samebits.factorio.settings import HOME_PLANET, MapSettings
from samebits.support.errors import BadInput

_STARTING_AREA = "starting_area:size"
_CLIMATE_KEYS = ("moisture:frequency", "moisture:bias", "aux:frequency", "aux:bias")
_CATEGORY_ORDER = ("resource", "terrain", "cliff", "enemy")


@dataclass(frozen=True)
class SliderRow:
    name: str
    values: dict[str, float]
    """By slider, such as "size"."""


def slider_layer(sliders: Iterable[tuple[str, float]], planet: str) -> Layer:
    """The map-gen settings that some sliders stand for.

    In a new game the climate and the starting area belong to Nauvis alone.
    """
    layer: Layer = {}
    for key, value in sliders:
        name, _, slider = key.rpartition(":")
        if not name:
            raise BadInput(f"{key!r:.60} is not a slider such as iron-ore:size")
        if key not in (_STARTING_AREA, *_CLIMATE_KEYS):
            layer = laid_over(layer, {"autoplace_controls": {name: {slider: value}}})
        elif planet == HOME_PLANET and key == _STARTING_AREA:
            layer["starting_area"] = value
        elif planet == HOME_PLANET:
            layer = laid_over(layer, {"property_expression_names": {f"control:{key}": value}})
    return layer


def slider_rows(data: GameData, settings: MapSettings) -> Iterator[SliderRow]:
    """Those that belong to the planet, in the order of the game's tabs, with their values."""
    own = data.planets[settings.planet].map_gen_settings.get("autoplace_controls") or ()
    names = {*own, settings.merged["cliff_settings"]["control"]} & data.controls.keys()
    for category in _CATEGORY_ORDER:
        sliders = ["frequency", "size", *(["richness"] if category == "resource" else [])]
        for name in sorted(name for name in names if data.controls[name] == category):
            yield SliderRow(name, {it: _value(settings, f"{name}:{it}") for it in sliders})
    if settings.planet == HOME_PLANET:
        yield SliderRow("starting_area", {"size": settings.merged["starting_area"]})
        for name in ("moisture", "aux"):
            values = {it: _value(settings, f"{name}:{it}") for it in ("frequency", "bias")}
            yield SliderRow(name, values)


def _value(settings: MapSettings, key: str) -> float:
    """An exchange string keeps the climate's sliders among the properties, as text."""
    default = settings.constants[f"control:{key}"]
    try:
        return float(settings.property_expression_names.get(f"control:{key}", default))
    except ValueError:
        return default  # It names an expression, which no slider can show.
