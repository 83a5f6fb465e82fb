"""What each colour of a planet's map stands for."""

from dataclasses import dataclass

from samebits.factorio.data.model import Color
from samebits.factorio.maps.entities import layer_of, placed_entities
from samebits.factorio.maps.painter import TERRITORY_BORDER
from samebits.factorio.maps.territories import TerritoryMaker
from samebits.factorio.surface import Surface


@dataclass(frozen=True)
class Swatch:
    layer: str
    color: Color
    names: list[str]
    """The prototypes that share the colour."""


def legend_of(surface: Surface) -> list[Swatch]:
    data, settings = surface.data, surface.settings
    drawn = [(layer_of(entity), entity.color, entity.name) for entity in placed_entities(surface)]
    if settings.cliff_name:
        drawn.append(("cliffs", data.cliffs[settings.cliff_name].color, settings.cliff_name))
    drawn += [("territories", TERRITORY_BORDER, unit) for unit in TerritoryMaker(surface).units]
    tiles = data.placeables["tile"]
    drawn += [("terrain", tiles[name].color, name) for name in settings.placed["tile"]]
    names: dict[tuple[str, Color], list[str]] = {}
    for layer, color, name in drawn:
        if layer and color:
            names.setdefault((layer, color), []).append(name)
    return [Swatch(layer, color, sorted(alike)) for (layer, color), alike in names.items()]
