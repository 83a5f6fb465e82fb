"""Conditions compiled to the plain arrays that the native loop over seeds reads."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.kernels import seed_loop
from samebits.factorio.kernels.candidates import shelf_cells, work_cells
from samebits.factorio.kernels.instructions import BLOCK_AREA, Op
from samebits.factorio.kernels.interpreter import aligned_cells
from samebits.factorio.kernels.lanes import LANES
from samebits.factorio.kernels.seed_loop import (
    BATCH,
    LEAST,
    NO_COLUMN,
    NO_SHELF,
    PATCH,
    STAGE,
    scan,
)
from samebits.factorio.search.areas import (
    BLOCK_SAMPLE_COST,
    POINTS_PER_BATCH,
    Batch,
    SampleArea,
    blocks_pay,
)
from samebits.factorio.search.measures import Terms
from samebits.factorio.search.steps import Mask, SeedArray, Values
from samebits.factorio.settings import MapSettings
from samebits.factorio.tape.assembler import Tape, assemble
from samebits.factorio.tape.graph import Node, in_order
from samebits.support.errors import BadInput

# Rough costs in nanoseconds, for each value or each seed. They only order stages and size tasks.
_VALUE_COSTS = {Op.OCTAVE: 3.0, Op.VORONOI: 30.0, Op.SPOT_NOISE: 5.0}
_SEED_COSTS = {Op.TABLES: 500.0, Op.SPOT_FIELD: 1000.0}
_PLAIN_COST = 0.15
# 16 MiB a thread, which is some thousands of regions. Those further out draw for each seed.
_MOST_ROOM_CELLS = 1 << 22


class _BatchRow(NamedTuple):
    """A row of `BATCH`."""

    start: int
    size: int
    region_x: int
    region_y: int
    shelf: int
    least: float
    most: float


@dataclass(frozen=True)
class Stage:
    fields: dict[str, float]
    # By the field of `STAGE` that takes the address.
    tapes: dict[str, Tape]
    room_cells: int
    # Their starts count from this stage's own positions.
    batches: list[_BatchRow]
    positions: NDArray[np.float32]
    cost: float


@dataclass(frozen=True)
class NativeStep:
    """Stages that each seed goes through without a return to Python, cheapest first."""

    records: NDArray[np.void]
    batches: NDArray[np.void]
    positions: NDArray[np.float32]
    memories: Sequence[tuple[Mapping[str, Tape], int]]
    """Each stage's tapes, and the cells of its room."""
    cost: float
    is_bounded: bool

    @classmethod
    def of(cls, stages: Sequence[Stage]) -> "NativeStep":
        stages = sorted(stages, key=lambda stage: stage.cost)
        records = np.zeros(len(stages), STAGE)
        batches: list[_BatchRow] = []
        offset = 0
        for record, stage in zip(records, stages, strict=True):
            span = {"first_batch": len(batches), "last_batch": len(batches) + len(stage.batches)}
            for name, value in (stage.fields | span).items():
                record[name] = value
            shift = offset if len(stage.positions) else 0
            batches += [batch._replace(start=batch.start + shift) for batch in stage.batches]
            offset += len(stage.positions)
        return cls(
            records,
            np.array(batches, BATCH),
            np.concatenate([stage.positions for stage in stages]),
            [(stage.tapes, stage.room_cells) for stage in stages],
            sum(stage.cost for stage in stages),
            bool(records["is_bounded"].any()),
        )

    def apply(self, seeds: SeedArray, values: Values, *, in_full: bool) -> Mask:
        # The records hold only addresses, so `loaded` keeps the arrays alive.
        records, loaded = self.records.copy(), []
        for record, (tapes, room_cells) in zip(records, self.memories, strict=True):
            arrays = {name: tape.load() for name, tape in tapes.items()}
            arrays["room"] = aligned_cells(room_cells).view(np.float32)
            for name, array in arrays.items():
                record[name] = array.ctypes.data
            loaded.append(arrays)
        if in_full:
            records = records[records["column"] != NO_COLUMN]
            records["is_bounded"] = False
            records["at_least"], records["at_most"] = -math.inf, math.inf
        # A worker may receive arrays that are read-only, for which Numba would compile anew.
        batches = np.require(self.batches, requirements="W")
        positions = np.require(self.positions, requirements="W")
        passes = np.empty(len(seeds), bool)
        scan(records, batches, positions, seeds, values, passes)
        return passes


def make_stage(terms: Terms, column: int, settings: MapSettings) -> Stage:
    condition, area = terms.condition, SampleArea(terms.condition, settings.map_edges)
    stage = _over_samples(terms, area) if terms.spot_source is None else _over_spots(terms, area)
    stage.fields.update(
        reduction=terms.reduction,
        initial=terms.most if terms.reduction == LEAST else 0,
        seed_offset=settings.seed_offset,
        column=NO_COLUMN if terms.is_screen else column,
        is_bounded=condition.is_bounded,
        at_least=condition.at_least,
        at_most=condition.at_most,
        multiplier=terms.multiplier,
        joins_twins=ignores_last_bit(terms.roots),
    )
    return stage


def ignores_last_bit(roots: Sequence[Node]) -> bool:
    """Whether the seed goes only into generators, which ignore bit 0, and with no carry from it."""

    def is_blind(node: Node) -> bool:
        if any(operand.op is Op.SEED for operand in node.operands[1:]):
            return False
        if node.op is Op.TABLES and node.operands[1].op is Op.CONSTANT:
            # The word is seed0 + the octave's step + 7 * (seed1 >> 8).
            return (node.immediates[0] + (node.operands[1].immediates[0] >> 8)) % 2 == 0
        return node.op in (Op.SPOT_FIELD, Op.LAKE)

    return all(
        is_blind(node)
        for node in in_order(roots, into_spots=True)
        if any(operand.op is Op.SEED for operand in node.operands)
    )


def _portable(tape: Tape) -> Tape:
    return replace(tape, cells={})


def _over_spots(terms: Terms, area: SampleArea) -> Stage:
    tape = assemble(terms.roots, width=LANES)
    all_rules = {tape.cells[field]: field.rules for field in terms.roots if field.rules}
    regions = sorted(
        (nearest, rx, ry, cell)
        for cell, rules in all_rules.items()
        for nearest, rx, ry in area.regions(rules.region_size)
    )
    batches, room = [], max(work_cells(rules.point_count) for rules in all_rules.values())
    for nearest, rx, ry, cell in regions:
        shelf = NO_SHELF
        if room < _MOST_ROOM_CELLS:
            shelf, room = room, room + shelf_cells(all_rules[cell].kept)
        least = nearest if terms.is_distance else terms.least
        batches.append(_BatchRow(cell, 0, rx, ry, shelf, least, terms.most))
    (center_x, center_y), within = terms.condition.center, terms.condition.within
    fields = {"source": terms.spot_source or 0, "center_x": center_x, "center_y": center_y}
    fields |= {"within": within, "is_square": terms.condition.shape == "square", "divisor": 1}
    fields |= zip(("map_left", "map_top", "map_right", "map_bottom"), area.edges, strict=True)
    cost = _cost(terms.roots, 0) * len(regions)
    return Stage(fields, {"tape": _portable(tape)}, room, batches, np.empty(0, np.float32), cost)


def _over_samples(terms: Terms, area: SampleArea) -> Stage:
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
        width, work = POINTS_PER_BATCH, len(batches) * POINTS_PER_BATCH
    fields: dict[str, float] = {
        "source": seed_loop.BLOCKS if in_blocks else seed_loop.POINTS,
        "divisor": count if terms.is_mean else 1,
    }
    if terms.reduction == PATCH:
        xs, ys = area.axis(0), area.axis(1)
        fields |= {"left": xs[0], "top": ys[0], "step": xs.step, "side": max(len(xs), len(ys)) + 2}
    roots = {"tape": terms.roots} | ({"shortcut": terms.shortcut} if terms.shortcut else {})
    tapes = {name: _portable(assemble(nodes, width=width)) for name, nodes in roots.items()}
    positions = np.concatenate([np.empty(0, np.float32), *(batch.positions for batch in batches)])
    cost = _cost(roots.get("shortcut", terms.roots), work)
    # The bitmap of patches, and as many cells again for the samples that wait for a visit.
    room = 2 * int(fields.get("side", 0)) ** 2
    return Stage(fields, tapes, room, _sample_batches(terms, batches), positions, cost)


def _sample_batches(terms: Terms, batches: Sequence[Batch]) -> list[_BatchRow]:
    starts = accumulate((len(batch.positions) for batch in batches), initial=0)
    remaining = sum(batch.inside for batch in batches)
    rows = []
    for start, batch in zip(starts, batches, strict=False):
        if terms.reduction == LEAST:
            least, most = batch.nearest if terms.is_distance else terms.least, math.inf
        else:
            least, most = terms.least * remaining, terms.most * remaining
        rows.append(_BatchRow(start, len(batch.positions) // 2, 0, 0, NO_SHELF, least, most))
        remaining -= batch.inside
    return rows


def _cost(roots: Sequence[Node], samples: float) -> float:
    each_value = sum(_VALUE_COSTS.get(n.op, _PLAIN_COST) for n in in_order(roots) if n.varies)
    each_seed = sum(_SEED_COSTS.get(n.op, _PLAIN_COST) for n in in_order(roots, into_spots=True))
    return each_seed + each_value * samples
