"""Catching one take in a stream: from just before it begins, until a pause after it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asr.audio import MAX_SECONDS, Clip
from asr.audio.samples import as_floats, mix
from asr.features.endpoints import FLOOR_SPAN, HOP_SECONDS, MARGIN, Endpointer
from asr.features.mfcc import Mfcc
from asr.util.arrays import Array, Packed
from asr.util.errors import AudioError

_PATIENCE = round(5.0 / HOP_SECONDS)  # frames, for a take to begin
_LONGEST = round(MAX_SECONDS / HOP_SECONDS) - 2 * MARGIN
_LOOK_EVERY = 5
_LEAST_RISE = 10.0  # power ratio


class Take(NamedTuple):
    clip: Clip
    peak: float  # largest magnitude in any channel


class TakeCatcher:
    """It keeps the sound just before each take, which gives the noise floor."""

    def __init__(self, rate: int) -> None:
        self._rate, self._analyzer = rate, Mfcc.at(8000).analyzer.at(rate)
        self._endpointer = Endpointer(self._analyzer)
        self._samples = self._peaks = np.empty(0, np.float32)
        self._levels = np.empty((0, 2), np.float32)

    def catch(self, blocks: Iterator[Array], pause_seconds: float) -> Take | None:
        """None if nothing is said. Any pause up to `pause_seconds` is part of the take.

        Raises:
            AudioError: As `blocks` does, unless a take has just ended.
        """
        hop, drop = self._analyzer.hop, max(len(self._levels) - FLOOR_SPAN, 0)
        self._samples, self._peaks = self._samples[drop * hop :], self._peaks[drop * hop :]
        self._levels = self._levels[drop:]
        prompted = len(self._levels)
        while True:
            try:
                self._absorb(blocks)
            except AudioError:
                if not pause_seconds:
                    raise
                pause_seconds = 0  # look once more, with no wait for a phrase's rest
            now, found = len(self._levels), self._look(prompted)
            if len(found) == 0:
                if now - prompted > _PATIENCE:
                    return None
                continue
            first, (last, over) = found[0, 1], found[-1, 2:4]
            if now - first > _LONGEST:
                return None
            if now >= max(over, last + pause_seconds / HOP_SECONDS):
                span = slice(max(first - MARGIN, 0) * hop, (last + MARGIN) * hop)
                if _stands_out(clip := Clip(self._samples[span], self._rate)):
                    return Take(clip, float(self._peaks[span].max()))
                prompted = last

    def _look(self, after: int) -> Array:
        return self._endpointer.segments(Packed.of([self._levels]), after)

    def _absorb(self, blocks: Iterator[Array]) -> None:
        parts = [next(blocks)]
        while sum(map(len, parts)) < _LOOK_EVERY * self._analyzer.hop:
            parts.append(next(blocks))
        block = as_floats("microphone", np.concatenate(parts))
        self._samples = np.append(self._samples, mix(block))
        self._peaks = np.append(self._peaks, abs(block).reshape(len(block), -1).max(axis=1))
        powers = self._analyzer.frames(self._samples[len(self._levels) * self._analyzer.hop :])
        self._levels = np.concatenate([self._levels, self._endpointer.levels(powers)])


def _stands_out(clip: Clip) -> bool:
    """A take is much louder than the quiet on both sides of it; a fan starting up is not."""
    parts = np.array_split(clip.samples, max(round(clip.seconds / 0.04), 1))
    powers = np.array([part.var() for part in parts])
    peak = int(powers.argmax())
    return bool(powers[peak] > _LEAST_RISE * max(powers[: peak + 1].min(), powers[peak:].min()))
