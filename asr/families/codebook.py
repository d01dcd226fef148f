"""What the two codebook families share: each state weighs each stream's codewords."""

from abc import abstractmethod

import numpy as np

from asr.families.base import Family, Picture, Sizes
from asr.features import FrontEnd
from asr.hmm.emissions.streams import StreamWeights, split_streams
from asr.hmm.probability import normalized
from asr.jit.matmul import matmul
from asr.util.arrays import Array, Packed
from asr.util.saved import Saved
from asr.vq import Codebook

_USUAL_SIZES = 32, 256
_CODEWORDS_PER_ROOT_FRAME, _MOST_PER_ROOT_FRAME = 3, 8
_NOISE_SHARE = 0.2  # of the frames that a codebook is designed on, beside the speech
_NEIGHBOUR_PRIOR = 200.0  # frames' worth of a state's counts, spread over nearby codewords
_NEIGHBOUR_REACH = 0.5
_FLOOR = 0.01  # of an even share
_LEAST_WEIGHT = 1e-12  # whatever is done to a model later; float32 still holds it
_MMI_PRIOR = 0.2
_MAP_PRIOR = 60.0  # frames, copies included, that a state's old weights count for


class CodebookFamily[W: StreamWeights](Family[W]):
    size_setting = "codebook_size"
    mmi_scale = 0.05  # codewords score less sharply than Gaussians

    @abstractmethod
    def _designed(
        self, streams: list[Array], size: int, least_variance: float | None, jobs: int | None
    ) -> W:
        """One state with even weights, on codebooks for each stream's (frames, width) sample."""

    @abstractmethod
    def _codewords(self, emissions: W) -> list[Array]:
        """Each stream's (size, width)."""

    def sizes(self, frames: Array, states: Array) -> Sizes:
        root = np.full(len(states), np.sqrt(frames.sum()))
        usual = (_CODEWORDS_PER_ROOT_FRAME * root).round().clip(*_USUAL_SIZES)
        return Sizes(usual, np.maximum((_MOST_PER_ROOT_FRAME * root).round(), usual))

    def parameters(self, size: Array, widths: tuple[int, ...]) -> Array:
        return size * len(widths)

    def background(
        self, speech: Array, noise: Array, front_end: FrontEnd, size: int, jobs: int | None
    ) -> W:
        sample = np.vstack([speech, noise[: int(_NOISE_SHARE * len(speech))]])
        return self._designed(
            split_streams(sample, front_end.widths), size, self.least_variance, jobs
        )

    def blank(self, like: W, count: int) -> W:
        streams, _, size = like.weights.shape
        return like.with_weights(np.full((streams, count, size), 1 / size))

    def estimate(self, emissions: W, statistics: Array) -> W:
        fitted = emissions.update(statistics)
        if not self.smoothing:
            return fitted.floored(_FLOOR / fitted.weights.shape[2])
        spread = np.array(
            list(map(_spread, fitted.weights, self._codewords(emissions), strict=True)), float
        )
        weights = normalized(emissions.counts(statistics) + _NEIGHBOUR_PRIOR * spread, spread)
        return fitted.with_weights(weights).floored(_FLOOR / weights.shape[2])

    def mmi_step(self, emissions: W, numerator: Array, denominator: Array) -> Array:
        """How far each weight's logarithm moves."""
        counts = np.array([emissions.counts(fold) for fold in numerator - denominator])
        pull = counts - emissions.weights * counts.sum(axis=3, keepdims=True)
        seen = emissions.counts((numerator + denominator).sum(axis=0))
        # Both what was seen and what was expected resist, which keeps each step within 1.
        return pull / (seen + emissions.weights * seen.sum(axis=2, keepdims=True) + _MMI_PRIOR)

    def shifted(self, emissions: W, step: Array) -> W:
        weights = normalized(emissions.weights * np.exp(step), emissions.weights)
        return emissions.with_weights(weights).floored(_LEAST_WEIGHT)

    def adapted(self, emissions: W, statistics: Array) -> W:
        """By MAP. The floor keeps the codewords that other voices use within reach."""
        return emissions.update(statistics, _MAP_PRIOR).floored(_FLOOR / emissions.weights.shape[2])

    def codewords_of(self, emissions: W, vectors: Array) -> Array:
        books = list(map(Codebook, self._codewords(emissions)))
        streams = split_streams(vectors, [book.codewords.shape[1] for book in books])
        return np.column_stack(list(map(Codebook.quantize, books, streams, strict=True)))

    def means(self, emissions: W) -> Packed:
        means = np.hstack(
            list(map(np.matmul, emissions.weights, self._codewords(emissions), strict=True))
        )
        return Packed(means, np.arange(len(means) + 1))

    def describe(self, emissions: W) -> str:
        streams, _, size = emissions.weights.shape
        return f"{streams} codebook{'s' * (streams > 1)} of {size}"

    def picture(self, emissions: W) -> Picture:
        logs = np.log10(np.hstack(list(emissions.weights))).T
        return Picture(logs, "log10 probability", "codeword, stream by stream", False)

    @staticmethod
    def _load_weights(saved: Saved, n_states: int, widths: tuple[int, ...]) -> Array:
        return saved.array("weights", np.float32, len(widths), n_states, None, low=1e-45)


def _spread(weights: Array, codewords: Array) -> Array:
    """(states, size) weights, each shared among the codewords where its frame might have fallen."""
    lengths = (codewords**2).sum(axis=1)
    distances = np.maximum(lengths[:, None] + lengths - 2 * matmul(codewords, codewords.T), 0)
    second = min(1, len(codewords) - 1)
    reach = max(
        _NEIGHBOUR_REACH * float(np.median(np.partition(distances, second)[:, second])), 1e-9
    )
    np.fill_diagonal(distances, 0)
    closeness = np.exp(-np.minimum(distances / reach, 40))  # denormal numbers are slow
    return matmul(weights.astype(np.float32), closeness / closeness.sum(axis=1, keepdims=True))
