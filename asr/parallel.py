"""Ordered work on threads. Kernels and NumPy release the GIL; BLAS is held to one thread."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

from asr.errors import SettingsError

T = TypeVar("T")
R = TypeVar("R")

MAX_JOBS = 1024
_lock = threading.Lock()
_holders = 0
_limit: Any = None


def thread_count(jobs: int | None) -> int:
    """`jobs`, or the number of cores that this process may use."""
    if jobs is None:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not 1 <= jobs <= MAX_JOBS:
        raise SettingsError(f"jobs must be from 1 to {MAX_JOBS}, not {jobs}")
    return jobs


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is process-wide, so it is lifted when the last of its holders leaves."""
    global _holders, _limit
    with _lock:
        if _holders == 0:
            _limit = _blas().limit(limits=1, user_api="blas")
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.restore_original_limits()


def ordered_map(work: Callable[[T], R], items: Iterable[T], jobs: int | None) -> Iterator[R]:
    """Like `map`, on `jobs` threads, with a bounded number of results in flight."""
    threads = thread_count(jobs)
    rest = iter(items)
    head = list(islice(rest, 2))
    if len(head) < 2:
        yield from map(work, head)
        return
    with single_threaded_blas():
        if threads == 1:
            yield from map(work, chain(head, rest))
            return
        from concurrent.futures import Future, ThreadPoolExecutor

        pool = ThreadPoolExecutor(threads)
        pending: deque[Future[R]] = deque()
        try:
            for item in chain(head, rest):
                pending.append(pool.submit(work, item))
                if len(pending) > 4 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk
