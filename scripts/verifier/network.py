"""The verifier in PyTorch. `asr.verifier` is the same network in NumPy and numba."""

from typing import NamedTuple

import numba
import numpy as np
import torch
from export import block_of, dense
from student import Block, Shape
from torch import Tensor, nn

from asr.features.encoder import Trunk
from asr.verifier import Verifier
from asr.verifier.evidence import PER_FRAME, PER_SEGMENT
from asr.verifier.network import AFTER, BEFORE, POOLS, pooled

DILATIONS = 1, 2, 4  # with five taps, they reach as far back as CONTEXT allows


class Size(NamedTuple):
    width: int
    hidden: int  # in each block
    head: int


class Network(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        shape = Shape(size.width, size.hidden)
        self.embed = nn.Linear(PER_FRAME, size.width)
        self.embed.weight.data.normal_(0, 0.3)
        self.blocks = nn.ModuleList(Block(shape, dilation, 0) for dilation in DILATIONS)
        self.hidden = nn.Linear(POOLS * size.width + PER_SEGMENT, size.head)
        self.hidden.weight.data[:, -PER_SEGMENT:].normal_(0, 0.2)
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
        trunk = Trunk(dense(self.embed), tuple(map(block_of, self.blocks)))
        return Verifier(trunk, dense(self.hidden), dense(self.output))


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
