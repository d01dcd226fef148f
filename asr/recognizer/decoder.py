"""Scores every word in one pass over the frames."""

import math
from typing import NamedTuple

import numpy as np

from asr.arrays import Array
from asr.hmm.probability import log
from asr.jit import kernel
from asr.recognizer.words import BACKGROUND, WordModels, cut_weights

EDGE_FRAMES = 3  # a word may be cut off this near the start or end of a clip


class Decoded(NamedTuple):
    scores: Array  # (clips, chains) log likelihood ratio of each against background alone
    path: Array  # (frames,) emission state of each frame, under its clip's best word


class Decoder:
    """All words' states lie in one flat array, so that a frame is one vectorized loop.

    The first `n_words` chains of `models` are words, and only they can be the best.
    """

    def __init__(self, models: WordModels, n_words: int) -> None:
        self._chains, self._n_words = models.bounds, n_words
        firsts, lasts = models.bounds[:-1], models.bounds[1:] - 1
        moves = log(models.moves)
        moves[BACKGROUND] = -np.inf
        # Row k weighs arriving in a state from k states back.
        self._into = np.full((3, len(moves)), -np.inf, np.float32)
        for step in range(3):
            self._into[step, step:] = moves[: len(moves) - step, step]
        self._into[1:, firsts] = self._into[2, firsts[models.sizes > 1] + 1] = -np.inf
        # Row 0 weighs entering or leaving a word in mid-clip, and row 1 at the clip's edge.
        self._enter, self._leave = np.full((2, 2, len(moves)), -np.inf, np.float32)
        cuts = [log(cut_weights(size)) for size in models.sizes]
        self._enter[1, 1:] = np.concatenate(cuts)
        self._leave[1, 1:] = np.concatenate([cut[::-1] for cut in cuts])
        self._enter[0, firsts], self._leave[:, lasts] = 0, moves[lasts, 1]

    def decode(self, table: Array, bounds: Array, *, forward: bool = False) -> Decoded:
        """From (frames, states) float32 log likelihoods of packed clips.

        Viterbi scores a word by its best path; `forward` sums over all of them.
        """
        scores = np.empty((len(bounds) - 1, len(self._chains) - 1), np.float32)
        path = np.zeros(len(table), np.intp)
        longest = int((bounds[1:] - bounds[:-1]).max())
        lattice = np.empty((longest + 1, table.shape[1] + 2), np.float32)
        _decode(
            np.ascontiguousarray(table), bounds, self._into, self._enter, self._leave,
            self._chains, self._n_words, forward, lattice, scores, path,
        )  # fmt: skip
        return Decoded(scores, path)


@kernel
def _decode(
    table: Array,
    bounds: Array,
    into: Array,
    enter: Array,
    leave: Array,
    chains: Array,
    n_words: int,
    forward: bool,
    lattice: Array,
    scores: Array,
    path: Array,
) -> None:
    """Scores are relative to the background, so frames outside the word cost exactly nothing.

    `lattice[t + 1, j + 2]` is the score of being in state j at frame t.
    """
    n = table.shape[1]
    for j in range(n + 2):
        lattice[0, j] = -math.inf
    for clip in range(len(scores)):
        begin, length = bounds[clip], bounds[clip + 1] - bounds[clip]
        for t in range(length):
            before, now, frame = lattice[t], lattice[t + 1], table[begin + t]
            fresh, background = enter[int(t < EDGE_FRAMES)], frame[BACKGROUND]
            now[0] = now[1] = -math.inf
            for j in range(n):
                a, b = before[j + 2] + into[0, j], before[j + 1] + into[1, j]
                c, d = before[j] + into[2, j], fresh[j]
                a, c = a if a > b else b, c if c > d else d
                now[j + 2] = a if a > c else c
            for j in range(n if forward else 0):
                if now[j + 2] > -math.inf:
                    total = math.exp(fresh[j] - now[j + 2])
                    for step in range(3):
                        total += math.exp(before[j + 2 - step] + into[step, j] - now[j + 2])
                    now[j + 2] += math.log(total)
            for j in range(n):
                now[j + 2] += frame[j] - background

        top, state, end = -math.inf, 0, 0
        for chain in range(len(chains) - 1):
            best, total = -math.inf, 0.0
            for t in range(length):
                edge = int(length - t <= EDGE_FRAMES)
                for j in range(chains[chain] if edge else chains[chain + 1] - 1, chains[chain + 1]):
                    ended = lattice[t + 1, j + 2] + leave[edge, j]
                    if forward and ended > -math.inf:
                        lesser = math.exp(-abs(ended - best))
                        total = total * lesser + 1 if ended > best else total + lesser
                    best = max(best, ended)
                    if ended > top and chain < n_words:
                        top, state, end = ended, j, t + 1
            scores[clip, chain] = best + math.log(total) if total else best

        for t in range(end - 1, -1, -1):
            path[begin + t] = state
            best, back = enter[int(t < EDGE_FRAMES), state], -1
            for step in range(3):
                if lattice[t, state + 2 - step] + into[step, state] > best:
                    best, back = lattice[t, state + 2 - step] + into[step, state], step
            if back < 0:
                break
            state -= back
