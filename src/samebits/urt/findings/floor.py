"""The smallest world that Pmove can run in: a level floor, perhaps under water."""

from functools import partial

from samebits.qvm.machine import SuppliedCall
from samebits.urt.findings.bench import Bench
from samebits.urt.layouts import TRACE

WORLD, NO_ENTITY = 1022, 1023
_WATER = 32
_WATER_SURFACES = (-100.0, -10.0, 20.0, 100.0)
"""For each water level, a height that gives it to a player whose origin is at 0."""

_STANDING = {
    "ps.gravity": 800,
    "ps.speed": 220,
    "ps.view_height": 38,
    "ps.stamina": 30_000,
    "ps.health": 100,
    "ps.weapons[0]": 1,
    "pm.cmd.weapon": 1,
    "pm.trace_mask": 0x201_0001,
    "pm.trace": -25,
    "pm.point_contents": -26,
}


def stand_on_floor(bench: Bench, *, entity: int = WORLD, water_level: int = 0) -> None:
    """Put a healthy player on `entity`, which stops any box whose origin would go below 0."""
    bench.fresh(_STANDING | {"ps.ground_entity": entity})
    bench.machine.supply("Trace", partial(_trace, entity))
    bench.machine.supply("PointContents", partial(_contents, _WATER_SURFACES[water_level]))


def _trace(entity: int, call: SuppliedCall) -> None:
    machine, result = call.machine, call.args[0]
    start, end = (machine.read(call.args[number], count=3) for number in (1, 4))
    hits = end[2] < 0 <= start[2]
    fraction = start[2] / (start[2] - end[2]) if hits else 1.0
    reached = [a + fraction * (b - a) for a, b in zip(start, end, strict=True)]
    fields = {
        "fraction": fraction,
        "end": [*reached[:2], 0.0] if hits else end,
        "normal": [0.0, 0.0, float(hits)],
        "entity": entity if hits else NO_ENTITY,
    }
    machine.write(result, bytes(TRACE.size))
    for name, value in fields.items():
        machine.write(result + TRACE.members[name].offset, value)


def _contents(surface: float, call: SuppliedCall) -> int:
    return _WATER if call.machine.read(call.args[0], count=3)[2] < surface else 0
