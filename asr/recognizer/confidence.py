"""How far to trust the best word: evidence from its path, weighed by two logistic judges.

One judge asks whether the clip holds speech at all, and the other whether it is that word. The
confidence is the product of their probabilities.
"""

import math

import numpy as np

from asr.arrays import Array, Packed
from asr.jit import kernel
from asr.recognizer.decoder import Decoded
from asr.recognizer.words import BACKGROUND

EVIDENCE = (
    "constant",
    "fit",  # how near the path stays to each frame's best state, of any word
    "state fit",  # the same with each state counted once, so that one rushed through still tells
    "lift",  # over the background, a frame
    "distinctness",  # over the other states, a frame
    "margin",  # over the runner-up
    "filler margin",  # over the model of other words, if there is one
    "skipped",  # share of the word's states
    "left out",  # the loudest frame outside the word, against the loudest inside
    "contrast",  # the loudest frame of the word, against the quietest of the clip
    "length",  # log frames
)
_NEAR = 20.0  # log likelihood; states further behind the best all count as this far


def evidence(
    features: Packed, table: Array, decoded: Decoded, chains: Array, n_words: int
) -> Array:
    """(clips, EVIDENCE), each on a scale of a few units."""
    result = np.empty((len(features), len(EVIDENCE)))
    _evidence(
        table, features.rows, features.bounds, decoded.path, decoded.scores, chains, n_words,
        table.max(axis=1), result,
    )  # fmt: skip
    return result


def probabilities(evidence: Array, judges: Array) -> Array:
    """(clips, judges) from (judges, EVIDENCE) weights."""
    return 0.5 + 0.5 * np.tanh(evidence @ judges.T / 2)


@kernel
def _evidence(
    table: Array,
    features: Array,
    bounds: Array,
    path: Array,
    scores: Array,
    chains: Array,
    n_words: int,
    tops: Array,
    out: Array,
) -> None:
    for clip in range(len(out)):
        word, second, filler = 0, 0.0, 0.0
        for chain in range(1, n_words):
            second = max(second, min(scores[clip, chain], scores[clip, word]))
            word = chain if scores[clip, chain] > scores[clip, word] else word
        best = scores[clip, word]
        frames, visited, stay, gap, state_gap, gaps, lead = 0, 0, 0, 0.0, 0.0, 0.0, 0.0
        inside, outside, quietest = -9.0, -9.0, 9.0
        for t in range(bounds[clip], bounds[clip + 1]):
            state, energy = path[t], features[t, 0]
            if bounds[clip] < t < bounds[clip + 1] - 1:
                quietest = min(quietest, energy)
            if state == BACKGROUND:
                outside = max(outside, energy)
                continue
            inside, lowest, crowd = max(inside, energy), tops[t] - np.float32(_NEAR), np.float32(0)
            for j in range(table.shape[1]):
                crowd += table[t, j] if table[t, j] > lowest else lowest
            lead += table[t, state] - crowd / table.shape[1]
            gap += tops[t] - table[t, state]
            frames, stay = frames + 1, stay + 1
            if t + 1 == bounds[clip + 1] or path[t + 1] != state:
                visited, gaps, state_gap = visited + 1, gaps + gap, state_gap + gap / stay
                stay, gap = 0, 0.0
        frames, visited = max(frames, 1), max(visited, 1)
        if scores.shape[1] > n_words:
            filler = math.asinh((best - scores[clip, n_words]) / frames)
        out[clip, 0] = 1
        out[clip, 1] = -math.log(0.3 + gaps / frames)
        out[clip, 2] = -math.log(0.3 + state_gap / visited)
        out[clip, 3] = math.asinh(best / frames / 2)
        out[clip, 4] = lead / frames / 4
        out[clip, 5] = math.asinh((best - second) / 20)
        out[clip, 6] = filler
        out[clip, 7] = 5 * (1 - visited / (chains[word + 1] - chains[word]))
        out[clip, 8] = max(outside - inside, -2.5)
        out[clip, 9] = 2.5 + 2 * math.log(min(max(inside - quietest, 0.01), 2.5) / 2.5)
        out[clip, 10] = 2 * math.log(min(frames, 15) / 15)
