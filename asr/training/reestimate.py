"""Baum-Welch over all the words at once. Their statistics meet in the shared background."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from asr.decoding import BACKGROUND
from asr.decoding.topology import ADVANCE, STEPS
from asr.decoding.word_models import WordModels
from asr.hmm import Emissions
from asr.hmm.baum_welch import expect
from asr.parallel import ordered_map
from asr.training.batch import FOLDS, Batch
from asr.training.spans import place_in_word
from asr.util.arrays import Array, Packed


class Counts(NamedTuple):
    by_fold: Array  # (FOLDS, ...) emission statistics
    transitions: Array  # (states, 3) expected stays, steps and skips
    log_likelihood: float  # per frame

    @property
    def emissions(self) -> Array:
        return self.by_fold.sum(axis=0)


class _BatchCounts(NamedTuple):
    emissions: Array
    transitions: Array
    log_likelihood: float


def soft_counts(
    models: WordModels,
    examples: Sequence[list[Batch]],
    noise_clips: Packed | None,
    jobs: int | None,
) -> Counts:
    """The E step: counts over every alignment of each chain with its examples."""

    def counter(chain: int, own: Emissions) -> Callable[[Batch], _BatchCounts]:
        trellis, ties = models.topology.take([chain]).trellis([0])

        def count(batch: Batch) -> _BatchCounts:
            found = expect(trellis, own, batch.features.vectors, batch.weights, ties)
            steps = np.zeros((own.n_states - 1, len(STEPS)))
            for step in STEPS:
                diagonal = found.moves.diagonal(step)[1 : own.n_states]
                steps[: len(diagonal), step] = diagonal
            steps[-1, ADVANCE] = batch.clips  # each example leaves the word once
            return _BatchCounts(found.emissions, steps, found.log_likelihood)

        return count

    return _gather(models, examples, noise_clips, counter, jobs)


def segmental_counts(
    models: WordModels,
    examples: Sequence[list[Batch]],
    noise_clips: Packed | None,
    jobs: int | None,
) -> Counts:
    """Counts from cutting each example's span evenly among its word's states."""

    def counter(chain: int, own: Emissions) -> Callable[[Batch], _BatchCounts]:
        def count(batch: Batch) -> _BatchCounts:
            vectors = batch.features.vectors
            states = np.ceil(place_in_word(vectors, batch.spans) * (own.n_states - 1))
            occupancy = np.eye(own.n_states)[states.astype(np.intp)]
            statistics = own.accumulate(own.encode(vectors.rows), occupancy)
            return _BatchCounts(statistics, np.zeros((own.n_states - 1, 3)), 0.0)

        return count

    return _gather(models, examples, noise_clips, counter, jobs)


def _gather(
    models: WordModels,
    examples: Sequence[list[Batch]],
    noise_clips: Packed | None,
    counter: Callable[[int, Emissions], Callable[[Batch], _BatchCounts]],
    jobs: int | None,
) -> Counts:
    """Count each chain on its own thread, and add up in a fixed order."""

    def count_chain(chain: int) -> list[_BatchCounts]:
        if chain == len(examples):
            own = models.background
            frames = noise_clips.rows if noise_clips else np.empty(0)
            statistics = own.accumulate(own.encode(frames), np.ones((len(frames), 1)))
            return [_BatchCounts(statistics, np.empty(0), 0.0)]
        own = models.emissions.take(np.r_[BACKGROUND, models.topology.states([chain])])
        return list(map(counter(chain, own), examples[chain]))

    chains = [chain for chain, batches in enumerate(examples) if batches]
    results = ordered_map(count_chain, chains + [len(examples)] * bool(noise_clips), jobs)
    by_fold = np.zeros((FOLDS, *models.emissions.statistics_shape))
    transitions, total, frames = np.zeros_like(models.topology.transitions), 0.0, 0
    for chain, found in zip(chains, results, strict=False):
        states = models.topology.states([chain])
        rows = models.emissions.rows(np.r_[BACKGROUND, states])
        for batch, counts in zip(examples[chain], found, strict=True):
            by_fold[batch.fold, rows] += counts.emissions
            transitions[states] += counts.transitions
            total += counts.log_likelihood
            frames += batch.frames
    for (counts,) in results:
        by_fold[:, : len(counts.emissions)] += counts.emissions / FOLDS
    return Counts(by_fold, transitions, total / max(frames, 1))
