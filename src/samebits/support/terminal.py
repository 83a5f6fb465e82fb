"""Standard error: notes and the one progress display."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

_CONTROL_CHARACTERS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_SECONDS_BETWEEN_LOG_LINES = 10


def plain(text: str) -> str:
    """Spell out control characters, so that a name from a file cannot steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)


def note(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Show progress and time left. Call the yielded function with each amount of work done.

    A terminal gets a bar. A log gets a line every few seconds, so short jobs print nothing.
    """
    if not sys.stderr.isatty():
        yield _log_lines(label, total)
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(escape(plain(label)), total=total)
        yield lambda amount: display.advance(task, amount)


def _log_lines(label: str, total: float | None) -> Callable[[float], None]:
    started = shown = monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, shown
        done += amount
        now = monotonic()
        if done and now - shown >= _SECONDS_BETWEEN_LOG_LINES:
            shown = now
            if total:
                left = (now - started) * (total - done) / done
                note(f"{label}: {done / total:.0%}, {left:,.0f} s left")
            else:
                note(f"{label}: {done:,.0f}")

    return advance
