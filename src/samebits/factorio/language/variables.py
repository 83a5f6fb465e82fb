"""The built-in values, but for `x` and `y`, which belong to a position."""

import math
from collections.abc import Callable

from samebits.factorio.kernels.instructions import Op
from samebits.factorio.language.arguments import Points, Value
from samebits.factorio.settings import MapSettings
from samebits.factorio.tape.graph import Graph

_DEFAULT_STARTING_AREA_RADIUS = 150
_CLIFF_SLIDERS = ("frequency", "size")
_UNCAPTURED_SETTINGS = (
    "map_width",
    "map_height",
    "peaceful_mode",
    "no_enemies_mode",
    "cliff_elevation_0",
    "cliff_smoothing",
)


def _starting_positions(graph: Graph, settings: MapSettings) -> Points:
    return tuple((graph.term(x), graph.term(y)) for x, y in settings.starting_positions)


def _starting_lakes(graph: Graph, settings: MapSettings) -> Points:
    return tuple(
        (
            graph.node(Op.LAKE, graph.seed, x, immediates=(number, 0)),
            graph.node(Op.LAKE, graph.seed, y, immediates=(number, 1)),
        )
        for number, (x, y) in enumerate(_starting_positions(graph, settings))
    )


def _number(value: float) -> Callable[[Graph, MapSettings], Value]:
    return lambda graph, _: graph.term(value)


VARIABLES: dict[str, Callable[[Graph, MapSettings], Value]] = {
    "true": _number(1),
    "false": _number(0),
    "e": _number(math.e),
    "pi": _number(math.pi),
    "inf": _number(math.inf),
    "map_seed": lambda graph, _: graph.from_word(graph.seed),
    "map_seed_small": lambda graph, _: graph.from_word(
        graph.apply(Op.WORD_AND, graph.seed, graph.word(0xFFFF))
    ),
    "map_seed_normalized": lambda graph, _: graph.apply(Op.WORD_AS_SHARE, graph.seed),
    "starting_positions": _starting_positions,
    "starting_lake_positions": _starting_lakes,
}


def rule_of_variable(name: str, settings: MapSettings) -> str | None:
    """The unconfirmed rule that a built-in value rests on, if any."""
    if name in ("starting_area_radius", "starting_lake_positions"):
        is_default = settings.constants["starting_area_radius"] == _DEFAULT_STARTING_AREA_RADIUS
        return None if is_default else "starting_area"
    if name == "map_seed_normalized":
        return name
    if name in ("e", "true", "false"):
        return "named constants"
    if name in ("cliff_richness", "cliff_elevation_interval"):
        control = settings.merged["cliff_settings"]["control"]
        sliders = (settings.constants.get(f"control:{control}:{it}", 1) for it in _CLIFF_SLIDERS)
        return None if set(sliders) == {1} else "cliff sliders"
    is_richness = name.startswith("control:") and name.endswith(":richness")
    return "map settings" if is_richness or name in _UNCAPTURED_SETTINGS else None
