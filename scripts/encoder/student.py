"""The encoder in PyTorch. `asr.features.encoder` is the same network in NumPy and numba."""

import numpy as np
import torch
from depthwise import depthwise
from torch import nn

from asr.arrays import Packed

WIDTH, HIDDEN, TAPS = 192, 320, 5
LOOK_AHEAD = 1, 1, 1, 1, 1, 0, 0  # steps, in each block


class Block(nn.Module):
    def __init__(self, ahead: int) -> None:
        super().__init__()
        self.ahead, self.first = ahead, ahead + 1 - TAPS  # the latter is the first tap's offset
        taps = 0.25 * torch.randn(TAPS, WIDTH)
        taps[-self.first] += 1
        self.taps = nn.Parameter(taps)
        self.expand, self.project = nn.Linear(WIDTH, HIDDEN), nn.Linear(HIDDEN, WIDTH)
        nn.init.zeros_(self.project.weight)

    def forward(self, x: torch.Tensor, bounds: torch.Tensor) -> torch.Tensor:
        mixed = depthwise(x, self.taps, bounds, self.first)
        return x + self.project(self.expand(_normalized(mixed)).relu().square())


class Student(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.embed = nn.Linear(inputs, WIDTH)
        self.blocks = nn.ModuleList(map(Block, LOOK_AHEAD))
        self.output = nn.Linear(WIDTH, 2 * outputs)
        nn.init.zeros_(self.output.weight)

    def forward(self, steps: torch.Tensor, bounds: torch.Tensor) -> torch.Tensor:
        """(2 * steps, outputs) from what `tensors` gives."""
        x = self.embed(steps).float()
        for block in self.blocks:
            x = block(x, bounds)
        return self.output(_normalized(x)).float().reshape(2 * len(x), -1)


def tensors(steps: Packed) -> tuple[torch.Tensor, torch.Tensor]:
    """The packed steps, and their bounds padded to one length for the compiler's sake."""
    bounds = np.pad(steps.bounds, (0, len(steps.rows) + 1 - len(steps.bounds)), "edge")
    return torch.from_numpy(steps.rows), torch.from_numpy(bounds)


def _normalized(x: torch.Tensor) -> torch.Tensor:
    return x * (x.square().mean(dim=-1, keepdim=True) + 1e-5).rsqrt()
