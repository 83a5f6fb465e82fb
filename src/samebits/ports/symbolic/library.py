"""The numeric functions of Python, `math`, NumPy and samebits, as terms."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import cast as cast_type

import numpy as np
from numpy.typing import DTypeLike

from samebits import bits
from samebits.ports.symbolic import features, numbers
from samebits.ports.symbolic.numbers import Effects, double, integer, promote, result_kind
from samebits.ports.symbolic.values import (
    NUMPY_INTEGERS,
    SORTS,
    Number,
    describe,
    kind_range,
    number,
    static,
)
from samebits.symbolic import build
from samebits.symbolic.build import apply, choose, compare_with, constant, convert
from samebits.symbolic.terms import Term, Unmodelled

Model = Callable[..., object]
"""Takes the effects, then the function's own arguments."""

C_LIBRARY_FUNCTIONS = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow", "cbrt", "fmod"),
)
"""The functions that `math` hands to the C library as they are."""
_NUMPY_UNINTERPRETED = (
    *(np.sin, np.cos, np.tan, np.arcsin, np.arccos, np.arctan, np.arctan2),
    *(np.sinh, np.cosh, np.tanh, np.exp, np.exp2, np.log, np.log2, np.log10, np.hypot, np.cbrt),
    *(np.radians, np.degrees, np.deg2rad, np.rad2deg),
)
_NUMPY_ROUNDINGS = {np.floor: "floor", np.ceil: "ceil", np.trunc: "trunc", np.rint: "rint"}
_NUMPY_EXACT = {
    np.sqrt: "sqrt",
    np.abs: "abs",
    np.fabs: "abs",
    np.negative: "neg",
    np.copysign: "copysign",
}
_NUMPY_OPERATORS = {
    np.add: "add",
    np.subtract: "sub",
    np.multiply: "mul",
    np.divide: "div",
    np.mod: "mod",
    np.floor_divide: "floordiv",
}
_TESTS = {
    (math.isnan, np.isnan): build.is_nan,
    (math.isinf, np.isinf): build.is_infinite,
    (math.isfinite, np.isfinite): build.is_finite,
}
ITEM_BY_ITEM: dict[object, int] = {abs: 1, np.round: 1, np.clip: 3} | {
    function: function.nin
    for function in (
        *(*_NUMPY_ROUNDINGS, *_NUMPY_EXACT, *_NUMPY_OPERATORS, np.isnan, np.isinf, np.isfinite),
        *(np.minimum, np.maximum, np.sign, np.fmod, np.square),
    )
}
"""The functions that are exact, and so the same for an array as for its items, with their arity."""


def number_type(dtype: object) -> type:
    """The scalar type that a `dtype` argument names."""
    features.require_inert(dtype)
    described = np.dtype(cast_type(DTypeLike, dtype))
    if described.type not in SORTS or not described.isnative:
        raise Unmodelled(f"the type {described} is not modelled")
    return described.type


def _numeric(model: Callable[..., Number]) -> Model:
    return lambda effects, *args, **options: model(effects, *map(number, args), **options)


def _rounded(effects: Effects, value: Number) -> Term:
    """`samebits.f32`, which rounds an integer only once."""
    return convert(value.term if value.term.sort == "int" else double(effects, value), "f32")


def fma32(a: float, b: float, c: float) -> float:
    return bits.fma(a, b, c, bits=32)


def _fma(effects: Effects, a: Number, b: Number, c: Number, *, bits: object = 64) -> Number:
    wide = [double(effects, operand) for operand in (a, b, c)]
    if static(bits) not in (32, 64):
        raise Unmodelled("fma needs bits=32 or bits=64")
    if static(bits) == 64:
        return Number(apply("fma", *wide), float)
    narrow = [single for operand in wide if (single := build.as_f32(operand))]
    fused = apply("fma", *narrow) if len(narrow) == 3 else build.make("call", "f32", wide, fma32)
    return Number(convert(fused, "f64"), float)


def _square_root(effects: Effects, value: Number) -> Number:
    wide = double(effects, value)
    effects.fail(compare_with("lt", wide, 0), ValueError)
    return Number(apply("sqrt", wide), float)


def _uninterpreted(function: Callable[..., float], effects: Effects, *args: Number) -> Number:
    if function is math.log and any(arg.kind is int for arg in args):
        # The logarithm of an int takes another route, which only small ones survive unchanged.
        for arg in args:
            if arg.kind is int:
                numbers.exclude_inexact(effects, arg.term)
    wide = [double(effects, arg) for arg in args]
    if function is math.log and len(args) == 2:
        effects.exclude(compare_with("eq", wide[1], 1), "a logarithm to the base 1")
    return Number(numbers.library_call(effects, function, *wide), float)


def _scaled(factor: float, effects: Effects, value: Number) -> Number:
    return Number(apply("mul", double(effects, value), constant(factor, "f64")), float)


def _exact(op: str, effects: Effects, *args: Number) -> Number:
    return Number(apply(op, *(double(effects, arg) for arg in args)), float)


def _whole(rounding: str, effects: Effects, value: Number) -> Number:
    if value.kind in NUMPY_INTEGERS and rounding in ("floor", "ceil"):
        value = Number(double(effects, value), float)
    return Number(numbers.whole(effects, value, rounding), int)


def _test(test: Callable[[Term], Term], kind: type, effects: Effects, value: Number) -> Number:
    if kind is np.bool_:
        _exclude_beyond_64_bits(effects, value)
    return Number(test(double(effects, value)), kind)


def _exclude_beyond_64_bits(effects: Effects, value: Number) -> None:
    if value.kind is int:
        too_large = build.outside(value.term, kind_range(np.int64))
        effects.exclude(too_large, "a NumPy function of an integer beyond 64 bits")


def cast(effects: Effects, value: Number, kind: type) -> Number:
    """`kind(value)`, for any of Python's and NumPy's number types."""
    if SORTS[kind] == "bool":
        return Number(numbers.truth(value), kind)
    if SORTS[kind] != "int":
        if value.kind in NUMPY_INTEGERS:
            return Number(convert(value.term, SORTS[kind]), kind)
        return Number(promote(effects, value, kind), kind)
    if kind is not int and value.kind in (np.float32, np.float64):
        term = build.to_int(value.term)
        unfit = build.any_of(
            build.outside(term, kind_range(kind)), build.negate(build.is_finite(value.term))
        )
        effects.exclude(unfit, f"a NumPy float that does not fit {kind.__name__}")
        return numbers.narrowed(term, kind)
    term = numbers.whole(effects, value)
    if kind is not int:
        unfit = build.outside(term, kind_range(kind))
        if value.kind in (int, float):
            effects.fail(unfit, OverflowError)
        else:
            effects.exclude(unfit, f"a NumPy integer that does not fit {kind.__name__}")
    return numbers.narrowed(term, kind)


def _numpy(function: Callable[..., object], make: Callable[..., Term]) -> Callable[..., Number]:
    def model(effects: Effects, *args: Number) -> Number:
        kind = result_kind(function, *(arg.kind for arg in args))
        if SORTS[kind] == "bool":
            raise Unmodelled(f"numpy.{function.__name__} of booleans is not modelled")
        for arg in args:
            _exclude_beyond_64_bits(effects, arg)
            if arg.kind is int and (narrow := {a.kind for a in args} & NUMPY_INTEGERS.keys()):
                unfit = build.outside(arg.term, kind_range(narrow.pop()))
                effects.exclude(unfit, "an int that does not fit the other operand's NumPy type")
        return numbers.narrowed(make(*(promote(effects, arg, kind) for arg in args)), kind)

    return model


def _numpy_rounding(op: str, value: Term) -> Term:
    return value if value.sort == "int" else apply(op, value)


def _numpy_call(function: np.ufunc, *args: Term) -> Term:
    return build.make("call", args[0].sort, args, function)


def _numpy_operator(op: str, *args: Term) -> Term:
    if op == "floordiv" and args[0].sort != "int":
        return numbers.float_floor_division(*args)
    return apply(op, *args)


def _numpy_extreme(op: str, effects: Effects, a: Number, b: Number) -> Number:
    def pick(x: Term, y: Term) -> Term:
        if x.sort == "int":
            return apply(op, x, y)
        mixed_zeros = build.all_of(
            build.compare("eq", x, y), build.negate(build.compare("same", x, y))
        )
        effects.exclude(mixed_zeros, f"numpy.{op}imum of 0 and -0, which depends on the processor")
        return choose(build.is_nan(y), y, apply(op, x, y))

    return _numpy(np.minimum, pick)(effects, a, b)


def _numpy_sign(x: Term) -> Term:
    zero, one = constant(0, x.sort), constant(1, x.sort)
    sign = choose(compare_with("lt", x, 0), apply("neg", one), choose(build.is_nan(x), x, zero))
    return choose(compare_with("gt", x, 0), one, sign)


def _numpy_clip(effects: Effects, value: Number, low: Number, high: Number) -> Number:
    # Unlike a ufunc, clip first makes an array of its value, which fixes a Python number's type.
    kind = result_kind(np.clip, value.kind, low.kind, high.kind)
    if SORTS[kind] == "bool":
        raise Unmodelled("numpy.clip of booleans is not modelled")
    for operand in (value, low, high):
        _exclude_beyond_64_bits(effects, operand)
        if operand.kind is int and kind in NUMPY_INTEGERS:
            effects.exclude(build.outside(operand.term, kind_range(kind)), "so wide a clip")
    value, low, high = (Number(promote(effects, each, kind), kind) for each in (value, low, high))
    return _numpy_extreme("min", effects, _numpy_extreme("max", effects, value, low), high)


def _numpy_remainder(x: Term, y: Term) -> Term:
    if x.sort == "int":
        raise Unmodelled("numpy.fmod of integers is not modelled")
    return build.remainder(x, y)


def _word_type(name: object) -> type:
    return next(dtype.type for word_type, dtype in bits.DTYPES.items() if word_type == name)


def _to_word(effects: Effects, value: object, word_type: object = "f32") -> Number:
    kind, given = _word_type(word_type), number(value)
    if kind in NUMPY_INTEGERS:
        size = NUMPY_INTEGERS[kind][0]
        return Number(build.wrap(numbers.whole(effects, given), size, signed=False), int)
    if given.term.sort == "int":
        numbers.exclude_inexact(effects, given.term)
    return Number(build.bits_of(convert(double(effects, given), SORTS[kind])), int)


def _from_word(effects: Effects, word: object, word_type: object = "f32") -> Number:
    kind = _word_type(word_type)
    unsigned = number_type(f"u{np.dtype(kind).itemsize}")
    term = promote(effects, number(word), unsigned)
    if kind in NUMPY_INTEGERS:
        return Number(numbers.narrowed(term, kind).term, int)
    return Number(convert(build.from_bits(term, SORTS[kind]), "f64"), float)


def _view(effects: Effects, value: Number, dtype: object) -> Number:
    kind = number_type(dtype)
    if kind is np.bool_ or np.dtype(kind).itemsize != np.dtype(value.kind).itemsize:
        raise Unmodelled(f"a view of {describe(value)} as {kind.__name__} is not modelled")
    word = build.bits_of(value.term) if value.term.sort in ("f32", "f64") else integer(value)
    if SORTS[kind] == "int":
        return numbers.narrowed(word, kind)
    return Number(build.from_bits(word, SORTS[kind]), kind)


def _astype(effects: Effects, value: Number, dtype: object) -> Number:
    kind = number_type(dtype)
    if value.kind in NUMPY_INTEGERS and kind in NUMPY_INTEGERS:
        return numbers.narrowed(value.term, kind)
    return cast(effects, value, kind)


def _is_integer(effects: Effects, value: Number) -> Number:
    wide = double(effects, value)
    is_whole = build.compare("eq", apply("floor", wide), wide)
    return Number(build.all_of(build.is_finite(wide), is_whole), bool)


NUMBER_METHODS: dict[str, Model] = {
    "view": _view,
    "astype": _astype,
    "item": lambda effects, value: cast(effects, value, type(value.kind(0).item())),
    "is_integer": _is_integer,
}


def _numeric_models() -> dict[object, Callable[..., Number]]:
    models: dict[object, Callable[..., Number]] = {
        bits.f32: lambda effects, value: Number(convert(_rounded(effects, value), "f64"), float),
        bits.fma: _fma,
        abs: lambda effects, value: numbers.unary("abs", value),
        pow: lambda effects, a, b: numbers.binary(effects, "pow", a, b),
        round: partial(_whole, "rint"),
        operator.index: lambda effects, value: Number(integer(value), int),
        math.sqrt: _square_root,
        math.fabs: partial(_exact, "abs"),
        math.copysign: partial(_exact, "copysign"),
        math.radians: partial(_scaled, math.pi / 180),
        math.degrees: partial(_scaled, 180 / math.pi),
        np.minimum: partial(_numpy_extreme, "min"),
        np.maximum: partial(_numpy_extreme, "max"),
        np.clip: _numpy_clip,
        np.sign: _numpy(np.sign, _numpy_sign),
        np.fmod: _numpy(np.fmod, _numpy_remainder),
        np.square: _numpy(np.square, lambda x: apply("mul", x, x)),
    }
    models |= {kind: partial(cast, kind=kind) for kind in SORTS}
    for whole, op in ((math.floor, "floor"), (math.ceil, "ceil"), (math.trunc, "trunc")):
        models[whole] = partial(_whole, op)
    models[np.round] = _numpy(np.round, partial(_numpy_rounding, "rint"))
    for rounding, op in _NUMPY_ROUNDINGS.items():
        models[rounding] = _numpy(rounding, partial(_numpy_rounding, op))
    for (in_math, in_numpy), test in _TESTS.items():
        models[in_math] = partial(_test, test, bool)
        models[in_numpy] = partial(_test, test, np.bool_)
    for name in (*C_LIBRARY_FUNCTIONS, "hypot", "asinh", "acosh", "atanh", "erf", "erfc"):
        models[vars(math)[name]] = partial(_uninterpreted, vars(math)[name])
    for function in _NUMPY_UNINTERPRETED:
        models[function] = _numpy(function, partial(_numpy_call, function))
    for exact, op in (_NUMPY_EXACT | _NUMPY_OPERATORS).items():
        models[exact] = _numpy(exact, partial(_numpy_operator, op))
    return models


MODELS: dict[object, Model] = {
    **{function: _numeric(model) for function, model in _numeric_models().items()},
    bits.to_word: _to_word,
    bits.from_word: _from_word,
}
