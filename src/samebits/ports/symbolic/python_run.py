"""Running a Python port on all of its inputs at once.

Both arms of a branch run, and their states are merged. `return`, `break`, `continue` and a caught
exception set the path aside until the place where it rejoins. The few things that cannot be
merged, such as lists of two lengths, split the whole run into cases.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from samebits.ports.symbolic.closures import body_of, scope_for
from samebits.ports.symbolic.expressions import MISHAPS
from samebits.ports.symbolic.heap import Heap, SavedPath, merge
from samebits.ports.symbolic.statements import Statements
from samebits.ports.symbolic.trials import error_name
from samebits.ports.symbolic.values import (
    Closure,
    Number,
    Scope,
    SymbolicRange,
    Thunk,
    describe,
    is_plain,
    static,
)
from samebits.symbolic import build
from samebits.symbolic.build import FALSE, TRUE, all_of, negate
from samebits.symbolic.paths import BranchSide, Explorer, Guard, Summary, join
from samebits.symbolic.terms import Term, Unmodelled

T = TypeVar("T")

MOST_STATEMENTS = 300_000
"""Some ten seconds of symbolic running."""
MOST_CASES = 256
"""Each case is a whole run of its own."""
_DEEPEST_CALLS = 40
"""A call of the port's takes some twenty of ours, and Python allows 1,000."""


class _Ended(Exception):
    """No input takes the current path any further."""


@dataclass
class _Loop:
    breaks: list[SavedPath] = field(default_factory=list)
    continues: list[SavedPath] = field(default_factory=list)


class PythonRun(Statements):
    def __init__(self, explorer: Explorer, decisions: dict[Term, bool]) -> None:
        self.summary = Summary()
        self.decisions = decisions
        self._explorer = explorer
        self._guard: Guard = ()
        self._heap = Heap()
        self._returns: list[list[SavedPath]] = []
        self._loops: list[_Loop] = []
        self._handlers: list[tuple[tuple[type, ...], list[SavedPath]]] = []
        self._statements = 0
        self._place_text: Callable[[], str] = str
        self._last: ast.AST | None = None
        """The expression that was evaluated last, which is what a test looks at."""
        self._callers: list[ast.AST | None] = []
        self._known_pure: set[tuple[object, ...]] = set()

    def begin(self, node: ast.stmt, scope: Scope) -> None:
        self._statements += 1
        if self._statements > MOST_STATEMENTS:
            raise Unmodelled(f"the port runs more than {MOST_STATEMENTS:,} statements")
        if scope.source:
            self._place_text = partial(scope.source.module.place, node)

    def evaluate(self, node: ast.expr, scope: Scope) -> object:
        value = super().evaluate(node, scope)
        self._last = node
        if (
            isinstance(node, ast.Compare)
            and isinstance(value, Number)
            and value.term.sort == "bool"
        ):
            site = (*self._callers, node)
            self.summary.note_comparison(site, self._place_text(), self._guard, value.term)
        if isinstance(value, Number) and isinstance(node, ast.BinOp | ast.Call) and scope.source:
            # A binary32 result is held widened, and its operation is the one underneath.
            for term in (value.term, *(value.term.args if value.term.op == "convert" else ())):
                self._explorer.places.setdefault(term, scope.source.module.place(node))
        return value

    def truth(self, value: object) -> Term:
        """Every test of the port's passes through here, so here its two sides are noted."""
        holds = super().truth(value)
        if not holds.is_constant:
            site = (*self._callers, self._last)
            self.summary.note_test(site, self._place_text(), self._guard, holds)
        return holds

    def fail(self, condition: Term, error: type[BaseException]) -> None:
        if condition is FALSE:
            return
        side = BranchSide((*self._callers, self._last, error), self._place_text(), "failing")
        self.summary.add_branch(side, self.summary.reaching(self._guard, condition))
        for caught, paths in reversed(self._handlers):
            if issubclass(error, caught):
                self._divert(condition, paths)
                return
        self.summary.fail(error_name(error), self._guard, condition)
        if condition is TRUE:
            raise _Ended

    def require_pure(self, function: object, args: Sequence[object]) -> None:
        """Follow it in a run of its own, which may change nothing that it did not make."""
        if (function, *args) not in self._known_pure:
            self._known_pure.add((function, *args))
            apart = PythonRun(self._explorer, {})
            apart._known_pure = self._known_pure
            try:
                with suppress(_Ended):
                    apart.call(function, *args)
                for reason in apart.summary.gaps:
                    raise Unmodelled(reason)
            except Unmodelled:
                self._known_pure.remove((function, *args))
                raise

    def exclude(self, condition: Term, what: str) -> None:
        self.summary.leave_out(
            f"{self._place_text()}: {what} is not modelled", self._guard, condition
        )

    def own(self, container: T) -> T:
        assert isinstance(container, list | dict)
        self._heap.own(container)
        return container

    def change(self, container: object) -> None:
        self._heap.require_owned(container)

    def freeze(self, value: object) -> None:
        if not isinstance(value, list):
            raise Unmodelled(f"a cached function that returns {describe(value)} is not modelled")
        self._heap.freeze(value)

    def is_on_every_path(self) -> bool:
        return not self._guard and not self.decisions

    def _known(self, condition: Term) -> bool | None:
        if condition.is_constant:
            return bool(condition.detail)
        for literal, holds in ((condition, True), (negate(condition), False)):
            if literal in self._guard:
                return holds
            if literal in self.decisions:
                return self.decisions[literal] == holds
        return None

    def decide(self, condition: Term) -> bool:
        if (known := self._known(condition)) is not None:
            return known
        case = [term if holds else negate(term) for term, holds in self.decisions.items()]
        for literal, otherwise in ((condition, False), (negate(condition), True)):
            if not self._explorer.oracle.possible(all_of(*self._guard, *case, literal)):
                return otherwise
        if len(self.decisions) >= self._explorer.unroll:
            raise Unmodelled("the shape of a value depends on the inputs in too many ways")
        self.decisions[condition] = False
        return False

    def branch(self, condition: Term, then: Thunk, otherwise: Thunk) -> object:
        if (known := self._known(condition)) is not None:
            return then() if known else otherwise()
        before = self._path()
        paths = []
        for literal, arm in ((condition, then), (negate(condition), otherwise)):
            self._guard = (*before.guard, literal)
            self._heap.restore(before.contents)
            with suppress(_Ended):
                paths.append(self._path(self._or_gap(arm)))
        return self._resume(paths)

    def fork(self, condition: Term, then: Thunk, otherwise: Thunk) -> None:
        self.branch(condition, then, otherwise)

    def _or_gap(self, arm: Thunk) -> object:
        """What is not modelled spoils a proof only if some input reaches it."""
        guard, fails = self._guard, self.summary.fails
        try:
            return arm()
        except Unmodelled as error:
            if self._statements > MOST_STATEMENTS:
                raise
            reason = str(error) if error.place else f"{self._place_text()}: {error}"
            self.summary.add_gap(reason, all_of(*guard, negate(fails)))
            raise _Ended from None

    def _path(self, value: object = None, *conditions: Term) -> SavedPath:
        return SavedPath((*self._guard, *conditions), self._heap.save(), value)

    def _divert(self, condition: Term, paths: list[SavedPath], value: object = None) -> None:
        """Set aside the part of the current path on which the condition holds."""
        known = self._known(condition)
        if known:
            paths.append(self._path(value))
            raise _Ended
        if known is None:
            paths.append(self._path(value, condition))
            self._guard = (*self._guard, negate(condition))

    def _resume(self, paths: list[SavedPath]) -> object:
        if not paths:
            raise _Ended
        joined = paths[-1]
        for path in reversed(paths[:-1]):
            condition, self._guard = join(path.guard, joined.guard)
            contents = self._heap.merged(condition, path.contents, joined.contents, self.decide)
            joined = SavedPath(self._guard, contents, merge(condition, path.value, joined.value))
        self._guard = joined.guard
        self._heap.restore(joined.contents)
        return joined.value

    def _gather(self, work: Thunk, paths: list[SavedPath]) -> object:
        """Do the work, then merge the path that finished it with those that it set aside."""
        with suppress(_Ended):
            value = work()
            if not paths:
                return value
            paths.append(self._path(value))
        return self._resume(paths)

    def invoke(self, function: Closure, arguments: dict[str, object]) -> object:
        if len(self._returns) >= _DEEPEST_CALLS:
            raise Unmodelled(f"calls are nested more than {_DEEPEST_CALLS} deep")
        scope = scope_for(function, arguments)
        self._heap.own(scope.names, holds_variables=True)
        place = self._place_text
        returns: list[SavedPath] = []
        with _pushed(self._returns, returns), _pushed(self._callers, self._last):
            value = self._gather(partial(self.execute, body_of(function), scope), returns)
        self._place_text = place
        if not scope.captured:
            self._heap.release(scope.names)
        return value

    def select(self, items: Sequence[object], index: Term) -> object:
        def tree(first: int, last: int) -> object:
            if first == last:
                return items[first]
            middle = (first + last + 1) // 2
            below = build.compare_with("lt", index, middle)
            return merge(below, tree(first, middle - 1), tree(middle, last))

        return tree(*(min(max(end, 0), len(items) - 1) for end in index.range[:2]))

    def store_name(self, name: str, value: object, scope: Scope) -> None:
        home = scope.home_of(name)
        self.change(home and home.names)
        assert home
        home.names[name] = value

    def store_item(self, container: object, index: object, value: object) -> None:
        self.change(container)
        assert isinstance(container, list | dict)
        if isinstance(index, slice):
            value = list(self.iterate(value))
        if is_plain(index := static(index)):
            self.natively(container.__setitem__, index, value)
        elif isinstance(container, list):
            position = self.position(index, len(container))
            for at, old in enumerate(container):
                container[at] = merge(build.compare_with("eq", position, at), value, old)
        else:
            raise Unmodelled("a new key that depends on the inputs is not modelled")

    def _nonlocal(self, node: ast.Nonlocal, scope: Scope) -> None:
        pass

    def _return(self, node: ast.Return, scope: Scope) -> None:
        self._divert(TRUE, self._returns[-1], node.value and self.evaluate(node.value, scope))

    def _break(self, node: ast.Break, scope: Scope) -> None:
        self._divert(TRUE, self._loops[-1].breaks)

    def _continue(self, node: ast.Continue, scope: Scope) -> None:
        self._divert(TRUE, self._loops[-1].continues)

    def _try(self, node: ast.Try, scope: Scope) -> None:
        handlers = [(kinds, list[SavedPath]()) for kinds in self.caught(node, scope)]
        outer, ends, place = self._handlers, [], self._place_text()
        with suppress(_Ended):
            try:
                self._handlers = outer + handlers[::-1]
                self.execute(node.body, scope)
            finally:
                self._handlers = outer
            self.execute(node.orelse, scope)
            ends.append(self._path())
        for handler, (_, paths) in zip(node.handlers, handlers, strict=True):
            with suppress(_Ended):
                self._resume(paths)
                entered = BranchSide((*self._callers, handler), place, "true")
                self.summary.add_branch(entered, self.summary.reaching(self._guard))
                self.execute(handler.body, scope)
                ends.append(self._path())
        self._resume(ends)

    def _for(self, node: ast.For, scope: Scope) -> None:
        items = self.evaluate(node.iter, scope)

        def rounds(finished: list[SavedPath]) -> Iterator[None]:
            source = (
                self._count(items, finished)
                if isinstance(items, SymbolicRange)
                else self.iterate(items)
            )
            for item in source:
                self.assign(node.target, item, scope)
                yield

        self._loop(node, scope, rounds)

    def _count(self, span: SymbolicRange, finished: list[SavedPath]) -> Iterator[object]:
        position = span.start

        def is_within() -> Term:
            return self.within(position, span)

        for _ in self._while_holds(is_within, finished):
            yield position
            position = self.binary("add", position, span.step)

    def _while(self, node: ast.While, scope: Scope) -> None:
        self._loop(
            node, scope, partial(self._while_holds, lambda: self.condition(node.test, scope))
        )

    def _while_holds(self, test: Callable[[], Term], finished: list[SavedPath]) -> Iterator[None]:
        place, rounds, guard = self._place_text(), 0, self._guard
        while True:
            self._divert(negate(test()), finished)
            if self._guard != guard:
                rounds, guard = rounds + 1, self._guard
                if not self._explorer.enters(self.summary, guard, rounds, place):
                    raise _Ended
            yield

    def _loop(
        self,
        node: ast.For | ast.While,
        scope: Scope,
        rounds: Callable[[list[SavedPath]], Iterator[None]],
    ) -> None:
        loop = _Loop()
        finished: list[SavedPath] = []

        def repeat() -> None:
            with _pushed(self._loops, loop):
                for _ in rounds(finished):
                    loop.continues = []
                    self._gather(partial(self.execute, node.body, scope), loop.continues)

        def finish() -> None:
            self._gather(repeat, finished)
            self.execute(node.orelse, scope)

        self._gather(finish, loop.breaks)


@contextmanager
def _pushed(stack: list[T], item: T) -> Iterator[None]:
    stack.append(item)
    try:
        yield
    finally:
        stack.pop()


def run_in_cases(
    work: Callable[[PythonRun], T], explorer: Explorer
) -> tuple[Summary, list[tuple[Term, T]]]:
    """Do the work once for each way that its decisions can fall.

    Returns the runs put together, and the result of each case that has one, with its condition.
    """
    whole, results, pending = Summary(), [], [dict[Term, bool]()]
    for _ in range(MOST_CASES):
        given = pending.pop()
        runner, found = PythonRun(explorer, dict(given)), []
        try:
            found.append(work(runner))
        except _Ended:
            pass
        except MISHAPS as error:
            if isinstance(error, RecursionError) or runner._statements > MOST_STATEMENTS:
                raise
            # Paths that were set aside are lost too, so the whole case is a gap.
            has_place = (isinstance(error, Unmodelled) and error.place) or not runner._place_text()
            reason = str(error) if has_place else f"{runner._place_text()}: {error}"
            runner.summary.add_gap(reason, TRUE)
        decisions = list(runner.decisions.items())
        for at in range(len(given), len(decisions)):
            pending.append(dict([*decisions[:at], (decisions[at][0], True)]))
        case = all_of(*(term if holds else negate(term) for term, holds in decisions))
        whole.include(case, runner.summary)
        results += [(case, result) for result in found]
        if not pending:
            return whole, results
    raise Unmodelled(f"the port splits into more than {MOST_CASES} cases")
