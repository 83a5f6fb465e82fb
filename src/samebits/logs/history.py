"""One log, read whole, with one row for each frame and entity."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from samebits.bits import Array, WordType
from samebits.captures.cells import build_capture
from samebits.captures.table import Capture
from samebits.logs.caveats import stream_caveats
from samebits.logs.comparison import readable_twice, refuse_unknown_names
from samebits.logs.field_names import names_words
from samebits.logs.judges import distinct_cells
from samebits.logs.log_file import LogFile
from samebits.logs.pairs import find_rows, merge_rows, spread_frame_fields
from samebits.logs.plan import Choices, choose_frames, find_entity, has_fractions
from samebits.logs.rows import Rows, gathered, joined
from samebits.logs.streams import ROW_LIMIT, EntityCodes, FrameStream, OutOfOrder
from samebits.logs.styles import Base, find_style, normal_spelling
from samebits.support.errors import BadInput
from samebits.support.files import StrPath


class History:
    def __init__(self, path: StrPath, key: Sequence[str], rename: Mapping[str, str]) -> None:
        with readable_twice(path) as readable:
            self.log = log = LogFile(readable, os.fspath(path), key, rename)
            [opening], keys = choose_frames([log], key)
            self.stream = FrameStream(log, EntityCodes(), is_timed=has_fractions(log, opening))
            names = [name for name in log.headings if name != log.frame and not names_words(name)]
            self.stream.entity = [*map(log.require, keys)] or find_entity(
                self.stream, opening, names
            )
            self.rows = self._read()
        refuse_unknown_names([log], Choices(rename=rename))
        self.notes = list(stream_caveats(self.stream, "the log"))

    def numeric_fields(self) -> list[str]:
        return [
            name
            for name, column in self.rows.cells.items()
            if (cells := distinct_cells(column)) and find_style(cells).base is not Base.TEXT
        ]

    def typed(
        self, names: Sequence[str], stated: Mapping[str, WordType], rows: Array | None = None
    ) -> Capture:
        """These fields as words, by the rules of a capture. An empty cell gets any value."""
        types = self.log.types | dict(stated)
        lines = self.rows.lines if rows is None else self.rows.lines[rows]

        def place(row: int) -> str:
            return f"{self.log.name}, line {lines[row]}"

        groups: dict[str, list[tuple[str, list[str]]]] = {}
        for number, name in enumerate(names):
            column = self.rows.column(name).forward_fill().backward_fill()
            style = find_style(distinct_cells(column))
            column = column if rows is None else column.gather(rows)
            if style.base is Base.HEX:
                column = "0x" + column.str.to_lowercase().str.strip_prefix("0x")
            cells = column.to_list()
            if column.str.contains("[#∞]").any():
                cells = list(map(normal_spelling, cells))
            # A capture's decimals are all f64 if one is. A log often has f32s beside an f64 time.
            group = groups.setdefault(name if style.f32_length else "", [])
            suffix = f":{types[name]}" if name in types else ""
            group.append((_heading(name, number) + suffix, cells))
        parts = [build_capture(group, self.log.name, place, {}) for group in groups.values()]
        own = {_heading(name, number): name for number, name in enumerate(names)}
        if texts := [own[label] for part in parts for label in part.labels]:
            raise BadInput(f"{self.log.name}: the field {texts[0]!r} holds no numbers")
        return Capture(
            {own[name]: values for part in parts for name, values in part.columns.items()},
            untyped=frozenset(own[name] for part in parts for name in part.untyped),
            short_decimals={own[n]: p for part in parts for n, p in part.short_decimals.items()},
            hex_words=frozenset(own[name] for part in parts for name in part.hex_words),
        )

    def _read(self) -> Rows:
        stream, log = self.stream, self.log
        while True:
            stream.fields = {name: name for name in log.headings}
            try:
                rows = self._all_rows()
            except OutOfOrder as disorder:
                stream.unsorted_at = disorder.line
                continue
            if len(stream.fields) < len(log.headings):
                continue
            keys = [name for name in (log.frame, *stream.entity) if name]
            rows, repeats = _one_row_each(rows, keys)
            if not len(repeats):
                return rows
            if stream.unsorted_at is None or stream.rollback:
                raise BadInput(
                    f"{log.name}, line {repeats.lines[0]}: a second row of one frame and entity",
                    hint="Name the fields that tell rows apart with --key FRAME,ENTITY.",
                )
            stream.rollback = True

    def _all_rows(self) -> Rows:
        parts: list[Rows] = []
        for rows in self.stream:
            parts.append(rows)
            if sum(map(len, parts)) > ROW_LIMIT:
                raise BadInput(
                    f"{self.log.name}: has more than the limit of {ROW_LIMIT:,} rows for --log",
                    hint="Cut it to the frames around the first difference.",
                )
        return joined(parts)


def _one_row_each(rows: Rows, keys: Sequence[str]) -> tuple[Rows, Rows]:
    """Join the lines of each frame and entity. Every one of them repeats the keys."""
    values = {name: column for name, column in rows.cells.items() if name not in keys}
    merged, repeats = merge_rows(spread_frame_fields(replace(rows, cells=values)))
    source = find_rows(merged, rows, 0)
    return replace(
        merged,
        cells={
            name: gathered(column, source) if name in keys else merged.column(name)
            for name, column in rows.cells.items()
        },
    ), repeats


def _heading(name: str, number: int) -> str:
    """A name as a capture takes it: with no role and no type in it."""
    is_plain = (
        ":" not in name and not name.lower().startswith(("in.", "out.")) and name == name.strip()
    )
    return name if is_plain else f"field {number + 1}"
