"""The game's map-gen-settings JSON: checking one layer of it, and laying one over another."""

import struct
from collections.abc import Callable, Mapping
from typing import Any, TypeGuard

from samebits.factorio.data.model import WORLD_SIZE, Unchecked
from samebits.factorio.data.prototypes import pair, table
from samebits.support.errors import BadInput, suggest
from samebits.support.files import record_fields

Layer = dict[str, Any]
Check = Callable[[object, str], object]
"""Takes a value and its place, and returns the value in our form or raises `BadInput`."""

CATEGORIES = ("tile", "entity", "decorative")
DEFAULT_SLIDERS = {"frequency": 1.0, "size": 1.0, "richness": 1.0}
DEFAULT_CLIFFS = {
    "name": "",
    "control": "",
    "cliff_elevation_0": 10.0,
    "cliff_elevation_interval": 40.0,
    "cliff_smoothing": 1.0,
    "richness": 1.0,
}
DEFAULTS: Layer = {
    "default_enable_all_autoplace_controls": True,
    "autoplace_controls": {},
    "autoplace_settings": {},
    "property_expression_names": {},
    "starting_points": [{"x": 0.0, "y": 0.0}],
    "width": WORLD_SIZE,
    "height": WORLD_SIZE,
    "starting_area": 1.0,
    "peaceful_mode": False,
    "no_enemies_mode": False,
    "cliff_settings": DEFAULT_CLIFFS,
}
# The modding documentation gives 1/sqrt(2) for "small", but the game exports 0.75.
_NAMED_SIZES = {
    "none": 0.0,
    **dict.fromkeys(("very-low", "very-small", "very-poor"), 0.5),
    **dict.fromkeys(("low", "small", "poor"), 0.75),
    **dict.fromkeys(("normal", "medium", "regular"), 1.0),
    **dict.fromkeys(("high", "big", "good"), 1.5),
    **dict.fromkeys(("very-high", "very-big", "very-good"), 2.0),
}
_LARGEST_F32 = 3.4028234663852886e38


def _refuse(place: str, expected: str, value: object, hint: str | None = None) -> BadInput:
    return BadInput(f"{place} must be {expected}, not {value!r:.60}", hint)


def _is_number(value: object) -> TypeGuard[float]:
    return type(value) in (int, float)


def _number(value: object, place: str) -> float:
    if not (_is_number(value) and abs(value) <= _LARGEST_F32):
        raise _refuse(place, "a finite number", value)
    # The game keeps settings in binary32.
    return float(struct.unpack("f", struct.pack("f", value))[0])


def _size(value: object, place: str) -> float:
    if isinstance(value, str):
        if value not in _NAMED_SIZES:
            raise _refuse(place, "a number or a size's name", value, suggest(value, _NAMED_SIZES))
        return _NAMED_SIZES[value]
    if _number(value, place) < 0:
        raise _refuse(place, "0 or more", value)
    return _number(value, place)


def _whole(value: object, place: str) -> int:
    if not (_is_number(value) and 0 <= value < 2**32 and value == int(value)):
        raise _refuse(place, "a whole number from 0 to 4294967295", value)
    return int(value)


def _of_type(expected: str, *types: type) -> Check:
    def check(value: object, place: str) -> object:
        if not isinstance(value, types):
            raise _refuse(place, expected, value)
        return value

    return check


def _position(value: object, place: str) -> dict[str, float]:
    with record_fields(place):
        x, y = pair(value)
    return {"x": x, "y": y}


def _list_of(checker: Check) -> Check:
    def check(value: object, place: str) -> list[object]:
        items = value or []
        if not isinstance(items, list | tuple):
            raise _refuse(place, "a list", value)
        return [checker(item, f"{place}[{at}]") for at, item in enumerate(items)]

    return check


def _entries(value: object, place: str) -> dict[str, object]:
    """Without nulls and the `_comment` keys of the game's example files."""
    with record_fields(place):
        entries = table(value).items()
        return {key: it for key, it in entries if it is not None and not key.startswith("_")}


def _named(checker: Check) -> Check:
    return lambda value, place: {
        name: checker(item, f"{place}.{name}") for name, item in _entries(value, place).items()
    }


def _record(checkers: Mapping[str, Check | None], strict: bool) -> Callable[[object, str], Layer]:
    """A checker of None marks a key that is accepted and plays no part."""

    def check(value: object, place: str) -> Layer:
        checked = {}
        for key, item in _entries(value, place).items():
            if strict and key not in checkers:
                raise BadInput(f"{place} has no setting {key!r}", suggest(key, checkers))
            if checker := checkers.get(key):
                checked[key] = checker(item, f"{place}.{key}")
        return checked

    return check


def checked_layer(value: object, place: str, *, strict: bool = True) -> Layer:
    """Settings with every size as a number.

    A user's unknown key is a typing mistake. In a prototype the game passes over one, so `strict`
    is off there.
    """
    flag, name = _of_type("true or false", bool), _of_type("a name", str)
    sliders = _named(_record(dict.fromkeys(DEFAULT_SLIDERS, _size), strict))
    category = _record({"treat_missing_as_default": flag, "settings": sliders}, strict)
    cliffs = dict.fromkeys(DEFAULT_CLIFFS, _number) | {"name": name, "control": name}
    checkers: dict[str, Check | None] = {
        "default_enable_all_autoplace_controls": flag,
        "autoplace_controls": sliders,
        "autoplace_settings": _record(dict.fromkeys(CATEGORIES, category), strict),
        "property_expression_names": _named(_of_type("a name or a number", str, int, float)),
        "starting_points": _list_of(_position),
        "seed": _whole,
        "width": _whole,
        "height": _whole,
        "starting_area": _size,
        "peaceful_mode": flag,
        "no_enemies_mode": flag,
        "cliff_settings": _record(cliffs | {"richness": _size}, strict),
        "tiles_removed": _list_of(name),
        "territory_settings": None,
        "aux_climate_control": None,
        "moisture_climate_control": None,
    }
    return _record(checkers, strict)(value, f"{place}: settings")


def laid_over(lower: Unchecked, upper: Unchecked) -> Layer:
    merged = dict(lower)
    for key, value in upper.items():
        merged[key] = laid_over(lower.get(key, {}), value) if isinstance(value, dict) else value
    return merged
