"""Python's operators, loops, indexing and attributes, on values that may depend on the inputs.

Each method names the kinds of value that it models, and raises `Unmodelled` for any other.
"""

import enum
import operator
from collections.abc import Iterator
from functools import partial
from itertools import count
from types import FunctionType
from typing import Any

import numpy as np

from samebits.ports.symbolic import calls, containers, features, numbers, objects, vectors
from samebits.ports.symbolic.context import ModelContext
from samebits.ports.symbolic.features import is_comparable, is_inert
from samebits.ports.symbolic.objects import own_method
from samebits.ports.symbolic.values import (
    UNBOUND,
    Choice,
    Closure,
    Number,
    Once,
    Opaque,
    Record,
    SymbolicRange,
    Vector,
    describe,
    is_plain,
    kind_range,
    lift,
    number,
    static,
    value_of,
)
from samebits.symbolic import build
from samebits.symbolic.terms import Range, Term, Unmodelled

_SEQUENCES = (list, tuple, range, np.ndarray, str, bytes)


class Operations(ModelContext):
    def length(self, value: object) -> Any:
        if isinstance(value, Choice):
            return self.spread(self.length, value)
        if isinstance(value, list | tuple | dict):
            return len(value)
        return self.fold(len, value.positions if isinstance(value, Vector) else value)

    def call(self, function: object, /, *args: object, **options: object) -> Any:
        return calls.call(self, function, list(args), options)

    def truth(self, value: object) -> Term:
        if isinstance(value, Choice):
            return number(self.spread(lambda one: value_of(self.truth(one), bool), value)).term
        if isinstance(value, Number):
            return numbers.truth(value)
        if isinstance(value, list | tuple | dict):
            return build.constant(len(value) > 0, "bool")
        is_function = isinstance(value, FunctionType | Closure)
        return build.constant(is_function or self.fold(bool, value), "bool")

    def iterate(self, value: object) -> Iterator[object]:
        if isinstance(value, Choice) and _common_length(value) is not None:
            return self._walk_together(value)
        value = self.settle(value)
        if isinstance(value, Once):
            return value.take()
        if isinstance(value, Vector):
            return (self.subscript(value.store, at) for at in value.positions)
        if isinstance(value, SymbolicRange):
            return self._walk(value)
        if isinstance(value, dict):
            return containers.keys_of(value)
        if isinstance(value, _SEQUENCES):
            return iter(value)
        if isinstance(value, enum.EnumType):
            return iter(self.fold(list, value))
        method = own_method(value, "__iter__")
        if method and isinstance(iterator := self.call(method), Once):
            return iterator.take()
        raise Unmodelled(f"a loop over {describe(value)} is not modelled")

    def _walk_together(self, sequences: Choice) -> Iterator[object]:
        for index in count():
            if (length := _common_length(sequences)) is None:
                raise Unmodelled("a list that changes its length during a loop over it")
            if index >= length:
                return
            yield self.subscript(sequences, index)

    def _walk(self, span: SymbolicRange) -> Iterator[object]:
        position = span.start
        while self.decide(self.within(position, span)):
            yield position
            position = self.binary("add", position, span.step)

    def within(self, position: object, span: SymbolicRange) -> Term:
        return self.truth(self.compare("lt" if span.step > 0 else "gt", position, span.stop))

    def binary(self, op: str, a: object, b: object) -> Any:
        return self.spread(partial(self._binary, op), a, b)

    def _binary(self, op: str, a: object, b: object) -> object:
        name = special_name(op)
        if own_method(a, f"__{name}__") or own_method(b, f"__r{name}__"):
            return self._overloaded(name, a, b)
        objects.refuse_enums_with_numpy(a, b)
        b = static(b) if op == "pow" else b
        if _are_vectors(a, b):
            return vectors.binary(self, op, a, b)
        if isinstance(a, list | tuple) or isinstance(b, list | tuple):
            return self._on_sequences(op, static(a), static(b))
        if not isinstance(a, Opaque) and not isinstance(b, Opaque):
            return self.fold(numbers.OPERATORS[op], a, b)
        result = numbers.binary(self, op, number(a), number(b))
        return value_of(result.term, result.kind)

    def _overloaded(self, name: str, a: object, b: object) -> object:
        """Only where Python's rules leave one method to try, and that method answers."""
        forward, reflected = own_method(a, f"__{name}__"), own_method(b, f"__r{name}__")
        left, right = objects.class_of(a), objects.class_of(b)
        if reflected and left is not right and issubclass(right, left):
            raise Unmodelled(f"__r{name}__ of the subclass {right.__name__} is not modelled")
        if not forward and (lift(a) is None or objects.is_numpy(a)):
            raise Unmodelled(f"__r{name}__ with {describe(a)} on the left is not modelled")

        def answered(result: object) -> object:
            if result is NotImplemented:
                raise Unmodelled("an operator that returns NotImplemented is not modelled")
            return result

        return self.spread(answered, self.call(forward, b) if forward else self.call(reflected, a))

    def _on_sequences(self, op: str, a: object, b: object) -> object:
        """Joining and repeating look at no item. Anything else is for constants alone."""
        moves_items = all(type(each) is int or isinstance(each, list | tuple) for each in (a, b))
        result = (self.natively if moves_items else self.fold)(numbers.OPERATORS[op], a, b)
        is_new = isinstance(result, list) and result is not a and result is not b
        return self.own(result) if is_new else result

    def unary(self, op: str, value: object) -> object:
        if isinstance(value, Choice):
            return self.spread(partial(self.unary, op), value)
        if isinstance(value, Vector):
            return vectors.each(self, partial(self.unary, op), value)
        if method := own_method(value, f"__{op}__"):
            return self.call(method)
        if not isinstance(value, Opaque):
            return self.fold(numbers.UNARY_OPERATORS[op], value)
        return numbers.unary(op, number(value))

    def compare(self, op: str, a: object, b: object) -> object:
        return self.spread(partial(self._ordered, op), a, b)

    def _ordered(self, op: str, a: object, b: object) -> object:
        has_container = any(isinstance(each, list | tuple | dict | set) for each in (a, b))
        if is_inert((a, b)) and (not has_container or is_comparable((a, b))):
            return self.fold(numbers.COMPARISONS[op], a, b)
        objects.refuse_enums_with_numpy(a, b)
        if _are_vectors(a, b):
            return vectors.each(self, partial(self.compare, op), a, b)
        if op in ("eq", "ne") and isinstance(a, list | tuple) and isinstance(b, type(a)):
            tests = (partial(self._same_item, x, y) for x, y in zip(a, b, strict=False))
            equal = self.short_circuit(tests, True)
            equal = equal if len(a) == len(b) else build.FALSE
            return value_of(equal if op == "eq" else build.negate(equal), bool)
        result = numbers.comparison(self, op, number(a), number(b))
        return value_of(result.term, result.kind)

    def _same_item(self, a: object, b: object) -> Term:
        """Containers take an object to equal itself, and a NaN's identity is not modelled."""
        for each in (a, b):
            self.spread(_require_scalar, each)
        both_nan = build.all_of(*(self.truth(self.compare("ne", each, each)) for each in (a, b)))
        self.exclude(both_nan, "comparing NaNs inside containers")
        return self.truth(self.compare("eq", a, b))

    def _contains(self, item: object, container: object) -> object:
        container = set(container) if isinstance(container, dict) else container
        if is_comparable((item, container)):
            return self.fold(operator.contains, container, item)
        if isinstance(container, range) and container.step == 1 and number(item).kind is int:
            inside = Range(container.start, container.stop - 1)
            return value_of(build.negate(build.outside(number(item).term, inside)), bool)
        if isinstance(container, set | frozenset):
            containers.require_hashed_by_value(item, container)
            container = sorted(container)
        if not isinstance(container, list | tuple):
            raise Unmodelled(f"`in` {describe(container)} is not modelled")
        found = [self._same_item(item, member) for member in container]
        return value_of(build.any_of(*found), bool)

    def _identical(self, a: object, b: object) -> object:
        if any(each is None or isinstance(each, type | enum.Enum) for each in (a, b)):
            return a is b
        if any(isinstance(each, bool) for each in (a, b)):
            both = [lifted for each in (a, b) if (lifted := lift(each)) is not None]
            return [each.kind for each in both] == [bool, bool] and self.compare("eq", a, b)
        raise Unmodelled("`is` between these values is not modelled")

    def subscript(self, container: object, index: object) -> Any:
        if isinstance(container, Choice) or isinstance(index, Choice):
            return self.spread(self.subscript, container, index)
        index = static(index)
        if isinstance(container, Vector):
            return vectors.item(self, container, index)
        if method := own_method(container, "__getitem__"):
            return self.call(method, index)
        if isinstance(container, dict):
            return containers.look_up(self, container, index)
        if isinstance(container, enum.EnumType):
            return self.fold(operator.getitem, container, index)
        if not isinstance(container, _SEQUENCES):
            raise Unmodelled(f"indexing {describe(container)} is not modelled")
        if is_inert(index):
            item = self.natively(operator.getitem, container, index)
            return self.own(item) if isinstance(index, slice) and isinstance(item, list) else item
        if isinstance(container, np.ndarray):
            return self._array_item(container, index)
        return self.select(container, self.position(index, len(container)))

    def _array_item(self, array: object, index: object) -> object:
        parts = index if isinstance(index, tuple) else (index,)
        if any(number(part).term.sort != "int" for part in parts):
            raise Unmodelled("an array is indexed by something other than integers")
        if len(parts) == 1:
            rows = list(self.iterate(array))
            return self.select(rows, self.position(parts[0], len(rows)))
        return self.subscript(self.subscript(array, parts[0]), parts[1:])

    def position(self, index: object, length: int) -> Term:
        """An index counted from the start."""
        term = numbers.index(number(index))
        self.exclude(build.outside(term, kind_range(np.int64)), "an index beyond 64 bits")
        self.fail(build.outside(term, Range(-length, length - 1)), IndexError)
        from_end = build.apply("add", term, build.constant(length))
        return build.choose(build.compare_with("lt", term, 0), from_end, term)

    def attribute(self, owner: object, name: str) -> Any:
        if isinstance(owner, Choice):
            return self.spread(lambda one: self.attribute(one, name), owner)
        if isinstance(owner, Number | Vector | list | dict):
            return calls.method_of(owner, name)
        if isinstance(owner, Opaque) and not isinstance(owner, Record):
            raise Unmodelled(f"the attribute {name} of {describe(owner)} is not modelled")
        return objects.attribute(self, owner, name)

    def _bound(self, value: object, name: str, *, is_own: bool = True) -> object:
        """`is_own` is false for a name of an enclosing scope, where the exception is another."""

        def require(one: object) -> object:
            if one is UNBOUND:
                if is_own:
                    self.fail(build.TRUE, UnboundLocalError)
                raise Unmodelled(f"{name} is read before it is assigned")
            return one

        return self.spread(require, value) if _may_be_unbound(value) else value


def special_name(op: str) -> str:
    return numbers.OPERATORS[op].__name__.rstrip("_")


def _require_scalar(item: object) -> None:
    """An item whose comparison can neither raise nor give an array."""
    if isinstance(item, list | tuple):
        return
    given = lift(item)
    if given is None:
        features.require_key(item)
    elif given.term.sort == "int" and not given.term.range.within(-(1 << 64), 1 << 64):
        raise Unmodelled("comparing so large an integer inside a container is not modelled")


def _are_vectors(a: object, b: object) -> bool:
    return (vectors.is_vector(a) or vectors.is_vector(b)) and not is_plain([a, b])


def _common_length(value: object) -> int | None:
    if not isinstance(value, Choice):
        items = value.positions if isinstance(value, Vector) else value
        return len(items) if isinstance(items, list | tuple | range) else None
    length = _common_length(value.then)
    return length if length == _common_length(value.otherwise) else None


def _may_be_unbound(value: object) -> bool:
    if isinstance(value, Choice):
        return _may_be_unbound(value.then) or _may_be_unbound(value.otherwise)
    return value is UNBOUND
