"""Running a command in a child process, so that the user's Python cannot end it unnoticed.

The parent does nothing but wait. The child tells it the exit status through shared memory, so a
child that ends in any other way, even by `os._exit(0)`, is never taken for a verdict. The beacon
(`ports/watchdog.py`) says which row it was on.
"""

import mmap
import os
import select
import signal
from collections.abc import Callable

from samebits.cli.output import Exit
from samebits.ports.watchdog import HUNG_HINT, POLL_SECONDS, Beacon, StallClock, watchdog
from samebits.support.children import reaper
from samebits.support.terminal import note

_GRACE_SECONDS = 1.5
"""Time for the child's own watchdog to act first, since that one can name the line."""
_POLLS_TO_OBEY_INTERRUPT = 20
_UNFINISHED = 255
_INTERRUPTED = 130


def supervise(work: Callable[[], int]) -> int:
    """The exit status. This returns in both processes, and each should then exit with it."""
    beacon, reported = Beacon(), mmap.mmap(-1, 1)
    reported[0] = _UNFINISHED
    # The child stays in the terminal's process group, so this reaper is told its number.
    with reaper('read child; read never; kill -s KILL "$child"') as shell:
        assert shell.stdin is not None
        ended, living = os.pipe()
        child = os.fork()
        if child:
            os.close(living)
            return _wait(child, ended, beacon, reported)
        shell.stdin.write(b"%d\n" % os.getpid())
    watchdog.reset(beacon)
    reported[0] = status = work()
    return status


def _wait(child: int, ended: int, beacon: Beacon, reported: mmap.mmap) -> int:
    interrupts: list[int] = []
    signal.signal(signal.SIGINT, lambda number, frame: interrupts.append(number))
    clock = StallClock(beacon)
    polls_since_interrupt = 0
    hung = False
    while not (waited := os.waitpid(child, os.WNOHANG))[0]:
        # The pipe closes as the child ends, which saves the rest of a poll.
        if select.select([ended], [], [], POLL_SECONDS)[0]:
            waited = os.waitpid(child, 0)
            break
        if interrupts:
            # Ctrl-C has reached the child too, but `kill -INT` has not.
            polls_since_interrupt += 1
            if polls_since_interrupt == _POLLS_TO_OBEY_INTERRUPT // 2:
                os.kill(child, signal.SIGINT)
            elif polls_since_interrupt > _POLLS_TO_OBEY_INTERRUPT:
                os.kill(child, signal.SIGKILL)
        elif clock.overdue(_GRACE_SECONDS):
            hung = True
            os.kill(child, signal.SIGKILL)
    if reported[0] != _UNFINISHED:
        return reported[0]
    if interrupts:
        return _INTERRUPTED
    note(f"error: {_cause(beacon, os.waitstatus_to_exitcode(waited[1]), hung)}")
    return Exit.BAD_INPUT


def _cause(beacon: Beacon, status: int, hung: bool) -> str:
    from samebits.ports.port import python_call

    if hung:
        what = f"gave no answer for {beacon.position()[2]:g} s. {HUNG_HINT}"
    elif status < 0:
        what = f"crashed ({signal.strsignal(-status)})"
    else:
        what = f"exited with status {status}"
    activity = beacon.activity()
    if activity is None:
        return f"the process {what} before it had a result"
    if activity.row is None:
        return f"{activity.name} {what}"
    return f"row {activity.row + 1}: {python_call(activity.name, activity.arguments)} {what}"
