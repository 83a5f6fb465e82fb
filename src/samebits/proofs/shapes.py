"""What a function returns: its numbers, and the shape of the containers around them.

A real result and a modelled one are taken apart by the same rules. A modelled result may have
another shape on each path, so it is a list of alternatives, each with the condition for it.
"""

import dataclasses
import enum
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count, product
from typing import NamedTuple

import numpy as np

from samebits.ports.symbolic import features, numbers, objects
from samebits.ports.symbolic.context import ModelContext
from samebits.ports.symbolic.values import Choice, Opaque, Record, Vector, describe, lift
from samebits.symbolic import build
from samebits.symbolic.build import FALSE, TRUE, all_of, any_of, negate
from samebits.symbolic.terms import Term, Unmodelled

_MOST_SHAPES = 256
"""Each shape of the port's is compared with each of the original's, so their number is squared."""


class Shape(NamedTuple):
    kind: str
    """A container's type, `number`, or the text of a constant such as None."""
    parts: tuple["Shape", ...] | None = None
    keys: tuple[str, ...] | None = None
    """The `repr` of each part's key, if the parts are named."""

    @property
    def size(self) -> int:
        """How many numbers it holds."""
        return sum(part.size for part in self.parts or ()) + (self == NUMBER)

    def names(self, prefix: str = "") -> list[str]:
        """A name for each number, as `check` gives them."""
        if self.parts is None:
            return [prefix or "result"] if self == NUMBER else []
        prefix = prefix or ("" if self.keys else "result")
        keys = [key.strip("'") for key in self.keys or map(str, range(len(self.parts)))]
        paths = (f"{prefix}_{key}" if prefix else key for key in keys)
        return [
            name for part, path in zip(self.parts, paths, strict=True) for name in part.names(path)
        ]

    def text(self, values: Iterator[object]) -> str:
        if self.parts is None:
            return str(next(values)) if self == NUMBER else self.kind
        labels = [f"{key}: " for key in self.keys or ()] or [""] * len(self.parts)
        items = (label + part.text(values) for label, part in zip(labels, self.parts, strict=True))
        return f"{self.kind}({', '.join(items)})"


NUMBER = Shape("number")


def named_shape(names: Sequence[str]) -> Shape:
    return Shape("dict", (NUMBER,) * len(names), tuple(map(repr, names)))


class Returned(NamedTuple):
    shape: Shape
    numbers: tuple[float, ...]


class Alternative(NamedTuple):
    reached: Term
    shape: Shape
    terms: tuple[Term, ...]


def pairing(ours: Shape, theirs: Shape, *, any_container: bool = False) -> list[int] | None:
    """For each number of `theirs`, its position among those of `ours`. None if the shapes differ.

    With `any_container`, a list may stand for a tuple or an array, and a dict for a dataclass.
    Parts are then paired by name if both sides name them, and otherwise in order.
    """
    if ours.parts is None or theirs.parts is None:
        return [0] * ours.size if ours == theirs else None
    if len(ours.parts) != len(theirs.parts) or (ours.kind != theirs.kind and not any_container):
        return None
    order = list(range(len(ours.parts)))
    if ours.keys and theirs.keys:
        if set(ours.keys) != set(theirs.keys):
            return None
        order = [ours.keys.index(key) for key in theirs.keys]
    positions = []
    for at, wanted in zip(order, theirs.parts, strict=True):
        if (inner := pairing(ours.parts[at], wanted, any_container=any_container)) is None:
            return None
        start = sum(part.size for part in ours.parts[:at])
        positions += [start + position for position in inner]
    return positions


def _members(
    value: object, field: Callable[[object, str], object]
) -> tuple[Shape, Sequence[object]]:
    """A value's own level of a shape, with its parts still to be filled in."""
    kind = objects.class_of(value)
    if value is None or kind in (str, bytes) or isinstance(value, enum.Enum):
        return Shape(repr(value)), ()
    if isinstance(value, Mapping):
        return Shape(kind.__name__, (), tuple(map(repr, value))), list(value.values())
    if dataclasses.is_dataclass(kind) and not issubclass(kind, Opaque):
        names = [each.name for each in dataclasses.fields(kind)]
        return Shape(kind.__name__, (), tuple(map(repr, names))), [field(value, n) for n in names]
    if isinstance(value, tuple) and features.is_named_tuple(kind):
        return Shape(kind.__name__, (), tuple(map(repr, value._fields))), value  # type: ignore[attr-defined]
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return Shape(kind.__name__, ()), list(value)
    raise Unmodelled(f"{describe(value)} as a result is not modelled")


def take_apart(result: object) -> Returned:
    """A real result. Raises `Unmodelled` for a part that cannot be compared."""
    if isinstance(result, np.ndarray) and not result.ndim:
        result = result[()]
    if isinstance(result, float | np.float32 | np.float16):
        return Returned(NUMBER, (float(result),))
    if isinstance(result, int | np.integer | np.bool_):
        return Returned(NUMBER, (int(result),))
    shape, members = _members(result, getattr)
    parts = list(map(take_apart, members))
    if shape.parts is not None:
        shape = shape._replace(parts=tuple(part.shape for part in parts))
    return Returned(shape, tuple(each for part in parts for each in part.numbers))


def alternatives(run: ModelContext, result: object) -> list[Alternative]:
    """A modelled result, over all the paths that lead to it."""
    known: dict[int, tuple[object, list[Alternative]]] = {}

    def field(owner: object, name: str) -> object:
        if type(features.class_member(objects.class_of(owner), name)) is property:
            raise Unmodelled(f"the field {name} of a result is a property, which is not modelled")
        return run.attribute(owner, name)

    def of(value: object) -> list[Alternative]:
        if id(value) not in known:
            known[id(value)] = value, work_out(value)
        return known[id(value)][1]

    def work_out(value: object) -> list[Alternative]:
        if isinstance(value, Choice):
            return either(value.condition, of(value.then), of(value.otherwise))
        if (given := lift(value)) is not None:
            is_float = given.term.sort in ("f32", "f64")
            term = build.convert(given.term, "f64") if is_float else numbers.integer(given)
            return [Alternative(TRUE, NUMBER, (term,))]
        if isinstance(value, Vector):
            return _combined(Shape("ndarray", ()), list(map(of, run.iterate(value))))
        if isinstance(value, enum.IntFlag) or (
            isinstance(value, Opaque) and not isinstance(value, Record)
        ):
            raise Unmodelled(f"{describe(value)} as a result is not modelled")
        features.require_inert(*(value if isinstance(value, dict) else ()))
        shape, members = _members(value, field)
        return _combined(shape, list(map(of, members)))

    return of(result)


def _combined(shape: Shape, parts: Sequence[list[Alternative]]) -> list[Alternative]:
    combined = []
    for number, chosen in zip(count(1), product(*parts), strict=False):
        if number > _MOST_SHAPES:
            raise Unmodelled(f"a result with more than {_MOST_SHAPES} shapes is not modelled")
        if shape.parts is not None:
            shape = shape._replace(parts=tuple(part.shape for part in chosen))
        terms = tuple(term for part in chosen for term in part.terms)
        combined.append(Alternative(all_of(*(part.reached for part in chosen)), shape, terms))
    return combined


def either(
    condition: Term, first: Sequence[Alternative], second: Sequence[Alternative]
) -> list[Alternative]:
    """`first` where the condition holds, and `second` elsewhere, with like shapes merged."""
    merged, unmatched = [], list(second)
    for a in first:
        for at, b in enumerate(unmatched):
            if a.shape == b.shape and (terms := _chosen(condition, a.terms, b.terms)) is not None:
                merged.append(
                    Alternative(build.choose(condition, a.reached, b.reached), a.shape, terms)
                )
                del unmatched[at]
                break
        else:
            merged.append(a._replace(reached=all_of(condition, a.reached)))
    merged += [b._replace(reached=all_of(negate(condition), b.reached)) for b in unmatched]
    return [each for each in merged if each.reached is not FALSE]


def _chosen(
    condition: Term, first: Sequence[Term], second: Sequence[Term]
) -> tuple[Term, ...] | None:
    """None if an integer meets a float that could not hold it."""
    terms = []
    for a, b in zip(first, second, strict=True):
        if a.sort != b.sort:
            if not numbers.is_exact_as_float(a if a.sort == "int" else b):
                return None
            a, b = build.convert(a, "f64"), build.convert(b, "f64")
        terms.append(build.choose(condition, a, b))
    return tuple(terms)


def unequal(a: Term, b: Term) -> Term:
    """Where two numbers differ. The int 3 equals the float 3.0, and 0 differs from -0.0."""
    if a.sort == b.sort:
        return negate(build.compare("same", a, b))
    integers = [term for term in (a, b) if term.sort == "int"]
    a, b = build.convert(a, "f64"), build.convert(b, "f64")
    rounded = [
        build.compare("ne", build.to_int(build.convert(term, "f64")), term)
        for term in integers
        if not numbers.is_exact_as_float(term)
    ]
    return any_of(negate(build.compare("same", a, b)), *rounded)
