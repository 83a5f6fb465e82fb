"""Mods' startup settings: the defaults that they declare, and the choices in mod-settings.dat."""

from pathlib import Path

from samebits.factorio.binary import Reader
from samebits.factorio.data.model import Unchecked
from samebits.factorio.data.prototypes import table
from samebits.support.files import MIB, read_bytes, record_fields

_DEPTH_LIMIT = 32
_NONE, _BOOL, _NUMBER, _STRING, _LIST, _DICTIONARY, _SIGNED, _UNSIGNED = range(8)
_NUMBER_CODES = {_NUMBER: "d", _SIGNED: "q", _UNSIGNED: "Q"}
SETTING_TYPES: dict[str, tuple[type, ...]] = {
    "bool-setting": (bool,),
    "int-setting": (int, float),
    "double-setting": (int, float),
    "string-setting": (str,),
    "color-setting": (dict,),
}


def read_choices(path: Path) -> dict[str, object]:
    """The startup values in a mod-settings.dat, by setting name."""
    reader = Reader(read_bytes(path, limit=16 * MIB), str(path))
    reader.take(9)  # The game's version and a reserved byte.
    tree = _property_tree(reader, 0)
    with record_fields(str(path)):
        return {name: entry["value"] for name, entry in table(table(tree).get("startup")).items()}


def _string(reader: Reader) -> str:
    return "" if reader.flag() else reader.text()


def _property_tree(reader: Reader, depth: int) -> object:
    kind, _any_type = reader.take(2)
    if depth > _DEPTH_LIMIT:
        raise reader.malformed("values are nested too deeply")
    if kind in (_LIST, _DICTIONARY):
        count = int(reader.number("I"))
        items = [(_string(reader), _property_tree(reader, depth + 1)) for _ in range(count)]
        return dict(items) if kind == _DICTIONARY else [value for _, value in items]
    if kind in _NUMBER_CODES:
        return reader.number(_NUMBER_CODES[kind])
    if kind == _STRING:
        return _string(reader)
    if kind == _BOOL:
        return reader.flag()
    if kind != _NONE:
        raise reader.malformed(f"unknown value type {kind}")
    return None


def startup_settings(raw: Unchecked, choices: Unchecked) -> dict[str, object]:
    """What `settings.startup` holds, given the prototypes of the settings stage."""
    startup: dict[str, object] = {}
    for kind in SETTING_TYPES:
        for name, setting in table(raw.get(kind)).items():
            with record_fields(f"{kind} {name!r}"):
                if setting["setting_type"] == "startup":
                    startup[name] = {"value": _value(kind, setting, choices.get(name))}
    return startup


def _value(kind: str, setting: Unchecked, choice: object) -> object:
    """A saved choice that the setting no longer allows falls back to the default."""
    if setting.get("hidden") and "forced_value" in setting:
        return setting["forced_value"]
    valid = type(choice) in SETTING_TYPES[kind]
    if valid and setting.get("allowed_values"):
        valid = choice in setting["allowed_values"]
    if valid and isinstance(choice, int | float):
        lowest, highest = setting.get("minimum_value", choice), setting.get("maximum_value", choice)
        valid = lowest <= choice <= highest
    value = choice if valid else setting["default_value"]
    if kind == "color-setting" and isinstance(value, list):
        return {"a": 1} | dict(zip("rgba", value, strict=False))
    return value
