"""The statements that mean the same to the prover and the exporter, and the names they bind."""

import ast
from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

import numpy as np

from samebits.ports.imports import imports_as
from samebits.ports.symbolic import vectors
from samebits.ports.symbolic.expressions import BINARY, MISHAPS, Expressions, placed
from samebits.ports.symbolic.operations import special_name
from samebits.ports.symbolic.values import Closure, Record, Scope, Thunk, Vector, is_plain, static
from samebits.symbolic import build
from samebits.symbolic.terms import Term, Unmodelled


class Statements(Expressions):
    @abstractmethod
    def fork(self, condition: Term, then: Thunk, otherwise: Thunk) -> None:
        """An `if` statement."""

    @abstractmethod
    def store_name(self, name: str, value: Any, scope: Scope) -> None: ...

    @abstractmethod
    def store_item(self, container: Any, index: Any, value: Any) -> None: ...

    def store_attribute(self, owner: Any, name: str, value: Any) -> None:
        if not isinstance(owner, Record):
            raise Unmodelled("the port changes something that outlives the call")
        is_frozen = getattr(getattr(owner.kind, "__dataclass_params__", None), "frozen", False)
        if is_frozen or isinstance(getattr(owner.kind, name, None), property):
            raise Unmodelled(f"setting {name} on a {owner.kind.__name__} is not modelled")
        self.change(owner.fields)
        owner.fields[name] = value

    def execute(self, block: Sequence[ast.stmt], scope: Scope) -> None:
        for node in block:
            try:
                handler = getattr(self, f"_{type(node).__name__.lower()}", None)
                if handler is None:
                    first_line = ast.unparse(node).partition("\n")[0]
                    raise Unmodelled(f"`{first_line}` is not modelled")
                self.begin(node, scope)
                handler(node, scope)
            except MISHAPS as error:
                raise placed(error, node, scope) from None

    @abstractmethod
    def begin(self, node: ast.stmt, scope: Scope) -> None:
        """Called before each statement."""

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name():
                self.store_name(target.id, value, scope)
            case ast.Tuple() | ast.List():
                for part, item in self.unpack(target.elts, value):
                    self.assign(part, item, scope)
            case _:
                self._place(target, scope)[1](value)

    def _place(self, target: ast.expr, scope: Scope) -> tuple[Thunk, Any]:
        """How to read and write a target, whose parts are evaluated only once."""
        if isinstance(target, ast.Subscript):
            place = self.evaluate(target.value, scope), self.evaluate(target.slice, scope)
            return partial(self.subscript, *place), partial(self._store_at, *place)
        if isinstance(target, ast.Attribute):
            owner, name = self.evaluate(target.value, scope), target.attr

            def store(value: Any) -> None:
                self.spread(lambda one: self.store_attribute(one, name, value), owner)

            return partial(self.attribute, owner, name), store
        return partial(self.evaluate, target, scope), lambda new: self.assign(target, new, scope)

    def _store_at(self, container: Any, index: Any, value: Any) -> None:
        def store(one: Any, at: Any) -> None:
            if isinstance(one, Vector):
                vectors.store(self, one, static(at), value)
            else:
                self.store_item(one, at, value)

        self.spread(store, container, index)

    def _assign(self, node: ast.Assign, scope: Scope) -> None:
        value = self.evaluate(node.value, scope)
        for target in node.targets:
            self.assign(target, value, scope)

    def _annassign(self, node: ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            self.assign(node.target, self.evaluate(node.value, scope), scope)

    def _augassign(self, node: ast.AugAssign, scope: Scope) -> None:
        def update(old: Any, operand: Any) -> Any:
            if isinstance(old, list) and isinstance(node.op, ast.Add):
                self.call(self.attribute(old, "extend"), operand)
                return old
            if isinstance(old, Vector):
                new = self.binary(BINARY[type(node.op)], old, operand)
                if not np.can_cast(new.kind, old.kind, "same_kind"):
                    raise Unmodelled("NumPy refuses to store this result in place")
                vectors.store(self, old, slice(None), new)
                return old
            kind = old.kind if isinstance(old, Record) else type(old)
            if hasattr(kind, f"__i{special_name(BINARY[type(node.op)])}__"):
                raise Unmodelled(f"changing a {kind.__name__} in place is not modelled")
            return self.binary(BINARY[type(node.op)], old, operand)

        read, write = self._place(node.target, scope)
        old = read()
        write(self.spread(update, old, self.evaluate(node.value, scope)))

    def _expr(self, node: ast.Expr, scope: Scope) -> None:
        self.evaluate(node.value, scope)

    def _pass(self, node: ast.Pass, scope: Scope) -> None:
        pass

    def _if(self, node: ast.If, scope: Scope) -> None:
        arms = (partial(self.execute, arm, scope) for arm in (node.body, node.orelse))
        self.fork(self.condition(node.test, scope), *arms)

    def _match(self, node: ast.Match, scope: Scope) -> None:
        subject = self.evaluate(node.subject, scope)

        def cases(at: int) -> None:
            if at < len(node.cases):
                case = node.cases[at]
                tests = [partial(self._matches, case.pattern, subject, scope)]
                tests += [partial(self.condition, case.guard, scope)] if case.guard else []
                body = partial(self.execute, case.body, scope)
                self.fork(self.short_circuit(iter(tests), True), body, partial(cases, at + 1))

        cases(0)

    def _matches(self, pattern: ast.pattern, subject: Any, scope: Scope) -> Term:
        match pattern:
            case ast.MatchValue():
                return self.truth(self.compare("eq", subject, self.evaluate(pattern.value, scope)))
            case ast.MatchOr():
                return build.any_of(*(self._matches(p, subject, scope) for p in pattern.patterns))
            case ast.MatchAs(pattern=None, name=None):
                return build.TRUE
        raise Unmodelled(f"the pattern `{ast.unparse(pattern)}` is not modelled")

    def _with(self, node: ast.With, scope: Scope) -> None:
        for item in node.items:
            call = item.context_expr
            if not isinstance(call, ast.Call) or self.evaluate(call.func, scope) is not np.errstate:
                raise Unmodelled("`with` is modelled only for numpy.errstate")
            modes = [self.evaluate(keyword.value, scope) for keyword in call.keywords]
            if not is_plain(modes) or set(modes) - {"ignore", "warn"} or item.optional_vars:
                raise Unmodelled("numpy.errstate is modelled only where it ignores or warns")
        self.execute(node.body, scope)

    def _functiondef(self, node: ast.FunctionDef, scope: Scope) -> None:
        if node.decorator_list:
            raise Unmodelled("a decorator on a nested function is not modelled")
        self.store_name(node.name, self.closure(node, scope), scope)

    def _import(self, node: ast.Import, scope: Scope) -> None:
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            self.store_name(alias.asname or name, _module(name, scope), scope)

    def _importfrom(self, node: ast.ImportFrom, scope: Scope) -> None:
        module = _module("." * node.level + (node.module or ""), scope)
        for alias in node.names:
            self.store_name(alias.asname or alias.name, getattr(module, alias.name), scope)

    def raised(self, node: ast.Raise, scope: Scope) -> type[BaseException]:
        named = node.exc.func if isinstance(node.exc, ast.Call) else node.exc
        error = named and self.evaluate(named, scope)
        if not (isinstance(error, type) and issubclass(error, BaseException)):
            raise Unmodelled("this form of `raise` is not modelled")
        return error

    def caught(self, node: ast.Try, scope: Scope) -> list[Any]:
        """For each handler, the exception class or classes that it takes."""
        if node.finalbody or any(handler.name for handler in node.handlers):
            raise Unmodelled("`finally` and `except ... as` are not modelled")
        return [self.evaluate(h.type, scope) if h.type else BaseException for h in node.handlers]


def _module(name: str, scope: Scope) -> Any:
    try:
        with imports_as(scope.source.module.namespace if scope.source else {}):
            return import_module(name)
    except ImportError as error:
        raise Unmodelled(str(error)) from None


def scope_for(function: Closure, arguments: dict[str, Any]) -> Scope:
    return Scope(function.source, function.parent, arguments, _local_names(function.node))


def body_of(function: Closure) -> list[ast.stmt]:
    node = function.node
    if isinstance(node, ast.Lambda):
        return [ast.copy_location(ast.Return(node.body), node)]
    return node.body


def own_nodes(function: ast.AST) -> list[ast.AST]:
    """The nodes of a function, without the insides of the scopes nested in it."""
    inner = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.DictComp, ast.GeneratorExp)
    nodes = list(ast.iter_child_nodes(function))
    for node in nodes:
        if not isinstance(node, inner):
            nodes.extend(ast.iter_child_nodes(node))
    return nodes


@lru_cache(maxsize=256)
def _local_names(function: ast.FunctionDef | ast.Lambda) -> frozenset[str]:
    bound, outer = set(), set()
    for node in own_nodes(function):
        match node:
            case (
                ast.Name(id=name, ctx=ast.Store()) | ast.FunctionDef(name=name) | ast.arg(arg=name)
            ):
                bound.add(name)
            case ast.alias():
                bound.add(node.asname or node.name.partition(".")[0])
            case ast.Nonlocal():
                outer.update(node.names)
            case ast.Global() | ast.Yield() | ast.YieldFrom():
                raise Unmodelled(f"`{ast.unparse(node)}` is not modelled")
    return frozenset(bound - outer)
