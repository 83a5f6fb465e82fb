"""The values of a traced run.

An integer is a word, as in the IR. A float is a Python float, or `Traced` if it depends on the
candidate. A variable of the IR's type f32 may hold any binary64, since a candidate may widen it.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

from samebits.bits import f32
from samebits.repair.tape.codes import Primitive
from samebits.repair.tape.recorder import Recorded, TraceRecorder

_FORMATS = {4: struct.Struct("<f"), 8: struct.Struct("<d")}


def quotient(a: float, b: float) -> float:
    if b:
        return a / b
    return math.copysign(math.inf, a) * math.copysign(1, b) if a and a == a else math.nan


def _remainder(a: float, b: float) -> float:
    return math.fmod(a, b) if math.isfinite(a) and b else math.nan


def _root(a: float) -> float:
    return math.sqrt(a) if a >= 0 else math.nan


_FUNCTIONS: dict[Primitive, Callable[..., float]] = {
    Primitive.ADD: operator.add,
    Primitive.SUBTRACT: operator.sub,
    Primitive.MULTIPLY: operator.mul,
    Primitive.DIVIDE: quotient,
    Primitive.REMAINDER_TOWARD_ZERO: _remainder,
    Primitive.FLOOR_DIVIDE: operator.floordiv,
    Primitive.NEGATE: operator.neg,
    Primitive.ABS: abs,
    Primitive.MIN: min,
    Primitive.MAX: max,
    Primitive.SQRT: _root,
    Primitive.TO_SINGLE: f32,
    Primitive.LESS: operator.lt,
    Primitive.LESS_OR_EQUAL: operator.le,
    Primitive.EQUAL: operator.eq,
}
_KEEP_ORIGIN = (Primitive.NEGATE, Primitive.ABS, Primitive.MIN, Primitive.MAX, Primitive.TO_SINGLE)


class Traced(Recorded):
    __slots__ = ("recorder",)

    def __init__(self, recorder: TraceRecorder) -> None:
        self.recorder = recorder


Float = Traced | float


def value_of(number: Float) -> float:
    """Without leaving a guard."""
    return number.value if isinstance(number, Traced) else number


def plain(number: Float) -> float:
    """The value, leaving a guard."""
    if not isinstance(number, Traced):
        return number
    number.recorder.guard(number, is_test=False)
    return number.value


def primitive(which: Primitive, *operands: Float) -> Float:
    """An operation outside every formula, in binary64."""
    value = _FUNCTIONS[which](*map(value_of, operands))
    traced = [each for each in operands if isinstance(each, Traced)]
    if not traced:
        return value
    made = Traced(traced[0].recorder)
    made.recorder.record_primitive(made, which, operands, float(value))
    if which in _KEEP_ORIGIN:
        made.origin = next((each for each in traced if each.value == value), traced[0]).origin
    return made


def holds(relation: Primitive, a: Float, b: Float) -> bool:
    result = primitive(relation, a, b)
    if isinstance(result, Traced):
        result.recorder.guard(result, is_test=True)
    return bool(value_of(result))


def single(number: Float) -> Float:
    return primitive(Primitive.TO_SINGLE, number) if isinstance(number, Traced) else f32(number)


def call(function: Callable[..., float], operands: Sequence[Float]) -> Float:
    """Any other pure function of floats."""
    value, count = function(*map(value_of, operands)), len(operands)
    if (traced := next((each for each in operands if isinstance(each, Traced)), None)) is None:
        return value
    made = Traced(traced.recorder)
    made.recorder.record_call(made, lambda values: function(*values[:count]), operands, value)
    return made


def float_word(value: float, size: int) -> int:
    return int.from_bytes(_FORMATS[size].pack(f32(value) if size == 4 else value), "little")


def word_float(word: int, size: int) -> float:
    value: float = _FORMATS[size].unpack(word.to_bytes(size, "little"))[0]
    return value


class Lane(NamedTuple):
    offset: int
    size: int
    """Both in bytes."""
    number: Float

    @property
    def mask(self) -> int:
        return (1 << 8 * self.size) - 1 << 8 * self.offset


def _on_word(function: Callable[[int, int], int]) -> tuple[Callable[..., int], Callable[..., int]]:
    """An operator that needs the real bits, and its reflected form."""
    return lambda a, b: function(int(a), int(b)), lambda a, b: function(int(b), int(a))


class Packed:
    """An integer that holds floats, as when a compiler passes a pair of them in one register.

    Moving whole floats in and out of it keeps them traced. Anything else leaves guards on them.
    """

    __slots__ = ("lanes", "rest")

    def __init__(self, lanes: Sequence[Lane], rest: int = 0) -> None:
        self.lanes, self.rest = lanes, rest

    def __index__(self) -> int:
        words = (
            float_word(plain(each.number), each.size) << 8 * each.offset for each in self.lanes
        )
        return self.rest | sum(words)

    def __bool__(self) -> bool:
        return bool(int(self))

    def __rshift__(self, count: int) -> "Word":
        cut = count // 8
        if count % 8 or any(each.offset < cut < each.offset + each.size for each in self.lanes):
            return int(self) >> count
        kept = [each for each in self.lanes if each.offset >= cut]
        return packed(
            [each._replace(offset=each.offset - cut) for each in kept], self.rest >> count
        )

    def __lshift__(self, count: int) -> "Word":
        if count % 8:
            return int(self) << count
        moved = [each._replace(offset=each.offset + count // 8) for each in self.lanes]
        return Packed(moved, self.rest << count)

    def __and__(self, other: "Word") -> "Word":
        mask = int(other)
        if any(each.mask & mask not in (0, each.mask) for each in self.lanes):
            return int(self) & mask
        return packed([each for each in self.lanes if each.mask & mask], self.rest & mask)

    def __or__(self, other: "Word") -> "Word":
        other = other if isinstance(other, Packed) else Packed((), other)
        ours, theirs = (sum(lane.mask for lane in each.lanes) for each in (self, other))
        if ours & (theirs | other.rest) or theirs & self.rest:
            return int(self) | int(other)
        return Packed([*self.lanes, *other.lanes], self.rest | other.rest)

    __rand__, __ror__ = __and__, __or__
    __add__, __radd__ = _on_word(operator.add)
    __sub__, __rsub__ = _on_word(operator.sub)
    __mul__, __rmul__ = _on_word(operator.mul)
    __xor__, __rxor__ = _on_word(operator.xor)
    __lt__, __gt__ = _on_word(operator.lt)
    __le__, __ge__ = _on_word(operator.le)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Packed | int) and int(self) == int(other)


Word = Packed | int
Value = Word | Float


def packed(lanes: Sequence[Lane], rest: int) -> Word:
    return Packed(lanes, rest) if lanes else rest


def as_float(word: Word, size: int) -> Float:
    if isinstance(word, Packed) and word.lanes[0][:2] == (0, size):
        return word.lanes[0].number
    return word_float(int(word), size)
