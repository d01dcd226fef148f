"""What the models learn from: each word's takes and their augmented copies, as features."""

from typing import NamedTuple

import numpy as np

from asr.corpus import SYNTHESIZED
from asr.features import FrontEnd
from asr.parallel import ordered_map
from asr.training.augment import augment
from asr.training.batch import BATCH_CLIPS, FOLDS, Batch, Spill
from asr.training.chains import Label
from asr.training.recipes import recipe_for
from asr.training.spans import place_in_word
from asr.training.training_set import TrainingSet
from asr.util.arrays import Packed

MOST_CELLS = 100_000_000  # of features, to be held in memory
_SAMPLE_TAKES = 500  # to fit the front end to


class Examples(NamedTuple):
    front_end: FrontEnd  # as it was fitted to the takes
    by_chain: list[list[Batch]]
    background: Packed  # noise, and as many frames of general sound if the front end knows any


def augmented(training_set: TrainingSet, rng: np.random.Generator, jobs: int | None) -> Examples:
    """For a new model."""
    front_end = _fitted(training_set, rng)
    by_chain = examples_of(training_set, front_end, rng, jobs)
    noise = front_end.extract(training_set.noise_clips(rng)).vectors
    general = Packed.of([front_end.background(len(noise.rows), rng)])
    return Examples(front_end, by_chain, Packed.join([noise, general]))


def examples_of(
    training_set: TrainingSet,
    front_end: FrontEnd,
    rng: np.random.Generator,
    jobs: int | None,
) -> list[list[Batch]]:
    """Each label's batches. A take and its copies share a fold."""
    labels, takes = training_set.labels, training_set.takes
    harshness = training_set.corpus_scale * recipe_for(front_end).louder_noise
    marks = np.hstack([training_set.spans, training_set.rooms])
    clips = sum(
        len(training_set.members[label]) + training_set.copies_of(label) for label in labels
    )
    cells = clips * takes.spectra.lengths[training_set.chosen].mean() * front_end.dimensions
    spill = Spill() if cells > MOST_CELLS else None

    def batches(task: tuple[Label, np.random.Generator]) -> list[Batch]:
        label, own_rng = task
        real = training_set.members[label]
        copied = np.resize(own_rng.permutation(real), training_set.copies_of(label))
        spectra, analyzer = takes.spectra, front_end.analyzer
        copies, copy_spans = augment(
            spectra.take(copied), marks[copied], training_set.noise, analyzer, own_rng, harshness
        )
        spans = np.vstack([marks[real], copy_spans])
        names, folds = (
            np.r_[real, np.full(len(copied), -1)],
            training_set.folds[np.r_[real, copied]],
        )
        if len(real) == 1:  # its copies are all that there is to hold out
            folds = np.arange(len(folds)) % FOLDS
        result = []
        for fold in range(FOLDS):
            inside = np.flatnonzero(folds == fold)
            for at in range(0, len(inside), BATCH_CLIPS):
                part = inside[at : at + BATCH_CLIPS]
                taken, made = real[part[part < len(real)]], part[part >= len(real)] - len(real)
                both = Packed.join([spectra.take(taken), copies.take(made)])
                features = front_end.extract(both).within(spans[part, 2:])
                own = spans[part, :2] - features.shifts[:, None]
                batch = Batch(features, fold, own, names[part], None, label.variant == SYNTHESIZED)
                result.append(spill.stored(batch) if spill else batch)
        return result

    return list(ordered_map(batches, zip(labels, rng.spawn(len(labels)), strict=True), jobs))


def _fitted(training_set: TrainingSet, rng: np.random.Generator) -> FrontEnd:
    takes = training_set.takes
    sample = rng.permutation(np.concatenate(list(training_set.members.values())))[:_SAMPLE_TAKES]
    features = takes.front_end.extract(takes.spectra.take(sample))
    spans = training_set.spans[sample] - features.shifts[:, None]
    speech = features.vectors.rows[place_in_word(features.vectors, spans) > 0]
    return takes.front_end.fitted(speech, training_set.corpus_scale)
