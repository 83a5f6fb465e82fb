"""Many runs of one function over NumPy arrays, in native code and on every core."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.qvm.faults import Fault
from samebits.qvm.image import Image
from samebits.qvm.jit.driver import RESULT, MemoryCopy, Moment, driver_for
from samebits.qvm.jit.machine import LARGEST_BUDGET, NativeMachine, Unsupported, address_of
from samebits.qvm.jit.target import NativeTrap
from samebits.qvm.memory import Memory
from samebits.qvm.profiles import Profile
from samebits.support.cores import thread_count
from samebits.support.terminal import progress

# Between tasks a thread hears of Ctrl-C and of another's fault.
_CALLS_IN_TASK = 8192


class Transfer(NamedTuple):
    """An array to copy to or from `address`, an item for each row, or each row and step."""

    moment: Moment
    address: int
    items: Array
    """An input may be broadcast."""


@dataclass(frozen=True)
class Batch:
    """Each row starts as the image with `memory` written, and calls `entry` once a step."""

    image: Image
    profile: Profile
    budget: int
    entry: int
    memory: Sequence[tuple[int, bytes]] = ()
    native: Mapping[int, NativeTrap] = field(default_factory=dict)

    def run(
        self,
        transfers: Sequence[Transfer],
        rows: int,
        *,
        steps: int = 1,
        threads: int | None = None,
    ) -> list[int]:
        """Raise the Fault of the first row that has one. Return those that need the interpreter."""
        baseline = self._prepared(Memory(self.image, self.profile))
        copies = tuple(_checked(transfer, baseline, rows, steps) for transfer in transfers)
        arrays = np.array([_strides(transfer) for transfer in transfers], np.int64)
        idle: SimpleQueue[NativeMachine] = SimpleQueue()
        idle.put(model := self._machine())
        drive = driver_for(model.target, copies).run
        call = model.stack_pointer, min(self.budget, LARGEST_BUDGET), model.function(self.entry)
        shared = *call, address_of(baseline), arrays.ctypes.data

        def work(task: range) -> int:
            try:
                machine = idle.get_nowait()
            except Empty:
                machine = self._machine()
            row = task.start
            while (row := drive(*machine.addresses, *shared, row, task.stop, steps)) < task.stop:
                failure = machine.failure(self.budget)
                if not isinstance(failure, Unsupported):
                    if isinstance(failure, Fault):
                        failure.row = row
                    raise failure
                unsupported.append(row)
                row += 1
            idle.put(machine)
            return len(task)

        unsupported: list[int] = []
        size = max(_CALLS_IN_TASK // max(steps, 1), 1)
        _in_parallel(
            work, [range(at, min(at + size, rows)) for at in range(0, rows, size)], threads
        )
        return sorted(unsupported)

    def _machine(self) -> NativeMachine:
        machine = NativeMachine(self.image, self.profile, native=self.native)
        self._prepared(machine.memory)
        return machine

    def _prepared(self, memory: Memory) -> Memory:
        for address, content in self.memory:
            memory.write(address, content)
        return memory


def _is_stepwise(transfer: Transfer) -> bool:
    return transfer.moment in (Moment.BEFORE_STEP, Moment.AFTER_STEP)


def _checked(transfer: Transfer, memory: Memory, rows: int, steps: int) -> MemoryCopy:
    """Native code trusts every size and address that passes here."""
    moment, address, items = transfer
    is_output = moment in (Moment.AFTER_STEP, Moment.AFTER_ROW)
    if items.shape != ((rows, steps) if _is_stepwise(transfer) else (rows,)):
        raise ValueError(f"an array of shape {items.shape} for {rows} rows of {steps} steps")
    if items.dtype.hasobject or (is_output and not items.flags.writeable):
        raise ValueError("an array that native code cannot use")
    if not (is_output and address == RESULT and items.itemsize == np.int64().itemsize):
        memory.check(address, items.itemsize)
    return MemoryCopy(moment, address, items.itemsize)


def _strides(transfer: Transfer) -> tuple[int, int, int]:
    items = transfer.items
    return items.ctypes.data, items.strides[0], items.strides[-1]


def _in_parallel(work: Callable[[range], int], tasks: list[range], threads: int | None) -> None:
    workers = max(min(thread_count(threads), len(tasks)), 1)
    with ThreadPoolExecutor(workers) as pool, progress("Running", sum(map(len, tasks))) as advance:
        try:
            for done in map(work, tasks) if workers == 1 else pool.map(work, tasks):
                advance(done)
        finally:
            pool.shutdown(cancel_futures=True)


def at_row(fault: Fault, row: int) -> Fault:
    fault.row = int(row)
    return fault
