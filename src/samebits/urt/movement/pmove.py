"""A game's Pmove, compiled and joined to a map, one frame at a time."""

from collections.abc import Iterator
from functools import cache
from pathlib import PurePath

from samebits.bsp.maps import Map, load_map
from samebits.qvm.faults import DEFAULT_BUDGET, Fault, without_run_options
from samebits.qvm.image import Image
from samebits.qvm.jit.machine import NativeMachine
from samebits.qvm.profiles import Profile
from samebits.support.errors import BadInput
from samebits.support.files import StrPath
from samebits.support.terminal import note
from samebits.urt.movement.sequences import Sequence, read_sequences
from samebits.urt.movement.world import native_traps


class Pmove:
    def __init__(self, image: Image, profile: Profile, level: Map, start: Sequence) -> None:
        self.image, self.profile, self.level, self.start = image, profile, level, start
        self.traps = native_traps(image, level)
        self.machine = NativeMachine(image, profile, native=self.traps)
        self.memory = self.machine.memory
        try:
            image.require_entry(start.entry)
            self.memory.check(start.pm_address, len(start.pm))
            for address, content in (*start.memory.items(), (start.ps_address, start.ps)):
                self.memory.write(address, content)
        except BadInput as error:
            raise BadInput(f"{start.name}: {error.message}", "Is it for this binary?") from None

    @property
    def ps(self) -> bytes:
        return self.memory.read(self.start.ps_address, len(self.start.ps))

    def pages(self) -> dict[int, bytes]:
        """All of memory that is not as in the image."""
        return self.machine.note_changes().changes()

    def frame(self, command: bytes) -> tuple[bytes, bytes]:
        """The playerState and the pmove_t after one call."""
        start = self.start
        self.memory.write(start.pm_address, start.pm_with(command))
        with without_run_options():
            self.machine.call(start.entry, [start.pm_address], DEFAULT_BUDGET)
        return self.ps, self.memory.read(start.pm_address, len(start.pm))

    def frames(self) -> Iterator[tuple[bytes, bytes]]:
        for number, command in enumerate(self.start.commands, 1):
            try:
                yield self.frame(command)
            except Fault as fault:
                place = f"{self.start.name}, frame {number}"
                raise BadInput(f"{place}: {fault.message}", fault.hint) from None


def open_sequences(path: StrPath, image: Image, profile: Profile, source: str) -> Iterator[Pmove]:
    """Each sequence of a file, ready to run. In a pk3 or folder, each finds its own map."""

    @cache
    def level_for(name: str | None, surface_or: int) -> Map:
        level = load_map(source, name=name, surface_or=surface_or)
        if name is not None and PurePath(level.name).stem.lower() != name.lower():
            note(f"warning: {path} was made on the map {name}, but this is {level.name}")
        return level

    for sequence in read_sequences(path):
        yield Pmove(image, profile, level_for(sequence.map, sequence.surface_or), sequence)
