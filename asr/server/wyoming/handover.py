"""The sound between a wake word's end and its detection, which Home Assistant does not send again.

It closes the wake connection, and at once opens another for speech to text. Nothing in the protocol
links the two. So a sound is handed over only within one computer's connections, only in that
moment, and only if the new stream's waveform carries on from it, and from no other.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr.util.arrays import Array

SEAM = 160  # samples on each side of a join that are compared
_MOMENT_SECONDS = 0.5
_ORDER, _BURST = 8, 4  # of the linear predictor; samples over which its errors are summed
_MOST_CHANGE = 0.3  # nats per sample. Some 97% of the joins within real speech pass both tests.
_DITHER = 1e-10  # the power of rounding to 16 bits


@dataclass(eq=False)
class Tail:
    """What a wake stream has heard since its wake word."""

    host: str
    rate: int
    samples: Array  # float32; it grows until the connection closes
    closed: asyncio.Event = field(default_factory=asyncio.Event)


class Handovers:
    """For the event loop's thread alone."""

    def __init__(self) -> None:
        self._tails: set[Tail] = set()

    def offer(self, tail: Tail) -> None:
        self._tails.add(tail)

    def close(self, tail: Tail) -> None:
        tail.closed.set()
        asyncio.get_running_loop().call_later(_MOMENT_SECONDS, self.withdraw, tail)

    def withdraw(self, tail: Tail) -> None:
        self._tails.discard(tail)

    async def claim(self, host: str, rate: int, samples: Array) -> Array:
        """The `samples` that begin a new stream, after the sound that they carry on, if any."""
        tails = [tail for tail in self._tails if (tail.host, tail.rate) == (host, rate)]
        with suppress(TimeoutError):  # their last chunks may still be on the way
            async with asyncio.timeout(_MOMENT_SECONDS / 2):
                for tail in tails:
                    await tail.closed.wait()
        found = [one for one in self._tails & set(tails) if carries_on(one.samples, samples)]
        if len(found) != 1:
            return samples
        self.withdraw(found[0])
        return np.append(found[0].samples, samples)


def carries_on(before: Array, after: Array) -> bool:
    """Whether one linear predictor fits both sounds, and errs no more at the join than near it."""
    if min(len(before), len(after)) < SEAM:
        return False
    rows = sliding_window_view(np.append(before[-SEAM:], after[:SEAM]).astype(float), _ORDER + 1)
    early, late = rows[: SEAM - _ORDER], rows[SEAM:]
    shared, cost = _predictor(np.vstack([early, late]))
    change = cost - (_predictor(early)[1] + _predictor(late)[1]) / 2
    bursts = np.convolve((rows @ shared) ** 2 + _DITHER, np.ones(_BURST), "valid")
    elsewhere = max(bursts[: len(early) - _BURST].max(), bursts[SEAM:].max())
    return bool(change < _MOST_CHANGE and bursts[len(early) :][:_BURST].max() <= elsewhere)


def _predictor(rows: Array) -> tuple[Array, float]:
    """The filter that leaves the least error, in both directions; and the log of its deviation."""
    rows = np.vstack([rows, rows[:, ::-1]])
    past, now = rows[:, :-1], rows[:, -1]
    weights = np.linalg.solve(past.T @ past + _DITHER * np.eye(_ORDER), past.T @ now)
    return np.append(-weights, 1), np.log(np.mean((now - past @ weights) ** 2) + _DITHER) / 2
