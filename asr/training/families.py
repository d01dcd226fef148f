"""How each emission family starts, and how it is kept from trusting too few frames."""

import numpy as np

from asr.arrays import Array
from asr.features.frontend import CEPSTRA, DIMENSIONS
from asr.hmm import Discrete, Emissions, GaussianMixtures, Gaussians, Semicontinuous
from asr.hmm.emissions.streams import StreamWeights, split_streams
from asr.hmm.probability import normalized
from asr.parallel import ordered_map
from asr.settings import Emission
from asr.vq import lbg

_STREAMS = [CEPSTRA] * 3  # cepstra, deltas and delta-deltas each get a codebook
_BACKGROUND_COMPONENTS = 24
_VARIANCE_FLOOR = 0.4  # of the variance within an average state
_VARIANCE_PRIOR = 120.0  # frames' worth of the average variance, added to each Gaussian's own
_WEIGHT_FLOOR = 1e-3
_NEIGHBOUR_PRIOR = 200.0  # frames' worth of a state's counts, spread over nearby codewords
_NEIGHBOUR_REACH = 0.5
_CODEWORD_FLOOR = 0.01  # of an even share
_SHARED_FLOOR = 0.05


def first_state(
    emission: Emission, size: int, speech: Array, background: Array, jobs: int | None
) -> Emissions:
    """The background's emissions, which also carry the codebooks of `size` if there are any.

    `speech` and `background` are samples of (frames, DIMENSIONS) features.
    """
    if emission == "gmm":
        return GaussianMixtures.from_frames([background], _BACKGROUND_COMPONENTS, floor=0.05)
    streams = split_streams(np.vstack([speech, background[: len(speech) // 5]]), _STREAMS)
    even = np.full((len(streams), 1, size), 1 / size)
    if emission == "discrete":
        books = ordered_map(lambda x: lbg(x, size, tolerance=0.04), streams, jobs)
        return Discrete(even, list(books))
    fitted = ordered_map(
        lambda x: Semicontinuous.from_frames(x, 1, size, floor=_SHARED_FLOOR, iterations=2),
        streams, jobs,
    )  # fmt: skip
    return Semicontinuous(even, [one.codebooks[0] for one in fitted])


def blank_states(like: Emissions, count: int) -> Emissions:
    """States that know nothing yet, to be joined to `like`."""
    if isinstance(like, StreamWeights):
        streams, _, size = like.weights.shape
        return like.with_weights(np.full((streams, count, size), 1 / size))
    assert isinstance(like, GaussianMixtures)
    means = np.tile(like.gaussians.origin, (count, 1))
    gaussians = like.gaussians.replace(means, np.ones((count, DIMENSIONS)))
    return GaussianMixtures(np.ones(count), gaussians, np.ones(count, np.int64))


def with_variance_floor(emissions: Emissions, statistics: Array) -> Emissions:
    """Set the mixtures' floor from single Gaussians' statistics."""
    if not isinstance(emissions, GaussianMixtures):
        return emissions
    fitted = emissions.gaussians.update(statistics)
    floor = _VARIANCE_FLOOR * _average_variance(emissions, fitted, statistics[:, 0])
    floored = Gaussians(fitted.means, np.maximum(fitted.covariances, floor), floor, fitted.origin)
    return GaussianMixtures(emissions.weights, floored, emissions.sizes)


def estimate(emissions: Emissions, statistics: Array) -> Emissions:
    """The M step, smoothed the more the fewer frames a state had."""
    if isinstance(emissions, Discrete | Semicontinuous):
        fitted = emissions.update(statistics)
        spread = fitted.weights @ _neighbours(emissions)
        weights = normalized(emissions.counts(statistics) + _NEIGHBOUR_PRIOR * spread, spread)
        return fitted.with_weights(weights).floored(_CODEWORD_FLOOR / weights.shape[2])
    assert isinstance(emissions, GaussianMixtures)
    mixtures = emissions.update(statistics).floored(_WEIGHT_FLOOR / emissions.sizes.max())
    gaussians, counts = mixtures.gaussians, statistics[:, :1]
    trust = counts / (counts + _VARIANCE_PRIOR)
    trust[: mixtures.sizes[0]] = 1
    average = _average_variance(mixtures, gaussians, counts[:, 0])
    variances = trust * gaussians.covariances + (1 - trust) * average
    smoothed = gaussians.replace(gaussians.means, variances)
    return GaussianMixtures(mixtures.weights, smoothed, mixtures.sizes)


def shifted(emissions: Emissions, shift: Array) -> Emissions:
    """Add to the mixtures' means, or to the logs of the codewords' weights."""
    if isinstance(emissions, StreamWeights):
        return emissions.with_weights(
            normalized(emissions.weights * np.exp(shift), emissions.weights)
        )
    assert isinstance(emissions, GaussianMixtures)
    return emissions.with_means(emissions.gaussians.means + shift)


def _average_variance(mixtures: GaussianMixtures, gaussians: Gaussians, counts: Array) -> Array:
    """(DIMENSIONS,) over the words' Gaussians, without the background's."""
    words = slice(mixtures.sizes[0], None)
    return np.average(gaussians.covariances[words], axis=0, weights=counts[words] + 1e-9)


def _neighbours(emissions: Discrete | Semicontinuous) -> Array:
    """(streams, codewords, codewords) where a frame at one codeword might as well have fallen."""
    tables = []
    for book in emissions.codebooks:
        points = (book.means if isinstance(book, Gaussians) else book.codewords).astype(float)
        lengths = (points**2).sum(axis=1)
        distances = np.maximum(lengths[:, None] + lengths - 2 * points @ points.T, 0)
        nearest = np.partition(distances, min(1, len(points) - 1))[:, min(1, len(points) - 1)]
        closeness = np.exp(-distances / max(_NEIGHBOUR_REACH * np.median(nearest), 1e-9))
        tables.append(closeness / closeness.sum(axis=1, keepdims=True))
    return np.array(tables)
