"""Estimating how often each condition holds, from seeds drawn at random."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.search.finder import Search, Variant
from samebits.factorio.search.hits import json_number
from samebits.factorio.search.seeds import Seeds, drawn_from
from samebits.support.errors import BadInput
from samebits.support.terminal import progress

# Finest at the ends, where a search's bounds lie.
_PERCENTILES = (0, 0.1, 1, 10, 50, 90, 99, 99.9, 100)
_Z_FOR_95_PERCENT = 1.96


def estimate(search: Search, seeds: Seeds, count: int) -> Iterator[dict[str, object]]:
    """One record a condition, and a last one, whose `condition` is None, for all together.

    A sweep has those for each combination of its settings, on the same seeds.
    """
    drawn = drawn_from(seeds, count)
    if not len(drawn):
        raise BadInput("there are no seeds to sample")
    for variant in search.variants:
        for record in _records(search, variant, drawn, len(seeds)):
            yield record | {"settings": variant.choices} if variant.choices else record


def _records(
    search: Search, variant: Variant, drawn: Seeds, total: int
) -> Iterator[dict[str, object]]:
    parts = []
    with progress("Sampling", len(drawn)) as advance:
        for _, found in search.scan(variant.plan.without_bounds(), drawn, 0):
            parts.append(found.values)
            advance(len(found.values))
    passes_all = np.ones(len(drawn), bool)
    for condition, values in zip(search.criteria.conditions, np.concatenate(parts).T, strict=False):
        passes = condition.admits(values)
        passes_all &= passes
        yield {"condition": condition.name, **_rate(passes), "percentiles": _percentiles(values)}
    yield {
        "condition": None,
        **_rate(passes_all),
        "expected_hits": round(passes_all.mean() * total),
    }


def _rate(passes: NDArray[np.bool_]) -> dict[str, object]:
    """With Wilson's interval, which stays useful when nothing passed."""
    passed, n, z2 = int(passes.sum()), len(passes), _Z_FOR_95_PERCENT**2
    middle = (passed + z2 / 2) / (n + z2)
    spread = math.sqrt(z2 * (passed * (n - passed) / n + z2 / 4)) / (n + z2)
    interval = [float(f"{end:.3g}") for end in (max(middle - spread, 0), min(middle + spread, 1))]
    return {"sampled": n, "passed": passed, "hit_rate": passed / n, "interval_95": interval}


def _percentiles(values: NDArray[np.float64]) -> dict[str, float | None]:
    ranked = np.sort(values).tolist()
    return {str(p): json_number(ranked[round(p / 100 * (len(ranked) - 1))]) for p in _PERCENTILES}
