"""Features -> each word's score, the best word's path, and the evidence for it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asr.arrays import Array, Packed
from asr.recognizer.confidence import evidence
from asr.recognizer.decoder import Decoder
from asr.recognizer.words import WordModels

_BATCH_CELLS = 1 << 17  # frames times states: the table stays in the processor's cache


class Scored(NamedTuple):
    scores: Array  # (clips, words) log likelihood ratios against background alone
    evidence: Array  # (clips, EVIDENCE)
    path: Array  # (frames,) emission states


class Scorer:
    """The first `n_words` chains of `models` are words; one more would model all other speech."""

    def __init__(self, models: WordModels, n_words: int) -> None:
        self._models, self._n_words = models, n_words
        self._decoder = Decoder(models, n_words)

    def __call__(self, features: Packed, without: int | None = None) -> Scored:
        """By Viterbi. `without` is a word to rule out, as if the model had never learned it."""
        parts = []
        for batch, table in self._tables(features, forward=False):
            if without is not None:
                table[:, self._models.states(without)] = -1e6
            decoded = self._decoder.decode(table, batch.bounds)
            found = evidence(batch, table, decoded, self._models.bounds, self._n_words)
            parts.append((decoded.scores[:, : self._n_words], found, decoded.path))
        return Scored(*map(np.concatenate, zip(*parts, strict=True)))

    def scores(self, features: Packed, forward: bool = False) -> Array:
        """(clips, words). Viterbi takes each state's best Gaussian too; `forward` sums over all."""
        parts = [
            self._decoder.decode(table, batch.bounds, forward=forward).scores
            for batch, table in self._tables(features, forward)
        ]
        return np.concatenate(parts)[:, : self._n_words]

    def _tables(self, features: Packed, forward: bool) -> Iterator[tuple[Packed, Array]]:
        emissions = self._models.emissions
        score = emissions.score if forward else emissions.best_score
        for batch in features.batches(max(_BATCH_CELLS // emissions.n_states, 1)):
            yield batch, np.ascontiguousarray(score(emissions.encode(batch.rows)))
