"""Map exchange strings to and from the game's JSON."""

import base64
import html
import os
import re
import struct
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from samebits.factorio.binary import Malformed, Reader
from samebits.factorio.data.loading import load_data
from samebits.factorio.data.model import GameData
from samebits.factorio.exchange.layout import (
    DISPATCH_COOLDOWN,
    FIRST_WITH_DISPATCH_COOLDOWN,
    UNNAMED_FIELDS,
    layout,
)
from samebits.factorio.map_gen import DEFAULT_SLIDERS, DEFAULTS, checked_layer, laid_over
from samebits.support.errors import BadInput
from samebits.support.files import MIB, StrPath, read_text, record_fields

if TYPE_CHECKING:
    from samebits.factorio.settings import MapSettings

SIZE_LIMIT = 4 * MIB
_SHORTEST_STRING = 200
_PLACE = "the exchange string"
_HEADER = struct.Struct("<4Hx")
_WORD = struct.Struct("<I")
# The newest versions that are known to write each of the two layouts.
_VERSION_WITHOUT_COOLDOWN, _VERSION_WITH_COOLDOWN = "2.1.12.2", "2.1.14.1"
# The engine's own defaults, which the map-settings prototype does not state.
_ENGINE_MAP_SETTINGS = {
    "pollution": {"max_pollution_to_restore_trees": 20},
    "difficulty_settings": {"technology_price_multiplier": 1, "spoil_time_modifier": 1},
}
_LABELS = {"type", "name"}
_COPY_AGAIN = "Copy it again, whole, from >>> to <<<."


def read_exchange_text(source: StrPath) -> str:
    """`source` is a string as it was pasted, or the path of a file that holds one."""
    could_be_pasted = isinstance(source, str) and (">" in source or len(source) > _SHORTEST_STRING)
    if could_be_pasted and not os.path.exists(source):  # noqa: PTH110 (pathlib fails on long names)
        return str(source)
    return read_text(source, limit=SIZE_LIMIT)


def _base64_of(pasted: str) -> str:
    """Undo what forums, chat, JSON, URLs and editors do to a string."""
    text = re.sub(r"\\u00([0-7]\w)", r"%\1", pasted)
    text = re.sub(r"\\[nrt]|[\\\s\u200b\u00ad\ufeff]", "", html.unescape(unquote(text)))
    text = re.sub(r"<br/?>", "", text)
    # A quoted reply puts ">" before each line, so those may stand anywhere before the end.
    framed = re.search(r">>>([A-Za-z0-9+/=>]*)(<?)", text)
    if not framed:
        return max(re.findall(r"e[NJ][A-Za-z0-9+/]+", text), key=len, default="")
    if not framed[2] and framed.end() < len(text) and "<<<" in text[framed.end() :]:
        raise BadInput(f"{_PLACE} holds the character {text[framed.end()]!r}", _COPY_AGAIN)
    return re.sub("[>=]", "", framed[1])


def _inflated(pasted: str) -> bytes:
    if len(pasted) > SIZE_LIMIT:
        raise BadInput(f"{_PLACE} is longer than the limit of {SIZE_LIMIT // MIB} MiB")
    digits = _base64_of(pasted)
    if not digits or re.match(r"\W*0e", pasted):
        raise BadInput("this is not a map exchange string", "One begins with >>> and ends in <<<.")
    inflater = zlib.decompressobj()
    try:
        packed = base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")
        content = inflater.decompress(packed, SIZE_LIMIT)
    except zlib.error as error:
        problem = "has a bad checksum" if "check" in str(error) else "is damaged"
        raise BadInput(f"{_PLACE} {problem} ({error})", _COPY_AGAIN) from None
    if len(content) == SIZE_LIMIT:
        raise BadInput(f"{_PLACE} inflates past the limit of {SIZE_LIMIT // MIB} MiB")
    if not inflater.eof or len(content) < _HEADER.size + _WORD.size:
        raise BadInput(f"{_PLACE} is cut short", _COPY_AGAIN)
    return content


def decode_exchange(string: str, *, data: GameData | None = None) -> dict[str, Any]:
    """`map_gen_settings` and `map_settings` as the game's JSON has them, and `version`.

    The game adds each control that it knows and the string leaves out. Given `data`, so does this,
    and lists them in `implied_controls`, so that the result encodes to the same string.
    """
    decoded = _decode(string)
    map_gen = decoded["map_gen_settings"]
    if data is not None and map_gen["default_enable_all_autoplace_controls"]:
        stated = map_gen["autoplace_controls"]
        if implied := sorted(data.controls.keys() - stated.keys()):
            filled = stated | {name: dict.fromkeys(DEFAULT_SLIDERS, 1) for name in implied}
            map_gen["autoplace_controls"] = dict(sorted(filled.items()))
            decoded["implied_controls"] = implied
    return decoded


def _decode(string: str) -> dict[str, Any]:
    content = _inflated(string)
    body, checksum = content[: -_WORD.size], content[-_WORD.size :]
    if _WORD.pack(zlib.crc32(body)) != checksum:
        raise BadInput(f"{_PLACE} has a bad checksum", _COPY_AGAIN)
    numbers = _HEADER.unpack_from(body)
    version = ".".join(map(str, numbers))
    expected = numbers >= FIRST_WITH_DISPATCH_COOLDOWN
    for with_cooldown in (expected, not expected):
        with suppress(Malformed):
            return _read(body[_HEADER.size :], with_cooldown) | {"version": version}
    raise BadInput(
        f"{_PLACE} is from Factorio {version}, and does not have the layout of 2.1.9 to 2.1.14",
        hint="Import it in Factorio 2.1 and export it again, or give the settings as JSON.",
    )


def _read(body: bytes, with_cooldown: bool) -> dict[str, Any]:
    reader = Reader(body, _PLACE)
    decoded: dict[str, Any] = layout(with_dispatch_cooldown=with_cooldown).read(reader)
    if reader.remaining:
        raise reader.malformed("bytes are left over")
    for key, usual in UNNAMED_FIELDS.items():
        if decoded["map_gen_settings"][key] == usual:
            del decoded["map_gen_settings"][key]
    return decoded


def _with_defaults(map_settings: Mapping[str, Any], data: GameData) -> dict[str, Any]:
    stated = {key: it for key, it in data.map_settings.items() if key not in _LABELS}
    return laid_over(laid_over(_ENGINE_MAP_SETTINGS, stated), map_settings)


def encode_exchange(
    settings: Mapping[str, Any], *, data: GameData | None = None, seed: int | None = None
) -> str:
    """The string for what `decode_exchange` returns, or for bare map-gen settings.

    If a group of map settings is left out, `data` or else the stock data supplies the defaults.
    """
    if not isinstance(settings, Mapping):
        raise BadInput(f"the settings must be a JSON object, not {settings!r:.60}")
    with record_fields("the settings"):
        if "map_gen_settings" not in settings:
            settings = {"map_gen_settings": settings}
        map_settings = settings.get("map_settings") or {}
        data = data or load_data()
        if not map_settings.keys() >= data.map_settings.keys() - _LABELS:
            map_settings = _with_defaults(map_settings, data)
        with_cooldown = DISPATCH_COOLDOWN in map_settings["enemy_expansion"]
        usual = _VERSION_WITH_COOLDOWN if with_cooldown else _VERSION_WITHOUT_COOLDOWN
        header = _header(settings.get("version", usual))
        map_gen = _complete(settings["map_gen_settings"])
        if seed is not None:
            map_gen["seed"] = seed
        for name in settings.get("implied_controls", ()):
            if map_gen["autoplace_controls"].get(name) == DEFAULT_SLIDERS:
                del map_gen["autoplace_controls"][name]
    whole = {"map_gen_settings": map_gen, "map_settings": map_settings}
    return _framed(header + layout(with_dispatch_cooldown=with_cooldown).write(whole, "settings"))


def _framed(body: bytes) -> str:
    packed = zlib.compress(body + _WORD.pack(zlib.crc32(body)), 9)
    return f">>>{base64.b64encode(packed).decode()}<<<"


def _header(version: str) -> bytes:
    try:
        return _HEADER.pack(*[*map(int, version.split(".")), 0][:4])
    except (ValueError, struct.error):
        raise BadInput(f"{version!r} is not a version such as 2.1.14.1") from None


def _complete(given: Mapping[str, Any]) -> dict[str, Any]:
    """Map-gen settings with every field that a string holds."""
    unnamed = {key: given.get(key, usual) for key, usual in UNNAMED_FIELDS.items()}
    layer = checked_layer({k: v for k, v in given.items() if k not in unnamed}, "map generation")
    if layer.pop("tiles_removed", None):
        raise BadInput("an exchange string cannot hold tiles_removed")
    whole = laid_over(DEFAULTS | {"seed": 0}, layer) | unnamed
    whole["autoplace_controls"] = _full_sliders(whole["autoplace_controls"])
    whole["autoplace_settings"] = {
        category: {
            "treat_missing_as_default": listing.get("treat_missing_as_default", True),
            "settings": _full_sliders(listing.get("settings", {})),
        }
        for category, listing in whole["autoplace_settings"].items()
    }
    whole["property_expression_names"] = {
        key: str(int(value) if isinstance(value, bool) else value)
        for key, value in whole["property_expression_names"].items()
    }
    return whole


def _full_sliders(controls: Mapping[str, Any]) -> dict[str, Any]:
    return {name: DEFAULT_SLIDERS | sliders for name, sliders in controls.items()}


def strings_for_seeds(data: GameData, settings: "MapSettings") -> Callable[[int], str]:
    """From a map seed to the string that starts a new game with the choices behind `settings`."""
    every_control: dict[str, Any] = {"autoplace_controls": {name: {} for name in data.controls}}
    chosen = laid_over({"map_gen_settings": every_control}, settings.choices)
    chosen["map_gen_settings"] |= {"tiles_removed": []}
    # A search asks for thousands a second, so the body is laid out once, around the seed.
    first, second = (_inflated(encode_exchange(chosen, data=data, seed=seed)) for seed in (0, 1))
    at = next(index for index, byte in enumerate(first) if byte != second[index])
    before, after = first[:at], first[at + _WORD.size : -_WORD.size]
    return lambda map_seed: _framed(before + _WORD.pack(map_seed) + after)


def string_for_seed(data: GameData, settings: "MapSettings", map_seed: int) -> str:
    return strings_for_seeds(data, settings)(map_seed)
