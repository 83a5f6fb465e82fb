"""The operators, promotions and casts of Java's and C#'s number types."""

from dataclasses import replace

from samebits.ir.operators import Operator
from samebits.ir.statements import FaultKind
from samebits.ports.languages.managed import scalars
from samebits.ports.languages.managed.classes.declarations import Runtime
from samebits.ports.languages.managed.flow import Flow
from samebits.ports.languages.managed.runtime_math import RuntimeMath
from samebits.ports.languages.managed.scalars import (
    ARITHMETIC,
    RELATIONS,
    SHIFTS,
    arithmetic,
    constant,
    convert,
    is_within,
    known,
    operate,
)
from samebits.ports.languages.managed.values import (
    BOOLEAN,
    CHAR,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    UINT,
    ULONG,
    Kind,
    Scalar,
)

_PROMOTIONS = (INT, UINT, LONG, ULONG, FLOAT, DOUBLE)
"""An operator works in the first of these to which both operands convert implicitly."""


def widens(source: Kind, target: Kind) -> bool:
    """Whether every value of one type converts to the other without a cast."""
    if source is target:
        return True
    if BOOLEAN in (source, target) or source.underlying or target.underlying or target is CHAR:
        return False
    if target.type.is_float:
        return source is not DOUBLE
    return not source.type.is_float and is_within(source.limits, target.limits)


def holds_constant(target: Kind, value: Scalar) -> bool:
    """Whether the value is an integer constant that fits the type, which then needs no cast."""
    if not value.is_constant or not target.type.is_integer or target.underlying:
        return False
    number = int(known(value) or 0) if value.kind.type.is_integer else 0
    is_candidate = value.kind is INT or (value.kind, target) == (LONG, ULONG)
    return is_candidate and is_within((number, number), target.limits)


def varying(value: Scalar) -> Scalar:
    """As a variable holds it, which is no constant expression."""
    return replace(value, is_constant=False, unrounded=None) if value.is_constant else value


def _from(result: Scalar, *operands: Scalar) -> Scalar:
    is_constant = all(each.is_constant for each in operands)
    return result if result.is_constant == is_constant else replace(result, is_constant=is_constant)


class Operators:
    def __init__(self, flow: Flow, math: RuntimeMath, runtime: Runtime) -> None:
        self.flow, self.math, self.runtime = flow, math, runtime
        self.is_java = runtime is Runtime.JAVA

    def converts(self, value: Scalar, target: Kind) -> bool:
        """Without a cast, as an argument or an operand does."""
        is_narrowed = not self.is_java and target is not CHAR and holds_constant(target, value)
        return is_narrowed or widens(value.kind, target)

    def promotion(self, *values: Scalar) -> Kind:
        for kind in _PROMOTIONS:
            if all(self.converts(each, kind) for each in values):
                return kind
        self.flow.refuse("an operator on these types")

    def cast(self, value: Scalar, kind: Kind) -> Scalar:
        flow, at, source = self.flow, self.flow.at, value.kind
        if source is kind:
            return value
        if BOOLEAN in (source, kind):
            flow.refuse("a conversion between a truth value and a number")
        operand = self._as_folded(value)
        if source.type.is_float and not kind.type.is_float:
            if self.is_java:
                return _from(
                    convert(convert(operand, LONG if kind is LONG else INT, at), kind, at), value
                )
            operand = flow.computed(operand)
            flow.stop_if(_is_outside(operand, kind), FaultKind.UNDEFINED, _UNSPECIFIED)
        elif (
            source.type is ULONG.type
            and not source.is_signed
            and kind is FLOAT
            and not value.is_constant
        ):
            # Mono rounds twice, as .NET did before version 9.
            direct, operand = convert(operand, FLOAT, None), convert(operand, DOUBLE, at)
            if self.runtime is Runtime.DOTNET:
                differs = arithmetic("!=", direct, convert(operand, FLOAT, None), None)
                flow.stop_if(differs, FaultKind.UNTRANSLATED, _ROUNDED_TWICE)
        return _from(convert(operand, kind, at), value)

    def _as_folded(self, value: Scalar) -> Scalar:
        """A constant as the compiler holds it."""
        if not value.is_constant or value.unrounded is None:
            return value
        return constant(value.unrounded, DOUBLE, value.expr.at)

    def unary(self, symbol: str, value: Scalar) -> Scalar:
        at, kind = self.flow.at, value.kind
        if (symbol == "!" and kind is BOOLEAN) or (symbol == "~" and kind.underlying):
            return _from(scalars.negation(value, at), value)
        if symbol not in ("+", "-", "~"):
            self.flow.refuse(f"the operator {symbol}")
        if symbol == "-" and kind in (UINT, ULONG):
            if value.is_constant and value.word == kind.type.sign_bit:
                self.flow.refuse(
                    "minus this unsigned constant, whose type depends on its spelling,"
                )
            wide = self.cast(value, LONG)
        else:
            wide = self.cast(value, self.promotion(varying(value)))
        if symbol == "+":
            return wide
        negate = Operator.FNEG if wide.kind.type.is_float else Operator.NEG
        return _from(operate(negate if symbol == "-" else Operator.NOT, wide, at=at), value)

    def binary(self, symbol: str, left: Scalar, right: Scalar) -> Scalar:
        at = self.flow.at
        if symbol not in ARITHMETIC:
            self.flow.refuse(f"the operator {symbol}")
        if left.kind is right.kind is BOOLEAN:
            return _from(arithmetic(symbol, left, right, at), left, right)
        if left.kind.underlying or right.kind.underlying:
            return self._of_enums(symbol, left, right)
        if symbol in SHIFTS:
            value = self.cast(left, self.promotion(varying(left)))
            return _from(scalars.shifted(symbol, value, right, at), left, right)
        kind = self.promotion(left, right)
        a, b = self.cast(left, kind), self.cast(right, kind)
        if kind is FLOAT and self.runtime is Runtime.MONO and a.is_constant and b.is_constant:
            return self._folded_by_mono(symbol, a, b)
        if self.runtime is Runtime.MONO and kind.type.is_float and a.is_constant != b.is_constant:
            # Its compiler drops the addition of a constant zero, which would turn -0 into 0.
            if symbol in ("+", "-") and b.is_constant and known(b) == 0:
                return a
            if symbol == "+" and a.is_constant and known(a) == 0:
                return b
        return _from(self._in_one_kind(symbol, a, b), left, right)

    def _in_one_kind(self, symbol: str, a: Scalar, b: Scalar) -> Scalar:
        flow, at, kind = self.flow, self.flow.at, a.kind
        if kind.type.is_float:
            return self.math.remainder(a, b, at) if symbol == "%" else arithmetic(symbol, a, b, at)
        if symbol in ("/", "%"):
            b = flow.computed(b)
            flow.stop_if(arithmetic("==", b, 0, None), FaultKind.DIVIDE, "it divides by zero")
            if not self.is_java and kind.is_signed and known(b) in (None, -1):
                a = flow.computed(a)
                is_least = arithmetic("==", a, kind.limits[0], None)
                overflows = arithmetic("&", is_least, arithmetic("==", b, -1, None), None)
                flow.stop_if(overflows, FaultKind.DIVIDE, "the quotient overflows")
        return arithmetic(symbol, a, b, at)

    def _folded_by_mono(self, symbol: str, a: Scalar, b: Scalar) -> Scalar:
        """Its compiler works out `float` constants in binary64, and rounds only the last result.

        So `(int)(0.7f * 10f)` is 6 there, and 7 if either number is in a variable.
        """
        plain = self._in_one_kind(symbol, a, b)
        wide = self._in_one_kind(
            symbol, *(convert(self._as_folded(e), DOUBLE, None) for e in (a, b))
        )
        if symbol in RELATIONS:
            return _from(wide, a, b)
        narrow = convert(wide, FLOAT, self.flow.at)
        result = plain if plain.word == narrow.word else scalars.folded(narrow)
        unrounded = None if known(narrow) == known(wide) else known(wide)
        return replace(result, is_constant=True, unrounded=unrounded)

    def _of_enums(self, symbol: str, left: Scalar, right: Scalar) -> Scalar:
        enum = left.kind if left.kind.underlying else right.kind
        a, b = (self.cast(each, each.kind.underlying or each.kind) for each in (left, right))
        result = self.binary(symbol, a, b)
        if symbol in RELATIONS:
            return result
        assert enum.underlying
        is_difference = symbol == "-" and left.kind is right.kind
        return self.cast(result, enum.underlying if is_difference else enum)

    def as_arm(self, value: Scalar, a: Scalar, b: Scalar) -> Scalar:
        """One of the two, in the type of `condition ? a : b`."""
        kind = self._common_kind(a, b)
        result = self.cast(value := self.flow.computed(value), kind)
        if self.is_java and kind is FLOAT and value.kind in (INT, LONG):
            # Where the result goes on to be a double, javac skips the rounding to float.
            differs = arithmetic(
                "!=", convert(value, DOUBLE, None), convert(result, DOUBLE, None), None
            )
            self.flow.stop_if(differs, FaultKind.UNTRANSLATED, _SKIPPED_ROUNDING)
        return result

    def _common_kind(self, a: Scalar, b: Scalar) -> Kind:
        if a.kind is b.kind:
            return a.kind
        orders = ((a, b), (b, a))
        by_constant = [x.kind for x, y in orders if holds_constant(x.kind, y)]
        by_type = [x.kind for x, y in orders if widens(y.kind, x.kind)]
        found = [*by_constant, *by_type] if self.is_java else [*by_type, *by_constant]
        return found[0] if found else self.promotion(a, b)


_SKIPPED_ROUNDING = "a choice between a float and an integer that no float holds is not modelled"
_ROUNDED_TWICE = "a ulong that .NET's versions round to different floats is not modelled"
_UNSPECIFIED = "C# leaves open what a float gives as an integer type that cannot hold it"


def _is_outside(value: Scalar, kind: Kind) -> Scalar:
    wide = convert(value, DOUBLE, None)
    low, high = kind.limits
    # Binary64 cannot tell the least `long` from the number below it.
    is_above = arithmetic(">=" if low == LONG.limits[0] else ">", wide, low - 1, None)
    is_inside = arithmetic("&", is_above, arithmetic("<", wide, high + 1, None), None)
    return scalars.negation(is_inside, None)
