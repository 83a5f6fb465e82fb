"""From an input on which the sides differ to the plainest such input, and its report."""

import math
from collections.abc import Callable, Iterator

from samebits.bits import f32
from samebits.captures.probe import Field
from samebits.ports.symbolic.trials import Failure
from samebits.proofs.claim import Claim
from samebits.proofs.evidence import Differs, Header, Trial, try_rows
from samebits.proofs.shapes import Returned
from samebits.proofs.sides import Outcome
from samebits.proofs.verdicts import Refuted, ShownValue, Values
from samebits.symbolic.semantics import same

_DIGITS_TRIED = (1, 2, 3, 4, 6)
_SIMPLIFYING_PASSES = 2
"""Rounding one input can let an earlier one be rounded too."""


def refutation(claim: Claim, found: Differs, header: Header) -> Refuted:
    trial = _simplified(claim, found.trial)
    got, expected = _both_values(claim, trial.got, trial.expected)
    differing, notes = [], list(header["notes"])
    if not isinstance(got, str) and not isinstance(expected, str):
        differing = [name for name in got if not same(got[name].number, expected[name].number)]
        if all(_same_when_narrowed(got[name], expected[name]) for name in differing):
            narrowed = ",".join(f"{name}:f32" for name in got)
            notes.append(f"They agree here in binary32. To compare so, add --outputs {narrowed}.")
    elif not trial.failures:
        notes.append("The results differ in shape. To compare only some numbers, add --outputs.")
    if not all(math.isfinite(value) for value in trial.row.values()):
        notes.append("To leave out NaNs and infinities, add --finite.")
    notes += [*claim.port.remarks(trial.row), *claim.original.remarks(trial.row)]
    header["notes"] = tuple(notes)
    return Refuted(
        **header,
        found_by=found.finder,
        inputs={
            each.name: ShownValue(trial.row[each.name], each.type) for each in claim.domain.fields
        },
        call=claim.call_text(trial.row),
        got=got,
        expected=expected,
        differing=tuple(differing),
    )


def _same_when_narrowed(a: ShownValue, b: ShownValue) -> bool:
    return a.type == b.type == "f64" and same(f32(a.number), f32(b.number))


def _both_values(claim: Claim, got: Outcome, expected: Outcome) -> tuple[Values | str, ...]:
    """Numbers by the original's names where they can be paired, and otherwise a description."""
    if isinstance(got, Failure) or isinstance(expected, Failure):
        return _values(claim, got), _values(claim, expected)
    if (positions := claim.pairing(got.shape, expected.shape)) is None:
        return tuple(f"returned {each.shape.text(iter(each.numbers))}" for each in (got, expected))
    in_order = Returned(expected.shape, tuple(got.numbers[at] for at in positions))
    return _values(claim, in_order), _values(claim, expected)


def _values(claim: Claim, outcome: Outcome) -> Values | str:
    if isinstance(outcome, Failure):
        return outcome.text
    if not outcome.numbers:
        return f"returned {outcome.shape.text(iter(()))}"
    values = {}
    for name, number in zip(outcome.shape.names(), outcome.numbers, strict=True):
        kind = claim.outputs.get(name, "number")
        while name in values:  # Both {"a": {"b": 0}} and {"a_b": 0} give the name a_b.
            name += "'"
        if isinstance(number, float):
            values[name] = ShownValue(number, "f32" if kind == "f32" else "f64")
        else:
            values[name] = ShownValue(number, "int" if kind == "number" else kind)
    return values


def _simplified(claim: Claim, trial: Trial) -> Trial:
    """A counterexample with as many round numbers as it can keep."""
    for field in claim.domain.fields * _SIMPLIFYING_PASSES:
        rows = [trial.row | {field.name: value} for value in _simpler(trial.row[field.name], field)]
        trials = try_rows(claim, list(filter(claim.domain.admits, rows)))
        trial = next((simpler for simpler in trials if simpler.differs(claim)), trial)
    return trial


def _simpler(value: float, field: Field) -> Iterator[float]:
    """Candidates, the plainest first, up to the value itself."""
    stores: dict[str, Callable[[float], float]] = {"f32": f32, "f64": float}
    candidates = [0.0, 1.0, -1.0, *(float(f"{value:.{digits}g}") for digits in _DIGITS_TRIED)]
    for candidate in map(stores.get(field.type, int), dict.fromkeys(candidates)):
        if same(candidate, value):
            return
        yield candidate
