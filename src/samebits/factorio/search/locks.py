"""One search at a time on a checkpoint or a results file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from samebits.support.errors import BadInput


@contextmanager
def exclusive_use(path: Path) -> Iterator[None]:
    """Hold `path` for this search, or refuse if another search holds it.

    The lock is on a hidden file beside it, because each save replaces a checkpoint. The system
    drops the lock when its process dies, so a killed search can be resumed at once.
    """
    if path.exists() and not path.is_file():
        yield  # A pipe or a device is never cut back or read again.
        return
    target = path.resolve()
    marker = target.with_name(f".{target.name}.samebits-lock")
    lock = FileLock(marker, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        hint = "Wait for it to end, or name another file."
        raise BadInput(f"{path} is in use by another search", hint) from None
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    try:
        yield
    finally:
        # Removed while it is still held: a search that opened it just before then tries again.
        with suppress(OSError):
            marker.unlink()
        lock.release()
