"""What a port's variables hold while it runs symbolically, beside ordinary Python values."""

import ast
import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from samebits.ports.source import FunctionSource
from samebits.symbolic.build import constant
from samebits.symbolic.terms import Range, Sort, Term, Unmodelled, word_range

NUMPY_INTEGERS: dict[type, tuple[int, bool]] = {
    np.dtype(code).type: (8 * np.dtype(code).itemsize, np.dtype(code).kind == "i")
    for code in np.typecodes["AllInteger"]
}
SORTS: dict[type, Sort] = {
    bool: "bool",
    int: "int",
    float: "f64",
    np.bool_: "bool",
    np.float32: "f32",
    np.float64: "f64",
    **dict.fromkeys(NUMPY_INTEGERS, "int"),
}


class Opaque:
    """Python's own code must never decide anything from one of these."""

    def _refuse(self, *_: object) -> NoReturn:
        raise Unmodelled("a value that depends on the inputs is used in a way that is not modelled")

    __bool__ = __eq__ = __ne__ = __hash__ = __index__ = __float__ = _refuse


@dataclass(frozen=True, eq=False)
class Number(Opaque):
    term: Term
    kind: Any
    """The Python type that the value has in a real run, which decides how it is operated on."""


@dataclass(frozen=True, eq=False)
class Choice(Opaque):
    """One of two values that no single term can stand for, such as an int and a float."""

    condition: Term
    then: object
    otherwise: object


@dataclass(frozen=True, eq=False)
class Packed(Opaque):
    """Bytes made by `struct.pack`: unsigned words with their sizes."""

    words: tuple[tuple[Term, int], ...]
    order: str


@dataclass(frozen=True, eq=False)
class Record(Opaque):
    """An instance of one of the port's own classes."""

    kind: type
    fields: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Vector(Opaque):
    """A short NumPy array. A slice of it shares its store, as NumPy's views do."""

    store: Any
    positions: range
    kind: Any


@dataclass(frozen=True, eq=False)
class SymbolicRange(Opaque):
    """A `range` whose ends depend on the inputs."""

    start: object
    stop: object
    step: int


@dataclass(eq=False)
class Once(Opaque):
    """An iterator. Two paths cannot share its position, so it may be walked only once."""

    items: Iterator[object] | None

    def take(self) -> Iterator[object]:
        items, self.items = self.items, None
        if items is None:
            raise Unmodelled("an iterator is used twice")
        return items


class Text(Opaque):
    """A formatted string. It is good for a message, and nothing can be computed from it."""


@dataclass(frozen=True, eq=False)
class Method(Opaque):
    """A method of a number, an array, a list or a dict."""

    owner: object
    name: str


@dataclass(frozen=True, eq=False)
class StandIn(Opaque):
    """A function that the run models itself. It is called with the values as the run holds them."""

    model: Callable[..., object]


@dataclass(eq=False)
class Scope:
    source: FunctionSource | None
    parent: "Scope | None" = None
    names: dict[str, Any] = field(default_factory=dict)
    local: frozenset[str] = frozenset()
    """The names that belong here even before they are assigned."""
    captured: bool = False
    """Whether a closure or a generator may read these names after the function has returned."""

    def capture(self) -> None:
        self.captured = True
        if self.parent:
            self.parent.capture()

    def home_of(self, name: str) -> "Scope | None":
        if name in self.names or name in self.local:
            return self
        return self.parent and self.parent.home_of(name)


@dataclass(frozen=True, eq=False)
class Closure(Opaque):
    node: ast.FunctionDef | ast.Lambda
    source: FunctionSource | None
    parent: Scope | None
    defaults: dict[str, object]


UNBOUND = object()
Thunk = Callable[[], object]


def lift(value: object) -> Number | None:
    """Any number as a term."""
    if isinstance(value, Number):
        return value
    kind = int if isinstance(value, enum.IntEnum) else type(value)
    return Number(constant(value, SORTS[kind]), kind) if kind in SORTS else None


def number(value: object) -> Number:
    if (lifted := lift(value)) is None:
        raise Unmodelled(f"{describe(value)} stands where a number is modelled")
    return lifted


def value_of(term: Term, kind: Any) -> Any:
    """A constant goes back to being a plain value. A NaN does not, since its word is unknown."""
    return kind(term.detail) if term.is_constant and not term.range.nan else Number(term, kind)


def static(value: object) -> Any:
    """The plain value of a number whose range leaves only one."""
    if isinstance(value, Number):
        low, high, nan = value.term.range
        if low == high and not nan and (low != 0 or value.term.sort == "int"):
            return value.kind(low)
    return value


def is_plain(value: object) -> bool:
    """Whether nothing in a value depends on the inputs."""
    if isinstance(value, list | tuple):
        return all(map(is_plain, value))
    if isinstance(value, dict):
        return all(map(is_plain, value.values()))
    return not isinstance(value, Opaque)


def kind_range(kind: type) -> Range:
    return word_range(*NUMPY_INTEGERS[kind])


def describe(value: object) -> str:
    if isinstance(value, Number | Record):
        return f"a {value.kind.__name__}"
    if isinstance(value, Vector):
        return "an array"
    if isinstance(value, Method):
        return f"the method {value.name}"
    if isinstance(value, enum.Enum):
        base = "IntFlag" if isinstance(value, enum.IntFlag) else "enum"
        return f"a member of the {base} {type(value).__name__}"
    if isinstance(value, Opaque):
        return "a value that depends on the inputs"
    if name := getattr(value, "__name__", None):
        module = getattr(value, "__module__", None)
        return f"{module}.{name}" if module not in (None, "builtins") else str(name)
    return f"a {type(value).__name__}"
