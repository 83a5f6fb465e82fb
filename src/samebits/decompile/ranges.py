"""Bounds on integer expressions, read as signed. They show where no wrapping or mask is needed."""

from collections.abc import Mapping

from samebits.decompile.expressions import Access, FrameAddress, Named, Variable
from samebits.decompile.layouts import Scalar
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import Operator
from samebits.ir.types import Type

Bounds = tuple[int, int]
"""The least and the greatest value."""
Known = Mapping[Expr, Bounds]
"""The bounds of some variables and frame slots."""


def limits(kind: Type) -> Bounds:
    return -kind.sign_bit, kind.sign_bit - 1


def cell_limits(cell: Scalar) -> Bounds:
    values = 1 << 8 * cell.size
    return (0, values - 1) if cell.is_unsigned else (-values // 2, values // 2 - 1)


def within(inner: Bounds, outer: Bounds) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def value_range(expr: Expr, known: Known) -> Bounds:
    unwrapped, widest = unwrapped_range(expr, known), limits(expr.type)
    return unwrapped if within(unwrapped, widest) else widest


def unwrapped_range(expr: Expr, known: Known) -> Bounds:
    """Bounds on the last operation of an expression, before it wraps to its type."""
    match expr:
        case Const(signed=value) | Named(_, Const(signed=value)):
            return value, value
        case Access(_, cell) if cell.is_narrow:
            return cell_limits(cell)
        case Variable() | Access(FrameAddress()):
            return known.get(expr) or limits(expr.type)
        case Operation():
            return _operation_range(expr, known) or limits(expr.type)
    return limits(expr.type)


def _operation_range(expr: Operation, known: Known) -> Bounds | None:
    kind = expr.type
    match expr.op, expr.operands:
        case Operator.ADD | Operator.SUB | Operator.MUL | Operator.SHL, (left, right):
            return _arithmetic_range(expr, value_range(left, known), value_range(right, known))
        case Operator.AND, (_, Const(signed=mask)) if mask >= 0:
            return 0, mask
        case Operator.ASHR | Operator.LSHR, (_, Const(count)) if 0 < count < kind.bits:
            low, high = (bound >> count for bound in limits(kind))
            return (low, high) if expr.op is Operator.ASHR else (0, high - low)
        case Operator.LSHR, _:
            return 0, kind.mask
        case Operator.NEG, (inner,):
            low, high = value_range(inner, known)
            return -high, -low
        case Operator.SEXT | Operator.TRUNC, (inner,):
            return value_range(inner, known)
        case Operator.ZEXT, (inner,):
            low, high = value_range(inner, known)
            return (low, high) if low >= 0 and inner.type.bits > 1 else (0, inner.type.mask)
        case Operator.SELECT, (_, *arms):
            ends = [end for arm in arms for end in value_range(arm, known)]
            return min(ends), max(ends)
    return None


def _arithmetic_range(expr: Operation, left: Bounds, right: Bounds) -> Bounds:
    if expr.op is Operator.ADD:
        return left[0] + right[0], left[1] + right[1]
    if expr.op is Operator.SUB:
        return left[0] - right[1], left[1] - right[0]
    if expr.op is Operator.SHL:
        is_small = within(right, (0, expr.type.bits - 1))
        right = (1 << right[0], 1 << right[1]) if is_small else (0, expr.type.sign_bit)
    ends = [a * b for a in left for b in right]
    return min(ends), max(ends)
