"""One path's view of a memory space: its first contents, and over them what the path has written.

A written byte remembers which byte of which word it is. A load that matches a store therefore gets
the very term that was stored, and only one that cuts across stores has to shift and mask.
"""

from mmap import mmap
from typing import NamedTuple

from samebits.ir.expressions import Space
from samebits.ir.types import F80, I8, I16, I32, INTEGER_OF_SIZE, Type
from samebits.symbolic import floats, words
from samebits.symbolic.build import apply, constant, wrap
from samebits.symbolic.terms import Term, Unmodelled


class ByteOf(NamedTuple):
    word: Term
    size: int
    """Of the whole word, in bytes."""
    significance: int
    """0 for the least significant byte."""


Byte = int | ByteOf
Contents = bytes | bytearray | mmap


class SymbolicMemory:
    """Places are offsets from the space's base. What lies beyond `initial` holds zeros."""

    def __init__(self, space: Space, initial: Contents = b"") -> None:
        self.space = space
        self._initial = initial
        self._written: dict[int, Byte] = {}
        self._assembled: dict[tuple[Term, int], list[Byte]] = {}
        """The bytes behind each word that was put together, so that copying it loses nothing."""

    def copy(self) -> "SymbolicMemory":
        other = SymbolicMemory(self.space, self._initial)
        other._written, other._assembled = dict(self._written), self._assembled
        return other

    def read(self, offset: int, length: int) -> list[Byte]:
        initial = bytes(self._initial[offset : offset + length]).ljust(length, b"\0")
        return [self._written.get(at, byte) for at, byte in enumerate(initial, offset)]

    def write(self, offset: int, content: bytes | list[Byte]) -> None:
        self._written.update(enumerate(content, offset))

    def _reordered(self, content: list[Byte]) -> list[Byte]:
        """Between the order of addresses and that of significance."""
        return content if self.space.byte_order == "little" else content[::-1]

    def load(self, offset: int, kind: Type) -> Term:
        content = self._reordered(self.read(offset, kind.size))
        if (whole := _whole(content)) is not None:
            return whole
        word = constant(0)
        for position, byte in enumerate(content):
            word = apply("or", word, apply("shl", _value(byte), constant(8 * position)))
        word = wrap(word, kind.bits)
        self._assembled[word, kind.size] = content
        return word

    def store(self, offset: int, kind: Type, word: Term) -> None:
        own: list[Byte] = [ByteOf(word, kind.size, at) for at in range(kind.size)]
        self.write(offset, self._reordered(self._assembled.get((word, kind.size), own)))

    def merged(self, condition: Term, other: "SymbolicMemory") -> "SymbolicMemory":
        """This memory where the condition holds, and the other elsewhere."""
        result, done = self.copy(), 0
        for offset in sorted({at for at, _ in self._written.items() ^ other._written.items()}):
            if offset >= done:
                start, kind = self._common_word(other, offset, done)
                a, b = self.load(start, kind), other.load(start, kind)
                result.store(start, kind, floats.either(condition, a, b, kind))
                done = start + kind.size
        return result

    def _common_word(self, other: "SymbolicMemory", offset: int, first: int) -> tuple[int, Type]:
        """A word around a byte that both memories hold whole. Merging it keeps a float a float."""
        stored = [byte for each in (self, other) for byte in each.read(offset, 1)]
        candidates = [
            (offset - self._position(byte), INTEGER_OF_SIZE.get(byte.size, F80))
            for byte in stored
            if isinstance(byte, ByteOf)
        ]
        candidates += [(offset - offset % kind.size, kind) for kind in (I32, I16)]
        for start, kind in candidates:
            contents = (each._reordered(each.read(start, kind.size)) for each in (self, other))
            if start >= first and all(_whole(content) is not None for content in contents):
                return start, kind
        return offset, I8

    def _position(self, byte: ByteOf) -> int:
        is_little = self.space.byte_order == "little"
        return byte.significance if is_little else byte.size - 1 - byte.significance


def _value(byte: Byte) -> Term:
    if isinstance(byte, int):
        return constant(byte)
    if byte.size == F80.size and not (byte.word.is_constant and byte.word.sort == "int"):
        raise Unmodelled("reading part of an f80 is not modelled")
    shifted = apply("shr", words.as_int(byte.word), constant(8 * byte.significance))
    return wrap(shifted, 8, signed=False)


def _whole(content: list[Byte]) -> Term | None:
    """The word that these bytes hold, if they all came from one store or are all known."""
    first, size = content[0], len(content)
    if isinstance(first, ByteOf) and content == [
        ByteOf(first.word, size, at) for at in range(size)
    ]:
        return first.word
    if all(isinstance(byte, int) or _is_known(byte) for byte in content):
        return constant(int.from_bytes([_value(b).detail for b in content], "little", signed=True))
    return None


def _is_known(byte: ByteOf) -> bool:
    is_float_in_f80 = byte.size == F80.size and byte.word.sort != "int"
    return byte.word.is_constant and not byte.word.range.nan and not is_float_in_f80
