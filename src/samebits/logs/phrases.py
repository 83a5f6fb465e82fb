"""Lists and counts, as reports and notes word them."""

from collections.abc import Sequence

_MOST_NAMES = 12
"""About a line of names."""


def listed(names: Sequence[object]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(map(str, names[:_MOST_NAMES])) + (f" and {more:,} more" if more > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
