"""When to stop: a time limit, or Ctrl-C. Either leaves the best reading so far."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from samebits.support.errors import BadInput
from samebits.support.terminal import progress

DEFAULT_SECONDS = 300.0


class Budget:
    def __init__(self, seconds: float | None) -> None:
        if seconds is not None and not 0 < seconds < math.inf:
            raise BadInput(f"the budget must be a positive number of seconds, not {seconds}")
        self.is_stated = seconds is not None
        """A budget that the user gave is spent. Otherwise the search ends when it stalls."""
        self.seconds = seconds or DEFAULT_SECONDS
        self.interrupted = False
        self._started = self._shown = monotonic()
        self._advance: Callable[[float], None] = lambda seconds: None

    @property
    def is_spent(self) -> bool:
        now = monotonic()
        self._advance(now - self._shown)
        self._shown = now
        return self.interrupted or now - self._started >= self.seconds

    def restart(self) -> None:
        """Leave out the time spent so far, on compiling and on reading the port."""
        self._started = monotonic()

    @contextmanager
    def running(self, label: str) -> Iterator[None]:
        """Show progress, and take the first Ctrl-C as the end of the budget."""
        is_main = threading.current_thread() is threading.main_thread()
        previous = signal.signal(signal.SIGINT, self._interrupt) if is_main else None
        try:
            with progress(f"{label}, budget used", self.seconds) as self._advance:
                yield
        finally:
            self._advance = lambda seconds: None
            if previous is not None:
                signal.signal(signal.SIGINT, previous)

    def _interrupt(self, *_: object) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True
