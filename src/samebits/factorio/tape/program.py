"""Compiled expressions, evaluated at points or over a grid on any number of threads."""

import math
import operator
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Lock

import numpy as np
from numpy.typing import ArrayLike, NDArray

from samebits.factorio.kernels.instructions import BLOCK, Op
from samebits.factorio.kernels.interpreter import sweep
from samebits.factorio.rules import Rule
from samebits.factorio.tape.assembler import Tape, assemble, whole_vectors
from samebits.factorio.tape.graph import Node, in_order
from samebits.support.errors import BadInput

Floats = NDArray[np.float32]

MOST_GRID_VALUES = 1 << 31
_POINTS_A_BATCH = 512
# Few enough that threads end together and Ctrl-C is heard, and enough to hide the hand-over.
_FEWEST_BATCHES_A_TASK = 16
_MOST_BATCHES_A_TASK = 2048
_TASKS_A_THREAD = 16
_POSITIONS_A_TILE = 256


def thread_count(threads: int | None) -> int:
    """`None` stands for all the cores that this process may use."""
    if threads is None:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    if threads < 1:
        raise BadInput(f"threads must be at least 1, not {threads}")
    return threads


def checked_seed(seed: int) -> int:
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or not 0 <= seed < 1 << 32:
        raise BadInput(f"a seed is a whole number from 0 to {(1 << 32) - 1}, not {seed!r}")
    return int(seed)


def as_positions(coordinates: ArrayLike) -> Floats:
    """The game holds a position in 256ths of a tile, cut toward zero."""
    try:
        exact = np.asarray(coordinates, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise BadInput(f"positions must be numbers ({error})") from None
    if not (np.abs(exact) < 2**31 / _POSITIONS_A_TILE).all():
        raise BadInput("a position must be a finite number within 8,388,608 tiles of the origin")
    # Adding 0 turns -0 into 0, which is all that an integer can hold.
    return (np.trunc(exact * _POSITIONS_A_TILE) / _POSITIONS_A_TILE + 0.0).astype(np.float32)


class Program:
    """Expressions compiled together. It is thread-safe, and keeps its caches between calls."""

    def __init__(
        self, roots: Sequence[Node], surface_seed: int, unconfirmed: Sequence[Rule] = ()
    ) -> None:
        self.unconfirmed = tuple(unconfirmed)
        self._roots = roots
        self._surface_seed = surface_seed
        self._is_one_batch = any(node.op is Op.RANDOM_PENALTY for node in in_order(roots))
        self._tapes: dict[int | None, tuple[Tape, list[Floats]]] = {}
        self._lock = Lock()

    def at(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        threads: int | None = None,
        surface_seed: int | None = None,
    ) -> Floats:
        """Values as `[expression, *shape]`. The points of one call are one `random_penalty` batch."""
        return self._at_inputs([as_positions(x), as_positions(y)], threads, surface_seed)

    def _at_inputs(
        self, inputs: Sequence[Floats], threads: int | None, surface_seed: int | None
    ) -> Floats:
        try:
            inputs = np.broadcast_arrays(*inputs)
        except ValueError:
            shapes = " and ".join(str(array.shape) for array in inputs)
            raise BadInput(f"arrays of the shapes {shapes} do not broadcast together") from None
        count = inputs[0].size
        width = whole_vectors(count) if self._is_one_batch else _POINTS_A_BATCH
        out = np.empty((len(self._roots), 1, count), np.float32)
        stacked = np.ascontiguousarray(np.stack(inputs).reshape(len(inputs), count))
        self._sweep(width, stacked, out, -(-count // width), (0, 0, 0), threads, surface_seed)
        return out.reshape(len(self._roots), *inputs[0].shape)

    def grid(
        self,
        left: float,
        top: float,
        width: int,
        height: int,
        *,
        step: float = 1,
        threads: int | None = None,
        surface_seed: int | None = None,
    ) -> Floats:
        """Values as `[expression, j, i]`, at `(left + i * step, top + j * step)`.

        A `random_penalty` batch is a block of 32x32 samples, which is a chunk when `step` is 1.
        """
        width, height = operator.index(width), operator.index(height)
        if min(width, height) < 0 or not 0 < step < math.inf:
            raise BadInput("a grid needs a step above 0, and a width and height of at least 0")
        if max(width, 1) * max(height, 1) * len(self._roots) > MOST_GRID_VALUES:
            raise BadInput(
                f"the grid has more than the limit of {MOST_GRID_VALUES:,} values",
                hint="Evaluate it in strips.",
            )
        (skip_x, xs), (skip_y, ys) = _axis(left, width, step), _axis(top, height, step)
        inputs = np.zeros((2, max(len(xs), len(ys))), np.float32)
        inputs[0, : len(xs)], inputs[1, : len(ys)] = xs, ys
        out = np.empty((len(self._roots), height, width), np.float32)
        across, down = len(xs) // BLOCK, len(ys) // BLOCK
        self._sweep(
            None, inputs, out, across * down, (across, skip_x, skip_y), threads, surface_seed
        )
        return out

    def _sweep(
        self,
        width: int | None,
        inputs: Floats,
        out: Floats,
        batches: int,
        blocks: tuple[int, int, int],
        threads: int | None,
        surface_seed: int | None,
    ) -> None:
        seed = checked_seed(self._surface_seed if surface_seed is None else surface_seed)
        threads = thread_count(threads)
        share = batches // (threads * _TASKS_A_THREAD) if threads > 1 else batches
        share = min(max(share, _FEWEST_BATCHES_A_TASK), _MOST_BATCHES_A_TASK)

        def work(first: int) -> None:
            with self._borrowed_tape(width, len(inputs)) as tape:
                sweep(tape, seed, inputs, out, first, min(first + share, batches), blocks)

        starts = range(0, batches, share)
        if threads == 1 or len(starts) == 1:
            for first in starts:
                work(first)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(work, starts))

    @contextmanager
    def _borrowed_tape(self, width: int | None, inputs: int) -> Iterator[Floats]:
        with self._lock:
            if width not in self._tapes:
                # One tape for points is kept, since each size of batch may need its own.
                self._tapes = {
                    key: kept for key, kept in self._tapes.items() if not (key and width)
                }
                self._tapes[width] = assemble(self._roots, width=width, inputs=inputs), []
            tape, idle = self._tapes[width]
            copy = idle.pop() if idle else tape.load()
        yield copy
        idle.append(copy)


def _axis(start: float, count: int, step: float) -> tuple[int, Floats]:
    """The samples to skip, and the coordinates of the whole blocks that cover `count` samples."""
    as_positions(start)
    skip = math.floor(start / step) % BLOCK
    samples = np.arange(-(-(skip + count) // BLOCK) * BLOCK) - skip
    return skip, as_positions(start + samples * float(step))
