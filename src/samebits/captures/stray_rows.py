"""The lines of a table that may be rows though they look like something else, and the reverse."""

import re
from collections.abc import Iterable, Sequence

from samebits.bits.spelling import parse_word
from samebits.captures.names import fold
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

# The garbage collector stops visiting a tuple of strings, but would rescan every list.
Row = tuple[int, tuple[str, ...]]
"""A line's number, and its cells."""

COMMENT_MARKS = ("#", "//", "```")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_SET_OFF_COMMENT = re.compile(r"(#|//)(\s|$)|#+\s")
_TOTAL = re.compile(r"((sub-?|grand )?totals?|gesamt|summe|totaal|totale)\s*(:|\(.*\))?", re.I)
_STATISTIC = re.compile(r"(sum|average|avg|mean|median|count|min|max):?", re.I)
_ROWS_SAMPLED = 100
"""How many rows show whether a column holds numbers or labels."""


def is_comment(row: Row) -> bool:
    first = row[1][0]
    return first.startswith(COMMENT_MARKS) and not _SPREADSHEET_ERROR.fullmatch(first)


def numbers_in(cells: Iterable[str]) -> int:
    return sum(map(_is_number, cells))


def _is_number(cell: str) -> bool:
    """With either decimal mark, and any grouping."""
    try:
        parse_word(re.sub(r"(?<=\d)[.,'\s](?=\d{3}\b)", "", cell).replace(",", "."), "f64")
    except ValueError:
        return cell.lower() in ("true", "false")
    return True


def _number_columns(rows: Sequence[Sequence[str]]) -> set[int]:
    sample = rows[:_ROWS_SAMPLED]
    return {at for cells in sample for at, cell in enumerate(cells) if _is_number(cell)}


def refuse_swallowed_rows(cells: Sequence[str], separator: str, place: str) -> None:
    """A note may span lines. One that holds a bare number between separators has taken in rows."""
    for cell in cells:
        if "\n" in cell.strip() and numbers_in(map(str.strip, re.split(f"[\n{separator}]", cell))):
            raise BadInput(
                f"{place}: a quote opens here, and takes in the rows below as one cell",
                hint="Close the quote, or remove it.",
            )


def refuse_rows_above(above: Iterable[Row], header: Sequence[str], path: StrPath) -> None:
    """A title may hold a number, such as a year. A line that is half numbers is a row."""
    for row in above:
        line, cells = row
        numbers = 0 if is_comment(row) else numbers_in(cells)
        filled = sum(map(bool, cells))
        if numbers == len(header) or (numbers >= 2 and 2 * numbers >= filled):
            raise BadInput(
                f"{path}, line {line}: this row is above the header {', '.join(header)!r:.80}",
                hint="Joined logs need the same header. If the line is a title, start it with #.",
            )


def without_comments(body: list[Row], width: int, path: StrPath) -> tuple[list[Row], list[int]]:
    """The rows, and the lines of those that were commented out.

    A line that starts with `#` but has the numbers of a row is a row if the first column holds
    labels, such as `#2`. Otherwise it was commented out if a space follows the `#`, and without
    the space nobody can tell.
    """
    marked = [row for row in body if row[1][0].startswith(COMMENT_MARKS) and is_comment(row)]
    if not marked:
        return body, []
    dropped = {line for line, _ in marked}
    numeric = _number_columns([cells for line, cells in body if line not in dropped])
    commented_out = []
    for line, cells in marked:
        numbers = numbers_in(cells[1:])
        set_off = _SET_OFF_COMMENT.match(cells[0])
        fits = len(cells) <= width and numbers >= max(1, len(numeric - {0}))
        is_bare_value = width == 1 and _is_number(cells[0].lstrip("#/"))
        if fits and 0 not in numeric and (len(cells) == width or not set_off):
            dropped.remove(line)
        elif set_off and fits:
            commented_out.append(line)
        elif not set_off and (is_bare_value or (numbers and 2 * (numbers + 1) >= len(cells))):
            raise BadInput(
                f"{path}, line {line}: {cells[0]!r:.40} starts a comment that looks like a row",
                hint="Correct the value. To leave the row out, put a space after the #.",
            )
    return [row for row in body if row[0] not in dropped], commented_out


def refuse_summaries_and_headers(
    rows: Sequence[Sequence[str]], lines: Sequence[int], header: Sequence[str], path: StrPath
) -> None:
    """Name a Total row, or another log's header, as what it is and not as a bad number."""
    numeric = _number_columns(rows)
    titles = {fold(title.partition(":")[0]) for title in header}
    for at in range(len(header) if rows else 0):
        column = [cells[at] for cells in rows]
        if not header[at] and any(header[:at]) and at in numeric:
            raise BadInput(
                f"{path}: column {at + 1} has numbers, but no name in {', '.join(header)!r:.80}",
                hint="Name it. If that is a row of units, remove the row.",
            )
        for word in sorted({cell for cell in column if cell[:1].isalpha()}):
            if _TOTAL.fullmatch(word):
                # Among labels, a case may be called "total". It is a summary if it ends the table.
                is_summary = at in numeric or word == column[-1] or word.lower().startswith("sub")
            else:
                is_summary = at in numeric and bool(_STATISTIC.fullmatch(word))
            if is_summary:
                raise BadInput(
                    f"{path}, line {lines[column.index(word)]}: {word!r} marks a summary row, "
                    "which is not a result of the original",
                    hint="Remove that row.",
                )
            if at in numeric and not _is_number(word) and fold(word.partition(":")[0]) in titles:
                raise BadInput(
                    f"{path}, line {lines[column.index(word)]}: a second header, unlike the first",
                    hint="Joined logs need the same header.",
                )
