"""From a Python port to a draft.

The port is run by the same model of Python that `prove` uses, so each rounding is where Python has
it, and whatever does not depend on the inputs is simply computed. This module supplies what the
model leaves open: a branch, a call and a store become steps of the draft.
"""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn, TypeVar, cast

from samebits.bits import WordType, integer_limits, is_integer_type
from samebits.export.builder import Ended, Refused
from samebits.export.choices import alternatives, is_numeric, require_known
from samebits.export.comments import comments_of
from samebits.export.draft import GiveBack, Label, Local, Procedure, Remark, Stop
from samebits.export.heap import slots_of
from samebits.export.helpers import Helpers
from samebits.export.layouts import Layout, Role, Setting, holder_of
from samebits.export.lifted_memory import LiftedMemory, MemoryFacts, is_view
from samebits.export.loops import Loops
from samebits.export.workspace import Escapes, Handler, Jumps, Workspace
from samebits.ports.python import PythonPort
from samebits.ports.symbolic.calls import call_port
from samebits.ports.symbolic.closures import body_of
from samebits.ports.symbolic.results import output_values
from samebits.ports.symbolic.statements import Statements
from samebits.ports.symbolic.values import (
    UNBOUND,
    Choice,
    Closure,
    Number,
    Scope,
    Thunk,
    Vector,
    describe,
    is_plain,
    number,
    static,
)
from samebits.symbolic import build
from samebits.symbolic.ranges import ANY_FLOAT
from samebits.symbolic.terms import Range, Term, Unmodelled

T = TypeVar("T")

_MOST_STATEMENTS = 100_000
"""Counting every trial of a loop. It is some ten seconds' work."""


@dataclass
class Draft:
    entry: Procedure
    helpers: Mapping[Procedure, ast.AST]
    """With its source. Each comes after those that it calls."""
    escapes: Escapes

    @property
    def procedures(self) -> list[Procedure]:
        return [*self.helpers, self.entry]


class _Translator(Statements):
    def __init__(
        self, entry: Procedure, outputs: list[str], eager: frozenset[ast.AST], memory: MemoryFacts
    ) -> None:
        self.work = Workspace()
        self._memory = LiftedMemory(self, self.work, memory)
        self.helpers = Helpers(self, self.work, eager)
        self._loops = Loops(self, self.work)
        self._entry, self._outputs, self._end = entry, outputs, Label()
        self._has_entered = False
        self._statements = 0
        self._spares: list[set[str]] = []
        """For each `return`, the names of the values that are not among the outputs."""

    def run_port(self, port: PythonPort) -> None:
        work, entry = self.work, self._entry
        self._has_entered = isinstance(port.function, type)
        with work.builder.writing(entry.body), work.jumping(Jumps(self._leave_entry)):
            inputs = {each.name: _input_value(each) for each in entry.parameters}
            self._leave_entry(call_port(self, port, inputs))
        edges = work.flow.edges_to(self._end)
        if not edges:
            raise Unmodelled(f"{port.name} never returns a result")
        layouts = [Layout(Setting(work.heap, Role.NAME), name) for name in self._outputs]
        rows = [(edge, list(zip(layouts, self.iterate(edge.value), strict=True))) for edge in edges]
        for layout, value in (pair for _, row in rows for pair in row):
            layout.absorb(value)
        entry.results = [layout.locals()[0] for layout in layouts]
        for edge, row in rows:
            with work.flow.at(edge):
                values = {}
                for result, (layout, value) in zip(entry.results, row, strict=True):
                    cells = {result: layout.cells(value)[result]}
                    work.builder.note_inexact(layout, cells)
                    values[result] = cells[result][0]
                work.builder.emit(GiveBack(values))

    def _leave_entry(self, result: object) -> NoReturn:
        if isinstance(result, Choice) and not is_numeric(result):
            sides = (partial(self._leave_entry, side) for side in (result.then, result.otherwise))
            self.fork(result.condition, *sides)
        if result is None:
            self._stop("no result")
        spare: set[str] = set()
        values = output_values(self, result, self._outputs, spare)
        self._spares.append(spare)
        if rare := spare ^ self._spares[0]:
            raise Refused(f"it returns {min(rare)!r} for some inputs only")
        numbers = tuple(self.spread(number, each) for each in values)
        self.work.flow.leave(self._end, numbers)

    def invoke(self, function: Closure, arguments: dict[str, object]) -> object:
        if self._has_entered:
            return self.helpers.call(function, arguments)
        self._has_entered = True
        if isinstance(function.node, ast.FunctionDef):
            self._entry.about = ast.get_docstring(function.node) or ""
        self.execute(body_of(function), self.helpers.enter(function, arguments))
        return None

    def begin(self, node: ast.stmt, scope: Scope) -> None:
        work = self.work
        if work.folding_budget is not None:
            work.folding_budget -= 1
            if work.folding_budget < 0:
                raise Unmodelled("it takes too long to compute")
            return
        self._statements += 1
        if self._statements > _MOST_STATEMENTS:
            raise Refused(f"the port unrolls to more than {_MOST_STATEMENTS:,} statements")
        if scope.source:
            module = scope.source.module
            work.builder.place = module.place(node)
            for line, text in comments_of(node, module):
                work.builder.emit(Remark(text, place=f"{module.filename}:{line}"))

    def fail(self, condition: Term, error: type[BaseException]) -> None:
        if handler := self.work.jumps.handler_for(error):
            self.fork(condition, handler.run, lambda: None)
        elif (known := self.work.heap.known(condition)) is None:
            self.work.escapes.unchecked.add(error)
        elif known:
            self.work.escapes.raised.add(error)
            self._stop(error.__name__)

    def _stop(self, reason: str) -> NoReturn:
        self.work.builder.emit(Stop(reason))
        raise Ended

    def exclude(self, condition: Term, what: str) -> None:
        if self.work.heap.known(condition):
            raise Unmodelled(f"{what} is not modelled")
        self.work.builder.limit(condition, what.rstrip(","))

    def decide(self, condition: Term) -> bool:
        require_known(condition)
        if (known := self.work.heap.known(condition)) is None:
            raise Unmodelled("the length or the type of a sequence depends on the inputs")
        return known

    def branch(self, condition: Term, then: Thunk, otherwise: Thunk) -> object:
        return self.work.flow.branch(condition, then, otherwise)

    def fork(self, condition: Term, then: Thunk, otherwise: Thunk) -> None:
        self.work.flow.branch(condition, then, otherwise)

    def select(self, items: Sequence[object], index: Term) -> object:
        return self.work.variables.select(items, index)

    def own(self, container: T) -> T:
        assert isinstance(container, list | dict)
        self.work.heap.own(container)
        return container

    def change(self, container: object) -> None:
        self.work.heap.before_resize(container)

    def freeze(self, value: object) -> None:
        holder = holder_of(value.store if isinstance(value, Vector) else value)
        if holder is not None:
            self.work.heap.freeze(holder)
        inner = value if isinstance(value, tuple) else slots_of(holder or []).values()
        for each in (one for part in inner for one in alternatives(part)):
            self.freeze(each)

    def is_on_every_path(self) -> bool:
        return not self.work.heap.facts

    def outer(self, name: str, value: object) -> object:
        return value if self.work.is_folding else self.work.variables.constant(name, value)

    def store_name(self, name: str, value: object, scope: Scope) -> None:
        home = scope.home_of(name) or scope
        self.work.heap.before_store(home.names)
        if not self.work.is_folding:
            value = self.work.variables.named(name, value)
        home.names[name] = value

    def admit(self, value: T) -> T:
        stand_in = self._memory.stand_in(value)
        return super().admit(value) if stand_in is None else cast(T, stand_in)

    def attribute(self, owner: object, name: str) -> object:
        return self._memory.read(owner, name) if is_view(owner) else super().attribute(owner, name)

    def subscript(self, container: object, index: object) -> object:
        if is_view(container):
            return self.spread(partial(self._memory.read, container), index)
        return super().subscript(container, index)

    def store_attribute(self, owner: object, name: str, value: object) -> None:
        if is_view(owner):
            self._memory.write(owner, name, value)
        else:
            super().store_attribute(owner, name, value)

    def _overwrite(self, fields: dict[object, object], key: object, value: object) -> None:
        self.work.heap.before_store(fields)
        name = f"{self.work.variables.name_of(fields)}_{key}"
        fields[key] = self.work.variables.settled_number(name, value)

    def store_item(self, container: object, index: object, value: object) -> None:
        index = static(index)
        if is_view(container):
            self._memory.write(container, index, value)
        elif isinstance(container, dict) and is_plain(index) and index in container:
            self._overwrite(container, index, value)
        elif isinstance(container, list) and not isinstance(index, slice):
            self.work.variables.store(container, self.position(index, len(container)), value)
        elif isinstance(container, list | dict) and is_plain(index):
            new = list(self.iterate(value)) if isinstance(index, slice) else value
            self.change(container)
            self.natively(container.__setitem__, index, new)
        else:
            raise Unmodelled(f"this store into {describe(container)} is not modelled")

    def _assign(self, node: ast.Assign, scope: Scope) -> None:
        value = self.evaluate(node.value, scope)
        for target in node.targets:
            self.assign(target, value, scope)
            # In `a = b = f(x)`, b is a copy of a, so that the call is written once.
            if isinstance(target, ast.Name) and target is not node.targets[-1]:
                value = self.evaluate(target, scope)

    def assign(self, target: ast.expr, value: object, scope: Scope) -> None:
        is_into_items = isinstance(target, ast.Tuple) and isinstance(target.elts[0], ast.Subscript)
        if is_into_items and type(value) is tuple:
            # Read both sides of a swap first, or the whole array would have to be kept.
            value = tuple(self.work.variables.settled_number("item", each) for each in value)
        super().assign(target, value, scope)

    def _bound(self, value: object, name: str, *, is_own: bool = True) -> object:
        """Without the alternatives that the branches taken so far rule out."""
        while isinstance(value, Choice):
            holds = self.work.heap.known(value.condition)
            if holds is None and value.then is UNBOUND:
                self.fail(value.condition, UnboundLocalError if is_own else NameError)
            elif holds is None:
                break
            value = value.then if holds else value.otherwise
        return super()._bound(value, name, is_own=is_own)

    def _listcomp(self, node: ast.ListComp, scope: Scope) -> object:
        return self._loops.comprehension(node, scope, partial(super()._listcomp, node, scope))

    def _for(self, node: ast.For, scope: Scope) -> None:
        self._loops.for_loop(node, scope)

    def _while(self, node: ast.While, scope: Scope) -> None:
        self._loops.while_loop(node, scope)

    def _break(self, node: ast.Break, scope: Scope) -> None:
        self.work.flow.leave(self.work.jumps.on_break)

    def _continue(self, node: ast.Continue, scope: Scope) -> None:
        self.work.flow.leave(self.work.jumps.on_continue)

    def _return(self, node: ast.Return, scope: Scope) -> None:
        self.work.jumps.on_return(node.value and self.evaluate(node.value, scope))

    def _nonlocal(self, node: ast.Nonlocal, scope: Scope) -> None:
        pass

    def _try(self, node: ast.Try, scope: Scope) -> None:
        """A handler is translated at each place that can raise, in the state that holds there."""
        work, outer = self.work, self.work.jumps

        def handle(block: list[ast.stmt], end: Label) -> NoReturn:
            with work.jumping(outer):
                self.execute(block, scope)
            work.flow.leave(end)

        def whole(end: Label) -> None:
            pairs = zip(self.caught(node, scope), node.handlers, strict=True)
            own = (Handler(errors, partial(handle, each.body, end)) for errors, each in pairs)
            with work.jumping(replace(outer, handlers=(*own, *outer.handlers))):
                self.execute(node.body, scope)
            self.execute(node.orelse, scope)

        work.flow.region(whole)


def translate(
    port: PythonPort,
    inputs: Mapping[str, WordType],
    outputs: list[str],
    eager: frozenset[ast.AST],
    memory: MemoryFacts,
) -> Draft:
    entry = Procedure(port.name, parameters=[_input(name, kind) for name, kind in inputs.items()])
    translator = _Translator(entry, outputs, eager, memory)
    try:
        with suppress(Ended):
            translator.run_port(port)
    except Refused as error:
        raise Unmodelled(f"{translator.work.builder.place}: {error}".lstrip(": ")) from None
    return Draft(entry, translator.helpers.procedures, translator.work.escapes)


def _input(name: str, kind: WordType) -> Local:
    if is_integer_type(kind):
        return Local(name, "int", Range(*integer_limits(kind)))
    return Local(name, "f32" if kind == "f32" else "f64", ANY_FLOAT)


def _input_value(parameter: Local) -> Number:
    if parameter.sort == "int":
        return Number(parameter.term(), int)
    return Number(build.convert(parameter.term(), "f64"), float)
