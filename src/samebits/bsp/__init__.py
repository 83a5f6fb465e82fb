"""Quake 3 maps and collision, with the same bits as ioquake3."""

from typing import TYPE_CHECKING

from samebits.support.lazy import lazy_exports

if TYPE_CHECKING:
    from samebits.bsp.entities import SpawnPoint
    from samebits.bsp.maps import Map, Trace, load_map

__all__ = ["Map", "SpawnPoint", "Trace", "load_map"]

__getattr__ = lazy_exports(
    __name__,
    {
        "SpawnPoint": "samebits.bsp.entities",
        **dict.fromkeys(["Map", "Trace", "load_map"], "samebits.bsp.maps"),
    },
)
