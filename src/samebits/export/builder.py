"""Appends steps to the block that is being written, and keeps the constants of the whole file."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from samebits.export.draft import (
    Cells,
    CopyArray,
    FillArray,
    Limit,
    Local,
    SetLocal,
    Step,
    Steps,
    locals_in,
    slice_of,
)
from samebits.export.layouts import Layout
from samebits.symbolic import build
from samebits.symbolic.terms import Term, Unmodelled

LONGEST_TABLE = 1 << 16


class Ended(Exception):
    """The path that is being translated goes no further."""


class Refused(Exception):
    """Unlike `Unmodelled`, no other way of translating is tried after this."""


class Builder:
    def __init__(self) -> None:
        self.block: Steps = []
        self.place = ""
        self._constants: dict[Hashable, Local] = {}

    def emit(self, step: Step) -> None:
        step.place = step.place or self.place
        self.block.append(step)

    @contextmanager
    def writing(self, block: Steps) -> Iterator[Steps]:
        """Write into another block. A path that ends in it ends nothing outside."""
        outer, place, self.block = self.block, self.place, block
        try:
            with suppress(Ended):
                yield block
        finally:
            self.block, self.place = outer, place

    def constant(self, like: Local, values: tuple[Term, ...]) -> Local:
        """A named constant, or a table. Equal tables are written once."""
        if len(values) > LONGEST_TABLE:
            raise Unmodelled(f"a table of more than {LONGEST_TABLE:,} numbers")
        key = values if like.length else (like.name, values)
        return self._constants.setdefault(key, replace(like, values=values))

    def assign(self, cells: Cells) -> None:
        """Store to all the locals as if at once."""
        stored: set[Local] = set()
        safe: Cells = {}
        for local, terms in cells.items():
            if terms == local.terms():
                continue
            # Item by item, an array would overwrite what it is filled from.
            earlier = stored | {local} if local.length else stored
            if earlier.intersection(locals_in(list(terms))):
                spare = replace(local, name=f"next_{local.name}", is_named=False)
                self._store(spare, terms)
                terms = spare.terms()
            safe[local] = terms
            stored.add(local)
        for local, terms in safe.items():
            self._store(local, terms)

    def hand_over(self, layout: Layout, cells: Cells) -> None:
        self.assign(cells)
        self.note_inexact(layout, cells)

    def note_inexact(self, layout: Layout, cells: Cells) -> None:
        for local, terms in cells.items():
            if local.name in layout.inexact_integers() and local.sort == "f64":
                sizes = (build.apply("abs", term) for term in terms)
                large = build.any_of(*(build.compare_with("ge", size, 2**53) for size in sizes))
                self.limit(large, f"an integer beyond 2 ** 53 in {local.name}, which is a float")

    def limit(self, condition: Term, what: str) -> None:
        if condition is not build.FALSE:
            self.emit(Limit(condition, what))

    def _store(self, local: Local, terms: tuple[Term, ...]) -> None:
        if local.length is None:
            self.emit(SetLocal(local, terms[0]))
        elif source := whole_array(terms):
            self.emit(CopyArray(local, source))
        else:
            self.emit(FillArray(local, terms))

    def array_of(self, like: Local, terms: tuple[Term, ...]) -> Local:
        """An array that holds these terms, and that nothing may store to."""
        if source := whole_array(terms):
            return source
        if all(term.is_constant for term in terms):
            return self.constant(replace(like, name=like.name.upper()), terms)
        array = replace(like, is_named=False)
        self._store(array, terms)
        return array


def whole_array(terms: tuple[Term, ...]) -> Local | None:
    first = slice_of(terms)
    is_whole = first and first.position is build.constant(0) and first.array.length == len(terms)
    return first.array if first and is_whole else None
