"""One worker's part of a search: hill climbing from a given run.

A trial changes the best inputs so far, and plays them. It is kept if it finishes no later. Keeping
equal runs lets the climb drift across changes that only pay when another joins them. The best run
has a snapshot every few commands, so a trial starts just before its first change.
"""

import threading
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.bsp.maps import Map
from samebits.game import timeline
from samebits.game.events import CONTACT
from samebits.game.files import FileSource
from samebits.game.games import start_server
from samebits.game.records import AIMS_PITCH, AIMS_YAW, OUTCOME
from samebits.game.search.goals import Finish, Goal, Judge, Played, origins_of
from samebits.game.search.mutations import Draft, mutate
from samebits.game.server import SavedServer, Server
from samebits.game.settings import Settings, make_setup
from samebits.game.timeline import Typed, usercmds_of
from samebits.qvm.faults import Fault
from samebits.qvm.image import parse_image
from samebits.qvm.profiles import Profile

# A snapshot costs about as much as playing ten commands, and is retaken after each gain.
_COMMANDS_PER_SNAPSHOT = 24
# A timer's run may start later as well as end sooner, so a trial may go on a little past the best.
_EXTRA_COMMANDS = 12


@dataclass(frozen=True, eq=False)
class Problem:
    """Plain data, which can be sent to another machine."""

    qvm: bytes
    map: bytes
    map_name: str
    settings: Settings
    files: FileSource
    profile: Profile
    moves: Array
    """Everybody's. Player 0's from `first` on are the inputs, which look where they say."""
    typed: tuple[Typed, ...]
    first: int
    goal: Goal
    helpful_buttons: int

    @cached_property
    def fingerprint(self) -> str:
        small = self.settings, self.profile.name, self.typed, self.first, self.goal
        parts = self.qvm, self.map, self.moves.tobytes(), ascii(small).encode()
        return sha256(b"".join(sha256(part).digest() for part in parts)).hexdigest()

    @cached_property
    def rows(self) -> Array:
        """Which of the moves are the inputs."""
        return self.first + np.flatnonzero(self.moves["client"][self.first :] == 0)

    def moves_with(self, inputs: Array) -> Array:
        moves = self.moves.copy()
        usercmds_of(moves)[self.rows], moves["aims"][self.rows] = inputs, AIMS_PITCH | AIMS_YAW
        return moves


class RunAttempt(NamedTuple):
    finish: Finish
    inputs: Array
    """Usercmds."""

    @property
    def score(self) -> tuple[int, float]:
        return self.finish.milliseconds, self.finish.fine


def play_part(
    server: Server, moves: Array, typed: tuple[Typed, ...], outcomes: Array, first: int, end: int
) -> Played:
    server.take_messages()
    server.world.take_journal()
    timeline.play(server, moves, typed, outcomes, first, end)
    contacts = np.frombuffer(server.world.take_journal(), CONTACT)
    return Played(moves, outcomes, first, end, server.take_messages(), contacts)


class Climber:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        image = parse_image(problem.qvm, "qagame.qvm")
        level = Map(problem.map, name=problem.map_name)
        setup = make_setup(image, level, problem.settings, problem.files, problem.profile)
        self._server = start_server(setup, problem.settings.userinfo, "jit")
        self._judge = Judge(problem.goal, self._server)
        self._outcomes = np.zeros(len(problem.moves), OUTCOME)
        play_part(self._server, problem.moves, problem.typed, self._outcomes, 0, problem.first)
        self._scratch = self._outcomes.copy()
        self._stops: list[int] = problem.rows[::_COMMANDS_PER_SNAPSHOT].tolist()
        """The moves that a snapshot may come before."""
        self._snapshots: list[SavedServer] = [self._server.save()]

    def climb(self, start: RunAttempt, seed: tuple[int, ...], trials: int) -> RunAttempt:
        problem, random, best = self.problem, np.random.default_rng(seed), start
        self._follow(best, 0)
        for _ in range(trials):
            length = int(np.searchsorted(problem.rows, best.finish.move)) + 1
            velocities = origins_of(self._outcomes[problem.rows[:length]])[:, 3:]
            draft = Draft(best.inputs.copy(), velocities, length, problem.helpful_buttons, random)
            mutate(draft)
            changed = np.flatnonzero(draft.usercmds[:length] != best.inputs[:length])
            if not len(changed):
                continue
            stop = bisect_right(self._stops, problem.rows[changed[0]]) - 1
            finish = self._try(draft.usercmds, stop, length + _EXTRA_COMMANDS)
            if finish and (attempt := RunAttempt(finish, draft.usercmds)).score <= best.score:
                best = attempt
                self._follow(best, stop)
        return best

    def _try(self, inputs: Array, stop: int, length: int) -> Finish | None:
        problem, first = self.problem, self._stops[stop]
        end = int(problem.rows[length]) if length < len(problem.rows) else len(problem.moves)
        self._scratch[problem.first : first] = self._outcomes[problem.first : first]
        self._server.restore(self._snapshots[stop])
        moves = problem.moves_with(inputs)
        try:
            played = play_part(self._server, moves, problem.typed, self._scratch, first, end)
        except Fault:
            return None  # Inputs that crash the game do not finish.
        return next(self._judge.finishes(played), None)

    def _follow(self, best: RunAttempt, stop: int) -> None:
        """Play the best run again from a snapshot that still holds, and take the later ones."""
        moves, typed = self.problem.moves_with(best.inputs), self.problem.typed
        del self._snapshots[stop + 1 :]
        self._server.restore(self._snapshots[stop])
        for first, end in zip(
            self._stops[stop:], [*self._stops[stop + 1 :], len(moves)], strict=True
        ):
            play_part(self._server, moves, typed, self._outcomes, first, end)
            if end > best.finish.move:
                return
            self._snapshots.append(self._server.save())


_of_this_thread = threading.local()


def climb(problem: Problem, start: RunAttempt, seed: tuple[int, ...], trials: int) -> RunAttempt:
    """A task for a thread or a cluster. Each thread keeps its game from one task to the next."""
    climber: Climber | None = vars(_of_this_thread).get("climber")
    if climber is None or climber.problem.fingerprint != problem.fingerprint:
        climber = _of_this_thread.climber = Climber(problem)
    return climber.climb(start, seed, trials)
