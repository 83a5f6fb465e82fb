"""Rows on which a port raises an arithmetic error. C would carry on, with a NaN or an infinity."""

from typing import NamedTuple

import numpy as np

from samebits.bits import Array, type_of
from samebits.captures.table import Samples, take_rows
from samebits.ports.port import Port, PortFailure
from samebits.repair.explanation import Trend

_ROWS_AT_ONCE = 256
"""A run stops at its first failure, and the next copies what is left of its rows."""


class RaisingRows(NamedTuple):
    mask: Array
    first: PortFailure

    def trend(self, samples: Samples) -> Trend:
        count = int(self.mask.sum())
        special = np.any([~np.isfinite(each[self.mask]) for each in samples.expected.values()], 0)
        text = f"on {count:,} rows the port raises and the original carries on"
        if special.any():
            text += (
                f", and on {special.sum():,} of them it gives a NaN or an infinity. So do NumPy's "
                "scalars, with which the port could compute that operation"
            )
        return Trend(
            "special", next(iter(samples.expected)), f"{text}. The first is {self.first.message}"
        )


def find_raising_rows(port: Port, samples: Samples, first: PortFailure) -> RaisingRows:
    """Any other failure is raised again, and so is one that is the rule and not the exception."""
    types = {name: type_of(values) for name, values in samples.expected.items()}
    mask, start = np.zeros(len(samples), bool), first.row
    failure: PortFailure | None = first
    while failure or start < len(samples):
        if failure:
            if not _is_arithmetic(failure):
                raise first
            mask[start], start, failure = True, start + 1, None
            continue
        try:
            port.run(take_rows(samples.inputs, slice(start, start + _ROWS_AT_ONCE)), types)
            start += _ROWS_AT_ONCE
        except PortFailure as found:
            start, failure = start + found.row, found
    if mask.mean() > 0.5:
        raise first
    return RaisingRows(mask, first)


def _is_arithmetic(failure: BaseException | None) -> bool:
    """`math` raises ValueError outside a function's domain."""
    while isinstance(failure, PortFailure):
        failure = failure.__cause__
    return isinstance(failure, ArithmeticError | ValueError)
