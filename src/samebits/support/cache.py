"""A disk cache that is only ever a speed-up.

Entries carry a checksum and are replaced atomically, so a damaged, shared or unwritable cache
costs a rebuild and nothing else.
"""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from samebits.support.errors import BadInput
from samebits.support.files import write_file

_CHECKSUM_BYTES = 32


def _entry(shelf: str, key: str) -> Path:
    root = Path(os.environ.get("SAMEBITS_CACHE") or user_cache_path("samebits"))
    return root / shelf / sha256(key.encode(errors="backslashreplace")).hexdigest()[:40]


def load(shelf: str, key: str) -> bytes | None:
    """What was stored under `key`, which must name everything that the content depends on."""
    try:
        stored = _entry(shelf, key).read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if sha256(content).digest() == checksum else None


def store(shelf: str, key: str, content: bytes) -> None:
    entry = _entry(shelf, key)
    with suppress(OSError, BadInput):
        entry.parent.mkdir(parents=True, exist_ok=True)
        write_file(entry, sha256(content).digest() + content)
