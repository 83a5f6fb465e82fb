"""Expression trees. They have no effect but to read memory, so operands may run in any order.

`Expr` is open to subclasses: the decompiler adds nodes of its own, and `walk` and `map_parts`
reach them through `parts` and `with_parts`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import PurePath
from typing import TYPE_CHECKING, Literal, NamedTuple

from samebits.bits.softfloat import DEFAULT_MODE, FloatMode
from samebits.ir.operators import Operator
from samebits.ir.types import Type


class Span(NamedTuple):
    """A place in a source file, counted from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


Location = int | Span | None
"""Where a node came from: an instruction's address, or a span. Equality ignores it."""


def place_text(at: Location) -> str:
    """For a report, which holds no folder."""
    if isinstance(at, Span):
        return str(at._replace(file=PurePath(at.file).name))
    return "an unknown place" if at is None else hex(at)


class BadAddress(Enum):
    WRAP = "wrap"
    """The address is taken modulo the size, which is a power of two."""
    FAULT = "fault"


@dataclass(frozen=True)
class Space:
    """A named array of bytes, at the addresses `base` to `base + size`.

    The rule for a bad address looks at an access's first byte. One that starts inside and runs
    past the end reaches a few spare bytes, as it does in the QVM engines.
    """

    name: str
    size: int
    address_type: Type
    byte_order: Literal["little", "big"] = "little"
    bad_address: BadAddress = BadAddress.FAULT
    base: int = 0
    read_only: tuple[range, ...] = ()
    """A store that touches one of these addresses faults."""


class Expr:
    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def type(self) -> Type: ...
        @property
        def at(self) -> Location: ...

    @property
    def parts(self) -> tuple["Expr", ...]:
        return ()

    def with_parts(self, parts: tuple["Expr", ...]) -> "Expr":
        return self


@dataclass(frozen=True, slots=True)
class Const(Expr):
    word: int
    """The bits, unsigned."""
    type: Type = field()
    at: Location = field(default=None, compare=False)

    @property
    def signed(self) -> int:
        return self.type.signed(self.word)


@dataclass(eq=False)
class Var(Expr):
    """A mutable variable of one function. Two are the same only if they are one object."""

    type: Type = field()
    name: str = ""
    at: Location = None


@dataclass(frozen=True, slots=True)
class Load(Expr):
    space: Space
    address: Expr
    type: Type = field()
    at: Location = field(default=None, compare=False)

    @property
    def parts(self) -> tuple[Expr, ...]:
        return (self.address,)

    def with_parts(self, parts: tuple[Expr, ...]) -> Expr:
        return Load(self.space, parts[0], self.type, self.at)


@dataclass(frozen=True, slots=True)
class Operation(Expr):
    op: Operator
    operands: tuple[Expr, ...]
    type: Type = field()
    mode: FloatMode = DEFAULT_MODE
    """The precision, rounding, flushing and NaN rule. Only operators on floats read it."""
    at: Location = field(default=None, compare=False)

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.operands

    def with_parts(self, parts: tuple[Expr, ...]) -> Expr:
        return Operation(self.op, parts, self.type, self.mode, self.at)


@dataclass(frozen=True, slots=True)
class Intrinsic(Expr):
    """A pure function that the IR does not define, such as `sinf` or `rsqrtss`.

    A proof knows only that equal operands give equal results. A run needs a model of it.
    """

    name: str
    operands: tuple[Expr, ...]
    type: Type = field()
    at: Location = field(default=None, compare=False)

    @property
    def parts(self) -> tuple[Expr, ...]:
        return self.operands

    def with_parts(self, parts: tuple[Expr, ...]) -> Expr:
        return replace(self, operands=parts)


def walk(expr: Expr) -> Iterator[Expr]:
    """Every node of the tree, each before its parts."""
    pending = [expr]
    while pending:
        yield (node := pending.pop())
        pending += node.parts[::-1]


def map_parts(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    parts = expr.parts
    return expr.with_parts(tuple(map(change, parts))) if parts else expr


def variables(expr: Expr) -> list[Var]:
    return [node for node in walk(expr) if isinstance(node, Var)]


def size(expr: Expr) -> int:
    return 1 + sum(map(size, expr.parts))
