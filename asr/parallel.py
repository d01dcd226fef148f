"""Ordered work on several cores. Kernels and NumPy release the GIL, so threads usually do."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import chain, islice
from typing import Any

from asr.util.errors import SettingsError

MAX_JOBS = 1024
_WORTH_FORKING = 16  # items
_forking = ContextVar("forking", default=False)
_child_work: Callable[[Any], Any]


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise SettingsError(f"jobs must be from 1 to {MAX_JOBS}, not {jobs}")


@cache
def thread_count(jobs: int | None) -> int:
    """`jobs`, or the cores that this process may use, within its container's quota."""
    check_jobs(jobs)
    if jobs is None:
        import joblib

        return joblib.cpu_count()
    return jobs


@contextmanager
def forking() -> Iterator[None]:
    """Let this thread fork worker processes to read long runs of files, where that is safe."""
    token = _forking.set(True)
    try:
        yield
    finally:
        _forking.reset(token)


def ordered_map[T, R](
    work: Callable[[T], R], items: Iterable[T], jobs: int | None, *, python_heavy: bool = False
) -> Iterator[R]:
    """Like `map`, on `jobs` threads, with a bounded number of results in flight.

    Work that is `python_heavy` holds the GIL too long for threads to help, so under `forking` a
    long run of it goes to processes. Its items and results must then pickle.
    """
    check_jobs(jobs)
    rest = iter(items)
    head = list(islice(rest, _WORTH_FORKING if python_heavy and _forking.get() else 2))
    if len(head) < 2 or (workers := thread_count(jobs)) == 1:
        yield from map(work, chain(head, rest))
        return
    from concurrent import futures

    pool: futures.Executor
    if len(head) == _WORTH_FORKING and _may_fork():
        import multiprocessing

        yield work(head.pop(0))  # loads the kernels, for the children to inherit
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


def follow_parent() -> None:
    """In a worker process: leave Ctrl-C to the parent, and end when it does, however it ends."""
    import multiprocessing
    import signal

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()


def _start_child(work: Callable[[Any], Any]) -> None:
    global _child_work
    _child_work = work
    follow_parent()


def _work_in_child(item: Any) -> Any:
    return _child_work(item)
