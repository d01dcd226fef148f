"""Recognizes the words of a stream as they end."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.audio import MAX_SECONDS
from asr.decoding import TimedWord
from asr.decoding.grammar import Count, GrammarSource
from asr.errors import SettingsError
from asr.live.commands import Commands, Keywords
from asr.live.examine import Heard
from asr.live.hearing import Hearing
from asr.live.sentences import Sentences
from asr.live.spotter import PHRASE_SECONDS, Spotter
from asr.live.wake import Policy, Wake
from asr.recognizer import Event, Model, Reason, Recognizer, Sentence
from asr.recognizer.frames import Frames
from asr.recognizer.sentences import Reading
from asr.text import listing

_PIECE_SECONDS = 4  # of a large chunk at a time


class Rejection(NamedTuple):
    best: str  # the best-scoring word, or text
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

    It gives an `Event` for each word; with `count` or `grammar`, a `Sentence` for each row of them.

    Args:
        recognizer: Whose words to listen for.
        rate: Of the stream, in Hz; by default the model's.
        threshold, count, grammar: As in `Recognizer.recognize`.
        anywhere: Also report words inside running speech.
        wake: One of the words. The others are reported only if they begin within 5 s after it.
        on_rejected: Called with each sound that was like a word but got none.

    Raises:
        GrammarError: The grammar cannot be read, or does not fit the model.
        SettingsError: An option is out of range, or does not go with another.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        rate: int | None = None,
        *,
        threshold: float | None = None,
        count: Count | None = None,
        grammar: GrammarSource | None = None,
        anywhere: bool = False,
        wake: str | None = None,
        on_rejected: Callable[[Rejection], None] | None = None,
    ) -> None:
        self._recognizer, self._threshold = recognizer, recognizer.threshold(threshold)
        self._rate, self._on_rejected = recognizer.rate if rate is None else rate, on_rejected
        self._grammar, self._anywhere = recognizer.sentence_judge(count, grammar), anywhere
        if anywhere and self._grammar:
            raise SettingsError("anywhere spots single words, so it takes no count or grammar")
        self._wake = None if wake is None else _wake_word(wake, recognizer.model)
        self._start(0.0, awake_seconds=0.0)

    def feed(self, chunk: ArrayLike) -> list[Any]:
        """Take (frames,) or (frames, channels) samples; return what has been said and is over."""
        samples, piece, events = np.atleast_1d(chunk), int(_PIECE_SECONDS * self._rate), []
        self._seconds += len(samples) / self._rate
        for at in range(0, len(samples), piece):
            events += self._hear(self._hearing.feed(samples[at : at + piece]))
        return events

    def flush(self) -> list[Any]:
        """The stream has ended or paused: return what was still open."""
        events = self._hear(self._hearing.feed([], last=True))
        events += self._events(self._spotter.finish(), last=True)
        awake = self._policy.until - self._spotter.now if isinstance(self._policy, Wake) else 0
        self._start(self._seconds, awake * self._hearing.seconds_per_frame)
        return events

    def listen(self, chunks: Iterable[ArrayLike]) -> Iterator[Any]:
        """Feed all the chunks, then flush."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.flush()

    def _start(self, seconds: float, awake_seconds: float) -> None:
        judge, kept = self._recognizer.judge, MAX_SECONDS if self._grammar else PHRASE_SECONDS
        self._origin = self._seconds = seconds
        self._hearing = Hearing(judge.model, self._rate)
        self._spotter = spotter = Spotter(judge, self._hearing.delay, kept)

        def policy(since: int) -> Policy:
            if self._grammar:
                return Sentences(judge, self._grammar, spotter, self._threshold, since)
            if self._anywhere:
                return Keywords(judge, spotter)
            return Commands(judge, spotter, self._threshold, since)

        self._policy = policy(0)
        if self._wake is not None:
            self._policy = Wake(judge, spotter, self._threshold, self._wake, policy, awake_seconds)

    def _hear(self, frames: Frames | None) -> list[Event | Sentence]:
        ticks = self._spotter.push(frames, self._hearing.coming()) if frames else ()
        return [event for words in ticks for event in self._events(words)]

    def _events(self, words: list[TimedWord], last: bool = False) -> list[Event | Sentence]:
        return [event for one in self._policy.hear(words, last) if (event := self._event(one))]

    def _event(self, heard: Heard | Reading) -> Event | Sentence | None:
        words, step = self._recognizer.words, self._hearing.seconds_per_frame
        found: Event | Sentence
        if isinstance(heard, Reading):
            found = heard.sentence(words, self._origin, step, 0)
            best, doubt = found.best, heard.doubt
        else:
            best, doubt = words[heard.verdict.word], heard.verdict.doubt
            start, end = (self._origin + frame * step for frame in (heard.start, heard.end))
            found = Event(best, start, end, round(heard.confidence, 4))
        if found.confidence >= self._threshold and doubt != Reason.NO_WAKE_WORD:
            return found
        if self._on_rejected:
            self._on_rejected(Rejection(best, found.start, found.end, found.confidence, doubt))
        return None


def _wake_word(text: str, model: Model) -> int:
    words, found = model.words, [word for _, word in model.lexicon.words_in(text.split())]
    if len(found) != 1 or found[0] not in words:
        raise SettingsError(
            f"the wake word '{text}' is not in the model, which has {listing(words)}"
        )
    if len(words) == 1:
        raise SettingsError(
            f"the model has no command besides '{text}'; to spot that, use anywhere"
        )
    return words.index(found[0])
