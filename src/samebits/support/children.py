"""Child processes that cannot outlive this one.

A process that gets SIGKILL runs no clean-up, so something else must end its children. Each child
is put in a process group with a small shell, the reaper, which waits on a pipe from us. However
we end, the system closes that pipe, and the reaper then kills its whole group: the child, and
whatever a launcher such as `cargo run` has started in turn. The reaper starts first, so there is
no moment at which a child is unguarded. Windows has no process groups: there a child is killed
only when we end in order.
"""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def reaper(script: str) -> Iterator["subprocess.Popen[bytes]"]:
    """A shell in a group of its own, which reads a pipe that only this process writes."""
    quiet = subprocess.DEVNULL
    owner, command = os.getpid(), ["/bin/sh", "-c", script]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    ) as shell:
        try:
            yield shell
        finally:
            # A forked copy of this process only lets go of the pipe. Since one may still hold it,
            # the owner cannot count on the reaper.
            if os.getpid() == owner:
                with suppress(OSError):
                    os.killpg(shell.pid, signal.SIGKILL)


@contextmanager
def mortal_group() -> Iterator[int | None]:
    """A `process_group` for `subprocess`. Its members die when the block or this process ends."""
    if os.name != "posix":
        yield None
        return
    with reaper("read never; kill -s KILL 0") as shell:
        yield shell.pid
