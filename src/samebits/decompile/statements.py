"""Statements: first in the blocks of a flow graph, then nested, as the printers take them.

`Return`, `Abort`, `FaultIf` and `Test` are the IR's own. The last two occur only in a flow graph.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from samebits.decompile.expressions import Access, Invocation, Item, Routine, Variable, gather
from samebits.ir.expressions import Expr, map_parts
from samebits.ir.statements import Abort, FaultIf, Return, Test


@dataclass(eq=False, slots=True)
class Assignment:
    target: Variable | Access | Item
    value: Expr


@dataclass(eq=False, slots=True)
class Evaluation:
    """A call whose result, if any, is dropped."""

    value: Expr


Simple = Assignment | Evaluation | Return | Abort | FaultIf | Test


@dataclass(eq=False)
class FlowBlock:
    """The IR's `Block`, for statements that can hold calls inside their expressions."""

    start: int
    statements: list[Simple] = field(default_factory=list)
    successors: list["FlowBlock"] = field(default_factory=list)
    cases: list[tuple[int, ...]] | None = None
    """As signed integers."""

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
class CountedLoop:
    """Python's `for counter in range(start, stop, stride)`.

    It declares its counter, which nothing else assigns and which never overflows. Evaluating
    `stop` again gives the same value and has no effect.
    """

    counter: Variable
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

    target: FlowBlock


@dataclass(frozen=True)
class Declaration:
    """Without a value, the variable or array is stored to before it is read."""

    variable: Variable
    value: Expr | None = None


@dataclass(frozen=True, eq=False)
class Unpacking:
    """Calls a routine that has several results, into a variable for each."""

    targets: tuple[Variable, ...]
    value: Invocation
    declares: bool = False


@dataclass(frozen=True, eq=False)
class Comment:
    text: str


Nested = If | Switch | Loop | CountedLoop
Statement = Simple | Nested | Break | Continue | Goto | Declaration | Unpacking | Comment
Body = tuple[Statement, ...]


@dataclass
class Definition:
    """A function in structured form."""

    routine: Routine
    body: Body
    comments: list[str] = field(default_factory=list)
    """Paragraphs, which go above it."""
    fallback: str | None = None
    """Why its control flow reads worse than usual, if it does."""


def inputs(statement: Statement) -> tuple[Expr, ...]:
    """The expressions that a statement evaluates itself."""
    match statement:
        case Assignment(target, value):
            return (*target.parts, value)
        case Test(value) | Evaluation(value) | If(value) | Switch(value) | FaultIf(value):
            return (value,)
        case Return(values):
            return values
        case CountedLoop(_, start, stop):
            return start, stop
        case Loop(Expr() as value) | Declaration(_, Expr() as value) | Unpacking(_, value):
            return (value,)
    return ()


def map_inputs(statement: Simple, change: Callable[[Expr], Expr]) -> None:
    """Replace each of `inputs(statement)`, in place."""
    match statement:
        case Assignment(target, value):
            changed = map_parts(target, change)
            assert isinstance(changed, Variable | Access | Item)
            statement.target, statement.value = changed, change(value)
        case Evaluation(value) | Test(value):
            statement.value = change(value)
        case FaultIf(condition):
            statement.condition = change(condition)
        case Return(values):
            statement.values = tuple(map(change, values))


def assigned(statement: Statement) -> Variable | None:
    """The one variable that a statement assigns. `Unpacking` has several, so it gives none."""
    if isinstance(statement, Assignment):
        return statement.target if isinstance(statement.target, Variable) else None
    return statement.counter if isinstance(statement, CountedLoop) else None


def nodes_read(statement: Statement) -> list[Expr]:
    return gather(inputs(statement), [])


def read_by(statement: Statement) -> list[Variable]:
    return [node for node in nodes_read(statement) if isinstance(node, Variable)]


def bodies(statement: Statement) -> tuple[Body, ...]:
    if not isinstance(statement, Nested):
        return ()
    if isinstance(statement, If):
        return statement.then, statement.otherwise
    if isinstance(statement, Switch):
        return statement.arms
    return (statement.body, statement.step) if isinstance(statement, Loop) else (statement.body,)


def map_bodies(statement: Statement, change: Callable[[Body], Body]) -> Statement:
    if isinstance(statement, If):
        return If(statement.value, change(statement.then), change(statement.otherwise))
    if isinstance(statement, Switch):
        return replace(statement, arms=tuple(map(change, statement.arms)))
    if isinstance(statement, Loop):
        return Loop(statement.value, change(statement.body), change(statement.step))
    if isinstance(statement, CountedLoop):
        return replace(statement, body=change(statement.body))
    return statement


def descend(body: Iterable[Statement], *, into_loops: bool = True) -> Iterator[Statement]:
    """Every statement, in the order of the text."""
    pending = list(body)[::-1]
    while pending:
        yield (statement := pending.pop())
        if into_loops or not isinstance(statement, Loop | CountedLoop):
            for inner in bodies(statement)[::-1]:
                pending += inner[::-1]


def all_nodes(body: Body) -> list[Expr]:
    """Every node of every expression, with the places that are assigned."""
    found: list[Expr] = []
    for statement in descend(body):
        if isinstance(statement, Assignment):
            found.append(statement.target)
        gather(inputs(statement), found)
    return found


def variables_of(body: Body) -> list[Variable]:
    """In order of first mention."""
    found: list[Variable | None] = []
    for statement in descend(body):
        found += read_by(statement)
        found += statement.targets if isinstance(statement, Unpacking) else (assigned(statement),)
    return [each for each in dict.fromkeys(found) if each]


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
    return not isinstance(last, Return | Abort | Break | Continue | Goto)


def else_if_chain(statement: If) -> tuple[list[If], Body]:
    chain = [statement]
    while len(last := chain[-1].otherwise) == 1 and isinstance(last[0], If):
        chain.append(last[0])
    return chain, last


def with_step_inline(loop: Loop) -> Body:
    """The body of the same loop in a language without C's `for`."""

    def stepping(body: Body) -> Body:
        result: list[Statement] = []
        for each in body:
            result += loop.step if isinstance(each, Continue) else ()
            result.append(map_bodies(each, stepping) if isinstance(each, If | Switch) else each)
        return tuple(result)

    return stepping(loop.body) + (loop.step if falls_through(loop.body) else ())


def statements_of(blocks: list[FlowBlock]) -> list[Simple]:
    return [statement for block in blocks for statement in block.statements]
