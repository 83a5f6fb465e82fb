"""Run a game's original math, check a port bit for bit, repair it and prove it."""

from typing import TYPE_CHECKING

from samebits.support.errors import BadInput
from samebits.support.lazy import lazy_exports

if TYPE_CHECKING:
    from samebits.bits import f32, fma

__all__ = ["BadInput", "f32", "fma"]

__getattr__ = lazy_exports(__name__, {"f32": "samebits.bits", "fma": "samebits.bits"})
