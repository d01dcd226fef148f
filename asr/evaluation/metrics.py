"""Per-clip outcomes, and the figures that follow from them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from asr.arrays import Array
from asr.audio import Source
from asr.corpus import NEGATIVES, Utterance
from asr.recognizer import Result
from asr.text import natural_order

NO_WORD = "(no word)"  # the row of clips that hold none, and the column of rejections


class Outcome(NamedTuple):
    source: Source
    speaker: str | None
    truth: str  # NO_WORD for a negative
    answer: str  # NO_WORD for a rejection
    best: str  # the best-scoring word, rejected or not
    confidence: float
    reason: str | None

    @classmethod
    def of(cls, utterance: Utterance, result: Result) -> "Outcome":
        truth = NO_WORD if utterance.word in NEGATIVES else utterance.word
        answer = NO_WORD if result.word is None else result.word
        rest = result.best, result.confidence, result.reason
        return cls(utterance.source, utterance.speaker, truth, answer, *rest)

    @property
    def correct(self) -> bool:
        return self.answer == self.truth


class Share(NamedTuple):
    hits: int
    total: int

    @classmethod
    def of(cls, flags: Iterable[bool]) -> "Share":
        flags = list(flags)
        return cls(sum(flags), len(flags))

    @property
    def value(self) -> float | None:
        return self.hits / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which treats the clips as independent."""
        z = 1.959964
        n = self.total + z * z
        centre = (self.hits + z * z / 2) / n
        half = z / n * math.sqrt(self.hits * (1 - (self.value or 0)) + z * z / 4)
        return max(centre - half, 0.0), min(centre + half, 1.0)

    def __str__(self) -> str:
        return "-" if self.value is None else f"{self.value:.1%}"


@dataclass(frozen=True)
class Evaluation:
    """Counts exactly what `recognize` answers: a rejected word is a mistake."""

    words: tuple[str, ...]  # the model's vocabulary
    outcomes: list[Outcome]
    threshold: float
    errors: list[str] = field(default_factory=list)  # files that could not be read: not counted
    notes: list[str] = field(default_factory=list)
    held_out: str | None = None  # after cross-validation: "speaker" or "take"
    folds: int = 0

    @property
    def total(self) -> int:
        return len(self.outcomes)

    @cached_property
    def overall(self) -> Share:
        return Share.of(outcome.correct for outcome in self.outcomes)

    @property
    def accuracy(self) -> float:
        return self.overall.value or 0.0

    @property
    def forced(self) -> Share:
        """Of the clips that hold a word, those whose best-scoring word is right."""
        return Share.of(o.best == o.truth for o in self.outcomes if o.truth != NO_WORD)

    @property
    def rejected(self) -> Share:
        """Of the clips that hold a word, those that got none."""
        return Share.of(o.answer == NO_WORD for o in self.outcomes if o.truth != NO_WORD)

    @property
    def false_accepts(self) -> Share:
        """Of the negatives, those that got a word."""
        return Share.of(o.answer != NO_WORD for o in self.outcomes if o.truth == NO_WORD)

    @cached_property
    def labels(self) -> list[str]:
        """The vocabulary, then test words outside it, then NO_WORD if it occurs."""
        seen = {label for o in self.outcomes for label in (o.truth, o.answer)} - set(self.words)
        return [*self.words, *sorted(seen, key=lambda s: (s == NO_WORD, natural_order(s)))]

    @cached_property
    def confusion(self) -> Array:
        """(labels, labels) counts: rows are true words, columns are answers."""
        index = {label: at for at, label in enumerate(self.labels)}
        matrix = np.zeros((len(index), len(index)), np.int64)
        for outcome in self.outcomes:
            matrix[index[outcome.truth], index[outcome.answer]] += 1
        return matrix

    @property
    def precision(self) -> dict[str, Share]:
        return self._shares(axis=0)

    @property
    def recall(self) -> dict[str, Share]:
        return self._shares(axis=1)

    @property
    def speakers(self) -> dict[str, Share]:
        flags: dict[str, list[bool]] = {}
        for outcome in self.outcomes:
            if outcome.speaker is not None:
                flags.setdefault(outcome.speaker, []).append(outcome.correct)
        return {name: Share.of(flags[name]) for name in sorted(flags, key=natural_order)}

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        folds = {"by": self.held_out, "folds": self.folds} if self.held_out else {}
        return {
            "accuracy": self.accuracy,
            "interval": self.overall.interval,
            "total": self.total,
            **folds,
            "labels": self.labels,
            "confusion": self.confusion.tolist(),
            "precision": {word: share.value for word, share in self.precision.items()},
            "recall": {word: share.value for word, share in self.recall.items()},
            "speakers": {
                name: {"accuracy": share.value, "total": share.total}
                for name, share in self.speakers.items()
            },
            "forced_accuracy": self.forced.value,
            "rejected": self.rejected.hits,
            "false_accepts": self.false_accepts.hits,
            "threshold": self.threshold,
            "errors": self.errors,
            "notes": self.notes,
        }

    def _shares(self, axis: int) -> dict[str, Share]:
        hits, totals = self.confusion.diagonal().tolist(), self.confusion.sum(axis).tolist()
        return dict(zip(self.labels, map(Share, hits, totals), strict=True))
