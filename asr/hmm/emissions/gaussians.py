"""A set of Gaussians, scored all at once.

A log density is linear in the moments `[1, x, x * x]` of a frame. So scoring is one matrix
product, and the statistics are weighted sums of the same moments. Both subtract large numbers for
a Gaussian that lies very many deviations from the origin, so such a one is centred on itself.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from asr.jit import kernel, lanes
from asr.jit.matmul import matmul
from asr.util.arrays import Array, Generator
from asr.vq.codebook import as_vectors

MIN_VARIANCE = 1e-6
_TRANSPOSED_FRAMES = 64  # at once, so that they stay in the nearest cache
_MIN_COUNT = 1e-6  # frames; a Gaussian that got less keeps its parameters
# Squared deviations from the origin past which a log density would lose digits that matter.
_REMOTE = {"float32": 1e5, "float64": 1e8}


def variance_floor(vectors: Array, fraction: float) -> Array:
    """(dimensions,) a fraction of the data's variance; positive even for a constant feature."""
    variances = vectors.var(axis=0, dtype=np.float64)
    return np.where(variances > 0, fraction * variances, MIN_VARIANCE)


class Gaussians:
    """`means` is (n, d). `covariances` is (n, d) variances or (n, d, d) full matrices.

    Re-estimation keeps variances at or above `floor`, a number or (d,). Moments are taken about
    `origin`, which saves precision. With float32 means, scoring is in float32.
    """

    def __init__(
        self,
        means: ArrayLike,
        covariances: ArrayLike,
        floor: ArrayLike = MIN_VARIANCE,
        origin: Array | None = None,
    ) -> None:
        self.means = as_vectors(means)
        n, d = self.means.shape
        self.covariances = np.asarray(covariances, self.means.dtype)
        self.floor = np.broadcast_to(np.asarray(floor, np.float64), d)
        self.origin = self.means.mean(axis=0) if origin is None else origin
        if self.covariances.shape not in ((n, d), (n, d, d)):
            raise ValueError(f"covariances must have shape {(n, d)} or {(n, d, d)}")
        if not np.isfinite(self.covariances).all():
            raise ValueError("the covariances hold NaN or infinity")
        spread = np.linalg.eigvalsh(self.covariances) if self.full else self.covariances
        if not ((spread > 0).all() and (self.floor > 0).all()):
            raise ValueError("covariances must be positive definite, and their floor positive")

    def __len__(self) -> int:
        return len(self.means)

    @property
    def dimensions(self) -> int:
        return int(self.means.shape[1])

    @property
    def full(self) -> bool:
        return self.covariances.ndim == 3

    def replace(self, means: Array, covariances: Array) -> Gaussians:
        """Other Gaussians with the same floor, origin and precision."""
        return Gaussians(means.astype(self.means.dtype), covariances, self.floor, self.origin)

    def take(self, indices: Array) -> Gaussians:
        return self.replace(self.means[indices], self.covariances[indices])

    @cached_property
    def remote(self) -> Array:
        """Indices of the Gaussians that are too far from the origin to share it."""
        variances = np.linalg.eigvalsh(self.covariances)[:, :1] if self.full else self.covariances
        offsets = self.means - self.origin
        distances = np.einsum("ni,ni->n", offsets / variances, offsets, dtype=np.float64)
        return np.flatnonzero(distances > _REMOTE[self.means.dtype.name])

    @cached_property
    def centres(self) -> Array:
        """(n, d) the point about which each Gaussian's moments are taken."""
        centres = np.tile(self.origin, (len(self), 1))
        centres[self.remote] = self.means[self.remote]
        return centres

    def moments(self, vectors: ArrayLike, of: int | None = None) -> Array:
        """(frames, 1 + d + d) or, if full, (frames, 1 + d + d * d).

        They are about the origin, or about the centre of the Gaussian `of`.
        """
        vectors, d = as_vectors(vectors, self.dimensions), self.dimensions
        centre = self.origin if of is None else self.centres[of]
        # Filled with frames along the rows, since NumPy is slow over many short ones.
        moments = np.empty((self.coefficients.shape[1], len(vectors)), self.means.dtype)
        _powers(np.ascontiguousarray(vectors), centre, moments)
        if self.full:
            moments[d + 1 :] = self._squares(moments[1 : d + 1].T).T
        return moments.T

    def log_densities(self, vectors: ArrayLike) -> Array:
        """(frames, n) for (frames, d) vectors."""
        logs = matmul(self.moments(vectors), self._by_moment)
        for i in self.remote:
            logs[:, i] = self.moments(vectors, i) @ self.coefficients[i]
        return logs

    @cached_property
    def coefficients(self) -> Array:
        """(n, moments) whose product with a Gaussian's moments is its log density."""
        d, centred = self.dimensions, self._centred()
        if self.full:
            precisions = np.linalg.inv(self.covariances.astype(np.float64))
            linear = np.einsum("nij,nj->ni", precisions, centred)
            log_volume = np.linalg.slogdet(self.covariances.astype(np.float64))[1]
        else:
            precisions, linear = 1 / self.covariances, centred / self.covariances
            log_volume = np.log(self.covariances).sum(axis=1, dtype=np.float64)
        distances = np.einsum("ni,ni->n", linear, centred, dtype=np.float64)
        coefficients = np.empty((len(self), 1 + d + precisions[0].size), self.means.dtype)
        coefficients[:, 0] = -0.5 * (d * np.log(2 * np.pi) + log_volume + distances)
        coefficients[:, 1 : d + 1] = linear
        np.multiply(precisions.reshape(len(self), -1), -0.5, out=coefficients[:, d + 1 :])
        return coefficients

    def _centred(self) -> Array:
        return self.means - (self.centres if len(self.remote) else self.origin)

    @cached_property
    def _by_moment(self) -> Array:
        return np.ascontiguousarray(self.coefficients.T)

    def expected_moments(self) -> Array:
        """(n, moments) the statistics that one frame drawn from each Gaussian gives on average."""
        centred = self.means.astype(np.float64) - self.centres
        second = self._squares(centred) + self.covariances.reshape(len(self), -1)
        return np.column_stack([np.ones(len(self)), centred, second])

    def update(self, statistics: Array) -> Gaussians:
        """Maximum likelihood, subject to the floor, from (n, moments) summed moments."""
        d = self.dimensions
        seen = statistics[:, 0] > _MIN_COUNT
        average = statistics[seen] / statistics[seen, :1]
        centred = average[:, 1 : d + 1]
        spread = average[:, d + 1 :] - self._squares(centred)
        means, covariances = self.means.copy(), self.covariances.copy()
        means[seen] = centred + self.centres[seen]
        if self.full:
            # In units of the floor, no direction may have a variance under 1.
            unit = np.sqrt(np.outer(self.floor, self.floor))
            values, axes = np.linalg.eigh(spread.reshape(-1, d, d) / unit)
            covariances[seen] = unit * ((axes * np.maximum(values, 1)[:, None]) @ axes.mT)
        else:
            covariances[seen] = np.maximum(spread, self.floor)
        return self.replace(means, covariances)

    def sample(self, indices: Array, rng: Generator) -> Array:
        """(frames, d) one draw from each of the indexed Gaussians."""
        noise = rng.standard_normal((len(indices), self.dimensions))
        if self.full:
            roots = np.linalg.cholesky(self.covariances)[indices]
            return self.means[indices] + np.einsum("tij,tj->ti", roots, noise)
        return self.means[indices] + np.sqrt(self.covariances)[indices] * noise

    def _squares(self, x: Array) -> Array:
        if self.full:
            return (x[:, :, None] * x[:, None, :]).reshape(len(x), self.dimensions**2)
        return x * x


@kernel
def _powers(vectors: Array, centre: Array, moments: Array) -> None:
    """Fills (1 + d + d, frames) with the zeroth, first and second powers about the centre."""
    d = len(centre)
    moments[0] = 1
    for first in range(0, len(vectors), _TRANSPOSED_FRAMES):
        part = vectors[first : first + _TRANSPOSED_FRAMES]
        for i in range(d):
            linear = moments[1 + i, first:]
            for t in lanes(len(part)):
                linear[t] = part[t, i] - centre[i]
    for i in range(d):
        for t in lanes(len(vectors)):
            moments[1 + d + i, t] = moments[1 + i, t] * moments[1 + i, t]
