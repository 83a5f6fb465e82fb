"""A game in progress, with its players: the Python API over the server."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.bsp.maps import Map, load_map
from samebits.game import timeline
from samebits.game.commands import Command, Held, to_usercmds
from samebits.game.dialects import dialect_of
from samebits.game.events import (
    CONTACT,
    Event,
    Triggers,
    logged_event,
    nearest_player,
    state_events,
    trigger_events,
)
from samebits.game.files import FileSource
from samebits.game.records import AIMS_PITCH, AIMS_YAW, MAX_CLIENTS, MOVE, OUTCOME, Journal
from samebits.game.server import SavedServer, Server, Setup
from samebits.game.settings import Settings, latin1, make_setup, userinfo_text
from samebits.game.timeline import AimedCommand, Clock, PlayerAction, Timeline
from samebits.qvm.image import Image
from samebits.qvm.loading import load_image
from samebits.qvm.machine import Machine
from samebits.qvm.profiles import find_profile
from samebits.qvm.trap_signatures import USERCMD_BYTES
from samebits.support.cores import thread_count
from samebits.support.errors import BadInput
from samebits.support.files import StrPath
from samebits.support.pk3 import is_container, locate_map


@dataclass(frozen=True)
class Tick:
    """A player after one command."""

    player: int
    frame: int
    """How many commands the player has given."""
    time: int
    """The command's time on the server's clock."""
    state: np.record
    events: tuple[Event, ...]


class Seat(NamedTuple):
    """What is remembered about a player, to go on from and to tell what is new."""

    clock: Clock
    frame: int
    state: np.record
    touching: frozenset[int] = frozenset()
    is_dead_by_log: bool = False


@dataclass(frozen=True, eq=False)
class SavedGame:
    """All of the module's memory and of the host. It can be restored any number of times."""

    _server: SavedServer
    _seats: tuple[Seat, ...]


class Game:
    """Loads a map, and lets `players` join it. It is for one thread."""

    def __init__(
        self,
        qvm: StrPath | Image,
        map: StrPath | Map,
        *,
        players: int | Sequence[Mapping[str, str]] = 1,
        cvars: Mapping[str, object] | None = None,
        seed: int = 0,
        cheats: bool = False,
        spawn: int | None = None,
        entities: str | None = None,
        files: StrPath | None = None,
        engine: str = "jit",
        profile: str = "default",
    ) -> None:
        count = players if isinstance(players, int) else len(players)
        if not 1 <= count <= MAX_CLIENTS:
            raise BadInput(f"a game has from 1 to {MAX_CLIENTS} players, not {count}")
        userinfo = ({},) * count if isinstance(players, int) else tuple(players)
        texts = {
            name: str(int(v) if isinstance(v, bool) else v) for name, v in (cvars or {}).items()
        }
        self.settings = Settings(texts, seed, cheats, entities, spawn, userinfo)
        image, source = load_image(qvm, module="game"), None if isinstance(qvm, Image) else qvm
        if files is not None and not is_container(files):
            raise BadInput(f"{files}: not a game folder or a pk3")
        folders = files or (source if source and is_container(source) else None)
        folders = os.fspath(folders) if folders else None
        if not isinstance(map, Map):
            map = load_map(locate_map(os.fspath(map), folders))
        found = FileSource(folders=folders)
        setup = make_setup(image, map, self.settings, found, find_profile(profile))
        self.map, self.dialect = map, dialect_of(image)
        self.server = start_server(setup, userinfo, engine)
        self.triggers = Triggers(setup.entities)
        self._engine = engine
        self._helpers: list[Server] = []
        clock = Clock(self.server.time, Held(0, 0, 0))
        self.seats = [Seat(clock, 0, self.state(player)) for player in range(count)]

    @property
    def time(self) -> int:
        """The time of the server's last frame, in milliseconds."""
        return self.server.time

    @property
    def machine(self) -> Machine:
        """The interpreter, for its watchpoints, log and names."""
        if self.server.engine.machine is None:
            raise BadInput("the JIT has no hooks", hint='Use engine="interpreter".')
        return self.server.engine.machine

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.server.setup.files.used_fallback:
            found.append("Urban Terror's player models were not found, so boxes stand in for them")
        if unread := self.server.services.unread_scripts:
            found.append(f"the host cannot parse {min(unread)}, so the game takes it as missing")
        return [f"{reason}: hit locations are not the game's" for reason in found]

    def state(self, player: int = 0) -> np.record:
        """The playerState now, as a read-only record."""
        content = self.server.player_state(self._checked(player))
        state: np.record = np.frombuffer(content, self.dialect.state_dtype)[0]
        return state

    def cvar(self, name: str) -> str | None:
        return cvar.value if (cvar := self.server.cvars.find(name)) else None

    def command(self, text: str, *, player: int = 0) -> None:
        """Type a client command, such as `kill`. Its events come with the next tick."""
        self.server.command(self._checked(player), latin1(text, "the command"))

    def step(self, *commands: Command) -> list[Tick]:
        """One command for each player, in order. Those who get none stand still."""
        held = Held(0, 0, 0)
        if any(to_usercmds(each, self.dialect.buttons, 0, held).size != 1 for each in commands):
            raise BadInput("step takes one frame's command", hint="Use run or rollouts for arrays.")
        return self.run(*commands)

    def run(self, *commands: Command | Iterable[Command]) -> list[Tick]:
        """Many commands for each player. One Command may hold arrays with an item for each."""
        actions = [
            [AimedCommand(command) for command in ([own] if isinstance(own, Command) else own)]
            for own in commands
        ]
        return self.play(self.timeline(actions))

    def timeline(self, actions: Sequence[Iterable[PlayerAction]]) -> Timeline:
        if len(actions) > len(self.seats):
            raise BadInput(f"there are commands for {len(actions)} players, not {len(self.seats)}")
        everyone = [*actions, *[()] * (len(self.seats) - len(actions))]
        return timeline.merge(everyone, [seat.clock for seat in self.seats], self.dialect.buttons)

    def play(self, plan: Timeline) -> list[Tick]:
        server, moves = self.server, plan.moves
        outcomes = np.zeros(len(moves), OUTCOME)
        try:
            timeline.play(server, moves, plan.typed, outcomes, 0, len(moves))
        finally:
            server.world.host["move"] = 0
        ticks = self._ticks(moves, outcomes) if len(moves) else []
        for each in plan.typed:
            if each.before_move == len(moves):
                server.command(each.client, each.text)
        self.seats = [s._replace(clock=c) for s, c in zip(self.seats, plan.clocks, strict=True)]
        return ticks

    def snapshot(self) -> SavedGame:
        return SavedGame(self.server.save(), tuple(self.seats))

    def restore(self, saved: SavedGame) -> None:
        self.server.restore(saved._server)
        self.seats = list(saved._seats)

    def rollouts(
        self,
        commands: Command,
        *,
        player: int = 0,
        every_frame: bool = False,
        threads: int | None = None,
    ) -> Array:
        """Try many futures of one player at once, on all cores, and leave this game as it is.

        The arrays in `commands` broadcast to (rollouts, frames), and the other players stand still.
        The result is a record array of states: the last of each rollout, or all of them.
        """
        clock = self.seats[self._checked(player)].clock
        usercmds = to_usercmds(commands, self.dialect.buttons, clock.time, clock.held, (1, 1))
        if usercmds.ndim != 2 or not usercmds.size:
            raise BadInput(f"commands have the shape {usercmds.shape}, not (rollouts, frames)")
        aims = (0 if commands.yaw is None else AIMS_YAW) | (
            0 if commands.pitch is None else AIMS_PITCH
        )
        shape = usercmds.shape if every_frame else usercmds.shape[:1]
        states, saved = np.empty(shape, self.dialect.state_dtype), self.server.save()
        rows = iter(range(len(usercmds)))

        def work(server: Server) -> None:
            for row in rows:
                plan = self._alone(player, usercmds[row], aims)
                outcomes = np.zeros(len(plan), OUTCOME)
                server.restore(saved)
                try:
                    server.play(plan, outcomes, 0, len(plan))
                except BadInput as error:
                    raise BadInput(f"rollout {row}: {error.message}", error.hint) from None
                own = outcomes["state"][plan["client"] == player].view(states.dtype)[:, 0]
                states[row] = own if every_frame else own[-1]

        count = min(thread_count(threads), len(usercmds))
        while len(self._helpers) < count:
            self._helpers.append(Server(self.server.setup, self._engine))
        with ThreadPoolExecutor(count) as pool:
            try:
                list(pool.map(work, self._helpers[:count]))
            finally:
                list(rows)  # After a fault or Ctrl-C, this leaves the other threads nothing to do.
        return states.view(np.recarray)

    def _alone(self, player: int, usercmds: Array, aims: int) -> Array:
        """The moves of a rollout."""
        if len(self.seats) == 1:
            moves = np.zeros(len(usercmds), MOVE)
        else:
            lengths = np.diff(usercmds["server_time"], prepend=self.seats[player].clock.time)
            moves = self.timeline([*[()] * player, [Command(milliseconds=lengths)]]).moves
        own = np.flatnonzero(moves["client"] == player)[: len(usercmds)]
        timeline.usercmds_of(moves)[own], moves["aims"][own] = usercmds, aims
        return moves[
            : np.searchsorted(moves["command"]["time"], usercmds["server_time"][-1], "right")
        ]

    def _checked(self, player: int) -> int:
        if player not in self.server.connected:
            raise BadInput(
                f"there is no player {player}: the game has {len(self.server.connected)}"
            )
        return player

    def _ticks(self, moves: Array, outcomes: Array) -> list[Tick]:
        states = np.ascontiguousarray(outcomes["state"]).view(self.dialect.state_dtype)[:, 0]
        states.flags.writeable = False
        clients, times = moves["client"].tolist(), moves["command"]["time"].tolist()
        logged = self._logged_by_move(moves)
        touched = self._touched_by_move(moves, outcomes, states)
        ticks = []
        for index, (player, time, state) in enumerate(zip(clients, times, states, strict=True)):
            seat, touching = self.seats[player], frozenset(touched.get(index, ()))
            events = [
                event
                for number in sorted(touching - seat.touching)
                for event in trigger_events(self.triggers.of(self.server, number), number)
            ]
            events += state_events(self.dialect, seat.state, state)
            # A death shows in the state and, in most games, in the log, which also has its cause.
            is_dead_by_log = seat.is_dead_by_log and Event("spawn") not in events
            is_dead_by_log |= any(event.kind == "death" for event in logged.get(index, ()))
            if is_dead_by_log:
                events = [event for event in events if event.kind != "death"]
            self.seats[player] = Seat(seat.clock, seat.frame + 1, state, touching, is_dead_by_log)
            ticks.append(
                Tick(player, seat.frame + 1, time, state, (*events, *logged.get(index, ())))
            )
        return ticks

    def _logged_by_move(self, moves: Array) -> dict[int, list[Event]]:
        """A message goes to its player's next tick, even if that is in a later run."""
        found, server = defaultdict(list), self.server
        own = [np.flatnonzero(moves["client"] == player) for player in range(len(self.seats))]
        times = np.ascontiguousarray(moves["command"]["time"])
        for message in server.take_messages():
            if logged := logged_event(message):
                player = logged[0] if 0 <= logged[0] < len(own) else 0
                first_of_its_time = np.searchsorted(times, times[message.move])
                later = own[player][np.searchsorted(own[player], first_of_its_time) :]
                if len(later):
                    found[int(later[0])].append(logged[1])
                else:
                    server.services.messages.append(message._replace(move=0))
        return found

    def _touched_by_move(
        self, moves: Array, outcomes: Array, states: Array
    ) -> dict[int, list[int]]:
        found = defaultdict(list)
        contacts = np.frombuffer(self.server.world.take_journal(), CONTACT)
        ends = np.ascontiguousarray(outcomes["journal_end"]) * 4 // CONTACT.itemsize
        times = np.ascontiguousarray(moves["command"]["time"])
        for position, contact in enumerate(contacts):
            first = min(int(np.searchsorted(ends, position, "right")), len(moves) - 1)
            group = range(first, np.searchsorted(times, times[first], "right"))
            # A teleporter has moved its player by now, so the place before the move counts too.
            places = [(at, states["origin"][at]) for at in group]
            if len(group) > 1:
                places += [(at, self._origin_before(moves, states, at)) for at in group]
            nearest = nearest_player(contact, np.array([place for _, place in places]))
            found[places[nearest][0]].append(int(contact["entity"]))
        return found

    def _origin_before(self, moves: Array, states: Array, index: int) -> Array:
        player = moves["client"][index]
        for earlier in range(index - 1, -1, -1):
            if moves["client"][earlier] == player:
                return np.asarray(states["origin"][earlier])
        return np.asarray(self.seats[player].state["origin"])


def start_server(setup: Setup, userinfo: Sequence[Mapping[str, str]], engine: str) -> Server:
    """A server with the map loaded, its players in the game, and their contacts being noted."""
    server, dialect = Server(setup, engine), dialect_of(setup.image)
    server.load()
    idle = server.time.to_bytes(4, "little").ljust(USERCMD_BYTES, b"\0")
    for player, chosen in enumerate(userinfo):
        server.connect(player, userinfo_text(dialect, player, chosen))
        server.begin(player, idle)
    server.take_messages()
    server.world.keep_journal(Journal.CONTACTS)
    return server
