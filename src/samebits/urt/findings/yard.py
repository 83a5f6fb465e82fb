"""A map that is one level floor, so that findings about a live game need no map from the user."""

import struct
from functools import cache

from samebits.bsp.maps import Map

_REACH, _THICKNESS, _HEIGHT = 2048, 64, 4096
_SOLID = 1
_LUMPS = 17
_ENTITIES = b"""{ "classname" "worldspawn" }
{ "classname" "info_player_deathmatch" "origin" "-512 0 32" }
{ "classname" "info_player_deathmatch" "origin" "512 0 32" }
"""


@cache
def yard() -> Map:
    """One brush, whose top is at 0. One node has it in the leaves on both of its sides."""
    planes = [
        (-1, 0, 0, _REACH),
        (1, 0, 0, _REACH),
        (0, -1, 0, _REACH),
        (0, 1, 0, _REACH),
        (0, 0, -1, _THICKNESS),
        (0, 0, 1, 0),
    ]
    bounds = -_REACH, -_REACH, -_THICKNESS, _REACH, _REACH, _HEIGHT
    lumps = {
        0: _ENTITIES,
        1: struct.pack("<64sii", b"floor", 0, _SOLID),
        2: b"".join(struct.pack("<4f", *plane) for plane in planes),
        3: struct.pack("<3i24x", len(planes) - 1, ~0, ~1),
        4: struct.pack("<40x2i", 0, 1) * 2,
        6: struct.pack("<i", 0),
        7: struct.pack("<6f4i", *bounds, 0, 0, 0, 1),
        8: struct.pack("<3i", 0, len(planes), 0),
        9: b"".join(struct.pack("<2i", number, 0) for number in range(len(planes))),
    }
    directory, body = b"", b""
    for number in range(_LUMPS):
        lump = lumps.get(number, b"")
        directory += struct.pack("<2i", 8 + 8 * _LUMPS + len(body), len(lump))
        body += lump + bytes(-len(lump) % 4)
    return Map(b"IBSP" + struct.pack("<i", 46) + directory + body, name="yard.bsp")
