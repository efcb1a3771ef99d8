"""Work shared between threads. Numba's own parallel loops survive neither a fork nor concurrent callers."""

import functools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

import numba

# joblib sets NUMBA_NUM_THREADS in its workers to their share of the cores.
_CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_ALLOWED = ContextVar("threads", default=_CORES)


@contextmanager
def limited_to(threads: int) -> Iterator[None]:
    """Inside this, "every core" means that many."""
    token = _ALLOWED.set(threads)
    try:
        yield
    finally:
        _ALLOWED.reset(token)


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that this process may use, -2 all but one, and so on."""
    if n_jobs == 0:
        raise ValueError("n_jobs cannot be 0: use 1 for one thread, or -1 for all cores")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, _ALLOWED.get() + 1 + (n_jobs or -1))


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(_CORES, thread_name_prefix="hiforest")


def in_chunks(work: Callable[[slice], object], count: int, chunk: int, threads: int | None) -> None:
    """Call `work` on slices that cover `range(count)`, on the caller's thread and `threads - 1` others."""
    starts = iter(range(0, count, chunk))

    def drain() -> None:
        try:
            for start in starts:
                work(slice(start, min(start + chunk, count)))
        finally:
            for _ in starts:  # after an error or Ctrl-C, the other threads stop too
                pass

    others = min(thread_count(threads), -(-count // chunk)) - 1
    futures = [_pool(os.getpid()).submit(drain) for _ in range(others)]
    drain()
    for future in futures:
        if not future.cancel():
            future.result()
