"""What a bare count of matches would hide."""

from collections.abc import Iterator, Mapping

import numpy as np

from samebits.bits import Array
from samebits.captures.precision import Printing
from samebits.compare.equality import Equality
from samebits.compare.verdict import Evidence

# Inputs that were rounded in print move the output by many of its printed steps.
_STEPS_FROM_SHORT_INPUTS = 200
# Near a branch or a cancellation they move it by any amount, so a few rows may be far off.
_OUTLIER_SHARE_FROM_SHORT_INPUTS = 0.05
_ALL_DIGITS = "Print f32 with %.9g and f64 with %.17g, or write hex words."


def decimals_decide_nothing(evidence: Evidence, errors: Mapping[str, Array]) -> bool:
    """Whether brief printing alone could explain every difference."""
    samples = evidence.samples
    if not samples.short_outputs:
        return False
    steps, share = (1, 0.0)
    if samples.short_inputs:
        steps, share = _STEPS_FROM_SHORT_INPUTS, _OUTLIER_SHARE_FROM_SHORT_INPUTS
    for name, expected in samples.expected.items():
        printing = samples.short_outputs.get(name)
        allowed = steps * printing.step(expected) if printing else 0
        if np.mean(errors[name] > allowed) > share:
            return False
    return True


def caveats(evidence: Evidence, equality: Equality, narrowed: int, carried: bool) -> Iterator[str]:
    samples = evidence.samples
    failing = int(np.count_nonzero(evidence.ulps))
    if equality.ignore_zero_sign:
        yield "-0 counted as +0."
    if equality.ignore_nan_payload:
        yield "All NaNs counted as one."
    if not failing:
        if narrowed and not carried:
            yield (
                f"{narrowed:,} rows matched only after narrowing to the column's type. A port that "
                "keeps the wider value as state will drift: round it, or test with --carry."
            )
        return
    if samples.short_outputs:
        yield (
            f"The decimals of {_digits(samples.short_outputs)} are too short to fix the bits, "
            f"so a right port would differ too. {_ALL_DIGITS}"
        )
    elif samples.short_inputs:
        yield (
            f"The decimals of {_digits(samples.short_inputs)} are too short to fix the bits "
            f"if they were rounded in print. {_ALL_DIGITS}"
        )
    for option, looser, what in (
        ("--ignore-zero-sign", Equality(True, equality.ignore_nan_payload), "the sign of zero"),
        ("--ignore-nan-payload", Equality(equality.ignore_zero_sign, True), "a NaN's bits"),
    ):
        if looser != equality and (spared := failing - _failing_rows(evidence, looser)):
            yield f"{spared:,} of the failing rows differ only in {what}: see {option}."


def _failing_rows(evidence: Evidence, equality: Equality) -> int:
    expected = evidence.samples.expected
    differs = [equality.distance(evidence.got[name], expected[name]) > 0 for name in expected]
    return int(np.count_nonzero(np.any(differs, axis=0)))


def _digits(columns: Mapping[str, Printing]) -> str:
    digits = max(printing.digits for printing in columns.values())
    return f"{', '.join(columns)} (at most {digits} significant digits)"
