"""The last seconds of a stream."""

import math
from collections import deque

import numpy as np

from asr.util.arrays import Array

_FEW_SAMPLES = 64  # a smaller chunk costs more memory than its samples


class Recent:
    """Holds the latest chunk, and at least `seconds` before it."""

    def __init__(self, rate: int, seconds: float) -> None:
        self._rate, self._least = rate, seconds * rate
        self._chunks: deque[Array] = deque()
        self._first = self._end = 0  # samples from the start of the stream

    @property
    def now(self) -> float:
        return self._end / self._rate

    def add(self, samples: Array, needed: float = math.inf) -> None:
        """(samples,) float32, which nothing else may change. All from `needed` seconds on stays."""
        oldest = min(self._end - self._least, needed * self._rate)
        while self._chunks and self._first + len(self._chunks[0]) <= oldest:
            self._first += len(self._chunks.popleft())
        if self._chunks and len(self._chunks[-1]) + len(samples) < _FEW_SAMPLES:
            self._chunks[-1] = np.append(self._chunks[-1], samples)
        else:
            self._chunks.append(samples)
        self._end += len(samples)

    def between(self, start: float, end: float) -> Array:
        """(samples,) as much as is held. Times are in seconds from the start of the stream."""
        first, last = (max(round(time * self._rate) - self._first, 0) for time in (start, end))
        return np.concatenate([np.empty(0, np.float32), *self._chunks])[first:last]
