"""Checking a port against an original."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from samebits.bits import type_of
from samebits.captures.names import find_name
from samebits.captures.table import Columns, Samples, join_rows, take_rows
from samebits.compare.carry import run_carried
from samebits.compare.equality import Equality
from samebits.compare.samples import (
    DEFAULT_COUNT,
    ColumnOptions,
    Original,
    Skip,
    require_original,
    samples_for,
)
from samebits.compare.scores import score
from samebits.compare.verdict import Verdict
from samebits.ports.loading import PortLike, load_port
from samebits.ports.port import Port, rows_from
from samebits.support.errors import BadInput
from samebits.support.files import StrPath
from samebits.support.terminal import progress

_ROWS_PER_STEP = 100_000


class CheckOptions(ColumnOptions, total=False):
    """`check`'s keyword options, for the functions that pass them on."""

    ignore_zero_sign: bool
    ignore_nan_payload: bool
    carry: bool
    constants: Mapping[str, object] | None


def check(
    port: PortLike,
    against: Original | None = None,
    *,
    log: StrPath | None = None,
    key: str | Sequence[str] = (),
    skip: Skip = (),
    ignore_zero_sign: bool = False,
    ignore_nan_payload: bool = False,
    carry: bool = False,
    rename: Mapping[str, str] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    count: int = DEFAULT_COUNT,
    seed: int = 0,
    constants: Mapping[str, object] | None = None,
) -> Verdict:
    """Run `port` on each row, narrow its results to the columns' types, and compare the words.

    `against` is a capture, a capture's path, a bound probe or a function. A live original runs on
    `count` rows generated from `seed`. `constants` are passed to the port on every row. With
    `carry`, the port's outputs become its inputs on the next row.

    With a `log` in place of `against`, the port is a step function, and the rows are the log's
    frames but for those in `skip`. `key` names its frame and entity fields.
    """
    port = load_port(port)
    equality = Equality(ignore_zero_sign, ignore_nan_payload)
    if log is not None and against is None:
        from samebits.compare.replay import Replay

        if carry:
            raise BadInput("--carry is for a capture. With --log, a free run is always reported")
        replay = Replay(port, log, key, skip, rename, inputs, outputs, constants)
        verdict = check(replay.port, replay.samples, constants=constants, **vars(equality))
        return replay.verdict(verdict, equality)
    against = require_original(against, log, key, skip)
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
    port.spare_outputs = frozenset()
    carried: tuple[str, ...] = ()
    if carry:
        samples, got, carried = run_carried(port, samples, constants)
    else:
        got = _run(port, samples, constants)
    if assumed := [f"Assumed of the port: {each}." for each in port.assumptions()]:
        samples = replace(samples, notes=(*samples.notes, *assumed))
    return score(port, _account_for_spare_outputs(port, samples), got, equality, carried)


def _account_for_spare_outputs(port: Port, samples: Samples) -> Samples:
    """What the port returned and nothing compared: an error if a column was meant for it."""
    if samples.unread is None:
        return samples
    for column in samples.unread:
        if name := find_name(column.rpartition(".")[2], port.spare_outputs):
            raise BadInput(
                f"{port.name} returns {name}, but the column {column!r} was not compared with it: "
                "it has no numbers, or its name is misspelt",
                hint="Correct the column, or pick the others with --outputs.",
            )
    if not (spare := sorted(port.spare_outputs)):
        return samples
    note = f"Returned, but not compared, since no output column is so named: {', '.join(spare)}."
    return replace(samples, notes=(*samples.notes, note))


def _run(port: Port, samples: Samples, constants: Mapping[str, object] | None) -> Columns:
    types = {name: type_of(values) for name, values in samples.expected.items()}
    if len(samples) <= _ROWS_PER_STEP:
        return port.run(samples.inputs, types, constants)
    parts = []
    with progress(f"Running {port.name}", len(samples)) as advance:
        for start in range(0, len(samples), _ROWS_PER_STEP):
            rows = take_rows(samples.inputs, slice(start, start + _ROWS_PER_STEP))
            with rows_from(start):
                parts.append(port.run(rows, types, constants))
            advance(min(_ROWS_PER_STEP, len(samples) - start))
    return join_rows(parts)
