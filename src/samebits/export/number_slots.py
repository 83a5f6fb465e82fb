"""The local in which a layout keeps its numbers, which widens to hold each that may come."""

from samebits.export.choices import (
    in_sort,
)
from samebits.export.draft import Local, Whole
from samebits.ports.symbolic.numbers import EXACT_INTEGERS
from samebits.ports.symbolic.values import (
    SORTS,
    Number,
    number,
    static,
)
from samebits.symbolic import build
from samebits.symbolic.ranges import ANY_FLOAT
from samebits.symbolic.terms import FLOAT_BITS, Range, Sort, Term, word_range

BOOLEAN = Range(False, True)
INT32, UINT32 = word_range(32, signed=True), word_range(32, signed=False)
INT64, UINT64 = word_range(64, signed=True), word_range(64, signed=False)
UNBOUNDED = Range(-(1 << 256), 1 << 256)
"""Stands for any integer. Its only use is to be far beyond 64 bits."""
_EXACT_IN_BINARY32 = Range(-(1 << 24), 1 << 24)


class NumberSlot:
    """One local for a layout's numbers, whatever their Python types."""

    def __init__(self, name: str, length: int | None, is_named: bool) -> None:
        self.local = Local(name, "bool", BOOLEAN, length, is_named=is_named)
        self.integers: Range | None = None
        self._floats: Range | None = None
        self._sorts: set[Sort] = set()
        self._needs_binary64 = False
        self._growths = 0

    def absorb(self, value: Number) -> None:
        term = value.term
        self._sorts.add(term.sort)
        self._needs_binary64 |= build.as_f32(in_sort(term, "f64")) is None
        if term.sort in FLOAT_BITS:
            self._floats = term.range.join(self._floats or term.range)
        else:
            bounds = in_sort(term, "int").range
            bounds = Range(*(min(max(end, UNBOUNDED.low), UNBOUNDED.high) for end in bounds[:2]))
            self.integers = bounds.join(self.integers or bounds)
        self._update()

    def _update(self) -> None:
        if self._floats:
            self.local.sort = "f64" if self._needs_binary64 else "f32"
            self.local.range = ANY_FLOAT if self.integers else self._floats
        elif "int" in self._sorts and self.integers:
            self.local.sort, self.local.range = "int", self.integers

    def widen(self, before: Range | None) -> None:
        """After a round of a loop: jump ahead, so that a counter settles in a few rounds."""
        self._floats = self._floats and ANY_FLOAT
        if before and self.integers and before != self.integers:
            self._growths += 1
            outer = self._bracket([INT32, UINT32] if self._growths == 1 else [])
            low = outer.low if self.integers.low < before.low else before.low
            self.integers = Range(
                low, outer.high if self.integers.high > before.high else before.high
            )
        self._update()

    def generalise(self) -> None:
        """A helper's code should not depend on which numbers it happens to be called with."""
        self._floats = self._floats and ANY_FLOAT
        if self.integers:
            outer = self._bracket([INT32, UINT32, INT64, UINT64])
            self.integers = Range(0 if self.integers.low >= 0 else outer.low, outer.high)
        self._update()

    def _bracket(self, candidates: list[Range]) -> Range:
        bounds = self.integers or UNBOUNDED
        return next((each for each in candidates if bounds.within(*each[:2])), UNBOUNDED)

    def stored(self, value: Number) -> Term:
        if isinstance(value.term.detail, Whole) and self.local.sort in FLOAT_BITS:
            return in_sort(value.term.detail.value, self.local.sort)
        source = (value.term.args[0] if value.term.op == "convert" else value.term).detail
        if isinstance(source, Local) and source.name == self.local.name:
            # After `total = 0`, a wider total starts from 0 itself, and takes over the name.
            start = source.definition
            if start and source.sort != self.local.sort and is_plain_read(start):
                return in_sort(in_sort(start, value.term.sort), self.local.sort)
        if value.term.sort == "int" and self.local.sort != "int":
            value = number(static(value))
        return in_sort(value.term, self.local.sort)

    def read(self, kind: type, term: Term) -> Number:
        sort = SORTS[kind]
        if sort == "bool" and term.sort != "bool":
            return Number(build.compare_with("ne", term, 0), kind)
        if sort == "int" and term.sort != "int":
            is_small = self.integers and self.integers.within(*_EXACT_IN_BINARY32[:2])
            bounds = _EXACT_IN_BINARY32 if is_small else EXACT_INTEGERS
            return Number(build.variable(Whole(term), "int", bounds), kind)
        return Number(build.convert(term, sort), kind)


def is_plain_read(term: Term) -> bool:
    return term.is_constant or isinstance(term.detail, Local)
