"""Connecting to a Dask cluster, which searches use beyond one machine."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import TYPE_CHECKING

from samebits.support.errors import BadInput
from samebits.support.terminal import note

if TYPE_CHECKING:
    from distributed import Client

RESUMABLE = "--checkpoint makes a search resumable."
_SECONDS_TO_CONNECT = 15


@contextmanager
def dask_client(address: str) -> Iterator["Client"]:
    """A failure of the cluster, in connecting or later in the block, becomes bad input."""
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
        try:
            yield client
        except (KilledWorker, CancelledError, OSError, ImportError) as error:
            hint = f"Each worker needs this release of samebits. {RESUMABLE}"
            raise BadInput(f"the cluster could not go on: {error!r}", hint) from None
