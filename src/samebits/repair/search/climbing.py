"""The search for a reading that is exact on the working rows.

Faults mask one another: an alias is harmless until the rounding is right, and the right rounding
is harmful while the alias stays. So the search starts from every style, goes on past readings
that no single step improves, and then restarts from jolted copies of the best. Its effort is
counted in steps of work, never in seconds, so a run that ends by itself is reproducible.
"""

import heapq
import random
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.repair.budget import Budget
from samebits.repair.search.moves import Move, Neighbours
from samebits.repair.search.space import Space
from samebits.repair.search.styles import BINARY32
from samebits.repair.sites.rewriting import Untraceable
from samebits.repair.sites.trees import Reading
from samebits.repair.tape.machine import FINISHED, UNTRACED

_MARGIN = 3.0
_CHANGED_LITERAL_COST = 4.0
"""Without it, nudging a constant is too cheap a way to fit noise."""
_CHILDREN, _MOST_STARTS = 10, 12
_FIRST_PATIENCE, _DEEP_PATIENCE, _JOLTED_PATIENCE = 2, 30, 3
_STALLED_EFFORT = 500_000_000
_SHARE_THAT_ROUNDING_CANNOT_MEND = 0.03
_COST_OF_A_FEW_ULPS = 2.5
_ELITE, _OTHER_WAYS = 6, 2
_TRIAL_ROWS = 16
_WORTHWHILE_GAIN = 0.97
_LONG_TRACE, _HEAT_ROWS, _FINALISTS = 40, 24, 32


class State(NamedTuple):
    score: float
    reading: Reading
    costs: Array

    @property
    def is_exact(self) -> bool:
        return not self.costs.any()

    @property
    def differs_in_zeros_only(self) -> bool:
        return bool(self.costs.max() < 1)


class Climber:
    def __init__(self, space: Space, budget: Budget) -> None:
        self._space, self._evaluator, self._budget = space, space.evaluator, budget
        self._random = random.Random(0)
        self._margin = _MARGIN * len(self._evaluator.bits) ** 0.25
        self._holds_literals = False

    def search(self, hints: list[Reading]) -> State:
        """Start from `hints`, and from each of them and the port as written in every style."""
        space = self._space
        plain = space.literals.without_aliases(space.sites.written)
        self._meant = self._as_meant(plain)
        starts = self._starts(hints, (*hints, space.sites.written, plain, self._meant))
        self._best, self._improved_at = starts[0], self._evaluator.effort
        self._expanded: set[bytes] = set()
        self._elite: list[State] = []
        self._explore(starts[0], _FIRST_PATIENCE)
        # Other roundings cannot mend an error that is far beyond rounding.
        if self._is_far_off():
            self._explore_shapes_first(space.styler.reading(plain, BINARY32))
            self._deepen(_FIRST_PATIENCE)
            if self._is_far_off():
                return self._best
        for start in starts[1:_MOST_STARTS]:
            self._explore(start, _FIRST_PATIENCE)
        # The best so far may owe its lead to roundings and nudges that hide a far regrouping.
        for base in (self._best.reading, self._meant):
            for style in space.styler.styles[1:3]:
                self._explore_shapes_first(space.styler.reading(base, style))
        self._deepen(_DEEP_PATIENCE)
        while space.flow.movable and not (self._is_over() or self._best.differs_in_zeros_only):
            before = self._best
            self._explore(self._jolted(), _JOLTED_PATIENCE)
            if self._best is not before:
                self._deepen(_DEEP_PATIENCE)
        return self._best

    def _starts(self, hints: list[Reading], bases: tuple[Reading, ...]) -> list[State]:
        """The best first, and one of each behaviour."""
        styler = self._space.styler
        readings = [
            *hints,
            *(styler.reading(each, style) for each in bases for style in styler.styles),
        ]
        distinct: dict[bytes, State] = {}
        for state in filter(None, map(self._state, dict.fromkeys(readings))):
            distinct.setdefault(state.costs.tobytes(), state)
        if not distinct:
            raise Untraceable(
                getattr(self._evaluator.last_failure, "what", "a row cannot be traced")
            )
        return sorted(distinct.values(), key=lambda state: state.score)

    def _as_meant(self, reading: Reading) -> Reading:
        """With the literals that look like spoilt simple numbers mended, unless the rows object."""
        state = self._state(reading)
        for index, value in self._space.literals.meant.items() if state else ():
            assert state is not None
            other = self._state(state.reading.with_values({index: value}))
            is_untouched = reading.values[index] == self._space.sites.written.values[index]
            if is_untouched and other and (other.costs - state.costs).mean() < _COST_OF_A_FEW_ULPS:
                state = other
        return state.reading if state else reading

    def _explore_shapes_first(self, reading: Reading) -> None:
        """Hold the literals at first, since changing one can mimic a conversion or a grouping."""
        if self._is_over() or (start := self._state(reading)) is None:
            return
        expanded, self._expanded, self._holds_literals = self._expanded, set(), True
        reached = self._explore(start, _FIRST_PATIENCE, thorough=True)
        self._expanded, self._holds_literals = expanded, False
        self._explore(reached, _FIRST_PATIENCE)

    def other_ways(self, answer: Reading) -> Iterator[Reading]:
        """Climb again from plain styles, with the answer's values. Each way may end simpler."""
        styler = self._space.styler
        starts: dict[Reading, State] = {}
        for shaped in (answer, answer._replace(trees=self._space.sites.written.trees)):
            readings = dict.fromkeys(styler.reading(shaped, style) for style in styler.styles)
            states = sorted(filter(None, map(self._state, readings)), key=lambda state: state.score)
            starts |= {state.reading: state for state in states[:_OTHER_WAYS]}
        for start in starts.values():
            self._best, self._expanded, self._improved_at = start, set(), self._evaluator.effort
            self._explore(start, _FIRST_PATIENCE)
            if self._best.is_exact:
                yield self._best.reading

    def _is_over(self) -> bool:
        has_stalled = self._evaluator.effort - self._improved_at > _STALLED_EFFORT
        return (
            self._best.is_exact
            or self._budget.is_spent
            or (has_stalled and not self._budget.is_stated)
        )

    def _is_far_off(self) -> bool:
        return (
            not self._best.is_exact
            and self._space.share_beyond_rounding(self._best.reading)
            > _SHARE_THAT_ROUNDING_CANNOT_MEND
        )

    def _deepen(self, patience: int) -> None:
        """Try the widest neighbourhood of the best reading, until that brings nothing."""
        before = None
        while self._best is not before and not self._is_over():
            before = self._best
            self._explore(before, patience, thorough=True)

    def _explore(
        self, start: State | None, patience: int, *, thorough: bool = False
    ) -> State | None:
        """Best first, until `patience` readings in a row have led to nothing better."""
        if start is None:
            return None
        order = count()
        queue, best, waited = [(start.score, next(order), start)], start, 0
        self._note(start)
        while queue and waited < patience and not self._is_over():
            state = heapq.heappop(queue)[2]
            is_thorough = thorough and state is start
            if state.costs.tobytes() in self._expanded and not thorough:
                waited += state is best
                continue
            self._expanded.add(state.costs.tobytes())
            waited += 1
            for child in self._children(state, is_thorough):
                heapq.heappush(queue, (child.score, next(order), child))
                if child.score < best.score:
                    best, waited = child, 0
                self._note(child)
            thorough = False
        if all(best.score != each.score for each in self._elite):
            self._elite = sorted([*self._elite, best], key=lambda each: each.score)[:_ELITE]
        return best

    def _note(self, state: State) -> None:
        if (not state.is_exact, state.score) < (not self._best.is_exact, self._best.score):
            if state.score < self._best.score * _WORTHWHILE_GAIN:
                self._improved_at = self._evaluator.effort
            self._best = state

    def _neighbours(self, state: State, thorough: bool) -> Neighbours:
        space, reading = self._space, state.reading
        if self._holds_literals:
            return space.moves.around(reading, space.rows, [], thorough=thorough)
        extra = space.literals.moves(reading, thorough=thorough)
        if thorough or np.median(state.costs) > _COST_OF_A_FEW_ULPS * len(self._evaluator.bits):
            extra += space.literals.estimates(reading, space.smooth(reading), space.rows)
        return space.moves.around(reading, space.rows, extra, thorough=thorough)

    def _finalists(self, neighbours: Neighbours, state: State, thorough: bool) -> Array:
        """For a long port, hold a heat on a few rows, of which half or more are failing ones."""
        rows = self._space.rows
        if self._evaluator.trace_length < _LONG_TRACE:
            return np.arange(len(neighbours))
        size = _HEAT_ROWS * (1 + thorough)
        strata = [np.flatnonzero(state.costs > 0), np.flatnonzero(state.costs == 0)]
        drawn = [
            (place, len(each) / min(size, len(each)))
            for each in strata
            for place in self._random.sample(each.tolist(), min(size, len(each)))
        ]
        self._random.shuffle(drawn)
        places, weights = map(np.array, zip(*drawn, strict=True))
        run = self._evaluator.run(neighbours.batch, rows[places], state.costs[places], self._margin)
        losses = run.costs - state.costs[places]
        helping = np.flatnonzero((run.states == FINISHED) & (losses < 0).any(1))
        ranked = helping[np.argsort(losses[helping] @ weights, kind="stable")]
        return np.concatenate(
            [ranked[: _FINALISTS * (1 + 2 * thorough)], np.flatnonzero(run.states == UNTRACED)]
        )

    def _children(self, state: State, thorough: bool) -> list[State]:
        neighbours, rows = self._neighbours(state, thorough), self._space.rows
        finalists = self._finalists(neighbours, state, thorough)
        batch = neighbours.batch.take(finalists)
        run = self._evaluator.run(batch, rows, state.costs, self._margin)
        for place in np.flatnonzero(run.states == UNTRACED):
            reading = neighbours.move(finalists[place]).applied_to(state.reading)
            if (
                costs := self._retraced(reading, state, rows_run=run.summary[place, 1])
            ) is not None:
                run.costs[place], run.states[place] = costs, FINISHED
        places = np.flatnonzero((run.states == FINISHED) & (run.costs != state.costs).any(1))
        scores = self._scores(run.costs[places], batch.values[places])
        children: dict[bytes, State] = {}
        for rank in np.argsort(scores, kind="stable"):
            costs = run.costs[places[rank]]
            if costs.tobytes() not in children and costs.tobytes() not in self._expanded:
                reading = neighbours.move(finalists[places[rank]]).applied_to(state.reading)
                children[costs.tobytes()] = State(float(scores[rank]), reading, costs.copy())
                if len(children) == _CHILDREN:
                    break
        return list(children.values())

    def _retraced(self, reading: Reading, parent: State, rows_run: int) -> Array | None:
        """Tracing is slow, so a reading that needs it on most rows must first shine on a few."""
        rows, costs, few = self._space.rows, parent.costs, slice(_TRIAL_ROWS)
        if self._budget.is_spent:
            return None
        if rows_run <= _TRIAL_ROWS < len(rows) and costs[few].any():
            trial = self._evaluator.costs(reading, rows[few], costs[few], self._margin)
            if trial is None or trial.sum() > costs[few].sum() - 1:
                return None
        return self._evaluator.costs(reading, rows, costs, self._margin)

    def _scores(self, costs: Array, values: Array) -> Array:
        changed = self._space.literals.strangeness(values)
        totals = costs.sum(1)
        return np.where(totals > 0, totals + _CHANGED_LITERAL_COST * changed, changed * 1e-6)

    def _state(self, reading: Reading) -> State | None:
        costs = self._evaluator.costs(reading, self._space.rows)
        if costs is None:
            return None
        return State(
            float(self._scores(costs[None], np.array([reading.values]))[0]), reading, costs
        )

    def _jolted(self) -> State | None:
        """A good reading with a part reset, and a few steps taken blindly among the harmless."""
        space, choose = self._space, self._random
        state = self._elite[min(choose.randrange(len(self._elite)) for _ in range(2))]
        reading = state.reading
        if choose.random() < 0.5:
            style = choose.choice(space.styler.styles[:5])
            formulas = [each for each in space.flow.movable if each.tree.args] or space.flow.movable
            chosen = choose.sample(formulas, min(len(formulas), choose.randint(1, 3)))
            shapes = choose.choice([reading.trees, space.sites.written.trees])
            reset = Move(
                {
                    each.index: space.styler.tree(each.index, shapes[each.index], style)
                    for each in chosen
                },
                {},
            )
            reading = reset.applied_to(reading)
        if choose.random() < 0.5:
            model = choose.choice([space.sites.written, self._meant])
            free = [index for index in space.flow.literals if index not in space.periods]
            reading = reading.with_values(
                {index: model.values[index] for index in free if choose.random() < 0.5}
            )
        for _ in range(choose.randint(1, 3)):
            reading = self._harmless_step(reading, state)
        return self._state(reading)

    def _harmless_step(self, reading: Reading, like: State) -> Reading:
        """A random step that changes no more than roundings do."""
        space = self._space
        rows = space.rows[:16]
        neighbours = space.moves.around(reading, space.rows, [])
        run = self._evaluator.run(
            neighbours.batch, rows, like.costs[:16] + 3 * len(self._evaluator.bits), self._margin
        )
        places = np.flatnonzero(run.states == FINISHED).tolist()
        return (
            neighbours.move(self._random.choice(places)).applied_to(reading) if places else reading
        )
