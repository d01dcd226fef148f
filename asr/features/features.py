"""What a front end makes of some clips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from asr.util.arrays import Array, Packed, bounds_of, runs


@dataclass(frozen=True, eq=False)
class Features:
    """A front end may trim or pad a clip's ends."""

    vectors: Packed  # (frames, dimensions) float32
    strength: Array  # (frames,) float32 log size, in the front end's own units, such as its energy
    activity: Array  # (frames,) float32 from 0 in a pause to 1 in the foreground sound
    shifts: Array  # (clips,) add to a frame's number here to get its number in the spectra

    def __len__(self) -> int:
        return len(self.vectors)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        rest = zip(*((part.strength, part.activity, part.shifts) for part in parts), strict=True)
        return cls(Packed.join([part.vectors for part in parts]), *map(np.concatenate, rest))

    def gathered(self, rows: Array, lengths: Array, shifts: Array | None = None) -> Features:
        """The given rows, as clips of the given lengths."""
        vectors = Packed(self.vectors.rows.take(rows, axis=0), bounds_of(lengths))
        shifts = np.zeros(len(vectors), np.int64) if shifts is None else shifts
        return Features(vectors, self.strength[rows], self.activity[rows], shifts)

    def take(self, clips: Array) -> Features:
        """A copy of the chosen clips."""
        lengths = self.vectors.lengths[clips]
        return self.gathered(runs(self.vectors.bounds[clips], lengths), lengths, self.shifts[clips])

    def cut(self, starts: Array, ends: Array) -> Features:
        """Each stretch of rows, as a clip."""
        return self.gathered(runs(starts, ends - starts), ends - starts)

    def within(self, spans: Array) -> Features:
        """Each clip from its (clips, 2) first to after-last frame, numbered as in the spectra."""
        lengths = self.vectors.lengths
        starts = (spans[:, 0] - self.shifts).clip(0, lengths - 1)
        kept = (spans[:, 1] - self.shifts).clip(starts + 1, lengths) - starts
        if (kept == lengths).all():
            return self
        rows = runs(self.vectors.bounds[:-1] + starts, kept)
        return self.gathered(rows, kept, self.shifts + starts)

    def as_one_clip(self) -> Features:
        return Features(
            Packed.of([self.vectors.rows]), self.strength, self.activity, self.shifts[:1]
        )

    def batches(self, frames: int) -> Iterator[Features]:
        """Views of whole clips, about `frames` frames at a time."""
        bounds = self.vectors.bounds
        for clips in self.vectors.slices(frames):
            rows = slice(bounds[clips.start], bounds[clips.stop])
            yield Features(
                self.vectors.part(clips),
                self.strength[rows],
                self.activity[rows],
                self.shifts[clips],
            )
