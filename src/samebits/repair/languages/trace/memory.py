"""A space of memory in which floats stay traced.

Integers are kept as bytes. A stored float is kept beside them, by its offset, and hides the bytes
under it until something else is written there.
"""

from collections.abc import Mapping

from samebits.ir.expressions import Space
from samebits.ir.interpreter import Stopped
from samebits.ir.statements import FaultKind
from samebits.repair.languages.trace.values import (
    Float,
    Lane,
    Packed,
    Word,
    as_float,
    packed,
    word_float,
)

_PAGE_BITS = 9
"""Only the pages that a row wrote to are restored for the next, as a space may be megabytes."""


class TracedMemory:
    def __init__(self, space: Space, image: bytes, constants: Mapping[float, Float]) -> None:
        """`constants` gives what stands for a float that no statement stored as one."""
        self._base, self._size, self._constants = space.base, space.size, constants
        self._image = image
        self._bytes = bytearray(image)
        self._floats: dict[int, tuple[int, Float]] = {}
        self._pages: set[int] = set()

    def reset(self) -> None:
        self._floats.clear()
        for page in self._pages:
            start = page << _PAGE_BITS
            end = min(start + (1 << _PAGE_BITS) + 8, len(self._bytes))
            self._bytes[start:end] = self._image[start:end].ljust(end - start, b"\0")
        self._pages.clear()

    def _offset(self, address: int, size: int) -> int:
        offset = int(address) - self._base
        if not 0 <= offset <= self._size - size:
            raise Stopped(FaultKind.ADDRESS, "an access outside memory")
        return offset

    def load(self, address: int, size: int) -> Word:
        offset, floats = self._offset(address, size), self._floats
        word = int.from_bytes(self._bytes[offset : offset + size], "little")
        first = offset & ~3
        if first not in floats and first + 4 not in floats and first - 4 not in floats:
            return word
        lanes = [
            Lane(at - first + 4, *floats[at])
            for at in (first - 4, first, first + 4)
            if at in floats and offset < at + floats[at][0] and at < offset + size
        ]
        shift = 8 * (offset - first + 4)
        rest = word << shift & ~sum(each.mask for each in lanes)
        return packed(lanes, rest) >> shift & (1 << 8 * size) - 1

    def load_float(self, address: int, size: int) -> Float:
        stored = self._floats.get(int(address) - self._base)
        if stored is not None and stored[0] == size:
            return stored[1]
        word = self.load(address, size)
        if isinstance(word, Packed):
            return as_float(word, size)
        value = word_float(word, size)
        return self._constants.get(value, value)

    def store(self, address: int, size: int, word: Word) -> None:
        offset = self._offset(address, size)
        self._floats.pop(offset & ~3, None)
        if size > 4:
            self._floats.pop(offset + 4, None)
        if isinstance(word, Packed):
            self._floats |= {offset + each.offset: (each.size, each.number) for each in word.lanes}
            word = word.rest
        self._write(offset, word.to_bytes(size, "little"))
        self._pages.add(offset >> _PAGE_BITS)

    def store_float(self, address: int, size: int, number: Float) -> None:
        offset = self._offset(address, size)
        self._floats[offset] = size, number
        if size > 4:
            self._floats.pop(offset + 4, None)
        if self._floats.get(offset - 4, (0,))[0] > 4:
            del self._floats[offset - 4]

    def copy(self, destination: int, source: int, length: int) -> None:
        if not length:
            return
        to = self._offset(destination, length)
        start = self._offset(source, length)
        floats = self._floats
        moved = {
            at - start + to: each for at, each in floats.items() if start <= at < start + length
        }
        for at in [at for at in floats if to <= at < to + length]:
            del floats[at]
        floats |= moved
        self._write(to, bytes(self._bytes[start : start + length]).ljust(length, b"\0"))
        self._pages.update(range(to >> _PAGE_BITS, (to + length >> _PAGE_BITS) + 1))

    def _write(self, offset: int, content: bytes) -> None:
        """The bytes grow as they are written. Those beyond their end are zero."""
        if offset > len(self._bytes):
            self._bytes += bytes(offset - len(self._bytes))
        self._bytes[offset : offset + len(content)] = content
