"""What recognition answers."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from asr.arrays import Array

# Frames overlap and share deltas, so their log likelihoods overstate the odds about this much.
_TEMPERATURE = 12.0


class Alternative(NamedTuple):
    word: str
    score: float  # natural log of the likelihood of this word over that of background alone


@dataclass(frozen=True, eq=False)
class Result:
    word: str | None  # None if rejected
    confidence: float  # from 0 to 1: that the best-scoring word is what was said
    reason: str | None  # why there is no word
    words: tuple[str, ...] = field(repr=False)
    scores: Array = field(repr=False)  # (words,)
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
        weights = np.exp((self.scores.astype(np.float64) - self.scores.max()) / _TEMPERATURE)
        return weights / weights.sum()

    def as_dict(self) -> dict[str, Any]:
        return {
            "word": self.word,
            "confidence": self.confidence,
            "reason": self.reason,
            "alternatives": [{"word": word, "score": score} for word, score in self.alternatives],
        }
