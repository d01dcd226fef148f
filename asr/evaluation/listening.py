"""How a listener does on long recordings: the words that it misses, and those that it invents."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

from asr.audio import Source, Stretch, open_audio
from asr.corpus import Utterance
from asr.live import Listener
from asr.recognizer import Event, Recognizer, Sentence

THRESHOLDS = 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99
_SLACK_SECONDS = 0.2  # by which an event may miss its label


class Point(NamedTuple):
    threshold: float
    misses: int
    false_triggers: int
    miss_rate: float | None
    misses_per_hour: float
    false_triggers_per_hour: float


class Listening(NamedTuple):
    seconds: float
    words: int  # that are labelled
    errors: dict[float, tuple[int, int]]  # by threshold, in order: misses and false triggers

    @classmethod
    def join(cls, parts: Sequence[Listening]) -> Listening:
        errors = {
            threshold: (
                sum(part.errors[threshold][0] for part in parts),
                sum(part.errors[threshold][1] for part in parts),
            )
            for threshold in parts[0].errors
        }
        return cls(sum(part.seconds for part in parts), sum(part.words for part in parts), errors)

    def at(self, threshold: float) -> Point:
        (misses, false), hours = self.errors[threshold], self.seconds / 3600
        rate = misses / self.words if self.words else None
        return Point(threshold, misses, false, rate, misses / hours, false / hours)

    def trade_off(self) -> list[Point]:
        return list(map(self.at, self.errors))

    def as_dict(self, threshold: float) -> dict[str, Any]:
        return {
            "hours": self.seconds / 3600,
            "words": self.words,
            **self.at(threshold)._asdict(),
            "trade_off": [point._asdict() for point in self.trade_off()],
        }


def listen_to(
    recognizer: Recognizer,
    source: Source,
    labels: Sequence[Utterance],
    threshold: float | None,
    **options: Any,
) -> Listening:
    """One whole file, with the stretches of it that are labelled; `options` are a `Listener`'s.

    The threshold steers nothing, so one run with none gives the answers at every threshold.
    """
    found, frames = list[Event | Sentence](), 1
    with open_audio(source) as stream:  # type: ignore[arg-type]
        listener = Listener(recognizer, stream.rate, threshold=0, **options)
        for block in stream.blocks:
            frames += len(block)
            found += listener.feed(block)
    found += listener.flush()
    said = [
        Event(word, utterance.source.start, utterance.source.end, 1)
        for utterance in labels
        for word in utterance.labels
        if word in recognizer.words and isinstance(utterance.source, Stretch)
    ]
    errors = {
        least: _errors(said, [one for one in found if one.confidence >= least])
        for least in sorted({*THRESHOLDS, recognizer.threshold(threshold)})
    }
    return Listening(frames / stream.rate, len(said), errors)


def _errors(said: list[Event], found: list[Event | Sentence]) -> tuple[int, int]:
    """Misses and false triggers. Each label takes the surest event of its word that overlaps it."""
    events = [word for one in found for word in (one.words if isinstance(one, Sentence) else [one])]
    said = sorted(said, key=lambda label: label.start)
    starts, heard = [label.start for label in said], set[int]()
    longest = max((label.end - label.start for label in said), default=0) + _SLACK_SECONDS
    for event in sorted(events, key=lambda event: -event.confidence):
        near = (
            bisect_left(starts, at) for at in (event.start - longest, event.end + _SLACK_SECONDS)
        )
        for at in range(*near):
            overlaps = event.start < said[at].end + _SLACK_SECONDS
            if overlaps and said[at].word == event.word and at not in heard:
                heard.add(at)
                break
    return len(said) - len(heard), len(events) - len(heard)
