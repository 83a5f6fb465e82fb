"""A log as a stream of whole frames in rising order, each row with its frame and entity."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from samebits.bits import Array
from samebits.logs.log_file import LogFile
from samebits.logs.rows import NO_ENTITY, Rows, is_filled, joined
from samebits.logs.styles import exact_value
from samebits.support.errors import BadInput

ROW_LIMIT = 2_000_000
"""The most rows that are held at once: of one frame, or of a log that has to be sorted."""
ROLLBACK_FRAMES = 256
"""How far a rollback may reach and still be streamed. Games allow about ten frames."""
_LARGEST_NUMBER = 2**61

Label = int | str | None


class OutOfOrder(Exception):
    """A frame came after a later one, so the log has to be read again and sorted."""

    def __init__(self, log: LogFile, line: int) -> None:
        self.log, self.line = log, line


class EntityCodes:
    """A number for each entity, shared by two logs. `7`, `007` and `0x7` are the same one."""

    def __init__(self) -> None:
        self._codes: dict[object, int] = {}
        self._labels: list[Label] = []

    def encode(self, columns: Sequence[pl.Series]) -> Array:
        codes = self._encode(columns[0])
        for column in columns[1:]:
            pairs, at = np.unique([codes, self._encode(column)], axis=1, return_inverse=True)
            codes = np.array([self._pair(*pair) for pair in pairs.T.tolist()], np.int64)[at.ravel()]
        return codes

    def label(self, code: int) -> Label:
        if code == NO_ENTITY:
            return None
        return self._labels[code - _LARGEST_NUMBER] if code >= _LARGEST_NUMBER else int(code)

    def _encode(self, column: pl.Series) -> Array:
        numbers = column.cast(pl.Int64, strict=False)
        if numbers.null_count() > column.null_count() or (numbers.abs() >= _LARGEST_NUMBER).any():
            codes = {cell: self._code(cell) for cell in column.drop_nulls().unique()}
            numbers = column.replace_strict(codes, default=None, return_dtype=pl.Int64)
        return numbers.fill_null(NO_ENTITY).to_numpy()

    def _code(self, cell: str) -> int:
        value = exact_value(cell)
        if isinstance(value, int):
            return value if abs(value) < _LARGEST_NUMBER else self._named(value, value)
        return self._named(value, cell)

    def _pair(self, first: int, second: int) -> int:
        if first == second == NO_ENTITY:
            return NO_ENTITY
        return self._named((first, second), f"{self.label(first)}/{self.label(second)}")

    def _named(self, key: object, label: Label) -> int:
        if key not in self._codes:
            self._codes[key] = _LARGEST_NUMBER + len(self._labels)
            self._labels.append(label)
        return self._codes[key]


@dataclass
class FrameStream:
    log: LogFile
    codes: EntityCodes
    fields: Mapping[str, str] = field(default_factory=dict)
    """From the name that a field is given to its name in the log."""
    entity: Sequence[str] = ()
    is_timed: bool = False
    """Whether frames are marked by a time with a fraction. They are then counted from 0."""
    rollback: bool = False
    unsorted_at: int | None = None
    """The line at which the frames go back, if they do. The log is then read whole."""
    replaced: int = 0
    """How many rows a rollback replaced."""

    def __iter__(self) -> Iterator[Rows]:
        count = 0
        for rows in self._whole_frames():
            if self.is_timed:
                rows = replace(rows, frames=count + _runs(rows.frames))
                count = int(rows.frames[-1]) + 1
            yield rows

    def opening(self, rows: Rows) -> Rows:
        """The log's first rows, as the stream will give them."""
        rows = self._ordered(self._keyed(rows, 0))
        self.replaced = 0
        return replace(rows, frames=_runs(rows.frames)) if self.is_timed else rows

    def _whole_frames(self) -> Iterator[Rows]:
        held, released, count = Rows(), None, 0
        self.replaced = 0
        for block in self.log.blocks():
            rows = self._keyed(block, count)
            count += len(block)
            if not len(rows):
                continue
            held = joined([held, rows])
            if len(held) > ROW_LIMIT:
                raise self._too_many_rows()
            if self.unsorted_at is not None:
                continue
            back = np.flatnonzero(np.diff(held.frames) < 0) + 1
            if self.rollback:
                back = back[:0] if released is None else np.flatnonzero(held.frames <= released)
            if len(back):
                raise OutOfOrder(self.log, int(held.lines[back[0]]))
            held = self._ordered(held) if self.rollback else held
            kept = np.unique(held.frames)[-ROLLBACK_FRAMES:] if self.rollback else held.frames[-1:]
            ready, held = held.split(int(kept[0]))
            if len(ready):
                released = ready.frames[-1]
                yield ready
        if len(held):
            yield self._ordered(held)

    def _too_many_rows(self) -> BadInput:
        if self.unsorted_at is None:
            return BadInput(
                f"{self.log.name}: one frame has more than the limit of {ROW_LIMIT:,} rows",
                hint="Name the frame column with --key.",
            )
        return BadInput(
            f"{self.log.name}, line {self.unsorted_at}: the frames go back, and a log of more "
            f"than {ROW_LIMIT:,} rows is not sorted",
            hint="If the game simulates frames again, give --rollback.",
        )

    def _ordered(self, rows: Rows) -> Rows:
        if not np.any(np.diff(rows.frames) < 0):
            return rows
        order = np.argsort(rows.frames, kind="stable")
        if self.rollback:
            # Each unbroken run of one frame's rows is one simulation of it. The last one counts.
            runs, frames = _runs(rows.frames)[order], rows.frames[order]
            last = runs[np.searchsorted(frames, frames, side="right") - 1]
            order = order[runs == last]
            self.replaced += len(rows) - len(order)
        return rows.take(order)

    def _keyed(self, rows: Rows, rows_before: int) -> Rows:
        """The rows that hold a wanted field, under the wanted names."""
        cells = {name: rows.cells[own] for name, own in self.fields.items() if own in rows.cells}
        if not self.log.frame:
            rows = replace(rows, frames=rows_before + np.arange(len(rows)))
        if all(column.has_nulls() for column in cells.values()):
            is_wanted = np.zeros(len(rows), bool)
            for name, column in cells.items():
                if self.fields[name] != self.log.frame:
                    is_wanted |= is_filled(column)
            rows = rows.take(is_wanted)
        return Rows(
            rows.lines,
            {name: rows.cells[self.fields[name]] for name in cells},
            self._frames(rows, self.log.frame) if self.log.frame else rows.frames,
            self.codes.encode([rows.column(name) for name in self.entity])
            if self.entity and len(rows)
            else np.full(len(rows), NO_ENTITY),
        )

    def _frames(self, rows: Rows, name: str) -> Array:
        column = rows.column(name)
        if self.is_timed:
            times = column.cast(pl.Float64, strict=False).to_numpy()
            odd = np.flatnonzero(~np.isfinite(times))
            if len(odd):
                raise self._bad_frame(rows, name, int(odd[0]), "a number")
            # The bits of a float rise with its size, so they order the rows as well as it does.
            frames: Array = np.sign(times).astype(np.int64) * np.abs(times).view(np.int64)
            return frames // 2
        numbers = column.cast(pl.Int64, strict=False)
        frames = numbers.fill_null(_LARGEST_NUMBER).to_numpy(writable=True)
        for row in np.flatnonzero(np.abs(frames) >= _LARGEST_NUMBER).tolist():
            value = exact_value(column[row] or "")
            if not isinstance(value, int) or abs(value) >= _LARGEST_NUMBER:
                raise self._bad_frame(rows, name, row, "a whole number")
            frames[row] = value
        return frames

    def _bad_frame(self, rows: Rows, name: str, row: int, wanted: str) -> BadInput:
        cell = rows.column(name)[row]
        found = "missing" if cell is None else f"{cell[:40]!r}, which is not {wanted}"
        return BadInput(
            f"{self.log.name}, line {rows.lines[row]}: {name} is {found}",
            hint="If another field numbers the frames, name it with --key.",
        )


def _runs(frames: Array) -> Array:
    """Count up at each change of frame."""
    return np.cumsum(np.diff(frames, prepend=frames[:1]) != 0)
