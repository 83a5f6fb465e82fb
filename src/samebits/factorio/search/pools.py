"""The workers of a search on this machine: threads, or processes of their own."""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from threading import Lock, local

from samebits.factorio.search.plan import Found, Plan
from samebits.factorio.search.seeds import Seeds
from samebits.support.children import mortal_group
from samebits.support.errors import BadInput

# Short enough that Ctrl-C is heard and threads end together, and long enough to hide its set-up.
_SECONDS_PER_TASK = 0.2
# A task whose worker is lost goes to another. If it takes this many with it, it is the cause.
MOST_LOSSES_PER_TASK = 3


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Seeds], Callable[[], Found]]
    """Starts a task, and gives the call that waits for its result."""
    size: Callable[[], int]
    """How many tasks run at once. A cluster's size may change during a search."""
    seconds_per_task: float = _SECONDS_PER_TASK


@contextmanager
def _executor(threads: int) -> Iterator[ThreadPoolExecutor]:
    executor = ThreadPoolExecutor(threads)
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def thread_pool(plan: Plan, threads: int) -> Iterator[Pool]:
    # Compile now, so that an interrupt does not have to wait for a thread that is compiling.
    plan.scan(range(0))
    if threads == 1:
        yield Pool(lambda seeds: partial(plan.scan, seeds), lambda: 1)
        return
    with _executor(threads) as executor:
        yield Pool(lambda seeds: executor.submit(plan.scan, seeds).result, lambda: threads)


@contextmanager
def process_pool(plan: Plan, count: int) -> Iterator[Pool]:
    """For surveys, which hold Python's lock too much of the time for threads to help."""
    # Kernels are compiled here once, and not by every worker.
    plan.without_bounds().scan(range(1))
    with mortal_group() as group, _executor(count) as executor:
        workers = _Workers(pickle.dumps(plan), group)
        try:
            yield Pool(lambda seeds: executor.submit(workers.scan, seeds).result, lambda: count)
        finally:
            workers.close()


class _Workers:
    """Each thread that calls `scan` has a process of its own, which runs `serve`."""

    def __init__(self, plan: bytes, group: int | None) -> None:
        self._plan, self._group = plan, group
        self._own, self._lock, self._is_closed = local(), Lock(), False
        self._started: list[subprocess.Popen[bytes]] = []

    def scan(self, seeds: Seeds) -> Found:
        for _ in range(MOST_LOSSES_PER_TASK):
            is_new = "worker" not in vars(self._own)
            if is_new:
                self._own.worker = self._start()
            worker = self._own.worker
            try:
                worker.stdin.write((self._plan if is_new else b"") + pickle.dumps(seeds))
                worker.stdin.flush()
                answer: Found | BadInput = pickle.load(worker.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                worker.kill()
                del self._own.worker
                continue
            if isinstance(answer, BadInput):
                raise answer
            return answer
        hint = "They may be short of memory: give fewer --threads, or a smaller area."
        raise BadInput(f"{MOST_LOSSES_PER_TASK} workers in a row died on the same seeds", hint)

    def _start(self) -> "subprocess.Popen[bytes]":
        # -P keeps a user's file in the current folder from standing in for a module.
        command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
        with self._lock:
            if self._is_closed:
                raise BadInput("the search has ended")
            pipe = subprocess.PIPE
            worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, process_group=self._group)
            self._started.append(worker)
        return worker

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for worker in self._started:
            with suppress(OSError), worker:
                worker.kill()


def serve() -> None:
    """In a worker: read a plan, and then answer one task after another."""
    with suppress(EOFError, BrokenPipeError):
        plan: Plan = pickle.load(sys.stdin.buffer)
        while True:
            try:
                pickle.dump(plan.scan(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            except BadInput as error:
                pickle.dump(error, sys.stdout.buffer)
            sys.stdout.buffer.flush()
