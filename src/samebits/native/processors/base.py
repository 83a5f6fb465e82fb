"""What each processor's file provides: its float instructions, and how its calls begin and end."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass

from samebits.bits.softfloat import Rounding
from samebits.ir.statements import FaultKind
from samebits.ir.types import INTEGER_OF_SIZE, Type
from samebits.native import pcode, values
from samebits.native.architectures import LONGEST_INSTRUCTION, Instruction, PcodeOperation
from samebits.native.cpu import Cpu, Position, Stop, Transfer
from samebits.native.process import Process
from samebits.native.state import Control
from samebits.native.values import Value

STATUS_IS_CLEAR = "the float exception flags read as clear"


@dataclass(frozen=True)
class FloatSettings:
    """The float mode at the call."""

    x87_precision: int = 64
    rounding: Rounding = Rounding.NEAREST
    flush: bool = False


def not_modelled() -> Stop:
    return Stop("this instruction is not modelled")


def split_operands(text: str) -> list[str]:
    """At the commas that are outside brackets."""
    return [each.strip() for each in re.findall(r"(?:\[[^]]*\]|\{[^}]*\}|[^,])+", text)]


class Processor(ABC):
    def __init__(self, process: Process) -> None:
        self.process, self.architecture = process, process.architecture
        self._instructions: dict[int, Instruction | None] = {}
        self._pcode: dict[int, list[PcodeOperation] | None] = {}

    @abstractmethod
    def control(self, settings: FloatSettings) -> Control:
        """The control registers that give these settings."""

    @abstractmethod
    def begin_call(self, cpu: Cpu, function: int, return_address: int) -> None:
        """Do what a caller does last, and set the registers that every function relies on."""

    @abstractmethod
    def end_call(self, cpu: Cpu) -> Value:
        """Do what a function does to return, and give the address that it returns to."""

    @abstractmethod
    def translate_own(self, cpu: Cpu, instruction: Instruction) -> bool:
        """Translate the instruction if it is in our own tables, and say whether it was."""

    def instruction_at(self, address: int) -> Instruction | None:
        if address not in self._instructions:
            region = self.process.memory.region_at(address)
            length = min(LONGEST_INSTRUCTION, region.span.stop - address) if region else 0
            code = self.process.memory.read(address, length)
            self._instructions[address] = self.architecture.decode(code, address)
        return self._instructions[address]

    def fetch(self, address: int) -> Instruction:
        region = self.process.memory.region_at(address)
        if not region or not region.is_code:
            raise Stop("control reaches an address that holds no code", FaultKind.ADDRESS)
        if not (instruction := self.instruction_at(address)):
            raise Stop("these bytes are no instruction that we can decode")
        if self.process.is_unrelocated(range(address, instruction.end)):
            raise Stop("it has a relocation of a type that is not modelled")
        return instruction

    def translate(self, cpu: Cpu, position: Position) -> Transfer:
        """One instruction. If it is no jump, the transfer's condition is false."""
        instruction = self.fetch(position.address)
        following = Position(instruction.end if position.then is None else position.then)
        if not self.translate_own(cpu, instruction):
            if position.address not in self._pcode:
                self._pcode[position.address] = self.architecture.pcode(instruction)
            if (operations := self._pcode[position.address]) is None:
                raise not_modelled()
            if transfer := pcode.translate(cpu, operations, position, following):
                return transfer
        return Transfer(following, following, values.FALSE)

    def read_register(self, cpu: Cpu, name: str, kind: Type) -> Value:
        """An argument or a result, from the low bytes of any register."""
        return values.whole(values.cut(cpu.register(name), 0, kind.size), kind)

    def write_register(self, cpu: Cpu, name: str, value: Value, *, signed: bool = False) -> None:
        size = self.architecture.register(name)[1]
        if signed and value.type.size < size:
            # A caller extends a short integer to 32 bits, and no further.
            value = values.resize(value, INTEGER_OF_SIZE[max(4, value.type.size)], signed=True)
        cpu.set(name, values.cut([value], 0, size))

    def give_result(self, cpu: Cpu, name: str, value: Value, *, signed: bool = False) -> None:
        """Leave a result as a function would."""
        self.write_register(cpu, name, value, signed=signed)

    def jump_through(self, cpu: Cpu, function: int) -> None:
        """Set what a function expects of a jump that came through the import table."""
        return
