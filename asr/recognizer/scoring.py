"""Features -> each word's score, the best word's path, and the evidence for it."""

from typing import NamedTuple

import numpy as np

from asr.arrays import Array, Packed
from asr.recognizer.confidence import evidence
from asr.recognizer.decoder import Decoder
from asr.recognizer.words import WordModels

_BATCH_CELLS = 1 << 18  # frames times states


class Scored(NamedTuple):
    scores: Array  # (clips, words) log likelihood ratios against background alone
    evidence: Array  # (clips, EVIDENCE)
    path: Array  # (frames,) emission states


class Scorer:
    """The first `n_words` chains of `models` are words; one more would model all other speech."""

    def __init__(self, models: WordModels, n_words: int) -> None:
        self._models, self._n_words = models, n_words
        self._decoder = Decoder(models, n_words)

    def __call__(
        self, features: Packed, forward: bool = False, without: int | None = None
    ) -> Scored:
        """Viterbi takes the best Gaussian of each state, too; `forward` sums over everything.

        `without` is a word to rule out, as if the model had never learned it.
        """
        parts = [
            self._score(batch, forward, without)
            for batch in features.batches(max(_BATCH_CELLS // len(self._models.moves), 1))
        ]
        return (
            parts[0] if len(parts) == 1 else Scored(*map(np.concatenate, zip(*parts, strict=True)))
        )

    def _score(self, batch: Packed, forward: bool, without: int | None) -> Scored:
        emissions = self._models.emissions
        encoded = emissions.encode(batch.rows)
        table = np.ascontiguousarray(emissions.best_score(encoded))
        if without is not None:
            table[:, self._models.states(without)] = -1e6
        decoded = self._decoder.decode(table, batch.bounds)
        # The judges were calibrated on best paths, so they get those whichever way words are ranked.
        found = evidence(batch, table, decoded, self._models.bounds, self._n_words)
        scores = decoded.scores
        if forward:
            scores = self._decoder.decode(
                emissions.score(encoded), batch.bounds, forward=True
            ).scores
        return Scored(scores[:, : self._n_words], found, decoded.path)
