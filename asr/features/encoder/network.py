"""The whole encoder, for clips and for streams."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from asr.features.encoder.inputs import SPAN, STRIDE, Inputs, input_steps
from asr.features.encoder.layers import Dense, normalized
from asr.features.encoder.trunk import Trunk
from asr.jit.matmul import matmul
from asr.util.arrays import Array, Packed, runs
from asr.util.saved import Range, Saved, Tree

_BATCH_FRAMES = 512  # at once: the activations stay in the processor's cache
_SPARE_STEPS = 64  # in a stream's buffers


@dataclass(frozen=True, eq=False)
class Encoder:
    inputs: Inputs
    bands: int  # that it was trained on; an analyzer may lack the highest
    trunk: Trunk
    output: Dense
    bypass: Array  # (step inputs, STRIDE * n) float32: further outputs, linear in the input

    @classmethod
    def load(cls, saved: Saved) -> Self:
        bands = saved.number("bands", Annotated[int, Range(4, 256)])
        trunk = Trunk.load(saved, inputs := SPAN * (bands + 2))
        bypass = saved.array("bypass", np.float32, inputs, None, low=-100, high=100)
        output = Dense.load(saved.part("output"), trunk.width)
        return cls(saved.record("inputs", Inputs), bands, trunk, output, bypass)

    def saved(self) -> Tree:
        return {
            "inputs": self.inputs,
            "bands": self.bands,
            **self.trunk.saved(),
            "output": self.output.saved(),
            "bypass": self.bypass,
        }

    @property
    def look_ahead(self) -> int:
        """The most frames after its own that a frame's output depends on."""
        return STRIDE * (1 + sum(int(block.offsets[-1]) for block in self.trunk.blocks))

    def __call__(self, powers: Packed, gains: Array) -> tuple[Array, Array]:
        """The network's (frames, outputs) and the bypass's, for powers that `gains` equalize."""
        parts = []
        for batch in powers.batches(_BATCH_FRAMES):
            steps = input_steps(batch, gains, self.bands, self.inputs)
            frames = runs(STRIDE * steps.bounds[:-1], batch.lengths)
            found = self.outputs(self.trunk(steps, self.inputs.epsilon), steps.rows)
            parts.append([rows.take(frames, axis=0) for rows in found])
        learned, bypassed = map(np.concatenate, zip(*parts, strict=True))
        return learned, bypassed

    def outputs(self, rows: Array, steps: Array) -> tuple[Array, Array]:
        """Frame by frame, from the last block's rows, which it overwrites, and their inputs."""
        learned = self.output(normalized(rows, self.inputs.epsilon))
        bypassed = matmul(steps, self.bypass)
        return (
            learned.reshape(-1, learned.shape[1] // STRIDE),
            bypassed.reshape(-1, bypassed.shape[1] // STRIDE),
        )


class EncoderStream:
    """It keeps every level's recent rows. Each block lags by the look-ahead up to it."""

    def __init__(self, encoder: Encoder, gains: Array) -> None:
        self._encoder, self._gains = encoder, gains
        self._powers, self._done = np.empty((0, len(gains)), np.float32), 0  # steps of those
        self._steps = np.empty((0, len(encoder.bypass)), np.float32)  # not out yet
        self._lags = np.cumsum([[block.offsets[-1]] * 2 for block in encoder.trunk.blocks], axis=0)
        self._past = -min(int(block.offsets[0]) for block in encoder.trunk.blocks)
        self._levels = np.zeros((len(encoder.trunk.blocks) + 1, 1, encoder.trunk.width), np.float32)
        self._rows = 0  # of the first level

    def push(self, powers: Array, last: bool) -> tuple[Array, Array]:
        """As `Encoder`, for the frames that are ready. An odd last frame gets a spare partner."""
        encoder, held = self._encoder, np.concatenate([self._powers, powers])
        ready = max((len(held) + 1 if last else len(held) - 1) // STRIDE, self._done)
        steps = input_steps(Packed.of([held]), self._gains, encoder.bands, encoder.inputs)
        new = steps.rows[self._done : ready]
        drop = max(ready - encoder.inputs.memory // STRIDE - 1, 0)
        self._powers, self._done = held[STRIDE * drop :], ready - drop

        self._make_room(len(new))
        before, self._rows = self._rows, self._rows + len(new)
        encoder.trunk.embed(new, out=self._levels[0, before : self._rows])
        spans = np.maximum((before, self._rows) - self._lags, 0)
        if last:
            spans[:, 1] = self._rows
        encoder.trunk.run(self._levels, np.array([0, self._rows]), spans, encoder.inputs.epsilon)

        (first, end), waiting = spans[-1].tolist(), np.concatenate([self._steps, new])
        self._steps = waiting[end - first :]
        return encoder.outputs(self._levels[-1, first:end], waiting[: end - first])

    def _make_room(self, more: int) -> None:
        depth, room, width = self._levels.shape
        if self._rows + more > room:
            kept = min(self._rows, int(self._lags.max()) + self._past)
            levels = np.zeros((depth, kept + more + _SPARE_STEPS, width), np.float32)
            levels[:, :kept] = self._levels[:, self._rows - kept : self._rows]
            self._levels, self._rows = levels, kept
