"""Assertions that keep a finished port finished. Each takes `check`'s keyword options too."""

from collections.abc import Callable, Mapping
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from samebits.bits import DTYPES, Array
from samebits.bits.narrowing import narrow, widen
from samebits.captures.table import Samples
from samebits.compare.checker import CheckOptions, check
from samebits.compare.equality import absolute_error
from samebits.compare.samples import Original
from samebits.compare.verdict import Verdict
from samebits.ports.loading import PortLike, load_port
from samebits.ports.port import Port, arguments_at
from samebits.ports.python import PythonPort
from samebits.ports.results import number_array
from samebits.support.errors import BadInput, suggest

Gain = str | Callable[..., float] | None


def assert_same_bits(port: PortLike, against: Original, **options: Unpack[CheckOptions]) -> Verdict:
    """Fail, with the whole verdict, unless every row matches."""
    __tracebackhide__ = True
    verdict = check(port, against, **options)
    if not verdict.same:
        raise AssertionError(str(verdict))
    return verdict


def assert_same_words(got: ArrayLike, expected: ArrayLike, *, word_type: str = "f32") -> None:
    """`assert_same_bits` for numbers or arrays that are already at hand."""
    __tracebackhide__ = True
    known = {str(name): name for name in DTYPES}
    if word_type not in known:
        raise BadInput(f"unknown type {word_type!r}", suggest(word_type, known))
    ours, theirs = _exact_array(got), _exact_array(expected)
    if ours.shape != theirs.shape or not ours.size:
        raise AssertionError(f"cannot compare shape {ours.shape} with shape {theirs.shape}")
    values = ours.ravel().tolist()

    def value(index: int) -> object:
        return values[index]

    indices = np.arange(ours.size, dtype=np.int32)
    samples = Samples({"index": indices}, {"result": narrow(theirs.ravel(), known[word_type])})
    assert_same_bits(value, samples)


def _exact_array(numbers: ArrayLike) -> Array:
    """NumPy would make the list `[1, 2**63]` binary64."""
    if isinstance(numbers, np.ndarray | np.generic):
        return np.asarray(numbers)
    members = np.array(numbers, object)
    return number_array(members.ravel().tolist()).reshape(members.shape)


def assert_within(
    port: PortLike,
    against: Original,
    *,
    absolute: float | None = None,
    relative: float | None = None,
    ulps: int | None = None,
    gain: Gain = None,
    **options: Unpack[CheckOptions],
) -> Verdict:
    """Fail unless every row keeps every bound that is given.

    `relative` is a share of each row's gain: an input's name, a function of inputs by name, or by
    default the expected value. Pair it with `assert_fails`, so that the bound cannot go vacuous.
    """
    __tracebackhide__ = True
    if absolute is None and relative is None and ulps is None:
        raise BadInput("no bound is given", hint="Pass absolute=, relative= or ulps=.")
    port = load_port(port)
    verdict = check(port, against, **options)
    if breach := _breach(port, verdict, absolute, relative, ulps, gain):
        raise AssertionError(breach)
    return verdict


def assert_fails(
    models: Mapping[str, PortLike],
    against: Original,
    *,
    absolute: float | None = None,
    relative: float | None = None,
    ulps: int | None = None,
    gain: Gain = None,
    **options: Unpack[CheckOptions],
) -> None:
    """Fail if any named wrong model passes: bit for bit, or within the bounds that are given."""
    __tracebackhide__ = True
    if not models:
        raise BadInput("no wrong model is given")
    if absolute is None and relative is None and ulps is None:
        ulps = 0
    passing = []
    for name, model in models.items():
        port = load_port(model)
        if not _breach(port, check(port, against, **options), absolute, relative, ulps, gain):
            passing.append(name)
    if passing:
        raise AssertionError(
            f"These wrong models pass, so the check cannot tell them from the original: "
            f"{', '.join(passing)}. Tighten the bound, or add rows that set them apart."
        )


def _breach(
    port: Port,
    verdict: Verdict,
    absolute: float | None,
    relative: float | None,
    ulps: int | None,
    gain: Gain,
) -> str | None:
    """The worst row that breaks a bound, in words."""
    evidence = verdict.evidence
    samples = evidence.samples
    bounds: list[tuple[str, Array, Array | float]] = []
    if ulps is not None:
        bounds.append(("ULP distance", evidence.ulps, ulps))
    if absolute is not None:
        bounds.append(("absolute error", evidence.errors, absolute))
    if relative is not None:
        gains = None if gain is None else _gains(gain, samples)
        for name, expected in samples.expected.items():
            scale = np.abs(widen(expected) if gains is None else gains)
            allowed = np.where(np.isfinite(scale), relative * scale, 0)
            bounds.append(
                (f"error in {name}", absolute_error(evidence.got[name], expected), allowed)
            )
    for what, measured, limit in bounds:
        allowed = np.broadcast_to(limit, measured.shape)
        broken = np.flatnonzero(~(measured <= allowed))
        if broken.size:
            row = int(broken[np.argmax(widen(measured[broken]) - allowed[broken])])
            return (
                f"{port.name} is outside the bound on {broken.size:,} of {len(samples):,} rows. "
                f"At row {row + 1} the {what} is {measured[row]:.4g}, above {allowed[row]:.4g}:\n"
                f"  {port.call_text(arguments_at(samples.inputs, row))}"
            )
    return None


def _gains(gain: str | Callable[..., float], samples: Samples) -> Array:
    port = None if isinstance(gain, str) else PythonPort(gain)
    names = [each.name for each in port.parameters] if port else [str(gain)]
    for name in names:
        if name not in samples.inputs:
            raise BadInput(f"the gain needs the input {name!r}", suggest(name, samples.inputs))
    if port is None:
        return widen(samples.inputs[names[0]])
    inputs = samples.inputs if port.takes_any_name or not names else None
    columns = inputs or {name: samples.inputs[name] for name in names}
    return widen(port.run(columns, {"gain": "f64"})["gain"])
