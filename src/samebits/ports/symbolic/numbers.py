"""Python's and NumPy's operators on numbers, as terms.

The type of a result is found by asking Python itself, so NumPy's promotion rules hold as they are.
"""

import math
import operator
from collections.abc import Callable
from functools import cache, reduce
from typing import Protocol

import numpy as np

from samebits.ports.symbolic.values import NUMPY_INTEGERS, SORTS, Number, kind_range
from samebits.symbolic import build
from samebits.symbolic.build import all_of, apply, choose, compare_with, constant, convert
from samebits.symbolic.terms import LARGEST_SHIFT, Range, Term, Unmodelled

OPERATORS: dict[str, Callable[..., object]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
    "pow": operator.pow,
    "div": operator.truediv,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    "shr": operator.rshift,
}
UNARY_OPERATORS: dict[str, Callable[..., object]] = {
    "neg": operator.neg,
    "pos": operator.pos,
    "abs": operator.abs,
    "invert": operator.invert,
}
COMPARISONS: dict[str, Callable[..., object]] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
EXACT_INTEGERS = Range(-(1 << 53), 1 << 53)
"""Binary64 holds every one of these."""
_LARGEST_CONVERTIBLE = (1 << 1024) - (1 << 970) - 1
"""One more would round to infinity, and `float` raises instead."""
_LARGEST_EXPONENT = 64
"""An integer power is written out as that many multiplications."""
_LOGIC: dict[str, Callable[[Term, Term], Term]] = {
    "and": all_of,
    "or": build.any_of,
    "xor": lambda a, b: choose(a, build.negate(b), b),
}


class Effects(Protocol):
    def fail(self, condition: Term, error: type[BaseException]) -> None:
        """Python raises `error` where the condition holds."""

    def exclude(self, condition: Term, what: str) -> None:
        """The model says nothing about inputs for which the condition holds."""


def truth(value: Number) -> Term:
    return value.term if value.term.sort == "bool" else compare_with("ne", value.term, 0)


def integer(value: Number) -> Term:
    if value.term.sort == "bool":
        return choose(value.term, constant(1), constant(0))
    if value.term.sort != "int":
        raise Unmodelled("a float stands where Python needs an int")
    return value.term


def index(value: Number) -> Term:
    """What `operator.index` gives. NumPy's booleans have no index."""
    if value.kind is np.bool_:
        raise Unmodelled("a NumPy boolean as an index is not modelled")
    return integer(value)


def double(effects: Effects, value: Number) -> Term:
    """What `float(value)` holds."""
    if value.term.sort in ("f32", "f64"):
        return convert(value.term, "f64")
    if value.term.sort == "bool":
        return choose(value.term, constant(1, "f64"), constant(0, "f64"))
    convertible = Range(-_LARGEST_CONVERTIBLE, _LARGEST_CONVERTIBLE)
    effects.fail(build.outside(value.term, convertible), OverflowError)
    return convert(value.term, "f64")


def whole(effects: Effects, value: Number, rounding: str = "trunc") -> Term:
    """What `int`, `round`, `math.floor` or `math.ceil` gives."""
    if value.term.sort in ("bool", "int"):
        return integer(value)
    effects.fail(build.is_nan(value.term), ValueError)
    effects.fail(build.is_infinite(value.term), OverflowError)
    return build.to_int(value.term if rounding == "trunc" else apply(rounding, value.term))


def promote(effects: Effects, value: Number, kind: type) -> Term:
    """An operand in the type that the operation is carried out in."""
    sort = SORTS[kind]
    if sort in ("f32", "f64"):
        return convert(double(effects, value), sort)
    if kind in NUMPY_INTEGERS and value.kind is int:
        effects.fail(build.outside(value.term, kind_range(kind)), OverflowError)
    return integer(value)


def narrowed(term: Term, kind: type) -> Number:
    """NumPy's integers wrap."""
    if kind in NUMPY_INTEGERS:
        bits, signed = NUMPY_INTEGERS[kind]
        term = build.wrap(term, bits, signed=signed)
    return Number(term, kind)


@cache
def result_kind(operation: Callable[..., object], *kinds: type) -> type:
    try:
        with np.errstate(all="ignore"):
            kind = type(operation(*(kind(1) for kind in kinds)))
    except TypeError as error:
        raise Unmodelled(str(error)) from None
    if kind not in SORTS:
        raise Unmodelled(f"arithmetic in {kind.__name__} is not modelled")
    return kind


def binary(effects: Effects, op: str, a: Number, b: Number) -> Number:
    kind = result_kind(OPERATORS[op], a.kind, b.kind)
    if SORTS[kind] == "bool":
        if op not in _LOGIC:
            raise Unmodelled("arithmetic on NumPy's booleans is not modelled")
        return Number(_LOGIC[op](a.term, b.term), kind)
    if op == "pow" and a.kind is not b.kind and not {a.kind, b.kind} & {int, float}:
        raise Unmodelled(
            "a power of two NumPy types, which NumPy computes as for arrays, is not modelled"
        )
    if op == "div" and {a.term.sort, b.term.sort} <= {"bool", "int"}:
        for operand, other in ((a, b), (b, a)):
            if operand.kind is int:
                exact = kind_range(other.kind) if other.kind in NUMPY_INTEGERS else EXACT_INTEGERS
                effects.exclude(build.outside(operand.term, exact), "`/` of so large an integer")
    x, y = promote(effects, a, kind), promote(effects, b, kind)
    if op == "pow":
        if kind not in (a.kind, b.kind, int):
            raise Unmodelled("a power that changes the NumPy type is not modelled")
        return _power(effects, x, y, kind)
    if op in ("div", "floordiv", "mod") and kind in (int, float):
        effects.fail(compare_with("eq", y, 0), ZeroDivisionError)
    if op in ("shl", "shr"):
        _check_shift(effects, op, y, kind)
    if op == "floordiv" and x.sort != "int":
        return Number(float_floor_division(x, y), kind)
    result = apply(op, x, y)
    if op in ("floordiv", "mod") and kind in NUMPY_INTEGERS:
        # The term means this already, but exported code has to spell it out.
        result = choose(compare_with("eq", y, 0), constant(0), result)
    return narrowed(result, kind)


def _check_shift(effects: Effects, op: str, count: Term, kind: type) -> None:
    if kind is not int:
        effects.exclude(compare_with("lt", count, 0), "a NumPy shift by a negative count")
        return
    effects.fail(compare_with("lt", count, 0), ValueError)
    if op == "shl":
        too_far = compare_with("gt", count, LARGEST_SHIFT)
        effects.exclude(too_far, f"a shift by more than {LARGEST_SHIFT} bits")


def float_floor_division(x: Term, y: Term) -> Term:
    """Python derives it from the exact remainder, so it is not always `floor(x / y)`."""
    one, zero = constant(1, x.sort), constant(0, x.sort)
    if y is one:
        return choose(build.is_infinite(x), constant(math.nan, x.sort), apply("floor", x))
    rest = build.remainder(x, y)
    quotient = apply("div", apply("sub", x, rest), y)
    signs_differ = _LOGIC["xor"](compare_with("lt", y, 0), compare_with("lt", rest, 0))
    borrowed = all_of(compare_with("ne", rest, 0), signs_differ)
    quotient = choose(borrowed, apply("sub", quotient, one), quotient)
    floor = apply("floor", quotient)
    rounds_up = compare_with("gt", apply("sub", quotient, floor), 0.5)
    nearest = choose(rounds_up, apply("add", floor, one), floor)
    plain = apply("div", x, y)
    signed = choose(compare_with("eq", quotient, 0), apply("copysign", zero, plain), nearest)
    return choose(compare_with("eq", y, 0), plain, signed)


def _power(effects: Effects, x: Term, y: Term, kind: type) -> Number:
    if x.sort == "int":
        return narrowed(_integer_power(effects, x, y), kind)
    if kind is not float:
        return Number(build.make("call", x.sort, (x, y), numpy_scalar_power(kind)), kind)
    fractional = all_of(build.is_finite(y), build.compare("ne", apply("floor", y), y))
    negative = all_of(compare_with("lt", x, 0), build.is_finite(x))
    effects.exclude(all_of(negative, fractional), "a power that is a complex number")
    zero_to_negative = all_of(compare_with("eq", x, 0), compare_with("lt", y, 0))
    effects.fail(all_of(zero_to_negative, build.is_finite(y)), ZeroDivisionError)
    return Number(library_call(effects, math.pow, x, y), kind)


@cache
def numpy_scalar_power(kind: type[np.floating]) -> Callable[[float, float], float]:
    def power(x: float, y: float) -> float:
        with np.errstate(all="ignore"):
            return float(kind(x) ** kind(y))

    return power


def _integer_power(effects: Effects, x: Term, y: Term) -> Term:
    if y.is_constant and 0 <= y.detail <= _LARGEST_EXPONENT:
        return reduce(lambda total, _: apply("mul", total, x), range(y.detail), constant(1))
    if x is not constant(2):
        raise Unmodelled("an integer power other than `n ** constant` or `2 ** n`")
    limits = Range(0, LARGEST_SHIFT)
    effects.exclude(build.outside(y, limits), f"`2 ** n` with n outside 0 to {LARGEST_SHIFT}")
    return apply("shl", constant(1), y)


def library_call(effects: Effects, function: Callable[..., float], *args: Term) -> Term:
    """A function of `math`, which raises where C's would make a NaN or an infinity.

    The term is a NaN wherever Python raises ValueError, and so also at a pole such as `log(0)`.
    """
    if function is math.pow and args[1] is constant(2, "f64") and build.as_f32(args[0]):
        # The square of a binary32 number is exact in binary64, so `pow` has nothing to round.
        return apply("mul", args[0], args[0])
    result = build.make("call", "f64", args, function)
    numbers = [build.negate(build.is_nan(arg)) for arg in args]
    effects.fail(all_of(build.is_nan(result), *numbers), ValueError)
    if function is not math.hypot:
        overflows = all_of(build.is_infinite(result), *map(build.is_finite, args))
        effects.fail(overflows, OverflowError)
    return result


def unary(op: str, value: Number) -> Number:
    """`op` is neg, pos, abs or invert."""
    kind = result_kind(UNARY_OPERATORS[op], value.kind)
    if SORTS[kind] == "bool":
        return Number(build.negate(value.term) if op == "invert" else value.term, kind)
    term = integer(value) if SORTS[kind] == "int" else value.term
    if op == "invert":
        return narrowed(apply("sub", constant(-1), term), kind)
    return narrowed(term if op == "pos" else apply(op, term), kind)


def comparison(effects: Effects, op: str, a: Number, b: Number) -> Number:
    kind = result_kind(operator.lt, a.kind, b.kind)
    if {a.term.sort, b.term.sort} <= {"bool", "int"}:
        for operand in (a, b) if np.bool_ in (a.kind, b.kind) else ():
            too_large = build.outside(integer(operand), kind_range(np.int64))
            effects.exclude(too_large, "a NumPy boolean compared with so large an integer")
        return Number(build.compare(op, integer(a), integer(b)), kind)
    common = result_kind(operator.add, a.kind, b.kind)
    for operand in (a, b):
        if kind is bool and operand.kind is int:
            exclude_inexact(effects, operand.term)
    x, y = promote(effects, a, common), promote(effects, b, common)
    return Number(build.compare(op, x, y), kind)


def is_exact_as_float(value: Term) -> bool:
    """Whether binary64 holds every value that an integer term can take."""
    if value.is_constant:
        return bool(convert(value, "f64").detail == value.detail)
    return value.op == "to_int" or value.range.within(*EXACT_INTEGERS[:2])


def exclude_inexact(effects: Effects, value: Term) -> None:
    """Python compares an int with a float exactly, which a conversion does only up to a point."""
    if not is_exact_as_float(value):
        what = "a float compared with an integer beyond 2 ** 53"
        effects.exclude(build.outside(value, EXACT_INTEGERS), what)
