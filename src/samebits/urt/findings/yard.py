"""A map that is one level floor, so that findings about a live game need no map from the user."""

from functools import cache

from samebits.bsp.blocks import SolidBox, map_of_blocks
from samebits.bsp.maps import Map

_REACH, _THICKNESS = 2048, 64


@cache
def yard() -> Map:
    """One brush, whose top is at 0."""
    floor = SolidBox((-_REACH, -_REACH, -_THICKNESS), (_REACH, _REACH, 0))
    return map_of_blocks("yard.bsp", [floor], spawns=[(-512, 0, 32), (512, 0, 32)])
