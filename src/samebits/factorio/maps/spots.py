"""The circles that `spot_noise` places, from which ore patches and enemy bases grow."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.kernels import instructions as layout
from samebits.factorio.kernels.candidates import draw_candidates
from samebits.factorio.kernels.driver import placed_region, prime
from samebits.factorio.kernels.instructions import Op
from samebits.factorio.kernels.lanes import LANES
from samebits.factorio.kernels.pointers import floats_at, ints_at, start_of
from samebits.factorio.language.lowering import Lowering
from samebits.factorio.language.scopes import Names
from samebits.factorio.maps.area import Area, checked_area
from samebits.factorio.surface import Surface
from samebits.factorio.tape.assembler import assemble
from samebits.factorio.tape.graph import in_order
from samebits.support.errors import BadInput
from samebits.support.kernels import kernel

# Under a second of work, and more than any area has on a stock planet.
MOST_REGIONS = 256 * 256


class Spot(NamedTuple):
    x: float
    y: float
    quantity: float
    """What the generator means to place, before noise, water and the richness slider."""
    radius: float
    source: str
    """The expression that holds its `spot_noise`, such as regular_patches."""


class SpotFinder:
    """The spots of one entity or expression, compiled once. It is for one thread at a time."""

    def __init__(self, surface: Surface, name: str) -> None:
        lowering = Lowering(Names(surface.data, surface.settings))
        is_entity = name in surface.data.placeables["entity"]
        root = lowering.lower(f"entity:{name}:probability" if is_entity else name)
        fields = [node for node in in_order([root]) if node.op is Op.SPOT_FIELD]
        if not fields:
            raise BadInput(f"{name} is not placed by spots")
        tape = assemble(fields, width=LANES)
        self._memory, self._map = tape.load(), Area(*surface.settings.map_edges)
        self._fields = [
            (tape.cells[it], it.rules, lowering.spot_names[it]) for it in fields if it.rules
        ]
        self.sources = list(dict.fromkeys(source for _, _, source in self._fields))
        self.unconfirmed = lowering.unconfirmed

    def regions_of(self, area: Area) -> list[tuple[range, range]]:
        """For each field, the rows and columns of the regions that reach into the area."""
        regions = []
        for _, rules, _ in self._fields:
            size = rules.region_size
            left, top, right, bottom = ((edge + size // 2) // size for edge in area)
            if (right - left + 1) * (bottom - top + 1) > MOST_REGIONS:
                raise BadInput(f"the area is over the limit of {MOST_REGIONS:,} spot regions")
            regions.append((range(top, bottom + 1), range(left, right + 1)))
        return regions

    def over(self, area: Area, seed: int, sources: Collection[str] = ()) -> Iterator[Spot]:
        """Those of `sources`, or else all."""
        for (cell, rules, source), regions in zip(self._fields, self.regions_of(area), strict=True):
            if sources and source not in sources:
                continue
            out = np.empty((rules.kept, layout.SPOT_SIZE), np.float32)
            for region_y, region_x in product(*regions):
                count = _copy_region(self._memory, seed, cell, region_x, region_y, out)
                for x, y, height, slope, quantity in out[:count].tolist():
                    if area.holds(x, y) and self._map.holds(x, y):
                        yield Spot(x, y, quantity, height / slope if slope else math.inf, source)


@kernel(_nrt=False, no_cfunc_wrapper=True)
def _copy_region(
    tape: NDArray[np.float32], seed: int, field: int, rx: int, ry: int, out: NDArray[np.float32]
) -> int:
    prime(start_of(tape), seed)
    header = ints_at(start_of(tape), field)
    draw_candidates(header, start_of(tape), rx, ry)
    slot = placed_region(start_of(tape), header, rx, ry)
    count: int = slot[layout.SLOT_COUNT]
    for cell in range(count * layout.SPOT_SIZE):
        start_of(out)[cell] = floats_at(slot, layout.SLOT_SPOTS)[cell]
    return count


def find_spots(surface: Surface, name: str, area: Sequence[int]) -> list[Spot]:
    """The spots whose centres are in `area` = (left, top, right, bottom), nearest (0, 0) first.

    `name` is an entity, such as "iron-ore" or "biter-spawner", or any expression.
    """
    spots = SpotFinder(surface, name).over(checked_area(area), surface.surface_seed)
    return sorted(spots, key=lambda spot: math.hypot(spot.x, spot.y))
