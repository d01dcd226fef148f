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
PRIOR = np.array([
    [0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0, -1.0, 1.0, 1.0],
    [2.0, 0.7, 0.7, 0.0, 0.5, 1.0, 1.0, -0.5, -0.5, 0.0, 0.0],
])  # fmt: skip
_PRIOR_STRENGTH = 5.0
_FOLD_CLIPS = 250  # real takes scored in each fold; half as many copies join them
# How often each kind of clip is expected, for each clip of a word.
_NOISE_ODDS, _OTHER_WORD_ODDS = 1.0, 0.1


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


def collect(trained, examples, n_words, wordless, jobs):
    total = sum(np.count_nonzero(b.takes >= 0) for own in examples[:n_words] for b in own)
    share = min(FOLDS * _FOLD_CLIPS / total, 1)

    def judge_fold(fold: int) -> dict[str, list[Array]]:
        rng = np.random.default_rng(fold)
        found: dict[str, list[Array]] = {kind: [] for kind in ("right", "wrong", "unlike", "other")}
        for word, takes, features, scorer in held_out(trained, examples, n_words, fold):
            real = takes >= 0
            chance = np.where(real, 1, max(real.sum(), 2) / max(2 * (~real).sum(), 1))
            picked = np.flatnonzero(
                rng.random(len(takes)) < chance * (share if word < n_words else 1)
            )
            if len(picked) == 0:
                continue
            scores, evidence, _ = scorer(features.take(picked))
            if word >= n_words:
                found["other"].append(evidence)
                continue
            right = scores.argmax(axis=1) == word
            found["right"].append(evidence[right])
            found["wrong"].append(evidence[~right])
            if n_words > 3 and fold % 2 == 0:
                found["unlike"].append(scorer(features.take(picked), without=word).evidence)
            else:
                found["unlike"].append(scorer(_backwards(features.take(picked))).evidence)
        return found

    folds = list(ordered_map(judge_fold, range(FOLDS), jobs))
    right, wrong, unlike, other = (
        np.vstack([np.empty((0, len(EVIDENCE))), *(part for fold in folds for part in fold[kind])])
        for kind in folds[0]
    )
    noise = Scorer(trained.models, n_words)(wordless).evidence
    return right, wrong, unlike, other, noise


def calibrate(
    trained: Trained,
    examples: Sequence[list[Batch]],
    n_words: int,
    wordless: Packed,
    jobs: int | None,
) -> Array:
    """(2, EVIDENCE) weights. `wordless` is features of noise that the models have not heard."""
    return judges_for(*collect(trained, examples, n_words, wordless, jobs))


def judges_for(right, wrong, unlike, other, noise):
    if len(right) == 0:
        return PRIOR
    n = len(right)
    speech = _fit(PRIOR[0], right, [(noise, _NOISE_ODDS * n)])
    others = [
        (wrong, len(wrong)),
        (unlike, _OTHER_WORD_ODDS * n / (1 + 3 * (len(other) > 0))),
        (other, _OTHER_WORD_ODDS * n * 0.75),
    ]
    return np.array([speech, _fit(PRIOR[1], right, others)])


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
