"""Recognizes the words of a stream as they end."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.decoding import TimedWord
from asr.live.commands import Commands, Heard
from asr.live.hearing import Hearing
from asr.live.spotter import Spotter
from asr.recognizer import Reason, Recognizer
from asr.recognizer.frames import Frames

_PIECE_SECONDS = 4  # of a large chunk at a time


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
    burst = np.pad(np.random.default_rng(0).normal(size=recognizer.rate // 2), recognizer.rate)
    recognizer.recognize(burst, recognizer.rate)
    list(Listener(recognizer).listen([burst]))


class Listener:
    """Hears the words in one stream, which may come in chunks of any size.

    Args:
        recognizer: Whose words to listen for.
        rate: Of the stream, in Hz; by default the model's.
        threshold: The least confidence that gives a word; by default the model's.
        on_rejected: Called with each sound that was like a word but got none.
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
        self._rate, self._on_rejected = recognizer.rate if rate is None else rate, on_rejected
        self._start(0.0)

    def feed(self, chunk: ArrayLike) -> list[Event]:
        """Take (frames,) or (frames, channels) samples; return the words that have ended."""
        samples, piece, events = np.atleast_1d(chunk), int(_PIECE_SECONDS * self._rate), []
        self._seconds += len(samples) / self._rate
        for at in range(0, len(samples), piece):
            events += self._hear(self._hearing.feed(samples[at : at + piece]))
        return events

    def flush(self) -> list[Event]:
        """The stream has ended or paused: return the words that were still open."""
        events = self._hear(self._hearing.feed([], last=True))
        events += self._events(self._spotter.finish(), last=True)
        self._start(self._seconds)
        return events

    def listen(self, chunks: Iterable[ArrayLike]) -> Iterator[Event]:
        """Feed all the chunks, then flush."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.flush()

    def _start(self, seconds: float) -> None:
        judge = self._recognizer.judge
        self._origin = self._seconds = seconds
        self._hearing = Hearing(judge.model, self._rate)
        self._spotter = Spotter(judge, self._hearing.delay)
        self._commands = Commands(judge, self._spotter, self._threshold)

    def _hear(self, frames: Frames | None) -> list[Event]:
        ticks = self._spotter.push(frames, self._hearing.coming()) if frames else ()
        return [event for words in ticks for event in self._events(words)]

    def _events(self, words: list[TimedWord], last: bool = False) -> list[Event]:
        return [
            event for heard in self._commands.hear(words, last) if (event := self._event(heard))
        ]

    def _event(self, heard: Heard) -> Event | None:
        verdict, step = heard.verdict, self._hearing.seconds_per_frame
        start, end = (self._origin + frame * step for frame in (heard.start, heard.end))
        found = Event(
            self._recognizer.words[verdict.word], start, end, round(verdict.confidence, 4)
        )
        if found.confidence >= self._threshold:
            return found
        if self._on_rejected:
            self._on_rejected(Rejection(*found, verdict.doubt))
        return None
