"""Fitting the confidence judges to how the models score clips that they did not learn from."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asr.arrays import Array, Packed, runs
from asr.features.frontend import CEPSTRA
from asr.parallel import ordered_map
from asr.recognizer.confidence import EVIDENCE, probabilities
from asr.recognizer.scoring import Scorer
from asr.training.examples import FOLDS, Batch
from asr.training.word_training import Trained

# What the judges believe before they see any data: see EVIDENCE for the columns.
_PRIOR = np.array([
    [-0.7, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, -0.7, -1.0, 1.5, 1.0],
    [2.0, 0.7, 0.7, 0.0, 0.5, 1.0, 1.0, -0.5, -0.5, 0.0, 0.0],
])  # fmt: skip
_PRIOR_STRENGTH = 5.0
_HELD_OUT_TAKES = 1000  # at most; half as many copies join them
# How often each kind of clip is expected, for each clip of a word.
_NOISE_ODDS, _OTHER_WORD_ODDS, _EXAMPLE_ODDS = 1.0, 0.1, 0.1


class HeldOut(NamedTuple):
    word: int  # its chain; past the vocabulary for other speech
    takes: Array  # (clips,) as in `Batch`
    features: Packed
    scorer: Scorer  # which has not learned from these clips


def held_out(
    trained: Trained, examples: Sequence[list[Batch]], n_words: int, fold: int
) -> Iterator[HeldOut]:
    """One fold's batches."""
    scorer = Scorer(trained.without_fold(fold), n_words)
    for word, batches in enumerate(examples):
        for batch in batches:
            if batch.fold == fold:
                yield HeldOut(word, batch.takes, batch.features, scorer)


def calibrate(
    trained: Trained,
    examples: Sequence[list[Batch]],
    n_words: int,
    wordless: Packed,
    jobs: int | None,
) -> Array:
    """(2, EVIDENCE) weights. `wordless` is features of noise that the models have not heard."""
    real = sum(np.count_nonzero(batch.takes >= 0) for own in examples[:n_words] for batch in own)
    share = _HELD_OUT_TAKES / real

    def trials(fold: int) -> list[tuple[str, Array]]:
        clips, rng = held_out(trained, examples, n_words, fold), np.random.default_rng(fold)
        return [found for one in clips for found in _trials(one, n_words, share, fold, rng)]

    found = [trial for fold in ordered_map(trials, range(FOLDS), jobs) for trial in fold]
    right, wrong, mock, other = (
        np.vstack([np.empty((0, len(EVIDENCE))), *(rows for name, rows in found if name == kind)])
        for kind in ("right", "wrong", "mock", "other")
    )
    if len(right) == 0:
        return _PRIOR
    noise = Scorer(trained.models, n_words)(wordless).evidence
    strangers = [(mock, _OTHER_WORD_ODDS * len(right)), (other, _EXAMPLE_ODDS * len(right))]
    return np.array([
        _fit(_PRIOR[0], right, [(noise, _NOISE_ODDS * len(right))]),
        _fit(_PRIOR[1], right, [(wrong, len(wrong)), *strangers]),
    ])  # fmt: skip


def _trials(
    clips: HeldOut, n_words: int, share: float, fold: int, rng: np.random.Generator
) -> Iterator[tuple[str, Array]]:
    """Evidence from a sample of the clips, and from mock unknown words made of the same."""
    word, takes, features, scorer = clips
    real = takes >= 0
    chance = np.where(real, 1, max(real.sum(), 2) / max(2 * (~real).sum(), 1))
    chance *= min(share, 1) if word < n_words else 1
    picked = np.flatnonzero(rng.random(len(takes)) < chance)
    if len(picked) == 0:
        return
    features = features.take(picked)
    scores, evidence, _ = scorer(features)
    if word >= n_words:
        yield "other", evidence
        return
    right = scores.argmax(axis=1) == word
    yield "right", evidence[right]
    yield "wrong", evidence[~right]
    # With its own word ruled out, a clip is an unknown word; that needs enough others to remain.
    if n_words > 3 and fold % 2 == 0:
        yield "mock", scorer(features, without=word).evidence
    else:
        yield "mock", scorer(_backwards(features)).evidence


def _backwards(features: Packed) -> Packed:
    """Speech played backwards: the same voice and sounds, but no word."""
    ends = (features.bounds[1:] - 1).repeat(features.lengths)
    rows = features.rows[ends - runs(np.zeros(len(features), np.int64), features.lengths)]
    rows[:, CEPSTRA : 2 * CEPSTRA] *= -1
    return Packed(rows, features.bounds)


def _fit(prior: Array, positives: Array, negatives: list[tuple[Array, float]]) -> Array:
    """Logistic regression drawn towards `prior`. Each set of negatives has a total weight."""
    x = np.vstack([positives, *(rows for rows, _ in negatives)])
    y = np.arange(len(x)) < len(positives)
    weights = np.concatenate([
        np.ones(len(positives)),
        *(np.full(len(rows), total / max(len(rows), 1)) for rows, total in negatives),
    ])  # fmt: skip
    pull = np.diag(np.r_[0.2, np.ones(len(prior) - 1)]) * _PRIOR_STRENGTH
    judge = prior.copy()
    for _ in range(50):
        p = probabilities(x, judge)
        slope = x.T @ (weights * (y - p)) - pull @ (judge - prior)
        step = np.linalg.solve(x.T * (weights * p * (1 - p)) @ x + pull, slope)
        judge += step / max(1, abs(step).max())  # Newton's step overshoots when far off
        if abs(step).max() < 1e-6:
            break
    return judge
