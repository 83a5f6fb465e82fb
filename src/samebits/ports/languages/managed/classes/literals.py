"""The literals that Java and C# spell alike."""

import math
from fractions import Fraction

from samebits.ir.expressions import Span
from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.scalars import constant
from samebits.ports.languages.managed.values import CHAR, Kind


def literal(value: float, kind: Kind, at: Span | None) -> tree.Literal:
    scalar = constant(value, kind, at)
    scalar.is_constant = True
    return tree.Literal(at, scalar)


def character(spelling: str, at: Span | None) -> tree.Node:
    if len(spelling) != len("'a'"):
        return tree.Refused(at, "an escaped character")
    return literal(ord(spelling[1]), CHAR, at)


def exact_float(value: Fraction, kind: Kind) -> float:
    """The nearest number of the kind. Going through binary64 would round a binary32 twice."""
    form = kind.type.form
    if not value:
        return 0.0
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= 1 if value < Fraction(2) ** exponent else 0
    if exponent > form.bias:
        return math.inf
    unit = max(exponent, 1 - form.bias) - (form.precision - 1)
    return round(value / Fraction(2) ** unit) * 2.0**unit
