"""Training examples: stretches of the recordings as other voices, rooms and lines would give them.

Everything happens on power spectra, in which independent sounds add. The targets stay clean.
"""

from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from gather import RATE, gathered
from scipy import ndimage

from asr.arrays import Packed, bounds_of
from asr.features.mfcc import mel_filterbank
from asr.features.spectrum import Analyzer, Framing
from asr.training import noise as generated

BANDS, TOP, MEMORY = 48, 7600, 50
BINS = 257
DECIBEL_STEP = 0.45  # of the stored spectra
POWERS = np.r_[0, 10 ** (DECIBEL_STEP / 10 * np.arange(-254, 1))].astype(np.float32)
FILTERBANK = mel_filterbank(RATE, 512, BANDS, TOP)
ANALYZER = Analyzer(RATE, FILTERBANK, Framing())
TILT = np.float32(1 / (1 + ANALYZER.centres / 700))
NARROW = int((FILTERBANK[:, 129:].sum(axis=1) == 0).sum())  # bands that 8 kHz audio has
# How often a corpus is drawn from, against its share of the hours.
EMPHASIS = {"cv-multi": 2.5, "cv-en": 0.7, "sc": 2, "noise": 3, "music": 1.5, "an4": 2}
SILENT_WEIGHT = 0.25


class Spectra(NamedTuple):
    codes: Packed  # (frames, BINS) uint8 indices into POWERS
    gains: np.ndarray  # (recordings,) that bring the active frames' mean level to 1
    activity: np.ndarray  # (frames,) 1 in the foreground sound, 0 in the pauses


class Examples(NamedTuple):
    powers: Packed  # (frames, BANDS)
    sources: np.ndarray  # (frames,) the frame of the corpus that each was made from
    activity: np.ndarray  # (frames,)
    weights: np.ndarray  # (frames,) in the loss


def analyze(work: Path) -> None:
    """Store every recording's spectrum, its level, and where it stands out from its own noise."""
    analyzer, codes, gains, activity = (
        Analyzer(RATE, np.eye(BINS, dtype=np.float32), Framing()),
        [],
        [],
        [],
    )
    for samples in gathered(work).samples:
        powers = analyzer.frames(np.pad(np.float32(samples), (0, 100))) + 1e-20
        powers /= powers.max()
        codes.append((255.5 + 10 / DECIBEL_STEP * np.log10(powers)).clip(0).astype(np.uint8))
        bands = powers @ FILTERBANK.T * TILT
        parts = ndimage.uniform_filter1d(np.add.reduceat(bands, [1, 16, 34], axis=1), 2, axis=0)
        floors = np.quantile(parts, 0.04, axis=0)
        levels = bands.sum(axis=1)
        active = (parts > np.maximum(7 * floors, 2e-4 * np.quantile(levels, 0.98))).any(axis=1)
        # A stop's closure is part of the word.
        active = ndimage.binary_closing(np.pad(active, 6), np.ones(6))[6:-6]
        gains.append(1 / levels[active if active.any() else slice(None)].mean())
        activity.append(np.maximum(active, ndimage.uniform_filter1d(np.float32(active), 3) * 1.5))
    np.save(work / "codes.npy", np.vstack(codes))
    np.savez(work / "levels.npz", gains=gains, activity=np.concatenate(activity).clip(0, 1))


def analyzed(work: Path) -> Spectra:
    levels, bounds = np.load(work / "levels.npz"), gathered(work).samples.bounds // 320
    codes = Packed(np.asarray(np.load(work / "codes.npy", "r")), bounds)
    return Spectra(codes, levels["gains"], np.float32(levels["activity"]))


class Perturber:
    def __init__(self, work: Path, rng: np.random.Generator) -> None:
        self.spectra, self.rng, corpora = analyzed(work), rng, gathered(work).corpora
        chances = self.spectra.codes.lengths * np.array([EMPHASIS.get(c, 1) for c in corpora])
        self._chances = np.cumsum(chances / chances.sum())
        self._noises = np.flatnonzero(corpora == "noise")
        self._music = np.flatnonzero(corpora == "music")
        self._talk = np.flatnonzero(np.isin(corpora, ["cv-multi", "cv-en", "libri"]))
        hiss = np.vstack([generated.generate(ANALYZER, rng) for _ in range(16)])
        self._hiss = hiss / (hiss @ TILT).mean(axis=1)[:, None, None]
        # A vocal tract of another length is a filterbank at other frequencies.
        bins = np.arange(BINS)
        self._filterbanks = np.float32(
            [
                [np.interp(bins * warp, bins, band, right=0) for band in FILTERBANK]
                for warp in np.exp(np.linspace(-0.2, 0.2, 41))
            ]
        )
        used = self._filterbanks > 0
        self._support = np.uint32(np.stack([used.argmax(axis=2), used.sum(axis=2)], axis=2))

    def examples(self, frames: int) -> Examples:
        """Random examples, an even number of frames each and `frames` in all."""
        parts, left = [], frames
        while left:
            recording = min(self._chances.searchsorted(self.rng.random()), len(self._chances) - 1)
            parts.append(self.example(recording, left))
            left -= len(parts[-1][0])
        powers, *rest = map(np.concatenate, zip(*parts, strict=True))
        return Examples(Packed(powers, bounds_of([len(part[0]) for part in parts])), *rest)

    def example(self, recording: int, most: int, whole: bool = False) -> tuple[np.ndarray, ...]:
        rng, (codes, gains, activity) = self.rng, self.spectra
        first, last = codes.bounds[recording : recording + 2]
        lead = tail = 0
        if last - first > 110 and not whole:
            length = rng.integers(15, 50) if rng.random() < 0.3 else rng.integers(60, 110)
            first = rng.integers(first, last - length)
            last = first + length
            if length < 50:  # stands in for a word by itself
                lead, tail = rng.integers(12, size=2) * (rng.random() < 0.6)
        elif rng.random() < 0.4 and (active := np.flatnonzero(activity[first:last] == 1)).size > 9:
            first, last = first + active[0] + rng.integers(2), first + active[-1] + 1
            lead, tail = rng.integers(15, size=2) * (rng.random() < 0.4)
        count = round((last - first) * np.exp(rng.uniform(-0.22, 0.4)))
        sources = np.linspace(first, last - 0.01, count).astype(np.int64)
        sources = np.concatenate([np.full(lead, -1), sources, np.full(tail + 1, -1)])
        sources = sources[: min(len(sources) // 2 * 2, most)]
        active = np.where(sources < 0, np.float32(0), activity[sources])
        clean = self._bands(sources, gains[recording])
        if rng.random() < 0.08:  # a noise gate
            clean *= active[:, None]
        weights = np.maximum(active, SILENT_WEIGHT)

        mixed = self._echoed(clean, 0.25)
        for chance, pool, decibels in (
            (0.25, self._talk, (7, 24)),
            (0.2, self._noises, (3, 28)),
            (0.06, self._music, (5, 28)),
        ):
            if rng.random() < chance:
                other = pool[rng.integers(len(pool))]
                length = codes.bounds[other + 1] - codes.bounds[other]
                frames = (
                    codes.bounds[other] + (rng.integers(length) + np.arange(len(clean))) % length
                )
                gain = gains[other] * 10 ** (-rng.uniform(*decibels) / 10)
                sound = self._echoed(self._bands(frames, gain), 0.4)
                # Where the other sound is the loudest around, it might as well be the foreground.
                weights = weights * (_peaks(clean) > 1.5 * _peaks(sound))
                mixed = mixed + sound
        if rng.random() < 0.7:
            hiss = self._hiss[rng.integers(len(self._hiss))]
            frames = (rng.integers(len(hiss)) + np.arange(len(clean))) % len(hiss)
            mixed = mixed + hiss[frames] * 10 ** (-rng.uniform(3, 48) / 10)
        if rng.random() < 0.02:  # a dropout
            mixed[rng.integers(len(mixed)) :][:3] = 0
        return np.float32(mixed * self._line()), sources, active, np.float32(weights)

    def _bands(self, frames: np.ndarray, gain: float) -> np.ndarray:
        warp = min(max(round(self.rng.normal(20, 7)), 0), 40)
        bands = np.zeros((len(frames), BANDS), np.float32)
        _filter(
            self.spectra.codes.rows, frames, self._filterbanks[warp], self._support[warp], bands
        )
        return bands * np.float32(gain)

    def _echoed(self, bands: np.ndarray, chance: float) -> np.ndarray:
        if self.rng.random() > chance:
            return bands
        decay = 10 ** (-6 * 0.02 / self.rng.uniform(0.15, 0.8))
        return _echo(bands, decay, 10 ** self.rng.uniform(-1.4, 0.2))

    def _line(self) -> np.ndarray:
        """(BANDS,) power gains of a microphone and what lies behind it."""
        rng, hertz = self.rng, ANALYZER.centres
        gains = generated.random_curves(1, BANDS, rng.uniform(0, 5), rng)[0]
        if rng.random() < 0.18:
            gains /= 1 + (rng.uniform(100, 400) / hertz) ** 8
        if (kind := rng.random()) < 0.25:
            gains[NARROW:] = 0
        if kind < 0.1 or kind > 0.85:
            gains /= 1 + (hertz / rng.uniform(3300, 4000 if kind < 0.92 else 7500)) ** 60
        return gains


def _peaks(bands: np.ndarray) -> np.ndarray:
    """(frames,) the highest level that the encoder can see from each frame."""
    return ndimage.maximum_filter1d(bands @ TILT, MEMORY + 7, mode="constant", origin=21)


@numba.njit(fastmath=True)
def _filter(codes, frames, filterbank, support, bands):
    powers = np.empty(BINS, np.float32)
    for t, frame in enumerate(frames):
        if frame >= 0:
            for k in range(BINS):
                powers[k] = POWERS[codes[frame, k]]
            for band in range(BANDS):
                first, total = support[band, 0], np.float32(0)
                for k in range(support[band, 1]):
                    total += filterbank[band, first + k] * powers[first + k]
                bands[t, band] = total


@numba.njit(fastmath=True)
def _echo(bands, decay, share):
    echoed, ringing = bands.copy(), np.zeros(BANDS)
    for t in range(len(bands)):
        for band in range(BANDS):
            echoed[t, band] += ringing[band] * np.random.gamma(3, 1 / 3)
            ringing[band] = decay * ringing[band] + (1 - decay) * share * bands[t, band]
    return echoed
