"""Noticing that the user's Python has hung, and recording where it was in case it dies.

A Python port runs in our own process, because `explain` and `prove` need the function itself and
because a pipe would cost more than most ports do. Before each call we therefore write the row and
its inputs into a block of memory, the `Beacon`. Two things read it:

- A thread here raises `Hung` inside the port when the beacon stands still for too long. That ends
  a loop of Python code, and the traceback gives its line.
- On the command line, the beacon is shared with a parent process (`cli/supervisor.py`), which
  reports what no thread can: a crash, `os._exit`, or a wait or loop inside native code.
"""

import ctypes
import json
import mmap
import os
import struct
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

DEFAULT_TIMEOUT = 10.0
POLL_SECONDS = 0.1
HUNG_HINT = "If it is only slow, raise --timeout."

_PAGE = 1 << 17
"""The room for a task's description, and again for its row: enough for thousands of inputs."""
_ROW_START = _PAGE
_STATE = struct.Struct("<qd")
"""The task's serial number, or 0 between tasks, and its timeout."""
_ROW = struct.Struct("<q")


class Hung(BaseException):
    """Not an `Exception`, so that a port's own `except Exception` does not swallow it."""


@dataclass(frozen=True)
class Activity:
    """What the user's code is doing."""

    name: str
    row: int | None
    """Counted from 0. None for a task without rows, such as loading a file."""
    arguments: Mapping[str, float]


class Beacon:
    """An anonymous mapping, so a parent that forks after making it sees what the child writes."""

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, 2 * _PAGE)
        self._serial = 0

    def begin(
        self, name: str, codes: Mapping[str, str], first_row: int, timeout: float
    ) -> Callable[..., None]:
        """Start a task. The result takes a row's number and inputs, with these `struct` codes."""
        description = json.dumps([name, codes, first_row]).encode() + b"\n"
        if len(description) > _PAGE - _STATE.size:
            mark = self.begin(name[:100], {}, first_row, timeout)
            return lambda row, *_: mark(row)
        self._memory[_STATE.size : _STATE.size + len(description)] = description
        self._serial += 1
        _ROW.pack_into(self._memory, _ROW_START, -1)
        _STATE.pack_into(self._memory, 0, self._serial, timeout)
        return partial(_row_layout(codes).pack_into, self._memory, _ROW_START)

    def end(self) -> None:
        _STATE.pack_into(self._memory, 0, 0, 0.0)

    def position(self) -> tuple[int, int, float]:
        """The task's serial number, its row and its timeout."""
        serial, timeout = _STATE.unpack_from(self._memory)
        return serial, _ROW.unpack_from(self._memory, _ROW_START)[0], timeout

    def activity(self) -> Activity | None:
        if not self.position()[0]:
            return None
        name, codes, first_row = json.loads(self._memory[_STATE.size : _PAGE].partition(b"\n")[0])
        row, *values = _row_layout(codes).unpack_from(self._memory, _ROW_START)
        if row < 0:
            return Activity(name, None, {})
        return Activity(name, first_row + row, dict(zip(codes, values, strict=True)))


def _row_layout(codes: Mapping[str, str]) -> struct.Struct:
    return struct.Struct(_ROW.format + "".join(codes.values()))


class StallClock:
    """Counts polls and not seconds, so time spent suspended is not held against a port."""

    def __init__(self, beacon: Beacon) -> None:
        self._beacon = beacon
        self._position = beacon.position()
        self._polls = 0

    def overdue(self, grace: float = 0.0) -> bool:
        """Poll once: whether one row has now outlasted its timeout by `grace` seconds."""
        position = self._beacon.position()
        self._polls = self._polls + 1 if position == self._position else 0
        self._position = position
        serial, _, timeout = position
        return bool(serial) and self._polls * POLL_SECONDS > timeout + grace


class Watchdog:
    """There is one in a process, `watchdog`. It watches the outermost task of one thread."""

    def __init__(self) -> None:
        self.timeout: float | None = None
        """For ports without their own. The command line sets it, and a program has none."""
        self.first_row = 0
        """The number of the first row of the batch being run."""
        self.reset(None)

    def reset(self, beacon: Beacon | None) -> None:
        """Start afresh, as a forked process must: the thread and the beacon were its parent's."""
        self._beacon = beacon
        self._busy = threading.Lock()
        self._interrupting = threading.Lock()
        self._watched: int | None = None
        self._has_thread = False

    @contextmanager
    def watching(
        self, name: str, codes: Mapping[str, str], timeout: float | None
    ) -> Iterator[Callable[..., None]]:
        """Raise `Hung` in the block if `timeout` passes without a call of the yielded function."""
        busy = self._busy
        if timeout is None or not busy.acquire(blocking=False):
            yield lambda *_: None
            return
        beacon = self._beacon = self._beacon or Beacon()
        try:
            if not self._has_thread:
                self._has_thread = True
                threading.Thread(target=self._patrol, args=(beacon,), daemon=True).start()
            self._watched = threading.get_ident()
            yield beacon.begin(name, codes, self.first_row, timeout)
        finally:
            try:
                with self._interrupting:
                    self._watched = None
            finally:
                beacon.end()
                busy.release()

    def _patrol(self, beacon: Beacon) -> None:
        clock = StallClock(beacon)
        while True:
            time.sleep(POLL_SECONDS)
            with self._interrupting:
                if clock.overdue() and self._watched is not None:
                    _raise_in_thread()(self._watched, Hung)


@cache
def _raise_in_thread() -> Callable[[int, type[BaseException]], int]:
    signature = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_ulong, ctypes.py_object)
    return signature(("PyThreadState_SetAsyncExc", ctypes.pythonapi))


watchdog = Watchdog()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: watchdog.reset(None))
