"""Cuts a stream of samples into utterances, in constant memory."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.arrays import Array, Packed
from asr.audio import Clip
from asr.audio.samples import Mixer, as_floats, check_format
from asr.errors import AudioError
from asr.features.endpoints import FLOOR_SPAN, HOP_SECONDS, MARGIN, PAUSE, Endpointer
from asr.features.spectrum import Analyzer, Framing

_LONGEST = round(6 / HOP_SECONDS)  # frames; sound with no pause is cut here


class Segment(NamedTuple):
    clip: Clip  # the utterance with a margin at each end
    start: float  # of the utterance itself, in seconds from the start of the stream
    end: float
    peak: float  # largest magnitude in any channel


class Segmenter:
    """Works at the stream's own rate, so that no resampler delays a decision.

    It looks at the audio only at the next moment when an utterance could be over. Those moments
    depend on the audio alone, and so the result does not depend on how it was chunked.
    """

    def __init__(self, rate: int) -> None:
        check_format("stream", rate)
        self.rate = int(rate)
        hertz = np.fft.rfftfreq(Framing().fft_size(self.rate), 1 / rate)
        edges = np.array([150, 400, 800, 1200, 1900, 2800, 4000, 7000])[:, None]
        bands = ((hertz >= edges[:-1]) & (hertz < edges[1:])).astype(np.float32)
        self._analyzer = Analyzer(self.rate, bands[bands.any(axis=1)], Framing())
        self._endpointer, self._mixer = Endpointer(self._analyzer), Mixer()
        self._waiting: deque[Array] = deque()
        self._channels = self._received = 0
        self._samples = self._peaks = np.empty(0, np.float32)
        self._levels = np.empty((0, 2), np.float32)
        self._origin = 0  # the frame at which the three buffers above start
        self._done = 0  # frames before this one have been reported
        self._due = PAUSE  # the number of frames at which to look next
        self.in_utterance = False

    def feed(self, chunk: ArrayLike) -> list[Segment]:
        """Take (frames,) or (frames, channels) samples; return the utterances that have ended."""
        block = as_floats("stream", chunk)
        if len(block) == 0:
            return []
        block = block.reshape(len(block), -1).copy()  # the caller may reuse its buffer
        check_format("stream", self.rate, block.shape[1])
        if self._channels not in (0, block.shape[1]):
            raise AudioError("stream: the number of channels changed")
        self._channels = block.shape[1]
        self._waiting.append(block)
        self._received += len(block)
        segments, hop = [], self._analyzer.hop
        while self._received >= (needed := (self._due - 1) * hop + len(self._analyzer.window) + 1):
            segments += self._look(needed, final=False)
        return segments

    def flush(self) -> list[Segment]:
        """The stream has ended: return what was still open."""
        return self._look(self._received, final=True)

    def _look(self, until: int, final: bool) -> list[Segment]:
        hop = self._analyzer.hop
        self._absorb(until - self._origin * hop - len(self._samples))
        now, done = len(self._levels), self._done - self._origin
        segments, due, keep = [], now + PAUSE, now - FLOOR_SPAN
        found = self._endpointer.segments(Packed.of([self._levels]), done)
        self.in_utterance = False
        for _, first, last, over, _ in found.tolist():
            if over > now and not final and now - first < _LONGEST:
                self.in_utterance = True
                due, keep = over, min(keep, first)
                break
            span = slice(max(first - MARGIN, done) * hop, (last + MARGIN) * hop)
            start, end = ((self._origin + frame) * hop / self.rate for frame in (first, last + 1))
            clip = Clip(self._samples[span], self.rate)
            segments.append(Segment(clip, start, end, float(self._peaks[span].max())))
            done = last
        # What lies further back than the floor's span has been judged for good.
        self._due, self._done = self._origin + due, self._origin + max(done, keep - MARGIN)
        if (drop := keep - FLOOR_SPAN // 2) > 0:
            self._samples, self._peaks = self._samples[drop * hop :], self._peaks[drop * hop :]
            self._levels = self._levels[drop:]
            self._origin += drop
        return segments

    def _absorb(self, count: int) -> None:
        """Move `count` waiting samples into the buffers."""
        parts = []
        while count > 0:
            block = self._waiting.popleft()
            if len(block) > count:
                self._waiting.appendleft(block[count:])
            parts.append(block[:count])
            count -= len(block)
        if parts:
            block = np.concatenate(parts)
            self._samples = np.concatenate([self._samples, self._mixer(block)])
            self._peaks = np.concatenate([self._peaks, abs(block.T.copy()).max(axis=0)])
            powers = self._analyzer.frames(self._samples[len(self._levels) * self._analyzer.hop :])
            self._levels = np.concatenate([self._levels, self._endpointer.levels(powers)])
