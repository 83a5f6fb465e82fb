"""LLVM's operators, comparisons and casts on single numbers, with the checks that C implies."""

import struct

from samebits.ir import build
from samebits.ir.expressions import Const, Expr
from samebits.ir.operators import Operator as Op
from samebits.ir.statements import FaultKind
from samebits.ir.types import BOOL, F32, F64, I64, Type
from samebits.ports.languages.llvm import types
from samebits.ports.languages.llvm.emitter import WIDE, Emitter, Words
from samebits.ports.languages.llvm.instructions import Instruction
from samebits.ports.languages.llvm.types import Float, Integer, LlvmType, Pointer
from samebits.symbolic.terms import Unmodelled

LOOSE_FLAGS = frozenset({"fast", "nnan", "ninf", "arcp", "contract", "afn", "reassoc"})
"""Each lets the compiler compute something else than the source says."""
_FLOAT_TESTS = {
    "oeq": Op.FEQ,
    "une": Op.FNE,
    "olt": Op.FLT,
    "ole": Op.FLE,
    "ogt": Op.FGT,
    "oge": Op.FGE,
    "one": Op.FLG,
    "uno": Op.FUNORDERED,
}
_NEGATED_FLOAT_TESTS = {
    "uge": Op.FLT,
    "ugt": Op.FLE,
    "ule": Op.FGT,
    "ult": Op.FGE,
    "ueq": Op.FLG,
    "ord": Op.FUNORDERED,
}
_INTEGER_TESTS = {"eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"}
_TO_FLOAT = {"fpext": Op.FCONVERT, "fptrunc": Op.FCONVERT, "sitofp": Op.SITOF, "uitofp": Op.UITOF}
_ON_ODD_WIDTHS = {Op.AND, Op.OR, Op.XOR, Op.LSHR, Op.SHL}
"""What compilers use on bit fields and packed structures."""


def float_constant(value: float, kind: Type) -> Expr:
    """`value` must be exact in that type."""
    packed = struct.pack("<f" if kind is F32 else "<d", value)
    word = Const(int.from_bytes(packed, "little"), F32 if kind is F32 else F64)
    return word if word.type is kind else build.convert(Op.FCONVERT, word, kind)


def binary(out: Emitter, instruction: Instruction, kind: LlvmType, a: Words, b: Words) -> Words:
    op, flags = Op(instruction.opcode), instruction.flags
    if kind == WIDE:
        if "nsw" in flags and out.is_checked:
            raise Unmodelled("signed 128-bit arithmetic is not modelled")
        return wide(out, op, a, b)
    (left,), (right,) = a, b
    if not isinstance(kind, Integer):
        return (out.apply(op, left, right),)
    is_odd = kind.bits != left.type.bits
    if (is_odd and op not in _ON_ODD_WIDTHS) or (
        kind.bits == 1 and op not in (Op.AND, Op.OR, Op.XOR)
    ):
        raise Unmodelled(f"{op.value} on a {kind.bits}-bit integer is not modelled")
    if op in (Op.SHL, Op.LSHR, Op.ASHR):
        out.undefined_if(out.apply(Op.UGE, right, kind.bits), "a shift by a count out of range")
    elif op in (Op.SDIV, Op.SREM, Op.UDIV, Op.UREM):
        out.undefined_if(out.apply(Op.EQ, right, 0), "an integer division by zero")
        if (
            op in (Op.SDIV, Op.SREM)
            and (by_minus_one := out.apply(Op.EQ, right, -1)) != build.FALSE
        ):
            is_least = out.apply(Op.EQ, left, left.type.sign_bit)
            out.undefined_if(out.apply(Op.AND, is_least, by_minus_one), "a signed integer overflow")
    result = out.apply(op, left, right)
    if op in (Op.ADD, Op.SUB, Op.MUL):
        if "nsw" in flags:
            out.undefined_if(overflows(op, left, right, signed=True), "a signed integer overflow")
        if "nuw" in flags:
            out.undefined_if(overflows(op, left, right, signed=False), "an integer overflow")
    return (out.apply(Op.AND, result, (1 << kind.bits) - 1) if is_odd else result,)


def overflows(op: Op, a: Expr, b: Expr, *, signed: bool) -> Expr:
    """Whether a sum, difference or product does not fit. It has no place, being no source's."""
    apply = build.apply
    result = apply(op, a, b)
    if a.type is not I64:
        exact = apply(op, *(build.resize(each, I64, signed=signed) for each in (a, b)))
        return apply(Op.NE, exact, build.resize(result, I64, signed=signed))
    if op is Op.MUL:
        if signed:
            return apply(Op.NE, apply(Op.SMULH, a, b), apply(Op.ASHR, result, 63))
        return apply(Op.NE, apply(Op.UMULH, a, b), 0)
    if not signed:
        return apply(Op.ULT, result, a) if op is Op.ADD else apply(Op.ULT, a, b)
    moved_down = apply(Op.SLT if op is Op.ADD else Op.SGT, b, 0)
    return apply(Op.NE, apply(Op.SLT, result, a), moved_down)


def wide(out: Emitter, op: Op, a: Words, b: Words) -> Words:
    """What generators and hashes do with 128 bits, on the two halves."""
    (a_low, a_high), (b_low, b_high), apply = a, b, out.apply
    if op in (Op.AND, Op.OR, Op.XOR):
        return apply(op, a_low, b_low), apply(op, a_high, b_high)
    if op in (Op.ADD, Op.SUB):
        carry = out.resize(overflows(op, a_low, b_low, signed=False), I64)
        return apply(op, a_low, b_low), apply(op, apply(op, a_high, b_high), carry)
    if op is Op.MUL:
        crossed = apply(Op.ADD, apply(op, a_low, b_high), apply(op, a_high, b_low))
        return apply(op, a_low, b_low), apply(Op.ADD, apply(Op.UMULH, a_low, b_low), crossed)
    is_fixed = isinstance(b_low, Const) and b_low.word < WIDE.bits and b_high == Const(0, I64)
    if op not in (Op.SHL, Op.LSHR, Op.ASHR) or not is_fixed or not isinstance(b_low, Const):
        raise Unmodelled(f"this {op.value} of 128-bit integers is not modelled")
    count = b_low.word
    if op is Op.SHL:
        across = apply(op, a_low, count - 64) if count >= 64 else apply(Op.LSHR, a_low, 64 - count)
        return apply(op, a_low, count), apply(Op.OR, apply(op, a_high, count), across)
    across = apply(op, a_high, count - 64) if count >= 64 else apply(Op.SHL, a_high, 64 - count)
    return apply(Op.OR, apply(Op.LSHR, a_low, count), across), apply(op, a_high, count)


def comparison(out: Emitter, instruction: Instruction, a: Words, b: Words) -> Expr:
    kind, flags = instruction.operands[0].type, instruction.flags
    if isinstance(kind, Float):
        for name in flags & _FLOAT_TESTS.keys():
            return out.apply(_FLOAT_TESTS[name], a[0], b[0])
        for name in flags & _NEGATED_FLOAT_TESTS.keys():
            return out.apply(Op.NOT, out.apply(_NEGATED_FLOAT_TESTS[name], a[0], b[0]))
    elif kind == WIDE:
        for name in flags & _INTEGER_TESTS:
            low = out.apply(Op(name.replace("s", "u")), a[0], b[0])
            return out.apply(
                Op.SELECT, out.apply(Op.EQ, a[1], b[1]), low, out.apply(Op(name), a[1], b[1])
            )
    elif isinstance(kind, Pointer | Integer):
        is_odd = isinstance(kind, Integer) and kind.bits != a[0].type.bits
        if isinstance(kind, Pointer) and out.is_checked:
            _check_comparable(out, a, b, is_ordering=not flags & {"eq", "ne"})
        for name in flags & _INTEGER_TESTS:
            if name[0] == "s" and (is_odd or a[0].type is BOOL):
                break
            if a[0].type is BOOL:
                a, b = (out.resize(a[0], I64),), (out.resize(b[0], I64),)
            return out.apply(Op(name), a[0], b[0])
    raise Unmodelled("a comparison of vectors, or of integers of an unusual width, is not modelled")


def _check_comparable(out: Emitter, a: Words, b: Words, *, is_ordering: bool) -> None:
    """Where one object lies relative to another is the real compiler's choice."""
    apply = build.apply
    is_open = apply(Op.NE, a[1], b[1])
    if not is_ordering:
        # The end of one may be the start of the next. Nothing is next to null.
        ends = [
            apply(Op.AND, apply(Op.EQ, one[0], one[2]), apply(Op.EQ, other[0], other[1]))
            for one, other in ((a, b), (b, a))
        ]
        are_objects = apply(Op.AND, apply(Op.NE, a[1], 0), apply(Op.NE, b[1], 0))
        is_open = apply(Op.AND, apply(Op.AND, is_open, are_objects), apply(Op.OR, *ends))
    reason = "this comparison of two objects' addresses is not modelled"
    out.fault_if(is_open, FaultKind.UNTRANSLATED, reason)


def cast(out: Emitter, opcode: str, source: LlvmType, target: LlvmType, value: Words) -> Words:
    word = value[0]
    if isinstance(target, Pointer):
        if isinstance(source, Pointer):
            return value
        if out.is_checked and not isinstance(word, Const):
            raise Unmodelled("making a pointer from an integer is not modelled")
        return out.resize(word, I64), *out.pointer((0, 0, 0))[1:]
    if not isinstance(target, Integer | Float):
        raise Unmodelled("this cast of a vector is not modelled")
    is_odd = isinstance(source, Integer) and source.bits != word.type.bits
    if is_odd and opcode not in ("zext", "trunc"):
        raise Unmodelled(f"{opcode} from an integer of an unusual width is not modelled")
    if target == WIDE and opcode in ("zext", "sext"):
        low = out.named(out.resize(word, I64, signed=opcode == "sext"))
        return low, out.apply(Op.ASHR, low, 63) if opcode == "sext" else Const(0, I64)
    kind = types.holder(target)
    if opcode == "bitcast":
        return (build.bitcast(word, kind, out.at),)
    if opcode in _TO_FLOAT:
        if word.type is BOOL:
            word = out.resize(word, I64, signed=opcode == "sitofp")
        return (out.convert(_TO_FLOAT[opcode], word, kind),)
    if opcode in ("fptosi", "fptoui"):
        return (to_integer(out, word, kind, signed=opcode == "fptosi"),)
    resized = out.resize(word, kind, signed=opcode == "sext")
    assert isinstance(target, Integer)
    return (
        resized if target.bits == kind.bits else out.apply(Op.AND, resized, (1 << target.bits) - 1),
    )


def to_integer(out: Emitter, value: Expr, kind: Type, *, signed: bool) -> Expr:
    """C's conversion, which is defined only if the whole part fits."""
    least, end = (-kind.sign_bit, kind.sign_bit) if signed else (0, kind.mask + 1)
    # Where `least - 1` is no float, nothing lies between it and `least`.
    if ((least - 1).bit_length() <= value.type.form.precision and kind is not I64) or not signed:
        above = build.apply(Op.FGT, value, float_constant(least - 1, value.type))
    else:
        above = build.apply(Op.FGE, value, float_constant(least, value.type))
    fits = build.apply(Op.AND, above, build.apply(Op.FLT, value, float_constant(end, value.type)))
    out.undefined_if(
        build.apply(Op.NOT, fits), "a float converted to an integer that cannot hold it"
    )
    return out.convert(Op.FTOSI if signed else Op.FTOUI, value, kind)
