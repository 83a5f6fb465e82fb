"""One spelling for each computation, so that two sides that agree often become the same term.

It also rewrites Python's own operations into the few that the solver and native code know.
"""

import math
from collections.abc import Callable, Sequence

from samebits.bits import f32
from samebits.symbolic import build, floats
from samebits.symbolic.build import all_of, apply, choose, compare_with, constant, negate
from samebits.symbolic.terms import FLOAT_BITS, LARGEST_SHIFT, Term, signed_width, subterms

_MOST_ARMS = 8
_ROUNDED = ("add", "sub", "mul", "div", "convert")
_COMMUTATIVE = ("add", "mul", "and", "or", "xor", "eq", "same", "all", "any")


class Normaliser:
    def __init__(self) -> None:
        self._normal: dict[Term, Term] = {}

    def __call__(self, root: Term) -> Term:
        for term in subterms([root]):
            if term not in self._normal:
                self._normal[term] = self._rewrite(term)
        return self._normal[root]

    def _rewrite(self, term: Term) -> Term:
        if not term.args:
            return term
        args = [self._normal[arg] for arg in term.args]
        return _normal(term, args)


def _normal(term: Term, args: list[Term]) -> Term:
    """The term over operands that are normal already."""
    for at, arg in enumerate(args):
        if _goes_inside(term, arg):
            arms = (_normal(term, [*args[:at], arm, *args[at + 1 :]]) for arm in arg.args[1:])
            return _choice(arg.args[0], *arms)
    if term.op == "opaque" and floats.is_negated_extended(term):
        return floats.negated_extended(*args)
    rebuilt = build.make(term.op, term.sort, args, term.detail)
    rules = _FLOAT_RULES if rebuilt.sort in FLOAT_BITS else _INTEGER_RULES
    rule = rules.get(rebuilt.op)
    return _ordered(rule(*rebuilt.args) or rebuilt if rule else _general(rebuilt))


def _goes_inside(term: Term, operand: Term) -> bool:
    """Rounding a choice, or computing with one of a few constants, is done in each arm."""
    if operand.op != "ite" or term.sort not in FLOAT_BITS or term.op not in _ROUNDED:
        return False
    is_narrowing = (term.op, term.sort, operand.sort) == ("convert", "f32", "f64")
    arms = [operand]
    for arm in arms:
        if len(arms) > 2 * _MOST_ARMS or not (arm.op == "ite" or arm.is_constant or is_narrowing):
            return False
        arms += arm.args[1:] if arm.op == "ite" else ()
    return True


def _general(term: Term) -> Term:
    if term.op == "opaque" and term.detail.is_odd:
        return _signs_moved_out(term)
    if term.op == "convert" and term.args[0].op == "to_int":
        (value,) = term.args[0].args
        zero = constant(0, value.sort)
        truncated = value if value.op in ("floor", "ceil", "rint") else apply("trunc", value)
        is_plain = all_of(build.is_finite(value), compare_with("ne", truncated, 0))
        return build.convert(choose(is_plain, truncated, zero), term.sort)
    return term


def _ordered(term: Term) -> Term:
    args = term.args
    if term.op in _COMMUTATIVE or (term.op == "opaque" and term.detail.commutes):
        return build.make(term.op, term.sort, sorted(args, key=lambda arg: arg.serial), term.detail)
    return term


def _choice(condition: Term, a: Term, b: Term) -> Term:
    if condition.op == "not":
        condition, a, b = condition.args[0], b, a
    if condition.op == "lt" and condition.args in ((a, b), (b, a)):
        return apply("min" if condition.args[0] is a else "max", b, a)
    return choose(condition, a, b)


def _without_sign(value: Term) -> tuple[Term, bool]:
    if value.op == "neg" or (value.is_constant and value.detail < 0):
        return apply("neg", value), True
    return value, False


def _signs_moved_out(term: Term) -> Term:
    """As `_signed`, for an uninterpreted operation, whose operands may be the x87's words."""
    parts = [
        (floats.negated_extended(arg), True)
        if arg.sort == "int" and floats.is_negated_extended(arg)
        else _without_sign(arg)
        for arg in term.args
    ]
    result = _ordered(build.make(term.op, term.sort, [arg for arg, _ in parts], term.detail))
    if sum(is_flipped for _, is_flipped in parts) % 2 == 0:
        return result
    return floats.negated_extended(result) if term.sort == "int" else apply("neg", result)


def _signed(operation: Callable[[Term, Term], Term]) -> Callable[[Term, Term], Term]:
    """Signs move out of a product or a quotient, whose rounding is symmetric."""

    def rule(a: Term, b: Term) -> Term:
        (a, a_flipped), (b, b_flipped) = _without_sign(a), _without_sign(b)
        result = _ordered(operation(a, b))
        return apply("neg", result) if a_flipped != b_flipped else result

    return rule


def _fused(a: Term, b: Term, c: Term) -> Term:
    """The product's sign goes on its older factor."""
    (a, a_flipped), (b, b_flipped) = _without_sign(a), _without_sign(b)
    a, b = sorted((a, b), key=lambda term: term.serial)
    return apply("fma", apply("neg", a) if a_flipped != b_flipped else a, b, c)


def _product(a: Term, b: Term) -> Term:
    for factor, other in ((a, b), (b, a)):
        if factor.is_constant and factor.detail in (1, 2):
            return other if factor.detail == 1 else apply("add", other, other)
    return apply("mul", a, b)


def _quotient(a: Term, b: Term) -> Term:
    if b.is_constant and math.frexp(b.detail)[0] == 0.5:
        reciprocal = 1 / b.detail
        if math.isfinite(f32(reciprocal) if b.sort == "f32" else reciprocal):
            return _product(a, constant(reciprocal, b.sort))
    return apply("div", a, b)


def _sum(a: Term, b: Term) -> Term:
    negative_zero = constant(-0.0, a.sort)
    return b if a is negative_zero else a if b is negative_zero else apply("add", a, b)


def _copysign(size: Term, sign: Term) -> Term:
    top_bit = 1 << FLOAT_BITS[sign.sort] - 1
    is_negative = compare_with("ge", build.bits_of(sign), top_bit)
    return choose(is_negative, apply("neg", apply("abs", size)), apply("abs", size))


def _signs_differ(rest: Term, divisor: Term) -> Term:
    negative = compare_with("lt", divisor, 0)
    return choose(negative, compare_with("gt", rest, 0), compare_with("lt", rest, 0))


def _float_modulo(a: Term, b: Term) -> Term:
    rest = build.remainder(a, b)
    zero = choose(compare_with("lt", b, 0), constant(-0.0, a.sort), constant(0, a.sort))
    adjusted = choose(_signs_differ(rest, b), apply("add", rest, b), rest)
    return choose(compare_with("eq", rest, 0), zero, adjusted)


def _power_of_two(value: Term) -> int | None:
    is_power = value.is_constant and value.detail > 0 and value.detail.bit_count() == 1
    return value.detail.bit_length() - 1 if is_power else None


def _integer_modulo(a: Term, b: Term) -> Term:
    if bits := _power_of_two(b):
        return build.wrap(a, bits, signed=False)
    rest = apply("rem", a, b)
    return choose(_signs_differ(rest, b), apply("add", rest, b), rest)


def _floor_division(a: Term, b: Term) -> Term:
    if bits := _power_of_two(b):
        return apply("shr", a, constant(bits))
    quotient = apply("quot", a, b)
    borrows = _signs_differ(apply("rem", a, b), b)
    return choose(borrows, apply("sub", quotient, constant(1)), quotient)


def _mask(a: Term, b: Term) -> Term | None:
    for mask, other in ((a, b), (b, a)):
        if mask.is_constant and (bits := _power_of_two(constant(mask.detail + 1))):
            return build.wrap(other, bits, signed=False)
    return None


def _signed_wrap(a: Term, half: Term) -> Term | None:
    """`((n + 2**31) & 0xFFFFFFFF) - 2**31`, the usual way to write a signed word in Python."""
    bits = _power_of_two(half)
    if bits and a.op == "wrap" and a.detail == (bits + 1, False) and a.args[0].op == "add":
        others = [arg for arg in a.args[0].args if arg is not half]
        return build.wrap(others[0], bits + 1) if len(others) == 1 else None
    return None


def _shift(op: str) -> Callable[[Term, Term], Term]:
    def rule(value: Term, count: Term) -> Term:
        most = LARGEST_SHIFT if op == "shl" else signed_width(value.range)
        if not count.range.within(0, most):
            count = apply("min", apply("max", count, constant(0)), constant(most))
        return apply(op, value, count)

    return rule


_FLOAT_RULES: dict[str, Callable[..., Term | None]] = {
    "ite": _choice,
    "add": _sum,
    "sub": lambda a, b: _sum(a, apply("neg", b)),
    "mul": _signed(_product),
    "div": _signed(_quotient),
    "fma": _fused,
    "abs": lambda a: apply("abs", _without_sign(a)[0]),
    "copysign": _copysign,
    "mod": _float_modulo,
}
_INTEGER_RULES: dict[str, Callable[..., Term | None]] = {
    "ite": _choice,
    "mod": _integer_modulo,
    "floordiv": _floor_division,
    "and": _mask,
    "sub": _signed_wrap,
    "shl": _shift("shl"),
    "shr": _shift("shr"),
}


def reads_nan_word(roots: Sequence[Term]) -> Term:
    """Where some normalised term looks at the bits of a NaN, which a proof does not know."""
    readings = [term.args[0] for term in subterms(roots) if term.op == "bits"]
    return negate(all_of(*(negate(build.is_nan(value)) for value in readings)))
