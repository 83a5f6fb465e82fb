"""What compiled code depends on, and the record through which it talks to Python."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple

from samebits.qvm.image import Image
from samebits.qvm.memory import PAGE
from samebits.qvm.profiles import Profile
from samebits.qvm.trap_signatures import TrapParameter, Use

PAGE_BITS = PAGE.bit_length() - 1
REGION_BITS = 16
REGION_GROUP = 64
"""The regions' marks are scanned this many at a time."""
LISTED_TRAPS = 1024
REMEMBERED_ANGLES = 1024
MOST_NATIVE_TRAPS = 8
DEEPEST_CALL_STACK = 16_384


class Parameter(NamedTuple):
    """One argument of a C function that serves a trap. A pointer is checked, then made real."""

    argument: int
    """Which of the trap's arguments, from 0 to 6."""
    use: Literal["word", "read", "read or zeros", "write"] = "word"
    length: int = 0
    """How many bytes the function may touch through a pointer. A multiple of 4."""

    @classmethod
    def of(cls, argument: int, stated: TrapParameter) -> "Parameter":
        """From a trap's signature, for a word or a pointer to a fixed number of bytes."""
        if stated.use is Use.WORD:
            return cls(argument)
        if stated.use is Use.WRITE:
            return cls(argument, "write", stated.length)
        return cls(argument, "read or zeros" if stated.may_be_null else "read", stated.length)


class NativeTrap(NamedTuple):
    """A C function of 64-bit integers: `context`, then `parameters`. It returns a word.

    That word and all the bytes that it may write must depend on nothing but what it is given.
    """

    address: int
    context: int
    parameters: tuple[Parameter, ...]


class NativeHost(NamedTuple):
    """The engine around a whole module. It has a C function for the traps that are frequent.

    That takes `context`, the trap's number and the address of its arguments in the QVM's memory.
    It returns the trap's word, or -1 to decline, and marks the pages that it writes. `python` gets
    what it declines, and every other trap that the JIT has no code for.
    """

    numbers: frozenset[int]
    address: int
    context: int
    python: Callable[[int, int], int | None]


@dataclass(frozen=True)
class Target:
    image: Image
    profile: Profile
    lists_traps: bool = False
    """Whether each trap call is recorded, as a case's outcome needs."""
    marks_pages: bool = True
    """Whether stores note their page, so that they can be undone. It slows the tightest loops."""
    python_traps: frozenset[int] = frozenset()
    """Traps that go to Python though native code could serve them."""
    native_traps: tuple[tuple[int, tuple[Parameter, ...]], ...] = ()
    """Trap numbers and parameters. The nth takes its function from the context's nth slot."""
    host_traps: frozenset[int] = frozenset()
    """Traps that are first offered to the context's `host_function`."""
    whole_program: bool = False
    """Whether runs start at vmMain, and so reach much of the binary in an order that is unknown."""

    @cached_property
    def size(self) -> int:
        return self.image.memory_size(self.profile)

    @cached_property
    def stack_floor(self) -> int:
        return self.image.stack_floor(self.profile)

    @cached_property
    def regions(self) -> int:
        return -(-(self.size >> REGION_BITS) // REGION_GROUP) * REGION_GROUP

    @property
    def key(self) -> str:
        rules = [
            sorted(rule) if isinstance(rule, frozenset) else rule
            for rule in vars(self.profile).values()
        ]
        traps = self.lists_traps, self.marks_pages, sorted(self.python_traps), self.native_traps
        host = sorted(self.host_traps), self.whole_program
        return repr((self.image.sha256, self.image.module, rules, traps, host))

    @property
    def page_marks(self) -> int:
        """A store sets a byte for its region and one for its page, so undoing it is quick.

        The regions' bytes follow the context, and the pages' bytes start at this offset.
        """
        return REGION_MARKS + self.regions

    @property
    def context_bytes(self) -> int:
        return self.page_marks + (self.size >> PAGE_BITS)


class Stop(IntEnum):
    """Why compiled code gave up. It then returns a negative budget, as does each caller."""

    BUDGET = 0
    UNSUPPORTED = 1
    STACK_OVERFLOW = 2
    DIVIDE_BY_ZERO = 3
    DIVIDE_OVERFLOW = 4
    BEYOND_MEMORY = 5
    COPY_AT_TOP = 6
    BAD_JUMP = 7
    BAD_CALL = 8
    BAD_OPCODE = 9
    BAD_POINTER = 10
    MOVED_TOO_MUCH = 11


class Request(IntEnum):
    """What compiled code asks of Python."""

    TRAP = 0
    COMPILE = 1
    TAKE_TRAP_LIST = 2


Callback = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)
"""(request, subject, stack pointer) gives a word, or -1 after an exception."""


class Remembered(ctypes.Structure):
    _fields_ = (
        ("key", ctypes.c_uint32 * 16),
        ("output", ctypes.c_uint32 * 16),
        ("result", ctypes.c_int64),
    )


class NativeSlot(ctypes.Structure):
    _fields_ = (
        ("address", ctypes.c_void_p),
        ("context", ctypes.c_int64),
        ("older", ctypes.c_int64),  # The offset in `recent` of the entry to replace next.
        ("recent", Remembered * 2),
    )


class Context(ctypes.Structure):
    _fields_ = (
        ("callback", Callback),
        ("entries", ctypes.c_void_p),  # By instruction: a compiled function's address, or null.
        ("native_stack_floor", ctypes.c_int64),
        ("lowest_stack_pointer", ctypes.c_int64),
        ("result", ctypes.c_int64),  # Bit 32 is set if the function left by PUSH, LEAVE.
        ("stop", ctypes.c_int64),
        ("stop_instruction", ctypes.c_int64),
        ("stop_value", ctypes.c_int64),
        ("unwound", ctypes.c_int64),
        ("movable", ctypes.c_int64),  # Bytes that this run may still fill or copy.
        ("listed", ctypes.c_int64),
        ("host_function", ctypes.c_void_p),
        ("host_context", ctypes.c_int64),
        ("native_traps", NativeSlot * MOST_NATIVE_TRAPS),
        ("zeros", ctypes.c_uint32 * 16),  # What a null pointer stands for, where that is allowed.
        ("sines", ctypes.c_int64 * REMEMBERED_ANGLES),
        ("cosines", ctypes.c_int64 * REMEMBERED_ANGLES),
        ("trap_list", ctypes.c_uint32 * (4 * LISTED_TRAPS)),
        ("call_stack", ctypes.c_int32 * DEEPEST_CALL_STACK),
    )


REGION_MARKS = ctypes.sizeof(Context)
