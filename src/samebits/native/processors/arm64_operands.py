"""An arm64 instruction on float or vector registers, read from the text that the decoder prints."""

import re

from samebits.bits.softfloat import FloatMode, Rounding, Unit
from samebits.ir.types import F32, F64, INTEGER_OF_SIZE, Type
from samebits.native import values
from samebits.native.architectures import Instruction
from samebits.native.cpu import Cpu, Stop
from samebits.native.processors.base import split_operands
from samebits.native.state import Bank
from samebits.native.values import Pieces, Value

ROUNDINGS = (Rounding.NEAREST, Rounding.UP, Rounding.DOWN, Rounding.ZERO)
"""In the order of FPCR's bits 22 and 23."""
FLUSH_BIT, DEFAULT_NAN_BIT = 1 << 24, 1 << 25
REGISTER_BYTES = 16
SIZES = {"b": 1, "h": 2, "s": 4, "d": 8, "q": 16, "w": 4, "x": 8}

_REGISTER = re.compile(r"([bhsdqv])(\d+)(?:\.(\d*)([bhsdq]))?(?:\[(\w+)\])?")


class Operand:
    """`s3`, `v3.4s`, `v3.s[1]`, `w3` or an immediate."""

    def __init__(self, text: str) -> None:
        self.text = text
        found = _REGISTER.fullmatch(text)
        self.number = int(found[2]) if found else None
        """Of a vector register."""
        self.size = SIZES[found[4] or found[1]] if found else SIZES.get(text[0], 0)
        """Of one lane. An immediate has none."""
        self.count = int(found[3] or 1) if found else 1
        self.lane = int(found[5], 0) if found and found[5] else None

    @property
    def immediate(self) -> int:
        return int(self.text.lstrip("#").removesuffix(".0"), 0)

    def type(self, *, is_float: bool) -> Type:
        if is_float and self.size not in (F32.size, F64.size):
            raise Stop("half precision is not modelled")
        return (F32 if self.size == F32.size else F64) if is_float else INTEGER_OF_SIZE[self.size]


class NeonInstruction:
    def __init__(self, cpu: Cpu, instruction: Instruction) -> None:
        self.cpu, self.name = cpu, instruction.mnemonic
        self.word = int.from_bytes(instruction.code, "little")
        self.texts = split_operands(instruction.operands)
        self.operands = list(map(Operand, self.texts))
        self.destination, self.sources = self.operands[0], self.operands[1:]

    @property
    def mode(self) -> FloatMode:
        word = self.cpu.state.control.float_word
        if word & DEFAULT_NAN_BIT:
            raise Stop("the default-NaN mode is not modelled")
        return FloatMode(ROUNDINGS[word >> 22 & 3], flush=bool(word & FLUSH_BIT), unit=Unit.ARM)

    def register(self, number: int) -> Pieces:
        return self.cpu.register(f"q{number}")

    def set_register(self, number: int, pieces: Pieces) -> None:
        """Whatever an instruction does not write of its register becomes zero."""
        self.cpu.set(f"q{number}", pieces)

    def set_lane(self, number: int, lane: int, value: Value) -> None:
        offset = self.cpu.architecture.register(f"q{number}")[0] + lane * value.type.size
        self.cpu.write(Bank.REGISTERS, offset, [value])

    def lanes(
        self, operand: Operand, *, is_float: bool = False, count: int | None = None
    ) -> Pieces:
        """An immediate, a general register or a single lane stands for every lane of the result."""
        count = count or self.destination.count
        if not operand.size:
            kind = self.operands[-2].type(is_float=is_float)
            return [values.constant(operand.immediate, kind)] * count
        kind = operand.type(is_float=is_float)
        if operand.number is None:
            is_zero = operand.text.endswith("zr")
            value = values.constant(0, kind) if is_zero else self.cpu.get(operand.text)
            return [values.bitcast(value, kind)] * count
        row = values.lanes(self.register(operand.number), kind)
        return row[: operand.count] if operand.lane is None else [row[operand.lane]] * count

    def put(self, row: Pieces) -> None:
        destination = self.destination
        if destination.number is None:
            if not destination.text.endswith("zr"):
                self.cpu.set("x" + destination.text[1:], values.as_integer(row[0]))
        elif destination.lane is None:
            self.set_register(destination.number, row)
        else:
            self.set_lane(destination.number, destination.lane, row[0])

    def chosen_half(self, operand: Operand, *, is_float: bool = False) -> Pieces:
        """For a widening instruction: the low lanes, or the high ones if its name ends in 2."""
        row, count = self.lanes(operand, is_float=is_float), self.destination.count
        return row[-count:] if self.name.endswith("2") else row[:count]

    def put_half(self, row: Pieces) -> None:
        """For a narrowing instruction, likewise."""
        assert self.destination.number is not None
        kept = values.cut(self.register(self.destination.number), 0, REGISTER_BYTES // 2)
        self.put(kept + row if self.name.endswith("2") else row)
