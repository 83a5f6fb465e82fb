"""MIPS32 up to release 2: its branches and its float unit, decoded from the instruction's fields.

Branches are our own because the instruction in a delay slot runs between the test and the jump,
and may be one of ours. Float registers are 32 bits wide, and a double takes an even-odd pair,
unless the binary says that it needs 64-bit registers.
"""

import re
from dataclasses import replace

from samebits.bits.softfloat import FloatMode, Rounding, Unit
from samebits.ir.operators import Operator as Op
from samebits.ir.statements import FaultKind
from samebits.ir.types import BOOL, F32, F64, I32, I64, Type
from samebits.native import values
from samebits.native.architectures import Instruction
from samebits.native.cpu import Cpu, Position, Purpose, Stop, Transfer
from samebits.native.processors.base import STATUS_IS_CLEAR, FloatSettings, Processor, not_modelled
from samebits.native.state import Bank, Control
from samebits.native.values import TRUE, Value, apply, convert, is_set, select

_REGISTERS = (
    *("zero", "at", "v0", "v1", "a0", "a1", "a2", "a3", "t0", "t1", "t2", "t3", "t4", "t5", "t6"),
    *("t7", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "t8", "t9", "k0", "k1", "gp", "sp"),
    *("s8", "ra"),
)
_ROUNDINGS = (Rounding.NEAREST, Rounding.ZERO, Rounding.UP, Rounding.DOWN)
"""In the order of FCSR's low bits, and of `round`, `trunc`, `ceil` and `floor`."""
_FLUSH_BIT = 1 << 24
_CONDITION_CODES = 0x100
"""Where the eight condition bits are kept, a byte each, after the float registers."""
_SPECIAL, _REGIMM, _J, _JAL, _COP1, _COP1X = 0, 1, 2, 3, 0x11, 0x13
_BRANCH_TESTS = {4: Op.EQ, 5: Op.NE, 6: Op.SLE, 7: Op.SGT}
"""By opcode. With 16 added, it is the "likely" form, whose delay slot runs only if it is taken."""
_LOADS = {0x31: F32, 0x35: F64}
_STORES = {0x39: F32, 0x3D: F64}
_FORMATS = {16: F32, 17: F64, 20: I32, 21: I64}
_ARITHMETIC = (Op.FADD, Op.FSUB, Op.FMUL, Op.FDIV)
_THREAD_POINTER = 29
"""The hardware register that `rdhwr` reads it from."""


class _Fields:
    def __init__(self, word: int) -> None:
        self.opcode, self.rs, self.rt = word >> 26, word >> 21 & 31, word >> 16 & 31
        self.rd, self.shift, self.function = word >> 11 & 31, word >> 6 & 31, word & 63
        self.offset = (word & 0xFFFF ^ 0x8000) - 0x8000
        self.index = word & 0x3FF_FFFF


def _general(cpu: Cpu, number: int) -> Value:
    return cpu.get(_REGISTERS[number]) if number else values.constant(0, I32)


def _set_general(cpu: Cpu, number: int, value: Value | int) -> None:
    if number:
        cpu.set(_REGISTERS[number], value)


def _condition(cpu: Cpu, field: int) -> Value:
    """The field holds a condition bit's number, and in its lowest bit the value to test for."""
    is_true = is_set(cpu.read(Bank.FLOATS, _CONDITION_CODES + (field >> 2), 1)[0])
    return is_true if field & 1 else ~is_true


def _mode(cpu: Cpu) -> FloatMode:
    word = cpu.state.control.float_word
    return FloatMode(_ROUNDINGS[word & 3], flush=bool(word & _FLUSH_BIT), unit=Unit.MIPS)


class Mips(Processor):
    def control(self, settings: FloatSettings) -> Control:
        return Control(_ROUNDINGS.index(settings.rounding) | (_FLUSH_BIT if settings.flush else 0))

    def begin_call(self, cpu: Cpu, function: int, return_address: int) -> None:
        cpu.set("ra", return_address)
        self.jump_through(cpu, function)
        cpu.set("gp", self.process.address_of_symbol("_gp") or self.process.table)

    def jump_through(self, cpu: Cpu, function: int) -> None:
        cpu.set("t9", function)

    def end_call(self, cpu: Cpu) -> Value:
        return cpu.get("ra")

    def _fields(self, instruction: Instruction) -> _Fields:
        return _Fields(int.from_bytes(instruction.code, self.architecture.byte_order))

    def translate(self, cpu: Cpu, position: Position) -> Transfer:
        if position.address % 4:
            raise Stop("MIPS16 and microMIPS are not modelled")
        branch = self._branch(cpu, self._fields(self.fetch(position.address)), position.address)
        if branch is None:
            return super().translate(cpu, position)
        if position.then is not None:
            raise Stop("a branch is in a delay slot")
        transfer, is_likely = branch
        slot = position.address + 4
        if is_likely:
            assert isinstance(transfer.target, Position)
            return replace(transfer, target=Position(slot, then=transfer.target.address))
        cpu.at = slot
        if self.translate(cpu, Position(slot, then=slot + 4)).condition is not values.FALSE:
            raise Stop("an instruction that branches within itself is in a delay slot")
        return transfer

    def _branch(self, cpu: Cpu, f: _Fields, address: int) -> tuple[Transfer, bool] | None:
        """The jump that the instruction makes, and whether it is of the "likely" kind."""
        after, relative = Position(address + 8), Position(address + 4 + 4 * f.offset)
        target: Position | Value = relative
        condition, link, is_likely, purpose = TRUE, 0, False, Purpose.JUMP
        if f.opcode == _SPECIAL and f.function in (8, 9):
            target, link = _general(cpu, f.rs), f.rd
            purpose = Purpose.RETURN if _REGISTERS[f.rs] == "ra" else purpose
        elif f.opcode in (_J, _JAL):
            target = Position(address + 4 & 0xF000_0000 | f.index << 2)
            link = 31 if f.opcode == _JAL else 0
        elif f.opcode == _REGIMM and f.rt & 0xC == 0:
            condition = apply(Op.SGE if f.rt & 1 else Op.SLT, _general(cpu, f.rs), 0)
            link, is_likely = 31 if f.rt & 0x10 else 0, bool(f.rt & 2)
        elif f.opcode & ~0x10 in _BRANCH_TESTS:
            test = _BRANCH_TESTS[f.opcode & ~0x10]
            condition = apply(test, _general(cpu, f.rs), _general(cpu, f.rt))
            is_likely = bool(f.opcode & 0x10)
        elif f.opcode == _COP1 and f.rs == 8:
            condition, is_likely = _condition(cpu, f.rt), bool(f.rt & 2)
        else:
            return None
        _set_general(cpu, link, after.address)
        return Transfer(target, after, condition, Purpose.CALL if link else purpose), is_likely

    def _offset(self, number: int) -> int:
        return number * (8 if self.process.main.has_wide_float_registers else 4)

    def _get(self, cpu: Cpu, number: int, kind: Type) -> Value:
        return values.whole(cpu.read(Bank.FLOATS, self._offset(number), kind.size), kind)

    def _set(self, cpu: Cpu, number: int, value: Value) -> None:
        cpu.write(Bank.FLOATS, self._offset(number), [value])

    def read_register(self, cpu: Cpu, name: str, kind: Type) -> Value:
        if found := re.fullmatch(r"f(\d+)", name):
            return self._get(cpu, int(found[1]), kind)
        return super().read_register(cpu, name, kind)

    def write_register(self, cpu: Cpu, name: str, value: Value, *, signed: bool = False) -> None:
        if found := re.fullmatch(r"f(\d+)", name):
            return self._set(cpu, int(found[1]), value)
        super().write_register(cpu, name, value, signed=signed)

    def translate_own(self, cpu: Cpu, instruction: Instruction) -> bool:
        f = self._fields(instruction)
        if f.opcode in _LOADS:
            self._set(cpu, f.rt, cpu.load(_general(cpu, f.rs) + f.offset, _LOADS[f.opcode]))
        elif f.opcode in _STORES:
            cpu.store(_general(cpu, f.rs) + f.offset, self._get(cpu, f.rt, _STORES[f.opcode]))
        elif f.opcode == _COP1 and f.rs in _FORMATS:
            self._compute(cpu, f, _FORMATS[f.rs])
        elif f.opcode == _COP1:
            self._move(cpu, f)
        elif f.opcode == _COP1X:
            self._extended(cpu, f)
        elif f.opcode == _SPECIAL and f.function in (1, 10, 11):
            # movf, movt, movz and movn. Their P-code branches, which a delay slot does not allow.
            is_other_set = is_set(_general(cpu, f.rt))
            moves = {1: _condition(cpu, f.rt), 10: ~is_other_set, 11: is_other_set}[f.function]
            _set_general(cpu, f.rd, select(moves, _general(cpu, f.rs), _general(cpu, f.rd)))
        elif instruction.mnemonic == "teq":
            traps = apply(Op.EQ, _general(cpu, f.rs), _general(cpu, f.rt))
            cpu.fault_if(traps, FaultKind.INSTRUCTION, "the code traps")
        elif instruction.mnemonic == "rdhwr" and f.rd == _THREAD_POINTER:
            _set_general(cpu, f.rt, self.process.thread_pointer)
        else:
            return False
        return True

    def _move(self, cpu: Cpu, f: _Fields) -> None:
        """mfc1, cfc1, mfhc1, mtc1, ctc1 and mthc1."""
        offset = self._offset(f.rd) + (4 if f.rs in (3, 7) else 0)
        if f.rs in (0, 3):
            _set_general(cpu, f.rt, values.whole(cpu.read(Bank.FLOATS, offset, 4)))
        elif f.rs in (4, 7):
            cpu.write(Bank.FLOATS, offset, [_general(cpu, f.rt)])
        elif (f.rs, f.rd) == (2, 31):
            cpu.assume(STATUS_IS_CLEAR)
            _set_general(cpu, f.rt, cpu.state.control.float_word)
        elif (f.rs, f.rd) == (6, 31):
            cpu.state.control = Control(cpu.require_constant(_general(cpu, f.rt), "FCSR"))
        else:
            raise not_modelled()

    def _compute(self, cpu: Cpu, f: _Fields, kind: Type) -> None:
        mode, a = _mode(cpu), self._get(cpu, f.rd, kind)
        match f.function:
            case 32 | 33:
                op = Op.FCONVERT if kind.is_float else Op.SITOF
                result = convert(op, a, F32 if f.function == 32 else F64, mode)
            case _ if not kind.is_float:
                raise not_modelled()
            case 0 | 1 | 2 | 3:
                result = apply(_ARITHMETIC[f.function], a, self._get(cpu, f.rt, kind), mode=mode)
            case 4:
                result = apply(Op.FSQRT, a, mode=mode)
            case 5 | 7:
                # Some real units treat these as arithmetic, and so change a NaN.
                result = apply(Op.FABS if f.function == 5 else Op.FNEG, a)
            case 6:
                result = a
            case number if number in range(8, 16):
                rounded = replace(mode, rounding=_ROUNDINGS[number & 3])
                result = _to_integer(a, I32 if number & 4 else I64, rounded)
            case 36 | 37:
                result = _to_integer(a, I32 if f.function == 36 else I64, mode)
            case 17 | 18 | 19:
                is_other_set = is_set(_general(cpu, f.rt))
                moves = {17: _condition(cpu, f.rt), 18: ~is_other_set, 19: is_other_set}[f.function]
                result = select(moves, a, self._get(cpu, f.shift, kind))
            case 21 | 22:
                cpu.assume(
                    "recip and rsqrt are as accurate as a division; a real unit may be 1 off"
                )
                divisor = a if f.function == 21 else apply(Op.FSQRT, a, mode=mode)
                one = convert(Op.SITOF, values.constant(1, I32), kind)
                result = apply(Op.FDIV, one, divisor, mode=mode)
            case number if number >= 48:
                table = (number >> 2 & 1, number >> 1 & 1, 0, number & 1)
                holds = values.compare(a, self._get(cpu, f.rt, kind), table, BOOL)
                cpu.write(Bank.FLOATS, _CONDITION_CODES + (f.shift >> 2), [values.as_byte(holds)])
                return
            case _:
                raise not_modelled()
        self._set(cpu, f.shift, result)

    def _extended(self, cpu: Cpu, f: _Fields) -> None:
        """Indexed loads and stores, and multiply-adds, which round the product."""
        kind, address = F64 if f.function & 1 else F32, _general(cpu, f.rs) + _general(cpu, f.rt)
        if f.function in (0, 1):
            self._set(cpu, f.shift, cpu.load(address, kind))
        elif f.function in (8, 9):
            cpu.store(address, self._get(cpu, f.rd, kind))
        elif f.function >= 32 and f.function & 6 == 0:
            mode = _mode(cpu)
            a, b, c = (self._get(cpu, number, kind) for number in (f.rd, f.rt, f.rs))
            product = apply(Op.FMUL, a, b, mode=mode)
            result = apply(Op.FSUB if f.function & 8 else Op.FADD, product, c, mode=mode)
            self._set(cpu, f.shift, apply(Op.FNEG, result) if f.function & 16 else result)
        else:
            raise not_modelled()


def _to_integer(value: Value, kind: Type, mode: FloatMode) -> Value:
    """A NaN, or a value that does not fit, gives the largest integer, whatever its sign."""
    if mode.rounding is not Rounding.ZERO:
        value = apply(Op.FROUND, value, mode=mode)
    lowest = convert(Op.SITOF, values.constant(kind.sign_bit, kind), value.type)
    # Too large a value saturates by itself. Truncation brings up what is just under the lowest.
    fits = apply(Op.FGE, apply(Op.FROUND, value, mode=FloatMode(Rounding.ZERO)), lowest)
    return select(fits, convert(Op.FTOSI, value, kind), values.constant(kind.sign_bit - 1, kind))
