"""The result of comparing two logs, as plain data."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal

Number = int | float
Entity = int | str | None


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
        from samebits.logs.report import describe

        return describe(self)

    def to_json(self) -> dict[str, object]:
        data = {name: value for name, value in vars(self).items() if name != "errors"}
        lists = {name: list(value) for name, value in data.items() if isinstance(value, tuple)}
        differences = {"differences": [asdict(each) for each in self.differences]}
        return {"format": "samebits-diff", "version": 1, "same": self.same} | (
            data | lists | differences
        )
