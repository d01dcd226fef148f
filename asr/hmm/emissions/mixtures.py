"""Each state has its own mixture of Gaussians."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from asr.arrays import Array, Generator, bounds_of, runs
from asr.hmm.emissions.base import Emissions
from asr.hmm.emissions.gaussians import MIN_VARIANCE, Gaussians, variance_floor
from asr.hmm.probability import as_distributions, draw, exp_in_place, floored, log
from asr.matmul import matmul
from asr.vq import lbg
from asr.vq.codebook import as_vectors

_BLOCK_CELLS = 1 << 18  # component scores at once: few enough for the cache, and few NumPy calls
_SPLIT_OFFSET = 0.2  # standard deviations that each half of a split component moves


class _Group(NamedTuple):
    """States with equally many components."""

    states: Array
    rows: Array  # (size * states,) their components
    coefficients: Array  # (size * states, moments)
    remote: list[int]  # places in `rows` of the Gaussians that have their own centre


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

    def encode(self, observations: ArrayLike) -> Array:
        """Each frame's moments, and then the frame itself if any Gaussian has its own centre."""
        moments = self.gaussians.moments(observations)
        if len(self.gaussians.remote):
            return np.column_stack([moments, as_vectors(observations)])
        return moments

    def score(self, encoded: Array) -> Array:
        return self._score(encoded, best_only=False)

    def best_score(self, encoded: Array) -> Array:
        return self._score(encoded, best_only=True)

    def accumulate(self, encoded: Array, occupancy: Array) -> Array:
        statistics = np.zeros(self._coefficients.shape)
        negligible = np.finfo(encoded.dtype).eps
        for block in self._blocks(len(encoded)):
            for group in self._groups:
                visits = occupancy[block].T[group.states].astype(encoded.dtype, copy=False)
                visits[visits < negligible] = 0  # denormal numbers are slow
                frames, used = encoded[block], visits.any(axis=0)
                if not used.all():
                    frames, visits = frames[used], visits[:, used]
                if len(frames) == 0:
                    continue
                if len(group.rows) > len(group.states):
                    parts, peak = self._components(group, frames)
                    parts -= peak
                    exp_in_place(parts)
                    # Exactly zero, or a far outlier's square would still count.
                    parts[parts < negligible**2] = 0
                    parts *= visits / parts.sum(axis=0)
                    visits = parts.reshape(len(group.rows), -1)
                sums = visits @ self._moments(frames)
                for at in group.remote:
                    sums[at] = visits[at] @ self._moments(frames, group.rows[at])
                statistics[group.rows] += sums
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

    @cached_property
    def _groups(self) -> list[_Group]:
        groups = []
        for size in sorted(set(self.sizes.tolist())):
            states = np.flatnonzero(self.sizes == size)
            rows = (self._bounds[states] + np.arange(size)[:, None]).ravel()
            remote = np.flatnonzero(np.isin(rows, self.gaussians.remote)).tolist()
            groups.append(_Group(states, rows, self._coefficients[rows], remote))
        return groups

    def _blocks(self, frames: int) -> Iterator[slice]:
        step = max(_BLOCK_CELLS // len(self.weights), 256)
        return (slice(at, at + step) for at in range(0, frames, step))

    def _score(self, encoded: Array, best_only: bool) -> Array:
        scores = np.empty((self.n_states, len(encoded)), encoded.dtype)
        for block in self._blocks(len(encoded)):
            for group in self._groups:
                parts, peak = self._components(group, encoded[block])
                if len(parts) > 1 and not best_only:
                    parts -= peak
                    peak += np.log(exp_in_place(parts).sum(axis=0))
                scores[group.states, block] = peak
        return scores.T

    def _components(self, group: _Group, encoded: Array) -> tuple[Array, Array]:
        """(size, states, frames) weighted log densities, and the (states, frames) largest.

        Frames run along the last axis, so that each reduction is over long contiguous rows.
        """
        parts = matmul(group.coefficients, self._moments(encoded).T)
        for at in group.remote:
            parts[at] = self._moments(encoded, group.rows[at]) @ group.coefficients[at]
        parts = parts.reshape(-1, len(group.states), len(encoded))
        return parts, parts[0] if len(parts) == 1 else parts.max(axis=0)

    def _moments(self, encoded: Array, of: int | None = None) -> Array:
        count = self._coefficients.shape[1]
        return encoded[:, :count] if of is None else self.gaussians.moments(encoded[:, count:], of)
