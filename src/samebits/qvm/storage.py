"""How a number is held in QVM memory, and the column type that it becomes."""

import struct
from dataclasses import dataclass
from typing import Any

from samebits.bits import WordType
from samebits.qvm.arithmetic import as_word
from samebits.support.errors import BadInput


@dataclass(frozen=True)
class Storage:
    name: str
    width: int
    signed: bool
    column: WordType
    code: str
    """The letter that `struct` and NumPy both know it by."""

    @property
    def limits(self) -> tuple[int, int]:
        """Of an integer."""
        span = 1 << 8 * self.width
        return (-span // 2, span // 2 - 1) if self.signed else (0, span - 1)

    def pack(self, value: Any) -> bytes:
        values = list(value) if hasattr(value, "__iter__") else [value]
        try:
            if self.name == "f32":
                return struct.pack(f"<{len(values)}I", *map(as_word, map(float, values)))
            return struct.pack(f"<{len(values)}{self.code}", *values)
        except (struct.error, OverflowError):
            raise BadInput(f"{value!r} does not fit in {self.name}") from None

    def unpack(self, content: bytes) -> list[Any]:
        return list(struct.unpack(f"<{len(content) // self.width}{self.code}", content))


STORAGES = {
    storage.name: storage
    for storage in (
        Storage("f32", 4, True, "f32", "f"),
        Storage("i32", 4, True, "i32", "i"),
        Storage("u32", 4, False, "u32", "I"),
        Storage("i16", 2, True, "i32", "h"),
        Storage("u16", 2, False, "i32", "H"),
        Storage("i8", 1, True, "i32", "b"),
        Storage("u8", 1, False, "i32", "B"),
    )
}


def find_storage(name: str) -> Storage:
    if name not in STORAGES:
        raise BadInput(f"there is no type {name!r}", hint=f"Known: {', '.join(STORAGES)}.")
    return STORAGES[name]
