"""What a call means: the port's own code is followed, and a library's is modelled or refused.

Library code really runs only where it is known to be pure and no argument depends on the inputs.
"""

import dataclasses
import dis
import enum
import inspect
import math
import numbers as tower
import struct
from collections.abc import Hashable, Mapping
from functools import cache, lru_cache, partial
from types import CodeType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any

import numpy as np

from samebits import bits
from samebits.ports.python import PythonPort
from samebits.ports.source import FunctionSource, read_function
from samebits.ports.symbolic import containers, library, packed_bytes, vectors
from samebits.ports.symbolic.values import (
    Choice,
    Closure,
    Method,
    Number,
    Record,
    Vector,
    describe,
    is_plain,
    lift,
    static,
    value_of,
)
from samebits.support.errors import BadInput
from samebits.symbolic.terms import Unmodelled

if TYPE_CHECKING:
    from samebits.ports.symbolic.operations import Operations

_MODELS = library.MODELS | packed_bytes.MODELS
_CACHED = type(cache(len))
_PURE_NUMPY = "arange linspace dtype finfo iinfo frombuffer"
_PURE = {
    *_MODELS,
    *(str, bytes, chr, ord, hex, slice, frozenset, set, sorted, float.fromhex, bytes.fromhex),
    *(struct.calcsize, struct.Struct),
    *(getattr(np, name) for name in _PURE_NUMPY.split()),
    *(value for value in vars(math).values() if callable(value)),
}
_PURE_ARRAY_METHODS = ("view", "astype", "item", "tolist", "copy", "tobytes", "reshape")
_HOOKS = ("__new__", "__getattr__", "__getattribute__", "__del__")


def call(run: "Operations", function: Any, args: list[Any], options: dict[str, Any]) -> Any:
    if isinstance(function, Choice):
        return run.spread(lambda one: call(run, one, args, options), function)
    if isinstance(function, Closure):
        return run.invoke(function, _arguments(run, function, args, options))
    if isinstance(function, Method):
        return _call_method(run, function, args, options)
    if isinstance(function, partial):
        return call(run, function.func, [*function.args, *args], function.keywords | options)
    if isinstance(function, MethodType):
        return call(run, function.__func__, [function.__self__, *args], options)
    if isinstance(function, _CACHED):
        return _call_cached(run, function, args, options)
    if method := own_method(function, "__call__"):
        return call(run, method, args, options)
    if not (callable(function) and isinstance(function, Hashable)):
        raise Unmodelled(f"{describe(function)} is called")
    if function in containers.MODELS:
        return _apply(containers.MODELS[function], function, run, *args, **options)
    if isinstance(function, FunctionType) and function not in _MODELS:
        if run.folds_constant_calls and _are_constant_numbers(args) and not options:
            return run.natively(function, *map(static, args))
        return call(run, closure_of(function), args, options)
    if isinstance(function, type) and "__init__" in _written_in_python(function):
        return _construct(run, function, args, options)
    if isinstance(function, type) and hasattr(function, "_fields"):
        return run.natively(function, *args, **options)
    return run.spread(lambda *each: _call_library(run, function, each, options), *args)


def split_arguments(
    port: PythonPort, arguments: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Into those that must be positional, and the rest."""
    options = dict(arguments)
    declared = port.signature.parameters.values()
    args = [options.pop(p.name, p.default) for p in declared if p.kind is p.POSITIONAL_ONLY]
    return args, options


def call_port(run: "Operations", port: PythonPort, arguments: Mapping[str, Any]) -> Any:
    return call(run, port.function, *split_arguments(port, arguments))


def own_method(owner: Any, name: str) -> Any:
    """A special method that the owner's class defines in Python, bound to it."""
    if isinstance(owner, enum.Enum | tower.Number | type):
        return None
    kind = owner.kind if isinstance(owner, Record) else type(owner)
    method = inspect.getattr_static(kind, name, None)
    return partial(method, owner) if isinstance(method, FunctionType) else None


def closure_of(function: FunctionType) -> Closure:
    code = function.__code__
    if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise Unmodelled(f"{function.__name__} is a generator, which is not modelled")
    source = _source_of(function)
    defaults = function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(defaults) : code.co_argcount]
    keywords = function.__kwdefaults__ or {}
    return Closure(source.node, source, None, dict(zip(names, defaults, strict=True)) | keywords)


@lru_cache(maxsize=256)
def _source_of(function: FunctionType) -> FunctionSource:
    # A copy has no `__wrapped__`, so a decorator's wrapper is followed and not skipped.
    bare = FunctionType(function.__code__, function.__globals__, None, None, function.__closure__)
    try:
        source = read_function(bare)
    except BadInput as error:
        raise Unmodelled(error.message) from None
    loaded = function.__code__
    on_disk = compile(source.module.text, source.module.filename, "exec", dont_inherit=True)
    namesakes = (code for code in _within(on_disk) if code.co_name == loaded.co_name)
    # pytest rewrites the asserts of a port that is written in a test file.
    is_rewritten = "@pytest_ar" in function.__globals__
    if not is_rewritten and _arithmetic(loaded) not in map(_arithmetic, namesakes):
        raise Unmodelled(f"{source.module.label} has changed since {source.name} was loaded")
    return source


def _within(code: CodeType) -> list[CodeType]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [code, *(nested for each in inner for nested in _within(each))]


def _arithmetic(code: CodeType) -> list[Any]:
    """A function's operators, numbers and names, which are the same however it was compiled."""
    return [
        (step.opname if step.opname.endswith("_OP") else "", step.argrepr)
        for each in _within(code)
        for step in dis.get_instructions(each)
        if step.opname.endswith(("_OP", "_FAST"))
        or (step.opname == "LOAD_CONST" and lift(step.argval) is not None)
    ] + list(code.co_names)


def _arguments(
    run: "Operations", function: Closure, args: list[Any], options: dict[str, Any]
) -> dict[str, Any]:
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
    return dict(bound.arguments)


def _are_constant_numbers(args: list[Any]) -> bool:
    return bool(args) and all(isinstance(static(arg), tower.Number | str) for arg in args)


def _apply(model: Any, function: Any, /, *args: Any, **options: Any) -> Any:
    try:
        return model(*args, **options)
    except TypeError:
        raise Unmodelled(f"this use of {describe(function)} is not modelled") from None


def _call_cached(run: "Operations", function: Any, args: list[Any], options: dict[str, Any]) -> Any:
    """To cache a function is to declare it pure."""
    plain = [static(arg) for arg in args]
    if is_plain(plain) and is_plain(options):
        return run.natively(function, *plain, **options)
    for arg in (*args, *options.values()):
        if isinstance(arg, Number) and arg.term.sort in ("f32", "f64"):
            is_zero = run.truth(run.compare("eq", arg, 0))
            run.exclude(is_zero, "a cached function of a zero, since the cache takes -0 for 0")
    return call(run, function.__wrapped__, args, options)


def _is_pure(function: Any, args: tuple[Any, ...], options: dict[str, Any]) -> bool:
    if isinstance(function, np.ufunc):
        return len(args) == function.nin and not options
    if isinstance(function, enum.EnumType) or function in _PURE:
        return all(not callable(value) or isinstance(value, type) for value in options.values())
    owner = getattr(function, "__self__", None)
    if isinstance(owner, np.ndarray | np.generic):
        return function.__name__ in (*_PURE_ARRAY_METHODS, "is_integer")
    return isinstance(owner, int | float | str | bytes | tuple | range)


def _call_library(
    run: "Operations", function: Any, args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    owner = getattr(function, "__self__", None)
    if isinstance(owner, struct.Struct) and function.__name__ in ("pack", "unpack"):
        function, args = getattr(struct, function.__name__), (owner.format, *args)
    if function in vectors.MAKERS:
        return _apply(vectors.made, function, run, function, *args, **options)
    if not is_plain(args) and any(
        vectors.is_vector(a) or isinstance(a, list | tuple) for a in args
    ):
        return _call_on_vectors(run, function, args, options)
    if not (is_plain(args) and is_plain(options)) and function in _MODELS:
        return _plain_where_constant(_apply(_MODELS[function], function, run, *args, **options))
    args = tuple(map(static, args))
    if not (is_plain(args) and is_plain(options) and _is_pure(function, args, options)):
        raise Unmodelled(f"{describe(function)} is not modelled")
    result = run.natively(function, *args, **options)
    return run.own(result) if isinstance(result, list) else result


def _call_on_vectors(
    run: "Operations", function: Any, args: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    if function in (bits.f32, np.float32, np.float64):
        return vectors.converted(run, args[0], np.float64 if function is np.float64 else np.float32)
    is_by_item = isinstance(function, np.ufunc) and len(args) == function.nin
    if (
        options
        or function not in _MODELS
        or not (is_by_item or function in (abs, np.clip, np.round))
    ):
        raise Unmodelled(f"{describe(function)} of a sequence is not modelled")
    return vectors.each(run, partial(run.call, function), *args)


def _plain_where_constant(result: Any) -> Any:
    return value_of(result.term, result.kind) if isinstance(result, Number) else result


def _call_method(
    run: "Operations", method: Method, args: list[Any], options: dict[str, Any]
) -> Any:
    owner, name = method.owner, method.name
    if isinstance(owner, Vector):
        return _apply(vectors.call_method, method, run, owner, name, *args, **options)
    if lift(owner) is None:
        return _apply(containers.call_method, method, run, owner, name, *args, **options)
    model = packed_bytes.to_bytes if name == "to_bytes" else library.NUMBER_METHODS.get(name)
    if model is None or not hasattr(owner.kind, name):
        raise Unmodelled(f"the method {name} of {describe(owner)} is not modelled")
    return _plain_where_constant(_apply(model, method, run, owner, *args, **options))


def _written_in_python(kind: type) -> set[str]:
    """The methods of a plain class that come from Python source, or from `dataclass`."""
    if type(kind) is not type or any(base.__module__ == "builtins" for base in kind.__mro__[:-1]):
        return set()
    members = {name: member for base in kind.__mro__[-2::-1] for name, member in vars(base).items()}
    return {
        name for name, member in members.items() if isinstance(member, FunctionType | staticmethod)
    }


def _construct(run: "Operations", kind: Any, args: list[Any], options: dict[str, Any]) -> Record:
    methods = _written_in_python(kind)
    is_dataclass = dataclasses.is_dataclass(kind)
    is_frozen = is_dataclass and kind.__dataclass_params__.frozen
    if methods.intersection(_HOOKS) or ("__setattr__" in methods and not is_frozen):
        raise Unmodelled(f"the class {kind.__name__} changes how its attributes work")
    record = Record(kind, run.own({}))
    if not (is_dataclass and kind.__init__.__code__.co_filename.startswith("<")):
        call(run, kind.__init__, [record, *args], options)
        return record
    given = run.natively(inspect.signature(kind).bind, *args, **options).arguments
    for field in dataclasses.fields(kind):
        if field.name in given:
            record.fields[field.name] = given[field.name]
        elif field.default_factory is not dataclasses.MISSING:
            record.fields[field.name] = call(run, field.default_factory, [], {})
        elif field.default is not dataclasses.MISSING:
            record.fields[field.name] = field.default
    if finish := own_method(record, "__post_init__"):
        call(run, finish, [], {})
    return record
