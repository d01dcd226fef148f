"""Everything that needs numba itself. `asr.jit` imports it when the first kernel runs."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import caching, event
from numba.extending import overload

from asr.jit import lanes, select, unordered_add


def compiled(source: Callable[..., Any]) -> Any:
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(source)
    with suppress(RuntimeError):  # nowhere to write: compile in each process
        dispatcher._cache = _ForgivingCache(source)
    return dispatcher


def on_first_compile(notify: Callable[[], None]) -> None:
    """Call `notify` once, if a kernel turns out not to be in the cache."""

    class Listener(event.Listener):
        told = False

        def on_start(self, _: Any) -> None:
            if not self.told:
                self.told = True
                notify()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Listener())


class _ForgivingCache(caching.FunctionCache):
    """Compiles again what it cannot read, and does without what it cannot write."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


@overload(unordered_add, jit_options={"fastmath": {"reassoc"}}, strict=False)
def _unordered_add(total: Any, term: Any) -> Callable[[Any, Any], Any]:
    return lambda total, term: total + term


@overload(lanes, strict=False, inline="always")
def _lanes(count: Any) -> Callable[[Any], Any]:
    return lambda count: range(count)


@overload(select, strict=False)
def _select(condition: Any, yes: Any, no: Any) -> Callable[[Any, Any, Any], Any]:
    return lambda condition, yes, no: yes if condition else no
