"""`explain`: find why a port's bits differ, and repair it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from samebits.captures.probe import Probe, record
from samebits.captures.table import Columns, Samples
from samebits.compare.checker import check
from samebits.compare.equality import Equality
from samebits.compare.samples import DEFAULT_COUNT, Original, samples_for
from samebits.compare.verdict import Verdict
from samebits.ports.loading import PortLike, load_port
from samebits.ports.port import Port, PortFailure
from samebits.ports.python import PythonPort
from samebits.ports.source import PortSource, read_port
from samebits.repair.budget import Budget
from samebits.repair.explanation import Explanation
from samebits.repair.residuals import find_trends
from samebits.repair.sites.rewriting import Untraceable
from samebits.support.errors import BadInput

_ZERO_SIGN_ASSUMED = (
    "Assumed: -0 equals +0. The capture holds no -0, so it may not record the sign, and the port "
    "gives -0 on {count:,} of its rows. Check it with --ignore-zero-sign."
)
_STOPPED = {
    "budget": "The budget of {seconds:g} s ran out. A larger --budget searches further.",
    "interrupt": "Interrupted. This is the best reading so far.",
}


def explain(
    port: PortLike,
    against: Original,
    *,
    budget: float | None = None,
    exclude: Sequence[str] = (),
    ignore_zero_sign: bool = False,
    ignore_nan_payload: bool = False,
    rename: Mapping[str, str] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    count: int = DEFAULT_COUNT,
    seed: int = 0,
) -> Explanation:
    """Search the port's roundings, orders and constants for the simplest change that is exact.

    The search takes at most `budget` seconds; without one, it ends when it stalls. Functions named
    in `exclude` are left alone. The other options are those of `check`. A port that is not Python
    cannot be rewritten, so it gets only the analysis of its residual.
    """
    port, clock = load_port(port), Budget(budget)
    samples = samples_for(
        port, against, rename=rename, inputs=inputs, outputs=outputs, count=count, seed=seed
    )
    equality = Equality(ignore_zero_sign, ignore_nan_payload)
    before = check(port, samples, **vars(equality))
    if not isinstance(port, PythonPort):
        return _as_it_is(
            before, equality, "Only a Python port's source can be searched. This is its residual."
        )
    try:
        source = read_port(port.function)
    except BadInput as reason:
        return _as_it_is(before, equality, f"Nothing was searched: {reason}")
    names = [exclude] if isinstance(exclude, str) else exclude
    if before.status != "different":
        return _with_source(_as_it_is(before, equality), source, port)
    oracle = _Oracle(port, against, rename, outputs) if _can_be_asked(against, samples) else None
    explanation = _search(source, port, before, equality, names, oracle, clock)
    is_recorded = not (isinstance(against, Probe | Port) or callable(against))
    if not explanation and is_recorded and (zeros := _unrecorded_zero_signs(explanation.after)):
        lenient = replace(equality, ignore_zero_sign=True)
        before = check(port, samples, **vars(lenient))
        again = (
            _with_source(_as_it_is(before, lenient), source, port)
            if before.same
            else _search(source, port, before, lenient, names, None, clock)
        )
        return replace(again, notes=(_ZERO_SIGN_ASSUMED.format(count=zeros), *again.notes))
    return explanation


def _search(
    source: PortSource,
    port: PythonPort,
    before: Verdict,
    equality: Equality,
    exclude: Sequence[str],
    oracle: "_Oracle | None",
    budget: Budget,
) -> Explanation:
    # These load Numba, which a port that needs no search should not wait for.
    from samebits.repair.repairing import Repairer
    from samebits.repair.report.assembling import Assembler

    try:
        with budget.running(f"Explaining {port.name}"):
            repairer = Repairer(source, before, equality, exclude, oracle)
            budget.restart()
            description = repairer.run(budget)
            is_spent = budget.is_spent
            explanation = Assembler(repairer, description, before).explanation()
    except Untraceable as reason:
        note = f"Nothing was searched, since the port could not be followed: {reason}."
        return _with_source(_as_it_is(before, equality, note), source, port)
    except PortFailure as failure:
        note = f"The best reading found cannot be used: {failure.what}."
        return _with_source(_as_it_is(before, equality, note), source, port)
    if explanation or not is_spent:
        return explanation
    stopped = "interrupt" if budget.interrupted else "budget"
    note = _STOPPED[stopped].format(seconds=budget.seconds)
    return replace(explanation, stopped=stopped, notes=(note, *explanation.notes))  # type: ignore[arg-type]


def _as_it_is(verdict: Verdict, equality: Equality, note: str = "") -> Explanation:
    if verdict.status != "different":
        return Explanation(verdict.status, verdict, verdict, notes=verdict.notes, equality=equality)
    trends = find_trends(verdict.evidence, equality)
    return Explanation(
        "unexplained",
        verdict,
        verdict,
        residual=trends,
        notes=(note, *verdict.notes),
        equality=equality,
    )


def _with_source(explanation: Explanation, source: PortSource, port: PythonPort) -> Explanation:
    texts = {module: module.text for module in source.modules}
    return replace(explanation, port=port.function, texts=texts, function_name=source.global_name)


def _unrecorded_zero_signs(verdict: Verdict) -> int:
    """How many rows fail, if all do by the sign of a zero and the capture never shows that sign.

    Where most results are zero, their signs are most of the evidence, and cannot be waived.
    """
    evidence, lenient = verdict.evidence, Equality(ignore_zero_sign=True)
    for name, expected in evidence.samples.expected.items():
        shows_sign = np.signbit(expected[expected == 0]).any()
        if shows_sign or lenient.distance(evidence.got[name], expected).any():
            return 0
    zero_share = np.mean([each == 0 for each in evidence.samples.expected.values()])
    return verdict.total - verdict.exact if zero_share < 0.5 else 0


def _can_be_asked(against: Original, samples: Samples) -> bool:
    return isinstance(against, Probe) and {field.name for field in against.inputs} == set(
        samples.inputs
    )


class _Oracle:
    def __init__(
        self,
        port: Port,
        probe: Original,
        rename: Mapping[str, str] | None,
        outputs: Sequence[str] | None,
    ) -> None:
        assert isinstance(probe, Probe)
        self._port, self._probe, self._rename = port, probe, rename
        self._outputs = outputs and [spec.partition(":")[0] for spec in outputs]

    def __call__(self, inputs: Columns) -> Samples:
        return samples_for(
            self._port, record(self._probe, inputs), rename=self._rename, outputs=self._outputs
        )
