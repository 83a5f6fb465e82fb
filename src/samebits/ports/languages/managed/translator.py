"""Statements, and the expressions that mean the same in all four languages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import NamedTuple

from samebits.ir.statements import FaultKind
from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.flow import Arrival, Flow, PathEnded, unmodelled
from samebits.ports.languages.managed.loops import close_loop
from samebits.ports.languages.managed.runtime_math import RuntimeMath
from samebits.ports.languages.managed.scalars import folded
from samebits.ports.languages.managed.signatures import Input, Wishes
from samebits.ports.languages.managed.tree import Node
from samebits.ports.languages.managed.values import (
    UNDEFINED,
    Cell,
    Kind,
    ManagedValue,
    Scalar,
    describe,
)
from samebits.ports.shapes import Shape

MOST_STEPS = 4_000_000
"""Nodes evaluated. That is a minute or two of work."""
_DEEPEST_CALLS = 24
"""Each call of the user's is some thirty of ours, and Python allows 1,000."""
_MOST_UNROLLED = 4096
"""Rounds of a loop with a known count, after which the rest stay a loop."""
_MOST_EARLY_EXITS = 64
"""Rounds of such a loop that the inputs may end early, after which the rest stay a loop."""

Observer = Callable[[Flow, Node, Scalar], Scalar]
"""Sees the value of each of the user's numeric expressions, and gives the one to go on with."""


@dataclass(eq=False)
class Scope:
    parent: "Scope | None" = None
    cells: dict[str, Cell] = field(default_factory=dict)
    is_captured: bool = False
    """Whether a closure keeps its variables alive."""

    def find(self, name: str) -> Cell | None:
        scope: Scope | None = self
        while scope is not None and name not in scope.cells:
            scope = scope.parent
        return scope.cells[name] if scope else None

    def capture(self) -> "Scope":
        self.is_captured = True
        if self.parent and not self.parent.is_captured:
            self.parent.capture()
        return self


class Place(NamedTuple):
    """Something that can be assigned to."""

    get: Callable[[], ManagedValue]
    set: Callable[[ManagedValue], ManagedValue]
    """Gives the value as it was stored."""
    declared: object = None


@dataclass
class _Target:
    """Where `break` or `continue` goes."""

    label: str | None
    is_continue: bool = False
    needs_label: bool = False
    arrivals: list[Arrival] = field(default_factory=list)


class Translator(ABC):
    assumptions: tuple[str, ...]

    def __init__(self, math: RuntimeMath) -> None:
        self.flow, self.math, self.scope = Flow(), math, Scope()
        self.wishes = Wishes()
        self.observe: Observer | None = None
        self._returns: list[Arrival] = []
        self._targets: list[_Target] = []
        self._depth = self.steps = 0

    # What each language defines.

    @abstractmethod
    def call_entry(self, arguments: Sequence[Input]) -> tuple[ManagedValue, list[ManagedValue]]:
        """Call the port with new inputs. Gives its result, and each argument as it is after."""

    @abstractmethod
    def parts(self, value: ManagedValue, shape: Shape) -> dict[str, ManagedValue]:
        """The elements or members of a result, by the names that the shape would give them."""

    @abstractmethod
    def output(self, value: ManagedValue, kind: Kind) -> Scalar:
        """A number in a result, as its column holds it."""

    @abstractmethod
    def own_expression(self, node: Node) -> ManagedValue: ...

    @abstractmethod
    def place(self, node: Node) -> Place: ...

    @abstractmethod
    def assign(self, node: tree.Assignment) -> ManagedValue:
        """A plain assignment, to a place or a pattern."""

    @abstractmethod
    def declare(self, node: tree.Declaration) -> None: ...

    @abstractmethod
    def hoist(self, statements: Sequence[Node]) -> None:
        """Declare the names that hold in the whole of a block."""

    @abstractmethod
    def before_loop(self, loop: tree.Loop) -> None:
        """A chance to do its rounds by a quicker way."""

    def hoist_in_switch(self, statements: Sequence[Node]) -> None:
        self.hoist(statements)

    @abstractmethod
    def truth(self, value: ManagedValue) -> Scalar: ...

    @abstractmethod
    def binary(self, symbol: str, left: ManagedValue, right: ManagedValue) -> ManagedValue: ...

    @abstractmethod
    def incremented(self, value: ManagedValue, symbol: str) -> tuple[ManagedValue, ManagedValue]:
        """The value before and after `++` or `--`."""

    @abstractmethod
    def matches(self, subject: ManagedValue, label: Node) -> Scalar:
        """Whether a `switch` goes to this label."""

    @abstractmethod
    def returned(self, value: Node) -> ManagedValue: ...

    # Expressions.

    def mark(self, node: Node) -> None:
        self.flow.at = node.at or self.flow.at

    def scalar(self, value: ManagedValue) -> Scalar:
        if not isinstance(value, Scalar):
            self.flow.refuse(f"{describe(value)} in the place of a number")
        return value

    def condition(self, node: Node) -> Scalar:
        return self.truth(self.evaluate(node))

    def evaluate(self, node: Node) -> ManagedValue:
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise unmodelled(f"code that takes more than {MOST_STEPS:,} steps", self.flow.at)
        self.mark(node)
        value = self._value_of(node)
        is_stored = isinstance(node, tree.Assignment)
        return value if is_stored else self.observed(node, value)

    def observed(self, node: Node, value: ManagedValue) -> ManagedValue:
        if self.observe and node.syntax and isinstance(value, Scalar):
            return self.observe(self.flow, node, value)
        return value

    def _value_of(self, node: Node) -> ManagedValue:
        match node:
            case tree.Name():
                return self.own_expression(node)
            case tree.Literal():
                return node.value
            case tree.BinaryOperation() if node.symbol not in ("&&", "||", "??"):
                left, right = self.evaluate(node.left), self.evaluate(node.right)
                self.mark(node)
                return self.binary(node.symbol, left, right)
            case tree.Assignment(symbol=""):
                return self.assign(node)
            case tree.Assignment():
                place = self.place(node.target)
                left, right = self.observed(node.target, place.get()), self.evaluate(node.value)
                self.mark(node)
                return place.set(self.observed(node, self.binary(node.symbol, left, right)))
            case tree.Increment():
                place = self.place(node.target)
                self.mark(node)
                old, new = self.incremented(place.get(), node.symbol)
                new = place.set(folded(new) if isinstance(new, Scalar) else new)
                return old if node.gives_old else new
            case tree.Series():
                return [self.evaluate(part) for part in node.parts][-1]
            case tree.Throw():
                self.flow.stop(FaultKind.EXCEPTION, "it throws")
            case tree.Refused():
                self.flow.refuse(node.what)
        return self.own_expression(node)

    # Statements.

    @contextmanager
    def inside(self, parent: Scope | None) -> Iterator[Scope]:
        outer, self.scope = self.scope, Scope(parent)
        scope = self.scope
        try:
            yield scope
        finally:
            self.scope = outer
            if not scope.is_captured:
                for cell in scope.cells.values():
                    cell.is_dead = True

    def run_body(self, body: Callable[[], ManagedValue]) -> ManagedValue:
        """Enter a function. `body` gives the result of a path that reaches the function's end."""
        if self._depth >= _DEEPEST_CALLS:
            self.flow.refuse(f"a call that is nested more than {_DEEPEST_CALLS} deep")
        outer, at = (self._returns, self._targets), self.flow.at
        returns: list[Arrival] = []
        self._returns, self._targets = returns, []
        caller, self.flow.caller = self.flow.caller, at if self._depth else None
        self._depth += 1
        try:
            with suppress(PathEnded):
                self.flow.jump(returns, body())
        finally:
            self._returns, self._targets = outer
            self._depth -= 1
            self.flow.caller = caller
        self.flow.at = at
        return self.flow.join(returns)

    def run_all(self, statements: Sequence[Node]) -> ManagedValue:
        self.hoist(statements)
        for statement in statements:
            self.run(statement)
        return UNDEFINED

    def run(self, node: Node | None) -> ManagedValue:
        if node is None:
            return UNDEFINED
        self.mark(node)
        match node:
            case tree.Declaration():
                self.declare(node)
            case tree.Compound():
                with self.inside(self.scope):
                    self.run_all(node.statements)
            case tree.If():
                self._if(node)
            case tree.ReturnStatement():
                value = self.returned(node.value) if node.value else UNDEFINED
                self.flow.jump(self._returns, value)
            case tree.Loop():
                self.before_loop(node)
                with self._landing(_Target(node.label)) as breaks:
                    self._loop(node, breaks)
            case tree.Switch():
                subject = self.flow.named(self.evaluate(node.subject))
                with self._landing(_Target(None)) as breaks, self.inside(self.scope):
                    self._switch(node, subject, breaks)
            case tree.Labelled():
                with self._landing(_Target(node.label, needs_label=True)):
                    self.run(node.body)
            case tree.Jump():
                self._jump(node)
            case _:
                self.evaluate(node)
        return UNDEFINED

    def _if(self, node: tree.If) -> None:
        condition = self.condition(node.condition)
        self.mark(node)
        if condition.word is not None:
            self.run(node.chosen if condition.word else node.otherwise)
            return
        arms = [partial(self.run, node.chosen), partial(self.run, node.otherwise)]
        self.flow.join(list(filter(None, self.flow.follow(self.flow.split(condition), arms))))

    @contextmanager
    def _landing(self, target: _Target) -> Iterator[list[Arrival]]:
        """After the block, the paths that jumped to the target join the one that ran through."""
        self._targets.append(target)
        try:
            with suppress(PathEnded):
                yield target.arrivals
                self.flow.jump(target.arrivals)
        finally:
            self._targets.pop()
        self.flow.join(target.arrivals)

    def _jump(self, node: tree.Jump) -> None:
        for target in reversed(self._targets):
            is_meant = target.label == node.label if node.label else not target.needs_label
            if is_meant and target.is_continue == node.is_continue:
                self.flow.jump(target.arrivals)
        self.flow.refuse("this jump")

    def _loop(self, node: tree.Loop, breaks: list[Arrival]) -> None:
        """Unroll for as long as the count is known. `close_loop` takes any rounds after that."""
        tested_inputs = False

        def test() -> None:
            nonlocal tested_inputs
            if node.condition is not None:
                condition = self.condition(node.condition)
                tested_inputs |= condition.word is None
                self.mark(node)
                self.flow.leave_if(condition, breaks, when=False)

        def one_round() -> None:
            self.steps += 1
            if node.tests_first:
                test()
            self._loop_body(node)
            for step in node.step:
                self.run(step)
            if not node.tests_first:
                test()

        exits = [self._returns, *(target.arrivals for target in self._targets)]
        is_endless = node.condition is None or isinstance(node.condition, tree.Literal)
        early_exits, first_statement = 0, self.flow.statement_count
        for rounds in count(1):
            before = sum(map(len, exits))
            one_round()
            early_exits += sum(map(len, exits)) > before
            is_long = rounds >= _MOST_UNROLLED and self.flow.statement_count > first_statement
            if tested_inputs or early_exits > (0 if is_endless else _MOST_EARLY_EXITS):
                break
            if is_long and not self.flow.start_up:
                break
            if self.steps > MOST_STEPS:
                raise unmodelled("a loop that does not end", node.at)
        close_loop(self.flow, one_round, exits)
        raise PathEnded

    def _loop_body(self, node: tree.Loop) -> None:
        outer = {name: cell for name in node.fresh if (cell := self.scope.find(name))}
        with self.inside(self.scope) as scope:
            scope.cells = {
                name: self.flow.cell(self.flow.read(cell)) for name, cell in outer.items()
            }
            with self._landing(_Target(node.label, is_continue=True)):
                self.run(node.body)
            for name, cell in outer.items():
                self.flow.write(cell, self.flow.read(scope.cells[name]))

    def _switch(self, node: tree.Switch, subject: ManagedValue, breaks: list[Arrival]) -> None:
        self.hoist_in_switch(
            [statement for _, statements in node.cases for statement in statements]
        )
        entries: list[list[Arrival]] = [[] for _ in node.cases]
        default = breaks
        with suppress(PathEnded):
            for (labels, _), arrivals in zip(node.cases, entries, strict=True):
                for label in labels:
                    if label is None:
                        default = arrivals
                    else:
                        self.flow.leave_if(self.matches(subject, label), arrivals)
            self.flow.jump(default)
        for (_, statements), arrivals, following in zip(
            node.cases, entries, [*entries[1:], breaks], strict=False
        ):
            with suppress(PathEnded):
                self.flow.join(arrivals)
                for statement in statements:
                    self.run(statement)
                self.flow.jump(following)
        raise PathEnded
