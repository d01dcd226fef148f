"""Sequences of different lengths, packed end to end so that one call handles them all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
if TYPE_CHECKING:
    from numpy.random import Generator as Generator
else:
    Generator = "numpy.random.Generator"  # only named, since recognition need not import it


def bounds_of(lengths: ArrayLike) -> Array:
    """(n + 1,) edges of n runs of the given lengths."""
    lengths = np.asarray(lengths, np.int64)
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=bounds[1:])
    return bounds


def runs(starts: Array, lengths: Array) -> Array:
    """The indices `start, start + 1, ...` of each run, joined."""
    if len(lengths) == 1:
        return np.arange(starts[0], starts[0] + lengths[0])
    bounds = bounds_of(lengths)
    return np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])


@dataclass(frozen=True, eq=False)
class Packed:
    """Sequence `i` is `rows[bounds[i]:bounds[i + 1]]`."""

    rows: Array
    bounds: Array

    @classmethod
    def of(cls, sequences: Sequence[Array]) -> Self:
        rows = (
            np.concatenate(sequences) if len(sequences) != 1 else np.ascontiguousarray(*sequences)
        )
        return cls(rows, np.array([0, *accumulate(map(len, sequences))], np.int64))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.rows for part in parts]), bounds_of(lengths))

    @property
    def lengths(self) -> Array:
        return self.bounds[1:] - self.bounds[:-1]

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> Array:
        index = range(len(self))[index]
        return self.rows[self.bounds[index] : self.bounds[index + 1]]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def take(self, indices: Array) -> Packed:
        """A copy of the chosen sequences."""
        return self.cut(self.bounds[:-1][indices], self.bounds[1:][indices])

    def cut(self, starts: Array, ends: Array) -> Packed:
        """A copy of each stretch of rows, as a sequence."""
        lengths = ends - starts
        return Packed(self.rows.take(runs(starts, lengths), axis=0), bounds_of(lengths))

    def part(self, sequences: slice) -> Packed:
        """A view of consecutive sequences."""
        bounds = self.bounds[sequences.start : sequences.stop + 1]
        return Packed(self.rows[bounds[0] : bounds[-1]], bounds - bounds[0])

    def slices(self, rows: int) -> Iterator[slice]:
        """Runs of whole sequences, about `rows` rows at a time."""
        first = 0
        while first < len(self):
            last = min(int(self.bounds.searchsorted(self.bounds[first] + rows)), len(self))
            yield slice(first, last)
            first = last

    def batches(self, rows: int) -> Iterator[Packed]:
        """Views of those runs."""
        return map(self.part, self.slices(rows))


@dataclass(frozen=True, eq=False)
class Indexed:
    """Sequences of rows that stay where they are, so that cutting up a large corpus copies none."""

    rows: Array
    index: Packed  # of row numbers

    @property
    def lengths(self) -> Array:
        return self.index.lengths

    def __getitem__(self, number: int) -> Array:
        return self.rows.take(self.index[number], axis=0)

    def take(self, indices: Array) -> Packed:
        """A copy of the chosen sequences."""
        return self._gathered(self.index.take(indices))

    def batches(self, rows: int) -> Iterator[Packed]:
        """Copies of all, about `rows` rows at a time."""
        return map(self._gathered, self.index.batches(rows))

    def parts(self, owners: Array, spans: Array) -> Indexed:
        """The (n, 2) first to after-last rows within (n,) of the sequences."""
        return Indexed(self.rows, self.index.cut(*(self.index.bounds[owners] + spans.T)))

    def _gathered(self, index: Packed) -> Packed:
        return Packed(self.rows.take(index.rows, axis=0), index.bounds)
