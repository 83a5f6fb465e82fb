"""The result of comparing two logs: plain data, and its text."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal

from samebits.logs.phrases import counted, listed

Number = int | float
Entity = int | str | None

_MOST_FIELDS_SHOWN = 8
_MOST_FOLLOWERS = 20
VALUE_HEADINGS = ("field", "frame", "MINE", "GAME", "")
FOLLOWER_HEADINGS = ("frame", "field", "entity", "kind", "error at the end")


@dataclass(frozen=True)
class Cells:
    """One field of one entity on one frame, in both logs. A missing value is None."""

    frame: Number
    mine: str | None
    mine_word: str | None
    game: str | None
    game_word: str | None
    ulps: int | None


@dataclass(frozen=True)
class FieldDifference(Cells):
    """Where a field first differs."""

    field: str
    entity: Entity
    kind: str
    draws: int | None
    before: tuple[Cells, ...]
    trend: Literal["grows", "stays", "heals"] | None
    """What the error does afterwards, on the frames that were sampled."""
    last_error: float | None


@dataclass(frozen=True)
class LogDiff:
    """True only if every row that the logs share is the same. `notes` say what was left out."""

    status: Literal["same", "different", "undecided"]
    offset: Number
    """MINE's frame number minus GAME's."""
    frame: Number | None = None
    """The first that differs, in GAME's numbering."""
    kind: str | None = None
    summary: str = ""
    fields: tuple[str, ...] = ()
    entity: Entity = None
    entities: tuple[Entity, ...] = ()
    draws: int | None = None
    generator: str | None = None
    dump: tuple[Number | None, Number] | None = None
    """If only checksums differ: the last frame that is the same, and the first that is not."""
    differences: tuple[FieldDifference, ...] = ()
    """For every field that ever differs, in the order in which they first do."""
    compared: tuple[str, ...] = ()
    frames: int = 0
    rows: int = 0
    span: tuple[Number, Number] | None = None
    late: Mapping[str, int] = field(default_factory=dict)
    as_printed: tuple[str, ...] = ()
    only_mine: tuple[str, ...] = ()
    only_game: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    errors: Mapping[str, tuple[list[Number], list[float]]] = field(
        default_factory=dict, repr=False, compare=False
    )
    """For each field that differs: sampled frames, and the largest absolute error on each."""

    @property
    def same(self) -> bool:
        return self.status == "same"

    def __bool__(self) -> bool:
        return self.same

    def __str__(self) -> str:
        return describe(self)

    def to_json(self) -> dict[str, object]:
        data = {name: value for name, value in vars(self).items() if name != "errors"}
        lists = {name: list(value) for name, value in data.items() if isinstance(value, tuple)}
        differences = {"differences": [asdict(each) for each in self.differences]}
        return {"format": "samebits-diff", "version": 1, "same": self.same} | (
            data | lists | differences
        )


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
