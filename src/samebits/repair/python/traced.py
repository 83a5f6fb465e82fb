"""A number that records what is done to it, and leaves a guard when Python looks at its value."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from samebits.bits import f32
from samebits.repair.tape.codes import Primitive
from samebits.repair.tape.recorder import Recorded, TraceRecorder

Value = Any
"""Whatever the port computes with. Its type is known only when the port runs."""
Callee = Callable[..., Value]

NUMBERS = (float, int, np.floating, np.integer, np.bool_)
LARGEST_EXACT_INT = 2**53
_SELECTIONS = (Primitive.MIN, Primitive.MAX, Primitive.ABS, Primitive.NEGATE)


def _recorded(primitive: Primitive, function: Callee) -> tuple[Callee, Callee]:
    """An operator that is recorded, and its reflected form."""
    return (
        lambda self, *other: _operate(self.recorder, primitive, function, (self, *other)),
        lambda self, other: _operate(self.recorder, primitive, function, (other, self)),
    )


def _guarded(function: Callee) -> Callee:
    """A method that looks at the value."""
    return lambda self, *other: function(plain(self), *other)


def _guarded_pair(function: Callee) -> tuple[Callee, Callee]:
    return _guarded(function), lambda self, other: function(other, plain(self))


class Traced(Recorded):
    __slots__ = ("kind", "recorder")
    __array_ufunc__ = None

    def __init__(self, recorder: TraceRecorder, kind: type) -> None:
        """Blank, until the recorder fills it in. `kind` is the type that it stands for."""
        self.recorder, self.kind = recorder, kind

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance(x, float)` holds."""
        return self.kind

    def __getattr__(self, name: str) -> Value:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(plain(self), name)

    def __deepcopy__(self, _memo: object) -> "Traced":
        return self

    def __bool__(self) -> bool:
        return not self.__eq__(0)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __pos__(self) -> "Traced":
        return self

    def __divmod__(self, other: Value) -> tuple[Value, Value]:
        return self // other, self % other

    __add__, __radd__ = _recorded(Primitive.ADD, operator.add)
    __sub__, __rsub__ = _recorded(Primitive.SUBTRACT, operator.sub)
    __mul__, __rmul__ = _recorded(Primitive.MULTIPLY, operator.mul)
    __truediv__, __rtruediv__ = _recorded(Primitive.DIVIDE, operator.truediv)
    __mod__, __rmod__ = _recorded(Primitive.REMAINDER, operator.mod)
    __floordiv__, __rfloordiv__ = _recorded(Primitive.FLOOR_DIVIDE, operator.floordiv)
    __and__, __rand__ = _recorded(Primitive.BIT_AND, operator.and_)
    __pow__, __rpow__ = _recorded(Primitive.POWER, operator.pow)
    __lt__, __gt__ = _recorded(Primitive.LESS, operator.lt)
    __le__, __ge__ = _recorded(Primitive.LESS_OR_EQUAL, operator.le)
    __eq__ = _recorded(Primitive.EQUAL, operator.eq)[0]
    __neg__ = _recorded(Primitive.NEGATE, operator.neg)[0]
    __abs__ = _recorded(Primitive.ABS, abs)[0]

    __or__, __ror__ = _guarded_pair(operator.or_)
    __xor__, __rxor__ = _guarded_pair(operator.xor)
    __lshift__, __rlshift__ = _guarded_pair(operator.lshift)
    __rshift__, __rrshift__ = _guarded_pair(operator.rshift)
    __float__, __int__, __index__ = _guarded(float), _guarded(int), _guarded(operator.index)
    __round__, __trunc__ = _guarded(round), _guarded(math.trunc)
    __floor__, __ceil__ = _guarded(math.floor), _guarded(math.ceil)
    __repr__, __str__, __format__ = _guarded(repr), _guarded(str), _guarded(format)
    __hash__, __invert__ = _guarded(hash), _guarded(operator.invert)


def unwrapped(value: Value) -> Value:
    """The value in its own type, without leaving a guard."""
    return value.kind(value.value) if type(value) is Traced else value


def plain(value: Value) -> Value:
    """The value in its own type, leaving a guard."""
    if type(value) is not Traced:
        return value
    value.recorder.guard(value, is_test=value.kind is bool)
    return value.kind(value.value)


def fits_register(value: Value) -> bool:
    if isinstance(value, int | np.integer | np.bool_):
        return abs(int(value)) < LARGEST_EXACT_INT
    return isinstance(value, NUMBERS)


def _operate(
    recorder: TraceRecorder, primitive: Primitive, function: Callee, operands: Sequence[Value]
) -> Value:
    """One of Python's operators, outside any formula."""
    if all(isinstance(operand, NUMBERS) for operand in operands):
        return call_primitive(recorder, primitive, function, operands)
    return function(*map(plain, operands))


def call_primitive(
    recorder: TraceRecorder, primitive: Primitive, function: Callee, operands: Sequence[Value]
) -> Value:
    """Call a function that the machine can compute too, and record that."""
    values = [unwrapped(operand) for operand in operands]
    result = function(*values)
    if not recorder.is_open:
        return result
    if not all(map(fits_register, (*values, result))):
        return function(*map(plain, operands))
    is_test = isinstance(result, bool | np.bool_)
    made = Traced(recorder, bool if is_test else type(result))
    recorder.record_primitive(made, primitive, operands, float(result))
    if primitive in _SELECTIONS:
        chosen = operands[0] if values[0] == result else operands[-1]
        made.origin = chosen.origin if type(chosen) is Traced else None
    elif made.kind is np.float32 and primitive is not Primitive.SQRT:
        # A square root's rounding is left to the formula that takes it, where it is a site.
        wide, made = made, Traced(recorder, np.float32)
        recorder.record_primitive(made, Primitive.TO_SINGLE, (wide,), f32(wide.value))
    return plain(made) if is_test else made
