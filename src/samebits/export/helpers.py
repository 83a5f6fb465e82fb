"""Calls of the port's own functions.

A helper becomes a function of its own, once for each set of argument types. It is translated on
copies of its arguments, which is right only if it changes nothing of its caller's but the items of
distinct arrays, gives back nothing that the caller already holds, and raises nothing that the
caller catches. Any other call is inlined, where all of those mean what they do in Python.
"""

import ast
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial

from samebits.export.builder import Ended, Refused
from samebits.export.control_flow import Edge
from samebits.export.draft import (
    Arguments,
    CallHelper,
    Cells,
    GiveBack,
    Label,
    Local,
    Outcome,
    Procedure,
    Remark,
)
from samebits.export.heap import OUTSIDE, HeapState
from samebits.export.layouts import Layout, Role, Setting, is_constant
from samebits.export.workspace import Escapes, Jumps, Workspace
from samebits.ports.symbolic.closures import body_of, scope_for
from samebits.ports.symbolic.statements import Statements
from samebits.ports.symbolic.values import Closure, Number, Scope, is_plain, static
from samebits.symbolic import build
from samebits.symbolic.terms import Term, Unmodelled

_DEEPEST_CALLS = 24
"""Well within Python's own stack, which takes some thirty frames for each of these."""
_FOLDED_STATEMENTS = 20_000
"""About a second's work, and enough to build and shuffle a table of 4,096."""


@dataclass
class _Helper:
    procedure: Procedure
    parameters: list[Layout]
    result: Layout
    escapes: Escapes
    returns: bool


class Helpers:
    def __init__(self, run: Statements, workspace: Workspace, eager: frozenset[ast.AST]) -> None:
        """Calls of the functions in `eager` are never written as expressions."""
        self._run, self._work, self._eager = run, workspace, eager
        self.procedures: dict[Procedure, ast.AST] = {}
        """Each comes after those that it calls."""
        self._known: dict[Hashable, _Helper | None] = {}
        self._depth = 0

    def call(self, function: Closure, arguments: dict[str, object]) -> object:
        if self._depth == _DEEPEST_CALLS:
            raise Refused(f"recursion, or calls that are nested over {_DEEPEST_CALLS} deep")
        self._depth += 1
        try:
            separate = partial(self._separate_or_inline, function, arguments)
            if self._work.is_folding or isinstance(function.node, ast.Lambda):
                return self._inline(function, arguments)
            constants = {
                name: static(value) if type(value) is Number else value
                for name, value in arguments.items()
            }
            if constants and function.parent is None and all(map(_is_scalar, constants.values())):
                return self._folded_or(function, constants, separate)
            return separate()
        finally:
            self._depth -= 1

    def _folded_or(
        self, function: Closure, constants: dict[str, object], otherwise: partial[object]
    ) -> object:
        """A helper of constants is computed here, by the same rules as the rest of the port."""
        work, undo = self._work, self._work.flow.undo_point()
        work.folding_budget, found = _FOLDED_STATEMENTS, []
        try:
            with work.builder.writing([]) as steps:
                found.append(self._inline(function, dict(constants)))
        except Unmodelled:
            pass
        finally:
            work.folding_budget = None
        if found and all(isinstance(step, Remark) for step in steps):
            return found[0]
        undo()
        return otherwise()

    def enter(self, function: Closure, arguments: dict[str, object]) -> Scope:
        scope = scope_for(function, arguments)
        self._work.heap.own(scope.names)  # type: ignore[arg-type]
        self._work.heap.scopes.add(id(scope.names))
        return scope

    def _inline(self, function: Closure, arguments: dict[str, object]) -> object:
        work = self._work
        names = [node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)]
        for name, value in arguments.items():
            if names.count(name) > 1 and not isinstance(value, list):
                arguments[name] = work.variables.settled_number(name, value)
        scope, place = self.enter(function, arguments), work.builder.place

        def body(end: Label) -> None:
            with work.jumping(replace(work.jumps, on_return=partial(work.flow.leave, end))):
                self._run.execute(body_of(function), scope)

        result = work.flow.region(body)
        work.builder.place = place
        if not scope.captured:
            work.heap.release(scope.names)  # type: ignore[arg-type]
        return result

    def _separate_or_inline(self, function: Closure, arguments: dict[str, object]) -> object:
        heap = self._work.heap
        values = [replace(function, defaults={}), *arguments.values()]
        layouts = [Layout(Setting(heap, Role.ARGUMENT), name) for name in ("", *arguments)]
        for layout, value in zip(layouts, values, strict=True):
            layout.absorb(value)
            layout.generalise()
        key = tuple(each.signature() for each in layouts)
        if key not in self._known:
            # Until it is finished, a recursive call is inlined, and so meets the limit on depth.
            self._known[key] = None
            if not any(each.refusal for layout in layouts for each in layout.tree()):
                self._known[key] = self._translated(layouts, list(arguments))
        helper = self._known[key]
        if helper is None or not self._suits(helper, values):
            return self._inline(function, arguments)
        return self._called(helper, values)

    def _translated(self, layouts: list[Layout], names: list[str]) -> _Helper | None:
        work = self._work
        undo, escapes = work.flow.undo_point(), work.escapes
        work.heap.restore(HeapState({}, frozenset()))
        work.escapes = Escapes()
        try:
            return self._translate(layouts, names)
        except Unmodelled:
            return None
        finally:
            undo()
            work.escapes = escapes

    def _translate(self, layouts: list[Layout], names: list[str]) -> _Helper | None:
        work, end = self._work, Label()
        function, *values = loaded = [layout.load() for layout in layouts]
        assert isinstance(function, Closure)
        assert isinstance(function.node, ast.FunctionDef)
        procedure = Procedure(function.node.name, ast.get_docstring(function.node) or "")
        procedure.parameters = [each for layout in layouts for each in layout.locals()]
        lists = _lists(layouts, loaded)
        first_own = work.heap.new_origin()
        scope = self.enter(function, dict(zip(names, values, strict=True)))
        with (
            work.builder.writing(procedure.body),
            work.jumping(Jumps(partial(work.flow.leave, end))),
        ):
            self._run.execute(body_of(function), scope)
            work.flow.leave(end)
        edges = work.flow.edges_to(end)
        result = Layout(Setting(work.heap, Role.RESULT), "result", is_named=False)
        signatures = [layout.signature() for layout, _ in lists]
        written = self._absorb(edges, result, lists)
        is_own = all(origin != OUTSIDE and origin > first_own for origin in result.origins())
        if not is_own or any(each.refusal for each in result.tree()):
            return None
        if signatures != [layout.signature() for layout, _ in lists]:
            return None
        procedure.results = [each for each in result.locals() if not each.length]
        arrays = [each for each in result.locals() if each.length]
        procedure.parameters += arrays
        procedure.written = [each for layout, _ in written for each in layout.locals()] + arrays
        for edge in edges:
            with work.flow.at(edge):
                self._give_back(result, edge.value, written)
        self.procedures[procedure] = function.node
        return _Helper(procedure, layouts, result, work.escapes, returns=bool(edges))

    def _absorb(
        self, edges: list[Edge], result: Layout, lists: list[tuple[Layout, list[object]]]
    ) -> list[tuple[Layout, list[object]]]:
        """Take in what each `return` leaves behind, and give the lists that any has changed."""
        changed = set()
        for edge in edges:
            self._work.heap.restore(edge.state)
            result.absorb(edge.value)
            for layout, items in lists:
                if len(items) != layout.length:
                    raise Unmodelled("it changes the length of a list")
                for item in items:
                    layout.absorb(item)
                if any(terms != each.terms() for each, terms in layout.item_cells(items).items()):
                    changed.add(layout)
        return [(layout, items) for layout, items in lists if layout in changed]

    def _give_back(
        self, result: Layout, value: object, written: list[tuple[Layout, list[object]]]
    ) -> None:
        builder, cells = self._work.builder, result.cells(value)
        builder.note_inexact(result, cells)
        for layout, items in written:
            cells |= layout.item_cells(items)
        if written:
            builder.assign(cells)
            cells = {each: each.terms() for each in cells}
        else:
            builder.assign({each: terms for each, terms in cells.items() if each.length})
        builder.emit(GiveBack({each: terms[0] for each, terms in cells.items() if not each.length}))

    def _suits(self, helper: _Helper, values: list[object]) -> bool:
        escapes = helper.escapes.raised | helper.escapes.unchecked
        if any(map(self._work.jumps.handler_for, escapes)):
            return False
        written = [each for each in helper.procedure.written if each not in helper.result.locals()]
        if not written:
            return True
        # Each list that it stores to must be ours, and reach it in one way only.
        heap, lists = self._work.heap, _lists(helper.parameters, values)
        arrays = {each for layout in helper.parameters for each in layout.locals() if each.length}
        if arrays != {each for layout, _ in lists for each in layout.locals()}:
            return False
        origins = [origin for _, items in lists for origin in heap.origins(items)]
        return OUTSIDE not in origins and len(origins) == len(set(origins))

    def _called(self, helper: _Helper, values: list[object]) -> object:
        work, procedure, result = self._work, helper.procedure, helper.result
        work.escapes.raised |= helper.escapes.raised
        work.escapes.unchecked |= helper.escapes.unchecked
        passed: dict[Local, Term | Local] = {}
        for layout, value in zip(helper.parameters, values, strict=True):
            cells = layout.cells(value)
            work.builder.note_inexact(layout, cells)
            passed |= {each: self._argument(helper, each, terms) for each, terms in cells.items()}
        fresh = partial(dict.__getitem__, defaultdict[int, int](work.heap.new_origin))
        if helper.returns and self._is_expression(helper):
            arguments: Arguments = tuple(passed.items())
            outcomes: Cells = {
                each: (build.variable(Outcome(procedure, each, arguments), each.sort, each.range),)
                for each in procedure.results
            }
            return result.load(outcomes, fresh)
        targets = {each: replace(each) for each in result.locals()}
        passed |= {each: target for each, target in targets.items() if each.length}
        scalars = {each: targets[each] for each in procedure.results}
        work.builder.emit(CallHelper(procedure, tuple(passed.items()), scalars))
        if not helper.returns:
            raise Ended
        for layout, items in _lists(helper.parameters, values):
            if layout.locals()[0] in procedure.written:
                work.heap.before_store(items)
                arrays = {each: passed[each] for each in layout.locals()}
                own = {each: a.terms() for each, a in arrays.items() if isinstance(a, Local)}
                for each in arrays.values():
                    assert isinstance(each, Local)
                    each.name, each.is_named = work.variables.name_of(items), each.sort != "bool"
                items[:] = layout.load_items(own)
        return result.load({each: target.terms() for each, target in targets.items()}, fresh)

    def _argument(self, helper: _Helper, parameter: Local, terms: tuple[Term, ...]) -> Term | Local:
        if parameter.length is None:
            return terms[0]
        if parameter not in helper.procedure.written:
            return self._work.builder.array_of(parameter, terms)
        copy = replace(parameter)
        self._work.builder.assign({copy: terms})
        return copy

    def _is_expression(self, helper: _Helper) -> bool:
        """Whether it has one result, apart from flags that most likely nothing will read."""
        procedure = helper.procedure
        if procedure.written or helper.escapes.raised or self.procedures[procedure] in self._eager:
            return False
        return len(procedure.results) - len(helper.result.flags()) == 1


def _is_scalar(value: object) -> bool:
    return is_plain(value) and is_constant(value) and not isinstance(value, list | dict)


def _lists(layouts: list[Layout], values: list[object]) -> list[tuple[Layout, list[object]]]:
    pairs = zip(layouts, values, strict=True)
    return [found for layout, value in pairs for found in layout.lists(value)]
