"""Decimal commas and digit grouping. `1,234` is read only as the rest of its file shows."""

import re

from samebits.support.errors import BadInput

_NUMBER_WITH_MARKS = re.compile(r"[+\-\u2212]?[\d.,'\u2019\s]*\d[.,]?(?:[eE][+-]?\d+)?[fF]?")
_BLANK_GROUPING = re.compile(r"(?<=\d)['\u2019\s](?=\d{3}(?!\d))")
_ANY_GROUPING = re.compile(r"[,'\u2019\s](?<=\d.)\d", re.DOTALL)
"""It starts with the mark, which is rare. Starting with the digit is ten times slower."""
_GROUPED_BY = {
    mark: re.compile(rf"[+\-\u2212]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d*)?")
    for mark, other in (".,", ",.")
}
_OTHER = {".": ",", ",": "."}


def with_decimal_points(
    rows: list[tuple[str, ...]], lines: list[int], path: str
) -> list[tuple[str, ...]]:
    """The rows, each number rewritten with a decimal point and without grouping."""
    if not _ANY_GROUPING.search("|".join(map("|".join, rows))):
        return rows
    width = len(rows[0])
    cells = [cell for row in rows for cell in row]
    shown: set[str] = set()
    ambiguous: list[int] = []
    for index, cell in enumerate(cells):
        if not _NUMBER_WITH_MARKS.fullmatch(cell):
            continue
        cells[index] = cell = _BLANK_GROUPING.sub("", cell)
        marks = [mark for mark in ".," if _reads_with(cell, mark)]
        if len(marks) == 1:
            shown.add(marks[0])
            cells[index] = _with_point(cell, marks[0])
        elif marks and ("," in cell or "." in cell):
            ambiguous.append(index)
    for index in ambiguous:
        if len(shown) != 1:
            line = lines[index // width]
            raise BadInput(
                f"{path}, line {line}: {cells[index]!r} may be a fraction or a grouped whole "
                "number, and the rest of the file does not say which",
                hint="Save the numbers with decimal points and no thousands separators.",
            )
        cells[index] = _with_point(cells[index], *shown)
    return [tuple(cells[start : start + width]) for start in range(0, len(cells), width)]


def _reads_with(cell: str, decimal_mark: str) -> bool:
    grouping = _OTHER[decimal_mark]
    if grouping in cell:
        return bool(_GROUPED_BY[grouping].fullmatch(cell))
    return cell.count(decimal_mark) <= 1


def _with_point(cell: str, decimal_mark: str) -> str:
    return cell.replace(_OTHER[decimal_mark], "").replace(decimal_mark, ".")
