"""Criteria compiled to stages that the native loop runs, cheapest first.

A plan is plain arrays. It travels to a cluster's workers, which need no game data.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.data.model import GameData
from samebits.factorio.kernels import scanning
from samebits.factorio.kernels.instructions import BLOCK_AREA, Op
from samebits.factorio.kernels.lanes import LANES
from samebits.factorio.kernels.scanning import BATCH, LEAST, PATCH, STAGE, scan
from samebits.factorio.rules import Rule
from samebits.factorio.search.areas import (
    BLOCK_SAMPLE_COST,
    POINTS_A_BATCH,
    Area,
    Batch,
    blocks_pay,
)
from samebits.factorio.search.criteria import Criteria
from samebits.factorio.search.measures import Terms, terms_of
from samebits.factorio.settings import MapSettings
from samebits.factorio.tape.assembler import Tape, assemble
from samebits.factorio.tape.graph import Node, in_order
from samebits.support.errors import BadInput
from samebits.support.fingerprint import source_fingerprint

Seeds = range | NDArray[np.uint32]

# Rough costs in nanoseconds, for each value or each seed. They only order stages and size tasks.
_VALUE_COSTS = {Op.OCTAVE: 3.0, Op.VORONOI: 30.0, Op.SPOT_NOISE: 5.0}
_SEED_COSTS = {Op.TABLES: 2500.0, Op.SPOT_FIELD: 4000.0}
_PLAIN_COST = 0.15


class Found(NamedTuple):
    """Seeds that passed: their places in the list that was scanned, and each condition's value."""

    places: NDArray[np.int64]
    values: NDArray[np.float64]


@dataclass(frozen=True)
class _Stage:
    fields: dict[str, float]
    # By the field of `STAGE` that takes the address.
    tapes: dict[str, Tape]
    # Rows of `BATCH`, whose starts count from this stage's own positions.
    batches: list[tuple[Any, ...]]
    positions: NDArray[np.float32]
    cost: float


@dataclass(frozen=True)
class Plan:
    stages: NDArray[np.void]
    batches: NDArray[np.void]
    positions: NDArray[np.float32]
    tapes: Sequence[Mapping[str, Tape]]
    columns: int
    unconfirmed: Mapping[str, Sequence[Rule]]
    # Nanoseconds a seed, if every stage ran.
    cost: float
    release: str

    def without_bounds(self) -> "Plan":
        """A plan that evaluates every condition in full, and keeps every seed."""
        kept = self.stages["column"] >= 0
        stages = self.stages[kept]
        stages["is_bounded"], stages["at_least"], stages["at_most"] = False, -math.inf, math.inf
        tapes = [tapes for tapes, keep in zip(self.tapes, kept, strict=True) if keep]
        return replace(self, stages=stages, tapes=tapes)

    def scan(self, seeds: Seeds) -> Found:
        if self.release != _release():
            raise BadInput("a worker has another release of samebits", "Install the same on each.")
        # The stages hold only addresses, so `memories` keeps the arrays alive.
        stages, memories = self.stages.copy(), []
        for stage, tapes in zip(stages, self.tapes, strict=True):
            arrays = {name: tape.load() for name, tape in tapes.items()}
            arrays["patches"] = np.zeros(2 * stage["side"] ** 2, np.float32)
            for name, array in arrays.items():
                stage[name] = array.ctypes.data
            memories.append(arrays)
        numbers = np.arange(seeds.start, seeds.stop) if isinstance(seeds, range) else seeds
        places, values = np.empty(len(seeds), np.int64), np.empty((len(seeds), self.columns))
        # A worker may receive arrays that are read-only, for which Numba would compile anew.
        batches = np.require(self.batches, requirements="W")
        positions = np.require(self.positions, requirements="W")
        found = scan(stages, batches, positions, numbers.astype(np.uint32), places, values)
        return Found(places[:found].copy(), values[:found].copy())


def _release() -> str:
    return source_fingerprint(__name__)


def make_plan(criteria: Criteria, data: GameData, resolve: Callable[[str], MapSettings]) -> Plan:
    stages, unconfirmed = [], {}
    for column, condition in enumerate(criteria.conditions):
        try:
            settings = resolve(condition.planet)
            all_terms, unconfirmed[condition.name] = terms_of(condition, data, settings)
            stages += [_stage(terms, column, settings) for terms in all_terms]
        except BadInput as error:
            raise BadInput(f"condition {condition.name}: {error.message}", error.hint) from None
    stages.sort(key=lambda stage: (not stage.fields["is_bounded"], stage.cost))
    records = np.zeros(len(stages), STAGE)
    batches: list[tuple[Any, ...]] = []
    offset = 0
    for record, stage in zip(records, stages, strict=True):
        span = {"first_batch": len(batches), "last_batch": len(batches) + len(stage.batches)}
        for name, value in (stage.fields | span).items():
            record[name] = value
        shift = offset if len(stage.positions) else 0
        batches += [(start + shift, *rest) for start, *rest in stage.batches]
        offset += len(stage.positions)
    return Plan(
        records,
        np.array(batches, BATCH),
        np.concatenate([stage.positions for stage in stages]),
        [stage.tapes for stage in stages],
        len(criteria.conditions),
        unconfirmed,
        sum(stage.cost for stage in stages),
        _release(),
    )


def _stage(terms: Terms, column: int, settings: MapSettings) -> _Stage:
    condition, area = terms.condition, Area(terms.condition, settings.map_edges)
    stage = _over_samples(terms, area) if terms.spot_source is None else _over_spots(terms, area)
    stage.fields.update(
        reduction=terms.reduction,
        initial=terms.most if terms.reduction == LEAST else 0,
        seed_offset=settings.seed_offset,
        column=-1 if terms.is_screen else column,
        is_bounded=condition.is_bounded,
        at_least=condition.at_least,
        at_most=condition.at_most,
        multiplier=terms.multiplier,
    )
    return stage


def _portable(tape: Tape) -> Tape:
    return replace(tape, cells={})


def _over_spots(terms: Terms, area: Area) -> _Stage:
    tape = assemble(terms.roots, width=LANES)
    regions = sorted(
        (nearest, rx, ry, tape.cells[field])
        for field in terms.roots
        if field.rules
        for nearest, rx, ry in area.regions(field.rules.region_size)
    )
    batches = [
        (cell, 0, rx, ry, nearest if terms.is_distance else terms.least, terms.most)
        for nearest, rx, ry, cell in regions
    ]
    (center_x, center_y), within = terms.condition.center, terms.condition.within
    fields = {"source": terms.spot_source or 0, "center_x": center_x, "center_y": center_y}
    fields |= {"within": within, "is_square": terms.condition.shape == "square", "divisor": 1}
    fields |= zip(("map_left", "map_top", "map_right", "map_bottom"), area.edges, strict=True)
    cost = _cost(terms.roots, 0) * len(regions)
    return _Stage(fields, {"tape": _portable(tape)}, batches, np.empty(0, np.float32), cost)


def _over_samples(terms: Terms, area: Area) -> _Stage:
    batches, is_statistic = area.blocks(), bool(terms.condition.expression)
    if is_statistic and not batches:
        raise BadInput("the area lies beyond the edge of the map")
    count = sum(batch.inside for batch in batches) if is_statistic else area.sample_count()
    # A penalty depends on its batch, which must then be the one that a grid has.
    has_penalty = any(node.op is Op.RANDOM_PENALTY for node in in_order(terms.roots))
    if in_blocks := has_penalty or blocks_pay(batches):
        width, work = None, len(batches) * BLOCK_AREA * BLOCK_SAMPLE_COST
    else:
        batches = area.points()
        width, work = POINTS_A_BATCH, len(batches) * POINTS_A_BATCH
    fields: dict[str, float] = {
        "source": scanning.BLOCKS if in_blocks else scanning.POINTS,
        "divisor": count if terms.is_mean else 1,
    }
    if terms.reduction == PATCH:
        xs, ys = area.axis(0), area.axis(1)
        fields |= {"left": xs[0], "top": ys[0], "step": xs.step, "side": max(len(xs), len(ys)) + 2}
    roots = {"tape": terms.roots} | ({"gate": (terms.gate,)} if terms.gate else {})
    tapes = {name: _portable(assemble(nodes, width=width)) for name, nodes in roots.items()}
    positions = np.concatenate([np.empty(0, np.float32), *(batch.positions for batch in batches)])
    cost = _cost(roots.get("gate", terms.roots), work)
    return _Stage(fields, tapes, _sample_batches(terms, batches), positions, cost)


def _sample_batches(terms: Terms, batches: Sequence[Batch]) -> list[tuple[Any, ...]]:
    starts = accumulate((len(batch.positions) for batch in batches), initial=0)
    remaining = sum(batch.inside for batch in batches)
    rows = []
    for start, batch in zip(starts, batches, strict=False):
        if terms.reduction == LEAST:
            least, most = batch.nearest if terms.is_distance else terms.least, math.inf
        else:
            least, most = terms.least * remaining, terms.most * remaining
        rows.append((start, len(batch.positions) // 2, 0, 0, least, most))
        remaining -= batch.inside
    return rows


def _cost(roots: Sequence[Node], samples: float) -> float:
    each_value = sum(_VALUE_COSTS.get(n.op, _PLAIN_COST) for n in in_order(roots) if n.varies)
    each_seed = sum(_SEED_COSTS.get(n.op, _PLAIN_COST) for n in in_order(roots, into_spots=True))
    return each_seed + each_value * samples
