"""A disk cache that is only ever a speed-up.

Entries carry a checksum and are replaced atomically, so a damaged, shared or unwritable cache
costs a rebuild and nothing else. Past its limit, the entries that were used longest ago go.
"""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from samebits.support.errors import BadInput
from samebits.support.files import MIB, write_file

_CHECKSUM_BYTES = 32
_NAME_LENGTH = 40
_DEFAULT_LIMIT = "1024"
"""In MiB. Every kernel, a few games and some hundreds of built ports take a third of this."""
_CHECKS_PER_LIMIT = 20
"""Measuring the cache reads every folder, so it is done after each twentieth that is added."""

_unchecked: dict[Path, int] = {}
"""By folder, the bytes that this process has stored since it last measured."""


class Entry(NamedTuple):
    used: float
    size: int
    path: Path


def folder() -> Path:
    return Path(os.environ.get("SAMEBITS_CACHE") or user_cache_path("samebits"))


def limit() -> int:
    """In bytes."""
    text = os.environ.get("SAMEBITS_CACHE_LIMIT") or _DEFAULT_LIMIT
    if not text.isdecimal():
        raise BadInput(f"SAMEBITS_CACHE_LIMIT is {text!r}, and not a whole number of MiB")
    return int(text) * MIB


def entries() -> list[Entry]:
    """Only files with our kind of name, since the folder may be one that holds a user's own."""
    found = []
    for path in folder().glob("*/" + "[0-9a-f]" * _NAME_LENGTH):
        with suppress(OSError):
            status = path.stat()
            found.append(Entry(status.st_mtime, status.st_size, path))
    return found


def shrink(size: int) -> int:
    """Delete entries until at most `size` bytes are left, and give how many bytes went."""
    kept = freed = 0
    for entry in sorted(entries(), reverse=True):
        kept += entry.size
        if kept > size:
            with suppress(OSError):
                entry.path.unlink()
                freed += entry.size
    return freed


def _entry(shelf: str, key: str) -> Path:
    name = sha256(key.encode(errors="backslashreplace")).hexdigest()[:_NAME_LENGTH]
    return folder() / shelf / name


def load(shelf: str, key: str) -> bytes | None:
    """What was stored under `key`, which must name everything that the content depends on."""
    try:
        stored = (entry := _entry(shelf, key)).read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(entry)
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if sha256(content).digest() == checksum else None


def store(shelf: str, key: str, content: bytes) -> None:
    entry = _entry(shelf, key)
    with suppress(OSError, BadInput):
        entry.parent.mkdir(parents=True, exist_ok=True)
        write_file(entry, sha256(content).digest() + content)
    most = limit()
    _unchecked[folder()] = _unchecked.get(folder(), most) + len(content)
    if _unchecked[folder()] >= most // _CHECKS_PER_LIMIT:
        _unchecked[folder()] = 0
        shrink(most)
