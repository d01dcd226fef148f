"""Ordered work on several cores. Kernels and NumPy release the GIL; BLAS is held to one thread."""

import os
import sys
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
_WORTH_FORKING = 16  # items
_lock = threading.Lock()
_holders = 0
_limit: Any = None
_child_work: Callable[[Any], Any]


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


def ordered_map(
    work: Callable[[T], R], items: Iterable[T], jobs: int | None, *, python_heavy: bool = False
) -> Iterator[R]:
    """Like `map`, on `jobs` threads, with a bounded number of results in flight.

    Work that is `python_heavy` holds the GIL too long for threads to help, so a long run of it
    goes to forked processes where that is safe. Its items and results must pickle.
    """
    workers, rest = thread_count(jobs), iter(items)
    head = list(islice(rest, _WORTH_FORKING if python_heavy else 2))
    if len(head) < 2:
        yield from map(work, head)
        return
    with single_threaded_blas():
        if workers == 1:
            yield from map(work, chain(head, rest))
            return
        from concurrent import futures

        pool: futures.Executor
        if long := len(head) == _WORTH_FORKING:
            yield work(head.pop(0))  # loads the kernels, for any children to inherit
        if long and _may_fork():
            import multiprocessing

            context = multiprocessing.get_context("fork")
            pool = futures.ProcessPoolExecutor(workers, context, _start_child, (work,))
            work = _work_in_child
        else:
            pool = futures.ThreadPoolExecutor(workers)
        pending: deque[futures.Future[R]] = deque()
        try:
            for item in chain(head, rest):
                pending.append(pool.submit(work, item))
                if len(pending) > 4 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def _may_fork() -> bool:
    """Not beside another thread, whose locks a child would inherit; nor inside a worker."""
    import multiprocessing

    alone = threading.active_count() == 1 and multiprocessing.parent_process() is None
    return alone and sys.platform == "linux"


def _start_child(work: Callable[[Any], Any]) -> None:
    import multiprocessing
    import signal

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    global _child_work
    _child_work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=follow_parent, daemon=True).start()


def _work_in_child(item: Any) -> Any:
    return _child_work(item)


def chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk
