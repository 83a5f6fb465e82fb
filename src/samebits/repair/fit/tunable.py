"""A port as a function of its constants, for many values of them at once."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from samebits.bits import DTYPES, Array, WordType, type_of
from samebits.bits.narrowing import widen
from samebits.captures.table import Columns, Samples
from samebits.ports.languages.source_port import SourcePort
from samebits.ports.library import LibraryPort
from samebits.ports.port import Port, PortFailure
from samebits.ports.python import PythonPort
from samebits.ports.source import ModuleSource, PortSource, read_port
from samebits.repair.budget import Budget
from samebits.repair.fit.constants import WantedConstant, as_number
from samebits.repair.python.instrumentation import HOOKS, Instrumenter, instrumented
from samebits.repair.python.syntax import bound_names, name_of, number_of
from samebits.repair.tape.recorder import Untraceable
from samebits.support.errors import BadInput, suggest

_ROWS_TO_COMPARE = 16
"""To see whether a constant is also used on import. If it is, nearly every row shows it."""
_LARGEST_COUNTING_INT = 8
"""An integer literal up to this is an index or a count, even if a constant has the same value."""


class Tunable(ABC):
    constants: list[WantedConstant]
    budget: Budget

    @abstractmethod
    def run(self, point: Array, samples: Samples) -> Columns:
        """The port's outputs with these values of the constants."""

    def outputs(self, points: Array, samples: Samples) -> Array:
        """By point, row and output. NaN where the port raises, as it may far from the truth."""
        outputs = np.full((len(points), len(samples), len(samples.expected)), np.nan)
        for place, point in enumerate(points):
            self.budget.check()
            try:
                outputs[place] = _table(self.run(point, samples))
            except PortFailure:
                continue
        return outputs


def _table(columns: Columns) -> Array:
    return np.stack([widen(values) for values in columns.values()], 1)


def output_types(samples: Samples) -> dict[str, WordType]:
    return {name: type_of(values) for name, values in samples.expected.items()}


def tunable(
    port: Port, constants: list[WantedConstant], samples: Samples, budget: Budget
) -> Tunable:
    return (
        _Python(port, constants, samples, budget)
        if isinstance(port, PythonPort)
        else _Foreign(port, constants, samples, budget)
    )


class _Foreign(Tunable):
    """Constants are parameters after the inputs. Each run starts a process, so runs are batched."""

    def __init__(
        self, port: Port, constants: list[WantedConstant], samples: Samples, budget: Budget
    ) -> None:
        is_wide = not isinstance(port.inner, LibraryPort) or any(
            each.dtype == np.float64 for each in samples.inputs.values()
        )
        self._port, self.budget = port, budget
        self.constants = [
            replace(each, type=each.type or ("f64" if is_wide else "f32")) for each in constants
        ]

    def _run_all(self, points: Array, samples: Samples) -> Columns:
        inputs = {name: np.tile(values, len(points)) for name, values in samples.inputs.items()}
        for each, values in zip(self.constants, points.T, strict=True):
            inputs[each.name] = np.repeat(values, len(samples)).astype(DTYPES[each.type or "f64"])
        return self._port.run(inputs, output_types(samples))

    def run(self, point: Array, samples: Samples) -> Columns:
        return self._run_all(point[None], samples)

    def outputs(self, points: Array, samples: Samples) -> Array:
        self.budget.check()
        shape = len(points), len(samples), len(samples.expected)
        return (
            _table(self._run_all(points, samples)).reshape(shape)
            if len(points)
            else np.zeros(shape)
        )


class _Python(Tunable):
    def __init__(
        self, port: PythonPort, constants: list[WantedConstant], samples: Samples, budget: Budget
    ) -> None:
        self._port, self._original, self.budget = port, port, budget
        self._parameters = parameters_among(port, constants)
        self._values = [0.0] * len(constants)
        self._in_source = {
            each.name: place
            for place, each in enumerate(constants)
            if each.name not in self._parameters
        }
        self._needs_import = False
        self.constants = [replace(each, start=self._start(each)) for each in constants]
        if self._in_source:
            self._values[:] = [1.0 if each.start is None else each.start for each in self.constants]
            self._port = self._build()
            self._needs_import = self._is_used_on_import(samples.take(slice(_ROWS_TO_COMPARE)))

    @cached_property
    def _source(self) -> PortSource:
        return read_port(self._original.function)

    def _start(self, constant: WantedConstant) -> float | None:
        if constant.name in self._parameters:
            parameter = self._port.signature.parameters.get(constant.name)
            written = (
                parameter.default
                if parameter and isinstance(parameter.default, float | int)
                else None
            )
        else:
            written = self._written_value(constant.name)
        is_stated = constant.start is not None or constant.scan is not None
        return constant.start if is_stated or written is None else float(written)

    def _written_value(self, name: str) -> float:
        source = self._source
        named = {
            key: value
            for each in source.modules[::-1]
            for key, value in each.namespace.items()
            if isinstance(value, float | int | np.floating)
        }
        literals = {number_of(node) for each in source.functions for node in ast.walk(each.node)}
        if name in named:
            return float(named[name])
        if (value := as_number(name)) is not None and value in literals:
            return value
        known = [
            *self._original.signature.parameters,
            *named,
            *sorted(repr(each) for each in literals if isinstance(each, float)),
        ]
        raise BadInput(
            f"{self._original.name} has no parameter, module constant or literal {name}",
            hint=suggest(name, known),
        )

    def _build(self) -> PythonPort:
        return PythonPort(
            instrumented(
                self._source,
                lambda module: _Tuning(module, self._in_source, self._source.entry.node),
                self._values,
            )
        )

    def _is_used_on_import(self, samples: Samples) -> bool:
        """Tables, derived constants and caches need the module run again for each new value."""
        point = np.array([self._values])
        self.outputs(point, samples)
        quick = self.outputs(point * 1.01 + 0.01, samples)
        self._needs_import, port = True, self._port
        thorough = self.outputs(point * 1.01 + 0.01, samples)
        self._port = port
        return not np.array_equal(quick, thorough, equal_nan=True)

    def outputs(self, points: Array, samples: Samples) -> Array:
        with self._original.own_modules():
            return super().outputs(points, samples)

    def run(self, point: Array, samples: Samples) -> Columns:
        self._values[:] = point.tolist()
        if self._needs_import:
            try:
                self._port = self._build()
            except Untraceable as error:
                raise PortFailure(0, error.message) from error
        named = {
            each.name: value
            for each, value in zip(self.constants, self._values, strict=True)
            if each.name in self._parameters
        }
        return self._port.run(samples.inputs, output_types(samples), named)


def parameters_among(port: Port, constants: Sequence[WantedConstant]) -> list[str]:
    names = [each.name for each in constants]
    if isinstance(port, SourcePort):
        return [name for name in names if name in {each.name for each in port.parameters}]
    if not isinstance(port, PythonPort):
        return names
    return [name for name in names if name in port.signature.parameters]


class _Tuning(Instrumenter):
    """Makes the port read the constants from a list."""

    def __init__(self, module: ModuleSource, places: dict[str, int], entry: ast.AST) -> None:
        super().__init__(module, frozenset())
        self._names = {name: place for name, place in places.items() if name in module.namespace}
        self._literals = {
            as_number(name): place for name, place in places.items() if as_number(name) is not None
        }
        self._locals: list[set[str]] = []
        self._in_entry = set(ast.walk(entry))
        self._entry_values = set(map(number_of, self._in_entry))

    def rewrite(self, node: ast.AST, original: ast.AST) -> ast.AST:
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            self._locals.append(set(bound_names(node)))
            self.descend(node)
            self._locals.pop()
            return node
        if (value := number_of(node)) is not None:
            # A helper's equal literal is another constant, if the entry function has its own.
            is_near = original in self._in_entry or value not in self._entry_values
            is_tunable = isinstance(value, float) or abs(value) > _LARGEST_COUNTING_INT
            is_meant = value in self._literals and self._locals and is_near and is_tunable
            return _tuned(self._literals[value]) if is_meant else node
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            if node.id not in self._names or any(node.id in each for each in self._locals):
                return node
            return _tuned(self._names[node.id])
        if (
            isinstance(node, ast.Assign)
            and not self._locals
            and (name := name_of(node.targets[0]) or "") in self._names
        ):
            node.value = _tuned(self._names[name])
            return node
        return self.descend(node)


def _tuned(place: int) -> ast.expr:
    return ast.Subscript(ast.Name(HOOKS, ast.Load()), ast.Constant(place), ast.Load())
