"""Where a translated port keeps its values: variables, arrays and constant tables."""

import ast
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import Any

import numpy as np

from samebits.ports.export import layouts
from samebits.ports.export.constants import Constants
from samebits.ports.export.layouts import Maybe, View, is_array, map_leaves, paired
from samebits.ports.export.program import Assign, Block, For, Item, Store, Variable, parts_of
from samebits.ports.export.widening import Knowledge, common_kind, in_sort, read, storage
from samebits.ports.symbolic import numbers
from samebits.ports.symbolic.statements import Statements
from samebits.ports.symbolic.values import (
    SORTS,
    Closure,
    Number,
    Record,
    Scope,
    Vector,
    is_plain,
    lift,
    number,
    static,
    value_of,
)
from samebits.symbolic import build
from samebits.symbolic.build import apply, constant
from samebits.symbolic.terms import Range, Term, Unmodelled

LONGEST_UNROLLED = 8


class Ended(Exception):
    """The block that is being translated goes no further."""


class Again(Exception):
    """Something was learnt that makes the rest of this pass pointless."""


@dataclass
class Binding:
    key: Hashable
    block: Block
    layout: Any
    """The value's shape, with the variables that hold it. None if it needs no variables."""


def whole(array: Variable) -> View:
    return View(array, constant(0), (array.length or 0,))


class Storage(Statements):
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self.block: Block = []
        self.function_key: Hashable = None
        self.statement: ast.AST | None = None
        self.bindings: dict[tuple[Scope, str], Binding] = {}
        self._uses: Counter[Hashable] = Counter()
        self._constants = Constants()
        self._births: dict[int, tuple[Any, Block]] = {}
        self._holders: dict[int, tuple[Any, Hashable]] = {}
        self._shared: set[Variable] = set()
        self._changed: set[Variable] = set()

    def fresh_key(self, name: str) -> Hashable:
        """The same in every pass for the same place in the source."""
        site = self.function_key, self.statement, name
        self._uses[site] += 1
        return site, self._uses[site]

    @contextmanager
    def nested(self) -> Iterator[Block]:
        outer, statement, self.block = self.block, self.statement, []
        try:
            with suppress(Ended):
                yield self.block
        finally:
            self.block, self.statement = outer, statement

    def require_no_aliasing(self) -> None:
        """Records are copied when they are assigned, which is right only if neither changes."""
        for variable in self._shared & self._changed:
            raise Unmodelled(f"{variable.name} is changed while it has a second name")

    def outer(self, name: str, value: Any) -> Any:
        return self._constants.named(name, value)

    def layout(self, key: Hashable, name: str, value: Any, *, copy_arrays: bool = False) -> Any:
        def place(path: str, leaf: Any) -> Any:
            if isinstance(leaf, View) and not (copy_arrays or self._is_row(leaf)):
                return leaf
            if is_array(leaf):
                first = number(self.subscript(leaf, 0))
                return self.knowledge.variable((key, path), path, first, self.length(leaf))
            given = lift(leaf)
            return leaf if given is None else self.knowledge.variable((key, path), path, given)

        return map_leaves(value, place, name)

    @staticmethod
    def _is_row(view: View) -> bool:
        return len(view.shape) == 1 and not view.offset.is_constant

    def contents(self, layout: Any) -> Any:
        def load(_: str, leaf: Any) -> Any:
            if not isinstance(leaf, Variable):
                return leaf
            return whole(leaf) if leaf.length else read(leaf)

        return map_leaves(layout, load)

    def put(self, layout: Any, value: Any) -> None:
        """All of the value is read before any of it is stored."""
        if isinstance(layout, Maybe) and not isinstance(value, Maybe):
            self.put(layout.present, value is not None)
            if value is None:
                return
            layout = layout.value
        pairs = list(paired(layout, value))
        scalars = []
        for target, part in pairs:
            if not isinstance(target, Variable):
                if not _same_static(target, part):
                    raise layouts.changes_shape(target, part)
            elif target.length:
                self._fill(target, part)
            elif lift(part) is None:
                raise layouts.changes_shape(target, part)
            else:
                scalars.append((target, number(part)))
        values = self.before_stores([part for _, part in scalars], [[t] for t, _ in scalars])
        for (target, _), part in zip(scalars, values, strict=True):
            if (term := self.knowledge.absorb(target, part)).detail is not target:
                self.block.append(Assign(target, term))

    def before_stores(
        self, values: Sequence[Any], targets: Sequence[Sequence[Variable]]
    ) -> list[Any]:
        """The values, with a temporary for each that reads what an earlier one is stored in."""
        safe, stored = [], set[Variable]()
        for value, variables in zip(values, targets, strict=True):
            terms = [leaf.term for leaf in layouts.leaves(value) if isinstance(leaf, Number)]
            safe.append(self.keep(value) if stored.intersection(parts_of(*terms)) else value)
            stored.update(variables)
        return safe

    def keep(self, value: Any) -> Any:
        if is_plain(value):
            return value
        layout = self.layout(self.fresh_key("kept"), "kept", value)
        self.put(layout, value)
        return self.contents(layout)

    def _fill(self, array: Variable, source: Any) -> None:
        if not is_array(source) or self.length(source) != array.length:
            raise Unmodelled(f"the list {array.name} does not keep one length")
        if isinstance(source, View):
            if source.array is not array:
                with self.counting("i", 0, array.length, 1) as at:
                    self._store(array, at.term, self.subscript(source, at))
        elif (step := _common_step(source)) is not None:
            with self.counting("i", 0, array.length, 1) as at:
                item = (
                    self.binary("add", source[0], self.binary("mul", at, step))
                    if step
                    else source[0]
                )
                self._store(array, at.term, item)
        else:
            for position, item in enumerate(self.before_stores(source, [[array]] * len(source))):
                self._store(array, constant(position), item)

    def mark_written(self, array: Variable) -> None:
        if array.values:
            raise Unmodelled("the port changes something that outlives the call")
        self.knowledge.grew |= not array.written
        array.written = True

    def _store(self, array: Variable, position: Term, value: Any) -> None:
        self.mark_written(array)
        self.block.append(Store(array, position, self.knowledge.absorb(array, number(value))))

    @contextmanager
    def counting(self, name: str, start: Any, stop: Any, step: int) -> Iterator[Number]:
        first, last = (numbers.integer(number(end)) for end in (start, stop))
        if step > 0:
            bounds = Range(first.range.low, max(first.range.low, last.range.high - 1))
        else:
            bounds = Range(min(first.range.high, last.range.low + 1), first.range.high)
        counter = Variable(name, int, "int", bounds)
        with self.nested() as body:
            yield read(counter)
        self.block.append(For(counter, first, last, step, body))

    def store_name(self, name: str, value: Any, scope: Scope) -> None:
        scope = scope.home_of(name) or scope
        old = self.bindings.get((scope, name)) if name in scope.names else None
        if isinstance(value, Record):
            self._note_copy(value)
        if old is None or (
            value is not scope.names[name]
            and old.block is self.block
            and not self._fits(old.layout, value)
        ):
            self.bind(name, value, scope, self.fresh_key(name))
        elif old.layout is not None and (value is not None or isinstance(old.layout, Maybe)):
            if value is not scope.names[name]:
                self._changed.update(v for v in layouts.leaves(old.layout) if _is_array_variable(v))
                self.put(old.layout, value)
        elif not _same_static(scope.names[name], value):
            self._start_again("optional" if value is None else "varies", old.key, name)

    def _start_again(self, fact: str, key: Hashable, name: str) -> None:
        if self.knowledge.knows(fact, key):
            raise Unmodelled(f"{name} is given values that no one type can hold")
        self.knowledge.learn(fact, key)
        raise Again

    def _note_copy(self, record: Record) -> None:
        if id(record) in self._holders:
            self._shared.update(filter(None, map(variable_of, layouts.leaves(record))))

    def bind(self, name: str, value: Any, scope: Scope, key: Hashable) -> None:
        varies, layout = self.knowledge.knows("varies", key), None
        if (
            varies
            or lift(value) is not None
            or isinstance(value, Record | Vector)
            or (layouts.depends_on_variables(value) and not isinstance(value, Closure))
        ):
            layout = self.layout(key, name, value, copy_arrays=varies)
            if self.knowledge.knows("optional", key):
                layout = Maybe(self.layout((key, "present"), f"has_{name}", True), layout)
            self.put(layout, value)
            is_copy = id(value) in self._holders
            value = self.contents(layout)
            if is_copy:
                self._shared.update(v for v in layouts.leaves(layout) if isinstance(v, Variable))
        elif isinstance(value, View) and not isinstance(self.statement, ast.For):
            self._shared.add(value.array)
        for part in (value, *layouts.leaves(value)):
            if isinstance(part, list | dict | Record):
                self._holders.setdefault(id(part), (part, key))
        self._constants.label(name, value)
        self.bindings[scope, name] = Binding(key, self.block, layout)
        scope.names[name] = value

    def adopt(self, name: str, layout: Any, scope: Scope) -> None:
        """Bind a parameter. Its records are copies, and its arrays are the caller's."""
        self.bindings[scope, name] = Binding((self.function_key, name), self.block, layout)
        self._shared.update(
            leaf
            for leaf in layouts.leaves(layout)
            if isinstance(leaf, Variable) and (leaf.length or layouts.parts(layout))
        )

    def _fits(self, layout: Any, value: Any) -> bool:
        """Whether a name that is assigned again can keep its variable without widening it."""
        given = lift(value)
        if not isinstance(layout, Variable) or layout.length or given is None:
            return False
        return given.kind is layout.kind and storage(given, given.kind) == layout.sort

    def own(self, container: Any) -> Any:
        self._births[id(container)] = container, self.block
        return container

    def change(self, container: Any) -> None:
        if id(container) not in self._births:
            raise Unmodelled("the port changes something that outlives the call")
        if self._births[id(container)][1] is not self.block:
            raise Unmodelled("a list or dict changes its size inside a branch or a loop")

    def store_attribute(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner, Record) and id(owner.fields) not in self._births:
            self._store_field(owner.fields, name, value)
        else:
            super().store_attribute(owner, name, value)

    def _store_field(self, fields: dict[Any, Any], name: Any, value: Any) -> None:
        layout = map_leaves(fields[name], lambda _, leaf: variable_of(leaf) or leaf)
        self._changed.update(leaf for leaf in layouts.leaves(layout) if isinstance(leaf, Variable))
        self.put(layout, value)

    def store_item(self, container: Any, index: Any, value: Any) -> None:
        if isinstance(container, View):
            self._store(container.array, self.position(index, container.shape[0]), value)
        elif (
            isinstance(container, dict)
            and id(container) not in self._births
            and id(container) in self._holders
            and not is_plain(container)
        ):
            self._store_field(container, static(index), value)
        elif isinstance(container, dict) and static(index) not in container:
            self.change(container)
            container[static(index)] = self.keep(value)
        elif id(container) in self._births and id(container) in self._holders:
            self._start_again("varies", self._holders[id(container)][1], "a list")
        else:
            raise Unmodelled("the port changes something that outlives the call")

    def length(self, value: Any) -> int:
        return value.shape[0] if isinstance(value, View) else super().length(value)

    def iterate(self, value: Any) -> Iterator[Any]:
        if isinstance(value, View):
            return (self.subscript(value, at) for at in range(value.shape[0]))
        return super().iterate(value)

    def subscript(self, container: Any, index: Any) -> Any:
        if not isinstance(container, View):
            return super().subscript(container, index)
        if isinstance(index, slice):
            return self.own(list(self.iterate(container))[index])
        return self._element(container, self.position(static(index), container.shape[0]))

    def _element(self, view: View, position: Term) -> Any:
        inner = view.shape[1:]
        offset = apply("add", view.offset, apply("mul", position, constant(prod(inner))))
        return (
            View(view.array, offset, inner) if inner else read(view.array, Item(view.array, offset))
        )

    def select(self, items: Sequence[Any], index: Term) -> Any:
        if (table := self._constants.table(items)) is not None:
            return self._element(table, index)
        chosen = items[-1]
        for at in reversed(range(len(items) - 1)):
            chosen = self.merge(build.compare_with("eq", index, at), items[at], chosen)
        return chosen

    def as_array(self, items: Any) -> View | None:
        """For a loop: the sequence as an array, if it is one or is a constant table."""
        if isinstance(items, View):
            return items
        if not isinstance(items, list | tuple | np.ndarray) or len(items) < 2:
            return None
        rows_may_change = any(isinstance(row, list) and id(row) in self._births for row in items)
        return None if rows_may_change else self._constants.table(items)

    def merge(self, condition: Term, a: Any, b: Any) -> Any:
        """A conditional expression, or one for each part."""
        x, y = lift(a), lift(b)
        if x is not None and y is not None:
            kind = common_kind(x.kind, y.kind)
            return value_of(
                build.choose(condition, in_sort(x, SORTS[kind]), in_sort(y, SORTS[kind])), kind
            )
        if _same_static(a, b):
            return a
        if is_array(a) and is_array(b):
            pairs = zip(self.iterate(a), self.iterate(b), strict=True)
            return self.own([self.merge(condition, *pair) for pair in pairs])
        if layouts.parts(a) is None:
            raise layouts.changes_shape(a, b)
        merged = (self.merge(condition, *pair) for pair in paired(a, b))
        return map_leaves(a, lambda *_: next(merged))


def variable_of(value: Any) -> Variable | None:
    """The variable that a value was read from, or that holds the item."""
    if isinstance(value, View):
        return value.array
    if not isinstance(value, Number):
        return None
    detail = (value.term.args[0] if value.term.op == "convert" else value.term).detail
    return (
        detail.array
        if isinstance(detail, Item)
        else detail
        if isinstance(detail, Variable)
        else None
    )


def _is_array_variable(leaf: Any) -> bool:
    return isinstance(leaf, Variable) and bool(leaf.length)


def _same_static(a: Any, b: Any) -> bool:
    if isinstance(a, View) and isinstance(b, View):
        return a.array is b.array and a.offset is b.offset
    return a is b or (isinstance(a, str) and isinstance(b, str) and a == b)


def _common_step(items: list[Any]) -> int | None:
    """Of a long list of constants that a loop can write: equal ones, or evenly spaced integers."""
    if len(items) <= LONGEST_UNROLLED or not is_plain(items):
        return None
    if len(set(map(repr, items))) == 1:
        return 0
    steps = {b - a for a, b in pairwise(items)}
    return steps.pop() if len(steps) == 1 and {type(item) for item in items} == {int} else None
