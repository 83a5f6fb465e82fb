"""Scanning seeds in tasks, on threads or on a Dask cluster. Results come back in order."""

import logging
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from samebits.factorio.search.plan import Found, Plan, Seeds
from samebits.support.cores import thread_count
from samebits.support.errors import BadInput
from samebits.support.terminal import note

# By the plan's estimate, which ignores early rejection and so errs on the long side.
_NANOSECONDS_A_THREAD_TASK = 2e8
_NANOSECONDS_A_CLUSTER_TASK = 2e9
_MOST_SEEDS_A_TASK = 1 << 16
_FEWEST_TASKS_A_THREAD = 8
_TASKS_AHEAD_A_THREAD = 3
_SECONDS_TO_CONNECT = 15


@dataclass(frozen=True)
class _Pool:
    # Starts a task, and gives the call that waits for its result.
    submit: Callable[[Seeds], Callable[[], Found]]
    # A cluster's size may change during a search.
    threads: Callable[[], int]
    nanoseconds_a_task: float = _NANOSECONDS_A_THREAD_TASK


@contextmanager
def _threads(plan: Plan, threads: int) -> Iterator[_Pool]:
    # Compile now, so that an interrupt does not have to wait for a thread that is compiling.
    plan.scan(range(0))
    if threads == 1:
        yield _Pool(lambda seeds: partial(plan.scan, seeds), lambda: 1)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield _Pool(lambda seeds: pool.submit(plan.scan, seeds).result, lambda: threads)
    finally:
        pool.shutdown(cancel_futures=True)


def _itself(plan: Plan) -> Plan:
    return plan


@contextmanager
def _cluster(plan: Plan, address: str) -> Iterator[_Pool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise BadInput("a cluster needs Dask", "Install samebits[cluster].") from None
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(f"no Dask scheduler answers at {address} ({error})") from None
    with client:
        if not client.nthreads():
            note("note: the cluster has no workers yet; waiting for one")
        # Scattered data would die with its worker. A task's result is simply made again.
        shared = client.submit(_itself, plan, pure=False)
        try:
            yield _Pool(
                lambda seeds: client.submit(Plan.scan, shared, seeds, pure=False).result,
                lambda: max(sum(client.nthreads().values()), 1),
                _NANOSECONDS_A_CLUSTER_TASK,
            )
        except (KilledWorker, CancelledError, ConnectionError, ImportError) as error:
            hint = (
                "Each worker needs this release of samebits. --checkpoint makes a search resumable."
            )
            raise BadInput(f"the cluster could not go on: {error!r}", hint) from None


def scan_in_order(
    plan: Plan, seeds: Seeds, start: int, *, threads: int | None, scheduler: str | None
) -> Iterator[tuple[int, Found]]:
    """For each task from place `start` on: the place where it ended, and what it found."""
    with _cluster(plan, scheduler) if scheduler else _threads(plan, thread_count(threads)) as pool:
        fair_share = (len(seeds) - start) // (pool.threads() * _FEWEST_TASKS_A_THREAD)
        size = max(min(int(pool.nanoseconds_a_task / plan.cost), fair_share, _MOST_SEEDS_A_TASK), 1)
        starts = range(start, len(seeds), size)
        running: deque[Callable[[], Found]] = deque()
        ahead = 0
        for number, first in enumerate(starts):
            if number % max(ahead, 1) == 0:
                ahead = pool.threads() * _TASKS_AHEAD_A_THREAD
            for following in starts[number + len(running) : number + ahead]:
                running.append(pool.submit(seeds[following : following + size]))
            places, values = running.popleft()()
            yield min(first + size, len(seeds)), Found(places + first, values)
