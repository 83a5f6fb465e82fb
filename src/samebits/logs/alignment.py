"""Which frame of one log stands beside which of the other.

Two offsets need no evidence: none at all, and the one that sets the first frames side by side.
Others are proposed by values that both logs hold. Each is tried on the opening of the logs, and the
one under which they agree for longest wins. An offset from the values is taken only if the logs
disagree from their very first frame without it. Otherwise a port that starts to move one frame late
would pass for a log that is numbered differently.

A field is taken to be logged late if it fails at its first change, follows the other log a frame
apart through several changes, and another field keeps time meanwhile.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from samebits.bits import Array
from samebits.logs.field_names import counter_rank
from samebits.logs.pairs import find_rows, pair_rows, spread_frame_fields
from samebits.logs.plan import Plan
from samebits.logs.rows import NO_ENTITY, Rows, gathered, is_filled
from samebits.support.errors import BadInput

# Fewer agreeing changes, frames or votes than this may be chance.
_EVIDENCE = 3
_PROPOSALS = 3
"""Each offset that is proposed costs a comparison of both openings."""
_VOTING_VALUES = 200
"""Far more than the votes that an offset needs, and still quick to match."""
_ROUGHLY = 1e-3
"""A relative gap. Logs that have begun to drift must still vote for their offset."""
# Frames are evenly spaced if this share of the steps between them is equal.
_REGULAR_SHARE = 0.8
# With a field that never matches, an offset from the values must match this much more of the rest.
_CLEAR_LEAD = 0.2
_NEVER = 2**62


@dataclass(frozen=True)
class Grid:
    """Every `stride`th frame, in GAME's numbering."""

    stride: int
    first: int

    def holds(self, frames: Array) -> Array:
        held: Array = (frames - self.first) % self.stride == 0
        return held


@dataclass(frozen=True)
class Alignment:
    offset: int
    """MINE's frame minus GAME's."""
    stride: int
    """The usual step between MINE's frames."""
    late: Mapping[str, int]
    """For a field, how many frames after GAME it is that MINE logs it."""
    grids: tuple[Grid | None, Grid | None]
    """For the log that has fewer frames than the other, the ones that it has."""
    sparse_fields: Mapping[str, tuple[int, Grid]]
    """For a field that one log has on only some frames: that log's index, and the frames."""
    spreads: tuple[bool, bool]
    """Whether a log's rows about a whole frame must be copied to its entities."""
    clocks: Mapping[str, tuple[float, float]]
    """For a time that the logs count from different starts: the difference, and the slack."""
    better_offset: int | None
    """An offset that was not taken, though the logs agree for longer under it."""


@dataclass
class _Trial:
    offset: int
    frames: Array
    first_bad: dict[str, int]
    share: float = 0.0
    """Of the cells, how many match."""
    error: float = np.inf
    """The median relative error in the first rows."""
    late: dict[str, int] = field(default_factory=dict)

    @property
    def run(self) -> int:
        """For how many frames everything matches."""
        end = min(self.first_bad.values(), default=_NEVER)
        if not len(self.frames):
            return -1
        return _NEVER if end == _NEVER else int(np.searchsorted(self.frames, end))

    @property
    def merit(self) -> tuple[int, float, float]:
        # A late field shifts a run by a frame, which must not outweigh doing without it.
        return self.run - 2 * len(self.late) * (self.run > 0), self.share, -self.error


def align(plan: Plan) -> Alignment:
    return _Aligner(plan).alignment()


def regular_stride(frames: Array) -> int | None:
    steps = np.diff(np.unique(frames))
    if not len(steps):
        return None
    usual = int(np.median(steps))
    return usual if np.mean(steps == usual) >= _REGULAR_SHARE else None


class _Aligner:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        has_whole = [bool(np.any(rows.entities == NO_ENTITY)) for rows in plan.openings]
        self._spreads = (has_whole[0] and not has_whole[1], has_whole[1] and not has_whole[0])
        self._mine, self._game = (
            spread_frame_fields(rows) if spreads else rows
            for rows, spreads in zip(plan.openings, self._spreads, strict=True)
        )
        self._rules = {}
        for name, judge in plan.judges().items():
            judge.learn(self._mine.column(name), self._game.column(name))
            self._rules[name] = judge.lenient_rule()
        self._clocks = [n for n in plan.fields if n == plan.time or counter_rank(n) is not None]
        self._fields = [name for name in plan.fields if name not in self._clocks] or plan.fields
        self._stride = regular_stride(self._mine.frames) or 1
        self._forced = {plan.field_named(n): late for n, late in plan.choices.late.items()}
        self._trials: dict[int, _Trial] = {}
        self._changes: dict[str, Array] = {}

    def alignment(self) -> Alignment:
        chosen, better = self._choose()
        mine = replace(self._mine, frames=self._mine.frames - chosen.offset)
        sparse = {}
        for name in self._plan.fields:
            filled = [rows.frames[is_filled(rows.column(name))] for rows in (mine, self._game)]
            for side, grid in enumerate(_grids(*filled)):
                if grid:
                    sparse[name] = (side, grid)
        return Alignment(
            chosen.offset,
            self._stride,
            {name: late for name, late in (chosen.late | self._forced).items() if late},
            _grids(mine.frames, self._game.frames),
            sparse,
            self._spreads,
            self._shifted_clocks(mine, chosen.offset),
            better,
        )

    def _choose(self) -> tuple[_Trial, int | None]:
        if self._plan.choices.offset is not None:
            return self._with_late_fields(self._given_offset(self._plan.choices.offset)), None
        natural = [int(self._mine.frames[0] - self._game.frames[0]), self._no_offset()]
        trials = [self._with_late_fields(offset) for offset in dict.fromkeys(natural)]
        best = max(trials, key=lambda trial: trial.merit)
        if best.run == _NEVER:
            return best, None
        proposed = [self._with_late_fields(each) for each in self._proposals()]
        rivals = [
            trial
            for trial in proposed
            if (trial.run >= max(_EVIDENCE, best.run + _EVIDENCE) and trial.share > best.share)
            or (best.run <= 0 and trial.share > best.share + _CLEAR_LEAD)
        ]
        if not rivals:
            return best, None
        rival = max(rivals, key=lambda trial: trial.merit)
        return (rival, None) if best.run <= 0 else (best, rival.offset)

    def _given_offset(self, offset: float) -> int:
        if self._plan.time:
            return self._no_offset(offset)
        if offset != int(offset):
            raise BadInput(f"the offset {offset} is not a whole number of frames")
        return int(offset)

    def _no_offset(self, time_offset: float = 0) -> int:
        """For timed logs, whose frames are only counted: the offset that makes the times meet."""
        if not (name := self._plan.time):
            return 0
        ours, theirs = self._values(name)
        ours = ours - time_offset
        start = max(ours[0], theirs[0])
        at = np.abs(ours - start).argmin(), np.abs(theirs - start).argmin()
        return int(self._mine.frames[at[0]] - self._game.frames[at[1]])

    def _values(self, name: str) -> tuple[Array, Array]:
        rule = self._rules[name]
        return rule.mine.reals(self._mine.column(name)), rule.game.reals(self._game.column(name))

    def _proposals(self) -> list[int]:
        """Each value that GAME holds once votes for the frame where MINE comes nearest to it."""
        votes: Counter[int] = Counter()
        for name in self._fields:
            ours, theirs = self._values(name)
            order = np.argsort(ours)
            order = order[np.isfinite(ours[order])]
            values, first, counts = np.unique(theirs, return_index=True, return_counts=True)
            rows = np.sort(first[(counts == 1) & np.isfinite(values)])
            if not len(order) or not len(rows):
                continue
            # The first rows, for logs that soon part, and some of all, for a late start.
            rows = np.union1d(rows[:_VOTING_VALUES], rows[:: 1 + len(rows) // _VOTING_VALUES])
            above = np.searchsorted(ours[order], theirs[rows])
            near = order[np.clip([above - 1, above], 0, len(order) - 1)]
            with np.errstate(all="ignore"):
                gaps = np.abs(ours[near] - theirs[rows])
            nearest = near[gaps.argmin(axis=0), np.arange(len(rows))]
            is_close = gaps.min(axis=0) <= _ROUGHLY * np.abs(theirs[rows])
            votes.update((self._mine.frames[nearest] - self._game.frames[rows])[is_close].tolist())
        return [offset for offset, count in votes.most_common(_PROPOSALS) if count >= _EVIDENCE]

    def _trial(self, offset: int) -> _Trial:
        if offset in self._trials:
            return self._trials[offset]
        paired = pair_rows(replace(self._mine, frames=self._mine.frames - offset), self._game)
        frames = paired.game.frames
        trial = self._trials[offset] = _Trial(offset, np.unique(frames), {})
        shares, errors = [], []
        for name in self._fields if len(frames) else ():
            rule, ours, theirs = (
                self._rules[name],
                paired.mine.column(name),
                paired.game.column(name),
            )
            differs = rule.differs(ours, theirs) & is_filled(ours) & is_filled(theirs)
            trial.first_bad[name] = int(frames[differs].min(initial=_NEVER))
            shares.append(1 - differs.mean())
            a, b = rule.mine.reals(ours[:_VOTING_VALUES]), rule.game.reals(theirs[:_VOTING_VALUES])
            with np.errstate(all="ignore"):
                errors.append(np.median(np.nan_to_num(np.abs(a - b) / (np.abs(a) + np.abs(b)))))
        if shares:
            trial.share, trial.error = float(np.mean(shares)), float(np.mean(errors))
        return trial

    def _with_late_fields(self, offset: int) -> _Trial:
        plain = self._trial(offset)
        trial = replace(plain, first_bad=dict(plain.first_bad), late={})
        keeps_time = [name for name in plain.first_bad if self._followed(plain, name) >= _EVIDENCE]
        for name, first_bad in plain.first_bad.items():
            lates = [self._forced[name]] if name in self._forced else []
            if not lates and keeps_time and first_bad < _NEVER and not self._followed(plain, name):
                lates = [
                    late
                    for late in (1, -1)
                    if self._followed(self._trial(offset + late * self._stride), name) >= _EVIDENCE
                ]
            if lates:
                shifted = self._trial(offset + lates[0] * self._stride)
                trial.late[name] = lates[0]
                trial.first_bad[name] = shifted.first_bad.get(name, first_bad)
        return trial

    def _followed(self, trial: _Trial, name: str) -> int:
        """On how many frames the field changed in GAME, and MINE had not yet failed to match."""
        if name not in trial.first_bad:
            return 0
        if name not in self._changes:
            column = self._game.column(name)
            before = find_rows(self._game, self._game, -(regular_stride(self._game.frames) or 1))
            changed = (gathered(column, before) != column).fill_null(False).to_numpy()
            self._changes[name] = np.unique(self._game.frames[changed])
        changes = np.intersect1d(self._changes[name], trial.frames[1:])
        return int(np.searchsorted(changes, trial.first_bad[name]))

    def _shifted_clocks(self, mine: Rows, offset: int) -> dict[str, tuple[float, float]]:
        """A time is expected to be shifted along with the frames."""
        paired = pair_rows(mine, self._game)
        clocks = {}
        for name in self._clocks if len(paired.game) else ():
            rule, ours, theirs = (
                self._rules[name],
                paired.mine.column(name),
                paired.game.column(name),
            )
            times = rule.game.reals(theirs)
            steps = np.diff(times[np.isfinite(times)])
            if (offset or name == self._plan.time) and np.all(steps >= 0) and np.any(steps > 0):
                shift, slack = rule.mine.reals(ours[:1])[0] - times[0], steps[steps > 0].min() / 2
                if abs(shift) >= slack:
                    clocks[name] = (float(shift), float(slack))
        return clocks


def _grids(ours: Array, theirs: Array) -> tuple[Grid | None, Grid | None]:
    our_stride, their_stride = regular_stride(ours), regular_stride(theirs)
    if not our_stride or not their_stride or our_stride == their_stride:
        return None, None
    if our_stride > their_stride:
        return Grid(our_stride, int(ours[len(ours) // 2])), None
    return None, Grid(their_stride, int(theirs[len(theirs) // 2]))
