"""Statements: first in the blocks of a flow graph, then in the structured form that is emitted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from samebits.qvm.lift.form.expressions import Expr, Load, Routine, Var, variables


@dataclass(eq=False, slots=True)
class Assign:
    target: Var | Load
    value: Expr


@dataclass(eq=False, slots=True)
class Evaluate:
    value: Expr


@dataclass(eq=False, slots=True)
class Return:
    value: Expr | None = None


@dataclass(eq=False, slots=True)
class Test:
    """Ends a block that has several successors."""

    value: Expr


Simple = Assign | Evaluate | Return | Test


@dataclass(eq=False)
class Block:
    """Without `cases`, two successors are (true, false). With them, the last is the default."""

    start: int
    statements: list[Simple] = field(default_factory=list)
    successors: list["Block"] = field(default_factory=list)
    cases: list[tuple[int, ...]] | None = None

    @property
    def test(self) -> Expr:
        last = self.statements[-1]
        assert isinstance(last, Test)
        return last.value

    @property
    def is_branch(self) -> bool:
        return len(self.successors) == 2 and self.cases is None


@dataclass(frozen=True, eq=False)
class If:
    value: Expr
    then: "Body"
    otherwise: "Body" = ()


@dataclass(frozen=True, eq=False)
class Switch:
    """No arm falls into the next. The last arm, which has no values in `cases`, is the default."""

    value: Expr
    cases: tuple[tuple[int, ...], ...]
    arms: tuple["Body", ...]


@dataclass(frozen=True, eq=False)
class Loop:
    """C's `for (; value; step) body`. A step may hold an `if` that breaks."""

    value: Expr | None
    body: "Body"
    step: "Body" = ()


@dataclass(frozen=True, eq=False)
class Count:
    """A loop whose counter belongs to it alone, and whose `stop` does not change."""

    counter: Var
    start: Expr
    stop: Expr
    stride: int
    body: "Body"


@dataclass(frozen=True)
class Break:
    """Leaves the innermost loop, never a switch."""


@dataclass(frozen=True)
class Continue:
    """Goes to the innermost loop's step."""


@dataclass(frozen=True)
class Goto:
    """A forward jump. None is left once a function is structured."""

    target: Block


@dataclass(frozen=True)
class Declare:
    variable: Var
    value: Expr | None = None


Statement = Simple | If | Switch | Loop | Count | Break | Continue | Goto | Declare
Body = tuple[Statement, ...]


@dataclass
class Definition:
    """A function in structured form."""

    routine: Routine
    body: Body
    comments: list[str] = field(default_factory=list)
    fallback: str | None = None
    callees: list[Routine] | None = None
    """Once they have been looked for."""


def inputs(statement: Statement) -> tuple[Expr, ...]:
    """The expressions that a statement evaluates itself."""
    if isinstance(statement, Assign) and isinstance(statement.target, Load):
        return statement.target.address, statement.value
    if isinstance(statement, Count):
        return statement.start, statement.stop
    value: Expr | None = getattr(statement, "value", None)
    return () if value is None else (value,)


def assigned(statement: Statement) -> Var | None:
    if isinstance(statement, Assign) and isinstance(statement.target, Var):
        return statement.target
    return statement.counter if isinstance(statement, Count) else None


def read_by(statement: Statement) -> list[Var]:
    return [variable for expr in inputs(statement) for variable in variables(expr)]


def map_inputs(statement: Simple, change: Callable[[Expr], Expr]) -> None:
    if isinstance(statement, Assign) and isinstance(statement.target, Load):
        statement.target = Load(change(statement.target.address), statement.target.cell)
    if statement.value is not None:
        statement.value = change(statement.value)


def bodies(statement: Statement) -> tuple[Body, ...]:
    if isinstance(statement, If):
        return statement.then, statement.otherwise
    if isinstance(statement, Switch):
        return statement.arms
    if isinstance(statement, Loop):
        return statement.body, statement.step
    return (statement.body,) if isinstance(statement, Count) else ()


def map_bodies(statement: Statement, change: Callable[[Body], Body]) -> Statement:
    if isinstance(statement, If):
        return If(statement.value, change(statement.then), change(statement.otherwise))
    if isinstance(statement, Switch):
        return replace(statement, arms=tuple(map(change, statement.arms)))
    if isinstance(statement, Loop):
        return Loop(statement.value, change(statement.body), change(statement.step))
    if isinstance(statement, Count):
        return replace(statement, body=change(statement.body))
    return statement


def descend(body: Iterable[Statement], *, into_loops: bool = True) -> Iterator[Statement]:
    """Every statement, in the order of the text."""
    pending = list(body)[::-1]
    while pending:
        yield (statement := pending.pop())
        if into_loops or not isinstance(statement, Loop | Count):
            for inner in bodies(statement)[::-1]:
                pending += inner[::-1]


def length(body: Body) -> int:
    return sum(1 for _ in descend(body))


def falls_through(body: Body) -> bool:
    """Whether control can run off the end."""
    if not body:
        return True
    last = body[-1]
    if isinstance(last, If | Switch):
        return any(map(falls_through, bodies(last)))
    if isinstance(last, Loop) and last.value is None:
        return Break() in descend(last.body + last.step, into_loops=False)
    return not isinstance(last, Return | Break | Continue | Goto)


def else_if_chain(statement: If) -> tuple[list[If], Body]:
    chain = [statement]
    while len(last := chain[-1].otherwise) == 1 and isinstance(last[0], If):
        chain.append(last[0])
    return chain, last


def in_flow_order(entry: Block) -> list[Block]:
    """The reachable blocks in reverse postorder, which keeps to the order of the code if it can."""

    def unvisited_successors(block: Block) -> Iterator[Block]:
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


def predecessors(blocks: list[Block]) -> dict[Block, list[Block]]:
    """One entry an edge."""
    sources: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for successor in block.successors:
            sources[successor].append(block)
    return sources


def statements_of(blocks: list[Block]) -> list[Simple]:
    return [statement for block in blocks for statement in block.statements]
