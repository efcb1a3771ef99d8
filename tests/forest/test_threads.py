import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hiforest.forest.threads import in_chunks, limited_to, serial_products, thread_count


def test_chunks_cover_the_range_once():
    parts = []
    in_chunks(parts.append, 1000, 7, threads=4)
    assert sorted(row for part in parts for row in range(1000)[part]) == list(range(1000))


def test_an_error_on_any_thread_reaches_the_caller():
    def work(part):
        if part.start == 50:
            raise KeyError(part.start)

    with pytest.raises(KeyError):
        in_chunks(work, 100, 1, threads=3)


def test_a_limit_keeps_the_work_on_the_callers_thread():
    every_core, used = thread_count(None), set()
    with limited_to(1):
        in_chunks(lambda _: used.add(threading.current_thread()), 100_000, 1, threads=None)
        assert (thread_count(-1), thread_count(3)) == (1, 3)
    assert used == {threading.current_thread()}
    assert thread_count(None) == every_core


def test_products_are_serial_until_the_last_caller_leaves():
    def blas_threads():
        return {library["num_threads"] for library in threadpool_info() if "numpy" in library["filepath"]}

    with threadpool_limits(2):
        before = blas_threads()
        with serial_products:
            with serial_products:
                pass
            assert blas_threads() <= {1}
        assert blas_threads() == before
