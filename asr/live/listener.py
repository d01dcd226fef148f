"""Recognizes each utterance in a stream as it ends."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.live.segmenter import Segment, Segmenter
from asr.recognizer import Reason, Recognizer


class Event(NamedTuple):
    word: str
    start: float  # seconds from the start of the stream
    end: float
    confidence: float


class Rejection(NamedTuple):
    best: str  # the best-scoring word
    start: float
    end: float
    confidence: float
    reason: Reason


def warm_up(recognizer: Recognizer) -> None:
    """Load the compiled code now, so that no word has to wait for it."""
    listener = Listener(recognizer)
    burst = np.random.default_rng(0).normal(size=recognizer.rate // 2)
    list(listener.listen([np.pad(burst, recognizer.rate)]))


class Listener:
    """Hears the words in one stream, which may come in chunks of any size.

    Args:
        recognizer: Whose words to listen for.
        rate: Of the stream, in Hz; by default the model's.
        threshold: The least confidence that gives a word; by default the model's.
        on_rejected: Called with each sound that was heard but got no word.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        rate: int | None = None,
        *,
        threshold: float | None = None,
        on_rejected: Callable[[Rejection], None] | None = None,
    ) -> None:
        self._recognizer, self._threshold = recognizer, recognizer.threshold(threshold)
        self._on_rejected = on_rejected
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
            elif self._on_rejected and result.reason:
                self._on_rejected(
                    Rejection(result.best, start, end, result.confidence, result.reason)
                )
        return events
