"""Python's operators, loops, indexing and attributes, on values that may depend on the inputs.

Proving and exporting read these alike. They differ in what a branch, a call and a store become,
which is what a subclass supplies. Whatever is not listed here raises `Unmodelled`.
"""

import enum
import inspect
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from samebits.ports.symbolic import calls, containers, numbers, vectors
from samebits.ports.symbolic.values import (
    UNBOUND,
    Choice,
    Closure,
    Method,
    Number,
    Once,
    Opaque,
    Record,
    Span,
    Thunk,
    Vector,
    describe,
    is_plain,
    lift,
    number,
    static,
    value_of,
)
from samebits.symbolic import build
from samebits.symbolic.terms import Range, Term, Unmodelled


class Operations(ABC):
    folds_constant_calls = False
    """Whether a helper of constants is simply called, which takes it to be pure."""

    @abstractmethod
    def fail(self, condition: Term, error: type[BaseException]) -> None: ...

    @abstractmethod
    def exclude(self, condition: Term, what: str) -> None: ...

    @abstractmethod
    def branch(self, condition: Term, then: Thunk, otherwise: Thunk) -> Any:
        """Evaluate each side where it applies, and merge the two values."""

    @abstractmethod
    def decide(self, condition: Term) -> bool:
        """Follow one side alone, where the two cannot be merged."""

    @abstractmethod
    def invoke(self, function: Closure, arguments: dict[str, Any]) -> Any: ...

    @abstractmethod
    def select(self, items: Sequence[Any], index: Term) -> Any:
        """The item at an index that depends on the inputs."""

    @abstractmethod
    def own(self, container: Any) -> Any:
        """Note a list or dict that this run made, and may therefore change."""

    @abstractmethod
    def change(self, container: Any) -> None:
        """Called before a list or dict is changed in place."""

    def keep(self, value: Any) -> Any:
        """The value in a form that later assignments cannot change."""
        return value

    def length(self, value: Any) -> Any:
        if isinstance(value, Choice):
            return self.spread(self.length, value)
        return self.natively(len, value.positions if isinstance(value, Vector) else value)

    def call(self, function: Any, /, *args: Any, **options: Any) -> Any:
        return calls.call(self, function, list(args), options)

    def short_circuit(self, tests: Iterator[Callable[[], Term]], need_all: bool) -> Term:
        for test in tests:
            holds = test()
            goes_on = holds if need_all else build.negate(holds)
            if goes_on is not build.TRUE:
                rest = self.branch(
                    goes_on,
                    lambda: value_of(self.short_circuit(tests, need_all), bool),
                    lambda: not need_all,
                )
                return number(rest).term
        return build.constant(need_all, "bool")

    def truth(self, value: Any) -> Term:
        if isinstance(value, Choice):
            return number(self.spread(lambda one: value_of(self.truth(one), bool), value)).term
        if isinstance(value, Number):
            return numbers.truth(value)
        return build.constant(self.natively(bool, value), "bool")

    def spread(self, operation: Callable[..., Any], *values: Any) -> Any:
        """Carry out an operation on each alternative of its operands."""
        for position, value in enumerate(values):
            if isinstance(value, Choice):
                before, after = values[:position], values[position + 1 :]
                return self.branch(
                    value.condition,
                    partial(self.spread, operation, *before, value.then, *after),
                    partial(self.spread, operation, *before, value.otherwise, *after),
                )
        return operation(*values)

    def settle(self, value: Any) -> Any:
        while isinstance(value, Choice):
            value = value.then if self.decide(value.condition) else value.otherwise
        return value

    def natively(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        """Let Python do what does not depend on the inputs."""
        try:
            with np.errstate(all="ignore"):
                return function(*args, **options)
        except (ArithmeticError, ValueError, LookupError) as error:
            self.fail(build.TRUE, type(error))
            raise Unmodelled(f"{type(error).__name__}: {error}") from None
        except (TypeError, AttributeError) as error:
            raise Unmodelled(str(error)) from None

    def iterate(self, value: Any) -> Iterator[Any]:
        if isinstance(value, Choice) and _common_length(value) is not None:
            return self._walk_together(value)
        value = self.settle(value)
        if isinstance(value, Once):
            return value.take()
        if isinstance(value, Vector):
            return (self.subscript(value.store, at) for at in value.positions)
        if isinstance(value, Span):
            return self._walk(value)
        if isinstance(
            value, list | tuple | range | dict | np.ndarray | str | bytes | enum.EnumType
        ):
            return iter(value)
        if isinstance(value, Record) and hasattr(value.kind, "__iter__"):
            return self.iterate(self.call(self.attribute(value, "__iter__")))
        raise Unmodelled(f"a loop over {describe(value)} is not modelled")

    def _walk_together(self, sequences: Choice) -> Iterator[Any]:
        for index in count():
            if (length := _common_length(sequences)) is None:
                raise Unmodelled("a list that changes its length during a loop over it")
            if index >= length:
                return
            yield self.subscript(sequences, index)

    def _walk(self, span: Span) -> Iterator[Any]:
        position = span.start
        while self.decide(self.within(position, span)):
            yield position
            position = self.binary("add", position, span.step)

    def within(self, position: Any, span: Span) -> Term:
        return self.truth(self.compare("lt" if span.step > 0 else "gt", position, span.stop))

    def binary(self, op: str, a: Any, b: Any) -> Any:
        return self.spread(partial(self._binary, op), a, b)

    def _binary(self, op: str, a: Any, b: Any) -> Any:
        name = special_name(op)
        b = static(b) if op == "pow" and lift(a) is not None else b
        for owner, other, special in ((a, b, f"__{name}__"), (b, a, f"__r{name}__")):
            if method := calls.own_method(owner, special):
                result = self.call(method, other)
                if result is not NotImplemented:
                    return result
        if _are_vectors(a, b):
            return vectors.each(self, partial(self.binary, op), a, b)
        if isinstance(a, list | tuple) or isinstance(b, list | tuple):
            joined = self.natively(numbers.OPERATORS[op], static(a), static(b))
            return self.own(joined) if isinstance(joined, list) else joined
        if not isinstance(a, Opaque) and not isinstance(b, Opaque):
            return self.natively(numbers.OPERATORS[op], a, b)
        if op in ("or", "xor") and any(isinstance(each, enum.IntFlag) for each in (a, b)):
            for each in (a, b):
                negative = build.compare_with("lt", numbers.integer(number(each)), 0)
                self.exclude(negative, "a negative number combined with an IntFlag")
        result = numbers.binary(self, op, number(a), number(b))
        return value_of(result.term, result.kind)

    def unary(self, op: str, value: Any) -> Any:
        if isinstance(value, Choice):
            return self.spread(partial(self.unary, op), value)
        if isinstance(value, Vector):
            return vectors.each(self, partial(self.unary, op), value)
        if method := calls.own_method(value, f"__{op}__"):
            return self.call(method)
        if not isinstance(value, Opaque):
            return self.natively(getattr(operator, op), value)
        return numbers.unary(op, number(value))

    def compare(self, op: str, a: Any, b: Any) -> Any:
        return self.spread(partial(self._ordered, op), a, b)

    def _ordered(self, op: str, a: Any, b: Any) -> Any:
        if is_plain(a) and is_plain(b):
            return self.natively(getattr(operator, op), a, b)
        if _are_vectors(a, b):
            return vectors.each(self, partial(self.compare, op), a, b)
        if op in ("eq", "ne") and type(a) is type(b) and type(a) in (tuple, list):
            tests = (partial(self._same_item, x, y) for x, y in zip(a, b, strict=False))
            equal = self.short_circuit(tests, True) if len(a) == len(b) else build.FALSE
            return value_of(equal if op == "eq" else build.negate(equal), bool)
        result = numbers.comparison(self, op, number(a), number(b))
        return value_of(result.term, result.kind)

    def _same_item(self, a: Any, b: Any) -> Term:
        """Containers take an object to equal itself, and a NaN's identity is not modelled."""
        both_nan = build.all_of(*(self.truth(self.compare("ne", each, each)) for each in (a, b)))
        self.exclude(both_nan, "NaNs compared inside containers")
        return self.truth(self.compare("eq", a, b))

    def _contains(self, item: Any, container: Any) -> Any:
        if is_plain(item) and is_plain(container):
            return self.natively(operator.contains, container, item)
        if isinstance(container, range) and container.step == 1 and number(item).kind is int:
            inside = Range(container.start, container.stop - 1)
            return value_of(build.negate(build.outside(item.term, inside)), bool)
        members = sorted(container) if isinstance(container, set | frozenset) else container
        if isinstance(container, set | frozenset | dict) and number(item).kind is np.float32:
            raise Unmodelled("a NumPy float as a key")
        found = [self._same_item(item, member) for member in self.iterate(members)]
        return value_of(build.any_of(*found), bool)

    def _identical(self, a: Any, b: Any) -> Any:
        if a is None or b is None or isinstance(a, type | enum.Enum) or isinstance(b, type):
            return a is b
        if any(isinstance(each, bool) for each in (a, b)):
            both = [lifted for each in (a, b) if (lifted := lift(each)) is not None]
            return [each.kind for each in both] == [bool, bool] and self.compare("eq", a, b)
        raise Unmodelled("`is` between these values is not modelled")

    def subscript(self, container: Any, index: Any) -> Any:
        if isinstance(container, Choice) or isinstance(index, Choice):
            return self.spread(self.subscript, container, index)
        index = static(index)
        if isinstance(container, Vector):
            return vectors.item(self, container, index)
        if method := calls.own_method(container, "__getitem__"):
            return self.call(method, index)
        if isinstance(container, np.ndarray) and isinstance(index, tuple) and not is_plain(index):
            for part in index:
                container = self.subscript(container, number(part))
            return container
        if type(container) is not dict and isinstance(container, dict | Opaque):
            raise Unmodelled(f"indexing {describe(container)} is not modelled")
        if is_plain(index):
            item = self.natively(operator.getitem, container, index)
            return self.own(item) if isinstance(index, slice) and isinstance(item, list) else item
        if isinstance(container, dict):
            return containers.look_up(self, container, index)
        if not isinstance(container, list | tuple | np.ndarray | bytes | range):
            raise Unmodelled(f"indexing {describe(container)} is not modelled")
        if isinstance(container, np.ndarray) and number(index).term.sort == "bool":
            raise Unmodelled("a boolean as the index of an array")
        return self.select(container, self.position(index, len(container)))  # type: ignore[arg-type]

    def position(self, index: Any, length: int) -> Term:
        """An index counted from the start."""
        term = numbers.integer(number(index))
        self.fail(build.outside(term, Range(-length, length - 1)), IndexError)
        from_end = build.apply("add", term, build.constant(length))
        return build.choose(build.compare_with("lt", term, 0), from_end, term)

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Choice):
            return self.spread(lambda one: self.attribute(one, name), owner)
        if isinstance(owner, Record) and name in owner.fields:
            return self._bound(owner.fields[name], name)
        if isinstance(owner, ModuleType | type | enum.Enum):
            return self.natively(getattr, owner, name)
        if isinstance(owner, Number | Vector) or type(owner) in (list, dict):
            return Method(owner, name)
        holder = owner.kind if isinstance(owner, Record) else owner
        member = inspect.getattr_static(holder, name, UNBOUND)
        if member is UNBOUND or (isinstance(owner, Opaque) and not isinstance(owner, Record)):
            raise Unmodelled(f"the attribute {name} of {describe(owner)} is not modelled")
        if isinstance(member, property):
            return self.call(member.fget, owner)
        if isinstance(member, FunctionType) and name not in getattr(owner, "__dict__", ()):
            return partial(member, owner)
        return self.natively(getattr, holder, name)

    def _bound(self, value: Any, name: str) -> Any:
        def require(one: Any) -> Any:
            if one is UNBOUND:
                self.fail(build.TRUE, UnboundLocalError)
                raise Unmodelled(f"{name} is read before it is assigned")
            return one

        return self.spread(require, value) if _may_be_unbound(value) else value


def special_name(op: str) -> str:
    return numbers.OPERATORS[op].__name__.rstrip("_")


def _are_vectors(a: Any, b: Any) -> bool:
    return (vectors.is_vector(a) or vectors.is_vector(b)) and not is_plain([a, b])


def _common_length(value: Any) -> int | None:
    if not isinstance(value, Choice):
        items = value.positions if isinstance(value, Vector) else value
        return len(items) if isinstance(items, list | tuple | range) else None
    length = _common_length(value.then)
    return length if length == _common_length(value.otherwise) else None


def _may_be_unbound(value: Any) -> bool:
    if isinstance(value, Choice):
        return _may_be_unbound(value.then) or _may_be_unbound(value.otherwise)
    return value is UNBOUND
