"""Examples of one chain, as training passes them around."""

from typing import NamedTuple

import numpy as np

from asr.arrays import Array
from asr.features import Features

FOLDS = 4  # of the takes, for held-out scores
BATCH_CLIPS = 160


class Batch(NamedTuple):
    features: Features
    fold: int = 0
    spans: Array = np.empty((0, 2))  # (clips, 2) a first guess at the frames that hold the word
    takes: Array = np.empty(0)  # (clips,) the take that each clip is; -1 for a copy
    weights: Array | None = None  # (clips,) how much each counts, if not 1

    def take(self, mask: Array) -> "Batch":
        """The features and weights of the clips where `mask` is true."""
        weights = None if self.weights is None else self.weights[mask]
        return Batch(self.features.take(np.flatnonzero(mask)), self.fold, weights=weights)
