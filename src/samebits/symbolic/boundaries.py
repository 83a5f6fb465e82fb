"""Turning the solver's abstract answer into a real one by computing, where blasting is slow.

An abstract answer has the flags and the direct comparisons right, and the arithmetic wrong. A
fault such as `>` for `>=` needs a computed value to land on a threshold: bisection along one input
gets there in a few hundred steps.
"""

import random
from collections.abc import Iterator, Sequence

from samebits.symbolic.paths import Row
from samebits.symbolic.semantics import evaluate, float_word, word_float
from samebits.symbolic.terms import FLOAT_BITS, Term, subterms

_BLENDS = 12
_ENDS_TRIED = 4
_TERM_VALUES = 100_000
_MOST_BISECTIONS = 150


def blends(answer: Row, examples: Sequence[Row], generator: random.Random) -> Iterator[Row]:
    """The answer, then mixtures with ordinary inputs, since it is degenerate where it may be."""
    yield answer
    for example in generator.sample(examples, min(_BLENDS, len(examples))):
        yield {name: generator.choice((value, example[name])) for name, value in answer.items()}


def near_thresholds(
    comparisons: Sequence[Term], answer: Row, examples: Sequence[Row], generator: random.Random
) -> Iterator[Row]:
    """Inputs on either side of where one of these comparisons changes its result."""
    cones = [subterms([comparison]) for comparison in comparisons if examples]
    cones = [cone for cone in cones if any(t.op == "var" and t.sort in FLOAT_BITS for t in cone)]
    spent = 0
    for _ in range(_MOST_BISECTIONS if cones else 0):
        cone = generator.choice(cones)
        variables = [term for term in cone if term.op == "var"]
        example = generator.choice(examples)
        row = answer | {
            each.detail: example[each.detail]
            for each in variables
            if each.sort in FLOAT_BITS or generator.random() < 0.5
        }
        moved = generator.choice([each for each in variables if each.sort in FLOAT_BITS])
        ends = [generator.choice(examples)[moved.detail] for _ in range(_ENDS_TRIED)]
        for crossing in _crossing(cone, row, moved, [0.0, *ends]):
            spent += len(cone) * FLOAT_BITS[moved.sort] // 2
            yield crossing
        if spent > _TERM_VALUES:
            return


def _crossing(cone: Sequence[Term], row: Row, moved: Term, ends: Sequence[float]) -> Iterator[Row]:
    sign = 1 << FLOAT_BITS[moved.sort] - 1

    def at(rank: int) -> Row:
        return row | {moved.detail: word_float(rank if rank >= 0 else sign - rank, moved.sort)}

    def is_below(rank: int) -> bool:
        a, b = map(evaluate(cone, at(rank)).get, cone[-1].args)
        return bool(a < b)  # type: ignore[operator]

    words = (float_word(end, moved.sort) for end in ends if end == end)
    sides = {is_below(rank): rank for rank in (w if w < sign else sign - w for w in words)}
    if len(sides) == 2:
        below, above = sides[True], sides[False]
        while abs(above - below) > 1:
            middle = (above + below) // 2
            below, above = (middle, above) if is_below(middle) else (below, middle)
        yield from (at(above), at(below), at(2 * above - below))
