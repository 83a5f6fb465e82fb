"""Running a search to its end, with its hits as JSON Lines, and resuming it."""

import json
import os
import select
import sys
from collections.abc import Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from time import monotonic
from typing import IO

from samebits.factorio.search import seeds as seed_lists
from samebits.factorio.search.checkpoint import Progress, SearchCheckpoint
from samebits.factorio.search.finder import Search
from samebits.factorio.search.hits import Hit
from samebits.factorio.search.locks import exclusive_use
from samebits.factorio.search.seeds import Seeds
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
            twins = " with twins merged" if search.merges_twins else ""
            options = {
                "seeds": seed_lists.identity(seeds),
                "options --top or -o": f"{top} {not output}{twins}",
            }
            record = stack.enter_context(
                closing(SearchCheckpoint(checkpoint, search.identity | options))
            )
            state = record.load(state)
        file = stack.enter_context(_results_file(output, state.written)) if output else None
        total = len(seeds) * len(search.variants)
        if state.done:
            note(f"Resuming after {state.done:,} of {total:,} seeds.")
        writer = _Writer(state, file, record)
        writer.save()
        with progress("Searching", total - state.done) as advance:
            for end, places, table in stack.enter_context(
                closing(search.tables(seeds, state.done))
            ):
                if top is None:
                    writer.write(search.hits(table), places)
                advance(end - state.done)
                state.best = search.best_of(top or BEST_KEPT, state.best, table)
                state.done, state.hits = end, state.hits + len(table)
                if monotonic() > writer.next_save:
                    writer.save()
        writer.save()
        if top is not None:
            writer.write(search.best_hits(state.best, seeds))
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


class _Writer:
    """Keeps the results and the checkpoint in step."""

    def __init__(
        self, state: Progress, file: IO[bytes] | None, record: SearchCheckpoint | None
    ) -> None:
        self._state, self._file, self._record = state, file, record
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

    def write(self, hits: Iterable[Hit], places: list[int] | None = None) -> None:
        lines = (f"{json.dumps(hit.to_json())}\n".encode() for hit in hits)
        stream = self._file or sys.stdout.buffer
        if self._file or not self._record or places is None:
            stream.writelines(lines)
            stream.flush()
            return
        for place, line in zip(places, lines, strict=True):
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
