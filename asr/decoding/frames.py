"""Everything that is known of each frame of a clip or a stream, before any word is chosen."""

from typing import NamedTuple, Self

import numpy as np

from asr.features import Features
from asr.jit import kernel
from asr.util.arrays import Array, Packed, runs

AHEAD_SECONDS = 0.2  # a stream's front end has heard so far past each frame that it gives out
_SILENT = -400.0  # decibels


class Frames(NamedTuple):
    features: Features
    table: Array  # (frames, states) log likelihoods
    levels: Array  # (frames, 3) as `levels_of` gives them

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """As one clip."""
        features, *rest = zip(*parts, strict=True)
        return cls(Features.join(features).as_one_clip(), *map(np.concatenate, rest))

    @property
    def bounds(self) -> Array:
        return self.features.vectors.bounds

    def cut(self, starts: Array, ends: Array) -> Frames:
        """Each stretch of rows, as a clip."""
        rows = runs(starts, ends - starts)
        return Frames(self.features.cut(starts, ends), self.table[rows], self.levels[rows])


@kernel
def levels_of(decibels: Array, bounds: Array, ahead: int) -> Array:
    """(frames, 3) each frame's decibels, and the most in each half of the `ahead` frames after."""
    levels = np.full((len(decibels), 3), _SILENT, np.float32)
    for clip in range(len(bounds) - 1):
        for t in range(bounds[clip], bounds[clip + 1]):
            levels[t, 0] = decibels[t]
            for later in range(t + 1, min(t + 1 + ahead, bounds[clip + 1])):
                half = 1 if 2 * (later - t) <= ahead else 2
                levels[t, half] = max(levels[t, half], decibels[later])
    return levels


def decibels_under(features: Features, decibels: Packed) -> Array:
    """(frames,) from those of the clips' spectra. A frame of padding repeats its neighbour's."""
    lengths, starts, ends = features.vectors.lengths, decibels.bounds[:-1], decibels.bounds[1:]
    if len(decibels.rows) == 0:
        return np.full(lengths.sum(), _SILENT, np.float32)
    rows = np.maximum(runs(starts + features.shifts, lengths), starts.repeat(lengths))
    return decibels.rows[np.minimum(rows, (ends - 1).repeat(lengths))]
