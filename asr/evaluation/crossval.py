"""Cross-validation. Each fold trains from scratch, so nothing learned or augmented crosses it."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import joblib
import numpy as np

from asr.corpus import NEGATIVES, NOISE, SYNTHESIZED, Data, read_corpus
from asr.evaluation.metrics import Evaluation, scored
from asr.features.spectrum import Spectra
from asr.model.file import to_bytes
from asr.model.settings import Settings, check_threshold
from asr.parallel import thread_count
from asr.recognizer import Recognizer, Result, Sentence
from asr.training.progress import Progress, quiet
from asr.training.reading import read_takes
from asr.training.takes import Takes
from asr.training.train import fit
from asr.util.arrays import Array
from asr.util.errors import CorpusError, SettingsError, check_choice
from asr.util.text import count, listing, natural_order

By = Literal["speaker", "take"]
_SPEAKER_FOLDS, _TAKE_FOLDS = 10, 5


class Folds(NamedTuple):
    by: By
    of_take: Array  # (takes,) the fold that holds each out; -1 if it always trains
    tested: Array  # (takes,) bool

    @property
    def size(self) -> int:
        return int(self.of_take.max()) + 1


class Trial(NamedTuple):
    settings: Settings
    evaluation: Evaluation
    training_seconds: float  # processor time, averaged over the folds like the next two
    clip_seconds: float  # from spectrum to word
    model_bytes: int


def crossval(
    data: Data,
    *,
    by: By | None = None,
    folds: int | None = None,
    pattern: str | None = None,
    threshold: float | None = None,
    jobs: int | None = None,
    progress: Progress = quiet,
    **options: Any,
) -> Evaluation:
    """Test every clip on a model trained without it. Those that training leaves out are skipped.

    A transcript is heard as a row of any length, and scored word by word.

    Args:
        by: What to hold out; by default speakers if they are known, and otherwise takes.
        folds: How many; by default one per speaker up to 10, or 5 by take.
        threshold: As in `Recognizer.recognize`.
        data, pattern, jobs, progress, **options: As in `train`.

    Raises:
        CorpusError: The data cannot be read, or cannot be split that way.
        SettingsError: An option is out of range.
    """
    settings = Settings(**options)
    check_threshold(threshold)
    takes = read_takes(read_corpus(data, pattern=pattern), settings, jobs, progress)
    plan = plan_folds(takes, by, folds)
    return run_trials(takes, [settings], plan, threshold, jobs, progress)[0].evaluation


def plan_folds(takes: Takes, by: By | None, folds: int | None) -> Folds:
    tested = takes.usable & np.array(
        [u.word not in NOISE and u.variant != SYNTHESIZED for u in takes.utterances]
    )
    if not tested.any():
        raise CorpusError("cross-validation needs recorded takes, and not only synthesized ones")
    spoken = [u for u in takes.utterances if u.word not in NEGATIVES and u.variant != SYNTHESIZED]
    speakers = sorted({u.speaker for u in spoken if u.speaker}, key=natural_order)
    known = len(speakers) > 1 and all(u.speaker for u in spoken)
    check_choice("by", by or "take", By)
    if by == "speaker" and not known:
        raise CorpusError("holding out speakers needs two or more, and one named for every clip")
    by = by or ("speaker" if known else "take")

    # Copies of one recording share a group, so that none is tested on its twin.
    group_of: dict[object, int] = {name: at for at, name in enumerate(speakers) if by == "speaker"}
    groups, twins, dealt = np.full(len(takes), -1), dict[int, int](), 0
    order = np.flatnonzero(tested).tolist()
    for i in sorted(order, key=lambda i: (takes.words[i], takes.utterances[i].speaker or "")):
        group = group_of.get(takes.utterances[i].speaker, dealt)
        groups[i] = twins.setdefault(int(takes.fingerprints[i]), group)
        dealt += takes.utterances[i].speaker not in group_of and groups[i] == group
    if by == "speaker":
        most, usual = len(speakers), _SPEAKER_FOLDS
    else:
        kinds = Counter("" if len(takes.utterances[i].text) > 1 else takes.words[i] for i in order)
        most, usual = max(kinds.values()), _TAKE_FOLDS
    if most < 2:
        raise CorpusError("cross-validation needs at least two takes of a word, or two transcripts")
    if folds is not None and not 2 <= folds <= most:
        raise SettingsError(f"folds must be from 2 to {most} for this data, not {folds}")
    return Folds(by, np.where(groups >= 0, groups % (folds or min(most, usual)), -1), tested)


def run_trials(
    takes: Takes,
    candidates: Sequence[Settings],
    folds: Folds,
    threshold: float | None,
    jobs: int | None,
    progress: Progress,
) -> list[Trial]:
    """Cross-validate each candidate. The folds go to whichever joblib backend is active."""
    started = time.process_time()
    takes = takes.remembered(jobs)
    per_take = (time.process_time() - started) / len(takes)  # which the folds then save
    masks = [mask for k in range(folds.size) if ((mask := folds.of_take == k) & folds.tested).any()]
    tasks = [(settings, mask, folds.tested) for settings in candidates for mask in masks]
    # An active `joblib.parallel_config` brings its own backend and number of workers.
    backend, configured = joblib.parallel.get_active_backend()
    parallel = joblib.Parallel(
        thread_count(jobs) if jobs or not configured else configured,
        prefer="threads",
        return_as="generator" if backend.supports_return_generator else "list",
    )
    done: list[_Fold] = []
    progress("folds", 0, len(tasks))
    for fold in parallel(joblib.delayed(_run_fold)(takes, *task, threshold) for task in tasks):
        done.append(fold)
        progress("folds", len(done), len(tasks))

    trials = []
    for at, settings in enumerate(candidates):
        own = done[at * len(masks) : (at + 1) * len(masks)]
        results = {i: result for fold in own for i, result in fold.results.items()}
        outcomes, strings = scored((takes.utterances[i], results[i]) for i in sorted(results))
        notes = [*takes.notes, *(f"left out {why}" for _, why in takes.unusable)]
        notes += dict.fromkeys(note for fold in own for note in fold.notes)
        if lacking := {word for fold in own for word in fold.lacking}:
            notes.append(
                f"{count(len(lacking), 'word')} had no training takes in some fold, so counted "
                f"as mistakes there: {listing(sorted(lacking, key=natural_order))}"
            )
        evaluation = Evaluation(
            takes.vocabulary,
            outcomes,
            own[0].threshold,
            takes.errors,
            notes,
            folds.by,
            len(masks),
            strings=strings,
            settings=settings,
            rate=takes.analyzer.rate,
        )
        training, testing, size = np.mean([fold.costs for fold in own], axis=0).tolist()
        training += per_take * np.mean([np.count_nonzero(~mask) for mask in masks])
        trials.append(Trial(settings, evaluation, float(training), testing + per_take, round(size)))
    return trials


class _Fold(NamedTuple):
    results: dict[int, Result | Sentence]  # by take
    lacking: set[str]
    notes: list[str]
    threshold: float
    costs: tuple[float, float, int]  # as in `Trial`


def _run_fold(
    takes: Takes, settings: Settings, held_out: Array, testable: Array, threshold: float | None
) -> _Fold:
    tested = np.flatnonzero(held_out & testable)
    notes: list[str] = []
    start = time.thread_time()
    recognizer = fit(takes, settings, among=~held_out, jobs=1, note=notes.append).recognizer
    trained = time.thread_time()
    results = _recognized(recognizer, takes, tested, threshold)
    costs = (
        trained - start,
        (time.thread_time() - trained) / len(tested),
        len(to_bytes(recognizer.model)),
    )
    lacking = set(takes.vocabulary) - set(recognizer.words)
    return _Fold(
        results,
        lacking,
        notes,
        recognizer.threshold(threshold),
        costs,
    )


def _recognized(
    recognizer: Recognizer, takes: Takes, tested: Array, threshold: float | None
) -> dict[int, Result | Sentence]:
    in_rows = np.array([len(takes.utterances[i].text) > 1 for i in tested])
    words, rows, results = tested[~in_rows], tested[in_rows], list[Result | Sentence]()
    if len(words):
        results += recognizer.recognize_spectra(takes.spectra.take(words), threshold=threshold)
    if len(rows) and (judge := recognizer.sentence_judge((1, None), None)):
        spectra = Spectra(takes.spectra.take(rows), np.zeros(len(rows)))
        results += judge.clips(spectra, recognizer.threshold(threshold))
    return dict(zip([*words.tolist(), *rows.tolist()], results, strict=True))
