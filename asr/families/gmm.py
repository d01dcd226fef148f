"""Each state has its own mixture of Gaussians, with diagonal covariances."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from asr.families.base import Family, Picture, Sizes
from asr.families.gaussian_sets import load_gaussians, saved_gaussians
from asr.features import FrontEnd
from asr.hmm import GaussianMixtures, Gaussians
from asr.hmm.emissions.gaussians import MIN_VARIANCE
from asr.util.arrays import Array, Packed, bounds_of
from asr.util.saved import Saved, Tree

_MOST_MIXTURES = 8
_MIXTURES_PER_ROOT_FRAME = 0.46
_LEAST_FRAMES = 3  # of real speech per Gaussian
_BACKGROUND_MIXTURES, _BACKGROUND_FLOOR = 24, 0.05
_VARIANCE_FLOOR = 0.4  # of the variance within an average state
_VARIANCE_PRIOR = 120.0  # frames' worth of the average variance, added to each Gaussian's own
_WEIGHT_FLOOR = 1e-3
_MMI_DAMPING, _MMI_PRIOR = 2.0, 30.0  # a mean's resistance: times its rival frames, plus frames
_MAP_PRIOR = 8.0  # frames, copies included, that the old parameters count for
_MLLR_PRIOR = 200.0  # frames that favour leaving the means where they are


class Gmm(Family[GaussianMixtures]):
    size_setting = "mixtures"

    def sizes(self, frames: Array, states: Array) -> Sizes:
        usual = (
            (_MIXTURES_PER_ROOT_FRAME * np.sqrt(frames / states)).round().clip(1, _MOST_MIXTURES)
        )
        return Sizes(usual, np.maximum(frames / states // _LEAST_FRAMES, usual))

    def parameters(self, size: Array, widths: tuple[int, ...]) -> Array:
        return size * (2 * sum(widths) + 1)

    def background(
        self, speech: Array, noise: Array, front_end: FrontEnd, size: int, jobs: int | None
    ) -> GaussianMixtures:
        mixture = GaussianMixtures.from_frames(
            [noise], _BACKGROUND_MIXTURES, floor=_BACKGROUND_FLOOR
        )
        return _with_floor(mixture, mixture.gaussians, self.least_variance or MIN_VARIANCE)

    def blank(self, like: GaussianMixtures, count: int) -> GaussianMixtures:
        means = np.tile(like.gaussians.origin, (count, 1))
        gaussians = like.gaussians.replace(means, np.ones(means.shape))
        return GaussianMixtures(np.ones(count), gaussians, np.ones(count, np.int64))

    def started(self, emissions: GaussianMixtures, statistics: Array) -> GaussianMixtures:
        """Raises the variance floor."""
        fitted = emissions.gaussians.update(statistics)
        floor = _VARIANCE_FLOOR * _average_variance(emissions, fitted, statistics[:, 0])
        return _with_floor(emissions, fitted, np.maximum(floor, fitted.floor))

    def estimate(self, emissions: GaussianMixtures, statistics: Array) -> GaussianMixtures:
        mixtures = emissions.update(statistics).floored(_WEIGHT_FLOOR / emissions.sizes.max())
        if not self.smoothing:
            return mixtures
        gaussians, counts = mixtures.gaussians, statistics[:, :1]
        trust = counts / (counts + _VARIANCE_PRIOR)
        trust[: mixtures.sizes[0]] = 1
        average = _average_variance(mixtures, gaussians, counts[:, 0])
        variances = trust * gaussians.covariances + (1 - trust) * average
        smoothed = gaussians.replace(gaussians.means, variances)
        return GaussianMixtures(mixtures.weights, smoothed, mixtures.sizes)

    def growth(self, sizes: Array) -> Iterator[Array]:
        for doubling in range(int(sizes.max() - 1).bit_length()):
            yield np.minimum(sizes, 2 << doubling)

    def grown(self, emissions: GaussianMixtures, sizes: Array) -> GaussianMixtures:
        return emissions.split(sizes)

    def mmi_step(self, emissions: GaussianMixtures, numerator: Array, denominator: Array) -> Array:
        """How far each mean moves."""
        net, gaussians = numerator - denominator, emissions.gaussians
        centred = gaussians.means - gaussians.centres
        pull = net[..., 1 : gaussians.dimensions + 1] - net[..., :1] * centred
        return pull / ((net + _MMI_DAMPING * denominator)[..., :1].sum(axis=0) + _MMI_PRIOR)

    def shifted(self, emissions: GaussianMixtures, step: Array) -> GaussianMixtures:
        return emissions.with_means(emissions.gaussians.means + step)

    def adapted(self, emissions: GaussianMixtures, statistics: Array) -> GaussianMixtures:
        """MLLR, then each mean towards its own frames by MAP (Gauvain and Lee, 1994)."""
        moved = mllr(emissions, statistics).update(statistics, _MAP_PRIOR)
        # A few takes say little about how much a voice varies, so the variances stay.
        kept = emissions.with_means(moved.gaussians.means).gaussians
        return GaussianMixtures(moved.weights, kept, moved.sizes)

    def saved(self, emissions: GaussianMixtures) -> Tree:
        weights = emissions.weights.astype(np.float32)
        return {
            "components": emissions.sizes,
            "weights": weights,
            "0": saved_gaussians(emissions.gaussians),
        }

    def load(self, saved: Saved, n_states: int, widths: tuple[int, ...]) -> GaussianMixtures:
        weights = saved.array("weights", np.float32, None)
        gaussians = load_gaussians(saved.part("0"), len(weights), sum(widths))
        return GaussianMixtures(weights, gaussians, saved.array("components", np.int64, n_states))

    def means(self, emissions: GaussianMixtures) -> Packed:
        return Packed(emissions.gaussians.means, bounds_of(emissions.sizes))

    def describe(self, emissions: GaussianMixtures) -> str:
        return f"{len(emissions.gaussians):,} Gaussians"

    def picture(self, emissions: GaussianMixtures) -> Picture:
        means = emissions.means()
        return Picture(
            (means - means.mean(axis=0)).T, "each state's mean, less the average", "feature", True
        )


def mllr(
    mixtures: GaussianMixtures, statistics: Array, prior_count: float = _MLLR_PRIOR
) -> GaussianMixtures:
    """The most likely affine map of the words' means, which also moves the words not heard.

    This is maximum likelihood linear regression (Leggetter and Woodland, 1995).
    """
    gaussians, words = mixtures.gaussians, slice(mixtures.sizes[0], None)
    d, counts = gaussians.dimensions, statistics[words, :1]
    if not counts.any():
        return mixtures
    residuals = statistics[words, 1 : d + 1] - counts * (gaussians.means - gaussians.centres)[words]
    inputs = np.column_stack([gaussians.means[words] - gaussians.origin, np.ones(len(counts))])
    precisions = 1 / gaussians.covariances[words]
    means = gaussians.means.copy()
    for i in range(d):
        weighted = inputs.T * precisions[:, i]
        prior = prior_count * precisions[:, i].mean() * np.eye(d + 1)
        change = np.linalg.solve(weighted @ (counts * inputs) + prior, weighted @ residuals[:, i])
        means[words, i] += inputs @ change
    return mixtures.with_means(means)


def _with_floor(
    mixtures: GaussianMixtures, gaussians: Gaussians, floor: ArrayLike
) -> GaussianMixtures:
    variances = np.maximum(gaussians.covariances, floor)
    floored = Gaussians(gaussians.means, variances, floor, gaussians.origin)
    return GaussianMixtures(mixtures.weights, floored, mixtures.sizes)


def _average_variance(mixtures: GaussianMixtures, gaussians: Gaussians, counts: Array) -> Array:
    """(dimensions,) over the words' Gaussians, without the background's."""
    words = slice(mixtures.sizes[0], None)
    return np.average(gaussians.covariances[words], axis=0, weights=counts[words] + 1e-9)
