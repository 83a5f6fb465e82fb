"""When to stop: a time limit, or Ctrl-C. Either leaves the best candidate so far.

No stage looks at the clock by itself. The few loops in which all the time goes (tracing a row,
scoring a batch, listing a formula's neighbours) call `Budget.check`, which raises `OutOfTime`.
A stage keeps its best answer where its caller can find it, and is simply unwound.
"""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Literal

from samebits.support.errors import BadInput
from samebits.support.terminal import progress

DEFAULT_SECONDS = 300.0
"""Without a stated budget, a search ends when it stalls. This is for one that never does."""
Stop = Literal["budget", "interrupt"]


class OutOfTime(BaseException):
    """Not an `Exception`, so that a port's own `except Exception` cannot swallow it."""


class Budget:
    def __init__(self, seconds: float | None) -> None:
        if seconds is not None and not 0 < seconds < math.inf:
            raise BadInput(f"the budget must be a positive number of seconds, not {seconds}")
        self.patience = 1.0 if seconds is None else math.inf
        """How many stalls end a search. A budget that the user gave is used up."""
        self.seconds = seconds or DEFAULT_SECONDS
        self.stopped: Stop | None = None
        """What has cut a stage short, if anything has."""
        self._shown = monotonic()
        self._deadline = self._shown + self.seconds
        self._is_interrupted = False
        self._advance: Callable[[float], None] = lambda seconds: None
        self._overtime = 0.0

    def check(self) -> None:
        now = monotonic()
        if self._shown < (shown := min(now, self._deadline)):
            self._advance(shown - self._shown)
            self._shown = shown
        if now >= self._deadline + self._overtime:
            self.stopped = "interrupt" if self._is_interrupted else "budget"
            raise OutOfTime

    @contextmanager
    def overtime(self, seconds: float) -> Iterator[None]:
        """Let a stage that follows the search run until that long after the deadline."""
        outer, self._overtime = self._overtime, seconds
        try:
            yield
        finally:
            self._overtime = outer

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave out the time spent inside, on compiling the kernel for this processor."""
        started = monotonic()
        yield
        if not self._is_interrupted:
            self._deadline += monotonic() - started
            self._shown += monotonic() - started

    @contextmanager
    def reserving(self, times: float) -> Iterator[None]:
        """End the search earlier, to leave so many times as long as this takes for what follows."""
        started = monotonic()
        yield
        self._deadline -= min(times * (monotonic() - started), self.seconds / 2)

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
        if self._is_interrupted:
            raise KeyboardInterrupt
        self._is_interrupted = True
        self._deadline = min(self._deadline, monotonic())
