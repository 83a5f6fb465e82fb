"""A condition's area, cut into batches of samples or into regions, nearest first."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.kernels.instructions import BLOCK, BLOCK_AREA, Op
from samebits.factorio.maps.area import Area, checked_area
from samebits.factorio.search.criteria import Condition
from samebits.factorio.tape.graph import Graph, Node
from samebits.support.errors import BadInput

# The batches are laid out before the search starts, which at these sizes takes some seconds.
MOST_SAMPLES_ACROSS = 8192
MOST_REGIONS_ACROSS = 256
# A seed is rejected only between batches, so they are short, yet hide an instruction's cost.
POINTS_PER_BATCH = 128
# A sample of a block costs about this much of one at a scattered point.
BLOCK_SAMPLE_COST = 0.25
# A bound on distances leaves room for their rounding.
_ROUNDING_ROOM = 1 - 1e-6


@dataclass(frozen=True)
class Batch:
    """The x of each sample and then the y, or for a block those of its columns and rows."""

    positions: NDArray[np.float32]
    # How many of its samples are in the area, and how near the centre one can be.
    inside: int
    nearest: float


@dataclass(frozen=True)
class SampleArea:
    """Samples are the multiples of `step` that lie less than `within` from the centre.

    Nothing exists beyond the `edges` of the map, so no sample is taken there.
    """

    condition: Condition
    edges: tuple[int, int, int, int]

    def axis(self, number: int) -> range:
        center, within, step = (
            self.condition.center[number],
            self.condition.within,
            self.condition.step,
        )
        samples = range(
            math.floor((center - within) / step), math.ceil((center + within) / step) + 1
        )
        if len(samples) > MOST_SAMPLES_ACROSS + 2:
            raise BadInput(
                f"the area is over the limit of {MOST_SAMPLES_ACROSS:,} samples across",
                hint="Raise step, or lower within.",
            )
        return range(samples.start * step, samples.stop * step, step)

    def grid(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The samples' x as a row and y as a column. The outermost lie outside the area."""
        return np.array(self.axis(0), np.float64), np.array(self.axis(1), np.float64)[:, None]

    def tiles(self) -> Area:
        """The tiles around the area, which with step 1 are those of `grid`."""
        (x, y), within = self.condition.center, self.condition.within
        left, top = math.floor(x - within), math.floor(y - within)
        return Area(left, top, math.ceil(x + within) + 1, math.ceil(y + within) + 1)

    def bounds(self) -> Area:
        """The tiles in which something of the area can stand, if they are few enough."""
        left, top, right, bottom = self.tiles()
        return checked_area((left, top, right - 1, bottom - 1))

    def reach(self, x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
        """What must be less than `within`: the distance from the centre, or its larger part."""
        dx, dy = np.abs(x - self.condition.center[0]), np.abs(y - self.condition.center[1])
        is_square = self.condition.shape == "square"
        return np.asarray(np.maximum(dx, dy) if is_square else np.sqrt(dx * dx + dy * dy))

    def nodes(self, graph: Graph) -> tuple[Node, Node]:
        """Whether a position is inside, and its distance from the centre."""
        dx, dy = abs(graph.x - self.condition.center[0]), abs(graph.y - self.condition.center[1])
        distance = graph.apply(Op.SQRT, dx * dx + dy * dy)
        reach = graph.apply(Op.MAX, dx, dy) if self.condition.shape == "square" else distance
        inside = reach < self.condition.within
        for number, coordinate in enumerate((graph.x, graph.y)):
            center, within = self.condition.center[number], self.condition.within
            low, high = self.edges[number], self.edges[number + 2]
            if center - within <= low or center + within >= high:
                inside *= (coordinate > low - 1) * (coordinate < high)
        return inside, distance

    def on_map(self, x: NDArray[np.float32], y: NDArray[np.float32]) -> NDArray[np.bool_]:
        left, top, right, bottom = self.edges
        return (left <= x) & (x < right) & (top <= y) & (y < bottom)

    def sample_count(self) -> int:
        """Those beyond the map's edge included, which is what a share is a share of."""
        x = np.array(self.axis(0), np.float32)
        return sum(int(self._reached(x, np.array([y], np.float32))[0].sum()) for y in self.axis(1))

    def _inside(
        self, x: NDArray[np.float32], y: NDArray[np.float32]
    ) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
        """As `nodes`, with the same roundings."""
        reached, distance = self._reached(x, y)
        return reached & self.on_map(x, y), distance

    def _reached(
        self, x: NDArray[np.float32], y: NDArray[np.float32]
    ) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
        center_x, center_y = np.array(self.condition.center, np.float32)
        dx, dy = np.abs(x - center_x), np.abs(y - center_y)
        distance = np.sqrt(dx * dx + dy * dy)
        reach = np.maximum(dx, dy) if self.condition.shape == "square" else distance
        return reach < np.float32(self.condition.within), distance

    def blocks(self) -> list[Batch]:
        """Aligned as `Program.grid` aligns them, so that with step 1 they are the chunks."""
        step = self.condition.step
        span = BLOCK * step
        corners = [range(a.start // span * span, a.stop, span) for a in map(self.axis, (0, 1))]
        offsets = np.arange(BLOCK) * step
        batches = []
        for top in corners[1]:
            for left in corners[0]:
                positions = np.concatenate([left + offsets, top + offsets]).astype(np.float32)
                inside, distances = self._inside(positions[:BLOCK], positions[BLOCK:, None])
                if inside.any():
                    batches.append(
                        Batch(positions, int(inside.sum()), float(distances[inside].min()))
                    )
        if not batches and not self.sample_count():
            raise BadInput("no sample lies in the area", hint="Lower step, or raise within.")
        return sorted(batches, key=lambda batch: batch.nearest)

    def points(self) -> list[Batch]:
        x, y = np.array(np.meshgrid(self.axis(0), self.axis(1)), np.float32)
        inside, distances = self._inside(x, y)
        order = np.argsort(distances[inside], kind="stable")
        x, y, distances = x[inside][order], y[inside][order], distances[inside][order]
        parts = [slice(i, i + POINTS_PER_BATCH) for i in range(0, len(x), POINTS_PER_BATCH)]
        return [
            Batch(np.concatenate([x[part], y[part]]), len(x[part]), float(distances[part].min()))
            for part in parts
        ]

    def regions(self, size: int) -> list[tuple[float, int, int]]:
        """Each region of a spot field that reaches into the area, with how near the centre."""
        within, gaps = self.condition.within, []
        if 2 * within / size > MOST_REGIONS_ACROSS:
            raise BadInput(f"the area is over the limit of {MOST_REGIONS_ACROSS} regions across")
        for center in self.condition.center:
            numbers = range(int((center - within) // size) - 1, int((center + within) // size) + 2)
            firsts = {number: number * size - size // 2 for number in numbers}
            gaps.append({n: max(a - center, center - (a + size - 1), 0) for n, a in firsts.items()})
        reach = max if self.condition.shape == "square" else math.hypot
        return [
            (math.hypot(dx, dy) * _ROUNDING_ROOM, rx, ry)
            for rx, dx in gaps[0].items()
            for ry, dy in gaps[1].items()
            if reach(dx, dy) < within
        ]


def blocks_pay(blocks: list[Batch]) -> bool:
    """Whether whole blocks cost less than the area's own samples do as points."""
    return len(blocks) * BLOCK_AREA * BLOCK_SAMPLE_COST < sum(batch.inside for batch in blocks)
