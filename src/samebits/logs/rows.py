"""A stretch of a log, as columns of text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from samebits.bits import Array

NO_ENTITY = -(2**63)
"""The entity of a row that is about the whole frame."""


def _no_rows() -> Array:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Rows:
    """Cells stay text until they are compared, since only then is their type known.

    A cell is null where its row lacks the field. A field that no row has may be left out.
    """

    lines: Array = field(default_factory=_no_rows)
    cells: Mapping[str, pl.Series] = field(default_factory=dict)
    frames: Array = field(default_factory=_no_rows)
    entities: Array = field(default_factory=_no_rows)
    """Codes from an `EntityCodes`. A reader leaves these and `frames` as zeros."""

    @staticmethod
    def read(lines: Array, cells: Mapping[str, pl.Series]) -> "Rows":
        zeros = np.zeros(len(lines), np.int64)
        return Rows(lines.astype(np.int64), cells, zeros, zeros)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str) -> pl.Series:
        return self.cells[name] if name in self.cells else _nulls(len(self))

    def take(self, rows: Array | slice) -> "Rows":
        """`rows` is a slice, a mask or positions."""
        if isinstance(rows, slice):
            cells = {name: column[rows] for name, column in self.cells.items()}
        elif rows.dtype == bool and rows.all():
            return self
        else:
            at = pl.Series(np.flatnonzero(rows) if rows.dtype == bool else rows, dtype=pl.UInt32)
            cells = {name: column.gather(at) for name, column in self.cells.items()}
        return Rows(self.lines[rows], cells, self.frames[rows], self.entities[rows])

    def split(self, frame: int) -> tuple["Rows", "Rows"]:
        """The rows before a frame, and the rest. The frames must be in order."""
        at = int(np.searchsorted(self.frames, frame))
        return self.take(slice(0, at)), self.take(slice(at, len(self)))


def joined(parts: Iterable[Rows]) -> Rows:
    filled = [part for part in parts if len(part)]
    if len(filled) < 2:
        return filled[0] if filled else Rows()
    names = dict.fromkeys(name for part in filled for name in part.cells)
    return Rows(
        np.concatenate([part.lines for part in filled]),
        {name: pl.concat([part.column(name) for part in filled]) for name in names},
        np.concatenate([part.frames for part in filled]),
        np.concatenate([part.entities for part in filled]),
    )


def from_records(records: Sequence[tuple[int, Mapping[str, str | None]]]) -> Rows:
    """Each record comes with its line."""
    names = dict.fromkeys(name for _, record in records for name in record)
    return Rows.read(
        np.array([line for line, _ in records], np.int64),
        {name: texts([record.get(name) for _, record in records]) for name in names},
    )


def texts(cells: Sequence[str | None]) -> pl.Series:
    return pl.Series(cells, dtype=pl.String)


def gathered(column: pl.Series, positions: Array) -> pl.Series:
    """The cells at the positions, and null where a position is negative."""
    return column.gather(pl.Series(positions).cast(pl.UInt32, strict=False))


def is_filled(column: pl.Series) -> Array:
    return column.is_not_null().to_numpy() if column.has_nulls() else np.ones(len(column), bool)


def _nulls(count: int) -> pl.Series:
    return texts([]).extend_constant(None, count)
