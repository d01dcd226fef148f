"""Recordings in, words out."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr import audio
from asr.arrays import Array, Packed, bounds_of, runs
from asr.audio import Clip, Source
from asr.container import shipped
from asr.decoding import BACKGROUND
from asr.errors import AudioError
from asr.features.endpoints import MARGIN, Endpointer
from asr.output import write_atomically
from asr.parallel import chunks, ordered_map
from asr.recognizer import model_file
from asr.recognizer.model import Model, Summary
from asr.recognizer.result import Reason, Result, fault_of
from asr.recognizer.scoring import Scorer
from asr.settings import Scoring, Settings, check_choice, check_threshold

_CHUNK = 128  # clips read and scored together


class StatePath(NamedTuple):
    times: Array  # (frames,) seconds
    states: Array  # (frames,) the best word's state: 1, 2, ..., or 0 outside it


class _Verdict(NamedTuple):
    scores: Array  # (words,)
    confidence: float
    doubt: Reason  # to give if the confidence is too low


def load(path: str | os.PathLike[str] | None = None) -> "Recognizer":
    """Open a model file.

    Args:
        path: Of a file that any release has saved; by default the built-in English digits.

    Raises:
        ModelError: It is missing, damaged, not a model, or from a newer release.
    """
    return Recognizer(model_file.read(shipped("digits-en.asr") if path is None else path))


@dataclass(frozen=True, eq=False, repr=False)
class Recognizer:
    """Never changes once made, so any number of threads may share it."""

    model: Model

    def __repr__(self) -> str:
        return f"<Recognizer of {len(self.words)} words at {self.rate} Hz>"

    @property
    def words(self) -> tuple[str, ...]:
        return self.model.words

    @property
    def rate(self) -> int:
        """In Hz. Audio at other rates is resampled."""
        return self.model.front_end.analyzer.rate

    @property
    def settings(self) -> Settings:
        return self.model.settings

    @property
    def summary(self) -> Summary:
        return self.model.summary

    def threshold(self, chosen: float | None = None) -> float:
        """The least confidence that gives a word: `chosen`, or else the model's own."""
        check_threshold(chosen)
        return self.model.confidence.decision.threshold if chosen is None else chosen

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, atomically.

        Raises:
            OutputError: `path` cannot be written, or holds something other than a model.
        """
        model_file.check_model_path(path)
        write_atomically(path, model_file.to_bytes(self.model))

    def recognize(
        self,
        source: Source | ArrayLike,
        rate: int | None = None,
        *,
        scoring: Scoring = "viterbi",
        threshold: float | None = None,
    ) -> Result:
        """Name the word in one recording.

        Args:
            source: A path, a file's bytes, a binary file object, `(samples, rate)`, or samples:
                (frames,) or (frames, channels), of any real type and gain.
            rate: In Hz, for bare samples.
            scoring: Score a word by its best path, or by all of them.
            threshold: The least confidence that gives a word; by default the model's.

        Raises:
            AudioError: The recording cannot be read.
            SettingsError: An option is out of range.
        """
        check_choice("scoring", scoring, Scoring)
        clip = audio.load(source if rate is None else (source, rate))  # type: ignore[arg-type]
        return self._recognize_clips([clip], scoring, self.threshold(threshold))[0]

    def recognize_many(
        self,
        sources: Iterable[Source] | str | os.PathLike[str] | bytes,
        *,
        scoring: Scoring = "viterbi",
        threshold: float | None = None,
        jobs: int | None = None,
        fingerprints: bool = False,
    ) -> Iterator[Result | AudioError]:
        """Recognize recordings in order, in batches and constant memory.

        Args:
            sources: Recordings, as `recognize` takes them; samples come as `(samples, rate)`.
            scoring: As in `recognize`.
            threshold: As in `recognize`.
            jobs: Threads; by default one per core.
            fingerprints: Give each result its audio's fingerprint.

        Returns:
            Each recording's result, or its error if it cannot be read.
        """
        check_choice("scoring", scoring, Scoring)
        least = self.threshold(threshold)
        listed: Any = [sources] if audio.is_source(sources) else sources

        def work(chunk: list[Source]) -> list[Result | AudioError]:
            answers: list[Result | AudioError] = []
            for loaded in audio.load_in_groups(chunk):
                clips = [clip for clip in loaded if isinstance(clip, Clip)]
                results = self._recognize_clips(clips, scoring, least) if clips else []
                if fingerprints:
                    pairs = zip(results, clips, strict=True)
                    results = [replace(one, fingerprint=clip.fingerprint()) for one, clip in pairs]
                found = iter(results)
                answers += [next(found) if isinstance(one, Clip) else one for one in loaded]
            return answers

        return chain.from_iterable(
            ordered_map(work, chunks(listed, _CHUNK), jobs, python_heavy=True)
        )

    def recognize_spectra(
        self, spectra: Packed, scoring: Scoring = "viterbi", threshold: float | None = None
    ) -> list[Result]:
        """Recognize clips that the front end's analyzer has turned into band powers."""
        verdicts = self._judge(spectra, scoring)
        clips, pieces = self._pieces(spectra)
        if len(clips):
            of_pieces = self._judge(pieces, scoring)
            for clip in set(clips.tolist()):
                own = [of_pieces[at] for at in np.flatnonzero(clips == clip)]
                verdicts[clip] = _reconciled(verdicts[clip], own, self.threshold())
        least, temperature = self.threshold(threshold), self.model.confidence.decision.temperature
        return [
            Result(self.words[scores.argmax()], confidence, None, self.words, scores, temperature)
            if confidence >= least
            else Result(None, confidence, doubt, self.words, scores, temperature)
            for scores, confidence, doubt in verdicts
        ]

    def align(self, clip: Clip) -> StatePath:
        """The best word's path through its states."""
        front_end, topology = self.model.front_end, self.model.hmms.topology
        analyzer = front_end.analyzer
        spectra = analyzer.clips([clip.at(self.rate)])
        features = front_end.extract(spectra.powers)
        path = self._scorer.align(features).path
        frames = np.arange(len(path)) + features.shifts[0]
        samples = spectra.offsets[0] + len(analyzer.window) / 2 + frames * analyzer.hop
        places = path + 1 - topology.bounds[topology.chain_of[path]]
        return StatePath(samples / self.rate, np.where(path == BACKGROUND, 0, places))

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.model.hmms)

    @cached_property
    def _endpointer(self) -> Endpointer:
        return Endpointer(self.model.front_end.analyzer)

    def _recognize_clips(
        self, clips: list[Clip], scoring: Scoring, threshold: float
    ) -> list[Result]:
        spectra = self.model.front_end.analyzer.clips([clip.at(self.rate) for clip in clips])
        return self.recognize_spectra(spectra.powers, scoring, threshold)

    def _judge(self, spectra: Packed, scoring: Scoring) -> list[_Verdict]:
        model, verdicts, lengths = self.model, [], iter(spectra.lengths.tolist())
        for batch in self._scorer.batches(model.front_end.extract(spectra)):
            summed = self._scorer.scores(batch, forward=True) if scoring == "forward" else None
            alignment = self._scorer.align(batch, None if summed is None else summed.argmax(axis=1))
            scores = alignment.scores[:, : len(self.words)] if summed is None else summed
            judged = model.confidence.probabilities(alignment, model.hmms.topology).tolist()
            for own, (speech, right) in zip(scores, judged, strict=True):
                fault = fault_of(next(lengths), model.front_end.analyzer.framing)
                doubt = Reason.NOISE if speech < min(right, 0.5) else Reason.NOT_A_KNOWN_WORD
                verdicts.append(
                    _Verdict(own, 0.0 if fault else round(speech * right, 4), fault or doubt)
                )
        return verdicts

    def _pieces(self, spectra: Packed) -> tuple[Array, Packed]:
        """The separate sounds of the clips that have several, and which clip each is from."""
        levels = Packed(self._endpointer.levels(spectra.rows), spectra.bounds)
        found = self._endpointer.segments(levels)
        same = found[1:, 0] == found[:-1, 0]
        if not same.any():
            return found[:0, 0], spectra
        clips, first, last = found[np.r_[same, False] | np.r_[False, same], :3].T
        first, last = (
            np.maximum(first - MARGIN, 0),
            np.minimum(last + MARGIN, spectra.lengths[clips]),
        )
        rows = spectra.rows[runs(spectra.bounds[clips] + first, last - first)]
        return clips, Packed(rows, bounds_of(last - first))


def _reconciled(whole: _Verdict, pieces: list[_Verdict], threshold: float) -> _Verdict:
    """Choose between reading a clip as one word, as one word beside noises, or as several."""
    spoken = [piece for piece in pieces if piece.confidence >= threshold]
    # A phrase with a long pause in it scores better whole than its parts do.
    if len(spoken) > 1 and sum(piece.scores.max() for piece in spoken) > whole.scores.max():
        return _Verdict(whole.scores, 0.0, Reason.SEVERAL_WORDS)
    return max([whole, *spoken], key=lambda one: one.confidence) if len(spoken) == 1 else whole
