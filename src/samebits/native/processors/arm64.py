"""arm64: which instructions are our own, and how a call begins and ends."""

import re

from samebits.native.architectures import Instruction
from samebits.native.cpu import Cpu
from samebits.native.processors.arm64_floats import translate_float
from samebits.native.processors.arm64_lanes import translate_lanes
from samebits.native.processors.arm64_operands import FLUSH_BIT, ROUNDINGS, NeonInstruction
from samebits.native.processors.base import STATUS_IS_CLEAR, FloatSettings, Processor, not_modelled
from samebits.native.state import Control
from samebits.native.values import Value

_VECTOR_REGISTER = re.compile(r"\b[bhsdqv]\d+\b")
_SCALABLE_REGISTER = re.compile(r"\b[zp]\d+\b")
_PLAIN_TRANSFERS = frozenset({"ldr", "str", "ldur", "stur", "ldp", "stp", "ldnp", "stnp"})
"""They only move bytes, which P-code gets right."""


class Arm64(Processor):
    def control(self, settings: FloatSettings) -> Control:
        flush = FLUSH_BIT if settings.flush else 0
        return Control(ROUNDINGS.index(settings.rounding) << 22 | flush)

    def begin_call(self, cpu: Cpu, function: int, return_address: int) -> None:
        cpu.set("x30", return_address)
        cpu.set("tpidr_el0", self.process.thread_pointer)
        if self.process.main.system == "windows":
            cpu.set("x18", self.process.thread_pointer)

    def end_call(self, cpu: Cpu) -> Value:
        return cpu.get("x30")

    def translate_own(self, cpu: Cpu, instruction: Instruction) -> bool:
        name, operands = instruction.mnemonic, instruction.operands
        if name in ("mrs", "msr") and "fp" in operands:
            _move_control(cpu, name == "mrs", *sorted(operands.split(", ")))
        elif _SCALABLE_REGISTER.search(operands):
            raise not_modelled()
        elif name in _PLAIN_TRANSFERS or not _VECTOR_REGISTER.search(operands):
            return False
        elif (name.startswith("f") and name != "fmov") or name.endswith("cvtf"):
            translate_float(NeonInstruction(cpu, instruction))
        else:
            translate_lanes(NeonInstruction(cpu, instruction))
        return True


def _move_control(cpu: Cpu, is_read: bool, control: str, register: str) -> None:
    if is_read and control == "fpsr":
        cpu.assume(STATUS_IS_CLEAR)
    if is_read:
        cpu.set(register, cpu.state.control.float_word if control == "fpcr" else 0)
    elif control == "fpcr":
        word = 0 if register == "xzr" else cpu.require_constant(cpu.get(register), "FPCR")
        cpu.state.control = Control(word)
