"""Python's built-in functions over sequences and mappings, whose items may depend on the inputs."""

import dataclasses
import enum
import functools
import math
import numbers as number_tower
import operator
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import partial, reduce
from types import UnionType
from typing import get_args

import numpy as np

from samebits.ports.symbolic import features, numbers
from samebits.ports.symbolic.context import ModelContext
from samebits.ports.symbolic.features import is_comparable, is_inert
from samebits.ports.symbolic.library import Model
from samebits.ports.symbolic.values import (
    UNBOUND,
    Number,
    Once,
    Opaque,
    Record,
    SymbolicRange,
    Text,
    Vector,
    describe,
    is_plain,
    lift,
    number,
    static,
    value_of,
)
from samebits.symbolic import build
from samebits.symbolic.terms import Term, Unmodelled

_SUM_IS_COMPENSATED = sys.version_info >= (3, 12)
METHODS: dict[type, tuple[str, ...]] = {
    list: ("copy", "index", "count", "append", "extend", "insert", "pop", "reverse", "clear"),
    # No key is ever removed, so a loop over a dict need only watch its size.
    dict: ("copy", "items", "keys", "values", "get", "update", "setdefault"),
}
_OPTIONS: dict[object, tuple[str, ...]] = {
    zip: ("strict",),
    enumerate: ("start",),
    sum: ("start",),
    math.prod: ("start",),
    print: ("sep", "end", "flush"),
}


def require_known_options(function: object, options: Mapping[str, object]) -> None:
    for name in options if function not in (dict, dataclasses.replace) else ():
        if name not in _OPTIONS.get(function, ()):
            raise Unmodelled(f"{name}= of {describe(function)} is not modelled")


def require_hashed_by_value(key: object, known: Iterable[object]) -> None:
    """Among Python's own numbers, a hash table finds just what `==` finds."""
    kinds = {number(each).kind for each in known}
    is_integer = number(key).term.sort in ("int", "bool") and kinds <= {bool, int}
    if not is_integer and not kinds | {number(key).kind} <= {bool, int, float}:
        raise Unmodelled("a NumPy number as a key is not modelled")


def keys_of(table: Mapping[object, object]) -> Iterator[object]:
    """Python's own iterator would lose its place when a branch restores the dict."""
    keys = list(table)

    def walk() -> Iterator[object]:
        for key in [*keys, UNBOUND]:
            if len(table) != len(keys):
                raise Unmodelled("a dict that grows during a loop over it is not modelled")
            if key is not UNBOUND:
                yield key

    return walk()


def look_up(
    run: ModelContext, table: Mapping[object, object], key: object, default: object = UNBOUND
) -> object:
    if is_plain(key):
        features.require_key(key)
        if default is UNBOUND:
            return run.natively(operator.getitem, table, key)
        return table.get(key, default)
    if not table or number(key).term.sort != "int":
        raise Unmodelled("only integer keys may depend on the inputs")
    require_hashed_by_value(key, table)
    matches = [run.truth(run.compare("eq", key, known)) for known in table]
    found = default
    if default is UNBOUND:
        run.fail(build.negate(build.any_of(*matches)), KeyError)
        found = next(iter(table.values()))
    for holds, value in zip(matches, table.values(), strict=True):
        found = _pick(run, holds, value, found)
    return found


def _pick(run: ModelContext, condition: Term, a: object, b: object) -> object:
    return run.branch(condition, lambda: a, lambda: b)


def _extreme(op: str, run: ModelContext, *args: object) -> object:
    def better(best: object, item: object) -> object:
        a, b = lift(best), lift(item)
        has_enum = isinstance(best, enum.Enum) or isinstance(item, enum.Enum)
        if has_enum or a is None or b is None:
            pass
        elif a.kind is b.kind and a.term.sort != "bool":
            return value_of(build.apply(op, a.term, b.term), a.kind)
        return _pick(
            run, run.truth(run.compare("lt" if op == "min" else "gt", item, best)), item, best
        )

    items = run.iterate(args[0]) if len(args) == 1 else args
    return reduce(partial(run.spread, better), items)


def _sum(run: ModelContext, values: object, start: object = 0) -> object:
    values = run.settle(values)
    if is_inert((values, start)):
        return run.fold(sum, values, start)

    def add(total: object, item: object) -> object:
        if _SUM_IS_COMPENSATED and float in (number(total).kind, number(item).kind):
            raise Unmodelled(
                "`sum` of floats is compensated since Python 3.12; write the additions out"
            )
        return run.binary("add", total, item)

    if isinstance(start, str | bytes):
        raise Unmodelled("`sum` of strings is not modelled")
    return reduce(partial(run.spread, add), run.iterate(values), start)


def _quantifier(need_all: bool, run: ModelContext, values: object) -> object:
    tests = (partial(run.truth, item) for item in run.iterate(values))
    return value_of(run.short_circuit(tests, need_all), bool)


def _range(run: ModelContext, *ends: object) -> object:
    ends = tuple(map(static, ends))
    if is_plain(ends):
        return run.fold(range, *ends)
    start, stop, step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1) if len(ends) == 2 else ends
    if type(step) is not int or not step:
        raise Unmodelled("the step of a range must be a constant")
    start, stop = (
        run.spread(lambda one: value_of(numbers.index(number(one)), int), end)
        for end in (start, stop)
    )
    return SymbolicRange(start, stop, step)


def _zip(run: ModelContext, *sequences: object, strict: object = False) -> Once:
    features.require_inert(strict)
    iterators = list(map(run.iterate, sequences))

    def rows() -> Iterator[object]:
        # zip's own ValueError must not be confused with a mishap in making an item.
        ends = [_with_end_mark(iterator) for iterator in iterators]
        while ends:
            row = []
            for iterator in ends:
                row.append(next(iterator))
                if not strict and row[-1] is UNBOUND:
                    return
                if (row[-1] is UNBOUND) != (row[0] is UNBOUND):
                    run.fail(build.TRUE, ValueError)
                    raise Unmodelled("zip is given sequences of different lengths")
            if row[0] is UNBOUND:
                return
            yield tuple(row)

    return Once(rows())


def _with_end_mark(items: Iterator[object]) -> Iterator[object]:
    yield from items
    yield UNBOUND


def _map(run: ModelContext, function: object, first: object, *more: object) -> Once:
    rows = zip(*map(run.iterate, (first, *more)), strict=False)
    return Once(run.call(function, *row) for row in rows)


def _reduce(run: ModelContext, function: object, values: object, *initial: object) -> object:
    return reduce(partial(run.call, function), run.iterate(values), *initial)


def _reversed(run: ModelContext, values: object) -> Once:
    values = run.settle(values)
    if not isinstance(values, list | tuple | range | Vector | np.ndarray):
        raise Unmodelled(f"`reversed` of {describe(values)} is not modelled")
    length = run.length(values)

    def backwards() -> Iterator[object]:
        for at in reversed(range(length)):
            if run.length(values) != length:
                raise Unmodelled("a list that changes its length during a loop over it")
            yield run.subscript(values, at)

    return Once(backwards())


def _kind(value: object) -> type:
    if isinstance(value, Number | Record):
        return value.kind
    if isinstance(value, Vector):
        return np.ndarray
    if isinstance(value, Opaque):
        raise Unmodelled("the type of this value is not modelled")
    return type(value)


def _is_instance(run: ModelContext, value: object, kinds: object) -> object:
    def holds(kind: type, wanted: object) -> bool:
        if isinstance(wanted, tuple | UnionType):
            members = wanted if isinstance(wanted, tuple) else get_args(wanted)
            return any([holds(kind, each) for each in members])  # noqa: C419
        # Any other abstract class may have a hook of the user's.
        is_listed = type(wanted) in (type, enum.EnumType) or wanted in vars(number_tower).values()
        if not isinstance(wanted, type) or not is_listed:
            raise Unmodelled(f"`isinstance` of {describe(wanted)} is not modelled")
        return issubclass(kind, wanted)

    return run.spread(lambda one: holds(_kind(one), kinds), value)


def _divmod(run: ModelContext, a: object, b: object) -> object:
    def both(x: object, y: object) -> object:
        number(x), number(y)
        return run.binary("floordiv", x, y), run.binary("mod", x, y)

    return run.spread(both, a, b)


def _print(run: ModelContext, *args: object, **options: object) -> None:
    for value in args:
        run.spread(partial(require_printable, run), value)
    run.fold(partial(print, file=_Nowhere()), **options)


class _Nowhere:
    def write(self, text: str) -> None: ...

    def flush(self) -> None: ...


def require_printable(run: ModelContext, value: object) -> None:
    """Turning it into text must run none of the user's code."""
    if type(value) in (list, tuple):
        for item in run.iterate(value):
            run.spread(partial(require_printable, run), item)
    elif not isinstance(value, Number | Vector | Text):
        features.require_inert(value)


def _dict(run: ModelContext, source: object = (), /, **entries: object) -> object:
    source = run.settle(source)
    if isinstance(source, dict):
        return run.own({**source, **entries})
    if isinstance(source, Record):
        raise Unmodelled(f"`dict` of {describe(source)} is not modelled")
    table = {}
    for pair in run.iterate(source):
        key, value = run.iterate(pair)
        features.require_key(key)
        table[key] = value
    return run.own({**table, **entries})


def _getattr(run: ModelContext, owner: object, name: object) -> object:
    if type(name) is not str:
        raise Unmodelled("an attribute whose name depends on the inputs is not modelled")
    return run.attribute(owner, name)


def _replace(run: ModelContext, record: object, /, **changes: object) -> object:
    def copy(one: object) -> object:
        kind = _kind(one)
        names = [field.name for field in dataclasses.fields(kind) if field.init]
        if len(names) != len(dataclasses.fields(kind)) or not changes.keys() <= set(names):
            raise Unmodelled("this use of dataclasses.replace is not modelled")
        kept = {name: run.attribute(one, name) for name in names if name not in changes}
        return run.call(kind, **changes, **kept)

    return run.spread(copy, record)


MODELS: dict[object, Model] = {
    min: partial(_extreme, "min"),
    max: partial(_extreme, "max"),
    all: partial(_quantifier, True),
    any: partial(_quantifier, False),
    sum: _sum,
    math.prod: lambda run, values, start=1: reduce(
        partial(run.binary, "mul"), run.iterate(values), start
    ),
    divmod: _divmod,
    range: _range,
    zip: _zip,
    map: _map,
    enumerate: lambda run, values, start=0: Once(enumerate(run.iterate(values), start)),
    reversed: _reversed,
    len: lambda run, values: run.length(values),
    tuple: lambda run, values=(): tuple(run.iterate(values)),
    list: lambda run, values=(): run.own(list(run.iterate(values))),
    dict: _dict,
    type: lambda run, value: run.spread(_kind, value),
    isinstance: _is_instance,
    getattr: _getattr,
    print: _print,
    functools.reduce: _reduce,
    dataclasses.replace: _replace,
}


def call_method(run: ModelContext, owner: object, name: str, /, *args: object) -> object:
    """One of the listed methods of a list or a dict."""
    match owner, name, args:
        case list() | dict(), "copy", ():
            return run.own(owner.copy())
        case dict() as table, "keys", ():
            return Once(keys_of(table))
        case dict() as table, "values", ():
            return Once(table[key] for key in keys_of(table))
        case dict() as table, "items", ():
            return Once((key, table[key]) for key in keys_of(table))
        case dict() as table, "get", (key,) | (key, _):
            default = args[1] if len(args) == 2 else None
            return run.spread(lambda one: look_up(run, table, one, default), key)
        case dict() as table, "update", (dict() as entries,):
            run.change(table)
            table.update(entries)
            return None
        case dict() as table, "setdefault", (key, value):
            features.require_key(key)
            run.change(table)
            return table.setdefault(key, value)
        case list() as items, "index" | "count", _ if is_comparable((items, args)):
            return run.fold(items.index if name == "index" else items.count, *args)
        case list() as items, "extend", (source,):
            # A generator may read the list as it grows; a list is copied first.
            for item in source.take() if isinstance(source, Once) else _snapshot(run, source):
                call_method(run, items, "append", item)
            return None
        case list() as items, "append" | "insert" | "pop" | "reverse" | "clear", _:
            features.require_inert(*(args[:1] if name in ("insert", "pop") else ()))
            run.change(items)
            return run.natively(_LIST_CHANGES[name], items, *args)
    raise Unmodelled(f"this use of the method {name} is not modelled")


def _snapshot(run: ModelContext, source: object) -> list[object]:
    source = run.settle(source)
    if not isinstance(source, list | tuple | range | Vector):
        raise Unmodelled(f"extending a list by {describe(source)} is not modelled")
    return list(run.iterate(source))


_LIST_CHANGES: dict[str, Model] = {
    "append": list.append,
    "insert": list.insert,
    "pop": list.pop,
    "reverse": list.reverse,
    "clear": list.clear,
}
