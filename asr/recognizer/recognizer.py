"""Recordings in, words out."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from asr import audio
from asr.arrays import Array, Packed, bounds_of, runs
from asr.audio import Clip, Source
from asr.errors import AudioError
from asr.features import HOP_SECONDS
from asr.features.endpoints import MARGIN, Endpointer
from asr.features.spectrum import fault_of
from asr.jit import interpreted_if_small
from asr.output import write_atomically
from asr.parallel import chunks, ordered_map
from asr.recognizer import model_file
from asr.recognizer.confidence import probabilities
from asr.recognizer.model import Model
from asr.recognizer.result import Result
from asr.recognizer.scoring import Scorer
from asr.recognizer.words import BACKGROUND
from asr.settings import DEFAULT_THRESHOLD, Scoring, check_choice, check_threshold

_CHUNK = 128  # clips read and scored together


def load(path: str | os.PathLike[str] | None = None) -> "Recognizer":
    """Open a model file, or the built-in model of English digits."""
    return Recognizer(**vars(model_file.read(model_file.built_in() if path is None else path)))


class Recognizer(Model):
    """Never changes once made, so any number of threads may share it."""

    def __repr__(self) -> str:
        return f"<Recognizer of {len(self.words)} words at {self.rate} Hz>"

    @property
    def rate(self) -> int:
        return self.front_end.analyzer.rate

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write atomically. An existing file is replaced only if it is a model."""
        model_file.check_model_path(path)
        write_atomically(path, model_file.to_bytes(self))

    def recognize(
        self,
        source: Source | ArrayLike,
        rate: int | None = None,
        *,
        scoring: Scoring = "viterbi",
        threshold: float = DEFAULT_THRESHOLD,
    ) -> Result:
        """Recognize a path, or (frames,) or (frames, channels) samples at `rate` Hz."""
        _check(scoring, threshold)
        clip = audio.load(source if rate is None else (source, rate))  # type: ignore[arg-type]
        return self._recognize_clips([clip], scoring, threshold)[0]

    def recognize_many(
        self,
        sources: Iterable[Source],
        *,
        scoring: Scoring = "viterbi",
        threshold: float = DEFAULT_THRESHOLD,
        jobs: int | None = None,
        fingerprints: bool = False,
    ) -> Iterator[Result | AudioError]:
        """Recognize paths or `(samples, rate)` pairs in order, in batches and constant memory.

        A source that cannot be read gives its error in place of a result.
        """
        _check(scoring, threshold)
        if isinstance(sources, str):
            sources = [sources]

        def work(chunk: list[Source]) -> list[Result | AudioError]:
            answers: list[Result | AudioError] = []
            for loaded in audio.load_in_groups(chunk):
                clips = [clip for clip in loaded if isinstance(clip, Clip)]
                results = self._recognize_clips(clips, scoring, threshold) if clips else []
                if fingerprints:
                    pairs = zip(results, clips, strict=True)
                    results = [replace(one, fingerprint=clip.fingerprint()) for one, clip in pairs]
                found = iter(results)
                answers += [next(found) if isinstance(one, Clip) else one for one in loaded]
            return answers

        return chain.from_iterable(
            ordered_map(work, chunks(sources, _CHUNK), jobs, python_heavy=True)
        )

    def recognize_spectra(
        self, spectra: Packed, scoring: Scoring = "viterbi", threshold: float = DEFAULT_THRESHOLD
    ) -> list[Result]:
        """Recognize clips that the front end's analyzer has turned into band powers."""
        verdicts = self._judge(spectra, scoring)
        clips, pieces = self._pieces(spectra)
        if len(clips):
            of_pieces = self._judge(pieces, scoring)
            for clip in set(clips.tolist()):
                own = [of_pieces[at] for at in np.flatnonzero(clips == clip)]
                verdicts[clip] = _reconciled(verdicts[clip], own)
        return [
            Result(self.words[scores.argmax()], confidence, None, self.words, scores)
            if confidence >= threshold
            else Result(None, confidence, doubt, self.words, scores)
            for scores, confidence, doubt in verdicts
        ]

    def align(self, clip: Clip) -> tuple[Array, Array]:
        """(frames,) times in seconds, and the best word's state at each: 1, 2, ... or 0 outside."""
        analyzer = self.front_end.analyzer
        with interpreted_if_small(clip.seconds, 1):
            spectra, offsets = analyzer.clips([clip.at(self.rate)])
            features, shifts = self.front_end.features(spectra)
            scores, _, path = self._scorer(features)
        start = (offsets[0] + len(analyzer.window) / 2) / self.rate
        states = np.where(path == BACKGROUND, 0, path + 1 - self.models.bounds[scores.argmax()])
        return start + (np.arange(len(path)) + shifts[0]) * HOP_SECONDS, states

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.models, len(self.words))

    @cached_property
    def _endpointer(self) -> Endpointer:
        return Endpointer(self.front_end.analyzer)

    def _recognize_clips(
        self, clips: list[Clip], scoring: Scoring, threshold: float
    ) -> list[Result]:
        # The interpreter's time grows with the model as well as with the audio.
        work = sum(clip.seconds for clip in clips) * max(len(self.models.moves) / 200, 1)
        with interpreted_if_small(work, len(clips)):
            spectra = self.front_end.analyzer.clips([clip.at(self.rate) for clip in clips])[0]
            return self.recognize_spectra(spectra, scoring, threshold)

    def _judge(self, spectra: Packed, scoring: Scoring) -> list["_Verdict"]:
        features = self.front_end.features(spectra)[0]
        scores, evidence, _ = self._scorer(features)
        if scoring == "forward":  # the judges know only best paths, so they still get those
            scores = self._scorer.scores(features, forward=True)
        judged = probabilities(evidence, self.judges).tolist()
        verdicts = []
        for own, (speech, right), frames in zip(
            scores, judged, spectra.lengths.tolist(), strict=True
        ):
            fault = fault_of(frames)
            doubt = fault or ("noise" if speech < min(right, 0.5) else "not a known word")
            verdicts.append((own, 0.0 if fault else round(speech * right, 4), doubt))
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


_Verdict = tuple[Array, float, str]  # (words,) scores, confidence, and the reason if it is too low


def _reconciled(whole: _Verdict, pieces: list[_Verdict]) -> _Verdict:
    """Choose between reading a clip as one word, as one word beside noises, or as several."""
    spoken = [piece for piece in pieces if piece[1] >= DEFAULT_THRESHOLD]
    # A phrase with a long pause in it scores better whole than its parts do.
    if len(spoken) > 1 and sum(piece[0].max() for piece in spoken) > whole[0].max():
        return whole[0], 0.0, "several words; use `asr listen`"
    return max([whole, *spoken], key=lambda verdict: verdict[1]) if len(spoken) == 1 else whole


def _check(scoring: Scoring, threshold: float) -> None:
    check_choice("scoring", scoring, Scoring)
    check_threshold(threshold)
