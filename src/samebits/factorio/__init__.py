"""Factorio's map generator."""

from typing import TYPE_CHECKING

from samebits.support.lazy import lazy_exports

if TYPE_CHECKING:
    from samebits.factorio.data.loading import load_data
    from samebits.factorio.noise import (
        basis_noise,
        multioctave_noise,
        variable_persistence_multioctave_noise,
    )
    from samebits.factorio.search.searching import search_seeds
    from samebits.factorio.surface import Highest, Surface, open_surface
    from samebits.factorio.tape.program import Program

__all__ = [
    "Highest",
    "Program",
    "Surface",
    "basis_noise",
    "load_data",
    "multioctave_noise",
    "open_surface",
    "search_seeds",
    "variable_persistence_multioctave_noise",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Highest": "samebits.factorio.surface",
        "Program": "samebits.factorio.tape.program",
        "Surface": "samebits.factorio.surface",
        "basis_noise": "samebits.factorio.noise",
        "load_data": "samebits.factorio.data.loading",
        "multioctave_noise": "samebits.factorio.noise",
        "open_surface": "samebits.factorio.surface",
        "search_seeds": "samebits.factorio.search.searching",
        "variable_persistence_multioctave_noise": "samebits.factorio.noise",
    },
)
