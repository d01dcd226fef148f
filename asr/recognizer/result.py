"""What recognition answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from asr.features import Framing
from asr.util.arrays import Array

LIKELY = 0.5  # from this probability on, a reading is more often right than wrong


class Reason(StrEnum):
    """Why there is no word. Each member equals its text."""

    SILENCE = "silence"
    TOO_SHORT = "too short"
    NOISE = "noise"
    NOT_A_KNOWN_WORD = "not a known word"
    SEVERAL_WORDS = "several words"
    NOT_IN_THE_GRAMMAR = "not in the grammar"
    NO_WAKE_WORD = "no wake word"


def fault_of(frames: int, framing: Framing) -> Reason | None:
    """Why a clip with so many frames of sound cannot be a word, if it cannot."""
    return None if frames >= framing.min_frames else Reason.TOO_SHORT if frames else Reason.SILENCE


def reason_for(said: float, speech: float, alone: float, more_speech: Reason) -> Reason:
    """Why a word would be rejected, from the verifier's probabilities."""
    if max(speech, said) < LIKELY:
        return Reason.NOISE
    return more_speech if alone < LIKELY else Reason.NOT_A_KNOWN_WORD


class Alternative(NamedTuple):
    word: str
    score: float  # natural log of the likelihood of this word over that of background alone


@dataclass(frozen=True, eq=False)
class Result:
    word: str | None  # None if rejected
    confidence: float  # from 0 to 1: that the best-scoring word is what was said
    reason: Reason | None  # why there is no word
    words: tuple[str, ...] = field(repr=False)
    scores: Array = field(repr=False)  # (words,)
    temperature: float = field(repr=False)  # divides the scores, for `probabilities`
    fingerprint: int | None = field(default=None, repr=False)

    @property
    def best(self) -> str:
        """The best-scoring word, rejected or not."""
        return self.words[self.scores.argmax()]

    @property
    def alternatives(self) -> list[Alternative]:
        """Every word, best first."""
        scores = self.scores.astype(np.float64).round(3).tolist()
        order = (-self.scores).argsort(kind="stable").tolist()
        return [Alternative(self.words[w], scores[w]) for w in order]

    @property
    def probabilities(self) -> Array:
        """(words,) a soft choice among the words, given that the clip is one of them."""
        weights = np.exp((self.scores.astype(np.float64) - self.scores.max()) / self.temperature)
        return weights / weights.sum()

    def as_dict(self) -> dict[str, Any]:
        """What `asr recognize --json` prints."""
        return {
            "word": self.word,
            "confidence": self.confidence,
            "reason": self.reason,
            "alternatives": [{"word": word, "score": score} for word, score in self.alternatives],
        }


class Event(NamedTuple):
    """A word, and when it was said."""

    word: str
    start: float  # seconds from the start of the recording or stream
    end: float
    confidence: float

    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | {"start": round(self.start, 3), "end": round(self.end, 3)}


@dataclass(frozen=True)
class Sentence:
    """Words in a row."""

    words: list[Event]  # none if rejected
    tags: list[str]  # of the grammar, in order
    confidence: float  # from 0 to 1: that these words were said, and no others
    reason: Reason | None  # why there is no text
    guess: list[Event] = field(repr=False)  # the best-scoring words, rejected or not
    fingerprint: int | None = field(default=None, repr=False)

    @property
    def text(self) -> str | None:
        """The words joined by spaces; None if rejected."""
        return " ".join(event.word for event in self.words) or None

    @property
    def best(self) -> str:
        """The best-scoring text, rejected or not."""
        return " ".join(event.word for event in self.guess)

    @property
    def doubted(self) -> int | None:
        """The place in `guess` of the word that got it rejected, if one did."""
        return doubted_in(self.guess, self.reason)

    @property
    def start(self) -> float:
        return self.guess[0].start

    @property
    def end(self) -> float:
        return self.guess[-1].end

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "text": self.text,
            "words": [event.as_dict() for event in self.words],
            "tags": self.tags,
            "confidence": self.confidence,
            "reason": self.reason,
            "guess": [event.as_dict() for event in self.guess],
            "doubted": self.doubted,
        }


def doubted_in(guess: Sequence[Event], reason: Reason | None) -> int | None:
    if reason != Reason.NOT_A_KNOWN_WORD or not guess:
        return None
    return min(range(len(guess)), key=lambda at: guess[at].confidence)
