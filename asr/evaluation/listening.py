"""How a listener does on long recordings: the words that it misses, and those that it invents."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any, NamedTuple

from asr.audio import Source, Stretch, open_audio
from asr.corpus import Utterance
from asr.live import Listener, Rejection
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
    labelled: list[float]  # the confidence with which each labelled word was heard; -1 if never
    invented: list[float]  # that of everything else that was like a word

    @classmethod
    def join(cls, parts: "Sequence[Listening]") -> "Listening":
        seconds, labelled, invented = zip(*parts, strict=True)
        return cls(sum(seconds), *([x for own in one for x in own] for one in (labelled, invented)))

    def at(self, threshold: float) -> Point:
        misses = sum(confidence < threshold for confidence in self.labelled)
        false = sum(confidence >= threshold for confidence in self.invented)
        rate, hours = misses / len(self.labelled) if self.labelled else None, self.seconds / 3600
        return Point(threshold, misses, false, rate, misses / hours, false / hours)

    def trade_off(self, threshold: float) -> list[Point]:
        return list(map(self.at, sorted({*THRESHOLDS, threshold})))

    def as_dict(self, threshold: float) -> dict[str, Any]:
        return {
            "hours": self.seconds / 3600,
            "words": len(self.labelled),
            **self.at(threshold)._asdict(),
            "trade_off": [point._asdict() for point in self.trade_off(threshold)],
        }


def listen_to(
    recognizer: Recognizer, source: Source, labels: Sequence[Utterance], **options: Any
) -> Listening:
    """One whole file, with the stretches of it that are labelled; `options` are a `Listener`'s."""
    rejected: list[Rejection] = []
    with open_audio(source) as stream:  # type: ignore[arg-type]
        listener = Listener(recognizer, stream.rate, on_rejected=rejected.append, **options)
        found, frames = [], 1
        for block in stream.blocks:
            found += listener.feed(block)
            frames += len(block)
    events = [
        Event(*one[:4]) for one in rejected if one.confidence and one.best in recognizer.words
    ]
    for one in found + listener.flush():
        words = one.words if isinstance(one, Sentence) else [one]
        events += [word._replace(confidence=one.confidence) for word in words]
    said = [
        Event(word, utterance.source.start, utterance.source.end, 1)
        for utterance in labels
        for word in utterance.labels
        if word in recognizer.words and isinstance(utterance.source, Stretch)
    ]
    return Listening(frames / stream.rate, *_matched(said, events))


def _matched(said: list[Event], events: list[Event]) -> tuple[list[float], list[float]]:
    """Each label takes the surest event of its word that overlaps it."""
    said = sorted(said, key=lambda label: label.start)
    starts, heard, invented = [label.start for label in said], [-1.0] * len(said), []
    longest = max((label.end - label.start for label in said), default=0) + _SLACK_SECONDS
    for event in sorted(events, key=lambda event: -event.confidence):
        near = (
            bisect_left(starts, at) for at in (event.start - longest, event.end + _SLACK_SECONDS)
        )
        for at in range(*near):
            overlaps = event.start < said[at].end + _SLACK_SECONDS
            if overlaps and said[at].word == event.word and heard[at] < 0:
                heard[at] = event.confidence
                break
        else:
            invented.append(event.confidence)
    return heard, invented
