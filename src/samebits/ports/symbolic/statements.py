"""The statements that mean the same to the prover and the exporter, and the names they bind."""

import ast
import sys
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from types import ModuleType

import numpy as np

from samebits.ports.imports import imports_as
from samebits.ports.symbolic import features, objects, vectors
from samebits.ports.symbolic.expressions import BINARY, MISHAPS, Expressions, placed
from samebits.ports.symbolic.operations import special_name
from samebits.ports.symbolic.values import UNBOUND, Once, Scope, Thunk, Vector, describe, static
from samebits.symbolic import build
from samebits.symbolic.terms import Term, Unmodelled

_IMPORTED_FREELY = sys.stdlib_module_names | {"numpy", "samebits"}
"""Importing any other module runs code of the user's, whose effects every path would then see."""


class Statements(Expressions):
    @abstractmethod
    def fork(self, condition: Term, then: Thunk, otherwise: Thunk) -> None:
        """An `if` statement."""

    @abstractmethod
    def store_name(self, name: str, value: object, scope: Scope) -> None: ...

    @abstractmethod
    def begin(self, node: ast.stmt, scope: Scope) -> None:
        """Called before each statement."""

    # Statements that leave their block mean different things to a proof and to exported code.
    @abstractmethod
    def _return(self, node: ast.Return, scope: Scope) -> None: ...

    @abstractmethod
    def _for(self, node: ast.For, scope: Scope) -> None: ...

    @abstractmethod
    def _while(self, node: ast.While, scope: Scope) -> None: ...

    @abstractmethod
    def _break(self, node: ast.Break, scope: Scope) -> None: ...

    @abstractmethod
    def _continue(self, node: ast.Continue, scope: Scope) -> None: ...

    @abstractmethod
    def _try(self, node: ast.Try, scope: Scope) -> None: ...

    def _nonlocal(self, node: ast.Nonlocal, scope: Scope) -> None:
        raise Unmodelled("`nonlocal` is not modelled")

    def store_attribute(self, owner: object, name: str, value: object) -> None:
        objects.store_attribute(self, owner, name, value)

    def execute(self, block: Sequence[ast.stmt], scope: Scope) -> None:
        for node in block:
            try:
                self.begin(node, scope)
                self._statement(node, scope)
            except MISHAPS as error:
                raise placed(error, node, scope) from None

    def _statement(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.Assign():
                self._assign(node, scope)
            case ast.AugAssign():
                self._augassign(node, scope)
            case ast.AnnAssign(value=ast.expr() as value):
                self.assign(node.target, self.evaluate(value, scope), scope)
            case ast.Pass() | ast.AnnAssign(target=ast.Name()):
                pass
            case ast.Expr():
                self._expr(node, scope)
            case ast.Return():
                self._return(node, scope)
            case ast.If():
                self._if(node, scope)
            case ast.Match():
                self._match(node, scope)
            case ast.For():
                self._for(node, scope)
            case ast.While():
                self._while(node, scope)
            case ast.Break():
                self._break(node, scope)
            case ast.Continue():
                self._continue(node, scope)
            case ast.Raise():
                self._raise(node, scope)
            case ast.Assert():
                self._assert(node, scope)
            case ast.Try():
                self._try(node, scope)
            case ast.With():
                self._with(node, scope)
            case ast.FunctionDef():
                self._functiondef(node, scope)
            case ast.Nonlocal():
                self._nonlocal(node, scope)
            case ast.Import():
                self._import(node, scope)
            case ast.ImportFrom():
                self._importfrom(node, scope)
            case _:
                first_line = ast.unparse(node).partition("\n")[0]
                raise Unmodelled(f"`{first_line}` is not modelled")

    def assign(self, target: ast.expr, value: object, scope: Scope) -> None:
        match target:
            case ast.Name():
                self.store_name(target.id, value, scope)
            case ast.Tuple() | ast.List():
                for part, item in self.unpack(target.elts, value):
                    self.assign(part, item, scope)
            case _:
                self._place(target, scope)[1](value)

    def _place(self, target: ast.expr, scope: Scope) -> tuple[Thunk, Callable[[object], None]]:
        """How to read and write a target, whose parts are evaluated only once."""
        if isinstance(target, ast.Subscript):
            place = self.evaluate(target.value, scope), self.evaluate(target.slice, scope)
            return partial(self.subscript, *place), partial(self._store_at, *place)
        if isinstance(target, ast.Attribute):
            owner, name = self.evaluate(target.value, scope), target.attr

            def store(value: object) -> None:
                self.spread(lambda one: self.store_attribute(one, name, value), owner)

            return partial(self.attribute, owner, name), store
        return partial(self.evaluate, target, scope), lambda new: self.assign(target, new, scope)

    def _store_at(self, container: object, index: object, value: object) -> None:
        def store(one: object, at: object) -> None:
            if isinstance(one, Vector):
                vectors.store(self, one, static(at), value)
            else:
                if isinstance(one, dict):
                    features.require_key(static(at))
                self.store_item(one, at, value)

        self.spread(store, container, index)

    def _assign(self, node: ast.Assign, scope: Scope) -> None:
        value = self.evaluate(node.value, scope)
        for target in node.targets:
            self.assign(target, value, scope)

    def _augassign(self, node: ast.AugAssign, scope: Scope) -> None:
        def update(old: object, operand: object) -> object:
            # Another operand's `__radd__`, such as an array's, would go before the list's `+=`.
            extends = type(operand) in (list, tuple, range, Once)
            if isinstance(old, list) and isinstance(node.op, ast.Add) and extends:
                self.call(self.attribute(old, "extend"), operand)
                return old
            if isinstance(old, Vector):
                new = self.binary(BINARY[type(node.op)], old, operand)
                if not np.can_cast(new.kind, old.kind, "same_kind"):
                    raise Unmodelled("NumPy refuses to store this result in place")
                vectors.store(self, old, slice(None), new)
                return old
            kind, in_place = objects.class_of(old), f"__i{special_name(BINARY[type(node.op)])}__"
            if features.class_member(kind, in_place) is not UNBOUND:
                raise Unmodelled(f"changing a {kind.__name__} in place is not modelled")
            return self.binary(BINARY[type(node.op)], old, operand)

        read, write = self._place(node.target, scope)
        old = read()
        write(self.spread(update, old, self.evaluate(node.value, scope)))

    def _expr(self, node: ast.Expr, scope: Scope) -> None:
        self.evaluate(node.value, scope)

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

    def _matches(self, pattern: ast.pattern, subject: object, scope: Scope) -> Term:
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
            modes = self._keywords(call, scope)
            is_quiet = all(mode == "ignore" for mode in modes.values())
            is_known = modes.keys() <= {"all", "divide", "over", "under", "invalid"}
            if not is_quiet or not is_known or call.args or item.optional_vars:
                raise Unmodelled("numpy.errstate is modelled only where it ignores")
        self.execute(node.body, scope)

    def _functiondef(self, node: ast.FunctionDef, scope: Scope) -> None:
        if node.decorator_list:
            raise Unmodelled("a decorator on a nested function is not modelled")
        annotations = [arg.annotation for arg in ast.walk(node.args) if isinstance(arg, ast.arg)]
        for annotation in filter(None, [*annotations, node.returns]):
            if not _is_fixed(annotation, scope):
                raise Unmodelled(f"the annotation `{ast.unparse(annotation)}` is not modelled")
        self.store_name(node.name, self.closure(node, scope), scope)

    def _import(self, node: ast.Import, scope: Scope) -> None:
        for alias in node.names:
            self._module(alias.name, scope)
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            self.store_name(alias.asname or name, self._module(name, scope), scope)

    def _importfrom(self, node: ast.ImportFrom, scope: Scope) -> None:
        module = self._module("." * node.level + (node.module or ""), scope)
        for alias in node.names:
            self.store_name(alias.asname or alias.name, self.attribute(module, alias.name), scope)

    def is_on_every_path(self) -> bool:
        """Whether every input comes this way."""
        return True

    def _module(self, name: str, scope: Scope) -> ModuleType:
        if name.partition(".")[0] not in _IMPORTED_FREELY and not self.is_on_every_path():
            raise Unmodelled(f"importing {name} on some paths only is not modelled")
        try:
            with imports_as(scope.source.module.namespace if scope.source else {}):
                return import_module(name)
        except Exception as error:
            raise Unmodelled(f"importing {name} fails: {error}") from None

    def _raise(self, node: ast.Raise, scope: Scope) -> None:
        self.fail(build.TRUE, self.raised(node, scope))

    def _assert(self, node: ast.Assert, scope: Scope) -> None:
        def violated() -> None:
            if node.msg:
                self.evaluate(node.msg, scope)
            self.fail(build.TRUE, AssertionError)

        if __debug__:
            self.fork(self.condition(node.test, scope), lambda: None, violated)

    def raised(self, node: ast.Raise, scope: Scope) -> type[BaseException]:
        """The class that `raise` raises, once its arguments have been evaluated."""
        match node.exc, node.cause:
            case ast.Call(keywords=[]) as call, None | ast.Constant(value=None):
                error = features.exception_class(self.evaluate(call.func, scope))
                self._elements(call.args, scope)
                return error
            case ast.Name() | ast.Attribute() as name, None | ast.Constant(value=None):
                return features.exception_class(self.evaluate(name, scope))
        raise Unmodelled("this form of `raise` is not modelled")

    def caught(self, node: ast.Try, scope: Scope) -> list[tuple[type, ...]]:
        """For each handler, the exception classes that it takes."""
        if node.finalbody or any(handler.name for handler in node.handlers):
            raise Unmodelled("`finally` and `except ... as` are not modelled")
        return [self._taken_by(handler.type, scope) for handler in node.handlers]

    def _taken_by(self, node: ast.expr | None, scope: Scope) -> tuple[type, ...]:
        if node is None:
            return (BaseException,)
        # Python evaluates this only when something is raised. Here it must not matter when.
        if not _is_fixed(node, scope):
            raise Unmodelled(f"`except {ast.unparse(node)}` is not modelled")
        value = self.evaluate(node, scope)
        kinds = value if type(value) is tuple else (value,)
        for kind in kinds:
            if type(kind) is not type or not issubclass(kind, BaseException):
                raise Unmodelled(f"`except` of {describe(kind)} is not modelled")
        return kinds


def _is_fixed(node: ast.expr, scope: Scope) -> bool:
    """Whether an expression calls nothing, and reads nothing that the run can change."""
    return not any(
        isinstance(part, ast.Call) or (isinstance(part, ast.Name) and scope.home_of(part.id))
        for part in ast.walk(node)
    )
