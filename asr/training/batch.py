"""Examples of one chain, as training passes them around."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.features import Features
from asr.util.arrays import Array, Packed
from asr.util.errors import OutputError

BATCH_CLIPS = 160
FOLDS = 4  # of the takes, for held-out scores


class Batch(NamedTuple):
    held: Features  # without their vectors' rows, if those are on disk
    fold: int = 0
    spans: Array = np.empty((0, 2))  # (clips, 2) a first guess at the frames that hold the word
    takes: Array = np.empty(0)  # (clips,) the take that each clip is; -1 for a copy
    weights: Array | None = None  # (clips,) how much each counts, if not 1
    synthesized: bool = False
    read_rows: Callable[[], Array] | None = None

    @property
    def features(self) -> Features:
        return self.held if self.read_rows is None else self.with_rows(self.read_rows()).held

    @property
    def clips(self) -> int:
        return len(self.held)

    @property
    def frames(self) -> int:
        return len(self.held.strength)

    def with_rows(self, rows: Array, read_rows: Callable[[], Array] | None = None) -> Batch:
        """With other vectors for the same frames."""
        features = replace(self.held, vectors=Packed(rows, self.held.vectors.bounds))
        return self._replace(held=features, read_rows=read_rows)

    def take(self, mask: Array) -> Batch:
        """The features and weights of the clips where `mask` is true."""
        weights = None if self.weights is None else self.weights[mask]
        return Batch(self.features.take(np.flatnonzero(mask)), self.fold, weights=weights)


def take_counts(examples: Sequence[list[Batch]]) -> Array:
    """(chains, 2) how many recorded and synthesized takes are among each chain's examples."""
    counts = np.zeros((len(examples), 2))
    for chain, batches in enumerate(examples):
        for batch in batches:
            counts[chain, int(batch.synthesized)] += np.count_nonzero(batch.takes >= 0)
    return counts


class Spill:
    """A temporary file for the vectors of a corpus that is too large for memory."""

    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def stored(self, batch: Batch) -> Batch:
        rows = batch.features.vectors.rows
        shape, dtype = rows.shape, rows.dtype
        try:
            with self._lock:
                offset = self._file.seek(0, 2)
                self._file.write(rows.tobytes())
                self._file.flush()
        except OSError as error:
            raise OutputError(
                f"{tempfile.gettempdir()}: cannot keep the features there: {error.strerror}. "
                "Set TMPDIR to another folder"
            ) from None

        def read() -> Array:
            found = np.empty(shape, dtype)
            with self._lock:
                self._file.seek(offset)
                self._file.readinto(found.data)
            return found

        return batch.with_rows(np.empty(0, dtype), read)
