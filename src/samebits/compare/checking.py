"""Checking a port against an original."""

from collections.abc import Mapping, Sequence
from typing import Any

from samebits.bits import type_of
from samebits.captures.table import Columns, Samples, join_rows, take_rows
from samebits.compare.carrying import run_carried
from samebits.compare.equality import Equality
from samebits.compare.sampling import DEFAULT_COUNT, Original, samples_for
from samebits.compare.scoring import score
from samebits.compare.verdict import Verdict
from samebits.ports.loading import PortLike, load_port
from samebits.ports.port import Port, PortFailure
from samebits.support.terminal import progress

_ROWS_PER_STEP = 100_000


def check(
    port: PortLike,
    against: Original,
    *,
    ignore_zero_sign: bool = False,
    ignore_nan_payload: bool = False,
    carry: bool = False,
    rename: Mapping[str, str] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    count: int = DEFAULT_COUNT,
    seed: int = 0,
    constants: Mapping[str, Any] | None = None,
) -> Verdict:
    """Run `port` on each row, narrow its results to the columns' types, and compare the words.

    `against` is a capture, a capture's path, a bound probe or a function. A live original runs on
    `count` rows generated from `seed`. `constants` are passed to the port on every row. With
    `carry`, the port's outputs become its inputs on the next row.
    """
    port = load_port(port)
    samples = samples_for(
        port,
        against,
        rename=rename,
        inputs=inputs,
        outputs=outputs,
        count=count,
        seed=seed,
        constants=constants or (),
    )
    equality = Equality(ignore_zero_sign, ignore_nan_payload)
    if carry:
        fed, got, carried = run_carried(port, samples, constants)
        return score(port, fed, got, equality, carried)
    return score(port, samples, _run(port, samples, constants), equality)


def _run(port: Port, samples: Samples, constants: Mapping[str, Any] | None) -> Columns:
    types = {name: type_of(values) for name, values in samples.expected.items()}
    if len(samples) <= _ROWS_PER_STEP:
        return port.run(samples.inputs, types, constants)
    parts = []
    with progress(f"Running {port.name}", len(samples)) as advance:
        for start in range(0, len(samples), _ROWS_PER_STEP):
            rows = take_rows(samples.inputs, slice(start, start + _ROWS_PER_STEP))
            try:
                parts.append(port.run(rows, types, constants))
            except PortFailure as failure:
                raise PortFailure(start + failure.row, failure.what, failure.hint) from failure
            advance(min(_ROWS_PER_STEP, len(samples) - start))
    return join_rows(parts)
