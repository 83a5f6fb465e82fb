"""Factorio's map generator."""

from typing import TYPE_CHECKING

from samebits.support.lazy import lazy_exports

if TYPE_CHECKING:
    from samebits.factorio.data.loader import load_data
    from samebits.factorio.exchange.strings import decode_exchange, encode_exchange
    from samebits.factorio.maps.census import Entity, find_entities
    from samebits.factorio.maps.landscape import find_cliffs
    from samebits.factorio.maps.ore import find_ore_patches
    from samebits.factorio.maps.pictures import draw_map, write_map
    from samebits.factorio.maps.spots import Spot, find_spots
    from samebits.factorio.maps.territories import Territory, find_territories
    from samebits.factorio.maps.tiles import find_tiles
    from samebits.factorio.noise import (
        basis_noise,
        multioctave_noise,
        variable_persistence_multioctave_noise,
    )
    from samebits.factorio.search.finder import search_seeds
    from samebits.factorio.surface import Highest, Surface, open_surface
    from samebits.factorio.tape.program import Program

__all__ = [
    "Entity",
    "Highest",
    "Program",
    "Spot",
    "Surface",
    "Territory",
    "basis_noise",
    "decode_exchange",
    "draw_map",
    "encode_exchange",
    "find_cliffs",
    "find_entities",
    "find_ore_patches",
    "find_spots",
    "find_territories",
    "find_tiles",
    "load_data",
    "multioctave_noise",
    "open_surface",
    "search_seeds",
    "variable_persistence_multioctave_noise",
    "write_map",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Entity": "samebits.factorio.maps.census",
        "Highest": "samebits.factorio.surface",
        "Program": "samebits.factorio.tape.program",
        "Spot": "samebits.factorio.maps.spots",
        "Surface": "samebits.factorio.surface",
        "Territory": "samebits.factorio.maps.territories",
        "basis_noise": "samebits.factorio.noise",
        "decode_exchange": "samebits.factorio.exchange.strings",
        "draw_map": "samebits.factorio.maps.pictures",
        "encode_exchange": "samebits.factorio.exchange.strings",
        "find_cliffs": "samebits.factorio.maps.landscape",
        "find_entities": "samebits.factorio.maps.census",
        "find_ore_patches": "samebits.factorio.maps.ore",
        "find_spots": "samebits.factorio.maps.spots",
        "find_territories": "samebits.factorio.maps.territories",
        "find_tiles": "samebits.factorio.maps.tiles",
        "load_data": "samebits.factorio.data.loader",
        "multioctave_noise": "samebits.factorio.noise",
        "open_surface": "samebits.factorio.surface",
        "search_seeds": "samebits.factorio.search.finder",
        "variable_persistence_multioctave_noise": "samebits.factorio.noise",
        "write_map": "samebits.factorio.maps.pictures",
    },
)
