"""Kernels: plain Python loops that numba compiles when they are first needed.

Importing numba takes longer than interpreting the loops for one clip, so a process runs its
first small job on the kernels' own source. A kernel never calls another, because numba's cache
does not notice a change in a callee's file.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# Everything that allows SIMD, and nothing that assumes away infinities or NaN.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_INTERPRETED_SECONDS = 15.0

_interpreting = ContextVar("interpreting", default=False)
_lock = threading.Lock()
_seconds_left = _INTERPRETED_SECONDS


class kernel(Generic[P, R]):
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
        global _seconds_left
        with _lock:
            if self._compiled is None:
                import numba

                _seconds_left = 0.0
                compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(
                    self.source
                )
                with suppress(RuntimeError):  # nowhere to write: compile in each process
                    compiled.enable_caching()
                self._compiled = compiled
            return self._compiled


@contextmanager
def interpreted_if_small(audio_seconds: float, clips: int) -> Iterator[None]:
    """Interpret the kernels for this job, if the process has had little audio and no compiler."""
    global _seconds_left
    small = _seconds_left > (audio_seconds if clips > 1 else 0)
    _seconds_left -= audio_seconds
    token = _interpreting.set(small)
    try:
        yield
    finally:
        _interpreting.reset(token)


def on_first_compile(notify: Callable[[], None]) -> None:
    """Call `notify` once, if a kernel turns out not to be in the cache."""
    from numba.core import event

    class Listener(event.Listener):
        told = False

        def on_start(self, _: Any) -> None:
            if not self.told:
                self.told = True
                notify()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Listener())
