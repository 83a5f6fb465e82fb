"""Python's branches and loops as those of a C-like language."""

import ast
from collections.abc import Sequence
from functools import partial
from typing import Any

from samebits.ports.export import layouts
from samebits.ports.export.comments import Comments
from samebits.ports.export.layouts import Maybe
from samebits.ports.export.program import Abort, Block, Comment, If, Jump, Variable, While, walk
from samebits.ports.export.storage import LONGEST_UNROLLED, Ended, Storage, variable_of, whole
from samebits.ports.export.widening import Knowledge
from samebits.ports.symbolic.values import Scope, Span, Thunk, is_plain, static
from samebits.symbolic import build
from samebits.symbolic.build import FALSE, TRUE, all_of, negate
from samebits.symbolic.terms import Term, Unmodelled

MOST_UNROLLED = 64
_MOST_STATEMENTS = 20_000
_NO_VALUE = object()


class Flow(Storage):
    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self.comments = Comments()
        self._statements = 0
        self._guard: list[Term] = []
        self._watched: tuple[Any, list[Term]] | None = None
        """Inside `try`: what its handler takes, and the conditions under which that is raised."""

    def begin(self, node: ast.stmt, scope: Scope) -> None:
        self._statements += 1
        if self._statements > _MOST_STATEMENTS:
            raise Unmodelled(f"the port unrolls to more than {_MOST_STATEMENTS:,} statements")
        self.statement = node
        if scope.source:
            self.block += map(Comment, self.comments.before(node, scope.source.module))

    def fail(self, condition: Term, error: type[BaseException]) -> None:
        """Exported code checks for nothing that the port does not spell out."""
        if self._watched and issubclass(error, self._watched[0]):
            self._watched[1].append(all_of(*self._guard, condition))
        elif condition is TRUE:
            self.block.append(Abort(error.__name__))
            raise Ended

    def exclude(self, condition: Term, what: str) -> None:
        pass

    def decide(self, condition: Term) -> bool:
        if not condition.is_constant:
            raise Unmodelled("the length of a sequence depends on the inputs")
        return bool(condition.detail)

    def _arms(self, condition: Term, *thunks: Thunk) -> list[tuple[Block, Any]]:
        arms = []
        for literal, thunk in zip((condition, negate(condition)), thunks, strict=True):
            value = _NO_VALUE
            self._guard.append(literal)
            with self.nested() as block:
                value = thunk()
            self._guard.pop()
            arms.append((block, value))
        return arms

    def fork(self, condition: Term, then: Thunk, otherwise: Thunk) -> None:
        if condition.is_constant:
            (then if condition.detail else otherwise)()
            return
        arms = self._arms(condition, then, otherwise)
        self.block.append(If(condition, arms[0][0], arms[1][0]))
        if all(value is _NO_VALUE for _, value in arms):
            raise Ended

    def branch(self, condition: Term, then: Thunk, otherwise: Thunk) -> Any:
        if condition.is_constant:
            return then() if condition.detail else otherwise()
        arms = self._arms(condition, then, otherwise)
        if not any(block for block, _ in arms):
            return self.merge(condition, arms[0][1], arms[1][1])
        self.block.append(If(condition, arms[0][0], arms[1][0]))
        live = [(block, value) for block, value in arms if value is not _NO_VALUE]
        if not live:
            raise Ended
        layout = self.layout(self.fresh_key("chosen"), "chosen", live[0][1], copy_arrays=True)
        for block, value in live:
            with self.nested() as stores:
                self.put(layout, value)
            block += stores
        return self.contents(layout)

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if not isinstance(target, ast.Tuple | ast.List):
            super().assign(target, value, scope)
            return
        pairs = self.unpack(target.elts, value)
        stored = [self._variables_in(part, scope) for part, _ in pairs]
        values = self.before_stores([item for _, item in pairs], stored)
        for (part, _), item in zip(pairs, values, strict=True):
            self.assign(part, item, scope)

    def _variables_in(self, target: ast.AST, scope: Scope) -> list[Variable]:
        """All that a store to the target could change."""
        homes = {
            node.id: scope.home_of(node.id)
            for node in ast.walk(target)
            if isinstance(node, ast.Name)
        }
        values = [home.names.get(name) for name, home in homes.items() if home]
        return [found for leaf in layouts.leaves(tuple(values)) if (found := variable_of(leaf))]

    def _name(self, node: ast.Name, scope: Scope) -> Any:
        value = super()._name(node, scope)
        return value.value if isinstance(value, Maybe) else value

    def optional(self, node: ast.expr, scope: Scope) -> Any:
        """Evaluate where None is a possible answer."""
        if isinstance(node, ast.Call):
            return super()._call(node, scope)
        return (
            super()._name(node, scope) if isinstance(node, ast.Name) else self.evaluate(node, scope)
        )

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        value = super()._call(node, scope)
        return value.value if isinstance(value, Maybe) else value

    def _assign(self, node: ast.Assign, scope: Scope) -> None:
        if len(node.targets) == 1 and isinstance(node.targets[0], ast.Name):
            self.store_name(node.targets[0].id, self.optional(node.value, scope), scope)
            return
        value = self.evaluate(node.value, scope)
        value = self.keep(value) if len(node.targets) > 1 else value
        for target in node.targets:
            self.assign(target, value, scope)

    def _compare(self, node: ast.Compare, scope: Scope) -> Any:
        match node:
            case ast.Compare(
                ops=[ast.Is() | ast.IsNot() as op], comparators=[ast.Constant(value=None)]
            ):
                value = self.optional(node.left, scope)
                present = value.present if isinstance(value, Maybe) else value is not None
                return present if isinstance(op, ast.IsNot) else self.compare("eq", present, False)
        return super()._compare(node, scope)

    def _namedexpr(self, node: ast.NamedExpr, scope: Scope) -> Any:
        if node.target.id in scope.names:
            raise Unmodelled("`:=` of a name that already has a value")
        return super()._namedexpr(node, scope)

    def _listcomp(self, node: ast.ListComp, scope: Scope) -> Any:
        """A long one becomes a loop, unless it is all constants."""
        clause = node.generators[0]
        with self.nested() as block:
            items = super()._listcomp(node, scope)
        is_loop = (
            len(node.generators) == 1 and not clause.ifs and isinstance(clause.target, ast.Name)
        )
        if (
            is_plain(items)
            or len(items) <= LONGEST_UNROLLED
            or not is_loop
            or not layouts.is_array(items)
        ):
            return super()._listcomp(node, scope) if block else items
        source = self.evaluate(clause.iter, scope)
        if not isinstance(source, range) or source != range(len(items)):
            return super()._listcomp(node, scope)
        array = whole(self.layout(self.fresh_key("items"), "items", items))
        name = ast.unparse(clause.target)
        with self.counting(name, 0, len(items), 1) as at:
            self.store_item(
                array, at, self.evaluate(node.elt, Scope(scope.source, scope, {name: at}))
            )
        return array

    def _for(self, node: ast.For, scope: Scope) -> None:
        items = self.evaluate(node.iter, scope)
        inside = [part for statement in node.body for part in ast.walk(statement)]
        if node.orelse:
            raise Unmodelled("`else` after a loop")
        grows = any(isinstance(part, ast.Attribute) and part.attr == "append" for part in inside)
        stored = {p.id for p in inside if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
        if isinstance(items, range | Span) and isinstance(node.target, ast.Name) and not grows:
            self._count(node, node.target.id, items, stored, scope)
        elif not grows and (array := self.as_array(items)) is not None:
            with self.counting("i", 0, array.shape[0], 1) as at:
                self.assign(node.target, self.subscript(array, at), scope)
                self.execute(node.body, scope)
        elif any(isinstance(part, ast.Break | ast.Continue) for part in _outside_loops(node.body)):
            raise Unmodelled("`break` or `continue` in a loop that has to be unrolled")
        else:
            self._unroll(
                node, self.keep(items) if isinstance(items, tuple) and stored else items, scope
            )

    def _count(
        self, node: ast.For, name: str, items: range | Span, stored: set[str], scope: Scope
    ) -> None:
        stop = static(items.stop)
        names = {part.id for part in ast.walk(node.iter) if isinstance(part, ast.Name)}
        stop = self.keep(stop) if names & stored else stop
        with self.counting(name, items.start, stop, items.step) as counter:
            self.bindings.pop((scope, name), None)
            scope.names[name] = counter
            if name in stored:
                self.store_name(name, counter, scope)
            self.execute(node.body, scope)
        del scope.names[name]

    def _unroll(self, node: ast.For, items: Any, scope: Scope) -> None:
        for rounds, item in enumerate(self.iterate(items)):
            if rounds == MOST_UNROLLED:
                raise Unmodelled(f"a loop of over {MOST_UNROLLED} rounds; count with `range` in it")
            self.statement = node
            self.assign(node.target, item, scope)
            self.execute(node.body, scope)

    def _while(self, node: ast.While, scope: Scope) -> None:
        if node.orelse:
            raise Unmodelled("`else` after a loop")
        condition = TRUE
        with self.nested() as body:
            condition = self.condition(node.test, scope)
            if body:
                body.append(If(negate(condition), [Jump("break")], []))
                condition = TRUE
            self.execute(node.body, scope)
        if condition is not FALSE:
            self.block.append(While(condition, body))
        if condition is TRUE and not any(
            isinstance(s, Jump) and s.word == "break" for s in walk(body)
        ):
            raise Ended

    def _break(self, node: ast.Break, scope: Scope) -> None:
        self.block.append(Jump("break"))
        raise Ended

    def _continue(self, node: ast.Continue, scope: Scope) -> None:
        self.block.append(Jump("continue"))
        raise Ended

    def _raise(self, node: ast.Raise, scope: Scope) -> None:
        self.fail(TRUE, self.raised(node, scope))

    def _assert(self, node: ast.Assert, scope: Scope) -> None:
        violated = negate(self.condition(node.test, scope))
        self.fork(violated, partial(self.fail, TRUE, AssertionError), lambda: None)

    def _try(self, node: ast.Try, scope: Scope) -> None:
        """The handler becomes a branch on the condition under which Python would raise."""
        simple = len(node.body) == len(node.handlers) == 1 and not node.orelse
        if (
            not simple
            or not isinstance(node.body[0], ast.Return | ast.Assign)
            or not node.body[0].value
        ):
            raise Unmodelled("`try` around more than one assignment or `return`")
        (caught,), outer, raising = self.caught(node, scope), self._watched, list[Term]()
        guard, self._guard, self._watched = self._guard, [], (caught, raising)
        with self.nested() as effects:
            self.evaluate(node.body[0].value, scope)
        self._guard, self._watched = guard, outer
        if effects:
            raise Unmodelled("`try` around a call with several results")
        arms = (partial(self.execute, arm, scope) for arm in (node.handlers[0].body, node.body))
        self.fork(build.any_of(*raising), *arms)


def _outside_loops(block: Sequence[ast.AST]) -> list[ast.AST]:
    nodes = list(block)
    for node in nodes:
        if not isinstance(node, ast.For | ast.While):
            nodes.extend(ast.iter_child_nodes(node))
    return nodes
