"""Statements, and the blocks of a flow graph that hold them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol, Self, TypeVar

from samebits.ir.expressions import Expr, Location, Space, Var


class FaultKind(Enum):
    """Why a run has no result. Code decides by this, and never by a message's wording."""

    DIVIDE = "divide"
    ADDRESS = "address"
    STACK = "stack"
    INSTRUCTION = "instruction"
    """The original itself refuses an instruction, or traps on purpose."""
    EXCEPTION = "exception"
    """The source throws or panics."""
    UNDEFINED = "undefined"
    """The source's language leaves the behaviour undefined, as C does for a signed overflow."""
    UNTRANSLATED = "untranslated"
    """The original may well go on, but the IR cannot follow it."""
    BUDGET = "budget"


@dataclass(eq=False, slots=True)
class Assign:
    target: Var
    value: Expr
    at: Location = None


@dataclass(eq=False, slots=True)
class Store:
    space: Space
    address: Expr
    value: Expr
    at: Location = None


@dataclass(eq=False, slots=True)
class Copy:
    """Copies `length` bytes as memmove does.

    In a space that wraps, or if `is_clipped`, the block is cut short at the top of the space.
    """

    space: Space
    destination: Expr
    source: Expr
    length: Expr
    is_clipped: bool = False
    by_words: bool = False
    """Copy whole 4-byte words instead, lowest first, even if the blocks overlap."""
    at: Location = None


@dataclass(eq=False, slots=True)
class Call:
    """Calls the module's function at the address `callee`, or else asks the host."""

    results: tuple[Var, ...]
    callee: Expr
    arguments: tuple[Expr, ...]
    at: Location = None


@dataclass(eq=False, slots=True)
class FaultIf:
    condition: Expr
    kind: FaultKind
    reason: str
    at: Location = None


@dataclass(eq=False, slots=True)
class Test:
    """Ends a block that has several successors, and chooses among them."""

    value: Expr
    at: Location = None


@dataclass(eq=False, slots=True)
class Return:
    values: tuple[Expr, ...] = ()
    is_void: bool = False
    """The source returns nothing here, and `values` are only what its engine leaves behind."""
    at: Location = None


@dataclass(eq=False, slots=True)
class Halt:
    """Ends the whole run, however deep the calls are. A slice stops with this."""

    values: tuple[Expr, ...] = ()
    at: Location = None


@dataclass(eq=False, slots=True)
class Abort:
    kind: FaultKind
    reason: str
    at: Location = None


Statement = Assign | Store | Copy | Call | FaultIf | Test | Return | Halt | Abort


@dataclass(eq=False)
class Block:
    """Statements that run in order, and where to go next.

    A block with no successor ends in `Return`, `Halt` or `Abort`, and one with several in `Test`.
    Without `cases`, two successors are (true, false). With them, successor i is taken for the
    words `cases[i]`, and the last successor for every other word.
    """

    start: int
    """The address of its first instruction, which gives the order of the source."""
    statements: list[Statement] = field(default_factory=list)
    successors: list["Block"] = field(default_factory=list)
    cases: list[tuple[int, ...]] | None = None

    def __repr__(self) -> str:
        return f"<block at {self.start}>"


def inputs(statement: Statement) -> tuple[Expr, ...]:
    """The expressions that a statement evaluates."""
    match statement:
        case Assign(value=value) | Test(value=value) | FaultIf(condition=value):
            return (value,)
        case Store():
            return statement.address, statement.value
        case Copy():
            return statement.destination, statement.source, statement.length
        case Call():
            return statement.callee, *statement.arguments
        case Return() | Halt():
            return statement.values
        case Abort():
            return ()


def map_inputs(statement: Statement, change: Callable[[Expr], Expr]) -> None:
    """Replace each of `inputs(statement)`, in place."""
    match statement:
        case Assign() | Test():
            statement.value = change(statement.value)
        case FaultIf():
            statement.condition = change(statement.condition)
        case Store():
            statement.address, statement.value = map(change, inputs(statement))
        case Copy():
            statement.destination, statement.source, statement.length = map(
                change, inputs(statement)
            )
        case Call():
            statement.callee = change(statement.callee)
            statement.arguments = tuple(map(change, statement.arguments))
        case Return() | Halt():
            statement.values = tuple(map(change, statement.values))


def assigned(statement: Statement) -> tuple[Var, ...]:
    if isinstance(statement, Assign):
        return (statement.target,)
    return statement.results if isinstance(statement, Call) else ()


class _Vertex(Protocol):
    """A block of the IR, or of the decompiler."""

    start: int

    @property
    def successors(self) -> Sequence[Self]: ...


_Block = TypeVar("_Block", bound=_Vertex)


def in_flow_order(entry: _Block) -> list[_Block]:
    """The reachable blocks in reverse postorder, which keeps to the order of the code if it can."""

    def unvisited_successors(block: _Block) -> Iterator[_Block]:
        return iter(sorted(block.successors, key=lambda each: -each.start))

    order, seen, path = [], {entry}, [(entry, unvisited_successors(entry))]
    while path:
        block = next((each for each in path[-1][1] if each not in seen), None)
        if block is None:
            order.append(path.pop()[0])
        else:
            seen.add(block)
            path.append((block, unvisited_successors(block)))
    return order[::-1]


def predecessors(blocks: list[_Block]) -> dict[_Block, list[_Block]]:
    """The blocks that lead to each block, once for each edge."""
    sources: dict[_Block, list[_Block]] = {block: [] for block in blocks}
    for block in blocks:
        for successor in block.successors:
            sources[successor].append(block)
    return sources


def immediate_dominators(blocks: list[Block]) -> dict[Block, Block]:
    """For each block, the last other block that every path to it goes through.

    The blocks are in flow order, and the entry is given itself. This is Cooper, Harvey and
    Kennedy's method: a block's dominator is where the dominator chains of its sources meet.
    """
    rank, sources = {block: number for number, block in enumerate(blocks)}, predecessors(blocks)
    dominators = {blocks[0]: blocks[0]}
    has_changed = True
    while has_changed:
        has_changed = False
        for block in blocks[1:]:
            found, *others = (each for each in sources[block] if each in dominators)
            for other in others:
                found = common_dominator(found, other, dominators, rank)
            has_changed |= dominators.get(block) is not found
            dominators[block] = found
    return dominators


def common_dominator(
    a: _Block, b: _Block, dominators: dict[_Block, _Block], rank: dict[_Block, int]
) -> _Block:
    while a is not b:
        a, b = (dominators[a], b) if rank[a] > rank[b] else (a, dominators[b])
    return a
