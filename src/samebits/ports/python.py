"""A port that is an ordinary Python function."""

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from samebits.bits import Array, WordType
from samebits.captures.table import Columns, iterate_rows
from samebits.ports.modules import describe_exception, load_object
from samebits.ports.port import Parameter, Port, PortFailure, arguments_at
from samebits.ports.results import NUMBER_TYPES, outputs_of
from samebits.support.errors import BadInput, suggest

__all__ = ["PythonPort", "load_object", "outputs_of"]

_KINDS: dict[str, type[int] | type[float]] = {"int": int, "bool": int, "float": float}


class PythonPort(Port):
    parameters: tuple[Parameter, ...]

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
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
        constants: Mapping[str, Any] | None = None,
    ) -> Columns:
        names = tuple(outputs)
        columns: list[list[Any]] = [[] for _ in names]

        def keep(result: Any) -> None:
            for column, value in zip(columns, outputs_of(result, names), strict=True):
                column.append(value)

        self.call_each(inputs, keep, constants)
        return {
            name: self._array(name, column) for name, column in zip(names, columns, strict=True)
        }

    def call_each(
        self,
        inputs: Columns,
        keep: Callable[[Any], None],
        constants: Mapping[str, Any] | None = None,
    ) -> None:
        """Hand `keep` each row's result at once, since a port may return the same list again."""
        call = self._caller(list(inputs), constants or {})
        # A port's own print() must not end up inside our JSON.
        with redirect_stdout(sys.stderr), np.errstate(all="ignore"):
            for row, values in enumerate(iterate_rows(inputs)):
                try:
                    result = call(*values)
                except (Exception, SystemExit) as error:
                    called = self.call_text(arguments_at(inputs, row))
                    what = f"{called} raised {describe_exception(error)}"
                    raise PortFailure(row, what) from error
                try:
                    keep(result)
                except ValueError as error:
                    hint = "Pick the columns to compare with --outputs, or --rename them."
                    raise PortFailure(row, f"{self.name} {error}", hint) from None

    def _caller(self, names: list[str], constants: Mapping[str, Any]) -> Callable[..., Any]:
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

    def _array(self, name: str, values: Sequence[Any]) -> Array:
        kinds = set(map(type, values))
        if not all(issubclass(kind, NUMBER_TYPES) for kind in kinds):
            row = next(
                row for row, value in enumerate(values) if not isinstance(value, NUMBER_TYPES)
            )
            what = f"{self.name} returned {values[row]!r:.60} for {name}, which is not a number"
            raise PortFailure(row, what)
        if kinds == {np.float32}:
            return np.array(values, np.float32)
        try:
            is_float = any(issubclass(kind, float | np.floating) for kind in kinds)
            return np.array(values, np.float64 if is_float else np.int64)
        except OverflowError:
            return np.array(values, object)


def _kind(annotation: Any) -> type[int] | type[float] | None:
    return _KINDS.get(getattr(annotation, "__name__", None) or str(annotation))
