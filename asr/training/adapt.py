"""Fitting a model to a new voice, and teaching it new words, without its original recordings."""

from dataclasses import replace

import numpy as np

from asr.corpus import UNKNOWN, Data, read_corpus
from asr.decoding import BACKGROUND, FILLER
from asr.recognizer import Model, Recognizer, Summary
from asr.training import sizing
from asr.training.discriminate import discriminate
from asr.training.examples import TrainingSet
from asr.training.progress import Progress, quiet
from asr.training.reestimate import soft_counts
from asr.training.takes import read_takes, vocabulary_of
from asr.training.word_training import train_words

_ROUNDS = 2
_BACKGROUND_SHARE = 1 / 40  # of its statistics: it must not forget the noises that it knows


def adapt(
    recognizer: Recognizer,
    data: Data,
    *,
    pattern: str | None = None,
    jobs: int | None = None,
    progress: Progress = quiet,
) -> Recognizer:
    """A new recognizer: known words move towards the takes, and unknown ones are learned.

    Args:
        recognizer: To start from. It stays as it is.
        data, pattern, jobs, progress: As in `train`.

    Raises:
        CorpusError: The data cannot be read, or a word has no usable take.
    """
    model = recognizer.model
    front_end, old, family = model.front_end, model.hmms, model.hmms.family
    corpus = read_corpus(data, pattern=pattern, part="train", vocabulary=model.words)
    takes = read_takes(corpus, front_end, jobs, progress)
    takes.report_for_training()
    rng = np.random.default_rng(model.settings.seed)
    training_set = TrainingSet.of(takes, None, rng)
    found = training_set.examples(training_set.labels, front_end, rng, jobs)
    examples = dict(zip(training_set.labels, found, strict=True))
    labels = [UNKNOWN if word == FILLER else model.words[word] for word in old.topology.words]
    hmms, known = old, [examples.get(label, []) for label in labels]
    noise_clips = front_end.extract(training_set.noise_clips(rng)).vectors
    for done in range(_ROUNDS):
        progress("adapting", done, _ROUNDS)
        statistics = soft_counts(hmms, known, noise_clips, jobs).emissions
        statistics[old.emissions.rows(np.array([BACKGROUND]))] *= _BACKGROUND_SHARE
        hmms = replace(old, emissions=family.adapted(old.emissions, statistics))
    hmms = discriminate(hmms, known, rng, jobs, progress).models

    if new := [label for label in training_set.labels if label not in labels]:
        plan = sizing.plan(training_set, new, model.settings)
        added = train_words(
            family,
            hmms.background,
            np.arange(len(new)),
            plan,
            [examples[label] for label in new],
            None,
            jobs,
            progress,
            joining=True,
        )
        hmms, labels = hmms.joined(added.models), labels + new

    words = vocabulary_of(labels)
    owners = np.array([FILLER if label == UNKNOWN else words.index(label) for label in labels])
    adapted = replace(
        model,
        words=words,
        hmms=replace(hmms, topology=replace(hmms.topology, words=owners)),
        summary=_summed(model, training_set, words),
        fingerprints=np.union1d(model.fingerprints, training_set.fingerprints),
    )
    return Recognizer(adapted)


def _summed(model: Model, training_set: TrainingSet, words: tuple[str, ...]) -> Summary:
    old, new = model.summary, training_set.summary([])
    before = dict(zip(model.words, old.takes, strict=True))
    return Summary(
        takes=tuple(before.get(w, 0) + len(training_set.members.get(w, ())) for w in words),
        negatives=old.negatives + new.negatives,
        speakers=old.speakers + new.speakers,
        seconds=old.seconds + new.seconds,
        history=old.history,
        adaptations=old.adaptations + 1,
    )
