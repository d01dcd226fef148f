"""Sound with its truth: which tokens are said in it, and when."""

from collections.abc import Sequence
from typing import NamedTuple

import disturb
import numpy as np
from gather import HOP
from scipy import fft
from tokens import Token, Tokens

from asr.features.learned import RATE

LEAST_TRIMMED = 0.14  # seconds
_FADE = np.linspace(0, 1, 64, dtype=np.float32)


class Unit(NamedTuple):
    key: str
    start: int  # samples
    end: int
    known: bool  # whether it is, or is part of, a word of the vocabulary


class Speech(NamedTuple):
    """A false start, a hesitation or a noise is no unit."""

    samples: np.ndarray  # float32 at about level 1
    units: Sequence[Unit] = ()

    def known(self, keys: set[str] | None = None) -> Speech:
        """With all the units marked as known, or those that have these keys."""
        marked = [one._replace(known=keys is None or one.key in keys) for one in self.units]
        return self._replace(units=marked)


def pause(seconds: float) -> Speech:
    return Speech(np.zeros(round(seconds * RATE), np.float32))


def joined(*parts: Speech) -> Speech:
    units, at = [], 0
    for part in parts:
        units += [one._replace(start=one.start + at, end=one.end + at) for one in part.units]
        at += len(part.samples)
    return Speech(np.concatenate([part.samples for part in parts]), units)


def faded(samples: np.ndarray) -> np.ndarray:
    samples = np.array(samples, np.float32)
    samples[: len(_FADE)] *= _FADE
    samples[-len(_FADE) :] *= _FADE[::-1]
    return samples


def cut(tokens: Tokens, run: Sequence[Token], whole: bool = False) -> Speech:
    """Tokens that follow each other in one source; with all of that source, if `whole`."""
    sound = tokens.sound(run[0].source)
    start, end = (0, len(sound)) if whole else (run[0].start, run[-1].end)
    samples = faded(sound[start:end])
    units = [Unit(one.key, one.start - start, one.end - start, False) for one in run]
    return Speech(samples / np.float32(disturb.level(samples)), units)


def in_turn(
    parts: Sequence[Speech], longest: float, rng: np.random.Generator, decibels: float = 1.4
) -> Speech:
    """At levels that vary so much, with pauses of up to `longest` seconds, but mostly short."""
    pieces = []
    for part in parts:
        gain = np.float32(10 ** rng.normal(0, decibels / 20))
        pieces += [pause(longest * rng.random() ** 2), part._replace(samples=gain * part.samples)]
    return joined(*pieces[1:])


def in_another_voice(speech: Speech, rng: np.random.Generator) -> Speech:
    """Larger or smaller, and through another microphone."""
    size = np.exp(rng.uniform(-0.25, 0.25))
    samples = disturb.tilted(disturb.faster(speech.samples, size), rng)
    units = [
        one._replace(start=int(one.start / size), end=int(one.end / size)) for one in speech.units
    ]
    return Speech(samples / np.float32(disturb.level(samples)), units)


def through(speech: Speech, microphone: int) -> Speech:
    """Each number is a microphone with a colour of its own."""
    rng, size = np.random.default_rng(microphone), -(-len(speech.samples) // 4096) * 4096
    gains = disturb.colour(fft.rfftfreq(size, 1 / RATE), rng.uniform(1, 6), rng)
    samples = fft.irfft(fft.rfft(speech.samples, size) * gains)[: len(speech.samples)]
    return speech._replace(samples=samples / np.float32(disturb.level(samples)))


def trimmed(word: Speech, decibels: float) -> Speech:
    """As a tool leaves it that removes the ends which are so far under the peak."""
    powers, (unit,) = disturb.envelope(word.samples), word.units
    first, last = np.flatnonzero(powers >= powers.max() * 10 ** (-decibels / 10))[[0, -1]].tolist()
    start, end = max(first * HOP, unit.start), min((last + 1) * HOP, unit.end)
    if end - start < max(LEAST_TRIMMED * RATE, 0.4 * (unit.end - unit.start)):
        return word
    return Speech(faded(word.samples[start:end]), [unit._replace(start=0, end=end - start)])


def stammered(word: Speech, rng: np.random.Generator) -> Speech:
    """Its beginning comes a few times first."""
    start, parts, gap = word.units[0].start, [], rng.uniform(0, 0.25)
    for _ in range(rng.integers(1, 4)):
        length = min(round(rng.uniform(0.08, 0.2) * RATE), 2 * (word.units[-1].end - start) // 3)
        parts += [Speech(faded(word.samples[start:][: max(length, 128)])), pause(gap)]
    return joined(*parts, word)


def hesitation(voice: Speech, rng: np.random.Generator) -> Speech:
    """The loudest vowel of some speech, drawn out as in "uh"."""
    middle = np.convolve(voice.samples**2, np.hanning(800), "same").argmax()
    vowel = voice.samples[max(middle - 400, 0) : middle + 400]
    held = np.resize(np.append(vowel, vowel[::-1]), round(rng.uniform(0.25, 0.7) * RATE))
    swell = np.minimum(5 * np.hanning(len(held)), 1) * rng.uniform(0.3, 0.9)
    return Speech(np.float32(held * swell))
