"""Reading two aligned logs to their ends, a window of whole frames at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from samebits.bits import Array
from samebits.logs.alignment import Alignment
from samebits.logs.pairs import Paired, find_rows, merge_rows, pair_rows, spread_frame_fields
from samebits.logs.plan import Plan
from samebits.logs.rows import Rows, gathered, is_filled, joined

# Frames kept on either side of a first difference: to show, and to recognise a generator by.
_EXCERPT_FRAMES = 24
_RECENT_WINDOWS = 3
"""The frames before a difference may lie in windows that have been compared already."""
# Once a field has differed, its error is only sampled: on each of its first frames, and then on
# this many frames of each window.
_FIRST_SAMPLES, _SAMPLES_PER_WINDOW = 32, 200
_MOST_SAMPLED_ROWS = 2000
"""In each window, so that following an error costs little beside reading the logs."""
_END = 2**62


@dataclass(frozen=True)
class Excerpt:
    """One entity's rows in both logs, around the row at `at`."""

    mine: Rows
    game: Rows
    at: int


@dataclass
class Onset:
    """The frame on which a field first differs, and how its error goes on."""

    frame: int
    label: int | float
    excerpts: dict[int, Excerpt | None]
    """For each entity that differs, in GAME's order. Only the first few have their rows kept."""
    labels: list[int | float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    """The largest absolute error on each of the frames in `labels`."""


@dataclass(frozen=True)
class Absence:
    """The first rows that only one log has."""

    frame: int
    label: int | float
    is_from_mine: bool
    """Whether it is MINE that lacks them."""
    entities: tuple[int, ...]
    is_whole_frame: bool
    is_repeat: bool
    """Whether the other log has the row too, but fewer times."""


@dataclass
class Coverage:
    """What one log holds, in GAME's numbering."""

    first: int | None = None
    last: int = -_END
    leading: int = 0
    """Frames before the other log starts."""
    between: int = 0
    """Frames that the other log leaves out by design."""


class Scan:
    def __init__(self, plan: Plan, alignment: Alignment) -> None:
        self.plan, self.alignment = plan, alignment
        self.judges = plan.judges()
        for name, clock in alignment.clocks.items():
            self.judges[name].count_from(*clock)
        self.onsets: dict[str, Onset] = {}
        self.absence: Absence | None = None
        self.coverage = (Coverage(), Coverage())
        self.frames = self.rows = 0
        self.span: tuple[int | float, int | float] | None = None
        self.last_same: int | float | None = None
        """The last frame that was compared before the first difference."""
        self.has_repeats = False
        self._recent: deque[Paired] = deque(maxlen=_RECENT_WINDOWS)
        self._excerpts: dict[tuple[int, int], Excerpt] = {}
        ours, theirs = (int(rows.frames[0]) for rows in plan.openings)
        self._start = max(ours - alignment.offset, theirs)

    def run(self, advance: Callable[[float], None]) -> None:
        # Each log is read on a thread of its own, while the last window is being compared.
        with ThreadPoolExecutor(2) as pool:
            sources = [_read_ahead(self._source(side), pool) for side in (0, 1)]
            reach = self.alignment.stride * max(map(abs, self.alignment.late.values()), default=0)
            for mine, game, around in _windows(sources[0], sources[1], reach):
                self._compare(mine, game, around)
                advance(len(game))

    @property
    def first_frame(self) -> int | None:
        frames = [onset.frame for onset in self.onsets.values()]
        return min([*frames, *([self.absence.frame] if self.absence else [])], default=None)

    def _source(self, side: int) -> Iterator[Rows]:
        coverage = self.coverage[side]
        for rows in self.plan.streams[side]:
            if side == 0:
                rows = replace(rows, frames=rows.frames - self.alignment.offset)
            coverage.first = int(rows.frames[0]) if coverage.first is None else coverage.first
            coverage.last = int(rows.frames[-1])
            yield spread_frame_fields(rows) if self.alignment.spreads[side] else rows

    def _compare(self, mine: Rows, game: Rows, around: Rows) -> None:
        low, high = self.plan.choices.frames
        if low is not None:
            mine, game = mine.split(low)[1], game.split(low)[1]
        if high is not None:
            mine, game = mine.split(high + 1)[0], game.split(high + 1)[0]
        paired = pair_rows(mine, game)
        self.has_repeats |= paired.has_repeats
        was_same = self.first_frame is None
        self._note_absences(paired, mine, game)
        if not len(paired.game):
            return
        paired = self._without_gaps(paired, around)
        self._recent.append(paired)
        frames = paired.game.frames
        starts = np.flatnonzero(np.diff(frames, prepend=frames[0] - 1))
        for name, judge in self.judges.items():
            if name not in self.onsets:
                differs = judge.differs(paired.mine.column(name), paired.game.column(name))
                if differs.any():
                    self.onsets[name] = self._onset(paired, differs)
            if name in self.onsets:
                self._sample_errors(name, paired, starts)
        self._excerpts.clear()
        self.frames, self.rows = self.frames + len(starts), self.rows + len(frames)
        label = self.plan.frame_label
        first = self.span[0] if self.span else label(paired.game, 0)
        self.span = (first, label(paired.game, len(frames) - 1))
        end = self.first_frame
        if was_same and (count := int(np.searchsorted(frames, _END if end is None else end))):
            self.last_same = label(paired.game, count - 1)

    def _note_absences(self, paired: Paired, mine: Rows, game: Rows) -> None:
        for side, (alone, other) in enumerate(((paired.only_mine, game), (paired.only_game, mine))):
            if not len(alone):
                continue
            is_leading = alone.frames < self._start
            is_whole = ~np.isin(alone.frames, other.frames)
            grid = self.alignment.grids[1 - side]
            is_between = is_whole & ~grid.holds(alone.frames) if grid else np.zeros_like(is_whole)
            self.coverage[side].leading += len(np.unique(alone.frames[is_leading & ~is_between]))
            self.coverage[side].between += len(np.unique(alone.frames[is_between]))
            rows = np.flatnonzero(~(is_leading & is_whole) & ~is_between)
            # On one frame, what MINE lacks is told before what it has to spare.
            if not len(rows) or (self.absence and self.absence.frame < alone.frames[rows[0]]):
                continue
            row, frame = int(rows[0]), int(alone.frames[rows[0]])
            label = self.plan.frame_label(alone, row)
            if side == 0 and self.plan.time and self.plan.time in self.alignment.clocks:
                label -= self.alignment.clocks[self.plan.time][0]
            entities = alone.entities[alone.frames == frame]
            is_repeat = entities[0] in other.entities[other.frames == frame]
            self.absence = Absence(
                frame, label, side == 1, tuple(entities.tolist()), bool(is_whole[row]), is_repeat
            )

    def _without_gaps(self, paired: Paired, around: Rows) -> Paired:
        """Move the late fields. Where a log has no value by design, blank the other log's."""
        cells = [dict(paired.mine.cells), dict(paired.game.cells)]
        around = merge_rows(around)[0]
        for name, late in self.alignment.late.items():
            source = find_rows(paired.game, around, late * self.alignment.stride)
            cells[0][name] = gathered(around.column(name), source)
            cells[1][name] = _blanked(paired.game.column(name), source < 0)
        for name, (side, grid) in self.alignment.sparse_fields.items():
            if name in cells[1 - side]:
                sparse = (paired.mine, paired.game)[side].column(name)
                is_left_out = ~is_filled(sparse) & ~grid.holds(paired.game.frames)
                cells[1 - side][name] = _blanked(cells[1 - side][name], is_left_out)
        mine, game = replace(paired.mine, cells=cells[0]), replace(paired.game, cells=cells[1])
        return replace(paired, mine=mine, game=game)

    def _onset(self, paired: Paired, differs: Array) -> Onset:
        first = int(differs.argmax())
        frame = int(paired.game.frames[first])
        excerpts: dict[int, Excerpt | None] = {}
        for row in np.flatnonzero(differs & (paired.game.frames == frame)).tolist():
            entity = int(paired.game.entities[row])
            if entity not in excerpts:
                excerpts[entity] = None if len(excerpts) > _EXCERPT_FRAMES else self._excerpt(row)
        return Onset(frame, self.plan.frame_label(paired.game, first), excerpts)

    def _excerpt(self, row: int) -> Excerpt:
        *earlier, current = self._recent
        entity = int(current.game.entities[row])
        if (entity, row) not in self._excerpts:
            own = np.flatnonzero(current.game.entities == entity)
            at = int(np.searchsorted(own, row))
            start = max(0, at - _EXCERPT_FRAMES)
            parts = [
                (each, np.flatnonzero(each.game.entities == entity)[-_EXCERPT_FRAMES:])
                for each in (earlier if start == 0 else [])
            ]
            before = sum(len(rows) for _, rows in parts) + at - start
            parts.append((current, own[start : at + _EXCERPT_FRAMES]))
            self._excerpts[entity, row] = Excerpt(
                joined(each.mine.take(rows) for each, rows in parts),
                joined(each.game.take(rows) for each, rows in parts),
                before,
            )
        return self._excerpts[entity, row]

    def _sample_errors(self, name: str, paired: Paired, starts: Array) -> None:
        onset, rule, frames = self.onsets[name], self.judges[name].rule, paired.game.frames
        starts = starts[frames[starts] >= onset.frame]
        count = max(2, min(_SAMPLES_PER_WINDOW, _MOST_SAMPLED_ROWS * len(starts) // len(frames)))
        spread = starts[np.linspace(0, len(starts) - 1, count).astype(int)]
        chosen = np.union1d(starts[: max(0, _FIRST_SAMPLES - len(onset.labels))], spread)
        ends = np.searchsorted(frames, frames[chosen], side="right")
        rows = np.concatenate([np.arange(*each) for each in zip(chosen, ends, strict=True)])
        ours, theirs = paired.mine.column(name).gather(rows), paired.game.column(name).gather(rows)
        with np.errstate(all="ignore"):
            errors = np.abs(rule.mine.reals(ours) - rule.game.reals(theirs))
        errors = np.where(rule.differs(ours, theirs), np.nan_to_num(errors, nan=np.inf), 0)
        onset.errors += np.maximum.reduceat(errors, np.searchsorted(rows, chosen)).tolist()
        onset.labels += [self.plan.frame_label(paired.game, row) for row in chosen.tolist()]


def _blanked(column: pl.Series, rows: Array) -> pl.Series:
    return gathered(column, np.where(rows, -1, np.arange(len(column))))


def _read_ahead(source: Iterable[Rows], pool: ThreadPoolExecutor) -> Iterator[Rows]:
    blocks = iter(source)
    coming = pool.submit(next, blocks, None)
    while (rows := coming.result()) is not None:
        coming = pool.submit(next, blocks, None)
        yield rows


def _windows(
    mine: Iterator[Rows], game: Iterator[Rows], reach: int
) -> Iterator[tuple[Rows, Rows, Rows]]:
    """The same frames of both logs, and MINE's rows with `reach` frames more on either side."""
    sources, held, behind = [mine, game], [Rows(), Rows()], Rows()
    known = [-_END, -_END]
    while min(known) < _END:
        side = known.index(min(known))
        rows = next(sources[side], None)
        if rows is None:
            known[side] = _END
        else:
            held[side] = joined([held[side], rows])
            known[side] = int(rows.frames[-1]) + 1 - (reach if side == 0 else 0)
        end = min(known)
        around = joined([behind, held[0].split(end + reach)[0]]) if reach else Rows()
        (ours, held[0]), (theirs, held[1]) = held[0].split(end), held[1].split(end)
        if len(ours) or len(theirs):
            behind = joined([behind, ours]).split(end - reach)[1] if reach else behind
            yield ours, theirs, around
