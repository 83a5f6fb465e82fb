"""One memory that compiled code runs on, for one thread, and Python's side of its requests."""

import ctypes
import struct
from collections.abc import Mapping, Sequence

import numpy as np

from samebits.qvm.faults import RAISE_BUDGET, Fault
from samebits.qvm.image import STACK_RESERVE, Image
from samebits.qvm.jit.program import program_for
from samebits.qvm.jit.target import (
    PAGE_BITS,
    REGION_BITS,
    REGION_MARKS,
    Callback,
    Context,
    NativeHost,
    NativeTrap,
    Request,
    Stop,
    Target,
)
from samebits.qvm.memory import Memory
from samebits.qvm.opcodes import FIRST_ARGUMENT, WORD_MASK, Op, signed
from samebits.qvm.profiles import Profile
from samebits.qvm.trap_tables import trap_names, trap_number
from samebits.qvm.traps import TrapHost

LARGEST_BUDGET = 1 << 55
_Entry = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 5)
_TRAP_WORDS = 7
"""The arguments that Python is given for a trap. A trace has the most."""
_PAGES_IN_REGION = 1 << (REGION_BITS - PAGE_BITS)
_REASONS = {
    Stop.STACK_OVERFLOW: "stack overflow",
    Stop.DIVIDE_BY_ZERO: "divide fault: integer division by zero",
    Stop.DIVIDE_OVERFLOW: "divide fault: -2147483648 divided by -1",
    Stop.BEYOND_MEMORY: "{profile} refuses address {word}, beyond memory,",
    Stop.COPY_AT_TOP: "{profile} refuses a BLOCK_COPY to the top of memory",
    Stop.MOVED_TOO_MUCH: "the budget is spent on filling and copying memory",
    Stop.BAD_JUMP: "a jump to {number}, outside the code,",
    Stop.BAD_CALL: "a call to {number}, which does not start a function,",
    Stop.BAD_POINTER: "a trap was given the unusable pointer {word}",
}


class Unsupported(Fault):
    """Code that no compiler emits, such as a jump into another function. Use the interpreter."""


class NativeMachine:
    """`supplied` gives traps fixed results by call target, and `native` serves them by number."""

    def __init__(
        self,
        image: Image,
        profile: Profile,
        *,
        lists_traps: bool = False,
        marks_pages: bool = True,
        supplied: Mapping[int, int] | None = None,
        native: Mapping[int, NativeTrap] | None = None,
        host: NativeHost | None = None,
    ) -> None:
        native = native or {}
        self.target = target = Target(
            image,
            profile,
            lists_traps,
            marks_pages,
            frozenset(map(trap_number, supplied or ())),
            tuple((number, trap.parameters) for number, trap in native.items()),
            host.numbers if host else frozenset(),
            whole_program=host is not None,
        )
        if target.size < STACK_RESERVE:
            raise Unsupported("the JIT needs memory that is large enough for a stack")
        self.program = program_for(target)
        self.memory = Memory(image, profile)
        self.stack_pointer = image.entry_stack_pointer(profile)
        self.supplied = dict(supplied or {})
        """The values may be changed between calls."""
        self.traps = TrapHost(image.module, profile, self.memory, self.supplied)

        block = np.zeros(target.context_bytes, np.uint8)
        self._region_marks = block[REGION_MARKS : target.page_marks]
        self.page_marks = block[target.page_marks :]
        """A byte for each page, which compiled code sets when it stores outside its own frame."""
        self.context = context = Context.from_buffer(block.data)
        context.callback = Callback(self._serve)
        self._host = host
        if host:
            context.host_function, context.host_context = host.address, host.context
        context.entries = self.program.entries.ctypes.data
        context.lowest_stack_pointer = target.size
        context.stop_instruction = -1
        for slot, trap in zip(context.native_traps, native.values(), strict=False):
            slot.address, slot.context = trap.address, trap.context
        self.addresses = block.ctypes.data, address_of(self.memory)
        """The first two arguments of compiled code."""
        self._raised: BaseException | None = None

    def function(self, entry: int) -> int:
        """The address of the compiled function."""
        if not 0 <= entry < len(self.program.entries) or not self.program.entries[entry]:
            self.program.compile([self.target.image.require_entry(entry)])
        return int(self.program.entries[entry])

    def call(self, entry: int, args: Sequence[int], budget: int) -> int | None:
        """The function's word, or None if it left by PUSH, LEAVE."""
        self.memory.write(self.stack_pointer + FIRST_ARGUMENT, struct.pack(f"<{len(args)}I", *args))
        allowed = min(budget, LARGEST_BUDGET)
        left = _Entry(self.function(entry))(*self.addresses, self.stack_pointer, allowed)
        self._take_trap_list()
        if left < 0:
            raise self.failure(budget)
        result: int = self.context.result
        return None if result > WORD_MASK else result

    def note_changes(self) -> Memory:
        """Tell the memory which pages native code wrote, so that its resets and snapshots work."""
        dirty, last = self.memory.dirty, self.target.size >> PAGE_BITS
        for region in self._region_marks.nonzero()[0].tolist():
            first = region * _PAGES_IN_REGION
            marks = self.page_marks[first : first + _PAGES_IN_REGION]
            for page in marks.nonzero()[0].tolist():
                dirty.update((first + page, first + page + 1))
            marks.fill(0)
        self._region_marks.fill(0)
        dirty.update(range(self.context.lowest_stack_pointer >> PAGE_BITS, last))
        self.context.lowest_stack_pointer = self.target.size
        return self.memory

    def failure(self, budget: int) -> BaseException:
        """Why compiled code stopped. Asking clears the record."""
        context, raised = self.context, self._raised
        stop, word, at = Stop(context.stop), context.stop_value, context.stop_instruction
        instruction, stack = at if at >= 0 else None, context.call_stack[: context.unwound][::-1]
        context.stop = context.unwound = context.native_stack_floor = 0
        context.stop_instruction, self._raised = -1, None
        kind, hint = Fault, None
        if raised is not None:
            if not isinstance(raised, Fault):
                return raised
            reason, hint = raised.reason, raised.hint
        elif stop is Stop.BUDGET:
            reason = f"the budget of {budget:,} instructions is spent"
            hint = RAISE_BUDGET
        elif stop is Stop.UNSUPPORTED:
            kind, reason = Unsupported, "code that only the interpreter can run"
        elif stop is Stop.BAD_OPCODE:
            reason = f"{self.target.profile.name} refuses {Op(word).name}"
        else:
            reason = _REASONS[stop].format(
                word=word, number=signed(word), profile=self.target.profile.name
            )
        return kind(reason, instruction=instruction, call_stack=stack, hint=hint)

    def _serve(self, request: int, subject: int, stack_pointer: int) -> int:
        # An exception cannot cross native frames, so it waits here while they return.
        try:
            self._take_trap_list()
            if request == Request.TRAP:
                return self._trap(subject, stack_pointer)
            if request == Request.COMPILE:
                if self.target.image.ops[subject] != Op.ENTER:
                    raise Fault(_REASONS[Stop.BAD_CALL].format(number=subject))
                self.program.compile([subject])
        except BaseException as error:
            self._raised = error
            return -1
        return 0

    def _trap(self, number: int, stack_pointer: int) -> int:
        place = stack_pointer + FIRST_ARGUMENT
        if self._host and (word := self._host.python(number, place)) is not None:
            self._mark_python_writes()
            return word
        args = struct.unpack_from(f"<{_TRAP_WORDS}I", self.memory.buffer, place)
        if trap_names(self.target.image.module).get(number) == "strncpy":
            self.context.movable -= args[2] * (trap_number(number) not in self.supplied)
            if self.context.movable < 0 and args[2] <= self.memory.size:
                raise Fault(_REASONS[Stop.MOVED_TOO_MUCH])
        try:
            return self.traps.call(number, args)
        finally:
            self._mark_python_writes()
            if not self.target.lists_traps:
                self.traps.calls.clear()
                self.traps.printed.clear()

    def _mark_python_writes(self) -> None:
        for page in self.memory.dirty:
            marked = min(page, len(self.page_marks) - 1)
            self.page_marks[marked] = self._region_marks[marked // _PAGES_IN_REGION] = 1
        self.memory.dirty.clear()

    def _take_trap_list(self) -> None:
        if count := self.context.listed:
            words = self.context.trap_list[: 4 * count]
            self.context.listed = 0
            for at in range(0, len(words), 4):
                self.traps.list_call(words[at], words[at + 1 : at + 4])


def address_of(memory: Memory) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory.buffer))
