"""Samples become band powers: pre-emphasis, windowing, Fourier transform, filterbank."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np

from asr.audio.samples import MIN_RATE
from asr.jit import kernel, lanes, unordered_add
from asr.jit.matmul import matmul
from asr.util.arrays import Array, Packed, bounds_of
from asr.util.limits import MAX_MODEL_RATE
from asr.util.saved import Fraction, FrameCount, Range, Saved, Switch, Tree, require

_BLOCK_FRAMES = 192  # transformed at once: they stay in the processor's cache
_ROOM_SECONDS = 0.002
_SPEECH_HERTZ = 200, 4000
_OFFSET_FRAMES = 50  # over which a stream's constant offset is estimated


class Framing(NamedTuple):
    pre_emphasis: Fraction = 0.97
    window_seconds: Annotated[float, Range(0.005, 0.1)] = 0.025
    hop_seconds: Annotated[float, Range(0.005, 0.1)] = 0.020
    min_frames: FrameCount = 4  # a clip with less sound than this is no word
    # Take clips as they are, at their own gain and with any silence, and use a periodic window.
    verbatim: Switch = 0

    def fft_size(self, rate: int) -> int:
        """A power of two with room after the window, so that autocorrelation does not wrap."""
        return 1 << int(rate * (self.window_seconds + _ROOM_SECONDS)).bit_length()

    def emphasis(self, cycles: Array) -> Array:
        """The power gain of pre-emphasis, at frequencies in cycles per sample."""
        return abs(1 - self.pre_emphasis * np.exp(-2j * np.pi * cycles)) ** 2 + 1e-12


class Spectra(NamedTuple):
    powers: Packed  # (frames, bands) linear
    offsets: Array  # (clips,) the sample at which each clip's frames start


@dataclass(frozen=True, eq=False)
class Analyzer:
    """`filterbank` is (bands, fft_size / 2 + 1) float32 weights on the power spectrum."""

    rate: int
    filterbank: Array
    framing: Framing

    def saved(self) -> Tree:
        return {"rate": self.rate, "filterbank": self.filterbank, "framing": self.framing}

    @classmethod
    def load(cls, saved: Saved) -> Self:
        rate = saved.number("rate", Annotated[int, Range(MIN_RATE, MAX_MODEL_RATE)])
        filterbank = saved.array("filterbank", np.float32, None, None, low=0, high=1)
        analyzer = cls(rate, filterbank, saved.record("framing", Framing))
        fits = len(analyzer.window) <= analyzer.fft_size and 4 <= analyzer.bands <= 2049
        require(fits and filterbank.max(axis=1).min() > 1e-3, "the filterbank does not fit")
        return analyzer

    @property
    def bands(self) -> int:
        return len(self.filterbank)

    @property
    def fft_size(self) -> int:
        return 2 * (self.filterbank.shape[1] - 1)

    @cached_property
    def hop(self) -> int:
        return round(self.rate * self.framing.hop_seconds)

    @cached_property
    def window(self) -> Array:
        size = round(self.rate * self.framing.window_seconds)
        if self.framing.verbatim:  # the factor undoes the transform's normalization
            return (self.fft_size * np.hamming(size + 1)[:-1]).astype(np.float32)
        return np.hamming(size).astype(np.float32)

    def frames_in(self, seconds: float) -> int:
        return round(seconds / self.framing.hop_seconds)

    @cached_property
    def centres(self) -> Array:
        """(bands,) in Hz."""
        hertz = np.linspace(0, self.rate / 2, self.filterbank.shape[1])
        return self.filterbank @ hertz / self.filterbank.sum(axis=1)

    @cached_property
    def emphasis(self) -> Array:
        """(bands,) the factor by which pre-emphasis multiplies each band's power."""
        return self.framing.emphasis(self.centres / self.rate)

    @cached_property
    def _by_bin(self) -> Array | None:
        """The filterbank, transposed; None if it only passes every bin on."""
        if np.array_equal(self.filterbank, np.eye(self.bands, dtype=np.float32)):
            return None
        return np.ascontiguousarray(self.filterbank.T)

    def at(self, rate: int) -> Analyzer:
        """The same bands from samples at another rate, with no resampler to delay them."""
        if rate == self.rate:
            return self
        ours = np.fft.rfftfreq(self.fft_size, 1 / self.rate)
        theirs = np.fft.rfftfreq(self.framing.fft_size(rate), 1 / rate)
        weights = np.array([np.interp(theirs, ours, band, right=0) for band in self.filterbank])
        whole = (self.filterbank * (ours <= rate / 2)).sum(axis=1, keepdims=True)
        weights *= whole / np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
        weights *= self.framing.emphasis(theirs / self.rate) / self.framing.emphasis(theirs / rate)
        return Analyzer(rate, weights.astype(np.float32), self.framing)

    def decibels(self, powers: Array) -> Array:
        """(frames,) the level of the band that carries speech, from (frames, bands) powers."""
        return 10 * np.log10(matmul(powers, self._speech_band)[:, 0] + np.float32(1e-30))

    @cached_property
    def _speech_band(self) -> Array:
        inside = (self.centres > _SPEECH_HERTZ[0]) & (self.centres < _SPEECH_HERTZ[1])
        return (inside / np.maximum(self.emphasis, 1e-6)).astype(np.float32)[:, None]

    def clips(self, clips: Sequence[Array]) -> Spectra:
        """The powers of whole clips of (samples,) float32.

        Digital silence at either end, offset and gain are taken out first, so that they change
        nothing. A clip with under one frame of sound gets no frames.
        """
        if self.framing.verbatim and clips:
            whole = Packed.of([self.frames(np.pad(clip, (1, 0))) for clip in clips])
            return Spectra(whole, np.zeros(len(clips), np.int64))
        samples = Packed.of(clips) if clips else Packed(np.empty(0, np.float32), bounds_of([]))
        spans, levels = np.empty((len(clips), 2), np.int64), np.empty((len(clips), 2), np.float32)
        _measure(samples.rows, samples.bounds, spans, levels)
        counts = np.maximum((spans[:, 1] - spans[:, 0] - len(self.window) - 1) // self.hop + 1, 0)
        bounds = bounds_of(counts)
        starts = (spans[:, 0] - self.hop * bounds[:-1]).repeat(counts)
        starts += self.hop * np.arange(bounds[-1])
        powers = self.powers_at(samples.rows, starts, levels.repeat(counts, axis=0))
        return Spectra(Packed(powers, bounds), spans[:, 0] - samples.bounds[:-1])

    def frames(self, samples: Array) -> Array:
        """(frames, bands) powers at the samples' own level.

        Frame `t` covers `len(window)` samples from `t * hop + 1`; the one before feeds the
        pre-emphasis.
        """
        starts = np.arange(0, len(samples) - len(self.window), self.hop)
        return self.powers_at(
            samples, starts, np.tile(np.asarray([0, 1], np.float32), (len(starts), 1))
        )

    def powers_at(self, samples: Array, starts: Array, levels: Array) -> Array:
        """Of the frames at `starts`, each with its (offset, gain) in `levels`."""
        powers = np.empty((len(starts), len(self.filterbank)), np.float32)
        frames = np.zeros((min(len(starts), _BLOCK_FRAMES), self.fft_size), np.float32)
        for at in range(0, len(starts), _BLOCK_FRAMES):
            block = slice(at, at + _BLOCK_FRAMES)
            used = frames[: len(starts) - at]
            _cut(
                samples, starts[block], levels[block], self.framing.pre_emphasis, self.window, used
            )
            # With the default `norm`, NumPy leaves float32 and takes ten times as long.
            bins = _squared(np.fft.rfft(used, norm="forward").view(np.float32))
            powers[block] = bins if self._by_bin is None else matmul(bins, self._by_bin)
        return powers


def triangles(corners: Array, rate: int, n_fft: int) -> Array:
    """A (bands, n_fft / 2 + 1) filterbank. Each band spans three of the `corners`, in Hz."""
    hertz = np.arange(n_fft // 2 + 1) * rate / n_fft
    bands = [np.interp(hertz, corners[b : b + 3], [0, 1, 0]) for b in range(len(corners) - 2)]
    return np.asarray(bands, np.float32)


class SpectrumStream:
    """The frames of a stream, as soon as their samples have come."""

    def __init__(self, analyzer: Analyzer) -> None:
        self.analyzer = analyzer
        self._samples, self._offset = np.empty(0, np.float32), np.zeros(2)

    def samples_for(self, frames: int) -> int:
        """How many samples of the stream give its first so many frames."""
        hop = self.analyzer.hop
        return (frames - 1) * hop + max(len(self.analyzer.window), hop) + 1

    def push(self, samples: Array) -> Array:
        """(frames, bands) powers, from more (samples,) float32."""
        analyzer, held = self.analyzer, np.concatenate([self._samples, samples])
        starts = np.arange(0, len(held) - self.samples_for(1) + 1, analyzer.hop)
        levels = np.ones((len(starts), 2), np.float32)
        _track_offset(held, analyzer.hop, self._offset, levels)
        self._samples = held[len(starts) * analyzer.hop :]
        return analyzer.powers_at(held, starts, levels)


@kernel
def _track_offset(samples: Array, hop: int, state: Array, levels: Array) -> None:
    """A running mean. `state` is the mean so far, and the number of frames in it."""
    for t in range(len(levels)):
        total = 0.0
        for i in lanes(hop):
            total = unordered_add(total, samples[t * hop + i])
        state[1] = min(state[1] + 1, _OFFSET_FRAMES)
        state[0] += (total / hop - state[0]) / state[1]
        levels[t, 0] = state[0]


@kernel
def _measure(samples: Array, bounds: Array, spans: Array, levels: Array) -> None:
    """Each clip's span between its constant ends, its offset, and the gain to unit power."""
    for c in range(len(spans)):
        first, last = bounds[c], bounds[c + 1]
        while first < last and samples[first] == samples[bounds[c]]:
            first += 1
        while first < last and samples[last - 1] == samples[bounds[c + 1] - 1]:
            last -= 1
        sound, total, squares = samples[first:last], 0.0, 0.0
        for i in lanes(len(sound)):
            value = np.float64(sound[i])
            total, squares = unordered_add(total, value), unordered_add(squares, value * value)
        n = max(last - first, 1)
        spans[c, 0], spans[c, 1] = first, last
        levels[c, 0] = total / n
        levels[c, 1] = max(squares / n - (total / n) ** 2, 1e-60) ** -0.5


@kernel
def _cut(
    samples: Array, starts: Array, levels: Array, pre_emphasis: float, window: Array, frames: Array
) -> None:
    """Windowed frames, after each one's (offset, gain) in `levels` and pre-emphasis."""
    emphasis = np.float32(pre_emphasis)
    for t in range(len(frames)):
        x = samples[starts[t] :]
        offset, gain = levels[t, 0] * np.float32(1 - pre_emphasis), levels[t, 1]
        for i in lanes(len(window)):
            frames[t, i] = (x[i + 1] - emphasis * x[i] - offset) * gain * window[i]


@kernel
def _squared(spectrum: Array) -> Array:
    """Powers from interleaved real and imaginary parts."""
    powers = np.empty((len(spectrum), spectrum.shape[1] // 2), np.float32)
    flat, parts = powers.reshape(-1), spectrum.reshape(-1)
    for k in lanes(len(flat)):
        flat[k] = parts[2 * k] ** 2 + parts[2 * k + 1] ** 2
    return powers
