"""Work shared between threads. Numba's own parallel loops survive neither a fork nor concurrent callers."""

import functools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, contextmanager
from contextvars import ContextVar

import numba
from threadpoolctl import ThreadpoolController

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


class _SerialProducts(ContextDecorator):
    """Keeps BLAS to one thread. After a product its threads spin for a tenth of a second, on the cores that we need."""

    def __init__(self) -> None:
        self._lock, self._callers = threading.Lock(), 0

    @functools.cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:  # the limit is the whole process's, so the first caller sets it and the last lifts it
            self._callers += 1
            if self._callers == 1:
                self._limit = self._libraries.limit(limits=1, user_api="blas")

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if self._callers == 0:
                self._limit.restore_original_limits()


serial_products = _SerialProducts()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(serial_products, "_lock", threading.Lock()))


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
