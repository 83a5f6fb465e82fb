"""How Python's unbounded integers fit into words.

Every integer is kept as its low bits: 32 where its range fits those, and otherwise 64. Adding,
multiplying and the bit operators need no more of their operands than that, so a hash that masks its
result is exact however large it gets on the way. The other operations need the whole value. Where
the ranges do not show that it fits in 64 bits, that is a limit of the exported code.
"""

from collections.abc import Iterable
from typing import NamedTuple

from samebits.export.draft import Item
from samebits.export.number_slots import INT32, INT64, UINT64
from samebits.ir.types import I32, I64, Type
from samebits.symbolic.terms import Range, Term

_NEED_WHOLE_OPERANDS = ("eq", "lt", "le", "abs", "min", "max", "floordiv", "mod", "shr", "convert")


class Word(NamedTuple):
    """The narrowest that holds some integers."""

    type: Type
    is_signed: bool = True
    is_enough: bool = True


def word_for(ranges: Iterable[Range]) -> Word:
    ends = [end for each in ranges for end in each[:2]]
    bounds = Range(min(ends), max(ends))
    if bounds.within(*INT32[:2]):
        return Word(I32)
    if bounds.within(*INT64[:2]):
        return Word(I64)
    return Word(I64, is_signed=False) if bounds.within(*UINT64[:2]) else Word(I64, is_enough=False)


def is_low_bits(term: Term) -> bool:
    """Whether it is `%` of a power of two."""
    divisor = term.args[-1].range if term.op == "mod" and term.sort == "int" else None
    return bool(divisor and 0 < divisor.low == divisor.high and divisor.low.bit_count() == 1)


def is_truncation(term: Term) -> bool:
    """Whether it is `float(int(x))`, which needs no integer at all."""
    return term.op == "convert" and term.args[0].op == "to_int"


def whole_operands(term: Term) -> list[Term]:
    """The integers of which the term needs more than the low bits."""
    if isinstance(term.detail, Item):
        return [term.detail.position]
    if term.op == "shl":
        return [term.args[1]]
    if term.op not in _NEED_WHOLE_OPERANDS or is_low_bits(term) or is_truncation(term):
        return []
    return [arg for arg in term.args if arg.sort == "int"]


def may_not_fit(integers: list[Term]) -> bool:
    return bool(integers) and not word_for(each.range for each in integers).is_enough


def reads_nan_word(term: Term) -> bool:
    """Languages and compilers make different NaNs, and JavaScript has only one."""
    return term.op in ("bits", "copysign") and term.args[-1].range.nan
