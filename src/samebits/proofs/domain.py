"""The inputs that a proof is about: their types, the assumptions, and samples of them."""

import ast
import math
import random
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import cycle, product

import numpy as np

from samebits.bits import DTYPES, Array, f32, integer_limits, is_integer_type
from samebits.captures.probe import Field, random_inputs
from samebits.captures.table import iterate_rows
from samebits.ports.symbolic.python_run import PythonRun, run_in_cases
from samebits.ports.symbolic.values import Number, Scope
from samebits.support.errors import BadInput, suggest
from samebits.symbolic import build
from samebits.symbolic.paths import Explorer, Row
from samebits.symbolic.ranges import ANY_FLOAT
from samebits.symbolic.semantics import evaluate
from samebits.symbolic.solver import GaveUp, Solver
from samebits.symbolic.terms import Range, Sort, Term, Unmodelled, subterms

_FLOAT_SORTS: dict[str, Sort] = {"f32": "f32", "f64": "f64"}
_VOCABULARY = {
    **{name: value for name, value in vars(math).items() if not name.startswith("_")},
    **{each.__name__: each for each in (abs, min, max, int, float, round, range, all, any, f32)},
    "math": math,
}
_SPECIAL_FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, math.inf, -math.inf, math.nan, 2.0**-149, 2.0**31)
_LONGEST_ASSUMPTION = 10_000
"""Far beyond what anyone types, and still quick to parse."""
_WITNESS_SECONDS = 30
"""For finding one input that meets the assumptions, which comes before the proof's own budget."""
_MOST_NAMED = 1000
"""Rows for the numbers that the source names: as many as there are ordinary samples by default."""
_ASSUMED_ROUNDS = 8
"""An assumption is one expression, so it has hardly any loop to follow."""


class _Unconstrained:
    def possible(self, condition: Term) -> bool:
        return True

    def values(self, term: Term, condition: Term, limit: int) -> None:
        return None


def as_argument(variable: Term) -> Number:
    """A port receives plain Python floats and ints."""
    if variable.sort == "int":
        return Number(variable, int)
    return Number(build.convert(variable, "f64"), float)


class Domain:
    """Bounds in the assumptions become the ranges of the variables. The rest is `assumption`."""

    def __init__(
        self,
        fields: Sequence[Field],
        limits: Mapping[str, Range],
        assumptions: Sequence[str],
        aliases: Mapping[str, str],
    ) -> None:
        self.fields = tuple(fields)
        self.assumptions = tuple(assumptions)
        self._aliases = aliases
        self._limits = {field.name: limits.get(field.name, _whole(field)) for field in fields}
        self.variables = self._variables(self._limits)
        self.variables = self._variables(_tightened(self._limits, self._assumed()))
        self.assumption = self._assumed()
        self._ordered = subterms([self.assumption])

    @cached_property
    def witness(self) -> Row:
        """One input that meets the assumptions, for when no random one does."""
        try:
            solver = Solver(
                self.variables.values(), self.assumption, time.monotonic() + _WITNESS_SECONDS
            )
            row = solver.find(build.TRUE)
        except GaveUp as reason:
            raise BadInput(f"no input was found that meets the assumptions: {reason}") from None
        if row is None:
            raise _no_inputs()
        return row

    def describe(self) -> dict[str, str]:
        def values(field: Field) -> str:
            limits = self._limits[field.name]
            if limits == _whole(field):
                return f"every {field.type}"
            return f"every integer from {limits.low} to {limits.high}"

        return {field.name: values(field) for field in self.fields}

    def admits(self, row: Row) -> bool:
        in_range = all(variable.range.holds(row[name]) for name, variable in self.variables.items())
        return in_range and bool(evaluate(self._ordered, row)[self.assumption])

    def ordinary_rows(self, count: int, seed: int) -> list[Row]:
        """Within the ranges that the fields suggest, where the assumptions allow."""
        columns = random_inputs([self._ordinary(field) for field in self.fields], count, seed=seed)
        return self._admitted(columns)

    def extreme_rows(self, count: int, seed: int) -> list[Row]:
        """Ordinary rows with some values swapped for any word, or for an edge of the type."""
        generator = np.random.default_rng(seed)
        columns = random_inputs(
            [self._ordinary(field) for field in self.fields], count, seed=seed + 1
        )
        share = max(1 / len(self.fields), 0.15)
        for name, values in columns.items():
            low, high, may_be_nan = self.variables[name].range
            specials = (
                _SPECIAL_FLOATS if values.dtype.kind == "f" else (0, 1, -1, high - 1, low + 1)
            )
            edges = np.array(
                [low, high, *(each for each in specials if low <= each <= high or each != each)],
                values.dtype,
            )
            words = np.frombuffer(generator.bytes(values.nbytes), values.dtype)
            swapped = np.where(generator.random(count) < 0.5, words, generator.choice(edges, count))
            fits = ((low <= swapped) & (swapped <= high)) | (may_be_nan & (swapped != swapped))
            columns[name] = np.where(fits & (generator.random(count) < share), swapped, values)
        return self._admitted(columns)

    def rows_with(self, numbers: Sequence[float], bases: Sequence[Row], seed: int) -> list[Row]:
        """Some of `bases`, each with one input set to one of the numbers."""
        changes: list[Row] = []
        for number, field in product(dict.fromkeys(numbers), self.fields):
            if not is_integer_type(field.type):
                changes.append({field.name: f32(number) if field.type == "f32" else float(number)})
            elif isinstance(number, int):
                changes.append({field.name: number})
        random.Random(seed).shuffle(changes)
        rows = (base | change for change, base in zip(changes[:_MOST_NAMED], cycle(bases)))
        return list(filter(self.admits, rows))

    def _admitted(self, columns: Mapping[str, Array]) -> list[Row]:
        with np.errstate(all="ignore"):
            rows = [dict(zip(columns, row, strict=True)) for row in iterate_rows(dict(columns))]
        return [row for row in rows if self.admits(row)]

    def _ordinary(self, field: Field) -> Field:
        allowed = self.variables[field.name].range
        largest = float(np.finfo(np.float32).max)
        low, high = (min(max(end, -largest), largest) for end in allowed[:2])
        usual_low, usual_high = field.bounds
        if max(low, usual_low) < min(high, usual_high):
            low, high = max(low, usual_low), min(high, usual_high)
        return Field(field.name, field.type, low, high)

    def _variables(self, ranges: Mapping[str, Range]) -> dict[str, Term]:
        return {
            f.name: build.variable(f.name, _FLOAT_SORTS.get(f.type, "int"), ranges[f.name])
            for f in self.fields
        }

    def _assumed(self) -> Term:
        names = {name: as_argument(variable) for name, variable in self.variables.items()}
        names = {alias: names[name] for alias, name in self._aliases.items()} | names
        return build.all_of(*(_condition(text, names) for text in self.assumptions))


def _whole(field: Field) -> Range:
    return Range(*integer_limits(field.type)) if is_integer_type(field.type) else ANY_FLOAT


def _condition(text: str, inputs: Mapping[str, Number]) -> Term:
    """An assumption is a Python expression. Where it would raise, it does not hold."""
    shown = f"the assumption {text[:80]!r}"
    try:
        if len(text) > _LONGEST_ASSUMPTION:
            raise BadInput(f"{shown} is longer than {_LONGEST_ASSUMPTION:,} characters")
        tree = ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        hint = 'Write it as in Python, such as "0 <= dt <= 0.2 and isfinite(speed)".'
        raise BadInput(f"{shown} is not an expression", hint) from None
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    known = {*inputs, *_VOCABULARY, *(n.id for n in names if isinstance(n.ctx, ast.Store))}
    if unknown := [node.id for node in names if node.id not in known]:
        raise BadInput(
            f"{shown} names {unknown[0]}, which is not an input", suggest(unknown[0], inputs)
        )

    def work(runner: PythonRun) -> Term:
        return runner.condition(tree.body, Scope(None, None, _VOCABULARY | dict(inputs)))

    try:
        summary, cases = run_in_cases(work, Explorer(_Unconstrained(), _ASSUMED_ROUNDS))
        for reason in summary.gaps:
            raise Unmodelled(reason.removeprefix(": "))
    except (Unmodelled, RecursionError) as error:
        raise BadInput(f"{shown} cannot be used: {error}") from None
    holds = build.any_of(*(build.all_of(case, term) for case, term in cases))
    return build.all_of(holds, build.negate(summary.fails))


def _tightened(ranges: Mapping[str, Range], assumption: Term) -> dict[str, Range]:
    """Each range, cut by the conjuncts that compare its variable, or its size, with a constant."""
    result = dict(ranges)
    conjuncts = [assumption]
    for term in conjuncts:
        if term.op == "all":
            conjuncts.extend(term.args)
        if (
            term.op not in ("eq", "lt", "le")
            or term.args[0].is_constant == term.args[1].is_constant
        ):
            continue
        is_upper = term.args[1].is_constant
        subject, bound = term.args if is_upper else term.args[::-1]
        limit = _step(bound, -1 if is_upper else 1) if term.op == "lt" else bound.detail
        low, high = (-math.inf, limit) if is_upper else (limit, math.inf)
        if term.op == "eq":
            low = high = limit
        if subject.op == "abs" and is_upper:
            subject, low = subject.args[0], -limit
        if subject.op == "var":
            old = result[subject.detail]
            result[subject.detail] = Range(max(old.low, low), min(old.high, high))
            if not result[subject.detail].low <= result[subject.detail].high or limit != limit:
                raise _no_inputs()
    return result


def _step(bound: Term, direction: int) -> float:
    if bound.sort == "int":
        return int(bound.detail) + direction
    kind = DTYPES["f32" if bound.sort == "f32" else "f64"].type
    with np.errstate(all="ignore"):
        return float(np.nextafter(kind(bound.detail), kind(direction * math.inf)))


def _no_inputs() -> BadInput:
    return BadInput(
        "no input meets the assumptions, so there is nothing to prove",
        hint="An f32 input never equals a decimal such as 0.1; write f32(0.1).",
    )
