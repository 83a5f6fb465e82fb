"""Recording a live original into a capture."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from samebits.bits import Array, WordType, is_integer_type, type_of
from samebits.bits.narrowing import fits_width, narrow, same_values
from samebits.captures.files import read_capture
from samebits.captures.names import find_name, split_role
from samebits.captures.probe import Probe, record
from samebits.captures.table import INPUT_PREFIX, OUTPUT_PREFIX, Capture, Columns
from samebits.compare.samples import as_probe, generate
from samebits.ports.port import Port
from samebits.support.errors import BadInput, suggest
from samebits.support.files import StrPath


def capture(
    original: Probe | Port | Callable[..., object],
    *,
    rows: StrPath | Capture | None = None,
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    count: int = 1000,
    seed: int = 0,
) -> Capture:
    """Run the original on `count` generated rows, or on the inputs in `rows`.

    `inputs` and `outputs` are written `NAME[:TYPE][=LOW..HIGH]`.
    """
    if isinstance(rows, str | os.PathLike):
        rows = read_capture(rows)
    given = None if rows is None else _input_columns(rows)
    if given and not inputs and isinstance(original, Port) and original.parameters is None:
        inputs = [f"{name}:{type_of(values)}" for name, values in given.items()]
    probe = as_probe(original, inputs=inputs, outputs=outputs)
    if given is None:
        recorded = record(probe, generate(probe, inputs, count, seed))
        recorded = replace(recorded, provenance={**recorded.provenance, "seed": seed})
    else:
        recorded = record(probe, _for_probe(given, probe))
    return _keep_outputs(recorded, probe, outputs)


def _input_columns(table: Capture) -> Columns:
    roles = ((*split_role(name), values) for name, values in table.columns.items())
    return {name: values for role, name, values in roles if role != OUTPUT_PREFIX}


def _for_probe(given: Columns, probe: Probe) -> Columns:
    columns = {}
    for field in probe.inputs:
        name = find_name(field.name, given)
        if name is None:
            raise BadInput(f"the rows have no column {field.name!r}", suggest(field.name, given))
        columns[field.name] = narrow(given[name], field.type)
        if is_integer_type(field.type) and np.any(given[name] != np.trunc(given[name])):
            raise BadInput(f"{field.name} is {field.type}, but the rows give it fractions")
        if not _keeps_integers(given[name], field.type):
            raise BadInput(
                f"{field.name} is {field.type}, which cannot hold the rows' integers",
                hint=f"For a function, state a wider type, such as --inputs {field.name}:i64.",
            )
    return columns


def _keeps_integers(values: Array, word_type: WordType) -> bool:
    if values.dtype.kind == "f":
        return True
    if is_integer_type(word_type):
        return fits_width(values, word_type)
    return bool(same_values(narrow(values, word_type), values).all())


def _keep_outputs(recorded: Capture, probe: Probe, outputs: Sequence[str]) -> Capture:
    if not outputs:
        return recorded
    known = [field.name for field in probe.outputs]
    kept = [name for name in recorded.columns if name.startswith(INPUT_PREFIX)]
    for wanted in (spec.partition(":")[0] for spec in outputs):
        name = find_name(wanted, known)
        if name is None:
            raise BadInput(f"{probe.name} has no output {wanted!r}", suggest(wanted, known))
        kept.append(OUTPUT_PREFIX + name)
    return replace(recorded, columns={name: recorded.columns[name] for name in kept})
