"""A corpus, read once and reduced to band powers."""

import logging
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.arrays import Array, Packed, bounds_of
from asr.audio import MAX_SECONDS, Clip, name_of, try_load
from asr.audio.samples import FULL_SCALE
from asr.corpus import NEGATIVES, NOISE, Corpus, Utterance
from asr.errors import AudioError, CorpusError
from asr.features import Analyzer, FrontEnd, front_end_named
from asr.parallel import chunks, ordered_map
from asr.recognizer.result import fault_of
from asr.settings import MAX_MODEL_RATE
from asr.text import listing, natural_order
from asr.training.progress import Progress

_RATE_SAMPLE = 31  # recordings
_CHUNK = 64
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
        return vocabulary_of(self.words)

    @property
    def errors(self) -> list[str]:
        return [error for _, error in self.unreadable]

    def name(self, take: int) -> str:
        return name_of(self.utterances[take].source)

    def report_for_training(self) -> None:
        """Name the takes that will be left out, and refuse to lose a whole word."""
        problems = [(utterance.word, error) for utterance, error in self.unreadable] + [
            (self.words[i], f"{self.name(i)}: {fault}")
            for i, fault in enumerate(self.faults)
            if fault and self.words[i] not in NOISE
        ]
        for note in [*self.notes, *(f"left out {problem}" for _, problem in problems)]:
            log.warning("%s", note)
        kept = set(self.words[self.usable]) | NEGATIVES
        if lost := {word: problem for word, problem in problems if word not in kept}:
            first = next(iter(lost.values()))
            raise CorpusError(f"no usable take of the word {listing(lost)} ({first})")


def vocabulary_of(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(labels) - NEGATIVES, key=natural_order))


def read_takes(
    corpus: Corpus, features: str | FrontEnd, jobs: int | None, progress: Progress
) -> Takes:
    """Analyze for the given front end, or for one of that name at the recordings' usual rate."""
    utterances = corpus.utterances
    early: dict[int, Clip | AudioError] = {}
    if isinstance(features, FrontEnd):
        front_end = features
    else:
        spoken = [i for i, u in enumerate(utterances) if u.word not in NEGATIVES]
        picks = np.random.default_rng(0).permutation(spoken)[:_RATE_SAMPLE].tolist()
        early = {i: _load(utterances[i]) for i in picks}
        rates = [clip.rate for clip in early.values() if isinstance(clip, Clip)]
        rate = statistics.median_low(rates) if rates else MAX_MODEL_RATE
        front_end = front_end_named(features).at(min(rate, MAX_MODEL_RATE))
    analyzer = front_end.analyzer

    def read(chunk: list[int]) -> tuple[Packed, list[tuple[int, bool] | AudioError]]:
        samples, facts = [], list[tuple[int, bool] | AudioError]()
        for i in chunk:
            clip = early.pop(i, None) or _load(utterances[i])
            if isinstance(clip, Clip):
                samples.append(clip.at(analyzer.rate))
                facts.append((clip.fingerprint(), _is_clipped(clip.samples)))
            else:
                facts.append(clip)
        return analyzer.clips(samples).powers, facts

    # A buffer grows in place, where joining the parts at the end would need twice the memory.
    powers, lengths, facts = bytearray(), [], []
    for spectra, found in ordered_map(
        read, chunks(range(len(utterances)), _CHUNK), jobs, python_heavy=True
    ):
        powers += spectra.rows.tobytes()
        lengths += spectra.lengths.tolist()
        facts += found
        progress("reading", len(facts), len(utterances))
    pairs = list(zip(utterances, facts, strict=True))
    unreadable = [(u, str(fact)) for u, fact in pairs if isinstance(fact, AudioError)]
    good = [(u, *fact) for u, fact in pairs if isinstance(fact, tuple)]
    if not good:
        raise CorpusError(f"none of the recordings can be read; the first is {unreadable[0][1]}")
    kept, fingerprints, clipped = zip(*good, strict=True)
    rows = np.frombuffer(powers, np.float32).reshape(-1, analyzer.bands)
    return Takes(
        front_end,
        list(kept),
        Packed(rows, bounds_of(lengths)),
        np.array(fingerprints, np.int64),
        np.array(clipped),
        unreadable,
        corpus.notes,
    )


def _load(utterance: Utterance) -> Clip | AudioError:
    limit = MAX_SECONDS if utterance.word in NOISE else None  # noise may run for any length
    return try_load(utterance.source, first_seconds=limit)


def _is_steady(powers: Array) -> bool:
    """Whether no part of the spectrum ever rises, as in a take in which nothing was said."""
    frames, bands = len(powers) // 5 * 5, powers.shape[1] // 4 * 4
    blocks = powers[:frames, :bands].reshape(frames // 5, 5, 4, -1).sum(axis=(1, 3))
    return bool((blocks.max(axis=0) <= _STEADY_RISE * blocks.min(axis=0)).all())


def _is_clipped(samples: Array) -> bool:
    """Several samples stuck at full scale; a recording normalized to it has only one or two."""
    peak = abs(samples).max()
    return bool(peak >= FULL_SCALE and np.count_nonzero(abs(samples) >= 0.999 * peak) >= 5)
