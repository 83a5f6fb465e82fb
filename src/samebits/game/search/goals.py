"""What a run is for, and how soon a played run achieves it.

A game counts whole commands or frames, so most small gains leave its time as it was. A search needs
to see them. So each finish also has a `fine` time, which estimates when, within the last command,
the player crossed the line. It only steers the search: the game's own time always decides first.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.game.events import CONTACT, Triggers, entity_record, logged_event, nearest_player
from samebits.game.server import Server
from samebits.game.services import Message
from samebits.game.structures import ORIGIN_OFFSET
from samebits.support.errors import BadInput, suggest

DEFAULT_RADIUS = 32.0
"""About a player's width."""
_SLACK = 2
"""An entity's box in the link tree is this much larger than its brushes."""


@dataclass(frozen=True)
class Goal:
    kind: Literal["timer", "trigger", "place"]
    name: str = ""
    place: tuple[float, ...] = ()
    radius: float = DEFAULT_RADIUS

    def __str__(self) -> str:
        if self.kind == "place":
            return f"place:{','.join(f'{each:g}' for each in (*self.place, self.radius))}"
        return f"trigger:{self.name}" if self.kind == "trigger" else "timer"


def parse_goal(text: str) -> Goal:
    kind, _, rest = (part.strip() for part in text.lower().partition(":"))
    if kind == "timer" and not rest:
        return Goal("timer")
    if kind == "trigger" and rest:
        return Goal("trigger", name=rest)
    if kind == "place":
        try:
            numbers = [float(word) for word in rest.replace(",", " ").split()]
        except ValueError:
            numbers = []
        x_y_z, radius = numbers[:3], (numbers[3:] or [DEFAULT_RADIUS])[0]
        if len(numbers) in (3, 4) and np.isfinite(numbers).all() and radius > 0:
            return Goal("place", place=tuple(x_y_z), radius=radius)
    raise BadInput(
        f"cannot read the goal {text!r:.60}",
        hint="A goal is `timer`, `trigger:NAME` or `place:X,Y,Z`, which may end with `,RADIUS`.",
    )


class Finish(NamedTuple):
    """A smaller one is better."""

    milliseconds: int
    """The timer's reading, or the time since the script began."""
    fine: float
    move: int


class Played(NamedTuple):
    """`moves[first:end]` were just played. The earlier outcomes are those that led up to them."""

    moves: Array
    outcomes: Array
    first: int
    end: int
    messages: list[Message]
    contacts: Array


def origins_of(outcomes: Array) -> Array:
    """With the velocities after them: six floats for each outcome."""
    return np.ascontiguousarray(outcomes["state"][:, ORIGIN_OFFSET : ORIGIN_OFFSET + 24]).view(
        "<f4"
    )


class Judge:
    """Finds where player 0 achieves a goal."""

    def __init__(self, goal: Goal, server: Server) -> None:
        self._goal, self._server, self._start_time = goal, server, server.time
        self._triggers = Triggers(server.setup.entities)
        self._wanted: dict[int, bool] = {}
        if goal.kind == "trigger" and not goal.name.isdecimal():
            names = self._triggers.all_names()
            if goal.name not in names:
                hint = suggest(goal.name, sorted(names))
                raise BadInput(f"the map has no trigger called {goal.name!r}", hint=hint)

    def finishes(self, played: Played) -> Iterator[Finish]:
        """In order of time."""
        own = played.first + np.flatnonzero(played.moves["client"][played.first : played.end] == 0)
        if self._goal.kind == "timer":
            return self._timers(played, own)
        if self._goal.kind == "trigger":
            return self._touches(played)
        return self._arrivals(played, own)

    def _timers(self, played: Played, own: Array) -> Iterator[Finish]:
        times = played.moves["command"]["time"]
        for message in played.messages:
            player, event = logged_event(message) or (None, None)
            if player != 0 or event is None or event.kind != "timer" or event.value is None:
                continue
            if not len(later := own[times[own] >= times[message.move]]):
                continue
            move, fine = int(later[0]), float(event.value)
            for at, contact in self._contacts(played, move):
                # The reading is as of the server's last frame, which may be some commands back.
                fine += self._crossing(played, at, contact) - message.time
                break
            yield Finish(event.value, fine, move)

    def _touches(self, played: Played) -> Iterator[Finish]:
        for number in set(played.contacts["entity"].tolist()) - self._wanted.keys():
            names = {str(number), *self._triggers.of(self._server, number).names}
            self._wanted[number] = self._goal.name in names
        for move, contact in self._contacts(played):
            if self._wanted[int(contact["entity"])]:
                yield self._at(played, move, self._crossing(played, move, contact))

    def _arrivals(self, played: Played, own: Array) -> Iterator[Finish]:
        goal, places = self._goal, origins_of(played.outcomes[own])[:, :3]
        gaps = np.linalg.norm(places - goal.place, axis=1) - goal.radius
        for position in np.flatnonzero(gaps <= 0)[:1].tolist():
            move = int(own[position])
            before = _move_before(played, move)
            gap = (
                np.linalg.norm(origins_of(played.outcomes[[before]])[0, :3] - goal.place)
                - goal.radius
            )
            part = gap / (gap - gaps[position]) if gap > 0 else 0.0
            yield self._at(played, move, _time_between(played, before, move, float(part)))

    def _at(self, played: Played, move: int, crossing: float) -> Finish:
        time = int(played.moves["command"]["time"][move])
        return Finish(time - self._start_time, crossing - self._start_time, move)

    def _contacts(self, played: Played, only: int | None = None) -> Iterator[tuple[int, np.void]]:
        """Player 0's contacts, each with its move."""
        moves, outcomes, first = played.moves, played.outcomes, played.first
        ends = outcomes["journal_end"][first : played.end] * 4 // CONTACT.itemsize
        starts = first + np.searchsorted(ends, np.arange(len(played.contacts)), "right")
        for position in range(len(starts)) if only is None else np.flatnonzero(starts == only):
            # Player 0's move comes first among those of its time.
            move, contact = int(starts[position]), played.contacts[position]
            if move >= played.end or moves["client"][move] != 0:
                continue
            if len(self._server.connected) > 1:
                times = moves["command"]["time"]
                group = range(move, np.searchsorted(times, times[move], "right"))
                candidates = [_move_before(played, move), *group]
                if nearest_player(contact, origins_of(outcomes[candidates])[:, :3]) > 1:
                    continue
            yield move, contact

    def _crossing(self, played: Played, move: int, contact: np.void) -> float:
        """When the player's box, moving in a straight line, first met the trigger's."""
        before = _move_before(played, move)
        start, end = origins_of(played.outcomes[[before, move]])[:, :3].astype(float)
        reach = entity_record(self._server, int(contact["entity"]))["reach"]
        (low, high), (own_low, own_high) = np.array(reach.tolist()), contact["box"]
        step = end - start
        # On each axis, how far past the trigger's near face the box has got.
        depth = np.where(step > 0, own_high - low, high - own_low) - _SLACK
        with np.errstate(all="ignore"):
            spare = np.nan_to_num(depth / np.abs(step), nan=1).min()
        return _time_between(played, before, move, 1 - float(np.clip(spare, 0, 1)))


def _move_before(played: Played, move: int) -> int:
    """Player 0's previous move, or this one if it is the first."""
    earlier = (at for at in range(move - 1, -1, -1) if played.moves["client"][at] == 0)
    return next(earlier, move)


def _time_between(played: Played, before: int, move: int, part: float) -> float:
    start, end = played.moves["command"]["time"][[before, move]].tolist()
    return float(start + part * (end - start))
