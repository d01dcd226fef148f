"""Recordings as band powers, with what is wrong with any of them."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress

import numpy as np

from asr.audio import name_of
from asr.corpus import NEGATIVES, NOISE, Utterance
from asr.corpus.fit import misfits
from asr.features import Analyzer, FrontEnd
from asr.recognizer.result import fault_of
from asr.training.spans import Endpoints, find_sound
from asr.util.arrays import Array, Indexed, Packed, bounds_of, runs
from asr.util.errors import CorpusError
from asr.util.text import count, listing, natural_order

# A pause in a phrase keeps this much. Its states can stretch, but cannot shrink by more than half.
_PAUSE_SECONDS = 0.24
_STEADY_FRAMES, _STEADY_RISE = 35, 3.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Takes:
    """The utterances that could be read, in the corpus's order."""

    front_end: FrontEnd
    utterances: list[Utterance]
    spectra: Indexed  # (frames, bands) linear power
    fingerprints: Array  # (takes,) equal for equal audio
    clipped: Array  # (takes,) bool
    unreadable: list[tuple[Utterance, str]]  # the others, each with its error
    notes: list[str]
    digest: int = 0  # of the recordings as they were read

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
    def sound(self) -> Endpoints:
        parts = (find_sound(part, self.analyzer) for part in self.spectra.batches(1 << 16))
        return Endpoints(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def errors(self) -> list[str]:
        return [error for _, error in self.unreadable]

    @property
    def extents(self) -> Array:
        """(takes, 2) all the frames of each."""
        return self.spectra.lengths[:, None] * [0, 1]

    def parts(self, owners: Array, spans: Array, utterances: list[Utterance]) -> Takes:
        """New takes, each of (n, 2) frames within one of these."""
        return replace(
            self,
            utterances=utterances,
            spectra=self.spectra.parts(owners, spans),
            fingerprints=self.fingerprints[owners],
            clipped=self.clipped[owners],
        )

    @cached_property
    def shortened(self) -> tuple[Takes, Array]:
        """With long pauses in phrases cut down, and the (takes, 2) frames that then hold a word."""
        (spans, quiet), index = self.sound, self.spectra.index
        edge = self.analyzer.frames_in(_PAUSE_SECONDS / 2)
        starts, ends = np.flatnonzero(np.diff(quiet, prepend=False, append=False)).reshape(-1, 2).T
        owners = index.bounds.searchsorted(starts, "right") - 1
        phrases = np.array([not (len(u.text) > 1 or u.word in NEGATIVES) for u in self.utterances])
        spare = np.maximum(ends - starts - 2 * edge, 0) * phrases[owners]
        lost = np.bincount(owners, spare, len(self)).astype(np.int64)
        kept = Packed(
            np.delete(index.rows, runs(starts + edge, spare)), bounds_of(index.lengths - lost)
        )
        shorter = replace(self, spectra=Indexed(self.spectra.rows, kept))
        return shorter, spans - lost[:, None] * [0, 1]

    def remembered(self, jobs: int | None) -> Takes:
        """For training on them many times: the work that would repeat is done now."""
        shortened, spans = self.shortened
        changed = np.flatnonzero(shortened.spectra.lengths != self.spectra.lengths)
        parts = chain(self.spectra.batches(1 << 13), [shortened.spectra.take(changed)])
        front_end = self.front_end.remembering(parts, jobs)
        takes = replace(self, front_end=front_end)
        vars(takes).update(
            faults=self.faults, shortened=(replace(shortened, front_end=front_end), spans)
        )
        return takes

    def name(self, take: int) -> str:
        return name_of(self.utterances[take].source)

    def misfits(self) -> list[str]:
        """Notes, if the labels do not fit the sound."""
        return misfits(list(compress(self.utterances, self.usable)))

    def twins(self) -> list[str]:
        """A note for each set of labels that share a recording."""
        labels: dict[int, set[str]] = {}
        for i in np.flatnonzero(self.usable).tolist():
            if self.words[i] not in NOISE:
                labels.setdefault(int(self.fingerprints[i]), set()).add(self.words[i])
        shared = Counter(tuple(sorted(own, key=natural_order)) for own in labels.values())
        return [
            f"the labels {listing(words)} share {count(n, 'identical take')}, and will be "
            "confused. Keep each take under one label, or give typed words different texts"
            for words, n in shared.items()
            if len(words) > 1
        ]

    @property
    def unusable(self) -> list[tuple[Utterance, str]]:
        """The takes that were read but cannot be trained on, each with its name and the cause."""
        return [
            (self.utterances[i], f"{self.name(i)}: {fault}")
            for i, fault in enumerate(self.faults)
            if fault and self.words[i] not in NOISE
        ]

    @property
    def lost_words(self) -> dict[str, str]:
        """The words with no usable take, each with what is wrong with one of its takes."""
        kept = {w for u in compress(self.utterances, self.usable) for w in u.labels} | NEGATIVES
        problems = self.unreadable + self.unusable
        return {word: why for u, why in problems for word in u.labels if word not in kept}

    def report_for_training(self) -> None:
        """Name the takes that will be left out, and refuse to lose a whole word."""
        left_out = [f"left out {why}" for _, why in self.unreadable + self.unusable]
        for note in [*self.notes, *left_out, *self.twins(), *self.misfits()]:
            log.warning("%s", note)
        if lost := self.lost_words:
            first = next(iter(lost.values()))
            raise CorpusError(f"no usable take of the word {listing(lost)} ({first})")


def vocabulary_of(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(labels) - NEGATIVES, key=natural_order))


def _is_steady(powers: Array) -> bool:
    """Whether no part of the spectrum ever rises, as in a take in which nothing was said."""
    frames, bands = len(powers) // 5 * 5, powers.shape[1] // 4 * 4
    blocks = powers[:frames, :bands].reshape(frames // 5, 5, 4, -1).sum(axis=(1, 3))
    return bool((blocks.max(axis=0) <= _STEADY_RISE * blocks.min(axis=0)).all())
