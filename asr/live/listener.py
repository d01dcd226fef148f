"""Recognizes each utterance in a stream as it ends."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.live.segmenter import Segment, Segmenter
from asr.recognizer import Recognizer
from asr.settings import DEFAULT_THRESHOLD, check_threshold


class Event(NamedTuple):
    word: str
    start: float  # seconds from the start of the stream
    end: float
    confidence: float


def warm_up(recognizer: Recognizer) -> None:
    """Load the compiled code now, so that no word has to wait for it."""
    listener = Listener(recognizer)  # its segmenter is never interpreted, so nothing later is
    burst = np.random.default_rng(0).normal(size=recognizer.rate // 2)
    list(listener.listen([np.pad(burst, recognizer.rate)]))


class Listener:
    """Feed it chunks of any size at `rate` Hz, by default the model's. One stream each."""

    def __init__(
        self,
        recognizer: Recognizer,
        rate: int | None = None,
        *,
        threshold: float = DEFAULT_THRESHOLD,
    ) -> None:
        check_threshold(threshold)
        self._recognizer, self._threshold = recognizer, threshold
        self._segmenter = Segmenter(recognizer.rate if rate is None else rate)

    def feed(self, chunk: ArrayLike) -> list[Event]:
        """Take (frames,) or (frames, channels) samples; return the words that have ended."""
        return self._recognize(self._segmenter.feed(chunk))

    def flush(self) -> list[Event]:
        """The stream has ended: return a word that was still open."""
        return self._recognize(self._segmenter.flush())

    def listen(self, chunks: Iterable[ArrayLike]) -> Iterator[Event]:
        """Feed all the chunks, then flush."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.flush()

    def _recognize(self, segments: list[Segment]) -> list[Event]:
        events = []
        for clip, start, end, _ in segments:
            result = self._recognizer.recognize(clip, threshold=self._threshold)
            if result.word is not None:
                events.append(Event(result.word, start, end, result.confidence))
        return events
