"""Float arithmetic that a language's own operators cannot do: the x87's, and other modes.

Such an operation becomes a call of the runtime's software unit. Its operands are widened to f80,
which is exact. The unit computes the exact result and rounds it once, as a named constant says, and
the result is narrowed again, which is exact too. The constant's decimal digits read PPEERF: the
precision, the bits of exponent, the rounding (`_ROUNDINGS`) and the flushing (`_FLUSHES`).
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cache, partial

from samebits.bits import softfloat, to_word
from samebits.bits.softfloat import DEFAULT_MODE, FloatMode, Rounding, Unit
from samebits.decompile.algebra import logical
from samebits.decompile.expressions import (
    FLOAT_TO_INTEGER,
    Invocation,
    Named,
    Routine,
    Variable,
    operation,
)
from samebits.emit.lowering import INTEGER_TO_FLOAT, HelperRoutine, formula_of
from samebits.emit.operators import has_plain_mode
from samebits.ir import build
from samebits.ir.expressions import Const, Expr, Intrinsic, Operation
from samebits.ir.operators import FLOAT_COMPARISONS, Operator
from samebits.ir.types import F32, F64, F80, I32, I64, Type

_ROUNDINGS = (Rounding.NEAREST, Rounding.ZERO, Rounding.UP, Rounding.DOWN, Rounding.AWAY)
_FLUSHES = {Unit.ARM: 2, Unit.POWERPC: 2, Unit.MIPS: 3}
"""x86, which is 1, spares a result that rounds up to a normal number. MIPS spares operands."""
_UNIT_NAMES = {F32: "SINGLE", F64: "DOUBLE", F80: "X87"}
_METHODS = {
    Operator.FADD: "add",
    Operator.FSUB: "sub",
    Operator.FMUL: "mul",
    Operator.FDIV: "div",
    Operator.FSQRT: "sqrt",
    Operator.FMA: "fma",
    Operator.FROUND: "whole",
}
_SIGN_CHANGES = {Operator.FNEG: "fpu_neg", Operator.FABS: "fpu_abs"}
WIDEN, TO_SINGLE, TO_DOUBLE = "f80", "as_single", "as_double"
EXACT_CONVERSIONS = (WIDEN, TO_SINGLE, TO_DOUBLE)


@dataclass(eq=False)
class UnitRoutine(Routine):
    """An operation of the software unit. Its first operand is the constant that gives the mode."""

    method: str = ""
    format: Type = field(default=F80)
    mode: FloatMode = DEFAULT_MODE


def _call(name: str, result: Type, *operands: Expr) -> Invocation:
    parameters = [Variable(each.type) for each in operands]
    routine = Routine(name, parameters, [Variable(result)], effects=0, is_intrinsic=True)
    return Invocation(routine, operands)


def _wide(value: Expr) -> Expr:
    return value if value.type is F80 else _call(WIDEN, F80, value)


def _narrow(value: Expr, kind: Type) -> Expr:
    return value if kind is F80 else _call(TO_SINGLE if kind is F32 else TO_DOUBLE, kind, value)


def in_unit(method: str, kind: Type, mode: FloatMode, *operands: Expr) -> Expr:
    precision = mode.precision or kind.form.precision
    flush = _FLUSHES.get(mode.unit, 1) if mode.flush else 0
    digits = f"{precision}{kind.form.exponent_bits:02}{_ROUNDINGS.index(mode.rounding)}{flush}"
    words = [_UNIT_NAMES[kind], *([str(precision)] if precision != kind.form.precision else [])]
    words += [mode.rounding.value.upper()] if mode.rounding is not Rounding.NEAREST else []
    unit = Named("_".join([*words, "FLUSH"] if flush else words), Const(int(digits), I32))
    parameters = [Variable(I32), *(Variable(F80) for _ in operands)]
    routine = UnitRoutine(f"fpu_{method}", parameters, [Variable(F80)], effects=0)
    routine.method, routine.format, routine.mode = method, kind, mode
    return _narrow(Invocation(routine, (unit, *map(_wide, operands))), kind)


def in_software(expr: Operation, f80_operators: Collection[Operator]) -> Expr | None:
    """None if the language can spell it. `f80_operators` are those that it has for f80."""
    op, kind, mode, first = expr.op, expr.type, expr.mode, expr.operands[0]
    has_f80 = F80 in (kind, first.type)
    if op is Operator.SELECT or (has_plain_mode(expr) and (not has_f80 or op in f80_operators)):
        return None
    unflushed = replace(mode, flush=False)
    if op in _METHODS and (op is not Operator.FROUND or has_f80):
        return in_unit(_METHODS[op], kind, mode, *expr.operands)
    if op in _SIGN_CHANGES:
        return _call(_SIGN_CHANGES[op], F80, first) if has_f80 else replace(expr, mode=DEFAULT_MODE)
    if op in INTEGER_TO_FLOAT:
        exact = _from_integer(op, first)
        return exact if kind is F80 and not mode.precision else in_unit("round", kind, mode, exact)
    operands = tuple(_operand(each, mode) for each in expr.operands)
    if op is Operator.FCONVERT:
        if kind.bits < first.type.bits or mode.precision:
            return in_unit("round", kind, mode, *operands)
        return _wide(*operands) if kind is F80 else Operation(op, operands, kind)
    if not has_f80:
        return replace(expr, operands=operands, mode=unflushed)
    if op in FLOAT_COMPARISONS:
        return operation(op, _call("fpu_compare", F64, *operands), _float(0, F64))
    assert op in FLOAT_TO_INTEGER
    return _to_integer(op, first, kind)


def _float(value: float, kind: Type) -> Const:
    return Const(to_word(value, "f32" if kind is F32 else "f64"), kind)


def _operand(value: Expr, mode: FloatMode) -> Expr:
    is_flushed = mode.flush and mode.unit is not Unit.MIPS and value.type is not F80
    return Invocation(_flushed(value.type), (value,)) if is_flushed else value


@cache
def _flushed(kind: Type) -> HelperRoutine:
    x, smallest = Variable(kind, "x"), Const(kind.form.leading_bit, kind)
    is_tiny = operation(Operator.FLT, operation(Operator.FABS, x), smallest)
    value = operation(Operator.SELECT, is_tiny, operation(Operator.FMUL, x, _float(0, kind)), x)
    return formula_of(f"flushed_{kind.label}", x, value, "A subnormal counts as zero.")


def _from_integer(op: Operator, value: Expr) -> Expr:
    if value.type is not I64:
        return _wide(Operation(op, (value,), F64))
    return Invocation(_from_long(op), (value,))


@cache
def _from_long(op: Operator) -> HelperRoutine:
    n = Variable(I64, "n")
    halves = (operation(Operator.AND, n, mask) for mask in (~I32.mask, I32.mask))
    value = in_unit("add", F80, DEFAULT_MODE, *(Operation(op, (each,), F64) for each in halves))
    return formula_of(f"f80_by_{op.value}", n, value, "Each half is exact in binary64.")


def _to_integer(op: Operator, value: Expr, kind: Type) -> Expr:
    if kind is I64:
        return Invocation(_to_long(op), (value,))
    return Operation(op, (in_unit("round", F64, FloatMode(Rounding.ZERO), value),), kind)


@cache
def _to_long(op: Operator) -> HelperRoutine:
    x, toward_zero = Variable(F80, "x"), FloatMode(Rounding.ZERO)
    high = in_unit("round", F64, toward_zero, x)
    low = in_unit("round", F64, toward_zero, in_unit("sub", F80, DEFAULT_MODE, x, high))
    reach = _float(2.0 ** (64 if op is Operator.FTOUI else 63), F64)
    fits = operation(Operator.FLT, operation(Operator.FABS, high), reach)
    rest = operation(Operator.SELECT, fits, Operation(op, (low,), I64), Const(0, I64))
    value = operation(Operator.ADD, Operation(op, (high,), I64), rest)
    return formula_of(f"f80_{op.value}", x, value, "The top 53 bits, and then the rest.")


def f80_literal(value: Const) -> Expr | None:
    """As one binary64, or the sum of two. None if it is outside their range."""
    narrow = partial(softfloat.convert, F80.form, F64.form)
    widen = partial(softfloat.convert, F64.form, F80.form)
    high = narrow(value.word)
    if widen(high) == value.word or softfloat.is_nan(F80.form, value.word):
        return _wide(Const(high, F64))
    low = narrow(softfloat.subtract(F80.form, value.word, widen(high)))
    if softfloat.add(F80.form, widen(high), widen(low)) != value.word:
        return None
    return in_unit("add", F80, DEFAULT_MODE, Const(high, F64), Const(low, F64))


def instruction(node: Intrinsic, in_runtime: Collection[str]) -> Expr | None:
    """An instruction on which processors disagree, as our model of it has it."""
    if node.name in ("rsqrtss", "rcpss"):
        return Invocation(_intel_estimate(node.name), node.operands)
    return _call(node.name, node.type, *node.operands) if node.name in in_runtime else None


@cache
def _intel_estimate(name: str) -> HelperRoutine:
    def cut(word: Expr, bits: int) -> Expr:
        return operation(Operator.AND, word, -1 << bits)

    def exact(x: Expr) -> Expr:
        root = operation(Operator.FSQRT, x) if name == "rsqrtss" else x
        return operation(Operator.FDIV, _float(1, x.type), root)

    x, low_bits = Variable(F32, "x"), 13 if name == "rsqrtss" else 12
    middle = operation(Operator.OR, cut(build.bitcast(x, I32), low_bits), 1 << low_bits - 1)
    word = build.bitcast(
        exact(Operation(Operator.FCONVERT, (build.bitcast(middle, F32),), F64)), I64
    )
    rounded = build.bitcast(cut(operation(Operator.ADD, word, 1 << 39), 40), F64)
    size = operation(Operator.FABS, x)
    is_normal = logical(
        Operator.AND,
        operation(Operator.FGE, size, Const(F32.form.leading_bit, F32)),
        operation(Operator.FLT, size, Const(F32.form.infinity, F32)),
    )
    estimate = Invocation(_flushed(F32), (Operation(Operator.FCONVERT, (rounded,), F32),))
    value = operation(Operator.SELECT, is_normal, estimate, exact(Invocation(_flushed(F32), (x,))))
    about = "Intel's estimate: the value in the middle of one of 2,048 intervals, to 12 bits."
    return formula_of(name, x, value, about)
