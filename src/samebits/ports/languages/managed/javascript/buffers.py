"""Typed arrays and `DataView`: views that may share the bytes of one buffer.

A buffer is a list of cells that are as wide as the elements of its first view, which is mostly its
only one. A view of the same width reads a cell's bits as its own type. A view of another width
cuts cells apart or puts them together, little-endian, as every machine that runs Node.js is.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from samebits.ports.languages.managed.flow import KEPT, Flow
from samebits.ports.languages.managed.scalars import arithmetic, constant, convert, reinterpret
from samebits.ports.languages.managed.values import (
    BYTE,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    SBYTE,
    SHORT,
    UINT,
    ULONG,
    USHORT,
    Cell,
    Kind,
    ManagedValue,
    Scalar,
)

ELEMENTS = {
    "Int8": SBYTE,
    "Uint8": BYTE,
    "Int16": SHORT,
    "Uint16": USHORT,
    "Int32": INT,
    "Uint32": UINT,
    "Float32": FLOAT,
    "Float64": DOUBLE,
    "BigInt64": LONG,
    "BigUint64": ULONG,
}
_WORDS = {1: BYTE, 2: USHORT, 4: UINT, 8: ULONG}


@dataclass(eq=False)
class Buffer(ManagedValue):
    size: int
    birth: Cell
    unit: int = 0
    """The bytes in each cell. It is 0 until the first view is made."""
    cells: list[Cell] = field(default_factory=list)

    def divide_for(self, kind: Kind) -> None:
        if not self.unit:
            kind = kind if self.size % kind.type.size == 0 else BYTE
            self.unit, zero = kind.type.size, constant(0, kind)
            born = self.birth
            self.cells = [
                Cell(zero, born.epoch, born.start_up) for _ in range(self.size // self.unit)
            ]


@dataclass(eq=False)
class View(ManagedValue):
    """A typed array, or a `DataView` if it has no kind."""

    buffer: Buffer
    kind: Kind | None
    offset: int
    length: int

    def held_cells(self) -> Iterable[Cell]:
        return self.buffer.cells

    def element_cells(self, indices: range) -> list[Cell]:
        unit = self.buffer.unit
        if not self.kind or self.kind.type.size != unit or indices.stop > self.length:
            return []
        return [self.buffer.cells[self.offset // unit + index] for index in indices]


@dataclass(eq=False)
class _Partial(ManagedValue):
    """A cell of which this call has set some bytes. The rest are as an earlier call left them."""

    word: Scalar
    mask: int


def _mask(start: int, count: int) -> int:
    return (1 << 8 * count) - 1 << 8 * start


def _as_kind(flow: Flow, value: ManagedValue, kind: Kind, needed: int = -1) -> Scalar:
    def bits(number: ManagedValue) -> ManagedValue:
        if isinstance(number, _Partial):
            number = flow.refuse(KEPT.what) if needed & ~number.mask else number.word
        assert isinstance(number, Scalar)
        return number if number.kind is kind else reinterpret(number, kind, flow.at)

    result = flow.each(value, bits)
    assert isinstance(result, Scalar)
    return result


def _pieces(buffer: Buffer, offset: int, size: int) -> list[tuple[Cell, int, int, int]]:
    """Each cell of an access, with where the common bytes start in it and in the access."""
    unit = buffer.unit
    starts = range(offset - offset % unit, offset + size, unit)
    return [
        (
            buffer.cells[start // unit],
            max(offset - start, 0),
            max(start - offset, 0),
            min(start + unit, offset + size) - max(start, offset),
        )
        for start in starts
    ]


def _moved(word: Scalar, source: int, kind: Kind, target: int, count: int, flow: Flow) -> Scalar:
    """`count` bytes of a word, at another place in a word of zeros."""
    if source:
        word = arithmetic(">>", word, 8 * source, flow.at)
    if source + count < word.kind.type.size and count < kind.type.size:
        word = arithmetic("&", word, (1 << 8 * count) - 1, flow.at)
    word = convert(word, kind, flow.at)
    return arithmetic("<<", word, 8 * target, flow.at) if target else word


def load(flow: Flow, buffer: Buffer, offset: int, kind: Kind) -> Scalar:
    size = kind.type.size
    if size == buffer.unit and offset % size == 0:
        return _as_kind(flow, flow.read(buffer.cells[offset // size]), kind)
    total = None
    for cell, inside, outside, count in _pieces(buffer, offset, size):
        word = _as_kind(flow, flow.read(cell), _WORDS[buffer.unit], _mask(inside, count))
        piece = _moved(word, inside, _WORDS[size], outside, count, flow)
        total = piece if total is None else arithmetic("|", total, piece, flow.at)
    assert total
    return reinterpret(total, kind, flow.at)


def store(flow: Flow, buffer: Buffer, offset: int, value: Scalar) -> None:
    size, unit = value.kind.type.size, _WORDS[buffer.unit]
    if size == buffer.unit and offset % size == 0:
        flow.write(buffer.cells[offset // size], value)
        return
    word = flow.computed(reinterpret(value, _WORDS[size], flow.at))
    for cell, inside, outside, count in _pieces(buffer, offset, size):
        piece = _moved(word, outside, unit, inside, count, flow)
        if count < buffer.unit:
            held = flow.peek(cell)
            held = _Partial(constant(0, unit), 0) if held is KEPT else held
            flow.write(cell, flow.each(held, partial(_overlaid, flow, piece, _mask(inside, count))))
        else:
            flow.write(cell, piece)


def _overlaid(flow: Flow, piece: Scalar, mask: int, old: ManagedValue) -> ManagedValue:
    rest = arithmetic("&", _as_kind(flow, old, piece.kind, 0), ~mask, flow.at)
    word = flow.computed(arithmetic("|", rest, piece, flow.at))
    if isinstance(old, _Partial) and old.mask | mask != piece.kind.type.mask:
        return _Partial(word, old.mask | mask)
    return word


def byte_swapped(flow: Flow, value: Scalar) -> Scalar:
    size = value.kind.type.size
    word = flow.computed(reinterpret(value, _WORDS[size], flow.at))
    total = _moved(word, 0, word.kind, size - 1, 1, flow)
    for at in range(1, size):
        total = arithmetic("|", total, _moved(word, at, word.kind, size - 1 - at, 1, flow), flow.at)
    return reinterpret(total, value.kind, flow.at)
