"""How far a port is from some rows, as a function of its constants, and local least squares."""

import numpy as np
from scipy.optimize import least_squares

from samebits.bits import Array
from samebits.bits.narrowing import widen
from samebits.captures.table import Samples
from samebits.compare.equality import Equality
from samebits.repair.fit.tunable import Tunable

_FAILED = 1e12
"""The residual where the port raises: worse than any real one, but still finite when squared."""
_LADDER = 10.0 ** np.arange(-8, 5)
"""The sizes of step that are tried, to find one that tells."""
_TELLING_CHANGE = 1e-4
"""A thousand times binary32's noise, so that a slope is good to three digits, and still local."""
_ROWS_TO_SIZE_STEPS = 24
"""A step needs only the right order of magnitude."""


class FitProblem:
    def __init__(
        self, port: Tunable, samples: Samples, equality: Equality, scales: Array | None = None
    ) -> None:
        self.port, self.samples, self._equality = port, samples, equality
        self._steps: dict[tuple[str, ...], Array] = {}
        self.expected = np.stack([widen(values) for values in samples.expected.values()], 1)
        sizes = np.abs(np.nan_to_num(self.expected, posinf=0, neginf=0))
        typical = np.array(
            [np.median(column[column > 0]) if column.any() else 1.0 for column in sizes.T]
        )
        self._scales = sizes + typical if scales is None else scales

    def __len__(self) -> int:
        return len(self.samples)

    def take(self, rows: Array | slice) -> "FitProblem":
        return FitProblem(self.port, self.samples.take(rows), self._equality, self._scales[rows])

    def aiming_at(self, point: Array) -> "FitProblem":
        """The same rows, expecting what the port gives at this point."""
        other = self.take(slice(None))
        other.expected = self.port.outputs(point[None], self.samples)[0]
        return other

    @property
    def rounding_misfit(self) -> float:
        """About what one rounding of the outputs leaves. No estimate is better than that."""
        is_single = any(each.dtype == np.float32 for each in self.samples.expected.values())
        return 2.0**-26 if is_single else 2.0**-54

    def scaled_expectation(self) -> Array:
        return np.nan_to_num(self.expected / self._scales, posinf=0, neginf=0)  # type: ignore[no-any-return]

    def residuals(self, points: Array) -> Array:
        """By point, row and output, as a share of the expected value's size."""
        with np.errstate(all="ignore"):
            residuals = (self.port.outputs(points, self.samples) - self.expected) / self._scales
        bounded = np.clip(np.nan_to_num(residuals, nan=_FAILED), -_FAILED, _FAILED)
        return np.where(np.isfinite(self.expected), bounded, 0)

    def misfits(self, points: Array) -> Array:
        return rms(self.residuals(points))

    def misfit(self, point: Array) -> float:
        return float(self.misfits(point[None])[0])

    def ulps(self, points: Array) -> Array:
        """By point and row, the worst distance over the outputs."""
        outputs = self.port.outputs(points, self.samples)
        distances = [
            self._equality.distance(outputs[:, :, place].ravel(), np.tile(expected, len(points)))
            for place, expected in enumerate(self.samples.expected.values())
        ]
        return np.max(distances, 0).reshape(len(points), -1)  # type: ignore[no-any-return]

    def exact_at(self, points: Array) -> list[bool]:
        return [not distances.any() for distances in self.ulps(points)]

    def steps(self, point: Array) -> Array:
        """For each constant, a small change that still shows above rounding, or 0 if none does."""
        region = tuple(f"{value:.3g}" for value in point)
        if region not in self._steps:
            rows = np.linspace(0, len(self) - 1, min(len(self), _ROWS_TO_SIZE_STEPS)).astype(int)
            few = self.take(rows)
            self._steps[region] = np.array(
                [few._step(point, place) or self._step(point, place) for place in range(len(point))]
            )
        return self._steps[region]

    def _step(self, point: Array, place: int) -> float:
        ladder = _LADDER * (min(abs(point[place]), 1) or 1) if abs(point[place]) > 1e-4 else _LADDER
        ladder = ladder[ladder > abs(point[place]) * 2.0**-20]
        changes = self.aiming_at(point).misfits(along(point, place, ladder))
        telling = (
            ladder[(changes >= _TELLING_CHANGE) | (changes == changes.max())]
            if changes.any()
            else [0]
        )
        return float(telling[0])

    def slopes(self, point: Array, steps: Array, places: list[int]) -> Array:
        offsets = np.eye(len(point))[places] * steps
        residuals = self.residuals(np.vstack([point + offsets, point - offsets])).reshape(
            2, len(places), -1
        )
        return ((residuals[0] - residuals[1]) / (2 * steps[places, None])).T  # type: ignore[no-any-return]

    def refined(self, point: Array, free: list[int], *, rounds: int = 40) -> Array:
        """The nearest least-squares minimum, moving only the constants in `free`."""
        steps = self.steps(point)
        free = [place for place in free if steps[place]]
        if not free:
            return point

        def moved(offsets: Array) -> Array:
            other = point.copy()
            other[free] += offsets * steps[free] * 1e3
            return other

        with np.errstate(all="ignore"):
            found = least_squares(
                lambda offsets: self.residuals(moved(offsets)[None]).ravel(),
                np.zeros(len(free)),
                lambda offsets: self.slopes(moved(offsets), steps, free) * steps[free] * 1e3,
                xtol=1e-15, ftol=1e-6, gtol=None, max_nfev=rounds,
            )  # fmt: skip
        return moved(found.x)


def rms(residuals: Array) -> Array:
    return np.sqrt(np.mean(np.square(residuals), axis=(-2, -1)))  # type: ignore[no-any-return]


def along(point: Array, place: int, offsets: Array) -> Array:
    """Copies of a point, with one constant moved by each offset."""
    points = np.tile(point, (len(offsets), 1))
    points[:, place] += offsets
    return points
