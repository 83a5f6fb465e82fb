"""How the languages spell operators alike, and the C library functions that all of them have."""

from samebits.bits.softfloat import Rounding
from samebits.decompile.expressions import Invocation, Variable
from samebits.decompile.statements import Assignment
from samebits.emit.text import Level
from samebits.ir.expressions import Intrinsic, Operation, walk
from samebits.ir.operators import Operator
from samebits.ir.types import F32, F80, I32, Type

INFIX = {
    **dict.fromkeys((Operator.EQ, Operator.FEQ), ("==", Level.COMPARISON)),
    **dict.fromkeys((Operator.NE, Operator.FNE), ("!=", Level.COMPARISON)),
    **dict.fromkeys((Operator.SLT, Operator.ULT, Operator.FLT), ("<", Level.COMPARISON)),
    **dict.fromkeys((Operator.SLE, Operator.ULE, Operator.FLE), ("<=", Level.COMPARISON)),
    **dict.fromkeys((Operator.SGT, Operator.UGT, Operator.FGT), (">", Level.COMPARISON)),
    **dict.fromkeys((Operator.SGE, Operator.UGE, Operator.FGE), (">=", Level.COMPARISON)),
    Operator.AND: ("&", Level.BITS),
    Operator.OR: ("|", Level.BITS),
    Operator.XOR: ("^", Level.BITS),
    Operator.SHL: ("<<", Level.BITS),
    **dict.fromkeys((Operator.ASHR, Operator.LSHR), (">>", Level.BITS)),
    **dict.fromkeys((Operator.ADD, Operator.FADD), ("+", Level.SUM)),
    **dict.fromkeys((Operator.SUB, Operator.FSUB), ("-", Level.SUM)),
    **dict.fromkeys((Operator.MUL, Operator.FMUL), ("*", Level.PRODUCT)),
    **dict.fromkeys((Operator.SDIV, Operator.UDIV, Operator.FDIV), ("/", Level.PRODUCT)),
    **dict.fromkeys((Operator.SREM, Operator.UREM), ("%", Level.PRODUCT)),
}
MASKS = frozenset({Operator.AND, Operator.OR, Operator.XOR})
OVERFLOWING = frozenset({Operator.ADD, Operator.SUB, Operator.MUL, Operator.NEG, Operator.SHL})
RING = OVERFLOWING | MASKS | {Operator.NOT}
"""The low bits of the result depend on the low bits of the operands alone."""
UNSIGNED_ARITHMETIC = frozenset({Operator.UDIV, Operator.UREM, Operator.LSHR})
_COMPOUND = MASKS | {
    Operator.ADD,
    Operator.SUB,
    Operator.MUL,
    Operator.FADD,
    Operator.FSUB,
    Operator.FMUL,
    Operator.FDIV,
}

_FUNCTIONS = {Operator.FSQRT: "sqrt", Operator.FABS: "fabs", Operator.FMA: "fma"}
_ROUNDINGS = {
    Rounding.NEAREST: "rint",
    Rounding.ZERO: "trunc",
    Rounding.UP: "ceil",
    Rounding.DOWN: "floor",
    Rounding.AWAY: "round",
}
_UNARY = """
sqrt fabs rint trunc ceil floor round cbrt exp exp2 expm1 log log2 log10 log1p
sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
"""
LIBRARY = {
    **dict.fromkeys(_UNARY.split(), 1),
    **dict.fromkeys(("atan2", "pow", "hypot", "fmod", "copysign"), 2),
    "fma": 3,
}
"""With the number of operands, all of the result's type."""


def library_function(expr: Operation | Intrinsic) -> str | None:
    """The function of `LIBRARY` that it is, without the `f` or `l` that gives its type."""
    if isinstance(expr, Operation):
        is_rounding = expr.op is Operator.FROUND
        return _ROUNDINGS[expr.mode.rounding] if is_rounding else _FUNCTIONS.get(expr.op)
    name = expr.name if expr.name in LIBRARY else expr.name.removesuffix(c_suffix(expr.type))
    is_regular = expr.type.is_float and all(each.type is expr.type for each in expr.operands)
    return name if is_regular and LIBRARY.get(name) == len(expr.operands) else None


def c_suffix(kind: Type) -> str:
    return {F32: "f", F80: "l"}.get(kind, "")


def has_plain_mode(expr: Operation) -> bool:
    """Whether its mode is the one in which every language computes."""
    mode, kind = expr.mode, expr.type
    if mode.flush or not kind.is_float or expr.op is Operator.FROUND:
        return not mode.flush
    return mode.rounding is Rounding.NEAREST and mode.precision in (None, kind.form.precision)


def compound_form(statement: Assignment) -> Operation | None:
    """The value, if this is `x = x op y` for a usual type, and finding `x` calls nothing."""
    target, value = statement.target, statement.value
    if not (isinstance(value, Operation) and value.op in _COMPOUND and value.operands[0] == target):
        return None
    is_odd = value.type.size < I32.size or value.type is F80 or not has_plain_mode(value)
    is_unsigned = isinstance(target, Variable) and target.is_unsigned
    calls = any(isinstance(node, Invocation) for node in walk(target))
    return None if is_odd or is_unsigned or calls else value
