"""From any kind of original to the samples that one port is checked on."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

from samebits.bits import type_of
from samebits.captures.field_specs import parse_field
from samebits.captures.files import read_capture
from samebits.captures.names import split_role, split_type
from samebits.captures.probe import Field, Probe, random_inputs, record
from samebits.captures.table import Capture, Columns, Samples
from samebits.compare.roles import assign_roles
from samebits.ports.as_original import (
    PortProbe,
    declared_inputs,
    inputs_like,
    observed_outputs,
    typed_outputs,
)
from samebits.ports.loading import PortLike, load_port
from samebits.ports.port import Port
from samebits.ports.python import PythonPort
from samebits.ports.typed import TypedPort
from samebits.support.errors import BadInput, suggest
from samebits.support.files import StrPath

Original = StrPath | Capture | Probe | Port | Samples | Callable[..., object]

Skip = str | Sequence[str | float]
"""Frames of a log: `"teleports"`, numbers, and ranges such as `"100..120"`."""

DEFAULT_COUNT = 10_000
COUNT_LIMIT = 100_000_000


class ColumnOptions(TypedDict, total=False):
    """The keyword options that choose columns and rows."""

    rename: Mapping[str, str] | None
    inputs: Sequence[str] | None
    outputs: Sequence[str] | None
    count: int
    seed: int


def require_original(against: Original | None, log: object, key: object, skip: object) -> Original:
    """`against`, for a call without a log. Refuses one with both, or with neither."""
    if (against is None) == (log is None):
        raise BadInput("give either --against ORIGINAL or --log GAME")
    if against is None or key or skip:
        raise BadInput("--key and --skip need --log")
    return against


def samples_for(
    port: PortLike,
    against: Original,
    *,
    rename: Mapping[str, str] | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    count: int = DEFAULT_COUNT,
    seed: int = 0,
    constants: Collection[str] = (),
) -> Samples:
    """Read a capture, or run a live original on `count` generated rows.

    `inputs` and `outputs` pick columns. For a live original they may add a type and a range.
    """
    if isinstance(against, Samples):
        return against
    port = load_port(port)
    inputs, outputs = inputs or (), outputs or ()
    if isinstance(against, str | os.PathLike):
        against = read_capture(against)
    if isinstance(against, Capture):
        _refuse_types_and_ranges([*inputs, *outputs], against)
        capture, picked_inputs = against, _names(inputs)
    else:
        probe = as_probe(against, inputs=inputs, outputs=outputs, like=port)
        capture, picked_inputs = record(probe, generate(probe, inputs, count, seed)), []
    if not len(capture):
        raise BadInput("the capture has no rows", hint="An empty capture cannot check anything.")
    samples = assign_roles(
        port,
        capture,
        rename=rename or {},
        inputs=picked_inputs,
        outputs=_names(outputs),
        constants=constants,
    )
    if isinstance(against, Capture | Probe):
        return samples
    signature = f"({_types(samples.inputs)}) -> ({_types(samples.expected)})"
    assumed = against.assumptions() if isinstance(against, Port) else ()
    notes = [f"The original was called as {signature}.", *(f"Assumed: {each}." for each in assumed)]
    return replace(samples, notes=tuple(notes))


def as_probe(
    original: Probe | Port | Callable[..., object],
    *,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    like: Port | None = None,
) -> Probe:
    """A function's fields come from `inputs` and `outputs`, its own signature, or `like`'s."""
    if isinstance(original, Probe):
        return original
    if hasattr(original, "bind"):
        raise BadInput("the probe is not bound to a binary", hint="Pass probe.bind(QVM_PATH).")
    port = load_port(original)
    model = port if port.parameters is not None or like is None else like
    declared = declared_inputs(model)
    if isinstance(port, PythonPort) and isinstance(like, TypedPort):
        declared = inputs_like(port, like)
    stated = [parse_field(spec, declared) for spec in inputs]
    fields = list({field.name: field for field in [*declared, *stated]}.values())
    if not fields:
        raise BadInput(
            f"the inputs of {port.name} are not known",
            hint="List them, such as --inputs speed:f32=0..900,dt:f32=0..0.2.",
        )
    if isinstance(port, TypedPort):
        return PortProbe(port, fields, typed_outputs(port, outputs))
    results = [parse_field(spec) for spec in outputs]
    if not results and isinstance(model, TypedPort):
        results = list(model.outputs)
    if not results and isinstance(model, PythonPort):
        results = observed_outputs(model, fields, like)
    results = results or [Field("result")]
    typed = {parse_field(spec).name for spec in outputs if ":" in spec}
    return PortProbe(
        port, fields, results, [each.name for each in results if each.name not in typed]
    )


def generate(probe: Probe, ranges: Sequence[str], count: int, seed: int) -> Columns:
    """The probe's own cases, or uniform ones if the user has changed a range."""
    if not 1 <= count <= COUNT_LIMIT or seed < 0:
        raise BadInput(f"the count must be from 1 to {COUNT_LIMIT:,}, and the seed not negative")
    fields = {field.name: field for field in probe.inputs}
    for field in (parse_field(spec, probe.inputs) for spec in ranges):
        if field.name not in fields:
            raise BadInput(f"{probe.name} has no input {field.name!r}", suggest(field.name, fields))
        if field.type != fields[field.name].type:
            raise BadInput(f"{probe.name}'s input {field.name} is {fields[field.name].type}")
        fields[field.name] = field
    if tuple(fields.values()) == tuple(probe.inputs):
        return probe.generate(count, seed=seed)
    return random_inputs(list(fields.values()), count, seed=seed)


def _names(specs: Sequence[str]) -> list[str]:
    return [split_type(spec.partition("=")[0], spec)[0] for spec in specs]


def _refuse_types_and_ranges(specs: Sequence[str], capture: Capture) -> None:
    typed = {(split_role(name)[1], type_of(values)) for name, values in capture.columns.items()}
    for spec in specs:
        if "=" in spec or (":" in spec and split_type(spec, spec) not in typed):
            raise BadInput(
                f"{spec!r} gives a type or a range, but a capture's columns are fixed",
                hint="State a column's type in the file's header, as NAME:TYPE.",
            )


def _types(columns: Columns) -> str:
    return ", ".join(f"{name}:{type_of(values)}" for name, values in columns.items())
