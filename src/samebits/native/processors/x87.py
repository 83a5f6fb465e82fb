"""The x87, decoded from its opcode bytes, which are more regular than their usual spelling.

Its eight registers form a stack. Which one is the top, and which are in use, are part of
`Control`, so the translation always knows them, and `st(i)` is an ordinary 80-bit value.

One thing is not exact. An operand in memory is widened first, which makes a signalling NaN quiet.
If the other operand is a NaN too, the real x87 may pass on the other payload.
"""

from samebits.bits.softfloat import FloatMode, Rounding, Unit
from samebits.ir.operators import Operator as Op
from samebits.ir.statements import FaultKind
from samebits.ir.types import F32, F64, F80, I8, I16, I32, I64, Type
from samebits.native import values
from samebits.native.architectures import Instruction
from samebits.native.cpu import Cpu, Stop
from samebits.native.processors.base import STATUS_IS_CLEAR, not_modelled
from samebits.native.processors.x86_operands import address_of, set_comparison_flags, x87_mode
from samebits.native.state import Bank
from samebits.native.values import Value, apply, convert, is_set, select

OPCODES = range(0xD8, 0xE0)
DEFAULT_CONTROL_WORD = 0x37F
_EXACT = FloatMode(unit=Unit.X87)
_FULL_PRECISION = (
    "the x87 rounds to 64 bits, though Windows starts at --x87 53, and Direct3D 9 sets 24"
)
_STRIDE = 16
_CONDITION_CODES = 8 * _STRIDE
"""Where the status word's C0 to C3 are kept, after the registers."""
_C0, _C1, _C2, _C3 = 0x100, 0x200, 0x400, 0x4000
_ONE = values.constant(0x3FFF_8000_0000_0000_0000, F80)
_LARGEST_ANGLE = values.constant(0x403E_8000_0000_0000_0000, F80)
"""2**63. From here on, `fsin` and its kin set C2 and change nothing."""

_ARITHMETIC = {0: Op.FADD, 1: Op.FMUL, 4: Op.FSUB, 5: Op.FSUB, 6: Op.FDIV, 7: Op.FDIV}
"""By the three middle bits of the second byte. 5 and 7 swap the operands, and 2 and 3 compare."""
_ARITHMETIC_OPERANDS = {0xD8: F32, 0xDA: I32, 0xDC: F64, 0xDE: I16}
_MOVED = {0xD9: F32, 0xDB: I32, 0xDD: F64, 0xDF: I16}
_WIDE_LOADS = {(0xDB, 5): F80, (0xDF, 5): I64}
_WIDE_STORES = {(0xDB, 7): F80, (0xDF, 7): I64}
_TRUNCATING_STORES = {0xDB: I32, 0xDD: I64, 0xDF: I16}
_CONSTANTS = {
    # Each is rounded toward zero, with whether it is exact, nearer to that word, or to the next.
    "fld1": (_ONE.word, "exact"),
    "fldz": (0, "exact"),
    "fldl2t": (0x4000_D49A_784B_CD1B_8AFE, "below"),
    "fldl2e": (0x3FFF_B8AA_3B29_5C17_F0BB, "above"),
    "fldpi": (0x4000_C90F_DAA2_2168_C234, "above"),
    "fldlg2": (0x3FFD_9A20_9A84_FBCF_F798, "above"),
    "fldln2": (0x3FFE_B172_17F7_D1CF_79AB, "above"),
}


class X87:
    def __init__(self, cpu: Cpu) -> None:
        self.cpu = cpu

    def _number(self, position: int) -> int:
        return (self.cpu.state.control.x87_top + position) % 8

    def holds(self, position: int) -> bool:
        return bool(self.cpu.state.control.x87_occupied >> self._number(position) & 1)

    def get(self, position: int = 0) -> Value:
        if not self.holds(position):
            raise Stop(f"it reads st({position}), which is empty", FaultKind.STACK)
        return self.cpu.read(Bank.FLOATS, self._number(position) * _STRIDE, F80.size)[0]

    def set(self, position: int, value: Value) -> None:
        state, number = self.cpu.state, self._number(position)
        state.control = state.control._replace(
            x87_occupied=state.control.x87_occupied | 1 << number
        )
        self.cpu.write(Bank.FLOATS, number * _STRIDE, [value])

    def _free(self, position: int) -> None:
        state, number = self.cpu.state, self._number(position)
        occupied = state.control.x87_occupied & ~(1 << number)
        state.control = state.control._replace(x87_occupied=occupied)
        state.banks[Bank.FLOATS].held.pop(number * _STRIDE, None)

    def _turn(self, by: int) -> None:
        self.cpu.state.control = self.cpu.state.control._replace(x87_top=self._number(by))

    def push(self, value: Value) -> None:
        if self.holds(-1):
            raise Stop("the x87's stack overflows", FaultKind.STACK)
        self._turn(-1)
        self.set(0, value)

    def pop(self, count: int = 1) -> None:
        for _ in range(count):
            self._free(0)
            self._turn(1)

    def widened(self, value: Value) -> Value:
        if value.type is F80:
            return value
        return convert(Op.FCONVERT if value.type.is_float else Op.SITOF, value, F80, _EXACT)

    def narrowed(self, value: Value, kind: Type) -> Value:
        mode = x87_mode(self.cpu, is_arithmetic=False)
        if kind.is_float:
            return value if kind is F80 else convert(Op.FCONVERT, value, kind, mode)
        if mode.rounding is not Rounding.ZERO:
            value = apply(Op.FROUND, value, mode=mode)
        return convert(Op.FTOSI_OR_MIN, value, kind, _EXACT)

    def translate(self, instruction: Instruction, opcode: int, second: int) -> None:
        field = second >> 3 & 7
        if second < 0xC0:
            self._with_memory(opcode, field, address_of(self.cpu, instruction.operands))
        elif not self._with_register(opcode, field, second & 7):
            self._without_operand(instruction.mnemonic)

    def _with_memory(self, opcode: int, field: int, address: Value) -> None:
        cpu = self.cpu
        if opcode in _ARITHMETIC_OPERANDS:
            operand = cpu.load(address, _ARITHMETIC_OPERANDS[opcode])
            self._arithmetic(field, self.widened(operand), 0)
        elif field == 0 or (opcode, field) in _WIDE_LOADS:
            kind = _WIDE_LOADS.get((opcode, field), _MOVED[opcode])
            self.push(self.widened(cpu.load(address, kind)))
        elif field in (2, 3) or (opcode, field) in _WIDE_STORES:
            kind = _WIDE_STORES.get((opcode, field), _MOVED[opcode])
            cpu.store(address, self.narrowed(self.get(), kind))
            self.pop(0 if field == 2 else 1)
        elif field == 1 and opcode in _TRUNCATING_STORES:
            kind = _TRUNCATING_STORES[opcode]
            cpu.store(address, convert(Op.FTOSI_OR_MIN, self.get(), kind, _EXACT))
            self.pop()
        elif opcode == 0xD9:
            self._environment(field, address)
        elif (opcode, field) == (0xDD, 7):
            cpu.store(address, self._status())
        else:
            raise not_modelled()

    def _environment(self, field: int, address: Value) -> None:
        """`fldenv`, `fldcw`, `fnstenv` and `fnstcw`. Libraries use them to change the mode."""
        cpu, control = self.cpu, self.cpu.state.control
        if field in (4, 5):
            word = cpu.require_constant(cpu.load(address, I16), "the x87's control word")
            cpu.state.control = control._replace(x87_word=word)
        elif field in (6, 7):
            cpu.store(address, values.constant(control.x87_word, I16))
            if field == 6:
                cpu.store(address + 4, values.constant(control.x87_top << 11, I16))
                cpu.assume(STATUS_IS_CLEAR)
        else:
            raise not_modelled()

    def _arithmetic(self, field: int, other: Value, destination: int) -> None:
        if field not in _ARITHMETIC:
            self._compare(other)
            self.pop(field - 2)
            return
        a, b = (other, self.get()) if field in (5, 7) else (self.get(), other)
        mode = x87_mode(self.cpu)
        if mode.precision is None and self.cpu.process.main.system == "windows":
            self.cpu.assume(_FULL_PRECISION)
        self.set(destination, apply(_ARITHMETIC[field], a, b, mode=mode))

    def _compare(self, other: Value) -> None:
        self._set_codes(values.compare(self.get(), other, (_C0, _C3, 0, _C0 | _C2 | _C3), I16))

    def _set_codes(self, codes: Value) -> None:
        self.cpu.write(Bank.FLOATS, _CONDITION_CODES, [codes])

    def _status(self) -> Value:
        codes = values.whole(self.cpu.read(Bank.FLOATS, _CONDITION_CODES, I16.size))
        return codes | self.cpu.state.control.x87_top << 11

    def _with_register(self, opcode: int, field: int, position: int) -> bool:
        cpu = self.cpu
        match opcode, field:
            case 0xDE, 3:
                self._compare(self.get(1))
                self.pop(2)
            case 0xD8 | 0xDC | 0xDE, _:
                self._arithmetic(field, self.get(position), 0 if opcode == 0xD8 else position)
                self.pop(1 if opcode == 0xDE else 0)
            case 0xD9, 0:
                self.push(self.get(position))
            case 0xD9, 1:
                top, other = self.get(), self.get(position)
                self.set(0, other)
                self.set(position, top)
            case 0xDA | 0xDB, 0 | 1 | 2 | 3:
                flags = (["cf"], ["zf"], ["cf", "zf"], ["pf"])[field]
                holds = is_set(cpu.get(flags[0]) | cpu.get(flags[-1]))
                self.set(
                    0, select(holds if opcode == 0xDA else ~holds, self.get(position), self.get())
                )
            case 0xDA, 5:
                self._compare(self.get(1))
                self.pop(2)
            case 0xDB | 0xDF, 5 | 6:
                set_comparison_flags(cpu, self.get(), self.get(position), _EXACT)
                self.pop(1 if opcode == 0xDF else 0)
            case 0xDD | 0xDF, 0:
                self._free(position)
                self.pop(1 if opcode == 0xDF else 0)
            case 0xDD, 2 | 3:
                # `fstp st0` is how compilers drop a register, whatever it holds.
                if position:
                    self.set(position, self.get())
                self.pop(field - 2)
            case 0xDD, 4 | 5:
                self._compare(self.get(position))
                self.pop(field - 4)
            case 0xDF, 4:
                cpu.set("ax", self._status())
            case _:
                return False
        return True

    def _without_operand(self, name: str) -> None:
        cpu = self.cpu
        match name:
            case "fnop" | "fnclex" | "fclex":
                pass
            case "fchs" | "fabs":
                self.set(0, apply(Op.FNEG if name == "fchs" else Op.FABS, self.get()))
            case "fsqrt":
                self.set(0, apply(Op.FSQRT, self.get(), mode=x87_mode(cpu)))
            case "frndint":
                self.set(0, apply(Op.FROUND, self.get(), mode=x87_mode(cpu, is_arithmetic=False)))
            case "ftst":
                self._compare(values.constant(0, F80))
            case "fxam":
                self._examine()
            case "fincstp" | "fdecstp":
                self._turn(1 if name == "fincstp" else -1)
            case "fsin" | "fcos" | "fsincos" | "fptan":
                self._trigonometric(name)
            case "fpatan" | "fyl2x" | "fyl2xp1":
                self.set(1, cpu.intrinsic(name, F80, self.get(1), self.get()))
                self.pop()
            case "f2xm1":
                self.set(0, cpu.intrinsic(name, F80, self.get()))
            case "fscale":
                self.set(0, cpu.intrinsic(name, F80, self.get(), self.get(1)))
            case "fprem" | "fprem1":
                bits = values.resize(
                    cpu.intrinsic(f"{name}_quotient", I8, self.get(), self.get(1)), I16
                )
                self._set_codes((bits & 1) * _C1 | (bits >> 1 & 1) * _C3 | (bits >> 2) * _C0)
                self.set(0, cpu.intrinsic(name, F80, self.get(), self.get(1)))
            case _ if name in _CONSTANTS:
                self._load_constant(*_CONSTANTS[name])
            case _:
                raise not_modelled()

    def _load_constant(self, word: int, nearest: str) -> None:
        rounding = x87_mode(self.cpu).rounding
        goes_up = (rounding is Rounding.UP and nearest != "exact") or (
            rounding is Rounding.NEAREST and nearest == "above"
        )
        self.push(values.constant(word + 1 if goes_up else word, F80))

    def _trigonometric(self, name: str) -> None:
        cpu, angle = self.cpu, self.get()
        size = apply(Op.FABS, angle)
        is_finite = apply(Op.FLT, size, F80.form.infinity)
        is_too_large = apply(Op.FGE, size, _LARGEST_ANGLE) & is_finite
        self._set_codes(values.resize(is_too_large, I16) * _C2)
        first = cpu.intrinsic("fsin" if name == "fsincos" else name, F80, angle)
        if name in ("fsin", "fcos"):
            self.set(0, select(is_too_large, angle, first))
            return
        # These two push a second result, but only if the angle is in range.
        cpu.fault_if(is_too_large, FaultKind.UNTRANSLATED, f"{name} of an angle of 2**63 or more")
        self.set(0, first)
        is_cosine = name == "fsincos"
        self.push(
            cpu.intrinsic("fcos", F80, angle) if is_cosine else select(is_finite, _ONE, first)
        )

    def _examine(self) -> None:
        value = self.get()
        size = apply(Op.FABS, value)
        smallest_normal = 1 << 64 | F80.form.leading_bit
        codes = values.compare(
            size, values.constant(F80.form.infinity, F80), (_C2, _C0 | _C2, 0, _C0), I16
        )
        codes = select(apply(Op.FLT, size, smallest_normal), values.constant(_C2 | _C3, I16), codes)
        codes = select(apply(Op.FEQ, size, 0), values.constant(_C3, I16), codes)
        word = values.as_integer(convert(Op.FCONVERT, value, F32, _EXACT))
        self._set_codes(codes | values.resize(apply(Op.SLT, word, 0), I16) * _C1)
