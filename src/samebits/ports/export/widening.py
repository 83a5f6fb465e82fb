"""Giving each variable one static type that holds all that is stored in it.

Types only widen. Whenever one does, or something else is learnt, the port is translated again.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np

from samebits.ports.export.program import Variable
from samebits.ports.symbolic import numbers
from samebits.ports.symbolic.values import NUMPY_INTEGERS, SORTS, Number, kind_range
from samebits.symbolic import build
from samebits.symbolic.ranges import ANY_FLOAT
from samebits.symbolic.terms import Range, Sort, Term, word_range

INT32, INT64 = word_range(32, signed=True), word_range(64, signed=True)
_PYTHON_KINDS = (bool, np.bool_, int, float)
_GROWTHS_BEFORE_WIDENING = 3
_LOWS = (0, INT32.low, INT64.low)
_HIGHS = (0xFF, INT32.high, 0xFFFF_FFFF, INT64.high)


def common_kind(a: Any, b: Any) -> Any:
    """The type for a value that is sometimes one and sometimes the other."""
    if a in _PYTHON_KINDS and b in _PYTHON_KINDS:
        return max(a, b, key=_PYTHON_KINDS.index)
    return a if a is b else type(a(1) + b(1))


def in_sort(value: Number, sort: Sort) -> Term:
    if value.term.sort == sort:
        return value.term
    if value.term.sort == "bool":
        return build.choose(value.term, build.constant(1, sort), build.constant(0, sort))
    return build.convert(value.term, sort)


def read(variable: Variable, detail: Any = None) -> Number:
    term = variable.term(detail)
    return Number(build.convert(term, SORTS[variable.kind]), variable.kind)


def storage(value: Number, kind: Any) -> Sort:
    if SORTS[kind] == "f64" and build.as_f32(in_sort(value, "f64")):
        return "f32"
    return SORTS[kind]


class Knowledge:
    """What one pass of translation hands to the next."""

    def __init__(self) -> None:
        self.grew = False
        self.mixed: dict[str, None] = {}
        """The variables that hold a NumPy float32 on one path and a wider float on another."""
        self._variables: dict[Hashable, Variable] = {}
        self._facts: set[Hashable] = set()

    def learn(self, *fact: Hashable) -> None:
        self.grew |= fact not in self._facts
        self._facts.add(fact)

    def knows(self, *fact: Hashable) -> bool:
        return fact in self._facts

    def variable(
        self, key: Hashable, name: str, first: Number, length: int | None = None
    ) -> Variable:
        if (key, length) not in self._variables:
            sort = storage(first, first.kind)
            self._variables[key, length] = Variable(
                name, first.kind, sort, _range(first, sort), length
            )
        return self._variables[key, length]

    def absorb(self, variable: Variable, value: Number) -> Term:
        """Widen the variable to hold the value, and give the value as the variable stores it."""
        kind = common_kind(variable.kind, value.kind)
        sort = storage(value, kind)
        if SORTS[kind] == "f64":
            sort = max(sort, storage(read(variable), kind))
        if (
            {SORTS[variable.kind], SORTS[value.kind]} == {"f32", "f64"}
            and not value.term.is_constant
            and SORTS[value.kind] == "f64"
        ):
            self.mixed[variable.name] = None
        bounds = _range(value, sort)
        if sort == "int":
            bounds = self._grown(variable, bounds.join(_range(read(variable), sort)), kind)
        if (kind, sort, bounds) != (variable.kind, variable.sort, variable.range):
            variable.kind, variable.sort, variable.range = kind, sort, bounds
            self.grew = True
        return in_sort(value, sort)

    def _grown(self, variable: Variable, bounds: Range, kind: Any) -> Range:
        old = variable.range
        if bounds == old:
            return bounds
        variable.growths += 1
        if variable.growths <= _GROWTHS_BEFORE_WIDENING:
            return bounds
        if kind in NUMPY_INTEGERS:
            return _within_64_bits(kind_range(kind)).join(bounds)
        low = next(end for end in _LOWS if end <= bounds.low) if bounds.low < old.low else old.low
        high = next(end for end in _HIGHS if end >= bounds.high)
        return Range(low, high if bounds.high > old.high else old.high)


def _range(value: Number, sort: Sort) -> Range:
    if sort == "int":
        return _within_64_bits(numbers.integer(value).range)
    return Range(False, True) if sort == "bool" else ANY_FLOAT


def _within_64_bits(bounds: Range) -> Range:
    """What may overflow may wrap, and so be anything."""
    return bounds if bounds.within(*INT64[:2]) else INT64
