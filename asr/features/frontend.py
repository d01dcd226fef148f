"""Band powers become the feature vectors that the models score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.arrays import Array, Packed
from asr.features import lpc, mfcc
from asr.features.deltas import with_deltas
from asr.features.levels import level
from asr.features.spectrum import Analyzer, fft_size
from asr.settings import Features

CEPSTRA = 11  # the energy included
DIMENSIONS = 3 * CEPSTRA
# Of the loud frames' mean. All of it would cancel the microphone, but in a clip this short the
# mean is also part of the word.
_MEAN_SHARE = 0.2
_TILT = 2.0


def analyzer_for(kind: Features, rate: int) -> Analyzer:
    """MFCCs start from mel bands, and linear prediction from the whole power spectrum."""
    size = fft_size(rate)
    if kind == "lpc":
        return Analyzer(rate, np.eye(size // 2 + 1, dtype=np.float32))
    return Analyzer(rate, mfcc.mel_filterbank(rate, size, 16 + rate // 1000, 0.475 * rate))


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """`scale` is (DIMENSIONS,) factors that give each feature unit variance on training speech."""

    kind: Features
    analyzer: Analyzer
    scale: Array

    @cached_property
    def _weights(self) -> tuple[Array, Array]:
        """The equalizer, which brings back the low frequencies, and each band's part in level."""
        hertz = self.analyzer.centres
        tilt = (1 + hertz / 700) ** -_TILT
        gains = tilt if self.kind == "mfcc" else np.ones_like(tilt)
        return np.asarray(gains, np.float32), np.asarray(
            tilt / gains / (1 + (hertz / 1000) ** 2), np.float32
        )

    def features(self, spectra: Packed) -> tuple[Packed, Array]:
        """(frames, DIMENSIONS) float32 features, and (clips,) how far trimming shifted each."""
        powers, loud, shifts = level(spectra, *self._weights)
        if self.kind == "mfcc":
            cepstra = mfcc.cepstra(powers.rows, CEPSTRA)
        else:
            cepstra = lpc.cepstra(powers.rows, 6 + self.analyzer.rate * 3 // 4000, CEPSTRA)
        starts = powers.bounds[:-1]
        means = np.add.reduceat(cepstra * loud[:, None], starts)
        means *= _MEAN_SHARE / np.maximum(np.add.reduceat(loud, starts), 1)[:, None]
        means[:, 0] = 0  # the energy is relative to the peak already
        cepstra -= means.repeat(powers.lengths, axis=0)
        features = with_deltas(Packed(cepstra, powers.bounds))
        features *= self.scale
        return Packed(features, powers.bounds), shifts
