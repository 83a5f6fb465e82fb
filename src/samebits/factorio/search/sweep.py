"""A sweep: the same seeds under every combination of some settings' values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from samebits.factorio.data.model import GameData
from samebits.factorio.exchange.strings import read_exchange_text
from samebits.factorio.map_gen import checked_layer, laid_over
from samebits.factorio.settings import MapSettings, layered_settings, read_settings
from samebits.support.errors import BadInput, repeated
from samebits.support.files import StrPath

Choice = str | float | bool
# A value for each key of a sweep.
Choices = Mapping[str, Choice]

# Each is compiled before the search starts, so that a mistake shows at once.
MOST_COMBINATIONS = 256
_FORM = "Write SETTING=VALUE,VALUE, as in water.size=0.5,1,2 or preset=default,rail-world."


def parse_sweep(texts: Iterable[str]) -> dict[str, list[Choice]]:
    """From texts such as `water.size=0.5,1,2`."""
    pairs = []
    for text in texts:
        key, _, listed = (part.strip() for part in text.partition("="))
        values = [value.strip() for value in listed.split(",")]
        if not (key and all(values)):
            raise BadInput(f"{text!r} is not a sweep", _FORM)
        pairs.append((key, list(map(_choice, values))))
    if key_twice := repeated(key for key, _ in pairs):
        raise BadInput(f"{key_twice} is swept twice", "Give all its values in one list.")
    return dict(pairs)


def _choice(text: str) -> Choice:
    try:
        number = float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text, text)
    if not math.isfinite(number):
        raise BadInput(f"a setting cannot be {text}")
    return int(number) if number.is_integer() else number


def combinations(sweep: Mapping[str, Sequence[Choice]]) -> list[Choices]:
    """The last key changes fastest. Without a sweep there is one, which changes nothing."""
    for key, values in sweep.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise BadInput(f"the sweep of {key} needs a list of values")
        if key == "seed":
            raise BadInput("the seed is not a setting to sweep", "List seeds in --seeds.")
    if (count := math.prod(map(len, sweep.values()))) > MOST_COMBINATIONS:
        raise BadInput(f"the sweep has {count:,} combinations; the limit is {MOST_COMBINATIONS}")
    return [dict(zip(sweep, values, strict=True)) for values in product(*sweep.values())]


def describe(choices: Choices) -> str:
    return ", ".join(f"{key}={value}" for key, value in choices.items())


@dataclass(frozen=True)
class BaseSettings:
    """What a sweep's choices are laid over."""

    settings: Mapping[str, object] | StrPath | None = None
    preset: str | None = None
    exchange: StrPath | None = None

    def resolve(self, data: GameData, choices: Choices, planet: str) -> MapSettings:
        """A key is `preset`, a control's slider, or a path into map-gen settings, with dots."""
        if self.settings is None or isinstance(self.settings, Mapping):
            layer = checked_layer(self.settings, "map generation")
        else:
            layer = read_settings(self.settings)
        for key, value in choices.items():
            if key != "preset":
                layer = laid_over(layer, checked_layer(_nested(data, key, value), "the sweep"))
        preset = str(choices["preset"]) if "preset" in choices else self.preset
        pasted = None if self.exchange is None else read_exchange_text(self.exchange)
        return layered_settings(data, planet, layer, preset, pasted)


def _nested(data: GameData, key: str, value: object) -> object:
    path = key.split(".")
    if path[0] in data.controls or path[1:] in (["frequency"], ["size"]):
        path.insert(0, "autoplace_controls")
    if any(name.startswith("_") for name in path):
        raise BadInput(f"the sweep: no setting {key!r}", _FORM)
    for name in reversed(path):
        value = {name: value}
    return value
