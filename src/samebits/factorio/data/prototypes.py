"""From the game's `data.raw`, as JSON values, to `GameData`."""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any, TypeVar

from samebits.factorio.data.model import (
    WORLD_SIZE,
    Box,
    CliffPrototype,
    Color,
    Crater,
    Definition,
    EntityRule,
    Expression,
    GameData,
    Placeable,
    Planet,
    TileRule,
    Unchecked,
)
from samebits.support.files import record_fields

Built = TypeVar("Built")

_NOISE_FIELDS = ("expression", "parameters", "local_expressions", "local_functions")
PLACEABLE_FIELDS = (
    *("autoplace", "map_color", "enemy_map_color", "friendly_map_color", "map_grid"),
    *("collision_mask", "collision_box", "map_generator_bounding_box"),
    *("flags", "cliff_removal_probability", "layer", "layer_group", "allowed_neighbors"),
    *("tree_removal_probability", "tree_removal_max_distance", "place_as_crater"),
)
# What is read of each type, besides the placeables. None stands for every field.
FIELDS_BY_TYPE: dict[str, tuple[str, ...] | None] = {
    "noise-expression": (*_NOISE_FIELDS, "intended_property", "order"),
    "noise-function": _NOISE_FIELDS,
    "autoplace-control": ("category",),
    "planet": ("map_gen_settings", "map_seed_offset"),
    "cliff": (*PLACEABLE_FIELDS, "orientations", "grid_size", "grid_offset"),
    "utility-constants": ("chart", "default_collision_masks"),
    "map-gen-presets": None,
    "map-settings": None,
}
ENEMY_TYPES = frozenset({"unit-spawner", "turret", "unit"})
_BOX_LIMIT = 256
# The documented defaults of a noise expression's `order`.
_NAMESAKE_ORDER, _OTHER_ORDER = "2000", "3000"
# Each group of tile layers starts where the one below it ends.
_LAYER_GROUPS = {
    "zero": 0,
    "water": 64,
    "water-overlay": 80,
    "ground-natural": 144,
    "ground-artificial": 400,
    "top": 528,
}
_SLIDER = re.compile(r"control:([\w-]+):(?:frequency|size|richness)")
# These have sliders without being autoplace controls.
CLIMATES = ("moisture", "aux", "temperature")
_CATEGORIES = {"tile": "tile", "optimized-decorative": "decorative"}


def table(value: object) -> dict[str, Any]:
    """A Lua table with named keys. JSON cannot tell an empty one from an empty list."""
    if value is None or value == []:
        return {}
    if not isinstance(value, Mapping):
        raise TypeError(f"expected named fields, not {value!r:.60}")
    return dict(value)


def pair(value: Any) -> tuple[float, float]:
    x, y = (value["x"], value["y"]) if isinstance(value, Mapping) else value
    if not (abs(x) <= WORLD_SIZE and abs(y) <= WORLD_SIZE):
        raise ValueError(f"({x}, {y}) is not a position in the world")
    return float(x), float(y)


def game_data(raw: Unchecked, changed_by: Unchecked, mods: dict[str, str]) -> GameData:
    """`changed_by[type][name]` is the mod that last changed a prototype's expressions."""
    return _Prototypes(raw, changed_by).read(mods)


class _Prototypes:
    def __init__(self, raw: Unchecked, changed_by: Unchecked) -> None:
        self._raw = raw
        self._changed_by = changed_by
        with record_fields("utility-constants"):
            constants = table(table(raw.get("utility-constants")).get("default"))
            self._chart = table(constants.get("chart"))
            self._default_masks = table(constants.get("default_collision_masks"))

    def read(self, mods: dict[str, str]) -> GameData:
        placeables: dict[str, dict[str, Placeable]] = {"tile": {}, "entity": {}, "decorative": {}}
        autoplace: dict[str, Definition] = {}
        tile_rules: dict[str, TileRule] = {}
        entity_rules: dict[str, EntityRule] = {}
        for kind in sorted(self._raw):
            category = _CATEGORIES.get(kind, "entity")
            for name, prototype in self._each(kind):
                if prototype.get("autoplace"):
                    with record_fields(self._place(kind, name)):
                        placeables[category][name] = self._placeable(kind, name, prototype)
                        autoplace |= self._rules(category, kind, name, prototype["autoplace"])
                        if category == "tile":
                            tile_rules[name] = _tile_rule(prototype)
                        elif category == "entity":
                            entity_rules[name] = _entity_rule(
                                prototype, self._mask(kind, prototype)
                            )
        planets = self._build("planet", _planet)
        presets = self._build("map-gen-presets", _presets)
        content: Unchecked = {
            "expressions": self._definitions("noise-expression"),
            "functions": self._definitions("noise-function"),
            "autoplace": autoplace,
            "placeables": placeables,
            "cliffs": self._build("cliff", self._cliff),
            "planets": {name: each for name, each in planets.items() if each.map_gen_settings},
            "controls": self._build("autoplace-control", lambda _, it: str(it.get("category"))),
            "presets": presets.get("default", {}),
            "map_settings": dict(self._each("map-settings")).get("map-settings", {}),
        }
        return GameData(
            **content,
            mods=mods,
            fingerprint=_digest(content),
            tile_rules=tile_rules,
            entity_rules=entity_rules,
            rules_fingerprint=_digest([tile_rules, entity_rules]),
            screen_defaults=self._screen_defaults(),
            missing_controls=_missing_controls(content),
        )

    def _screen_defaults(self) -> dict[str, str]:
        """Of the expressions that are intended for a property, the lowest `order` is selected."""
        offers: dict[str, list[tuple[str, str]]] = {}
        for name, prototype in self._each("noise-expression"):
            if isinstance(intended := prototype.get("intended_property"), str):
                order = prototype.get(
                    "order", _NAMESAKE_ORDER if name == intended else _OTHER_ORDER
                )
                offers.setdefault(intended, []).append((str(order), name))
        selected = {intended: min(offered)[1] for intended, offered in offers.items()}
        return {intended: name for intended, name in selected.items() if name != intended}

    def _each(self, kind: str) -> Iterator[tuple[str, Unchecked]]:
        with record_fields(f"the prototypes of type {kind}"):
            found = {name: table(each) for name, each in table(self._raw.get(kind)).items()}
        return iter(sorted(found.items()))

    def _build(self, kind: str, make: Callable[[str, Unchecked], Built]) -> dict[str, Built]:
        built = {}
        for name, prototype in self._each(kind):
            with record_fields(self._place(kind, name)):
                built[name] = make(name, prototype)
        return built

    def _mod(self, kind: str, name: str) -> str:
        return str(table(self._changed_by.get(kind)).get(name, ""))

    def _place(self, kind: str, name: str) -> str:
        mod = self._mod(kind, name)
        return f"{kind} {name!r}" + (f" of mod {mod}" if mod else "")

    def _definitions(self, kind: str) -> dict[str, Definition]:
        return self._build(
            kind, lambda name, it: _definition(name, it["expression"], it, self._mod(kind, name))
        )

    def _rules(self, category: str, kind: str, name: str, rule: Unchecked) -> dict[str, Definition]:
        probability = rule["probability_expression"]
        sides = {
            f"{category}:{name}:probability": probability,
            f"{category}:{name}:richness": rule.get("richness_expression", probability),
        }
        mod = self._mod(kind, name)
        return {key: _definition(key, text, rule, mod) for key, text in sides.items()}

    def _mask(self, kind: str, prototype: Unchecked) -> Unchecked:
        return table(prototype.get("collision_mask") or self._default_masks.get(kind))

    def _layers(self, kind: str, prototype: Unchecked) -> frozenset[str]:
        mask = self._mask(kind, prototype)
        return frozenset(name for name, on in table(mask.get("layers")).items() if on)

    def _map_color(self, kind: str, prototype: Unchecked) -> Color | None:
        if kind in ENEMY_TYPES:
            choices = [prototype.get("enemy_map_color"), self._chart.get("default_enemy_color")]
        else:
            by_type = table(self._chart.get("default_color_by_type"))
            choices = [prototype.get("map_color"), by_type.get(kind)]
            choices += [self._chart.get("default_friendly_color")] * (kind not in _CATEGORIES)
        return next((_color(choice) for choice in choices if choice), None)

    def _placeable(self, kind: str, name: str, prototype: Unchecked) -> Placeable:
        rule = prototype["autoplace"]
        anywhere, transitions = _restriction(rule)
        return Placeable(
            name=name,
            type=kind,
            control=str(rule["control"]) if "control" in rule else None,
            order=str(rule.get("order", "")),
            default_enabled=bool(rule.get("default_enabled", True)),
            color=self._map_color(kind, prototype),
            layers=self._layers(kind, prototype),
            box=_box(prototype.get("collision_box")),
            clearance=_box(
                prototype.get("map_generator_bounding_box") or prototype.get("collision_box")
            ),
            tile_restriction=anywhere.union(transitions),
            off_grid="placeable-off-grid" in (prototype.get("flags") or ()),
            attempts=int(rule.get("placement_density", 1)),
            chequered=kind == "resource" and bool(prototype.get("map_grid", True)),
            removes_cliffs=kind == "resource" and prototype.get("cliff_removal_probability", 1) > 0,
        )

    def _cliff(self, name: str, prototype: Unchecked) -> CliffPrototype:
        return CliffPrototype(
            name=name,
            color=self._map_color("cliff", prototype),
            layers=self._layers("cliff", prototype),
            grid_size=pair(prototype["grid_size"]),
            grid_offset=pair(prototype["grid_offset"]),
            boxes={
                key.replace("_", "-"): _box(orientation["collision_bounding_box"])
                for key, orientation in table(prototype["orientations"]).items()
            },
        )


def _missing_controls(content: Unchecked) -> tuple[str, ...]:
    definitions = [content[kind] for kind in ("expressions", "functions", "autoplace")]
    read = set(_SLIDER.findall(json.dumps(definitions, default=_as_json)))
    return tuple(sorted(read - {*content["controls"], *CLIMATES}))


def _tile_rule(prototype: Unchecked) -> TileRule:
    group = prototype.get("layer_group", "ground-natural")
    if group not in _LAYER_GROUPS:
        raise ValueError(f"no layer group {group!r:.60}")
    level = (_LAYER_GROUPS[group] + int(prototype.get("layer", 0))) % (_LAYER_GROUPS["top"] + 1)
    return TileRule(level, frozenset(map(str, prototype.get("allowed_neighbors") or ())))


def _entity_rule(prototype: Unchecked, mask: Unchecked) -> EntityRule:
    crater = None
    if ring := table(prototype.get("place_as_crater")):
        crater = Crater(
            tuple((*pair(it["offset"]), float(it["orientation"])) for it in ring["segments"]),
            float(ring.get("segment_probability", 1)),
            int(ring.get("minimum_segments_to_place", 1)),
        )
    return EntityRule(
        collides_with_entities=not mask.get("colliding_with_tiles_only"),
        collides_with_own_mask=not mask.get("not_colliding_with_itself"),
        tree_removal_probability=float(prototype.get("tree_removal_probability", 0)),
        tree_removal_distance=float(prototype.get("tree_removal_max_distance", 0)),
        crater=crater,
        transitions=_restriction(prototype["autoplace"])[1],
    )


def _restriction(rule: Unchecked) -> tuple[frozenset[str], dict[str, frozenset[str]]]:
    """The tiles that are allowed anywhere, and those allowed only beside certain others."""
    allowed = rule.get("tile_restriction") or ()
    anywhere = frozenset(each for each in allowed if isinstance(each, str))
    transitions: dict[str, frozenset[str]] = {}
    for first, second in (map(str, each) for each in allowed if not isinstance(each, str)):
        for tile, neighbor in ((first, second), (second, first)):
            if tile not in anywhere:
                transitions[tile] = transitions.get(tile, frozenset()) | {neighbor}
    return anywhere, transitions


def _digest(content: object) -> str:
    return sha256(json.dumps(content, sort_keys=True, default=_as_json).encode()).hexdigest()


def _as_json(value: object) -> object:
    return sorted(value) if isinstance(value, frozenset) else vars(value)


def _expression(value: object) -> Expression:
    if not isinstance(value, str | int | float):
        raise TypeError(f"an expression is text, a number or a boolean, not {value!r:.60}")
    return value


def _definition(name: str, text: object, holder: Unchecked, mod: str) -> Definition:
    return Definition(
        name=name,
        expression=_expression(text),
        parameters=tuple(map(str, holder.get("parameters") or ())),
        local_expressions={
            key: _expression(value) for key, value in table(holder.get("local_expressions")).items()
        },
        local_functions={
            key: _definition(key, value["expression"], value, mod)
            for key, value in table(holder.get("local_functions")).items()
        },
        mod=mod,
    )


def _planet(name: str, prototype: Unchecked) -> Planet:
    default_offset = 0 if name == "nauvis" else zlib.crc32(name.encode())
    offset = int(prototype.get("map_seed_offset", default_offset))
    return Planet(name, offset % 2**32, table(prototype.get("map_gen_settings")))


def _presets(_: str, prototype: Unchecked) -> dict[str, Unchecked]:
    return {name: table(each) for name, each in prototype.items() if name not in ("type", "name")}


def _color(value: Mapping[str, float] | Iterable[float]) -> Color:
    """Components are truncated, after scaling by 255 if none is above 1."""
    if isinstance(value, Mapping):
        parts = [value.get(key, value.get(str(at), 0)) for at, key in enumerate("rgb", 1)]
        parts += [value["a"]] if "a" in value else []
    else:
        parts = list(value)
    scale = 255 if max(parts) <= 1 else 1
    red, green, blue, alpha = [*(min(max(int(part * scale), 0), 255) for part in parts), 255][:4]
    return red, green, blue, alpha


def _box(value: Any) -> Box:
    if not value:
        return Box()
    if isinstance(value, Mapping):
        value = [value["left_top"], value["right_bottom"], value.get("orientation", 0)]
    edges, turns = (*pair(value[0]), *pair(value[1])), float(value[2]) if len(value) > 2 else 0
    if not all(abs(number) <= _BOX_LIMIT for number in (*edges, turns)):
        raise ValueError(f"a collision box reaches further than {_BOX_LIMIT} tiles")
    # The cut to 256ths of a tile decides whether a cliff's slanted side touches a tile's corner.
    left, top, right, bottom = (int(edge * 256) / 256 for edge in edges)
    return Box(left, top, right, bottom, turns)
