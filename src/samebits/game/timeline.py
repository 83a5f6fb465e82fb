"""Several players' scripts, merged into one list of moves in order of time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.game.commands import USERCMD, Buttons, Command, Held, held_after, to_usercmds
from samebits.game.records import AIMS_PITCH, AIMS_YAW, MOVE
from samebits.game.scripts import Aim
from samebits.game.server import Server
from samebits.support.errors import BadInput

_LONGEST_GAME = (1 << 31) - 1
_USUAL_MILLISECONDS = 8
# Their outcomes take 2 MB, and the work for each part is lost among so many moves.
_MOVES_PER_PART = 4096


class ClientCommand(NamedTuple):
    """What a player types, such as `kill` or `ready`."""

    text: str


class AimedCommand(NamedTuple):
    """Every frame of it looks where it says, if it gives a yaw or a pitch."""

    command: Command


PlayerAction = Command | AimedCommand | Aim | ClientCommand


class Clock(NamedTuple):
    """Where a player's commands have got to."""

    time: int
    held: Held
    milliseconds: int = _USUAL_MILLISECONDS


class Typed(NamedTuple):
    before_move: int
    client: int
    text: str


@dataclass(frozen=True)
class Timeline:
    moves: Array
    typed: tuple[Typed, ...]
    """In order."""
    clocks: tuple[Clock, ...]
    """Each player's, afterwards."""


def usercmds_of(moves: Array) -> Array:
    """A writable view, with a usercmd's own fields."""
    return moves["command"].view(USERCMD)


def merge(
    players: Sequence[Iterable[PlayerAction]], clocks: Sequence[Clock], buttons: Buttons
) -> Timeline:
    """A player whose actions end early stands still until the last one's do."""
    parts = [
        _moves(client, actions, clock, buttons)
        for client, (actions, clock) in enumerate(zip(players, clocks, strict=True))
    ]
    end = max(clock.time for _, _, clock in parts)
    rows, ends = [], []
    for client, (own, _, clock) in enumerate(parts):
        waits = np.full((end - clock.time) // clock.milliseconds, clock.milliseconds)
        idle, _, clock = _moves(client, [Command(milliseconds=waits)], clock, buttons)
        rows += [own, idle]
        ends.append(clock)
    moves = np.concatenate(rows)
    moves = moves[np.argsort(moves["command"]["time"], kind="stable")]
    typed = [
        Typed(int(np.searchsorted(moves["command"]["time"], time, "right")), client, text)
        for client, (_, texts, _) in enumerate(parts)
        for time, text in texts
    ]
    return Timeline(moves, tuple(sorted(typed, key=lambda each: each.before_move)), tuple(ends))


def _moves(
    client: int, actions: Iterable[PlayerAction], clock: Clock, buttons: Buttons
) -> tuple[Array, list[tuple[int, str]], Clock]:
    """A player's moves, and what is typed with the time of the move before it."""
    rows, texts, next_aims = [np.zeros(0, MOVE)], [], 0
    for action in actions:
        if isinstance(action, ClientCommand):
            texts.append((clock.time, action.text))
            continue
        if isinstance(action, Aim):
            next_aims |= _aims(action.yaw, action.pitch)
            continue
        command = action.command if isinstance(action, AimedCommand) else action
        usercmds = to_usercmds(command, buttons, clock.time, clock.held)
        if usercmds.ndim != 1:
            raise BadInput("run takes one row of commands", hint="Use rollouts for several.")
        if not len(usercmds):
            continue
        lengths = np.diff(usercmds["server_time"].astype(np.int64), prepend=clock.time)
        if lengths.min() < 0:
            raise BadInput(f"the game would run past the limit of {_LONGEST_GAME:,} milliseconds")
        moves = np.zeros(len(usercmds), MOVE)
        moves["client"], usercmds_of(moves)[:] = client, usercmds
        if isinstance(action, AimedCommand):
            moves["aims"] = _aims(command.yaw is not None, command.pitch is not None)
        moves["aims"][0] |= next_aims
        rows.append(moves)
        time, held = int(usercmds["server_time"][-1]), held_after(usercmds[-1].tobytes())
        clock, next_aims = Clock(time, held, int(lengths[-1]) or clock.milliseconds), 0
    return np.concatenate(rows), texts, clock


def _aims(yaw: bool, pitch: bool) -> int:
    return (AIMS_YAW if yaw else 0) | (AIMS_PITCH if pitch else 0)


def parts(plan: Timeline) -> Iterator[tuple[Array, list[Typed]]]:
    """The moves in short stretches, each with what is typed before any of its own."""
    times = np.ascontiguousarray(plan.moves["command"]["time"])
    first = 0
    while first < len(times):
        end = int(np.searchsorted(times, times[first : first + _MOVES_PER_PART][-1], "right"))
        typed = (each for each in plan.typed if first <= each.before_move < end)
        yield plan.moves[first:end], [e._replace(before_move=e.before_move - first) for e in typed]
        first = end


def play(
    server: Server, moves: Array, typed: Iterable[Typed], outcomes: Array, first: int, end: int
) -> None:
    """Play `moves[first:end]`, and what is typed before each of them.

    `first` and `end` must not part two moves of the same time.
    """
    for each in typed:
        if first <= each.before_move < end:
            server.play(moves, outcomes, first, each.before_move)
            first = server.world.host["move"] = each.before_move
            server.command(each.client, each.text)
    server.play(moves, outcomes, first, end)
