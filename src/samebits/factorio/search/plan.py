"""Criteria compiled to steps, which run cheapest first, each on the seeds that passed the last.

A plan holds all that it needs, so it can travel to workers that have no game data or mods.
"""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from time import perf_counter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.data.model import GameData
from samebits.factorio.rules import Rule
from samebits.factorio.search.areas import SampleArea
from samebits.factorio.search.criteria import Condition, Criteria
from samebits.factorio.search.directions import DirectionStep
from samebits.factorio.search.measures import screens_of, terms_of
from samebits.factorio.search.seeds import Seeds, seeds_at
from samebits.factorio.search.stages import NativeStep, Stage, make_stage
from samebits.factorio.search.steps import Step, Values, run_steps
from samebits.factorio.search.surveys import SurveyStep, needs_survey
from samebits.factorio.settings import MapSettings
from samebits.factorio.surface import Surface
from samebits.support.errors import BadInput


class Found(NamedTuple):
    """Seeds that passed: their places in the list that was scanned, and their values."""

    places: NDArray[np.int64]
    values: Values
    seconds: float
    """How long the scan took, by which the next tasks are sized."""


@dataclass(frozen=True)
class Plan:
    steps: Sequence[Step]
    columns: int
    """One for each condition, and then one for each that has `directions`."""
    unconfirmed: Mapping[str, Sequence[Rule]]
    has_surveys: bool
    in_full: bool = False

    @property
    def cost(self) -> float:
        """Roughly, in nanoseconds a seed, if every step ran."""
        return sum(step.cost for step in self.steps)

    def without_bounds(self) -> "Plan":
        """A plan that evaluates every condition in full, and keeps every seed."""
        return replace(self, in_full=True)

    def scan(self, seeds: Seeds) -> Found:
        started, values = perf_counter(), np.zeros((len(seeds), self.columns))
        numbers = seeds_at(seeds, np.arange(len(seeds)))
        places = np.flatnonzero(run_steps(self.steps, numbers, values, in_full=self.in_full))
        return Found(places, values[places], perf_counter() - started)


@lru_cache(maxsize=2)
def _unpacked(plan: bytes) -> Plan:
    unpacked: Plan = pickle.loads(plan)
    return unpacked


def scan_packed(plan: bytes, seeds: bytes) -> bytes:
    """`Plan.scan` on a worker, with its arguments and result pickled."""
    return pickle.dumps(_unpacked(plan).scan(pickle.loads(seeds)))


def make_plan(criteria: Criteria, data: GameData, resolve: Callable[[str], MapSettings]) -> Plan:
    conditions = criteria.conditions
    planner = _Planner(conditions, data, resolve)
    steps = planner.steps([it for it in conditions if not (it.directions or it.same_direction_as)])
    for column, leader in enumerate(criteria.leaders, len(conditions)):
        steps.append(planner.in_any_direction(leader, column))
    return Plan(
        _in_order_of_cost(steps),
        len(conditions) + len(criteria.leaders),
        {condition.name: planner.unconfirmed[condition.name] for condition in conditions},
        any(map(needs_survey, conditions)),
    )


def _in_order_of_cost(steps: list[Step]) -> list[Step]:
    """Those that reject no seed come last."""
    return sorted(steps, key=lambda step: (not step.is_bounded, step.cost))


@contextmanager
def _blaming(condition: Condition) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"condition {condition.name}: {error.message}", error.hint) from None


class _Planner:
    def __init__(
        self, conditions: Sequence[Condition], data: GameData, resolve: Callable[[str], MapSettings]
    ) -> None:
        self._conditions, self._data, self._resolve = conditions, data, resolve
        self._columns = {condition.name: column for column, condition in enumerate(conditions)}
        self.unconfirmed: dict[str, Sequence[Rule]] = {}

    def steps(self, conditions: Sequence[Condition]) -> list[Step]:
        steps: list[Step] = []
        stages: list[Stage] = []
        for condition in conditions:
            with _blaming(condition):
                settings, column = self._resolve(condition.planet), self._columns[condition.name]
                if needs_survey(condition):
                    survey = SurveyStep(condition, column, Surface(self._data, settings, 0))
                    steps.append(survey)
                    terms, rules = screens_of(condition, self._data, settings), survey.unconfirmed
                else:
                    terms, rules = terms_of(condition, self._data, settings)
                self.unconfirmed[condition.name] = rules
                stages += [make_stage(each, column, settings) for each in terms]
        for is_bounded in (True, False):
            if alike := [stage for stage in stages if stage.fields["is_bounded"] == is_bounded]:
                steps.append(NativeStep.of(alike))
        return _in_order_of_cost(steps)

    def in_any_direction(self, leader: Condition, column: int) -> DirectionStep:
        group = [leader, *(it for it in self._conditions if it.same_direction_as == leader.name)]
        turns = {}
        for number in range(leader.directions):
            degrees = 360 * number / leader.directions
            turned = [condition.turned(degrees) for condition in group]
            if all(map(self._has_value, turned)):
                turns[degrees] = self.steps(turned)
        if not turns:
            raise BadInput(f"condition {leader.name}: every direction leads off the map")
        return DirectionStep({self._columns[it.name]: it for it in group}, column, turns)

    def _has_value(self, condition: Condition) -> bool:
        """A count beyond the map's edge is 0, but an expression has no least or mean there."""
        with _blaming(condition):
            area = SampleArea(condition, self._resolve(condition.planet).map_edges)
            return not condition.expression or bool(area.blocks())
