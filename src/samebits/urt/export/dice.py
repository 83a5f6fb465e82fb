"""Short runs from random states, in a world that answers at random.

No map gives such answers, but the code cannot tell. They reach the branches that need a rare
coincidence on a map, such as three planes at once or a ladder behind a player.
"""

import math
import random
import struct
from collections.abc import Iterator
from dataclasses import replace

from samebits.decompile.layouts import Struct
from samebits.game.commands import FULL, Command
from samebits.urt.export.course import BUTTONS, WEAPONS, Vector
from samebits.urt.layouts import PLAYER_STATE, PMOVE
from samebits.urt.movement.sequences import Sequence
from samebits.urt.movement.simulator import Simulator, prepared

_RUNS, _FRAMES = 500, 3
"""With the course, these run all but a few lines of the code."""
_TRACE = struct.Struct("<2i8f4x3i")
_WATER, _BODY = 32, 0x200_0000
_WORLD, _NO_ENTITY = 1022, 1023
_OPTIONS = ("no_weapons", "input_lock", "view_lock", "stamina_frozen", "animation_set")
_KNIFE = 1
"""Without one, a change of weapon can leave the slot at -1, and the game reads before its array."""
_FLAG_CHANCE = 0.12
"""For each bit. More, and the flags that cut a step short would be set too often."""


class DiceWorld:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._is_wet = False

    def trace(self, start: Vector, mins: Vector, maxs: Vector, end: Vector, mask: int) -> bytes:
        generator, choice = self._random, self._random.choice
        if generator.random() < 0.35:
            return _TRACE.pack(0, 0, 1, *end, 0, 0, 0, 0, 0, 0, _NO_ENTITY)
        fraction = choice((0, generator.random(), generator.random()))
        reached = (a + fraction * (b - a) for a, b in zip(start, end, strict=True))
        x, y = generator.gauss(0, 1), generator.gauss(0, 1)
        z = choice((0, 0, 9, 9, generator.gauss(0, 1)))
        normal = (each / math.hypot(x, y, z) for each in (x, y, z))
        solid = [int(generator.random() < 0.04) for _ in range(2)]
        surface = choice((0, 0, 0, 0, 1, 2, 4, 8, 8, 0x30_0000, 0x2000))
        contents, entity = choice(((1, _WORLD), (1, _WORLD), (0, 70), (_BODY, 5)))
        return _TRACE.pack(*solid, fraction, *reached, *normal, 0, surface, contents, entity)

    def contents(self, point: Vector) -> int:
        """Water comes in spells, so that it is often deep."""
        self._is_wet ^= self._random.random() < (0.25 if self._is_wet else 0.1)
        return _WATER * self._is_wet | int(self._random.random() < 0.1)


def dice_runs(simulator: Simulator, seed: int) -> Iterator[Sequence]:
    generator = random.Random(seed)
    choice, fresh = generator.choice, simulator.snapshot()
    for number in range(1, _RUNS + 1):
        simulator.restore(fresh)
        weapon = generator.randrange(1, WEAPONS)
        simulator.set({"g_stamina": choice((0, 0, 2)), "g_walljumps": choice((0, 3, 3))})
        commands = [
            Command(
                milliseconds=choice((1, 8, 16, 16, 33, 70)),
                forward=choice((FULL, FULL, FULL, 60, 0, -FULL)),
                right=choice((0, 0, 0, FULL, -FULL)),
                up=choice((0, 0, FULL, -FULL)),
                yaw=generator.uniform(0, 360),
                pitch=generator.uniform(-110, 110),
                buttons=choice(BUTTONS) | choice(BUTTONS),
                weapon=choice((*[weapon] * 9, 1)),
            )
            for _ in range(_FRAMES)
        ]
        start = prepared(simulator, commands, f"dice {number}").start
        yield replace(
            start,
            ps=_changed(start.ps, PLAYER_STATE, _state(generator, weapon)),
            pm=_changed(
                start.pm, PMOVE, {name: [int(generator.random() < 0.03)] for name in _OPTIONS}
            ),
        )


def _state(generator: random.Random, weapon: int) -> dict[str, list[float]]:
    choice = generator.choice

    def flags() -> list[float]:
        return [sum(1 << bit for bit in range(16) if generator.random() < _FLAG_CHANCE)]

    reach, height = choice((0, 40, 300, 600)), generator.randrange(-100, 100)
    ammunition = choice((0, 1, 5)) << 8 | choice((0, 0, 1)) << 16 | generator.randrange(3) << 24
    return {
        "move_type": [choice((*[0] * 30, 1, 2, 3, 3, 4, 5))],
        "bob_cycle": [generator.randrange(256)],
        "move_flags": flags(),
        "player_flags": [int(flags()[0]) & choice((-1, ~0x4800, ~0x4800, ~0x4800))],
        "entity_flags": flags(),
        "move_timer": [choice((0, 0, 0, 10, 250))],
        "origin": [0.0, 0.0, height + choice((0.0, 0.0, 60.0))],
        "velocity": [generator.uniform(-reach, reach) for _ in range(3)],
        "weapon_time": [choice((0, 0, 0, 10, 400))],
        "ground_entity": [choice((_WORLD, _NO_ENTITY))],
        "legs_animation": [choice((0, 24, 25, 38, 43))],
        "movement_direction": [generator.randrange(8)],
        "wall_normal": [0.6, -0.8],
        "weapon_state": [choice((0, 0, 0, 1, 2, 3, 3))],
        "stamina": [choice((30_000, 30_000, 5000, 900, -5))],
        "spread": [choice((0, 500, 29_990))],
        "ledge_height": [height],
        "burst_left": [choice((0, 0, 0, 1, 2))],
        "weapons": [weapon | ammunition, _KNIFE],
        "items": [choice((0, 17, 19))],
    }


def _changed(content: bytes, layout: Struct, values: dict[str, list[float]]) -> bytes:
    """By offset, since the simulator sets no field whose name is a guess."""
    changed = bytearray(content)
    for name, words in values.items():
        codes = "".join("f" if isinstance(each, float) else "i" for each in words)
        struct.pack_into(f"<{codes}", changed, layout.members[name].offset, *words)
    return bytes(changed)
