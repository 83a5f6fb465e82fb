"""What a call means: the port's own code is followed, and a library's is modelled or refused.

Library code really runs only where it is listed as pure and every argument is an inert constant.
"""

import enum
import functools
import inspect
import math
import struct
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import BuiltinFunctionType, FunctionType, MethodType

import numpy as np

from samebits import bits
from samebits.ports.python import PythonPort
from samebits.ports.symbolic import containers, features, library, objects, packed_bytes, vectors
from samebits.ports.symbolic.closures import closure_of
from samebits.ports.symbolic.context import ModelContext
from samebits.ports.symbolic.features import is_comparable, is_inert
from samebits.ports.symbolic.values import (
    SORTS,
    Choice,
    Closure,
    Method,
    Number,
    Opaque,
    Packed,
    StandIn,
    Vector,
    describe,
    is_plain,
    lift,
    static,
    value_of,
)
from samebits.symbolic import build
from samebits.symbolic.terms import Unmodelled

Options = dict[str, object]

_MODELS = library.MODELS | packed_bytes.MODELS
_PURE = {
    *_MODELS,
    *(str, bytes, chr, ord, hex, slice, frozenset, set, sorted, float.fromhex, bytes.fromhex),
    *(struct.calcsize, struct.Struct),
    *(np.arange, np.linspace, np.dtype, np.finfo, np.iinfo, np.frombuffer),
    *(value for value in vars(math).values() if type(value) is BuiltinFunctionType),
}
_PURE_ARRAY_METHODS = (
    *("view", "astype", "item", "tolist", "copy", "tobytes", "reshape", "is_integer"),
)


def call(run: ModelContext, function: object, args: list[object], options: Options) -> object:
    match function:
        case Choice():
            return run.spread(lambda one: call(run, one, args, options), function)
        case Closure():
            return run.invoke(function, _arguments(run, function, args, options))
        case Method():
            return _call_method(run, function, args, options)
        case StandIn():
            return function.model(*args, **options)
        case functools.partial():
            return call(run, function.func, [*function.args, *args], function.keywords | options)
        case MethodType():
            return call(run, function.__func__, [function.__self__, *args], options)
        case functools._lru_cache_wrapper():
            return _call_cached(run, function, args, options)
    if method := objects.own_method(function, "__call__"):
        return call(run, method, args, options)
    if isinstance(function, Opaque) or not callable(function):
        raise Unmodelled(f"{describe(function)} is called")
    if function in containers.MODELS:
        containers.require_known_options(function, options)
        return _apply(containers.MODELS[function], function, run, *args, **options)
    if isinstance(function, FunctionType) and function not in _MODELS:
        closure = closure_of(function)
        run.admit(closure.defaults)
        return call(run, closure, args, options)
    if isinstance(function, type) and type(function) is type and function not in _PURE:
        return objects.construct(run, function, args, options)
    return run.spread(lambda *each: _call_library(run, function, each, options), *args)


def split_arguments(
    port: PythonPort, arguments: Mapping[str, object]
) -> tuple[list[object], Options]:
    """Into those that must be positional, and the rest."""
    options = dict(arguments)
    declared = port.signature.parameters.values()
    args = [options.pop(p.name, p.default) for p in declared if p.kind is p.POSITIONAL_ONLY]
    return args, options


def call_port(run: ModelContext, port: PythonPort, arguments: Mapping[str, object]) -> object:
    features.require_genuine_libraries()
    args, options = run.admit(split_arguments(port, arguments))
    return call(run, run.admit(port.function), args, options)


def _arguments(
    run: ModelContext, function: Closure, args: list[object], options: Options
) -> dict[str, object]:
    spec, kinds = function.node.args, inspect.Parameter
    groups = (
        (spec.posonlyargs, kinds.POSITIONAL_ONLY),
        (spec.args, kinds.POSITIONAL_OR_KEYWORD),
        ([spec.vararg], kinds.VAR_POSITIONAL),
        (spec.kwonlyargs, kinds.KEYWORD_ONLY),
        ([spec.kwarg], kinds.VAR_KEYWORD),
    )
    signature = inspect.Signature(
        [
            inspect.Parameter(arg.arg, kind, default=function.defaults.get(arg.arg, kinds.empty))
            for group, kind in groups
            for arg in group
            if arg
        ]
    )
    bound = run.natively(signature.bind, *args, **options)
    bound.apply_defaults()
    if spec.kwarg:
        run.own(bound.arguments[spec.kwarg.arg])  # Each call gets a new one, which it may change.
    return dict(bound.arguments)


def _apply(
    model: Callable[..., object], function: object, /, *args: object, **options: object
) -> object:
    try:
        return model(*args, **options)
    except TypeError:
        raise Unmodelled(f"this use of {describe(function)} is not modelled") from None


def _call_cached(
    run: ModelContext,
    function: "functools._lru_cache_wrapper[object]",
    args: list[object],
    options: Options,
) -> object:
    """A cache is state. It is invisible if equal keys are the same value, and results are fixed."""
    if options:
        raise Unmodelled("keyword arguments to a cached function are not modelled")
    for arg in args:
        run.spread(functools.partial(_require_distinct_key, run), arg)
    wrapped, constants = run.admit(function.__wrapped__), [static(arg) for arg in args]
    if is_plain(constants):
        # The real result is used, so that the port cannot change it: the cache holds it too.
        run.require_pure(wrapped, constants)
        return run.fold(function, *constants)
    result = call(run, wrapped, args, options)
    run.spread(functools.partial(_freeze, run), result)
    return result


def _require_distinct_key(run: ModelContext, key: object) -> None:
    given = lift(key)
    if given is not None and given.kind is float:
        is_whole = build.compare("eq", build.apply("floor", given.term), given.term)
        run.exclude(
            is_whole, "a cached function of a whole float, which it takes for an int or -0,"
        )
    elif not (key is None or type(key) in (int, str) or getattr(key, "kind", None) is int):
        raise Unmodelled(f"a cached function of {describe(key)} is not modelled")


def _freeze(run: ModelContext, result: object) -> None:
    """The cache holds the result too, so a change to it would reach a later call."""
    if not (result is None or isinstance(result, tuple) or lift(result) is not None):
        run.freeze(result)
    for item in result if isinstance(result, list | tuple) else ():
        run.spread(functools.partial(_freeze, run), item)


def _is_pure(function: object, args: tuple[object, ...], options: Options) -> bool:
    if isinstance(function, np.ufunc):
        return len(args) == function.nin and not options
    if isinstance(function, enum.EnumType):
        features.require_plain_class(function)
        return len(args) == 1 and not options
    if function in _PURE:
        # A further array could be the place for NumPy's result.
        has_target = any(isinstance(arg, np.ndarray) for arg in (*args[1:], *options.values()))
        return not has_target and "key" not in options
    if not isinstance(function, BuiltinFunctionType):
        return False
    if isinstance(function.__self__, np.ndarray | np.generic):
        return function.__name__ in _PURE_ARRAY_METHODS
    if type(function.__self__) is tuple:
        return is_comparable((function.__self__, args))
    return type(function.__self__) in (bool, int, float, str, bytes, range)


def _call_library(
    run: ModelContext, function: Callable[..., object], args: tuple[object, ...], options: Options
) -> object:
    owner = getattr(function, "__self__", None)
    if type(owner) is struct.Struct and function.__name__ in ("pack", "unpack"):
        function = struct.pack if function.__name__ == "pack" else struct.unpack
        args = (owner.format, *args)
    if function in vectors.MAKERS:
        return _apply(vectors.made, function, run, function, *args, **options)
    if not is_plain(args) and any(vectors.is_sequence(arg) for arg in args):
        return _call_on_vectors(run, function, args, options)
    is_constant = is_plain(args) and is_plain(options) and function not in packed_bytes.C_NUMBERS
    if function in _MODELS and not is_constant:
        return _modelled(run, _MODELS[function], function, args, options)
    args = tuple(map(static, args))
    if not (is_inert((args, options)) and _is_pure(function, args, options)):
        raise Unmodelled(f"{describe(function)} is not modelled")
    result = run.fold(function, *args, **options)
    return run.own(result) if isinstance(result, list) else result


def _modelled(
    run: ModelContext,
    model: Callable[..., object],
    function: Callable[..., object],
    args: tuple[object, ...],
    options: Options,
) -> object:
    """Apply a model, once the real function has accepted arguments of the same types.

    So a model need not repeat its function's rules on types and keywords, and its claim about the
    type of the result is tested at every use.
    """
    if any(isinstance(arg, enum.Enum) for arg in args):
        raise Unmodelled(f"{describe(function)} of an enum is not modelled")
    samples = [_stand_in(arg) for arg in args], {k: _stand_in(v) for k, v in options.items()}
    real = None
    try:
        with np.errstate(all="ignore"), suppress(ArithmeticError, ValueError):
            real = function(*samples[0], **samples[1])
    except Exception as error:
        raise Unmodelled(f"{describe(function)} refuses these arguments: {error}") from None
    result = _apply(model, function, run, *args, **options)
    if not isinstance(result, Number):
        return result
    if real is not None and type(real) is not result.kind:
        raise Unmodelled(f"this use of {describe(function)} is not modelled")
    return value_of(result.term, result.kind)


def _stand_in(value: object) -> object:
    """A real value of the same type."""
    value = static(value)
    if isinstance(value, Number):
        return value.kind(1)
    if isinstance(value, Packed):
        return bytes(sum(size for _, size in value.words))
    features.require_inert(value)
    return value


def _call_on_vectors(
    run: ModelContext, function: object, args: tuple[object, ...], options: Options
) -> object:
    if len(args) == 1 and not options and function in (bits.f32, np.float32, np.float64):
        if function is bits.f32:
            return vectors.converted(run, vectors.converted(run, args[0]), np.float32)
        return vectors.made(run, np.asarray, args[0], function)
    if options or len(args) != library.ITEM_BY_ITEM.get(function):
        raise Unmodelled(f"{describe(function)} of a sequence is not modelled")
    if function is abs and not vectors.is_vector(args[0]):
        raise Unmodelled("abs of a list or a tuple is not modelled")
    result = vectors.each(run, functools.partial(run.call, function), *args)
    if function is np.round and SORTS[result.kind] == "int":
        raise Unmodelled("numpy.round of integers, which may return its argument, is not modelled")
    return result


def method_of(owner: Number | Vector | list[object] | dict[object, object], name: str) -> Method:
    match owner:
        case Number():
            is_listed = name in (*library.NUMBER_METHODS, "to_bytes") and hasattr(owner.kind, name)
        case Vector():
            is_listed = name in vectors.METHODS
        case _:
            is_listed = name in containers.METHODS[type(owner)]
    if not is_listed:
        raise Unmodelled(f"the attribute {name} of {describe(owner)} is not modelled")
    return Method(owner, name)


def _call_method(run: ModelContext, method: Method, args: list[object], options: Options) -> object:
    owner, name = method.owner, method.name
    if isinstance(owner, Number):
        model = packed_bytes.to_bytes if name == "to_bytes" else library.NUMBER_METHODS[name]
        return _modelled(run, model, getattr(owner.kind, name), (owner, *args), options)
    if options:
        raise Unmodelled(f"keyword arguments to the method {name} are not modelled")
    if isinstance(owner, Vector):
        return _apply(vectors.call_method, method, run, owner, name, *args)
    return _apply(containers.call_method, method, run, owner, name, *args)
