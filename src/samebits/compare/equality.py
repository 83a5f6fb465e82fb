"""What counts as the same bits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samebits.bits import Array, type_of, ulp_distance
from samebits.bits.narrowing import narrow, widen

__all__ = ["Equality", "absolute_error", "narrow"]


@dataclass(frozen=True)
class Equality:
    ignore_zero_sign: bool = False
    ignore_nan_payload: bool = False

    def distance(self, got: Array, expected: Array) -> NDArray[np.uint64]:
        """ULPs from `expected` to `got`, once narrowed to its type. Zero means the same."""
        narrowed = narrow(got, type_of(expected))
        distance = ulp_distance(self._canonical(narrowed), self._canonical(expected))
        if expected.dtype.kind != "f":
            distance[(distance == 0) & ~np.isfinite(widen(got))] = 1
        return distance

    def _canonical(self, values: Array) -> Array:
        if values.dtype.kind == "f":
            if self.ignore_zero_sign:
                values = np.where(values == 0, values.dtype.type(0), values)
            if self.ignore_nan_payload:
                values = np.where(np.isnan(values), values.dtype.type("nan"), values)
        return values


def absolute_error(got: Array, expected: Array) -> Array:
    """After narrowing. Two NaNs are 0 apart, and a NaN is infinitely far from a number."""
    if expected.dtype.kind != "f":
        # Subtracting as binary64 would lose a difference in the low bits of 64.
        return widen(ulp_distance(narrow(got, type_of(expected)), expected))
    ours, theirs = widen(narrow(got, type_of(expected))), widen(expected)
    with np.errstate(all="ignore"):
        error = np.abs(ours - theirs)
    alike = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    return np.where(alike, 0.0, np.where(np.isnan(error), np.inf, error))
