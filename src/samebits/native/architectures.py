"""The processors that we know, as plain facts, and decoding their instructions with pypcode."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Literal, NamedTuple

import pypcode

from samebits.ir.types import I32, I64, Type
from samebits.support.errors import BadInput, suggest

ByteOrder = Literal["little", "big"]
LONGEST_INSTRUCTION = 15
"""In bytes, on x86."""


class Varnode(NamedTuple):
    space: str
    offset: int
    size: int


class PcodeOperation(NamedTuple):
    code: pypcode.OpCode
    output: Varnode | None
    inputs: tuple[Varnode, ...]
    name: str = ""
    """Of an operation that the processor's description leaves undefined."""


class Instruction(NamedTuple):
    address: int
    code: bytes
    mnemonic: str
    """In lower case, as the operands are."""
    operands: str

    @property
    def end(self) -> int:
        return self.address + len(self.code)

    def __str__(self) -> str:
        return f"{self.mnemonic} {self.operands}".strip()


class Division(Enum):
    """What an integer division does at its edges."""

    TOTAL = "it always has a result"
    DOUBLE_WIDTH = "the dividend is twice as wide, and zero or an overflow faults"
    ZERO_UNDEFINED = "dividing by zero has no defined result"
    EDGES_UNDEFINED = "neither has the minimum divided by -1"


@dataclass(frozen=True)
class Architecture:
    name: str
    language: str
    """pypcode's name for it."""
    pointer_type: Type
    byte_order: ByteOrder
    stack_pointer: str
    result_register: str
    division: Division

    @cached_property
    def _context(self) -> pypcode.Context:
        return pypcode.Context(self.language)

    @cached_property
    def registers(self) -> dict[str, tuple[int, int]]:
        """The offset and size of each, by its name in lower case."""
        return {name.lower(): (v.offset, v.size) for name, v in self._context.registers.items()}

    def register(self, name: str) -> tuple[int, int]:
        if name not in self.registers:
            raise BadInput(f"{self.name} has no register {name}", suggest(name, self.registers))
        return self.registers[name]

    def decode(self, code: bytes, address: int) -> Instruction | None:
        """The instruction that the bytes start with, if they start with one."""
        try:
            padded = code.ljust(LONGEST_INSTRUCTION, b"\0")
            (found,) = self._context.disassemble(padded, address, max_instructions=1).instructions
        except (pypcode.BadDataError, pypcode.UnimplError, pypcode.LowlevelError, ValueError):
            return None
        if found.length > len(code):
            return None
        return Instruction(address, code[: found.length], found.mnem.lower(), found.body.lower())

    def pcode(self, instruction: Instruction) -> list[PcodeOperation] | None:
        try:
            padded = instruction.code.ljust(LONGEST_INSTRUCTION, b"\0")
            translation = self._context.translate(padded, instruction.address, max_instructions=1)
        except (pypcode.BadDataError, pypcode.UnimplError, pypcode.LowlevelError):
            return None
        return [_operation(op) for op in translation.ops if op.opcode != pypcode.OpCode.IMARK]


def _operation(op: pypcode.PcodeOp) -> PcodeOperation:
    def varnode(node: pypcode.Varnode) -> Varnode:
        return Varnode(node.space.name, node.offset, node.size)

    name = op.inputs[0].getUserDefinedOpName() if op.opcode == pypcode.OpCode.CALLOTHER else ""
    output = varnode(op.output) if op.output else None
    return PcodeOperation(op.opcode, output, tuple(map(varnode, op.inputs)), name)


ARCHITECTURES = {
    each.name: each
    for each in (
        Architecture(
            "amd64", "x86:LE:64:default", I64, "little", "rsp", "rax", Division.DOUBLE_WIDTH
        ),
        Architecture(
            "i386", "x86:LE:32:default", I32, "little", "esp", "eax", Division.DOUBLE_WIDTH
        ),
        Architecture("arm64", "AARCH64:LE:64:v8A", I64, "little", "sp", "x0", Division.TOTAL),
        Architecture("mips", "MIPS:BE:32:default", I32, "big", "sp", "v0", Division.ZERO_UNDEFINED),
        Architecture(
            "mipsel", "MIPS:LE:32:default", I32, "little", "sp", "v0", Division.ZERO_UNDEFINED
        ),
        Architecture(
            "ppc", "PowerPC:BE:32:default", I32, "big", "r1", "r3", Division.EDGES_UNDEFINED
        ),
    )
}
_OTHER_NAMES = {
    "x86-64": "amd64",
    "x86_64": "amd64",
    "x64": "amd64",
    "x86": "i386",
    "aarch64": "arm64",
    "powerpc": "ppc",
}


def find_architecture(name: str) -> Architecture:
    name = _OTHER_NAMES.get(name.lower(), name.lower())
    if name not in ARCHITECTURES:
        raise BadInput(
            f"there is no processor {name!r}", f"Choose from {', '.join(ARCHITECTURES)}."
        )
    return ARCHITECTURES[name]
