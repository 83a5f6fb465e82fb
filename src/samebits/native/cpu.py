"""The processor as an instruction's translation sees it: registers, memory, faults and jumps.

Memory at a constant address is tracked like a register, so the stack and the arguments mostly
vanish from the result. An address that is not constant gets a *window*: the table, argument or
stretch of stack that it seems to point into. A store forgets only its window, and a check at run
time makes sure of the guess. If that check ever fails, the function is translated again with wider
windows, and at last with all of memory.
"""

from dataclasses import dataclass, field
from enum import Enum, IntEnum
from functools import reduce
from typing import NamedTuple

from samebits.bits.instructions import MODELS
from samebits.ir.operators import Operator as Op
from samebits.ir.statements import FaultKind
from samebits.ir.types import F80, I32, Type
from samebits.native import values
from samebits.native.addresses import bounds, likely_values, nearby_address
from samebits.native.memory import merged, overlap
from samebits.native.process import Process
from samebits.native.state import Bank, State
from samebits.native.values import FALSE, TRUE, Pieces, Value

_RED_ZONE = 256
"""Bytes below the stack pointer that a function may use: 128 on x86-64, and 224 on PowerPC."""
_USUAL_TABLE = range(-256, 4096)
"""Around its address, for a table that has no symbol to give its size."""


class Windows(IntEnum):
    """How much memory an address that is not constant is taken to reach."""

    TABLE = 0
    SECTION = 1
    EVERYTHING = 2


class Stop(Exception):
    """The instruction has no result, or cannot be translated. It matters only if it is reached."""

    def __init__(self, reason: str, kind: FaultKind = FaultKind.UNTRANSLATED) -> None:
        super().__init__(reason)
        self.reason, self.kind = reason, kind


class Position(NamedTuple):
    address: int
    step: int = 0
    """Which of the instruction's P-code operations is next, if it branches within itself."""
    then: int | None = None
    """Where to go after this instruction, if it is the delay slot of a branch."""


class Purpose(Enum):
    JUMP = "jump"
    CALL = "call"
    RETURN = "return"


@dataclass
class Transfer:
    """A jump. `following` is where control goes if the condition fails, or a call returns."""

    target: Position | Value
    following: Position
    condition: Value = TRUE
    purpose: Purpose = Purpose.JUMP


@dataclass
class Access:
    """A load into `value`, or a store of it."""

    is_store: bool
    address: Value
    value: Value
    windows: tuple[range, ...]
    at: int


@dataclass
class Check:
    condition: Value
    kind: FaultKind
    reason: str
    at: int


@dataclass
class HostCall:
    """A call that a Python function answers."""

    address: int
    arguments: list[Value]
    results: list[Value]
    at: int


Effect = Access | Check | HostCall


@dataclass
class Findings:
    """What the translation of one function has come across, in any of its blocks."""

    assumptions: dict[str, None] = field(default_factory=dict)
    """In the order of their finding."""
    globals_read: set[int] = field(default_factory=set)
    """Writable addresses that are read before they are written."""
    choices: dict[Value, set[int]] = field(default_factory=dict)
    """Words that a value is likely to be among. They only suggest targets for a jump."""


class Cpu:
    """`loads` has the pinned values of an earlier translation of this block, to be used again."""

    def __init__(
        self,
        process: Process,
        state: State,
        findings: Findings,
        *,
        loads: dict[tuple[int, Type], Value] | None = None,
        windows: Windows = Windows.TABLE,
        is_concrete: bool = False,
    ) -> None:
        self.process, self.architecture, self.state = process, process.architecture, state
        self.findings = findings
        self.effects: list[Effect] = []
        self.at = 0
        """The instruction being translated."""
        self._loads = {} if loads is None else loads
        self._guesses = windows
        self.is_concrete = is_concrete
        """Every value is a constant, because one row is being run."""

    def pointer(self, address: int) -> Value:
        return values.constant(address, self.architecture.pointer_type)

    def assume(self, assumption: str) -> None:
        self.findings.assumptions[assumption] = None

    def intrinsic(self, name: str, kind: Type, *operands: Value) -> Value:
        self.assume(MODELS[name].assumption)
        if all(each.is_constant for each in operands):
            return values.constant(MODELS[name].compute(*(each.word for each in operands)), kind)
        return values.intrinsic(name, kind, *operands)

    def require_constant(self, value: Value, what: str) -> int:
        if not value.is_constant:
            raise Stop(f"{what} is not known before the function runs")
        return value.word

    def fault_if(self, condition: Value, kind: FaultKind, reason: str) -> None:
        if condition is TRUE:
            raise Stop(reason, kind)
        if condition is not FALSE:
            self.effects.append(Check(self.stamped(condition), kind, reason, self.at))

    def stamped(self, value: Value) -> Value:
        """The value, with this instruction as the source of whatever in it is new."""
        pending = [value]
        while pending:
            if (each := pending.pop()).at is None and each.operands:
                each.at = self.at
                pending += each.operands
        return value

    def new_value(self, kind: Type) -> Value:
        """For the result of the effect that is about to be recorded."""
        key = len(self.effects), kind
        if key not in self._loads:
            self._loads[key] = values.pinned(kind)
        return self._loads[key]

    def read(self, bank: Bank, offset: int, size: int) -> Pieces:
        return self.state.banks[bank].read(offset, size)

    def write(self, bank: Bank, offset: int, pieces: Pieces) -> None:
        pieces = list(map(self.stamped, pieces))
        if bank is Bank.REGISTERS:
            self.state.write_register(offset, pieces)
        else:
            self.state.banks[bank].write(offset, pieces)

    def register(self, name: str) -> Pieces:
        return self.read(Bank.REGISTERS, *self.architecture.register(name))

    def get(self, name: str) -> Value:
        return values.whole(self.register(name))

    def set(self, name: str, value: Value | Pieces | int) -> None:
        """A value narrower than the register is extended with zeros."""
        offset, size = self.architecture.register(name)
        if isinstance(value, int):
            value = values.constant_pieces(value, size)
        elif isinstance(value, Value):
            value = [value if value.type.bits > 1 else values.as_byte(value)]
        self.write(
            Bank.REGISTERS, offset, value + values.constant_pieces(0, size - values.size_of(value))
        )

    def load(self, address: Value, kind: Type) -> Value:
        if address.is_constant and self._is_tracked(address.word, kind.size):
            pieces = self.read(Bank.MEMORY, address.word, kind.size)
            if kind is not F80 or len(pieces) == 1:
                return values.whole(pieces, kind)
            if all(piece.is_constant for piece in pieces):
                low, high = (values.whole(values.cut(pieces, *part)) for part in ((0, 8), (8, 2)))
                return values.constant(low.word | high.word << 64, F80)
        windows = self._windows(address, kind.size, is_store=False)
        # A table that the game fills as it starts holds only zeros here, which the user must know.
        self._note_read(nearby_address(address))
        value = self.new_value(kind)
        self.effects.append(Access(False, self.stamped(address), value, windows, self.at))
        if kind.is_integer and (places := likely_values(address, self.findings.choices)):
            self.findings.choices[value] = {self.process.word_at(at, kind.size) for at in places}
        return value

    def load_pieces(self, address: Value, size: int) -> Pieces:
        if address.is_constant and self._is_tracked(address.word, size):
            return self.read(Bank.MEMORY, address.word, size)
        if size <= 8 and size.bit_count() == 1:
            return [self.load(address, values.constant_pieces(0, size)[0].type)]
        # Vectors mostly hold 32-bit lanes.
        kind = I32 if size % I32.size == 0 else values.constant_pieces(0, 1)[0].type
        pieces = [self.load(address + at, kind) for at in range(0, size, kind.size)]
        return pieces if self.architecture.byte_order == "little" else pieces[::-1]

    def _is_tracked(self, address: int, size: int) -> bool:
        self._require_mapped(address, size, is_store=False)
        span = range(address, address + size)
        if self.process.is_fixed(span):
            return True
        for word in span[:: I32.size]:
            self._note_read(word)
        return self.state.knows(span)

    def _note_read(self, address: int) -> None:
        """Remember the address if it still holds what it did before the call."""
        byte = range(address, address + 1)
        is_written = self.state.banks[Bank.MEMORY].touching(byte) or not self.state.knows(byte)
        if not is_written and not self.process.is_fixed(byte):
            self.findings.globals_read.add(address)

    def store(self, address: Value, value: Value | Pieces) -> None:
        pieces = [value] if isinstance(value, Value) else value
        size = values.size_of(pieces)
        if pieces[0].type is F80 and pieces[0].is_constant:
            pieces = values.constant_pieces(pieces[0].word, size)
        windows = self._windows(address, size, is_store=True)
        if address.is_constant:
            span = range(address.word, address.word + size)
            for start, held in self.state.banks[Bank.MEMORY].touching(span):
                if held.type is F80 and span != range(start, start + F80.size):
                    self.state.forget(range(start, start + F80.size))
            self.write(Bank.MEMORY, address.word, pieces)
        else:
            for window in windows:
                self.state.forget(window)
        offset = 0
        for piece in pieces if self.architecture.byte_order == "little" else pieces[::-1]:
            place, piece = self.stamped(address + offset), self.stamped(values.without_cast(piece))
            exact = (range(place.word, place.word + piece.type.size),)
            self.effects.append(
                Access(True, place, piece, exact if place.is_constant else windows, self.at)
            )
            offset += piece.type.size

    def _require_mapped(self, address: int, size: int, *, is_store: bool) -> None:
        span = range(address, address + size)
        if not self.process.memory.holds(address, size, writing=is_store) or (
            is_store and self.process.is_fixed(span)
        ):
            verb = "writes" if is_store else "reads"
            raise Stop(f"it {verb} {self.process.describe_bad(span)}", FaultKind.ADDRESS)
        if self.process.is_unrelocated(span):
            raise Stop(f"we could not link the bytes at {self.process.describe(address)}")

    def _windows(self, address: Value, size: int, *, is_store: bool) -> tuple[range, ...]:
        """The memory that an access can touch, made sure of by a check if need be."""
        if address.is_constant:
            self._require_mapped(address.word, size, is_store=is_store)
        memory, possible = self.process.memory, bounds(address)
        certain = range(possible.start, possible.stop - 1 + size)
        if memory.holds(certain.start, certain.stop - certain.start, writing=is_store):
            return (certain,)
        is_guessed = self._guesses is not Windows.EVERYTHING
        guess = self._window_around(nearby_address(address)) if is_guessed else None
        if guess and len(guess) >= size and memory.holds(guess.start, len(guess), writing=is_store):
            windows: tuple[range, ...] = (guess,)
        else:
            windows = merged(r.span for r in memory.regions if r.is_writable or not is_store)
            windows = tuple(window for window in windows if len(window) >= size)
        outside = (values.apply(Op.UGT, address - w.start, len(w) - size) for w in windows)
        reason = "an address leaves the memory that it should point into"
        self.fault_if(reduce(Value.__and__, outside), FaultKind.ADDRESS, reason)
        for span in self.process.unrelocated:
            if not is_store and any(overlap(span, window) for window in windows):
                touches = values.apply(
                    Op.ULT, address - (span.start - size + 1), len(span) + size - 1
                )
                self.fault_if(
                    touches, FaultKind.UNTRANSLATED, "it reads bytes that we could not link"
                )
        return windows

    def _window_around(self, address: int) -> range | None:
        memory, stack = self.process.memory, self.process.stack
        if address not in stack:
            region = memory.region_at(address)
            holders = [table for table in memory.tables if address in table]
            section = min(holders, key=len) if holders else region.span if region else None
            if not section or not holders or self._guesses is Windows.SECTION:
                return section
            usual = range(address + _USUAL_TABLE.start, address + _USUAL_TABLE.stop)
            table = self.process.symbol_span(address) or usual
            return range(max(table.start, section.start), min(table.stop, section.stop))
        # Saved registers and return addresses fence a frame's arrays in.
        stack_pointer = self.get(self.architecture.stack_pointer)
        low, high = stack.start, stack.stop
        if stack_pointer.is_constant:
            low = max(low, stack_pointer.word - _RED_ZONE)
        size = self.architecture.pointer_type.size
        for start in {at for at, _ in self.state.banks[Bank.MEMORY].touching(range(low, high))}:
            if start % size or not self.state.knows(range(start, start + size)):
                continue
            held = values.whole(self.read(Bank.MEMORY, start, size))
            if held.is_constant and self.process.is_address(held.word):
                if start + size <= address:
                    low = max(low, start + size)
                elif start > address:
                    high = min(high, start)
        return range(low, high)

    def leave_frame(self) -> None:
        """After a return, what lay below the stack pointer is of no more use."""
        stack_pointer = self.get(self.architecture.stack_pointer)
        if stack_pointer.is_constant and stack_pointer.word in self.process.stack:
            self.state.forget(range(self.process.stack.start, stack_pointer.word))
