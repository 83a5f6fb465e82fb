"""Turning a port's outputs into a verdict.

Each output is narrowed to its column's type, and its distance from the expected word is counted in
ULPs. A row's distance is that of its worst output, and only a distance of zero is a match. Of the
failing rows, the one with the roundest inputs is shown, since it is the easiest to follow by hand.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from samebits.bits import Array, format_number, format_word, to_words, type_of
from samebits.bits.narrowing import has_floats, narrow, same_values, widen
from samebits.captures.table import Columns, Samples
from samebits.compare.caveats import caveats, decimals_decide_nothing
from samebits.compare.equality import Equality, absolute_error
from samebits.compare.roles import as_kind
from samebits.compare.verdict import (
    Difference,
    Evidence,
    FailingRow,
    OutputScore,
    Status,
    Verdict,
)
from samebits.ports.port import Port, arguments_at

# The histogram's labels, and the least ULP distance under each.
_BUCKETS = {
    "0": 0,
    "1": 1,
    "2": 2,
    "3-4": 3,
    "5-16": 5,
    "17-256": 17,
    "257-64K": 257,
    ">64K": 65537,
}
_NOT_FINITE_COST = 200
"""Above the cost of any binary32, so that an ordinary failing row is shown before a NaN."""


def score(
    port: Port, samples: Samples, got: Columns, equality: Equality, carried: tuple[str, ...] = ()
) -> Verdict:
    samples = _settle_types(samples, got)
    expected = samples.expected
    ulps = {name: equality.distance(got[name], expected[name]) for name in expected}
    errors = {name: absolute_error(got[name], expected[name]) for name in expected}
    evidence = Evidence(
        samples, got, reduce(np.maximum, ulps.values()), reduce(np.maximum, errors.values())
    )
    failing = np.flatnonzero(evidence.ulps)
    status: Status = "same"
    simplest = first = None
    if failing.size:
        status = "undecided" if decimals_decide_nothing(evidence, errors) else "different"
        simplest = _failing_row(port, evidence, ulps, _simplest(samples.inputs, failing))
        first = _failing_row(port, evidence, ulps, int(failing[0])) if carried else None
    narrowed = int(np.count_nonzero(_changed_by_narrowing(samples, got) & (evidence.ulps == 0)))
    return Verdict(
        port=port.name,
        status=status,
        exact=len(samples) - failing.size,
        total=len(samples),
        worst_ulp=int(evidence.ulps.max()),
        worst_abs=float(evidence.errors.max()),
        histogram=_histogram(evidence.ulps),
        outputs=tuple(
            OutputScore(
                name,
                type_of(expected[name]),
                int(np.count_nonzero(ulps[name] == 0)),
                int(ulps[name].max()),
                float(errors[name].max()),
            )
            for name in expected
        ),
        narrowed=narrowed,
        simplest_failure=simplest,
        carried=carried,
        first_divergence=first,
        notes=(*samples.notes, *caveats(evidence, equality, narrowed, bool(carried))),
        provenance=samples.provenance,
        evidence=evidence,
    )


def _settle_types(samples: Samples, got: Columns) -> Samples:
    """Where the file stated no type, what the port returns tells integers from floats."""
    settled = {
        name: as_kind(
            samples.expected[name],
            float if has_floats(got[name]) else int,
            is_words=name in samples.hex_words,
        )
        for name in samples.untyped
    }
    return replace(samples, expected=samples.expected | settled)


def _changed_by_narrowing(samples: Samples, got: Columns) -> Array:
    changed = np.zeros(len(samples), bool)
    for name, expected in samples.expected.items():
        kept = same_values(narrow(got[name], type_of(expected)), got[name])
        changed |= ~kept & ~np.isnan(widen(got[name]))
    return changed


def _histogram(ulps: Array) -> dict[str, int]:
    starts = np.array(list(_BUCKETS.values()), np.uint64)
    counts = np.bincount(np.searchsorted(starts, ulps, side="right") - 1)
    return dict(zip(_BUCKETS, counts.tolist(), strict=False))


def _simplest(inputs: Columns, rows: Array) -> int:
    """The row whose inputs have the fewest significant bits and the mildest exponents."""
    cost = np.zeros(len(rows))
    for values in inputs.values():
        wide = widen(values[rows])
        finite = np.isfinite(wide)
        fraction, exponent = np.frexp(np.where(finite, wide, 0))
        mantissa = (np.abs(fraction) * 2.0**53).astype(np.int64)
        bits = np.where(mantissa, 53 - np.log2(np.maximum(mantissa & -mantissa, 1)), 0)
        cost += np.where(finite, bits + np.abs(exponent) + np.signbit(wide), _NOT_FINITE_COST)
    return int(rows[np.argmin(cost)])


def _failing_row(port: Port, evidence: Evidence, ulps: Mapping[str, Array], row: int) -> FailingRow:
    inputs, at = evidence.samples.inputs, slice(row, row + 1)
    differences = tuple(
        Difference(
            name,
            *_spell(narrow(evidence.got[name][at], type_of(expected))),
            *_spell(expected[at]),
            int(ulps[name][row]),
        )
        for name, expected in evidence.samples.expected.items()
        if ulps[name][row]
    )
    spelled = {name: format_number(values[row], type_of(values)) for name, values in inputs.items()}
    return FailingRow(row + 1, spelled, port.call_text(arguments_at(inputs, row)), differences)


def _spell(one: Array) -> tuple[str, str]:
    word_type = type_of(one)
    number = "nan" if np.isnan(one[0]) else format_number(one[0], word_type)
    return number, format_word(int(to_words(one)[0]), word_type)
