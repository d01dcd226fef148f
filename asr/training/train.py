"""The training pipeline, from recordings to a recognizer."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from asr.corpus import Data, read_corpus
from asr.model.model import Model
from asr.model.settings import Settings
from asr.recognizer import Recognizer
from asr.recognizer.result import LIKELY
from asr.training import sizing
from asr.training.agreement import agreement
from asr.training.batch import Batch, take_counts
from asr.training.baum_welch import Trained, baum_welch
from asr.training.discriminate import discriminate
from asr.training.examples import augmented
from asr.training.progress import Progress, quiet
from asr.training.reading import read_takes
from asr.training.recipes import recipe_for
from asr.training.start import start_model
from asr.training.takes import Takes
from asr.training.training_set import TrainingSet
from asr.util.arrays import Array
from asr.util.errors import CorpusError
from asr.verifier.network import Verifier, shipped_verifier

log = logging.getLogger(__name__)


class Fitted(NamedTuple):
    recognizer: Recognizer
    training_set: TrainingSet
    trained: Trained
    examples: list[list[Batch]]  # of each chain


def train(
    data: Data,
    *,
    pattern: str | None = None,
    jobs: int | None = None,
    progress: Progress = quiet,
    **options: Any,
) -> Recognizer:
    """Train a recognizer. Takes that cannot be used are logged as warnings.

    Args:
        data: Folders, manifests, `{word: sources}` or `(source, word[, speaker])` tuples.
        pattern: How the files are named, such as `{speaker}/{word}_{take}`.
        jobs: Threads; by default one per core. It never changes the model.
        progress: Called with the stage, the steps done and the steps in all.
        **options: The fields of `Settings`.

    Raises:
        CorpusError: The data cannot be read, or a word has no usable take.
        SettingsError: An option is out of range.
    """
    settings = Settings(**options)
    corpus = read_corpus(data, pattern=pattern, part="train")
    takes = read_takes(corpus, settings, jobs, progress)
    takes.report_for_training()
    return fit(takes, settings, jobs=jobs, progress=progress).recognizer


def fit(
    takes: Takes,
    settings: Settings,
    among: Array | None = None,
    jobs: int | None = None,
    progress: Progress = quiet,
    note: Callable[[str], None] = log.warning,
) -> Fitted:
    """Train on the takes where `among` is true. Neither their order nor `jobs` changes a bit."""
    rng = np.random.default_rng(settings.seed)

    # 1. Cut
    training_set = TrainingSet.of(takes, among, settings, rng, jobs)
    if not training_set.words:
        raise CorpusError("there is no word to learn: no usable take is labelled with one")

    # 2. Size
    plan = sizing.plan(training_set, training_set.labels, settings)
    for text in training_set.notes + plan.notes:
        note(text)

    # 3. Augment
    progress("augmenting", 0, 1)
    examples = augmented(training_set, rng, jobs)
    front_end = examples.front_end

    # 4. Start
    start = start_model(training_set.owners, plan, examples, settings, rng, jobs)

    # 5. Baum-Welch
    trained = baum_welch(start, plan, jobs, progress)

    # 6. Boosted MMI
    if settings.mmi:
        models, steps = discriminate(trained.models, start.examples, rng, jobs, progress)
        trained = trained._replace(models=models, steps=steps)

    recipe = recipe_for(front_end)
    model = Model(
        words=training_set.words,
        settings=settings,
        front_end=front_end,
        hmms=trained.models,
        costs=recipe.costs,
        verifier=Verifier.load(shipped_verifier(recipe.verifier)),
        threshold=LIKELY if settings.rejection else 0.0,
        chain_takes=take_counts(examples.by_chain),
        agreement=agreement(trained.models, examples.by_chain, front_end, jobs),
        summary=training_set.summary(trained.history),
        fingerprints=training_set.fingerprints,
    )
    return Fitted(Recognizer(model), training_set, trained, examples.by_chain)
