"""The pieces of a binary layout. Each reads its JSON value from bytes and writes it back."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from samebits.factorio.binary import Reader, pack_count, pack_text
from samebits.support.errors import BadInput, suggest

Value = TypeVar("Value")

_ABSOLUTE = 0x7FFF
_STEPS_PER_TILE = 256


@dataclass(frozen=True)
class Codec:
    read: Callable[[Reader], object]
    write: Callable[[object, str], bytes]
    """Takes the value and its path, for errors."""


def _expect(value: object, path: str, expected: str, kind: type[Value]) -> Value:
    if type(value) is not kind:
        raise BadInput(f"{path} must be {expected}, not {value!r:.60}")
    return value


def _pack(code: str, value: object, path: str) -> bytes:
    if type(value) is not int:
        _expect(value, path, "a number", float)
    if code not in "fd" and isinstance(value, float) and value.is_integer():
        value = int(value)
    try:
        return struct.pack(f"<{code}", value)
    except (struct.error, OverflowError):
        raise BadInput(f"{path} cannot be {value!r:.60}") from None


def _tidy(value: float) -> float:
    """As the game's JSON has it: 1 for 1.0. The sign of zero is kept."""
    plain = float(value).is_integer() and abs(value) < 2**53 and repr(value) != "-0.0"
    return int(value) if plain else value


def _number(code: str) -> Codec:
    return Codec(
        lambda reader: _tidy(reader.number(code)), lambda value, path: _pack(code, value, path)
    )


def _write_text(value: object, path: str) -> bytes:
    try:
        return pack_text(_expect(value, path, "text", str))
    except UnicodeEncodeError:
        raise BadInput(f"{path} is not valid Unicode") from None


def _read_position(reader: Reader) -> dict[str, float]:
    if reader.number("h") != _ABSOLUTE:
        raise reader.malformed("a relative position, whose layout is not known, stands")
    return {axis: _tidy(reader.number("i") / _STEPS_PER_TILE) for axis in "xy"}


def _write_position(value: object, path: str) -> bytes:
    position = _expect(value, path, "an object", dict)
    steps = (int(position[axis] * _STEPS_PER_TILE) for axis in "xy")
    return struct.pack("<h", _ABSOLUTE) + b"".join(_pack("i", each, path) for each in steps)


U8, U32, F32, F64 = _number("B"), _number("I"), _number("f"), _number("d")
FLAG = Codec(Reader.flag, lambda value, path: bytes([_expect(value, path, "a boolean", bool)]))
TEXT = Codec(Reader.text, _write_text)
POSITION = Codec(_read_position, _write_position)


def raw_bytes(size: int) -> Codec:
    """Bytes of unknown meaning, kept as hex."""

    def write(value: object, path: str) -> bytes:
        digits = _expect(value, path, "text", str)
        if len(digits) != 2 * size or digits.strip("0123456789abcdef"):
            raise BadInput(f"{path} must be {2 * size} hex digits")
        return bytes.fromhex(digits)

    return Codec(lambda reader: reader.take(size).hex(), write)


def optional(inner: Codec) -> Codec:
    return Codec(
        lambda reader: inner.read(reader) if reader.flag() else None,
        lambda value, path: b"\0" if value is None else b"\1" + inner.write(value, path),
    )


def listed(inner: Codec) -> Codec:
    def write(value: object, path: str) -> bytes:
        items = _expect(value or [], path, "a list", list)
        parts = (inner.write(item, f"{path}[{at}]") for at, item in enumerate(items))
        return pack_count(len(items)) + b"".join(parts)

    return Codec(lambda reader: [inner.read(reader) for _ in range(reader.count())], write)


def named(inner: Codec) -> Codec:
    """The game keeps these sorted by name."""

    def read(reader: Reader) -> dict[str, object]:
        return {reader.text(): inner.read(reader) for _ in range(reader.count())}

    def write(value: object, path: str) -> bytes:
        items = sorted(_expect(value, path, "an object", dict).items())
        parts = (TEXT.write(key, path) + inner.write(item, f"{path}.{key}") for key, item in items)
        return pack_count(len(items)) + b"".join(parts)

    return Codec(read, write)


def read_record(fields: Mapping[str, Codec], reader: Reader) -> dict[str, object]:
    values = {key: codec.read(reader) for key, codec in fields.items()}
    return {key: value for key, value in values.items() if value is not None}


def record(fields: Mapping[str, Codec]) -> Codec:
    def write(value: object, path: str) -> bytes:
        given = _expect(value, path, "an object", dict)
        for key in given.keys() - fields.keys():
            if not key.startswith("_"):
                raise BadInput(f"{path} has no setting {key!r}", suggest(key, fields))
        return b"".join(it.write(given.get(key), f"{path}.{key}") for key, it in fields.items())

    return Codec(lambda reader: read_record(fields, reader), write)
