"""Independent pieces of NumPy work on Python threads, with BLAS held to one thread meanwhile."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# BLAS's thread count belongs to the process, so one caller at a time may borrow it.
_borrowed = threading.Lock()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """As many threads as BLAS may use, so that `OMP_NUM_THREADS` and threadpoolctl rule here too."""
    return int(min((library.num_threads for library in _blas().lib_controllers), default=1))


@contextmanager
def _workers() -> Iterator[int]:
    if not _borrowed.acquire(blocking=False):
        yield 1
        return
    try:
        count = thread_count()
        with _blas().limit(limits=1):
            yield count
    finally:
        _borrowed.release()


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`map(work, items)`, in order, with only a few results waiting at any time."""
    if len(items) < 2:
        yield from map(work, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with _workers() as count, ThreadPoolExecutor(count) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
