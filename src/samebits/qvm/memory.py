"""The flat memory of a QVM. Resets and snapshots cost what was written, not its whole size."""

import mmap
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from samebits.bits import WordType
from samebits.decompile.layouts import DataType, Scalar
from samebits.qvm.arithmetic import as_word
from samebits.qvm.faults import Fault
from samebits.qvm.image import Image
from samebits.qvm.observer import Observer
from samebits.qvm.opcodes import WORD_MASK
from samebits.qvm.profiles import DEFAULT, Profile
from samebits.support.errors import BadInput

PAGE = 256
_SPARE = 4
"""An unaligned access at the last address runs on into these bytes, as in ioquake3."""

Value = int | float | bytes | Sequence[int | float]
"""What a user may put in memory: an int is a word, a float is a binary32, a list is several."""


def word_of(value: int | float) -> int:
    if isinstance(value, Integral):
        if not -(1 << 31) <= int(value) <= WORD_MASK:
            raise BadInput(f"{value} does not fit in a 32-bit word")
        return int(value) & WORD_MASK
    if not isinstance(value, Real):
        raise BadInput(f"{value!r} is not an int or a float")
    return as_word(float(value))


def bytes_of(value: Value) -> bytes:
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    values = list(value) if isinstance(value, Iterable) else [value]
    return struct.pack(f"<{len(values)}I", *map(word_of, values))


@dataclass(frozen=True)
class Storage:
    """How a number is held in memory, and the type of the column that it becomes."""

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

    def pack(self, value: Value) -> bytes:
        values = list(value) if isinstance(value, Iterable) else [value]
        try:
            if self.name == "f32":
                return struct.pack(f"<{len(values)}I", *map(as_word, map(float, values)))
            return struct.pack(f"<{len(values)}{self.code}", *values)
        except (struct.error, OverflowError):
            raise BadInput(f"{value!r} does not fit in {self.name}") from None

    def unpack(self, content: bytes) -> list[int | float]:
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


def storage_of(leaf: DataType) -> Storage:
    """Of a number or a pointer in a names file."""
    name = leaf.name if isinstance(leaf, Scalar) else "u32"
    return STORAGES["u8" if name == "char" else name]


class PagedBytes:
    """Bytes that start as `initial` and then zeros, and remember which pages changed."""

    def __init__(self, size: int, initial: bytes) -> None:
        self.size = size
        # An anonymous mapping gets its zero pages only when they are touched.
        self.buffer = mmap.mmap(-1, size + _SPARE, access=mmap.ACCESS_COPY)
        self.buffer[: len(initial)] = self._initial = initial
        self.dirty: set[int] = set()

    def put(self, address: int, content: bytes) -> None:
        end = address + len(content)
        self.buffer[address:end] = content
        first, last = address // PAGE, (end - 1) // PAGE
        if content:
            self.dirty.update(range(first, last + 1))

    def initial_byte(self, address: int) -> int:
        return self._initial[address] if address < len(self._initial) else 0

    def changes(self) -> dict[int, bytes]:
        """The changed pages by address."""
        return {
            page * PAGE: self.buffer[page * PAGE : (page + 1) * PAGE] for page in sorted(self.dirty)
        }

    def reset(self, changes: Mapping[int, bytes] | None = None) -> None:
        """Go back to the initial content, or to what `changes()` gave."""
        for page in self.dirty:
            start, end = page * PAGE, min((page + 1) * PAGE, len(self.buffer))
            self.buffer[start:end] = self._initial[start:end].ljust(end - start, b"\0")
        self.dirty.clear()
        for address, content in (changes or {}).items():
            self.check(address, len(content))
            self.put(address, content)

    def check(self, address: int, length: int) -> None:
        if address < 0 or length < 0 or address + length > self.size + _SPARE:
            raise Fault(
                f"{length} bytes at address {address} are outside memory ({self.size} bytes)"
            )


class Memory(PagedBytes):
    """Addresses are taken as they are: masking is the caller's rule."""

    def __init__(self, image: Image, profile: Profile = DEFAULT) -> None:
        super().__init__(image.memory_size(profile), image.data)
        self.mask = self.size - 1
        self.observers: list[Observer] = []

    def read(self, address: int, length: int) -> bytes:
        self.check(address, length)
        for observer in self.observers:
            observer.reading(address, length)
        return self.buffer[address : address + length]

    def write(self, address: int, content: bytes) -> None:
        self.check(address, len(content))
        for observer in self.observers:
            observer.writing(address, content)
        self.put(address, content)

    def copy(self, destination: int, source: int, length: int) -> None:
        """As memmove."""
        self.check(source, length)
        self.check(destination, length)
        content = self.buffer[source : source + length]
        for observer in self.observers:
            observer.copying(destination, source, content)
        self.put(destination, content)

    def read_string(self, address: int, limit: int) -> bytes:
        """The bytes before the first zero, `limit` at most."""
        limit = min(limit, self.size - address)
        end = self.buffer.find(b"\0", address, address + limit)
        return self.read(address, limit if end < 0 else end + 1 - address).removesuffix(b"\0")
