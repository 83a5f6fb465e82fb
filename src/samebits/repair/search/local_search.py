"""The best-first search for a candidate that is exact on the working rows.

The package's docstring says why it works. `LocalSearch._search` is the plan, cheapest step first.
"""

import heapq
import random
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, product
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.repair.budget import OutOfTime
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import ArithmeticMode, Candidate
from samebits.repair.search.discrete_search import DiscreteSearch
from samebits.repair.search.neighbours import Neighbours
from samebits.repair.search.space import SearchSpace
from samebits.repair.search.styles import (
    BINARY32,
    BINARY64,
    C_PROMOTION,
    STORES_ONLY,
    STYLES,
    WRITTEN,
)
from samebits.repair.tape.codes import Outcome
from samebits.repair.tape.recorder import Untraceable

_MARGIN = 3.0
"""How much one row's cost moves by chance. It is what an error of two ULPs costs."""
_CHANGED_LITERAL_COST = 4.0
"""As much as two rows. Without it, nudging a constant is too cheap a way to fit noise."""
_COST_OF_A_FEW_ULPS = 2.5
"""A typical row that costs more is off by more than one rounding."""
_CHILDREN = 10
"""Kept of each candidate's neighbours. No patience below would reach further down the list."""
_MOST_STARTS = 12
"""About one for each style. The starts that score worse are nearly always their variants."""
_FIRST_PATIENCE, _PERTURBED_PATIENCE, _DEEP_PATIENCE = 2, 3, 30
"""How many candidates in a row may bring nothing better. The many starts and restarts each get
little, and only the best candidate is worth a long walk across a plateau."""
_STALLED_EFFORT = 500_000_000
"""Some seconds of work. Without a stated budget, this much with no worthwhile gain is the end."""
_WORTHWHILE_GAIN = 0.97
"""A smaller fall in the score is what fitting noise gives, and must not keep the search alive."""
_SMALLEST_GAIN = 0.999
"""Less than one row's worth, unless the rows are far off, where one ULP means nothing."""
_SHARE_THAT_ROUNDING_CANNOT_MEND = 0.03
"""Fewer rows than this may be far off merely because a rounding tipped a branch."""
_ELITE = 6
"""The local optima that are perturbed. Only the best would lead back to the same place."""
_OTHER_WAYS = 2
"""The styles from which a complicated answer is sought again. Each costs a search."""
_TRIAL_ROWS = 16
"""Enough to tell a gain from a loss, before a candidate is worth tracing on all the rows."""
_LONG_TRACE = 40
"""For a port of fewer instructions, the pre-filter costs more than it saves."""
_PRE_FILTER_ROWS, _SHORTLIST = 24, 32
"""Of each kind, failing and exact; and three times `_CHILDREN`, as so few rows rank roughly."""


class Scored(NamedTuple):
    score: float
    candidate: Candidate
    costs: Array
    """By working row."""

    @property
    def is_exact(self) -> bool:
        return not self.costs.any()

    def beats(self, other: "Scored") -> bool:
        """By enough to go on for. A literal can creep by one ULP after another without end."""
        return self.score < other.score * _SMALLEST_GAIN

    @property
    def differs_in_zeros_only(self) -> bool:
        return bool(self.costs.max() < 1)


class LocalSearch:
    def __init__(self, space: SearchSpace) -> None:
        self._space, self._evaluator = space, space.evaluator
        self._random = random.Random(0)
        self._margin = _MARGIN * len(self._evaluator.bits) ** 0.25
        self._holds_literals = self._holds_mode = False
        self._expanded: set[bytes] = set()
        """The costs of the candidates whose neighbours have been scored."""
        self._elite: list[Scored] = []
        self._mended = space.sites.written
        """The port with the literals that it probably meant."""

    def run(self, hints: list[Candidate]) -> Scored:
        """The best candidate found. `hints` are earlier answers, to start from as well."""
        written = self._space.sites.written
        with self._evaluator.budget.overtime(np.inf):
            first = next(filter(None, map(self._scored, [*hints, written])), None)
        if first is None:
            raise Untraceable(self._evaluator.last_failure)
        self._restart_from(first)
        self._elite = []
        with suppress(OutOfTime):
            self._search(hints)
        return self._best

    def other_ways(self, answer: Candidate) -> Iterator[Candidate]:
        """Search again from plain styles, with the answer's values. Each way may end simpler."""
        styler = self._space.styler
        starts: dict[Candidate, Scored] = {}
        unshaped = answer._replace(trees=self._like(answer, self._space.sites.written).trees)
        # The x87's spare bits can imitate another shape on all but a few rows in thousands.
        in_plain_mode = unshaped._replace(mode=self._space.sites.written.mode)
        for shaped in dict.fromkeys((answer, unshaped, in_plain_mode)):
            styled = dict.fromkeys(styler.candidate(shaped, style) for style in styler.styles)
            ranked = sorted(filter(None, map(self._scored, styled)), key=_score_of)
            starts |= {each.candidate: each for each in ranked[:_OTHER_WAYS]}
        for start in starts.values():
            self._restart_from(start)
            if start.candidate.mode == answer.mode:
                self._explore(start, _FIRST_PATIENCE)
            else:
                self._deepen_in_its_mode()
            if self._best.is_exact:
                yield self._best.candidate

    def _restart_from(self, start: Scored) -> None:
        self._best, self._expanded, self._improved_at = start, set(), self._evaluator.effort

    def _search(self, hints: list[Candidate]) -> None:
        space = self._space
        plain = space.literals.without_aliases(space.sites.written)
        starts = self._starts(hints, plain)
        self._explore(starts[0], _FIRST_PATIENCE)

        starts = self._mend_discrete(plain, in_pairs=False) or starts

        # Other roundings cannot mend an error that is far beyond rounding. Other shapes may, and
        # one gross fault may hide another until it is mended.
        while self._is_far_off():
            self._explore_shapes_first(space.styler.candidate(self._like_best(plain), BINARY32))
            self._deepen(_FIRST_PATIENCE)
            if not (restarts := self._mend_discrete(plain, in_pairs=True)):
                if self._is_far_off():
                    return
                break
            starts = restarts

        for start in starts[1:_MOST_STARTS]:
            self._explore(start, _FIRST_PATIENCE)

        # The best so far may owe its lead to roundings and nudges that hide a far regrouping.
        for base in (self._best.candidate, self._like_best(self._mended)):
            for style in (BINARY32, C_PROMOTION):
                self._explore_shapes_first(space.styler.candidate(base, style))
        self._deepen(_DEEP_PATIENCE)
        if self._mend_discrete(plain, in_pairs=True):
            self._deepen(_DEEP_PATIENCE)

        while space.flow.movable and not (self._is_over() or self._best.differs_in_zeros_only):
            before = self._best
            self._explore(self._perturbed(), _PERTURBED_PATIENCE)
            if self._best.beats(before):
                self._deepen(_DEEP_PATIENCE)

    def _mend_discrete(self, plain: Candidate, *, in_pairs: bool) -> list[Scored]:
        """With other integers or draws it is another program. Gives its starts, if one is found."""
        best = self._best
        if best.is_exact or not self._space.has_gross_errors(best.candidate):
            return []
        # Another edge of a loop's test can imitate an extra draw, and so hide the real fault.
        tests = (each for each in self._space.flow.movable if each.role is FormulaRole.COMPARISON)
        as_written = best.candidate.with_trees({each.index: each.tree for each in tests})
        search, bases = DiscreteSearch(self._space), dict.fromkeys([as_written, best.candidate])
        others = filter(None, (search.improved(each, in_pairs=in_pairs) for each in bases))
        scored = min(filter(None, map(self._scored, others)), key=_score_of, default=None)
        if scored is None:
            return []
        self._explore(scored, _FIRST_PATIENCE)
        other = scored.candidate
        starts = self._starts([other], self._like(other, plain))
        self._explore(starts[0], _FIRST_PATIENCE)
        return starts if self._best is not best else []

    def _like(self, model: Candidate, candidate: Candidate) -> Candidate:
        """The candidate with the model's integers, loops and draws."""
        discrete = (each.index for each in self._space.sites.formulas if each.role.is_discrete)
        return candidate.with_trees({index: model.trees[index] for index in discrete})

    def _like_best(self, candidate: Candidate) -> Candidate:
        return self._like(self._best.candidate, candidate)

    def _starts(self, hints: list[Candidate], plain: Candidate) -> list[Scored]:
        """The hints and the port in every style: the best first, and one of each behaviour."""
        styler, seen = self._space.styler, set[Candidate]()
        distinct: dict[bytes, Scored] = {}

        def add(candidate: Candidate) -> None:
            if candidate not in seen and (scored := self._scored(candidate)):
                self._note(distinct.setdefault(scored.costs.tobytes(), scored))
            seen.add(candidate)

        for hint in hints:
            add(hint)
        for base in (*hints, self._space.sites.written, plain):
            for style in styler.styles:
                add(styler.candidate(base, style))
        if not self._best.is_exact:
            self._mended = self._with_literals_mended(plain)
            for style in styler.styles:
                add(styler.candidate(self._mended, style))
        for mode in () if self._best.is_exact else self._space.sites.modes:
            for style in (WRITTEN, BINARY32, STORES_ONLY):
                add(styler.candidate(plain, style)._replace(mode=mode))
            # An optimiser keeps values in the x87's registers from one statement to the next.
            bases = [plain] if ArithmeticMode.X87 in mode else []
            bases += map(self._space.moves.with_called_roots, bases[:])
            if mode == ArithmeticMode.X87:
                bases.append(self._space.moves.in_registers(plain))
            for base, style in product(bases, (BINARY64, STORES_ONLY._replace(overrides=True))):
                add(styler.candidate(base, style)._replace(mode=mode))
        return sorted(distinct.values(), key=_score_of)

    def _with_literals_mended(self, candidate: Candidate) -> Candidate:
        """Restore the literals that look like spoilt simple numbers, unless the rows object."""
        if (kept := self._scored(candidate)) is None:
            return candidate
        for index, value in self._space.literals.meant.items():
            if candidate.values[index] == self._space.sites.written.values[index]:
                other = self._scored(kept.candidate.with_values({index: value}))
                if other and (other.costs - kept.costs).mean() < _COST_OF_A_FEW_ULPS:
                    kept = other
        return kept.candidate

    def _is_over(self) -> bool:
        stalls = (self._evaluator.effort - self._improved_at) / _STALLED_EFFORT
        return self._best.is_exact or stalls > self._evaluator.budget.patience

    def _is_far_off(self) -> bool:
        if self._best.is_exact:
            return False
        share = self._space.share_beyond_rounding(self._best.candidate)
        return share > _SHARE_THAT_ROUNDING_CANNOT_MEND

    def _explore_shapes_first(self, candidate: Candidate) -> None:
        """Hold the literals at first, since changing one can mimic a conversion or a grouping."""
        if self._is_over() or (start := self._scored(candidate)) is None:
            return
        expanded, self._expanded, self._holds_literals = self._expanded, set(), True
        try:
            reached = self._explore(start, _FIRST_PATIENCE, thorough=True)
        finally:
            self._expanded, self._holds_literals = expanded, False
        self._explore(reached, _FIRST_PATIENCE)

    def _deepen(self, patience: int) -> None:
        """Try the widest neighbourhood of the best candidate, until that brings nothing."""
        before = None
        while (before is None or self._best.beats(before)) and not self._is_over():
            before = self._best
            self._try_slow_libraries(before)
            self._explore(self._best, patience, thorough=True)

    def _deepen_in_its_mode(self) -> None:
        self._holds_mode = True
        try:
            self._deepen(_FIRST_PATIENCE)
        finally:
            self._holds_mode = False

    def _try_slow_libraries(self, parent: Scored) -> None:
        """They differ in the last bit of a binary64, so the rest must be nearly right."""
        if 53 in self._evaluator.bits and np.median(parent.costs) < 1:
            for other in self._space.moves.with_slow_libraries(parent.candidate):
                if not self._is_over() and (scored := self._scored(other)):
                    self._note(scored)

    def _explore(
        self, start: Scored | None, patience: int, *, thorough: bool = False
    ) -> Scored | None:
        """Best first, until `patience` candidates in a row have led to nothing better.

        With `thorough`, the start gets the wider neighbourhood, which is several times dearer.
        """
        if start is None:
            return None
        order = count()
        queue, best, waited = [(start.score, next(order), start)], start, 0
        self._note(start)
        while queue and waited < patience and not self._is_over():
            current = heapq.heappop(queue)[2]
            if current.costs.tobytes() in self._expanded and not thorough:
                if current is best:
                    waited += 1
                continue
            self._expanded.add(current.costs.tobytes())
            waited += 1
            for child in self._children(current, thorough):
                heapq.heappush(queue, (child.score, next(order), child))
                if child.score < best.score:
                    best, waited = child, 0 if child.beats(best) else waited
                self._note(child)
            thorough = False
        if all(best.score != each.score for each in self._elite):
            self._elite = sorted([*self._elite, best], key=_score_of)[:_ELITE]
        return best

    def _note(self, scored: Scored) -> None:
        if (not scored.is_exact, scored.score) < (not self._best.is_exact, self._best.score):
            if scored.score < self._best.score * _WORTHWHILE_GAIN:
                self._improved_at = self._evaluator.effort
            self._best = scored

    def _neighbours(self, parent: Scored, thorough: bool) -> Neighbours:
        space, candidate = self._space, parent.candidate
        values = []
        if not self._holds_literals:
            values = space.literals.moves(candidate, thorough=thorough)
            typical_cost = np.median(parent.costs) / len(self._evaluator.bits)
            if thorough or typical_cost > _COST_OF_A_FEW_ULPS:
                values += space.literals.estimates(candidate, space.smooth(candidate), space.rows)
        return space.moves.around(candidate, space.rows, values, thorough=thorough)

    def _children(self, parent: Scored, thorough: bool) -> list[Scored]:
        """The best few neighbours that behave otherwise than any candidate expanded so far."""
        neighbours = self._neighbours(parent, thorough)
        shortlist = self._shortlist(neighbours, parent, thorough)
        batch = neighbours.batch.take(shortlist)
        result = self._evaluator.run(batch, self._space.rows, parent.costs, self._margin)
        for place in np.flatnonzero(result.outcomes == Outcome.UNTRACED):
            candidate = neighbours.candidate(shortlist[place])
            costs = self._retraced(candidate, parent, result.rows_run[place])
            if costs is not None:
                result.costs[place], result.outcomes[place] = costs, Outcome.FINISHED
        is_other = (result.outcomes == Outcome.FINISHED) & (result.costs != parent.costs).any(1)
        places = np.flatnonzero(is_other)
        changed = self._space.literals.changed_counts(batch)
        scores = _scores(result.costs[places].sum(1), changed[places])
        children: dict[bytes, Scored] = {}
        for rank in np.argsort(scores, kind="stable"):
            costs = result.costs[places[rank]]
            if costs.tobytes() not in children and costs.tobytes() not in self._expanded:
                candidate = neighbours.candidate(shortlist[places[rank]])
                if self._holds_mode and candidate.mode != parent.candidate.mode:
                    continue
                children[costs.tobytes()] = Scored(float(scores[rank]), candidate, costs.copy())
                if len(children) == _CHILDREN:
                    break
        return list(children.values())

    def _shortlist(self, neighbours: Neighbours, parent: Scored, thorough: bool) -> Array:
        """Pre-filter: score the neighbours on a small sample of rows, and keep the best.

        Scoring a long port on every row is slow. Failing rows are over-sampled, because only they
        can show an improvement, and are then weighted back to their true share.
        """
        if self._evaluator.trace_length < _LONG_TRACE:
            return np.arange(len(neighbours.batch))
        size, kept = _PRE_FILTER_ROWS, _SHORTLIST
        if thorough:
            size, kept = 2 * size, 3 * kept
        drawn = [
            (place, len(stratum) / min(size, len(stratum)))
            for stratum in (np.flatnonzero(parent.costs > 0), np.flatnonzero(parent.costs == 0))
            for place in self._random.sample(stratum.tolist(), min(size, len(stratum)))
        ]
        self._random.shuffle(drawn)
        places, weights = map(np.array, zip(*drawn, strict=True))
        rows, baseline = self._space.rows[places], parent.costs[places]
        result = self._evaluator.run(neighbours.batch, rows, baseline, self._margin)
        losses = result.costs - baseline
        helping = np.flatnonzero((result.outcomes == Outcome.FINISHED) & (losses < 0).any(1))
        ranked = helping[np.argsort(losses[helping] @ weights, kind="stable")]
        return np.concatenate([ranked[:kept], np.flatnonzero(result.outcomes == Outcome.UNTRACED)])

    def _retraced(self, candidate: Candidate, parent: Scored, rows_run: int) -> Array | None:
        """Tracing is slow, so a candidate that needs it on most rows must first shine on a few."""
        rows, costs, few = self._space.rows, parent.costs, slice(_TRIAL_ROWS)
        if rows_run <= _TRIAL_ROWS < len(rows) and costs[few].any():
            trial = self._evaluator.costs(candidate, rows[few], costs[few], self._margin)
            if trial is None or trial.sum() > costs[few].sum() - 1:
                return None
        return self._evaluator.costs(candidate, rows, costs, self._margin)

    def _scored(self, candidate: Candidate) -> Scored | None:
        costs = self._evaluator.costs(candidate, self._space.rows)
        if costs is None:
            return None
        changed = self._space.literals.changed_counts(self._evaluator.alone(candidate))
        return Scored(float(_scores(costs.sum(), changed)[0]), candidate, costs)

    def _perturbed(self) -> Scored | None:
        """A good candidate with a part reset, and a few moves taken blindly among the harmless."""
        space, choose = self._space, self._random
        # The lower of two draws favours the better ones.
        parent = self._elite[min(choose.randrange(len(self._elite)) for _ in range(2))]
        candidate = parent.candidate
        if choose.random() < 0.5:
            style = choose.choice(STYLES[:5])
            formulas = [each for each in space.flow.movable if each.tree.args] or space.flow.movable
            chosen = choose.sample(formulas, min(len(formulas), choose.randint(1, 3)))
            shapes = choose.choice([candidate.trees, space.sites.written.trees])
            indices = [each.index for each in chosen]
            candidate = candidate.with_trees(
                {index: space.styler.tree(index, shapes[index], style) for index in indices}
            )
        if choose.random() < 0.5:
            model = choose.choice([space.sites.written, self._mended])
            free = [index for index in space.flow.literals if index not in space.periods]
            candidate = candidate.with_values(
                {index: model.values[index] for index in free if choose.random() < 0.5}
            )
        for _ in range(choose.randint(1, 3)):
            candidate = self._after_harmless_move(candidate, parent)
        return self._scored(candidate)

    def _after_harmless_move(self, candidate: Candidate, like: Scored) -> Candidate:
        """A random move that changes no more than roundings do."""
        rows = self._space.rows
        neighbours = self._space.moves.around(candidate, rows, [])
        tolerated = like.costs[:_TRIAL_ROWS] + _MARGIN * len(self._evaluator.bits)
        result = self._evaluator.run(neighbours.batch, rows[:_TRIAL_ROWS], tolerated, self._margin)
        places = np.flatnonzero(result.outcomes == Outcome.FINISHED).tolist()
        return neighbours.candidate(self._random.choice(places)) if places else candidate


def _score_of(scored: Scored) -> float:
    return scored.score


def _scores(total_costs: Array, changed_literals: Array) -> Array:
    """An exact candidate beats every other. Among exact ones, changed literals break the tie."""
    inexact = total_costs + _CHANGED_LITERAL_COST * changed_literals
    return np.where(total_costs > 0, inexact, changed_literals * 1e-6)
