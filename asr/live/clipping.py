"""Telling the user that a stream is too loud for its microphone."""

import logging

import numpy as np

from asr.audio.samples import FULL_SCALE
from asr.util.arrays import Array

_SECONDS = 0.002  # at full scale, in all; a recording that is normalized to it has less

log = logging.getLogger(__name__)


class ClippingWatch:
    """It warns once."""

    def __init__(self, rate: int) -> None:
        self._left = _SECONDS * rate

    def hear(self, samples: Array) -> None:
        """(samples,) float32. Floats far past full scale are on another scale, and do not count."""
        if self._left > 0 and len(samples) and FULL_SCALE <= (sizes := abs(samples)).max() < 2:
            self._left -= np.count_nonzero(sizes >= FULL_SCALE)
            if self._left <= 0:
                log.warning("the input clips; lower the microphone's gain, or move it further away")
