"""All states share one set of Gaussians a stream, and differ only in their weights."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from asr.arrays import Array, Generator
from asr.hmm.emissions.gaussians import Gaussians
from asr.hmm.emissions.mixtures import GaussianMixtures
from asr.hmm.emissions.streams import StreamWeights, split_streams
from asr.hmm.probability import draw, log
from asr.matmul import matmul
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
        self._faint = np.sqrt(np.finfo(self._precision).tiny)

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
        """(frames, streams, 2, codewords) log densities, and densities relative to their peak."""
        parts = split_streams(observations, [book.dimensions for book in self.codebooks])
        encoded = np.empty((len(parts), 2, len(parts[0]), self.weights.shape[2]), self._precision)
        for book, part, (logs, densities) in zip(self.codebooks, parts, encoded, strict=True):
            logs[:] = book.log_densities(part)
            np.subtract(logs, logs.max(axis=1, keepdims=True), out=densities)
            # Clipped where it cannot count, because denormal numbers are slow.
            np.exp(np.maximum(densities, np.log(self._faint) - 20, out=densities), out=densities)
        return encoded.transpose(2, 0, 1, 3)

    def score(self, encoded: Array) -> Array:
        scores = np.zeros((len(encoded), self.n_states), self._precision)
        for (logs, densities), weights in self._streams(encoded):
            mixed, faint = self._mix(densities, weights)
            own = np.log(mixed) + logs.max(axis=1, keepdims=True)
            if faint.any():
                t, state = faint.nonzero()
                own[faint] = np.logaddexp.reduce(logs[t] + log(weights.T[state]), 1)
            scores += own
        return scores

    def accumulate(self, encoded: Array, occupancy: Array) -> Array:
        counts = []
        for (logs, densities), weights in self._streams(encoded):
            mixed, faint = self._mix(densities, weights)
            shares = np.where(faint | (occupancy < 1e-15), 0, occupancy / mixed)
            counts.append(
                matmul(shares.T.astype(self._precision, order="C"), densities) * weights.T
            )
            if faint.any():
                t, state = faint.nonzero()
                joint = logs[t] + log(weights.T[state])
                exact = np.exp(joint - np.logaddexp.reduce(joint, 1, keepdims=True))
                np.add.at(counts[-1], state, exact * occupancy[faint][:, None])
        return np.hstack(counts)

    def sample(self, states: Array, rng: Generator) -> Array:
        streams = zip(self.codebooks, self.weights, strict=True)
        return np.hstack([book.sample(draw(own, states, rng), rng) for book, own in streams])

    def _streams(self, encoded: Array) -> Iterator[tuple[Array, Array]]:
        return zip(encoded.transpose(1, 2, 0, 3), self._by_codeword, strict=True)

    def _mix(self, densities: Array, weights: Array) -> tuple[Array, Array]:
        """(frames, states) weighted sums, and which are too faint to trust: redo those in logs."""
        mixed = matmul(densities, weights.astype(self._precision, copy=False))
        return np.maximum(mixed, self._faint), mixed < self._faint
