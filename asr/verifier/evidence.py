"""What the verifier is told of a reading: some numbers for each frame, word and gap.

The divisors here only bring each number to about unit size. The network learns what it is worth.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from asr.decoding import BACKGROUND, FILLER
from asr.decoding.frames import Frames
from asr.features import FrontEnd
from asr.features.front_end import PARTS
from asr.jit import columns, kernel, lanes, select, subroutine, unordered_add, unordered_max
from asr.util.arrays import Array, Packed
from asr.verifier.profile import Profile

PER_FRAME, PER_SEGMENT = 34, 22  # numbers
WEIGHT = 33  # the column that says how much a frame counts in its word
_ONSET_STATES = 6  # what a false start repeats
_CROWD = 20.0  # log likelihood; states further behind the best all count as this far


class Reading(NamedTuple):
    """Clips, each read as one or more words. The words of all the clips are listed in order."""

    frames: Frames
    path: Array  # (frames,) emission states
    loop: Array  # (frames,) those of the best row of any words at all
    spans: Array  # (words, 2) rows that hold each word, perhaps with background at their ends
    words: Array  # (words,)
    scores: Array  # (words, vocabulary) of every word on each span; then any filler's
    offered: Array  # the same shape, bool: whether the search could have chosen each one there


class Evidence(NamedTuple):
    """The segments are the words, then the gap before each, then the gap that ends each clip."""

    frames: Packed  # (frames, PER_FRAME) float32
    segments: Array  # (segments, 3) each one's first and after-last row, and its clip
    summaries: Array  # (segments, PER_SEGMENT) float32

    @classmethod
    def of(cls, reading: Reading, profile: Profile, front_end: FrontEnd) -> Self:
        (features, table, levels), path, loop, spans, words, scores, offered = reading
        vectors, bounds = features.vectors.rows, features.vectors.bounds
        rows = np.zeros((len(path), PER_FRAME), np.float32)
        segments = _segments(path, spans, bounds)
        _match(table, path, loop, segments, bounds, profile.chains, profile.facts, rows)
        speech, familiarity = front_end.speech(vectors), front_end.familiarity(vectors)
        _sound(features.activity, features.strength, speech, levels, path, bounds, rows)
        rows[:, 18] = familiarity
        means = profile.means
        model = means.rows, means.bounds, profile.sounds, profile.agreement, front_end.parts
        steady = _likeness(vectors, path, segments[: len(words)], *model, rows)
        summaries = _summaries(path, segments, bounds, words, scores, offered, steady, *profile[3:])
        return cls(Packed(rows, bounds), segments, summaries)


@subroutine
def _squashed(x: float, scale: float) -> float:
    """From -1 to 1, so that no model's numbers can be far from those that were trained on."""
    return x / (scale + abs(x))


@kernel
def _segments(path: Array, spans: Array, bounds: Array) -> Array:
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
def _owner(segments: Array, at: int, n: int) -> int:
    """The word that a segment is or comes before; or else the last of its clip."""
    if at < 2 * n:
        return at % n
    return int(np.searchsorted(segments[:n, 2], segments[at, 2], "right")) - 1


@kernel
def _match(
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
        own = path[segments[_owner(segments, at, n), 0]]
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
            out[t, 2] = _squashed(row[state] - row[BACKGROUND], 8)
            out[t, 3] = _squashed(top - row[state], 4)
            out[t, 4] = _squashed(row[free] - row[state], 6)
            out[t, 5] = spotted * (-1 if chains[free, 0] == FILLER else 1)
            out[t, 6] = spotted and not chains[free, 1] <= before <= free
            out[t, 7] = _squashed(onset - row[state], 6)
            out[t, 8] = _squashed(row[state] - crowd / len(row), 10)
            out[t, 9] = (state - path[t - 1]) / 2 if inside and t > start else 0
            out[t, 10] = inside * facts[state, 0]
            out[t, 11] = inside * (state - first + 0.5) / size


@kernel
def _sound(
    activity: Array,
    strength: Array,
    speech: Array,
    levels: Array,
    path: Array,
    bounds: Array,
    out: Array,
) -> None:
    """Columns 12 to 17: what the front end says, and the levels against the words' peak."""
    for clip in range(len(bounds) - 1):
        peak = -math.inf
        for t in range(bounds[clip], bounds[clip + 1]):
            peak = max(peak, levels[t, 0]) if path[t] != BACKGROUND else peak
        for t in range(bounds[clip], bounds[clip + 1]):
            out[t, 12], out[t, 13], out[t, 14] = activity[t], _squashed(strength[t], 2), speech[t]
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
def _likeness(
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
            out[t, 31:33], out[t, WEIGHT] = sounds[nearest], weight
            for j in lanes(len(offset)):
                offset[j] += weight * (vectors[t, j] - means[nearest, j])
            for k in range(PARTS):
                x, mean = vectors[t, parts[k, 0] : parts[k, 1]], means[nearest, parts[k, 0] :]
                xx, mm, xm = np.float32(1e-6), np.float32(1e-6), np.float32(0)
                for j in lanes(len(x)):
                    xx, mm = unordered_add(xx, x[j] * x[j]), unordered_add(mm, mean[j] * mean[j])
                    xm = unordered_add(xm, x[j] * mean[j])
                squares = max(xx + mm - 2 * xm, 0)
                spread[k] += weight * math.sqrt(squares)
                out[t, 19 + k], out[t, 22 + k] = xm / math.sqrt(xx * mm), 2 * mm / (xx + mm)
                out[t, 25 + k] = _squashed(squares / max(len(x), 1), 0.5)
                out[t, 28 + k] = agreement[state, k]
        for k in range(PARTS):
            steady[at, k] = math.sqrt((offset[parts[k, 0] : parts[k, 1]] ** 2).sum()) / spread[k]
    return steady


@kernel
def _summaries(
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
) -> Array:
    """A gap has its word's numbers, but for the first four."""
    n, out = len(words), np.empty((len(segments), PER_SEGMENT), np.float32)
    counts = np.bincount(segments[:n, 2].copy())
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
        out[at, 5], out[at, 6] = _squashed(own, 100), visited / chains[first, 2]
        out[at, 7], out[at, 8] = _squashed(own - rival, 10), _squashed(own - rival, 80)
        out[at, 9] = _squashed(own - scores[at, -1], 30) if scores.shape[1] > n_words else 1
        missing = chains[first, 2] - 1 - (last - first)
        out[at, 10], out[at, 11] = _squashed(missing, 3), _squashed(chains[first, 2], 15)
        out[at, 12:16], out[at, 16] = facts[first, 2:], _squashed(counts[segments[at, 2]] - 1, 4)
        out[at, 17], out[at, 18] = _squashed(own - allowed, 10), _squashed(own - allowed, 80)
        out[at, 19:] = steady[at]
    for at in range(len(segments)):
        start, end, clip = segments[at]
        out[at, 4:] = out[_owner(segments, at, n), 4:]
        out[at, 0], out[at, 1] = at < n, _squashed(end - start, 20)
        out[at, 2], out[at, 3] = start == bounds[clip], end == bounds[clip + 1]
    return out
