"""Terms: exact expressions over truth values, unbounded integers and the two float widths.

Equal terms are one object, so `is` compares them. Build them with `build`, which simplifies.

| operation | meaning |
| --- | --- |
| const, var | `detail` is the value, or the name |
| not, all, any, ite | logic, and choice |
| eq, lt, le | comparison as IEEE 754 has it: false with a NaN, and -0 equals 0 |
| same | the same word, or both NaN |
| add, sub, mul, neg, abs | exact for integers, rounded to nearest even for floats |
| min, max | Python's: the first operand, unless the second is strictly beyond it |
| floordiv, mod | Python's; an integer divisor of zero gives 0 |
| quot, rem | C's integer division; a divisor of zero gives 0 |
| and, or, xor, shl, shr | on two's complement of unbounded width; counts are clamped |
| wrap | the low bits; `detail` is (bits, signed) |
| div, sqrt, fma, copysign, floor, ceil, trunc, rint | IEEE 754 |
| convert | to the term's float sort, with one rounding |
| to_int | toward zero; 0 for NaN and the infinities |
| bits, from_bits | a float's word, unsigned, and back. There is one NaN, so its word is unknown |
| call | a library function, in `detail`, of which only a few facts are known |
| opaque | a `WordFunction`, in `detail`, of which nothing is known |
"""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from samebits.ir.types import Type

Sort = Literal["bool", "int", "f32", "f64"]
FLOAT_BITS: dict[Sort, int] = {"f32": 32, "f64": 64}
Scalar = float
"""The value of a term: a bool, an int or a float."""
LARGEST_SHIFT = 256
"""A circuit is as wide as its largest value, so a left shift must have a bound."""


class Unmodelled(Exception):
    """Something that terms cannot express. It is never guessed at."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.what = what
        self.place: str | None = None

    def __str__(self) -> str:
        return f"{self.place}: {self.what}" if self.place else self.what


class Range(NamedTuple):
    """Bounds on a value, both included. A bound of zero covers both of its signs."""

    low: Any
    high: Any
    nan: bool = False

    def within(self, low: float, high: float) -> bool:
        return bool(low <= self.low and self.high <= high and not self.nan)

    def holds(self, value: Scalar) -> bool:
        return bool(self.low <= value <= self.high or (self.nan and value != value))

    def join(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high), self.nan or other.nan)


class WordFunction(NamedTuple):
    """An operation that can be computed, but that the solver knows only at the points it tried."""

    name: str
    function: Callable[..., int]
    operands: tuple[Type, ...]
    result: Type
    commutes: bool = False
    is_odd: bool = False
    """Whether negating any one operand negates the result."""


class Term:
    __slots__ = ("__weakref__", "args", "detail", "op", "range", "serial", "sort")

    def __init__(
        self, op: str, sort: Sort, args: tuple["Term", ...], detail: Any, bounds: Range, serial: int
    ) -> None:
        self.op = op
        self.sort = sort
        self.args = args
        self.detail = detail
        self.range = bounds
        self.serial = serial
        """Rises with the time of making, so a term's is above those of its operands."""

    @property
    def is_constant(self) -> bool:
        return self.op == "const"

    @property
    def function_name(self) -> str | None:
        """Of an operation that a proof leaves uninterpreted."""
        if self.op == "call":
            return str(self.detail.__name__)
        return self.detail.name if self.op == "opaque" else None

    def __repr__(self) -> str:
        return f"<{self.sort} {self.op if self.args else self.detail} #{self.serial}>"


def subterms(roots: Iterable[Term]) -> list[Term]:
    """Every term under the roots, each once and after its operands."""
    found = set(roots)
    pending = list(found)
    while pending:
        for operand in pending.pop().args:
            if operand not in found:
                found.add(operand)
                pending.append(operand)
    return sorted(found, key=lambda term: term.serial)


def signed_width(bounds: Range) -> int:
    """The bits of two's complement that hold every integer of the range."""
    return 1 + max(int(~end if end < 0 else end).bit_length() for end in bounds[:2])


def word_range(bits: int, signed: bool) -> Range:
    return Range(-(1 << bits - 1), (1 << bits - 1) - 1) if signed else Range(0, (1 << bits) - 1)
