"""A player on a map, moved by the game's own code."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from samebits.bits import Array
from samebits.bsp.maps import Map, load_map
from samebits.game.commands import (
    TURN,
    Command,
    Held,
    degrees,
    held_after,
    to_usercmd,
    to_usercmds,
)
from samebits.qvm.faults import DEFAULT_BUDGET, Fault
from samebits.qvm.image import STACK_RESERVE, Image
from samebits.qvm.jit.batches import Batch, Transfer
from samebits.qvm.jit.driver import Moment
from samebits.qvm.loader import load_image
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.qvm.profiles import find_profile
from samebits.support.errors import BadInput, suggest
from samebits.support.files import StrPath, record_fields
from samebits.urt.movement.layout import Layout, find_layout
from samebits.urt.movement.pmove import Pmove
from samebits.urt.movement.sequences import COMMAND_OFFSET, Sequence

# The game lifts a player this far above a spawn point.
_SPAWN_LIFT = 9
# The structures go in the unused stack reserve, at addresses that read well.
_ROUND_ADDRESS = 1000


@dataclass(frozen=True)
class Frame:
    """The records have the layout's names, as in `frame.state.velocity`."""

    command: np.record
    """The usercmd that the game was given."""
    state: np.record
    move: np.record
    """The pmove_t afterwards: the box, the water level and what was touched."""
    events: tuple[str, ...]


@dataclass(frozen=True)
class Checkpoint:
    """All of a simulator's memory that differs from the image, and the view that it holds."""

    _sha256: str
    _pages: Mapping[int, bytes]
    _start: Sequence
    _held: Held


class Simulator:
    """Starts at spawn point `spawn`, the first by default, and then applies `state`.

    `state` is a whole record or some fields by name. `layout` and `names` describe another game.
    """

    def __init__(
        self,
        qvm: StrPath | Image,
        map: StrPath | Map,
        *,
        spawn: int | None = None,
        state: Mapping[str, object] | np.void | None = None,
        cvars: Mapping[str, object] | None = None,
        profile: str = "default",
        layout: StrPath | None = None,
        names: Iterable[StrPath] | None = None,
    ) -> None:
        image = load_image(qvm, module="game")
        self._layout = find_layout(image, layout, names)
        self.map = map if isinstance(map, Map) else load_map(map)
        self._pmove = Pmove(image, find_profile(profile), self.map, _blank(image, self._layout))
        self._held = Held(0, 0, 0)
        given = {"ps": state} if isinstance(state, np.void) else dict(state or {})
        self.set({"pm.ps": self._pmove.start.ps_address, **self._layout.start})
        self.set(dict(self._layout.cvars.values()))
        if spawn is not None or self.map.spawn_points or not given:
            self.set(_at_spawn(self.map, spawn or 0))
        self.set(given)
        self.set_cvars(cvars or {})

    @property
    def state(self) -> np.record:
        """The playerState now, as a read-only NumPy record."""
        state: np.record = np.frombuffer(self._pmove.ps, self._layout.state_dtype)[0]
        return state

    @property
    def view(self) -> tuple[float, float]:
        """The yaw and pitch that a command keeps if it gives none."""
        return degrees(float(self._held.yaw)), degrees(float(self._held.pitch))

    def set(self, values: Mapping[str, object]) -> None:
        """Change fields by name: `origin`, `velocity[2]`, `pm.trace_mask`, or a global."""
        pmove = self._pmove
        with record_fields("the state"):
            changes = list(self._layout.encode(values))
        template = bytearray(pmove.start.pm)
        for field, content in changes:
            if field.root == "pm":
                template[field.offset : field.offset + len(content)] = content
            else:
                base = pmove.start.ps_address if field.root == "ps" else 0
                pmove.memory.write(base + field.offset, content)
        pmove.start = replace(pmove.start, pm=bytes(template))
        changed = {field.name for field, _ in changes}
        if "view_angles[1]" in changed:
            self._held = self._held._replace(yaw=self._yaw_of(self.state))
        if "pm.cmd.weapon" in changed:
            weapon = self._layout.field("pm.cmd.weapon").of(pmove.start.pm)
            self._held = self._held._replace(weapon=weapon[0])

    def set_cvars(self, cvars: Mapping[str, object]) -> None:
        known = self._layout.cvars
        for name, value in cvars.items():
            if name.lower() not in known:
                raise BadInput(
                    f"{self._layout.game}'s movement reads no cvar {name!r}",
                    hint=f"{suggest(name, known) or ''} Fields of the state are set with --set.",
                )
            self.set({known[name.lower()][0]: value})

    def step(self, command: Command) -> Frame:
        """Run one frame."""
        state = self.state
        usercmd = to_usercmd(command, self._layout.buttons, int(state["command_time"]), self._held)
        return self._frame(usercmd, state)

    def run(self, commands: Command | Iterable[Command]) -> list[Frame]:
        """Run frames in turn. One Command may hold arrays with an item for each frame."""
        return [self._frame(usercmd, self.state) for usercmd in self._usercmds(commands)]

    def snapshot(self) -> Checkpoint:
        pmove = self._pmove
        return Checkpoint(pmove.image.sha256, pmove.pages(), pmove.start, self._held)

    def restore(self, checkpoint: Checkpoint) -> None:
        pmove = self._pmove
        if checkpoint._sha256 != pmove.image.sha256:
            raise BadInput(f"the snapshot is not of {pmove.image.name}")
        pmove.machine.note_changes().reset(checkpoint._pages)
        pmove.start, self._held = checkpoint._start, checkpoint._held

    def rollouts(
        self,
        commands: Command,
        *,
        starts: Array | None = None,
        every_frame: bool = False,
        threads: int | None = None,
    ) -> np.recarray:
        """Try many futures at once, on all cores, and leave this simulator as it is.

        The arrays in `commands` broadcast to (rollouts, frames). `starts` gives each rollout its
        own state, such as the ends of earlier ones. The result is a record array of states: the
        last of each rollout, or with `every_frame` all of them.
        """
        layout, pmove, start = self._layout, self._pmove, self._pmove.start
        begins = np.atleast_1d(self.state if starts is None else starts)
        if begins.dtype != layout.state_dtype or begins.ndim != 1:
            raise BadInput("starts must be a row of states, as `rollouts` returns")
        held = (
            self._held if starts is None else self._held._replace(yaw=self._yaw_of(begins[:, None]))
        )
        times = begins["command_time"][:, None]
        usercmds = to_usercmds(commands, layout.buttons, times, held, times.shape)
        if usercmds.ndim != 2:
            raise BadInput(f"commands have the shape {usercmds.shape}, not (rollouts, frames)")
        shape = usercmds.shape
        states = np.empty(shape if every_frame else shape[:1], layout.state_dtype)
        arguments = pmove.machine.stack_pointer + FIRST_ARGUMENT
        transfers = [
            Transfer(Moment.BEFORE_ROW, start.ps_address, np.broadcast_to(begins, shape[:1])),
            Transfer(Moment.BEFORE_STEP, arguments, _repeated(np.uint32(start.pm_address), shape)),
            Transfer(Moment.BEFORE_STEP, start.pm_address, _repeated(np.void(start.pm), shape)),
            Transfer(Moment.BEFORE_STEP, start.pm_address + COMMAND_OFFSET, usercmds),
            Transfer(
                Moment.AFTER_STEP if every_frame else Moment.AFTER_ROW, start.ps_address, states
            ),
        ]
        memory = tuple(pmove.pages().items())
        batch = Batch(pmove.image, pmove.profile, DEFAULT_BUDGET, start.entry, memory, pmove.traps)
        try:
            stuck = batch.run(transfers, shape[0], steps=shape[1], threads=threads)
        except Fault as fault:
            raise BadInput(f"rollout {fault.row}: {fault.message}") from None
        if stuck:
            raise BadInput(f"rollout {stuck[0]} reached code that only the interpreter can run")
        return states.view(np.recarray)

    def _yaw_of(self, state: np.record | Array) -> Array:
        """The command that keeps a state's yaw."""
        has_offsets = "delta_angles" in self._layout.state.members
        yaw = np.rint(np.nan_to_num(state["view_angles"][..., 1] % 360) * np.float64(TURN / 360))
        offset = state["delta_angles"][..., 1] if has_offsets else 0
        steps: Array = (yaw.astype(np.int64) - offset) % TURN
        return steps

    def _usercmds(self, commands: Command | Iterable[Command]) -> list[bytes]:
        time, held = self.state["command_time"], self._held
        usercmds: list[bytes] = []
        for command in [commands] if isinstance(commands, Command) else commands:
            row = to_usercmds(command, self._layout.buttons, time, held)
            if row.ndim != 1:
                raise BadInput("run takes one row of commands", hint="Use rollouts for several.")
            if len(row):
                usercmds += [usercmd.tobytes() for usercmd in row]
                time, held = row[-1]["server_time"], held_after(usercmds[-1])
        return usercmds

    def _frame(self, usercmd: bytes, before: np.record) -> Frame:
        layout = self._layout
        ps, pm = self._pmove.frame(usercmd)
        self._held = held_after(usercmd)
        state = np.frombuffer(ps, layout.state_dtype)[0]
        return Frame(
            np.frombuffer(usercmd, layout.move_dtype["cmd"])[0],
            state,
            np.frombuffer(pm, layout.move_dtype)[0],
            _events(layout, state, int(before["event_sequence"])),
        )


def prepared(simulator: Simulator, commands: Iterable[Command], name: str) -> Pmove:
    """A simulator's state and these commands, ready to run as a sequence."""
    pmove = simulator._pmove
    usercmds = tuple(simulator._usercmds(commands))
    start = replace(pmove.start, name=name, memory=pmove.pages(), ps=pmove.ps, commands=usercmds)
    return Pmove(pmove.image, pmove.profile, pmove.level, start)


def layout_of(simulator: Simulator) -> Layout:
    return simulator._layout


def _repeated(item: np.generic, shape: tuple[int, ...]) -> Array:
    return np.broadcast_to(np.array(item), shape)


def _events(layout: Layout, state: np.record, before: int) -> tuple[str, ...]:
    """The state keeps only the last few, so the game itself loses any more in one frame."""
    after = int(state["event_sequence"])
    if after == before:
        return ()
    slots = state["events"].tolist()
    numbers = [slots[at % len(slots)] for at in range(max(before, after - len(slots)), after)]
    return tuple(layout.events.get(number, f"event_{number}") for number in numbers if number)


def _blank(image: Image, layout: Layout) -> Sequence:
    def rounded(address: int) -> int:
        return -(-address // _ROUND_ADDRESS) * _ROUND_ADDRESS

    pm_address = rounded(max(image.bss_end - STACK_RESERVE, len(image.data)))
    ps_address = rounded(pm_address + layout.move.size)
    pm, ps = bytes(layout.move.size), bytes(layout.state.size)
    return Sequence(layout.game, layout.entry, pm_address, ps_address, {}, pm, ps)


def _at_spawn(level: Map, number: int) -> dict[str, object]:
    if not 0 <= number < len(level.spawn_points):
        raise BadInput(
            f"{level.name} has {len(level.spawn_points)} spawn points, so none is number {number}",
            hint="`samebits bsp info` lists them, from 0. Or set the state's origin.",
        )
    point = level.spawn_points[number]
    x, y, z = point.origin
    return {"origin": (x, y, z + _SPAWN_LIFT), "view_angles[1]": point.yaw}
