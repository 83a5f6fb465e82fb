"""The expressions of the structured form, and the routines that they call.

They are the IR's `Const`, `Operation` and `Intrinsic`, and the nodes here. `Variable` stands for
the IR's `Var`, and `Access` for its `Load`. Two things differ from the IR:

- AND and OR of truth values take any number of operands, and stop at the first that decides.
- A call is an expression. No tree holds two parts whose order of evaluation matters, except where
  the tree fixes that order: an argument before its call, and the first operand of AND, OR and
  SELECT before the others. So each language may evaluate operands in the order it likes.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from samebits.decompile.layouts import DataType, Member, Pointer, Scalar, Struct, viewed_as
from samebits.ir.expressions import Const, Expr, Operation, Var
from samebits.ir.operators import (
    COMPARISONS,
    FLOAT_ARITHMETIC,
    FLOAT_COMPARISONS,
    INTEGER_ARITHMETIC,
    Operator,
)
from samebits.ir.types import BOOL, FLOAT_OF_SIZE, I32, INTEGER_OF_SIZE, Type

LARGEST_EXPRESSION = 64
"""In nodes. It keeps lines readable, and every tree far from any parser's nesting limit."""

# What evaluating something may do, as bits. OBSERVED is a call to the host, which sees the order.
READS, WRITES, OBSERVED, FAULTS = 1, 2, 4, 8
ANYTHING = READS | WRITES | OBSERVED | FAULTS

FLOAT_TO_INTEGER = frozenset({Operator.FTOSI, Operator.FTOUI, Operator.FTOSI_OR_MIN})
READS_FLOATS = FLOAT_ARITHMETIC | FLOAT_COMPARISONS | FLOAT_TO_INTEGER | {Operator.FCONVERT}


@dataclass(eq=False)
class Variable(Var):
    points_to: DataType | None = None
    preset: bool = False
    """It has a value before any assignment: it is a parameter, or may be read uninitialised."""
    in_frame: bool = False
    """It holds the address of something in the function's frame."""
    is_named: bool = False
    """A person chose its name, so it is worth passing on to the arguments of a call."""
    is_fixed: bool = False
    """Its type is declared, or something relies on it already, so it must not be inferred."""
    is_view: bool = False
    """A parameter that arrives as the language's own kind of pointer, and not as an address."""
    is_unsigned: bool = False
    """It is declared unsigned, as a caller expects of a parameter or result. No operator minds."""


@dataclass(eq=False)
class ArrayVariable(Variable):
    """An array of the language itself, outside memory. `type` is that of its items.

    It is a local, a parameter passed by reference, or with `values` a constant table of the file.
    """

    length: int = 0
    is_written: bool = False
    values: tuple[Const, ...] | None = None


@dataclass(frozen=True, slots=True)
class Item(Expr):
    """`array[index]`. Whoever builds it knows that the index is inside the array."""

    array: ArrayVariable
    index: Expr

    @property
    def type(self) -> Type:
        return self.array.type

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.array, self.index

    def with_parts(self, parts: tuple[Expr, ...]) -> Expr:
        return Item(self.array, parts[1])


@dataclass(frozen=True, slots=True)
class PlainOperation(Operation):
    """An operation whose operands are known to be ordinary, so a language's own operator serves.

    Signed arithmetic does not overflow, a divisor is not 0, a shift's count is less than the
    width, and a float that is converted fits its integer.
    """

    def with_parts(self, parts: tuple[Expr, ...]) -> Expr:
        return PlainOperation(self.op, parts, self.type, self.mode)


@dataclass(frozen=True, slots=True)
class FrameAddress(Expr):
    """An address in the function's frame. None is left once the variables have been found."""

    offset: int
    type: Type = field()


@dataclass(frozen=True, slots=True)
class Access(Expr):
    """A cell of memory, to read or to assign. A store keeps the low bytes of its value."""

    address: Expr
    cell: Scalar
    may_fault: bool = field(default=False, compare=False)

    @property
    def type(self) -> Type:
        return self.cell.value_type

    @property
    def parts(self) -> tuple[Expr, ...]:
        return (self.address,)

    def with_parts(self, parts: tuple[Expr, ...]) -> "Access":
        return Access(parts[0], self.cell, self.may_fault)


class Reach(NamedTuple):
    """How far a pointer is followed: `size` bytes for certain, and perhaps more if it `is_open`."""

    size: int = 0
    is_open: bool = False
    is_written: bool = False

    def joined(self, other: "Reach") -> "Reach":
        return Reach(
            max(self.size, other.size),
            self.is_open or other.is_open,
            self.is_written or other.is_written,
        )


UNKNOWN_REACH = Reach(0, is_open=True, is_written=True)


class Linkage(Enum):
    PRIVATE = "private"
    PUBLIC = "public"
    FOREIGN = "foreign"
    """Public, and meant for other languages. Rust gives it C's calling convention, with several
    results as references after the parameters, and TypeScript returns them as an object."""


@dataclass(eq=False)
class Routine:
    """Something to call: a function of the program, of the host, or of a runtime."""

    name: str
    parameters: list[Variable] = field(default_factory=list)
    results: list[Variable] = field(default_factory=list)
    """These give each result's type and, if there are several, its name."""
    linkage: Linkage = Linkage.PRIVATE
    address: int | None = None
    effects: int = ANYTHING
    reaches: list[Reach] = field(default_factory=list)
    """For each parameter. Nothing is known of one that is left out."""
    length_argument: int | None = None
    """Which argument says how many bytes the others are followed, as for memcpy."""
    is_indirect: bool = False
    """It calls the function whose address is its first argument."""
    is_copy: bool = False
    """It copies a block: its parameters are the destination, the source and the length."""
    is_intrinsic: bool = False
    """It stands for an `Intrinsic`, and keeps its operands' types while others are inferred."""
    needs_memory: bool = False
    needs_stack: bool = False
    """It takes the stack pointer before its parameters, and a call passes that unasked."""
    push: "Routine | None" = None
    """For one that walks through its arguments in memory: what puts them on the stack."""

    @property
    def result(self) -> Variable | None:
        return self.results[0] if len(self.results) == 1 else None


@dataclass(frozen=True, slots=True)
class Invocation(Expr):
    """A call. Arguments that are left out at the end are zero."""

    routine: Routine
    operands: tuple[Expr, ...]

    @property
    def type(self) -> Type:
        return self.routine.results[0].type if self.routine.results else I32

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.operands

    def with_parts(self, parts: tuple[Expr, ...]) -> Expr:
        return Invocation(self.routine, parts)


@dataclass(frozen=True, slots=True)
class WordList(Expr):
    """Any number of 32-bit words as one argument, for a routine of a runtime."""

    operands: tuple[Expr, ...]

    @property
    def type(self) -> Type:
        return I32

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.operands

    def with_parts(self, parts: tuple[Expr, ...]) -> Expr:
        return WordList(parts)


@dataclass(frozen=True, slots=True)
class Named(Expr):
    """A constant that the file defines under a name."""

    name: str
    value: Const
    note: str = ""

    @property
    def type(self) -> Type:
        return self.value.type


@dataclass(frozen=True, slots=True)
class MemberOf(Expr):
    """The address of a member. The globals are the members of a structure at address 0."""

    base: Expr
    struct: Struct
    member: Member

    @property
    def layout(self) -> DataType:
        return self.member.type

    @property
    def type(self) -> Type:
        return word_type(self.base.type)

    @property
    def parts(self) -> tuple[Expr, ...]:
        return (self.base,)

    def with_parts(self, parts: tuple[Expr, ...]) -> Expr:
        return MemberOf(parts[0], self.struct, self.member)


@dataclass(frozen=True, slots=True)
class ElementOf(Expr):
    """The address of `base[index]`, where each element has this layout."""

    base: Expr
    index: Expr
    layout: DataType

    @property
    def type(self) -> Type:
        return word_type(self.base.type)

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.base, self.index

    def with_parts(self, parts: tuple[Expr, ...]) -> Expr:
        return ElementOf(parts[0], parts[1], self.layout)


Part = MemberOf | ElementOf


def word_type(kind: Type) -> Type:
    """The integer of a float's width, if there is one. Any other type is its own."""
    return INTEGER_OF_SIZE.get(kind.size, kind) if kind.is_float else kind


def float_type(kind: Type) -> Type:
    """The float of an integer's width, if there is one. Any other type is its own."""
    return FLOAT_OF_SIZE.get(kind.size, kind)


def operation(op: Operator, first: Expr, *others: Expr | int) -> Operation:
    """Any operator but a conversion, with nothing folded. An `int` is of the first's type."""
    kind = word_type(first.type) if op in INTEGER_ARITHMETIC else first.type
    rest = (each if isinstance(each, Expr) else Const(each & kind.mask, kind) for each in others)
    operands = (first, *rest)
    if op is Operator.SELECT:
        kind = operands[1].type
    return Operation(op, operands, BOOL if op in COMPARISONS else kind)


def plain(expr: Operation) -> PlainOperation:
    return PlainOperation(expr.op, expr.operands, expr.type, expr.mode)


def converted(expr: Expr, to_float: bool) -> Expr:
    """The same bits, as a float or as an integer."""
    kind = float_type(expr.type) if to_float else word_type(expr.type)
    if kind is expr.type:
        return expr
    if isinstance(expr, Const) and to_float:
        return Const(expr.word, kind)
    return Operation(Operator.BITCAST, (expr,), kind)


def words(arguments: tuple[Expr, ...]) -> WordList:
    return WordList(tuple(converted(each, False) for each in arguments))


def variables_in(expr: Expr) -> list[Variable]:
    return [node for node in gather((expr,), []) if isinstance(node, Variable)]


def gather(exprs: Iterable[Expr], found: list[Expr]) -> list[Expr]:
    """Add every node to `found` in the order of `walk`, which as a generator is half as fast."""
    for expr in exprs:
        found.append(expr)
        if parts := expr.parts:
            gather(parts, found)
    return found


def is_lazy(expr: Expr) -> bool:
    """Whether it may skip every operand but the first."""
    return isinstance(expr, Operation) and (
        expr.op is Operator.SELECT or (expr.type is BOOL and expr.op in (Operator.AND, Operator.OR))
    )


def is_selection(expr: Expr) -> bool:
    return isinstance(expr, Operation) and expr.op is Operator.SELECT


def is_square_root(expr: Expr) -> bool:
    if isinstance(expr, Invocation):
        # A function of the program may have such a name, and do anything.
        return expr.routine.linkage is Linkage.PRIVATE and expr.routine.name.endswith("_sqrt")
    return isinstance(expr, Operation) and expr.op is Operator.FSQRT


def declared_variable(name: str, declared: DataType | None, word: Type) -> Variable:
    """A plain integer is what a names file gives by default, so that is left open to inference."""
    target = viewed_as(declared.target) if isinstance(declared, Pointer) else None
    is_float = isinstance(declared, Scalar) and declared.is_float and declared.size == word.size
    kind = float_type(word) if is_float else word
    return Variable(kind, name, points_to=target, is_named=True, is_fixed=bool(target or is_float))


def own_effects(expr: Expr) -> int:
    """The effects of this node, without those of its operands."""
    if isinstance(expr, Access):
        is_unsafe = expr.may_fault and not isinstance(expr.address, FrameAddress)
        return READS | FAULTS if is_unsafe else READS
    if isinstance(expr, Invocation):
        return expr.routine.effects
    return READS if isinstance(expr, Item) else 0


def effects(expr: Expr) -> int:
    found = own_effects(expr)
    for part in expr.parts:
        found |= effects(part)
    return found
