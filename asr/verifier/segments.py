"""Segments are the words, then the gap before each, then the gap that ends each clip.

Each has a summary of `PER_SEGMENT` numbers.
"""

import math

import numpy as np

from asr.decoding import BACKGROUND
from asr.jit import columns, kernel, subroutine
from asr.util.arrays import Array

PER_SEGMENT = 54
# Columns of the frames' evidence: those that are averaged over a word, and over all a clip's words.
_OF_WORD, _OF_CLIP = (2, 3, 4, 13, 14, *range(18, 33)), (13, 18, 19, 21, 28)
_SPEECH, _LEVEL, _WEIGHT = 14, 15, 33


@subroutine
def squashed(x: float, scale: float) -> float:
    """From -1 to 1, so that no model's numbers can be far from those that were trained on."""
    return x / (scale + abs(x))


@kernel
def segments_of(path: Array, spans: Array, bounds: Array) -> Array:
    n, word = len(spans), 0
    segments = np.empty((2 * n + len(bounds) - 1, 3), np.int64)
    for clip in range(len(bounds) - 1):
        done = bounds[clip]
        while word < n and spans[word, 0] < bounds[clip + 1]:
            start, end = spans[word, 0], spans[word, 1]
            while start + 1 < end and path[start] == BACKGROUND:
                start += 1
            while start + 1 < end and path[end - 1] == BACKGROUND:
                end -= 1
            segments[word], segments[n + word] = (start, end, clip), (done, start, clip)
            word, done = word + 1, end
        segments[2 * n + clip] = done, bounds[clip + 1], clip
    return segments


@subroutine
def owner(segments: Array, at: int, n: int) -> int:
    """The word that a segment is or comes before; or else the last of its clip."""
    if at < 2 * n:
        return at % n
    return int(np.searchsorted(segments[:n, 2], segments[at, 2], "right")) - 1


@kernel
def fill_facts(
    path: Array,
    segments: Array,
    bounds: Array,
    words: Array,
    scores: Array,
    offered: Array,
    steady: Array,
    chains: Array,
    facts: Array,
    n_words: int,
    out: Array,
) -> None:
    """Columns 0 to 21: lengths, scores and takes. A gap has its word's, but for the first four."""
    n, counts = len(words), np.bincount(segments[: len(words), 2].copy())
    for at in range(n):
        start, end = segments[at, 0], segments[at, 1]
        first, last, visited = path[start], path[end - 1], 1
        for t in range(start + 1, end):
            visited += path[t] != path[t - 1]
        own, rival, allowed = scores[at, words[at]], 0.0, 0.0
        for word in range(n_words):
            if word != words[at]:
                rival = max(rival, scores[at, word])
                allowed = max(allowed, scores[at, word]) if offered[at, word] else allowed
        out[at, 4] = math.log((end - start) / facts[first, 1])
        out[at, 5], out[at, 6] = squashed(own, 100), visited / chains[first, 2]
        out[at, 7], out[at, 8] = squashed(own - rival, 10), squashed(own - rival, 80)
        out[at, 9] = squashed(own - scores[at, -1], 30) if scores.shape[1] > n_words else 1
        missing = chains[first, 2] - 1 - (last - first)
        out[at, 10], out[at, 11] = squashed(missing, 3), squashed(chains[first, 2], 15)
        out[at, 12:16], out[at, 16] = facts[first, 2:], squashed(counts[segments[at, 2]] - 1, 4)
        out[at, 17], out[at, 18] = squashed(own - allowed, 10), squashed(own - allowed, 80)
        out[at, 19:22] = steady[at]
    for at in range(len(segments)):
        start, end, clip = segments[at]
        out[at, 4:22] = out[owner(segments, at, n), 4:22]
        out[at, 0], out[at, 1] = at < n, squashed(end - start, 20)
        out[at, 2], out[at, 3] = start == bounds[clip], end == bounds[clip + 1]


@kernel
def fill_means(rows: Array, segments: Array, n: int, out: Array) -> None:
    """Columns 22 on: means of the frames' evidence, for `n` words and their gaps.

    They cover the word, the gaps at both ends of its clip, and all the clip's words. So a poor word
    can be told from a poor recording, and one word too many from talk in the background.
    """
    clips = len(segments) - 2 * n
    totals, weights = np.zeros((clips, rows.shape[1]), np.float32), np.zeros(clips, np.float32)
    for at in range(n):
        sums, weight = np.zeros(rows.shape[1], np.float32), np.float32(0)
        for t in range(segments[at, 0], segments[at, 1]):
            own = rows[t, _WEIGHT]
            weight += own
            for j in columns(len(sums)):
                sums[j] += own * rows[t, j]
        for k, column in enumerate(_OF_WORD):
            out[at, 22 + k] = sums[column] / weight
        out[at, 42] = squashed(float(weight), 15)
        totals[segments[at, 2]] += sums
        weights[segments[at, 2]] += weight
    whole, firsts = np.zeros((clips, 11), np.float32), segments[:n, 2]
    for clip in range(clips):
        for k, gap in enumerate((n + int(np.searchsorted(firsts, clip)), 2 * n + clip)):
            start, end = segments[gap, 0], segments[gap, 1]
            whole[clip, 3 * k] = squashed(end - start, 10)
            for t in range(start, end):
                whole[clip, 3 * k + 1] += rows[t, _SPEECH] / (end - start)
                whole[clip, 3 * k + 2] += (rows[t, _LEVEL] + 1.5) / 2 / (end - start)
        for k, column in enumerate(_OF_CLIP):
            whole[clip, 6 + k] = totals[clip, column] / weights[clip]
    for at in range(len(segments)):
        out[at, 22:43], out[at, 43:] = out[owner(segments, at, n), 22:43], whole[segments[at, 2]]
