"""How many threads to use."""

import os

from samebits.support.errors import BadInput


def thread_count(threads: int | None = None) -> int:
    """`None` stands for all the cores that this process may use."""
    if threads is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if threads < 1:
        raise BadInput(f"threads must be at least 1, not {threads}")
    return threads
