"""Runs a graph's tapes on any number of threads. Each thread borrows a copy of its own."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.kernels.driver import sweep
from samebits.factorio.kernels.instructions import BLOCK, MOST_INPUTS, Op, Sweep
from samebits.factorio.tape.assembler import Tape, assemble, whole_vectors
from samebits.factorio.tape.graph import Node, in_order
from samebits.support.cores import thread_count
from samebits.support.errors import BadInput

Floats = NDArray[np.float32]

# Long enough to hide the cost of an instruction, while its operands stay in the first cache.
_POINTS_PER_BATCH = 512
# Few enough that threads end together and Ctrl-C is heard, and enough to hide the hand-over.
_FEWEST_BATCHES_PER_TASK = 16
_MOST_BATCHES_PER_TASK = 2048
_TASKS_PER_THREAD = 16


def checked_seed(seed: int) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or not 0 <= seed < 1 << 32:
        raise BadInput(f"a seed is a whole number from 0 to {(1 << 32) - 1}, not {seed!r:.60}")
    return int(seed)


class Runner:
    def __init__(self, roots: Sequence[Node]) -> None:
        self.roots = roots
        self._is_one_batch = any(node.op is Op.RANDOM_PENALTY for node in in_order(roots))
        self._tapes: dict[int | None, tuple[Tape, list[Floats]]] = {}
        self._lock = Lock()

    def points(
        self, inputs: Sequence[Floats], seed: int, threads: int | None, *, cut: bool
    ) -> Floats:
        """With `cut`, the inputs are cut toward zero to 1/256, as the game cuts a position."""
        try:
            inputs = np.broadcast_arrays(*inputs)
        except ValueError:
            shapes = " and ".join(str(array.shape) for array in inputs)
            raise BadInput(f"arrays of the shapes {shapes} do not broadcast together") from None
        count = inputs[0].size
        width = whole_vectors(count) if self._is_one_batch else _POINTS_PER_BATCH
        out = np.empty((len(self.roots), 1, count), np.float32)
        self._sweep(width, inputs, out, -(-count // width), Sweep(cut=int(cut)), seed, threads)
        return out.reshape(len(self.roots), *inputs[0].shape)

    def blocks(
        self,
        xs: Floats,
        ys: Floats,
        skip: tuple[int, int],
        out: Floats,
        seed: int,
        threads: int | None,
    ) -> None:
        """`xs` and `ys` cover whole blocks. Their first `skip` columns and rows are left out."""
        across, down = len(xs) // BLOCK, len(ys) // BLOCK
        self._sweep(None, (xs, ys), out, across * down, Sweep(across, *skip), seed, threads)

    def _sweep(
        self,
        width: int | None,
        inputs: Sequence[Floats],
        out: Floats,
        batches: int,
        shape: Sweep,
        seed: int,
        threads: int | None,
    ) -> None:
        seed, threads = checked_seed(seed), thread_count(threads)
        # Numba would compile anew for each layout, or for an array that is read-only.
        flat = [np.require(array.ravel(), requirements=("C", "A", "W")) for array in inputs]
        flat += [np.empty(0, np.float32)] * (MOST_INPUTS - len(flat))
        share = batches // (threads * _TASKS_PER_THREAD) if threads > 1 else batches
        share = min(max(share, _FEWEST_BATCHES_PER_TASK), _MOST_BATCHES_PER_TASK)

        def work(first: int) -> None:
            with self._borrowed_tape(width, len(inputs)) as tape:
                sweep(tape, seed, tuple(flat), out, first, min(first + share, batches), shape)

        starts = range(0, batches, share)
        if threads == 1 or len(starts) <= 1:
            for first in starts:
                work(first)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(work, starts))

    @contextmanager
    def _borrowed_tape(self, width: int | None, inputs: int) -> Iterator[Floats]:
        with self._lock:
            if width not in self._tapes:
                if width:
                    # Each size of batch may need a tape of its own, so only the last is kept.
                    self._tapes = {key: kept for key, kept in self._tapes.items() if not key}
                self._tapes[width] = assemble(self.roots, width=width, inputs=inputs), []
            tape, idle = self._tapes[width]
            copy = idle.pop() if idle else tape.load()
        yield copy
        idle.append(copy)
