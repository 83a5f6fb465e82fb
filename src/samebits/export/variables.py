"""Gives values the user's names, and keeps lists of numbers in arrays.

Terms never change, so none of this is needed for the result to be right: it is what makes the code
read like its source. An array is a value as well. A store makes a new array from the old one, and
`coalescing` makes them one again wherever the old one is not read afterwards.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np

from samebits.export.builder import Builder
from samebits.export.choices import alternatives, as_number, is_numeric, merge
from samebits.export.draft import Cells, Item, Local, SetItem, slice_of
from samebits.export.heap import Heap, put, slots_of
from samebits.export.layouts import Layout, Role, Setting, holder_of
from samebits.ports.symbolic.values import Number, Vector, is_plain, static
from samebits.symbolic import build
from samebits.symbolic.terms import Term, Unmodelled

_LONGEST_CHAIN = 64
"""Of conditional expressions, to choose among things that no array can hold."""
_SHORTEST_ARRAY = 2


def _leaf(value: object) -> object:
    """What a number is read from, if it is not computed."""
    *_, last = alternatives(value)
    if not isinstance(last, Number):
        return None
    return (last.term.args[0] if last.term.op == "convert" else last.term).detail


def is_in_array(items: object) -> bool:
    """Whether a list's items are those of an array, in order."""
    if not isinstance(items, list) or len(items) < _SHORTEST_ARRAY:
        return False
    first = _leaf(items[0])
    if not isinstance(first, Item) or first.array.length != len(items):
        return False
    wanted = (Item(first.array, build.constant(at)) for at in range(len(items)))
    pairs = zip(items, wanted, strict=True)
    return all(is_numeric(item) and _leaf(item) == place for item, place in pairs)


class Variables:
    def __init__(self, builder: Builder, heap: Heap) -> None:
        self._builder, self._heap = builder, heap
        # Each value is kept beside its name, so that its id is not used again.
        self._labels: dict[int, tuple[str, object]] = {}

    def label(self, name: str, value: object) -> None:
        """The name to use if the value turns out to be needed as a table."""
        self._labels.setdefault(id(value), (name, value))

    def constant(self, name: str, value: object) -> object:
        """A number as a constant of that name. Its range is one point, so it is still known."""
        self.label(name, value)
        given = as_number(value)
        if given is None or given.term.sort == "bool" or not 0 < abs(given.term.detail) < 1 << 64:
            return value
        layout = self._layout(name, [value])
        ((like, terms),) = layout.cells(value).items()
        return layout.load({like: self._builder.constant(like, terms).terms()})

    def named(self, name: str, value: object) -> object:
        """The same value, read from locals of that name."""
        self.label(name, value)
        holder = holder_of(value.store if isinstance(value, Vector) else value)
        if holder is not None and self._heap.owns(holder):
            self._name_contents(name, holder)
        # A subclass of Number knows something that a local could not keep.
        is_special = isinstance(value, Number) and type(value) is not Number
        if holder is not None or is_special or isinstance(value, bool | np.bool_):
            return value
        layout = self._layout(name, [value])
        cells = layout.cells(value)
        self._builder.hand_over(layout, cells)
        for local, (term,) in cells.items():
            local.definition = term
        return layout.load()

    def settled(self, name: str, value: object) -> object:
        """As `named`, unless it takes no work to compute."""
        is_cheap = as_number(value) is not None and isinstance(_leaf(value), Local)
        return value if is_cheap or is_plain(value) else self.named(name, value)

    def settled_number(self, name: str, value: object) -> object:
        return self.settled(name, value) if is_numeric(value) else value

    def _name_contents(self, name: str, holder: list[object] | dict[object, object]) -> None:
        self._heap.names[id(holder)] = name
        for slot, value in slots_of(holder).items():
            leaf = _leaf(value)
            local = leaf.array if isinstance(leaf, Item) else leaf
            if isinstance(local, Local) and not local.is_named:
                local.name, local.is_named = name if local.length else f"{name}_{slot}", True
        if is_plain(holder) or is_in_array(holder):
            return
        if isinstance(holder, list) and len(holder) >= _SHORTEST_ARRAY and self._is_even(holder):
            self._move_to_array(holder, self._layout(name, holder, len(holder)))
            return
        for slot, value in slots_of(holder).items():
            if is_numeric(value):
                put(holder, slot, self.settled(f"{name}_{slot}", value))

    @staticmethod
    def _is_even(items: list[object]) -> bool:
        """Whether they are numbers of one type, so that an array of them needs no flags."""
        numbers = [as_number(item) for item in items]
        kinds = {None if each is None else each.kind for each in numbers}
        return len(kinds) == 1 and None not in kinds

    def _layout(self, name: str, values: Sequence[object], length: int | None = None) -> Layout:
        layout = Layout(Setting(self._heap, Role.NAME), name, length)
        for value in values:
            layout.absorb(value)
        return layout

    def _move_to_array(self, items: list[object], layout: Layout) -> None:
        self._builder.hand_over(layout, layout.item_cells(items))
        items[:] = layout.load_items()

    def name_of(self, holder: object) -> str:
        return self._heap.names.get(id(holder)) or self._labels.get(id(holder), ("items",))[0]

    def store(self, items: list[object], position: Term, value: object) -> None:
        """`items[position] = value`, for a position that is within the list."""
        name = self.name_of(items)
        self._heap.before_store(items)
        if position.is_constant and not (is_numeric(value) and is_in_array(items)):
            items[position.detail] = self.settled(f"{name}_{position.detail}", value)
        elif is_numeric(value) and all(map(is_numeric, items)):
            layout = self._layout(name, [*items, value], len(items))
            self._move_to_array(items, layout)
            cells = layout.cells(value)
            for array, (term,) in cells.items():
                self._builder.emit(SetItem(array, position, term))
            self._builder.note_inexact(layout, cells)
        else:
            for at, old in enumerate(self._chain(items)):
                items[at] = merge(build.compare_with("eq", position, at), value, old)

    def select(self, items: Sequence[object], position: Term) -> object:
        """`items[position]`, for a position that depends on the inputs."""
        flat, shape = self._flattened(items)
        if not flat:
            *earlier, chosen = self._chain(items)
            for at, item in reversed(list(enumerate(earlier))):
                chosen = merge(build.compare_with("eq", position, at), item, chosen)
            return chosen
        layout = self._layout(self.name_of(items), flat, len(flat))
        cells = layout.item_cells(flat)
        self._builder.note_inexact(layout, cells)
        starts = {local: self._start(local, terms) for local, terms in cells.items()}
        size = prod(shape[1:])
        offset = build.apply("mul", position, build.constant(size))
        row: Cells = {}
        for local, (array, start) in starts.items():
            first = build.apply("add", start, offset)
            places = (build.apply("add", first, build.constant(at)) for at in range(size))
            row[local] = tuple(map(array.item, places))
        return _shaped_like(items[0], layout.load_items(row))

    def _start(self, like: Local, terms: tuple[Term, ...]) -> Item:
        first = slice_of(terms)
        return first or Item(self._builder.array_of(replace(like), terms), build.constant(0))

    def _flattened(self, items: Sequence[object]) -> tuple[list[object], list[int]]:
        """Nothing, unless the items are numbers or equal rows of them that cannot change."""
        flat, shape = list(items), [len(items)]
        while all(isinstance(row, list | tuple | np.ndarray) for row in flat):
            rows = [row for row in flat if isinstance(row, list | tuple | np.ndarray)]
            forms = {(type(row), len(row)) for row in rows}
            if len(forms) != 1 or not len(rows[0]) or any(map(self._heap.owns, rows)):
                return [], []
            shape.append(len(rows[0]))
            flat = [item for row in rows for item in row]
        known = [static(item) for item in flat]
        return (
            (known if is_plain(known) else flat, shape) if all(map(is_numeric, flat)) else ([], [])
        )

    @staticmethod
    def _chain(items: Sequence[object]) -> list[object]:
        if len(items) > _LONGEST_CHAIN:
            raise Unmodelled(f"an index into over {_LONGEST_CHAIN} things that are not numbers")
        return list(items)


def _shaped_like(example: object, numbers: list[object]) -> object:
    if not isinstance(example, list | tuple | np.ndarray):
        return numbers[0]
    size = len(numbers) // len(example)
    items = [
        _shaped_like(example[0], numbers[at : at + size]) for at in range(0, len(numbers), size)
    ]
    if isinstance(example, tuple):
        return tuple.__new__(type(example), items)
    is_vector = isinstance(example, np.ndarray) and example.ndim == 1
    if isinstance(example, np.ndarray) and not is_vector:
        raise Unmodelled("an index that depends on the inputs, into an array of three dimensions")
    return (
        Vector(items, range(len(items)), example.dtype.type)
        if isinstance(example, np.ndarray)
        else items
    )
