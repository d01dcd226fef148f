"""Looking over a corpus before training on it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from asr.audio import Source, name_of
from asr.corpus import NEGATIVES, NOISE, Data, read_corpus
from asr.decoding import FILLER
from asr.decoding.scoring import Scorer
from asr.features.learned import Learned
from asr.model.settings import Settings
from asr.training.batch import FOLDS
from asr.training.progress import Progress, quiet
from asr.training.reading import read_takes
from asr.training.takes import Takes, vocabulary_of
from asr.training.train import fit

_CLEAR_MARGIN = 40.0  # log likelihood by which another word must win
_LEAST_SPEECH_SECONDS = 0.06


class Suspect(NamedTuple):
    source: Source
    kind: str  # unreadable, silent, clipped, duplicated, noise or mislabelled
    detail: str


class Problem(NamedTuple):
    path: str
    kind: str  # as in `Suspect`; or misfit, of the labels as a whole
    message: str


class Findings(NamedTuple):
    words: dict[str, int]  # takes of each
    speakers: dict[str, int]
    problems: list[Problem]
    notes: list[str]


def check(
    data: Data, *, pattern: str | None = None, jobs: int | None = None, progress: Progress = quiet
) -> Findings:
    """Count the takes, and list those with a `Problem`.

    Args:
        data, pattern, jobs, progress: As in `train`.

    Raises:
        CorpusError: The data cannot be read.
    """
    corpus = read_corpus(data, pattern=pattern)
    takes = read_takes(corpus, Settings(), jobs, progress)
    problems = [
        Problem(name_of(source), kind, f"{name_of(source)}: {detail}")
        for source, kind, detail in suspects(takes, jobs, progress)
    ]
    everything = [*takes.utterances, *(utterance for utterance, _ in takes.unreadable)]
    words = Counter(word for utterance in everything for word in utterance.labels)
    speakers = Counter(utterance.speaker for utterance in everything if utterance.speaker)
    problems += [Problem("", "misfit", note) for note in takes.misfits()]
    return Findings(dict(words), dict(speakers), problems, takes.notes)


def suspects(takes: Takes, jobs: int | None, progress: Progress) -> Iterator[Suspect]:
    for utterance, error in takes.unreadable:
        yield Suspect(
            utterance.source, "unreadable", error.removeprefix(f"{name_of(utterance.source)}: ")
        )
    yield from _faults(takes)
    noises = _not_speech(takes)
    for i in noises:
        yield Suspect(takes.utterances[i].source, "noise", "sounds like a noise, not like speech")
    named = set(map(takes.name, noises))
    yield from (one for one in _mislabelled(takes, jobs, progress) if name_of(one[0]) not in named)


def _faults(takes: Takes) -> Iterator[Suspect]:
    first: dict[int, int] = {}
    for i, fingerprint in enumerate(takes.fingerprints.tolist()):
        source = takes.utterances[i].source
        if (fault := takes.faults[i]) and takes.words[i] not in NOISE:
            yield Suspect(source, "silent", fault)
        elif takes.clipped[i]:
            yield Suspect(source, "clipped", "clipped")
        if not fault and (twin := first.setdefault(fingerprint, i)) != i:
            yield Suspect(source, "duplicated", f"the same audio as {takes.name(twin)}")


def _not_speech(takes: Takes) -> list[int]:
    """A word may be a clap or a whistle, but then several of its takes are, and most."""
    front_end, frames = takes.front_end, list[int]()
    assert isinstance(front_end, Learned)
    for spectra in takes.spectra.batches(1 << 13):
        vectors = front_end.extract(spectra).vectors
        speech = front_end.speech(vectors.rows) > 0.5
        frames += np.add.reduceat(speech, vectors.bounds[:-1]).tolist()
    judged = takes.usable & ~np.isin(takes.words, list(NEGATIVES))
    noisy = judged & (np.array(frames) < takes.analyzer.frames_in(_LEAST_SPEECH_SECONDS))
    noises, spoken = Counter(takes.words[noisy]), Counter(takes.words[judged & ~noisy])
    odd = {word for word, n in noises.items() if n <= max(spoken[word], 2)}
    return [i for i in np.flatnonzero(noisy).tolist() if takes.words[i] in odd]


def _mislabelled(takes: Takes, jobs: int | None, progress: Progress) -> Iterator[Suspect]:
    """Takes that models trained without them hear as another word."""
    usable = compress(takes.utterances, takes.usable)
    if len(vocabulary_of(word for utterance in usable for word in utterance.labels)) < 2:
        return
    # Held out by take: a model that has never heard the speaker would raise false alarms.
    takes = replace(takes, utterances=[u._replace(speaker=None) for u in takes.utterances])
    recognizer, training_set, trained, examples = fit(
        takes, Settings(), None, jobs, progress, note=lambda _: None
    )
    words, counts, found = recognizer.words, recognizer.summary.takes, []
    for fold in range(FOLDS):
        progress("listening", fold, FOLDS)
        scorer, chains = (
            Scorer(trained.without_fold(fold)),
            zip(training_set.owners, examples, strict=True),
        )
        for word, clips in ((word, one) for word, own in chains for one in own if one.fold == fold):
            real = np.flatnonzero(clips.takes >= 0)
            if word != FILLER and len(real) and counts[word] > 1:
                scores = scorer.scores(clips.features.take(real))
                for at in np.flatnonzero(scores.max(axis=1) > scores[:, word] + _CLEAR_MARGIN):
                    detail = f"labelled {words[word]}, sounds like {words[scores[at].argmax()]}"
                    found.append((int(clips.takes[real[at]]), detail))
    for take, detail in sorted(found):
        yield Suspect(training_set.takes.utterances[take].source, "mislabelled", detail)
