"""The criteria file: named conditions, each a measure with bounds, and a score."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.search.score import Score
from samebits.support.errors import BadInput, suggest
from samebits.support.files import MIB, StrPath, check_format, read_toml

FORMAT = "samebits-criteria"
# Each condition is compiled on its own, once for each of its directions.
MOST_CONDITIONS = 256
MOST_DIRECTIONS = 64
# Half of the largest map.
FARTHEST = 1_000_000

_SPOT_KEYS = ("ore", "spots", "outside_territories")
_ORE_KEYS = ("ore", "step", "outside_territories")
_ENTITY_KEYS = ("entities", "outside_territories")
# What each measure takes, besides the common keys.
MEASURES: dict[str, tuple[str, ...]] = {
    "spot_amount": _SPOT_KEYS,
    "spot_count": _SPOT_KEYS,
    "largest_spot": _SPOT_KEYS,
    "spot_distance": _SPOT_KEYS,
    "spot_spread": ("ores", "spots", "least_amount", "outside_territories"),
    "ore_amount": _ORE_KEYS,
    "ore_tiles": _ORE_KEYS,
    "ore_distance": _ORE_KEYS,
    "patch_amount": _ORE_KEYS,
    "patch_tiles": _ORE_KEYS,
    "patch_spread": ("ores", "step", "least_amount", "outside_territories"),
    "entity_count": _ENTITY_KEYS,
    "entity_amount": _ENTITY_KEYS,
    "entity_distance": _ENTITY_KEYS,
    "water_share": ("step",),
    "land_share": ("step",),
    "tile_share": ("tiles", "step"),
    "tile_distance": ("tiles", "step"),
    "island_area": ("step",),
    "joined_land": ("step",),
    "choke_width": ("beyond", "step"),
    "choke_points": ("beyond", "step"),
    "enemy_distance": ("step",),
    "min": ("expression", "step"),
    "max": ("expression", "step"),
    "mean": ("expression", "step"),
}
_COMMON_KEYS = (
    *("measure", "planet", "within", "center", "shape", "at_least", "at_most"),
    *("directions", "same_direction_as"),
)
_OPTIONAL_KEYS = ("spots", "step", "least_amount", "outside_territories")
# The fields of a condition up to `expression`, which every checkpoint's identity lists.
_FIELDS_ALWAYS_STATED = 13
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


@dataclass(frozen=True)
class Condition:
    name: str
    measure: str
    within: float
    planet: str = "nauvis"
    center: tuple[float, float] = (0, 0)
    shape: str = "circle"
    step: int = 1
    at_least: float = -math.inf
    at_most: float = math.inf
    ore: str = ""
    spots: tuple[str, ...] = ()
    tiles: tuple[str, ...] = ()
    expression: str = ""
    entities: tuple[str, ...] = ()
    ores: tuple[str, ...] = ()
    least_amount: float = 0
    beyond: float = 0
    outside_territories: bool = False
    directions: int = 0
    same_direction_as: str = ""

    @property
    def is_bounded(self) -> bool:
        return (self.at_least, self.at_most) != (-math.inf, math.inf)

    @property
    def prefers_less(self) -> bool:
        return self.at_most < math.inf and self.at_least == -math.inf

    @property
    def identity(self) -> list[object]:
        """Later fields count only where they are set, so that stored checkpoints stay valid."""
        stated = list(asdict(self).items())
        always, later = stated[:_FIELDS_ALWAYS_STATED], stated[_FIELDS_ALWAYS_STATED:]
        return [value for _, value in always] + [(key, value) for key, value in later if value]

    def admits(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """A NaN passes only where there is no bound."""
        return (values >= self.at_least) & (values <= self.at_most) | (not self.is_bounded)

    def turned(self, degrees: float) -> "Condition":
        """With its centre turned clockwise about (0, 0), to the nearest whole tile."""
        if not degrees:
            return self
        (x, y), angle = self.center, math.radians(degrees)
        cos, sin = math.cos(angle), math.sin(angle)
        # A half must round the same way whatever the last bit of the C library's sine.
        across, down = (round(round(it, 6)) for it in (x * cos - y * sin, x * sin + y * cos))
        return replace(self, center=(across, down))


@dataclass(frozen=True)
class Criteria:
    conditions: tuple[Condition, ...]
    score: Score

    @property
    def planets(self) -> list[str]:
        return list(dict.fromkeys(condition.planet for condition in self.conditions))

    @property
    def leaders(self) -> list[Condition]:
        """The conditions that choose a direction."""
        return [condition for condition in self.conditions if condition.directions]

    @property
    def identity(self) -> str:
        """The same for two files that differ only in comments and layout."""
        stated = [condition.identity for condition in self.conditions]
        return repr((stated, "".join(self.score.text.split())))


def read_criteria(source: StrPath | Mapping[str, object]) -> Criteria:
    """A TOML file, or what such a file holds."""
    if isinstance(source, Mapping):
        place, content = "the criteria", source
    else:
        place, content = str(source), read_toml(source, limit=MIB)
    check_format({"format": FORMAT, "version": 1, **content}, FORMAT, 1, place)
    _refuse_unknown(content, ("format", "version", "planet", "score", "conditions"), place)
    tables = content.get("conditions")
    if not isinstance(tables, Mapping) or not 0 < len(tables) <= MOST_CONDITIONS:
        hint = "Start each with a line such as [conditions.iron]."
        raise BadInput(f"{place}: needs from 1 to {MOST_CONDITIONS} conditions", hint)
    planet = content.get("planet", "nauvis")
    conditions = tuple(
        _condition(name, table, planet, f"{place}, condition {name}")
        for name, table in tables.items()
    )
    _check_followers(conditions, place)
    text = _text(content.get("score", _default_score(conditions[0])), f"{place}: score")
    try:
        return Criteria(conditions, Score(text, list(tables)))
    except BadInput as error:
        raise BadInput(f"{place}, score: {error.message}", error.hint) from None


def _default_score(first: Condition) -> str:
    """The first condition, signed so that better is higher."""
    return f"-{first.name}" if first.prefers_less else first.name


def _check_followers(conditions: tuple[Condition, ...], place: str) -> None:
    leaders = [condition.name for condition in conditions if condition.directions]
    for condition in conditions:
        if (name := condition.same_direction_as) and name not in leaders:
            problem = f"same_direction_as must name a condition that has directions, not {name!r}"
            raise BadInput(
                f"{place}, condition {condition.name}: {problem}", suggest(name, leaders)
            )


def _refuse_unknown(table: Mapping[str, object], known: tuple[str, ...], place: str) -> None:
    for key in table:
        if key not in known:
            raise BadInput(f"{place}: {key!r} has no meaning here", suggest(str(key), known))


def _condition(name: str, table: object, planet: object, place: str) -> Condition:
    if not _NAME.fullmatch(name):
        raise BadInput(
            f"{place}: a name has only letters, digits and _, so that a score can use it"
        )
    if not isinstance(table, Mapping):
        raise BadInput(f"{place}: must be a table, begun by [conditions.{name}]")
    measure = _text(table.get("measure", ""), f"{place}: measure")
    if measure not in MEASURES:
        hint = suggest(measure, MEASURES, list_up_to=len(MEASURES))
        raise BadInput(f"{place}: no measure {measure!r}", hint)
    _refuse_unknown(table, _COMMON_KEYS + MEASURES[measure], place)
    for key in ("within", *MEASURES[measure]):
        if key not in table and key not in _OPTIONAL_KEYS:
            raise BadInput(f"{place}: {measure} needs {key}")
    stated = {"planet": planet, **table}
    condition = Condition(name, **{k: _READERS[k](v, f"{place}: {k}") for k, v in stated.items()})
    if condition.at_least > condition.at_most:
        raise BadInput(f"{place}: at_least is above at_most, so no seed can pass")
    if measure.endswith("_share") and (condition.at_least > 1 or 1 < condition.at_most < math.inf):
        raise BadInput(f"{place}: a share is from 0 to 1", hint="Write 5% as 0.05.")
    if condition.directions and (condition.same_direction_as or condition.center == (0, 0)):
        hint = "Give it a center such as [400, 0], and no same_direction_as."
        raise BadInput(f"{place}: directions turns a condition's own center about (0, 0)", hint)
    if "beyond" in table and condition.beyond + 2 * condition.step > condition.within:
        raise BadInput(f"{place}: a wall needs room, so within must be two steps more than beyond")
    if len(condition.ores) == 1:
        raise BadInput(f"{place}: ores needs two or more", "Name an ore twice for two patches.")
    return condition


def _text(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise BadInput(f"{place} must be text in quotes")
    return value


def _names(value: object, place: str) -> tuple[str, ...]:
    names = value if isinstance(value, list | tuple) else [value]
    if not names:
        raise BadInput(f"{place} must not be empty")
    return tuple(_text(name, place) for name in names)


def _number(value: object, place: str, least: float = -1e300, most: float = 1e300) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise BadInput(f"{place} must be a number, without quotes")
    if not least <= value <= most:
        raise BadInput(f"{place} must be from {least:,} to {most:,}")
    return float(value)


def _center(value: object, place: str) -> tuple[float, float]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise BadInput(f"{place} must be a pair, as in [100, -50]")
    x, y = (_number(coordinate, place, -FARTHEST, FARTHEST) for coordinate in value)
    return x, y


def _whole(value: object, place: str, least: int, most: int) -> int:
    if not (number := _number(value, place, least, most)).is_integer():
        raise BadInput(f"{place} must be a whole number")
    return int(number)


def _flag(value: object, place: str) -> bool:
    if not isinstance(value, bool):
        raise BadInput(f"{place} must be true or false, without quotes")
    return value


def _shape(value: object, place: str) -> str:
    if value not in ("circle", "square"):
        raise BadInput(f'{place} must be "circle" or "square"')
    return str(value)


_READERS: dict[str, Callable[[object, str], Any]] = {
    **dict.fromkeys(("measure", "planet", "ore", "expression", "same_direction_as"), _text),
    **dict.fromkeys(("spots", "tiles", "entities", "ores"), _names),
    **dict.fromkeys(("at_least", "at_most", "least_amount"), _number),
    "within": lambda value, place: _number(value, place, 1, FARTHEST),
    "beyond": lambda value, place: _number(value, place, 0, FARTHEST),
    "center": _center,
    "step": lambda value, place: _whole(value, place, 1, 65_536),
    "directions": lambda value, place: _whole(value, place, 2, MOST_DIRECTIONS),
    "shape": _shape,
    "outside_territories": _flag,
}
