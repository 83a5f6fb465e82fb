"""Which fields of two logs are the frame, the entity and the values to compare."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import combinations

import numpy as np
import polars as pl

from samebits.bits import WordType
from samebits.captures.names import find_name, fold
from samebits.logs.field_names import may_name_entity, names_entity, names_words, pair_names
from samebits.logs.judges import FieldJudge, Leniency, distinct_cells
from samebits.logs.lines import LineReader
from samebits.logs.log_file import OPENING_ROWS, LogFile
from samebits.logs.pairs import merge_rows
from samebits.logs.rows import NO_ENTITY, Rows, is_filled
from samebits.logs.streams import EntityCodes, FrameStream
from samebits.logs.styles import Base, exact_value, find_habits, find_style
from samebits.support.errors import BadInput, suggest

_WALL_CLOCK = re.compile(r"(?:\d{4}-\d\d-\d\d[T ]?)?\d\d:\d\d:\d\d.*|\d{4}-\d\d-\d\d")
# Our own JSON Lines repeat these on every line.
_FORMAT_FIELDS = ("format", "version")
_MOST_ENTITY_CANDIDATES = 8
"""Pairs of them are tried too, so the work grows with the square."""


@dataclass(frozen=True)
class Choices:
    """The user's options."""

    key: Sequence[str] = ()
    ignore: Sequence[str] = ()
    rename: Mapping[str, str] = field(default_factory=dict)
    types: Mapping[str, WordType] = field(default_factory=dict)
    late: Mapping[str, int] = field(default_factory=dict)
    offset: float | None = None
    frames: tuple[int | None, int | None] = (None, None)
    rollback: bool = False
    leniency: Leniency = field(default_factory=Leniency)

    def ignores(self, name: str) -> bool:
        """A name, a pattern with `*`, or the name of the vector or record that holds the field."""
        stems = [name[: mark.start()] for mark in re.finditer(r"[.\[]|$", name)]
        return any(
            fnmatchcase(name.casefold(), each.casefold().replace("[", "[[]"))
            or ("*" not in each and fold(each) in map(fold, stems))
            for each in self.ignore
        )


def choose_frames(logs: Sequence[LogFile], key: Sequence[str]) -> tuple[list[Rows], list[str]]:
    """Settle each log's frame field. Returns their first rows, and the keys that name entities."""
    key = list(key)
    named = [log.find_key(key[0]) if key else None for log in logs]
    candidates = [log.frame_candidates() for log in logs]
    if key and all(candidates) and (may_name_entity(key[0]) or not any(named)):
        named, key = [None] * len(logs), ["", *key]
    shared = set.intersection(*({fold(name) for name in each} for each in candidates))
    openings = []
    for log, name, own in zip(logs, named, candidates, strict=True):
        own.sort(key=lambda each: fold(each) not in shared)
        openings.append(_number(log, [name] if name else own))
    is_rising = [
        _rises(rows.column(log.frame or "")) for log, rows in zip(logs, openings, strict=True)
    ]
    if len(key) == 1 and any(named) and all(candidates) and not any(is_rising):
        is_own = any(name in own for name, own in zip(named, candidates, strict=True))
        if not is_own:
            # A lone key that goes up and down is the entity.
            return [_number(log, log.frame_candidates()) for log in logs], key
    return openings, key[1:]


def _number(log: LogFile, candidates: Sequence[str]) -> Rows:
    """Take the first candidate that changes: `step` may as well be a step's length."""
    for name in candidates:
        log.number_by(name)
        rows = log.opening()
        if len(candidates) == 1 or rows.column(name).n_unique() > 1:
            return rows
    log.number_by(candidates[0] if candidates else None)
    return log.opening()


def _rises(column: pl.Series) -> bool:
    numbers = column.cast(pl.Float64, strict=False).to_numpy()
    return bool(np.mean(np.diff(numbers, prepend=numbers[:1]) >= 0) > 0.99)


def has_fractions(log: LogFile, rows: Rows) -> bool:
    times = rows.column(log.frame or "").cast(pl.Float64, strict=False).drop_nulls()
    return bool((times != times.floor()).any())


def find_entity(stream: FrameStream, rows: Rows, names: Sequence[str]) -> list[str]:
    """The fields, among `names`, that tell apart the rows of one frame."""
    rows = rows.take(slice(0, OPENING_ROWS))

    def repeats(entity: Sequence[str]) -> int:
        fields = {name: name for name in names if name not in entity}
        trial = replace(stream, codes=EntityCodes(), fields=fields, entity=entity)
        keyed = trial.opening(rows)
        if not len(keyed) or (entity and np.all(keyed.entities == NO_ENTITY)):
            return len(rows) + 1
        return len(merge_rows(keyed)[1])

    likely = sorted(filter(may_name_entity, names), key=lambda name: not names_entity(name))
    usable = [name for name in likely if repeats([name]) <= len(rows)]
    plain = repeats([])
    if not plain:
        # With one row a frame, a field called `id` is still worth naming in the report.
        is_constant = [n for n in usable if rows.column(n).drop_nulls().n_unique() == 1]
        several = [n for n in usable if names_entity(n) and not is_filled(rows.column(n)).all()]
        return [name for name in [*several, *is_constant] if names_entity(name)][:1]
    frames = rows.column(stream.log.frame or "").n_unique()
    # An entity lasts, so it has far fewer values than the log has rows.
    lasting = [
        name
        for name in names
        if name not in usable
        and rows.column(name).n_unique() <= 3 * len(rows) / frames
        and find_style(distinct_cells(rows.column(name))).base is not Base.DECIMAL
    ]
    pool = [*usable, *lasting][:_MOST_ENTITY_CANDIDATES]
    for entity in [*combinations(pool, 1), *combinations(pool, 2)]:
        if not repeats(entity):
            return list(entity)
    best = min(usable, key=lambda name: repeats([name]), default=None)
    return [best] if best and repeats([best]) < plain else []


class Plan:
    """Fields go by GAME's names for them."""

    def __init__(self, mine: LogFile, game: LogFile, choices: Choices) -> None:
        self.choices, self.codes = choices, EntityCodes()
        raw, entity_keys = choose_frames([mine, game], choices.key)
        self.is_timed = any(map(has_fractions, (mine, game), raw))
        self.streams = [
            FrameStream(log, self.codes, is_timed=self.is_timed, rollback=choices.rollback)
            for log in (mine, game)
        ]
        self.wall_clocks = {
            name
            for rows in raw
            for name, column in rows.cells.items()
            if (cells := column.drop_nulls().head(3).to_list())
            if all(map(_WALL_CLOCK.fullmatch, cells))
        }
        is_ours = any(rows.column("format").str.starts_with("samebits-").any() for rows in raw)
        self._format_fields = _FORMAT_FIELDS if is_ours else ()
        self._choose_entities(raw, entity_keys)
        self._first_frames = list(map(_first_frame, (mine, game), raw))
        self.pairs = self.pair_fields()
        if not self.pairs:
            ours, theirs = (", ".join(self._values(s)[:12]) or "none" for s in self.streams)
            raise BadInput(
                f"the logs have no field in common: {mine.name} has {ours}, "
                f"and {game.name} has {theirs}",
                hint="Pair fields with --rename OLD=NEW.",
            )
        self.time = game.frame if self.is_timed else None
        """The field that holds the time, if frames are told by a time with a fraction."""
        if self.is_timed and not (mine.frame and game.frame):
            raise BadInput("one log has a time for each frame, and the other no frame column")
        fields = ({self.time: mine.frame} if self.time and mine.frame else {}) | self.pairs
        self.fields = list(fields)
        self.streams[0].fields, self.streams[1].fields = fields, {name: name for name in fields}
        self.openings = [
            _whole_frames(stream.opening(rows))
            for stream, rows in zip(self.streams, raw, strict=True)
        ]
        for stream, rows in zip(self.streams, self.openings, strict=True):
            if not len(rows):
                raise BadInput(f"{stream.log.name}: its first rows hold none of the shared fields")
        first, second = (
            find_habits(find_style(distinct_cells(column)) for column in rows.cells.values())
            for rows in self.openings
        )
        self._habits = first, second

    def pair_fields(self) -> dict[str, str]:
        """From GAME's name to MINE's, for every field that both have shown so far."""
        paired = pair_names(*map(self._values, self.streams))
        ignores = self.choices.ignores
        if paired:
            paired |= {name: name for name in self._further_fields(paired)}
        return {theirs: ours for theirs, ours in paired.items() if not ignores(ours)}

    def _further_fields(self, paired: Mapping[str, str]) -> list[str]:
        """Those that are compared even if only one log has them.

        They are the members by which a shared list grows, and the words between values, if both
        logs start in the same wording.
        """
        logs = [stream.log for stream in self.streams]
        lists = {fold(name.rpartition("[")[0]) for pair in paired.items() for name in pair} - {""}
        further = [
            name
            for stream, first in zip(self.streams, self._first_frames, strict=True)
            for name in self._values(stream)
            if name not in (*first, *paired, *paired.values())
            if fold(name.rpartition("[")[0]) in lists
        ]
        ours, theirs = (
            {name: cells if names_words(name) else None for name, cells in first.items()}
            for first in self._first_frames
        )
        are_text = all(isinstance(g.reader, LineReader) and not g.reader.is_json for g in logs)
        if are_text and ours == theirs:
            further += [name for log in logs for name in log.headings if names_words(name)]
        return further

    def unpaired(self) -> tuple[list[str], list[str], list[str]]:
        """The fields only in MINE, those only in GAME, and those that are ignored."""
        ours, theirs = map(self._values, self.streams)
        all_names = [name for stream in reversed(self.streams) for name in stream.log.headings]
        ignored = {fold(name): name for name in reversed(all_names) if self.choices.ignores(name)}
        return (
            [name for name in ours if name not in self.pairs.values()],
            [name for name in theirs if name not in self.pairs],
            list(reversed(ignored.values())),
        )

    def field_named(self, name: str) -> str:
        ours = {own: name for name, own in self.pairs.items()}
        found = find_name(name, self.fields) or ours.get(find_name(name, ours) or "")
        if found is None:
            raise BadInput(f"the logs share no field {name!r}", suggest(name, self.fields))
        return found

    def judges(self) -> dict[str, FieldJudge]:
        """A new judge for each field."""
        forced = {self.field_named(name): each for name, each in self.choices.types.items()}
        judges = {}
        for name in self.fields:
            ours, theirs = (
                forced.get(name) or stream.log.types.get(stream.fields[name])
                for stream in self.streams
            )
            judges[name] = FieldJudge(name, self._habits, (ours, theirs), self.choices.leniency)
        return judges

    def frame_label(self, rows: Rows, row: int) -> int | float:
        """A row's frame as its log gives it."""
        if self.time is None:
            return int(rows.frames[row])
        value = exact_value(rows.column(self.time)[row])
        return value if isinstance(value, int) else float(value)

    def _values(self, stream: FrameStream) -> list[str]:
        log = stream.log
        return [
            name
            for name in log.headings
            if name != log.frame and name not in stream.entity and name not in self.wall_clocks
            if not self.choices.ignores(name) and not names_words(name)
            if name not in self._format_fields
        ]

    def _choose_entities(self, raw: Sequence[Rows], keys: Sequence[str]) -> None:
        names = [self._values(stream) for stream in self.streams]
        named = [[find_name(key, own) for key in keys] for own in names]
        for key, *found in zip(keys, *named, strict=True):
            if not any(found):
                raise BadInput(f"neither log has a field {key!r}", suggest(key, names[1]))
        ours, theirs = (
            [name for name in given if name] if keys and all(given) else find_entity(s, rows, own)
            for s, rows, own, given in zip(self.streams, raw, names, named, strict=True)
        )
        # Where the logs could be keyed by the same fields, they must be.
        paired = pair_names(*names)
        reverse = {own: name for name, own in paired.items()}
        if theirs and all(name in paired for name in theirs):
            ours = [paired[name] for name in theirs]
        elif ours and all(name in reverse for name in ours):
            theirs = [reverse[name] for name in ours]
        if len(ours) == len(theirs):
            self.streams[0].entity, self.streams[1].entity = ours, theirs


def _first_frame(log: LogFile, rows: Rows) -> dict[str, set[str]]:
    """The fields that a log's first frame has, with their cells."""
    frames = rows.column(log.frame or "")
    rows = rows.take(
        frames.eq_missing(frames[0]).to_numpy() if log.frame and frames[0] else slice(0, 1)
    )
    cells = {name: set(column.drop_nulls()) for name, column in rows.cells.items()}
    return {name: each for name, each in cells.items() if each}


def _whole_frames(rows: Rows) -> Rows:
    if len(rows) <= OPENING_ROWS or rows.frames[OPENING_ROWS] == rows.frames[0]:
        return rows
    return rows.split(int(rows.frames[OPENING_ROWS]))[0]
