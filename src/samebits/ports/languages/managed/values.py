"""What the translator knows about a value of the user's program.

Only numbers reach the IR. An object exists in the translator alone, as a set of cells, so the
translator always knows which object a reference means, or else which few it may mean (`Choice`).
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from samebits.ir import types
from samebits.ir.expressions import Expr
from samebits.ir.types import Type


@dataclass(frozen=True, eq=False)
class Kind:
    """A number type of the source language. Unlike the IR's types, it has a sign."""

    name: str
    type: Type
    is_signed: bool = True
    underlying: "Kind | None" = None
    """For an enum of C#, the type of its values."""

    @property
    def limits(self) -> tuple[int, int]:
        if self.is_signed:
            return -self.type.sign_bit, self.type.sign_bit - 1
        return 0, self.type.mask


BOOLEAN = Kind("boolean", types.BOOL, is_signed=False)
SBYTE, BYTE = Kind("i8", types.I8), Kind("u8", types.I8, is_signed=False)
SHORT, USHORT = Kind("i16", types.I16), Kind("u16", types.I16, is_signed=False)
INT, UINT = Kind("i32", types.I32), Kind("u32", types.I32, is_signed=False)
LONG, ULONG = Kind("i64", types.I64), Kind("u64", types.I64, is_signed=False)
FLOAT, DOUBLE = Kind("f32", types.F32), Kind("f64", types.F64)
CHAR = Kind("char", types.I16, is_signed=False)
BIGINT = Kind("bigint", types.I64)
"""JavaScript's BigInt. The IR holds its low 64 bits, and `Scalar.bounds` says if that is all."""

KINDS = {
    kind.name: kind for kind in (SBYTE, BYTE, SHORT, USHORT, INT, UINT, LONG, ULONG, FLOAT, DOUBLE)
}
"""By the name of the column type that holds each."""

Bounds = tuple[int, int]


class ManagedValue:
    __slots__ = ()

    def held_cells(self) -> Iterable["Cell"]:
        return ()

    def element_cells(self, indices: range) -> list["Cell"]:
        """Of an array. Empty unless each of these elements is there, with a cell of its own."""
        return []

    @property
    def description(self) -> str:
        return "an object"


@dataclass(eq=False, slots=True)
class Scalar(ManagedValue):
    """A number or a truth value. It never changes, and nor does any variable in `expr`."""

    kind: Kind
    expr: Expr
    word: int | None = None
    """Its bits, if they do not depend on the inputs. `expr` still says how they came about."""
    size: int = 1
    """The nodes in `expr`."""
    whole: "Scalar | None" = None
    """For a JavaScript number that is known to be an integer: the same value as an integer.

    If this has 32 bits, the number is also known not to be -0.
    """
    bounds: Bounds | None = None
    """The least and greatest value of a BigInt, or of an integer that is some number's `whole`."""
    is_constant: bool = False
    """Whether Java or C# calls it a constant expression, which has its own rules of typing."""
    unrounded: float | None = None
    """The binary64 that Mono's compiler keeps for a `float` constant."""


@dataclass(frozen=True)
class Text(ManagedValue):
    text: str


@dataclass(frozen=True)
class Nothing(ManagedValue):
    name: str


UNDEFINED, NULL = Nothing("undefined"), Nothing("null")
ABSENT = Nothing("absent")
"""What a cell holds while its property or element does not exist."""


@dataclass(frozen=True)
class Opaque(ManagedValue):
    """Something that is not modelled. It may be passed around, but any use of it is refused."""

    what: str
    is_trap: bool = False
    """Even reading it is refused."""


@dataclass(eq=False, slots=True)
class Choice(ManagedValue):
    """`options[selector]`, where the inputs decide. No option is itself a choice."""

    selector: Scalar
    options: tuple[ManagedValue, ...]


@dataclass(eq=False, slots=True)
class Cell:
    """A variable, a field or an element. `Flow.read` gives what it holds on the current path."""

    value: ManagedValue
    """What it holds on a path that has no entry for it."""
    epoch: int
    start_up: object = None
    """The piece of start-up code that made it, if it outlives a call."""
    declared: object = None
    """In Java and C#, its type."""
    is_final: bool = False
    frozen: str | None = None
    """Why a write to it cannot be modelled."""
    is_written: bool = False
    is_dead: bool = False


@dataclass(eq=False)
class Instance(ManagedValue):
    """An object, a struct, a tuple or a plain array, whose elements are named by their indices."""

    birth: Cell
    """A cell as old as the object, which is the pattern for those that it gains later."""
    family: object = None
    """Its class or array type. In JavaScript, its prototype."""
    cells: dict[str | int, Cell] = field(default_factory=dict)
    is_array: bool = False
    """If so, the cell `LENGTH` counts the elements."""
    is_copy: bool = False
    """It stands for different objects in different rounds of a loop, so it has no identity."""

    def held_cells(self) -> Iterable[Cell]:
        return self.cells.values()

    def element_cells(self, indices: range) -> list[Cell]:
        length = self.cells[LENGTH].value if self.is_array else None
        is_there = isinstance(length, Scalar) and indices.stop <= (length.word or 0)
        found = [self.cells[index] for index in indices if index in self.cells]
        return found if is_there and len(found) == len(indices) else []


LENGTH = "#length"
"""No identifier of the four languages can be mistaken for this name."""


def is_same(a: ManagedValue, b: ManagedValue) -> bool:
    """Whether the two are known to be one value. False means only that they may differ."""
    if isinstance(a, Scalar) and isinstance(b, Scalar) and a.word is not None:
        same_range = a.kind is not BIGINT or a.bounds == b.bounds
        return a.word == b.word and a.kind is b.kind and same_range
    return a == b


def describe(value: ManagedValue) -> str:
    """For a message that says what is not modelled."""
    match value:
        case Scalar():
            return "a truth value" if value.kind is BOOLEAN else "a number"
        case Text():
            return "a string"
        case Nothing():
            return value.name
        case Opaque():
            return value.what
        case Instance(is_array=True):
            return "an array"
    return value.description
