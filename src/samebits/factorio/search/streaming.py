"""Running a search to its end, with its hits as JSON Lines, and resuming it."""

import json
import os
import select
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from time import monotonic
from typing import IO

from samebits.factorio.search import seeds as seed_lists
from samebits.factorio.search.checkpoint import Checkpoint, Progress
from samebits.factorio.search.hits import Table, best_of
from samebits.factorio.search.locks import exclusive_use
from samebits.factorio.search.plan import Seeds
from samebits.factorio.search.searching import Search
from samebits.support.errors import BadInput
from samebits.support.terminal import note, progress

# Kept without `top` too, so that a gallery can be asked for when the search is resumed.
BEST_KEPT = 12
_SECONDS_BETWEEN_SAVES = 0.5
# On a slow disk, or with a long top list, saves become rarer.
_WORK_FOR_EACH_SAVING = 20


def run_search(
    search: Search, seeds: Seeds, *, top: int | None, output: Path | None, checkpoint: Path | None
) -> Progress:
    """Write every hit as it is found, or the `top` best at the end, to `output` or else stdout."""
    with ExitStack() as stack:
        for path in filter(None, (checkpoint, output)):
            stack.enter_context(exclusive_use(path))
        state, record = Progress(search.no_hits), None
        if checkpoint:
            options = {
                "seeds": seed_lists.identity(seeds),
                "options --top or -o": f"{top} {not output}",
            }
            record = stack.enter_context(closing(Checkpoint(checkpoint, search.identity | options)))
            state = record.load(state)
        file = stack.enter_context(_results_file(output, state.written)) if output else None
        if state.done:
            note(f"Resuming after {state.done:,} of {len(seeds):,} seeds.")
        run = _Run(search, state, file, record)
        run.save()
        with progress("Searching", len(seeds) - state.done) as advance:
            for end, places, table in stack.enter_context(
                closing(search.tables(seeds, state.done))
            ):
                if top is None:
                    run.write(table, places)
                advance(end - state.done)
                state.best = best_of(top or BEST_KEPT, state.best, table)
                state.done, state.hits = end, state.hits + len(table)
                if monotonic() > run.next_save:
                    run.save()
        run.save()
        if top is not None:
            run.write(state.best)
    return state


def _results_file(path: Path, written: int) -> IO[bytes]:
    """Cut back to what the checkpoint vouches for. The rest will be found again."""
    if path.suffix.lower() == ".gz":
        raise BadInput(f"{path}: results are written as they come, so they cannot be compressed")
    if not written:
        return path.open("wb")
    if not path.is_file() or path.stat().st_size < written:
        raise BadInput(f"{path} lacks results that the checkpoint says were written to it")
    os.truncate(path, written)
    return path.open("ab")


class _Run:
    def __init__(
        self, search: Search, state: Progress, file: IO[bytes] | None, record: Checkpoint | None
    ) -> None:
        self._search, self._state, self._file, self._record = search, state, file, record
        self.next_save = 0.0

    def save(self) -> None:
        started = monotonic()
        if self._record:
            if self._file:
                os.fsync(self._file.fileno())
                self._state.written = self._file.tell()
            self._record.save(self._state)
        pause = max(_SECONDS_BETWEEN_SAVES, _WORK_FOR_EACH_SAVING * (monotonic() - started))
        self.next_save = monotonic() + pause

    def _lines(self, table: Table) -> Iterator[bytes]:
        return (f"{json.dumps(hit.to_json())}\n".encode() for hit in self._search.hits(table))

    def write(self, table: Table, places: list[int] | None = None) -> None:
        stream = self._file or sys.stdout.buffer
        if self._file or not self._record or places is None:
            stream.writelines(self._lines(table))
            stream.flush()
            return
        for place, line in zip(places, self._lines(table), strict=True):
            if place >= self._state.printed:
                _wait_for_room(stream)
                self._state.printed = place + 1
                self._record.mark_printed(place + 1)
                stream.write(line)
                stream.flush()


def _wait_for_room(stream: IO[bytes]) -> None:
    """Being killed while a full pipe blocks must not lose a hit that is already marked.

    Where the system cannot say, as on Windows, the write simply goes ahead.
    """
    with suppress(OSError, ValueError):
        select.select([], [stream], [])
