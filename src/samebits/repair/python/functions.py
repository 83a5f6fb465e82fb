"""The functions of `math` and NumPy that are part of a formula, and not merely its leaves."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from samebits.repair.model.libraries import Implementation
from samebits.repair.model.trees import ANGLES, FUNCTIONS

_NUMPY_NAMES = {
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "arctan2": "atan2",
    "power": "pow",
    "deg2rad": "radians",
    "rad2deg": "degrees",
}
_ARGUMENT_COUNTS = {"atan2": (2,), "pow": (2,), "hypot": (2, 3)}
_REMEMBERED_CALLS = 4096
"""The working rows ask for the same few arguments under one candidate after another."""


def function_name(callee: object, argument_count: int) -> str | None:
    """As a tree names it."""
    if isinstance(callee, np.ufunc):
        name = _NUMPY_NAMES.get(callee.__name__, callee.__name__)
    else:
        name = next(
            (each for each in FUNCTIONS + ANGLES if vars(math).get(each, math) is callee), ""
        )
    is_known = name in FUNCTIONS + ANGLES and argument_count in _ARGUMENT_COUNTS.get(name, (1,))
    return name if is_known else None


def own_implementation(
    callee: Callable[..., float], text: str, *, is_single: bool
) -> Implementation:
    """`math` calls the C library, but for `hypot`. NumPy has code of its own."""
    if not isinstance(callee, np.ufunc) and callee is not math.hypot:
        return Implementation(text)
    kind = np.float32 if is_single else float

    @lru_cache(_REMEMBERED_CALLS)
    def compute(*values: float) -> float:
        with np.errstate(all="ignore"):
            return float(callee(*map(kind, values)))

    return Implementation(text, is_single, compute=compute)
