"""A small convolutional network that says what is being said, whoever says it.

It takes a step for every two frames. Each stage sees a few rows around its own, with zeros beyond
a clip's ends, so a stream gets the same bits as a whole clip. `scripts/encoder` trains it.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np

from asr.arrays import Array, Packed, bounds_of, runs
from asr.jit import kernel, lanes, select, unordered_add
from asr.matmul import matmul
from asr.saved import Frames, Positive, Range, Saved, Tree

STRIDE = 2  # frames per step
SPAN = 4  # frames that a step reads: its own, and one on each side
_BATCH_FRAMES = 768  # at once: the activations stay in the processor's cache
_Floor = Annotated[float, Range(1e-12, 1)]


class Inputs(NamedTuple):
    """How band powers become the network's input: each frame's shape, level and rise, in logs."""

    memory: Frames = 50  # a level is relative to the highest in so many frames, up to its own
    floor: _Floor = 1e-6  # of that peak
    shape_floor: _Floor = 1e-3  # of the frame's mean band
    level_gain: Positive = 100.0
    scale: Positive = 0.3
    epsilon: _Floor = 1e-5  # in each block's normalization


@dataclass(frozen=True, eq=False)
class Dense:
    """An affine layer. Its weights are stored in 8 bits, with one scale per output."""

    codes: Array  # (inputs, outputs) int8
    scales: Array  # (outputs,) float32
    bias: Array  # (outputs,) float32

    @classmethod
    def of(cls, weights: Array, bias: Array) -> Self:
        scales = np.maximum(abs(weights).max(axis=0), 1e-20) / 127
        codes = (weights / scales).round().astype(np.int8, order="C")
        return cls(codes, scales.astype(np.float32), bias.astype(np.float32))

    @classmethod
    def load(cls, saved: Saved, inputs: int, outputs: int | None = None) -> Self:
        codes = saved.array("codes", np.int8, inputs, outputs)
        scales, bias = (
            saved.array(name, np.float32, codes.shape[1], low=-limit, high=limit)
            for name, limit in (("scales", 1), ("bias", 100))
        )
        return cls(codes, scales, bias)

    def saved(self) -> Tree:
        return {"codes": self.codes, "scales": self.scales, "bias": self.bias}

    @cached_property
    def weights(self) -> Array:
        return self.codes * self.scales

    def __call__(self, rows: Array) -> Array:
        result = matmul(rows, self.weights)
        result += self.bias
        return result


@dataclass(frozen=True, eq=False)
class Block:
    """A depthwise convolution over time, RMS normalization and an MLP, added to its input."""

    taps: Array  # (taps, width) float32
    ahead: int  # how many of them lie in the future
    expand: Dense
    project: Dense

    @classmethod
    def load(cls, saved: Saved, width: int) -> Self:
        taps = saved.array("taps", np.float32, None, width, low=-100, high=100)
        expand = Dense.load(saved.part("expand"), width)
        ahead = saved.number("ahead", Annotated[int, Range(0, len(taps) - 1)])
        return cls(taps, ahead, expand, Dense.load(saved.part("project"), len(expand.bias), width))

    def saved(self) -> Tree:
        layers = {"expand": self.expand.saved(), "project": self.project.saved()}
        return {"taps": self.taps, "ahead": self.ahead, **layers}

    @property
    def behind(self) -> int:
        return len(self.taps) - 1 - self.ahead

    def __call__(self, steps: Packed, epsilon: float, wanted: slice = slice(None)) -> Array:
        """The `wanted` rows of the output."""
        mixed = _convolved(steps, self.taps, self.behind, epsilon)[wanted]
        hidden = matmul(mixed, self.expand.weights)
        _squared_relu(hidden, self.expand.bias)
        result = matmul(hidden, self.project.weights)
        _add_residual(result, self.project.bias, steps.rows[wanted])
        return result


@dataclass(frozen=True, eq=False)
class Encoder:
    inputs: Inputs
    bands: int  # that it was trained on; an analyzer may lack the highest
    embed: Dense
    blocks: tuple[Block, ...]
    output: Dense
    bypass: Array  # (step inputs, STRIDE * n) float32: further outputs, linear in the input

    @classmethod
    def load(cls, saved: Saved) -> Self:
        bands = saved.number("bands", Annotated[int, Range(4, 256)])
        embed = Dense.load(saved.part("embed"), SPAN * (bands + 2))
        depth, width = saved.number("depth", Annotated[int, Range(0, 32)]), len(embed.bias)
        blocks = tuple(Block.load(saved.part(f"blocks.{at}"), width) for at in range(depth))
        bypass = saved.array("bypass", np.float32, len(embed.codes), None, low=-100, high=100)
        output = Dense.load(saved.part("output"), width)
        return cls(saved.record("inputs", Inputs), bands, embed, blocks, output, bypass)

    def saved(self) -> Tree:
        return {
            "inputs": self.inputs,
            "bands": self.bands,
            "embed": self.embed.saved(),
            "depth": len(self.blocks),
            "blocks": {str(at): block.saved() for at, block in enumerate(self.blocks)},
            "output": self.output.saved(),
            "bypass": self.bypass,
        }

    @property
    def look_ahead(self) -> int:
        """The most frames after its own that a frame's output depends on."""
        return STRIDE * (1 + sum(block.ahead for block in self.blocks))

    def __call__(self, powers: Packed, gains: Array) -> tuple[Array, Array]:
        """The network's (frames, outputs) and the bypass's, for powers that `gains` equalize."""
        parts = []
        for batch in powers.batches(_BATCH_FRAMES):
            steps = input_steps(batch, gains, self.bands, self.inputs)
            rows = self.embed(steps.rows)
            for block in self.blocks:
                rows = block(Packed(rows, steps.bounds), self.inputs.epsilon)
            frames = runs(STRIDE * steps.bounds[:-1], batch.lengths)
            parts.append([found[frames] for found in self.outputs(rows, steps.rows)])
        learned, bypassed = map(np.concatenate, zip(*parts, strict=True))
        return learned, bypassed

    def outputs(self, rows: Array, steps: Array) -> tuple[Array, Array]:
        """Frame by frame, from the last block's rows and the same steps' inputs."""
        same = np.ones((1, rows.shape[1]), np.float32)
        learned = self.output(_convolved(Packed.of([rows]), same, 0, self.inputs.epsilon))
        bypassed = matmul(steps, self.bypass)
        return (
            learned.reshape(-1, learned.shape[1] // STRIDE),
            bypassed.reshape(-1, bypassed.shape[1] // STRIDE),
        )


class EncoderStream:
    """Each stage keeps the rows that its later outputs will need."""

    def __init__(self, encoder: Encoder, gains: Array) -> None:
        self._encoder, self._gains = encoder, gains
        self._powers, self._done = np.empty((0, len(gains)), np.float32), 0  # steps of those
        self._steps = np.empty((0, len(encoder.embed.codes)), np.float32)
        width = len(encoder.embed.bias)
        self._held = [np.zeros((block.behind, width), np.float32) for block in encoder.blocks]

    def push(self, powers: Array, last: bool) -> tuple[Array, Array]:
        """As `Encoder`, for the frames that are ready. An odd last frame gets a spare partner."""
        encoder, held = self._encoder, np.concatenate([self._powers, powers])
        ready = max((len(held) + 1 if last else len(held) - 1) // STRIDE, self._done)
        steps = input_steps(Packed.of([held]), self._gains, encoder.bands, encoder.inputs)
        new = steps.rows[self._done : ready]
        drop = max(ready - encoder.inputs.memory // STRIDE - 1, 0)
        self._powers, self._done = held[STRIDE * drop :], ready - drop
        rows = encoder.embed(new)
        for at, block in enumerate(encoder.blocks):
            end = np.zeros((block.ahead * last, rows.shape[1]), np.float32)
            around = np.concatenate([self._held[at], rows, end])
            count = max(len(around) - len(block.taps) + 1, 0)
            wanted = slice(block.behind, block.behind + count)
            rows = block(Packed(around, np.array([0, len(around)])), encoder.inputs.epsilon, wanted)
            self._held[at] = around[count:]
        waiting = np.concatenate([self._steps, new])
        self._steps = waiting[len(rows) :]
        return encoder.outputs(rows, waiting[: len(rows)])


def input_steps(powers: Packed, gains: Array, bands: int, inputs: Inputs) -> Packed:
    """(steps, SPAN * (bands + 2)) from (frames, at most `bands`) linear powers of any gain."""
    frames = np.empty((len(powers.rows), bands + 2), np.float32)
    _ratios(powers.rows, powers.bounds, gains, inputs, frames)
    np.log(frames, out=frames)
    bounds = bounds_of(-(-powers.lengths // STRIDE))
    steps = np.zeros((bounds[-1], SPAN, bands + 2), np.float32)
    _stack(frames, powers.bounds, bounds, inputs.scale, steps)
    return Packed(steps.reshape(len(steps), SPAN * (bands + 2)), bounds)


def _convolved(steps: Packed, taps: Array, behind: int, epsilon: float) -> Array:
    result = np.empty_like(steps.rows)
    _convolve(steps.rows, steps.bounds, taps, behind, epsilon, result)
    return result


@kernel
def _ratios(powers: Array, bounds: Array, gains: Array, inputs: Inputs, out: Array) -> None:
    """Each band against its frame's mean; the frame against the recent peak, and the one before."""
    bands, levels = out.shape[1] - 2, np.empty(len(powers))
    for clip in range(len(bounds) - 1):
        for t in range(bounds[clip], bounds[clip + 1]):
            total = np.float32(1e-30)
            for b in lanes(len(gains)):
                total = unordered_add(total, powers[t, b] * gains[b])
            levels[t] = peak = float(total)
            for earlier in range(max(t - inputs.memory + 1, bounds[clip]), t):
                peak = max(peak, levels[earlier])
            floor = inputs.floor * peak
            level = levels[t] + floor
            scale, least = np.float32(bands / level), np.float32(floor / level + inputs.shape_floor)
            for b in lanes(bands):
                out[t, b] = least
            for b in lanes(len(gains)):
                out[t, b] += powers[t, b] * gains[b] * scale
            out[t, bands] = inputs.level_gain * level / peak
            out[t, bands + 1] = level / (levels[max(t - 1, bounds[clip])] + floor)


@kernel
def _stack(frames: Array, bounds: Array, step_bounds: Array, scale: float, steps: Array) -> None:
    """Copy each step's frames into it."""
    for clip in range(len(bounds) - 1):
        for step in range(step_bounds[clip], step_bounds[clip + 1]):
            for place in range(SPAN):
                t = bounds[clip] + STRIDE * (step - step_bounds[clip]) + place - 1
                if bounds[clip] <= t < bounds[clip + 1]:
                    for j in lanes(frames.shape[1]):
                        steps[step, place, j] = np.float32(scale) * frames[t, j]


@kernel
def _convolve(
    rows: Array, bounds: Array, taps: Array, behind: int, epsilon: float, out: Array
) -> None:
    """Filter each column over time, within each clip; then give each row unit mean square."""
    width = rows.shape[1]
    for clip in range(len(bounds) - 1):
        for t in range(bounds[clip], bounds[clip + 1]):
            for j in lanes(width):
                out[t, j] = 0
            for source in range(
                max(t - behind, bounds[clip]), min(t - behind + len(taps), bounds[clip + 1])
            ):
                weights, row = taps[source - t + behind], rows[source]
                for j in lanes(width):
                    out[t, j] += weights[j] * row[j]
            squares = np.float32(0)
            for j in lanes(width):
                squares = unordered_add(squares, out[t, j] * out[t, j])
            scale = np.float32(1 / math.sqrt(squares / width + epsilon))
            for j in lanes(width):
                out[t, j] *= scale


@kernel
def _squared_relu(rows: Array, bias: Array) -> None:
    for t in range(len(rows)):
        for j in lanes(len(bias)):
            value = rows[t, j] + bias[j]
            rows[t, j] = select(value > 0, value * value, np.float32(0))


@kernel
def _add_residual(rows: Array, bias: Array, residual: Array) -> None:
    for t in range(len(rows)):
        for j in lanes(len(bias)):
            rows[t, j] += bias[j] + residual[t, j]
