"""The training pipeline, from recordings to a recognizer."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from asr.arrays import Array, Packed
from asr.corpus import Data, read_corpus
from asr.errors import CorpusError
from asr.features import FrontEnd
from asr.features.frontend import DIMENSIONS
from asr.parallel import single_threaded_blas
from asr.recognizer import Recognizer
from asr.settings import Settings
from asr.training import families, sizing
from asr.training.calibrate import calibrate
from asr.training.discriminate import discriminate
from asr.training.examples import Batch, Material
from asr.training.progress import Progress, quiet
from asr.training.spans import place_in_word
from asr.training.takes import Takes, read_takes
from asr.training.word_training import Trained, prepared, train_words

_DISCRETE_EFFORT = 0.3  # that family is chosen for speed, and more copies do little for it
_SAMPLE_TAKES = 500
_SAMPLE_FRAMES = 12_000, 6_000  # of speech and of background, to design codebooks on


class Learned(NamedTuple):
    material: Material
    front_end: FrontEnd
    examples: list[list[Batch]]  # for each of the material's labels
    trained: Trained


def train(
    data: Data,
    *,
    pattern: str | None = None,
    jobs: int | None = None,
    progress: Progress = quiet,
    **options: Any,
) -> Recognizer:
    """Train on folders, manifests, `{word: sources}` or `(source, word[, speaker])` tuples.

    `options` are those of `Settings`. Takes that cannot be used are logged as warnings.
    """
    settings = Settings(**options)
    corpus = read_corpus(data, pattern=pattern, part="train")
    takes = read_takes(corpus, settings.features, jobs, progress)
    takes.report_for_training()
    return fit(takes, settings, jobs=jobs, progress=progress)


def fit(
    takes: Takes,
    settings: Settings,
    among: Array | None = None,
    jobs: int | None = None,
    progress: Progress = quiet,
) -> Recognizer:
    """Train on the takes where `among` is true. Neither their order nor `jobs` changes a bit."""
    rng = np.random.default_rng(settings.seed)
    with single_threaded_blas():
        material, front_end, examples, trained = learn(takes, settings, among, rng, jobs, progress)
        progress("calibrating", 0, 1)
        unheard = front_end.features(material.with_new_noise(rng).wordless(rng))[0]
        judges = calibrate(trained, examples, len(material.words), unheard, jobs)
    return Recognizer(
        material.words, settings, front_end, trained.models, judges,
        material.summary(trained.history), material.fingerprints,
    )  # fmt: skip


def learn(
    takes: Takes,
    settings: Settings,
    among: Array | None,
    rng: np.random.Generator,
    jobs: int | None,
    progress: Progress,
) -> Learned:
    """Size the models, augment, design the background or codebooks, run Baum-Welch, then MMI."""
    material = Material.of(takes, among, rng)
    if not material.words:
        raise CorpusError("there is no word to learn: no usable take is labelled with one")
    if settings.emission == "discrete":
        material = replace(material, effort=_DISCRETE_EFFORT)
    sizes, mixtures, codewords = sizing.plan(material, material.labels, settings)
    progress("augmenting", 0, 1)
    front_end = FrontEnd(settings.features, takes.analyzer, np.ones(DIMENSIONS, np.float32))
    front_end = _standardized(front_end, material, rng)
    examples = material.examples(material.labels, front_end, rng, jobs)
    wordless = front_end.features(material.wordless(rng))[0]
    speech, quiet_frames = _sample_frames(examples, wordless, rng)
    background = families.first_state(settings.emission, codewords, speech, quiet_frames, jobs)
    ready = prepared(background, examples, jobs)
    trained = train_words(background, sizes, mixtures, ready, wordless, jobs, progress)
    models, shifts = discriminate(trained.models, ready, rng, jobs, progress)
    return Learned(material, front_end, examples, trained._replace(models=models, shifts=shifts))


def _standardized(front_end: FrontEnd, material: Material, rng: np.random.Generator) -> FrontEnd:
    """Scale each feature to unit variance, so that it counts equally in a codebook's distances."""
    sample = rng.permutation(np.concatenate(list(material.members.values())))[:_SAMPLE_TAKES]
    features, shifts = front_end.features(material.takes.spectra.take(sample))
    inside = place_in_word(features, material.spans[sample] - shifts[:, None]) > 0
    return replace(front_end, scale=1 / np.maximum(features.rows[inside].std(axis=0), 1e-3))


def _sample_frames(
    examples: list[list[Batch]], wordless: Packed, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Random frames from inside words, and from outside them."""
    batches = [batch for own in examples for batch in own]
    share = 4 * sum(_SAMPLE_FRAMES) / sum(len(batch.features.rows) for batch in batches)
    speech, background = [], [wordless.rows[rng.random(len(wordless.rows)) < share]]
    for batch in batches:
        picked = rng.random(len(batch.features.rows)) < share
        inside = place_in_word(batch.features, batch.spans) > 0
        speech.append(batch.features.rows[picked & inside])
        background.append(batch.features.rows[picked & ~inside])
    most_speech, most_background = _SAMPLE_FRAMES
    return (
        rng.permutation(np.vstack(speech))[:most_speech],
        rng.permutation(np.vstack(background))[:most_background],
    )
