"""Structures and arrays as values of the structured form.

A place is an `ObjectVariable` or a `Table`, or a `MemberOf` or `ElementOf` a place. As an
expression it stands for the object there, and no longer for its address. A number is still read
through an `Access`, and a whole object that is not a variable is assigned through one.
"""

from dataclasses import dataclass
from enum import Enum, auto

from samebits.decompile.expressions import (
    Access,
    ElementOf,
    Invocation,
    MemberOf,
    Part,
    Routine,
    Variable,
)
from samebits.decompile.layouts import FLOAT, VEC3, DataType, Pointer, Scalar, Struct
from samebits.decompile.statements import Assignment
from samebits.ir.expressions import Const, Expr
from samebits.ir.operators import Operator
from samebits.ir.types import I32, Type

OBJECT = Scalar("object", I32.size)
"""The cell of an `Access` that assigns a whole structure or array."""
CLEAR = Routine("clear")
"""Before the conversion, it fills memory with zeros. It takes an address and a length."""


class Passing(Enum):
    VALUE = auto()
    SHARED = auto()
    MUTABLE = auto()


@dataclass(eq=False)
class ObjectVariable(Variable):
    layout: DataType = VEC3
    passing: Passing = Passing.VALUE


class _Object(Expr):
    @property
    def type(self) -> Type:
        """The IR has no type for an object, so `layout_of` must be asked."""
        return I32


@dataclass(frozen=True, eq=False)
class Table(_Object):
    """An object that never changes."""

    name: str
    layout: DataType
    value: Expr


@dataclass(frozen=True)
class Text(_Object):
    """In a table, a pointer to a string. None is the null pointer."""

    text: str | None


@dataclass(frozen=True)
class Aggregate(_Object):
    """An object, from a value for each member or element. With none, it is all zeros."""

    layout: DataType
    operands: tuple[Expr, ...] = ()

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.operands

    def with_parts(self, parts: tuple[Expr, ...]) -> Expr:
        return Aggregate(self.layout, parts)


@dataclass(frozen=True)
class VectorOperation(_Object):
    """FADD or FSUB of two vectors, or FMUL of a vector and a number, on each component."""

    op: Operator
    operands: tuple[Expr, ...]

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.operands

    def with_parts(self, parts: tuple[Expr, ...]) -> Expr:
        return VectorOperation(self.op, parts)


def layout_of(expr: Expr) -> DataType | None:
    """Of an object or a place. A member that points to a structure stands for that structure."""
    match expr:
        case MemberOf(layout=Pointer(Struct() as target)):
            return target
        case ObjectVariable() | Table() | Aggregate() | MemberOf() | ElementOf():
            return expr.layout
        case Invocation(Routine(result=ObjectVariable() as result)):
            return result.layout
    return VEC3 if isinstance(expr, VectorOperation) else None


def is_reference(place: Expr) -> bool:
    """Whether the language holds a pointer to the object, and not the object."""
    if isinstance(place, ObjectVariable):
        return place.passing is not Passing.VALUE
    return isinstance(place, MemberOf) and layout_of(place) is not place.layout


def root_of(place: Expr) -> Expr:
    while isinstance(place, Part):
        place = place.base
    return place


def place_of(target: Expr) -> Expr:
    """What an assignment to `target` changes."""
    return target.address if isinstance(target, Access) else target


def store(place: Expr, value: Expr) -> Assignment:
    """Of a whole object."""
    return Assignment(place if isinstance(place, Variable) else Access(place, OBJECT), value)


def component(vector: Expr, axis: int) -> Access:
    return Access(ElementOf(vector, Const(axis, I32), FLOAT), FLOAT)


def vector_of(expr: Expr, axis: int) -> Expr | None:
    """The vector, if `expr` is this component of one."""
    match expr:
        case Access(ElementOf(base, Const(index))) if index == axis and layout_of(base) == VEC3:
            return base
    return None
