"""Source in another language, or machine code, as one side of a proof."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samebits.bits import DTYPES, WordType, integer_limits, is_integer_type, to_words
from samebits.bits.narrowing import narrow
from samebits.captures.probe import Field
from samebits.captures.table import Columns, iterate_rows
from samebits.ir.expressions import place_text
from samebits.ir.interpreter import Stopped
from samebits.ir.programs import RowProgram
from samebits.ir.semantics import Evaluator
from samebits.ir.statements import FaultKind
from samebits.ir.types import F32, F64
from samebits.ports.languages.llvm.library import c_function
from samebits.ports.port import PortFailure
from samebits.ports.shapes import match_outputs
from samebits.ports.symbolic.trials import Failure
from samebits.ports.typed import TypedPort
from samebits.proofs import literals, shapes
from samebits.proofs.shapes import Alternative, Returned
from samebits.proofs.sides import Outcome, Side, SideModel, either_sign
from samebits.symbolic import build, words
from samebits.symbolic.executor import Environment, execute
from samebits.symbolic.memory import SymbolicMemory
from samebits.symbolic.paths import Explorer, Row, Summary
from samebits.symbolic.terms import Range, Sort, Term, Unmodelled

_OWN_FAILURES = frozenset({FaultKind.DIVIDE, FaultKind.EXCEPTION})
_FLOAT_SORTS: dict[str, Sort] = {"f32": "f32", "f64": "f64"}
_EXACT_IN_F64 = Range(-(1 << 53), 1 << 53)
_PASSED_TO_C: dict[Callable[..., float], int] = {
    math.sin: 1, math.cos: 1, math.tan: 1, math.asin: 1, math.acos: 1, math.atan: 1, math.exp: 1,
    math.log: 1, math.log10: 1, math.tanh: 1, math.atan2: 2, math.pow: 2,
}  # fmt: skip
"""The functions of `math` that only call C's of the same name, and their numbers of operands."""


@dataclass
class TypedSide(Side):
    port: TypedPort
    sources: Mapping[str, Field]
    """For each parameter, the input that it receives."""
    outputs: Mapping[str, WordType]
    constants: Mapping[str, object]
    faces_python: bool = False

    def __post_init__(self) -> None:
        self.name = self.port.name
        self._shape = shapes.named_shape(list(self.outputs))
        own = [each.name for each in self.port.outputs]
        self._positions = match_outputs(self.name, own, list(self.outputs))

    @cached_property
    def _program(self) -> RowProgram:
        return self.port.program_to_prove()

    def assumptions(self) -> Sequence[str]:
        return self._program.assumptions

    def named_numbers(self) -> Iterable[float]:
        return literals.named_numbers(self.port)

    def spare_outputs(self) -> Sequence[str]:
        return [each.name for at, each in enumerate(self.port.outputs) if at not in self._positions]

    def conversions(self) -> list[str]:
        """A note on the outputs that may lose bits before they are compared."""
        changed: dict[tuple[WordType, WordType], list[str]] = {}
        for at, kind in zip(self._positions, self.outputs.values(), strict=True):
            own = self.port.outputs[at]
            is_alike = is_integer_type(own.type) == is_integer_type(kind)
            if not is_alike or DTYPES[own.type].itemsize > DTYPES[kind].itemsize:
                changed.setdefault((own.type, kind), []).append(own.name)
        return [
            f"The port's {', '.join(names)} ({own}) is narrowed to {kind} before it is compared."
            for (own, kind), names in changed.items()
        ]

    def _models(self) -> dict[str, Evaluator | Callable[..., float]]:
        """The program's, with one name for a function that the other side is known to share."""
        models: dict[str, Evaluator | Callable[..., float]] = dict(self._program.models)
        # A remainder is exact, so it is the same in every language.
        if "fmod" in models:
            models["fmod"] = math.fmod
        if "fmodf" in models:
            models["fmodf"] = c_function("fmodf", (F32, F32))
        for function, count in _PASSED_TO_C.items() if self.faces_python else ():
            name = function.__name__
            if name in models and models[name] is c_function(name, (F64,) * count):
                models[name] = function
        return models

    def _arguments(self, rows: Sequence[Row]) -> Columns:
        given = {
            name: np.array([row[source.name] for row in rows], DTYPES[source.type])
            for name, source in self.sources.items()
        }
        return self.port.arguments(given, self.constants, len(rows))

    def run(self, rows: Sequence[Row]) -> list[Outcome]:
        try:
            results, failures = self.port.attempt(self._arguments(rows))
        except PortFailure as misfit:
            return [*self.run(rows[: misfit.row]), Failure(misfit.what, is_behaviour=False)]
        columns = {
            name: narrow(results[self.port.outputs[at].name], kind)
            for at, (name, kind) in zip(self._positions, self.outputs.items(), strict=True)
        }
        with np.errstate(all="ignore"):
            outcomes: list[Outcome] = [Returned(self._shape, row) for row in iterate_rows(columns)]
        for row, failure in failures.items():
            outcomes[row] = Failure(f"failed: {failure.what}", failure.is_behaviour)
        return outcomes

    def remarks(self, row: Row) -> list[str]:
        with suppress(Unmodelled, PortFailure):
            arguments = [int(to_words(each)[0]) for each in self._arguments([row]).values()]
            try:
                self._program.run(arguments)
            except Stopped as stop:
                if stop.kind is FaultKind.UNDEFINED:
                    place = place_text(stop.at)
                    return [f"Here {self.name} has undefined behaviour at {place}: {stop.reason}."]
        return []

    def run_symbolically(self, variables: Mapping[str, Term], explorer: Explorer) -> SideModel:
        program, misfits = self._program, Summary()
        arguments = [self._argument(each, variables, misfits) for each in self.port.inputs]
        memory = [SymbolicMemory(s, program.memory.get(s, b"")) for s in program.module.spaces]
        environment = Environment(models=self._models(), failures=_OWN_FAILURES)
        summary, endings = execute(
            program.module, program.entry, arguments, memory, explorer, environment
        )
        for reason, reached in misfits.gaps.items():
            summary.add_gap(reason, reached)
        results: list[Term] = []
        for ending in endings:
            terms = [
                _narrowed(_number(ending.values[at], self.port.outputs[at].type), kind, summary)
                for at, kind in zip(self._positions, self.outputs.values(), strict=True)
            ]
            reached = build.all_of(*ending.state.guard)
            results = list(map(build.choose, [reached] * len(terms), terms, results or terms))
        alternatives = [Alternative(build.TRUE, self._shape, tuple(results))] if endings else []
        return SideModel(summary, alternatives)

    def _argument(self, parameter: Field, variables: Mapping[str, Term], misfits: Summary) -> Term:
        """The input as `TypedPort.arguments` converts it."""
        sort = _FLOAT_SORTS.get(parameter.type, "int")
        if parameter.name not in self.sources:
            held = self._arguments([dict.fromkeys(variables, 0)])[parameter.name]
            return build.constant(held.item(), sort)
        given = variables[self.sources[parameter.name].name]
        if sort != "int":
            return build.convert(given, sort)
        if given.sort != "int":
            raise Unmodelled(f"{self.name} takes {parameter.name} as an integer, but it is a float")
        fits = Range(0, 1) if _is_truth(parameter) else either_sign(parameter.type)
        reason = f"{self.name}'s {parameter.name} cannot hold every value of that input"
        misfits.add_gap(reason, build.outside(given, fits))
        return given


def _is_truth(parameter: Field) -> bool:
    return parameter.type == "u8" and (parameter.low, parameter.high) == (0, 1)


def input_ranges(fields: Sequence[Field]) -> dict[str, Range]:
    """A `bool` is held in a byte, but may only be 0 or 1."""
    return {each.name: Range(0, 1) for each in fields if _is_truth(each)}


def _wrapped(term: Term, kind: WordType) -> Term:
    return build.wrap(term, 8 * DTYPES[kind].itemsize, signed=integer_limits(kind)[0] < 0)


def _number(word: Term, kind: WordType) -> Term:
    if is_integer_type(kind):
        return _wrapped(words.as_int(word), kind)
    return words.as_float(word, _FLOAT_SORTS[kind])


def _narrowed(number: Term, kind: WordType, summary: Summary) -> Term:
    """As `bits.narrowing.narrow` gives it. Floats of both widths are compared as binary64."""
    if not is_integer_type(kind):
        if number.sort == "int":
            reason = "an integer of more than 53 bits as a float output"
            summary.leave_out(reason, (), build.outside(number, _EXACT_IN_F64))
        return build.convert(build.convert(number, _FLOAT_SORTS[kind]), "f64")
    if (number.op, number.sort) == ("convert", "f64") and number.args[0].sort == "int":
        # JavaScript gives an integer as a float, and a solver is slow to undo that.
        is_exact = number.args[0].range.within(_EXACT_IN_F64.low, _EXACT_IN_F64.high)
        number = number.args[0] if is_exact else number
    if number.sort != "int":
        reason = "a NaN or an infinity as an integer output"
        summary.leave_out(reason, (), build.negate(build.is_finite(number)))
        number = build.to_int(number)
    return _wrapped(number, kind)
