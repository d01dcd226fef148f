"""Recognizes the words of a stream as they end."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from asr.audio import Clip
from asr.audio.samples import StreamMixer
from asr.decoding import TimedWord
from asr.decoding.frames import Frames
from asr.decoding.grammar import Count, GrammarSource
from asr.live.clipping import ClippingWatch
from asr.live.commands import Commands
from asr.live.detection import Detection
from asr.live.frame_stream import FrameStream
from asr.live.recent import Recent
from asr.live.rows import PAUSES, Closed, Rows
from asr.live.spotter import PHRASE_SECONDS, Spotter
from asr.live.unmatched import UnmatchedSpeech
from asr.model.model import Model
from asr.recognizer import Event, Reason, Recognizer, Sentence
from asr.recognizer.result import LIKELY, doubted_in
from asr.recognizer.sentences import SentenceVerdict
from asr.util.arrays import Array
from asr.util.errors import SettingsError
from asr.util.text import listing

AWAKE_SECONDS = 5.0  # after the wake word, within which a command must begin
_PIECE_SECONDS = 4  # of a large chunk at a time
_LEAD_SECONDS = 2.0  # before a word under way, that a model which takes over hears too


class Rejection(NamedTuple):
    best: str  # the best-scoring word, or text
    start: float
    end: float
    confidence: float
    reason: Reason
    guess: Sequence[Event] = ()  # the words of `best`

    @property
    def doubted(self) -> int | None:
        """The place in `guess` of the word that got it rejected, if one did."""
        return doubted_in(self.guess, self.reason)

    def as_dict(self) -> dict[str, Any]:
        guess = [event.as_dict() for event in self.guess]
        return self._asdict() | {"guess": guess, "doubted": self.doubted}


class _Options(TypedDict, total=False):
    threshold: float | None
    anywhere: bool
    wake: str | Sequence[str] | None
    on_rejected: Callable[[Rejection], None] | None


def warm_up(recognizer: Recognizer) -> None:
    """Load the compiled code now, so that no word has to wait for it."""
    burst = np.pad(np.random.default_rng(0).normal(size=recognizer.rate // 2), recognizer.rate)
    recognizer.recognize(burst, recognizer.rate)
    list(Listener(recognizer).listen([burst]))


class Listener[Found: Event | Sentence]:
    """Hears the words in one stream, which may come in chunks of any size.

    It gives an `Event` for each word; with `count` or `grammar`, a `Sentence` for each row of them.

    Args:
        recognizer: Whose words to listen for.
        rate: Of the stream, in Hz; by default the model's.
        threshold, count, grammar: As in `Recognizer.recognize`.
        anywhere: Also report words inside running speech.
        wake: One of the words, or several. The others are reported only if they begin within 5 s
            after one.
        on_rejected: Called with each utterance, or sound like a word, that got no word.

    Raises:
        GrammarError: The grammar cannot be read, or does not fit the model.
        SettingsError: An option is out of range, or does not go with another.
    """

    _pauses: Sequence[float] = PAUSES

    @overload
    def __init__(
        self: Listener[Event],
        recognizer: Recognizer,
        rate: int | None = None,
        *,
        count: None = None,
        grammar: None = None,
        **options: Unpack[_Options],
    ) -> None: ...
    @overload
    def __init__(
        self: Listener[Sentence],
        recognizer: Recognizer,
        rate: int | None = None,
        *,
        count: Count,
        grammar: None = None,
        **options: Unpack[_Options],
    ) -> None: ...
    @overload
    def __init__(
        self: Listener[Sentence],
        recognizer: Recognizer,
        rate: int | None = None,
        *,
        count: None = None,
        grammar: GrammarSource,
        **options: Unpack[_Options],
    ) -> None: ...
    @overload
    def __init__(
        self: Listener[Event | Sentence],
        recognizer: Recognizer,
        rate: int | None = None,
        *,
        count: Count | None = None,
        grammar: GrammarSource | None = None,
        **options: Unpack[_Options],
    ) -> None: ...
    def __init__(
        self,
        recognizer: Recognizer,
        rate: int | None = None,
        *,
        threshold: float | None = None,
        count: Count | None = None,
        grammar: GrammarSource | None = None,
        anywhere: bool = False,
        wake: str | Sequence[str] | None = None,
        on_rejected: Callable[[Rejection], None] | None = None,
    ) -> None:
        self.rate, self._on_rejected = recognizer.rate if rate is None else rate, on_rejected
        wake = [wake] if isinstance(wake, str) else wake or []
        self._options, self._anywhere = (threshold, count, grammar, wake), anywhere
        self._use(recognizer)
        self._mixer = StreamMixer(self.rate)
        self._recent, self._clipping = Recent(self.rate, PHRASE_SECONDS), ClippingWatch(self.rate)
        self._awake_until = 0.0 if wake else math.inf  # seconds
        self._start(0.0)

    def feed(self, chunk: ArrayLike) -> list[Found]:
        """Take (frames,) or (frames, channels) samples; return what has been said and is over."""
        self._recent.add(samples := self._mixer.push(np.atleast_1d(chunk)), self._row_start())
        self._clipping.hear(samples)
        return self._feed(samples)

    def flush(self) -> list[Found]:
        """The stream has ended or paused: return what was still open."""
        self._recent.add(samples := self._mixer.push([], last=True), self._row_start())
        events = self._hear(self._frames.feed(samples, last=True))
        events += self._events(self._spotter.finish(), last=True)
        self._mixer = StreamMixer(self.rate)
        self._start(self._recent.now)
        return events

    def switch(self, recognizer: Recognizer) -> list[Found]:
        """Go on with another model, which also hears whatever is under way. Returns as `feed`.

        Raises:
            GrammarError, SettingsError: The options do not fit it. The old model then stays.
        """
        now, begun = self._recent.now, self._seconds_at(self._spotter.under_way())
        since = min(max(begun - _LEAD_SECONDS, now - PHRASE_SECONDS), self._row_start())
        self._use(recognizer)
        self._start(since := max(since, self._judged))
        return self._feed(self._recent.between(since, now))

    def sound(self, start: float, end: float | None = None) -> Clip:
        """The stream between these seconds, mixed to mono, for what has just been reported."""
        return Clip(
            self._recent.between(start, self._recent.now if end is None else end), self.rate
        )

    def listen(self, chunks: Iterable[ArrayLike]) -> Iterator[Found]:
        """Feed all the chunks, then flush."""
        for chunk in chunks:
            yield from self.feed(chunk)
        yield from self.flush()

    def _use(self, recognizer: Recognizer) -> None:
        threshold, count, grammar, wake = self._options
        least, rows = recognizer.threshold(threshold), recognizer.sentence_judge(count, grammar)
        if self._anywhere and rows:
            raise SettingsError("anywhere spots single words, so it takes no count or grammar")
        woken_by = {wake_word(text, recognizer.model) for text in wake}
        if len(woken_by) == len(recognizer.words):
            names = " and ".join(f"'{text}'" for text in wake)
            raise SettingsError(
                f"the model has no command besides {names}; to spot that, use anywhere"
            )
        self._wake = set(map(recognizer.words.index, woken_by))
        self.recognizer, self._threshold, self._grammar = recognizer, least, rows

    def _row_start(self) -> float:
        """In seconds, if a row is open."""
        first = self._spotter.needed
        return math.inf if first is None else self._seconds_at(first)

    def _seconds_at(self, frame: int) -> float:
        return self._origin + frame * self._frames.seconds_per_frame

    def _start(self, seconds: float) -> None:
        judge = self.recognizer.judge
        self._origin = self._judged = seconds  # of frame 0; of the end of the last verdict
        self._since = 0  # the frame after the last likely word: what came before is no context
        self._frames, self._spotter = FrameStream(judge.model, self.rate), Spotter(judge)
        self._rows: Rows | Commands = Commands(judge, self._spotter)
        if self._grammar:
            self._rows = Rows(judge, self._grammar, self._spotter, self._pauses)
        self._unmatched = UnmatchedSpeech(judge, self._spotter)

    def _feed(self, samples: Array) -> list[Any]:
        piece, events = int(_PIECE_SECONDS * self.rate), []
        for at in range(0, len(samples), piece):
            events += self._hear(self._frames.feed(samples[at : at + piece]))
        return events

    def _hear(self, frames: Frames | None) -> list[Any]:
        ticks = self._spotter.push(frames) if frames else ()
        return [event for words in ticks for event in self._events(words)]

    def _events(self, words: list[TimedWord], last: bool = False) -> list[Any]:
        spotter, rows = self._spotter, self._rows
        events = [event for word in words for event in self._spotted(self._detection(word))]
        events += self._reported(rows.close(spotter.now) if last else rows.wait())
        spotter.needed = rows.first
        if self._on_rejected:
            for word in self._unmatched.hear(words, last):
                guess = self._event(self._detection(word)._replace(said=0.0))
                self._reject([guess], 0.0, Reason.NOT_A_KNOWN_WORD)
        return events

    def _detection(self, word: TimedWord) -> Detection:
        return Detection.of(self.recognizer.judge, self._spotter, word, self._since)

    def _spotted(self, word: Detection) -> list[Any]:
        rows, events = self._rows, []
        if word.word not in self._wake:
            self._since = word.end if word.is_command else self._since
            return self._reported(rows.add(word.anywhere() if self._anywhere else word))
        heard, in_row = self._event(word.anywhere()), self._grammar and word.said < LIKELY
        if word.said >= LIKELY:
            events = self._reported(rows.close(word.start, since=word.end))
            self._since, self._judged = word.end, heard.end
        elif in_row:
            events = self._reported(rows.add(word))
        if heard.confidence >= self._threshold:
            self._awake_until = heard.end + AWAKE_SECONDS
        elif not in_row:
            self._reject([heard], heard.confidence, word.anywhere().reason)
        return events

    def _reported(self, verdicts: Closed | list[Detection]) -> list[Any]:
        """Only here, and for the wake word, does the threshold count."""
        events: list[Event | Sentence] = []
        for one in verdicts:
            if isinstance(one, list):
                self._reject(list(map(self._event, one)), 0.0, Reason.NOT_IN_THE_GRAMMAR)
                continue
            found: Event | Sentence
            if isinstance(one, SentenceVerdict):
                step = self._frames.seconds_per_frame
                found = one.sentence(self.recognizer.words, self._origin, step, 0)
                guess = found.guess
            else:
                guess = [found := self._event(one)]
            self._judged = max(self._judged, found.end)
            if found.confidence < self._threshold:
                self._reject(guess, found.confidence, one.reason)
            elif found.start >= self._awake_until:
                self._reject(guess, found.confidence, Reason.NO_WAKE_WORD)
            else:
                events.append(found)
        return events

    def _event(self, word: Detection) -> Event:
        start, end = self._seconds_at(word.start), self._seconds_at(word.end)
        return Event(self.recognizer.words[word.word], start, end, round(word.confidence, 4))

    def _reject(self, guess: list[Event], confidence: float, reason: Reason) -> None:
        if self._on_rejected:
            best, start, end = " ".join(one.word for one in guess), guess[0].start, guess[-1].end
            self._on_rejected(Rejection(best, start, end, confidence, reason, guess))


def wake_word(text: str, model: Model) -> str:
    """As the model spells it."""
    words, found = model.words, [word for _, word in model.lexicon.words_in(text.split())]
    if len(found) != 1 or found[0] not in words:
        raise SettingsError(
            f"the wake word '{text}' is not in the model, which has {listing(words)}"
        )
    return found[0]
