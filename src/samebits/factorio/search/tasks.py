"""Cutting a list of seeds into tasks for a pool of workers. Results come back in order.

What a seed costs depends on how early it is rejected, which no estimate knows. So only the first
tasks are sized by the plan's estimate, and later ones by the time that the last one took.
"""

from collections import deque
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager

from samebits.factorio.search.cluster import cluster_pool
from samebits.factorio.search.plan import Found, Plan
from samebits.factorio.search.pools import Pool, process_pool, thread_pool
from samebits.factorio.search.seeds import Seeds
from samebits.support.cores import thread_count

_NANOSECONDS = 1e9
# A task's values take 8 bytes for each seed and condition, so up to 128 MiB.
_MOST_SEEDS_PER_TASK = 1 << 16
# Even a short search keeps all its workers busy until near its end.
_FEWEST_TASKS_PER_WORKER = 8
# Results are taken in order, so the others need work while one slow task is waited for.
_TASKS_AHEAD_PER_WORKER = 3
# A task may have been quick only because none of its few seeds reached the costly steps.
_MOST_GROWTH = 4
# A process takes a few seconds to start and to compile the plan.
_SECONDS_WORTH_PROCESSES = 20


def _pool(
    plan: Plan, seeds: int, threads: int | None, scheduler: str | None
) -> AbstractContextManager[Pool]:
    if scheduler:
        return cluster_pool(plan, scheduler)
    count = min(thread_count(threads), seeds)
    is_long = seeds * plan.cost / _NANOSECONDS > _SECONDS_WORTH_PROCESSES
    if plan.has_surveys and count > 1 and is_long:
        return process_pool(plan, count)
    return thread_pool(plan, count)


def scan_in_order(
    plan: Plan, seeds: Seeds, start: int, *, threads: int | None, scheduler: str | None
) -> Generator[tuple[int, Found], None, None]:
    """For each task from place `start` on: the place where it ended, and what it found."""
    if start >= len(seeds):
        return
    with _pool(plan, len(seeds) - start, threads, scheduler) as pool:
        workers, following, finished = pool.size(), start, 0
        size = pool.seconds_per_task * _NANOSECONDS / plan.cost
        running: deque[tuple[int, int, Callable[[], Found]]] = deque()
        while running or following < len(seeds):
            fair_share = (len(seeds) - start) // (workers * _FEWEST_TASKS_PER_WORKER)
            count = max(int(min(size, fair_share, _MOST_SEEDS_PER_TASK)), 1)
            while len(running) < workers * _TASKS_AHEAD_PER_WORKER and following < len(seeds):
                end = min(following + count, len(seeds))
                running.append((following, end, pool.submit(seeds[following:end])))
                following = end
            first, end, wait = running.popleft()
            found = wait()
            yield end, found._replace(places=found.places + first)
            seconds = max(found.seconds, pool.seconds_per_task / _MOST_GROWTH)
            size, finished = (end - first) * pool.seconds_per_task / seconds, finished + 1
            # Counting a cluster's workers is a round trip, so it is done once a round.
            if finished % workers == 0:
                workers = pool.size()
