"""A dedicated server around one game module: what the engine does for each of its operations."""

import struct
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np

from samebits.bits import Array
from samebits.bsp.maps import Map
from samebits.game import driver
from samebits.game.cvars import Cvar, Cvars
from samebits.game.engines import BUDGET, VmMain, find_game_engine
from samebits.game.files import FileSource
from samebits.game.pages import PageTracker, SavedPages
from samebits.game.records import MAX_CLIENTS, MOVE, OUTCOME, PLAYER_STATE_BYTES, Entry
from samebits.game.services import Message, SavedServices, Services
from samebits.game.world import World
from samebits.qvm.faults import Fault, without_run_options
from samebits.qvm.image import STACK_RESERVE, Image
from samebits.qvm.opcodes import FIRST_ARGUMENT, WORD_MASK, signed
from samebits.qvm.profiles import DEFAULT, Profile
from samebits.support.errors import BadInput

_SETTLING_FRAME = 100
"""After a load, the engine runs four frames of this length to let the entities settle."""
_LONGEST_REASON = 1024


@dataclass(frozen=True)
class Setup:
    """All that a game's course depends on, apart from its players."""

    image: Image
    level: Map
    entities: bytes
    """The map's entity lump, or text in its place."""
    cvars: tuple[Cvar, ...]
    cvar_count: int
    files: FileSource = field(default_factory=FileSource)
    seed: int = 0
    cheats: bool = False
    profile: Profile = DEFAULT


@dataclass(frozen=True, eq=False)
class SavedServer:
    setup: Setup
    pages: SavedPages
    world: bytes
    services: SavedServices
    connected: frozenset[int]


class Server:
    """For one thread. A new one holds the module's file: `load` or `restore` comes next."""

    def __init__(self, setup: Setup, engine: str = "jit") -> None:
        image, profile = setup.image, setup.profile
        if image.module != "game":
            raise BadInput(f"{image.name} is a {image.module} module; a server needs a qagame")
        if image.memory_size(profile) < STACK_RESERVE:
            raise BadInput(f"{image.name} has no room for a stack")
        self.setup = setup
        self.world = world = World(setup.level)
        self.cvars = Cvars(world, setup.cvars, setup.cvar_count)
        self.services = Services(world, self.cvars, setup.files, setup.entities)
        self.engine = find_game_engine(engine)(image, profile, world, self.services.serve)
        self.memory = self.services.memory = self.engine.memory
        self.connected: frozenset[int] = frozenset()
        self._pages = PageTracker(image, self.memory, self.engine.page_marks)
        self._stack_pointer = image.entry_stack_pointer(profile)
        self._entry_words = (profile.entry_frame - FIRST_ARGUMENT) // 4
        self._vm_main = VmMain(self.engine.vm_main)
        self._host = host = world.host
        host["memory"], host["memory_size"] = self.engine.memory_address, self.memory.size
        host["page_marks"] = self.engine.page_marks.ctypes.data
        host["vm_main"], host["engine"] = self.engine.vm_main, self.engine.context
        host["stack_pointer"], host["budget"] = self._stack_pointer, BUDGET

    @property
    def time(self) -> int:
        return int(self._host["time"])

    @property
    def entity_count(self) -> int:
        return int(self._host["entity_count"])

    def entity_address(self, number: int) -> int:
        return int(self._host["entities"] + number * self._host["entity_size"])

    def player_address(self, client: int) -> int:
        return int(self._host["players"] + client * self._host["player_size"])

    def player_state(self, client: int) -> bytes:
        return self.memory.read(self.player_address(client), PLAYER_STATE_BYTES)

    def last_usercmd(self, client: int) -> bytes:
        return bytes(self.world.block["clients"]["command"][client].tobytes())

    def take_messages(self) -> list[Message]:
        messages, self.services.messages = self.services.messages, []
        return messages

    def load(self) -> None:
        self.cvars.set("sv_cheats", "1")
        self._initialise(is_restart=False)
        self._settle(4)
        if not self.setup.cheats:
            self.cvars.set("sv_cheats", "0")
        self._pages.make_baseline(self.engine.stack_bottom())

    def restart(self) -> None:
        """The module starts afresh. The cvars, configstrings, portals and link tree stay."""
        self._call(Entry.SHUTDOWN, 1)
        self._pages.reload(self.engine.stack_bottom())
        self._initialise(is_restart=True)
        self._settle(3)
        for client in sorted(self.connected):
            self._admit(client, is_first_time=False)
            self.begin(client, self.last_usercmd(client))
        self._settle(1)
        self._pages.make_baseline(self.engine.stack_bottom())

    def connect(self, client: int, userinfo: str) -> None:
        seats = min(self.cvars.integer("sv_maxclients"), MAX_CLIENTS)
        if not 0 <= client < seats:
            raise BadInput(f"there is no client {client}: sv_maxclients is {seats}")
        self.services.userinfo[client] = userinfo
        self._admit(client, is_first_time=True)
        self.connected |= {client}

    def begin(self, client: int, usercmd: bytes) -> None:
        self._keep(client, usercmd)
        self.memory.write(self.entity_address(client), struct.pack("<i", client))
        self.world.block["clients"]["is_active"][client] = 1
        self._call(Entry.BEGIN, client)

    def think(self, client: int, usercmd: bytes) -> None:
        self._keep(client, usercmd)
        self._call(Entry.THINK, client)

    def command(self, client: int, text: str) -> None:
        self._require(client)
        self.services.words = tuple(filter(None, text.split(" ")))
        self._call(Entry.CLIENT_COMMAND, client)

    def frame(self) -> None:
        self._check(driver.run_frame(self.world.address))

    def disconnect(self, client: int) -> None:
        self._require(client)
        self._call(Entry.DISCONNECT, client)
        self.services.userinfo[client] = ""
        self.world.block["clients"]["is_active"][client] = 0
        self.connected -= {client}

    def play(self, moves: Array, outcomes: Array, first: int, end: int) -> None:
        """Play `moves[first:end]` with the frames between them, and fill those `outcomes`.

        The moves are in order of time, and their clients are connected.
        """
        if (moves.dtype, outcomes.dtype) != (MOVE, OUTCOME) or end > min(len(moves), len(outcomes)):
            raise ValueError("the driver needs a MOVE and an OUTCOME for each step")
        addresses = moves.ctypes.data, outcomes.ctypes.data
        self._check(driver.play(self.world.address, *addresses, first, end))

    def save(self) -> SavedServer:
        pages = self._pages.save(self.engine.stack_bottom())
        state = self.world.state()
        return SavedServer(self.setup, pages, state, self.services.save(), self.connected)

    def restore(self, saved: SavedServer) -> None:
        if _identity(saved.setup) != _identity(self.setup):
            raise BadInput("the snapshot is of another module, map, set of entities or profile")
        self._pages.restore(saved.pages, self.engine.stack_bottom())
        self.world.restore(saved.world)
        self.world.take_journal()
        self.services.restore(saved.services)
        self.connected = saved.connected

    def _initialise(self, *, is_restart: bool) -> None:
        self.services.next_token = 0
        self._call(Entry.INIT, self.time, self.setup.seed, int(is_restart))
        if not self._host["entity_size"]:
            raise BadInput(f"{self.setup.image.name} did not say where its entities are")

    def _settle(self, frames: int) -> None:
        for _ in range(frames):
            self._call(Entry.RUN_FRAME, self.time)
            self._host["time"] += _SETTLING_FRAME

    def _admit(self, client: int, *, is_first_time: bool) -> None:
        if refusal := self._call(Entry.CONNECT, client, int(is_first_time)):
            reason = self.memory.read_string(refusal & self.memory.mask, _LONGEST_REASON)
            raise BadInput(f"the game refused client {client}: {reason.decode('latin-1').strip()}")

    def _require(self, client: int) -> None:
        if client not in self.connected:
            raise BadInput(f"client {client} is not connected")

    def _keep(self, client: int, usercmd: bytes) -> None:
        self._require(client)
        commands = self.world.block["clients"]["command"]
        commands[client] = np.frombuffer(usercmd, commands.dtype)[0]

    def _call(self, entry: Entry, *arguments: int) -> int:
        words = [signed(word & WORD_MASK) for word in (entry, *arguments)]
        content = struct.pack(f"<{len(words)}i", *words).ljust(4 * self._entry_words, b"\0")
        self.memory.write(self._stack_pointer + FIRST_ARGUMENT, content)
        engine = self.engine
        if self._vm_main(engine.context, engine.memory_address, self._stack_pointer, BUDGET) < 0:
            self._fail()
        return engine.result()

    def _check(self, status: int) -> None:
        if status == driver.NO_FRAME_RATE:
            most = driver.MOST_FRAMES_PER_SECOND
            raise BadInput(f"sv_fps is {self.cvars.text('sv_fps')!r}, not from 1 to {most}")
        if status == driver.STOPPED:
            self._fail()

    def _fail(self) -> NoReturn:
        error = self.engine.failure()
        if isinstance(error, Fault):
            error.message = f"at server time {self.time}: {error.message}"
        with without_run_options():
            raise error


def _identity(setup: Setup) -> tuple[str, str, bytes, Profile]:
    return setup.image.sha256, setup.level.sha256, setup.entities, setup.profile
