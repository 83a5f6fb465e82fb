"""The shapes of a port's parameters and result, where the source does not state them all.

An array's type has no length in Java or C#, and a parameter has no type at all in JavaScript. So
the translator is first run on the smallest shapes that the source allows. Whenever the code asks
an input for an element or a member that it lacks, that is noted as a wish. The shapes grow to meet
the wishes, and it runs again, until there are no more.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from samebits.bits import DTYPES
from samebits.captures.probe import Field
from samebits.ports.languages.managed.values import LENGTH, ManagedValue, Scalar
from samebits.ports.shapes import (
    COLUMN_LIMIT,
    RESULT,
    Leaf,
    Number,
    Record,
    Repeated,
    Shape,
    fields_of,
    leaves,
)
from samebits.support.errors import BadInput

Key = str | int
Route = tuple[Key, ...]
"""A parameter's position, and then the members and indices that lead to a part of it."""
SAMPLES = (1, 0, 2, 100)
"""To learn a result's shape, a harness gives every input one of these, until a call returns."""
AS_BIGINT = "#bigint"
"""The wish for a number to be a BigInt."""


@dataclass(frozen=True)
class BigInt(Number):
    """A 64-bit column that JavaScript sees as a BigInt."""


@dataclass(frozen=True)
class TypedArray(Repeated):
    maker: str
    """Such as `Float32Array`."""


@dataclass(frozen=True)
class ClassRecord(Record):
    maker: str
    """The TypeScript class whose methods it has."""


@dataclass(frozen=True)
class Slot:
    """A parameter of the port."""

    name: str
    shape: Shape
    is_given: bool = True
    """False for C#'s `out`."""
    is_changed: bool = False
    is_settled: bool = False
    """The user has stated its shape, so it does not grow."""


@dataclass(frozen=True)
class StatedSignature:
    slots: tuple[Slot, ...]
    result: Shape | None

    def inputs(self, function: str) -> tuple[Field, ...]:
        given = (slot for slot in self.slots if slot.is_given)
        return fields_of(
            function, (leaf for slot in given for leaf in leaves(slot.name, slot.shape))
        )

    def outputs(self, function: str) -> tuple[Field, ...]:
        return fields_of(function, self._output_leaves())

    def _output_leaves(self) -> Iterator[Leaf]:
        if self.result:
            yield from leaves(RESULT, self.result)
        for slot in self.slots:
            if slot.is_changed:
                yield from leaves(slot.name, slot.shape)


class Input(NamedTuple):
    """What a translator makes an argument from."""

    route: Route
    shape: Shape
    numbers: Mapping[Route, Scalar]

    def parts(self) -> dict[Key, "Input"]:
        return {
            key: Input((*self.route, key), shape, self.numbers)
            for key, shape in members_of(self.shape).items()
        }


@dataclass
class Wishes:
    routes: dict[ManagedValue, Route] = field(default_factory=dict)
    """The values that are inputs, or parts of them."""
    made: dict[tuple[Route, Key], None] = field(default_factory=dict)
    """In the order that they were made. `LENGTH` means that the whole of an array is used."""

    def ask(self, value: ManagedValue, key: Key) -> None:
        if value in self.routes:
            self.made[self.routes[value], key] = None


def members_of(shape: Shape) -> dict[Key, Shape]:
    if isinstance(shape, Repeated):
        return dict.fromkeys(range(shape.length), shape.element)
    return dict(shape.members) if isinstance(shape, Record) else {}


def makers_of(shape: Shape) -> list[str]:
    """The classes that an argument of this shape needs."""
    inner = [maker for part in set(members_of(shape).values()) for maker in makers_of(part)]
    return [shape.maker, *inner] if isinstance(shape, ClassRecord) else inner


def grown(shape: Shape, route: Route, key: Key) -> Shape:
    """The shape with a wish met, if it can be. An array's elements all grow alike."""
    if route and isinstance(shape, Repeated):
        return replace(shape, element=grown(shape.element, route[1:], key))
    if route and isinstance(shape, Record):
        members = (
            (name, grown(inner, route[1:], key) if name == str(route[0]) else inner)
            for name, inner in shape.members
        )
        return replace(shape, members=tuple(members))
    if route or (isinstance(key, int) and not 0 <= key < COLUMN_LIMIT):
        return shape
    if isinstance(shape, Repeated):
        return replace(shape, length=max(shape.length, key + 1)) if isinstance(key, int) else shape
    if type(shape) is Number:
        if key == AS_BIGINT:
            return BigInt("i64")
        if isinstance(key, int) or key == LENGTH:
            return grown(Repeated(shape, 0), (), key)
        return Record(((key, shape),))
    is_new_name = isinstance(key, str) and key.isidentifier() and key not in members_of(shape)
    if type(shape) is Record and is_new_name:
        return Record((*shape.members, (str(key), Number("f64"))))
    return shape


def array_lengths(shape: Shape) -> list[int]:
    """Of every array in the shape, in the order that a harness meets them."""
    inner = [length for part in members_of(shape).values() for length in array_lengths(part)]
    return [shape.length, *inner] if isinstance(shape, Repeated) else inner


def with_lengths(shape: Shape, lengths: list[int]) -> Shape:
    """An array, or an array of arrays, with the lengths that the user stated."""
    if not lengths:
        return shape
    if isinstance(shape, Repeated):
        return replace(shape, element=with_lengths(shape.element, lengths[1:]), length=lengths[0])
    return Repeated(with_lengths(shape, lengths[1:]), lengths[0])


class Stated(NamedTuple):
    """A parameter as the user wrote it after the function's name, such as `float[3] v`."""

    type: str
    lengths: list[int]
    """0 for a pair of brackets with nothing in them."""
    name: str | None


_NAME = re.compile(r"([\w$.:]+)\s*(?:\((.*)\))?", re.DOTALL)
_STATED = re.compile(r"(?:(?:ref|out|in)\s+)?([\w$.]+)((?:\s*\[\s*\d{0,9}\s*\])*)\s*([\w$]+)?")


def parse_function(text: str) -> tuple[str, list[Stated] | None]:
    """`Class.name`, or `Class.name(float[3], int)`."""
    whole = _NAME.fullmatch(text)
    parts = whole[2].split(",") if whole and whole[2] and whole[2].strip() else []
    found = [match for part in parts if (match := _STATED.fullmatch(part.strip()))]
    if not whole or len(found) < len(parts):
        raise BadInput(f"{text!r} is no function's name", hint="Write name or name(float[3], int).")
    stated = [
        Stated(each[1], [int(n or 0) for n in re.findall(r"\[\s*(\d*)\s*\]", each[2])], each[3])
        for each in found
    ]
    if any(length > COLUMN_LIMIT for each in stated for length in each.lengths):
        raise BadInput(f"{text} takes more than {COLUMN_LIMIT:,} numbers")
    return whole[1].replace("::", "."), None if whole[2] is None else stated


def shape_from_json(data: object) -> Shape:
    """A shape as harnesses write it. `shape_to_json` shows the forms."""
    match data:
        case "bool":
            return Number("u8", is_truth=True)
        case ["bigint", "i64" | "u64" as word_type]:
            return BigInt("i64" if word_type == "i64" else "u64")
        case ["array", element, int(length)]:
            return Repeated(shape_from_json(element), length)
        case ["array", element, int(length), str(maker)]:
            return TypedArray(shape_from_json(element), length, maker)
        case ["record", list(members), *maker]:
            inner = tuple((name, shape_from_json(each)) for name, each in members)
            return ClassRecord(inner, str(maker[0])) if maker else Record(inner)
        case ["other", str(what)]:
            raise BadInput(f"{what} cannot be put in columns")
    return Number(next(name for name in DTYPES if name == data))


def shape_to_json(shape: Shape) -> object:
    match shape:
        case BigInt():
            return ["bigint", shape.type]
        case Number():
            return "bool" if shape.is_truth else shape.type
        case Repeated():
            maker = [shape.maker] if isinstance(shape, TypedArray) else []
            return ["array", shape_to_json(shape.element), shape.length, *maker]
    maker = [shape.maker] if isinstance(shape, ClassRecord) else []
    return ["record", [[name, shape_to_json(each)] for name, each in shape.members], *maker]
