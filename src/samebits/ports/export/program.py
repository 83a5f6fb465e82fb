"""A port with static types: what translation makes, and what each language's writer prints.

Expressions are terms. A term's variable stands for a `Variable`, an `Item` or an `Invocation`.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from samebits.bits import WordType
from samebits.symbolic import build
from samebits.symbolic.terms import Range, Sort, Term, subterms

Declares = Literal["constant", "mutable"] | None
OuterType = WordType | Literal["i64"]
"""The type of a parameter or an output of the exported function."""


@dataclass(eq=False)
class Variable:
    name: str
    kind: Any
    """Its values' type in Python."""
    sort: Sort
    """How it is stored. A Python float that only ever holds binary32 values is stored as one."""
    range: Range
    length: int | None = None
    """Of an array."""
    values: tuple[Term, ...] | None = None
    """Of a constant, or a constant table."""
    written: bool = False
    """Whether an array's items are stored to."""
    growths: int = 0

    def term(self, detail: Any = None) -> Term:
        return build.variable(detail or self, self.sort, self.range)


class Item(NamedTuple):
    array: Variable
    position: Term


class Invocation(NamedTuple):
    function: "Function"
    args: tuple[Term | Variable, ...]


@dataclass(eq=False)
class Assign:
    target: Variable
    value: Term
    declares: Declares = None


@dataclass(eq=False)
class Store:
    target: Variable
    position: Term
    value: Term


@dataclass(eq=False)
class Call:
    targets: list[Variable]
    invocation: Invocation
    declares: Declares = None


@dataclass(eq=False)
class If:
    condition: Term
    body: "Block"
    otherwise: "Block"


@dataclass(eq=False)
class While:
    condition: Term
    body: "Block"


@dataclass(eq=False)
class For:
    counter: Variable
    start: Term
    stop: Term
    step: int
    body: "Block"


@dataclass(eq=False)
class Return:
    values: list[Term]


@dataclass(eq=False)
class Jump:
    word: Literal["break", "continue"]


@dataclass(eq=False)
class Abort:
    error: str


@dataclass(eq=False)
class Comment:
    text: str


@dataclass(eq=False)
class Declare:
    variable: Variable


Statement = Assign | Store | Call | If | While | For | Return | Jump | Abort | Comment | Declare
Block = list[Statement]


@dataclass(eq=False)
class Function:
    name: str
    about: str = ""
    parameters: list[Variable] = field(default_factory=list)
    """An array result is one too, which the caller provides."""
    results: list[Variable] = field(default_factory=list)
    body: Block = field(default_factory=list)


@dataclass
class Program:
    helpers: list[Function]
    """Each after those that it calls."""
    entry: Function
    inputs: Sequence[OuterType]
    outputs: Mapping[str, OuterType]
    notes: Sequence[str]

    @property
    def functions(self) -> list[Function]:
        return [*self.helpers, self.entry]


def blocks_of(statement: Statement) -> list[Block]:
    if isinstance(statement, If):
        return [statement.body, statement.otherwise]
    return [statement.body] if isinstance(statement, While | For) else []


def walk(block: Block) -> Iterator[Statement]:
    for statement in block:
        yield statement
        for inner in blocks_of(statement):
            yield from walk(inner)


def parts_read(statement: Statement) -> Iterator[Term | Variable | Function]:
    """Every term, variable and function that a statement uses, apart from its inner blocks."""
    match statement:
        case Assign(value=value) | If(condition=value) | While(condition=value):
            yield from parts_of(value)
        case Store(position=first, value=second) | For(start=first, stop=second):
            yield from parts_of(first, second)
        case Return():
            yield from parts_of(*statement.values)
        case Call():
            yield statement.invocation.function
            yield from parts_of(*statement.invocation.args)


def parts_of(*values: Term | Variable) -> Iterator[Term | Variable | Function]:
    yield from (value for value in values if isinstance(value, Variable))
    for term in subterms(value for value in values if isinstance(value, Term)):
        yield term
        match term.detail:
            case Variable():
                yield term.detail
            case Item():
                yield from parts_of(*term.detail)
            case Invocation():
                yield term.detail.function
                yield from parts_of(*term.detail.args)


def targets_of(statement: Statement) -> list[Variable]:
    if isinstance(statement, Call):
        return statement.targets
    return [statement.target] if isinstance(statement, Assign | Store) else []
