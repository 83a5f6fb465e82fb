"""The workers of a Dask cluster.

Nothing that is sent needs samebits to be unpacked: the plan travels as bytes, and the functions
here are nested, which makes Dask send their code and not their names. So a worker that lacks
samebits, or has another version, can say so, even one that joins in the middle of a search.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from samebits.factorio.search.plan import Found, Plan
from samebits.factorio.search.pools import MOST_LOSSES_PER_TASK, Pool
from samebits.factorio.search.seeds import Seeds
from samebits.support.cluster import RESUMABLE, dask_client
from samebits.support.errors import BadInput

if TYPE_CHECKING:
    from distributed import Client

# A scheduler handles some hundreds of tasks a second, which this shares among as many threads.
_SECONDS_PER_TASK = 2

# A hash of the search's source, or None where samebits is not installed.
Release = str | None
# The pickled result, or else the worker's address and release.
Reply = bytes | tuple[str, Release]


def _remote_functions() -> tuple[Callable[[], Release], Callable[[Release, bytes, bytes], Reply]]:
    def release() -> Release:
        try:
            from samebits.support.fingerprint import source_fingerprint
        except ImportError:
            return None
        return source_fingerprint("samebits.factorio.search.plan")

    def scan(expected: Release, plan: bytes, seeds: bytes) -> Reply:
        if release() != expected:
            from distributed import get_worker

            return get_worker().address, release()
        from samebits.factorio.search.plan import scan_packed

        return scan_packed(plan, seeds)

    return release, scan


def _unfit(role: str, address: str, release: Release) -> BadInput:
    problem = "has another version of samebits" if release else "lacks samebits"
    hint = "Install this version of samebits[cluster] there, and start it again."
    return BadInput(f"the Dask {role} at {address} {problem}", hint)


@contextmanager
def cluster_pool(plan: Plan, address: str) -> Iterator[Pool]:
    with dask_client(address) as client:
        yield _pool(client, plan, address)


def _pool(client: "Client", plan: Plan, address: str) -> Pool:
    from distributed import Future, KilledWorker

    release, scan = _remote_functions()
    ours, packed = release(), pickle.dumps(plan)

    def start(seeds: Seeds) -> Future:
        return client.submit(scan, ours, shared[0], pickle.dumps(seeds), pure=False)

    def result(seeds: Seeds, future: Future) -> Found:
        """Dask moves a lost worker's tasks, but gives up one that was on several lost ones."""
        for _ in range(MOST_LOSSES_PER_TASK):
            try:
                reply: Reply = future.result()
            except KilledWorker:
                if shared[0].status == "error":
                    shared[0] = client.submit(bytes, packed, pure=False)
                future = start(seeds)
                continue
            if isinstance(reply, tuple):
                raise _unfit("worker", *reply)
            found: Found = pickle.loads(reply)
            return found
        raise BadInput("the cluster's workers keep dying on the same seeds", RESUMABLE)

    if (theirs := client.run_on_scheduler(release)) != ours:
        raise _unfit("scheduler", address, theirs)
    for worker, theirs in client.run(release, on_error="ignore").items():
        if theirs != ours:
            raise _unfit("worker", worker, theirs)
    # Scattered data would die with its worker. A task's result is simply made again.
    shared = [client.submit(bytes, packed, pure=False)]
    return Pool(
        lambda seeds: partial(result, seeds, start(seeds)),
        lambda: max(sum(client.nthreads().values()), 1),
        _SECONDS_PER_TASK,
    )
