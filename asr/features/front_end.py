"""What the rest of the program knows of a front end."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Protocol, Self

import numpy as np

from asr.arrays import Array, Packed, runs
from asr.features.spectrum import Analyzer
from asr.plugins import FRONT_ENDS, plugin
from asr.saved import Saved, Tree


@dataclass(frozen=True, eq=False)
class Features:
    """The frames of some clips. A front end may trim or pad a clip's ends."""

    vectors: Packed  # (frames, dimensions) float32
    energy: Array  # (frames,) float32 log level, in units of its spread within words
    shifts: Array  # (clips,) add to a frame's number here to get its number in the spectra

    def __len__(self) -> int:
        return len(self.vectors)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            Packed.join([part.vectors for part in parts]),
            np.concatenate([part.energy for part in parts]),
            np.concatenate([part.shifts for part in parts]),
        )

    def take(self, clips: Array) -> "Features":
        """A copy of the chosen clips."""
        energy = Packed(self.energy, self.vectors.bounds).take(clips).rows
        return Features(self.vectors.take(clips), energy, self.shifts[clips])

    def batches(self, frames: int) -> Iterator["Features"]:
        """Views of whole clips, about `frames` frames at a time."""
        bounds = self.vectors.bounds
        for clips in self.vectors.slices(frames):
            energy = self.energy[bounds[clips.start] : bounds[clips.stop]]
            yield Features(self.vectors.part(clips), energy, self.shifts[clips])


class FeatureStream(Protocol):
    """One frame comes out for each that goes in, after a delay. Chunking changes nothing."""

    def push(self, powers: Array, last: bool = False) -> Features:
        """Take (frames, bands) powers, and return the frames that are ready, as one clip.

        If these are the `last`, all the rest are ready.
        """


@dataclass(frozen=True, eq=False)
class FrontEnd(ABC):
    """Turns its analyzer's band powers into feature vectors. It never changes.

    A new one subclasses this, and gets a line in `asr.plugins.FRONT_ENDS`.
    """

    analyzer: Analyzer

    @classmethod
    @abstractmethod
    def at(cls, rate: int) -> Self:
        """A new front end for audio at `rate` Hz."""

    @classmethod
    @abstractmethod
    def load(cls, saved: Saved) -> Self:
        """From what `saved` gave."""

    @property
    @abstractmethod
    def widths(self) -> tuple[int, ...]:
        """The number of columns in each stream. The codebook families give each its codebook."""

    @abstractmethod
    def extract(self, spectra: Packed) -> Features:
        """From (frames, bands) linear powers of whole clips. Every clip gets at least one frame."""

    @property
    def dimensions(self) -> int:
        return sum(self.widths)

    def saved(self) -> Tree:
        """Every array and constant that decides a feature."""
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return own | {"analyzer": self.analyzer.saved()}

    def open_stream(self) -> FeatureStream:
        return SlidingStream(self)

    def fitted(self, speech: Array) -> Self:
        """The front end to train with, given (frames, dimensions) of its output within words."""
        return self

    def backwards(self, features: Features) -> Features:
        """The features of the same clips, played backwards."""
        bounds, lengths = features.vectors.bounds, features.vectors.lengths
        order = (bounds[1:] - 1).repeat(lengths) - runs(np.zeros_like(lengths), lengths)
        vectors = Packed(features.vectors.rows[order], bounds)
        return Features(vectors, features.energy[order], features.shifts)


class SlidingStream:
    """Streams any front end: each block of frames is cut from a clip of the sound around it."""

    _BLOCK_SECONDS, _BEFORE_SECONDS, _AFTER_SECONDS = 0.04, 0.8, 0.2

    def __init__(self, front_end: FrontEnd) -> None:
        analyzer = front_end.analyzer
        self._front_end = front_end
        self._block = max(analyzer.frames_in(self._BLOCK_SECONDS), 1)
        self._before = analyzer.frames_in(self._BEFORE_SECONDS)
        self._after = analyzer.frames_in(self._AFTER_SECONDS)
        self._powers = np.empty((0, analyzer.bands), np.float32)
        self._done = 0  # rows of `_powers` that have come out

    def push(self, powers: Array, last: bool = False) -> Features:
        held = self._powers = np.concatenate([self._powers, powers])
        ready = len(held) if last else len(held) - self._after - self._block + 1
        blocks = range(self._done, ready, self._block)
        vectors = np.empty((0, self._front_end.dimensions), np.float32)
        energy = np.empty(0, np.float32)
        if blocks:
            starts = np.maximum(np.array(blocks) - self._before, 0)
            ends = np.array(blocks) + self._block + self._after
            found = self._front_end.extract(
                Packed.of([held[a:b] for a, b in zip(starts, ends, strict=True)])
            )
            frames = np.arange(self._done, min(blocks[-1] + self._block, len(held)))
            clip = (frames - self._done) // self._block
            # A frame that was trimmed away is silent, like the edge of what is left.
            within = (frames - (starts + found.shifts)[clip]).clip(
                0, found.vectors.lengths[clip] - 1
            )
            rows = found.vectors.bounds[clip] + within
            vectors, energy = found.vectors.rows[rows], found.energy[rows]
        drop = max(self._done + len(vectors) - self._before, 0)
        self._powers, self._done = held[drop:], self._done + len(vectors) - drop
        return Features(Packed.of([vectors]), energy, np.zeros(1, np.int64))


def front_end_named(name: str) -> type[FrontEnd]:
    return plugin(FRONT_ENDS, name)
