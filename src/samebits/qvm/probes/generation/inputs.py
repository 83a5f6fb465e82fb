"""Any number of seeded input rows for a plan. The search behind them is kept in the disk cache."""

import json

import numpy as np

from samebits.captures.table import Columns
from samebits.qvm.probes.generation.domains import domain_of
from samebits.qvm.probes.generation.search import DEFAULT_EFFORT, search
from samebits.qvm.probes.generation.variations import spread
from samebits.qvm.probes.plans import Plan
from samebits.qvm.probes.rows import Row, to_columns
from samebits.support import cache
from samebits.support.fingerprint import source_fingerprint

_SHELF = "witnesses"


def generate(plan: Plan, count: int, *, seed: int = 0, effort: int = DEFAULT_EFFORT) -> Columns:
    domains = [domain_of(cell) for cell in plan.inputs]
    return to_columns(plan.inputs, spread(_witnesses(plan, seed, effort), domains, count, seed))


def _witnesses(plan: Plan, seed: int, effort: int) -> dict[Row, int]:
    # Nothing identifies what a supplied Python function does.
    if any(map(callable, plan.supplied.values())):
        return search(plan, seed=seed, effort=effort).witnesses()
    stated = {**vars(plan), "image": (plan.image.sha256, plan.image.module)}
    key = repr((stated, seed, effort, source_fingerprint(__name__), np.__version__))
    if (stored := cache.load(_SHELF, key)) is not None:
        return {tuple(row): mask for row, mask in json.loads(stored)}
    witnesses = search(plan, seed=seed, effort=effort).witnesses()
    cache.store(_SHELF, key, json.dumps(list(witnesses.items())).encode())
    return witnesses
