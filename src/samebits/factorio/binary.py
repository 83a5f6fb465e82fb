"""The game's little-endian serialisation, shared by exchange strings and mod-settings.dat."""

import struct

from samebits.support.errors import BadInput

_LONG_COUNT = 0xFF


class Malformed(BadInput):
    """The bytes do not follow the layout that was expected."""


class Reader:
    def __init__(self, data: bytes, place: str) -> None:
        self._data = data
        self._place = place
        self._offset = 0

    @property
    def remaining(self) -> int:
        return len(self._data) - self._offset

    def malformed(self, problem: str) -> Malformed:
        return Malformed(f"{self._place}: {problem} at byte {self._offset}")

    def take(self, size: int) -> bytes:
        if size > self.remaining:
            raise self.malformed("the data ends early")
        self._offset += size
        return self._data[self._offset - size : self._offset]

    def number(self, code: str) -> float:
        """One value of a `struct` format character."""
        value: float = struct.unpack(f"<{code}", self.take(struct.calcsize(f"<{code}")))[0]
        return value

    def flag(self) -> bool:
        value = self.number("B")
        if value > 1:
            raise self.malformed(f"{value} stands where a boolean should")
        return bool(value)

    def count(self) -> int:
        short = self.number("B")
        return int(self.number("I") if short == _LONG_COUNT else short)

    def text(self) -> str:
        return self.take(self.count()).decode(errors="surrogateescape")


def pack_count(count: int) -> bytes:
    return bytes([count]) if count < _LONG_COUNT else struct.pack("<BI", _LONG_COUNT, count)


def pack_text(text: str) -> bytes:
    encoded = text.encode(errors="surrogateescape")
    return pack_count(len(encoded)) + encoded
