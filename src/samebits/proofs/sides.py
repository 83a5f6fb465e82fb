"""The port and the original, each as something that runs both for real and on terms."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from samebits.bits import DTYPES, WordType, is_integer_type
from samebits.bits.narrowing import narrow
from samebits.captures.names import find_name
from samebits.captures.probe import Probe
from samebits.captures.table import iterate_rows
from samebits.ports.python import PythonPort
from samebits.ports.results import NUMBER_TYPES, named_outputs, outputs_of
from samebits.ports.symbolic import numbers
from samebits.ports.symbolic.calls import call_port
from samebits.ports.symbolic.python_run import PythonRun, run_in_cases
from samebits.ports.symbolic.results import output_values
from samebits.ports.symbolic.trials import Failure, call_safely
from samebits.ports.symbolic.values import Number, number
from samebits.proofs import literals, shapes
from samebits.proofs.domain import as_argument
from samebits.proofs.shapes import Alternative, Returned
from samebits.support.errors import BadInput
from samebits.symbolic import build
from samebits.symbolic.paths import Explorer, Row, Summary, SymbolicOriginal
from samebits.symbolic.terms import Range, Term, Unmodelled

OutputType = WordType | Literal["number"]
"""A word type narrows as `check` does. `number` keeps a number as it is."""
Outcome = Returned | Failure

_MOST_UNFINISHED = 3
"""A run that does not finish is slow, and after a few the rest are likely to be the same."""


class SideModel(NamedTuple):
    summary: Summary
    results: list[Alternative]
    """One of them is reached by every input on which the side neither fails nor is in a gap."""

    @property
    def roots(self) -> list[Term]:
        terms = [term for result in self.results for term in (result.reached, *result.terms)]
        return [self.summary.fails, *self.summary.failures.values(), *terms]


class Side(ABC):
    name: str

    @abstractmethod
    def run(self, rows: Sequence[Row]) -> list[Outcome]:
        """The real thing. It may give up, and return fewer, after several rows that fail."""

    @abstractmethod
    def run_symbolically(self, variables: Mapping[str, Term], explorer: Explorer) -> SideModel: ...

    def assumptions(self) -> Sequence[str]:
        """What must hold for the model to be the real thing."""
        return ()

    def named_numbers(self) -> Iterable[float]:
        return ()

    def spare_outputs(self) -> Sequence[str]:
        """What it gives, on some input, that is not compared. Known after its symbolic run."""
        return ()

    def remarks(self, row: Row) -> list[str]:
        """What the user should know of this side on a counterexample."""
        return []


def _until_unfinished(rows: Sequence[Row], run: Callable[[Row], Outcome]) -> list[Outcome]:
    outcomes, unfinished = [], 0
    for row in rows:
        outcomes.append(outcome := run(row))
        if isinstance(outcome, Failure) and not outcome.is_behaviour:
            unfinished += 1
        if unfinished == _MOST_UNFINISHED:
            break
    return outcomes


@dataclasses.dataclass
class PythonSide(Side):
    port: PythonPort
    sources: Mapping[str, str]
    """For each parameter, the input that it receives."""
    outputs: Mapping[str, OutputType]
    """Empty if the whole result is compared, as it is returned."""
    constants: Mapping[str, object]
    names_the_outputs: bool = False
    """Whether each output must be there by name, and not merely by position."""
    is_compared_whole: bool = False
    """For an original whose outputs are the port's: it may give no others, and no wider integer."""

    def __post_init__(self) -> None:
        self.name = self.port.name
        self._spare: set[str] = set()

    def named_numbers(self) -> Iterable[float]:
        return literals.named_numbers(self.port)

    def spare_outputs(self) -> Sequence[str]:
        return sorted(self._spare)

    def arguments(self, inputs: Mapping[str, object]) -> dict[str, object]:
        given = {name: inputs[source] for name, source in self.sources.items()}
        return given | dict(self.constants)

    def run(self, rows: Sequence[Row]) -> list[Outcome]:
        with self.port.own_modules():
            return _until_unfinished(rows, self._run_row)

    def _run_row(self, row: Row) -> Outcome:
        result = call_safely(self.port, self.arguments(row))
        if isinstance(result, Failure):
            return result
        try:
            return self._outputs_in(result) if self.outputs else shapes.take_apart(result)
        except Exception as error:  # Reading a result can run the user's code.
            return Failure(f"returned what cannot be compared: {error}", is_behaviour=False)

    def _outputs_in(self, result: object) -> Outcome:
        if self.names_the_outputs:
            names = list(named_outputs(result))
            for name in self.outputs:
                if find_name(name, names) is None:
                    return Failure(f"has no output {name!r}, but {', '.join(names)}")
        try:
            values = outputs_of(result, list(self.outputs), spare := set[str]())
        except ValueError as error:
            return Failure(str(error))
        if spare and self.is_compared_whole:
            return Failure(f"also returned {', '.join(sorted(spare))}, which the port does not")
        if not all(isinstance(value, NUMBER_TYPES) for value in values):
            return Failure(f"returned {result!r:.60}, which is not a number")
        narrowed = (
            _narrowed(value, "number" if self.is_compared_whole and _misfits(value, kind) else kind)
            for value, kind in zip(values, self.outputs.values(), strict=True)
        )
        return Returned(shapes.named_shape(list(self.outputs)), tuple(narrowed))

    def run_symbolically(self, variables: Mapping[str, Term], explorer: Explorer) -> SideModel:
        inputs = {name: as_argument(variable) for name, variable in variables.items()}

        def work(runner: PythonRun) -> list[Alternative]:
            result = call_port(runner, self.port, self.arguments(inputs))
            if self.outputs:
                values = runner.spread(partial(self._output_values, runner), result)
                result = dict(zip(self.outputs, values, strict=True))
            return shapes.alternatives(runner, result)

        summary, cases = run_in_cases(work, explorer)
        results = cases[-1][1] if cases else []
        for case, found in cases[:-1]:
            results = shapes.either(case, found, results)
        return SideModel(summary, results)

    def _output_values(self, runner: PythonRun, result: object) -> tuple[object, ...]:
        values = output_values(runner, result, list(self.outputs), self._spare)
        narrowed = _fitting_term if self.is_compared_whole else _narrowed_term
        return tuple(
            runner.spread(partial(narrowed, runner, kind=kind), value)
            for value, kind in zip(values, self.outputs.values(), strict=True)
        )


def either_sign(kind: WordType) -> Range:
    """The integers that a word of this width holds, signed or not."""
    bits = 8 * DTYPES[kind].itemsize
    return Range(-(1 << bits - 1), (1 << bits) - 1)


def _misfits(value: float, kind: OutputType) -> bool:
    if kind == "number" or not is_integer_type(kind):
        return False
    return not either_sign(kind).holds(_narrowed(value, "number")) or value != int(value)


def _fitting_term(runner: PythonRun, value: object, kind: OutputType) -> Number:
    """Narrowed only where that loses nothing."""
    narrowed, given = _narrowed_term(runner, value, kind), number(value)
    if kind == "number" or not is_integer_type(kind):
        return narrowed
    if given.term.sort in ("f32", "f64"):
        has_fraction = build.compare("ne", build.apply("trunc", given.term), given.term)
        runner.exclude(has_fraction, "a fraction where the port gives an integer")
        whole = build.to_int(given.term)
    else:
        whole = numbers.integer(given)
    return Number(build.choose(build.outside(whole, either_sign(kind)), whole, narrowed.term), int)


def _narrowed(value: float, kind: OutputType) -> float:
    value = float(value) if isinstance(value, float | np.floating) else int(value)
    if kind == "number" or (
        isinstance(value, float) and is_integer_type(kind) and not np.isfinite(value)
    ):
        return value
    dtype = np.float64 if isinstance(value, float) else np.int64 if abs(value) < 2**63 else object
    narrowed: float = narrow(np.array([value], dtype), kind).item()
    return narrowed


def _narrowed_term(runner: PythonRun, value: object, kind: OutputType) -> Number:
    given = number(value)
    if kind == "number":
        return given
    is_float = given.term.sort in ("f32", "f64")
    term = given.term if is_float else numbers.integer(given)
    if not is_integer_type(kind):
        if not is_float:
            numbers.exclude_inexact(runner, term)
        wide = build.convert(term, "f64")
        return (
            Number(build.convert(wide, "f32"), np.float32) if kind == "f32" else Number(wide, float)
        )
    if is_float:
        runner.exclude(
            build.negate(build.is_finite(term)), "a NaN or an infinity as an integer output"
        )
        term = build.to_int(term)
    return Number(numbers.narrowed(term, DTYPES[kind].type).term, int)


@runtime_checkable
class _HasModel(Protocol):
    def symbolic(self) -> SymbolicOriginal: ...


@dataclasses.dataclass
class ProbeSide(Side):
    probe: Probe
    outputs: Sequence[str]

    def __post_init__(self) -> None:
        self.name = self.probe.name
        self.model = self.probe.symbolic() if isinstance(self.probe, _HasModel) else None
        self._shape = shapes.named_shape(self.outputs)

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
            results = iterate_rows({name: outputs[name] for name in self.outputs})
            return [Returned(self._shape, tuple(values)) for values in results]

    def _run_row(self, row: Row) -> Outcome:
        try:
            return self._run_batch([row])[0]
        except BadInput as error:
            if self.model and self.model.is_own_failure(error):
                return Failure(f"stopped with a {error.__cause__ or error}")
            return Failure(f"could not be run: {error}", is_behaviour=False)

    def run_symbolically(self, variables: Mapping[str, Term], explorer: Explorer) -> SideModel:
        if self.model is None:
            raise Unmodelled(
                f"{self.name} is neither source nor code that we read, so it can only be run"
            )
        summary, outputs = self.model.run(variables, explorer)
        if not outputs:
            return SideModel(summary, [])
        terms = [outputs[name] for name in self.outputs]
        wide = tuple(term if term.sort == "int" else build.convert(term, "f64") for term in terms)
        return SideModel(summary, [Alternative(build.TRUE, self._shape, wide)])
