"""All states share one set of Gaussians a stream, and differ only in their weights."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from asr.arrays import Array, Generator
from asr.hmm.emissions.gaussians import Gaussians
from asr.hmm.emissions.mixtures import GaussianMixtures
from asr.hmm.emissions.streams import StreamWeights, split_streams
from asr.hmm.probability import draw, log
from asr.vq.codebook import as_vectors


class Semicontinuous(StreamWeights):
    """`weights` is (states, codewords), or (streams, states, codewords).

    `codebooks` has one set of Gaussians a stream; they share out a frame's columns in order.
    Baum-Welch re-estimates the weights, and leaves the Gaussians as they are.
    """

    def __init__(self, weights: ArrayLike, codebooks: Sequence[Gaussians]) -> None:
        self.codebooks = tuple(codebooks)
        super().__init__(weights)
        streams, _, size = self.weights.shape
        if [len(codebook) for codebook in codebooks] != [size] * streams:
            raise ValueError(f"the weights need {streams} set(s) of {size} Gaussians")
        self._precision = self.codebooks[0].means.dtype

    @classmethod
    def from_frames(
        cls,
        frames: ArrayLike,
        n_states: int,
        size: int,
        *,
        widths: Sequence[int] | None = None,
        floor: float = 0.01,
        iterations: int = 5,
    ) -> Self:
        """Design each stream's codebook by LBG and refine it by EM. All states start alike.

        `widths` is the number of columns in each stream; `floor` is a fraction of the variance.
        """
        frames = as_vectors(frames)
        mixtures = []
        for part in split_streams(frames, widths or [frames.shape[1]]):
            mixture = GaussianMixtures.from_frames([part], size, floor=floor)
            moments, everywhere = mixture.encode(part), np.ones((len(part), 1))
            for _ in range(iterations):
                mixture = mixture.update(mixture.accumulate(moments, everywhere))
            mixtures.append(mixture)
        weights = [np.tile(mixture.weights, (n_states, 1)) for mixture in mixtures]
        return cls(weights, [mixture.gaussians for mixture in mixtures])

    def encode(self, observations: ArrayLike) -> Array:
        """(streams, frames, codewords) log densities."""
        parts = split_streams(observations, [book.dimensions for book in self.codebooks])
        logs = np.empty((len(parts), len(parts[0]), len(self.codebooks[0])), self._precision)
        for book, part, out in zip(self.codebooks, parts, logs, strict=True):
            np.matmul(book.moments(part), book.coefficients.T, out=out)
        return logs.transpose(1, 0, 2)

    def score(self, encoded: Array) -> Array:
        scores = np.zeros((len(encoded), self.n_states), self._precision)
        for stream, weights in enumerate(self._by_codeword):
            peaks, _, mixed, faint = self._mix(encoded[:, stream], weights)
            logs = np.log(mixed) + peaks
            if faint.any():
                t, state = faint.nonzero()
                logs[faint] = np.logaddexp.reduce(encoded[t, stream] + log(weights.T[state]), 1)
            scores += logs
        return scores

    def accumulate(self, encoded: Array, occupancy: Array) -> Array:
        counts = []
        for stream, weights in enumerate(self._by_codeword):
            _, densities, mixed, faint = self._mix(encoded[:, stream], weights)
            shares = np.where(faint | (occupancy < 1e-15), 0, occupancy / mixed)
            counts.append((shares.T.astype(self._precision) @ densities) * weights.T)
            if faint.any():
                t, state = faint.nonzero()
                logs = encoded[t, stream] + log(weights.T[state])
                exact = np.exp(logs - np.logaddexp.reduce(logs, 1, keepdims=True))
                np.add.at(counts[-1], state, exact * occupancy[faint][:, None])
        return np.hstack(counts)

    def sample(self, states: Array, rng: Generator) -> Array:
        streams = zip(self.codebooks, self.weights, strict=True)
        return np.hstack([book.sample(draw(own, states, rng), rng) for book, own in streams])

    def _mix(self, logs: Array, weights: Array) -> tuple[Array, Array, Array, Array]:
        """Peak log density, densities relative to it, and their (frames, states) weighted sums.

        The last result marks sums too faint to trust, which the caller redoes in logs.
        """
        smallest = np.sqrt(np.finfo(self._precision).tiny)
        peaks = logs.max(axis=1, keepdims=True)
        densities = logs - peaks
        # Clipped where it cannot count, because denormal numbers are slow.
        np.exp(np.maximum(densities, np.log(smallest) - 20, out=densities), out=densities)
        mixed = densities @ weights.astype(self._precision, copy=False)
        faint = mixed < smallest
        return peaks, densities, np.maximum(mixed, smallest), faint
