"""A QVM image: the file's header, its decoded instructions and its initial data."""

import re
import struct
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import PurePath
from typing import NamedTuple

from samebits.qvm.opcodes import BRANCHES, FIRST_ARGUMENT, OPERAND_BYTES, Op, signed
from samebits.qvm.profiles import DEFAULT, Profile
from samebits.qvm.trap_tables import Module, guess_module, trap_number
from samebits.support.errors import BadInput
from samebits.support.files import MIB

MAGIC = {1: 0x1272_1444, 2: 0x1272_1445}
FILE_LIMIT = 64 * MIB
MEMORY_LIMIT = 1024 * MIB
INSTRUCTION_LIMIT = 4_000_000
STACK_RESERVE = 64 * 1024
"""What the assembler adds to the end of bss for the stack."""

_DEEPEST_STACK = 96 * 1024
"""The reserve, and the 32 KiB that Quake3e adds to it."""
_BEFORE_ARGUMENTS = frozenset({Op.CALL, Op.ENTER, Op.LEAVE, Op.JUMP, *BRANCHES})
_NATIVE_STUB = b"NTVE"
_TRUNCATED = "It looks truncated. Extract it from the pk3 again."


class Symbol(NamedTuple):
    """A name from assembly text. `value` is an instruction index or an address."""

    name: str
    value: int
    is_code: bool


@dataclass(frozen=True, eq=False)
class Image:
    name: str
    """Where it came from, for messages."""
    content: bytes = field(repr=False)
    version: int
    ops: bytes = field(repr=False)
    """The opcode of each instruction. Code addresses are indices into this."""
    operands: Sequence[int] = field(repr=False)
    """Signed, and 0 for an instruction without one."""
    data: bytes = field(repr=False)
    """What memory starts with: the data words, then lit."""
    data_length: int
    bss_length: int
    jump_targets: tuple[int, ...] = field(repr=False)
    """The list of a version 2 file."""
    stated_module: Module | None = None
    symbols: tuple[Symbol, ...] = field(default=(), repr=False)

    @cached_property
    def sha256(self) -> str:
        return sha256(self.content).hexdigest()

    @property
    def lit_length(self) -> int:
        return len(self.data) - self.data_length

    @property
    def bss_end(self) -> int:
        return len(self.data) + self.bss_length

    def memory_size(self, profile: Profile = DEFAULT) -> int:
        """A power of two. Addresses are masked with one less."""
        return 1 << max(self.bss_end + profile.spare_memory - 1, 0).bit_length()

    def entry_stack_pointer(self, profile: Profile = DEFAULT) -> int:
        return self.memory_size(profile) - profile.entry_frame

    def stack_floor(self, profile: Profile = DEFAULT) -> int:
        """An ENTER that takes the stack pointer below this is a stack overflow."""
        return max(self.memory_size(profile) - _DEEPEST_STACK, self.bss_end - STACK_RESERVE, 0)

    @cached_property
    def entries(self) -> tuple[int, ...]:
        """The index of each function's ENTER, in order."""
        return tuple(self.find(Op.ENTER))

    def find(self, op: Op) -> list[int]:
        return [found.start() for found in re.finditer(re.escape(bytes([op])), self.ops)]

    def function_range(self, index: int) -> range:
        """The instructions of the function that holds instruction `index`."""
        if not 0 <= index < len(self.ops):
            raise BadInput(f"{self.name} has instructions 0 to {len(self.ops) - 1}, not {index}")
        after = bisect_right(self.entries, index)
        end = self.entries[after] if after < len(self.entries) else len(self.ops)
        return range(self.entries[after - 1], end)

    def require_entry(self, index: int) -> int:
        if (entry := self.function_range(index).start) != index:
            raise BadInput(
                f"instruction {index} of {self.name} does not start a function",
                hint=f"It lies in the function that starts at {entry}.",
            )
        return index

    def argument_count(self, call: int) -> int:
        """How many arguments the CALL at `call` gets: the compiler puts its ARGs just before."""
        count = 0
        for index in range(call - 1, -1, -1):
            op = self.ops[index]
            if op == Op.ARG:
                count = max(count, (self.operands[index] - FIRST_ARGUMENT) // 4 + 1)
            elif op in _BEFORE_ARGUMENTS:
                break
        return count

    @cached_property
    def module(self) -> Module:
        """As stated, or else as the trap calls and the file name suggest."""
        return self.stated_module or guess_module(
            (
                (trap_number(self.operands[call - 1]), self.argument_count(call))
                for call in self.find(Op.CALL)
                if self.ops[call - 1] == Op.CONST and self.operands[call - 1] < 0
            ),
            PurePath(self.name).name,
        )


def parse_image(content: bytes, name: str) -> Image:
    """Read the bytes of a .qvm file. Padding may disagree with the header, as engines allow."""
    version = _version(content, name)
    words = 7 + version
    if len(content) < 4 * words:
        raise BadInput(f"{name}: the file ends inside the header", hint=_TRUNCATED)
    header = (*struct.unpack_from(f"<{words}i", content), 0)
    count, code_offset, code_length, data_offset, data_length, lit, bss, listed = header[1:9]
    if min(header[1:8]) < 0 or not count or not code_length:
        raise BadInput(f"{name}: the header has a negative size or no code")
    if count > INSTRUCTION_LIMIT:
        raise BadInput(f"{name}: has more than the limit of {INSTRUCTION_LIMIT:,} instructions")
    if (wanted := data_length + lit + bss) > MEMORY_LIMIT:
        raise BadInput(
            f"{name}: the header asks for {wanted / MIB:,.0f} MiB of memory, "
            f"past the limit of {MEMORY_LIMIT // MIB} MiB"
        )
    data_end = data_offset + data_length + lit
    if data_end > len(content) + 3:
        raise BadInput(
            f"{name}: data ends at byte {data_end}, but the file has {len(content)} bytes",
            hint=_TRUNCATED,
        )
    ops, operands = _decode(content[code_offset : code_offset + code_length + 3], count, name)
    if ops[0] != Op.ENTER:
        raise BadInput(f"{name}: the code does not start with a function")
    data = content[data_offset:data_end].ljust(data_length + lit, b"\0")
    targets = content[data_end : data_end + max(listed, 0)]
    jump_targets = struct.unpack_from(f"<{len(targets) // 4}i", targets)
    return Image(name, content, version, ops, operands, data, data_length, bss, jump_targets)


def _version(content: bytes, name: str) -> int:
    if not content:
        raise BadInput(f"{name}: the file is empty")
    if content.startswith(_NATIVE_STUB):
        raise BadInput(
            f"{name}: this is a stub for native code, as in Debian's OpenArena, with no bytecode",
            hint="Use the QVM from the game's own release.",
        )
    for version, magic in MAGIC.items():
        if content[:4] == magic.to_bytes(4, "little"):
            return version
    raise BadInput(
        f"{name}: not a QVM (it starts with the bytes {content[:4].hex(' ')})",
        hint="Give a .qvm file, a .pk3, a game folder or .qasm assembly text.",
    )


def _decode(code: bytes, count: int, name: str) -> tuple[bytes, list[int]]:
    sizes = [OPERAND_BYTES[op] for op in Op]
    ops, operands, position = bytearray(), [], 0
    for index in range(count):
        op = code[position] if position < len(code) else Op.UNDEF
        if op >= len(sizes):
            raise BadInput(f"{name}: instruction {index} has the unknown opcode {op}")
        start = position + 1
        position = start + sizes[op]
        if position > len(code):
            raise BadInput(
                f"{name}: the code ends after {index} of its {count} instructions", hint=_TRUNCATED
            )
        ops.append(op)
        operands.append(signed(int.from_bytes(code[start:position], "little")) if sizes[op] else 0)
    return bytes(ops), operands
