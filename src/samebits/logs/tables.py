"""A log that is a table: CSV, or columns set apart by tabs, semicolons, bars or spaces."""

import csv
import re
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from samebits.bits import DTYPES, WordType
from samebits.captures.decimal_marks import with_decimal_points
from samebits.captures.delimited import COLUMN_LIMIT, find_layout
from samebits.captures.names import fold
from samebits.logs.field_names import counter_rank
from samebits.logs.rows import Rows, texts
from samebits.support.errors import BadInput

_USUAL_HEADINGS = ("frame", "tick", "step", "time")
_COMMENT_MARKS = ("#", "//", "```")
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,' ]*(?:e[-+]?\d+)?|0x[\da-f]+", re.IGNORECASE)
_CHECKSUM_LINE = re.compile(r"\s*(?:(\d+)\s*([,;\t ])\s*)?(?:0x|-)?[\da-f]+\s*", re.IGNORECASE)
_MARKED_NUMBER = r"^[-+]?[\d.]*\d[,'\u2019\s]\d[\d.,'\u2019\s]*(?:[eE][-+]?\d+)?$"
# The header must be near the top, after any title or start-up messages.
_HEADER_LINES = 200
# The separator is the one that makes the header as wide as the rows, and a few rows show that.
_LAYOUT_LINES = 12
_NOT_IN_A_HEADER = re.compile(r"[={]|:\s*[-\d]|\s\d+(?:[\s:]|$)")


def split_stated_type(heading: str) -> tuple[str, WordType | None]:
    """`x:f32` gives `("x", "f32")`. In a log, any other colon is part of the name."""
    name, _, tail = heading.rpartition(":")
    stated = next((each for each in DTYPES if each == tail.strip().lower()), None)
    return (name.strip(), stated) if name and stated else (heading, None)


class TableReader:
    def __init__(self, path: str, separator: str, header_line: int, header: Sequence[str]) -> None:
        if len(header) > COLUMN_LIMIT:
            raise BadInput(f"{path}: has more than the limit of {COLUMN_LIMIT:,} columns")
        self._path, self.separator, self.header_line = path, separator, header_line
        self._header = list(header)
        self.names = [name or f"column {at + 1}" for at, name in enumerate(header)]
        if twice := [name for name in self.names if self.names.count(name) > 1]:
            raise BadInput(f"{path}: two columns are named {twice[0]!r}")
        self.frame: str | None = None
        self.skipped = 0
        self.cut_line: int | None = None

    def read(self, block: str, first_line: int, line_count: int) -> Rows:
        if (above := self.header_line + 1 - first_line) > 0:
            block = "".join(block.split("\n", above)[above:])
            first_line, line_count = first_line + above, line_count - above
        if not block.strip():
            return Rows()
        if self.separator == " ":
            block = "\n".join(" ".join(line.split()) for line in block.split("\n"))
        rows = self._read_quickly(block, first_line, line_count)
        if rows is None:
            rows = self._read_carefully(block, first_line)
        has_marks = '"' in block or "'" in block or (self.separator != "," and "," in block)
        return self._with_decimal_points(rows) if has_marks or " " in block else rows

    def _read_quickly(self, block: str, first_line: int, line_count: int) -> Rows | None:
        """None if the block holds more than plain rows, such as a comment or a stray message."""
        try:
            table = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=self.separator,
                schema={str(at): pl.String for at in range(len(self.names))},
            )
        except pl.exceptions.PolarsError:
            return None
        columns = table.get_columns()
        if " " in block or '"' in block or (self.separator != "\t" and "\t" in block):
            columns = [column.str.strip_chars().replace("", None) for column in columns]
        cells = dict(zip(self.names, columns, strict=True))
        key = cells[self.frame] if self.frame else None
        if len(table) != line_count or key is None or columns[0].str.starts_with("#").any():
            return None
        if key.cast(pl.Float64, strict=False).has_nulls():
            return None
        return Rows.read(np.arange(first_line, first_line + line_count), cells)

    def _read_carefully(self, block: str, first_line: int) -> Rows:
        width = len(self.names)
        key = self.names.index(self.frame) if self.frame else None
        lines, body = [], []
        # Line by line, so that a stray quote cannot swallow the rows after it.
        for line, text in enumerate(block.split("\n"), first_line):
            cells = self.cells(text, line)
            if not cells or cells[0].startswith(_COMMENT_MARKS) or cells == self._header:
                continue
            is_numbered = key is None or (key < len(cells) and _NUMBER.fullmatch(cells[key]))
            if not is_numbered and not any(map(_NUMBER.fullmatch, cells)):
                if sorted(cells) == sorted(self._header):
                    raise BadInput(f"{self._path}, line {line}: the columns change their order")
                self.skipped += 1
            elif not is_numbered and len(cells) != width:
                self.skipped += 1
            elif len(cells) > width:
                raise BadInput(
                    f"{self._path}, line {line}: {len(cells)} values, but the header has {width}",
                    hint="With decimal commas, separate the values by semicolons or tabs.",
                )
            else:
                lines.append(line)
                body.append(tuple(cells) + ("",) * (width - len(cells)))
        return self._from_tuples(lines, body)

    def cells(self, text: str, line: int) -> list[str]:
        try:
            raw = (
                next(csv.reader([text], delimiter=self.separator, skipinitialspace=True))
                if '"' in text
                else text.split(self.separator)
            )
        except csv.Error as error:
            raise BadInput(f"{self._path}, line {line}: not a row of a table ({error})") from None
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def _from_tuples(self, lines: Sequence[int], body: Sequence[tuple[str, ...]]) -> Rows:
        columns = (texts(cells).replace("", None) for cells in zip(*body, strict=True))
        return Rows.read(np.array(lines), dict(zip(self.names, columns, strict=False)))

    def _with_decimal_points(self, rows: Rows) -> Rows:
        if not any(column.str.contains(_MARKED_NUMBER).any() for column in rows.cells.values()):
            return rows
        columns = (column.fill_null("").to_list() for column in rows.cells.values())
        lines = rows.lines.tolist()
        body = with_decimal_points(list(zip(*columns, strict=True)), lines, self._path)
        return self._from_tuples(lines, body)


def find_table(path: str, opening: Sequence[str], keys: Collection[str]) -> TableReader | None:
    """A reader, if the opening lines are a table with a header or a bare list of checksums."""
    filled = [line for line in opening if line.strip() and not line.startswith(_COMMENT_MARKS)]
    bare = [_CHECKSUM_LINE.fullmatch(line) for line in filled[:_HEADER_LINES]]
    if bare and all(bare) and (first := bare[0]):
        names = ["frame", "checksum"] if first[1] else ["checksum"]
        return TableReader(path, first[2] or ",", 0, names)
    wanted = {*_USUAL_HEADINGS, *map(fold, keys)}
    # The layout is looked for from the top, and then from each line that may be the header.
    starts = [
        at
        for at, line in enumerate(opening[:_HEADER_LINES])
        if not _NOT_IN_A_HEADER.search(line)
        if any(_is_key(cell, wanted) for cell in re.split(r"[,;|\t ]", line))
    ]
    fallback = None
    for start in starts[:3] if 0 in starts else [*starts[:3], 0]:
        try:
            text = "\n".join(opening[start : start + _LAYOUT_LINES])
            separator, (line, header) = find_layout(text, wanted, (), path)
        except BadInput:
            continue
        if any(_NUMBER.fullmatch(c.rstrip("])")) or _NOT_IN_A_HEADER.search(c) for c in header):
            continue
        reader = TableReader(path, separator, start + line, header)
        if any(_is_key(cell, wanted) for cell in header) and _fits(reader, opening):
            return reader
        fallback = reader if start == 0 else fallback
    return fallback if fallback and _fits(fallback, opening) else None


def _is_key(cell: str, wanted: Collection[str]) -> bool:
    name = split_stated_type(cell.strip().strip('"'))[0]
    return bool(name) and (fold(name) in wanted or (name != "#" and counter_rank(name) is not None))


def _fits(reader: TableReader, opening: Sequence[str]) -> bool:
    """Whether some line below the header is a row of its width, and mostly numbers."""
    below = [line for line in opening[reader.header_line :][:_HEADER_LINES] if line.strip()]
    for text in below:
        cells = reader.cells(" ".join(text.split()) if reader.separator == " " else text, 0)
        numbers = sum(1 for cell in cells if _NUMBER.fullmatch(cell))
        needed = len(cells) / 2 if reader.separator == " " else 1
        if numbers >= needed and len(cells) >= min(2, len(reader.names)) and "=" not in text:
            return True
    return not below and len(reader.names) > 1
