"""Python's loops. Each stays a loop if it can, and is otherwise written out round by round."""

import ast
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import repeat

import numpy as np

from samebits.export.choices import is_numeric
from samebits.export.draft import Label, Local, LoopCounter
from samebits.export.workspace import Workspace
from samebits.ports.symbolic import numbers
from samebits.ports.symbolic.statements import Statements
from samebits.ports.symbolic.values import Number, Scope, SymbolicRange, is_plain, number, static
from samebits.symbolic import build
from samebits.symbolic.terms import Range, Unmodelled

_MOST_UNROLLED = 64
"""Rounds. More would make code that nobody wants to read."""
LONGEST_SPELLED_OUT = 8
"""Items of a list. A longer one is filled by a loop, if it can be."""


class Loops:
    def __init__(self, run: Statements, workspace: Workspace) -> None:
        self._run, self._work, self._flow = run, workspace, workspace.flow

    def for_loop(self, node: ast.For, scope: Scope) -> None:
        items = self._run.evaluate(node.iter, scope)

        def one_round(item: object, end: Label, following: Label) -> None:
            self._run.assign(node.target, item, scope)
            self._body(node, scope, end, following)

        def counted(end: Label) -> None:
            if isinstance(items, range | SymbolicRange):
                name = node.target.id if isinstance(node.target, ast.Name) else "i"
                self.count(name, items, lambda at, following: one_round(at, end, following))
            else:
                self.count(
                    "i",
                    range(self._run.length(items)),
                    lambda at, following: one_round(self._run.subscript(items, at), end, following),
                )

        def unrolled(end: Label) -> None:
            for item in self._limited(self._run.iterate(items)):
                self._flow.region(partial(one_round, item, end))

        def whole(end: Label) -> None:
            if self._can_count(items):
                self._flow.attempt(partial(counted, end), partial(unrolled, end))
            else:
                unrolled(end)
            self._run.execute(node.orelse, scope)

        self._flow.region(whole)

    def _can_count(self, items: object) -> bool:
        if self._work.is_folding:
            return False
        if not isinstance(items, list | tuple | np.ndarray):
            return isinstance(items, SymbolicRange) or (isinstance(items, range) and bool(items))
        is_table = is_plain(items) and not any(map(self._work.heap.owns, items))
        return len(items) > 1 and (is_table or all(map(is_numeric, items)))

    def count(
        self, name: str, span: range | SymbolicRange, one_round: Callable[[Number, Label], None]
    ) -> None:
        first, last = (numbers.integer(number(end)) for end in (span.start, span.stop))
        if span.step > 0:
            bounds = Range(first.range.low, max(first.range.low, last.range.high - 1))
        else:
            bounds = Range(min(first.range.high, last.range.low + 1), first.range.high)
        counter = Local(name, "int", bounds)
        self._flow.repeat(
            partial(one_round, Number(counter.term(), int)),
            LoopCounter(counter, first, last, span.step),
        )

    def while_loop(self, node: ast.While, scope: Scope) -> None:
        def one_round(end: Label, finished: Label, following: Label) -> None:
            stops = build.negate(self._run.condition(node.test, scope))
            self._flow.branch(stops, partial(self._flow.leave, finished), lambda: None)
            self._body(node, scope, end, following)

        def rounds(end: Label, finished: Label) -> None:
            if self._work.is_folding:
                for _ in self._limited(repeat(None)):
                    self._flow.region(partial(one_round, end, finished))
            self._flow.repeat(partial(one_round, end, finished))
            self._flow.end_path()

        def whole(end: Label) -> None:
            if node.orelse:
                self._flow.region(partial(rounds, end))
                self._run.execute(node.orelse, scope)
            else:
                rounds(end, end)

        self._flow.region(whole)

    def _body(self, node: ast.For | ast.While, scope: Scope, end: Label, following: Label) -> None:
        with self._work.jumping(replace(self._work.jumps, on_break=end, on_continue=following)):
            self._run.execute(node.body, scope)

    def _limited(self, items: Iterable[object]) -> Iterator[object]:
        for rounds, item in enumerate(items):
            if rounds == _MOST_UNROLLED and not self._work.is_folding:
                raise Unmodelled(
                    f"a loop of over {_MOST_UNROLLED} rounds; count with `range` in it"
                )
            yield item

    def comprehension(
        self, node: ast.ListComp, scope: Scope, spelled_out: Callable[[], list[object]]
    ) -> list[object]:
        """A long one becomes a loop, unless it is all constants."""
        undo = self._flow.undo_point()
        items = spelled_out()
        match node.generators:
            case [ast.comprehension(target=ast.Name(id=name), iter=ast.Call() as source, ifs=[])]:
                is_long = len(items) > LONGEST_SPELLED_OUT and not is_plain(items)
            case _:
                return items
        # An iterator that was made outside has been used up, and could not be read again.
        if not is_long or not all(map(is_numeric, items)) or not _is_range_call(source):
            return items
        undo()
        with suppress(Unmodelled):
            span = self._run.evaluate(source, scope)
            if span == range(len(items)):
                filled: list[object] = self._run.own([static(number(items[0]).kind(0))] * len(span))

                def one_round(at: Number, following: Label) -> None:
                    item = self._run.evaluate(node.elt, Scope(scope.source, scope, {name: at}))
                    self._work.variables.store(filled, at.term, item)

                self.count(name, span, one_round)
                return filled
        undo()
        return spelled_out()


def _is_range_call(node: ast.Call) -> bool:
    return isinstance(node.func, ast.Name) and node.func.id == "range"
