"""How the error that is left behaves. This needs only a verdict, so it serves any kind of port.

The rows are first sorted into those off by no more than rounding and those off by more. For the
latter it looks for a test that picks them out, which suggests a branch, and for a product of inputs
that accounts for the error, which suggests a missing term. A missing term acts on every row, or on
every row of a branch, and is larger than the results' own steps. Nothing else is called one.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations, combinations_with_replacement

import numpy as np

from samebits.bits import Array
from samebits.bits.narrowing import widen
from samebits.compare.equality import Equality
from samebits.compare.verdict import Evidence
from samebits.repair.explanation import Trend

MOST_ROWS = 2000
"""A trend that does not show in so many is too weak to report."""
_ROUNDING_ULPS = 32
"""What the roundings of a few dozen operations can add up to."""
_STRONG_RANK_CORRELATION = 0.5
"""Rounding errors also grow a little with the inputs, but seldom this steadily."""
_UNEXPLAINED_SHARE = 0.03
"""Of the error or of the rows: what a description may leave out and still be the whole story."""
_SHARE_LEFT_TO_ROUNDING, _FEWEST_ULPS_OF_A_TERM = 0.2, 3
"""A term of a few ULPs is seen through the noise of rounding, so more of the error is left over."""
_FEWEST_ROWS = 8
"""With fewer, one of the many products of inputs would fit by chance."""
_MOST_TERMS = 3000
"""All the products of up to four of a dozen inputs."""
_MOST_OUTPUTS = 4
"""A vector's components nearly always tell the same story."""


def sampled_rows(evidence: Evidence) -> Array:
    """Evenly spread, with enough of the failing ones even if they are rare."""
    failing = np.flatnonzero(evidence.ulps)
    even = np.linspace(0, len(evidence.ulps) - 1, MOST_ROWS).astype(int)
    return np.union1d(even, failing[:: max(1, len(failing) // 100)])


def find_trends(
    evidence: Evidence, equality: Equality, branches: Mapping[str, Array] | None = None
) -> tuple[Trend, ...]:
    """`branches` says, for some of the port's own tests, on which of `sampled_rows` they held."""
    rows = sampled_rows(evidence)
    inputs = {name: widen(values[rows]) for name, values in evidence.samples.inputs.items()}
    inputs = {name: values for name, values in inputs.items() if len(np.unique(values)) > 1}
    wrong = {
        name: equality.distance(evidence.got[name][rows], expected[rows]) > 0
        for name, expected in evidence.samples.expected.items()
    }
    trends = []
    for name in [name for name in wrong if wrong[name].any()][:_MOST_OUTPUTS]:
        residual = _Residual(
            widen(evidence.got[name][rows]),
            evidence.samples.expected[name][rows],
            wrong[name],
            inputs,
        )
        lead = f"{name}: " if len(wrong) > 1 else ""
        with np.errstate(all="ignore"):
            trends += [
                Trend(kind, name, lead + text) for kind, text in residual.trends(branches or {})
            ]
    return tuple(trends)


class _Residual:
    def __init__(self, got: Array, expected: Array, wrong: Array, inputs: dict[str, Array]) -> None:
        self._got, self._wrong, self._inputs = got, wrong, inputs
        with np.errstate(all="ignore"):
            self._error = widen(expected) - got
        self._finite = np.isfinite(self._error)
        size = np.abs(widen(expected))
        typical = np.median(size[self._finite]) if self._finite.any() else 0
        # A port in binary64 of an original in binary32 is off by binary32's steps in any column.
        step = np.maximum(size, typical) * (2.0**-23 if expected.dtype.kind == "f" else 0)
        self._step = step
        self._large = wrong & self._finite & (np.abs(self._error) > _ROUNDING_ULPS * step)

    def trends(self, branches: Mapping[str, Array]) -> Iterator[tuple[str, str]]:
        wrong, large = self._wrong, self._large
        if special := int((wrong & ~self._finite).sum()):
            yield "special", f"on {special:,} rows a NaN or an infinity is involved"
        if zeros := int((wrong & (self._error == 0)).sum()):
            yield "special", f"on {zeros:,} rows only the sign of zero differs"
        numeric = wrong & self._finite & (self._error != 0)
        if not numeric.any():
            return
        if unit := self._unit(numeric):
            yield "rounding", self._unit_words(numeric, unit)
        is_rounding = large.sum() <= _UNEXPLAINED_SHARE * numeric.sum()
        faulty = numeric if is_rounding or unit else large
        side = self._side(faulty, branches)
        beyond = "" if is_rounding or unit else "beyond rounding, "
        rows = faulty if side or faulty.mean() < 0.5 else self._finite
        is_enough = rows.sum() >= _FEWEST_ROWS and not unit
        terms = list(self._terms(rows)) if is_enough and self._stands_out(rows) else []
        is_scattered = not side and not is_rounding and faulty.mean() < 0.9
        if (
            is_scattered
            and is_enough
            and not (terms and rows is not faulty)
            and any(self._terms(faulty))
        ):
            terms = [("rounding", self._scattered_words(faulty))]
        if is_rounding and not terms and not unit:
            yield (
                "rounding",
                "it is the size of rounding errors: a width, an order of operations, a last digit "
                "or a library function differs",
            )
        if side:
            yield "branch", f"it is on one side of a branch: {beyond}it appears only where {side}"
        elif faulty.mean() < _UNEXPLAINED_SHARE:
            share = f"{faulty.sum():,} of {len(faulty):,} rows examined"
            yield "rare", f"{beyond}only {share} are off, as at an edge or a tie"
        if is_enough:
            found = [*terms, *self._growth(rows)]
            yield from found
            if not (found or side or is_rounding):
                size = np.median(np.abs(self._error[rows]))
                yield "growth", f"it follows no input; its median size is {size:.3g}"

    def _unit(self, rows: Array) -> float | None:
        """The step of a grid that the results lie on, if the errors are nearly all of one step.

        Whole numbers are such a grid, and so are eighths or hundredths.
        """
        sizes, noise = np.abs(self._error[rows]), 4 * self._step
        unit = float(f"{np.median(sizes):.3g}")
        for tidier in (2.0 ** round(np.log2(unit)), float(np.median(sizes))):
            if (np.abs(sizes - unit) > noise[rows]).mean() > _UNEXPLAINED_SHARE:
                unit = tidier
        results = (self._got + self._error)[self._finite]
        off_grid = np.abs(results - np.round(results / unit) * unit) > noise[self._finite]
        is_one_step = (np.abs(sizes - unit) > noise[rows]).mean() <= _UNEXPLAINED_SHARE
        is_coarse = unit > 4 * np.median(noise[self._finite])
        return unit if is_one_step and is_coarse and not off_grid.any() else None

    def _unit_words(self, rows: Array, unit: float) -> str:
        error = self._error[rows]
        way = "higher" if (error > 0).all() else "lower" if (error < 0).all() else "either way"
        return (
            f"it is one unit ({unit:g}) {way} on {rows.sum():,} of {len(rows):,} rows examined: "
            "the result is rounded to that unit in another way, or differs a little before that"
        )

    def _scattered_words(self, rows: Array) -> str:
        return (
            f"it is a step of a regular size on {rows.sum():,} scattered rows of {len(rows):,}, as "
            "if a whole number on the way were one unit off, or a test went the other way"
        )

    def _stands_out(self, rows: Array) -> bool:
        is_beyond = np.abs(self._error[rows]) > _FEWEST_ULPS_OF_A_TERM * self._step[rows]
        return bool(is_beyond.mean() > 0.5)

    def _accounts_for(self, rows: Array, left: Array) -> bool:
        """Whether little enough of the error is `left`."""
        error = self._error[rows]
        only_rounding_is_left = (np.abs(left) <= 2 * self._step[rows]).all()
        is_small_term = only_rounding_is_left and self._stands_out(rows)
        share = _SHARE_LEFT_TO_ROUNDING if is_small_term else _UNEXPLAINED_SHARE
        return bool(
            np.linalg.norm(left) < share * np.linalg.norm(error)
            and np.median(np.abs(left)) < 0.2 * np.median(np.abs(error))
        )

    def _side(self, faulty: Array, branches: Mapping[str, Array]) -> str | None:
        """The simplest test that holds on every faulty row and on few others."""
        if faulty.sum() < 3:
            return None
        tests = dict(branches)
        for name, values in (self._inputs | {"the result": self._got}).items():
            for label, seen in ((name, values), (f"|{name}|", np.abs(values))):
                low, high = seen[faulty].min(), seen[faulty].max()
                tests |= {
                    f"{label} >= {low:.6g}": seen >= low,
                    f"{label} <= {high:.6g}": seen <= high,
                }
        for (one, ours), (other, theirs) in combinations(self._inputs.items(), 2):
            tests |= {f"{one} < {other}": ours < theirs, f"{one} > {other}": ours > theirs}
        head_start = _UNEXPLAINED_SHARE * len(faulty)  # For the port's own tests.
        sides = [
            (
                (holds & ~faulty).sum() - (head_start if words in branches else 0),
                rank,
                words,
            )
            for rank, (words, holds) in enumerate(tests.items())
            if holds[faulty].all()
            and holds.mean() < 0.9
            and faulty[holds].mean() > 0.6
            and faulty.mean() < 0.9
        ]
        # Errors that merely grow cross the threshold of rounding somewhere, which is no branch.
        outside = np.abs(self._error[self._finite & ~faulty])
        is_step = (
            not len(outside)
            or np.percentile(np.abs(self._error[faulty]), 25) > 8 * np.percentile(outside, 90)
            or not self._wrong[~faulty].any()
        )
        return min(sides)[2] if sides and is_step else None

    def _terms(self, rows: Array) -> Iterator[tuple[str, str]]:
        """One product of inputs, or the sum of two, that accounts for nearly all of it."""
        terms = {"": np.ones(int(rows.sum())), "the result": self._got[rows]}
        factors = {name: values[rows] for name, values in self._inputs.items()}
        for degree in range(1, 5):
            for names in combinations_with_replacement(factors, degree):
                if len(terms) < _MOST_TERMS:
                    terms[" * ".join(names)] = np.prod([factors[name] for name in names], 0)
            if degree == 1:
                terms |= {
                    f"{top or 1} / {name}": terms[top] / values
                    for name, values in factors.items()
                    for top in ("", *factors)
                    if top != name
                }
        terms |= {
            f"the result * {name}": self._got[rows] * values for name, values in factors.items()
        }
        labels = [
            label for label, values in terms.items() if np.isfinite(values).all() and values.any()
        ]
        table, error = np.stack([terms[label] for label in labels], 1), self._error[rows]
        chosen: list[int] = []
        basis, left = table / np.abs(table).max(0), error
        for _ in range(2 if len(error) > 4 * _FEWEST_ROWS else 1):
            lengths = np.linalg.norm(basis, axis=0)
            likeness = np.where(lengths > 1e-9, np.abs(left @ basis) / lengths, 0)
            chosen.append(int(np.argmax(likeness.astype(np.float32))))
            weights = np.linalg.lstsq(table[:, chosen], error)[0]
            left = error - table[:, chosen] @ weights
            if self._accounts_for(rows, left):
                parts = [
                    f"{weight:.4g} * {labels[term]}".removesuffix(" * ")
                    for term, weight in zip(chosen, weights, strict=True)
                ]
                text = " + ".join(parts).replace("+ -", "- ")
                is_scale = [labels[term] for term in chosen] == ["the result"]
                yield (
                    (
                        "scale",
                        f"it scales with the output, as if a factor were off: it is about {text}",
                    )
                    if is_scale
                    else ("term", f"it is about {text}, as if that term were missing")
                )
                return
            unit = basis[:, chosen[-1]] / lengths[chosen[-1]]
            basis = basis - np.outer(unit, unit @ basis)

    def _growth(self, rows: Array) -> Iterator[tuple[str, str]]:
        sizes = _ranks(np.abs(self._error[rows]))
        if sizes.std() == 0:
            return
        links = {
            name: np.corrcoef(sizes, _ranks(np.abs(values[rows])))[0, 1]
            for name, values in self._inputs.items()
        }
        for name in sorted(
            (name for name in links if abs(links[name]) > _STRONG_RANK_CORRELATION),
            key=lambda name: -abs(links[name]),
        )[:3]:
            yield (
                "growth",
                f"it {'grows' if links[name] > 0 else 'shrinks'} with |{name}| "
                f"(rank correlation {links[name]:.2f})",
            )
        if (
            link := np.corrcoef(sizes, _ranks(np.abs(self._got[rows])))[0, 1]
        ) > _STRONG_RANK_CORRELATION:
            yield "scale", f"it is larger where the output is (rank correlation {link:.2f})"


def _ranks(values: Array) -> Array:
    return np.searchsorted(np.sort(values), values).astype(float)
