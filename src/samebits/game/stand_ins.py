"""Stand-ins for the player models that Urban Terror tests bullets against, and needs to start.

They are boxes with the surface and tag names that the module looks for, in the MD3 format. Their
sizes are our own guesses, so hit locations are not the game's.
"""

import struct
from functools import cache
from itertools import product

_Range = tuple[int, int]
_Box = tuple[_Range, _Range, _Range]

_TAG_HEIGHTS = {
    "upper": {"tag_torso": 0, "tag_head": 22},
    "lower": {"tag_torso": 10},
    "head": {"tag_head": 0},
    "helmet": {"tag_head": 0},
}
_SURFACES: dict[str, dict[str, _Box]] = {
    "upper": {
        "u_torso": ((-5, 5), (-8, 8), (0, 22)),
        "g_vest": ((-6, 6), (-9, 9), (6, 20)),
        "u_arml": ((-3, 3), (9, 13), (4, 21)),
        "u_armr": ((-3, 3), (-13, -9), (4, 21)),
    },
    "lower": {
        "l_groin": ((-5, 5), (-8, 8), (2, 10)),
        "l_lthigh": ((-4, 4), (1, 8), (-9, 2)),
        "l_rthigh": ((-4, 4), (-8, -1), (-9, 2)),
        "l_lleg": ((-3, 3), (2, 8), (-21, -9)),
        "l_rleg": ((-3, 3), (-8, -2), (-21, -9)),
        "l_lfoot": ((-3, 8), (2, 8), (-24, -21)),
        "l_rfoot": ((-3, 8), (-8, -2), (-24, -21)),
    },
    "head": {"h_head": ((-4, 4), (-4, 4), (0, 10))},
    "helmet": {"g_helmet": ((-5, 5), (-5, 5), (6, 12))},
}
# Corner n is at the high end of x if bit 0 of n is set, of y if bit 1 is, and of z if bit 2 is.
_QUADS = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))
_STEPS_PER_UNIT = 64
_HEADER_BYTES = 108
_VERSION = 15


@cache
def stand_in_models() -> dict[str, bytes]:
    """By path."""
    return {
        f"models/players/{player}/{part}_3.md3": _model(part)
        for player, part in product(("athena", "orion"), _SURFACES)
    }


def _model(part: str) -> bytes:
    # One frame: its bounds, origin, radius and name.
    frame = struct.pack("<10f16s", -32, -32, -32, 32, 32, 48, 0, 0, 0, 64, b"f")
    tags = b"".join(
        struct.pack("<64s12f", name.encode(), 0, 0, height, 1, 0, 0, 0, 1, 0, 0, 0, 1)
        for name, height in _TAG_HEIGHTS[part].items()
    )
    surfaces = b"".join(_surface(name, box) for name, box in _SURFACES[part].items())
    counts = 0, 1, len(_TAG_HEIGHTS[part]), len(_SURFACES[part]), 0
    offsets = _offsets(frame, tags, surfaces)
    header = struct.pack("<4si64s9i", b"IDP3", _VERSION, b"standin", *counts, *offsets)
    return header + frame + tags + surfaces


def _surface(name: str, box: _Box) -> bytes:
    triangles = b"".join(struct.pack("<6i", a, b, c, a, c, d) for a, b, c, d in _QUADS)
    corners = b"".join(
        struct.pack("<4h", x * _STEPS_PER_UNIT, y * _STEPS_PER_UNIT, z * _STEPS_PER_UNIT, 0)
        for z, y, x in product(*box[::-1])
    )
    texture_coordinates = bytes(8 * 8)
    counts = 0, 1, 0, 8, 2 * len(_QUADS)  # Flags, frames, shaders, corners, triangles.
    offsets = _HEADER_BYTES, *_offsets(triangles, texture_coordinates, corners)
    header = struct.pack("<4s64s10i", b"IDP3", name.encode(), *counts, *offsets)
    return header + triangles + texture_coordinates + corners


def _offsets(*parts: bytes) -> list[int]:
    """Where each part starts, after a header, and then where the last one ends."""
    return [_HEADER_BYTES + sum(map(len, parts[:count])) for count in range(len(parts) + 1)]
