"""From examples to word models: a segmental start, then Baum-Welch while the mixtures grow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.arrays import Array, Packed
from asr.hmm import Discrete, Emissions, GaussianMixtures
from asr.hmm.baum_welch import has_converged
from asr.hmm.probability import floored, normalized
from asr.parallel import ordered_map
from asr.recognizer.words import WordModels, allowed_moves
from asr.training import families
from asr.training.examples import Batch
from asr.training.progress import Progress
from asr.training.reestimate import Counts, segmental_counts, soft_counts

_FIRST_MOVES = 0.65, 0.3, 0.05
_MOVE_FLOOR = 0.01
_THRESHOLD = 0.2  # relative gain in normalized probability at which training ends
_GROWING_ITERATIONS, _MOST_ITERATIONS = 2, 8


class Trained(NamedTuple):
    models: WordModels
    counts: Counts  # from which `models` were estimated
    history: list[float]  # log likelihood a frame, before each iteration
    shifts: Array | None = None  # (folds, ...) how far each fold later moved them

    def without_fold(self, fold: int) -> WordModels:
        """The models as they would be without that fold's examples.

        Statistics add up, so this needs no retraining: only the alignments have seen the fold.
        """
        statistics = np.delete(self.counts.by_fold, fold, axis=0).sum(axis=0)
        emissions = families.estimate(self.models.emissions, statistics)
        if self.shifts is not None:
            shift = np.delete(self.shifts, fold, axis=0).sum(axis=0)
            emissions = families.shifted(emissions, shift)
        return replace(self.models, emissions=emissions)


def train_words(
    background: Emissions,
    sizes: Array,
    mixtures: Array,
    examples: Sequence[list[Batch]],
    wordless: Packed | None,
    jobs: int | None,
    progress: Progress,
    *,
    keep_floor: bool = False,
) -> Trained:
    """Word `w` gets `sizes[w]` states, of `mixtures[w]` Gaussians each if the family has them."""
    allowed = allowed_moves(sizes)
    emissions = background.joined([families.blank_states(background, int(sizes.sum()))])
    models = WordModels(sizes, normalized(allowed * _FIRST_MOVES, allowed), emissions)
    statistics = segmental_counts(models, examples, wordless, jobs).emissions
    if not keep_floor:
        emissions = families.with_variance_floor(emissions, statistics)
    models = replace(models, emissions=families.estimate(emissions, statistics))

    rounds = int(mixtures.max() - 1).bit_length() if isinstance(emissions, GaussianMixtures) else 0
    stages = [_GROWING_ITERATIONS] * rounds + [_MOST_ITERATIONS]
    history: list[float] = []
    for stage, iterations in enumerate(stages):
        if stage and isinstance(models.emissions, GaussianMixtures):
            grown = models.emissions.split(np.r_[1, mixtures.repeat(sizes)])
            models = replace(models, emissions=grown)
        for done in range(1, iterations + 1):
            progress("Baum-Welch", len(history), sum(stages))
            counts = soft_counts(models, examples, wordless, jobs)
            moves = floored(normalized(counts.moves, models.moves), _MOVE_FLOOR, allowed)
            models = WordModels(sizes, moves, families.estimate(models.emissions, counts.emissions))
            history.append(counts.log_likelihood)
            # The first step after a split gains little, because the halves have yet to part.
            if done > 2 and has_converged(history, _THRESHOLD):
                break
    return Trained(models, counts, history)


def prepared(
    emissions: Emissions, examples: Sequence[list[Batch]], jobs: int | None
) -> Sequence[list[Batch]]:
    """The examples as training reads them: for discrete models, quantized once and for all."""

    def quantized(batches: list[Batch]) -> list[Batch]:
        symbols = (Packed(emissions.encode(b.features.rows), b.features.bounds) for b in batches)
        return [batch._replace(features=own) for batch, own in zip(batches, symbols, strict=True)]

    if not isinstance(emissions, Discrete):
        return examples
    return list(ordered_map(quantized, examples, jobs))
