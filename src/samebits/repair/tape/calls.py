"""What a call means to a trace.

The user's functions and Python's containers just run. Common math is an instruction of the
machine. Any other function is a black box that the machine calls back for.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial, reduce
from types import FunctionType
from typing import Any

import numpy as np

from samebits.repair.sites.formulas import Sites
from samebits.repair.sites.rewriting import HOOKS
from samebits.repair.tape.machine import CALL
from samebits.repair.tape.trace import NUMBERS, Tape, is_exact
from samebits.repair.tape.traced import Traced, unwrapped

_INSTRUCTIONS: dict[Any, str] = {
    **{getattr(math, name): name for name in ("sqrt", "sin", "cos", "exp", "log", "atan2", "pow")},
    math.fabs: "abs", np.sqrt: "sqrt", np.abs: "abs", np.minimum: "min", np.maximum: "max",
}  # fmt: skip
_PLUMBING = {
    "builtins", "collections", "copy", "dataclasses", "functools", "_functools", "itertools",
    "operator", "_operator", "types",
}  # fmt: skip
_EXACTLY_ROUNDED = ("sqrt", "abs", "min", "max")
_INEXACT_MATH = ("radians", "degrees", "hypot", "dist", "sin", "cos", "tan", "exp", "log", "pow")
_REMEMBERED_CALLS = 64


class Calls:
    def __init__(self, tape: Tape, sites: Sites) -> None:
        self._tape = tape
        self._excluded = {getattr(node, "name", "") for node in sites.left_alone}
        self._own_modules = {module.name for module in sites.source.modules}
        self._remembered: dict[Any, Any] = {}
        self._special: dict[int, Callable[..., Any]] = {
            id(function): partial(self._instruction, name, function)
            for function, name in _INSTRUCTIONS.items()
        }
        self._special |= {id(each): partial(self._extreme, each) for each in (min, max)}
        self._special |= {id(each): partial(self._cast, each) for each in (int, float)}
        self.library_functions: set[str] = set()

    def wrap(self, function: Any) -> Any:
        """What the port calls in place of `function`."""
        if special := self._special.get(id(function)):
            return special
        inner = getattr(function, "__func__", function)
        is_cached = hasattr(function, "cache_info")
        if is_cached:
            inner = function.__wrapped__
        if type(inner) is FunctionType and HOOKS in inner.__globals__:
            if inner.__name__ in self._excluded and not inner.__closure__:
                return partial(self._black_box, function)
            return (
                partial(self._cached, inner)
                if is_cached and not hasattr(function, "__self__")
                else function
            )
        home = (
            getattr(function, "__module__", None)
            or type(getattr(function, "__self__", function)).__module__
        )
        if home in _PLUMBING or home in self._own_modules:
            return function
        return partial(self._black_box, function)

    def _cast(self, kind: type, *arguments: Any) -> Any:
        same = len(arguments) == 1 and type(arguments[0]) is Traced and arguments[0].kind is kind
        return arguments[0] if same else kind(*arguments)

    def _extreme(self, function: Any, *arguments: Any, **options: Any) -> Any:
        items = list(arguments[0]) if len(arguments) == 1 else arguments
        if options or not items or not all(isinstance(item, NUMBERS) for item in items):
            return function(items, **options)
        return reduce(partial(self._instruction, function.__name__, function), items)

    def _instruction(self, name: str, function: Any, *arguments: Any, **options: Any) -> Any:
        is_usual = not options and (name != "log" or len(arguments) == 1)
        are_numbers = all(isinstance(argument, NUMBERS) for argument in arguments)
        if not (is_usual and are_numbers and Traced in map(type, arguments)):
            return self._black_box(function, *arguments, **options)
        if name not in _EXACTLY_ROUNDED:
            self.library_functions.add(name)
        return self._tape.current.primitive(name, function, arguments)

    def _cached(self, function: Any, *arguments: Any, **options: Any) -> Any:
        """Honour `functools.cache` for results that no reading can change, such as tables."""
        if any(_traced_in((arguments, tuple(options.values())))):
            return function(*arguments, **options)
        key = (function, arguments, tuple(options.items()))
        if key in self._remembered:
            return self._remembered[key]
        result = function(*arguments, **options)
        if isinstance(result, list | tuple | int | np.ndarray) and not any(_traced_in(result)):
            self._remembered[key] = result
        return result

    def _black_box(self, function: Any, *arguments: Any, **options: Any) -> Any:
        trace, template = self._tape.current, (arguments, tuple(options.values()))
        operands = [value for (value,) in _traced_in(template)]

        def call(values: Any) -> Any:
            was_open, self._tape.current.is_open = self._tape.current.is_open, False
            try:
                positional, named = _filled(template, iter(values))
                return function(*positional, **dict(zip(options, named, strict=True)))
            finally:
                self._tape.current.is_open = was_open

        if getattr(function, "__module__", None) == "math" and function.__name__ in _INEXACT_MATH:
            self.library_functions.add(function.__name__)
        if not operands or not trace.is_open or any(map(callable, arguments[:1])):
            return function(*arguments, **options)
        result = call(map(unwrapped, operands))
        if not isinstance(result, bool | np.bool_):
            self.library_functions.add(getattr(function, "__name__", "a function"))
        parts = result if type(result) is tuple else (result,)
        if not all(map(is_exact, parts)):
            for operand in operands:
                trace.look_at(operand)
            return result
        made = [self._call_back(call, operands, place, part) for place, part in enumerate(parts)]
        return tuple(made) if type(result) is tuple else made[0]

    def _call_back(self, call: Any, operands: list[Traced], place: int, part: Any) -> Any:
        kinds = [operand.kind for operand in operands]

        @lru_cache(_REMEMBERED_CALLS)
        def answer(*values: float) -> float:
            try:
                with np.errstate(all="ignore"):
                    result = call(kind(value) for kind, value in zip(kinds, values, strict=True))
                return float(unwrapped(result[place] if type(result) is tuple else result))
            except Exception:
                return math.nan

        self._tape.calls.append(lambda values: answer(*values[: len(kinds)]))
        trace, is_test = self._tape.current, isinstance(part, bool | np.bool_)
        kind = bool if is_test else part.__class__
        made = trace.result(CALL, len(self._tape.calls) - 1, operands, float(unwrapped(part)), kind)
        return trace.look_at(made) if is_test else made


def _traced_in(value: Any) -> Iterator[tuple[Traced]]:
    """Each in a tuple, whose truth leaves no guard."""
    if type(value) is Traced:
        yield (value,)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _traced_in(item)


def _filled(template: Any, values: Iterator[Any]) -> Any:
    if type(template) is Traced:
        return next(values)
    if isinstance(template, list | tuple):
        build = getattr(template, "_make", type(template))
        return build([_filled(item, values) for item in template])
    return template
