"""Noticing decimals that were printed too briefly to fix the bits, as by `%g` or a spreadsheet.

The most digits and decimal places in a column show the format that printed it, and so the gap
between printable numbers. If that gap is often wider than one ULP, several words share a decimal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import numpy as np

from samebits.bits import Array
from samebits.bits.spelling import decimal_digits

_CELLS_EXAMINED = 2000
"""A column is printed in one way throughout, so a sample shows it."""
# Fewer digits than this look like values that someone chose, such as 0.1 or 320.
_DIGITS_THAT_LOOK_ROUNDED = 4
# Shortest round-trip printing leaves a few values coarser than their ULP, but never many.
_COARSE_SHARE = 0.3


@dataclass(frozen=True)
class Printing:
    """The most significant digits, and the most decimal places, that a column shows."""

    digits: int
    places: int

    def step(self, values: Array) -> Array:
        """The gap between neighbouring printed numbers at each value."""
        with np.errstate(all="ignore"):
            leading = np.floor(np.log10(np.abs(values.astype(np.float64))))
            steps: Array = 10.0 ** np.maximum(leading + 1 - self.digits, -self.places)
        return steps


def short_printing(cells: Sequence[str], values: Array) -> Printing | None:
    """How a float column was printed, if that was too coarse to tell neighbouring words apart."""
    stride = max(1, len(cells) // _CELLS_EXAMINED)
    shown: list[tuple[Decimal, float]] = []
    for cell, value in zip(cells[::stride], values[::stride].tolist(), strict=True):
        try:
            shown.append((Decimal(decimal_digits(cell)), value))
        except (ValueError, InvalidOperation):
            continue  # Hex words, NaN and the infinities say all there is to say.
    inexact = np.array([value for text, value in shown if text != Decimal(value)], values.dtype)
    if not inexact.size:
        return None
    printing = Printing(
        digits=max(len(text.as_tuple().digits) for text, _ in shown),
        places=min(400, max(-int(text.as_tuple().exponent) for text, _ in shown)),
    )
    with np.errstate(all="ignore"):
        coarse = printing.step(inexact) > np.spacing(np.abs(inexact))
    looks_rounded = printing.digits >= _DIGITS_THAT_LOOK_ROUNDED
    return printing if looks_rounded and coarse.sum() > _COARSE_SHARE * len(shown) else None
