"""Deciding a condition over the inputs: abstract first, and bit-blast only what is left.

The solver starts with every rounding operation uninterpreted. No answer then means no answer at
all. An answer is checked by computing it for real; if it was an artefact of the abstraction, the
operations that it misjudged are made exact, those most likely to matter first, and z3 goes on.
"""

import operator
import random
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import Any

import z3

from samebits.symbolic.boundaries import blends, near_thresholds
from samebits.symbolic.build import FALSE, all_of
from samebits.symbolic.encoding import Encoding, has_no_circuit, is_abstracted
from samebits.symbolic.normal_form import Normaliser
from samebits.symbolic.paths import Row
from samebits.symbolic.semantics import compute, evaluate, same
from samebits.symbolic.terms import FLOAT_BITS, Term, subterms

NAN_REASON = "the result may depend on the sign or payload of a NaN (try --finite)"
_SIGNATURE_ROWS = 8
"""Two operations that agree on this many examples are very likely the same computation."""
_MOST_POINTS = 24
"""A function that is only learnt point by point would keep the solver going for ever."""
_LARGEST_EAGER_GROUP = 12
"""The pairs of a group grow as its square, and the rest are related when they come to matter."""


class GaveUp(Exception):
    """The reason that a question stays open."""


class NeedsRefining(GaveUp):
    """A quick search, which bit-blasts nothing, could not tell."""


class OutOfTime(GaveUp):
    def __init__(self) -> None:
        super().__init__("the solver ran out of time (--budget)")


class Solver:
    def __init__(self, variables: Iterable[Term], assumption: Term, deadline: float) -> None:
        self.normalise = Normaliser()
        self.examples: Sequence[Row] = ()
        """Inputs that meet the assumption. They guide the search and never decide it."""
        self.asked = False
        self.exact: set[Term] = set()
        """The operations that have been bit-blasted."""
        self.last_refined: list[Term] = []
        self._variables = list(variables)
        self._assumption = self.normalise(assumption)
        self._deadline = deadline
        self._encoding = Encoding()
        self._z3 = z3.SolverFor("QF_BV", ctx=self._encoding.context)
        self._z3.add(self._encoding.build(self._assumption, *self._variables)[0])
        self._related: set[frozenset[Term]] = set()
        self._random = random.Random(0)
        self._points = 0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The time that this takes is not the solver's."""
        started = time.monotonic()
        yield
        self._deadline += time.monotonic() - started

    @contextmanager
    def limited(self, seconds: float) -> Iterator[None]:
        """For questions that a proof can do without."""
        deadline = self._deadline
        self._deadline = min(deadline, time.monotonic() + seconds)
        try:
            yield
        finally:
            self._deadline = deadline

    def possible(self, condition: Term) -> bool:
        condition = self.normalise(condition)
        if condition.is_constant:
            return bool(condition.detail)
        return self._model(self._switch(*self._encoding.build(condition))) is not None

    def values(self, term: Term, condition: Term, limit: int) -> list[int] | None:
        wire, holds = self._encoding.build(self.normalise(term), self.normalise(condition))
        switch = self._switch(holds)
        found: list[int] = []
        while (model := self._model(switch)) is not None:
            if len(found) == limit:
                return None
            found.append(self._encoding.read(model, wire, "int"))
            self._z3.add(z3.Implies(switch, wire != found[-1]))
        return sorted(found)

    def find(self, condition: Term, *, refine: bool = True) -> Row | None:
        """Inputs for which the condition holds, or None if there are none."""
        goal = all_of(self.normalise(condition), self._assumption)
        if goal is FALSE:
            return None
        self.asked = True
        ordered = subterms([goal])
        switch = self._switch(*self._encoding.build(goal))
        suspects = self._pair_by_behaviour(ordered)
        self._points = 0

        def first_real(rows: Iterable[Row]) -> Row | None:
            admitted = (
                row for row in rows if all(v.range.holds(row[v.detail]) for v in self._variables)
            )
            return next((row for row in admitted if evaluate(ordered, row)[goal]), None)

        while (model := self._model(switch)) is not None:
            seen = _Model(self._encoding, model)
            answer = {variable.detail: seen.input(variable) for variable in self._variables}
            if row := first_real(blends(answer, self.examples, self._random)):
                return row
            relevant = _relevant(goal, seen)
            if self._relate(relevant, seen):
                continue
            near = near_thresholds(seen.thresholds(), answer, self.examples, self._random)
            if row := first_real(near):
                return row
            if not refine:
                raise NeedsRefining("it takes more than abstraction to tell")
            self._refine(
                [t for t in relevant if not same(seen[t], seen.true_value(t))], suspects, seen
            )
        return None

    def _switch(self, formula: Any) -> Any:
        switch = z3.FreshBool(ctx=self._encoding.context)
        self._z3.add(z3.Implies(switch, formula))
        return switch

    def _model(self, switch: Any) -> Any:
        self._z3.add(*self._encoding.facts)
        self._encoding.facts.clear()
        seconds = self._deadline - time.monotonic()
        self._z3.set("timeout", int(min(max(1, 1000 * seconds), 2**31)))
        answer = self._z3.check(switch) if seconds > 0 else z3.unknown
        if answer == z3.unknown:
            raise OutOfTime
        return self._z3.model() if answer == z3.sat else None

    def _pair_by_behaviour(self, ordered: Sequence[Term]) -> set[Term]:
        """Relate operations that act alike on the examples, and return those that have no match."""
        runs = [evaluate(ordered, row) for row in self.examples[:_SIGNATURE_ROWS]]
        groups, alike = defaultdict(list), defaultdict(list)
        for term in ordered:
            behaviour = tuple(repr(run[term]) for run in runs)
            alike[behaviour].append(term)
            if is_abstracted(term):
                groups[_function(term), behaviour].append(term)
        for group in groups.values():
            for pair in combinations(group[:_LARGEST_EAGER_GROUP], 2):
                self._state_congruence(*pair)
        return {
            group[0]
            for (_, behaviour), group in groups.items()
            if len(group) == 1 and len(alike[behaviour]) > 1
        }

    def _state_congruence(self, first: Term, second: Term) -> None:
        if (pair := frozenset((first, second))) not in self._related:
            self._related.add(pair)
            self._z3.add(self._encoding.congruence(first, second))

    def _relate(self, terms: Sequence[Term], seen: "_Model") -> bool:
        """Rule out a model in which one operation gives two results for the same operands."""
        first_use: dict[Any, Term] = {}
        stated = len(self._related)
        for term in terms:
            earlier = first_use.setdefault(seen.use(term), term)
            if not same(seen[earlier], seen[term]):
                self._state_congruence(earlier, term)
        return len(self._related) > stated

    def _refine(self, wrong: Sequence[Term], suspects: set[Term], seen: "_Model") -> None:
        if not wrong:
            raise GaveUp(NAN_REASON)
        for term in filter(has_no_circuit, wrong):
            self._z3.add(self._encoding.at_point(term, seen.operands(term), seen.true_value(term)))
        arithmetic = [term for term in wrong if not has_no_circuit(term)]
        self._points += not arithmetic
        if self._points > _MOST_POINTS:
            names = sorted({term.function_name or "a huge division" for term in wrong})
            raise GaveUp(f"it depends on values of {', '.join(names)}, which a proof does not know")
        deciding = set(subterms(seen.comparisons))
        ranks = {
            term: (term not in suspects, term not in deciding, _cost(term)) for term in arithmetic
        }
        first = min(ranks.values(), default=None)
        # Of two uses with the same operands, one will do: congruence carries it to the other.
        chosen = {seen.use(term): term for term in ranks if ranks[term] == first}
        self.last_refined = list(chosen.values() or wrong)
        for term in chosen.values():
            if term in self.exact:
                raise GaveUp(f"z3 and IEEE 754 disagree about {term.op} of {seen.operands(term)}")
            self.exact.add(term)
            self._z3.add(self._encoding.definition(term))


def _cost(term: Term) -> int:
    """Roughly, the order of an operation's size as a circuit."""
    if term.op in ("div", "sqrt", "fma"):
        return 2
    return int(term.op in ("add", "mul") and not any(arg.is_constant for arg in term.args))


def _function(term: Term) -> Any:
    return term.op, term.sort, term.detail, *(arg.sort for arg in term.args)


class _Model:
    def __init__(self, encoding: Encoding, model: Any) -> None:
        self.comparisons: list[Term] = []
        self._encoding = encoding
        self._model = model
        self._values: dict[Term, Any] = {}

    def __getitem__(self, term: Term) -> Any:
        if term not in self._values:
            self._values[term] = self._encoding.read(
                self._model, self._encoding.wires[term], term.sort
            )
        return self._values[term]

    def operands(self, term: Term) -> list[Any]:
        return [self[arg] for arg in term.args]

    def input(self, variable: Term) -> Any:
        return self._encoding.read(self._model, self._encoding.variables[variable], variable.sort)

    def use(self, term: Term) -> Any:
        """Equal for two terms that apply one operation to the same values."""
        operands = [repr(value) for value in self.operands(term)]
        if term.op in ("add", "mul", "fma"):
            operands[:2] = sorted(operands[:2])
        return _function(term), *operands

    def thresholds(self) -> list[Term]:
        """The comparisons of computed floats that matter. One that ties is listed many times."""
        computed = [
            term
            for term in self.comparisons
            if term.args[0] is not term.args[1]
            and any(arg.args and arg.sort in FLOAT_BITS for arg in term.args)
        ]
        return [term for term in computed if operator.eq(*self.operands(term))] * len(
            computed
        ) + computed

    def true_value(self, term: Term) -> Any:
        return compute(term.op, term.sort, self.operands(term), term.detail)


def _relevant(goal: Term, seen: _Model) -> list[Term]:
    """The abstracted operations on which the goal's truth in this model rests."""
    found, pending = {goal}, [goal]
    while pending:
        term = pending.pop()
        needed: Iterable[Term] = term.args
        if term.op == "ite":
            needed = (term.args[0], term.args[1 if seen[term.args[0]] else 2])
        elif term.op in ("all", "any") and seen[term] == (term.op == "any"):
            needed = [next(arg for arg in term.args if seen[arg] == seen[term])]
        elif term.op in ("eq", "lt", "le"):
            seen.comparisons.append(term)
        pending += [arg for arg in needed if arg not in found]
        found.update(needed)
    return sorted((term for term in found if is_abstracted(term)), key=lambda term: term.serial)
