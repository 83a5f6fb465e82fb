"""Telling a .NET assembly from a native DLL."""

import struct
from pathlib import Path

_HEADER_POINTER = 0x3C
_OPTIONAL_HEADER = 24
"""From the start of the PE header."""
_DIRECTORIES = {0x10B: 96, 0x20B: 112}
"""Where the data directories start in the optional header, by its first word: 32 or 64 bits."""
_CLR_DIRECTORY = 14


def is_assembly(path: Path) -> bool:
    """Whether the file is a PE image whose directory of .NET metadata is filled in."""
    try:
        with path.open("rb") as stream:
            head = stream.read(4096)
        (start,) = struct.unpack_from("<I", head, _HEADER_POINTER)
        (magic,) = struct.unpack_from("<H", head, start + _OPTIONAL_HEADER)
        entry = start + _OPTIONAL_HEADER + _DIRECTORIES[magic] + 8 * _CLR_DIRECTORY
        (address,) = struct.unpack_from("<I", head, entry)
    except (OSError, KeyError, struct.error):
        return False
    return head[start : start + 4] == b"PE\0\0" and address != 0
