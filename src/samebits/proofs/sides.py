"""The port and the original, each as something that runs both for real and on terms."""

import dataclasses
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any, Literal, NamedTuple

import numpy as np

from samebits.bits import DTYPES, WordType
from samebits.bits.narrowing import narrow
from samebits.captures.probe import Probe
from samebits.captures.table import iterate_rows
from samebits.ports.modules import describe_exception
from samebits.ports.python import PythonPort
from samebits.ports.results import NUMBER_TYPES, outputs_of
from samebits.ports.symbolic import build, numbers
from samebits.ports.symbolic.terms import Term, Unmodelled
from samebits.ports.symbolic.values import Choice, Number, Opaque, Record, lift, number
from samebits.proofs.domain import as_argument
from samebits.proofs.python_run import PythonRun, run_in_cases
from samebits.proofs.symbolic import Explorer, Row, Run, SymbolicOriginal
from samebits.support.errors import BadInput

OutputType = WordType | Literal["int", "number"]
"""A word type narrows as `check` does. The last two keep an integer, or any number, as it is."""

_MOST_LINES = 300_000
_MOST_UNFINISHED = 3


class Failure(NamedTuple):
    text: str
    is_behaviour: bool = True
    """False if the run was cut short by a limit of ours, which says nothing about the function."""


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


class _TooLong(BaseException):
    pass


@contextmanager
def _line_limit() -> Iterator[None]:
    """Stop a port that does not end, as one may on an input that its author never meant."""
    lines = 0

    def count(*_: Any) -> Any:
        nonlocal lines
        lines += 1
        if lines > _MOST_LINES:
            raise _TooLong
        return count

    tracer = sys.gettrace()
    sys.settrace(count)
    try:
        yield
    finally:
        sys.settrace(tracer)


def call_safely(port: PythonPort, arguments: Mapping[str, Any]) -> Any:
    """The port's result, or a Failure."""
    args, options = _split_arguments(port, arguments)
    try:
        with redirect_stdout(sys.stderr), np.errstate(all="ignore"), _line_limit():
            return port.function(*args, **options)
    except _TooLong:
        return Failure(f"ran more than {_MOST_LINES:,} lines", is_behaviour=False)
    except (Exception, SystemExit) as error:
        ours = isinstance(error, MemoryError | RecursionError)
        return Failure(f"raised {describe_exception(error)}", is_behaviour=not ours)


def _split_arguments(
    port: PythonPort, arguments: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    options = dict(arguments)
    declared = port.signature.parameters.values()
    args = [options.pop(p.name, p.default) for p in declared if p.kind is p.POSITIONAL_ONLY]
    return args, options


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
        args, options = _split_arguments(self.port, self.arguments(inputs))

        def work(runner: PythonRun) -> dict[str, Term]:
            result = runner.call(self.port.function, *args, **options)
            values = runner.spread(lambda one: self._output_values(runner, one), result)
            return {
                name: value.term
                for name, value in zip(self.outputs, map(number, values), strict=True)
            }

        return run_in_cases(work, explorer)

    def _output_values(self, runner: PythonRun, result: Any) -> tuple[Any, ...]:
        leaves: list[Any] = []
        try:
            positions = outputs_of(_numbered(runner, result, leaves), list(self.outputs))
        except ValueError as error:
            raise Unmodelled(f"{self.name} {error}") from None
        return tuple(
            runner.spread(lambda one, kind=kind: _narrowed_term(runner, one, kind), leaves[at])
            for at, kind in zip(positions, self.outputs.values(), strict=True)
        )


def _numbered(runner: PythonRun, value: Any, leaves: list[Any]) -> Any:
    """The same shape, with each number replaced by its position in `leaves`."""
    if isinstance(value, Choice) and not _is_numeric(value):
        value = runner.settle(value)
    if isinstance(value, Record) and dataclasses.is_dataclass(value.kind):
        value = {f.name: runner.attribute(value, f.name) for f in dataclasses.fields(value.kind)}
    elif dataclasses.is_dataclass(value) and not isinstance(value, Opaque | type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: _numbered(runner, item, leaves) for key, item in value.items()}
    if isinstance(value, tuple | list):
        items = [_numbered(runner, item, leaves) for item in value]
        return tuple.__new__(type(value), items) if isinstance(value, tuple) else items
    leaves.append(value)
    return len(leaves) - 1


def _is_numeric(value: Any) -> bool:
    if isinstance(value, Choice):
        return _is_numeric(value.then) and _is_numeric(value.otherwise)
    return lift(value) is not None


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
