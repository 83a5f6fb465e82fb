"""Tables as spreadsheets and `printf` save them: finding the separator, header and decimal mark."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from samebits.bits.spelling import parse_word
from samebits.captures.decimal_marks import with_decimal_points
from samebits.captures.names import fold
from samebits.support.errors import BadInput
from samebits.support.files import MIB, StrPath, read_text

__all__ = ["TEXT_LIMIT", "Sheet", "find_layout", "fold", "read_delimited"]

TEXT_LIMIT = 512 * MIB
COLUMN_LIMIT = 10_000
_SEPARATORS = ("\t", ";", ",", "|", " ")
_OPENING_ROWS = 100
_OPENING_CHARACTERS = 1 * MIB
_TYPED_NAME = re.compile(r".+:\s*[fiu](8|16|32|64)", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")

# The garbage collector stops visiting a tuple of strings, but would rescan every list.
Row = tuple[int, tuple[str, ...]]


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[tuple[str, ...]]
    """Each as wide as the header."""
    lines: list[int]
    """The line of the file that each row ends on."""
    first_line: str = ""


def read_delimited(
    path: StrPath, wanted: Collection[str] = (), *, headerless: Sequence[str] = ()
) -> Sheet:
    """Read a table with a header. A row that names one of `wanted` is taken for the header.

    `headerless` names the columns of a file that starts at once with that many numbers.
    """
    text = read_text(path, limit=TEXT_LIMIT)
    try:
        separator, (header_line, header) = find_layout(text, {*map(fold, wanted)}, headerless, path)
        body = [
            row for row in _rows(text, separator) if row[0] > header_line and not _is_comment(row)
        ]
    except csv.Error as error:
        raise BadInput(f"{path}: not a readable table ({error})") from None
    if len(header) > COLUMN_LIMIT:
        raise BadInput(f"{path}: has more than the limit of {COLUMN_LIMIT:,} columns")
    # Two logs joined end to end repeat the header.
    body = [row for row in body if row[1] != header]
    for line, cells in body:
        if len(cells) > len(header):
            raise BadInput(
                f"{path}, line {line}: {len(cells)} values, but the header has {len(header)}",
                hint="With decimal commas, separate the values by semicolons or tabs.",
            )
    first_line = text[:_OPENING_CHARACTERS].partition("\n")[0]
    rows = [cells + ("",) * (len(header) - len(cells)) for _, cells in body]
    lines = [line for line, _ in body]
    return Sheet(list(header), with_decimal_points(rows, lines, str(path)), lines, first_line)


def _rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that are not blank, without their padding."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield reader.line_num, tuple(cells)


def _is_comment(row: Row) -> bool:
    first = row[1][0]
    return first.startswith(("#", "//", "```")) and not _SPREADSHEET_ERROR.fullmatch(first)


def find_layout(
    text: str, wanted: set[str], headerless: Sequence[str], path: StrPath
) -> tuple[str, Row]:
    """The separator under which the header is as wide as the data below it, and that header."""
    candidates = []
    for rank, separator in enumerate(_SEPARATORS):
        opening = list(islice(_rows(text[:_OPENING_CHARACTERS], separator), _OPENING_ROWS))
        if not opening:
            raise BadInput(f"{path}: is empty")
        header = _find_header(opening, wanted)
        first = next((row for row in opening if not _is_comment(row)), opening[0])
        if not header and _numbers_in(first) == len(first[1]) == len(headerless):
            header = (0, tuple(headerless))
        if header:
            widths = [len(row[1]) for row in opening if row[0] > header[0] and not _is_comment(row)]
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
    plain = [row for row in opening if not _is_comment(row)]
    naming = [(sum(_names_column(cell, wanted) for cell in row[1]), row) for row in plain]
    if any(count for count, _ in naming):
        return max(naming, key=lambda entry: entry[0])[1]
    for above, row in zip([None, *plain], plain, strict=False):
        if above and _numbers_in(row) and not _numbers_in(above):
            widest = max(len(cells) for line, cells in plain if line >= row[0])
            if len(above[1]) >= widest or 2 * _numbers_in(row) > len(row[1]):
                return above
    if plain and _numbers_in(plain[0]) == len(plain[0][1]):
        return _commented_header(opening, plain[0])
    return plain[-1] if plain and not any(map(_numbers_in, plain)) and len(plain) == 1 else None


def _names_column(cell: str, wanted: set[str]) -> bool:
    return fold(cell.partition(":")[0]) in wanted or bool(_TYPED_NAME.fullmatch(cell))


def _commented_header(opening: list[Row], first_data: Row) -> Row | None:
    """NumPy's `savetxt` writes its header as a comment."""
    above = [row for row in opening if row[0] < first_data[0]]
    if not above:
        return None
    line, (first, *rest) = above[-1]
    names = tuple(name for name in (first.lstrip("#/ "), *rest) if name)
    return (line, names) if len(names) == len(first_data[1]) else None


def _numbers_in(row: Row) -> int:
    return sum(map(_is_number, row[1]))


def _is_number(cell: str) -> bool:
    try:
        parse_word(re.sub(r"(?<=\d)[.,'\s](?=\d{3}\b)", "", cell).replace(",", "."), "f64")
    except ValueError:
        return False
    return True
