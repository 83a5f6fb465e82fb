"""Giving a probe's pointers something to point to.

A fresh image holds null pointers, since the game sets them as it runs. When a name leads through
one, it gets a zeroed block of scratch memory. The assembler reserves a stack at the end of bss, but
the engine puts the real stack at the top of memory, so the low end of that reserve is free.
"""

from collections.abc import Iterable

from samebits.captures.names import fold
from samebits.decompile.layouts import DataType, Pointer, Struct
from samebits.qvm.image import STACK_RESERVE, Image
from samebits.qvm.lookup import pointee
from samebits.qvm.memory import bytes_of
from samebits.qvm.profiles import Profile
from samebits.qvm.trap_tables import trap_names, trap_number
from samebits.support.errors import BadInput

MARGIN = 2048
"""Free bytes after a block, since a structure is often only the known start of a larger one."""
_LEAST_STACK = 16 * 1024
"""Where memory ends with the reserve, the stack is in it too. Movement needs a quarter of this."""
_ALIGNMENT = 16


class Scratch:
    """Hands out blocks, above any of `taken` that lie in the same part of memory."""

    def __init__(self, image: Image, profile: Profile, taken: Iterable[int] = ()) -> None:
        start = max(image.bss_end - STACK_RESERVE, len(image.data), 4)
        self._end = max(image.stack_floor(profile), image.bss_end - _LEAST_STACK)
        reserve = range(start, min(self._end, image.bss_end))
        self._next = max([start, *(at + MARGIN for at in taken if at in reserve)])

    def has_room(self, size: int) -> bool:
        return self._next + size <= self._end

    def take(self, size: int) -> int:
        if not self.has_room(size):
            raise BadInput(
                f"there is no room left for a block of {size:,} bytes",
                hint="Give some of the pointers an address in `memory`.",
            )
        address = self._next
        self._next += -(-size // _ALIGNMENT) * _ALIGNMENT
        return address


def trap_pointers(image: Image, kind: DataType) -> dict[int, int]:
    """By offset, the trap for each function pointer that is named after one, as `pm->trace` is."""
    if not isinstance(kind, Struct) or image.module != "game":
        return {}
    traps = {fold(name): trap_number(number) for number, name in trap_names("game").items()}
    return {
        member.offset: traps[fold(member.name)]
        for member in kind.members.values()
        if member.signature and fold(member.name) in traps
    }


class Pointers:
    """The memory that a probe fixes, and the pointers that its names lead through."""

    def __init__(self, image: Image, profile: Profile, scratch: Scratch) -> None:
        self._image, self._scratch = image, scratch
        self._mask = image.memory_size(profile) - 1
        self._bytes: dict[int, int] = {}
        self._followed: dict[int, tuple[str, int]] = {}
        self.defaults: dict[int, bytes] = {}
        """To write before the probe's own values."""
        self.blocks: dict[int, bytes] = {}
        """The pointers that were given a block, to write after the probe's own values."""

    def fix(self, address: int, content: bytes) -> None:
        self._bytes.update(enumerate(content, address))

    def follow(self, address: int, pointer: Pointer, path: str) -> int:
        if address not in self._followed:
            if not (target := self._held_at(address)):
                target = self._scratch.take(pointee(pointer).size + MARGIN)
                self.blocks[address] = bytes_of(target)
            self._followed[address] = path, target
            for offset, trap in trap_pointers(self._image, pointer.target).items():
                self.defaults[target + offset] = bytes_of(trap)
        return self._followed[address][1]

    def check(self, inputs: Iterable[tuple[str, range]]) -> None:
        """A name would mean the wrong place if a pointer on its way were changed after all."""
        inputs = list(inputs)
        for address, (path, target) in self._followed.items():
            if self._held_at(address) not in (0, target):
                raise BadInput(f"the pointer {path} is followed before it is given its value")
            for name, span in inputs:
                if span.start < address + 4 and address < span.stop:
                    raise BadInput(
                        f"{name} cannot be an input, since other names lead through {path}"
                    )

    def _held_at(self, address: int) -> int:
        initial = self._image.data[address : address + 4].ljust(4, b"\0")
        content = bytes(self._bytes.get(at, byte) for at, byte in enumerate(initial, address))
        return int.from_bytes(content, "little") & self._mask
