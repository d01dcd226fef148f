"""Discriminative training of means or codeword weights, by boosted maximum mutual information.

Baum-Welch fits each word to its own examples and never looks at the others. This then pulls a
word towards the examples that it nearly loses, and pushes its rivals away from them. The
method is that of Povey and others (2008), with the extended Baum-Welch update.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from asr.decoding.scoring import Scorer
from asr.decoding.word_models import WordModels
from asr.features import Features
from asr.parallel import ordered_map
from asr.training.batch import BATCH_CLIPS, FOLDS, Batch
from asr.training.progress import Progress
from asr.training.reestimate import soft_counts
from asr.util.arrays import Array

BOOST = 50.0  # the true word's handicap, in log likelihood
_RIVALS, _LEAST_POSTERIOR = 2, 0.05
# Past either, a sample of the examples is used: examples times states; values in their features.
_MOST_WORK, _MOST_CELLS = 8_000_000, 50_000_000


class Discriminated(NamedTuple):
    models: WordModels
    steps: Array | None  # (FOLDS, ...) how far each fold's examples moved them


def discriminate(
    models: WordModels,
    examples: Sequence[list[Batch]],
    rng: np.random.Generator,
    jobs: int | None,
    progress: Progress,
) -> Discriminated:
    """`examples` has each chain's batches."""
    family, chains = models.family, len(models.topology)
    if chains < 2 or not any(examples):
        return Discriminated(models, None)
    pool = [(chain, batch) for chain, batches in enumerate(examples) for batch in batches]
    share = _MOST_WORK / models.emissions.n_states / sum(batch.clips for _, batch in pool)
    cells = sum(batch.frames for _, batch in pool) * pool[0][1].features.vectors.rows.shape[1]
    if (share := min(share, _MOST_CELLS / cells)) < 1:
        pool = _chosen(pool, [rng.random(batch.clips) < share for _, batch in pool])
    steps: Array | None = None
    for done in range(family.mmi_rounds):
        progress("contrasting", done, family.mmi_rounds)
        find = partial(_rival_posteriors, Scorer(models.apart()), models.topology.words)
        posteriors = list(ordered_map(find, pool, jobs))
        numerator, denominator = (
            soft_counts(models, batches, None, jobs).by_fold
            for batches in _weighted(pool, posteriors, chains)
        )
        step = family.mmi_step(models.emissions, numerator, denominator)
        steps = step if steps is None else steps + step
        models = replace(models, emissions=family.shifted(models.emissions, step.sum(axis=0)))
        # An example that has no rival now is unlikely to get one later.
        pool = _chosen(pool, [rivals.sum(axis=1) > 0 for rivals in posteriors])
    return Discriminated(models, steps)


def _rival_posteriors(scorer: Scorer, words: Array, example: tuple[int, Batch]) -> Array:
    """(clips, chains) the posterior of each clip's strongest rivals; zero for all other chains."""
    chain, batch = example
    scores, own = scorer.scores(batch.features).astype(np.float64), words == words[chain]
    scores[:, own] -= BOOST
    posteriors = np.exp(scorer.hmms.family.mmi_scale * (scores - scores.max(axis=1, keepdims=True)))
    posteriors /= posteriors.sum(axis=1, keepdims=True)
    posteriors[:, own] = 0
    weakest = np.sort(posteriors, axis=1)[:, -_RIVALS, None]
    return np.where(posteriors >= np.maximum(weakest, _LEAST_POSTERIOR), posteriors, 0)


def _chosen(pool: list[tuple[int, Batch]], masks: list[Array]) -> list[tuple[int, Batch]]:
    return [
        (chain, batch.take(mask))
        for (chain, batch), mask in zip(pool, masks, strict=True)
        if mask.any()
    ]


def _weighted(
    pool: list[tuple[int, Batch]], posteriors: list[Array], n_chains: int
) -> tuple[list[list[Batch]], list[list[Batch]]]:
    """For each chain: its own examples, by their rivals' posterior; and those it is a rival for."""
    own: list[list[Batch]] = [[] for _ in range(n_chains)]
    rival: list[list[Batch]] = [[] for _ in range(n_chains)]
    for (chain, batch), rivals in zip(pool, posteriors, strict=True):
        if (lost := rivals.sum(axis=1)).any():
            own[chain].append(batch._replace(weights=lost).take(lost > 0))
    for fold in range(FOLDS):
        inside = [at for at, (_, batch) in enumerate(pool) if batch.fold == fold]
        if not inside:
            continue
        features = Features.join([pool[at][1].features for at in inside])
        rivals = np.vstack([posteriors[at] for at in inside])
        for chain in np.flatnonzero(rivals.any(axis=0)).tolist():
            clips = np.flatnonzero(rivals[:, chain])
            for part in np.array_split(clips, -(-len(clips) // BATCH_CLIPS)):
                rival[chain].append(Batch(features.take(part), fold, weights=rivals[part, chain]))
    return own, rival
