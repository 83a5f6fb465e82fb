"""Following words through one function, to see what each load, store, call and constant is for.

lcc keeps every pointer that it uses twice in a temporary, and reuses its temporaries freely. So
the frame's slots are tracked along each path, to a fixed point. The result guides a reader and
proves nothing: a store through an unknown pointer is assumed to leave the frame alone.
"""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Literal, NamedTuple

from samebits.decompile.layouts import DataType, Pointer
from samebits.qvm.analysis.locations import Location, locate
from samebits.qvm.analysis.names import Names
from samebits.qvm.analysis.values import (
    FRAME,
    INTEGER,
    NUMBER,
    UNKNOWN,
    AbstractValue,
    add,
    found_at,
    merge,
    pointer_to,
    scaled,
    subtract,
)
from samebits.qvm.flow import BytecodeBlock, BytecodeFunction
from samebits.qvm.image import Image
from samebits.qvm.opcodes import FIRST_ARGUMENT, LOAD_BYTES, STACK_EFFECT, STORE_BYTES, Op

# Both limits are well above what compiled code needs, and keep the cost linear on any other.
MOST_TRACKED_SLOTS = 128
_STEPS_A_BLOCK = 24
AccessKind = Literal["read", "write", "address"]


class Access(NamedTuple):
    """A use of memory outside the frame. "address" is one that is passed on, and has size 0."""

    instruction: int
    kind: AccessKind
    size: int
    address: AbstractValue
    location: Location | None


class Use(NamedTuple):
    """The instruction that takes a word from the stack, and where its other operand came from."""

    consumer: int
    other: int | None = None


@dataclass
class Facts:
    accesses: dict[tuple[int, AccessKind], Access] = field(default_factory=dict)
    uses: dict[int, Use] = field(default_factory=dict)
    """By the instruction that produced the word."""
    addresses: set[int] = field(default_factory=set)
    """The instructions whose word is used directly as an address."""


_Slots = dict[int, AbstractValue]
_Operand = tuple[AbstractValue, int]
"""A word on the operand stack, and the instruction that produced it."""

_NO_OPERAND: _Operand = (UNKNOWN, -1)
_EFFECTS = [STACK_EFFECT[op] for op in Op]
_LOADS: Mapping[int, int] = {int(op): size for op, size in LOAD_BYTES.items()}
_STORES: Mapping[int, int] = {int(op): size for op, size in STORE_BYTES.items()}
# Plain integers, because looking up an enum's member costs more than most steps here.
_LOCAL, _CONST = int(Op.LOCAL), int(Op.CONST)


def trace(image: Image, function: BytecodeFunction, names: Names) -> Facts:
    tracer = _Tracer(image, names)
    settled = _settle(tracer, function)
    for start, block in function.blocks.items():
        if start not in settled:
            tracer.run(block, {})
    return tracer.facts


def _settle(tracer: "_Tracer", function: BytecodeFunction) -> Container[int]:
    """Run blocks until their slots stop changing. Returns those reached, or none if it gave up."""
    states = {function.entry: _parameter_slots(function, tracer.names)}
    pending = [function.entry]
    waiting = {function.entry}
    allowance = _STEPS_A_BLOCK * len(function.blocks)
    while pending:
        waiting.remove(start := heappop(pending))
        block = function.blocks[start]
        if (allowance := allowance - 1 - len(block.successors)) < 0:
            return ()
        slots = tracer.run(block, dict(states[start]))
        for successor in filter(function.blocks.__contains__, block.successors):
            known = states.get(successor)
            states[successor] = slots if known is None else _merge_slots(known, slots, tracer.names)
            if states[successor] != known and successor not in waiting:
                waiting.add(successor)
                heappush(pending, successor)
    return states


def _parameter_slots(function: BytecodeFunction, names: Names) -> _Slots:
    named = names.functions.get(function.entry)
    first = function.frame_size + FIRST_ARGUMENT
    return {
        first + 4 * position: _value_of(parameter.type, parameter.name)
        for position, parameter in enumerate(named.parameters if named else ())
    }


def _value_of(declared: DataType | None, label: str) -> AbstractValue:
    if isinstance(declared, Pointer):
        return pointer_to(declared.target, label)
    return UNKNOWN if declared is None else INTEGER


def _merge_slots(old: _Slots, new: _Slots, names: Names) -> _Slots:
    if old == new:
        return old
    merged = ((slot, merge(value, new[slot], names)) for slot, value in old.items() if slot in new)
    return {slot: value for slot, value in merged if value}


class _Tracer:
    """Runs blocks on values. A block's last run has the final state, and its facts stay."""

    def __init__(self, image: Image, names: Names) -> None:
        self.image, self.names = image, names
        self.facts = Facts()
        self.slots: _Slots = {}

    def run(self, block: BytecodeBlock, slots: _Slots) -> _Slots:
        self.slots = slots
        ops, operands, uses = self.image.ops, self.image.operands, self.facts.uses
        stack: list[_Operand] = []
        for index in range(block.start, block.end):
            op = ops[index]
            if op == _LOCAL:
                stack.append((AbstractValue(FRAME, operands[index]), index))
                continue
            if op == _CONST:
                stack.append((AbstractValue(NUMBER, operands[index]), index))
                continue
            popped, pushed = _EFFECTS[op]
            top = stack.pop() if popped and stack else _NO_OPERAND
            if popped == 2:
                under = stack.pop() if stack else _NO_OPERAND
                uses[top[1]], uses[under[1]] = Use(index, under[1]), Use(index, top[1])
                result = self._binary(index, op, under, top[0], top[1])
            else:
                uses[top[1]] = Use(index)
                result = self._unary(index, op, top)
            if pushed:
                stack.append((result, index))
        return slots

    def _unary(self, index: int, op: int, operand: _Operand) -> AbstractValue:
        value = operand[0]
        if size := _LOADS.get(op):
            if value.base is FRAME:
                found = None if value.strides else self.slots.get(value.offset)
                return (found or UNKNOWN) if size == 4 else INTEGER
            location = self._access(index, "read", size, operand)
            if size < 4:
                return INTEGER
            return _value_of(location.type, location.text) if location else found_at(value)
        if op == Op.CALL:
            callee = None if value.constant is None else self.names.functions.get(value.offset)
            return _value_of(callee.returns, f"{callee.name}()") if callee else UNKNOWN
        if op in (Op.ARG, Op.LEAVE):
            self._pass_on(index, value)
        return INTEGER

    def _binary(
        self, index: int, op: int, under: _Operand, top: AbstractValue, source: int
    ) -> AbstractValue:
        if size := _STORES.get(op):
            self._store(index, size, under, top)
        elif op == Op.ADD:
            return add(under[0], top)
        elif op == Op.SUB:
            return subtract(under[0], top)
        elif op == Op.LSH:
            return scaled(None if top.constant is None else 1 << (top.offset & 31))
        elif op in (Op.MULI, Op.MULU):
            return scaled(top.constant or under[0].constant)
        elif op == Op.BLOCK_COPY:
            size = max(self.image.operands[index], 1)
            if top.base is not FRAME:
                self._access(index, "read", size, (top, source))
            self._store(index, size, under, UNKNOWN)
        return INTEGER

    def _store(self, index: int, size: int, destination: _Operand, value: AbstractValue) -> None:
        address = destination[0]
        if address.base is not FRAME:
            self._access(index, "write", size, destination)
            self._pass_on(index, value)
        elif size != 4:
            for slot in [slot for slot in self.slots if -4 < slot - address.offset < size]:
                del self.slots[slot]
        elif value is UNKNOWN or address.strides or len(self.slots) >= MOST_TRACKED_SLOTS:
            self.slots.pop(address.offset, None)
        else:
            self.slots[address.offset] = value

    def _pass_on(self, index: int, value: AbstractValue) -> None:
        """Whoever receives an address may read or write through it."""
        self.facts.accesses.pop((index, "address"), None)
        if value.base is FRAME:
            self.slots.pop(value.offset, None)
        elif value.offset:
            location = locate(value, 0, self.names)
            self.facts.accesses[index, "address"] = Access(index, "address", 0, value, location)

    def _access(self, index: int, kind: AccessKind, size: int, at: _Operand) -> Location | None:
        address, source = at
        location = locate(address, size, self.names)
        self.facts.accesses[index, kind] = Access(index, kind, size, address, location)
        self.facts.addresses.add(source)
        return location
