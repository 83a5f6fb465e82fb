"""Where paths part and meet: branches, forward jumps, and the heads of loops.

Each path is translated on the heap as it was where the path began. Where paths meet, every slot
(a variable, field or item) that differs between them gets a layout, each path ends by storing its
value there, and the code that follows reads that. This is SSA form, with its phis as copies.

A loop's head is such a meeting, but the paths that come back to it are only known once the body
has been translated. So the body is translated again, and its steps thrown away, until a round
neither changes a new slot nor widens a layout.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NoReturn

from samebits.export.builder import Builder, Ended
from samebits.export.choices import alternatives, is_numeric, merge, require_known
from samebits.export.draft import (
    Cells,
    IfElse,
    Label,
    Labelled,
    Leave,
    Limit,
    LoopCounter,
    Remark,
    Repeat,
    Steps,
)
from samebits.export.heap import Heap, HeapState, Holder, put, slots_of
from samebits.export.layouts import Layout, Role, Setting, holder_of
from samebits.export.variables import is_in_array
from samebits.ports.symbolic.values import UNBOUND, Number, Thunk, Vector
from samebits.symbolic import build
from samebits.symbolic.terms import Term, Unmodelled

_MOST_TRIALS = 40
"""A change moves through one more variable in each trial, and few loops have longer chains."""
_ALL_ITEMS = object()


@dataclass(eq=False)
class Edge:
    """The end of a path, to which the stores for the place that it goes to are added later."""

    label: Label
    block: Steps
    state: HeapState
    value: object
    place: str


@dataclass
class _Slots:
    """The slots that differ between the paths that meet at one place."""

    heap: Heap
    layouts: dict[tuple[int, object], tuple[Holder, Layout]] = field(default_factory=dict)

    def compare(
        self, a: HeapState, b: HeapState, setting: Callable[[int, object], Setting]
    ) -> None:
        for key in a.contents.keys() & b.contents.keys():
            if a.contents[key] is not b.contents[key]:
                self._compare(*a.contents[key], b.contents[key][1], setting)

    def _compare(
        self, holder: Holder, a: Holder, b: Holder, setting: Callable[[int, object], Setting]
    ) -> None:
        key, ours, theirs = id(holder), slots_of(a), slots_of(b)
        is_scope, name = key in self.heap.scopes, self.heap.names.get(key, "item")
        if not is_scope and list(ours) != list(theirs):
            raise Unmodelled("a list, dict or object changes its size inside a branch or a loop")
        changed = [
            slot
            for slot in ours | theirs
            if not _same(ours.get(slot, UNBOUND), theirs.get(slot, UNBOUND))
        ]
        if changed and (is_in_array(a) or is_in_array(b)) and all(map(is_numeric, [*a, *b])):
            if (key, _ALL_ITEMS) not in self.layouts:
                self.layouts = {at: each for at, each in self.layouts.items() if at[0] != key}
                items = Layout(setting(key, _ALL_ITEMS), name, len(holder))
                self.layouts[key, _ALL_ITEMS] = holder, items
            return
        for slot in changed:
            if (key, slot) not in self.layouts:
                layout = Layout(setting(key, slot), str(slot) if is_scope else f"{name}_{slot}")
                self.layouts[key, slot] = holder, layout

    def _present(self) -> Iterator[tuple[Layout, list[object]]]:
        """Each layout, with the values that it has to take on the current path."""
        for (_, slot), (holder, layout) in self.layouts.items():
            if not self.heap.owns(holder):
                continue
            if slot is _ALL_ITEMS:
                # An item that is no number has a layout of its own, which is loaded after this.
                yield layout, [item if is_numeric(item) else False for item in holder]
            else:
                yield layout, [slots_of(holder).get(slot, UNBOUND)]

    def absorb(self) -> None:
        for layout, values in self._present():
            for value in values:
                layout.absorb(value)

    def store(self, builder: Builder, more: Cells) -> None:
        cells = dict(more)
        for layout, values in self._present():
            own = layout.item_cells(values) if layout.length else layout.cells(values[0])
            builder.note_inexact(layout, own)
            cells |= own
        builder.assign(cells)

    def load(self) -> None:
        for (_, slot), (holder, layout) in self.layouts.items():
            if slot is _ALL_ITEMS and isinstance(holder, list):
                holder[:] = layout.load_items()
            else:
                put(holder, slot, layout.load())

    def signature(self) -> Hashable:
        pairs = self.layouts.items()
        return tuple((at, layout.signature(), layout.origins()) for at, (_, layout) in pairs)


def _same(a: object, b: object) -> bool:
    if isinstance(a, Number) and isinstance(b, Number):
        return a.term is b.term and a.kind is b.kind
    return a is b


class ControlFlow:
    def __init__(self, builder: Builder, heap: Heap) -> None:
        self._builder, self._heap = builder, heap
        self._edges: list[Edge] = []

    def _edge(self, label: Label, value: object) -> Edge:
        return Edge(label, self._builder.block, self._heap.save(), value, self._builder.place)

    def leave(self, label: Label, value: object = None) -> NoReturn:
        self._edges.append(self._edge(label, value))
        raise Ended

    def end_path(self) -> NoReturn:
        raise Ended

    def edges_to(self, label: Label) -> list[Edge]:
        """They are handed out once."""
        edges = [edge for edge in self._edges if edge.label is label]
        self._edges = [edge for edge in self._edges if edge.label is not label]
        return edges

    @contextmanager
    def at(self, edge: Edge) -> Iterator[None]:
        """Carry on at the end of a path."""
        self._heap.restore(edge.state)
        with self._builder.writing(edge.block):
            self._builder.place = edge.place
            yield

    def undo_point(self) -> Callable[[], None]:
        """A function that forgets all that is translated from here on."""
        block, size = self._builder.block, len(self._builder.block)
        state, edges = self._heap.save(), list(self._edges)

        def undo() -> None:
            del block[size:]
            self._heap.restore(state)
            self._edges = list(edges)

        return undo

    def branch(self, condition: Term, then: Thunk, otherwise: Thunk) -> object:
        require_known(condition)
        if (known := self._heap.known(condition)) is not None:
            return then() if known else otherwise()
        before, label, literals = self._heap.save(), Label(), (condition, build.negate(condition))
        edges: list[Edge] = []
        blocks: list[Steps] = [[], []]
        for block, literal, arm in zip(blocks, literals, (then, otherwise), strict=True):
            self._heap.restore(before)
            self._heap.assume(literal)
            with self._builder.writing(block):
                edges.append(self._edge(label, arm()))
        steps = (step for block in blocks for step in block)
        if len(edges) == 2 and all(isinstance(step, Limit | Remark) for step in steps):
            slots = _Slots(self._heap)
            slots.compare(edges[0].state, edges[1].state, lambda *_: Setting(self._heap, Role.JOIN))
            if not slots.layouts:
                for block, literal in zip(blocks, literals, strict=True):
                    self._hoist(block, literal)
                self._heap.restore(_union(edges))
                return merge(condition, edges[0].value, edges[1].value)
        self._builder.emit(IfElse(condition, *blocks))
        return self._join(edges, before)

    def _hoist(self, block: Steps, condition: Term) -> None:
        for step in block:
            if isinstance(step, Limit):
                self._builder.emit(replace(step, condition=build.all_of(condition, step.condition)))

    def region(self, work: Callable[[Label], object], name: str = "result") -> object:
        """Do work that may jump to its own end, and give the value that arrives there."""
        label, before = Label(), self._heap.save()
        with self._builder.writing([]) as body:
            self.leave(label, work(label))
        edges = self.edges_to(label)
        if len(edges) == 1 and edges[0].block is body:
            # The block itself goes on, so no other edge can have ended in it.
            self._builder.block += body
            self._heap.restore(edges[0].state)
            return edges[0].value
        self._builder.emit(Labelled(label, body))
        try:
            return self._join(edges, before, name)
        finally:
            for edge in edges:
                edge.block.append(Leave(label))

    def _join(self, edges: list[Edge], before: HeapState, name: str = "chosen") -> object:
        if not edges:
            raise Ended
        if len(edges) == 1:
            self._heap.restore(edges[0].state)
            return edges[0].value

        def setting(values: list[object]) -> Setting:
            # A choice among containers that were there before is exact, and so better than a copy.
            flat = (each for value in values for each in alternatives(value))
            holders = (holder_of(each.store if isinstance(each, Vector) else each) for each in flat)
            are_old = all(each is None or id(each) in before.contents for each in holders)
            return Setting(self._heap, Role.NAME if are_old else Role.JOIN)

        def slot_setting(key: int, slot: object) -> Setting:
            copies = (e.state.contents[key][1] for e in edges if key in e.state.contents)
            return setting([slots_of(copy).get(slot) for copy in copies])

        slots, joined = _Slots(self._heap), _union(edges)
        result = Layout(setting([edge.value for edge in edges]), name, is_named=False)
        # Twice, since moving a list to an array drops what was found out about its single items.
        for edge in (*edges, *edges):
            slots.compare(joined, edge.state, slot_setting)
        for edge in edges:
            self._heap.restore(edge.state)
            slots.absorb()
            result.absorb(edge.value)
        for edge in edges:
            with self.at(edge):
                cells = result.cells(edge.value)
                self._builder.note_inexact(result, cells)
                slots.store(self._builder, cells)
        self._heap.restore(joined)
        slots.load()
        return result.load()

    def repeat(
        self, one_round: Callable[[Label], object], counter: LoopCounter | None = None
    ) -> None:
        """A loop. The heap is left as it is at the loop's head, which is where a count runs out."""
        entry, label, slots = self._heap.save(), Label(), _Slots(self._heap)
        setting = Setting(self._heap, Role.LOOP, self._heap.new_origin())
        undo = self.undo_point()
        for trial in range(_MOST_TRIALS):
            slots.store(self._builder, {})
            slots.load()
            head, signature = self._heap.save(), slots.signature()
            layouts = [layout for _, layout in slots.layouts.values()]
            ranges = {each: r for layout in layouts for each, r in layout.integer_ranges().items()}
            with self._builder.writing([]) as body:
                self.leave(label, one_round(label) and None)
            edges = self.edges_to(label)
            carried = HeapState({key: head.contents[key] for key in entry.contents}, entry.facts)
            for edge in edges:
                slots.compare(carried, edge.state, lambda *_: setting)
            for state in (entry, *(edge.state for edge in edges)):
                self._heap.restore(state)
                slots.absorb()
            for _, layout in slots.layouts.values():
                layout.widen(ranges)
            # The second trial also shows up an iterator that the first has used.
            if trial and slots.signature() == signature:
                break
            undo()
        else:
            raise Unmodelled("the types of this loop's variables do not settle")
        for edge in edges:
            with self.at(edge):
                slots.store(self._builder, {})
                self._builder.emit(Leave(label))
        self._builder.emit(Repeat(body, label, counter))
        self._heap.restore(head)

    def attempt(self, first: Callable[[], object], second: Callable[[], object]) -> object:
        """Translate in the first way, or else in the second. If both fail, the first says why."""
        undo = self.undo_point()
        try:
            return first()
        except Unmodelled as error:
            undo()
            with suppress(Unmodelled):
                return second()
            raise error from None


def _union(edges: list[Edge]) -> HeapState:
    contents = {key: each for edge in edges[::-1] for key, each in edge.state.contents.items()}
    return HeapState(contents, frozenset.intersection(*(edge.state.facts for edge in edges)))
