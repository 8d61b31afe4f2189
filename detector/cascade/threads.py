"""Shares rows of work among threads. Numba's own `parallel=True` is not safe under threads and forks."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np


@functools.cache
def _pool(_process: int, helpers: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(helpers, thread_name_prefix="facesieve")


def map_in_threads(
    work: Callable[[np.ndarray], Any],
    rows: np.ndarray,
    threads: int,
    costs: np.ndarray | None = None,
) -> list:
    """The results, in order, of `work` on consecutive parts of `rows` that cost about the same."""
    parts = min(threads, len(rows))
    if parts < 2:
        return [work(rows)]
    if costs is None:
        cuts = [len(rows) * part // parts for part in range(parts + 1)]
    else:
        spent = costs.cumsum()
        cuts = [0, *(spent.searchsorted(spent[-1] * part / parts) for part in range(1, parts)), len(rows)]
    pool = _pool(os.getpid(), threads - 1)
    others = [pool.submit(work, rows[cuts[part] : cuts[part + 1]]) for part in range(1, parts)]
    return [work(rows[: cuts[1]]), *(other.result() for other in others)]
