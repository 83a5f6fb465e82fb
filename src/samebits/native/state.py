"""What is known at one point of the code: the value in each register and each byte of memory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from samebits.ir.operators import Operator as Op
from samebits.ir.types import F80, I32, I64, INTEGER_OF_SIZE, Type
from samebits.native import values
from samebits.native.addresses import nearby_address
from samebits.native.architectures import ByteOrder
from samebits.native.memory import merged, overlap
from samebits.native.values import Pieces, Value


class Bank(Enum):
    REGISTERS = "registers"
    """At the offsets that the processor's P-code uses."""
    FLOATS = "floats"
    """Float registers that only our own tables touch."""
    TEMPORARIES = "temporaries"
    """P-code's own, which last for one instruction."""
    MEMORY = "memory"


class Control(NamedTuple):
    """The settings that change what an instruction means. They must not depend on the inputs."""

    float_word: int = 0
    """MXCSR, FPCR, FCSR or FPSCR."""
    x87_word: int = 0
    x87_top: int = 0
    x87_occupied: int = 0
    """A bit for each x87 register that holds a value."""


@dataclass
class Cells:
    """Values at byte offsets, which never overlap. `initial` gives the bytes that none covers."""

    order: ByteOrder
    initial: Callable[[int, int], bytes] = lambda _, size: bytes(size)
    held: dict[int, Value] = field(default_factory=dict)

    def copy(self) -> "Cells":
        return Cells(self.order, self.initial, dict(self.held))

    def touching(self, span: range) -> list[tuple[int, Value]]:
        """The cells that have a byte in the span, in order."""
        starts: Iterable[int] = range(span.start - F80.size + 1, span.stop)
        if span.stop - span.start > len(self.held):
            starts = sorted(self.held)
        held = self.held
        found = ((start, held[start]) for start in starts if start in held)
        return [(at, v) for at, v in found if at < span.stop and span.start < at + v.type.size]

    def read(self, offset: int, size: int) -> Pieces:
        if (exact := self.held.get(offset)) and exact.type.size == size:
            return [exact]
        runs, at, end = [], offset, offset + size
        for start, value in self.touching(range(offset, end)):
            if start > at:
                runs.append(self._untouched(at, start - at))
            first, at = max(start, offset), min(start + value.type.size, end)
            runs.append(self._part(value, first - start, at - first))
        if at < end:
            runs.append(self._untouched(at, end - at))
        return [piece for run in (runs if self.order == "little" else runs[::-1]) for piece in run]

    def _untouched(self, offset: int, size: int) -> Pieces:
        return values.constant_pieces(int.from_bytes(self.initial(offset, size), self.order), size)

    def _part(self, value: Value, offset: int, size: int) -> Pieces:
        if self.order == "big":
            offset = value.type.size - offset - size
        return values.cut([value], offset, size)

    def write(self, offset: int, pieces: Pieces) -> None:
        self.clear(range(offset, offset + values.size_of(pieces)))
        for piece in pieces if self.order == "little" else pieces[::-1]:
            self.held[offset] = values.without_cast(piece)
            offset += piece.type.size

    def clear(self, span: range) -> None:
        """Drop what is in the span. A cell that reaches outside it keeps the rest of its bytes."""
        for start, value in self.touching(span):
            del self.held[start]
            before, after = span.start - start, start + value.type.size - span.stop
            if before > 0:
                self.write(start, self._part(value, 0, before))
            if after > 0:
                self.write(span.stop, self._part(value, span.stop - start, after))


@dataclass
class State:
    banks: dict[Bank, Cells]
    control: Control
    unknown: tuple[range, ...] = ()
    """Memory that has to be loaded at run time wherever no cell covers it."""

    def copy(self) -> "State":
        banks = {bank: cells.copy() for bank, cells in self.banks.items()}
        return State(banks, self.control, self.unknown)

    def forget(self, span: range) -> None:
        """Stop tracking some memory. That is always sound, since every store is also made."""
        memory = self.banks[Bank.MEMORY]
        spans = [span]
        for start, value in memory.touching(span):
            del memory.held[start]
            spans.append(range(start, start + value.type.size))
        self.unknown = merged((*self.unknown, *spans))

    def knows(self, span: range) -> bool:
        """Whether these bytes of memory can be had without a load."""
        cells = self.banks[Bank.MEMORY].touching(span)
        if any(v.type is F80 and span != range(at, at + F80.size) for at, v in cells):
            return False
        if not any(overlap(span, each) for each in self.unknown):
            return True
        covered = merged(range(start, start + value.type.size) for start, value in cells)
        return any(each.start <= span.start and span.stop <= each.stop for each in covered)

    def write_register(self, offset: int, pieces: Pieces) -> None:
        """A 32-bit result in a 64-bit register is kept as two halves, so it stays 32 bits wide."""
        if len(pieces) == 1 and (value := pieces[0]).type is I64:
            is_extended = value.op is Op.ZEXT and value.operands[0].type.bits <= I32.bits
            if is_extended or (value.is_constant and value.word <= I32.mask):
                pieces = [values.resize(value, I32), values.constant(0, I32)]
        self.banks[Bank.REGISTERS].write(offset, pieces)


class Phi(NamedTuple):
    """A place whose value depends on the way by which a block was reached."""

    bank: Bank
    offset: int
    type: Type

    def read(self, state: State) -> Value:
        return values.whole(state.banks[self.bank].read(self.offset, self.type.size), self.type)


@dataclass
class Confluence:
    """The meeting of several paths at the start of one block.

    Where the paths hold the same value it is kept, and elsewhere a new pinned value stands for
    whichever arrives. Bytes that differed once count as differing from then on, which is why going
    round a loop until nothing changes comes to an end.
    """

    phis: dict[Phi, Value] = field(default_factory=dict)
    _varying: dict[Bank, list[range]] = field(default_factory=dict)
    _made: dict[Phi, Value] = field(default_factory=dict)
    _unknown: tuple[range, ...] = ()

    def meet(self, states: Sequence[State]) -> State:
        met = states[0].copy()
        met.unknown = merged(
            span for each in (self._unknown, *(s.unknown for s in states)) for span in each
        )
        self.phis = {}
        for bank, cells in met.banks.items():
            sides = [state.banks[bank] for state in states]
            for span in self._differing(bank, sides):
                if bank is Bank.MEMORY and not self._can_track(span, states):
                    met.forget(span)
                    continue
                for phi in _layout(bank, span, sides):
                    cells.write(phi.offset, [self._value(phi, states)])
                    if phi in self._made:
                        self.phis[phi] = self._made[phi]
        self._unknown = met.unknown
        return met

    def _differing(self, bank: Bank, sides: list[Cells]) -> list[range]:
        spans = self._varying.setdefault(bank, [])
        changed = {item for side in sides[1:] for item in sides[0].held.items() ^ side.held.items()}
        for start, value in changed:
            span = range(start, start + value.type.size)
            if bank is Bank.MEMORY or not _all_agree(span, sides):
                spans.append(span)
        # A value that is not constant stays whole, even if only some of its bytes differ.
        for side in sides:
            cells = [cell for span in spans for cell in side.touching(span)]
            spans += {range(at, at + v.type.size) for at, v in cells if not v.is_constant}
        spans[:] = _joined_where_overlapping(spans)
        return spans

    def _can_track(self, span: range, states: Sequence[State]) -> bool:
        if len(span) == F80.size:
            held = (state.banks[Bank.MEMORY].held.get(span.start) for state in states)
            return all(value and value.type is F80 for value in held)
        return all(state.knows(span) for state in states)

    def _value(self, phi: Phi, states: Sequence[State]) -> Value:
        arriving = [phi.read(state) for state in states]
        if phi not in self._made and phi.bank is Bank.MEMORY and len(set(arriving)) == 1:
            return arriving[0]
        if phi not in self._made:
            made = self._made[phi] = values.pinned(phi.type)
            if not phi.type.is_float:
                made.word = next(filter(None, map(nearby_address, arriving)), 0)
        return self._made[phi]


def _all_agree(span: range, sides: list[Cells]) -> bool:
    """Whether the bytes are the same, though they are laid out in different cells."""
    if len(span) not in INTEGER_OF_SIZE:
        return False
    return len({values.whole(side.read(span.start, len(span))) for side in sides}) == 1


def _joined_where_overlapping(spans: list[range]) -> list[range]:
    """Unlike `merged`, this keeps neighbours apart: they are different registers or lanes."""
    joined: list[range] = []
    for span in sorted(spans, key=lambda span: span.start):
        if joined and span.start < joined[-1].stop:
            joined[-1] = range(joined[-1].start, max(span.stop, joined[-1].stop))
        else:
            joined.append(span)
    return joined


def _layout(bank: Bank, span: range, sides: list[Cells]) -> list[Phi]:
    """One float if some path has a float there, and otherwise the fewest integers."""
    for side in sides:
        value = side.held.get(span.start)
        if value and value.type.is_float and value.type.size == len(span):
            return [Phi(bank, span.start, value.type)]
    phis, offset = [], span.start
    for piece in values.constant_pieces(0, len(span)):
        phis.append(Phi(bank, offset, piece.type))
        offset += piece.type.size
    return phis
