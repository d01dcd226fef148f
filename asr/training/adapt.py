"""Fitting a model to a new voice, and teaching it new words, without its original recordings."""

from dataclasses import replace

import numpy as np

from asr.arrays import Array
from asr.corpus import UNKNOWN, Data, read_corpus
from asr.hmm import Emissions, GaussianMixtures
from asr.parallel import single_threaded_blas
from asr.recognizer import Recognizer, Summary
from asr.recognizer.words import BACKGROUND
from asr.training import sizing
from asr.training.discriminate import discriminate
from asr.training.examples import Material
from asr.training.progress import Progress, quiet
from asr.training.reestimate import soft_counts
from asr.training.takes import read_takes, vocabulary_of
from asr.training.word_training import train_words

_ROUNDS = 2
_INERTIA = 8.0  # frames, copies included, that the old parameters count for
_CODEWORD_INERTIA = 60.0  # the same, for a whole state's weights
_BACKGROUND_INERTIA = 40.0  # times as many: it must not forget the noises that it knows
_TRANSFORM_PRIOR = 200.0  # frames that favour leaving the means where they are


def adapt(
    recognizer: Recognizer,
    data: Data,
    *,
    pattern: str | None = None,
    jobs: int | None = None,
    progress: Progress = quiet,
) -> Recognizer:
    """A new recognizer: known words move towards the takes, and unknown ones are learned."""
    front_end, old = recognizer.front_end, recognizer.models
    corpus = read_corpus(data, pattern=pattern, part="train", vocabulary=recognizer.words)
    takes = read_takes(corpus, front_end.analyzer, jobs, progress)
    takes.report_for_training()
    rng = np.random.default_rng(recognizer.settings.seed)
    with single_threaded_blas():
        material = Material.of(takes, None, rng)
        found = material.examples(material.labels, front_end, rng, jobs)
        examples = dict(zip(material.labels, found, strict=True))
        labels = [*recognizer.words, UNKNOWN][: len(old)]
        models, known = old, [examples.get(label, []) for label in labels]
        wordless = front_end.features(material.wordless(rng))[0]
        for done in range(_ROUNDS):
            progress("adapting", done, _ROUNDS)
            statistics = soft_counts(models, known, wordless, jobs).emissions
            models = replace(old, emissions=_moved(old.emissions, statistics))
        models, _ = discriminate(models, known, rng, jobs, progress)

        if new := [label for label in material.labels if label not in labels]:
            sizes, mixtures, _ = sizing.plan(material, new, recognizer.settings)
            added = train_words(
                models.emissions.take(np.array([BACKGROUND])), sizes, mixtures,
                [examples[label] for label in new], None, jobs, progress, keep_floor=True,
            ).models  # fmt: skip
            models, labels = models.joined(added), labels + new

    words = vocabulary_of(labels)
    models = models.take([labels.index(label) for label in [*words, UNKNOWN] if label in labels])
    return replace(
        recognizer,
        words=words,
        models=models,
        summary=_summed(recognizer, material, words),
        fingerprints=np.union1d(recognizer.fingerprints, material.fingerprints),
    )


def _moved(emissions: Emissions, statistics: Array) -> Emissions:
    """One transform of all the means (MLLR), then each state towards its own frames (MAP)."""
    statistics = statistics.copy()
    statistics[emissions.rows(np.array([BACKGROUND]))] /= _BACKGROUND_INERTIA
    if not isinstance(emissions, GaussianMixtures):
        return emissions.update(statistics, _CODEWORD_INERTIA)
    shifted = _transformed(emissions, statistics)
    adapted = shifted.update(statistics, _INERTIA)
    # A few takes say little about how much a voice varies, so the variances stay.
    gaussians = shifted.gaussians.replace(adapted.gaussians.means, shifted.gaussians.covariances)
    return GaussianMixtures(adapted.weights, gaussians, adapted.sizes)


def _transformed(mixtures: GaussianMixtures, statistics: Array) -> GaussianMixtures:
    """The most likely affine map of the words' means, which also moves the words not heard."""
    gaussians, words = mixtures.gaussians, slice(mixtures.sizes[BACKGROUND], None)
    d, centred = gaussians.dimensions, (gaussians.means - gaussians.origin)[words]
    counts, sums = statistics[words, :1], statistics[words, 1 : d + 1]
    inputs = np.column_stack([centred, np.ones(len(centred))])
    precisions = 1 / gaussians.covariances[words]
    means = gaussians.means.copy()
    for i in range(d):
        weighted = inputs.T * precisions[:, i]
        prior = _TRANSFORM_PRIOR * precisions[:, i].mean() * np.eye(d + 1)
        residuals = sums[:, i] - counts[:, 0] * centred[:, i]
        change = np.linalg.solve(weighted @ (counts * inputs) + prior, weighted @ residuals)
        means[words, i] += inputs @ change
    return mixtures.with_means(means)


def _summed(recognizer: Recognizer, material: Material, words: tuple[str, ...]) -> Summary:
    old, new = recognizer.summary, material.summary([])
    before = dict(zip(recognizer.words, old.takes, strict=True))
    return Summary(
        tuple(before.get(word, 0) + len(material.members.get(word, ())) for word in words),
        old.negatives + new.negatives, old.speakers + new.speakers, old.seconds + new.seconds,
        old.history, old.adaptations + 1,
    )  # fmt: skip
