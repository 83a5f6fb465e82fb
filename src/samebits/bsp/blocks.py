"""A small map made of blocks, for work that should need no map from the user."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from samebits.bsp.maps import SOLID, Map

Corner = tuple[float, float, float]
Plane = tuple[float, float, float, float]
"""A unit normal, which points out of the block, and a distance."""
_LUMPS = 17
_HEADROOM = 4096
"""Above the highest block, so that a falling player is inside the world."""


class SolidBox(NamedTuple):
    low: Corner
    high: Corner
    contents: int = SOLID
    surface_flags: int = 0
    cuts: tuple[Plane, ...] = ()
    """Further sides, such as the slope of a ramp."""

    @property
    def planes(self) -> list[Plane]:
        """A brush starts with the six sides of its box, in this order."""
        (x0, y0, z0), (x1, y1, z1) = self.low, self.high
        sides: list[Plane] = [(-1, 0, 0, -x0), (1, 0, 0, x1), (0, -1, 0, -y0), (0, 1, 0, y1)]
        return [*sides, (0, 0, -1, -z0), (0, 0, 1, z1), *self.cuts]


def map_of_blocks(name: str, blocks: Sequence[SolidBox], spawns: Sequence[Corner]) -> Map:
    """Its tree is one node, on the first block's top, with every brush on both of its sides."""
    entities = ['{ "classname" "worldspawn" }']
    entities += [
        f'{{ "classname" "info_player_deathmatch" "origin" "{x} {y} {z}" }}' for x, y, z in spawns
    ]
    planes, brushes, sides = list[Plane](), b"", b""
    for number, block in enumerate(blocks):
        brushes += struct.pack("<3i", len(planes), len(block.planes), number)
        for plane in block.planes:
            sides += struct.pack("<2i", len(planes), number)
            planes.append(plane)
    low = [min(each.low[axis] for each in blocks) for axis in range(3)]
    x, y, z = (max(each.high[axis] for each in blocks) for axis in range(3))
    lumps = {
        0: "".join(f"{each}\n" for each in entities).encode(),
        1: b"".join(struct.pack("<64sii", b"block", b.surface_flags, b.contents) for b in blocks),
        2: b"".join(struct.pack("<4f", *plane) for plane in planes),
        3: struct.pack("<3i24x", planes.index((0, 0, 1, blocks[0].high[2])), ~0, ~1),
        4: struct.pack("<40x2i", 0, len(blocks)) * 2,
        6: struct.pack(f"<{len(blocks)}i", *range(len(blocks))),
        7: struct.pack("<6f4i", *low, x, y, z + _HEADROOM, 0, 0, 0, len(blocks)),
        8: brushes,
        9: sides,
    }
    directory, body = b"", b""
    for number in range(_LUMPS):
        lump = lumps.get(number, b"")
        directory += struct.pack("<2i", 8 + 8 * _LUMPS + len(body), len(lump))
        body += lump + bytes(-len(lump) % 4)
    return Map(b"IBSP" + struct.pack("<i", 46) + directory + body, name=name)
