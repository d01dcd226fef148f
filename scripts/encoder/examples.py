"""Training examples: stretches of the recordings, each heard clean and in a new scene."""

from pathlib import Path
from typing import NamedTuple

import disturb
import numpy as np
from align import aligned
from bands import ANALYZER, BANDS, GAINS
from corpora import NO_SPEECH
from gather import HOP, gathered
from prosody import measured
from scenes import Scenes

from asr.features.encoder import STRIDE, Inputs, input_steps
from asr.util.arrays import Packed, bounds_of

# How often a corpus is drawn from, against its share of the hours.
EMPHASIS = {
    "cv-multi": 3,
    "cv-en": 0.7,
    "cmn": 0.8,
    "sc": 2.5,
    "prompts": 0.7,
    "ocean": 0.8,
    "synthesized": 0.5,
}
SIZE, TEMPO = 0.085, (-0.35, 0.22)  # log ratios: a deviation; a range
WHISPERED_SHARE = 0.03
# Tools that trim by loudness take a word's faint ends with the silence. Decibels under the peak.
TRIMMED_SHARE, TRIMMED_DECIBELS = 0.3, (10, 28)
# The pitch axes: the mean over some frames less that over others, and the size of a plain change.
CONTOURS = ((0, 3), (-3, 0), 0.09), ((0, 8), (-8, 0), 0.17), ((-1, 1), (-30, 10), 0.2)
_FADE = np.linspace(0, 1, 80, dtype=np.float32)


class Batch(NamedTuple):
    """The clean examples' steps, then those of the same disturbed. The rest is by frame."""

    steps: np.ndarray
    bounds: np.ndarray  # of the examples' steps, padded to one length for the compiler's sake
    teacher: np.ndarray
    speech: np.ndarray  # from 0 to 1, like the next
    sound: np.ndarray  # that is no speech
    contours: np.ndarray  # (frames, len(CONTOURS))
    phones: np.ndarray  # (frames, 3) as in `Alignments`, with the middle one in thirds
    languages: np.ndarray
    leads: np.ndarray  # 0 where another sound is the loudest around, so might be the foreground


class Examples:
    def __init__(self, work: Path, rng: np.random.Generator) -> None:
        real, made = (gathered(work, name, in_memory=True) for name in ("real", "synthesized"))
        self._rng = rng
        self._scenes, self._teacher = Scenes(real, rng), np.load(work / "targets.npy")
        self._samples, recordings = (
            [*real.samples, *made.samples],
            real.recordings + made.recordings,
        )
        self._bounds = bounds_of([len(samples) // HOP for samples in self._samples])
        self._activity, self._pitch = np.hstack([measured(work), measured(work, "synthesized")])
        # Each frame's real frame, which has its targets.
        self._sources = np.r_[np.arange(real.bounds[-1]), np.load(work / "sources.npy")]
        phones, places, self._words, _ = aligned(work)
        self._phones = phones * np.int16([1, 3, 1]) + places[:, None] * np.int16([0, 1, 0])
        self._phones[self._words < 0] = -1
        self._languages = np.unique([one.language for one in recordings], return_inverse=True)[1]
        self._no_speech = np.array([one.corpus in NO_SPEECH for one in recordings])
        emphasis = [EMPHASIS.get(one.corpus, 1) * (not one.held_out) for one in recordings]
        chances = np.diff(self._bounds) * emphasis
        self._chances = np.cumsum(chances) / chances.sum()

    def phone_counts(self) -> np.ndarray:
        """(languages, 3 * phones) frames."""
        languages = self._languages.repeat(np.diff(self._bounds))[: len(self._phones)]
        counts = np.zeros((self._languages.max() + 1, self._phones.max() + 1))
        np.add.at(counts, (languages[self._words >= 0], self._phones[self._words >= 0, 1]), 1)
        return counts

    def batch(self, frames: int) -> Batch:
        parts, left = [], frames
        self._scenes.renew()
        while left:
            parts.append(self._example(int(self._chances.searchsorted(self._rng.random())), left))
            left -= len(parts[-1][0])
        clean, disturbed, recordings, own, contours, leads = map(
            np.concatenate, zip(*parts, strict=True)
        )
        powers = Packed(
            np.vstack([clean, disturbed]), bounds_of(2 * [len(one[0]) for one in parts])
        )
        steps = input_steps(powers, GAINS, BANDS, Inputs())
        activity, sources = self._activity[own] * (own >= 0), self._sources[own]
        sound = activity * self._no_speech[recordings]
        return Batch(
            steps.rows,
            np.pad(steps.bounds, (0, len(steps.rows) - len(steps)), "edge"),
            self._teacher[sources],
            activity - sound,
            sound,
            contours,
            np.where(activity[:, None] == 1, self._phones[sources], -1).astype(np.int64),
            self._languages[recordings],
            leads,
        )

    def _example(self, recording: int, most: int) -> tuple[np.ndarray, ...]:
        """By frame: clean and disturbed powers, recording, its frame or -1, contours and leads."""
        rng, start = self._rng, self._bounds[recording]
        first, last, lead, tail = self._stretch(recording)
        clean = np.float32(self._samples[recording][HOP * first : HOP * last + 80])
        clean[: len(_FADE)] *= _FADE
        clean[-len(_FADE) :] *= _FADE[::-1]
        size = float(np.exp(np.clip(rng.normal(0, SIZE), -0.22, 0.22)))
        speech = np.pad(disturb.faster(clean, size), (HOP * lead, HOP * tail + 100))
        said = disturb.whispered(speech, rng) if rng.random() < WHISPERED_SHARE else speech
        clean = self._scenes.hissing(speech / np.float32(disturb.level(speech)))
        mixed, leads = self._scenes(said / np.float32(disturb.level(said)))

        # Another tempo is only another hop.
        window = len(ANALYZER.window)
        starts = np.arange(0, len(mixed) - window - 1, HOP * np.exp(rng.uniform(*TEMPO)))
        starts = np.int64(starts[: min(len(starts) // STRIDE * STRIDE, most)])
        levels = np.tile(np.float32([0, 1]), (len(starts), 1))
        line = self._scenes.line()
        powers = (
            ANALYZER.powers_at(clean, starts, levels) * (line if rng.random() < 0.8 else 1),
            ANALYZER.powers_at(mixed, starts, levels) * line,
        )
        frames = np.int64(np.rint(((starts + window / 2 - HOP * lead) * size - window / 2) / HOP))
        own = np.where((frames >= 0) & (frames < last - first), start + first + frames, -1)
        pitch = self._pitch[own] * (own >= 0) * (not self._no_speech[recording])
        leads = np.float32(leads[np.minimum(starts // HOP, len(leads) - 1)])
        return *powers, np.full(len(own), recording), own, contours_of(pitch), leads

    def _stretch(self, recording: int) -> tuple[int, int, int, int]:
        """Its first and after-last frame, and the frames of silence before and after."""
        rng, own = self._rng, slice(*self._bounds[recording : recording + 2])
        first, last, active = 0, own.stop - own.start, np.flatnonzero(self._activity[own] == 1)
        padded = rng.random() < 0.45
        if last > 120 and len(active) > 40:
            short = rng.random() < 0.55  # it stands in for a word by itself
            length = rng.integers(12, 55) if short else min(rng.integers(60, 170), last)
            first = int(np.clip(rng.choice(active) - length // 2, 0, last - length))
            last, padded = first + length, rng.random() < (0.6 if short else 0.3)
            edges = np.flatnonzero(np.diff(self._words[self._sources[own]])) + 1
            if len(edges):
                near = edges[abs(edges - np.array([[first], [last]])).argmin(axis=1)]
                first, last = near.tolist() if near[1] - near[0] >= 10 else (first, last)
        elif rng.random() < 0.5 and len(active) > 9:
            first, last = active[0] + rng.integers(2), active[-1] + 1
        if not padded and rng.random() < TRIMMED_SHARE:
            powers = disturb.envelope(
                np.float32(self._samples[recording][HOP * first : HOP * last])
            )
            least = powers.max() * 10 ** (-rng.uniform(*TRIMMED_DECIBELS) / 10)
            start, end = first + np.flatnonzero(powers >= least)[[0, -1]]
            first, last = (start, end + 1) if end - start >= 10 else (first, last)
        lead, tail = (rng.integers(28, size=2) * padded).tolist()
        return first, last, lead, tail


def contours_of(pitch: np.ndarray) -> np.ndarray:
    """(frames, len(CONTOURS)) from -1 to 1: how the log pitch moves, whatever its height."""
    sums, frames = (
        np.cumsum(np.pad([pitch, pitch > 0], ((0, 0), (1, 0))), 1, float),
        np.arange(len(pitch)),
    )

    def mean(first: int, last: int) -> np.ndarray:
        ends = np.minimum(frames + last + 1, len(pitch))
        total, count = sums[:, ends] - sums[:, np.maximum(frames + first, 0)]
        return total / np.maximum(count, 1)

    changes = [(mean(*late) - mean(*early)) / plain for late, early, plain in CONTOURS]
    return np.float32(np.tanh(changes) * (pitch > 0)).T
