"""JavaScript's operators on numbers and BigInts.

A number is a binary64, and `|`, `<<` and the like first take it modulo 2**32. Done in floats, that
would make each hash a hard problem for a solver. So a number that is known to be an integer also
carries its value as one, with bounds (`Scalar.whole`), for as long as binary64 is sure to hold it
exactly. Integer operators then use that, and the unused floats are dropped from the IR at the end.

A BigInt has any size, and the IR holds its low 64 bits. Those are right after `+`, `-`, `*`, `<<`
and the bitwise operators whatever the size. Every other operator needs the whole value, and is
refused unless the bounds show that 64 bits hold it, as they do after `BigInt.asUintN(64, ...)`.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import replace

from samebits.bits.softfloat import Rounding
from samebits.bits.words import EXACT_IN_F64
from samebits.ir.operators import Operator
from samebits.ir.statements import FaultKind
from samebits.ports.languages.managed import scalars
from samebits.ports.languages.managed.flow import Flow
from samebits.ports.languages.managed.runtime_math import RuntimeMath
from samebits.ports.languages.managed.scalars import (
    RELATIONS,
    SHIFTS,
    arithmetic,
    constant,
    convert,
    hull,
    is_within,
    known,
    operate,
    select,
    whole_of,
)
from samebits.ports.languages.managed.values import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    INT,
    LONG,
    UINT,
    ULONG,
    Bounds,
    Kind,
    Scalar,
)

_EXACT = (-EXACT_IN_F64, EXACT_IN_F64)
_RING: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_ON_INTEGERS: dict[str, Callable[[int, int], int]] = {
    **_RING,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda a, b: a << b if b >= 0 else a >> -b,
    ">>": lambda a, b: a >> b if b >= 0 else a << -b,
    "**": operator.pow,
    "/": lambda a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    "%": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_LONGEST_BIGINT = 4096
"""Bits. A longer constant is surely a mistake, and working it out could take any time."""


def _bounds(symbol: str, a: Bounds | None, b: Bounds | None) -> Bounds | None:
    """Of the exact result of an operator on integers, if any are known."""
    if symbol == "&" and (highs := [each[1] for each in (a, b) if each and each[0] >= 0]):
        return 0, min(highs)
    if a is None or b is None:
        return None
    if symbol in _RING or (symbol in ("<<", ">>") and is_within(b, (0, _LONGEST_BIGINT))):
        corners = [_ON_INTEGERS[symbol](x, y) for x in a for y in b]
        return min(corners), max(corners)
    if symbol in ("&", "|", "^"):
        reach = 1 << max((~each if each < 0 else each).bit_length() for each in (*a, *b))
        return 0 if min(*a, *b) >= 0 else -reach, reach - 1
    if symbol == "%":
        most = max(abs(b[0]), abs(b[1]), 1) - 1
        return max(min(a[0], 0), -most), min(max(a[1], 0), most)
    if symbol == "/":
        most = max(abs(a[0]), abs(a[1]))
        return 0 if min(*a, *b) >= 0 else -most, most
    return None


class Operators:
    def __init__(self, flow: Flow, runtime: RuntimeMath) -> None:
        self.flow, self.runtime = flow, runtime

    def number(self, integer: Scalar, bounds: Bounds | None = None) -> Scalar:
        """The number that an integer of up to 32 bits, or a truth value, stands for."""
        at = self.flow.at
        bounds = bounds if is_within(bounds, integer.kind.limits) else integer.kind.limits
        if (value := known(integer)) is not None:
            bounds = int(value), int(value)
        whole = integer if integer.kind is UINT else convert(integer, INT, at)
        whole = self.flow.computed(replace(whole, bounds=bounds))
        return replace(convert(whole, DOUBLE, at), whole=whole)

    def int32(self, value: Scalar, kind: Kind = INT) -> Scalar:
        """ToInt32 or ToUint32: cut toward zero, modulo 2**32. A NaN or an infinity gives 0."""
        at = self.flow.at
        if whole := whole_of(value):
            bounds = whole.bounds if is_within(whole.bounds, kind.limits) else kind.limits
            return replace(convert(whole, kind, at), bounds=bounds)
        value = self.flow.computed(value)
        # Beyond 2**63 a number is a multiple of 2**11, so taking off multiples of 2**32 is exact.
        turns = scalars.rounded(arithmetic("*", value, 2.0**-32, None), Rounding.ZERO, None)
        reduced = arithmetic("-", value, arithmetic("*", turns, 2.0**32, None), None)
        fits = arithmetic("<", operate(Operator.FABS, value, at=None), 2.0**63, None)
        wide = select(fits, convert(value, LONG, at), convert(reduced, LONG, None), None)
        return replace(convert(wide, kind, at), bounds=kind.limits)

    def truth(self, value: Scalar) -> Scalar:
        if value.kind is BOOLEAN:
            return value
        if value.kind is BIGINT:
            return self.of_bigints("!=", value, constant(0, BIGINT))
        if value.whole:
            return arithmetic("!=", value.whole, 0, self.flow.at)
        return operate(Operator.FLG, value, constant(0, DOUBLE), at=self.flow.at)

    def negated(self, value: Scalar) -> Scalar:
        at = self.flow.at
        if value.kind is BIGINT:
            return self.of_bigints("-", constant(0, BIGINT), value)
        result = operate(Operator.FNEG, value, at=at)
        if result.word is None and (whole := whole_of(value)):
            negative = operate(Operator.NEG, convert(whole, LONG, None), at=at)
            result.whole = replace(negative, bounds=_bounds("-", (0, 0), whole.bounds))
        return result

    def inverted(self, value: Scalar) -> Scalar:
        if value.kind is BIGINT:
            return self.of_bigints("-", constant(-1, BIGINT), value)
        return self.number(operate(Operator.NOT, self.int32(value), at=self.flow.at))

    def of_numbers(self, symbol: str, left: Scalar, right: Scalar) -> Scalar:
        at = self.flow.at
        if symbol in SHIFTS:
            value, count = self.int32(left, UINT if symbol == ">>>" else INT), self.int32(right)
            bounds = None
            if is_within(count.bounds, (0, 31)):
                bounds = _bounds(symbol[:2], value.bounds, count.bounds)
            return self.number(scalars.shifted(symbol, value, count, at), bounds)
        if symbol in ("&", "|", "^"):
            a, b = self.int32(left), self.int32(right)
            return self.number(arithmetic(symbol, a, b, at), _bounds(symbol, a.bounds, b.bounds))
        if symbol == "**":
            return self.power(left, right)
        first, second = whole_of(left), whole_of(right)
        is_known = left.word is not None and right.word is not None
        if first and second and not is_known:
            return self._of_wholes(symbol, left, right, first, second)
        if symbol == "%":
            return self.runtime.remainder(left, right, at)
        return arithmetic(symbol, left, right, at)

    def _of_wholes(self, symbol: str, left: Scalar, right: Scalar, a: Scalar, b: Scalar) -> Scalar:
        at, both = self.flow.at, hull([a, b])
        assert a.bounds and b.bounds and both
        kind = scalars.kind_for(both)
        if symbol in RELATIONS:
            return arithmetic(symbol, convert(a, kind, None), convert(b, kind, None), at)
        bounds = _bounds(symbol, a.bounds, b.bounds)
        if symbol == "%":
            if b.bounds[0] <= 0 <= b.bounds[1]:
                return self.runtime.remainder(left, right, at)
            rest = arithmetic("%", convert(a, kind, None), convert(b, kind, None), at)
            if a.kind is not LONG and a.bounds[0] >= 0 and kind is not LONG:
                return self.number(rest, bounds)
            # A remainder of zero has the dividend's sign.
            rest = self.flow.computed(replace(convert(rest, LONG, None), bounds=bounds))
            zero = arithmetic("*", left, 0, None)
            signed = select(arithmetic("==", rest, 0, None), zero, convert(rest, DOUBLE, at), None)
            return replace(signed, whole=rest)
        result = arithmetic(symbol, left, right, at)
        if symbol in _RING and is_within(bounds, _EXACT):
            assert bounds
            may_be_minus_zero = LONG in (a.kind, b.kind) or (symbol == "*" and both[0] < 0)
            kind = LONG if may_be_minus_zero else scalars.kind_for(bounds)
            whole = arithmetic(symbol, convert(a, kind, None), convert(b, kind, None), at)
            result.whole = replace(whole, bounds=bounds)
        return result

    def power(self, base: Scalar, exponent: Scalar) -> Scalar:
        count = known(exponent)
        if known(base) == 2 and count is not None and count.is_integer() and abs(count) <= 64:
            return constant(math.ldexp(1, int(count)), DOUBLE, self.flow.at)
        return self.runtime.call("Math.pow", [base, exponent], self.flow.at)

    def exact(self, *bigints: Scalar) -> Kind:
        """The 64-bit kind that holds all of these values."""
        for kind in (LONG, ULONG):
            if is_within(hull(bigints), kind.limits):
                return kind
        self.flow.refuse("this use of a BigInt that may need more than 64 bits")

    def of_bigints(self, symbol: str, left: Scalar, right: Scalar) -> Scalar:
        flow, at = self.flow, self.flow.at
        a, b = known(left), known(right)
        if (
            symbol == ">>>"
            or (symbol in ("/", "%") and b == 0)
            or (symbol == "**" and (b or 0) < 0)
        ):
            flow.stop(FaultKind.EXCEPTION, f"BigInt refuses this use of {symbol}")
        if a is not None and b is not None:
            if symbol in ("**", "<<", ">>") and abs(b) > _LONGEST_BIGINT:
                flow.refuse("so large a BigInt")
            value = _ON_INTEGERS[symbol](int(a), int(b))
            return constant(value, BOOLEAN if symbol in RELATIONS else BIGINT, at)
        bounds = _bounds(symbol, left.bounds, right.bounds)
        if symbol in ("**", "<<", ">>") and (
            symbol == "**" or not is_within(right.bounds, (0, _LONGEST_BIGINT))
        ):
            flow.refuse(f"{symbol} of BigInts with this right side")
        is_positive = left.bounds is not None and left.bounds[0] >= 0
        if symbol == "%" and is_positive and b is not None and b > 0 and int(b).bit_count() == 1:
            return self.of_bigints("&", left, constant(b - 1, BIGINT, right.expr.at))
        if symbol == "&" and any(each.bounds == (0, 0) for each in (left, right)):
            return constant(0, BIGINT, at)
        kind = LONG
        if symbol in (*RELATIONS, "/", "%", ">>"):
            kind = self.exact(left, right)
        if symbol in ("/", "%"):
            flow.stop_if(arithmetic("==", right, 0, at), FaultKind.DIVIDE, "it divides by zero")
        result = arithmetic(symbol, convert(left, kind, at), convert(right, kind, at), at)
        if symbol in RELATIONS:
            return result
        return replace(convert(result, BIGINT, at), bounds=bounds)

    def wrapped(self, value: Scalar, bits: int, *, is_signed: bool) -> Scalar:
        """`BigInt.asIntN` or `asUintN`."""
        at, low = self.flow.at, -(1 << bits - 1) if is_signed else 0
        if (number := known(value)) is not None:
            return constant((int(number) - low) % (1 << bits) + low, BIGINT, at)
        if bits < 64 and is_signed:
            value = arithmetic(">>", arithmetic("<<", value, 64 - bits, at), 64 - bits, at)
        elif bits < 64:
            value = arithmetic("&", value, (1 << bits) - 1, at)
        return replace(value, bounds=(low, low + (1 << bits) - 1))

    def to_bigint(self, value: Scalar) -> Scalar:
        flow, at = self.flow, self.flow.at
        if whole := whole_of(value):
            return bigint(whole, whole.bounds)
        value = flow.computed(value)
        fraction = arithmetic("-", value, scalars.rounded(value, Rounding.ZERO, at), at)
        flow.stop_if(arithmetic("!=", fraction, 0, at), FaultKind.EXCEPTION, "it is no integer")
        if (number := known(value)) is not None:
            return constant(int(number), BIGINT, at)
        is_large = arithmetic(">=", operate(Operator.FABS, value, at=at), 2.0**63, at)
        flow.stop_if(is_large, FaultKind.UNTRANSLATED, "so large a BigInt is not modelled")
        return bigint(convert(value, LONG, at))

    def from_bigint(self, value: Scalar) -> Scalar:
        at = self.flow.at
        if (number := known(value)) is not None:
            return constant(float(str(number)), DOUBLE, at)
        for kind in (INT, UINT):
            if is_within(value.bounds, kind.limits):
                return self.number(convert(value, kind, at), value.bounds)
        value = self.flow.computed(value)
        result = convert(convert(value, self.exact(value), at), DOUBLE, at)
        if is_within(value.bounds, _EXACT):
            result.whole = replace(convert(value, LONG, at), bounds=value.bounds)
        return result


def bigint(integer: Scalar, bounds: Bounds | None = None) -> Scalar:
    if (number := known(integer)) is not None:
        return constant(number, BIGINT, integer.expr.at)
    return replace(convert(integer, BIGINT, None), bounds=bounds or integer.kind.limits)
