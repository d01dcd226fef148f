"""The verifier in PyTorch. `asr.verifier` is the same network in NumPy and numba."""

from dataclasses import replace
from typing import NamedTuple

import numba
import numpy as np
import torch
from export import block_of, dense
from student import Block, Shape
from torch import Tensor, nn

from asr.features.encoder import Dense, Trunk
from asr.verifier import Verifier
from asr.verifier.frames import PER_FRAME
from asr.verifier.network import AFTER, BEFORE, POOLS, pooled
from asr.verifier.segments import PER_SEGMENT

DILATIONS = 1, 2, 4  # with five taps, they reach as far back as CONTEXT allows


class Size(NamedTuple):
    width: int
    hidden: int  # in each block
    head: int


class Standardized(nn.Linear):
    """Its last inputs are first centred and scaled, which speeds up the learning."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.register_buffer("centres", torch.zeros(inputs))
        self.register_buffer("scales", torch.ones(inputs))

    def suit(self, sample: np.ndarray, least_deviation: float, weights: float) -> None:
        """To a (rows, n) sample of its last inputs. Their `weights` get that deviation."""
        sample, last = torch.tensor(sample).float(), slice(-sample.shape[1], None)
        self.centres[last] = sample.mean(0)
        self.scales[last] = 1 / sample.std(0).clamp(least_deviation)
        self.weight.data[:, last].normal_(0, weights)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward((x - self.centres) * self.scales)

    def converted(self) -> Dense:
        layer = Dense.of((self.weight * self.scales).detach().numpy().T, self.bias.detach().numpy())
        return replace(layer, bias=layer.bias - self.centres.numpy() @ layer.weights)


class Network(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        shape = Shape(size.width, size.hidden)
        self.embed = Standardized(PER_FRAME, size.width)
        self.blocks = nn.ModuleList(Block(shape, dilation, 0) for dilation in DILATIONS)
        self.hidden = Standardized(POOLS * size.width + PER_SEGMENT, size.head)
        self.output = nn.Linear(size.head, 3)

    def forward(self, rows: Tensor, bounds: Tensor, segments: Tensor, summaries: Tensor) -> Tensor:
        """(segments, 3) log odds, from evidence as `asr.verifier.Evidence` has it."""
        x = _Pooled.apply(self.trunk(rows, bounds), bounds, segments, summaries)
        return self.output(self.hidden(x).relu())

    def trunk(self, rows: Tensor, bounds: Tensor) -> Tensor:
        x = self.embed(rows.float())
        for block in self.blocks:
            x = block(x, bounds)
        return x

    def converted(self) -> Verifier:
        trunk = Trunk(self.embed.converted(), tuple(map(block_of, self.blocks)))
        return Verifier(trunk, self.hidden.converted(), dense(self.output))


class _Pooled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, *inputs: Tensor) -> Tensor:
        rows, bounds, segments, summaries = (one.detach().numpy() for one in inputs)
        ctx.arrays = rows, bounds, segments, pooled(rows, bounds, segments, summaries)
        return torch.from_numpy(ctx.arrays[-1])

    @staticmethod
    def backward(ctx, gradient: Tensor) -> tuple:
        return torch.from_numpy(_spread(gradient.contiguous().numpy(), *ctx.arrays)), *[None] * 3


@numba.njit(fastmath=True)
def _spread(gradient, rows, bounds, segments, out):
    width, result = rows.shape[1], np.zeros_like(rows)
    for at in range(len(segments)):
        start, end, clip = segments[at]
        edges = max(start - BEFORE, bounds[clip]), start, end, min(end + AFTER, bounds[clip + 1])
        for k in range(3):
            means, peaks = gradient[at, 2 * k * width :], gradient[at, (2 * k + 1) * width :]
            most, share = out[at, (2 * k + 1) * width :], 1 / max(edges[k + 1] - edges[k], 1)
            for t in range(edges[k], edges[k + 1]):
                for j in range(width):
                    result[t, j] += np.float32(share) * means[j] + peaks[j] * (
                        rows[t, j] == most[j]
                    )
    return result
