"""What the models of Python's functions and objects may ask of the run that uses them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from samebits.ports.symbolic import features
from samebits.ports.symbolic.values import Choice, Closure, Thunk, number, value_of
from samebits.symbolic import build
from samebits.symbolic.terms import Term, Unmodelled

T = TypeVar("T")


class ModelContext(ABC):
    """Proving and exporting differ in what a branch, a call and a store become.

    They supply the first group of methods. `Operations` supplies the second to both.
    """

    @abstractmethod
    def fail(self, condition: Term, error: type[BaseException]) -> None:
        """Python raises `error` where the condition holds."""

    @abstractmethod
    def exclude(self, condition: Term, what: str) -> None:
        """The model says nothing about inputs for which the condition holds."""

    @abstractmethod
    def branch(self, condition: Term, then: Thunk, otherwise: Thunk) -> Any:
        """Evaluate each side where it applies, and merge the two values."""

    @abstractmethod
    def decide(self, condition: Term) -> bool:
        """Follow one side alone, where the two cannot be merged."""

    @abstractmethod
    def invoke(self, function: Closure, arguments: dict[str, object]) -> object: ...

    @abstractmethod
    def select(self, items: Sequence[object], index: Term) -> object:
        """The item at an index that depends on the inputs."""

    @abstractmethod
    def own(self, container: T) -> T:
        """Note a list or dict that this run made, and may therefore change."""

    @abstractmethod
    def change(self, container: object) -> None:
        """Called before a list or dict is changed in place."""

    @abstractmethod
    def store_item(self, container: object, index: object, value: object) -> None: ...

    def freeze(self, value: object) -> None:  # noqa: B027
        """Called for a value that a cache now holds, which must never change again."""

    def require_pure(self, function: object, args: Sequence[object]) -> None:  # noqa: B027
        """Called before a cached function of constants is run for real."""

    @abstractmethod
    def call(self, function: object, /, *args: object, **options: object) -> Any: ...

    @abstractmethod
    def truth(self, value: object) -> Term: ...

    @abstractmethod
    def length(self, value: object) -> Any: ...

    @abstractmethod
    def iterate(self, value: object) -> Iterator[object]: ...

    @abstractmethod
    def binary(self, op: str, a: object, b: object) -> Any: ...

    @abstractmethod
    def compare(self, op: str, a: object, b: object) -> object: ...

    @abstractmethod
    def subscript(self, container: object, index: object) -> Any: ...

    @abstractmethod
    def attribute(self, owner: object, name: str) -> Any: ...

    @cached_property
    def _admitted(self) -> dict[int, object]:
        return {}

    def admit(self, value: T) -> T:
        """Let in a value from outside the run, if it is of a listed kind."""
        features.admit(value, self._admitted)
        return value

    def natively(self, function: Callable[..., T], /, *args: object, **options: object) -> T:
        """Let Python do what only moves values about, such as taking an item from a list."""
        try:
            with np.errstate(all="ignore"):
                return function(*args, **options)
        except (ArithmeticError, ValueError, LookupError) as error:
            self.fail(build.TRUE, type(error))
            raise Unmodelled(f"{type(error).__name__}: {error}") from None
        except Unmodelled:
            raise
        except Exception as error:
            raise Unmodelled(f"{type(error).__name__}: {error}") from None

    def fold(self, function: Callable[..., T], /, *args: object, **options: object) -> T:
        """Let Python compute with constants, which must be inert."""
        features.require_inert(*args, *options.values())
        return self.admit(self.natively(function, *args, **options))

    def short_circuit(self, tests: Iterator[Callable[[], Term]], need_all: bool) -> Term:
        """`and` or `or` of the tests. Each runs only where those before it left the answer open."""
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

    def spread(self, operation: Callable[..., object], *values: object) -> Any:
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

    def settle(self, value: object) -> object:
        """One alternative of a value. The others are followed in cases of their own."""
        while isinstance(value, Choice):
            value = value.then if self.decide(value.condition) else value.otherwise
        return value
