"""What each operation does to unsigned 32-bit words, under a profile. This is the specification.

Float operations are done in binary64 and rounded, which for + - * / and sqrt of binary32 operands
is the binary32 result. NaNs are spelled out, so that any host gives x86's words.
"""

import math
import operator
import struct
from collections.abc import Callable

from samebits.ir.statements import FaultKind
from samebits.qvm.faults import Fault
from samebits.qvm.opcodes import WORD_MASK, Op, signed
from samebits.qvm.profiles import Profile

SIGN = 0x8000_0000
QUIET = 0x0040_0000
INFINITY = 0x7F80_0000
INVALID = 0xFFC0_0000
"""The NaN that x86 makes of 0/0, inf - inf and the like."""

_WORD, _FLOAT = struct.Struct("<I"), struct.Struct("<f")


def as_float(word: int) -> float:
    value: float = _FLOAT.unpack(_WORD.pack(word))[0]
    return value


def as_word(value: float) -> int:
    """The word of the nearest binary32."""
    try:
        word: int = _WORD.unpack(_FLOAT.pack(value))[0]
    except OverflowError:
        return INFINITY if value > 0 else INFINITY | SIGN
    return word


def is_nan(word: int) -> bool:
    return word & ~SIGN > INFINITY


def is_finite(word: int) -> bool:
    return word & ~SIGN < INFINITY


def _divisor(word: int) -> int:
    if not word:
        raise Fault("divide fault: integer division by zero", kind=FaultKind.DIVIDE)
    return word


def _quotient(a: int, b: int) -> int:
    if (a, b) == (SIGN, WORD_MASK):
        raise Fault("divide fault: -2147483648 divided by -1", kind=FaultKind.DIVIDE)
    magnitude = abs(signed(a)) // abs(signed(_divisor(b)))
    return (-magnitude if (a ^ b) & SIGN else magnitude) & WORD_MASK


def _divide_floats(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(math.inf, y)


class Arithmetic:
    """`on_edge` hears the name of each profile rule that decides a result."""

    def __init__(self, profile: Profile, on_edge: Callable[[str], None] = lambda _: None) -> None:
        self._profile = profile
        self._on_edge = on_edge
        self.unary: dict[Op, Callable[[int], int]] = {
            Op.SEX8: lambda a: ((a & 0xFF ^ 0x80) - 0x80) & WORD_MASK,
            Op.SEX16: lambda a: ((a & 0xFFFF ^ 0x8000) - 0x8000) & WORD_MASK,
            Op.NEGI: lambda a: -a & WORD_MASK,
            Op.BCOM: lambda a: a ^ WORD_MASK,
            Op.NEGF: self._negate,
            Op.CVIF: lambda a: as_word(signed(a)),
            Op.CVFI: self._float_to_int,
        }
        self.binary: dict[Op, Callable[[int, int], int]] = {
            Op.ADD: lambda a, b: (a + b) & WORD_MASK,
            Op.SUB: lambda a, b: (a - b) & WORD_MASK,
            Op.DIVI: _quotient,
            Op.DIVU: lambda a, b: a // _divisor(b),
            Op.MODI: lambda a, b: (a - _quotient(a, b) * b) & WORD_MASK,
            Op.MODU: lambda a, b: a % _divisor(b),
            Op.MULI: lambda a, b: a * b & WORD_MASK,
            Op.MULU: lambda a, b: a * b & WORD_MASK,
            Op.BAND: operator.and_,
            Op.BOR: operator.or_,
            Op.BXOR: operator.xor,
            Op.LSH: lambda a, b: a << (b & 31) & WORD_MASK,
            Op.RSHI: lambda a, b: signed(a) >> (b & 31) & WORD_MASK,
            Op.RSHU: lambda a, b: a >> (b & 31),
            Op.ADDF: self._on_floats(operator.add),
            Op.SUBF: self._on_floats(operator.sub),
            Op.DIVF: self._on_floats(_divide_floats),
            Op.MULF: self._on_floats(operator.mul),
        }
        self.branch: dict[Op, Callable[[int, int], bool]] = {
            Op.EQ: operator.eq,
            Op.NE: operator.ne,
            Op.LTI: _on_signed(operator.lt),
            Op.LEI: _on_signed(operator.le),
            Op.GTI: _on_signed(operator.gt),
            Op.GEI: _on_signed(operator.ge),
            Op.LTU: operator.lt,
            Op.LEU: operator.le,
            Op.GTU: operator.gt,
            Op.GEU: operator.ge,
            Op.EQF: self._float_branch(Op.EQF, operator.eq),
            Op.NEF: self._float_branch(Op.NEF, operator.ne),
            Op.LTF: self._float_branch(Op.LTF, operator.lt),
            Op.LEF: self._float_branch(Op.LEF, operator.le),
            Op.GTF: self._float_branch(Op.GTF, operator.gt),
            Op.GEF: self._float_branch(Op.GEF, operator.ge),
        }

    def _negate(self, a: int) -> int:
        if a and not is_nan(a):
            return a ^ SIGN
        self._on_edge("negate")
        if self._profile.negate == "flip":
            return a ^ SIGN
        quieted = a | QUIET if a else a
        return quieted if self._profile.negate == "subtract" else quieted ^ SIGN

    def _float_to_int(self, a: int) -> int:
        value = as_float(a)
        if -(2**31) <= value < 2**31:
            return int(value) & WORD_MASK
        self._on_edge("float_to_int")
        if self._profile.float_to_int == "int32":
            return SIGN
        return int(value) & WORD_MASK if abs(value) < 2**63 else 0

    def _on_floats(self, operation: Callable[[float, float], float]) -> Callable[[int, int], int]:
        def apply(a: int, b: int) -> int:
            result = operation(as_float(a), as_float(b))
            if result == result:
                return as_word(result)
            if is_nan(a) and is_nan(b):
                self._on_edge("nan_payload")
                return (a if self._profile.nan_payload == "first" else b) | QUIET
            return a | QUIET if is_nan(a) else b | QUIET if is_nan(b) else INVALID

        return apply

    def _float_branch(
        self, op: Op, compare: Callable[[float, float], bool]
    ) -> Callable[[int, int], bool]:
        def taken(a: int, b: int) -> bool:
            if is_nan(a) or is_nan(b):
                self._on_edge("taken_on_nan")
                return op in self._profile.taken_on_nan
            return compare(as_float(a), as_float(b))

        return taken


def _on_signed(compare: Callable[[int, int], bool]) -> Callable[[int, int], bool]:
    return lambda a, b: compare(a ^ SIGN, b ^ SIGN)
