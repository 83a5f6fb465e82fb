"""The calls that a traced port makes. A library must be given real numbers, not traced ones.

The port's own functions, and plumbing such as `zip`, take traced numbers as they are. A few common
functions are instructions of the machine. Any other is a black box: it is called on the real
values, and recorded as a callback that the machine can call again with other values.
"""

import ast
import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial, reduce
from types import FunctionType

import numpy as np

from samebits.bits import Array
from samebits.repair.python.instrumentation import HOOKS
from samebits.repair.python.sites import PythonSites
from samebits.repair.python.traced import (
    NUMBERS,
    Callee,
    Traced,
    Value,
    call_primitive,
    fits_register,
    plain,
    unwrapped,
)
from samebits.repair.python.traced_arrays import (
    TracedArray,
    each_element,
    elements_of,
    is_small_array,
    traced_array,
)
from samebits.repair.tape.codes import Primitive
from samebits.repair.tape.recorder import TraceRecorder

_EXACT_PRIMITIVES: dict[Callee, Primitive] = {
    math.sqrt: Primitive.SQRT,
    np.sqrt: Primitive.SQRT,
    math.fabs: Primitive.ABS,
    np.abs: Primitive.ABS,
    np.minimum: Primitive.MIN,
    np.maximum: Primitive.MAX,
}
_LIBRARY_PRIMITIVES: dict[Callee, Primitive] = {
    math.sin: Primitive.SIN,
    math.cos: Primitive.COS,
    math.exp: Primitive.EXP,
    math.log: Primitive.LOG,
    math.atan2: Primitive.ATAN2,
    math.pow: Primitive.POWER,
}
_PLUMBING = {
    "builtins", "collections", "copy", "dataclasses", "functools", "_functools", "itertools",
    "operator", "_operator", "types",
}  # fmt: skip
_INEXACT_MATH = ("radians", "degrees", "hypot", "dist", "sin", "cos", "tan", "exp", "log", "pow")
_REMEMBERED_CALLS = 64
"""For each call in a trace. Most candidates give it one of a few neighbouring arguments."""


class CallTracer:
    def __init__(self, recorder: TraceRecorder, sites: PythonSites) -> None:
        self._recorder = recorder
        self._excluded = {
            each.name for each in sites.left_alone if isinstance(each, ast.FunctionDef)
        }
        self._own_modules = {module.name for module in sites.source.modules}
        self._cached_results: dict[object, Value] = {}
        # By identity, since what the port calls need not be hashable.
        self._special: dict[int, Callee] = {
            id(function): partial(self._primitive, primitive, function)
            for function, primitive in (_EXACT_PRIMITIVES | _LIBRARY_PRIMITIVES).items()
        }
        self._special[id(min)] = partial(self._extreme, Primitive.MIN, min)
        self._special[id(max)] = partial(self._extreme, Primitive.MAX, max)
        self._special |= {id(each): partial(self._cast, each) for each in (int, float)}
        self._special[id(range)] = self._range
        for function in (np.array, np.asarray, np.copy):
            self._special[id(function)] = partial(self._array, function)

    def _array(self, function: Callee, values: Value, *arguments: Value, **options: Value) -> Value:
        real = function(_filled(values, map(unwrapped, _traced_in(values))), *arguments, **options)
        if not (is_small_array(real) and self._recorder.is_open) or real is values:
            return function(_filled(values, map(plain, _traced_in(values))), *arguments, **options)
        if function is np.asarray and type(values) is TracedArray and values.dtype == real.dtype:
            return values
        return traced_array(elements_of(values), real.shape, real.dtype.type)

    def _range(self, *arguments: Value) -> range:
        turns = range(*arguments)
        self._recorder.count_turns(len(turns))
        return turns

    def wrap(self, function: Value) -> Value:
        """What the port calls in place of `function`."""
        if special := self._special.get(id(function)):
            return special
        is_cached = hasattr(function, "cache_info")
        inner = function.__wrapped__ if is_cached else getattr(function, "__func__", function)
        if type(inner) is FunctionType and HOOKS in inner.__globals__:
            if inner.__name__ in self._excluded and not inner.__closure__:
                return partial(self._black_box, function)
            is_plain_cache = is_cached and not hasattr(function, "__self__")
            return partial(self._cached, inner) if is_plain_cache else function
        owner = getattr(function, "__self__", function)
        home = getattr(function, "__module__", None) or type(owner).__module__
        if home in _PLUMBING or home in self._own_modules:
            return function
        return partial(self._black_box, function)

    def _cast(self, kind: type, *arguments: Value) -> Value:
        same = len(arguments) == 1 and type(arguments[0]) is Traced and arguments[0].kind is kind
        return arguments[0] if same else kind(*arguments)

    def _extreme(
        self, primitive: Primitive, function: Callee, *arguments: Value, **options: Value
    ) -> Value:
        items = list(arguments[0]) if len(arguments) == 1 else arguments
        if options or not items or not all(isinstance(item, NUMBERS) for item in items):
            return function(items, **options)
        return reduce(partial(self._primitive, primitive, function), items)

    def _primitive(
        self, primitive: Primitive, function: Callee, *arguments: Value, **options: Value
    ) -> Value:
        is_usual = not options and (primitive is not Primitive.LOG or len(arguments) == 1)
        if is_usual and isinstance(function, np.ufunc) and TracedArray in map(type, arguments):
            return each_element(partial(self._primitive, primitive, function), arguments)
        are_numbers = all(isinstance(argument, NUMBERS) for argument in arguments)
        if not (is_usual and are_numbers and Traced in map(type, arguments)):
            return self._black_box(function, *arguments, **options)
        if function in _LIBRARY_PRIMITIVES:
            self._recorder.opaque_calls.add(function.__name__)
        return call_primitive(self._recorder, primitive, function, arguments)

    def _cached(self, function: Callee, *arguments: Value, **options: Value) -> Value:
        """Honour `functools.cache` for results that no candidate can change, such as tables."""
        if _traced_in((arguments, tuple(options.values()))):
            return function(*arguments, **options)
        key = (function, arguments, tuple(options.items()))
        if key in self._cached_results:
            return self._cached_results[key]
        result = function(*arguments, **options)
        if isinstance(result, list | tuple | int | np.ndarray) and not _traced_in(result):
            self._cached_results[key] = result
        return result

    def _black_box(self, function: Callee, *arguments: Value, **options: Value) -> Value:
        recorder, template = self._recorder, (arguments, tuple(options.values()))
        operands, name = _traced_in(template), getattr(function, "__name__", "a function")

        def call(values: Iterator[Value]) -> Value:
            was_open, recorder.is_open = recorder.is_open, False
            try:
                positional, named = _filled(template, values)
                return function(*positional, **dict(zip(options, named, strict=True)))
            finally:
                recorder.is_open = was_open

        if getattr(function, "__module__", None) == "math" and name in _INEXACT_MATH:
            recorder.opaque_calls.add(name)
        if not operands or not recorder.is_open or any(map(callable, arguments[:1])):
            return self._untraced(function, arguments, options)
        result = call(map(unwrapped, operands))
        if not isinstance(result, bool | np.bool_):
            recorder.opaque_calls.add(name)
        parts = _parts(result)
        if not all(map(fits_register, parts)):
            for operand in operands:
                plain(operand)
            return result
        made = [self._call_back(call, operands, place, part) for place, part in enumerate(parts)]
        if is_small_array(result):
            return traced_array(made, result.shape, result.dtype.type)
        return tuple(made) if type(result) is tuple else made[0]

    def _untraced(self, function: Callee, arguments: Sequence[Value], options: Value) -> Value:
        """A new array, such as that of `np.zeros`, must be able to take traced numbers later."""
        real = (np.asarray(each) if type(each) is TracedArray else each for each in arguments)
        result = function(*real, **options)
        is_new = is_small_array(result) and not any(result is each for each in arguments)
        if is_new and self._recorder.is_open and result.base is None:
            return traced_array(list(result.flat), result.shape, result.dtype.type)
        return result

    def _call_back(
        self,
        call: Callable[[Iterator[Value]], Value],
        operands: list[Traced],
        place: int,
        part: Value,
    ) -> Value:
        """Record one part of a black box's result."""
        kinds = [operand.kind for operand in operands]

        @lru_cache(_REMEMBERED_CALLS)
        def answer(*values: float) -> float:
            try:
                with np.errstate(all="ignore"):
                    result = call(kind(value) for kind, value in zip(kinds, values, strict=True))
                return float(unwrapped(_parts(result)[place]))
            except Exception:
                return math.nan

        def function(values: Sequence[float]) -> float:
            return answer(*values[: len(kinds)])

        is_test = isinstance(part, bool | np.bool_)
        made = Traced(self._recorder, bool if is_test else part.__class__)
        self._recorder.record_call(made, function, operands, float(unwrapped(part)))
        return plain(made) if is_test else made


def _parts(result: Value) -> Sequence[Value]:
    if is_small_array(result):
        return list(result.flat)
    return result if type(result) is tuple else (result,)


def _traced_in(value: Value) -> list[Traced]:
    if type(value) is TracedArray:
        return _traced_in(elements_of(value))
    if type(value) is Traced:
        return [value]
    if isinstance(value, list | tuple):
        return [traced for item in value for traced in _traced_in(item)]
    return []


def _filled(template: Value, values: Iterator[Value]) -> Value:
    """The template, with each traced number replaced by the next of `values`."""
    if type(template) is Traced:
        return next(values)
    if type(template) is TracedArray:
        filled: Array = np.array(_filled(elements_of(template), values), template.kind)
        return filled.reshape(template.items.shape)
    if isinstance(template, list | tuple):
        build = getattr(template, "_make", type(template))
        return build([_filled(item, values) for item in template])
    return template
