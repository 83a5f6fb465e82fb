"""The capture: named, typed columns and where they came from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from samebits.bits import DTYPES, Array
from samebits.captures.precision import Printing
from samebits.support.errors import BadInput

Columns = dict[str, Array]
"""Arrays of one length, each of a word type. The dtype is the column's type."""

INPUT_PREFIX = "in."
OUTPUT_PREFIX = "out."


@dataclass(frozen=True, eq=False)
class Capture:
    """A table of inputs and the words that the original returned.

    A name may start with `in.` or `out.`. The role of any other column depends on the port.
    """

    columns: Columns
    provenance: Mapping[str, object] = field(default_factory=dict)
    untyped: frozenset[str] = frozenset()
    """Columns whose type the file did not state, so that it was inferred from the values."""
    short_decimals: Mapping[str, Printing] = field(default_factory=dict)
    """Columns that look printed too briefly to fix their bits."""
    labels: tuple[str, ...] = ()
    """Columns that hold only text, and so are not among `columns`."""
    hex_words: frozenset[str] = frozenset()
    """Untyped columns of hex words, which may be floats or integers."""
    commented_out: tuple[int, ...] = ()
    """The lines of the file whose rows were commented out."""

    def __post_init__(self) -> None:
        for name, values in self.columns.items():
            if (
                not isinstance(values, np.ndarray)
                or values.ndim != 1
                or values.dtype not in DTYPES.values()
            ):
                types = ", ".join(dtype.name for dtype in DTYPES.values())
                raise BadInput(f"column {name!r} is not a 1-D array of one of {types}")
        if len({len(values) for values in self.columns.values()}) > 1:
            lengths = (f"{name} has {len(values)}" for name, values in self.columns.items())
            raise BadInput(f"the columns differ in length: {', '.join(lengths)}")

    def __len__(self) -> int:
        return row_count(self.columns)


@dataclass(frozen=True, eq=False)
class Samples:
    """A capture as one port sees it: inputs by parameter name, and the expected outputs."""

    inputs: Columns
    expected: Columns
    provenance: Mapping[str, object] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """Assumptions and warnings that every verdict on these samples repeats."""
    untyped: frozenset[str] = frozenset()
    """Expected outputs whose type was inferred."""
    short_inputs: Mapping[str, Printing] = field(default_factory=dict)
    short_outputs: Mapping[str, Printing] = field(default_factory=dict)
    hex_words: frozenset[str] = frozenset()
    unread: tuple[str, ...] | None = None
    """The columns that may have been meant as outputs. None if the user picked the outputs."""

    def __len__(self) -> int:
        return row_count(self.expected)

    def take(self, rows: Array | slice) -> "Samples":
        return replace(
            self, inputs=take_rows(self.inputs, rows), expected=take_rows(self.expected, rows)
        )


def row_count(columns: Columns) -> int:
    return len(next(iter(columns.values()), ()))


def take_rows(columns: Columns, rows: Array | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def join_rows(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def iterate_rows(columns: Columns, block: int = 65_536) -> Iterator[tuple[int | float, ...]]:
    """Each row as plain Python floats and ints."""
    for start in range(0, row_count(columns), block):
        lists = [values[start : start + block].tolist() for values in columns.values()]
        yield from zip(*lists, strict=True)
