"""The frames that exported code is tested on, each with the answers that the world gave.

`tests/frames.bin` is little-endian words, and structures as the game lays them out:

    file      "SBFRAMES", version, count, then that many runs
    run       a name in 32 bytes, the settings, ps, pm, count, then that many frames
    frame     the command, count, that many queries, then ps and pm afterwards
    query     0 for a trace or 1 for contents, start, mins, maxs, end, the entity to skip, the mask,
              and a trace_t, whose first word is the contents. What a query lacks is zero.
"""

import struct
from collections import abc
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from samebits.qvm.faults import DEFAULT_BUDGET, Fault
from samebits.qvm.image import Image
from samebits.qvm.jit.machine import NativeMachine
from samebits.qvm.memory import Memory
from samebits.qvm.opcodes import WORD_MASK
from samebits.qvm.profiles import Profile
from samebits.qvm.traps import TrapHost
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, record_fields
from samebits.urt.export.course import Vector
from samebits.urt.export.project import Movement
from samebits.urt.layouts import PLAYER_STATE, PMOVE, TRACE
from samebits.urt.movement.sequences import Sequence, read_sequences

VERSION = 1
QUERY = struct.Struct("<I48sII56s")
_TRACE, _CONTENTS = 0, 1
_ANY_ENTITY = 0x8000_0000
"""In place of the entity to skip, where the recording does not say."""
_VECTOR = 12


@dataclass(frozen=True)
class RecordedFrame:
    command: bytes
    queries: list[bytes]
    ps: bytes
    pm: bytes


@dataclass(frozen=True)
class Run:
    start: Sequence
    settings: bytes
    frames: list[RecordedFrame]


class World(Protocol):
    def trace(self, start: Vector, mins: Vector, maxs: Vector, end: Vector, mask: int) -> bytes: ...
    def contents(self, point: Vector) -> int: ...


class _RecordingHost(TrapHost):
    """Answers the two collision traps from a world, and notes each query."""

    def __init__(self, image: Image, profile: Profile, memory: Memory, world: World) -> None:
        super().__init__(image.module, profile, memory)
        self._world = world
        self.queries: list[bytes] = []

    def call(self, number: int, args: abc.Sequence[int]) -> int:
        name, memory = self._names.get(number), self._memory
        if name == "Trace":
            result, *pointers, skipped, mask = args[:7]
            vectors = b"".join(memory.read(each, _VECTOR) for each in pointers)
            start, mins, maxs, end = struct.iter_unpack("<3f", vectors)
            memory.write(result, answer := self._world.trace(start, mins, maxs, end, mask))
            self.queries.append(QUERY.pack(_TRACE, vectors, skipped, mask, answer))
            return 0
        if name == "PointContents":
            point = memory.read(args[0], _VECTOR)
            found = self._world.contents(struct.unpack("<3f", point))
            self.queries.append(QUERY.pack(_CONTENTS, point, args[1], 0, _word(found)))
            return found
        return super().call(number, args)


class FrameRecorder:
    """Runs the QVM in the JIT, which shares nothing with the decompiler."""

    def __init__(self, image: Image, profile: Profile, movement: Movement) -> None:
        self._image, self._profile, self._movement = image, profile, movement
        self._machine = NativeMachine(image, profile)

    def _start(self, start: Sequence) -> bytes:
        """Fill the memory, and give the settings in it."""
        memory = self._machine.note_changes()
        memory.reset()
        for address, content in (*start.memory.items(), (start.ps_address, start.ps)):
            memory.write(address, content)
        places = self._movement.addresses.items()
        return b"".join(memory.read(address, each.type.size) for each, address in places)

    def record(self, starts: Iterable[Sequence], world: World) -> Iterator[Run]:
        machine, memory = self._machine, self._machine.memory
        machine.traps = host = _RecordingHost(self._image, self._profile, memory, world)
        for start in starts:
            settings, frames = self._start(start), []
            for command in start.commands:
                host.queries = []
                memory.write(start.pm_address, start.pm_with(command))
                try:
                    machine.call(start.entry, [start.pm_address], DEFAULT_BUDGET)
                except Fault:
                    # The game divides by zero if it fires a weapon whose clip holds no rounds.
                    break
                ps = memory.read(start.ps_address, len(start.ps))
                pm = memory.read(start.pm_address, len(start.pm))
                frames.append(RecordedFrame(command, host.queries, ps, pm))
            if frames:
                yield Run(start, settings, frames)

    def captured(self, path: StrPath) -> Iterator[Run]:
        """The runs of a file whose frames hold their results and their `world`."""
        for start in read_sequences(path):
            with record_fields(f"{path}, {start.name}"):
                frames = list(map(_captured_frame, start.commands, start.reported))
            sizes = (len(start.ps), len(start.pm)) == (PLAYER_STATE.size, PMOVE.size)
            if not sizes or start.entry != self._movement.project.entry.address:
                raise BadInput(f"{path}: {start.name} is not a run of Urban Terror's Pmove")
            yield Run(start, self._start(start), frames)


def _word(value: int) -> bytes:
    return struct.pack("<I", value & WORD_MASK)


def _sized(digits: object, size: int) -> bytes:
    if len(content := bytes.fromhex(str(digits))) != size:
        raise ValueError(f"{digits!s:.20}... has {len(content)} bytes, not {size}")
    return content


def _captured_frame(command: bytes, frame: Mapping[str, object]) -> RecordedFrame:
    if not isinstance(world := frame["world"], list):
        raise ValueError("a frame's world must be a list")
    ps, pm = _sized(frame["ps"], PLAYER_STATE.size), _sized(frame["pm"], PMOVE.size)
    return RecordedFrame(command, list(map(_captured_query, world)), ps, pm)


def _captured_query(query: object) -> bytes:
    match query:
        case ["c", point, int(contents)]:
            return QUERY.pack(_CONTENTS, _sized(point, _VECTOR), _ANY_ENTITY, 0, _word(contents))
        case ["t", vectors, int(mask), answer]:
            question = _sized(vectors, 4 * _VECTOR), _ANY_ENTITY, mask & WORD_MASK
            return QUERY.pack(_TRACE, *question, _sized(answer, TRACE.size))
    raise ValueError(f"{query!r:.40} is not a query")


def encoded(runs: list[Run]) -> bytes:
    parts = [b"SBFRAMES", _word(VERSION), _word(len(runs))]
    for run in runs:
        name = struct.pack("31sx", run.start.name.encode("ascii", "replace"))
        parts += [name, run.settings, run.start.ps, run.start.pm, _word(len(run.frames))]
        for frame in run.frames:
            parts += [frame.command, _word(len(frame.queries)), *frame.queries, frame.ps, frame.pm]
    return b"".join(parts)
