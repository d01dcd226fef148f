"""Each state has its own mixture of Gaussians."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from asr.hmm.emissions.base import Emissions
from asr.hmm.emissions.best_components import BestComponents
from asr.hmm.emissions.gaussians import MIN_VARIANCE, Gaussians, variance_floor
from asr.hmm.inference import Table
from asr.hmm.probability import as_distributions, draw, exp_in_place, floored, log
from asr.jit import columns, kernel, select
from asr.jit.matmul import laid_out, matmul
from asr.util.arrays import Array, Generator, bounds_of, runs
from asr.vq import lbg
from asr.vq.codebook import as_vectors

# Frames at once: few enough for the cache, and no power of two, whose rows would collide in it.
_BLOCK = 544
_SPLIT_OFFSET = 0.2  # standard deviations that each half of a split component moves


class _Mixed(NamedTuple):
    """A block of frames. They run along the last axis, so that every loop is a long one."""

    moments: Array  # (moments, frames)
    parts: Array  # (components, frames) weighted densities, relative to their state's best
    totals: Array  # (states, frames) their sums
    scores: Array  # (states, frames) log likelihoods


@dataclass
class _Frames:
    """Checked vectors. An E step keeps its scoring here, for accumulating."""

    vectors: Array
    mixed_by: GaussianMixtures | None = None
    blocks: Iterable[_Mixed] = ()


class GaussianMixtures(Emissions):
    """State `i` owns the next `sizes[i]` of the `gaussians`, and their linear `weights`.

    Statistics are (components, moments): see `Gaussians`.
    """

    def __init__(self, weights: ArrayLike, gaussians: Gaussians, sizes: ArrayLike) -> None:
        self.weights = np.asarray(weights, np.float64)
        self.gaussians = gaussians
        self.sizes = np.asarray(sizes, np.int64)
        n = len(gaussians)
        sizes_fit = self.sizes.ndim == 1 and ((self.sizes >= 1) & (self.sizes <= n)).all()
        if not (sizes_fit and self.sizes.sum() == n and self.weights.shape == (n,)):
            raise ValueError(f"weights and sizes must account for all {n} Gaussians")
        self._bounds = bounds_of(self.sizes)
        if not ((self.weights >= 0).all() and (abs(self._totals(self.weights) - 1) < 1e-4).all()):
            raise ValueError("each state's weights must be non-negative and sum to 1")

    @classmethod
    def from_arrays(
        cls,
        weights: ArrayLike,
        means: ArrayLike,
        covariances: ArrayLike,
        floor: ArrayLike = MIN_VARIANCE,
    ) -> Self:
        """From (states, m) weights, (states, m, d) means, and (states, m, d[, d]) covariances."""
        weights = as_distributions(weights, "weights", 2)
        means, covariances = np.asarray(means), np.asarray(covariances)
        if means.ndim != 3 or not weights.shape == means.shape[:2] == covariances.shape[:2]:
            raise ValueError(f"means and covariances must have shape {weights.shape} + (d, ...)")
        gaussians = Gaussians(np.concatenate(means), np.concatenate(covariances), floor)
        return cls(weights.ravel(), gaussians, [weights.shape[1]] * len(weights))

    @classmethod
    def from_frames(
        cls, frames: Sequence[ArrayLike], size: int, *, full: bool = False, floor: float = 0.01
    ) -> Self:
        """Grow `size` components by LBG on each state's (n, d) frames, which may be none.

        `floor` is a fraction of the variance of all the frames.
        """
        parts = [np.asarray(part) for part in frames]
        pooled = as_vectors(np.concatenate([part for part in parts if len(part)]))
        owned = [as_vectors(part) if len(part) else pooled for part in parts]
        books = [lbg(part, size) for part in owned]
        spread = variance_floor(pooled, 1.0)
        means = np.vstack([book.codewords for book in books])
        covariances = np.array([np.diag(spread) if full else spread] * len(means))
        gaussians = Gaussians(means, covariances, variance_floor(pooled, floor))
        statistics = np.zeros(gaussians.coefficients.shape)
        for state, (part, book) in enumerate(zip(owned, books, strict=True)):
            cells = state * size + book.quantize(part)
            for cell in np.unique(cells):
                statistics[cell] = gaussians.moments(part[cells == cell], cell).sum(0, np.float64)
        even = cls(np.full(len(means), 1 / size), gaussians, [size] * len(owned))
        return even.update(statistics)

    @property
    def n_states(self) -> int:
        return len(self.sizes)

    @property
    def statistics_shape(self) -> tuple[int, ...]:
        return self._coefficients.shape

    def means(self) -> Array:
        """(states, d) the mean of each state's whole mixture."""
        return np.add.reduceat(self.weights[:, None] * self.gaussians.means, self._bounds[:-1])

    def with_means(self, means: Array) -> Self:
        """The same mixtures around other (components, d) means."""
        gaussians = self.gaussians.replace(means, self.gaussians.covariances)
        return type(self)(self.weights, gaussians, self.sizes)

    def encode(self, observations: ArrayLike) -> _Frames:
        return _Frames(as_vectors(observations, self.gaussians.dimensions))

    def score(self, encoded: _Frames) -> Array:
        return np.hstack([block.scores for block in self._mixed(encoded)]).T

    def table(self, encoded: _Frames) -> Table:
        encoded.blocks, encoded.mixed_by = list(self._mixed(encoded)), self
        return super().table(encoded)

    def best_score(self, encoded: _Frames) -> Array:
        if best := self._best_components():
            return best.scores(encoded.vectors)
        return np.hstack([one.scores - np.log(one.totals) for one in self._mixed(encoded)]).T

    def accumulate(self, encoded: _Frames, occupancy: Array) -> Array:
        statistics, remote = np.zeros(self._coefficients.shape), self.gaussians.remote
        for number, (moments, parts, totals, _) in enumerate(self._mixed(encoded)):
            frames, shares = slice(number * _BLOCK, (number + 1) * _BLOCK), np.empty_like(parts)
            visits = np.array(occupancy[frames].T, parts.dtype, order="C")
            _share_out(visits, parts, totals, self._bounds, np.finfo(parts.dtype).eps, shares)
            sums = shares @ moments.T
            for at in remote:
                sums[at] = shares[at] @ self.gaussians.moments(encoded.vectors[frames], at)
            statistics += sums
        return statistics

    def update(self, statistics: Array, prior_count: float = 0.0) -> Self:
        counts = statistics[:, 0] + prior_count * self.weights * self.sizes.repeat(self.sizes)
        totals = self._totals(counts)
        weights = np.divide(counts, totals, out=self.weights.copy(), where=totals > 1e-200)
        if prior_count:
            statistics = statistics + prior_count * self.gaussians.expected_moments()
        return type(self)(weights, self.gaussians.update(statistics), self.sizes)

    def split(self, sizes: ArrayLike) -> Self:
        """One LBG round: split each state's heaviest components, to at most `sizes` of them."""
        extra = np.clip(np.asarray(sizes) - self.sizes, 0, self.sizes)
        owners = np.arange(self.n_states).repeat(self.sizes)
        heaviest = np.lexsort((-self.weights, owners))[runs(self._bounds[:-1], extra)]
        copies = np.ones(len(self.weights), np.int64)
        copies[heaviest] = 2
        source = np.arange(len(copies)).repeat(copies)
        side = (2 * runs(np.zeros_like(copies), copies) - 1) * (copies[source] - 1)
        means, covariances = self.gaussians.means[source], self.gaussians.covariances[source]
        variances = covariances.diagonal(0, 1, 2) if self.gaussians.full else covariances
        means = means + _SPLIT_OFFSET * side[:, None] * np.sqrt(variances)
        gaussians = self.gaussians.replace(means, covariances)
        return type(self)((self.weights / copies)[source], gaussians, self.sizes + extra)

    def sample(self, states: Array, rng: Generator) -> Array:
        components = draw(self._padded_weights(), states, rng)
        return self.gaussians.sample(self._bounds[states] + components, rng)

    def floored(self, floor: float) -> Self:
        weights = floored(self._padded_weights(), floor, self._present)[self._present]
        return type(self)(weights, self.gaussians, self.sizes)

    def rows(self, states: Array) -> Array:
        return runs(self._bounds[states], self.sizes[states])

    def take(self, states: Array) -> Self:
        rows = self.rows(states)
        return type(self)(self.weights[rows], self.gaussians.take(rows), self.sizes[states])

    def joined(self, others: Sequence[Self]) -> Self:
        parts = (self, *others)
        gaussians = self.gaussians.replace(
            np.concatenate([part.gaussians.means for part in parts]),
            np.concatenate([part.gaussians.covariances for part in parts]),
        )
        weights = np.concatenate([part.weights for part in parts])
        return type(self)(weights, gaussians, np.concatenate([part.sizes for part in parts]))

    def _totals(self, values: Array) -> Array:
        """For each component, the sum of `values` over its state."""
        return np.add.reduceat(values, self._bounds[:-1]).repeat(self.sizes)

    @cached_property
    def _present(self) -> Array:
        return np.arange(self.sizes.max()) < self.sizes[:, None]

    def _padded_weights(self) -> Array:
        padded = np.zeros(self._present.shape)
        padded[self._present] = self.weights
        return padded

    @cached_property
    def _coefficients(self) -> Array:
        coefficients = self.gaussians.coefficients.copy()
        # Finite, because BLAS pads with zeros, and zero times infinity is NaN.
        coefficients[:, 0] += np.maximum(log(self.weights), -1e30)
        return coefficients

    @laid_out
    def _best_components(self) -> BestComponents | None:
        gaussians = self.gaussians
        if gaussians.full or gaussians.means.dtype != np.float32 or len(gaussians.remote):
            return None
        return BestComponents.of(self._coefficients, gaussians.origin, self.sizes)

    def _mixed(self, encoded: _Frames) -> Iterable[_Mixed]:
        if encoded.mixed_by is self:
            return encoded.blocks
        starts = range(0, len(encoded.vectors), _BLOCK)
        return (self._mix(encoded.vectors[at : at + _BLOCK]) for at in starts)

    def _mix(self, vectors: Array) -> _Mixed:
        moments = self.gaussians.moments(vectors).T
        parts = matmul(self._coefficients, moments)
        for at in self.gaussians.remote:
            parts[at] = self.gaussians.moments(vectors, at) @ self._coefficients[at]
        scores, totals = np.empty((2, self.n_states, len(vectors)), parts.dtype)
        _below_peaks(parts, self._bounds, 2 * np.log(np.finfo(parts.dtype).eps) - 1, scores)
        _sums(exp_in_place(parts), self._bounds, totals)
        scores += np.log(totals)
        return _Mixed(moments, parts, totals, scores)


@kernel
def _below_peaks(parts: Array, bounds: Array, least: float, peaks: Array) -> None:
    """Fills each state's largest, and subtracts it. `least` keeps slow denormal numbers away."""
    for state in range(len(peaks)):
        peak = peaks[state]
        for t in columns(len(peak)):
            peak[t] = parts[bounds[state], t]
        for row in range(bounds[state] + 1, bounds[state + 1]):
            for t in columns(len(peak)):
                peak[t] = select(parts[row, t] > peak[t], parts[row, t], peak[t])
        for row in range(bounds[state], bounds[state + 1]):
            for t in columns(len(peak)):
                below = parts[row, t] - peak[t]
                parts[row, t] = select(below > least, below, least)


@kernel
def _sums(parts: Array, bounds: Array, totals: Array) -> None:
    totals[:] = 0
    for state in range(len(totals)):
        for row in range(bounds[state], bounds[state + 1]):
            for t in columns(totals.shape[1]):
                totals[state, t] += parts[row, t]


@kernel
def _share_out(
    visits: Array, parts: Array, totals: Array, bounds: Array, negligible: float, shares: Array
) -> None:
    """Divides each state's visits among its components.

    What is negligible becomes exactly zero, or a far outlier's square would still count.
    """
    nothing, faint = negligible - negligible, negligible * negligible
    for state in range(len(visits)):
        each = visits[state]
        for t in columns(len(each)):
            each[t] = select(each[t] < negligible, nothing, each[t]) / totals[state, t]
        for row in range(bounds[state], bounds[state + 1]):
            for t in columns(len(each)):
                shares[row, t] = select(parts[row, t] < faint, nothing, parts[row, t]) * each[t]
