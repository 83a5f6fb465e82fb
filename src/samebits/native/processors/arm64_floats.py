"""arm64's float instructions. A scalar one is the vector one with a single lane."""

from collections.abc import Callable
from dataclasses import replace

from samebits.bits.softfloat import FloatMode, Rounding
from samebits.ir.operators import Operator as Op
from samebits.ir.statements import FaultKind
from samebits.ir.types import BOOL, F32, F64, I32
from samebits.native import values
from samebits.native.cpu import Cpu
from samebits.native.processors import lanes
from samebits.native.processors.arm64_operands import NeonInstruction
from samebits.native.processors.base import not_modelled
from samebits.native.values import (
    Pieces,
    Value,
    apply,
    as_integer,
    bitcast,
    convert,
    is_set,
    select,
)

_ARITHMETIC = {
    "fadd": Op.FADD,
    "fsub": Op.FSUB,
    "fmul": Op.FMUL,
    "fdiv": Op.FDIV,
    "fsqrt": Op.FSQRT,
    "fabs": Op.FABS,
    "fneg": Op.FNEG,
}
_COMPARISONS = {"eq": Op.FEQ, "ge": Op.FGE, "gt": Op.FGT, "le": Op.FLE, "lt": Op.FLT}
_ROUNDINGS = {
    "n": Rounding.NEAREST,
    "p": Rounding.UP,
    "m": Rounding.DOWN,
    "z": Rounding.ZERO,
    "a": Rounding.AWAY,
}
_FUSED = {
    # Whether the product is negated, and whether the addend is.
    "fmadd": (False, False),
    "fmsub": (True, False),
    "fnmadd": (True, True),
    "fnmsub": (False, True),
}
_FLAGS = {"ng": (1, 0, 0, 0), "zr": (0, 1, 0, 0), "cy": (0, 1, 1, 1), "ov": (0, 0, 0, 1)}
"""N, Z, C and V after a comparison that finds less, equal, greater or unordered."""


def translate_float(neon: NeonInstruction) -> None:
    name = neon.name
    if name in ("fcmp", "fcmpe", "fccmp", "fccmpe"):
        _compare(neon)
    elif name == "fcsel":
        a, b = (neon.lanes(each, is_float=True)[0] for each in neon.sources[:2])
        neon.put([select(_condition(neon.cpu, neon.word >> 12 & 15), a, b)])
    elif name in ("scvtf", "ucvtf") or (name[:4] == "fcvt" and name[5:] in ("s", "u")):
        _convert_integers(neon)
    elif name in ("fcvt", "fcvtl", "fcvtl2", "fcvtn", "fcvtn2"):
        source, kind = neon.sources[0], neon.destination.type(is_float=True)
        is_widening = name.startswith("fcvtl")
        row = (neon.chosen_half if is_widening else neon.lanes)(source, is_float=True)
        converted = [convert(Op.FCONVERT, lane, kind, neon.mode) for lane in row]
        (neon.put if is_widening else neon.put_half)(converted)
    elif name[-1] in "pv" and name[:-1] in ("fadd", "fmax", "fmin", "fmaxnm", "fminnm"):
        row = [lane for each in neon.sources for lane in neon.lanes(each, is_float=True)]
        while len(row) > neon.destination.count:
            row = list(map(_lane_rule(neon, name[:-1]), row[::2], row[1::2]))
        neon.put(row)
    else:
        rule = _lane_rule(neon, name)
        operands = [*neon.sources, neon.destination] if name in ("fmla", "fmls") else neon.sources
        neon.put(list(map(rule, *(neon.lanes(each, is_float=True) for each in operands))))


def _lane_rule(neon: NeonInstruction, name: str) -> Callable[..., Value]:
    mode = neon.mode
    name = {"fmla": "fmadd", "fmls": "fmsub"}.get(name, name)
    if name in ("fabs", "fneg"):
        return lambda a: apply(_ARITHMETIC[name], a)
    if name in _ARITHMETIC:
        return lambda *operands: apply(_ARITHMETIC[name], *operands, mode=mode)
    if name in _FUSED:
        of_product, of_addend = _FUSED[name]
        return lambda a, b, c: apply(
            Op.FMA, _negated(a, of_product), b, _negated(c, of_addend), mode=mode
        )
    if name.startswith("frint") and len(name) == len("frintx"):
        rounded = replace(mode, rounding=_ROUNDINGS.get(name[-1], mode.rounding))
        return lambda a: apply(Op.FROUND, a, mode=rounded)
    if name[:3] in ("fcm", "fac") and name[3:] in _COMPARISONS:
        relation = _COMPARISONS[name[3:]]
        taken = (lambda x: apply(Op.FABS, x)) if name[:3] == "fac" else (lambda x: x)
        return lambda a, b: lanes.mask(apply(relation, taken(a), taken(b), mode=mode), a.type)
    match name:
        case "fnmul":
            return lambda a, b: apply(Op.FNEG, apply(Op.FMUL, a, b, mode=mode))
        case "fabd":
            return lambda a, b: apply(Op.FABS, apply(Op.FSUB, a, b, mode=mode))
        case "fmax" | "fmin" | "fmaxnm" | "fminnm":
            return lambda a, b: _extreme(name, a, b, mode)
        case "frecps" | "frsqrts":
            return lambda a, b: _newton_step(neon.cpu, name == "frsqrts", a, b, mode)
        case "frecpe" | "frsqrte" if neon.destination.size == F32.size and _is_plain(mode):
            return lambda a: neon.cpu.intrinsic(name, F32, a)
    raise not_modelled()


def _is_plain(mode: FloatMode) -> bool:
    return mode.rounding is Rounding.NEAREST and not mode.flush


def _negated(value: Value, is_negated: bool) -> Value:
    return apply(Op.FNEG, value) if is_negated else value


def _number(whole: int, like: Value) -> Value:
    return convert(Op.SITOF, values.constant(whole, I32), like.type)


def _is_nan(value: Value) -> Value:
    return apply(Op.FUNORDERED, value, value)


def _extreme(name: str, a: Value, b: Value, mode: FloatMode) -> Value:
    """-0 is below +0. The `nm` forms prefer a number to a quiet NaN."""
    if name.endswith("nm"):
        is_quiet = [_is_nan(x) & is_set(as_integer(x) & x.type.form.quiet_bit) for x in (a, b)]
        a, b = select(is_quiet[0] & ~_is_nan(b), b, a), select(is_quiet[1] & ~_is_nan(a), a, b)
    nan = apply(Op.FADD, a, b, mode=mode)
    if mode.flush:
        a, b = (apply(Op.FMUL, x, _number(1, x), mode=mode) for x in (a, b))
    is_maximum = name.startswith("fmax")
    equal = as_integer(a) & as_integer(b) if is_maximum else as_integer(a) | as_integer(b)
    result = select(apply(Op.FGT if is_maximum else Op.FLT, a, b), a, b)
    result = select(apply(Op.FEQ, a, b), bitcast(equal, a.type), result)
    return select(apply(Op.FUNORDERED, a, b), nan, result)


def _newton_step(cpu: Cpu, is_root: bool, a: Value, b: Value, mode: FloatMode) -> Value:
    """`2 - a * b` or `(3 - a * b) / 2`, rounded once. Zero times infinity counts as zero."""
    whole = _number(3 if is_root else 2, a)
    result = apply(Op.FMA, apply(Op.FNEG, a), b, whole, mode=mode)
    result = select(_is_nan(result) & ~apply(Op.FUNORDERED, a, b), whole, result)
    if not is_root:
        return result
    largest = a.type.form.infinity - 1
    are_finite = apply(Op.FLE, apply(Op.FABS, a), largest) & apply(
        Op.FLE, apply(Op.FABS, b), largest
    )
    overflows = are_finite & apply(Op.FGE, apply(Op.FABS, result), largest)
    cpu.fault_if(overflows, FaultKind.UNTRANSLATED, "frsqrts at the end of the range")
    return apply(Op.FDIV, result, _number(2, a), mode=mode)


def _condition(cpu: Cpu, code: int) -> Value:
    n, z, c, v = (is_set(cpu.get(flag)) for flag in _FLAGS)
    holds = (z, c, n, v, c & ~z, ~(n ^ v), ~(n ^ v) & ~z, values.TRUE)[code >> 1]
    return ~holds if code & 1 and code != 15 else holds


def _compare(neon: NeonInstruction) -> None:
    a, b = (neon.lanes(each, is_float=True)[0] for each in neon.operands[:2])
    is_conditional = neon.name.startswith("fcc")
    compares = _condition(neon.cpu, neon.word >> 12 & 15) if is_conditional else values.TRUE
    for bit, (flag, table) in zip((3, 2, 1, 0), _FLAGS.items(), strict=True):
        otherwise = values.constant(neon.word >> bit, BOOL)
        neon.cpu.set(
            flag, select(compares, values.compare(a, b, table, BOOL, neon.mode), otherwise)
        )


def _convert_integers(neon: NeonInstruction) -> None:
    """Between floats and integers. An immediate gives the integer's bits after the point."""
    name, mode, (source, *point) = neon.name, neon.mode, neon.sources
    to_float = name.endswith("cvtf")
    kind = neon.destination.type(is_float=to_float)
    row: Pieces = neon.lanes(source, is_float=not to_float)

    def scaled(value: Value, direction: int) -> Value:
        if not point:
            return value
        exponent = F64.form.bias + direction * point[0].immediate
        power = convert(Op.FCONVERT, values.constant(exponent << 52, F64), value.type)
        return apply(Op.FMUL, value, power, mode=mode)

    if to_float:
        op = Op.SITOF if name == "scvtf" else Op.UITOF
        neon.put([scaled(convert(op, lane, kind, mode), -1) for lane in row])
        return
    if name[4] != "z":
        rounded = replace(mode, rounding=_ROUNDINGS[name[4]])
        row = [apply(Op.FROUND, lane, mode=rounded) for lane in row]
    op = Op.FTOSI if name[5] == "s" else Op.FTOUI
    neon.put([convert(op, scaled(lane, 1), kind) for lane in row])
