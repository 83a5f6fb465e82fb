"""Deciding which columns of a capture are a port's inputs, and which its expected outputs.

`in.` and `out.` settle a column's role. Any other column is an input if a parameter bears its
name, and otherwise an output, so that a column which fits nothing fails the check and is not
passed over. A library or a command has no parameter names, so there the order decides.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from samebits.bits import Array, WordType, type_of
from samebits.bits.narrowing import narrow, same_values, widen
from samebits.bits.words import EXACT_IN_F32
from samebits.captures.names import find_name, split_role
from samebits.captures.table import INPUT_PREFIX, OUTPUT_PREFIX, Capture, Samples
from samebits.ports.port import Parameter, Port
from samebits.support.errors import BadInput, suggest

Sources = dict[str, str]
"""From the name that the port knows to the name of the capture's column."""


def assign_roles(
    port: Port,
    capture: Capture,
    *,
    rename: Mapping[str, str],
    inputs: Sequence[str],
    outputs: Sequence[str],
    constants: Collection[str] = (),
) -> Samples:
    _refuse_outputs_without_numbers(capture, rename, outputs)
    roles = _columns_by_role(capture, rename)
    readable = roles[""] | roles[INPUT_PREFIX]
    if inputs:
        readable = _pick(inputs, readable, "input")
    elif port.parameters is None:
        readable = _unnamed_inputs(roles, outputs)
    given = readable if port.parameters is None else _match(port, readable, roles, constants)
    spare = {name: column for name, column in roles[""].items() if column not in given.values()}
    expected = _in_file_order(spare | roles[OUTPUT_PREFIX], capture)
    if outputs:
        expected = _pick(outputs, expected, "output")
    if not given or not expected:
        raise BadInput(
            f"the capture has no {'output' if given else 'input'} column for {port.name}",
            hint=f"Its columns are {', '.join(capture.columns)}. "
            "Name a field that is both as in.NAME and out.NAME.",
        )
    kinds = {parameter.name: parameter for parameter in port.parameters or ()}
    short = capture.short_decimals
    return Samples(
        {name: _input_values(capture, column, kinds.get(name)) for name, column in given.items()},
        {name: capture.columns[column] for name, column in expected.items()},
        capture.provenance,
        _notes(capture, [*given.values(), *expected.values()]),
        frozenset(name for name, column in expected.items() if column in capture.untyped),
        {name: short[column] for name, column in given.items() if column in short},
        {name: short[column] for name, column in expected.items() if column in short},
        frozenset(name for name, column in expected.items() if column in capture.hex_words),
        None
        if outputs
        else (
            *capture.labels,
            *(c for c in given.values() if c in roles[""].values() and "." in c),
        ),
    )


def _refuse_outputs_without_numbers(
    capture: Capture, rename: Mapping[str, str], picked: Sequence[str]
) -> None:
    """A column of text is a label, unless the file or the user has said that it is an output."""
    asked = [split_role(name)[1] for name in picked] if picked else list(rename)
    for label in capture.labels:
        role, name = split_role(label)
        is_declared = role == OUTPUT_PREFIX and not picked
        if is_declared or (role != INPUT_PREFIX and find_name(name, asked)):
            raise BadInput(
                f"the column {label!r} has no numbers to compare: it is blank, or holds text",
                hint="Fill it in, without units, or pick the other columns with --outputs.",
            )


def _columns_by_role(capture: Capture, rename: Mapping[str, str]) -> dict[str, Sources]:
    names = {column: column for column in capture.columns}
    for old, new in rename.items():
        exact = find_name(old, capture.columns)
        pair = [column for column in capture.columns if find_name(old, [split_role(column)[1]])]
        if not exact and not pair:
            raise BadInput(f"there is no column {old!r} to rename", suggest(old, capture.columns))
        for column in [exact] if exact else pair:
            names[column] = new if split_role(new)[0] else split_role(column)[0] + new
    roles: dict[str, Sources] = {"": {}, INPUT_PREFIX: {}, OUTPUT_PREFIX: {}}
    for column, full_name in names.items():
        role, name = split_role(full_name)
        if name in roles[role]:
            raise BadInput(f"after renaming, two columns are named {full_name!r}")
        roles[role][name] = column
    return roles


def _pick(wanted: Sequence[str], available: Sources, role: str) -> Sources:
    picked = {}
    for name in (split_role(each)[1] for each in wanted):
        found = find_name(name, available)
        if found is None:
            raise BadInput(f"there is no {role} column {name!r}", suggest(name, available))
        picked[found] = available[found]
    return picked


def _unnamed_inputs(roles: Mapping[str, Sources], outputs: Sequence[str]) -> Sources:
    """For a port without parameter names: all but the outputs, or else all but the last column."""
    plain = roles[""]
    if outputs:
        taken = {
            find_name(name, plain) for name in outputs if not find_name(name, roles[OUTPUT_PREFIX])
        }
        return roles[INPUT_PREFIX] | {name: plain[name] for name in plain if name not in taken}
    if roles[OUTPUT_PREFIX]:
        return roles[INPUT_PREFIX] | plain
    return roles[INPUT_PREFIX] or dict(list(plain.items())[:-1])


def _match(
    port: Port, readable: Sources, roles: Mapping[str, Sources], constants: Collection[str]
) -> Sources:
    given: Sources = {}
    for parameter in port.parameters or ():
        found = find_name(parameter.name, readable)
        if (
            parameter.is_output
            and found in roles[""]
            and not find_name(parameter.name, roles[OUTPUT_PREFIX])
        ):
            found = None
        if parameter.name in constants:
            if found:
                raise BadInput(f"{parameter.name!r} is a column, so it cannot also be set")
        elif found and readable[found] not in given.values():
            given[parameter.name] = readable[found]
        elif parameter.required:
            hint = suggest(parameter.name, readable, list_up_to=40) or ""
            raise BadInput(
                f"{port.name} takes {parameter.name!r}, but the capture has no such input column",
                hint=f"{hint} Map one with --rename COLUMN={parameter.name}.".strip(),
            )
    if port.takes_any_name:
        given |= {name: at for name, at in roles[INPUT_PREFIX].items() if at not in given.values()}
    return given


def _in_file_order(sources: Sources, capture: Capture) -> Sources:
    position = {column: index for index, column in enumerate(capture.columns)}
    return dict(sorted(sources.items(), key=lambda entry: position[entry[1]]))


def _input_values(capture: Capture, column: str, parameter: Parameter | None) -> Array:
    """An annotation settles what the file left open."""
    values = capture.columns[column]
    if column not in capture.untyped or parameter is None or parameter.kind is None:
        return values
    return as_kind(values, parameter.kind, is_words=column in capture.hex_words)


def as_kind(values: Array, kind: type[int] | type[float], *, is_words: bool) -> Array:
    """A column of inferred type, for a port that shows that it means integers, or floats."""
    if (values.dtype.kind == "f") == (kind is float):
        return values
    if is_words:
        return values.view(f"{'u' if kind is int else 'f'}{values.itemsize}")
    candidates: tuple[WordType, ...] = ("i32", "i64", "u64")
    if kind is float:
        candidates = ("f32",) if np.all(np.abs(widen(values)) < EXACT_IN_F32) else ("f64",)
    for word_type in candidates:
        converted = narrow(values, word_type)
        keeps_zero_sign = np.array_equal(np.signbit(widen(converted)), np.signbit(widen(values)))
        if keeps_zero_sign and same_values(converted, values).all():
            return converted
    return values


def _notes(capture: Capture, used: Sequence[str]) -> tuple[str, ...]:
    notes = []
    if inferred := [column for column in used if column in capture.untyped]:
        types = ", ".join(f"{column}:{type_of(capture.columns[column])}" for column in inferred)
        notes.append(
            f"Types assumed from the values: {types}. State them in the header to be sure."
        )
    if capture.labels:
        notes.append(f"Columns of text were left out: {', '.join(capture.labels)}.")
    if lines := capture.commented_out:
        notes.append(
            f"Rows that are commented out were left out: {len(lines):,}, from line {lines[0]}."
        )
    return tuple(notes)
