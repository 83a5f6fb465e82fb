"""Rewrites of one expression that hold for every input. Float arithmetic is never touched."""

from collections.abc import Mapping

from samebits.decompile.expressions import (
    Access,
    ElementOf,
    FrameAddress,
    MemberOf,
    Variable,
    operation,
    word_type,
)
from samebits.decompile.layouts import CELLS, Scalar
from samebits.decompile.ranges import cell_limits, value_range, within
from samebits.decompile.statements import Body, Break, If
from samebits.ir.build import constant, folded
from samebits.ir.expressions import Const, Expr, Operation, map_parts
from samebits.ir.operators import INTEGER_ARITHMETIC, Operator
from samebits.ir.types import BOOL, I32, INTEGER_OF_SIZE, Type

# The ordered float comparisons have no opposite: `!(a < b)` and `a >= b` differ on a NaN.
_PAIRS = [
    (Operator.EQ, Operator.NE),
    (Operator.SLT, Operator.SGE),
    (Operator.SLE, Operator.SGT),
    (Operator.ULT, Operator.UGE),
    (Operator.ULE, Operator.UGT),
    (Operator.FEQ, Operator.FNE),
]
_OPPOSITES = {a: b for pair in _PAIRS for a, b in (pair, pair[::-1])}


def negated(condition: Expr) -> Expr:
    match condition:
        case Operation(Operator.NOT, (inner,)):
            return inner
        case Operation(Operator.AND | Operator.OR as op, operands):
            dual = Operator.OR if op is Operator.AND else Operator.AND
            return Operation(dual, tuple(map(negated, operands)), BOOL)
        case Operation(op, operands, _, mode) if op in _OPPOSITES:
            return Operation(_OPPOSITES[op], operands, BOOL, mode)
    return operation(Operator.NOT, condition)


def logical(op: Operator, *conditions: Expr) -> Expr:
    flat: list[Expr] = []
    for each in conditions:
        flat += each.operands if isinstance(each, Operation) and each.op is op else (each,)
    match op, flat:
        case Operator.OR, [Operation(Operator.FUNORDERED, a), Operation(Operator.FLG, b) as second]:
            # x86 tests `a != b` with two jumps.
            if a == b:
                return Operation(Operator.FNE, a, BOOL, second.mode, second.at)
    return Operation(op, tuple(flat), BOOL)


def flag_condition(expr: Expr) -> Expr | None:
    """The condition, if `expr` is 1 when it holds and 0 otherwise."""
    match expr:
        case Operation(Operator.SELECT, (test, Const(1, kind), Const(0))) if kind.is_integer:
            return test
    return None


def split_sum(expr: Expr) -> tuple[list[Expr], int]:
    """The terms of an integer sum that are not constant, and the total of those that are."""
    if not isinstance(expr, Operation):
        return ([], expr.signed) if isinstance(expr, Const) else ([expr], 0)
    match expr:
        case Operation(Operator.ADD, (left, right), kind):
            (first, offset), (second, more) = split_sum(left), split_sum(right)
            return first + second, kind.signed(offset + more & kind.mask)
        case Operation(Operator.SUB, (left, Const(word)), kind):
            terms, offset = split_sum(left)
            return terms, kind.signed(offset - word & kind.mask)
    return [expr], 0


def join_sum(terms: list[Expr], offset: int, kind: Type) -> Expr:
    if not terms:
        return constant(offset, kind)
    total = terms[0]
    for term in terms[1:]:
        total = Operation(Operator.ADD, (total, term), kind)
    if -kind.sign_bit < offset < 0:
        return Operation(Operator.SUB, (total, constant(-offset, kind)), kind)
    return Operation(Operator.ADD, (total, constant(offset, kind)), kind) if offset else total


def offset_from(base: Expr, offset: int) -> Expr:
    return join_sum([base], offset, word_type(base.type))


def simplified(expr: Expr) -> Expr:
    """Simplify the top node, given operands that are simple already."""
    if not isinstance(expr, Operation):
        return expr
    op, kind = expr.op, expr.type
    if kind is BOOL:
        return _simplified_condition(expr)
    if op is Operator.ADD or op is Operator.SUB:
        return _simplified_sum(expr)
    match expr.operands:
        case (Const(), Const()) if op in INTEGER_ARITHMETIC:
            return folded(expr)
        case (Operation(Operator.TRUNC, (inner,), narrow),) if (
            kind is I32 and inner.type.size == 4 and op in (Operator.SEXT, Operator.ZEXT)
        ) and narrow is not BOOL:
            return narrowed(inner, CELLS[f"{'i' if op is Operator.SEXT else 'u'}{narrow.bits}"])
        case (Operation(Operator.NOT, (test,)), one, two) if op is Operator.SELECT:
            return expr if flag_condition(expr) else operation(op, test, two, one)
    return expr


def _simplified_sum(expr: Operation) -> Expr:
    match expr.operands:
        case FrameAddress(offset, kind), Const(signed=step):
            moved = offset + step if expr.op is Operator.ADD else offset - step
            return FrameAddress(kind.signed(moved & kind.mask), kind)
        case _, Const():
            return join_sum(*split_sum(expr), expr.type)
        case Const() as first, other if expr.op is Operator.ADD:
            return _simplified_sum(Operation(Operator.ADD, (other, first), expr.type))
    return expr


def _simplified_condition(expr: Operation) -> Expr:
    match expr.op, expr.operands:
        case Operator.NE | Operator.EQ, (flag, Const(0)) if test := flag_condition(flag):
            return test if expr.op is Operator.NE else negated(test)
        case Operator.AND | Operator.OR, operands:
            return logical(expr.op, *operands)
    return expr


def substituted(expr: Expr, values: Mapping[Variable, Expr]) -> Expr:
    if isinstance(expr, Variable):
        return values.get(expr, expr)
    return simplified(map_parts(expr, lambda part: substituted(part, values)))


def narrowed(expr: Expr, cell: Scalar) -> Expr:
    """What a load from `cell` gives after `expr` was stored there."""
    if not cell.is_narrow:
        return expr
    low, high = cell_limits(cell)
    if within(value_range(expr, {}), (low, high)):
        return expr
    match expr := low_bytes(expr, cell.size):
        case Const(word):
            return constant((word - low) % (high - low + 1) + low, I32)
        case Access(address, other, may_fault) if other.size == cell.size:
            return Access(address, cell, may_fault)
    return extended(expr, cell)


def extended(expr: Expr, cell: Scalar) -> Expr:
    """The low bytes of a 32-bit word, extended again as a load from the narrow `cell` does."""
    narrow = INTEGER_OF_SIZE[cell.size]
    if cell.is_unsigned:
        return operation(Operator.AND, expr, narrow.mask)
    return Operation(Operator.SEXT, (Operation(Operator.TRUNC, (expr,), narrow),), I32)


def low_bytes(expr: Expr, count: int) -> Expr:
    """`expr` without the conversions that leave its `count` low bytes as they are."""
    match expr:
        case Operation(Operator.SEXT, (Operation(Operator.TRUNC, (inner,), narrow),)) if (
            narrow.bits >= 8 * count and inner.type.size == expr.type.size
        ):
            return low_bytes(inner, count)
        case Operation(Operator.AND, (inner, Const(mask))) if mask == (1 << 8 * count) - 1:
            return low_bytes(inner, count)
    return expr


def exit_test(statements: Body) -> Expr | None:
    """The condition to go on, if these are one `if` that breaks."""
    match statements:
        case [If(test, [Break()], ())]:
            return negated(test)
    return None


def as_sum(address: Expr) -> Expr:
    """The address of a member or an element, as arithmetic."""
    match address:
        case MemberOf(base, _, member):
            return simplified(offset_from(as_sum(base), member.offset))
        case ElementOf(base, index, layout):
            step = simplified(operation(Operator.MUL, index, layout.size))
            return simplified(operation(Operator.ADD, as_sum(base), step))
    return address
