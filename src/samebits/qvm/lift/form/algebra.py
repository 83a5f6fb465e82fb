"""Rewrites of one expression that hold for every input. Float arithmetic is never touched."""

from collections.abc import Mapping

from samebits.qvm.lift.form.expressions import (
    CELL_BYTES,
    ONE,
    ZERO,
    Cell,
    Const,
    Expr,
    Form,
    Frame,
    Load,
    Operation,
    Var,
    join_sum,
    map_parts,
    operation,
    split_sum,
)
from samebits.qvm.opcodes import Op, signed

Range = tuple[int, int]
INT_RANGE: Range = (-(1 << 31), (1 << 31) - 1)
_CELL_RANGES: dict[Cell, Range] = {
    "i8": (-0x80, 0x7F),
    "u8": (0, 0xFF),
    "i16": (-0x8000, 0x7FFF),
    "u16": (0, 0xFFFF),
}
_EXTENSIONS: dict[Op | Form, Cell] = {Op.SEX8: "i8", Op.SEX16: "i16"}

# The ordered float comparisons have no opposite: `!(a < b)` and `a >= b` differ on a NaN.
_PAIRS = [
    (Op.EQ, Op.NE),
    (Op.LTI, Op.GEI),
    (Op.LEI, Op.GTI),
    (Op.LTU, Op.GEU),
    (Op.LEU, Op.GTU),
    (Op.EQF, Op.NEF),
]
_OPPOSITES: dict[Op | Form, Op] = {a: b for pair in _PAIRS for a, b in (pair, pair[::-1])}


def negated(condition: Expr) -> Expr:
    match condition:
        case Operation(Form.NOT, (inner,)):
            return inner
        case Operation(Form.AND | Form.OR as op, operands):
            return Operation(Form.OR if op is Form.AND else Form.AND, tuple(map(negated, operands)))
        case Operation(op, operands) if op in _OPPOSITES:
            return Operation(_OPPOSITES[op], operands)
    return operation(Form.NOT, condition)


def logical(op: Form, *conditions: Expr) -> Expr:
    flat: list[Expr] = []
    for each in conditions:
        flat += each.operands if isinstance(each, Operation) and each.op is op else (each,)
    return Operation(op, tuple(flat))


def simplified(expr: Expr) -> Expr:
    """Simplify the top node, given operands that are simple already."""
    if not isinstance(expr, Operation):
        return expr
    match expr.op, expr.operands:
        case Op.ADD | Op.SUB, (Frame(offset), Const(word)):
            return Frame(signed(offset + word if expr.op is Op.ADD else offset - word))
        case Op.ADD | Op.SUB, (_, Const()):
            return join_sum(*split_sum(expr))
        case Op.ADD, (Const() as constant, other):
            return simplified(operation(Op.ADD, other, constant))
        case Op.LSH, (Const(word), Const(count)):
            return Const(signed(word << (count & 31)))
        case Op.SEX8 | Op.SEX16, (inner,):
            return narrowed(inner, _EXTENSIONS[expr.op])
        case Op.NE | Op.EQ, (Operation(Form.SELECT, (test, Const(1), Const(0))), Const(0)):
            return test if expr.op is Op.NE else negated(test)
        case Form.SELECT, (Operation(Form.NOT, (test,)), one, two) if (one, two) != (ONE, ZERO):
            return operation(Form.SELECT, test, two, one)
        case Form.AND | Form.OR as op, operands:
            return logical(op, *operands)
        case Op.MULU, operands:
            return Operation(Op.MULI, operands)
        case Op.CVIF, (Const(word),) if word == 0:
            return Const(0, is_float=True)
    return expr


def substituted(expr: Expr, values: Mapping[Var, Expr]) -> Expr:
    if isinstance(expr, Var):
        return values.get(expr, expr)
    return simplified(map_parts(expr, lambda part: substituted(part, values)))


def narrowed(expr: Expr, cell: Cell) -> Expr:
    """What a load from `cell` gives after `expr` was stored there."""
    if cell not in _CELL_RANGES:
        return expr
    low, high = _CELL_RANGES[cell]
    if within(value_range(expr, {}), (low, high)):
        return expr
    match expr := low_bytes(expr, CELL_BYTES[cell]):
        case Const(word):
            return Const((word - low) % (high - low + 1) + low)
        case Load(address, other) if CELL_BYTES[other] == CELL_BYTES[cell]:
            return Load(address, cell)
    if low == 0:
        return operation(Op.BAND, expr, Const(high))
    return operation(Op.SEX8 if cell == "i8" else Op.SEX16, expr)


def low_bytes(expr: Expr, count: int) -> Expr:
    """`expr` without the conversions that leave its `count` low bytes as they are."""
    match expr:
        case Operation(Op.SEX8 | Op.SEX16 as op, (inner,)) if CELL_BYTES[_EXTENSIONS[op]] >= count:
            return low_bytes(inner, count)
        case Operation(Op.BAND, (inner, Const(mask))) if mask == (1 << 8 * count) - 1:
            return low_bytes(inner, count)
    return expr


def within(inner: Range, outer: Range) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def value_range(expr: Expr, known: Mapping[Expr, Range]) -> Range:
    """Bounds on an integer expression."""
    unwrapped = unwrapped_range(expr, known)
    return unwrapped if within(unwrapped, INT_RANGE) else INT_RANGE


def unwrapped_range(expr: Expr, known: Mapping[Expr, Range]) -> Range:
    """Bounds on the last operation of an integer expression, before it wraps at 32 bits."""
    match expr:
        case Const(word):
            return word, word
        case Var():
            return known.get(expr, INT_RANGE)
        case Load(Frame(), "i32"):
            return known.get(expr, INT_RANGE)
        case Load(_, cell):
            return _CELL_RANGES.get(cell, INT_RANGE)
        case Operation(Op.SEX8 | Op.SEX16 as op):
            return _CELL_RANGES[_EXTENSIONS[op]]
        case Operation(Op.BAND, (_, Const(mask))) if mask >= 0:
            return 0, mask
        case Operation(Op.RSHI | Op.RSHU as op, (_, Const(count))) if count & 31:
            low, high = (bound >> (count & 31) for bound in INT_RANGE)
            return (low, high) if op is Op.RSHI else (0, high - low)
        case Operation(Op.RSHU):
            return 0, (1 << 32) - 1
        case Operation(Op.NEGI, (inner,)):
            low, high = value_range(inner, known)
            return -high, -low
        case Operation(Form.SELECT, (_, *arms)):
            ends = [end for arm in arms for end in value_range(arm, known)]
            return min(ends), max(ends)
        case Operation(Op.ADD | Op.SUB | Op.MULI | Op.LSH as op, (left, right)):
            return _arithmetic_range(op, value_range(left, known), value_range(right, known))
    return INT_RANGE


def _arithmetic_range(op: Op, left: Range, right: Range) -> Range:
    if op is Op.ADD:
        return left[0] + right[0], left[1] + right[1]
    if op is Op.SUB:
        return left[0] - right[1], left[1] - right[0]
    if op is Op.LSH:
        right = (1 << right[0], 1 << right[1]) if within(right, (0, 31)) else (1, 1 << 31)
    ends = [a * b for a in left for b in right]
    return min(ends), max(ends)
