"""The IR's words as terms, and its operators on integers. `ir.semantics` is the specification.

A word of 32 or 64 bits is a signed integer term or a float term, whichever made it, and is
reinterpreted only when the other kind is needed. So float code that passes through integer
registers or memory never has to reason about bits.
"""

from functools import lru_cache, reduce

from samebits.ir.operators import Operator
from samebits.ir.types import BOOL, F32, F64, Type
from samebits.symbolic import build
from samebits.symbolic.build import all_of, any_of, apply, choose, compare_with, constant, wrap
from samebits.symbolic.terms import FLOAT_BITS, Sort, Term

FLOAT_SORTS: dict[int, Sort] = {F32.bits: "f32", F64.bits: "f64"}
_WRAPPING = {Operator.ADD: "add", Operator.SUB: "sub", Operator.MUL: "mul", Operator.SDIV: "quot"}
_BITWISE = {Operator.AND: "and", Operator.OR: "or", Operator.XOR: "xor"}
_SIGNED_RELATIONS = {
    Operator.EQ: "eq",
    Operator.NE: "ne",
    Operator.SLT: "lt",
    Operator.SLE: "le",
    Operator.SGT: "gt",
    Operator.SGE: "ge",
}
_UNSIGNED_RELATIONS = {
    Operator.ULT: "lt",
    Operator.ULE: "le",
    Operator.UGT: "gt",
    Operator.UGE: "ge",
}
_REMEMBERED_WORDS = 4096
"""Choices share their arms, and without a cache each would be converted once for every path."""


def word(value: int, kind: Type) -> Term:
    """The constant with these bits."""
    return constant(value, "bool") if kind is BOOL else constant(kind.signed(value & kind.mask))


def as_int(term: Term) -> Term:
    """The word read as two's complement. A truth value is 0 or 1."""
    if term.sort == "bool":
        return choose(term, constant(1), constant(0))
    return term if term.sort == "int" else wrap(build.bits_of(term), FLOAT_BITS[term.sort])


def as_unsigned(term: Term, kind: Type) -> Term:
    return wrap(as_int(term), kind.bits, signed=False)


@lru_cache(maxsize=_REMEMBERED_WORDS)
def as_float(term: Term, sort: Sort) -> Term:
    if term.sort == sort:
        return term
    if term.op == "wrap" and term.detail[0] >= FLOAT_BITS[sort]:
        return as_float(term.args[0], sort)
    if term.op == "ite":
        return choose(term.args[0], as_float(term.args[1], sort), as_float(term.args[2], sort))
    return build.from_bits(term, sort)


def either(condition: Term, a: Term, b: Term) -> Term:
    """A choice between two words of one type, other than f80."""
    if a.sort == b.sort:
        return choose(condition, a, b)
    integer, sort = (a, b.sort) if a.sort == "int" else (b, a.sort)
    if integer.is_constant and not as_float(integer, sort).range.nan:
        return choose(condition, as_float(a, sort), as_float(b, sort))
    return choose(condition, as_int(a), as_int(b))


def comparison(op: Operator, kind: Type, a: Term, b: Term) -> Term:
    if op in _UNSIGNED_RELATIONS:
        return build.compare(_UNSIGNED_RELATIONS[op], as_unsigned(a, kind), as_unsigned(b, kind))
    return build.compare(_SIGNED_RELATIONS[op], as_int(a), as_int(b))


def resized(op: Operator, source: Type, result: Type, term: Term) -> Term:
    """ZEXT, SEXT or TRUNC."""
    if op is Operator.ZEXT:
        return as_unsigned(term, source)
    if source is BOOL:
        return choose(term, constant(-1), constant(0))
    if result is BOOL:
        return compare_with("ne", as_unsigned(term, BOOL), 0)
    return wrap(as_int(term), min(source.bits, result.bits))


def arithmetic(op: Operator, kind: Type, *operands: Term) -> Term:
    if kind is BOOL:
        return _logic(op, *operands)
    if op is Operator.NOT:
        return _bitwise(Operator.XOR, kind, operands[0], constant(-1))
    if op in _BITWISE:
        return _bitwise(op, kind, *operands)
    return wrap(_unbounded(op, kind, operands), kind.bits)


def _logic(op: Operator, a: Term, b: Term = build.TRUE) -> Term:
    if op in (Operator.XOR, Operator.NOT):
        return choose(b, build.negate(a), a)
    return all_of(a, b) if op is Operator.AND else any_of(a, b)


def _bitwise(op: Operator, kind: Type, a: Term, b: Term) -> Term:
    """Compilers use masks to negate floats and to choose between them. Those stay floats."""
    for mask, other in ((a, b), (b, a)):
        if mask.sort == "int" and mask.is_constant:
            if (simpler := _masked(op, kind, other, mask.detail)) is not None:
                return simpler
        elif _is_mask(mask) or (mask.op == other.op == "ite" and _are_complements(mask, other)):
            condition = mask.args[0]
            arms = other.args[1:] if other.args[:1] == (condition,) else (other, other)
            pairs = zip(mask.args[1:], arms, strict=True)
            return either(condition, *(_bitwise(op, kind, *pair) for pair in pairs))
    return apply(_BITWISE[op], as_int(a), as_int(b))


def _masked(op: Operator, kind: Type, other: Term, mask: int) -> Term | None:
    if mask == (-1 if op is Operator.AND else 0):
        return other
    if op is Operator.AND and mask == 0:
        return constant(0)
    if op is Operator.XOR and mask == -1 and not _is_mask(other):
        return apply("sub", constant(-1), as_int(other))
    if other.sort in FLOAT_BITS and (op, mask) == (Operator.XOR, -kind.sign_bit):
        return apply("neg", other)
    if other.sort in FLOAT_BITS and (op, mask) == (Operator.AND, kind.sign_bit - 1):
        return apply("abs", other)
    return None


def _is_mask(term: Term) -> bool:
    return term.op == "ite" and set(term.args[1:]) == {constant(0), constant(-1)}


def _are_complements(a: Term, b: Term) -> bool:
    """Two choices on one condition, each of which is all zeros where the other is not."""
    zeros = constant(0), constant(0, "f32"), constant(0, "f64")
    return a.args[0] is b.args[0] and a.args[1] in zeros and b.args[2] in zeros


def _unbounded(op: Operator, kind: Type, operands: tuple[Term, ...]) -> Term:
    """The result before it is wrapped."""
    signed = [as_int(operand) for operand in operands]
    if op in _WRAPPING:
        return apply(_WRAPPING[op], *signed)
    unsigned = [as_unsigned(operand, kind) for operand in signed]
    width = constant(kind.bits)
    match op:
        case Operator.NEG:
            return apply("neg", *signed)
        case Operator.SMULH | Operator.UMULH:
            return apply(
                "shr", apply("mul", *(signed if op is Operator.SMULH else unsigned)), width
            )
        case Operator.UDIV:
            return apply("quot", *unsigned)
        case Operator.SREM | Operator.UREM:
            a, b = signed if op is Operator.SREM else unsigned
            return choose(compare_with("eq", b, 0), a, apply("rem", a, b))
        case Operator.SHL | Operator.LSHR | Operator.ASHR:
            count = unsigned[1]
            count = count if count.range.high <= kind.bits else apply("min", count, width)
            value = unsigned[0] if op is Operator.LSHR else signed[0]
            return apply("shl" if op is Operator.SHL else "shr", value, count)
        case Operator.POPCOUNT:
            shifted = (apply("shr", unsigned[0], constant(at)) for at in range(kind.bits))
            ones = [wrap(each, 1, signed=False) for each in shifted]
        case _:
            assert op is Operator.CLZ, op
            ones = [as_int(compare_with("lt", unsigned[0], 1 << at)) for at in range(kind.bits)]
    return reduce(lambda total, one: apply("add", total, one), ones)
