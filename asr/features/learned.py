"""The learned front end: the encoder's direction for each frame, with a few cepstra beside it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np

from asr.features.encoder import STRIDE, Encoder, EncoderStream
from asr.features.features import Features
from asr.features.front_end import FrontEnd
from asr.features.general import GeneralSound
from asr.features.spectrum import Analyzer, Framing, triangles
from asr.jit import columns, kernel, lanes, multiply, unordered_add, unordered_max
from asr.jit.matmul import widened
from asr.util.arrays import Array, Generator, Packed, bounds_of, runs
from asr.util.container import shipped, unpack
from asr.util.saved import Positive, Range, Saved, Tree, require

FILE = "encoder.safetensors"  # in `models/`
RATE = 16_000  # that encoders are trained at
_SILENCE, _SOUND = -2, -1  # the direction's last two axes; the others say which speech sound it is
_TILT_CORNER = 700.0  # Hz
_MOST_CEPSTRA = 3.5  # times their usual weight


class Balance(NamedTuple):
    """Lengths in the feature space, where a state's deviation is 1."""

    direction: Positive = 5.5
    cepstra: Positive = 0.7


@dataclass(frozen=True, eq=False)
class Learned(FrontEnd):
    gains: Array  # (bands,) float32: bring the analyzer's powers to what the encoder knows
    encoder: Encoder
    general: GeneralSound
    balance: Balance
    pitch_axes: int  # those before the last two say how the pitch moves

    @classmethod
    def at(cls, rate: int) -> Self:
        corners, rest = _shipped()
        analyzer, gains = analysis(rate, corners)
        return cls(analyzer, gains, *rest)

    @classmethod
    def load(cls, saved: Saved) -> Self:
        analyzer, rest = Analyzer.load(saved.part("analyzer")), _fields(saved)
        require(analyzer.bands <= rest[0].bands, "the encoder does not fit the analyzer")
        gains = saved.array("gains", np.float32, analyzer.bands, low=0, high=1000)
        return cls(analyzer, gains, *rest)

    def saved(self) -> Tree:
        return super().saved() | {"encoder": self.encoder.saved(), "general": self.general.saved()}

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The direction in two halves, and the cepstra."""
        n = len(self.encoder.output.bias) // STRIDE
        return n // 2, n - n // 2, self.encoder.bypass.shape[1] // STRIDE

    @cached_property
    def parts(self) -> Array:
        """The speech sound, the movement of the pitch, and the cepstra."""
        n = self.dimensions - self.widths[-1]
        pitch = n + _SILENCE - self.pitch_axes
        return np.array([(0, pitch), (pitch, n + _SILENCE), (n, self.dimensions)], np.int64)

    def extract(self, spectra: Packed) -> Features:
        if not spectra.lengths.all():  # an empty clip gets one silent frame
            bounds = bounds_of(np.maximum(spectra.lengths, 1))
            rows = np.zeros((bounds[-1], self.analyzer.bands), np.float32)
            rows[runs(bounds[:-1], spectra.lengths)] = spectra.rows
            spectra = Packed(rows, bounds)
        return self._features(*self.encoder(spectra, self.gains), spectra.bounds)

    def fitted(self, speech: Array, corpus_scale: float = 0.0) -> Self:
        """Cepstra vary with the voice and the room, so they count for more once takes show how."""
        factors = np.ones(self.dimensions, np.float32)
        factors[-self.widths[-1] :] = factor = 1 + (_MOST_CEPSTRA - 1) * corpus_scale
        return replace(
            self,
            balance=self.balance._replace(cepstra=self.balance.cepstra * factor),
            general=replace(self.general, scales=self.general.scales * factors),
        )

    def background(self, count: int, rng: Generator) -> Array:
        chances = self.general.counts / self.general.counts.sum()
        return rng.choice(self.general.codewords, count, p=chances)

    def remembering(self, spectra: Iterable[Packed], jobs: int | None) -> Self:
        from asr.features.encoder.remembering import RememberingEncoder

        return replace(self, encoder=RememberingEncoder.of(self.encoder, spectra, self.gains, jobs))

    def open_stream(self) -> _Stream:
        return _Stream(self)

    def directions(self, vectors: Array) -> Array:
        """(frames, n) unit vectors, from (frames, dimensions) features."""
        return vectors[:, : -self.widths[-1]] / np.float32(self.balance.direction)

    @staticmethod
    def noisiness(directions: Array) -> Array:
        """(n,) the share of each direction that is sound, but no speech."""
        return directions[:, _SOUND] ** 2

    def speech(self, vectors: Array) -> Array:
        """The share of each direction that is neither silence nor other sound."""
        axes = vectors.T[: -self.widths[-1]]
        return 1 - (axes[_SILENCE] ** 2 + axes[_SOUND] ** 2) / np.float32(self.balance.direction**2)

    def familiarity(self, vectors: Array) -> Array:
        return _best_cosines(vectors, self._general_sounds)

    @cached_property
    def _general_sounds(self) -> Array:
        """(the first part's columns, codewords) unit vectors."""
        sounds = self.general.codewords[:, : self.parts[0, 1]].T
        return widened(sounds / (np.linalg.norm(sounds, axis=0) + np.float32(1e-6)))

    def _features(self, learned: Array, cepstra: Array, bounds: Array) -> Features:
        vectors = np.empty((len(learned), self.dimensions), np.float32)
        strength, activity = np.empty((2, len(learned)), np.float32)
        _join(learned, cepstra, *self.balance, vectors, strength, activity)
        shifts = np.zeros(len(bounds) - 1, np.int64)
        return Features(Packed(vectors, bounds), strength, activity, shifts)


@kernel
def _join(
    learned: Array,
    cepstra: Array,
    length: float,
    weight: float,
    vectors: Array,
    strength: Array,
    activity: Array,
) -> None:
    """Each frame's direction at that `length`, and its weighted cepstra.

    Its strength is the log of its own squared length, which shrinks where the encoder is unsure.
    """
    n = learned.shape[1]
    for t in range(len(learned)):
        squares = np.float32(1e-12)
        for j in lanes(n):
            squares = unordered_add(squares, learned[t, j] * learned[t, j])
        strength[t], activity[t] = math.log(squares), 1 - learned[t, _SILENCE] ** 2 / squares
        # The noise in a pause has cepstra too, but they say nothing of the word.
        scale, share = np.float32(length / math.sqrt(squares)), np.float32(weight * activity[t])
        for j in lanes(n):
            vectors[t, j] = learned[t, j] * scale
        for j in lanes(cepstra.shape[1]):
            vectors[t, n + j] = cepstra[t, j] * share


@kernel
def _best_cosines(vectors: Array, units: Array) -> Array:
    """(frames,) from 0 to 1, between the vectors' first columns and the (n, others) `units`."""
    n, best = len(units), np.empty(len(vectors), np.float32)
    for first in range(0, len(vectors), 48):  # so that the products stay in the cache
        own = vectors[first : first + 48, :n].copy()
        products = np.empty((len(own), units.shape[1]), np.float32)
        multiply(own, units, products)
        for t in range(len(own)):
            top, squares = np.float32(0), np.float32(1e-6)
            for j in columns(units.shape[1]):
                top = unordered_max(top, products[t, j])
            for j in columns(n):
                squares = unordered_add(squares, own[t, j] * own[t, j])
            best[first + t] = top / math.sqrt(squares)
    return best


class _Stream:
    def __init__(self, front_end: Learned) -> None:
        self._front_end = front_end
        self.delay = front_end.encoder.look_ahead - 1
        self._encoder = EncoderStream(front_end.encoder, front_end.gains)
        self._waiting = 0  # frames

    def push(self, powers: Array, last: bool = False) -> Features:
        waiting = self._waiting + len(powers)
        learned, cepstra = (rows[:waiting] for rows in self._encoder.push(powers, last))
        self._waiting = waiting - len(learned)
        return self._front_end._features(learned, cepstra, np.array([0, len(learned)]))


def analysis(rate: int, corners: Array) -> tuple[Analyzer, Array]:
    """Those of the bands between `corners` that fit under `rate`, and (bands,) gains to level them.

    The gains undo the difference that the rate makes to pre-emphasis, and some of the rest.
    """
    framing = Framing()
    usual = Analyzer(RATE, triangles(corners, RATE, framing.fft_size(RATE)), framing)
    hertz = np.linspace(0, RATE / 2, usual.filterbank.shape[1])
    bands = np.count_nonzero(~usual.filterbank[:, hertz > rate / 2].any(axis=1))
    analyzer = Analyzer(rate, triangles(corners, rate, framing.fft_size(rate))[:bands], framing)
    gains = usual.emphasis[:bands] / analyzer.emphasis / (1 + usual.centres[:bands] / _TILT_CORNER)
    return analyzer, gains.astype(np.float32)


def _fields(saved: Saved) -> tuple[Encoder, GeneralSound, Balance, int]:
    encoder = Encoder.load(saved.part("encoder"))
    outputs, bypassed = len(encoder.output.bias), encoder.bypass.shape[1]
    fits = outputs % STRIDE == bypassed % STRIDE == 0 and min(outputs, bypassed) > 2 * STRIDE
    require(fits, "the encoder's outputs do not fit")
    general = GeneralSound.load(saved.part("general"), (outputs + bypassed) // STRIDE)
    pitch_axes = saved.number("pitch_axes", Annotated[int, Range(0, outputs // STRIDE - 3)])
    return encoder, general, saved.record("balance", Balance), pitch_axes


@cache
def _shipped() -> tuple[Array, tuple[Encoder, GeneralSound, Balance, int]]:
    """The corners of the bands that the encoder was trained on, in Hz; and the other fields."""
    saved = Saved(unpack(shipped(FILE).read_bytes()))
    return saved["corners"], _fields(saved)
