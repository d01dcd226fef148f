"""Discriminative training of means or codeword weights, by boosted maximum mutual information.

Baum-Welch fits each word to its own examples and never looks at the others. This then pulls a
word towards the examples that it nearly loses, and pushes its rivals away from them.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from asr.arrays import Array, Packed
from asr.hmm import Discrete, Emissions, GaussianMixtures
from asr.hmm.emissions.streams import StreamWeights
from asr.parallel import ordered_map
from asr.recognizer.scoring import Scorer
from asr.recognizer.words import WordModels
from asr.training import families
from asr.training.examples import BATCH_CLIPS, FOLDS, Batch
from asr.training.progress import Progress
from asr.training.reestimate import soft_counts

_ROUNDS, _DISCRETE_ROUNDS = 3, 2
# On log likelihoods, so that near misses count as well as mistakes. Codewords score less sharply.
_SCALE, _CODEWORD_SCALE = 0.02, 0.05
_BOOST = 50.0  # the true word's handicap, in log likelihood
_RIVALS, _LEAST_CLAIM = 2, 0.05
_DAMPING, _INERTIA = 2.0, 30.0  # a mean's resistance: times its rival frames, plus frames
_WEIGHT_INERTIA = 0.2
_MOST_WORK = 8_000_000  # examples times states; past it, a sample of the examples is used


def discriminate(
    models: WordModels,
    examples: Sequence[list[Batch]],
    rng: np.random.Generator,
    jobs: int | None,
    progress: Progress,
) -> tuple[WordModels, Array | None]:
    """The new models, and (FOLDS, ...) how far each fold's examples moved them."""
    if len(models) < 2 or not any(examples):
        return models, None
    pool = [(word, batch) for word, batches in enumerate(examples) for batch in batches]
    share = _MOST_WORK / len(models.moves) / sum(len(batch.features) for _, batch in pool)
    if share < 1:
        pool = _chosen(pool, [rng.random(len(batch.features)) < share for _, batch in pool])
    scale = _CODEWORD_SCALE if isinstance(models.emissions, StreamWeights) else _SCALE
    shifts: Array | None = None
    rounds = _DISCRETE_ROUNDS if isinstance(models.emissions, Discrete) else _ROUNDS
    for done in range(rounds):
        progress("contrasting", done, rounds)
        claiming = partial(_claims, Scorer(models, len(models)), scale)
        claims = list(ordered_map(claiming, pool, jobs))
        own, rival = (
            soft_counts(models, batches, None, jobs).by_fold
            for batches in _weighted(pool, claims, len(models))
        )
        step = _step(models.emissions, own, rival)
        shifts = step if shifts is None else shifts + step
        models = replace(models, emissions=families.shifted(models.emissions, step.sum(axis=0)))
        # An example that no rival claims now is unlikely to be claimed later.
        pool = _chosen(pool, [claimed.sum(axis=1) > 0 for claimed in claims])
    return models, shifts


def _claims(scorer: Scorer, scale: float, example: tuple[int, Batch]) -> Array:
    """(clips, words) the posterior of each clip's strongest rivals; zero for all other words."""
    word, batch = example
    scores = scorer.scores(batch.features).astype(np.float64)
    scores[:, word] -= _BOOST
    claims = np.exp(scale * (scores - scores.max(axis=1, keepdims=True)))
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
        if (lost := claimed.sum(axis=1)).any():
            own[word].append(batch._replace(weights=lost).take(lost > 0))
    for fold in range(FOLDS):
        inside = [at for at, (_, batch) in enumerate(pool) if batch.fold == fold]
        if not inside:
            continue
        features = Packed.join([pool[at][1].features for at in inside])
        claimed = np.vstack([claims[at] for at in inside])
        for word in np.flatnonzero(claimed.any(axis=0)).tolist():
            clips = np.flatnonzero(claimed[:, word])
            for part in np.array_split(clips, -(-len(clips) // BATCH_CLIPS)):
                rival[word].append(Batch(features.take(part), fold, weights=claimed[part, word]))
    return own, rival


def _step(emissions: Emissions, own: Array, rival: Array) -> Array:
    """The extended Baum-Welch step, as each fold's share: see `families.shifted`."""
    net = own - rival
    if isinstance(emissions, StreamWeights):
        counts = np.array([emissions.counts(fold) for fold in net])
        pull = counts - emissions.weights * counts.sum(axis=3, keepdims=True)
        seen = emissions.counts((own + rival).sum(axis=0))
        # Both what was seen and what was expected resist, which keeps each step within 1.
        return pull / (seen + emissions.weights * seen.sum(axis=2, keepdims=True) + _WEIGHT_INERTIA)
    assert isinstance(emissions, GaussianMixtures)
    gaussians = emissions.gaussians
    centred = gaussians.means - gaussians.origin
    pull = net[..., 1 : gaussians.dimensions + 1] - net[..., :1] * centred
    return pull / ((net + _DAMPING * rival)[..., :1].sum(axis=0) + _INERTIA)
