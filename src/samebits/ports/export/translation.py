"""From a Python port to a typed program: each helper becomes a function for each set of types.

The port's expressions are read by the code that `prove` uses, so each rounding is where Python
has it. Whatever is known before the call, such as a table or a helper of constants, is computed.
"""

import ast
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from samebits.bits import WordType
from samebits.ports.export import layouts
from samebits.ports.export.flow import Flow
from samebits.ports.export.layouts import Maybe, View, leaves, map_leaves, paired
from samebits.ports.export.program import (
    Abort,
    Call,
    Function,
    Invocation,
    OuterType,
    Program,
    Return,
    Variable,
)
from samebits.ports.export.storage import Again, Ended, variable_of
from samebits.ports.export.widening import INT32, Knowledge, read
from samebits.ports.python import PythonPort
from samebits.ports.symbolic.calls import call_port
from samebits.ports.symbolic.closures import body_of, own_nodes, scope_for
from samebits.ports.symbolic.results import output_values
from samebits.ports.symbolic.values import Closure, Number, Record, Scope, is_plain, lift, number
from samebits.symbolic import build
from samebits.symbolic.ranges import ANY_FLOAT
from samebits.symbolic.terms import Range, Term, Unmodelled, word_range

_MOST_PASSES = 200


@dataclass
class _Callee:
    function: Function
    parameters: Any
    result: Any = None
    """The layout of what it returns."""
    finished: bool = False


class _Translation(Flow):
    folds_constant_calls = True

    def __init__(
        self,
        knowledge: Knowledge,
        entry: Function,
        outputs: list[str],
        results: dict[Hashable, Any],
    ) -> None:
        super().__init__(knowledge)
        self.helpers: list[Function] = []
        self._entry, self._outputs = entry, outputs
        self._results = results
        self._callees: dict[Hashable, _Callee] = {}
        self._entered = False

    def invoke(self, function: Closure, arguments: dict[str, Any]) -> Any:
        if not self._entered:
            self._entered = True
            layout = map_leaves(arguments, lambda _, leaf: variable_of(leaf) or leaf)
            self._translate(self._entry, function, arguments, layout)
            return None
        if _must_inline(function, arguments):
            return self._inline(function, arguments)
        given = map_leaves((replace(function, defaults={}), arguments), self._as_argument)
        key = _signature(given)
        if key not in self._callees:
            self._add_callee(key, function, given)
        elif not self._callees[key].finished:
            raise Unmodelled("recursion")
        return self._invocation(self._callees[key], given)

    def _as_argument(self, name: str, leaf: Any) -> Any:
        is_row = isinstance(leaf, View) and leaf.array.values is not None
        return (
            self.keep(leaf) if is_row or (isinstance(leaf, list) and not is_plain(leaf)) else leaf
        )

    def _add_callee(self, key: Hashable, function: Closure, given: Any) -> None:
        positions = count()

        def place(path: str, leaf: Any) -> Any:
            slot = key, next(positions)
            if isinstance(leaf, View):
                return self.knowledge.variable(slot, path, read(leaf.array), leaf.array.length)
            value = lift(leaf)
            return (
                leaf
                if value is None or isinstance(leaf, bool)
                else self.knowledge.variable(slot, path, _general(value))
            )

        closure, arguments = given
        layout = (
            map_leaves(closure, place),
            {name: map_leaves(v, place, name) for name, v in arguments.items()},
        )
        callee = self._callees[key] = _Callee(
            Function(getattr(function.node, "name", "function")), layout
        )
        callee.function.parameters = [leaf for leaf in leaves(layout) if isinstance(leaf, Variable)]
        outer, self.function_key = self.function_key, key
        self._translate(
            callee.function, self.contents(layout[0]), self.contents(layout[1]), layout[1]
        )
        self.function_key = outer
        callee.result, callee.finished = self._result_layout(key), True
        results = [leaf for leaf in leaves(callee.result) if isinstance(leaf, Variable)]
        callee.function.results = [result for result in results if not result.length]
        callee.function.parameters += [result for result in results if result.length]
        self.helpers.append(callee.function)

    def _translate(
        self,
        into: Function,
        function: Closure,
        arguments: dict[str, Any],
        layout: Mapping[str, Any],
    ) -> None:
        scope = scope_for(function, arguments)
        if isinstance(function.node, ast.FunctionDef):
            into.about = ast.get_docstring(function.node) or ""
        with self.nested() as into.body:
            for name, value in list(arguments.items()):
                if any(isinstance(leaf, Variable) for leaf in leaves(layout[name])):
                    self.adopt(name, layout[name], scope)
                else:
                    self.bind(name, value, scope, (self.function_key, name))
            self.execute(body_of(function), scope)
            self._leave(None)

    def _inline(self, function: Closure, arguments: dict[str, Any]) -> Any:
        scope, statement, body = scope_for(function, {}), self.statement, body_of(function)
        for name, value in arguments.items():
            uses = sum(isinstance(n, ast.Name) and n.id == name for n in ast.walk(function.node))
            is_used_once = isinstance(function.node, ast.Lambda) and (uses == 1 or is_plain(value))
            if (
                is_used_once
                or (is_plain(value) and lift(value) is None)
                or isinstance(value, Record | dict)
            ):
                scope.names[name] = value
            else:
                self.store_name(name, value, scope)
        last = body[-1].value if isinstance(body[-1], ast.Return) else None
        self.execute(body[:-1] if isinstance(body[-1], ast.Return) else body, scope)
        self.statement = statement
        return last and self.evaluate(last, scope)

    def _invocation(self, callee: _Callee, given: Any) -> Any:
        args: list[Term | Variable] = []
        for parameter, value in zip(leaves(callee.parameters), leaves(given), strict=True):
            if isinstance(value, View):
                self.knowledge.absorb(parameter, read(value.array))
                if parameter.written:
                    self.knowledge.absorb(value.array, read(parameter))
                    self.mark_written(value.array)
                args.append(value.array)
            elif isinstance(parameter, Variable):
                self.knowledge.absorb(parameter, _general(number(value)))
                args.append(self.knowledge.absorb(parameter, number(value)))
        function = callee.function
        has_effects = any(parameter.written for parameter in function.parameters)
        if isinstance(callee.result, Variable) and not has_effects:
            return read(callee.result, Invocation(function, tuple(args)))
        copies = map_leaves(
            callee.result, lambda _, leaf: replace(leaf) if isinstance(leaf, Variable) else leaf
        )
        targets = [leaf for leaf in leaves(copies) if isinstance(leaf, Variable)]
        args += [target for target in targets if target.length]
        self.block.append(
            Call([t for t in targets if not t.length], Invocation(function, tuple(args)))
        )
        return self.contents(copies)

    def _result_layout(self, key: Hashable) -> Any:
        layout = self._results.get(key)
        if layout is None or not self.knowledge.knows("optional", key):
            return layout
        return Maybe(self.layout((key, "present"), "has_result", True), layout)

    def _return(self, node: ast.Return, scope: Scope) -> None:
        self._leave(node.value and self.optional(node.value, scope))

    def _leave(self, value: Any) -> None:
        if self.function_key is None:
            self._leave_entry(value)
            raise Ended
        key, present = self.function_key, value is not None
        if not present or isinstance(value, Maybe):
            self.knowledge.learn("optional", key)
        if isinstance(value, Maybe):
            present, value = value.present, value.value
        if value is not None and key not in self._results:
            self._results[key] = self.layout((key, "result"), "result", value, copy_arrays=True)
            self.knowledge.grew = True
        layout = self._result_layout(key)
        if isinstance(layout, Maybe):
            blank = map_leaves(
                layout.value, lambda _, leaf: leaf.kind(0) if isinstance(leaf, Variable) else leaf
            )
            value = Maybe(present, blank if value is None else value)
        terms = []
        for target, part in paired(layout, value):
            if isinstance(target, Variable) and not target.length:
                terms.append(self.knowledge.absorb(target, number(part)))
            else:
                self.put(target, part)
        self.block.append(Return(terms))
        raise Ended

    def _leave_entry(self, result: Any) -> None:
        result = result.value if isinstance(result, Maybe) else result
        if result is None:
            self.block.append(Abort("no result"))
            return
        plain = map_leaves(
            result, lambda _, leaf: list(self.iterate(leaf)) if isinstance(leaf, View) else leaf
        )
        values = list(map(number, output_values(self, plain, self._outputs)))
        named = zip(self._outputs, values, strict=True)
        self._entry.results = [
            self.knowledge.variable(("output", name), name, value) for name, value in named
        ]
        self.block.append(Return(list(map(self.knowledge.absorb, self._entry.results, values))))

    def _nonlocal(self, node: ast.Nonlocal, scope: Scope) -> None:
        pass


def _general(value: Number) -> Number:
    """A helper's code should not depend on which small integers it happens to be called with."""
    if value.kind is not int:
        return value
    bounds = value.term.range.join(Range(0 if value.term.range.low >= 0 else INT32.low, INT32.high))
    return Number(build.variable("any", "int", bounds), int)


def _signature(value: Any) -> Hashable:
    if (inner := layouts.parts(value)) is not None:
        return layouts.outline(value), *map(_signature, inner.values())
    if isinstance(value, View):
        return value.array.kind, value.array.sort, value.shape
    if (given := lift(value)) is not None and not isinstance(value, bool):
        return given.kind  # type: ignore[no-any-return]
    return repr(value) if isinstance(value, list | str | bool) else id(value)


def _must_inline(function: Closure, arguments: dict[str, Any]) -> bool:
    """A function that changes its caller's variables, which a translated one could not reach."""
    nodes = own_nodes(function.node)
    has_record = any(isinstance(value, Record | dict) for value in arguments.values())
    stores = (
        isinstance(n, ast.Attribute | ast.Subscript) and isinstance(n.ctx, ast.Store) for n in nodes
    )
    if any(isinstance(node, ast.Nonlocal) for node in nodes) or (has_record and any(stores)):
        if any(
            isinstance(node, ast.Return) and node is not body_of(function)[-1] for node in nodes
        ):
            raise Unmodelled("a helper that changes its caller's values may return only at its end")
        return True
    return isinstance(function.node, ast.Lambda)


def translate(
    port: PythonPort, inputs: Mapping[str, WordType], outputs: Mapping[str, WordType | None]
) -> Program:
    """An output without a type gets the narrowest that holds all its values."""
    knowledge, results = Knowledge(), dict[Hashable, Any]()
    entry = Function(port.name, parameters=[_input(name, kind) for name, kind in inputs.items()])
    for _ in range(_MOST_PASSES):
        knowledge.grew = False
        translation = _Translation(knowledge, entry, list(outputs), results)
        with suppress(Again):
            call_port(
                translation, port, dict(zip(inputs, map(read, entry.parameters), strict=True))
            )
        if not knowledge.grew:
            break
    else:
        raise Unmodelled("the types of the variables do not settle")
    translation.require_no_aliasing()
    if not entry.results:
        raise Unmodelled(f"{port.name} never returns a result")
    types = {result.name: outputs[result.name] or _narrowest(result) for result in entry.results}
    notes = [
        f"{name} is a NumPy float32 on some paths only, and is exported as one on all."
        for name in knowledge.mixed
    ]
    return Program(translation.helpers, entry, list(inputs.values()), types, notes)


def _input(name: str, kind: WordType) -> Variable:
    if kind in ("f32", "f64"):
        return Variable(name, float, kind, ANY_FLOAT)
    return Variable(name, int, "int", word_range(32, signed=kind == "i32"))


def _narrowest(result: Variable) -> OuterType:
    if result.sort in ("f32", "f64"):
        return result.sort
    if result.range.within(*INT32[:2]):
        return "i32"
    return "u32" if result.range.within(0, 0xFFFF_FFFF) else "i64"
