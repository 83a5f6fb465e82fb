"""`explain`: find why a port's bits differ, and repair it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from samebits.captures.probe import Probe, record
from samebits.captures.table import Columns, Samples, take_rows
from samebits.compare.checker import check
from samebits.compare.equality import Equality
from samebits.compare.samples import (
    DEFAULT_COUNT,
    Original,
    Skip,
    as_probe,
    require_original,
    samples_for,
)
from samebits.compare.verdict import Verdict
from samebits.ports.languages.source_port import SourcePort
from samebits.ports.loading import PortLike, load_port
from samebits.ports.port import Port, PortFailure
from samebits.ports.python import PythonPort
from samebits.ports.source import read_port
from samebits.ports.typed import TypedPort
from samebits.repair.budget import Budget, OutOfTime
from samebits.repair.explanation import Explanation, with_stop_noted
from samebits.repair.model.libraries import Implementation, library_implementations
from samebits.repair.model.platforms import ANY_PLATFORM, Platform, platform_named
from samebits.repair.python.reloader import stop_if_loading
from samebits.repair.python.revision import PythonRevision
from samebits.repair.python.subject import PythonSubject
from samebits.repair.raising_rows import RaisingRows, find_raising_rows
from samebits.repair.report.assembler import Assembler, unwritable_note
from samebits.repair.report.hints import shortened_inputs
from samebits.repair.residuals import find_trends
from samebits.repair.search.refinement import Distance, Oracle, Refiner
from samebits.repair.search.row_split import RowSplit
from samebits.repair.subject import Subject
from samebits.repair.tape.recorder import Untraceable, Unwritable
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

_ZERO_SIGN_ASSUMED = (
    "Assumed: -0 equals +0. The capture holds no -0, so it may not record the sign, and the port "
    "gives -0 on {count:,} of its rows. Check it with --ignore-zero-sign."
)
_PLATFORMS = {"amd64": "sse", "i386": "x87", "arm64": "arm64", "ppc": "powerpc"}
_PLATFORMS |= {"mips": "mips", "mipsel": "mips"}
"""By the processor of an original that is machine code."""
_SURVEYED_ROWS = 3000
"""Enough to meet a branch that one row in a thousand takes."""
_COST_OF_CONFIRMING = 8
"""In runs of the port as written: the answer is run twice, and is slower for its roundings."""


def explain(
    port: PortLike,
    against: Original | None = None,
    *,
    log: StrPath | None = None,
    key: str | Sequence[str] = (),
    skip: Skip = (),
    budget: float | None = None,
    exclude: Sequence[str] = (),
    libm: Sequence[StrPath] = (),
    platform: str | None = None,
    ignore_zero_sign: bool = False,
    ignore_nan_payload: bool = False,
    rename: Mapping[str, str] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    count: int = DEFAULT_COUNT,
    seed: int = 0,
) -> Explanation:
    """Search the port's roundings, orders and constants for the simplest change that is exact.

    It takes at most a few seconds more than `budget`; without one, it ends when it stalls.
    Functions named in `exclude` are left alone. `libm` names shared libraries whose `sin`, `powf`
    and so on the original may call. `platform`, such as "x87", says what the original runs on.
    The other options are those of `check`. A port that has no source, such as a command, gets only
    the analysis of its residual.
    """
    stop_if_loading()
    clock, port = Budget(budget), load_port(port)
    if log is not None and against is None:
        from samebits.compare.replay import Replay

        replay = Replay(port, log, key, skip, rename, inputs, outputs)
        port, against = replay.port, replay.samples
    else:
        against = require_original(against, log, key, skip)
    processor = against.provenance().get("processor") if isinstance(against, Port) else None
    libraries = library_implementations(libm)
    home = platform_named(platform or _PLATFORMS.get(str(processor)))
    samples = samples_for(
        port, against, rename=rename, inputs=inputs, outputs=outputs, count=count, seed=seed
    )
    equality = Equality(ignore_zero_sign, ignore_nan_payload)
    if isinstance(against, TypedPort) and not isinstance(against, SourcePort):
        live: Original = as_probe(against, inputs=inputs or (), outputs=outputs or ())
    else:
        live = against
    view = None
    if isinstance(against, Probe | TypedPort):
        from samebits.repair.insides import InsideView

        view = InsideView(against, rename or {}, inputs or (), outputs or (), seed)
    search = partial(
        _explain_port,
        equality=equality,
        oracle=_oracle(port, live, samples, rename, outputs),
        is_recorded=not (isinstance(against, Probe | Port) or callable(against)),
        clock=clock,
        exclude=[exclude] if isinstance(exclude, str) else exclude,
        libraries=libraries,
        home=home,
    )
    try:
        with clock.reserving(_COST_OF_CONFIRMING):
            before = check(port, samples, **vars(equality))
    except PortFailure as failure:
        from samebits.repair.languages.overflows import with_wrapping

        judge = partial(check, against=samples, **vars(equality))
        if wrapping := with_wrapping(port, samples, failure, judge):
            return wrapping.added_to(search(wrapping.port, wrapping.verdict))
        raising = find_raising_rows(port, samples, failure)
        rest = check(port, samples.take(~raising.mask), **vars(equality))
        return _with_raising_rows(search(port, rest), raising, samples)
    explanation = search(port, before, distance=view.distance(before) if view else None)
    if explanation.status == "unexplained" and not explanation.stopped:
        # Such an input accounts for the error, so what else it seems to follow is by chance.
        shortened = tuple(shortened_inputs(port, before, equality))
        explanation = replace(explanation, residual=shortened or explanation.residual)
    return view.with_parting(explanation, port) if view and not explanation.stopped else explanation


def _with_raising_rows(rest: Explanation, raising: RaisingRows, samples: Samples) -> Explanation:
    """`rest` explains the other rows. Its repair counts only if it mends these too."""
    if rest.repaired and rest.revision:
        with suppress(PortFailure):
            after = check(rest.revision.load_as_written(), samples, **vars(rest.equality))
            if after.same:
                note = f"As written, the port raises on {raising.mask.sum():,} rows."
                return replace(rest, after=after, notes=(note, *rest.notes))
    notes = (
        ("The other rows can be repaired, once these no longer raise.",) if rest.repaired else ()
    )
    return Explanation(
        "unexplained",
        rest.before,
        rest.before,
        residual=(raising.trend(samples), *rest.residual),
        notes=notes,
        equality=rest.equality,
        raising=int(raising.mask.sum()),
    )


def _explain_port(
    port: Port,
    before: Verdict,
    *,
    equality: Equality,
    oracle: Oracle | None,
    is_recorded: bool,
    clock: Budget,
    exclude: Sequence[str],
    libraries: Sequence[Implementation],
    home: Platform,
    distance: Distance | None = None,
) -> Explanation:
    def attempt(before: Verdict, equality: Equality, oracle: Oracle | None) -> Explanation:
        def search(open_subject: Callable[[Columns], Subject]) -> Explanation:
            return search_subject(open_subject, before, equality, oracle, clock, home, distance)

        if isinstance(port, SourcePort):
            from samebits.repair.languages.attempts import explain_source

            return explain_source(port, search, exclude, libraries, clock)
        if not isinstance(port, PythonPort):
            note = "This port has no source that could be searched. This is its residual."
            return _as_it_is(before, equality, note)
        try:
            source = read_port(port.function)
        except BadInput as reason:
            return _as_it_is(before, equality, f"Nothing was searched: {reason}")
        explanation = search(lambda rows: PythonSubject(source, exclude, rows, clock, libraries))
        if explanation.revision is None:
            unchanged = PythonRevision.unchanged(source)
            explanation = replace(explanation, port=port.function, revision=unchanged)
        return replace(explanation, function_name=None if source.driver else source.global_name)

    explanation = attempt(before, equality, oracle)
    is_unexplained = explanation.status == "unexplained" and explanation.revision is not None
    if is_unexplained and is_recorded and (zeros := _unrecorded_zero_signs(explanation.after)):
        lenient = replace(equality, ignore_zero_sign=True)
        again = attempt(check(port, before.evidence.samples, **vars(lenient)), lenient, None)
        return replace(again, notes=(_ZERO_SIGN_ASSUMED.format(count=zeros), *again.notes))
    return explanation


def search_subject(
    open_subject: Callable[[Columns], Subject],
    before: Verdict,
    equality: Equality,
    oracle: Oracle | None,
    budget: Budget,
    platform: Platform = ANY_PLATFORM,
    distance: Distance | None = None,
) -> Explanation:
    """`open_subject` is given rows on which it may run the port, to learn about it."""
    if before.status != "different":
        return _as_it_is(before, equality)
    samples, split = before.evidence.samples, RowSplit(before.evidence.ulps > 0)
    surveyed = np.concatenate([split.working, split.order[:_SURVEYED_ROWS]])
    answer = None
    try:
        with budget.running(f"Explaining {before.port}"):
            subject = open_subject(take_rows(samples.inputs, surveyed))
            refiner = Refiner(subject, samples, split, equality, budget, oracle, platform)
            answer = refiner.run(distance)
            try:
                explanation = Assembler(refiner, answer, before).explanation()
            except Unwritable as lack:
                explanation = _as_it_is(before, equality, unwritable_note(refiner, answer, lack))
    except OutOfTime:
        explanation = _as_it_is(before, equality, "Nothing was searched in that time.")
    except (Untraceable, PortFailure) as failure:
        reason = failure.what if isinstance(failure, PortFailure) else failure.message
        note = f"Nothing was searched, since the port could not be followed: {reason}."
        if answer is not None:
            note = f"The best candidate found cannot be used: {reason}."
        explanation = _as_it_is(before, equality, note)
    return with_stop_noted(explanation, budget)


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


def _oracle(
    port: Port,
    against: Original,
    samples: Samples,
    rename: Mapping[str, str] | None,
    outputs: Sequence[str] | None,
) -> Oracle | None:
    """A way to run the original on more rows, if it is live and takes the port's own inputs."""
    if not isinstance(against, Probe):
        return None
    if {field.name for field in against.inputs} != set(samples.inputs):
        return None
    names = outputs and [spec.partition(":")[0] for spec in outputs]
    return lambda inputs: samples_for(port, record(against, inputs), rename=rename, outputs=names)
