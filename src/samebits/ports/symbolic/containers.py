"""Python's built-in functions over sequences and mappings, whose items may depend on the inputs."""

import dataclasses
import functools
import math
import sys
from collections.abc import Iterator
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from samebits.ports.symbolic import numbers
from samebits.ports.symbolic.library import Model
from samebits.ports.symbolic.values import (
    UNBOUND,
    Number,
    Once,
    Opaque,
    Record,
    Span,
    Vector,
    is_plain,
    lift,
    number,
    static,
    value_of,
)
from samebits.symbolic import build
from samebits.symbolic.terms import Unmodelled

if TYPE_CHECKING:
    from samebits.ports.symbolic.operations import Operations

_SUM_IS_COMPENSATED = sys.version_info >= (3, 12)


def look_up(run: "Operations", table: dict[Any, Any], key: Any, default: Any = UNBOUND) -> Any:
    if number(key).term.sort != "int" or not all(isinstance(known, int) for known in table):
        raise Unmodelled("only integer keys may depend on the inputs")
    matches = [run.truth(run.compare("eq", key, known)) for known in table]
    found = default
    if default is UNBOUND:
        run.fail(build.negate(build.any_of(*matches)), KeyError)
        found = next(iter(table.values()))
    for holds, value in zip(matches, table.values(), strict=True):
        found = _pick(run, holds, value, found)
    return found


def _pick(run: "Operations", condition: Any, a: Any, b: Any) -> Any:
    return run.branch(condition, lambda: a, lambda: b)


def _extreme(op: str, run: "Operations", *args: Any) -> Any:
    def better(best: Any, item: Any) -> Any:
        a, b = lift(best), lift(item)
        if a is not None and b is not None and a.kind is b.kind and a.term.sort != "bool":
            return value_of(build.apply(op, a.term, b.term), a.kind)
        return _pick(
            run, run.truth(run.compare("lt" if op == "min" else "gt", item, best)), item, best
        )

    items = list(run.iterate(args[0])) if len(args) == 1 else args
    return reduce(partial(run.spread, better), items)


def _sum(run: "Operations", values: Any, start: Any = 0) -> Any:
    items = list(run.iterate(values))
    if is_plain([start, items]):
        return run.natively(sum, items, start)
    if _SUM_IS_COMPENSATED and any(number(item).kind is float for item in items):
        raise Unmodelled(
            "`sum` of floats is compensated since Python 3.12; write the additions out"
        )
    return reduce(partial(run.binary, "add"), items, start)


def _quantifier(need_all: bool, run: "Operations", values: Any) -> Any:
    tests = (partial(run.truth, item) for item in run.iterate(values))
    return value_of(run.short_circuit(tests, need_all), bool)


def _range(run: "Operations", *ends: Any) -> Any:
    ends = tuple(map(static, ends))
    if is_plain(ends):
        return run.natively(range, *ends)
    start, stop, step = (0, *ends, 1) if len(ends) == 1 else (*ends, 1)[:3]
    if not is_plain(step) or not step:
        raise Unmodelled("the step of a range must be a constant")
    start, stop = (
        run.spread(lambda one: value_of(numbers.integer(number(one)), int), end)
        for end in (start, stop)
    )
    return Span(start, stop, step)


def _zip(run: "Operations", *sequences: Any, strict: bool = False) -> Once:
    def rows(zipped: Iterator[Any]) -> Iterator[Any]:
        while (row := run.natively(next, zipped, UNBOUND)) is not UNBOUND:
            yield row

    return Once(rows(zip(*map(run.iterate, sequences), strict=strict)))


def _map(run: "Operations", function: Any, *sequences: Any) -> Once:
    rows = zip(*map(run.iterate, sequences), strict=False)
    return Once(run.call(function, *row) for row in rows)


def _reduce(run: "Operations", function: Any, values: Any, *initial: Any) -> Any:
    return reduce(partial(run.call, function), run.iterate(values), *initial)


def _reversed(run: "Operations", values: Any) -> Any:
    values = run.settle(values)
    backwards = reversed(range(run.length(values)))
    if isinstance(values, dict):
        raise Unmodelled("`reversed` of a dict is not modelled")
    return Once(run.subscript(values, at) for at in backwards)


def _kind(value: Any) -> type:
    if isinstance(value, Number | Record):
        return value.kind
    if isinstance(value, Vector):
        return np.ndarray
    if isinstance(value, Opaque):
        raise Unmodelled("the type of this value is not modelled")
    return type(value)


def _dict(run: "Operations", source: Any = (), /, **entries: Any) -> Any:
    source = run.settle(source)
    pairs = (
        source if isinstance(source, dict) else map(tuple, map(run.iterate, run.iterate(source)))
    )
    return run.own(dict(pairs, **entries))


def _replace(run: "Operations", record: Any, /, **changes: Any) -> Any:
    def copy(one: Any) -> Any:
        names = [field.name for field in dataclasses.fields(_kind(one)) if field.init]
        return run.call(_kind(one), **{name: run.attribute(one, name) for name in names} | changes)

    return run.spread(copy, record)


MODELS: dict[Any, Model] = {
    min: partial(_extreme, "min"),
    max: partial(_extreme, "max"),
    all: partial(_quantifier, True),
    any: partial(_quantifier, False),
    sum: _sum,
    math.prod: lambda run, values, start=1: reduce(
        partial(run.binary, "mul"), run.iterate(values), start
    ),
    divmod: lambda run, a, b: (run.binary("floordiv", a, b), run.binary("mod", a, b)),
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
    isinstance: lambda run, value, kinds: run.spread(
        lambda one: issubclass(_kind(one), kinds), value
    ),
    getattr: lambda run, owner, name: run.spread(run.attribute, owner, name),
    print: lambda run, *args, **options: None,
    functools.reduce: _reduce,
    dataclasses.replace: _replace,
}


def call_method(run: "Operations", owner: Any, name: str, /, *args: Any) -> Any:
    """A method of a list or a dict."""
    if name == "copy":
        return run.own(owner.copy())
    if isinstance(owner, dict) and name in ("items", "keys", "values"):
        return Once(iter(getattr(owner, name)()))
    if isinstance(owner, dict) and name == "get":
        key, default = (*args, None)[:2]
        return owner.get(*args) if is_plain(key) else look_up(run, owner, key, default)
    if name in ("index", "count") and is_plain([owner, args]):
        return run.natively(getattr(owner, name), *args)
    if name not in (
        "append",
        "extend",
        "insert",
        "pop",
        "reverse",
        "clear",
        "update",
        "setdefault",
    ):
        raise Unmodelled(f"the method {name} is not modelled")
    if name == "extend":
        args = (list(run.iterate(*args)),)
    run.change(owner)
    return run.natively(getattr(owner, name), *map(run.keep, args))
