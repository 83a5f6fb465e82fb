"""The workers of a Dask cluster.

Nothing that is sent needs samebits to be unpacked: the plan travels as bytes, and the functions
here are nested, which makes Dask send their code and not their names. So a worker that lacks
samebits, or has another version, can say so, even one that joins in the middle of a search.
"""

import logging
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial

from samebits.factorio.search.plan import Found, Plan
from samebits.factorio.search.pools import MOST_LOSSES_PER_TASK, Pool
from samebits.factorio.search.seeds import Seeds
from samebits.support.errors import BadInput
from samebits.support.terminal import note

# A scheduler handles some hundreds of tasks a second, which this shares among as many threads.
_SECONDS_PER_TASK = 2
_SECONDS_TO_CONNECT = 15
_RESUMABLE = "--checkpoint makes a search resumable."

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
    try:
        from distributed import Client, Future, KilledWorker
    except ImportError:
        raise BadInput("a cluster needs Dask", "Install samebits[cluster].") from None
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise BadInput(f"no Dask scheduler answers at {address} ({error})") from None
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
        raise BadInput("the cluster's workers keep dying on the same seeds", _RESUMABLE)

    with client:
        try:
            if (theirs := client.run_on_scheduler(release)) != ours:
                raise _unfit("scheduler", address, theirs)
            workers = client.run(release, on_error="ignore")
            for worker, theirs in workers.items():
                if theirs != ours:
                    raise _unfit("worker", worker, theirs)
            if not workers:
                note("note: the cluster has no workers yet; waiting for one")
            # Scattered data would die with its worker. A task's result is simply made again.
            shared = [client.submit(bytes, packed, pure=False)]
            yield Pool(
                lambda seeds: partial(result, seeds, start(seeds)),
                lambda: max(sum(client.nthreads().values()), 1),
                _SECONDS_PER_TASK,
            )
        except (CancelledError, OSError, ImportError) as error:
            raise BadInput(f"the cluster could not go on: {error!r}", _RESUMABLE) from None
