"""Feeding a port its own outputs, row after row, as the game loop that uses it will.

The state is each field that is both an input and an output. Where the capture's next row starts
from the state that the original left, the port starts from the state that it left, unrounded.
Anywhere else the capture has jumped, as after a respawn, and the port starts from the capture.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from samebits.bits import Array, to_words, type_of
from samebits.bits.narrowing import narrow
from samebits.captures.names import find_name
from samebits.captures.table import Columns, Samples, join_rows, take_rows
from samebits.ports.port import Port, rows_from
from samebits.support.errors import BadInput


def run_carried(
    port: Port, samples: Samples, constants: Mapping[str, object] | None
) -> tuple[Samples, Columns, tuple[str, ...]]:
    """The samples with the inputs that the port really got, its outputs, and the carried names."""
    state = _state_fields(samples)
    continues = _continues(samples, state)
    types = {name: type_of(values) for name, values in samples.expected.items()}
    # Python keeps a wider value between calls. A C signature cannot.
    keeps_width = port.parameters is not None
    fed = dict(samples.inputs)
    for name in state:
        is_wide = keeps_width and fed[name].dtype.kind == "f"
        fed[name] = fed[name].astype(np.float64 if is_wide else fed[name].dtype)
    results: list[Columns] = []
    for row in range(len(samples)):
        if continues[row]:
            for name, output in state.items():
                fed[name][row] = narrow(results[-1][output], type_of(fed[name]))[0]
        with rows_from(row):
            results.append(port.run(take_rows(fed, slice(row, row + 1)), types, constants))
    got = join_rows(results)
    note = f"Carried {', '.join(state)} from row to row"
    if restarts := int(np.count_nonzero(~continues)) - 1:
        note += f", starting again at {restarts:,} rows where the capture's own state jumps"
    return replace(samples, inputs=fed, notes=(*samples.notes, f"{note}.")), got, tuple(state)


def _state_fields(samples: Samples) -> dict[str, str]:
    """From each carried input to the output that feeds it."""
    state = {
        name: output for name in samples.inputs if (output := find_name(name, samples.expected))
    }
    if not state:
        # Without in. and out. names, an input that always repeats the last output is the state.
        state = {
            name: output
            for name, given in samples.inputs.items()
            for output, expected in samples.expected.items()
            if len(samples) > 2 and len(np.unique(given)) > 1 and _follows(given, expected).all()
        }
    if not state:
        raise BadInput(
            "there is nothing to carry: no field is both an input and an output",
            hint="Name it in.NAME and out.NAME, or use --rename result=out.NAME.",
        )
    return state


def _follows(given: Array, expected: Array) -> Array:
    same: Array = to_words(given[1:]) == to_words(narrow(expected[:-1], type_of(given)))
    return same


def _continues(samples: Samples, state: Mapping[str, str]) -> Array:
    """Whether each row starts from the state in which the original left the row before."""
    follows = [_follows(samples.inputs[name], samples.expected[out]) for name, out in state.items()]
    continues = np.concatenate([[False], np.all(follows, axis=0)])
    if not continues.any():
        raise BadInput(
            f"the rows are not a sequence: none starts with the {', '.join(state)} "
            "that the row before ends with",
            hint="Carrying needs consecutive steps of the original, in order.",
        )
    return continues
