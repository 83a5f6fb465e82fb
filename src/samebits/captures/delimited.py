"""Tables as spreadsheets and `printf` save them: finding the separator, header and decimal mark.

The reader is lenient about form and strict about rows. Each separator is tried on the opening
lines, and the one under which the header is as wide as the rows below it wins. After that a line
is a row, or is plainly something else (a title, a comment, the header again), or stops the read:
`stray_rows` has those checks. A row that was dropped in silence could hide a difference.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from samebits.captures import stray_rows
from samebits.captures.decimal_marks import with_decimal_points
from samebits.captures.names import fold
from samebits.captures.stray_rows import COMMENT_MARKS, Row, is_comment, numbers_in
from samebits.support.errors import BadInput
from samebits.support.files import MIB, StrPath, read_text

__all__ = ["TEXT_LIMIT", "Sheet", "find_layout", "fold", "read_delimited"]

TEXT_LIMIT = 512 * MIB
COLUMN_LIMIT = 10_000
_SEPARATORS = ("\t", ";", ",", "|", " ")
"""In order of preference, since the later ones also occur inside cells."""
_OPENING_ROWS = 100
"""Enough to get past a title and notes, when choosing the separator."""
_OPENING_CHARACTERS = 1 * MIB
_TYPED_NAME = re.compile(r".+:\s*[fiu](8|16|32|64)", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[tuple[str, ...]]
    """Each as wide as the header."""
    lines: list[int]
    """The line of the file that each row ends on."""
    first_line: str = ""
    commented_out: Sequence[int] = ()
    """The lines of comments that would be rows without their `#`."""


def read_delimited(
    path: StrPath, wanted: Collection[str] = (), *, headerless: Sequence[str] = ()
) -> Sheet:
    """Read a table with a header. A row that names one of `wanted` is taken for the header.

    `headerless` names the columns of a file that starts at once with that many numbers.
    """
    text = read_text(path, limit=TEXT_LIMIT)
    separator, (header_line, header) = find_layout(text, {*map(fold, wanted)}, headerless, path)
    if len(header) > COLUMN_LIMIT:
        raise BadInput(f"{path}: has more than the limit of {COLUMN_LIMIT:,} columns")
    everything = list(_rows(text, separator, path, strict=True))
    # Two logs joined end to end repeat the header.
    body = [row for row in everything if row[0] > header_line and row[1] != header]
    stray_rows.refuse_rows_above((row for row in everything if row[0] < header_line), header, path)
    body, commented_out = stray_rows.without_comments(body, len(header), path)
    for line, cells in body:
        if len(cells) > len(header):
            raise BadInput(
                f"{path}, line {line}: {len(cells)} values, but the header has {len(header)}",
                hint="With decimal commas, separate the values by semicolons or tabs.",
            )
    rows = [cells + ("",) * (len(header) - len(cells)) for _, cells in body]
    lines = [line for line, _ in body]
    stray_rows.refuse_summaries_and_headers(rows, lines, header, path)
    first_line = text[:_OPENING_CHARACTERS].partition("\n")[0]
    rows = with_decimal_points(rows, lines, str(path))
    return Sheet(list(header), rows, lines, first_line, commented_out)


def _rows(text: str, separator: str, path: StrPath, *, strict: bool = False) -> Iterator[Row]:
    """The rows that are not blank, without their padding.

    A quoted cell may span lines, but not from a comment. `strict` is for when the separator is
    known, since under a wrong one any quote may seem stray.
    """
    lines = iter(io.StringIO(text, newline=None))
    number = 0
    for line in lines:
        number += 1
        if '"' not in line:
            raw = line.split(separator) if separator != " " else line.split()
        else:
            spans = not line.lstrip().startswith(COMMENT_MARKS)
            source = chain([line], lines if spans else ())
            reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
            try:
                raw = next(reader)
            except csv.Error as error:
                hint = "Look for a quote on that line that is never closed."
                raise BadInput(
                    f"{path}, line {number}: not a readable row ({error})", hint
                ) from None
            if strict and reader.line_num > 1:
                stray_rows.refuse_swallowed_rows(raw, separator, f"{path}, line {number}")
            number += reader.line_num - 1
        cells = list(map(str.strip, raw))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, tuple(cells)


def find_layout(
    text: str, wanted: set[str], headerless: Sequence[str], path: StrPath
) -> tuple[str, Row]:
    """The separator under which the header is as wide as the data below it, and that header."""
    candidates = []
    for rank, separator in enumerate(_SEPARATORS):
        opening = list(islice(_rows(text[:_OPENING_CHARACTERS], separator, path), _OPENING_ROWS))
        if not opening:
            raise BadInput(f"{path}: is empty")
        header = _find_header(opening, wanted)
        first = next((row for row in opening if not is_comment(row)), opening[0])
        if not header and numbers_in(first[1]) == len(first[1]) == len(headerless):
            header = (0, tuple(headerless))
        if header:
            widths = [len(row[1]) for row in opening if row[0] > header[0] and not is_comment(row)]
            width = len(header[1])
            fits = not widths or width in widths
            candidates.append(((width > 1 and separator != " ", fits, width > 1, -rank), header))
    if not candidates:
        raise BadInput(
            f"{path}: found no header above rows of numbers",
            hint="Start with a line that names the columns, such as x:f32,result:f32.",
        )
    (*_, rank), header = max(candidates)
    return _SEPARATORS[-rank], header


def _find_header(opening: list[Row], wanted: set[str]) -> Row | None:
    """The row that names most columns, or else the last row of text above the numbers."""
    plain = [row for row in opening if not is_comment(row)]
    naming = [(sum(_names_column(cell, wanted) for cell in row[1]), row) for row in plain]
    if any(count for count, _ in naming):
        return max(naming, key=lambda entry: entry[0])[1]
    for above, (start, cells) in zip([None, *plain], plain, strict=False):
        if above and numbers_in(cells) and not numbers_in(above[1]):
            widest = max(len(later) for line, later in plain if line >= start)
            if len(above[1]) >= widest or 2 * numbers_in(cells) > len(cells):
                return above
    if plain and numbers_in(plain[0][1]) == len(plain[0][1]):
        return _commented_header(opening, plain[0])
    return plain[0] if len(plain) == 1 and not numbers_in(plain[0][1]) else None


def _names_column(cell: str, wanted: set[str]) -> bool:
    return fold(cell.partition(":")[0]) in wanted or bool(_TYPED_NAME.fullmatch(cell))


def _commented_header(opening: list[Row], first_data: Row) -> Row | None:
    """NumPy's `savetxt` writes its header as a comment, and people head a counter with `#`."""
    above = [row for row in opening if row[0] < first_data[0]]
    if not above:
        return None
    line, (first, *rest) = above[-1]
    names = (first.lstrip("#/ "), *rest)
    if len(names) != len(first_data[1]):
        names = tuple(filter(None, names))
    return (line, names) if len(names) == len(first_data[1]) and not numbers_in(names) else None
