"""Python's expressions: one method for each kind of syntax node, named after it."""

import ast
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from samebits.ports.symbolic import calls
from samebits.ports.symbolic.operations import Operations
from samebits.ports.symbolic.values import (
    UNBOUND,
    Closure,
    Number,
    Once,
    Scope,
    Thunk,
    static,
    value_of,
)
from samebits.symbolic import build
from samebits.symbolic.terms import Term, Unmodelled

BINARY: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "shr",
}
_UNARY: dict[type, str] = {ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"}
_ORDERINGS: dict[type, str] = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
MISHAPS = (Unmodelled, TypeError, ValueError, LookupError, AttributeError, RuntimeError)
"""Real containers stand in for the port's own, so its misuse of them surfaces as these."""
Comprehension = ast.ListComp | ast.GeneratorExp | ast.DictComp


class Expressions(Operations):
    @abstractmethod
    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None: ...

    def outer(self, name: str, value: Any) -> Any:
        """What to use for a value that was found outside the function, under this name."""
        return value

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        try:
            handler = getattr(self, f"_{type(node).__name__.lower()}", None)
            if handler is None:
                raise Unmodelled(f"`{ast.unparse(node)}` is not modelled")
            return handler(node, scope)
        except MISHAPS as error:
            raise placed(error, node, scope) from None

    def condition(self, node: ast.expr, scope: Scope) -> Term:
        """The truth of an expression, without building the value that `and` or `or` would give."""
        match node:
            case ast.UnaryOp(op=ast.Not()):
                return build.negate(self.condition(node.operand, scope))
            case ast.BoolOp():
                tests = [partial(self.condition, value, scope) for value in node.values]
                return self.short_circuit(iter(tests), isinstance(node.op, ast.And))
        return self.truth(self.evaluate(node, scope))

    def _relation(self, op: ast.cmpop, a: Any, b: Any) -> Any:
        if type(op) in _ORDERINGS:
            return self.compare(_ORDERINGS[type(op)], a, b)
        test = self._contains if isinstance(op, ast.In | ast.NotIn) else self._identical
        holds = self.truth(self.spread(test, a, b))
        return value_of(holds if isinstance(op, ast.In | ast.Is) else build.negate(holds), bool)

    def closure(self, node: ast.FunctionDef | ast.Lambda, scope: Scope) -> Closure:
        spec = node.args
        positional = [*spec.posonlyargs, *spec.args][
            len(spec.posonlyargs + spec.args) - len(spec.defaults) :
        ]
        pairs = zip(
            [*positional, *spec.kwonlyargs], [*spec.defaults, *spec.kw_defaults], strict=True
        )
        defaults = {arg.arg: self.evaluate(value, scope) for arg, value in pairs if value}
        scope.capture()
        return Closure(node, scope.source, scope, defaults)

    def unpack(self, targets: Sequence[ast.expr], value: Any) -> list[tuple[ast.expr, Any]]:
        items = list(self.iterate(value))
        plain = list(targets)
        for at, target in enumerate(targets):
            if isinstance(target, ast.Starred) and len(items) >= len(targets) - 1:
                end = len(items) - (len(targets) - at - 1)
                items[at:end] = [self.own(items[at:end])]
                plain[at] = target.value
        if len(items) != len(plain):
            raise Unmodelled(f"{len(items)} values are unpacked into {len(plain)} names")
        return list(zip(plain, items, strict=True))

    def _elements(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
        items: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items.extend(self.iterate(self.evaluate(node.value, scope)))
            else:
                items.append(self.evaluate(node, scope))
        return items

    def _bind(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope.names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            for part, item in self.unpack(target.elts, value):
                self._bind(part, item, scope)
        else:
            raise Unmodelled("this target of a comprehension is not modelled")

    def _rounds(self, node: Comprehension, scope: Scope) -> Iterator[Scope]:
        """The comprehension's scope, once for each item. The first iterable is evaluated now."""
        inner = Scope(scope.source, scope)

        def nest(depth: int, items: Iterator[Any]) -> Iterator[Scope]:
            clause = node.generators[depth]
            for item in items:
                self._bind(clause.target, item, inner)
                if not all(self.decide(self.condition(test, inner)) for test in clause.ifs):
                    continue
                if depth + 1 == len(node.generators):
                    yield inner
                else:
                    following = self.evaluate(node.generators[depth + 1].iter, inner)
                    yield from nest(depth + 1, self.iterate(following))

        if any(isinstance(part, ast.NamedExpr) for part in ast.walk(node)):
            raise Unmodelled("`:=` inside a comprehension is not modelled")
        return nest(0, self.iterate(self.evaluate(node.generators[0].iter, scope)))

    def _constant(self, node: ast.Constant, scope: Scope) -> Any:
        return node.value

    def _name(self, node: ast.Name, scope: Scope) -> Any:
        if home := scope.home_of(node.id):
            return self._bound(home.names.get(node.id, UNBOUND), node.id)
        try:
            if scope.source:
                return self.outer(node.id, scope.source.lookup(node.id))
        except (KeyError, ValueError):
            pass
        raise Unmodelled(f"the name {node.id} is not defined")

    def _tuple(self, node: ast.Tuple, scope: Scope) -> Any:
        return tuple(self._elements(node.elts, scope))

    def _list(self, node: ast.List, scope: Scope) -> Any:
        return self.own(self._elements(node.elts, scope))

    def _set(self, node: ast.Set, scope: Scope) -> Any:
        return frozenset(map(static, self._elements(node.elts, scope)))

    def _dict(self, node: ast.Dict, scope: Scope) -> Any:
        entries = {}
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                entries.update(self.settle(self.evaluate(value, scope)))
            else:
                name = static(self.evaluate(key, scope))
                entries[name] = self.evaluate(value, scope)
        return self.own(entries)

    def _listcomp(self, node: ast.ListComp, scope: Scope) -> Any:
        return self.own([self.evaluate(node.elt, inner) for inner in self._rounds(node, scope)])

    def _dictcomp(self, node: ast.DictComp, scope: Scope) -> Any:
        rounds = self._rounds(node, scope)
        return self.own({self.evaluate(node.key, s): self.evaluate(node.value, s) for s in rounds})

    def _generatorexp(self, node: ast.GeneratorExp, scope: Scope) -> Any:
        scope.capture()
        return Once(self.evaluate(node.elt, inner) for inner in self._rounds(node, scope))

    def _binop(self, node: ast.BinOp, scope: Scope) -> Any:
        if type(node.op) not in BINARY:
            raise Unmodelled("`@` is not modelled")
        left = self.evaluate(node.left, scope)
        return self.binary(BINARY[type(node.op)], left, self.evaluate(node.right, scope))

    def _unaryop(self, node: ast.UnaryOp, scope: Scope) -> Any:
        if isinstance(node.op, ast.Not):
            return value_of(self.condition(node, scope), bool)
        return self.unary(_UNARY[type(node.op)], self.evaluate(node.operand, scope))

    def _boolop(self, node: ast.BoolOp, scope: Scope, start: int = 0) -> Any:
        value = self.evaluate(node.values[start], scope)
        if start + 1 == len(node.values):
            return value
        return self._then(value, partial(self._boolop, node, scope, start + 1), node.op)

    def _then(self, value: Any, rest: Thunk, op: ast.boolop) -> Any:
        """`value and rest()`, or `value or rest()`."""
        is_and, holds = isinstance(op, ast.And), self.truth(value)
        if isinstance(value, Number) and value.term.sort == "bool":
            value = value.kind(not is_and)
        return self.branch(holds if is_and else build.negate(holds), rest, lambda: value)

    def _compare(self, node: ast.Compare, scope: Scope) -> Any:
        def link(left: Any, at: int) -> Any:
            right = self.evaluate(node.comparators[at], scope)
            holds = self._relation(node.ops[at], left, right)
            if at + 1 == len(node.ops):
                return holds
            return self._then(holds, partial(link, right, at + 1), ast.And())

        return link(self.evaluate(node.left, scope), 0)

    def _ifexp(self, node: ast.IfExp, scope: Scope) -> Any:
        then, otherwise = (partial(self.evaluate, arm, scope) for arm in (node.body, node.orelse))
        return self.branch(self.condition(node.test, scope), then, otherwise)

    def _namedexpr(self, node: ast.NamedExpr, scope: Scope) -> Any:
        self.assign(node.target, self.evaluate(node.value, scope), scope)
        return self._name(node.target, scope)

    def _lambda(self, node: ast.Lambda, scope: Scope) -> Any:
        return self.closure(node, scope)

    def _attribute(self, node: ast.Attribute, scope: Scope) -> Any:
        return self.attribute(self.evaluate(node.value, scope), node.attr)

    def _slice(self, node: ast.Slice, scope: Scope) -> Any:
        parts = (node.lower, node.upper, node.step)
        return slice(*(part and static(self.evaluate(part, scope)) for part in parts))

    def _subscript(self, node: ast.Subscript, scope: Scope) -> Any:
        container = self.evaluate(node.value, scope)
        return self.subscript(container, self.evaluate(node.slice, scope))

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        function = self.evaluate(node.func, scope)
        args = self._elements(node.args, scope)
        options: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, scope)
            options.update({keyword.arg: value} if keyword.arg else self.settle(value))
        return calls.call(self, function, args, options)


def placed(error: Exception, node: ast.AST, scope: Scope) -> Unmodelled:
    """The error with the innermost place that it passed through."""
    if not isinstance(error, Unmodelled):
        error = Unmodelled(f"{type(error).__name__}: {error}")
    if error.place is None and scope.source:
        error.place = scope.source.module.place(node)
    return error
