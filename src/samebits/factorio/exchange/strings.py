"""Map exchange strings to and from the game's JSON."""

import base64
import html
import os
import re
import struct
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from urllib.parse import unquote

from samebits.factorio.binary import Malformed, Reader
from samebits.factorio.data.loader import load_data
from samebits.factorio.data.model import GameData, Unchecked
from samebits.factorio.exchange.codecs import read_record, record
from samebits.factorio.exchange.layout import (
    DISPATCH_COOLDOWN,
    NEWEST_KNOWN,
    UNNAMED_FIELDS,
    layouts_of,
)
from samebits.factorio.map_gen import DEFAULT_SLIDERS, DEFAULTS, Layer, checked_layer, laid_over
from samebits.factorio.versions import mismatch, version_key
from samebits.support.errors import BadInput
from samebits.support.files import MIB, StrPath, read_text, record_fields

SIZE_LIMIT = 4 * MIB
_SHORTEST_STRING = 200
_PLACE = "the exchange string"
_HEADER = struct.Struct("<4Hx")
_WORD = struct.Struct("<I")
_ZLIB_HEADER_SIZE = 2
# The game takes older strings and refuses newer ones, so a new string claims an early version.
_VERSION_WITHOUT_COOLDOWN, _VERSION_WITH_COOLDOWN = "2.1.12.2", "2.1.14.1"
# For a dump of 2.0, which does not state its version: that of the earliest string that is known.
_VERSION_OF_2_0 = "2.0.47"
# The key of map settings whose layout is not known. They are kept as hex, to be written back.
_UNREAD = "unread_map_settings"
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
    # zlib has one error for everything, so its checksum is compared here, to be named as such.
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    packed = base64.b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")
    try:
        content = inflater.decompress(packed[_ZLIB_HEADER_SIZE:], SIZE_LIMIT)
    except zlib.error as error:
        raise BadInput(f"{_PLACE} is damaged ({error})", _COPY_AGAIN) from None
    if len(content) == SIZE_LIMIT:
        raise BadInput(f"{_PLACE} inflates past the limit of {SIZE_LIMIT // MIB} MiB")
    checksum = inflater.unused_data[: _WORD.size]
    if len(checksum) < _WORD.size or len(content) < _HEADER.size + _WORD.size:
        raise BadInput(f"{_PLACE} is cut short", _COPY_AGAIN)
    if int.from_bytes(checksum) != zlib.adler32(content):
        raise BadInput(f"{_PLACE} has a bad checksum", _COPY_AGAIN)
    return content


def decode_exchange(string: str, *, data: GameData | None = None) -> Layer:
    """`map_gen_settings` and `map_settings` as the game's JSON has them, and `version`.

    The game adds each control that it knows and the string leaves out. Given `data`, so does this,
    and lists them in `implied_controls`, so that the result encodes to the same string.
    Map settings in an unknown layout are left empty, with their bytes in `unread_map_settings`.
    """
    decoded = _decode(string)
    map_gen = decoded["map_gen_settings"]
    if (
        data
        and is_drawable(decoded["version"])
        and map_gen["default_enable_all_autoplace_controls"]
    ):
        stated = map_gen["autoplace_controls"]
        if implied := sorted(data.controls.keys() - stated.keys()):
            filled = stated | {name: dict.fromkeys(DEFAULT_SLIDERS, 1) for name in implied}
            map_gen["autoplace_controls"] = dict(sorted(filled.items()))
            decoded["implied_controls"] = implied
    return decoded


def _decode(string: str) -> Layer:
    content = _inflated(string)
    body, checksum = content[: -_WORD.size], content[-_WORD.size :]
    if _WORD.pack(zlib.crc32(body)) != checksum:
        raise BadInput(f"{_PLACE} has a bad checksum", _COPY_AGAIN)
    numbers = _HEADER.unpack_from(body)
    version = ".".join(map(str, numbers))
    reader, layouts = Reader(body[_HEADER.size :], _PLACE), layouts_of(numbers)
    try:
        map_gen = read_record(layouts[0].map_gen_fields, reader)
    except Malformed as error:
        raise BadInput(
            f"{error.message}. It is from Factorio {version}, and has none of the layouts of 1.1 "
            "to {}.{}.{}".format(*NEWEST_KNOWN),
            hint="Import it in the game and export it again, or give the settings as JSON.",
        ) from None
    for key, usual in UNNAMED_FIELDS.items():
        if map_gen.get(key) == usual:
            del map_gen[key]
    decoded = {"map_gen_settings": map_gen, "map_settings": {}, "version": version}
    rest = reader.take(reader.remaining)
    for layout in layouts:
        reader = Reader(rest, _PLACE)
        with suppress(Malformed):
            map_settings = read_record(layout.map_fields, reader)
            if not reader.remaining:
                return decoded | {"map_settings": map_settings}
    if not is_drawable(version):
        # Only in 2.x is the first part known to keep its layout while the second changes.
        raise BadInput(f"{_PLACE} is from Factorio {version}, and does not have the layout of 1.1")
    return decoded | {_UNREAD: rest.hex()}


def is_drawable(version: str) -> bool:
    return version_key(version) >= (2,)


def version_notes(decoded: Mapping[str, object], data: GameData) -> list[str]:
    """What a user should know before trusting a map of this string, drawn from `data`."""
    version, notes = str(decoded["version"]), []
    if other_series := mismatch(f"{_PLACE} is from", version, data.version):
        notes.append(other_series)
    if version_key(version) > NEWEST_KNOWN:
        notes.append(
            f"{_PLACE} is from Factorio {version}, which is newer than "
            "{}.{}.{}, the last that is known. ".format(*NEWEST_KNOWN)
            + f"Its map is drawn from its map-gen settings and the game data of {data.version}"
        )
    if _UNREAD in decoded:
        notes.append(
            f"only the map-gen settings of {_PLACE} are read. What follows them (pollution, "
            f"evolution and the like) has a layout that is not known for Factorio {version}"
        )
    return notes


def _defaults(data: GameData) -> Layer:
    stated = {key: it for key, it in data.map_settings.items() if key not in _LABELS}
    return laid_over(_ENGINE_MAP_SETTINGS, stated)


def _version_to_write(map_settings: Unchecked, data: GameData) -> str:
    """A version that the game of `data` accepts, and whose layout holds these settings."""
    if version_key(data.version) < (2, 1):
        return data.mods.get("base", _VERSION_OF_2_0)
    expansion = map_settings.get("enemy_expansion") or {}
    if not _has_every_group(map_settings, data):
        expansion = expansion | data.map_settings.get("enemy_expansion", {})
    if DISPATCH_COOLDOWN in expansion:
        return _VERSION_WITH_COOLDOWN
    own = data.mods.get("base", _VERSION_WITHOUT_COOLDOWN)
    return min(_VERSION_WITHOUT_COOLDOWN, own, key=version_key)


def _has_every_group(map_settings: Unchecked, data: GameData) -> bool:
    return map_settings.keys() >= data.map_settings.keys() - _LABELS - {"steering", "asteroids"}


def encode_exchange(
    settings: Unchecked, *, data: GameData | None = None, seed: int | None = None
) -> str:
    """The string for what `decode_exchange` returns, or for bare map-gen settings.

    It has the layout of its `version`, or else one that the game of `data` reads. If a group of
    map settings is left out, `data` or else the stock data supplies the defaults.
    """
    if not isinstance(settings, Mapping):
        raise BadInput(f"the settings must be a JSON object, not {settings!r:.60}")
    with record_fields("the settings"):
        if "map_gen_settings" not in settings:
            settings = {"map_gen_settings": settings}
        map_settings = settings.get("map_settings") or {}
        data = data or load_data()
        version = settings.get("version", _version_to_write(map_settings, data))
        header, layouts = _header(version), layouts_of(version_key(version))
        layout = next((it for it in layouts if it.fitted(map_settings) == map_settings), layouts[0])
        given = settings["map_gen_settings"]
        if is_drawable(version):
            map_gen = _complete(given)
        else:
            map_gen = {**layout.fitted(UNNAMED_FIELDS), **given}
        if seed is not None:
            map_gen["seed"] = seed
        for name in settings.get("implied_controls", ()):
            if map_gen["autoplace_controls"].get(name) == DEFAULT_SLIDERS:
                del map_gen["autoplace_controls"][name]
        body = header + record(layout.map_gen_fields).write(map_gen, "settings.map_gen_settings")
        if _UNREAD in settings:
            if map_settings:
                raise BadInput(f"map_settings cannot be given together with {_UNREAD}")
            return _framed(body + bytes.fromhex(settings[_UNREAD]))
        # The data of one version has no defaults for a group that only another has.
        empty = layout.fitted({"steering": {"default": {}, "moving": {}}, "asteroids": {}})
        is_whole = _has_every_group(map_settings, data) and map_settings.keys() >= empty.keys()
        if not is_whole:
            map_settings = laid_over(empty | layout.fitted(_defaults(data)), map_settings)
        place = f"Factorio {version}: settings.map_settings"
        return _framed(body + record(layout.map_fields).write(map_settings, place))


def _framed(body: bytes) -> str:
    packed = zlib.compress(body + _WORD.pack(zlib.crc32(body)), 9)
    return f">>>{base64.b64encode(packed).decode()}<<<"


def _header(version: str) -> bytes:
    try:
        return _HEADER.pack(*[*map(int, version.split(".")), 0][:4])
    except (ValueError, struct.error):
        raise BadInput(f"{version!r} is not a version such as 2.1.14.1") from None


def _complete(given: Unchecked) -> Layer:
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


def _full_sliders(controls: Unchecked) -> Layer:
    return {name: DEFAULT_SLIDERS | sliders for name, sliders in controls.items()}


def _around_the_seed(data: GameData, choices: Layer) -> tuple[bytes, bytes]:
    """The body of a new game's string, before its seed and after."""
    every_control: Layer = {"autoplace_controls": {name: {} for name in data.controls}}
    chosen = laid_over({"map_gen_settings": every_control}, choices)
    chosen["map_gen_settings"] |= {"tiles_removed": []}
    # The choices may come from a string of another version than the data's.
    with record_fields("the map settings"):
        stated = chosen.get("map_settings", {})
        chosen["version"] = _version_to_write(stated, data)
        layout = layouts_of(version_key(chosen["version"]))[0]
        chosen["map_settings"] = layout.fitted(laid_over(_defaults(data), stated))
    first, second = (_inflated(encode_exchange(chosen, data=data, seed=seed)) for seed in (0, 1))
    at = next(index for index, byte in enumerate(first) if byte != second[index])
    return first[:at], first[at + _WORD.size : -_WORD.size]


def string_for_seed(data: GameData, choices: Layer, map_seed: int) -> str:
    """The string that starts a new game with `MapSettings.choices`."""
    before, after = _around_the_seed(data, choices)
    return _framed(before + _WORD.pack(map_seed) + after)


def strings_for_seeds(data: GameData, choices: Layer) -> Callable[[int], str]:
    """As `string_for_seed`, for a search, which would spend a third of its time compressing.

    A deflate stream is a series of blocks. What lies around the seed is compressed once, and the
    seed and the checksum go between as stored blocks. That makes the string about a tenth longer.
    """
    before, after = _around_the_seed(data, choices)
    packer = zlib.compressobj(9)
    # After a full flush the stream is at a whole byte, and refers to nothing earlier.
    head, tail = (packer.compress(it) + packer.flush(zlib.Z_FULL_FLUSH) for it in (before, after))
    # A stored block's header: whether it is the last, its length, and that length inverted.
    stored, last_stored = (struct.pack("<Bhh", it, _WORD.size, ~_WORD.size) for it in (0, 1))

    def string_of(map_seed: int) -> str:
        seed = _WORD.pack(map_seed)
        body = before + seed + after
        checksum = _WORD.pack(zlib.crc32(body))
        trailer = zlib.adler32(body + checksum).to_bytes(_WORD.size, "big")
        packed = b"".join((head, stored, seed, tail, last_stored, checksum, trailer))
        return f">>>{base64.b64encode(packed).decode()}<<<"

    return string_of
