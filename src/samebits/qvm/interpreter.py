"""The reference interpreter: the specification that the JIT, lifter and prover are tested against.

Frames are real: arguments and locals are ordinary memory below the stack pointer. Return positions
are kept outside memory, because engines disagree about them and no program may rely on them.
"""

import struct
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from samebits.qvm.arithmetic import Arithmetic
from samebits.qvm.faults import (
    BYTES_PER_INSTRUCTION,
    CALL_DEPTH_LIMIT,
    DEFAULT_BUDGET,
    RAISE_BUDGET,
    Fault,
)
from samebits.qvm.image import STACK_RESERVE, Image
from samebits.qvm.memory import Memory
from samebits.qvm.observer import Handling
from samebits.qvm.opcodes import FIRST_ARGUMENT, LOAD_BYTES, STORE_BYTES, WORD_MASK, Op, signed
from samebits.qvm.profiles import Profile
from samebits.qvm.trap_tables import trap_number
from samebits.qvm.traps import MOST_ARGUMENTS, HostTraps, TrapHost

Handler = Callable[[int], object]
"""Executes one opcode, given the instruction's operand."""

_DROP = bytes([Op.POP])
_OPERAND_STACK_LIMIT = 65_536
"""Far more than any engine's. It only keeps a runaway loop from filling our memory."""
_STEPS_BETWEEN_CHECKS = 4096
"""The limits are looked at between runs of this many steps, to keep each step short."""
_MEMORY_TRAPS = frozenset(map(trap_number, (100, 101, 102)))


class StackFrame(NamedTuple):
    call: int
    """The CALL that made it."""
    callee: int


class QvmInterpreter:
    def __init__(self, image: Image, profile: Profile, budget: int = DEFAULT_BUDGET) -> None:
        self.image = image
        self.profile = profile
        self.budget = budget
        self.memory = Memory(image, profile)
        self.observers = self.memory.observers
        self.stand_ins: dict[int, Callable[[], int] | None] = {}
        """By call target: what supplies the result, or None if the call is only recorded."""
        self.visited = bytearray(len(image.ops))
        """1 for each instruction that any run has executed."""
        self.edges: dict[str, int] = {}
        """The profile rules that decided something, each with the first instruction to need it."""
        self.traps = TrapHost(image.module, profile, self.memory, on_edge=self._note_trap_edge)
        self.host: HostTraps | None = None

        self.next: int | None = None
        """The instruction to execute, or None once the outermost function has returned."""
        self.instruction = 0
        """The instruction being executed, or the last one."""
        self.stack_pointer = 0
        self.stack_floor = 0
        self.stack: list[int] = []
        self.frames: list[StackFrame] = []
        self.executed = 0
        self.returned: int | None = None
        self.running = False
        self._pausing = False
        self._bytes_moved = 0
        self._handlers = self._build_handlers()

    def reset(self) -> None:
        """Back to the image as loaded."""
        self.memory.reset()
        self.traps.calls.clear()
        self.traps.printed.clear()
        self.next = None

    def start(self, instruction: int, stack_pointer: int, stack: tuple[int, ...] = ()) -> None:
        self.next = self.instruction = instruction
        self.stack_pointer = stack_pointer
        self.stack_floor = self.image.stack_floor(self.profile)
        if stack_pointer < self.stack_floor:  # A frame that the user put elsewhere.
            self.stack_floor = max(stack_pointer - STACK_RESERVE, 0)
        self.stack[:] = stack
        self.frames.clear()
        self.edges.clear()
        self.executed = self._bytes_moved = 0
        self.returned = None

    def run(self, until: int | None = None) -> None:
        """Execute until the function returns, `until` is next, or an observer pauses."""
        self.running, self._pausing = True, False
        try:
            if self.executed and self.next == until:  # Resuming from this very stop.
                self._step(1, None)
            while not self._pausing and self.next is not None and self.next != until:
                if self.executed >= self.budget:
                    raise Fault(
                        f"the budget of {self.budget:,} instructions is spent",
                        hint=RAISE_BUDGET,
                    )
                if len(self.stack) > _OPERAND_STACK_LIMIT:
                    raise Fault("operand stack overflow")
                self._step(min(_STEPS_BETWEEN_CHECKS, self.budget - self.executed), until)
        except Fault as fault:
            self.next = None
            raise Fault(
                fault.reason,
                instruction=self.instruction,
                call_stack=self.call_stack(),
                hint=fault.hint,
                kind=fault.kind,
            ) from fault.__cause__
        finally:
            self.running = False

    def pause(self) -> None:
        """Stop after the current instruction."""
        self._pausing = True

    def _step(self, count: int, until: int | None) -> None:
        ops, operands = self.image.ops, self.image.operands
        handlers, visited = self._handlers, self.visited
        try:
            for _ in range(count):
                index = self.next
                if index is None or index == until or self._pausing:
                    break
                visited[index] = 1
                self.instruction = index
                self.next = index + 1
                self.executed += 1
                handlers[ops[index]](operands[index])
        except IndexError:
            at_end = index == len(ops)
            raise Fault(
                "ran past the last instruction" if at_end else "operand stack underflow"
            ) from None

    def call_stack(self) -> list[int]:
        outermost = self.frames[0].call if self.frames else self.instruction
        return [self.image.function_range(outermost).start, *(f.callee for f in self.frames)]

    def local_offset(self, address: int) -> int | None:
        """Where an address lies in the running function's frame, if it does."""
        frame_size = self.image.operands[self.image.function_range(self.instruction).start]
        offset = address - self.stack_pointer
        return offset if 0 <= offset < frame_size else None

    def call_arguments(self, count: int | None = None) -> tuple[int, ...]:
        """The words that the CALL being executed passes. Observers do not see this read."""
        if count is None:
            count = self.image.argument_count(self.instruction)
        address = (self.stack_pointer + FIRST_ARGUMENT) & self.memory.mask
        content = self.memory.buffer[address : address + 4 * count]
        return struct.unpack(f"<{count}I", content.ljust(4 * count, b"\0"))

    def wrap_handlers(self, wrap: Callable[[Op, Handler], Handler]) -> None:
        """For an observer that must see every instruction, which the hooks would make slow."""
        self._handlers = [wrap(op, self._handlers[op]) for op in Op]

    def _note_edge(self, rule: str) -> None:
        self.edges.setdefault(rule, self.instruction)

    def _note_trap_edge(self, rule: str) -> None:
        if rule != "memset_returns" or self.result_is_used():
            self._note_edge(rule)

    def _build_handlers(self) -> list[Handler]:
        arithmetic = Arithmetic(self.profile, self._note_edge)
        push, pop = self.stack.append, self.stack.pop
        handlers: dict[Op, Handler] = {
            **{op: partial(self._idle, op) for op in (Op.UNDEF, Op.IGNORE, Op.BREAK)},
            Op.ENTER: self._enter,
            Op.LEAVE: self._leave,
            Op.CALL: self._call,
            Op.PUSH: lambda _: push(self.profile.void_word),
            Op.POP: lambda _: pop(),
            Op.CONST: lambda value: push(value & WORD_MASK),
            Op.LOCAL: lambda offset: push((self.stack_pointer + offset) & WORD_MASK),
            Op.JUMP: self._jump,
            Op.ARG: self._argument,
            Op.BLOCK_COPY: self._block_copy,
            **{op: partial(self._load, width) for op, width in LOAD_BYTES.items()},
            **{op: partial(self._store, width) for op, width in STORE_BYTES.items()},
            **{op: partial(self._unary, apply) for op, apply in arithmetic.unary.items()},
            **{op: partial(self._binary, op, apply) for op, apply in arithmetic.binary.items()},
            **{op: partial(self._branch, op, holds) for op, holds in arithmetic.branch.items()},
        }
        return [handlers[op] for op in Op]

    def _idle(self, op: Op, _: int) -> None:
        self._note_edge("faulting_opcodes")
        if op in self.profile.faulting_opcodes:
            raise Fault(f"{self.profile.name} refuses {op.name}")

    def _unary(self, apply: Callable[[int], int], _: int) -> None:
        self.stack[-1] = apply(self.stack[-1])

    def _binary(self, op: Op, apply: Callable[[int, int], int], _: int) -> None:
        b, a = self.stack.pop(), self.stack[-1]
        self.stack[-1] = result = apply(a, b)
        for observer in self.observers:
            observer.computed(op, a, b, result)

    def _branch(self, op: Op, holds: Callable[[int, int], bool], target: int) -> None:
        b, a = self.stack.pop(), self.stack.pop()
        taken = holds(a, b)
        for observer in self.observers:
            observer.branched(op, a, b, taken)
        if taken:
            self._go_to(target)

    def _jump(self, _: int) -> None:
        target = signed(self.stack.pop())
        self._go_to(target)
        for observer in self.observers:
            observer.jumped(target)

    def _go_to(self, target: int) -> None:
        if not 0 <= target < len(self.visited):
            raise Fault(f"a jump to {target}, outside the code,")
        self.next = target

    def _masked(self, address: int) -> int:
        if address > self.memory.mask:
            self._note_edge("beyond_mask")
            if self.profile.beyond_mask == "fault":
                raise Fault(f"{self.profile.name} refuses address {address}, beyond memory,")
        return address & self.memory.mask

    def _load(self, width: int, _: int) -> None:
        content = self.memory.read(self._masked(self.stack[-1]), width)
        self.stack[-1] = int.from_bytes(content, "little")

    def _store(self, width: int, _: int) -> None:
        content = self.stack.pop().to_bytes(4, "little")[:width]
        self.memory.write(self._masked(self.stack.pop()), content)

    def _argument(self, offset: int) -> None:
        content = self.stack.pop().to_bytes(4, "little")
        self.memory.write((self.stack_pointer + offset) & self.memory.mask, content)

    def _block_copy(self, length: int) -> None:
        source, destination = self.stack.pop(), self.stack.pop()
        length &= WORD_MASK
        memory = self.memory
        if max(source, destination) + length >= memory.size:
            self._note_edge("copy_bounds")
            if self.profile.copy_bounds == "fault":
                raise Fault(f"{self.profile.name} refuses a BLOCK_COPY to the top of memory")
            source, destination = source & memory.mask, destination & memory.mask
            length = min(length, memory.size - max(source, destination))
        self._charge(length)
        if length % 4 or source < destination < source + length:
            self._note_edge("copy_unit")
            if self.profile.copy_unit == "words":
                for offset in range(0, length - 3, 4):
                    memory.copy(destination + offset, source + offset, 4)
                return
        memory.copy(destination, source, length)

    def _charge(self, length: int) -> None:
        """One instruction can fill all of memory, so counting instructions would not end a loop."""
        self._bytes_moved += length
        if self._bytes_moved > BYTES_PER_INSTRUCTION * self.budget + 4 * self.memory.size:
            raise Fault("the budget is spent on filling and copying memory", hint=RAISE_BUDGET)

    def _enter(self, size: int) -> None:
        self.stack_pointer -= size
        if not self.stack_floor <= self.stack_pointer <= self.memory.size:
            raise Fault("stack overflow")

    def _leave(self, size: int) -> None:
        for observer in self.observers:
            observer.leaving(self.stack_pointer, size)
        self.stack_pointer += size
        word = None if self.image.ops[self.instruction - 1] == Op.PUSH else self.stack[-1]
        if not self.frames:
            self.next, self.returned = None, word
            return
        call, callee = self.frames.pop()
        self.next = call + 1
        if word is None and self.result_is_used():
            self._note_edge("void_word")
        for observer in self.observers:
            observer.returned(callee, word)

    def result_is_used(self) -> bool:
        """Whether the caller, about to continue, keeps the word that a call left."""
        return self.next is not None and self.image.ops[self.next : self.next + 1] != _DROP

    def _call(self, _: int) -> None:
        target = signed(self.stack.pop())
        handling: Handling = "evaluated"
        if target in self.stand_ins:
            handling = "supplied" if self.stand_ins[target] else "recorded"
        for observer in self.observers:
            observer.calling(target, handling)
        if handling == "evaluated" and target >= 0:
            self._push_frame(target)
            return
        word = self._answer(target)
        self.stack.append(word or 0)
        for observer in self.observers:
            observer.returned(target, word)

    def _push_frame(self, callee: int) -> None:
        if callee >= len(self.visited) or self.image.ops[callee] != Op.ENTER:
            raise Fault(f"a call to {callee}, which does not start a function,")
        if len(self.frames) >= CALL_DEPTH_LIMIT:
            raise Fault("stack overflow")
        self.frames.append(StackFrame(self.instruction, callee))
        self.next = callee

    def _answer(self, target: int) -> int | None:
        """The result of a call that runs no bytecode."""
        arguments = self.call_arguments(MOST_ARGUMENTS)
        if target not in self.stand_ins:
            place = self.stack_pointer + FIRST_ARGUMENT
            if self.host and (word := self.host(trap_number(target), place)) is not None:
                return word
            word = self.traps.call(trap_number(target), arguments)
            if target in _MEMORY_TRAPS:
                self._charge(arguments[2])
            return word
        if target < 0:
            self.traps.list_call(trap_number(target), arguments)
        stand_in = self.stand_ins[target]
        return stand_in() if stand_in else None
