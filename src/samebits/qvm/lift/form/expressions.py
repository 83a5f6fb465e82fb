"""Expression trees, and the routines that they call.

No tree holds two parts whose order of evaluation matters, except where the tree fixes that order:
an argument before its call, and the left of `and`, `or` and a selection before the right. So each
language may evaluate operands in the order it likes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, NamedTuple

from samebits.decompile.layouts import FLOAT, ArrayOf, DataType, Member, Struct
from samebits.qvm.opcodes import BRANCHES, FLOAT_ARITHMETIC, FLOAT_BRANCHES, Op, signed

Cell = Literal["f32", "i32", "i16", "u16", "i8", "u8"]
CELL_BYTES: dict[Cell, int] = {"f32": 4, "i32": 4, "i16": 2, "u16": 2, "i8": 1, "u8": 1}
FLOATS = ArrayOf(FLOAT, 16)
"""What a pointer to floats is taken to point to: a 4 by 4 matrix at most."""

LARGEST_EXPRESSION = 64
"""In nodes. It keeps lines readable, and every tree far from any parser's nesting limit."""

# What evaluating something may do. OBSERVED is a trap, whose order the host can see.
READS, WRITES, OBSERVED, FAULTS = 1, 2, 4, 8
ANYTHING = READS | WRITES | OBSERVED | FAULTS


class Form(Enum):
    """The operations that are no opcode."""

    NOT = "not"
    AND = "and"
    OR = "or"
    SELECT = "select"
    BITS = "the word of a float"
    FLOAT = "the float that a word spells"
    WORDS = "a list of argument words"


@dataclass(frozen=True, slots=True)
class Const:
    word: int
    """Signed."""
    is_float: bool = False


@dataclass(eq=False, slots=True)
class Var:
    name: str = ""
    is_float: bool = False
    points_to: DataType | None = None
    preset: bool = False
    """It has a value before any assignment: it is a parameter, or may be read uninitialised."""
    in_frame: bool = False
    """It holds the address of something in the function's frame."""
    is_named: bool = False
    """A person chose its name, so it is worth passing on to the arguments of a call."""


@dataclass(frozen=True, slots=True)
class Frame:
    """An address in the function's frame."""

    offset: int


@dataclass(frozen=True, slots=True)
class Load:
    address: "Expr"
    cell: Cell


@dataclass(frozen=True, slots=True)
class Operation:
    op: Op | Form
    operands: tuple["Expr", ...]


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


@dataclass(eq=False)
class Routine:
    """Something to call: a function of the image, a trap, or a helper of the runtime."""

    name: str
    entry: int | None = None
    """The call target, which is negative for a trap. A helper has none."""
    parameters: list[Var] = field(default_factory=list)
    arguments_read: int = 0
    result: Var | None = None
    may_return_nothing: bool = False
    effects: int = ANYTHING
    reaches: list[Reach] = field(default_factory=list)
    length_argument: int | None = None
    """Which argument says how many bytes the others are followed, as for memcpy."""
    needs_memory: bool = False
    needs_stack: bool = False
    arguments_on_stack: bool = False
    """It takes the address of an argument, as a variadic function does."""


@dataclass(frozen=True, slots=True)
class Call:
    routine: Routine
    operands: tuple["Expr", ...]


@dataclass(frozen=True, slots=True)
class Named:
    """A constant with a name: the address of a string or of an untyped global, or a function."""

    name: str
    word: int
    note: str = ""


@dataclass(frozen=True, slots=True)
class Field:
    """The address of a member. The globals are the members of a structure at address 0."""

    base: "Expr"
    struct: Struct
    member: Member

    @property
    def type(self) -> DataType:
        return self.member.type


@dataclass(frozen=True, slots=True)
class Element:
    """The address of `base[index]`."""

    base: "Expr"
    index: "Expr"
    type: DataType


Expr = Const | Var | Frame | Load | Operation | Call | Named | Field | Element

ZERO, ONE = Const(0), Const(1)
DIVISIONS = frozenset({Op.DIVI, Op.DIVU, Op.MODI, Op.MODU})
FLOAT_OPERANDS = frozenset({*FLOAT_ARITHMETIC, *FLOAT_BRANCHES, Op.NEGF, Op.CVFI, Form.BITS})
FLOAT_RESULTS = frozenset({*FLOAT_ARITHMETIC, Op.NEGF, Op.CVIF, Form.FLOAT})
CONDITIONS = frozenset({*BRANCHES, Form.NOT, Form.AND, Form.OR})
LAZY = frozenset({Form.AND, Form.OR, Form.SELECT})
"""These may skip every operand but the first."""


def operation(op: Op | Form, *operands: Expr) -> Operation:
    return Operation(op, operands)


def parts(expr: Expr) -> tuple[Expr, ...]:
    if isinstance(expr, Operation | Call):
        return expr.operands
    if isinstance(expr, Load):
        return (expr.address,)
    if isinstance(expr, Field):
        return (expr.base,)
    return (expr.base, expr.index) if isinstance(expr, Element) else ()


def walk(expr: Expr) -> Iterator[Expr]:
    pending = [expr]
    while pending:
        yield (node := pending.pop())
        pending += parts(node)[::-1]


def variables(expr: Expr) -> list[Var]:
    return [node for node in walk(expr) if isinstance(node, Var)]


def size(expr: Expr) -> int:
    return sum(1 for _ in walk(expr))


def map_parts(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    if isinstance(expr, Operation):
        return Operation(expr.op, tuple(map(change, expr.operands)))
    if isinstance(expr, Call):
        return Call(expr.routine, tuple(map(change, expr.operands)))
    if isinstance(expr, Field):
        return Field(change(expr.base), expr.struct, expr.member)
    if isinstance(expr, Element):
        return Element(change(expr.base), change(expr.index), expr.type)
    return Load(change(expr.address), expr.cell) if isinstance(expr, Load) else expr


def own_effects(expr: Expr) -> int:
    """The effects of this node, without those of its operands."""
    if isinstance(expr, Load):
        return READS
    if isinstance(expr, Call):
        return expr.routine.effects
    is_division = isinstance(expr, Operation) and expr.op in DIVISIONS
    return FAULTS if is_division and not is_safe_divisor(parts(expr)[1]) else 0


def effects(expr: Expr) -> int:
    found = own_effects(expr)
    for part in parts(expr):
        found |= effects(part)
    return found


def is_safe_divisor(expr: Expr) -> bool:
    return isinstance(expr, Const) and expr.word not in (0, -1)


def is_float(expr: Expr) -> bool:
    match expr:
        case Const() | Var():
            return expr.is_float
        case Load():
            return expr.cell == "f32"
        case Call(Routine(result=Var() as result)):
            return result.is_float
        case Operation(Form.SELECT, (_, chosen, _)):
            return is_float(chosen)
    return isinstance(expr, Operation) and expr.op in FLOAT_RESULTS


def split_sum(expr: Expr) -> tuple[list[Expr], int]:
    """The terms of an integer sum that are not constant, and the total of those that are."""
    match expr:
        case Const(word):
            return [], word
        case Operation(Op.ADD, (left, right)):
            (first, offset), (second, more) = split_sum(left), split_sum(right)
            return first + second, signed(offset + more)
        case Operation(Op.SUB, (left, Const(word))):
            terms, offset = split_sum(left)
            return terms, signed(offset - word)
    return [expr], 0


def join_sum(terms: list[Expr], offset: int = 0) -> Expr:
    if not terms:
        return Const(offset)
    total = terms[0]
    for term in terms[1:]:
        total = operation(Op.ADD, total, term)
    if -(1 << 31) < offset < 0:
        return operation(Op.SUB, total, Const(-offset))
    return operation(Op.ADD, total, Const(offset)) if offset else total
