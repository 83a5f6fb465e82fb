"""How a Python value is spread over locals.

A layout is made for each place where values are handed on: a variable, the meeting of two paths,
the head of a loop, a helper's parameters or its result. It first `absorb`s every value that can
come there, widening as it goes. `cells` then gives what to store for one of them, and `load` gives
the value that the locals stand for. Values of different shapes (a number or None, say) are
alternatives, told apart by flags. Whatever is not a number or a container needs no local.
"""

import ast
import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from types import MethodType

from samebits.export.choices import (
    as_number,
    is_numeric,
    pick,
    reason_unknown,
    unknown,
)
from samebits.export.draft import Cells, Local
from samebits.export.heap import Heap, Holder
from samebits.export.number_slots import BOOLEAN, NumberSlot, is_plain_read
from samebits.ports.symbolic.numbers import EXACT_INTEGERS
from samebits.ports.symbolic.values import (
    UNBOUND,
    Choice,
    Closure,
    Record,
    Scope,
    Vector,
    describe,
    is_plain,
    number,
)
from samebits.symbolic import build
from samebits.symbolic.terms import FLOAT_BITS, Range, Term

_LONGEST_SPREAD = 16
"""A longer tuple of constants is a table, and is not taken apart."""
_MOST_ALTERNATIVES = 12
"""A loop that makes a new string or enum flag in each round would never settle."""


class Role(Enum):
    NAME = auto()
    """Containers keep their identity. In the other roles they are copied."""
    JOIN = auto()
    LOOP = auto()
    ARGUMENT = auto()
    RESULT = auto()


@dataclass
class Setting:
    """What all the layouts of one place share."""

    heap: Heap
    role: Role
    opened: float = math.inf
    """For a loop: the origins from this one on are of containers that its body made."""
    _stand_ins: dict[int, int] = field(default_factory=dict)

    def origin(self, origin: int, stand_in: int) -> int:
        """What an earlier round made is not what this round makes, so it gets its own origin."""
        self._stand_ins[stand_in] = stand_in
        return origin if origin < self.opened else self._stand_ins.setdefault(origin, stand_in)


@dataclass(eq=False)
class _Compound:
    example: object
    children: dict[object, "Layout"]
    stand_in: int
    origins: frozenset[int] = frozenset()


@dataclass(eq=False)
class _Array:
    """A list of numbers."""

    element: "Layout"
    stand_in: int
    origins: frozenset[int] = frozenset()


@dataclass(eq=False)
class _Static:
    value: object


class Layout:
    def __init__(
        self, setting: Setting, name: str, length: int | None = None, *, is_named: bool = True
    ) -> None:
        """With a `length`, it describes each item of an array, and its locals are arrays."""
        self.setting, self.name, self.length, self.is_named = setting, name, length, is_named
        self.refusal: str | None = None
        self._numbers = NumberSlot(name, length, is_named)
        self._parts: dict[Hashable, type | _Compound | _Array | _Static] = {}
        self._flags: dict[Hashable, Local] = {}

    def _key(self, value: object) -> Hashable:
        role = self.setting.role
        given = as_number(value)
        if given is not None and not (role is Role.ARGUMENT and isinstance(value, bool)):
            return given.kind  # type: ignore[no-any-return]
        children = self._children(value)
        if children is None and isinstance(value, Closure) and is_constant(value):
            return ("static", _outline(value))
        if children is None:
            return ("static", repr(value) if type(value) in (str, range) else id(value))
        if isinstance(value, list) and value and all(map(is_numeric, value)):
            return ("array", len(value))
        return ("compound", _outline(value), tuple(children))

    def _children(self, value: object) -> dict[object, object] | None:
        role, holder = self.setting.role, holder_of(value)
        if isinstance(value, tuple):
            is_table = is_plain(value) and (role is Role.NAME or len(value) > _LONGEST_SPREAD)
            names = getattr(value, "_fields", range(len(value)))
            return None if is_table else dict(zip(names, value, strict=True))
        if role is Role.NAME or (not self.setting.heap.owns(holder) and is_constant(value)):
            return None
        match value:
            case Vector():
                return {"": value.store}
            case Closure() if role is Role.ARGUMENT:
                return _captured(value)
            case partial() if role is Role.ARGUMENT:
                return dict([("", value.func), *enumerate(value.args), *value.keywords.items()])
            case MethodType() if role is Role.ARGUMENT:
                return {"": value.__self__}
        if holder is None:
            return None
        return holder if isinstance(holder, dict) else dict(enumerate(holder))

    def absorb(self, value: object) -> None:
        if isinstance(value, Choice):
            self.refusal = self.refusal or reason_unknown(value.condition)
            self.absorb(value.then)
            self.absorb(value.otherwise)
            return
        key = self._key(value)
        if key not in self._parts and not self.refusal:
            self._add(key, value)
        if self.refusal:
            return
        part = self._parts[key]
        if isinstance(part, _Compound | _Array) and (holder := holder_of(value)) is not None:
            origins = self.setting.heap.origins(holder)
            part.origins |= {self.setting.origin(each, part.stand_in) for each in origins}
        if isinstance(part, type):
            self._numbers.absorb(number(value))
        elif isinstance(part, _Array):
            assert isinstance(value, list)
            for item in value:
                part.element.absorb(item)
        elif isinstance(part, _Compound):
            for name, child in (self._children(value) or {}).items():
                part.children[name].absorb(child)

    def _add(self, key: Hashable, value: object) -> None:
        setting, children = self.setting, self._children(value)
        stays_valid = setting.role in (Role.NAME, Role.JOIN) or is_constant(value)
        if len(self._parts) == _MOST_ALTERNATIVES:
            self.refusal = f"{self.name} is given values that no one type can hold"
        elif isinstance(key, type):
            self._parts[key] = key
        elif children is None and stays_valid:
            self._parts[key] = _Static(value)
        elif children is None:
            self.refusal = f"{describe(value)} in {self.name} is kept from one round to the next"
        elif key == ("array", len(children)):
            element = Layout(setting, self.name, len(children), is_named=self.is_named)
            self._parts[key] = _Array(element, setting.heap.new_origin())
        else:
            names = {each: "_".join(filter(None, (self.name, str(each)))) for each in children}
            layouts = {each: Layout(setting, names[each], is_named=self.is_named) for each in names}
            self._parts[key] = _Compound(value, layouts, setting.heap.new_origin())
        what = _flag_word(key, value)
        self._flags[key] = Local(f"{self.name}_is_{what}", "bool", BOOLEAN, self.length)

    def _inner(self) -> Iterator["Layout"]:
        for part in self._parts.values():
            if isinstance(part, _Array):
                yield part.element
            elif isinstance(part, _Compound):
                yield from part.children.values()

    def tree(self) -> Iterator["Layout"]:
        yield self
        for inner in () if self.refusal else self._inner():
            yield from inner.tree()

    def _order(self) -> list[Hashable]:
        """Floats come last, since the last alternative needs no flag and no conversion."""
        return sorted(self._parts, key=lambda key: (isinstance(key, type), key is float))

    def flags(self) -> list[Local]:
        live = (each for each in self.tree() if not each.refusal)
        return [each._flags[key] for each in live for key in each._order()[:-1]]

    def locals(self) -> list[Local]:
        live = (each for each in self.tree() if not each.refusal)
        holding = (each for each in live if any(isinstance(key, type) for key in each._parts))
        return [*(each._numbers.local for each in holding), *self.flags()]

    def origins(self) -> frozenset[int]:
        parts = (part for each in self.tree() for part in each._parts.values())
        return frozenset().union(*(p.origins for p in parts if isinstance(p, _Compound | _Array)))

    def signature(self) -> Hashable:
        """Equal for layouts that hold the same values in the same way."""
        shapes = ((each.refusal, *each._parts) for each in self.tree())
        return *shapes, *((each.sort, each.range) for each in self.locals())

    def integer_ranges(self) -> dict["Layout", Range | None]:
        return {each: each._numbers.integers for each in self.tree()}

    def widen(self, before: dict["Layout", Range | None]) -> None:
        for each in self.tree():
            each._numbers.widen(before.get(each))

    def generalise(self) -> None:
        for each in self.tree():
            each._numbers.generalise()

    def inexact_integers(self) -> list[str]:
        """The names of locals that are floats, and are also given integers that may not fit."""
        stores = (each._numbers for each in self.tree() if not each.refusal)
        return [
            each.local.name
            for each in stores
            if each.local.sort in FLOAT_BITS
            and each.integers
            and not each.integers.within(*EXACT_INTEGERS[:2])
        ]

    def cells(self, value: object) -> Cells:
        """What to store for a value that has been absorbed. Locals that it leaves out get zero."""
        given = self._cells(value)
        count = 1 if self.length else None
        return {
            each: given.get(each) or (build.constant(0, each.sort),) * (count or each.length or 1)
            for each in self.locals()
        }

    def item_cells(self, items: list[object]) -> Cells:
        """For the layout of an array's items: what to store for all of them."""
        rows = [self.cells(item) for item in items]
        return {each: tuple(row[each][0] for row in rows) for each in self.locals()}

    def _cells(self, value: object) -> Cells:
        if self.refusal:
            return {}
        if isinstance(value, Choice):
            return _chosen(value.condition, self._cells(value.then), self._cells(value.otherwise))
        key = self._key(value)
        cells: Cells = {
            flag: (build.constant(each == key, "bool"),) for each, flag in self._flags.items()
        }
        part = self._parts[key]
        if isinstance(part, type):
            cells[self._numbers.local] = (self._numbers.stored(number(value)),)
        elif isinstance(part, _Array):
            assert isinstance(value, list)
            cells |= part.element.item_cells(value)
        elif isinstance(part, _Compound):
            for name, child in (self._children(value) or {}).items():
                cells |= part.children[name]._cells(child)
        return cells

    def lists(self, value: object) -> Iterator[tuple["Layout", list[object]]]:
        """The lists of numbers in a value, each with the layout of its items."""
        part = None if isinstance(value, Choice) else self._parts.get(self._key(value))
        if isinstance(part, _Array) and isinstance(value, list):
            yield part.element, value
        elif isinstance(part, _Compound):
            for name, child in (self._children(value) or {}).items():
                yield from part.children[name].lists(child)

    def load(
        self, cells: Cells | None = None, origin: Callable[[int], int] = lambda same: same
    ) -> object:
        """The value that the cells stand for. By default they are the layout's own locals."""
        if self.refusal:
            return unknown(self.refusal)
        cells = {each: each.terms() for each in self.locals()} if cells is None else cells
        *earlier, last = self._order()
        value = self._load_part(last, cells, origin)
        for key in reversed(earlier):
            (flag,) = cells[self._flags[key]]
            value = Choice(flag, self._load_part(key, cells, origin), value)
        return value

    def load_items(self, cells: Cells | None = None) -> list[object]:
        own = self.locals()
        columns = [each.terms() if cells is None else cells[each] for each in own]
        rows = zip(*columns, strict=True)
        return [self.load({k: (term,) for k, term in zip(own, row, strict=True)}) for row in rows]

    def _load_part(self, key: Hashable, cells: Cells, origin: Callable[[int], int]) -> object:
        part, value = self._parts[key], object()
        if isinstance(part, type):
            return self._numbers.read(part, cells[self._numbers.local][0])
        if isinstance(part, _Static):
            return part.value
        if isinstance(part, _Array):
            value = part.element.load_items(cells)
        else:
            loaded = {name: each.load(cells, origin) for name, each in part.children.items()}
            value = _rebuilt(part.example, loaded)
        holder = holder_of(value)
        # A helper may store to the arrays that it is given. Any other change has it inlined.
        if holder is not None and (
            isinstance(part, _Array) or self.setting.role is not Role.ARGUMENT
        ):
            origins = {part.stand_in} if self.setting.role is Role.ARGUMENT else part.origins
            self.setting.heap.own(holder, frozenset(map(origin, origins)))
            self.setting.heap.names[id(holder)] = self.name
        return value


def holder_of(value: object) -> Holder | None:
    """The container that changes when the value does."""
    if isinstance(value, Record):
        value = value.fields
    return value if isinstance(value, list | dict) and type(value) in (list, dict) else None


def is_constant(value: object) -> bool:
    """Whether no local is needed to tell what it is."""
    if isinstance(value, partial):
        return all(map(is_constant, (value.func, *value.args, *value.keywords.values())))
    if isinstance(value, MethodType):
        return is_constant(value.__self__)
    if isinstance(value, list | tuple | dict):
        return all(map(is_constant, value.values() if isinstance(value, dict) else value))
    return (
        value.parent is None
        if isinstance(value, Closure) and not value.defaults
        else is_plain(value)
    )


def _chosen(condition: Term, a: Cells, b: Cells) -> Cells:
    cells: Cells = {}
    for local in a | b:
        present = a.get(local) or b[local]
        # What the other side leaves out is never read. A plain read is safe to make regardless.
        blank = present if all(map(is_plain_read, present)) else None
        blank = blank or (build.constant(0, local.sort),) * len(present)
        pairs = zip(a.get(local, blank), b.get(local, blank), strict=True)
        cells[local] = tuple(pick(condition, *pair) for pair in pairs)
    return cells


def _flag_word(key: Hashable, value: object) -> str:
    if isinstance(key, type):
        return key.__name__
    if isinstance(value, str | Enum):
        return value.name if isinstance(value, Enum) else value
    return "none" if value is None else "unset" if value is UNBOUND else describe(value).split()[-1]


def _outline(value: object) -> Hashable:
    match value:
        case Record():
            return value.kind
        case Vector():
            return value.kind, value.positions
        case Closure():
            return value.node, id(value.source)
        case MethodType():
            return value.__func__
    kind: type = type(value)
    return kind


def _captured(function: Closure) -> dict[object, object] | None:
    """A closure's defaults, and the variables of enclosing functions that it names."""
    own = {node.arg for node in ast.walk(function.node.args) if isinstance(node, ast.arg)}
    names = [node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)]
    homes = {name: function.parent and function.parent.home_of(name) for name in names}
    captured: dict[object, object] = {
        name: home.names.get(name, UNBOUND)
        for name, home in homes.items()
        if home and name not in own
    }
    is_recursive = any(each is function for each in captured.values())
    return None if is_recursive else {**captured, **function.defaults}  # type: ignore[dict-item]


def _rebuilt(example: object, children: dict[object, object]) -> object:
    named = {name: child for name, child in children.items() if isinstance(name, str)}
    match example:
        case tuple():
            return tuple.__new__(type(example), children.values())
        case list():
            return list(children.values())
        case Record():
            return Record(example.kind, named)
        case Vector():
            return replace(example, store=children[""])
        case Closure():
            defaults = {name: named.pop(name) for name in example.defaults}
            return replace(example, parent=Scope(example.source, None, named), defaults=defaults)
        case MethodType():
            return MethodType(example.__func__, children[""])
        case partial():
            function = named.pop("")
            assert callable(function)
            return partial(function, *(children[at] for at in range(len(example.args))), **named)
    return children
