"""The operators that languages lack, in terms of those that they have.

The IR defines every operator for all operands, and a language's own leave cases open: a division by
zero, a long shift, a float too large for its integer. Such an operator becomes a call of a
`HelperRoutine`, a small function that settles those cases and then uses the plain operator. It is
written here in the structured form, so each printer spells it and none has to know it. Arithmetic
on 8 and 16 bits is done in 32 and cut down again, as C does it.
"""

from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product

from samebits.bits import softfloat
from samebits.decompile.algebra import logical
from samebits.decompile.expressions import (
    FLOAT_TO_INTEGER,
    Invocation,
    PlainOperation,
    Routine,
    Variable,
    operation,
    plain,
)
from samebits.decompile.ranges import Known, value_range
from samebits.decompile.statements import Definition
from samebits.ir import build
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import (
    CONVERSIONS,
    DIVISIONS,
    INTEGER_ARITHMETIC,
    OPERAND_COUNTS,
    SHIFTS,
    Operator,
)
from samebits.ir.statements import Return
from samebits.ir.types import BOOL, F32, F64, I8, I16, I32, I64, Type

UNSIGNED_COMPARISONS = frozenset({Operator.ULT, Operator.ULE, Operator.UGT, Operator.UGE})
_READS_UNSIGNED = UNSIGNED_COMPARISONS | {
    Operator.UDIV,
    Operator.UREM,
    Operator.UMULH,
    Operator.LSHR,
    Operator.POPCOUNT,
    Operator.CLZ,
    Operator.UITOF,
}
INTEGER_TO_FLOAT = frozenset({Operator.SITOF, Operator.UITOF})
_FORMULAS = {
    Operator.SDIV: ("signed_div", "Dividing by 0 gives 0."),
    Operator.UDIV: ("unsigned_div", "Dividing by 0 gives 0."),
    Operator.SREM: ("signed_rem", "Dividing by 0 leaves the whole."),
    Operator.UREM: ("unsigned_rem", "Dividing by 0 leaves the whole."),
    Operator.SHL: ("shift_left", "The count is not masked."),
    Operator.LSHR: ("unsigned_shift", "The count is not masked."),
    Operator.ASHR: ("signed_shift", "The count is not masked."),
    Operator.SMULH: ("signed_high_half", "Of the product."),
    Operator.UMULH: ("unsigned_high_half", "Of the product."),
    Operator.POPCOUNT: ("count_ones", ""),
    Operator.CLZ: ("leading_zeros", ""),
    Operator.FLG: ("less_or_greater", "Unlike !=, it is false for a NaN."),
    Operator.FUNORDERED: ("unordered", ""),
    Operator.FTOSI: ("saturate", "A NaN gives 0."),
    Operator.FTOUI: ("saturate_unsigned", "A NaN gives 0."),
    Operator.FTOSI_OR_MIN: ("to_int", "What does not fit gives the minimum, as on x86."),
    Operator.SITOF: ("signed_to_float", "An odd last bit keeps two roundings from missing."),
    Operator.UITOF: ("unsigned_to_float", "An odd last bit keeps two roundings from missing."),
}
_USUAL = (I32, F32, BOOL)
"""A formula's name leaves these types out."""
FORMULA_NAMES = frozenset(
    "_".join([stem, *(each.label for each in kinds)])
    for stem, _ in _FORMULAS.values()
    for count in range(3)
    for kinds in product([each for each in Type if each not in _USUAL], repeat=count)
)


@dataclass(eq=False)
class HelperRoutine(Routine):
    """A routine that only returns one expression. A file that calls it defines it."""

    definition: Definition = field(init=False)


def formula_of(name: str, x: Variable, value: Expr, about: str) -> HelperRoutine:
    formula = HelperRoutine(name, [x], [Variable(value.type)], effects=0)
    formula.definition = Definition(formula, (Return((value,)),), [about])
    return formula


OWN_NAN = "own_nan"
"""An intrinsic: its first operand, unless that is a NaN, and then its second, a constant."""


def with_own_nan(value: Expr, default: Expr) -> Expr:
    return Invocation(_own_nan(default), (value,))


@cache
def _own_nan(default: Expr) -> HelperRoutine:
    x = Variable(default.type, "x")
    value = _choose(operation(Operator.FEQ, x, x), x, default)
    return formula_of(f"own_nan_{x.type.label}", x, value, "The NaN that this processor makes.")


def lowered(expr: Operation, known: Known) -> Expr | None:
    """The same value by simpler means, unless every printer can spell the operation itself."""
    op, source = expr.op, expr.operands[0].type
    if op is Operator.SELECT:
        return None
    if source is BOOL:
        one = build.constant(-1 if op is Operator.SEXT else 1, expr.type)
        is_extension = op in (Operator.ZEXT, Operator.SEXT)
        return _choose(expr.operands[0], one, 0) if is_extension else None
    if op is Operator.TRUNC and expr.type is BOOL:
        return operation(Operator.NE, operation(Operator.AND, expr.operands[0], 1), 0)
    if source in (I8, I16) and (op not in CONVERSIONS or op in INTEGER_TO_FLOAT):
        return _widened(expr, I32)
    if op in (Operator.SMULH, Operator.UMULH) and source is I32:
        return _widened(expr, I64)
    if op in FLOAT_TO_INTEGER and isinstance(expr, PlainOperation):
        is_narrow = expr.type in (I8, I16)
        return build.resize(replace(expr, type=I32), expr.type) if is_narrow else None
    if op in _FORMULAS and op not in INTEGER_TO_FLOAT and not _is_ordinary(expr, known):
        return _formula_for(expr)
    return None


def rounded_once(expr: Operation) -> Expr | None:
    """For a language whose only way from an integer to binary32 is through binary64."""
    is_long = expr.op in INTEGER_TO_FLOAT and expr.operands[0].type is I64
    return _formula_for(expr) if is_long and expr.type is F32 else None


def _formula_for(expr: Operation) -> Invocation:
    return Invocation(_formula(expr.op, expr.operands[0].type, expr.type), expr.operands)


def _is_ordinary(expr: Operation, known: Known) -> bool:
    if expr.op not in DIVISIONS and expr.op not in SHIFTS:
        return False
    low, high = value_range(expr.operands[1], known)
    is_safe = (low > 0 or high < -1) if expr.op in DIVISIONS else 0 <= low <= high < expr.type.bits
    return is_safe or isinstance(expr, PlainOperation)


def _widened(expr: Operation, wide: Type) -> Expr:
    op, bits = expr.op, expr.operands[0].type.bits
    operands = [build.resize(e, wide, signed=op not in _READS_UNSIGNED) for e in expr.operands]
    if op in SHIFTS:
        operands[1] = build.resize(expr.operands[1], wide)
    if op not in INTEGER_ARITHMETIC:
        return expr.with_parts(tuple(operands))
    if op in (Operator.SMULH, Operator.UMULH):
        value = operation(Operator.ASHR, operation(Operator.MUL, *operands), bits)
    else:
        value = replace(expr, operands=tuple(operands), type=wide)
    if op is Operator.CLZ:
        value = operation(Operator.SUB, value, wide.bits - bits)
    return build.resize(value, expr.type)


def _choose(test: Expr, one: Expr | int, two: Expr | int) -> Expr:
    kind = next(each.type for each in (one, two) if isinstance(each, Expr))
    arms = (each if isinstance(each, Expr) else build.constant(each, kind) for each in (one, two))
    return operation(Operator.SELECT, test, *arms)


@cache
def _formula(op: Operator, source: Type, result: Type) -> HelperRoutine:
    stem, about = _FORMULAS[op]
    kinds = (each.label for each in dict.fromkeys((source, result)) if each not in _USUAL)
    a, b = Variable(source, "a"), Variable(source, "b")
    parameters = [a, b][: OPERAND_COUNTS[op]]
    formula = HelperRoutine("_".join([stem, *kinds]), parameters, [Variable(result)], effects=0)
    if source.is_float:
        value = _on_floats(op, a, b, result)
    else:
        value = _through_binary64(op, a) if op in INTEGER_TO_FLOAT else _on_integers(op, a, b)
    formula.definition = Definition(formula, (Return((value,)),), [about])
    return formula


def _on_integers(op: Operator, a: Expr, b: Expr) -> Expr:
    kind, is_zero = a.type, operation(Operator.EQ, a, 0)
    if op in DIVISIONS:
        value: Expr = plain(operation(op, a, b))
        is_quotient = op in (Operator.SDIV, Operator.UDIV)
        if op in (Operator.SDIV, Operator.SREM):
            by_minus_one = operation(Operator.NEG, a) if is_quotient else 0
            value = _choose(operation(Operator.EQ, b, -1), by_minus_one, value)
        return _choose(operation(Operator.EQ, b, 0), 0 if is_quotient else a, value)
    if op in SHIFTS:
        all_out = operation(op, a, kind.bits - 1) if op is Operator.ASHR else 0
        return _choose(operation(Operator.ULT, b, kind.bits), plain(operation(op, a, b)), all_out)
    if op is Operator.POPCOUNT:
        without_lowest = operation(Operator.AND, a, operation(Operator.SUB, a, 1))
        return _choose(is_zero, 0, operation(Operator.ADD, operation(op, without_lowest), 1))
    if op is Operator.CLZ:
        shorter = operation(op, operation(Operator.LSHR, a, 1))
        return _choose(is_zero, kind.bits, operation(Operator.SUB, shorter, 1))
    return _high_half(op, a, b)


def _high_half(op: Operator, a: Expr, b: Expr) -> Expr:
    """Long multiplication in digits of 32 bits. A negative factor then takes the other one off."""
    add, multiply = partial(operation, Operator.ADD), partial(operation, Operator.MUL)
    if op is Operator.SMULH:
        first, second = (_choose(operation(Operator.SLT, x, 0), y, 0) for x, y in ((a, b), (b, a)))
        return operation(Operator.SUB, operation(Operator.UMULH, a, b), add(first, second))

    def low(x: Expr) -> Expr:
        return operation(Operator.AND, x, I32.mask)

    def high(x: Expr) -> Expr:
        return operation(Operator.LSHR, x, I32.bits)

    middle = add(multiply(high(a), low(b)), high(multiply(low(a), low(b))))
    carry = high(add(low(middle), multiply(low(a), high(b))))
    return add(add(multiply(high(a), high(b)), high(middle)), carry)


def _on_floats(op: Operator, a: Expr, b: Expr, result: Type) -> Expr:
    def compare(relation: Operator, bound: int) -> Expr:
        return operation(relation, a, Const(softfloat.from_integer(a.type.form, bound), a.type))

    if op is Operator.FLG:
        return logical(Operator.OR, operation(Operator.FLT, a, b), operation(Operator.FGT, a, b))
    if op is Operator.FUNORDERED:
        return logical(Operator.OR, operation(Operator.FNE, a, a), operation(Operator.FNE, b, b))
    whole, half = PlainOperation(op, (a,), result), result.sign_bit
    if op is Operator.FTOUI:
        return _choose(
            compare(Operator.FGT, 0), _choose(compare(Operator.FLT, 2 * half), whole, -1), 0
        )
    if op is Operator.FTOSI_OR_MIN:
        fits = logical(Operator.AND, compare(Operator.FGE, -half), compare(Operator.FLT, half))
        return _choose(fits, whole, -half)
    clamped = _choose(compare(Operator.FGE, half), half - 1, whole)
    clamped = _choose(compare(Operator.FLE, -half), -half, clamped)
    return _choose(operation(Operator.FNE, a, a), 0, clamped)


def _through_binary64(op: Operator, a: Expr) -> Expr:
    """An integer too long for binary64 has its low bits replaced by one, set if any of them was.

    That converts exactly, and leaves the one real rounding all that it needs to know.
    """
    exact, dropped = 1 << F64.form.precision, (1 << I64.bits - F64.form.precision) - 1
    fits = operation(Operator.ULT, a, exact)
    if op is Operator.SITOF:
        fits = operation(Operator.ULT, operation(Operator.ADD, a, exact), 2 * exact)
    sticky = operation(Operator.ADD, operation(Operator.AND, a, dropped), dropped)
    odd = operation(Operator.AND, operation(Operator.OR, a, sticky), ~dropped)
    return Operation(Operator.FCONVERT, (Operation(op, (_choose(fits, a, odd),), F64),), F32)
