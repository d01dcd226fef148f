"""Kernels: plain Python loops that numba compiles when they are first needed.

Fast math is off, but for the sums and maxima that `loops` marks as unordered. The compiler makes a
vector and a scalar version of a loop, and picks one by how close together its arrays happen to lie
in memory; if the two may round differently, the same input gives different bits from call to call.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import update_wrapper
from typing import Any

# With numba's switch for debuggers and coverage, every thread interprets.
_interpreting = ContextVar(
    "interpreting", default=os.getenv("NUMBA_DISABLE_JIT", "0") not in ("", "0")
)
_lock = threading.Lock()
_subroutines: list[Callable[..., Any]] = []  # that numba has yet to be told of


class kernel[**P, R]:
    """Decorator: compile on first use, cache on disk where possible, release the GIL."""

    def __init__(self, source: Callable[P, R]) -> None:
        self.source = source
        self._compiled: Callable[P, R] | None = None
        update_wrapper(self, source)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if _interpreting.get():
            return self.source(*args, **kwargs)
        return (self._compiled or self._load())(*args, **kwargs)

    def _load(self) -> Callable[P, R]:
        with _lock:
            if self._compiled is None:
                from asr.jit.compiler import compiled

                self._compiled = compiled(self.source, _subroutines)
                _subroutines.clear()
            return self._compiled


def subroutine[**P, R](source: Callable[P, R]) -> Callable[P, R]:
    """Decorator: kernels may call it."""
    with _lock:
        _subroutines.append(source)
    return source


@contextmanager
def interpreted() -> Iterator[None]:
    """Run this thread's kernels as Python. For one short clip, that beats importing numba."""
    token = _interpreting.set(True)
    try:
        yield
    finally:
        _interpreting.reset(token)


def is_interpreting() -> bool:
    return _interpreting.get()
