"""The evidence of each frame: a row of `PER_FRAME` numbers.

The divisors here only bring each number to about unit size. The network learns what it is worth.
"""

import math

import numpy as np

from asr.decoding import BACKGROUND, FILLER
from asr.features.front_end import PARTS
from asr.jit import columns, kernel, lanes, select, subroutine, unordered_add, unordered_max
from asr.util.arrays import Array
from asr.verifier.segments import owner, squashed

PER_FRAME = 34
_ONSET_STATES = 6  # what a false start repeats
_CROWD = 20.0  # log likelihood; states further behind the best all count as this far


@kernel
def fill_match(
    table: Array,
    path: Array,
    loop: Array,
    segments: Array,
    bounds: Array,
    chains: Array,
    facts: Array,
    out: Array,
) -> None:
    """Columns 0 to 11: how the path goes, and how it scores against every other way."""
    n = (len(segments) - len(bounds) + 1) // 2
    for at in range(len(segments)):
        start, end = segments[at, 0], segments[at, 1]
        own = path[segments[owner(segments, at, n), 0]]
        first, size = chains[own, 1], chains[own, 2]
        for t in range(start, end):
            row, state, free = table[t], path[t], loop[t]
            top, onset, crowd = row[BACKGROUND], row[first], np.float32(0)
            for j in columns(len(row)):
                top = unordered_max(top, row[j])
            lowest = top - np.float32(_CROWD)
            for j in columns(len(row)):
                crowd = unordered_add(crowd, select(row[j] > lowest, row[j], lowest))
            for j in range(first, first + min(size, _ONSET_STATES)):
                onset = max(onset, row[j])
            inside, spotted = at < n, free != BACKGROUND
            before = loop[t - 1] if t > bounds[segments[at, 2]] else BACKGROUND
            out[t, 0], out[t, 1] = inside, inside and t == start
            out[t, 2] = squashed(row[state] - row[BACKGROUND], 8)
            out[t, 3] = squashed(top - row[state], 4)
            out[t, 4] = squashed(row[free] - row[state], 6)
            out[t, 5] = spotted * (-1 if chains[free, 0] == FILLER else 1)
            out[t, 6] = spotted and not chains[free, 1] <= before <= free
            out[t, 7] = squashed(onset - row[state], 6)
            out[t, 8] = squashed(row[state] - crowd / len(row), 10)
            out[t, 9] = (state - path[t - 1]) / 2 if inside and t > start else 0
            out[t, 10] = inside * facts[state, 0]
            out[t, 11] = inside * (state - first + 0.5) / size


@kernel
def fill_sound(
    activity: Array,
    strength: Array,
    speech: Array,
    familiarity: Array,
    levels: Array,
    path: Array,
    bounds: Array,
    out: Array,
) -> None:
    """Columns 12 to 18: what the front end says, and the levels against the words' peak."""
    for clip in range(len(bounds) - 1):
        peak = -math.inf
        for t in range(bounds[clip], bounds[clip + 1]):
            peak = max(peak, levels[t, 0]) if path[t] != BACKGROUND else peak
        for t in range(bounds[clip], bounds[clip + 1]):
            out[t, 12], out[t, 13], out[t, 14] = activity[t], squashed(strength[t], 2), speech[t]
            out[t, 18] = familiarity[t]
            for k in range(3):
                out[t, 15 + k] = min(max(1 + (levels[t, k] - peak) / 20, -1.5), 2)


@subroutine
def _nearest(x: Array, means: Array, first: int, last: int) -> int:
    """Of those rows."""
    best, least = first, np.float32(math.inf)
    for at in range(first, last if last - first > 1 else first):
        distance = np.float32(0)
        for j in lanes(len(x)):
            distance = unordered_add(distance, (x[j] - means[at, j]) * (x[j] - means[at, j]))
        if distance < least:
            best, least = at, distance
    return best


@kernel
def fill_likeness(
    vectors: Array,
    path: Array,
    words: Array,
    means: Array,
    bounds: Array,
    sounds: Array,
    agreement: Array,
    parts: Array,
    out: Array,
) -> Array:
    """Columns 19 on: each frame of the `words` against its state's nearest mean, by part.

    Told of single dimensions, the network learns its corpora's sounds, and does worse on others.
    Returns (words, PARTS) how steady the difference is. That of a voice or a room is the same all
    through a word, and that of a wrong sound is not.
    """
    steady = np.empty((len(words), PARTS), np.float32)
    for at in range(len(words)):
        offset, spread = np.zeros(vectors.shape[1], np.float32), np.full(PARTS, 1e-6)
        for t in range(words[at, 0], words[at, 1]):
            state = path[t]
            nearest = _nearest(vectors[t], means, bounds[state], bounds[state + 1])
            # Silence matches silence in any word. Where nothing is speech, the sound counts.
            weight = np.float32(max(out[t, 14], sounds[nearest, 1], 0) + 0.05 * out[t, 12] + 1e-3)
            out[t, 31:33], out[t, 33] = sounds[nearest], weight
            for j in lanes(len(offset)):
                offset[j] += weight * (vectors[t, j] - means[nearest, j])
            for k in range(PARTS):
                x, mean = vectors[t, parts[k, 0] : parts[k, 1]], means[nearest, parts[k, 0] :]
                xx, mm, xm = np.float32(1e-6), np.float32(1e-6), np.float32(0)
                for j in lanes(len(x)):
                    xx, mm = unordered_add(xx, x[j] * x[j]), unordered_add(mm, mean[j] * mean[j])
                    xm = unordered_add(xm, x[j] * mean[j])
                squares = max(float(xx + mm - 2 * xm), 0.0)
                spread[k] += weight * math.sqrt(squares)
                out[t, 19 + k], out[t, 22 + k] = xm / math.sqrt(xx * mm), 2 * mm / (xx + mm)
                out[t, 25 + k] = squashed(squares / max(len(x), 1), 0.5)
                out[t, 28 + k] = agreement[state, k]
        for k in range(PARTS):
            steady[at, k] = math.sqrt((offset[parts[k, 0] : parts[k, 1]] ** 2).sum()) / spread[k]
    return steady
