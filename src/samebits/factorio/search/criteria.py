"""The criteria file: named conditions, each a measure with bounds, and a score."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from samebits.factorio.search.score import Score
from samebits.support.errors import BadInput, suggest
from samebits.support.files import MIB, StrPath, check_format, read_toml

FORMAT = "samebits-criteria"
MOST_CONDITIONS = 256
FARTHEST = 1_000_000

_SPOT_KEYS = ("ore", "spots")
# What each measure needs, besides an area and bounds.
MEASURES: dict[str, tuple[str, ...]] = {
    "spot_amount": _SPOT_KEYS,
    "spot_count": _SPOT_KEYS,
    "largest_spot": _SPOT_KEYS,
    "spot_distance": _SPOT_KEYS,
    "ore_amount": ("ore", "step"),
    "ore_tiles": ("ore", "step"),
    "ore_distance": ("ore", "step"),
    "patch_amount": ("ore", "step"),
    "patch_tiles": ("ore", "step"),
    "water_share": ("step",),
    "land_share": ("step",),
    "tile_share": ("tiles", "step"),
    "enemy_distance": ("step",),
    "min": ("expression", "step"),
    "max": ("expression", "step"),
    "mean": ("expression", "step"),
}
_COMMON_KEYS = ("measure", "planet", "within", "center", "shape", "at_least", "at_most")
_OPTIONAL_KEYS = ("spots", "step")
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

    @property
    def is_bounded(self) -> bool:
        return (self.at_least, self.at_most) != (-math.inf, math.inf)


@dataclass(frozen=True)
class Criteria:
    conditions: tuple[Condition, ...]
    score: Score

    @property
    def identity(self) -> str:
        """The same for two files that differ only in comments and layout."""
        stated = [[getattr(c, field.name) for field in fields(c)] for c in self.conditions]
        return repr((stated, "".join(self.score.text.split())))


def read_criteria(source: StrPath | Mapping[str, Any]) -> Criteria:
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
    text = _text(content.get("score", _default_score(conditions[0])), f"{place}: score")
    try:
        return Criteria(conditions, Score(text, list(tables)))
    except BadInput as error:
        raise BadInput(f"{place}, score: {error.message}", error.hint) from None


def _default_score(first: Condition) -> str:
    """The first condition, signed so that better is higher."""
    has_floor, has_ceiling = first.at_least > -math.inf, first.at_most < math.inf
    less_is_better = has_ceiling and not has_floor
    return f"-{first.name}" if less_is_better else first.name


def _refuse_unknown(table: Mapping[str, Any], known: tuple[str, ...], place: str) -> None:
    for key in table:
        if key not in known:
            raise BadInput(f"{place}: {key!r} has no meaning here", suggest(str(key), known))


def _condition(name: str, table: Any, planet: Any, place: str) -> Condition:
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
    return condition


def _text(value: Any, place: str) -> str:
    if not isinstance(value, str):
        raise BadInput(f"{place} must be text in quotes")
    return value


def _names(value: Any, place: str) -> tuple[str, ...]:
    names = value if isinstance(value, list | tuple) else [value]
    if not names:
        raise BadInput(f"{place} must not be empty")
    return tuple(_text(name, place) for name in names)


def _number(value: Any, place: str, least: float = -1e300, most: float = 1e300) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise BadInput(f"{place} must be a number, without quotes")
    if not least <= value <= most:
        raise BadInput(f"{place} must be from {least:,} to {most:,}")
    return float(value)


def _center(value: Any, place: str) -> tuple[float, float]:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise BadInput(f"{place} must be a pair, as in [100, -50]")
    x, y = (_number(coordinate, place, -FARTHEST, FARTHEST) for coordinate in value)
    return x, y


def _step(value: Any, place: str) -> int:
    if not (step := _number(value, place, 1, 65_536)).is_integer():
        raise BadInput(f"{place} must be a whole number of tiles")
    return int(step)


def _shape(value: Any, place: str) -> str:
    if value not in ("circle", "square"):
        raise BadInput(f'{place} must be "circle" or "square"')
    return str(value)


_READERS: dict[str, Any] = {
    **dict.fromkeys(("measure", "planet", "ore", "expression"), _text),
    **dict.fromkeys(("spots", "tiles"), _names),
    **dict.fromkeys(("at_least", "at_most"), _number),
    "within": lambda value, place: _number(value, place, 1, FARTHEST),
    "center": _center,
    "step": _step,
    "shape": _shape,
}
