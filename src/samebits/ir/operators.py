"""The operators. Each gives a result for all operands, so a front end spells out any fault.

Unless its description says otherwise, an operator's operands and result share one type.
"""

from enum import Enum


class Operator(Enum):
    # Integers, wrapping. AND, OR, XOR and NOT also take truth values.
    ADD = "add"
    SUB = "sub"
    MUL = "mul"
    SMULH = "smulh"
    """The high half of the signed product."""
    UMULH = "umulh"
    SDIV = "sdiv"
    """Truncates. `x / 0` is 0, and the minimum divided by -1 is the minimum."""
    UDIV = "udiv"
    SREM = "srem"
    """`a - a / b * b`, so `x % 0` is x."""
    UREM = "urem"
    AND = "and"
    OR = "or"
    XOR = "xor"
    SHL = "shl"
    """The count is unsigned and is not masked: a count of the width or more shifts all out."""
    LSHR = "lshr"
    ASHR = "ashr"
    NEG = "neg"
    NOT = "not"
    POPCOUNT = "popcount"
    CLZ = "clz"
    """Counts the leading zeros, which for 0 is the width."""

    # Integer comparisons, which give a truth value. EQ and NE also take truth values.
    EQ = "eq"
    NE = "ne"
    SLT = "slt"
    SLE = "sle"
    SGT = "sgt"
    SGE = "sge"
    ULT = "ult"
    ULE = "ule"
    UGT = "ugt"
    UGE = "uge"

    # IEEE 754 arithmetic, rounded once as the operation's mode says.
    FADD = "fadd"
    FSUB = "fsub"
    FMUL = "fmul"
    FDIV = "fdiv"
    FSQRT = "fsqrt"
    FMA = "fma"
    """`a * b + c`."""
    FROUND = "fround"
    """To a whole number, in the mode's direction: floor, ceil, trunc, rint or round."""
    FNEG = "fneg"
    """Flips the sign bit, even of a NaN."""
    FABS = "fabs"

    # Float comparisons, which give a truth value. Only FNE and FUNORDERED hold for a NaN.
    FEQ = "feq"
    FNE = "fne"
    FLT = "flt"
    FLE = "fle"
    FGT = "fgt"
    FGE = "fge"
    FLG = "flg"
    """Less or greater."""
    FUNORDERED = "funordered"
    """Either operand is a NaN."""

    # Conversions to the operation's type.
    ZEXT = "zext"
    """From a narrower integer or a truth value."""
    SEXT = "sext"
    TRUNC = "trunc"
    """The low bits of a wider integer."""
    BITCAST = "bitcast"
    """The same word, between an integer and a float of its width."""
    FCONVERT = "fconvert"
    """Between floats, rounded as the mode says. A NaN comes out quiet."""
    SITOF = "sitof"
    UITOF = "uitof"
    FTOSI = "ftosi"
    """Truncates and saturates. A NaN gives 0. This is what arm64, Rust and Java do."""
    FTOUI = "ftoui"
    FTOSI_OR_MIN = "ftosi_or_min"
    """Truncates. A NaN, or a value that does not fit, gives the minimum, as on x86."""

    SELECT = "select"
    """`b if a else c`, of any type. Only the chosen operand is evaluated."""

    # Enum hashes the name, in Python, which is slow for the key of so many tables.
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return self.value


def _between(first: Operator, last: Operator) -> frozenset[Operator]:
    order = list(Operator)
    return frozenset(order[order.index(first) : order.index(last) + 1])


INTEGER_ARITHMETIC = _between(Operator.ADD, Operator.CLZ)
INTEGER_COMPARISONS = _between(Operator.EQ, Operator.UGE)
FLOAT_ARITHMETIC = _between(Operator.FADD, Operator.FABS)
FLOAT_COMPARISONS = _between(Operator.FEQ, Operator.FUNORDERED)
CONVERSIONS = _between(Operator.ZEXT, Operator.FTOSI_OR_MIN)
COMPARISONS = INTEGER_COMPARISONS | FLOAT_COMPARISONS
DIVISIONS = _between(Operator.SDIV, Operator.UREM)
SHIFTS = _between(Operator.SHL, Operator.ASHR)
LOGICAL = frozenset({Operator.AND, Operator.OR, Operator.XOR, Operator.NOT})

OPERAND_COUNTS: dict[Operator, int] = {
    **dict.fromkeys(Operator, 2),
    **dict.fromkeys(_between(Operator.NEG, Operator.CLZ) | CONVERSIONS, 1),
    **dict.fromkeys((Operator.FSQRT, Operator.FROUND, Operator.FNEG, Operator.FABS), 1),
    **dict.fromkeys((Operator.FMA, Operator.SELECT), 3),
}
