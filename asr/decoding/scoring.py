"""Clips of one word each: every word's score, and the best word's path."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asr.decoding.graph import one_word
from asr.decoding.network import Network
from asr.decoding.search import Decoded, decode
from asr.decoding.topology import BACKGROUND, FILLER
from asr.decoding.word_models import WordModels
from asr.features import Features
from asr.util.arrays import Array, Packed

_BATCH_CELLS = 1 << 19  # frames times states: the table stays in the processor's cache


class Alignment(NamedTuple):
    """Clips, each read as one word."""

    # (clips, words) Viterbi log likelihood ratios against background alone; then the filler's
    scores: Array
    path: Array  # (frames,) emission states under the best word


class Scorer:
    def __init__(self, hmms: WordModels) -> None:
        self.hmms, topology = hmms, hmms.topology
        self._n_words = topology.n_words
        self.words = [*range(self._n_words), *[FILLER] * (FILLER in topology.words)]
        self._network = Network(one_word(self.words), topology)

    def scores(self, features: Features, forward: bool = False) -> Array:
        """(clips, words) by the best path, or summed over all paths if `forward`."""
        parts = []
        for batch in self.batches(features):
            table = self.hmms.log_likelihoods(batch, forward)
            parts.append(self.search(Packed(table, batch.vectors.bounds), forward)[1])
        return np.concatenate(parts)[:, : self._n_words]

    def align(self, features: Features) -> Alignment:
        table = self.hmms.log_likelihoods(features)
        decoded, scores = self.search(Packed(table, features.vectors.bounds))
        return Alignment(scores, decoded.states(scores[:, : self._n_words].argmax(axis=1)))

    def batches(self, features: Features) -> Iterator[Features]:
        """Few enough clips at a time to `align`."""
        return features.batches(max(_BATCH_CELLS // len(self._network), 1))

    def search(self, table: Packed, forward: bool = False) -> tuple[Decoded, Array]:
        """From each clip's (frames, states) log likelihoods. The scores are as in `Alignment`."""
        cost, rows = np.float32(self.hmms.topology.edges.outside), table.rows
        if cost:
            rows = rows - cost * (np.arange(rows.shape[1]) == BACKGROUND)
        decoded = decode(self._network, rows, table.bounds, forward=forward)
        scores = np.array(decoded.scores, order="C")
        if cost:  # they are ratios against the background, which has paid it throughout
            scores -= cost * np.float32(table.lengths[:, None])
        return decoded, scores
