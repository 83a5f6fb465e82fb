"""A port's named constants and constant tables, which are written once at the top of the file."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from samebits.ports.export.layouts import View
from samebits.ports.export.program import Variable
from samebits.ports.export.widening import Knowledge, in_sort, read, storage
from samebits.ports.symbolic.values import is_plain, lift, number
from samebits.symbolic.build import constant
from samebits.symbolic.terms import Unmodelled

LONGEST_TABLE = 1 << 16


class Constants:
    def __init__(self) -> None:
        # Each value is kept beside its name, so that its id is not used again.
        self._labels: dict[int, tuple[str, Any]] = {}
        self._tables: dict[Hashable, View] = {}
        self._scalars: dict[Hashable, Variable] = {}

    def label(self, name: str, value: Any) -> None:
        """The name to use if the value turns out to be needed as a table."""
        self._labels.setdefault(id(value), (name, value))

    def named(self, name: str, value: Any) -> Any:
        """A number as a constant of that name. Its range is one point, so it is still known."""
        self.label(name, value)
        given = lift(value)
        if given is None or given.term.sort == "bool" or not 0 < abs(value) < 1 << 63:
            return value
        term = in_sort(given, storage(given, given.kind))
        scalar = Variable(name, given.kind, term.sort, term.range, values=(term,))
        return read(self._scalars.setdefault((name, term, given.kind), scalar))

    def table(self, items: Any) -> View | None:
        """None unless the items are constant numbers, in rows of one length if nested."""
        flat, shape = [items], list[int]()
        while all(isinstance(row, list | tuple | np.ndarray | bytes | range) for row in flat):
            if len(lengths := {len(row) for row in flat}) != 1 or 0 in lengths:
                return None
            shape += lengths
            flat = [item for row in flat for item in row]
        if not is_plain(flat) or any(lift(item) is None for item in flat):
            return None
        if len(flat) > LONGEST_TABLE:
            raise Unmodelled(f"a table of more than {LONGEST_TABLE:,} numbers")
        cells = list(map(number, flat))
        key = tuple(shape), *((cell.term, cell.kind) for cell in cells)
        if key not in self._tables:
            name, types = self._labels.get(id(items), ("table",))[0].upper(), Knowledge()
            table = types.variable(None, name, cells[0], len(cells))
            for cell in cells:
                # A table's range is known exactly, so it is never widened to a round number.
                table.growths = 0
                types.absorb(table, cell)
            table.values = tuple(in_sort(cell, table.sort) for cell in cells)
            self._tables[key] = View(table, constant(0), tuple(shape))
        return self._tables[key]
