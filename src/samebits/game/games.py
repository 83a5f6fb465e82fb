"""A game in progress, with its players: the Python API over the server."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from samebits.bits import Array
from samebits.bsp.maps import Map, load_map
from samebits.game import timeline
from samebits.game.commands import Command, Held, to_usercmds
from samebits.game.dialects import dialect_of
from samebits.game.files import FileSource
from samebits.game.records import AIMS_PITCH, AIMS_YAW, MAX_CLIENTS, MOVE, OUTCOME, Journal
from samebits.game.server import SavedServer, Server, Setup
from samebits.game.settings import Settings, latin1, make_setup, userinfo_text
from samebits.game.ticks import Chronicler, Past, Tick
from samebits.game.timeline import AimedCommand, Clock, PlayerAction, Timeline
from samebits.qvm.image import Image
from samebits.qvm.loader import load_image
from samebits.qvm.machine import Machine
from samebits.qvm.profiles import find_profile
from samebits.qvm.trap_signatures import USERCMD_BYTES
from samebits.support.cores import thread_count
from samebits.support.errors import BadInput
from samebits.support.files import StrPath
from samebits.support.pk3 import is_container, locate_map


@dataclass(frozen=True, eq=False)
class SavedGame:
    """All of the module's memory and of the host. It can be restored any number of times."""

    _server: SavedServer
    _clocks: tuple[Clock, ...]
    _pasts: tuple[Past, ...]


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
        self._chronicler = Chronicler(self.server, self.dialect)
        self._engine = engine
        self._helpers: list[Server] = []
        self._clocks = (Clock(self.server.time, Held(0, 0, 0)),) * count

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
        return list(self.play(self.timeline(actions)))

    def timeline(self, actions: Sequence[Iterable[PlayerAction]]) -> Timeline:
        if len(actions) > len(self._clocks):
            raise BadInput(
                f"there are commands for {len(actions)} players, not {len(self._clocks)}"
            )
        everyone = [*actions, *[()] * (len(self._clocks) - len(actions))]
        return timeline.merge(everyone, self._clocks, self.dialect.buttons)

    def play(self, plan: Timeline) -> Iterator[Tick]:
        """A part at a time, so that a long script needs no more memory than a short one."""
        server = self.server
        for moves, typed in timeline.parts(plan):
            outcomes = np.zeros(len(moves), OUTCOME)
            try:
                timeline.play(server, moves, typed, outcomes, 0, len(moves))
            finally:
                server.world.host["move"] = 0
            yield from self._chronicler.ticks(moves, outcomes)
        for each in plan.typed:
            if each.before_move == len(plan.moves):
                server.command(each.client, each.text)
        self._clocks = plan.clocks

    def snapshot(self) -> SavedGame:
        return SavedGame(self.server.save(), self._clocks, tuple(self._chronicler.pasts))

    def restore(self, saved: SavedGame) -> None:
        self.server.restore(saved._server)
        self._clocks, self._chronicler.pasts = saved._clocks, list(saved._pasts)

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
        clock = self._clocks[self._checked(player)]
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
        if len(self._clocks) == 1:
            moves = np.zeros(len(usercmds), MOVE)
        else:
            lengths = np.diff(usercmds["server_time"], prepend=self._clocks[player].time)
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
