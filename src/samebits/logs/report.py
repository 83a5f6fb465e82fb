"""A comparison of two logs as text."""

from collections.abc import Sequence

from samebits.logs.caveats import counted, listed
from samebits.logs.result import Cells, LogDiff

_MOST_FIELDS_SHOWN = 8
_MOST_FOLLOWERS = 20
VALUE_HEADINGS = ("field", "frame", "MINE", "GAME", "")
FOLLOWER_HEADINGS = ("frame", "field", "entity", "kind", "error at the end")


def headline(result: LogDiff) -> str:
    if result.status == "different":
        where = "" if result.entity is None else f", entity {result.entity}"
        fields = f": {listed(result.fields)}" if result.fields else ""
        return f"DIFFERENT at frame {result.frame:,}{where}{fields}"
    first, last = result.span or (0, 0)
    extent = f"{counted(len(result.compared), 'field')} on {counted(result.frames, 'frame')}"
    extent += f" ({first:,} to {last:,})"
    if result.status == "undecided":
        return f"UNDECIDED: {extent} match"
    moved = f", with {listed(list(result.late))} logged a frame apart" if result.late else ""
    return f"{'SAME AS PRINTED' if result.as_printed else 'SAME BITS'}: {extent}{moved}"


def describe(result: LogDiff) -> str:
    sections = [[headline(result), *filter(None, [result.summary])]]
    if values := value_rows(result):
        sections.append(_table(VALUE_HEADINGS, values))
    if len(result.entities) > 1:
        sections.append([f"Entities that differ on this frame: {listed(result.entities)}."])
    if followers := follower_rows(result):
        more = len(followers) - _MOST_FOLLOWERS
        table = _table(FOLLOWER_HEADINGS, followers[:_MOST_FOLLOWERS])
        rest = [f"  and {counted(more, 'field')} more"] if more > 0 else []
        sections.append(["The order in which fields part:", *table, *rest])
    sections.append([f"Note: {note}" for note in result.notes])
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def value_rows(result: LogDiff) -> list[tuple[str, ...]]:
    """The first frame's fields, each after its values on the frames before."""
    rows: list[tuple[str, ...]] = []
    for each in [d for d in result.differences if d.field in result.fields][:_MOST_FIELDS_SHOWN]:
        name = each.field if each.entity == result.entity else f"{each.field} of {each.entity}"
        name = each.field if each.entity is None else name
        is_float = any(mark in (each.game or "") for mark in ".e")
        gap = f"{each.ulps:,} ULP" if is_float and each.ulps else "differs"
        shown: list[Cells] = [*each.before, each]
        for cells in shown:
            rows.append((name, f"{cells.frame:,}", *_sides(cells), gap if cells is each else ""))
            name = ""
    return rows


def follower_rows(result: LogDiff) -> list[tuple[str, ...]]:
    return [
        (
            f"{each.frame:,}",
            each.field,
            "" if each.entity is None else str(each.entity),
            f"{each.draws:+,} draws" if each.draws else each.kind,
            "" if each.last_error is None else f"{each.last_error:.3g}",
        )
        for each in result.differences
    ]


def _sides(cells: Cells) -> tuple[str, str]:
    first, second = (
        "missing" if value is None else f"{value[:60]} ({word})" if word else value[:60]
        for value, word in ((cells.mine, cells.mine_word), (cells.game, cells.game_word))
    )
    return first, second


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    columns = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return [f"  {'  '.join(row)}".rstrip() for row in zip(*padded, strict=True)]
