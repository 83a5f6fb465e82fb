"""Calling conventions: which register or stack slot holds each part of an argument or a result."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

from samebits.ir.types import F32, F64, I32, I64, INTEGER_OF_SIZE, Type
from samebits.native.architectures import Architecture
from samebits.native.c_types import CType, Pointer, Scalar, Struct, leaves
from samebits.native.loaders.binary import System, aligned
from samebits.native.signatures import Prototype, Variable
from samebits.support.errors import BadInput

_FLOAT_REGISTERS = {
    "x86": r"st\(?[0-7]\)?",
    **dict.fromkeys(("MIPS", "PowerPC"), r"f(?:[12]?\d|3[01])"),
}
"""Those that our own tables keep, by the family of the processor."""
_OFFSET = r"[+-](?:0x[\da-f]{1,7}|0|[1-9]\d{0,7})"


class Part(NamedTuple):
    offset: int
    """In the value's own bytes."""
    type: Type
    place: str | int
    """A register, or how far it lies above the stack pointer just before the call."""


class Passing(NamedTuple):
    parts: list[Part]
    is_indirect: bool = False
    """The one part is then the address of the value."""


@dataclass
class CallPlan:
    parameters: list[Passing] = field(default_factory=list)
    result: Passing | None = None
    stack_size: int = 0
    popped: int = 0
    """How many bytes of the stack the function itself removes."""
    spare_registers: list[str] = field(default_factory=list)
    """Those that would hold further arguments."""


def _names(prefix: str, first: int, last: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(first, last + 1)]


def _in_registers(kind: Type, registers: list[str], count: int) -> Passing:
    return Passing([Part(kind.size * n, kind, registers.pop(0)) for n in range(count)])


class _Convention(ABC):
    """It hands out registers and stack slots in order, to the result and then each argument."""

    def __init__(self, architecture: Architecture, system: System, name: str) -> None:
        self.system, self.name, self.word = system, name, architecture.pointer_type
        self.is_big_endian = architecture.byte_order == "big"
        self.integers: list[str] = []
        self.floats: list[str] = []
        self.stack = self.popped = 0
        self.set_up()

    @abstractmethod
    def set_up(self) -> None: ...

    @abstractmethod
    def result(self, kind: CType) -> Passing: ...

    @abstractmethod
    def argument(self, kind: CType) -> Passing: ...

    def finish(self) -> None:
        return

    def by_reference(self) -> Passing:
        return Passing(self.argument(Pointer(None, False, self.word.size)).parts, is_indirect=True)

    def words(self, kind: CType) -> int:
        return aligned(kind.size, self.word.size) // self.word.size

    def on_stack(self, kind: CType, alignment: int = 0) -> Passing:
        start = aligned(self.stack, alignment or self.word.size)
        self.stack = start + self.words(kind) * self.word.size
        if isinstance(kind, Scalar | Pointer):
            return Passing([Part(0, kind.type, start)])
        offsets = range(0, kind.size, self.word.size)
        return Passing([Part(offset, self.word, start + offset) for offset in offsets])

    def scalar(self, kind: Scalar | Pointer) -> Passing:
        registers = self.floats if kind.type.is_float else self.integers
        return _in_registers(kind.type, registers, 1) if registers else self.on_stack(kind)


class _SystemV(_Convention):
    """A structure of up to 16 bytes goes in halves: one of only floats in a vector register."""

    def set_up(self) -> None:
        self.integers, self.floats = ["rdi", "rsi", "rdx", "rcx", "r8", "r9"], _names("xmm", 0, 7)

    def _in_halves(self, kind: CType, integers: list[str], floats: list[str]) -> Passing | None:
        halves = range(0, kind.size, 8)
        has_integer = {leaf.offset & -8 for leaf in leaves(kind) if not leaf.type.type.is_float}
        if kind.size > 16 or len(has_integer) > len(integers):
            return None
        if len(halves) - len(has_integer) > len(floats):
            return None
        whole = kind.type if isinstance(kind, Scalar | Pointer) else I64
        return Passing(
            [Part(n, whole, (integers if n in has_integer else floats).pop(0)) for n in halves]
        )

    def result(self, kind: CType) -> Passing:
        return self._in_halves(kind, ["rax", "rdx"], ["xmm0", "xmm1"]) or self.by_reference()

    def argument(self, kind: CType) -> Passing:
        return self._in_halves(kind, self.integers, self.floats) or self.on_stack(kind)


class _Microsoft64(_Convention):
    """The first four arguments each use up one register of both kinds, and have stack room too."""

    def set_up(self) -> None:
        self.integers, self.floats, self.stack = ["rcx", "rdx", "r8", "r9"], _names("xmm", 0, 3), 32

    def _as_word(self, kind: CType) -> Type | None:
        return kind.type if isinstance(kind, Scalar | Pointer) else INTEGER_OF_SIZE.get(kind.size)

    def result(self, kind: CType) -> Passing:
        word = self._as_word(kind)
        if word is None or (isinstance(kind, Struct) and self.name == "thiscall"):
            return self.by_reference()
        return Passing([Part(0, word, "xmm0" if word.is_float else "rax")])

    def argument(self, kind: CType) -> Passing:
        if not (word := self._as_word(kind)):
            return self.by_reference()
        if not self.integers:
            return Passing([self.on_stack(kind).parts[0]._replace(type=word)])
        integer, vector = self.integers.pop(0), self.floats.pop(0)
        return Passing([Part(0, word, vector if word.is_float else integer)])


class _I386(_Convention):
    def set_up(self) -> None:
        self.integers = {"fastcall": ["ecx", "edx"], "thiscall": ["ecx"]}.get(self.name, [])

    def result(self, kind: CType) -> Passing:
        if isinstance(kind, Scalar | Pointer) and kind.type is not I64:
            return Passing([Part(0, kind.type, "st0" if kind.type.is_float else "eax")])
        is_small = kind.size in INTEGER_OF_SIZE and self.system in ("windows", "macos")
        if isinstance(kind, Scalar) or (is_small and self.name != "thiscall"):
            return _in_registers(I32, ["eax", "edx"], self.words(kind))
        self.popped = 0 if self.system == "windows" else 4
        return self.by_reference()

    def argument(self, kind: CType) -> Passing:
        fits = isinstance(kind, Scalar | Pointer) and kind.type.is_integer and kind.size <= 4
        return (
            self.scalar(kind)
            if fits and isinstance(kind, Scalar | Pointer)
            else self.on_stack(kind)
        )

    def finish(self) -> None:
        if self.name in ("stdcall", "fastcall", "thiscall"):
            self.popped = self.stack


class _Aapcs64(_Convention):
    """A structure of up to four floats of one type goes in as many vector registers."""

    def set_up(self) -> None:
        self.integers, self.floats = _names("x", 0, 7), _names("d", 0, 7)

    def _split(self, kind: CType) -> tuple[Type, int] | None:
        types = [leaf.type.type for leaf in leaves(kind)]
        if isinstance(kind, Scalar | Pointer):
            return kind.type, 1
        if len(types) <= 4 and set(types) in ({F32}, {F64}):
            return types[0], len(types)
        return (I64, self.words(kind)) if kind.size <= 16 else None

    def result(self, kind: CType) -> Passing:
        if not (split := self._split(kind)):
            return Passing([Part(0, I64, "x8")], is_indirect=True)
        return _in_registers(split[0], _names("d" if split[0].is_float else "x", 0, 3), split[1])

    def argument(self, kind: CType) -> Passing:
        if not (split := self._split(kind)):
            return self.by_reference()
        part, count = split
        registers = self.floats if part.is_float else self.integers
        if count <= len(registers):
            return _in_registers(part, registers, count)
        registers.clear()
        # Apple gives an argument on the stack only its own size, and others a multiple of 8.
        start = aligned(self.stack, part.size if self.system == "macos" else 8)
        self.stack = start + count * part.size
        return Passing([Part(part.size * n, part, start + part.size * n) for n in range(count)])

    def finish(self) -> None:
        self.stack = aligned(self.stack, 8)


class _O32(_Convention):
    """Arguments are laid out as on a stack, whose first four words then travel in registers.

    Floats that come before any other argument go in two float registers instead.
    """

    def set_up(self) -> None:
        self.floats = ["f12", "f14"]

    def result(self, kind: CType) -> Passing:
        if not isinstance(kind, Scalar | Pointer):
            return self.by_reference()
        if kind.type is I64:
            return _in_registers(I32, ["v0", "v1"], 2)
        return Passing([Part(0, kind.type, "f0" if kind.type.is_float else "v0")])

    def argument(self, kind: CType) -> Passing:
        parts = self.on_stack(kind, max(kind.alignment, 4)).parts
        if isinstance(kind, Scalar) and kind.type.is_float and self.floats:
            return _in_registers(kind.type, self.floats, 1)
        self.floats = []
        start = int(parts[0].place)
        if kind.size == 8 and start < 16:
            parts = [Part(0, I32, start), Part(4, I32, start + 4)]
        in_registers = (
            p._replace(place=f"a{int(p.place) // 4}") for p in parts if int(p.place) < 16
        )
        return Passing([*in_registers, *(part for part in parts if int(part.place) >= 16)])

    def finish(self) -> None:
        self.integers = _names("a", self.stack // 4, 3)
        self.stack = max(self.stack, 16)


class _PowerPc(_Convention):
    """A structure is passed by the address of a copy, and 64 bits take an aligned pair."""

    def set_up(self) -> None:
        self.integers, self.floats, self.stack = _names("r", 3, 10), _names("f", 1, 8), 8

    def result(self, kind: CType) -> Passing:
        if not isinstance(kind, Scalar | Pointer):
            return self.by_reference()
        if kind.type is I64:
            return _in_registers(I32, ["r3", "r4"], 2)
        return Passing([Part(0, kind.type, "f1" if kind.type.is_float else "r3")])

    def argument(self, kind: CType) -> Passing:
        if not isinstance(kind, Scalar | Pointer):
            return self.by_reference()
        if kind.type is I64:
            del self.integers[: len(self.integers) % 2]
            return _in_registers(I32, self.integers, 2) if self.integers else self.on_stack(kind, 8)
        is_exhausted = not (self.floats if kind.type.is_float else self.integers)
        return self.on_stack(kind, max(kind.size, 4)) if is_exhausted else self.scalar(kind)


_DEFAULTS: dict[str, type[_Convention]] = {
    "amd64": _SystemV,
    "i386": _I386,
    "arm64": _Aapcs64,
    "mips": _O32,
    "mipsel": _O32,
    "ppc": _PowerPc,
}


_X86_REGISTERS = ("ax", "bx", "cx", "dx", "si", "di", "bp")
_MIPS_REGISTERS = ["v0", "v1", *_names("a", 0, 3), *_names("t", 0, 8), *_names("s", 0, 8)]
ALL_REGISTERS = {
    "amd64": [*(f"r{each}" for each in _X86_REGISTERS), *_names("r", 8, 15), *_names("xmm", 0, 15)],
    "i386": [*(f"e{each}" for each in _X86_REGISTERS), *_names("xmm", 0, 7)],
    "arm64": _names("x", 0, 29) + _names("d", 0, 31),
    **dict.fromkeys(("mips", "mipsel"), _MIPS_REGISTERS + _names("f", 0, 31)[::2]),
    "ppc": ["r0", *_names("r", 3, 31), *_names("f", 0, 31)],
}
"""Those in which a slice, or a function with a convention of its own, may expect a value."""


def plan_call(prototype: Prototype, architecture: Architecture, system: System) -> CallPlan:
    name, kind = prototype.convention or "cdecl", _DEFAULTS[architecture.name]
    if kind is _SystemV and (name == "ms_abi" or (system == "windows" and name != "sysv_abi")):
        kind = _Microsoft64
    convention, plan = kind(architecture, system, name), CallPlan()

    def passing(variable: Variable) -> Passing:
        return _as_named(variable, architecture) or convention.argument(variable.type)

    # For Microsoft's compiler, `this` comes even before the address of the result.
    early = 1 if name == "thiscall" and system == "windows" else 0
    plan.parameters = list(map(passing, prototype.parameters[:early]))
    if result := prototype.result:
        plan.result = _as_named(result, architecture) or convention.result(result.type)
    plan.parameters += map(passing, prototype.parameters[early:])
    convention.finish()
    plan.stack_size, plan.popped = convention.stack, convention.popped
    plan.spare_registers = convention.integers + convention.floats
    if kind is _I386:
        # The signature may name the wrong convention, and optimisers invent their own.
        plan.spare_registers = ["eax", "ecx", "edx", *_names("xmm", 0, 3)]
    return plan


def _as_named(variable: Variable, architecture: Architecture) -> Passing | None:
    """For `@ eax` or `@ [esp+8]`. The stack pointer is that of the function's first instruction."""
    if not variable.place:
        return None
    if not isinstance(variable.type, Scalar | Pointer):
        raise BadInput(f"{variable.name} is a structure, which a named register cannot hold")
    place = variable.place.lower()
    if found := re.fullmatch(rf"\[(?:sp|{architecture.stack_pointer})({_OFFSET})?\]", place):
        return_address = architecture.pointer_type.size if architecture.language[:3] == "x86" else 0
        return Passing([Part(0, variable.type.type, int(found[1] or "0", 0) - return_address)])
    own = _FLOAT_REGISTERS.get(architecture.language.partition(":")[0])
    is_own = own and re.fullmatch(own, place)
    if not is_own and architecture.register(place)[1] < variable.type.size:
        raise BadInput(f"{variable.name} does not fit in {place}")
    return Passing([Part(0, variable.type.type, place)])
