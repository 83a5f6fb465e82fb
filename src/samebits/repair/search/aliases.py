"""Find the literals in which the port is periodic, by shifting each and watching its results.

The shifts worth trying come from what the port takes remainders by, scaled by its own literals.
"""

import math
from collections.abc import Sequence

import numpy as np

from samebits.bits import Array
from samebits.repair.sites.trees import Reading
from samebits.repair.tape.evaluator import Evaluator

_ROWS = 24
_TELLING_ROWS = 8
_NO_PERIOD = 0.3819660112501051
"""A fraction that is far from every simple ratio."""
_TOLERANCE = 1e-6
_MOST_SCALES = 40
_MOST_RECURRENCES = 200


def find_periods(
    evaluator: Evaluator, smooth: Reading, rows: Array, literals: Sequence[int]
) -> dict[int, float]:
    """`smooth` rounds nothing to binary32, so that aliases give it the same results."""
    rows = rows[np.linspace(0, len(rows) - 1, min(_ROWS, len(rows))).astype(int)]
    values = {abs(smooth.values[literal]) for literal in literals} - {0.0, math.inf}
    moduli = {
        1.0,
        2.0,
        math.tau,
        360.0,
        *evaluator.tape.moduli,
        *(value for value in values if value > 1),
    }
    moduli = set(sorted(moduli - {0.0})[:_MOST_SCALES])
    scales = {2.0**power for power in range(-3, 17)} | {3.0, 5.0, 10.0, 100.0, 1000.0}
    scales |= {scale for value in sorted(values)[:_MOST_SCALES] for scale in (value, 1 / value)}
    shifts = sorted({_tidy(modulus * scale) for modulus in moduli for scale in scales})
    base = evaluator.outputs(smooth, rows)
    periods = {
        literal: _Shifting(evaluator, smooth, literal, rows, base).period(shifts, moduli)
        for literal in literals
    }
    return {literal: period for literal, period in periods.items() if period}


def _tidy(shift: float) -> float:
    """256 / 0.1 is 2560, whatever binary64 makes of it."""
    rounded = float(f"{shift:.10g}")
    return rounded if abs(rounded - shift) <= 4 * math.ulp(shift) else shift


class _Shifting:
    def __init__(
        self, evaluator: Evaluator, smooth: Reading, literal: int, rows: Array, base: Array
    ) -> None:
        self._evaluator, self._smooth, self._literal = evaluator, smooth, literal
        self._value = smooth.values[literal]
        usable = np.isfinite(base).all(1)
        self._rows, self._base = rows[usable], base[usable]
        self._tolerance = (
            _TOLERANCE * (np.abs(self._base) + np.abs(self._base).mean(0))
            if usable.any()
            else self._base
        )

    def period(self, shifts: list[float], moduli: set[float]) -> float | None:
        if not len(self._rows) or not math.isfinite(self._value):
            return None
        telling = ~(self._same(_NO_PERIOD) & self._same(1000 * _NO_PERIOD))
        if not telling.any():
            return None
        keep = np.flatnonzero(telling)[:_TELLING_ROWS]
        self._rows, self._base, self._tolerance = (
            self._rows[keep],
            self._base[keep],
            self._tolerance[keep],
        )
        for shift in self._recurrences(shifts):
            if self._is_period(shift):
                return shift
        if abs(self._value) < 8:
            return None
        # A loop that wraps an angle, or a hash, repeats along another path, which must be traced.
        suspects = sorted(moduli | {2.0**power for power in range(3, 17)})
        with self._evaluator.scratch():
            fitting = (shift for shift in suspects if shift <= 2 * abs(self._value))
            return next(
                (
                    shift
                    for shift in fitting
                    if self._same(shift, True, 1).all() and self._is_period(shift, True)
                ),
                None,
            )

    def _is_period(self, shift: float, tracing: bool = False) -> bool:
        recurs = all(self._same(multiple * shift, tracing).all() for multiple in (1, -1, 3))
        return recurs and not all(
            self._same(part * shift, tracing).all() for part in (_NO_PERIOD, 1 - _NO_PERIOD)
        )

    def _recurrences(self, shifts: list[float]) -> list[float]:
        """A first sieve, in one batch: the shifts that leave one row's results as they are."""
        batch = self._evaluator.batch(self._smooth, len(shifts))
        batch.values[:, self._literal] += shifts
        outputs = self._evaluator.run(batch, self._rows[:1], keep_outputs=True).outputs[:, 0]
        alike = (np.abs(outputs - self._base[0]) <= self._tolerance[0]).all(1)
        return [shifts[place] for place in np.flatnonzero(alike)[:_MOST_RECURRENCES]]

    def _same(self, shift: float, tracing: bool = False, count: int | None = None) -> Array:
        shifted = self._smooth.with_values({self._literal: self._value + shift})
        rows = self._rows[:count]
        outputs = (
            self._evaluator.outputs(shifted, rows)
            if tracing
            else self._evaluator.run(self._evaluator.batch(shifted), rows).outputs[0]
        )
        return (np.abs(outputs - self._base[:count]) <= self._tolerance[:count]).all(1)  # type: ignore[no-any-return]
