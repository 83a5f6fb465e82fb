"""The IR's operators as LLVM instructions.

Compiled code has no rules for NaNs. When an operation gives one, or meets anything else that this
processor would do differently, it sets a flag, and the interpreter runs that row again. Such rows
are rare, so the common case stays as fast as the hardware, and exact.

Float modes other than the default, and 80-bit floats, need an x86 host. There the code sets the
x87's control word or MXCSR before an operation, if it is not set already, and uses LLVM's
"constrained" operations, which are neither folded nor moved past the setting.
"""

import platform

from samebits.bits.softfloat import FloatMode, Rounding, Unit
from samebits.ir.expressions import Const, Operation
from samebits.ir.operators import (
    DIVISIONS,
    FLOAT_ARITHMETIC,
    FLOAT_COMPARISONS,
    INTEGER_COMPARISONS,
    SHIFTS,
    Operator,
)
from samebits.ir.types import BOOL, F32, F64, F80, Type

HAS_X87 = platform.machine().lower() in ("x86_64", "amd64")

_FLOAT_NAMES = {F32: "float", F64: "double", F80: "x86_fp80"}
_SAME_NAME = frozenset(
    {Operator.ADD, Operator.SUB, Operator.MUL, Operator.AND, Operator.OR, Operator.XOR}
)
_CASTS = frozenset({Operator.ZEXT, Operator.SEXT, Operator.TRUNC, Operator.BITCAST})
_PREDICATES = {
    Operator.FEQ: "oeq",
    Operator.FNE: "une",
    Operator.FLT: "olt",
    Operator.FLE: "ole",
    Operator.FGT: "ogt",
    Operator.FGE: "oge",
    Operator.FLG: "one",
    Operator.FUNORDERED: "uno",
}
_TO_WHOLE = {
    Rounding.NEAREST: "roundeven",
    Rounding.ZERO: "trunc",
    Rounding.UP: "ceil",
    Rounding.DOWN: "floor",
    Rounding.AWAY: "round",
}
_ROUNDING_BITS = {Rounding.NEAREST: 0, Rounding.DOWN: 1, Rounding.UP: 2, Rounding.ZERO: 3}
_PRECISION_BITS = {24: 0, 53: 2, 64: 3, None: 3}
_FLUSH_RESULTS, _FLUSH_OPERANDS = 0x8000, 0x40
_STRICT = 'metadata !"fpexcept.strict"'
_DYNAMIC = 'metadata !"round.dynamic"'

MODE_FUNCTIONS = """
define internal void @set_x87(ptr %word, i16 %mask, i16 %wanted) alwaysinline strictfp {
  %old = load i16, ptr %word
  %now = and i16 %old, %mask
  %same = icmp eq i16 %now, %wanted
  br i1 %same, label %done, label %change
change:
  %rest = xor i16 %old, %now
  %new = or i16 %rest, %wanted
  store i16 %new, ptr %word
  call void asm sideeffect "fldcw $0", "*m,~{fpcr},~{fpsr},~{memory}"(ptr elementtype(i16) %word)
  br label %done
done:
  ret void
}
define internal void @set_sse(ptr %word, i32 %wanted) alwaysinline strictfp {
  %old = load i32, ptr %word
  %same = icmp eq i32 %old, %wanted
  br i1 %same, label %done, label %change
change:
  store i32 %wanted, ptr %word
  call void @llvm.x86.sse.ldmxcsr(ptr %word)
  br label %done
done:
  ret void
}
"""


class NeedsInterpreter(Exception):
    """Compiled code cannot do this."""


def type_name(kind: Type) -> str:
    return _FLOAT_NAMES.get(kind, f"i{kind.bits}")


def literal(constant: Const) -> str:
    word = f"i{constant.type.bits} {constant.word}"
    return (
        f"bitcast ({word} to {type_name(constant.type)})"
        if constant.type.is_float
        else str(constant.word)
    )


def needs_mode(operation: Operation) -> bool:
    mode = operation.mode
    is_directed = mode.rounding is not Rounding.NEAREST and operation.op is not Operator.FROUND
    has_x87 = F80 in (operation.type, operation.operands[0].type)
    return has_x87 or is_directed or mode.flush or mode.precision is not None


class Instructions:
    """The text of one function's body. With `sets_modes`, it has `%x87` and `%sse` to set."""

    def __init__(self, sets_modes: bool) -> None:
        self.lines: list[str] = []
        self._sets_modes = sets_modes

    def value(self, instruction: str) -> str:
        name = f"%t{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def redo_if(self, condition: str) -> None:
        """Have the interpreter run this row, once it ends, if the condition holds."""
        flag = self.value(f"or i1 {self.value('load i1, ptr %redo')}, {condition}")
        self.lines.append(f"store i1 {flag}, ptr %redo")

    def operation(self, node: Operation, operands: list[str]) -> str:
        op, source = node.op, node.operands[0].type
        kind, a, b = type_name(source), operands[0], operands[-1]
        if needs_mode(node) and not self._sets_modes:
            raise NeedsInterpreter
        if op in _SAME_NAME:
            return self.value(f"{op.value} {kind} {a}, {b}")
        if op in INTEGER_COMPARISONS:
            return self.value(f"icmp {op.value} {kind} {a}, {b}")
        if op in _CASTS:
            return self.value(f"{op.value} {kind} {a} to {type_name(node.type)}")
        if op in SHIFTS:
            return self._shift(op, source, a, b)
        if op in DIVISIONS:
            return self._division(op, kind, a, b)
        if source.is_float or (node.type.is_float and op is not Operator.SELECT):
            return self._on_floats(node, operands)
        match op:
            case Operator.SELECT:
                return self._select(a, type_name(node.type), operands[1], b)
            case Operator.NEG:
                return self.value(f"sub {kind} 0, {a}")
            case Operator.NOT:
                return self.value(f"xor {kind} {a}, -1")
            case Operator.POPCOUNT:
                return self.value(f"call {kind} @llvm.ctpop({kind} {a})")
            case Operator.CLZ:
                return self.value(f"call {kind} @llvm.ctlz({kind} {a}, i1 false)")
        wide, extend = f"i{2 * source.bits}", "sext" if op is Operator.SMULH else "zext"
        x, y = (self.value(f"{extend} {kind} {each} to {wide}") for each in operands)
        high = self.value(f"lshr {wide} {self.value(f'mul {wide} {x}, {y}')}, {source.bits}")
        return self.value(f"trunc {wide} {high} to {kind}")

    def _select(self, condition: str, kind: str, chosen: str, otherwise: str) -> str:
        return self.value(f"select i1 {condition}, {kind} {chosen}, {kind} {otherwise}")

    def _shift(self, op: Operator, source: Type, value: str, count: str) -> str:
        kind = type_name(source)
        beyond = (
            self.value(f"ashr {kind} {value}, {source.bits - 1}") if op is Operator.ASHR else "0"
        )
        is_within = self.value(f"icmp ult {kind} {count}, {source.bits}")
        return self._select(
            is_within, kind, self.value(f"{op.value} {kind} {value}, {count}"), beyond
        )

    def _division(self, op: Operator, kind: str, a: str, b: str) -> str:
        """LLVM leaves the edges undefined, so a divisor of 0, or of -1, never reaches it."""
        is_zero = is_edge = self.value(f"icmp eq {kind} {b}, 0")
        is_quotient = op in (Operator.SDIV, Operator.UDIV)
        if op in (Operator.SDIV, Operator.SREM):
            is_edge = self.value(f"or i1 {is_zero}, {self.value(f'icmp eq {kind} {b}, -1')}")
        result = self.value(f"{op.value} {kind} {a}, {self._select(is_edge, kind, '1', b)}")
        at_edge = (
            self.value(f"mul {kind} {a}, {b}")
            if is_quotient
            else self._select(is_zero, kind, a, "0")
        )
        return self._select(is_edge, kind, at_edge, result)

    def _on_floats(self, node: Operation, operands: list[str]) -> str:
        op, source = node.op, node.operands[0].type
        kind, result_kind, a = type_name(source), type_name(node.type), operands[0]
        listed = ", ".join(f"{kind} {each}" for each in operands)
        if op is Operator.FNEG:
            return self.value(f"fneg {listed}")
        if op is Operator.FABS:
            return self.value(f"call {kind} @llvm.fabs({listed})")
        if node.type.is_integer:
            sign = "u" if op is Operator.FTOUI else "s"
            whole = self.value(f"call {result_kind} @llvm.fpto{sign}i.sat({listed})")
            if op is not Operator.FTOSI_OR_MIN:
                return whole
            limit = self.value(f"uitofp {result_kind} {node.type.sign_bit} to {kind}")
            fits = self.value(f"fcmp olt {kind} {a}, {limit}")
            return self._select(fits, result_kind, whole, str(node.type.sign_bit))
        if self._sets_modes:
            self._set_mode(node)
        if op in FLOAT_COMPARISONS:
            if not self._sets_modes or source is F80:
                return self.value(f"fcmp {_PREDICATES[op]} {kind} {a}, {operands[1]}")
            return self._constrained("fcmp", BOOL, f'{listed}, metadata !"{_PREDICATES[op]}"')
        result = self._rounded(node, listed, operands)
        self.redo_if(self.value(f"fcmp uno {result_kind} {result}, {result}"))
        if node.mode.flush and node.mode.unit not in (Unit.SSE, Unit.SSE_SWAPPED):
            # Other units flush a result that x86 would round up to the smallest normal number.
            size = self.value(f"call {result_kind} @llvm.fabs({result_kind} {result})")
            smallest = literal(Const(node.type.form.leading_bit, node.type))
            self.redo_if(self.value(f"fcmp oeq {result_kind} {size}, {smallest}"))
        return result

    def _rounded(self, node: Operation, listed: str, operands: list[str]) -> str:
        op, source, result = node.op, node.operands[0].type, node.type
        kind = type_name(result)
        if op is Operator.FCONVERT and source is result:
            raise NeedsInterpreter
        if op is Operator.FROUND and result is F80:
            return self.value(
                f'call {kind} asm sideeffect "frndint", "={{st}},0,~{{fpsr}}"({listed})'
            )
        name = {
            Operator.FSQRT: "sqrt",
            Operator.FROUND: _TO_WHOLE[node.mode.rounding],
            Operator.FCONVERT: "fpext" if result.bits > source.bits else "fptrunc",
            Operator.SITOF: "sitofp",
            Operator.UITOF: "uitofp",
        }.get(op, op.value)
        if self._sets_modes:
            is_exact = name == "fpext" or op is Operator.FROUND
            return self._constrained(name, result, listed if is_exact else f"{listed}, {_DYNAMIC}")
        if op not in FLOAT_ARITHMETIC:
            return self.value(f"{name} {listed} to {kind}")
        if len(operands) == 2:
            return self.value(f"{name} {kind} {operands[0]}, {operands[1]}")
        return self.value(f"call {kind} @llvm.{name}({listed})")

    def _constrained(self, name: str, result: Type, arguments: str) -> str:
        function = f"@llvm.experimental.constrained.{name}"
        return self.value(f"call {type_name(result)} {function}({arguments}, {_STRICT}) strictfp")

    def _set_mode(self, node: Operation) -> None:
        op, mode, source = node.op, node.mode, node.operands[0].type
        if op is Operator.FROUND and node.type is not F80:
            mode = FloatMode(flush=mode.flush, unit=mode.unit)
        is_x87 = F80 in (source, node.type)
        takes_precision = node.type is F80 and op in FLOAT_ARITHMETIC - {
            Operator.FMA,
            Operator.FROUND,
        }
        is_impossible = mode.precision is not None and not takes_precision
        is_impossible |= is_x87 and (mode.flush or op in (Operator.FMA, Operator.UITOF))
        if (
            is_impossible
            or mode.rounding not in _ROUNDING_BITS
            or mode.precision not in _PRECISION_BITS
        ):
            raise NeedsInterpreter
        rounding = _ROUNDING_BITS[mode.rounding]
        if not is_x87:
            flush = _FLUSH_RESULTS | (0 if mode.unit is Unit.MIPS else _FLUSH_OPERANDS)
            word = 0x1F80 | rounding << 13 | (flush if mode.flush else 0)
            self.lines.append(f"call void @set_sse(ptr %sse, i32 {word}) strictfp")
        elif takes_precision:
            word = rounding << 10 | _PRECISION_BITS[mode.precision] << 8
            self.lines.append(f"call void @set_x87(ptr %x87, i16 {0xF00}, i16 {word}) strictfp")
        elif op is Operator.FROUND or (op is Operator.FCONVERT and source is F80):
            self.lines.append(
                f"call void @set_x87(ptr %x87, i16 {0xC00}, i16 {rounding << 10}) strictfp"
            )
