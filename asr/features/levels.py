"""Bringing band powers to a common level, whatever the gain and the silence around the word."""

from typing import NamedTuple

import numpy as np

from asr.arrays import Array, Packed, bounds_of
from asr.jit import kernel

# Power ratios to the clip's peak.
_SILENT = 10**-5.5  # ends this quiet are dropped
_FLOOR = 10**-5.3  # added to every band, so that nothing below it matters
_LOUD = 10**-3.0
_PAD = 1  # frames of silence around each clip, so that a trimmed word still has its edges
_NOISE_FRAMES = 5  # the quietest run this long gives a band's noise level
_OVER_SUBTRACTION = 1.5
_LEFT_OVER = 0.15


class Levelled(NamedTuple):
    powers: Packed  # (frames, bands) relative to the peak, and never under the floor
    loud: Array  # (frames,) 1 for the frames that surely belong to the word, else 0
    shifts: Array  # (clips,) add to a frame's number here to get its number in the input


def level(spectra: Packed, gains: Array, loudness: Array) -> Levelled:
    """Trim silence, subtract steady noise, and scale each clip to its peak.

    `gains` (bands,) equalizes the spectrum, and `loudness` (bands,) then weighs it into one level.
    """
    spans = np.zeros((len(spectra), 2), np.int64)
    _trim(spectra.rows @ (gains * loudness), spectra.bounds, spans)
    bounds = bounds_of(spans[:, 1] - spans[:, 0] + 2 * _PAD)
    powers = np.zeros((bounds[-1], len(gains)), np.float32)
    loud = np.zeros(bounds[-1], np.float32)
    _level(spectra.rows, spans, gains, loudness, bounds, powers, loud)
    return Levelled(Packed(powers, bounds), loud, spans[:, 0] - spectra.bounds[:-1] - _PAD)


@kernel
def _trim(energy: Array, bounds: Array, spans: Array) -> None:
    for c in range(len(spans)):
        first, last, peak = bounds[c], bounds[c + 1], 0.0
        for t in range(first, last):
            peak = max(peak, energy[t])
        while first < last and energy[first] <= _SILENT * peak:
            first += 1
        while first < last and energy[last - 1] <= _SILENT * peak:
            last -= 1
        spans[c, 0], spans[c, 1] = first, last


@kernel
def _level(
    spectra: Array,
    spans: Array,
    gains: Array,
    loudness: Array,
    bounds: Array,
    powers: Array,
    loud: Array,
) -> None:
    bands = len(gains)
    noise = np.empty(bands, np.float32)
    subtracted, kept = np.float32(_OVER_SUBTRACTION / _NOISE_FRAMES), np.float32(_LEFT_OVER)
    for c in range(len(spans)):
        x, out = spectra[spans[c, 0] : spans[c, 1]], powers[bounds[c] : bounds[c + 1]]
        energy = loud[bounds[c] : bounds[c + 1]]
        for b in range(bands):
            noise[b] = np.inf if len(x) >= _NOISE_FRAMES else 0
        for t in range(len(x) - _NOISE_FRAMES + 1):
            for b in range(bands):
                run = np.float32(0)
                for k in range(_NOISE_FRAMES):
                    run += x[t + k, b]
                noise[b] = run if run < noise[b] else noise[b]
        for t in range(len(x)):
            total = np.float32(0)
            for b in range(bands):
                clean, least = x[t, b] - subtracted * noise[b], kept * x[t, b]
                out[t + _PAD, b] = value = (clean if clean > least else least) * gains[b]
                total += value * loudness[b]
            energy[t + _PAD] = total
        peak = 1e-30
        for t in range(1, len(out) - 1):
            peak = max(peak, (energy[t - 1] + energy[t] + energy[t + 1]) / 3)
        scale = np.float32(bands / peak)
        for t in range(len(out)):
            energy[t] = 1 if energy[t] > _LOUD * peak else 0
            for b in range(bands):
                out[t, b] = out[t, b] * scale + np.float32(_FLOOR)
