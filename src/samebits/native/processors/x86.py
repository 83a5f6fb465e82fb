"""i386 and x86-64: which instructions are our own, and how a call begins and ends."""

import re

from samebits.ir.operators import Operator as Op
from samebits.ir.statements import FaultKind
from samebits.ir.types import I32, I64, INTEGER_OF_SIZE, Type
from samebits.native import values
from samebits.native.architectures import Instruction
from samebits.native.cpu import Cpu, Position, Stop, Transfer
from samebits.native.processors import x87
from samebits.native.processors.base import (
    STATUS_IS_CLEAR,
    FloatSettings,
    Processor,
    not_modelled,
    split_operands,
)
from samebits.native.processors.sse import HALF, VectorInstruction, translate_float
from samebits.native.processors.sse_lanes import translate_lanes
from samebits.native.processors.x86_operands import (
    FLUSH_BITS,
    PRECISIONS,
    ROUNDINGS,
    address_of,
    memory_size,
)
from samebits.native.state import Bank, Control
from samebits.native.values import Value

_PREFIXES = bytes([0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, 0x9B])
"""Those that can stand before an x87 opcode. 0x9B is `wait`, which is printed as part of it."""
_REX = bytes(range(0x40, 0x50))
_EXCEPTIONS_MASKED = 0x1F80
_VECTOR_REGISTER = re.compile(r"\b[xyz]?mm\d")
_UNMODELLED_REGISTER = re.compile(r"\b(z?mm\d|k\d|[xy]mm(1[6-9]|[23]\d))")
"""MMX and AVX-512."""
_X87_REGISTER = re.compile(r"st\(?([0-7])\)?")


class X86(Processor):
    def control(self, settings: FloatSettings) -> Control:
        rounding = ROUNDINGS.index(settings.rounding)
        precision = next(k for k, bits in PRECISIONS.items() if bits == settings.x87_precision)
        return Control(
            float_word=_EXCEPTIONS_MASKED | rounding << 13 | (FLUSH_BITS if settings.flush else 0),
            x87_word=x87.DEFAULT_CONTROL_WORD & 0xFF | precision << 8 | rounding << 10,
        )

    def begin_call(self, cpu: Cpu, function: int, return_address: int) -> None:
        name = self.architecture.stack_pointer
        cpu.set(name, cpu.get(name) - self.architecture.pointer_type.size)
        cpu.store(cpu.get(name), cpu.pointer(return_address))
        for segment in ("fs_offset", "gs_offset"):
            cpu.set(segment, self.process.thread_pointer)

    def end_call(self, cpu: Cpu) -> Value:
        name, pointer = self.architecture.stack_pointer, self.architecture.pointer_type
        address = cpu.load(cpu.get(name), pointer)
        cpu.set(name, cpu.get(name) + pointer.size)
        return address

    def translate(self, cpu: Cpu, position: Position) -> Transfer:
        transfer, instruction = super().translate(cpu, position), self.fetch(position.address)
        operand, _, count = instruction.operands.rpartition(",")
        if instruction.mnemonic == "shr" and count.strip() in ("1", "0x1"):
            # P-code clears the overflow flag, which should get the old sign.
            cpu.set("of", values.apply(Op.SLT, _integer(cpu, operand) << 1, 0))
        return transfer

    def translate_own(self, cpu: Cpu, instruction: Instruction) -> bool:
        is_64_bit = self.architecture.pointer_type is I64
        code = instruction.code.lstrip(_PREFIXES + _REX if is_64_bit else _PREFIXES)
        if len(code) > 1 and code[0] in x87.OPCODES:
            x87.X87(cpu).translate(instruction, code[0], code[1])
        elif _UNMODELLED_REGISTER.search(instruction.operands):
            raise not_modelled()
        elif _VECTOR_REGISTER.search(instruction.operands) or "cvt" in instruction.mnemonic:
            vector = VectorInstruction(cpu, instruction)
            if not translate_lanes(vector) and not translate_float(vector):
                raise not_modelled()
        else:
            return self._translate_other(cpu, instruction)
        return True

    def _translate_other(self, cpu: Cpu, instruction: Instruction) -> bool:
        match instruction.mnemonic:
            case "vzeroupper":
                for number in range(16 if self.architecture.pointer_type is I64 else 8):
                    upper = self.architecture.register(f"ymm{number}")[0] + HALF
                    cpu.state.banks[Bank.REGISTERS].clear(range(upper, upper + HALF))
            case "ldmxcsr" | "vldmxcsr":
                loaded = cpu.load(address_of(cpu, instruction.operands), I32)
                word = cpu.require_constant(loaded, "MXCSR")
                cpu.state.control = cpu.state.control._replace(float_word=word)
            case "stmxcsr" | "vstmxcsr":
                cpu.assume(STATUS_IS_CLEAR)
                word = cpu.state.control.float_word
                cpu.store(address_of(cpu, instruction.operands), values.constant(word, I32))
            case "bsf" | "bsr":
                _scan_bits(cpu, instruction)
            case "hlt" | "int3":
                raise Stop("the code traps", FaultKind.INSTRUCTION)
            case "wait" | "pause" | "lfence" | "mfence" | "sfence" | "emms":
                pass
            case _:
                return False
        return True

    def read_register(self, cpu: Cpu, name: str, kind: Type) -> Value:
        if not (found := _X87_REGISTER.fullmatch(name)):
            return super().read_register(cpu, name, kind)
        unit = x87.X87(cpu)
        if not unit.holds(int(found[1])):
            reason = f"it leaves no float in {name}, where the signature expects one"
            raise Stop(reason, FaultKind.STACK)
        return unit.narrowed(unit.get(int(found[1])), kind)

    def write_register(self, cpu: Cpu, name: str, value: Value, *, signed: bool = False) -> None:
        if not (found := _X87_REGISTER.fullmatch(name)):
            return super().write_register(cpu, name, value, signed=signed)
        unit = x87.X87(cpu)
        unit.set(int(found[1]), unit.widened(value))

    def give_result(self, cpu: Cpu, name: str, value: Value, *, signed: bool = False) -> None:
        if _X87_REGISTER.fullmatch(name):
            unit = x87.X87(cpu)
            unit.push(unit.widened(value))
        else:
            self.write_register(cpu, name, value, signed=signed)


def _integer(cpu: Cpu, operand: str) -> Value:
    if size := memory_size(operand):
        return cpu.load(address_of(cpu, operand), INTEGER_OF_SIZE[size])
    return cpu.get(operand)


def _scan_bits(cpu: Cpu, instruction: Instruction) -> None:
    """With no bit set, processors leave the destination alone, and P-code does not."""
    name, source = split_operands(instruction.operands)
    bits = _integer(cpu, source)
    highest = bits if instruction.mnemonic == "bsr" else bits & values.apply(Op.NEG, bits)
    index = values.apply(Op.CLZ, highest) ^ (bits.type.bits - 1)
    if bits.type is I32 and cpu.architecture.pointer_type is I64:
        name = name.removesuffix("d") if name.startswith("r") else f"r{name[1:]}"
        index = values.resize(index, I64)
    cpu.set(name, values.select(values.is_set(bits), index, cpu.get(name)))
    cpu.set("zf", ~values.is_set(bits))
