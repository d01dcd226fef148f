"""Baum-Welch over all the words at once. Their statistics meet in the shared background."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from asr.arrays import Array, Packed
from asr.hmm import Emissions
from asr.hmm.baum_welch import expect
from asr.hmm.inference import Trellis
from asr.parallel import ordered_map
from asr.recognizer.words import BACKGROUND, WordModels, cut_weights
from asr.training.examples import FOLDS, Batch
from asr.training.spans import place_in_word


class Counts(NamedTuple):
    by_fold: Array  # (FOLDS, ...) emission statistics
    moves: Array  # (states, 3) expected stays, steps and skips
    log_likelihood: float  # a frame

    @property
    def emissions(self) -> Array:
        return self.by_fold.sum(axis=0)


class _BatchCounts(NamedTuple):
    emissions: Array
    moves: Array
    log_likelihood: float


def word_trellis(moves: Array) -> tuple[Trellis, Array]:
    """Background, the word's states, background; and the emission state of each.

    Either background may be passed over, and time in it is free, as in the decoder.
    """
    n = len(moves)
    inner, weights = np.arange(1, n + 1), np.zeros((n + 2, n + 3))
    weights[inner[:, None], inner[:, None] + np.arange(3)] = moves
    weights[0, :2] = weights[-1, -2] = 1
    start, end = np.zeros((2, n + 2))
    start[inner], end[inner] = cut_weights(n), cut_weights(n)[::-1]
    start[0], end[-2:] = 1, (moves[-1, 1], 1)
    return Trellis(start, weights[:, :-1], end), np.r_[BACKGROUND, inner, BACKGROUND]


def soft_counts(
    models: WordModels,
    examples: Sequence[list[Batch]],
    wordless: Packed | None,
    jobs: int | None,
) -> Counts:
    """The E step: counts over every alignment of each word with its examples."""

    def counter(word: int, own: Emissions) -> Callable[[Batch], _BatchCounts]:
        trellis, ties = word_trellis(models.moves[models.states(word)])

        def count(batch: Batch) -> _BatchCounts:
            found = expect(trellis, own, batch.features, batch.weights, ties)
            moves = np.zeros((own.n_states - 1, 3))
            for step in range(3):
                diagonal = found.moves.diagonal(step)[1 : own.n_states]
                moves[: len(diagonal), step] = diagonal
            moves[-1, 1] = len(batch.features)  # each example leaves the word once
            return _BatchCounts(found.emissions, moves, found.log_likelihood)

        return count

    return _gather(models, examples, wordless, counter, jobs)


def segmental_counts(
    models: WordModels, examples: Sequence[list[Batch]], wordless: Packed | None, jobs: int | None
) -> Counts:
    """Counts from cutting each example's span evenly among its word's states."""

    def counter(word: int, own: Emissions) -> Callable[[Batch], _BatchCounts]:
        def count(batch: Batch) -> _BatchCounts:
            states = np.ceil(
                place_in_word(batch.features, batch.spans) * models.sizes[word]
            ).astype(np.intp)
            occupancy = np.eye(own.n_states)[states]
            statistics = own.accumulate(own.encode(batch.features.rows), occupancy)
            return _BatchCounts(statistics, np.zeros((own.n_states - 1, 3)), 0.0)

        return count

    return _gather(models, examples, wordless, counter, jobs)


def _gather(
    models: WordModels,
    examples: Sequence[list[Batch]],
    wordless: Packed | None,
    counter: Callable[[int, Emissions], Callable[[Batch], _BatchCounts]],
    jobs: int | None,
) -> Counts:
    """Count each word on its own thread, and add up in a fixed order."""

    def count_word(word: int) -> list[_BatchCounts]:
        if word == len(examples):
            own = models.emissions.take(np.array([BACKGROUND]))
            frames = wordless.rows if wordless else np.empty(0)
            statistics = own.accumulate(own.encode(frames), np.ones((len(frames), 1)))
            return [_BatchCounts(statistics, np.empty(0), 0.0)]
        own = models.emissions.take(np.r_[BACKGROUND, models.states(word)])
        return list(map(counter(word, own), examples[word]))

    words = [word for word, batches in enumerate(examples) if batches]
    results = ordered_map(count_word, words + [len(examples)] * bool(wordless), jobs)
    by_fold = np.zeros((FOLDS, *models.emissions.statistics_shape))
    moves, total, frames = np.zeros_like(models.moves), 0.0, 0
    for word, found in zip(words, results, strict=False):
        states = models.states(word)
        rows = models.emissions.rows(np.r_[BACKGROUND, states])
        for batch, counts in zip(examples[word], found, strict=True):
            by_fold[batch.fold, rows] += counts.emissions
            moves[states] += counts.moves
            total += counts.log_likelihood
            frames += len(batch.features.rows)
    for (counts,) in results:
        by_fold[:, : len(counts.emissions)] += counts.emissions / FOLDS
    return Counts(by_fold, moves, total / max(frames, 1))
