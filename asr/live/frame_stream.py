"""A stream's samples become scored frames, at once and whatever their chunks."""

import numpy as np

from asr.decoding.frames import AHEAD_SECONDS, Frames, levels_of
from asr.features.spectrum import SpectrumStream
from asr.live.dropouts import Concealer
from asr.model.model import Model
from asr.util.arrays import Array


class FrameStream:
    def __init__(self, model: Model, rate: int) -> None:
        self._model = model
        self._conceal = Concealer(rate)
        self._spectrum = SpectrumStream(model.front_end.analyzer.at(int(rate)))
        self._features = model.front_end.open_stream()
        self._waiting = np.empty(0, np.float32)  # decibels of the frames that have yet to come out
        self._unheard: list[Array] = []
        delay, analyzer = self._features.delay, self._spectrum.analyzer
        self._ahead = min(analyzer.frames_in(AHEAD_SECONDS), delay)
        self.seconds_per_frame = analyzer.hop / int(rate)
        # Front ends move two frames at a time, so calling on them in between is a waste.
        self._step = 2 * analyzer.hop
        self._missing = self._spectrum.samples_for(2 - delay % 2)

    def feed(self, samples: Array, last: bool = False) -> Frames | None:
        """Take (samples,) float32; return the frames that are ready."""
        self._unheard.append(samples)
        self._missing -= len(samples)
        if self._missing > 0 and not last:
            return None
        powers = self._spectrum.push(self._conceal(np.concatenate(self._unheard)))
        self._unheard, self._missing = [], self._missing % self._step or self._step
        features, hmms = self._features.push(powers, last), self._model.hmms
        decibels = np.append(self._waiting, self._model.front_end.analyzer.decibels(powers))
        ready = len(features.activity)
        self._waiting = decibels[ready:]
        if not ready:
            return None
        table = hmms.log_likelihoods(features, pause_activity=hmms.topology.pauses.activity)
        levels = levels_of(decibels, np.array([0, len(decibels)]), self._ahead)
        return Frames(features, table, levels[:ready])
