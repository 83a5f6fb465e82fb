"""From an input on which the sides differ to the plainest such input, and its report."""

import math
from collections.abc import Iterator
from typing import Any

from samebits.bits import f32
from samebits.captures.probe import Field
from samebits.ports.symbolic.trials import Failure
from samebits.proofs.claim import Claim
from samebits.proofs.evidence import Differs, Trial, try_rows
from samebits.proofs.sides import Outcome
from samebits.proofs.verdicts import Refuted, Value, Values
from samebits.symbolic.semantics import same

_DIGITS_TRIED = (1, 2, 3, 4, 6)
_SIMPLIFYING_PASSES = 2


def refutation(claim: Claim, found: Differs, header: dict[str, Any]) -> Refuted:
    trial = _simplified(claim, found.trial)
    got, expected = _values(claim, trial.got), _values(claim, trial.expected)
    differing, notes = [], list(header["notes"])
    if not isinstance(got, str) and not isinstance(expected, str):
        differing = [name for name in got if not same(got[name].number, expected[name].number)]
        if all(_same_when_narrowed(got[name], expected[name]) for name in differing):
            narrowed = ",".join(f"{name}:f32" for name in got)
            notes.append(f"They agree here in binary32. To compare so, add --outputs {narrowed}.")
    if not all(math.isfinite(value) for value in trial.row.values()):
        notes.append("To leave out NaNs and infinities, add --finite.")
    header["notes"] = tuple(notes)
    return Refuted(
        **header,
        found_by=found.finder,
        inputs={each.name: Value(trial.row[each.name], each.type) for each in claim.domain.fields},
        call=claim.call_text(trial.row),
        got=got,
        expected=expected,
        differing=tuple(differing),
    )


def _same_when_narrowed(a: Value, b: Value) -> bool:
    return a.type == b.type == "f64" and same(f32(a.number), f32(b.number))


def _values(claim: Claim, outcome: Outcome) -> Values | str:
    if isinstance(outcome, Failure):
        return outcome.text
    values = {}
    for (name, kind), number in zip(claim.outputs.items(), outcome, strict=True):
        if isinstance(number, float):
            values[name] = Value(number, "f32" if kind == "f32" else "f64")
        else:
            values[name] = Value(number, "int" if kind == "number" else kind)
    return values


def _simplified(claim: Claim, trial: Trial) -> Trial:
    """A counterexample with as many round numbers as it can keep."""
    for field in claim.domain.fields * _SIMPLIFYING_PASSES:
        for value in _simpler(trial.row[field.name], field):
            row = trial.row | {field.name: value}
            if claim.domain.admits(row) and (simpler := try_rows(claim, [row])[0]).differs:
                trial = simpler
                break
    return trial


def _simpler(value: Any, field: Field) -> Iterator[Any]:
    """Candidates, the plainest first, up to the value itself."""
    store: Any = {"f32": f32, "f64": float}.get(field.type, int)
    candidates = [0.0, 1.0, -1.0, *(float(f"{value:.{digits}g}") for digits in _DIGITS_TRIED)]
    for candidate in map(store, dict.fromkeys(candidates)):
        if same(candidate, value):
            return
        yield candidate
