"""32-bit PowerPC's float unit, decoded from the instruction's fields.

A float register always holds a binary64, and single-precision instructions round to binary32 and
widen again. To keep those conversions out of the result, each register is tracked three ways: as
a binary64, as the binary32 that `stfs` would store, and by whether the two are the same number.
Whichever is not used disappears.
"""

import re
from dataclasses import replace

from samebits.bits.softfloat import FloatMode, Rounding, Unit
from samebits.ir.operators import Operator as Op
from samebits.ir.types import F32, F64, I8, I32, I64, Type
from samebits.native import values
from samebits.native.architectures import Instruction
from samebits.native.cpu import Cpu, Stop
from samebits.native.processors.base import STATUS_IS_CLEAR, FloatSettings, Processor, not_modelled
from samebits.native.processors.lanes import negated_number
from samebits.native.state import Bank, Control
from samebits.native.values import Value, apply, as_integer, bitcast, convert, resize, select
from samebits.support.errors import BadInput

_ROUNDINGS = (Rounding.NEAREST, Rounding.ZERO, Rounding.UP, Rounding.DOWN)
"""In the order of FPSCR's low bits."""
_MODE_BITS = 0xFF
"""The part of FPSCR that holds settings. The rest is status."""
_NON_IEEE_BIT = 4
_DOUBLE, _SINGLE, _IS_SINGLE, _STRIDE = 0, 8, 12, 16
"""Where a register's three views are kept."""
_PAIRED_SINGLES = (4, 56, 57, 60, 61)
_INDEXED, _SINGLE_ARITHMETIC, _DOUBLE_ARITHMETIC = 31, 59, 63
_MEMORY_OPCODES = range(48, 56)
"""lfs, lfsu, lfd, lfdu, stfs, stfsu, stfd and stfdu."""
_INDEXED_MEMORY = range(535, 791, 32)
"""The same eight, with an index register."""
_STFIWX = 983
_TWO_OPERANDS = {18: Op.FDIV, 20: Op.FSUB, 21: Op.FADD}
_FRACTION_SHIFT = F64.form.precision - F32.form.precision


def _mode(cpu: Cpu) -> FloatMode:
    word = cpu.state.control.float_word
    if word & _NON_IEEE_BIT:
        raise Stop("PowerPC's non-IEEE mode is not modelled")
    return FloatMode(_ROUNDINGS[word & 3], unit=Unit.POWERPC)


def _widened(single: Value) -> Value:
    """As `lfs` does it, which keeps a signalling NaN as it is."""
    word = resize(as_integer(single), I64)
    nan = (
        word >> 31 << 63 | F64.form.infinity | (word & F32.form.leading_bit - 1) << _FRACTION_SHIFT
    )
    number = convert(Op.FCONVERT, single, F64)
    return select(apply(Op.FUNORDERED, single, single), bitcast(nan, F64), number)


def _stored_single(double: Value) -> Value:
    """As `stfs` does it: it drops bits and does not round."""
    word = as_integer(double)
    sign, exponent = word >> 63 << 31, word >> 52 & 0x7FF
    normal = word >> 62 << 30 | word >> _FRACTION_SHIFT & 0x3FFF_FFFF
    lowest_normal = F64.form.bias - F32.form.bias + 1
    significand = word & F64.form.leading_bit - 1 | F64.form.leading_bit
    subnormal = significand >> values.constant(lowest_normal + _FRACTION_SHIFT, I64) - exponent
    is_normal = apply(Op.UGE, exponent, lowest_normal)
    return bitcast(resize(select(is_normal, normal, sign | subnormal), I32), F32)


def _get(cpu: Cpu, number: int, kind: Type) -> Value:
    offset = number * _STRIDE + (_SINGLE if kind is F32 else _DOUBLE)
    return values.whole(cpu.read(Bank.FLOATS, offset, kind.size), kind)


def _is_single(cpu: Cpu, number: int) -> bool:
    flag = cpu.read(Bank.FLOATS, number * _STRIDE + _IS_SINGLE, 1)[0]
    return flag.is_constant and flag.word == 1


def _operand(cpu: Cpu, number: int) -> Value:
    """As a binary64 to compute with, for which a NaN may as well be quiet."""
    if _is_single(cpu, number):
        return convert(Op.FCONVERT, _get(cpu, number, F32), F64)
    return _get(cpu, number, F64)


def _set(cpu: Cpu, number: int, value: Value) -> None:
    is_single = value.type is F32
    double, single = (_widened(value), value) if is_single else (value, _stored_single(value))
    cpu.write(Bank.FLOATS, number * _STRIDE, [double, single, values.constant(is_single, I8)])


def _narrowest(cpu: Cpu, *numbers: int) -> list[Value]:
    """The registers as binary32 if all of them hold one, and otherwise as binary64."""
    if all(_is_single(cpu, number) for number in numbers):
        return [_get(cpu, number, F32) for number in numbers]
    return [_operand(cpu, number) for number in numbers]


def _rounded_to_single(op: Op, operands: list[Value], mode: FloatMode) -> Value:
    """One rounding to binary32, from operands of either width.

    Rounding to binary64 first would round twice. That is harmless if the first rounding is "to
    odd": of the two neighbours, the one whose last bit is set, which remembers that it is inexact.
    """
    if operands[0].type is F32:
        return apply(op, *operands, mode=mode)
    below = apply(op, *operands, mode=replace(mode, rounding=Rounding.DOWN))
    above = apply(op, *operands, mode=replace(mode, rounding=Rounding.UP))
    odd = select(values.is_set(as_integer(below) & 1), below, above)
    exact = select(apply(Op.FLT, below, above), odd, apply(op, *operands, mode=mode))
    return convert(Op.FCONVERT, exact, F32, mode)


class PowerPc(Processor):
    def control(self, settings: FloatSettings) -> Control:
        if settings.flush:
            raise BadInput(
                "flushing subnormals is not modelled for PowerPC, whose chips differ in it"
            )
        return Control(_ROUNDINGS.index(settings.rounding))

    def begin_call(self, cpu: Cpu, function: int, return_address: int) -> None:
        cpu.set("lr", return_address)
        cpu.set("r2", self.process.address_of_symbol("_SDA2_BASE_") or self.process.thread_pointer)
        cpu.set("r13", self.process.address_of_symbol("_SDA_BASE_") or 0)

    def end_call(self, cpu: Cpu) -> Value:
        return cpu.get("lr")

    def read_register(self, cpu: Cpu, name: str, kind: Type) -> Value:
        if found := re.fullmatch(r"f(\d+)", name):
            return _get(cpu, int(found[1]), kind)
        return super().read_register(cpu, name, kind)

    def write_register(self, cpu: Cpu, name: str, value: Value, *, signed: bool = False) -> None:
        if found := re.fullmatch(r"f(\d+)", name):
            return _set(cpu, int(found[1]), value)
        super().write_register(cpu, name, value, signed=signed)

    def translate_own(self, cpu: Cpu, instruction: Instruction) -> bool:
        word = int.from_bytes(instruction.code, "big")
        opcode, extended = word >> 26, word >> 1 & 0x3FF
        d, a, b, c = (word >> shift & 31 for shift in (21, 16, 11, 6))
        if opcode in _PAIRED_SINGLES:
            raise Stop("paired singles and AltiVec are not modelled")
        if opcode in _MEMORY_OPCODES:
            offset = values.constant((word & 0xFFFF ^ 0x8000) - 0x8000, I32)
            _access(cpu, _MEMORY_OPCODES.index(opcode), d, a, offset)
        elif opcode == _INDEXED and extended in _INDEXED_MEMORY:
            _access(cpu, _INDEXED_MEMORY.index(extended), d, a, cpu.get(f"r{b}"))
        elif opcode == _INDEXED and extended == _STFIWX:
            address = cpu.get(f"r{b}") + (cpu.get(f"r{a}") if a else 0)
            cpu.store(address, values.extract(_get(cpu, d, F64), 0, I32.size))
        elif opcode not in (_SINGLE_ARITHMETIC, _DOUBLE_ARITHMETIC):
            return False
        elif word & 1:
            raise Stop("the float instructions that copy exception flags to cr1 are not modelled")
        elif extended & 16:
            _set(cpu, d, _arithmetic(cpu, extended & 31, a, b, c, opcode == _SINGLE_ARITHMETIC))
        elif opcode == _SINGLE_ARITHMETIC or not _status(cpu, word, extended, d, b):
            _other(cpu, extended if opcode == _DOUBLE_ARITHMETIC else -1, d, a, b)
        return True


def _access(cpu: Cpu, form: int, register: int, base: int, offset: Value) -> None:
    """`form` counts through the eight loads and stores, so its bits say which it is."""
    updates, kind, is_store = form & 1, F64 if form & 2 else F32, form & 4
    address = cpu.get(f"r{base}") + offset if base else offset
    if is_store:
        cpu.store(address, _get(cpu, register, kind))
    else:
        _set(cpu, register, cpu.load(address, kind))
    if updates:
        cpu.set(f"r{base}", address)


def _arithmetic(cpu: Cpu, function: int, a: int, b: int, c: int, is_single: bool) -> Value:
    if function == 23:
        chosen, otherwise = _get(cpu, c, F64), _get(cpu, b, F64)
        if _is_single(cpu, b) and _is_single(cpu, c):
            chosen, otherwise = _narrowest(cpu, c, b)
        return select(apply(Op.FGE, *_narrowest(cpu, a), 0), chosen, otherwise)
    if function in _TWO_OPERANDS:
        op, numbers = _TWO_OPERANDS[function], [a, b]
    elif function in (22, 25):
        op, numbers = (Op.FSQRT, [b]) if function == 22 else (Op.FMUL, [a, c])
    elif function >= 28:
        op, numbers = Op.FMA, [a, c, b]
    else:
        raise Stop("this estimate differs from one PowerPC to another, and is not modelled")
    operands = _narrowest(cpu, *numbers) if is_single else [_operand(cpu, n) for n in numbers]
    # fmsub and fnmsub are 28 and 30, and fnmsub and fnmadd negate the rounded result.
    if function in (28, 30):
        operands[2] = negated_number(operands[2])
    mode = _mode(cpu)
    result = (
        _rounded_to_single(op, operands, mode) if is_single else apply(op, *operands, mode=mode)
    )
    return negated_number(result) if function >= 30 else result


def _other(cpu: Cpu, extended: int, d: int, a: int, b: int) -> None:
    moved = _get(cpu, b, F32 if _is_single(cpu, b) else F64)
    match extended:
        case 0 | 32:
            left, right = _narrowest(cpu, a, b)
            cpu.set(f"cr{d >> 2}", values.compare(left, right, (8, 2, 4, 1), I8))
        case 12:
            _set(cpu, d, convert(Op.FCONVERT, moved, F32, _mode(cpu)))
        case 14 | 15:
            whole = moved if extended == 15 else apply(Op.FROUND, moved, mode=_mode(cpu))
            lowest = values.constant(I32.sign_bit, I32)
            low = select(apply(Op.FUNORDERED, moved, moved), lowest, convert(Op.FTOSI, whole, I32))
            # The high word is undefined, and no compiler's code reads it.
            _set(cpu, d, bitcast(resize(low, I64), F64))
        case 40:
            _set(cpu, d, apply(Op.FNEG, moved))
        case 72:
            _set(cpu, d, moved)
        case 136:
            _set(cpu, d, apply(Op.FNEG, apply(Op.FABS, moved)))
        case 264:
            _set(cpu, d, apply(Op.FABS, moved))
        case _:
            raise not_modelled()


def _status(cpu: Cpu, word: int, extended: int, d: int, b: int) -> bool:
    """mffs, mtfsf, mtfsfi, mtfsb0 and mtfsb1. PowerPC numbers bits from the highest."""
    status = cpu.state.control.float_word
    match extended:
        case 583:
            cpu.assume(STATUS_IS_CLEAR)
            _set(cpu, d, values.constant(status, F64))
            return True
        case 711:
            changed = sum(0xF << 4 * field for field in range(8) if word >> 17 + field & 1)
            new = cpu.require_constant(values.extract(_get(cpu, b, F64), 0, I32.size), "FPSCR")
        case 134:
            shift = 28 - 4 * (d >> 2)
            changed, new = 0xF << shift, (word >> 12 & 0xF) << shift
        case 38 | 70:
            changed = 1 << 31 - d
            new = changed if extended == 38 else 0
        case _:
            return False
    cpu.state.control = Control((status & ~changed | new & changed) & _MODE_BITS)
    return True
