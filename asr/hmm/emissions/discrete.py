"""Each state has a probability for each symbol."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from asr.hmm.emissions.gaussians import Gaussians
from asr.hmm.emissions.semicontinuous import Semicontinuous
from asr.hmm.emissions.streams import StreamWeights, split_streams
from asr.hmm.inference import Table
from asr.hmm.probability import as_indices, draw, log
from asr.jit import kernel
from asr.util.arrays import Array, Generator
from asr.vq import Codebook


class Discrete(StreamWeights):
    """`weights` is (states, symbols), or (streams, states, symbols).

    Observations are (frames,) or (frames, streams) integers. Given one codebook per stream, they
    may also be (frames, dimensions) floats, whose columns the codebooks share out in order.
    """

    def __init__(self, weights: ArrayLike, codebooks: Sequence[Codebook] = ()) -> None:
        self.codebooks = tuple(codebooks)
        super().__init__(weights)
        streams, _, symbols = self.weights.shape
        if codebooks and [len(codebook) for codebook in codebooks] != [symbols] * streams:
            raise ValueError(f"the weights need {streams} codebook(s) of {symbols} codewords")

    def _set(self, weights: Array) -> None:
        super()._set(weights)
        precision = self.codebooks[0].codewords.dtype if self.codebooks else np.float64
        self._logs = log(self._by_codeword).astype(precision)

    @classmethod
    def random(cls, n_states: int, n_symbols: int, rng: Generator) -> Self:
        return cls(rng.dirichlet(np.ones(n_symbols), n_states))

    def encode(self, observations: ArrayLike) -> Array:
        """(frames, streams) symbols."""
        observations = np.asarray(observations)
        if self.codebooks and observations.dtype.kind == "f":
            parts = split_streams(observations, [book.dimensions for book in self.codebooks])
            return np.column_stack(list(map(Codebook.quantize, self.codebooks, parts, strict=True)))
        streams, _, n_symbols = self.weights.shape
        symbols = as_indices(observations, n_symbols, "symbols").astype(np.intp, copy=False)
        if symbols.ndim not in (1, 2) or symbols.size != len(symbols) * streams:
            raise ValueError(f"expected symbols (frames, {streams}), got shape {symbols.shape}")
        return np.ascontiguousarray(symbols).reshape(-1, streams)

    def score(self, encoded: Array) -> Array:
        return _look_up(self._logs, encoded, np.add)

    def table(self, encoded: Array) -> Table:
        linear = _look_up(self._by_codeword, encoded, np.multiply)
        return Table(linear, None, lambda frames: self.score(encoded[frames]))

    def accumulate(self, encoded: Array, occupancy: Array) -> Array:
        counts = np.zeros(self._by_codeword.shape)
        _count(encoded, occupancy, counts)
        return counts.reshape(-1, self.n_states).T

    def sample(self, states: Array, rng: Generator) -> Array:
        symbols = np.column_stack([draw(stream, states, rng) for stream in self.weights])
        return symbols[:, 0] if len(self.weights) == 1 else symbols

    def semicontinuous(self, variance: float) -> Semicontinuous:
        """The same weights, with each codeword widened into a Gaussian of the given variance."""
        if not self.codebooks:
            raise ValueError("semicontinuous evaluation needs the codebooks")
        books = [book.codewords for book in self.codebooks]
        return Semicontinuous(
            self.weights, [Gaussians(means, np.full_like(means, variance)) for means in books]
        )


def _look_up(tables: Array, symbols: Array, combine: np.ufunc) -> Array:
    result = tables[0].take(symbols[:, 0], axis=0)
    for stream in range(1, len(tables)):
        combine(result, tables[stream].take(symbols[:, stream], axis=0), out=result)
    return result


@kernel
def _count(symbols: Array, occupancy: Array, counts: Array) -> None:
    for t in range(len(symbols)):
        for stream in range(symbols.shape[1]):
            symbol = symbols[t, stream]
            for state in range(occupancy.shape[1]):
                counts[stream, symbol, state] += occupancy[t, state]
