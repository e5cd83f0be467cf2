"""Independent steps side by side. NumPy, SciPy and torch let go of Python's lock as they work.

The process has one helper thread for each core but one. A caller does every job itself that no
helper has begun, so steps may nest without a deadlock and without more threads than cores.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, partial
from threading import Lock
from typing import Any, TypeVar

A = TypeVar("A")
B = TypeVar("B")
_MOST_THREADS = 4  # more would only wait for that lock


def thread_count() -> int:
    """`--jobs` and clusters give each process its share of the cores in OMP_NUM_THREADS."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(int(share) if share.isdecimal() else os.cpu_count() or 1, _MOST_THREADS))


def in_parallel(function: Callable[[A], B], items: Iterable[A]) -> list[B]:
    """The result for each item, in their order. The longest jobs should come first."""
    return _side_by_side([partial(function, item) for item in items])


def together(first: Callable[[], A], second: Callable[[], B]) -> tuple[A, B]:
    """`first` should be the longer: a helper that is done with `second` joins in its steps."""
    results = _side_by_side([first, second])
    return results[0], results[1]


def meanwhile(function: Callable[[], B]) -> Callable[[], B]:
    """Offer a job to the helpers. Call the answer for the result, from any thread."""
    future = _offered(function)
    return once(lambda: function() if future.cancel() else future.result())


def once(function: Callable[[], B]) -> Callable[[], B]:
    """The first thread to call the answer does the job, and all get its result."""
    lock, cached = Lock(), cache(function)

    def result() -> B:
        with lock:
            return cached()

    return result


def _side_by_side(jobs: list[Callable[[], Any]]) -> list[Any]:
    futures = [_offered(job) if row else Future() for row, job in enumerate(jobs)]
    try:
        own = {row: job() for row, job in enumerate(jobs) if futures[row].cancel()}
        return [own[row] if row in own else each.result() for row, each in enumerate(futures)]
    finally:  # after an error, nothing runs on behind the caller's back
        wait([each for each in futures if not each.cancel()])


def _offered(job: Callable[[], B]) -> Future[B]:
    """Whoever cancels the future in time must do the job. With one core, nobody else takes it."""
    helpers = thread_count() - 1
    return _pool(helpers).submit(job) if helpers else Future()


@cache
def _pool(helpers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(helpers, "facemark")


def blocks(count: int, size: int) -> list[slice]:
    """Cut `count` rows into runs of `size`, which the processor's cache should hold."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
