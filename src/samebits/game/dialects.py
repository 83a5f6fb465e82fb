"""The little that differs between games: where health is, and what buttons and events mean.

The host itself needs none of this. It only names things in scripts and logs.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from samebits.game.commands import Buttons
from samebits.game.records import PLAYER_STATE_BYTES
from samebits.game.structures import PLAYER_STATE
from samebits.qvm.image import Image


@dataclass(frozen=True)
class Dialect:
    buttons: Buttons
    events: Mapping[int, str]
    """The playerState's events that are worth a name in a log."""
    stats: Mapping[str, int]
    """The offsets of `health` and the like in the playerState."""
    teleport_flag: int
    """The entity flag that the game flips when it moves a player at once."""
    userinfo: Mapping[str, str]

    @cached_property
    def state_dtype(self) -> np.dtype[np.void]:
        """The playerState. The game's own names share bytes with the array that holds them."""
        fields: dict[str, tuple[str, int, int]] = {}
        for index, word in enumerate(PLAYER_STATE):
            name = word.name.partition("[")[0]
            kind, offset, count = fields.get(
                name, ("<f4" if word.is_float else "<i4", 4 * index, 0)
            )
            fields[name] = kind, offset, count + 1
        fields |= {name: ("<i4", offset, 1) for name, offset in self.stats.items()}
        placed = {
            name: (kind if count == 1 else (kind, count), offset)
            for name, (kind, offset, count) in fields.items()
        }
        dtype = np.dtype((np.record, np.dtype(placed)))  # type: ignore[call-overload]
        assert dtype.itemsize == PLAYER_STATE_BYTES
        return dtype


_CONNECTION = {"ip": "localhost", "rate": "25000", "snaps": "20"}

QUAKE3 = Dialect(
    buttons={"attack": 1, "talk": 2, "use": 4, "gesture": 8, "walk": 16},
    events={11: "fall_medium", 12: "fall_far", 13: "jump_pad", 14: "jump", 23: "fire_weapon"},
    stats={"health": 184, "armor": 196},
    teleport_flag=4,
    userinfo={**_CONNECTION, "model": "sarge", "headmodel": "sarge", "handicap": "100"},
)
URBAN_TERROR = Dialect(
    buttons={"attack": 1, "talk": 2, "walk": 16, "sprint": 256},
    events={
        23: "ledge_grab",
        49: "fall_medium",
        50: "fall_far",
        86: "wall_jump",
        87: "stomp",
        99: "jump",
    },
    stats={"health": 208, "stamina": 184},
    teleport_flag=64,
    userinfo={
        **_CONNECTION,
        **dict.fromkeys(("racered", "raceblue", "racefree"), "2"),
        "gear": "GLAAAWA",
        "weapmodes": "00000110220000020002000200",
    },
)


def dialect_of(image: Image) -> Dialect:
    """Defrag and other mods are taken to be as Quake 3 is."""
    return URBAN_TERROR if b"\0q3urt4" in image.data else QUAKE3
