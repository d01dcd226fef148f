"""What the MFCC and LPC front ends share: levelling before the cepstra, and deltas after."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np

from asr.features.deltas import with_deltas
from asr.features.features import Features
from asr.features.front_end import FrontEnd, Options
from asr.features.levels import UNLEVELLED, Levelling, level
from asr.features.spectrum import Analyzer, Framing
from asr.util.arrays import Array, Packed
from asr.util.errors import SettingsError
from asr.util.saved import Fraction, Range, Saved, Switch, Tree

_Hertz = Annotated[float, Range(100, 10_000)]
_Reach = Annotated[int, Range(1, 10)]


class CepstralConfig(NamedTuple):
    coefficients: Annotated[int, Range(2, 40)] = 11  # the energy included
    # Of the loud frames' mean. All of it would cancel the microphone, but in a clip this short
    # the mean is also part of the word.
    mean_share: Fraction = 0.2
    tilt: Annotated[float, Range(0, 4)] = 2.0  # brings back what pre-emphasis took
    tilt_corner: _Hertz = 700.0
    loudness_corner: _Hertz = 1000.0  # bands above it count less towards a frame's level
    delta_reach: _Reach = 2  # frames on each side
    acceleration_reach: _Reach = 1
    deltas: Switch = 1


@dataclass(frozen=True, eq=False)
class Cepstral(FrontEnd):
    """Cepstra, deltas and delta-deltas, each a stream. The first cepstrum follows the energy.

    `scale` is (dimensions,) factors that give each feature unit variance on training speech.
    """

    config: CepstralConfig = CepstralConfig()
    levelling: Levelling = Levelling()
    scale: Array = field(default_factory=lambda: np.ones(1, np.float32))

    options: ClassVar[tuple[str, ...]] = (
        "window_ms",
        "hop_ms",
        "coefficients",
        "levelling",
        "noise_subtraction",
        "mean_subtraction",
        "root_cepstra",
        "deltas",
    )

    @classmethod
    @abstractmethod
    def _analyzer(cls, rate: int, framing: Framing) -> Analyzer: ...

    @abstractmethod
    def _equalizer(self, tilt: Array) -> Array:
        """(bands,) the power gains that this front end applies, given the tilt's."""

    @abstractmethod
    def _cepstra(self, powers: Array) -> Array:
        """(frames, count) from (frames, bands) positive powers."""

    @staticmethod
    def _shared(saved: Saved) -> Tree:
        config = saved.record("config", CepstralConfig)
        return {
            "analyzer": Analyzer.load(saved.part("analyzer")),
            "config": config,
            "levelling": saved.record("levelling", Levelling),
            "scale": saved.array(
                "scale", np.float32, (1 + 2 * config.deltas) * config.coefficients, low=0
            ),
        }

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.config.coefficients,) * (1 + 2 * self.config.deltas)

    def configured(self, options: Options) -> Self:
        usual, config = self.analyzer.framing, self.config
        framing = usual._replace(
            window_seconds=(options["window_ms"] or 0) / 1000 or usual.window_seconds,
            hop_seconds=(options["hop_ms"] or 0) / 1000 or usual.hop_seconds,
            verbatim=int(not options["levelling"]),
        )
        config = config._replace(
            coefficients=options["coefficients"] or config.coefficients,
            mean_share=config.mean_share * bool(options["mean_subtraction"]),
            tilt=config.tilt * bool(options["levelling"]),
            deltas=int(bool(options["deltas"])),
        )
        levelling = self.levelling if options["levelling"] else UNLEVELLED
        if not options["noise_subtraction"]:
            levelling = levelling._replace(over_subtraction=0.0)
        analyzer = self._analyzer(self.analyzer.rate, framing)
        if config.coefficients > analyzer.bands:
            raise SettingsError(
                f"at {analyzer.rate} Hz, coefficients may be at most {analyzer.bands}"
            )
        return replace(self, analyzer=analyzer, config=config, levelling=levelling)

    def extract(self, spectra: Packed) -> Features:
        config = self.config
        powers, loud, shifts = level(spectra, *self._weights, self.levelling)
        cepstra, starts = self._cepstra(powers.rows), powers.bounds[:-1]
        means = np.add.reduceat(cepstra * loud[:, None], starts)
        means *= config.mean_share / np.maximum(np.add.reduceat(loud, starts), 1)[:, None]
        means[:, 0] = 0  # the energy is relative to the peak already
        cepstra -= means.repeat(powers.lengths, axis=0)
        vectors, reaches = cepstra, (config.delta_reach, config.acceleration_reach)
        if config.deltas:
            vectors = with_deltas(Packed(cepstra, powers.bounds), *reaches)
        vectors *= self.scale
        return Features(Packed(vectors, powers.bounds), vectors[:, 0].copy(), loud, shifts)

    def fitted(self, speech: Array, corpus_scale: float = 0.0) -> Self:
        """With unit variance, each feature counts equally in a codebook's distances."""
        if not (self.levelling.relative or self.config.deltas):
            return replace(self, scale=np.ones(self.dimensions, np.float32))
        return replace(self, scale=self.scale / np.maximum(speech.std(axis=0), 1e-3))

    @cached_property
    def _weights(self) -> tuple[Array, Array]:
        """The equalizer, and each band's part in a frame's level after it."""
        hertz, config = self.analyzer.centres, self.config
        tilt = (1 + hertz / config.tilt_corner) ** -config.tilt
        gains = self._equalizer(tilt)
        loudness = tilt / gains / (1 + (hertz / config.loudness_corner) ** 2)
        return np.asarray(gains, np.float32), np.asarray(loudness, np.float32)
