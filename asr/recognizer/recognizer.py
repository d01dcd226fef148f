"""Recordings in, words out."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import _lru_cache_wrapper, cached_property, lru_cache, partial
from itertools import chain
from typing import Any, TypedDict, Unpack, overload

from numpy.typing import ArrayLike

from asr import audio
from asr.audio import Clip, Source
from asr.decoding.grammar import Count, GrammarSource, rows_asked_for
from asr.model import file as model_file
from asr.model.model import Model, Summary
from asr.model.settings import Scoring, Settings, check_threshold
from asr.parallel import ordered_map
from asr.recognizer.judge import Judge
from asr.recognizer.result import Result, Sentence
from asr.recognizer.sentences import SentenceJudge
from asr.recognizer.tracing import Analysis, Trace, trace
from asr.util.arrays import Packed
from asr.util.container import shipped
from asr.util.errors import AudioError, SettingsError, check_choice
from asr.util.output import write_atomically

_CHUNK = 64  # clips read and scored together
_GRAMMARS = 4

Sources = Iterable[Source] | str | os.PathLike[str] | bytes


class _ClipOptions(TypedDict, total=False):
    scoring: Scoring
    threshold: float | None


class _BatchOptions(_ClipOptions, total=False):
    jobs: int | None
    fingerprints: bool


def load(path: str | os.PathLike[str] | None = None) -> Recognizer:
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
        return self.model.threshold if chosen is None else chosen

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, atomically.

        Raises:
            OutputError: `path` cannot be written, or holds something other than a model.
        """
        model_file.check_model_path(path)
        write_atomically(path, model_file.to_bytes(self.model))

    @overload
    def recognize(
        self,
        source: Source | ArrayLike,
        rate: int | None = None,
        *,
        count: None = None,
        grammar: None = None,
        **options: Unpack[_ClipOptions],
    ) -> Result: ...
    @overload
    def recognize(
        self,
        source: Source | ArrayLike,
        rate: int | None = None,
        *,
        count: Count,
        grammar: None = None,
        **options: Unpack[_ClipOptions],
    ) -> Sentence: ...
    @overload
    def recognize(
        self,
        source: Source | ArrayLike,
        rate: int | None = None,
        *,
        count: None = None,
        grammar: GrammarSource,
        **options: Unpack[_ClipOptions],
    ) -> Sentence: ...
    @overload
    def recognize(
        self,
        source: Source | ArrayLike,
        rate: int | None = None,
        *,
        count: Count | None = None,
        grammar: GrammarSource | None = None,
        **options: Unpack[_ClipOptions],
    ) -> Result | Sentence: ...
    def recognize(
        self,
        source: Source | ArrayLike,
        rate: int | None = None,
        *,
        scoring: Scoring = "viterbi",
        threshold: float | None = None,
        count: Count | None = None,
        grammar: GrammarSource | None = None,
    ) -> Result | Sentence:
        """Name the word in one recording, or the row of words.

        Args:
            source: A path, a file's bytes, a binary file object, `(samples, rate)`, or samples:
                (frames,) or (frames, channels), of any real type and gain.
            rate: In Hz, for bare samples.
            scoring: Score a word by its best path, or by all of them.
            threshold: The least confidence that gives a word; by default the model's.
            count: Hear so many words in any order: a number, or `(least, most)`.
            grammar: Hear a row of words that it allows: a JSGF file's path, or a `Grammar`.

        Returns:
            A `Result`; with `count` or `grammar`, a `Sentence`.

        Raises:
            AudioError: The recording cannot be read.
            GrammarError: The grammar cannot be read, or does not fit the model.
            SettingsError: An option is out of range.
        """
        hear = self._hearer(scoring, threshold, count, grammar)
        clip = audio.load(source if rate is None else (source, rate))  # type: ignore[arg-type]
        return hear([clip])[0]

    @overload
    def recognize_many(
        self,
        sources: Sources,
        *,
        count: None = None,
        grammar: None = None,
        **options: Unpack[_BatchOptions],
    ) -> Iterator[Result | AudioError]: ...
    @overload
    def recognize_many(
        self,
        sources: Sources,
        *,
        count: Count,
        grammar: None = None,
        **options: Unpack[_BatchOptions],
    ) -> Iterator[Sentence | AudioError]: ...
    @overload
    def recognize_many(
        self,
        sources: Sources,
        *,
        count: None = None,
        grammar: GrammarSource,
        **options: Unpack[_BatchOptions],
    ) -> Iterator[Sentence | AudioError]: ...
    @overload
    def recognize_many(
        self,
        sources: Sources,
        *,
        count: Count | None = None,
        grammar: GrammarSource | None = None,
        **options: Unpack[_BatchOptions],
    ) -> Iterator[Result | Sentence | AudioError]: ...
    def recognize_many(
        self,
        sources: Sources,
        *,
        scoring: Scoring = "viterbi",
        threshold: float | None = None,
        count: Count | None = None,
        grammar: GrammarSource | None = None,
        jobs: int | None = None,
        fingerprints: bool = False,
    ) -> Iterator[Result | Sentence | AudioError]:
        """Recognize recordings in order, in batches and constant memory.

        Args:
            sources: Recordings, as `recognize` takes them; samples come as `(samples, rate)`.
            scoring, threshold, count, grammar: As in `recognize`.
            jobs: Threads; by default one per core.
            fingerprints: Give each result its audio's fingerprint.

        Returns:
            Each recording's result, or its error if it cannot be read.
        """
        hear = self._hearer(scoring, threshold, count, grammar)
        listed: Any = [sources] if audio.is_source(sources) else sources

        def work(chunk: list[Source]) -> list[Any]:
            answers: list[Any] = []
            for loaded in audio.load_in_groups(chunk):
                clips = [clip for clip in loaded if isinstance(clip, Clip)]
                results = hear(clips) if clips else []
                if fingerprints:
                    pairs = zip(results, clips, strict=True)
                    results = [replace(one, fingerprint=clip.fingerprint()) for one, clip in pairs]
                found = iter(results)
                answers += [next(found) if isinstance(one, Clip) else one for one in loaded]
            return answers

        return chain.from_iterable(
            ordered_map(work, audio.batches(listed, _CHUNK), jobs, python_heavy=True)
        )

    def recognize_spectra(
        self, spectra: Packed, scoring: Scoring = "viterbi", threshold: float | None = None
    ) -> list[Result]:
        """Recognize clips that the front end's analyzer has turned into band powers."""
        least, temperature = self.threshold(threshold), self.model.costs.temperature
        results = []
        for scores, word, confidence, reason in self.judge.clips(spectra, scoring == "forward"):
            confidence = round(confidence, 4)
            answer, why = (self.words[word], None) if confidence >= least else (None, reason)
            results.append(Result(answer, confidence, why, self.words, scores, temperature))
        return results

    def analyze(
        self, source: Source, *, count: Count | None = None, grammar: GrammarSource | None = None
    ) -> Analysis:
        """A recording frame by frame: its features, its codewords, and the best word's states.

        With `count` or `grammar`, as in `recognize`, the states are those of each word in turn.

        Raises:
            AudioError: The recording cannot be read, or is too short for such a row.
        """
        return self.trace(source, count=count, grammar=grammar).analysis

    def trace(
        self, source: Source, *, count: Count | None = None, grammar: GrammarSource | None = None
    ) -> Trace:
        """As `analyze`, with the words, their frames, and their rivals' scores."""
        if not (
            found := trace(self.judge, audio.load(source), self.sentence_judge(count, grammar))
        ):
            raise AudioError(f"{audio.name_of(source)}: too short for so many words")
        return found

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.model)

    def sentence_judge(
        self, count: Count | None, grammar: GrammarSource | None
    ) -> SentenceJudge | None:
        """For whichever is given. The last few are kept, until a file of theirs changes."""
        if (rows := rows_asked_for(count, grammar)) is None:
            return None
        if any(imported.is_stale for imported in self._sentence_judges(rows).imports):
            self._sentence_judges.cache_clear()
        return self._sentence_judges(rows)

    @cached_property
    def _sentence_judges(self) -> _lru_cache_wrapper[SentenceJudge]:
        return lru_cache(_GRAMMARS)(partial(SentenceJudge.of, self.judge))

    def __getstate__(self) -> dict[str, Model]:
        return {"model": self.model}  # without what is cached

    def _hearer(
        self,
        scoring: Scoring,
        threshold: float | None,
        count: Count | None,
        grammar: GrammarSource | None,
    ) -> Callable[[list[Clip]], list[Any]]:
        """Checks the options now, and gives what answers clips under them."""
        check_choice("scoring", scoring, Scoring)
        least, rows = self.threshold(threshold), self.sentence_judge(count, grammar)
        if rows and scoring != "viterbi":
            raise SettingsError("words in a row are scored by their best path, not forward")

        def hear(clips: list[Clip]) -> list[Any]:
            spectra = self.model.front_end.analyzer.clips([clip.at(self.rate) for clip in clips])
            if rows:
                return rows.clips(spectra, least)
            return self.recognize_spectra(spectra.powers, scoring, least)

        return hear
