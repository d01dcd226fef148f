"""Mel-frequency cepstral coefficients."""

from functools import cache

import numpy as np

from asr.arrays import Array

ROOT = 0.08
_LEVEL_SHARE = 0.8


def mel_filterbank(rate: int, n_fft: int, bands: int, top: float) -> Array:
    """(bands, n_fft / 2 + 1) triangles up to `top` Hz: `librosa.filters.mel(norm=None)`.

    The tests hold it to librosa's, which is not called because importing it takes longer than
    training on a small corpus, and much longer the first time.
    """
    # Slaney's scale: 15 equal steps to 1 kHz, then 27 steps to each factor of 6.4.
    mels = np.linspace(0, 15 + 27 * np.log(top / 1000) / np.log(6.4), bands + 2)
    corners = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.arange(n_fft // 2 + 1) * rate / n_fft
    return np.asarray(
        [np.interp(hertz, corners[b : b + 3], [0, 1, 0]) for b in range(bands)], np.float32
    )


def cepstra(powers: Array, count: int) -> Array:
    """(frames, count) from (frames, bands) positive powers. Column 0 follows the energy.

    A small root stands in for the logarithm: it gives less weight to the valleys of a spectrum,
    which noise fills in. Most of the frame's level is kept out of it, so that weak consonants
    are not flattened along with them.
    """
    bands = powers.shape[1]
    level = _LEVEL_SHARE * np.log(powers @ np.full((bands, 1), 1 / bands, np.float32))
    compressed = np.log(powers)
    compressed -= level
    compressed *= ROOT
    result = np.exp(compressed, out=compressed) @ (cosines(bands, count) / ROOT)
    result[:, :1] += 0.7 * (2 * bands) ** 0.5 * level - (2 * bands) ** 0.5 / ROOT
    return result


@cache
def cosines(bands: int, count: int) -> Array:
    """(bands, count) basis of the type-II discrete cosine transform."""
    angles = np.pi * (np.arange(bands)[:, None] + 0.5) * np.arange(count) / bands
    return (np.cos(angles) * (2 / bands) ** 0.5).astype(np.float32)
