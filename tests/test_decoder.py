"""The all-words decoder, against a walk over every path."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from asr.hmm import Discrete
from asr.hmm.inference import Table
from asr.hmm.probability import normalized
from asr.recognizer.decoder import EDGE_FRAMES, Decoder
from asr.recognizer.words import WordModels, allowed_moves, cut_weights
from asr.training.reestimate import word_trellis


def random_models(sizes, rng):
    allowed = allowed_moves(np.array(sizes))
    moves = normalized(rng.uniform(0.2, 1, allowed.shape) * allowed, allowed)
    return WordModels(np.array(sizes), moves, Discrete(np.ones((len(moves), 1))))


def every_path(models, word, table, edge_frames):
    """Each way to lay the word into the clip, with its log likelihood over background alone."""
    states, frames = models.states(word), len(table)
    last, cut = len(states) - 1, cut_weights(len(states))
    for begin, end in itertools.combinations(range(frames + 1), 2):
        for walk in itertools.combinations_with_replacement(range(last + 1), end - begin):
            steps = np.diff(walk).astype(int)
            if (walk[0] > 0 and begin >= edge_frames) or (steps > 2).any():
                continue
            if walk[-1] < last and frames - end >= edge_frames:
                continue
            leave = models.moves[states[last], 1] if walk[-1] == last else cut[last - walk[-1]]
            path = np.zeros(frames, int)
            path[begin:end] = states[list(walk)]
            weight = cut[walk[0]] * models.moves[path[begin : end - 1], steps].prod() * leave
            if weight > 0:
                yield np.log(weight) + (table[range(frames), path] - table[:, 0]).sum(), path


@pytest.mark.parametrize("seed", range(6))
def test_scores_and_path(seed):
    rng = np.random.default_rng(seed)
    models, bounds = random_models([4, 1, 2, 3, 1], rng), np.array([0, 8, 9, 14])
    table = rng.normal(scale=4, size=(14, 12)).astype(np.float32)
    decoder = Decoder(models, 4)
    best, summed = decoder.decode(table, bounds), decoder.decode(table, bounds, forward=True)
    for clip, (begin, end) in enumerate(itertools.pairwise(bounds)):
        paths = [list(every_path(models, w, table[begin:end], EDGE_FRAMES)) for w in range(5)]
        scores = [[score for score, _ in own] for own in paths]
        assert best.scores[clip] == pytest.approx(list(map(max, scores)), abs=1e-4)
        assert summed.scores[clip] == pytest.approx(list(map(logsumexp, scores)), abs=1e-4)
        winner = max(itertools.chain(*paths[:4]), key=lambda found: found[0])
        assert list(best.path[begin:end]) == list(winner[1])


@pytest.mark.parametrize("size", [1, 2, 4])
def test_training_sums_the_same_paths(size, rng):
    """Except that in training a word may be cut only by the very first or last frame."""
    models, table = random_models([size], rng), rng.normal(scale=3, size=(7, size + 1))
    trellis, ties = word_trellis(models.moves[1:])
    found = trellis.log_likelihoods(Table.from_logs(table[:, ties]), np.array([0, 7]))[0]
    expected = logsumexp([score for score, _ in every_path(models, 0, table, 1)])
    assert found - table[:, 0].sum() == pytest.approx(expected)
