"""The port and the original, each as something that runs both for real and on terms."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from samebits.bits import DTYPES, WordType
from samebits.bits.narrowing import narrow
from samebits.captures.probe import Probe
from samebits.captures.table import iterate_rows
from samebits.ports.python import PythonPort
from samebits.ports.results import NUMBER_TYPES, outputs_of
from samebits.ports.symbolic import numbers
from samebits.ports.symbolic.calls import call_port
from samebits.ports.symbolic.results import output_values
from samebits.ports.symbolic.trials import Failure, call_safely
from samebits.ports.symbolic.values import Number, number
from samebits.proofs.domain import as_argument
from samebits.proofs.python_run import PythonRun, run_in_cases
from samebits.support.errors import BadInput
from samebits.symbolic import build
from samebits.symbolic.paths import Explorer, Row, Run, SymbolicOriginal
from samebits.symbolic.terms import Term, Unmodelled

OutputType = WordType | Literal["int", "number"]
"""A word type narrows as `check` does. The last two keep an integer, or any number, as it is."""

_MOST_UNFINISHED = 3


Outcome = tuple[Any, ...] | Failure


class Side(ABC):
    name: str

    @abstractmethod
    def run(self, rows: Sequence[Row]) -> list[Outcome]:
        """The real thing. It may give up, and return fewer, after several unfinished rows."""

    @abstractmethod
    def run_symbolically(self, variables: Mapping[str, Term], explorer: Explorer) -> Run: ...


def _until_unfinished(rows: Sequence[Row], run: Callable[[Row], Outcome]) -> list[Outcome]:
    outcomes, unfinished = [], 0
    for row in rows:
        outcomes.append(outcome := run(row))
        unfinished += isinstance(outcome, Failure) and not outcome.is_behaviour
        if unfinished == _MOST_UNFINISHED:
            break
    return outcomes


@dataclasses.dataclass
class PythonSide(Side):
    port: PythonPort
    sources: Mapping[str, str]
    """For each parameter, the input that it receives."""
    outputs: Mapping[str, OutputType]
    constants: Mapping[str, Any]

    def __post_init__(self) -> None:
        self.name = self.port.name

    def arguments(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return {name: inputs[source] for name, source in self.sources.items()} | dict(
            self.constants
        )

    def run(self, rows: Sequence[Row]) -> list[Outcome]:
        return _until_unfinished(rows, self._run_row)

    def _run_row(self, row: Row) -> Outcome:
        result = call_safely(self.port, self.arguments(row))
        if isinstance(result, Failure):
            return result
        try:
            values = outputs_of(result, list(self.outputs))
        except ValueError as error:
            return Failure(str(error), is_behaviour=False)
        if not all(isinstance(value, NUMBER_TYPES) for value in values):
            return Failure(f"returned {result!r:.60}, which is not a number")
        return tuple(map(_narrowed, values, self.outputs.values()))

    def run_symbolically(self, variables: Mapping[str, Term], explorer: Explorer) -> Run:
        inputs = {name: as_argument(variable) for name, variable in variables.items()}

        def work(runner: PythonRun) -> dict[str, Term]:
            result = call_port(runner, self.port, self.arguments(inputs))
            values = runner.spread(lambda one: self._output_values(runner, one), result)
            return {
                name: value.term
                for name, value in zip(self.outputs, map(number, values), strict=True)
            }

        return run_in_cases(work, explorer)

    def _output_values(self, runner: PythonRun, result: Any) -> tuple[Any, ...]:
        values = output_values(runner, result, list(self.outputs))
        return tuple(
            runner.spread(partial(_narrowed_term, runner, kind=kind), value)
            for value, kind in zip(values, self.outputs.values(), strict=True)
        )


def _narrowed(value: Any, kind: OutputType) -> Any:
    value = float(value) if isinstance(value, float | np.floating) else int(value)
    if kind in ("int", "number"):
        return value
    if isinstance(value, float) and kind in ("i32", "u32") and not np.isfinite(value):
        return value
    dtype = np.float64 if isinstance(value, float) else np.int64 if abs(value) < 2**63 else object
    return narrow(np.array([value], dtype), kind).item()


def _narrowed_term(runner: PythonRun, value: Any, kind: OutputType) -> Number:
    given = number(value)
    is_float = given.term.sort in ("f32", "f64")
    term = given.term if is_float else numbers.integer(given)
    if kind in ("f32", "f64", "number"):
        if not is_float:
            numbers.exclude_inexact(runner, term)
        wide = build.convert(term, "f64")
        return (
            Number(build.convert(wide, "f32"), np.float32) if kind == "f32" else Number(wide, float)
        )
    if is_float:
        fraction = build.negate(
            build.compare("same", term, build.convert(build.to_int(term), term.sort))
        )
        unfit = fraction if kind == "int" else build.negate(build.is_finite(term))
        runner.exclude(unfit, "a float in place of an integer output")
        term = build.to_int(term)
    return Number(term if kind == "int" else build.wrap(term, signed=kind == "i32"), int)


@dataclasses.dataclass
class ProbeSide(Side):
    probe: Probe
    outputs: Sequence[str]

    def __post_init__(self) -> None:
        self.name = self.probe.name
        model = getattr(self.probe, "symbolic", None)
        self.model: SymbolicOriginal | None = model() if model else None

    def run(self, rows: Sequence[Row]) -> list[Outcome]:
        try:
            return self._run_batch(rows) if rows else []
        except BadInput:
            return _until_unfinished(rows, self._run_row)

    def _run_batch(self, rows: Sequence[Row]) -> list[Outcome]:
        inputs = {
            field.name: np.array([row[field.name] for row in rows], DTYPES[field.type])
            for field in self.probe.inputs
        }
        outputs = self.probe.run(inputs)
        with np.errstate(all="ignore"):
            return list(iterate_rows({name: outputs[name] for name in self.outputs}))

    def _run_row(self, row: Row) -> Outcome:
        try:
            return self._run_batch([row])[0]
        except BadInput as error:
            if self.model and self.model.is_own_failure(error):
                return Failure(f"stopped with a {error.__cause__ or error}")
            return Failure(f"could not be run: {error}", is_behaviour=False)

    def run_symbolically(self, variables: Mapping[str, Term], explorer: Explorer) -> Run:
        if self.model is None:
            raise Unmodelled(f"{self.name} is neither Python nor bytecode, so it can only be run")
        run = self.model.run(variables, explorer)
        run.outputs = {name: run.outputs[name] for name in self.outputs if name in run.outputs}
        return run
