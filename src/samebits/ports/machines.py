"""Which machine a binary is for, from its first bytes. This needs none of the `native` extra."""

import platform
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from samebits.support.files import StrPath

SIGNATURE_HINT = "Give its C prototype, as in --signature 'float f(const float v[3])'."
_HEADER_BYTES = 4096
_ELF = {3: "i386", 8: "MIPS", 20: "PowerPC", 40: "32-bit Arm", 62: "x86-64", 183: "arm64"}
_PE = {0x14C: "i386", 0x8664: "x86-64", 0xAA64: "arm64"}
_MACH_O = {7: "i386", 0x0100_0007: "x86-64", 0x0100_000C: "arm64"}
_HOSTS = {"x86_64": "x86-64", "amd64": "x86-64", "aarch64": "arm64", "arm64": "arm64"}


class BinaryKind(NamedTuple):
    processor: str
    system: str

    @property
    def is_this_one(self) -> bool:
        """On a processor that we have no name for, the system's own loader is left to say."""
        system = {"win32": "Windows", "darwin": "macOS"}.get(sys.platform, "Linux")
        processor = _HOSTS.get(platform.machine().lower(), self.processor)
        return (processor, system) == self

    def __str__(self) -> str:
        return f"{self.system} on the {self.processor} processor"


def machine_of(path: StrPath) -> BinaryKind | None:
    """None for anything but an ELF, PE or single Mach-O file for a processor that we know of."""
    with suppress(OSError, KeyError, ValueError), Path(path).open("rb") as file:
        head = file.read(_HEADER_BYTES)
        if head[:4] == b"\x7fELF":
            number = int.from_bytes(head[18:20], "big" if head[5:6] == b"\2" else "little")
            return BinaryKind(_ELF[number], "Linux")
        if head[:2] == b"MZ":
            start = int.from_bytes(head[60:64], "little") + 4
            return BinaryKind(_PE[int.from_bytes(head[start : start + 2], "little")], "Windows")
        if head[1:4] == b"\xfa\xed\xfe":
            return BinaryKind(_MACH_O[int.from_bytes(head[4:8], "little")], "macOS")
    return None
