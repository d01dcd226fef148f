"""Recordings as band powers, with what is wrong with any of them."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from asr.arrays import Array, Packed
from asr.audio import (
    name_of,
)
from asr.corpus import NEGATIVES, NOISE, Utterance
from asr.corpus.fit import misfits
from asr.errors import CorpusError
from asr.features import Analyzer, FrontEnd
from asr.recognizer.result import fault_of
from asr.text import listing, natural_order
from asr.training.spans import Sound, find_sound

_STEADY_FRAMES, _STEADY_RISE = 35, 3.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Takes:
    """The utterances that could be read, in the corpus's order."""

    front_end: FrontEnd
    utterances: list[Utterance]
    spectra: Packed  # (frames, bands) linear power
    fingerprints: Array  # (takes,) equal for equal audio
    clipped: Array  # (takes,) bool
    unreadable: list[tuple[Utterance, str]]  # the others, each with its error
    notes: list[str]

    def __len__(self) -> int:
        return len(self.utterances)

    @property
    def analyzer(self) -> Analyzer:
        return self.front_end.analyzer

    @cached_property
    def words(self) -> Array:
        return np.array([utterance.word for utterance in self.utterances], object)

    @cached_property
    def faults(self) -> list[str | None]:
        """Why each take cannot be trained on, if it cannot."""
        faults: list[str | None] = [
            fault_of(frames, self.analyzer.framing) for frames in self.spectra.lengths.tolist()
        ]
        for i in np.flatnonzero(self.spectra.lengths >= _STEADY_FRAMES).tolist():
            if self.words[i] not in NOISE and _is_steady(self.spectra[i]):
                faults[i] = "silence, or only a steady noise"
        return faults

    @cached_property
    def usable(self) -> Array:
        return np.array([fault is None for fault in self.faults])

    @property
    def vocabulary(self) -> tuple[str, ...]:
        return vocabulary_of(word for utterance in self.utterances for word in utterance.labels)

    @cached_property
    def sound(self) -> Sound:
        parts = (find_sound(part, self.analyzer) for part in self.spectra.batches(1 << 16))
        return Sound(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def errors(self) -> list[str]:
        return [error for _, error in self.unreadable]

    def take(self, indices: Array) -> "Takes":
        """A copy of the chosen takes, which may repeat."""
        return replace(
            self,
            utterances=[self.utterances[i] for i in indices.tolist()],
            spectra=self.spectra.take(indices),
            fingerprints=self.fingerprints[indices],
            clipped=self.clipped[indices],
        )

    def name(self, take: int) -> str:
        return name_of(self.utterances[take].source)

    def misfits(self) -> list[str]:
        """Notes, if the labels do not fit the sound."""
        return misfits(list(compress(self.utterances, self.usable)))

    def report_for_training(self) -> None:
        """Name the takes that will be left out, and refuse to lose a whole word."""
        problems = [(utterance, error) for utterance, error in self.unreadable] + [
            (self.utterances[i], f"{self.name(i)}: {fault}")
            for i, fault in enumerate(self.faults)
            if fault and self.words[i] not in NOISE
        ]
        for note in [*self.notes, *(f"left out {why}" for _, why in problems), *self.misfits()]:
            log.warning("%s", note)
        kept = {w for u in compress(self.utterances, self.usable) for w in u.labels} | NEGATIVES
        if lost := {word: why for u, why in problems for word in u.labels if word not in kept}:
            first = next(iter(lost.values()))
            raise CorpusError(f"no usable take of the word {listing(lost)} ({first})")


def vocabulary_of(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(labels) - NEGATIVES, key=natural_order))


def _is_steady(powers: Array) -> bool:
    """Whether no part of the spectrum ever rises, as in a take in which nothing was said."""
    frames, bands = len(powers) // 5 * 5, powers.shape[1] // 4 * 4
    blocks = powers[:frames, :bands].reshape(frames // 5, 5, 4, -1).sum(axis=(1, 3))
    return bool((blocks.max(axis=0) <= _STEADY_RISE * blocks.min(axis=0)).all())
