"""What the rest of the program knows of a front end."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from asr.features.features import Features
from asr.features.sliding import SlidingStream
from asr.features.spectrum import Analyzer
from asr.util.arrays import Array, Generator, Packed, bounds_of
from asr.util.saved import Saved, Tree

PARTS = 3  # of a vector, in which the verifier compares it with others
Options = Mapping[str, Any]  # by name; None for a size that the user has not chosen


class FeatureStream(Protocol):
    """One frame comes out for each that goes in, after a delay. Chunking changes nothing."""

    delay: int  # at least so many frames have gone in after each that has come out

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

    # The fields of `Settings` that `configured` reads.
    options: ClassVar[tuple[str, ...]] = ()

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

    @cached_property
    def dimensions(self) -> int:
        return sum(self.widths)

    @cached_property
    def parts(self) -> Array:
        """(PARTS, 2) each one's first and after-last column. By default they are the streams."""
        bounds = bounds_of([*self.widths, *[0] * PARTS][:PARTS])
        return np.column_stack([bounds[:-1], bounds[1:]])

    def saved(self) -> Tree:
        """Every array and constant that decides a feature."""
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return own | {"analyzer": self.analyzer.saved()}

    def configured(self, options: Options) -> Self:
        """A new front end, with the user's choices."""
        return self

    def remembering(self, spectra: Iterable[Packed], jobs: int | None) -> Self:
        """The same, but quicker on these clips, if their work is worth keeping."""
        return self

    def open_stream(self) -> FeatureStream:
        return SlidingStream(self.analyzer, self.extract)

    def fitted(self, speech: Array, corpus_scale: float = 0.0) -> Self:
        """The front end to train with, given (frames, dimensions) of its output within words.

        `corpus_scale` goes from 0 for a few takes of each word to 1 for hundreds.
        """
        return self

    def background(self, count: int, rng: Generator) -> Array:
        """(count, dimensions) frames of general speech and sound; none if it knows of none."""
        return np.empty((0, self.dimensions), np.float32)

    def speech(self, vectors: Array) -> Array:
        """(frames,) float32 from 0 to 1: how much each is speech. Zeros if it cannot tell."""
        return np.zeros(len(vectors), np.float32)

    def familiarity(self, vectors: Array) -> Array:
        """(frames,) float32: the cosine to the nearest general sound. Zeros if it knows of none.

        Noise lowers this together with a word's own match, but a wrong sound does not.
        """
        return np.zeros(len(vectors), np.float32)
