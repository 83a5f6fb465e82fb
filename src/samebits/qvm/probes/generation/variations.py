"""Many rows from a few witnesses, without running anything.

A tie at a comparison shows a wrong `>=` only if what follows lets it through. So each witness is
repeated with the inputs that put it on its edge held, and some of the others drawn again.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from samebits.bits import Array
from samebits.qvm.probes.generation.domains import Domain
from samebits.qvm.probes.rows import Row

_FRESH_SHARE = 0.4
"""Rows that owe nothing to the search, so that its blind spots are still sampled."""
_HELD_SHARE = 0.7
"""Most variations stay on their witness's edge. The rest explore around it."""
_REDRAW_RATES = (0.15, 0.5, 1.0)
"""A few, half or all of the other inputs change, to stay on the path or to leave it."""


def random_rows(domains: Sequence[Domain], count: int, random: np.random.Generator) -> Array:
    return np.column_stack([domain.sample(count, random) for domain in domains])


def variations(
    witnesses: Mapping[Row, int], domains: Sequence[Domain], count: int, random: np.random.Generator
) -> Array:
    """`witnesses` maps each row to a bit mask of the inputs to hold."""
    table = np.array(list(witnesses), np.uint32)
    parents = random.integers(len(table), size=count)
    rates = random.choice(_REDRAW_RATES, count)
    holds = random.random(count) < _HELD_SHARE
    rows: Array = table[parents]
    for position, domain in enumerate(domains):
        held = np.array([mask >> position & 1 for mask in witnesses.values()], bool)
        # Borrowing from other witnesses brings several thresholds together in one row.
        telling = np.unique(table[held, position]) if held.any() else table[:, position]
        borrowed = np.where(
            random.random(count) < 0.5,
            random.choice(telling, count),
            random.choice(table[:, position], count),
        )
        drawn = np.where(random.random(count) < 0.5, borrowed, domain.sample(count, random))
        redraw = (random.random(count) < rates) & ~(holds & held[parents])
        rows[redraw, position] = drawn[redraw]
    return rows


def spread(witnesses: Mapping[Row, int], domains: Sequence[Domain], count: int, seed: int) -> Array:
    """The witnesses, in at most half the rows; then variations of them, mixed with fresh rows."""
    random = np.random.default_rng([seed, 1])
    rows = random_rows(domains, count, random)
    if witnesses:
        varied = random.random(count) >= _FRESH_SHARE
        rows[varied] = variations(witnesses, domains, int(varied.sum()), random)
        kept = np.array(list(witnesses), np.uint32)[: (count + 1) // 2]
        rows[: len(kept)] = kept
    return rows
