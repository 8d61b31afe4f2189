"""The two places where files are processed: local processes, and a Dask cluster."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, as_completed
from contextlib import contextmanager
from functools import partial
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import Any, NamedTuple

from pebble import ProcessExpired, ProcessPool

from ..errors import ClusterError

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10


class Pool(NamedTuple):
    """`submit` takes a function and its arguments. A future raises `crash` if its work killed the worker."""

    submit: Callable[..., Any]
    as_completed: Callable[[list[Any]], Iterable[Any]]
    crash: type[Exception]


@contextmanager
def local_pool(jobs: int) -> Iterator[Pool]:
    """Pebble replaces a process that dies, where the standard library's pool would fail every file that waits."""
    pool = ProcessPool(jobs, initializer=_prepare, initargs=[jobs], context=get_context("spawn"))
    try:
        yield Pool(lambda function, *arguments: pool.schedule(function, list(arguments)), as_completed, ProcessExpired)
    finally:
        pool.stop()
        pool.join()


def _prepare(jobs: int) -> None:
    Thread(target=_end_with_parent, daemon=True).start()
    if jobs > 1:
        from ..outputs.video import VideoWriter
        from ..sources.video import Video

        # Threads beyond a job's share of the cores only cost time and memory.
        Video.threads = VideoWriter.threads = max(1, (os.cpu_count() or 1) // jobs)


def _end_with_parent() -> None:
    """If the batch is killed outright, a worker would else run on to the end of a long video."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def cluster_pool(address: str) -> Iterator[Pool]:
    import distributed
    from distributed.client import ClosedClientError

    # Dask logs a traceback for each broken connection, and also raises the error that is reported here.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            log.info("Waiting for a worker to join the scheduler.")
        completed = partial(distributed.as_completed, loop=client.loop)
        try:
            yield Pool(partial(client.submit, pure=False), completed, distributed.KilledWorker)
        except (CancelledError, ClosedClientError, OSError):
            raise ClusterError(f"lost the scheduler at {address}; run the same command again to go on") from None
