"""A built-in map with something for each movement mode, and seeded runs over it.

Each station is a lane along x, with its obstacle ahead of the player. A run holds forward until it
gets there, and then presses keys at random. Its state is drawn at random too, so that the runs
together reach the rules for stamina, wounds and weapons.
"""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from samebits.bsp.blocks import Corner, Plane, SolidBox, map_of_blocks
from samebits.bsp.maps import SOLID, Map
from samebits.game.commands import FULL, Command
from samebits.urt.layouts import TRACE
from samebits.urt.movement.sequences import Sequence
from samebits.urt.movement.simulator import Simulator, prepared

Vector = tuple[float, ...]
_BODY, _OTHER_PLAYER = 0x200_0000, 5
"""The contents and the entity of the blocks that stand for other players."""
_WATER, _SLICK, _LADDER = 32, 2, 8
_LANE, _REACH = 1024, 300
"""Lanes are this far apart, and an obstacle reaches this far to each side."""
_RUNS_PER_STATION, _FRAMES, _APPROACH = 3, 44, 14
"""About 2,800 frames, which take a second or two to record and four megabytes to keep."""
_STANDING = 24.25
"""The height of the origin of a player who stands at 0."""
WEAPONS = 28
BUTTONS = (0, 0, 1, 1, 1, 2, 8, 16, 32, 64, 128, 256, 256, 0x2001)
_SPRINT = 256
_LIMPING, _WOUNDED, _VEST, _MEDKIT = 128, 256, 17, 19


def _box(
    x0: float, x1: float, z1: float, z0: float = 0, *, contents: int = SOLID, surface_flags: int = 0
) -> SolidBox:
    return SolidBox((x0, -_REACH, z0), (x1, _REACH, z1), contents, surface_flags)


def _slope(x: float, *normals: Corner) -> SolidBox:
    """What lies under planes that meet the floor at `x`."""
    units = ([part / math.hypot(*each) for part in each] for each in normals)
    return _box(x, x + 300, 400)._replace(cuts=tuple((a, b, c, a * x) for a, b, c in units))


@dataclass(frozen=True)
class _Station:
    blocks: tuple[SolidBox, ...] = ()
    state: dict[str, object] = field(default_factory=dict)
    height: float = _STANDING
    up: int = 0
    """Held during the approach."""


_FAST: dict[str, object] = {"velocity": (330, 20, 0)}
_STATIONS = {
    "open floor": _Station(),
    "sliding": _Station((_box(90, 200, 300, 56),), {"velocity": (420, 0, -150)}, 40, -FULL),
    "stairs": _Station(tuple(_box(40 + 30 * n, 400, 14 * n + 14) for n in range(6))),
    "ramp": _Station((_slope(30, (-0.4, 0.1, 1)),)),
    "steep slope": _Station((_slope(40, (-1, 0.2, 0.6)),), _FAST, 80),
    "crease": _Station((_slope(60, (-1, 1, 0.5)), _slope(60, (-1, -1, 0.4))), _FAST, 60),
    "wall": _Station((_box(30, 90, 900),), {"velocity": (300, 90, -40)}, 300),
    "ledge": _Station((_box(20, 300, 100),), {"velocity": (100, 0, 0)}, 72),
    "ladder": _Station((_box(25, 90, 110, surface_flags=_LADDER),)),
    "slick floor": _Station((_box(-200, 400, 8, surface_flags=_SLICK),), height=34),
    "shallow water": _Station(
        (_box(10, 400, 12, contents=_WATER), _box(90, 400, 50, contents=_WATER))
    ),
    "deep water": _Station(
        (_box(-300, 400, 90, contents=_WATER),), {"velocity": (0, 0, -600)}, 130
    ),
    "water's edge": _Station((_box(-300, 25, 110, contents=_WATER), _box(25, 300, 110)), height=96),
    "fall": _Station(state={"velocity": (50, 0, -560)}, height=70),
    "hard fall": _Station(state={"velocity": (0, 0, -800)}, height=90),
    "player": _Station((_box(40, 70, 69, contents=_BODY),), up=FULL),
    "stomp": _Station((_box(-60, 60, 69, contents=_BODY),), {"velocity": (0, 0, -650)}, 130),
    "stuck": _Station((_box(14.5, 60, 200),)),
    "noclip": _Station(state={"move_type": 1}),
    "spectator": _Station(state={"move_type": 2}),
    "dead": _Station(state={"move_type": 3, "health": 0, **_FAST}),
}


def course() -> Map:
    blocks = [SolidBox((-_LANE, -_LANE, -64), (_LANE, _LANE * len(_STATIONS), 0))]
    for lane, station in enumerate(_STATIONS.values()):
        blocks += (_moved(each, _LANE * lane) for each in station.blocks)
    return map_of_blocks("course.bsp", blocks, spawns=[(0, 0, _STANDING)])


def _moved(block: SolidBox, y: float) -> SolidBox:
    (x0, y0, z0), (x1, y1, z1) = block.low, block.high
    cuts: list[Plane] = [(a, b, c, distance + b * y) for a, b, c, distance in block.cuts]
    return block._replace(low=(x0, y0 + y, z0), high=(x1, y1 + y, z1), cuts=tuple(cuts))


class CourseWorld:
    """The map, with its bodies as entities of their own."""

    def __init__(self, level: Map) -> None:
        self._level = level

    def trace(self, start: Vector, mins: Vector, maxs: Vector, end: Vector, mask: int) -> bytes:
        words = self._level.trace_words(start, end, mins=mins, maxs=maxs, mask=mask)
        if words[TRACE.members["contents"].offset // words.itemsize] == _BODY:
            words[TRACE.members["entity"].offset // words.itemsize] = _OTHER_PLAYER
        return words.tobytes()

    def contents(self, point: Vector) -> int:
        return self._level.contents(point)


def course_runs(simulator: Simulator, seed: int) -> Iterator[Sequence]:
    """`simulator` is on the course."""
    generator = random.Random(seed)
    fresh = simulator.snapshot()
    for lane, (name, station) in enumerate(_STATIONS.items()):
        for number in range(_RUNS_PER_STATION):
            simulator.restore(fresh)
            origin = {"origin": (0, _LANE * lane, station.height)}
            weapon = generator.randrange(1, WEAPONS)
            simulator.set(
                {**(_state(generator, weapon) if number else {}), **origin, **station.state}
            )
            commands = _commands(generator, station, weapon if number else 1)
            yield prepared(simulator, commands, f"{name} {number + 1}").start


def _state(generator: random.Random, weapon: int) -> dict[str, object]:
    choice, rounds, clips = generator.choice, generator.choice((0, 1, 5)), generator.randrange(3)
    return {
        "stamina": choice((30_000, 30_000, 5000, 900, 0)),
        "player_flags": choice((0, 0, 0, _LIMPING, _WOUNDED)),
        "items[0]": choice((0, _VEST, _MEDKIT)),
        "weapons[0]": weapon | rounds << 8 | clips << 24,
        "weapons[1]": 1,
        "g_stamina": choice((0, 0, 0, 2)),
        "pm.fixed_step": choice((0, 0, 0, 0, 0, 1)),
        "pm.input_lock": choice((*[0] * 15, 1, 2)),
        "animations": [[{"duration": 10 * generator.randrange(9)} for _ in range(80)]] * 2,
    }


def _commands(generator: random.Random, station: _Station, weapon: int) -> Iterator[Command]:
    choice, yaw = generator.choice, generator.uniform(-8, 8)
    command = Command(milliseconds=16, forward=FULL, up=station.up, yaw=yaw, weapon=weapon)
    command = replace(command, buttons=choice((0, _SPRINT)))
    for frame in range(_FRAMES):
        if frame >= _APPROACH and generator.random() < 0.3:
            yaw += generator.gauss(0, 12)
            command = Command(
                milliseconds=choice((8, 16, 16, 33, 50, 90)),
                forward=choice((FULL, FULL, FULL, FULL, 60, 0, -FULL)),
                right=choice((0, 0, 0, FULL, -FULL)),
                up=choice((0, 0, FULL, FULL, -FULL)),
                yaw=yaw,
                pitch=choice((0, 0, generator.uniform(-110, 110))),
                buttons=choice(BUTTONS),
                weapon=choice((*[weapon] * 9, 1)),
            )
        yield command
