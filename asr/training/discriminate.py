"""Discriminative training of the Gaussians' means, by boosted maximum mutual information.

Baum-Welch fits each word to its own examples and never looks at the others. This then pulls a
word towards the examples that it nearly loses, and pushes its rivals away from them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asr.arrays import Array, Packed
from asr.hmm import GaussianMixtures
from asr.parallel import ordered_map
from asr.recognizer.scoring import Scorer
from asr.training.examples import BATCH_CLIPS, FOLDS, Batch
from asr.training.progress import Progress
from asr.training.reestimate import soft_counts
from asr.training.word_training import Trained

_ROUNDS = 3
_SCALE = 0.02  # on log likelihoods, so that near misses count as well as mistakes
_BOOST = 1.0  # the true word's handicap, after scaling
_RIVALS, _LEAST_CLAIM = 2, 0.05
_DAMPING, _INERTIA = 2.0, 20.0  # a mean's resistance: times its rival frames, plus frames
_MOST_WORK = 8_000_000  # examples times states; past it, a sample of the examples is used


def discriminate(
    trained: Trained,
    examples: Sequence[list[Batch]],
    rng: np.random.Generator,
    jobs: int | None,
    progress: Progress,
) -> Trained:
    models = trained.models
    if not isinstance(models.emissions, GaussianMixtures) or len(models) < 2:
        return trained
    pool = [(word, batch) for word, batches in enumerate(examples) for batch in batches]
    share = _MOST_WORK / len(models.moves) / sum(len(batch.features) for _, batch in pool)
    if share < 1:
        pool = _chosen(pool, [rng.random(len(batch.features)) < share for _, batch in pool])
    shifts = np.zeros((FOLDS, *models.emissions.gaussians.means.shape))
    for done in range(_ROUNDS):
        progress("contrasting", done, _ROUNDS)
        scorer = Scorer(models, len(models))
        claims = list(ordered_map(lambda item, s=scorer: _claims(s, *item), pool, jobs))  # type: ignore[misc]
        own, rival = (
            soft_counts(models, batches, None, jobs).by_fold
            for batches in _weighted(pool, claims, len(models))
        )
        mixtures = models.emissions
        assert isinstance(mixtures, GaussianMixtures)
        step = _step(mixtures, own, rival)
        shifts += step
        models = replace(
            models, emissions=mixtures.with_means(mixtures.gaussians.means + step.sum(0))
        )
        # An example that no rival claims now is unlikely to be claimed later.
        pool = _chosen(pool, [claimed.any(axis=1) for claimed in claims])
    return trained._replace(models=models, shifts=shifts)


def _claims(scorer: Scorer, word: int, batch: Batch) -> Array:
    """(clips, words) the posterior of each clip's strongest rivals; zero for all other words."""
    scores = _SCALE * scorer.scores(batch.features).astype(np.float64)
    scores[:, word] -= _BOOST
    claims = np.exp(scores - scores.max(axis=1, keepdims=True))
    claims /= claims.sum(axis=1, keepdims=True)
    claims[:, word] = 0
    weakest = np.sort(claims, axis=1)[:, -_RIVALS, None]
    return np.where(claims >= np.maximum(weakest, _LEAST_CLAIM), claims, 0)


def _chosen(pool: list[tuple[int, Batch]], masks: list[Array]) -> list[tuple[int, Batch]]:
    return [
        (word, batch.take(mask))
        for (word, batch), mask in zip(pool, masks, strict=True)
        if mask.any()
    ]


def _weighted(
    pool: list[tuple[int, Batch]], claims: list[Array], n_words: int
) -> tuple[list[list[Batch]], list[list[Batch]]]:
    """For each word: its own examples, by how much they are claimed; and those that it claims."""
    own: list[list[Batch]] = [[] for _ in range(n_words)]
    rival: list[list[Batch]] = [[] for _ in range(n_words)]
    for (word, batch), claimed in zip(pool, claims, strict=True):
        if claimed.any():
            own[word].append(batch._replace(weights=claimed.sum(axis=1)).take(claimed.any(axis=1)))
    for fold in range(FOLDS):
        inside = [at for at, (_, batch) in enumerate(pool) if batch.fold == fold]
        if not inside:
            continue
        features = Packed.join([pool[at][1].features for at in inside])
        claimed = np.vstack([claims[at] for at in inside])
        for word in np.flatnonzero(claimed.any(axis=0)):
            clips = np.flatnonzero(claimed[:, word])
            for part in np.array_split(clips, -(-len(clips) // BATCH_CLIPS)):
                rival[word].append(Batch(features.take(part), fold, weights=claimed[part, word]))
    return own, rival


def _step(mixtures: GaussianMixtures, own: Array, rival: Array) -> Array:
    """(FOLDS, components, d) the extended Baum-Welch step of the means, as each fold's share."""
    gaussians, net = mixtures.gaussians, own - rival
    pull = net[..., 1 : gaussians.dimensions + 1] - net[..., :1] * (
        gaussians.means - gaussians.origin
    )
    return pull / ((net + _DAMPING * rival)[..., :1].sum(axis=0) + _INERTIA)
