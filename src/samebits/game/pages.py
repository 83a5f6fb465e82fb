"""Snapshots of a module's memory that cost what changed, and not its 64 MiB.

Every store marks its page. Once the map is loaded, the memory is copied to a baseline that never
changes, and the marks are cleared. From then on the marked pages are just those that may differ
from the baseline. A snapshot copies them. Restoring puts the baseline back under the pages that
are marked now, lays the snapshot's pages on top, and leaves only those marked.
"""

from dataclasses import dataclass

import numpy as np

from samebits.bits import Array
from samebits.qvm.image import Image
from samebits.qvm.memory import PAGE, Memory, PagedBytes

_ROW = np.dtype((np.void, PAGE + 4))
"""A store marks the page that it starts in, and may run three bytes into the next."""


def _rows(memory: PagedBytes) -> Array:
    return np.ndarray(memory.size // PAGE, _ROW, memory.buffer, strides=(PAGE,))


@dataclass(frozen=True, eq=False)
class Baseline:
    rows: Array
    """All of memory. Pages that were never written take up no room."""
    written: Array
    """The pages that may differ from the QVM's file."""


@dataclass(frozen=True, eq=False)
class SavedPages:
    baseline: Baseline
    numbers: Array
    rows: Array


class PageTracker:
    def __init__(self, image: Image, memory: Memory, marks: Array) -> None:
        self._image, self._memory, self._marks = image, memory, marks.view(bool)
        self._rows = _rows(memory)
        self._file = Baseline(_rows(PagedBytes(memory.size, image.data)), np.zeros(0, np.intp))
        self._baseline = self._file

    def _changed(self, stack_bottom: int) -> Array:
        """Compiled code does not mark the stores to its own frame, so the stack is all counted."""
        dirty, marks = self._memory.dirty, self._marks
        if dirty:
            marks[np.minimum(list(dirty), len(marks) - 1)] = True
            dirty.clear()
        marks[stack_bottom // PAGE :] = True
        return np.flatnonzero(marks)

    def make_baseline(self, stack_bottom: int) -> None:
        written = np.union1d(self._changed(stack_bottom), self._baseline.written)
        rows = _rows(PagedBytes(self._memory.size, self._image.data))
        rows[written] = self._rows[written]
        self._baseline = Baseline(rows, written)
        self._marks[:] = False

    def reload(self, stack_bottom: int) -> None:
        """Go back to the QVM's file, as a restart does."""
        written = np.union1d(self._changed(stack_bottom), self._baseline.written)
        self._rows[written] = self._file.rows[written]
        self._baseline = self._file
        self._marks[:] = False

    def save(self, stack_bottom: int) -> SavedPages:
        numbers = self._changed(stack_bottom)
        return SavedPages(self._baseline, numbers, self._rows[numbers])

    def restore(self, saved: SavedPages, stack_bottom: int) -> None:
        stale = self._changed(stack_bottom)
        self._marks[stale] = False
        if saved.baseline is not self._baseline:
            stale = np.concatenate([stale, self._baseline.written, saved.baseline.written])
            self._baseline = saved.baseline
        self._rows[stale] = self._baseline.rows[stale]
        self._rows[saved.numbers] = saved.rows
        self._marks[saved.numbers] = True
