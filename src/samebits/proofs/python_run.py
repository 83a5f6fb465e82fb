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
from typing import Any

from samebits.ports.symbolic.statements import Statements, body_of, scope_for
from samebits.ports.symbolic.values import Closure, Scope, Span, Thunk, is_plain, static
from samebits.proofs.heap import Heap, Path, merge
from samebits.symbolic import build
from samebits.symbolic.build import TRUE, all_of, negate
from samebits.symbolic.paths import Explorer, Guard, Run, join
from samebits.symbolic.terms import Term, Unmodelled

MOST_STATEMENTS = 300_000
MOST_CASES = 256
_DEEPEST_CALLS = 40


class _Ended(Exception):
    """No input takes the current path any further."""


@dataclass
class _Loop:
    breaks: list[Path] = field(default_factory=list)
    continues: list[Path] = field(default_factory=list)


class PythonRun(Statements):
    def __init__(self, explorer: Explorer, decisions: dict[Term, bool]) -> None:
        self.run = Run()
        self.decisions = decisions
        self._explorer = explorer
        self._guard: Guard = ()
        self._heap = Heap()
        self._returns: list[list[Path]] = []
        self._loops: list[_Loop] = []
        self._handlers: list[tuple[Any, list[Path]]] = []
        self._statements = 0
        self._place_text: Callable[[], str] = str

    def begin(self, node: ast.stmt, scope: Scope) -> None:
        self._statements += 1
        if self._statements > MOST_STATEMENTS:
            raise Unmodelled(f"the port runs more than {MOST_STATEMENTS:,} statements")
        if scope.source:
            self._place_text = partial(scope.source.module.place, node)

    def fail(self, condition: Term, error: type[BaseException]) -> None:
        for caught, paths in reversed(self._handlers):
            if issubclass(error, caught):
                self._divert(condition, paths)
                return
        self.run.fail(self._guard, condition)
        if condition is TRUE:
            raise _Ended

    def exclude(self, condition: Term, what: str) -> None:
        self.run.leave_out(f"{self._place_text()}: {what} is not modelled", self._guard, condition)

    def own(self, container: Any) -> Any:
        self._heap.own(container)
        return container

    def change(self, container: Any) -> None:
        self._heap.require_owned(container)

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

    def branch(self, condition: Term, then: Thunk, otherwise: Thunk) -> Any:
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

    def _or_gap(self, arm: Thunk) -> Any:
        """What is not modelled spoils a proof only if some input reaches it."""
        guard, fails = self._guard, self.run.fails
        try:
            return arm()
        except Unmodelled as error:
            if self._statements > MOST_STATEMENTS:
                raise
            reason = str(error) if error.place else f"{self._place_text()}: {error}"
            self.run.add_gap(reason, all_of(*guard, negate(fails)))
            raise _Ended from None

    def _path(self, value: Any = None, *conditions: Term) -> Path:
        return Path((*self._guard, *conditions), self._heap.save(), value)

    def _divert(self, condition: Term, paths: list[Path], value: Any = None) -> None:
        """Set aside the part of the current path on which the condition holds."""
        known = self._known(condition)
        if known:
            paths.append(self._path(value))
            raise _Ended
        if known is None:
            paths.append(self._path(value, condition))
            self._guard = (*self._guard, negate(condition))

    def _resume(self, paths: list[Path]) -> Any:
        if not paths:
            raise _Ended
        joined = paths[-1]
        for path in reversed(paths[:-1]):
            condition, self._guard = join(path.guard, joined.guard)
            contents = self._heap.merged(condition, path.contents, joined.contents, self.decide)
            joined = Path(self._guard, contents, merge(condition, path.value, joined.value))
        self._guard = joined.guard
        self._heap.restore(joined.contents)
        return joined.value

    def _gather(self, work: Thunk, paths: list[Path]) -> Any:
        """Do the work, then merge the path that finished it with those that it set aside."""
        with suppress(_Ended):
            value = work()
            if not paths:
                return value
            paths.append(self._path(value))
        return self._resume(paths)

    def invoke(self, function: Closure, arguments: dict[str, Any]) -> Any:
        if len(self._returns) >= _DEEPEST_CALLS:
            raise Unmodelled(f"calls are nested more than {_DEEPEST_CALLS} deep")
        scope = scope_for(function, arguments)
        self._heap.own(scope.names, holds_variables=True)
        place = self._place_text
        with _pushed(self._returns, []) as returns:
            value = self._gather(partial(self.execute, body_of(function), scope), returns)
        self._place_text = place
        if not scope.captured:
            self._heap.release(scope.names)
        return value

    def select(self, items: Sequence[Any], index: Term) -> Any:
        def tree(first: int, last: int) -> Any:
            if first == last:
                return items[first]
            middle = (first + last + 1) // 2
            below = build.compare_with("lt", index, middle)
            return merge(below, tree(first, middle - 1), tree(middle, last))

        return tree(*(min(max(end, 0), len(items) - 1) for end in index.range[:2]))

    def store_name(self, name: str, value: Any, scope: Scope) -> None:
        home = scope.home_of(name)
        self.change(home and home.names)
        assert home
        home.names[name] = value

    def store_item(self, container: Any, index: Any, value: Any) -> None:
        self.change(container)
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

    def _raise(self, node: ast.Raise, scope: Scope) -> None:
        self.fail(TRUE, self.raised(node, scope))

    def _assert(self, node: ast.Assert, scope: Scope) -> None:
        self.fail(negate(self.condition(node.test, scope)), AssertionError)

    def _try(self, node: ast.Try, scope: Scope) -> None:
        handlers: list[tuple[Any, list[Path]]] = [(kinds, []) for kinds in self.caught(node, scope)]
        outer, ends = self._handlers, []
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
                self.execute(handler.body, scope)
                ends.append(self._path())
        self._resume(ends)

    def _for(self, node: ast.For, scope: Scope) -> None:
        items = self.evaluate(node.iter, scope)

        def rounds(finished: list[Path]) -> Iterator[None]:
            source = (
                self._count(items, finished) if isinstance(items, Span) else self.iterate(items)
            )
            for item in source:
                self.assign(node.target, item, scope)
                yield

        self._loop(node, scope, rounds)

    def _count(self, span: Span, finished: list[Path]) -> Iterator[Any]:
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

    def _while_holds(self, test: Callable[[], Term], finished: list[Path]) -> Iterator[None]:
        place, rounds, guard = self._place_text(), 0, self._guard
        while True:
            self._divert(negate(test()), finished)
            if self._guard != guard:
                rounds, guard = rounds + 1, self._guard
                if not self._explorer.enters(self.run, guard, rounds, place):
                    raise _Ended
            yield

    def _loop(
        self,
        node: ast.For | ast.While,
        scope: Scope,
        rounds: Callable[[list[Path]], Iterator[None]],
    ) -> None:
        loop = _Loop()
        finished: list[Path] = []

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
def _pushed(stack: list[Any], item: Any) -> Iterator[Any]:
    stack.append(item)
    try:
        yield item
    finally:
        stack.pop()


def run_in_cases(work: Callable[[PythonRun], dict[str, Term]], explorer: Explorer) -> Run:
    """Do the work once for each way that its decisions can fall, and put the runs together."""
    whole, pending, cases = Run(), [dict[Term, bool]()], 0
    while pending:
        cases += 1
        if cases > MOST_CASES:
            raise Unmodelled(f"the port splits into more than {MOST_CASES} cases")
        given = pending.pop()
        runner = PythonRun(explorer, dict(given))
        with suppress(_Ended):
            runner.run.outputs = work(runner)
        decisions = list(runner.decisions.items())
        for at in range(len(given), len(decisions)):
            pending.append(dict([*decisions[:at], (decisions[at][0], True)]))
        case = all_of(*(term if holds else negate(term) for term, holds in decisions))
        whole.fail((case,), runner.run.fails)
        for reason, reached in runner.run.gaps.items():
            whole.add_gap(reason, all_of(case, reached))
        for name, value in runner.run.outputs.items():
            whole.outputs[name] = build.choose(case, value, whole.outputs.get(name, value))
    return whole
