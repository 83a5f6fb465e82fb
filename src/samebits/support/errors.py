"""The one error type, and helpers for wording it."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches


class BadInput(Exception):
    """Something the user gave cannot be used. The command line prints it and exits 2."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        if not self.hint:
            return self.message
        separator = "\n" if "\n" in self.message else ". "
        return f"{self.message.rstrip('.')}{separator}{self.hint}"


def repeated(names: Iterable[str]) -> str | None:
    """The first name that comes more than once."""
    return next((name for name, count in Counter(names).items() if count > 1), None)


def suggest(name: str, known: Iterable[str], *, list_up_to: int = 12) -> str | None:
    """A hint that offers the nearest known names, or all of them when they are few."""
    names = list(known)
    if near := get_close_matches(name, names, n=3):
        return f"Did you mean {' or '.join(near)}?"
    return f"Known: {', '.join(names)}." if 0 < len(names) <= list_up_to else None
