"""Python's expressions: the kinds of syntax node that are modelled, each with its method."""

import ast
import enum
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from samebits.ports.symbolic import calls, containers, features, numbers
from samebits.ports.symbolic.operations import Operations
from samebits.ports.symbolic.values import (
    UNBOUND,
    Closure,
    Number,
    Once,
    Scope,
    Text,
    Thunk,
    lift,
    number,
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
    def assign(self, target: ast.expr, value: object, scope: Scope) -> None: ...

    def outer(self, name: str, value: object) -> Any:
        """What to use for a value that was found outside the function, under this name."""
        return value

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        try:
            return self._value(node, scope)
        except MISHAPS as error:
            raise placed(error, node, scope) from None

    def _value(self, node: ast.expr, scope: Scope) -> object:
        match node:
            case ast.Name():
                return self._name(node, scope)
            case ast.Constant():
                return self.admit(node.value)
            case ast.Call():
                return self._call(node, scope)
            case ast.BinOp():
                return self._binop(node, scope)
            case ast.UnaryOp():
                return self._unaryop(node, scope)
            case ast.BoolOp():
                return self._boolop(node, scope)
            case ast.Compare():
                return self._compare(node, scope)
            case ast.IfExp():
                return self._ifexp(node, scope)
            case ast.Attribute():
                return self.attribute(self.evaluate(node.value, scope), node.attr)
            case ast.Subscript():
                container = self.evaluate(node.value, scope)
                return self.subscript(container, self.evaluate(node.slice, scope))
            case ast.Slice():
                parts = (node.lower, node.upper, node.step)
                return slice(*(part and static(self.evaluate(part, scope)) for part in parts))
            case ast.Tuple():
                return tuple(self._elements(node.elts, scope))
            case ast.List():
                return self.own(self._elements(node.elts, scope))
            case ast.Set():
                return {self._key(element, scope) for element in node.elts}
            case ast.Dict():
                return self._dict(node, scope)
            case ast.ListComp():
                return self._listcomp(node, scope)
            case ast.DictComp():
                rounds = self._rounds(node, scope)
                return self.own(
                    {self._key(node.key, s): self.evaluate(node.value, s) for s in rounds}
                )
            case ast.GeneratorExp():
                return self._generatorexp(node, scope)
            case ast.NamedExpr():
                return self._namedexpr(node, scope)
            case ast.Lambda():
                return self.closure(node, scope)
            case ast.JoinedStr():
                return self._joinedstr(node, scope)
        raise Unmodelled(f"`{ast.unparse(node)}` is not modelled")

    def condition(self, node: ast.expr, scope: Scope) -> Term:
        """The truth of an expression, without building the value that `and` or `or` would give."""
        match node:
            case ast.UnaryOp(op=ast.Not()):
                return build.negate(self.condition(node.operand, scope))
            case ast.BoolOp():
                tests = [partial(self.condition, value, scope) for value in node.values]
                return self.short_circuit(iter(tests), isinstance(node.op, ast.And))
            case ast.BinOp(op=ast.BitAnd()):
                # Only its truth is asked for, so it does not matter that it makes an IntFlag.
                operands = [self.evaluate(side, scope) for side in (node.left, node.right)]
                return self.truth(self.binary("and", *_as_masks(*operands)))
        return self.truth(self.evaluate(node, scope))

    def _relation(self, op: ast.cmpop, a: object, b: object) -> Any:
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

    def unpack(self, targets: Sequence[ast.expr], value: object) -> list[tuple[ast.expr, object]]:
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

    def _elements(self, nodes: Sequence[ast.expr], scope: Scope) -> list[object]:
        items: list[object] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items.extend(self.iterate(self.evaluate(node.value, scope)))
            else:
                items.append(self.evaluate(node, scope))
        return items

    def _bind(self, target: ast.expr, value: object, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope.names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            for part, item in self.unpack(target.elts, value):
                self._bind(part, item, scope)
        else:
            raise Unmodelled("this target of a comprehension is not modelled")

    def _rounds(self, node: Comprehension, scope: Scope) -> Iterator[Scope]:
        """The comprehension's scope, once for each item. The first iterable is evaluated now."""
        targets = (part for clause in node.generators for part in ast.walk(clause.target))
        names = frozenset(part.id for part in targets if isinstance(part, ast.Name))
        inner = Scope(scope.source, scope, local=names)
        nested = (part for part in ast.walk(node) if part is not node)
        if any(isinstance(part, ast.Lambda | ast.GeneratorExp) for part in nested):
            # What captures the variable may outlive a path that leaves the loop early.
            self.own(inner.names)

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

        return nest(0, self.iterate(self.evaluate(node.generators[0].iter, scope)))

    def _name(self, node: ast.Name, scope: Scope) -> Any:
        if home := scope.home_of(node.id):
            return self._bound(home.names.get(node.id, UNBOUND), node.id, is_own=home is scope)
        try:
            if scope.source:
                return self.outer(node.id, self.admit(scope.source.lookup(node.id)))
        except (KeyError, ValueError):
            pass
        raise Unmodelled(f"the name {node.id} is not defined")

    def _key(self, node: ast.expr, scope: Scope) -> object:
        key = static(self.evaluate(node, scope))
        features.require_key(key)
        return key

    def _entries(self, node: ast.expr, scope: Scope) -> dict[Any, object]:
        """What `**` unpacks."""
        entries = self.settle(self.evaluate(node, scope))
        if not isinstance(entries, dict):
            raise Unmodelled("`**` of something other than a dict is not modelled")
        return entries

    def _dict(self, node: ast.Dict, scope: Scope) -> object:
        entries: dict[object, object] = {}
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                entries.update(self._entries(value, scope))
            else:
                name = self._key(key, scope)
                entries[name] = self.evaluate(value, scope)
        return self.own(entries)

    def _joinedstr(self, node: ast.JoinedStr, scope: Scope) -> Text:
        """The text is not modelled, but what its parts do and raise is."""
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                self.spread(partial(self._format, part), self.evaluate(part.value, scope))
        return Text()

    def _format(self, part: ast.FormattedValue, value: object) -> None:
        containers.require_printable(self, value)
        match part.format_spec:
            case None:
                return
            case ast.JoinedStr(values=[ast.Constant(value=str(spec))]) if part.conversion < 0:
                if not spec.endswith("c"):
                    self.fold(format, number(value).kind(1), spec)
                    if spec.endswith(tuple("eEfFgG%")):
                        numbers.double(self, number(value))
                    return
        raise Unmodelled(f"the format of `{ast.unparse(part.value)}` is not modelled")

    def _listcomp(self, node: ast.ListComp, scope: Scope) -> Any:
        return self.own([self.evaluate(node.elt, inner) for inner in self._rounds(node, scope)])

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

    def _then(self, value: object, rest: Thunk, op: ast.boolop) -> Any:
        """`value and rest()`, or `value or rest()`."""
        is_and, holds = isinstance(op, ast.And), self.truth(value)
        if isinstance(value, Number) and value.term.sort == "bool":
            value = value.kind(not is_and)
        return self.branch(holds if is_and else build.negate(holds), rest, lambda: value)

    def _compare(self, node: ast.Compare, scope: Scope) -> Any:
        def link(left: object, at: int) -> Any:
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

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        function = self.evaluate(node.func, scope)
        match node.args:
            case [ast.Starred(value=packed)]:
                # Python unpacks a lone `*args` only after it has evaluated the keywords.
                sequence = self.evaluate(packed, scope)
                options = self._keywords(node, scope)
                args = list(self.iterate(sequence))
            case _:
                args = self._elements(node.args, scope)
                options = self._keywords(node, scope)
        return calls.call(self, function, args, options)

    def _keywords(self, node: ast.Call, scope: Scope) -> dict[str, object]:
        options: dict[str, object] = {}
        for keyword in node.keywords:
            if keyword.arg:
                more = {keyword.arg: self.evaluate(keyword.value, scope)}
            else:
                more = self._entries(keyword.value, scope)
            if not options.keys().isdisjoint(more):
                raise Unmodelled("a keyword argument is given twice")
            options.update(more)
        return options


def _as_masks(a: object, b: object) -> tuple[object, object]:
    """An IntFlag as its int, if the other operand is an int and no bit of it can be refused."""
    for flag, other in ((a, b), (b, a)):
        given = lift(other)
        if not isinstance(flag, enum.IntFlag) or given is None or given.kind is not int:
            continue
        if features.class_member(type(flag), "_boundary_") is enum.KEEP and flag >= 0:
            return int(flag), other
    return a, b


def placed(error: Exception, node: ast.AST, scope: Scope) -> Unmodelled:
    """The error with the innermost place that it passed through."""
    if not isinstance(error, Unmodelled):
        error = Unmodelled(f"{type(error).__name__}: {error}")
    if error.place is None and scope.source:
        error.place = scope.source.module.place(node)
    return error
