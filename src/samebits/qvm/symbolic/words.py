"""The QVM's operations on terms. `qvm.arithmetic` is the specification.

A word is a signed integer term or a binary32 term, whichever made it, and is reinterpreted only
when the other kind is needed. So float code never has to reason about bits.
"""

import math
from functools import lru_cache

from samebits.qvm.opcodes import Op
from samebits.qvm.profiles import Profile
from samebits.symbolic import build
from samebits.symbolic.build import all_of, apply, choose, compare_with, constant, wrap
from samebits.symbolic.terms import Term

LOWEST = -(1 << 31)
_INTEGER_OPS = {
    Op.ADD: "add",
    Op.SUB: "sub",
    Op.MULI: "mul",
    Op.MULU: "mul",
    Op.BAND: "and",
    Op.BOR: "or",
    Op.BXOR: "xor",
    Op.DIVI: "quot",
    Op.MODI: "rem",
}
_UNSIGNED_OPS = {Op.DIVU: "quot", Op.MODU: "rem"}
_FLOAT_OPS = {Op.ADDF: "add", Op.SUBF: "sub", Op.MULF: "mul", Op.DIVF: "div"}


def as_int(word: Term) -> Term:
    return word if word.sort == "int" else wrap(build.bits_of(word))


def as_unsigned(word: Term) -> Term:
    return wrap(as_int(word), signed=False)


@lru_cache(maxsize=4096)
def as_float(word: Term) -> Term:
    if word.sort == "f32":
        return word
    if word.op == "ite":
        return choose(word.args[0], as_float(word.args[1]), as_float(word.args[2]))
    return build.from_bits(word, "f32")


def either(condition: Term, a: Term, b: Term) -> Term:
    if a.sort == b.sort:
        return choose(condition, a, b)
    integer = a if a.sort == "int" else b
    if integer.is_constant and not as_float(integer).range.nan:
        return choose(condition, as_float(a), as_float(b))
    return choose(condition, as_int(a), as_int(b))


def unary(op: Op, word: Term, profile: Profile) -> Term:
    match op:
        case Op.SEX8 | Op.SEX16:
            return wrap(as_int(word), 8 if op == Op.SEX8 else 16)
        case Op.NEGI:
            return wrap(apply("neg", as_int(word)))
        case Op.BCOM:
            return apply("sub", constant(-1), as_int(word))
        case Op.CVIF:
            return build.convert(as_int(word), "f32")
        case Op.CVFI:
            return _truncated(as_float(word), 32 if profile.float_to_int == "int32" else 64)
    if profile.negate == "subtract":
        return apply("sub", constant(0, "f32"), as_float(word))
    return apply("neg", as_float(word))


def _truncated(value: Term, bits: int) -> Term:
    reach = 2.0 ** (bits - 1)
    fits = all_of(compare_with("ge", value, -reach), compare_with("lt", value, reach))
    return choose(fits, wrap(build.to_int(value)), wrap(constant(-reach)))


def binary(op: Op, a: Term, b: Term) -> Term:
    if op in _FLOAT_OPS:
        return apply(_FLOAT_OPS[op], as_float(a), as_float(b))
    if op in _INTEGER_OPS:
        return wrap(apply(_INTEGER_OPS[op], as_int(a), as_int(b)))
    if op in _UNSIGNED_OPS:
        return wrap(apply(_UNSIGNED_OPS[op], as_unsigned(a), as_unsigned(b)))
    value = as_unsigned(a) if op == Op.RSHU else as_int(a)
    return wrap(apply("shl" if op == Op.LSH else "shr", value, wrap(as_int(b), 5, signed=False)))


def divide_fault(op: Op, a: Term, b: Term) -> Term:
    if op not in (Op.DIVI, Op.MODI, *_UNSIGNED_OPS):
        return build.FALSE
    by_zero = compare_with("eq", as_int(b), 0)
    overflows = all_of(compare_with("eq", as_int(a), LOWEST), compare_with("eq", as_int(b), -1))
    return by_zero if op in _UNSIGNED_OPS else build.any_of(by_zero, overflows)


def taken(op: Op, a: Term, b: Term, profile: Profile) -> Term:
    relation, kind = op.name[:2].lower(), op.name[2:]
    if kind != "F":
        read = as_unsigned if kind == "U" else as_int
        return build.compare(relation, read(a), read(b))
    a, b = as_float(a), as_float(b)
    holds = build.compare(relation, a, b)
    if (op in profile.taken_on_nan) == (op == Op.NEF):
        return holds
    unordered = build.any_of(build.is_nan(a), build.is_nan(b))
    return choose(unordered, constant(op in profile.taken_on_nan, "bool"), holds)


def math_trap(name: str, words: list[Term]) -> Term:
    args = [as_float(word) for word in words]
    if name in ("sqrt", "floor", "ceil"):
        return apply(name, *args)
    wide = [build.convert(arg, "f64") for arg in args]
    return build.convert(build.make("call", "f64", wide, getattr(math, name)), "f32")


def snapped(word: Term, profile: Profile) -> Term:
    whole = apply("rint", as_float(word))
    if profile.snap == "rint":
        return whole
    fits = compare_with("lt", apply("abs", whole), -LOWEST)
    return choose(fits, build.convert(build.to_int(whole), "f32"), constant(LOWEST, "f32"))
