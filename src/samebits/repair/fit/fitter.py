"""`fit`: scan, refine, find what the rows leave open, and polish to the last bit."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import Literal

import numpy as np

from samebits.bits import Array, f32, format_number
from samebits.captures.files import read_capture
from samebits.captures.names import find_name, split_role
from samebits.captures.probe import Probe
from samebits.captures.table import Capture, Samples
from samebits.compare.equality import Equality
from samebits.compare.samples import DEFAULT_COUNT, Original, Skip, require_original, samples_for
from samebits.compare.scores import score
from samebits.ports.languages.source_port import SourcePort
from samebits.ports.loading import PortLike, load_port
from samebits.ports.port import Port
from samebits.repair.budget import Budget, OutOfTime
from samebits.repair.fit.constants import (
    MOST_CONSTANTS,
    Wanted,
    WantedConstant,
    parse_constants,
    suggested_constants,
)
from samebits.repair.fit.directions import find_flat, find_period
from samebits.repair.fit.polish import best_member, family, polished, shortened
from samebits.repair.fit.problem import FitProblem, along
from samebits.repair.fit.result import Fit, FittedConstant
from samebits.repair.fit.scan import GOOD_MISFIT, scan
from samebits.repair.fit.tunable import Tunable, parameters_among, tunable
from samebits.repair.known_numbers import (
    alias_of,
    alias_words,
    convincing,
    digit_count,
    number_words,
    short,
    single_ulp,
)
from samebits.repair.residuals import find_trends
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

_FITTED_ROWS = 200
"""Several for each constant. More would only slow the scan."""
_ROUNDING_MISFIT = 5e-5
"""What binary32's roundings can leave in a long function, or beside a far alias."""
_OVERTIME_TO_POLISH = 2.0
"""Seconds past the budget, for what the scan has found."""


def fit(
    port: PortLike,
    against: Original | None = None,
    constants: Wanted = None,
    *,
    log: StrPath | None = None,
    key: str | Sequence[str] = (),
    skip: Skip = (),
    budget: float | None = None,
    ignore_zero_sign: bool = False,
    ignore_nan_payload: bool = False,
    rename: Mapping[str, str] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    count: int = DEFAULT_COUNT,
    seed: int = 0,
) -> Fit:
    """Fit the named constants: a port's parameters, or the constants and literals in its source.

    `constants` maps each name to a start, to a `(low, high)` range to scan, or to None. Left out,
    it is the parameters that the capture lacks, or else the port's float constants and literals.
    """
    port, clock, equality = (
        load_port(port),
        Budget(budget),
        Equality(ignore_zero_sign, ignore_nan_payload),
    )
    if log is not None and against is None:
        from samebits.compare.replay import Replay

        named = [each.name for each in parse_constants(constants)]
        replay = Replay(port, log, key, skip, rename, inputs, outputs, fitted=named)
        port, against, rename = replay.port, replay.samples, None
    else:
        against = require_original(against, log, key, skip)
    against = read_capture(against) if isinstance(against, str | PathLike) else against
    wanted = parse_constants(constants) or suggested_constants(
        port, _fed_parameters(port, against, rename or {})
    )
    samples = samples_for(
        port, against, rename=rename, inputs=inputs, outputs=outputs, count=count, seed=seed,
        constants=parameters_among(port, wanted),
    )  # fmt: skip
    rows = np.random.default_rng(0).permutation(len(samples))[:_FITTED_ROWS]
    with clock.overtime(math.inf):
        problem = FitProblem(_tunable(port, wanted, samples, clock), samples.take(rows), equality)
    fitter = _Fitter(problem)
    with clock.running(f"Fitting {port.name}"):
        fitter.run(clock)
    verdict = score(port, samples, problem.port.run(fitter.point, samples), equality)
    notes = ["The fit was cut short. A longer one may find more."] if clock.stopped else []
    with clock.overtime(math.inf):
        if not verdict.same and problem.misfit(fitter.point) >= _ROUNDING_MISFIT:
            residual = find_trends(verdict.evidence, equality)
            return Fit("poor", fitter.guesses(), verdict, residual, (*notes, *samples.notes))
        fitted = tuple(fitter.constants())
    if not verdict.same:
        notes.append("The last bits still differ. `samebits explain` searches the roundings.")
    return Fit("exact" if verdict.same else "close", fitted, verdict, (), (*notes, *samples.notes))


def _tunable(port: Port, wanted: list[WantedConstant], samples: Samples, clock: Budget) -> Tunable:
    parameters = parameters_among(port, wanted)
    if not isinstance(port, SourcePort) or (wanted and len(parameters) == len(wanted)):
        return tunable(port, _within_limit(wanted), samples, clock)
    from samebits.repair.fit.source_tunable import SourceTunable, numbers_of, suggested_in_source

    if parameters:
        raise BadInput(
            f"{parameters[0]} is a parameter, and cannot be fitted together with the constants in "
            f"the text of {port.name}",
            hint="Make them all parameters, or all constants.",
        )
    numbers = numbers_of(port, samples, clock)
    if not (wanted := wanted or suggested_in_source(numbers)):
        raise BadInput(f"{port.name} has no constant to fit", hint="Name one with --constant.")
    return SourceTunable(numbers, _within_limit(wanted), samples, clock)


def _within_limit(wanted: list[WantedConstant]) -> list[WantedConstant]:
    if len(wanted) > MOST_CONSTANTS:
        raise BadInput(
            f"{len(wanted)} constants are more than the limit of {MOST_CONSTANTS}",
            hint="Name fewer with --constant.",
        )
    return wanted


def _fed_parameters(port: Port, against: Original, rename: Mapping[str, str]) -> set[str]:
    if isinstance(against, Capture):
        columns = [split_role(name)[1] for name in against.columns]
    elif isinstance(against, Samples):
        columns = list(against.inputs)
    elif isinstance(against, Probe):
        columns = [each.name for each in against.inputs]
    else:
        columns = [each.name for each in load_port(against).parameters or port.parameters or ()]  # type: ignore[arg-type]
    return {
        each.name
        for each in port.parameters or ()
        if find_name(each.name, [*columns, *rename.values()])
    }


class _Fitter:
    def __init__(self, problem: FitProblem) -> None:
        self.problem, self._wanted = problem, problem.port.constants
        self.point = np.array([_first_guess(each) for each in self._wanted])
        self._periods: dict[int, float] = {}
        self._flat: dict[int, list[int]] = {}

    def run(self, budget: Budget) -> None:
        """`point` is always the best so far, since the budget may end either stage."""
        start = self.point
        with suppress(OutOfTime):
            for point in scan(self.problem, start):
                self.point = point
        with suppress(OutOfTime), budget.overtime(_OVERTIME_TO_POLISH):
            self._settle(start)

    def guesses(self) -> tuple[FittedConstant, ...]:
        """The values alone. Where the port does not fit, they say nothing about the original."""
        return tuple(
            FittedConstant(wanted.name, float(value), None, wanted.start, None, None, (), None, ())
            for wanted, value in zip(self._wanted, self.point, strict=True)
        )

    def _settle(self, start: Array) -> None:
        problem, point = self.problem, self.point.copy()
        if problem.misfit(point) >= GOOD_MISFIT:
            return
        self._flat = find_flat(problem, point)
        free = [place for place in range(len(point)) if place not in self._flat]
        point = self._held(point, start, free)
        for place in free:
            if period := find_period(problem, point, place):
                self._periods[place] = period
                point[place] = math.remainder(point[place], period)
        estimate = problem.refined(point, free)
        point = self.point = shortened(problem, estimate, free)
        for place, period in self._periods.items():
            point = best_member(problem, point, place, period)
        point = polished(problem, point, free) if free else point
        self.point = (
            estimate if problem.exact_at(np.array([point, estimate])) == [False, True] else point
        )

    def _held(self, point: Array, start: Array, free: list[int]) -> Array:
        """With the flat constants back at their starts, or failing that, at short values."""
        flat, limit = list(self._flat), 2 * self.problem.misfit(point) + 2e-7
        for values in (
            (start[flat], [float(f"{value:.2g}") for value in point[flat]]) if flat else ()
        ):
            other = point.copy()
            other[flat] = values
            if self.problem.misfit(other := self.problem.refined(other, free)) < limit:
                return other
        return point

    def constants(self) -> Iterator[FittedConstant]:
        for place, wanted in enumerate(self._wanted):
            width, period = self._width(place), self._periods.get(place)
            value = float(self.point[place])
            known = (
                convincing(value, single_ulp(value) / 2)
                if digit_count(float(format_number(value))) > 5
                else []
            )
            if width == "f32" or (width is None and f32(value) == value):
                value = float(format_number(value))
            turns = sorted(family(value, period, wanted.span)) if period else []
            flat = self._flat.get(place)
            yield FittedConstant(
                wanted.name, value, width, wanted.start, known[0].name if known else None, period,
                tuple(alias_of(value, period, -each) for each in turns if each and period),
                None if flat is None else tuple(self._wanted[other].name for other in flat),
                tuple(self._remarks(place, value)),
            )  # fmt: skip

    def _width(self, place: int) -> Literal["f32", "f64"] | None:
        """The width without which rows are lost, if there is one."""
        value = float(self.point[place])
        if self._wanted[place].type == "f32":
            return "f32"
        is_single = f32(value) == value
        other = float(format_number(value)) if is_single else f32(value)
        is_needed = self.problem.exact_at(
            along(self.point, place, np.array([0, other - value]))
        ) == [True, False]
        return ("f32" if is_single else "f64") if is_needed else None

    def _remarks(self, place: int, value: float) -> Iterator[str]:
        start, period = self._wanted[place].start, self._periods.get(place)
        if (flat := self._flat.get(place)) is not None:
            others = " and ".join(self._wanted[other].name for other in flat)
            yield (
                f"flat: any value fits once {others} makes up for it, so this one was held"
                if flat
                else "flat: it makes no difference to these rows"
            )
        if period:
            yield f"periodic: adding {number_words(period)} changes nothing but the rounding"
        turns = round((start - value) / period) if period and start is not None else 0
        if (
            period
            and start is not None
            and turns
            and abs(start - value - turns * period) <= 64 * single_ulp(start)
        ):
            yield alias_words(short(start), value, turns, period)
        elif value == 0 and flat is None:
            yield "this term is not there"


def _first_guess(constant: WantedConstant) -> float:
    low, high = constant.span
    if constant.start is not None:
        return constant.start
    return 1.0 if low <= 1 <= high else (low + high) / 2
