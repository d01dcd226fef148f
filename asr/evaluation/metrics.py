"""Per-clip outcomes, and the figures that follow from them."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from asr.audio import Source
from asr.corpus import NEGATIVES, Utterance
from asr.evaluation.listening import Listening
from asr.model.settings import Settings
from asr.recognizer import Result, Sentence
from asr.util.arrays import Array
from asr.util.text import natural_order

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
    def of(cls, utterance: Utterance, result: Result) -> Outcome:
        truth = NO_WORD if utterance.word in NEGATIVES else utterance.word
        answer = NO_WORD if result.word is None else result.word
        rest = result.best, result.confidence, result.reason
        return cls(utterance.source, utterance.speaker, truth, answer, *rest)

    @property
    def correct(self) -> bool:
        return self.answer == self.truth


def word_by_word(utterance: Utterance, sentence: Sentence) -> list[Outcome]:
    """An outcome for each word said or heard, paired so as to need the fewest edits."""
    from rapidfuzz.distance import Levenshtein

    said = [word for word in utterance.labels if word not in NEGATIVES]
    best, pairs = [event.word for event in sentence.guess], list[tuple[str, str]]()
    for _, first, last, start, end in Levenshtein.opcodes(said, best).as_list():
        pairs += zip_longest(said[first:last], best[start:end], fillvalue=NO_WORD)
    if sentence.reason:  # nothing was answered, so nothing was inserted
        pairs = [pair for pair in pairs if pair[0] != NO_WORD] or pairs[:1]
    where, why = (utterance.source, utterance.speaker), (sentence.confidence, sentence.reason)
    return [
        Outcome(*where, truth, NO_WORD if sentence.reason else heard, heard, *why)
        for truth, heard in pairs
    ]


def scored(
    answers: Iterable[tuple[Utterance, Result | Sentence]],
) -> tuple[list[Outcome], Share | None]:
    """The outcomes; and the rows that were wholly right, if there were any rows."""
    outcomes, strings = list[Outcome](), []
    for utterance, result in answers:
        if isinstance(result, Sentence):
            outcomes += (own := word_by_word(utterance, result))
            strings.append(all(outcome.correct for outcome in own))
        else:
            outcomes.append(Outcome.of(utterance, result))
    return outcomes, Share.of(strings) if strings else None


class Share(NamedTuple):
    hits: int
    total: int

    @classmethod
    def of(cls, flags: Iterable[bool]) -> Share:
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
    strings: Share | None = None  # of rows of words, those with no error; outcomes are then words
    listening: Listening | None = None  # on long recordings
    settings: Settings | None = None  # of the model
    rate: int = 0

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

    @property
    def word_errors(self) -> Share:
        """Substitutions, deletions and insertions, against the words that were said."""
        said = sum(outcome.truth != NO_WORD for outcome in self.outcomes)
        return Share(self.total - self.overall.hits, said)

    @property
    def edits(self) -> dict[str, int]:
        deleted, inserted = self.rejected.hits, self.false_accepts.hits
        changed = self.word_errors.hits - deleted - inserted
        return {"substitutions": changed, "deletions": deleted, "insertions": inserted}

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
        more: dict[str, Any] = {"by": self.held_out, "folds": self.folds} if self.held_out else {}
        if self.settings:
            more["settings"] = asdict(self.settings) | {"rate": self.rate}
        if self.strings:
            more["word_error_rate"] = self.word_errors.value
            more["string_error_rate"] = 1 - self.strings.hits / self.strings.total
            more |= {"words": self.word_errors.total, "strings": self.strings.total, **self.edits}
        if self.listening:
            more["listening"] = self.listening.as_dict(self.threshold)
        return {
            "accuracy": self.accuracy,
            "interval": self.overall.interval,
            "total": self.total,
            **more,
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
        return dict(zip(self.labels, map(Share, hits, totals, strict=True), strict=True))
