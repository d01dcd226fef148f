"""Speech placed in a scene: a room, other sounds, and a microphone with what lies behind it."""

from copy import copy

import disturb
import numpy as np
from bands import ANALYZER, BANDS, NARROW
from corpora import NO_SPEECH
from gather import FULL_SCALE, Gathered
from scipy import ndimage

from asr.features.encoder import Inputs

# How often each other sound is there, and how many decibels under the speech.
OTHERS = {"talk": (0.42, (5, 20)), "noise": (0.33, (3, 22)), "music": (0.05, (4, 22))}
HISS, FAINT_HISS = (0.55, (4, 35)), (0.6, (32, 60))
ROOM_SHARE = 0.5
EFFECTS = (disturb.clipped, 0.05), (disturb.gated, 0.06), (disturb.coded, 0.035)
_TALK = "cv-multi", "cv-en", "libri"
_BANK = 400  # rooms, and loops of hiss, at any time


class Scenes:
    def __init__(self, data: Gathered, rng: np.random.Generator, held_out: bool = False) -> None:
        self._samples, self._rng = data.samples, rng
        corpora, usable = data.corpora, data.held_out == held_out
        kinds = {"talk": _TALK} | {name: [name] for name in NO_SPEECH}
        self._pools = {k: np.flatnonzero(np.isin(corpora, v) & usable) for k, v in kinds.items()}
        self._pools["music"] = np.flatnonzero(corpora == "music")  # none of it is held out
        self._rooms = [disturb.room(rng) for _ in range(_BANK)]
        self._hisses = [disturb.hiss(rng) for _ in range(_BANK)]

    def with_generator(self, rng: np.random.Generator) -> Scenes:
        other = copy(self)
        other._rng = rng
        return other

    def renew(self) -> None:
        """Replace a room and a hiss, so that none is heard often."""
        at = self._rng.integers(_BANK)
        self._rooms[at], self._hisses[at] = disturb.room(self._rng), disturb.hiss(self._rng)

    def in_room(self, samples: np.ndarray) -> np.ndarray:
        return disturb.reverberant(samples, self._rooms[self._rng.integers(_BANK)])

    def other(self, kind: str, length: int) -> np.ndarray:
        """A stretch of another sound, of about unit power."""
        rng, pool = self._rng, self._pools[kind]
        factor = np.exp(rng.uniform(-0.15, 0.15) * (1 if kind == "talk" else 3))
        whole = self._samples[pool[rng.integers(len(pool))]]
        sound = disturb.faster(_stretch(whole, round(length * factor) + 8, rng), factor)[:length]
        # A quiet stretch of a loud recording stays quiet.
        gain = 1 / max(sound.std(), 0.03 * FULL_SCALE)
        if rng.random() < 0.5:
            power, sound = sound.std(), disturb.tilted(sound, rng)
            gain *= power / (sound.std() + 1e-9)
        return sound * np.float32(gain)

    def hissing(self, speech: np.ndarray, how: tuple = FAINT_HISS) -> np.ndarray:
        """`speech` is at level 1, here and below."""
        rng, (chance, decibels) = self._rng, how
        if rng.random() > chance:
            return speech
        hiss = _stretch(self._hisses[rng.integers(_BANK)], len(speech), rng)
        return speech + hiss * 10 ** (-rng.uniform(*decibels) / 20)

    def __call__(self, speech: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The samples that are recorded, and (hops,) whether the speech is the loudest around."""
        rng = self._rng
        others = np.zeros_like(speech)
        for kind, (chance, decibels) in OTHERS.items():
            if rng.random() < chance:
                others += self.other(kind, len(speech)) * 10 ** (-rng.uniform(*decibels) / 20)
        leads = _peaks(speech) >= 1.5 * _peaks(others)
        if rng.random() > ROOM_SHARE:
            mixed = speech + others
        elif rng.random() < 0.5:
            mixed = self.in_room(speech + others)
        else:
            mixed = self.in_room(speech) + others
        mixed = self.hissing(mixed, HISS)
        for effect, chance in EFFECTS:
            if rng.random() < chance:
                mixed = effect(mixed, rng)
        if rng.random() < 0.02:  # a dropout
            mixed[rng.integers(len(mixed)) :][: rng.integers(100, 1000)] = 0
        return mixed, leads

    def line(self) -> np.ndarray:
        """(BANDS,) power gains of a microphone, and of the rates that its sound has been at."""
        rng, hertz = self._rng, ANALYZER.centres
        gains = disturb.colour(hertz, rng.uniform(0, 4.5), rng) ** 2
        if rng.random() < 0.2:
            gains /= 1 + (rng.uniform(80, 400) / hertz) ** 8
        if (kind := rng.random()) < 0.27:
            gains[NARROW:BANDS] = 0
        if kind < 0.15 or kind > 0.8:
            gains /= 1 + (hertz / rng.uniform(3300, 4000 if kind < 0.87 else 7800)) ** 60
        return gains


def _stretch(samples: np.ndarray, length: int, rng: np.random.Generator) -> np.ndarray:
    """From a random place, looped if need be."""
    start = rng.integers(len(samples))
    rest = np.resize(samples, max(length - len(samples) + start, 0))
    return np.concatenate([samples[start : start + length], rest], dtype=np.float32)


def _peaks(samples: np.ndarray) -> np.ndarray:
    """(hops,) the highest level that the encoder can see from each."""
    ahead, size = 10, Inputs().memory + 10
    origin = (size - 1) // 2 - ahead
    return ndimage.maximum_filter1d(disturb.envelope(samples), size, mode="constant", origin=origin)
