"""Working on a large area a piece at a time, on any number of threads."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from samebits.factorio.maps.area import Area
from samebits.support.cores import thread_count
from samebits.support.terminal import progress

Result = TypeVar("Result")

# In tiles or pixels. Smaller pieces waste more on margins, and larger ones leave threads idle.
PIECE = 512
# Entities need tiles 96 beyond their area, which would be half the work of a piece of 512.
SURVEY_PIECE = 1024


def in_parallel(
    work: Callable[[Area], Result], pieces: Iterable[Area], label: str, threads: int | None
) -> Iterator[tuple[Area, Result]]:
    """Each piece with its result, in order and with progress."""
    areas = list(pieces)
    pool = ThreadPoolExecutor(thread_count(threads))
    try:
        with progress(label, len(areas)) as advance:
            for area, result in zip(areas, pool.map(work, areas), strict=True):
                yield area, result
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)
