"""Compound values as their numbers: tuples, dicts, records and closures are taken apart."""

import ast
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from samebits.ports.export.program import Variable
from samebits.ports.symbolic.values import (
    Closure,
    Number,
    Opaque,
    Record,
    Scope,
    Vector,
    describe,
    lift,
)
from samebits.symbolic.terms import Term, Unmodelled


@dataclass(frozen=True, eq=False)
class View(Opaque):
    """An array, or a row of a table that is stored flat."""

    array: Variable
    offset: Term
    shape: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Maybe(Opaque):
    """A value, or None."""

    present: Any
    value: Any


def is_array(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and all(lift(item) is not None for item in value)
    return isinstance(value, View)


def parts(value: Any) -> dict[Any, Any] | None:
    """None for a value that is not compound."""
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if isinstance(value, tuple | list) and not is_array(value):
        return dict(enumerate(value))
    if isinstance(value, Closure):
        return _captured(value) | value.defaults
    if isinstance(value, partial):
        return dict(enumerate(value.args)) | value.keywords
    if isinstance(value, Vector):
        return {"": value.store}
    if isinstance(value, Maybe):
        return {"present": value.present, "": value.value}
    return value.fields if isinstance(value, Record) else value if type(value) is dict else None


def _captured(function: Closure) -> dict[str, Any]:
    own = {node.arg for node in ast.walk(function.node.args) if isinstance(node, ast.arg)}
    names = [node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)]
    homes = {name: function.parent and function.parent.home_of(name) for name in names}
    return {
        name: home.names[name]
        for name, home in homes.items()
        if home and name not in own and home.names.get(name, function) is not function
    }


def _rebuilt(value: Any, new: dict[Any, Any]) -> Any:
    match value:
        case tuple():
            return tuple.__new__(type(value), new.values())
        case list():
            return list(new.values())
        case Record():
            return Record(value.kind, new)
        case Vector():
            return replace(value, store=new[""])
        case Maybe():
            return Maybe(*new.values())
        case Closure():
            defaults = {name: new.pop(name) for name in value.defaults}
            return replace(value, parent=Scope(value.source, None, new), defaults=defaults)
        case partial():
            args = [new.pop(at) for at in range(len(value.args))]
            return partial(value.func, *args, **new)
    return new


def map_leaves(value: Any, change: Callable[[str, Any], Any], name: str = "") -> Any:
    """`change` receives each leaf with a name made from its path."""
    if (inner := parts(value)) is None:
        return change(name, value)
    names = {key: "_".join(filter(None, (name, str(key)))) for key in inner}
    return _rebuilt(value, {key: map_leaves(inner[key], change, names[key]) for key in inner})


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(value, lambda _, leaf: found.append(leaf))
    return found


def depends_on_variables(value: Any) -> bool:
    items = [
        item for leaf in leaves(value) for item in (leaf if isinstance(leaf, list) else [leaf])
    ]
    return any(isinstance(item, Number) for item in items)


def outline(value: Any) -> Hashable:
    """Equal for compound values of one shape."""
    kind = value.kind if isinstance(value, Record) else type(value)
    code = value.node if isinstance(value, Closure) else getattr(value, "func", None)
    if isinstance(value, Vector):
        code = value.kind, value.positions
    return kind, code, tuple(parts(value) or ())


def paired(layout: Any, value: Any) -> Iterator[tuple[Any, Any]]:
    """Each leaf of a layout, with the part of the value that stands in its place."""
    if (inner := parts(layout)) is None:
        yield layout, value
    elif outline(layout) == outline(value):
        for ours, theirs in zip(inner.values(), (parts(value) or {}).values(), strict=True):
            yield from paired(ours, theirs)
    else:
        raise changes_shape(layout, value)


def changes_shape(old: Any, new: Any) -> Unmodelled:
    first = "a number" if isinstance(old, Variable) and not old.length else describe(old)
    return Unmodelled(f"{first} from one path and {describe(new)} from another cannot be merged")
