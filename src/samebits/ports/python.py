"""A port that is an ordinary Python function."""

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from typing import Any

import numpy as np

from samebits.bits import Array, WordType
from samebits.captures.table import Columns, iterate_rows
from samebits.ports.imports import globals_of, imports_as
from samebits.ports.modules import describe_exception, load_object, users_line
from samebits.ports.port import Parameter, Port, PortFailure, arguments_at
from samebits.ports.results import NUMBER_TYPES, number_array, outputs_of
from samebits.ports.watchdog import HUNG_HINT, Hung, watchdog
from samebits.support.errors import BadInput, suggest

__all__ = ["PythonPort", "load_object", "outputs_of"]

_STRUCT_CODES = {"f": "d", "i": "q", "u": "Q"}
"""By a dtype's kind, the `struct` code that holds all of its values."""
_KINDS: dict[str, type[int] | type[float]] = {"int": int, "bool": int, "float": float}


class PythonPort(Port):
    parameters: tuple[Parameter, ...]

    def __init__(self, function: Callable[..., Any], *, timeout: float | None = None) -> None:
        self.function = function
        self._timeout = timeout
        self._globals = globals_of(function)
        self.name = getattr(function, "__name__", type(function).__name__)
        try:
            self.signature = inspect.signature(function)
        except (TypeError, ValueError):
            raise BadInput(
                f"{self.name} does not name its parameters", hint="Wrap it in a def."
            ) from None
        declared = self.signature.parameters.values()
        self.takes_any_name = any(each.kind is each.VAR_KEYWORD for each in declared)
        self.parameters = tuple(
            Parameter(each.name, each.default is each.empty, _kind(each.annotation))
            for each in declared
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        )

    def run(
        self,
        inputs: Columns,
        outputs: Mapping[str, WordType],
        constants: Mapping[str, object] | None = None,
    ) -> Columns:
        names = tuple(outputs)
        columns: list[list[object]] = [[] for _ in names]
        spare: set[str] = set()

        def keep(result: object) -> None:
            for column, value in zip(columns, outputs_of(result, names, spare), strict=True):
                column.append(value)

        self.call_each(inputs, keep, constants)
        self.spare_outputs |= spare
        return {
            name: self._array(name, column) for name, column in zip(names, columns, strict=True)
        }

    def call_each(
        self,
        inputs: Columns,
        keep: Callable[[object], None],
        constants: Mapping[str, object] | None = None,
    ) -> None:
        """Hand `keep` each row's result at once, since a port may return the same list again."""
        call = self._caller(list(inputs), constants or {})
        codes = {name: _STRUCT_CODES[values.dtype.kind] for name, values in inputs.items()}
        timeout = self._timeout or watchdog.timeout
        row = 0
        try:
            with (
                self.own_modules(),
                # A port's own print() must not end up inside our JSON.
                redirect_stdout(sys.stderr),
                np.errstate(all="ignore"),
                watchdog.watching(self.name, codes, timeout) as mark,
            ):
                for row, values in enumerate(iterate_rows(inputs)):
                    mark(row, *values)
                    try:
                        result = call(*values)
                    except (Exception, SystemExit) as error:
                        what = f"raised {describe_exception(error)}"
                        raise self._failure(inputs, row, what) from error
                    try:
                        keep(result)
                    except ValueError as error:
                        hint = "Pick the columns to compare with --outputs, or --rename them."
                        raise PortFailure(row, f"{self.name} {error}", hint) from None
        except Hung as error:
            if timeout is None:
                raise  # It is meant for a port that has called this one.
            what = f"gave no answer for {timeout:g} s{users_line(error)}"
            raise self._failure(inputs, row, what, HUNG_HINT) from None

    def own_modules(self) -> AbstractContextManager[None]:
        """Switching modules costs as much as a short call, so do it once around many."""
        return imports_as(self._globals)

    @contextmanager
    def calling(self, arguments: Mapping[str, object]) -> Iterator[None]:
        """Around a direct call of `function`: the port's own modules, and its timeout."""
        called, timeout = self.call_text(arguments), self._timeout or watchdog.timeout
        try:
            with self.own_modules(), watchdog.watching(called, {}, timeout):
                yield
        except Hung as error:
            if timeout is None:
                raise
            raise BadInput(
                f"{called} gave no answer for {timeout:g} s{users_line(error)}"
            ) from None

    def _failure(
        self, inputs: Columns, row: int, what: str, hint: str | None = None
    ) -> PortFailure:
        return PortFailure(row, f"{self.call_text(arguments_at(inputs, row))} {what}", hint)

    def _caller(self, names: list[str], constants: Mapping[str, object]) -> Callable[..., object]:
        known = [parameter.name for parameter in self.parameters]
        for name in constants:
            if name not in known and not self.takes_any_name:
                raise BadInput(f"{self.name} has no parameter {name!r}", suggest(name, known))
        positional = [
            name
            for name, each in self.signature.parameters.items()
            if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        ]
        function = self.function
        if names == positional[: len(names)]:
            return (lambda *values: function(*values, **constants)) if constants else function
        return lambda *values: function(**dict(zip(names, values, strict=True)), **constants)

    def _array(self, name: str, values: Sequence[object]) -> Array:
        kinds = set(map(type, values))
        if not all(issubclass(kind, NUMBER_TYPES) for kind in kinds):
            row = next(
                row for row, value in enumerate(values) if not isinstance(value, NUMBER_TYPES)
            )
            what = f"{self.name} returned {values[row]!r:.60} for {name}, which is not a number"
            raise PortFailure(row, what)
        return number_array(values)


def _kind(annotation: object) -> type[int] | type[float] | None:
    return _KINDS.get(getattr(annotation, "__name__", None) or str(annotation))
