"""Whether two recordings say the same, whoever says it. It needs no model and no labels."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from asr.audio import Clip, Source, load_in_groups
from asr.features.learned import RATE, Learned
from asr.jit import kernel
from asr.jit.matmul import matmul
from asr.util.arrays import Array

# The median pair of one word lies above the first, even across voices; of two, below the last.
SAME, DIFFERENT = 0.36, 0.2
# Both rise where takes are very much alike: shares of the likeness of pairs that surely are one.
_SAME_SHARE, _DIFFERENT_SHARE = 0.42, 0.36
_USUAL_BEST = 0.8
CLEAR_LEAD = 0.1  # of one likeness over another
_LONGEST_SECONDS = 12.0
_LOUD_DECIBELS = 20.0  # below the peak; weaker sound is often a breath or a click
_MOST_NOISINESS = 0.03  # on average, in speech
_WINDOW = 8  # steps of the path


class Encoded(NamedTuple):
    directions: Array  # (frames, n) unit vectors of the learned front end
    decibels: Array  # (frames,) minus infinity in silence
    start: float = 0.0  # seconds of digital silence before the recording's first frame

    def part(self, start: int, end: int) -> Encoded:
        return Encoded(self.directions[start:end], self.decibels[start:end])

    def within(self, decibels: float) -> Array:
        """The directions of the frames that are so near to the peak."""
        return self.directions[self.decibels > self.decibels.max(initial=-math.inf) - decibels]

    @property
    def loud(self) -> Array:
        """Of the frames that surely belong to the word."""
        return self.within(_LOUD_DECIBELS)

    @property
    def is_speech(self) -> bool:
        """Claps, clicks and whistles all point much the same way, so their likeness says little."""
        return bool(Learned.noisiness(self.loud).sum() < _MOST_NOISINESS * len(self.loud))


def encode_recordings(
    sources: Sequence[Source], seconds: float = _LONGEST_SECONDS
) -> Iterator[Encoded]:
    """Of the first `seconds` of each. One that cannot be read is silent."""
    front_end = Learned.at(RATE)
    analyzer, silence = front_end.analyzer, np.zeros(1, np.float32)
    for group in load_in_groups(sources, [seconds] * len(sources)):
        clips = [clip.at(RATE) if isinstance(clip, Clip) else silence for clip in group]
        spectra, offsets = analyzer.clips(clips)
        features = front_end.extract(spectra)
        for powers, vectors, first, offset in zip(
            spectra, features.vectors, features.vectors.bounds, offsets.tolist(), strict=False
        ):
            active = features.activity[first : first + len(powers)] > 0.5
            decibels = np.where(active, analyzer.decibels(powers), -math.inf)
            yield Encoded(front_end.directions(vectors[: len(powers)]), decibels, offset / RATE)


def likeness(one: Array, other: Array) -> float:
    """Of two rows of directions: the cosine in the worst stretch of their dynamic time warp.

    Another voice lowers the cosines a little throughout, and another word a lot in one place.
    NaN if either is empty.
    """
    if not (len(one) and len(other)):
        return math.nan
    path = np.empty(len(one) + len(other), np.float32)
    path = path[: _warp(matmul(one, np.ascontiguousarray(other.T)), path)]
    window = min(_WINDOW, len(path))
    return float(np.convolve(path, np.full(window, 1 / window), "valid").min())


class Likeness(NamedTuple):
    """Of some pairs."""

    median: float  # NaN if none could be heard
    pairs: int

    @property
    def uncertainty(self) -> float:
        """How far the median may be off."""
        return 0.08 / math.sqrt(max(self.pairs, 1))

    def says_same(self, best: Likeness) -> bool | None:
        """None if it is not clear. `best` is of pairs that are surely the same word."""
        if self.median > np.fmax(SAME, _SAME_SHARE * best.median) + self.uncertainty:
            return True
        usual = best.median if best.pairs else _USUAL_BEST
        apart = self.median < max(DIFFERENT, _DIFFERENT_SHARE * usual) - self.uncertainty
        return False if apart else None


class Comparer:
    """Compares recordings by their numbers, and reads each only once."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources, self._heard = sources, dict[int, Array]()

    def each(self, pairs: Sequence[tuple[int, int]]) -> Array:
        """(pairs,) NaN where a recording is unreadable, or holds no speech."""
        if new := sorted({at for pair in pairs for at in pair} - self._heard.keys()):
            found = encode_recordings([self._sources[at] for at in new])
            self._heard.update(
                zip(
                    new, (one.loud if one.is_speech else one.loud[:0] for one in found), strict=True
                )
            )
        return np.array([likeness(self._heard[one], self._heard[other]) for one, other in pairs])

    def compare(self, pairs: Sequence[tuple[int, int]]) -> Likeness:
        heard = (values := self.each(pairs))[~np.isnan(values)]
        return Likeness(float(np.median(heard)) if len(heard) else math.nan, len(heard))


@kernel
def _warp(cosines: Array, path: Array) -> int:
    """Dynamic time warping (Sakoe and Chiba, 1978). Fills `path` with its cosines, backwards."""
    n, m = cosines.shape
    costs = np.full((n + 1, m + 1), np.inf)
    costs[0, 0] = 0
    for i in range(n):
        for j in range(m):
            cost = 1 - cosines[i, j]
            costs[i + 1, j + 1] = cost + min(costs[i, j], costs[i, j + 1], costs[i + 1, j])
    steps = 0
    while n and m:
        path[steps], steps = cosines[n - 1, m - 1], steps + 1
        both, up, left = costs[n - 1, m - 1], costs[n - 1, m], costs[n, m - 1]
        n, m = n - int(left >= min(both, up)), m - int(both <= min(up, left) or left < up)
    return steps
