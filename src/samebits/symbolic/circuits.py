"""Unbounded integers as fixed-width words: the part that the solver and native code share.

Each integer term is computed in two's complement, either wide enough for its whole range or, where
its users look only at low bits, in just those bits.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from samebits.symbolic.terms import FLOAT_BITS, Term, signed_width, subterms

FRACTION_BITS = {"f32": 23, "f64": 52}
_LOW_BITS_SUFFICE = ("add", "sub", "mul", "neg", "and", "or", "xor", "ite")
_COUNT_BITS = 16

Wire = Any


def _widths(ordered: Sequence[Term], roots: Sequence[Term]) -> dict[Term, int]:
    widths = {root: signed_width(root.range) for root in roots if root.sort == "int"}
    for term in reversed(ordered):
        for position, arg in enumerate(term.args):
            if arg.sort != "int":
                continue
            needed = signed_width(arg.range)
            if term.op in _LOW_BITS_SUFFICE or (term.op, position) == ("shl", 0):
                needed = min(needed, widths[term])
            elif term.op == "wrap":
                needed = min(needed, widths[term], term.detail[0])
            elif term.op == "from_bits":
                needed = min(needed, FLOAT_BITS[term.sort])
            widths[arg] = max(widths.get(arg, 1), needed)
    return widths


class Circuit(ABC):
    """Takes normalised terms."""

    def __init__(self) -> None:
        self.wires: dict[Term, Wire] = {}
        self._built: dict[tuple[Term, int], Wire] = {}

    @abstractmethod
    def word(self, value: int, width: int) -> Wire: ...

    @abstractmethod
    def width(self, wire: Wire) -> int: ...

    @abstractmethod
    def fit(self, wire: Wire, width: int, *, signed: bool = True) -> Wire:
        """Truncate, or extend."""

    @abstractmethod
    def operate(self, op: str, a: Wire, b: Wire) -> Wire:
        """On words of one width: add, sub, mul, and, or, xor, shl, shr, quot or rem, all signed."""

    @abstractmethod
    def test(self, op: str, a: Wire, b: Wire) -> Wire:
        """On words of one width: eq, lt or le, signed."""

    @abstractmethod
    def select(self, condition: Wire, a: Wire, b: Wire) -> Wire: ...

    @abstractmethod
    def float_word(self, wire: Wire) -> Wire: ...

    @abstractmethod
    def other(self, term: Term, args: Sequence[Wire]) -> Wire:
        """Variables, logic, `bits`, and everything that gives or compares floats."""

    def is_opaque(self, term: Term) -> bool:
        """Whether `other` takes this integer operation too."""
        return False

    def build(self, *roots: Term) -> list[Wire]:
        ordered = subterms(roots)
        widths = _widths(ordered, roots)
        for term in ordered:
            key = term, widths.get(term, 0)
            if key not in self._built:
                self._built[key] = self._wire(term, key[1], [self.wires[arg] for arg in term.args])
            self.wires[term] = self._built[key]
        return [self.wires[root] for root in roots]

    def _wire(self, term: Term, width: int, args: Sequence[Wire]) -> Wire:
        if term.sort == "int":
            return self.fit(self._integer(term, width, args), width)
        if term.op == "ite":
            return self.select(*args)
        if term.sort == "bool" and term.args and term.args[0].sort == "int":
            return self.test(term.op, *self._aligned(args))
        return self.other(term, args)

    def _aligned(self, wires: Sequence[Wire], spare: int = 0) -> list[Wire]:
        width = max(map(self.width, wires)) + spare
        return [self.fit(wire, width) for wire in wires]

    def _integer(self, term: Term, width: int, args: Sequence[Wire]) -> Wire:
        match term.op:
            case "const":
                return self.word(term.detail, width)
            case _ if term.op in ("var", "bits") or self.is_opaque(term):
                return self.other(term, args)
            case "ite":
                return self.select(args[0], self.fit(args[1], width), self.fit(args[2], width))
            case "neg":
                return self._negative(self.fit(args[0], width))
            case "wrap":
                bits, signed = term.detail
                return self.fit(self.fit(args[0], min(bits, width)), width, signed=signed)
            case "abs":
                (value,) = self._aligned(args, 1)
                is_negative = self.test("lt", value, self.word(0, self.width(value)))
                return self.select(is_negative, self._negative(value), value)
            case "min" | "max":
                a, b = self._aligned(args)
                return self.select(self.test("lt", a, b), *((a, b) if term.op == "min" else (b, a)))
            case "shl":
                return self._shifted("shl", self.fit(args[0], width), args[1])
            case "shr":
                return self._shifted("shr", *args)
            case "quot" | "rem":
                return self._divided(term.op, *self._aligned(args, 1))
            case "to_int":
                return self._truncated(self.float_word(args[0]), term.args[0].sort, width)
        return self.operate(term.op, self.fit(args[0], width), self.fit(args[1], width))

    def _negative(self, value: Wire) -> Wire:
        return self.operate("sub", self.word(0, self.width(value)), value)

    def _shifted(self, op: str, value: Wire, count: Wire) -> Wire:
        """By a count that is not negative, however large."""
        width = max(self.width(value), _COUNT_BITS)
        value, count = self.fit(value, width), self.fit(count, width)
        last = self.word(width - 1, width)
        fits = self.test("le", count, last)
        shifted = self.operate(op, value, self.select(fits, count, last))
        return shifted if op == "shr" else self.select(fits, shifted, self.word(0, width))

    def _divided(self, op: str, a: Wire, b: Wire) -> Wire:
        zero, one = (self.word(value, self.width(a)) for value in (0, 1))
        by_zero = self.test("eq", b, zero)
        return self.select(by_zero, zero, self.operate(op, a, self.select(by_zero, one, b)))

    def _truncated(self, word: Wire, sort: str, width: int) -> Wire:
        bits, fraction = self.width(word), FRACTION_BITS[sort]
        top = (1 << bits - fraction - 1) - 1

        def field(op: str, wire: Wire, value: int) -> Wire:
            return self.operate(op, wire, self.word(value, bits))

        exponent = field("and", field("shr", word, fraction), top)
        significand = field("or", field("and", word, (1 << fraction) - 1), 1 << fraction)
        places = field("sub", exponent, top // 2 + fraction)
        zero = self.word(0, bits)
        size = self.select(
            self.test("lt", places, zero),
            self.fit(self._shifted("shr", significand, self._negative(places)), width),
            self.fit(self._shifted("shl", self.fit(significand, width), places), width),
        )
        value = self.select(self.test("lt", word, zero), self._negative(size), size)
        return self.select(
            self.test("eq", exponent, self.word(top, bits)), self.word(0, width), value
        )
