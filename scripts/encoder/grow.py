"""The student starts as the shipped encoder, grown to its shape. So no training is ever lost."""

from pathlib import Path

import numpy as np
import torch
from bands import ANALYZER, BANDS, GAINS
from gather import gathered
from student import Shape, Student
from torch import nn

from asr.features.encoder import Inputs, input_steps
from asr.features.learned import RATE, Learned

SAMPLE = 300  # recordings, to relate the two encoders' bands


@torch.no_grad()
def grown(shape: Shape, work: Path) -> Student:
    """New channels, hidden units and blocks change nothing at first. Only the output is new.

    The shipped blocks' dilations and look-aheads must all occur in the shape, in their order.
    """
    student, shipped = Student(shape), Learned.at(RATE)
    encoder, width = shipped.encoder.trunk, shipped.encoder.trunk.width
    weights = _old_inputs(shipped, work) @ encoder.embed.weights
    _fill(student.embed, weights[:-1], weights[-1] + encoder.embed.bias, shape.width)
    places = iter(student.blocks)
    for old in encoder.blocks:
        new = next(one for one in places if (one.dilation, one.ahead) == (old.dilation, old.ahead))
        new.taps[:, :width] = torch.tensor(old.taps)
        # Silent channels lower the mean square that a row is divided by.
        expand = old.expand.weights * (width / shape.width) ** 0.5
        _fill(new.expand, expand, old.expand.bias, len(old.expand.bias))
        _fill(new.project, old.project.weights, old.project.bias, shape.width)
    return student


def _fill(layer: nn.Linear, weights: np.ndarray, bias: np.ndarray, cleared: int) -> None:
    """Its first `cleared` outputs get these (inputs, outputs) weights, and otherwise zeros."""
    layer.weight[:cleared] = layer.bias[:cleared] = 0
    layer.weight[: len(bias), : len(weights)] = torch.tensor(weights.T)
    layer.bias[: len(bias)] = torch.tensor(bias)


def _old_inputs(shipped: Learned, work: Path) -> np.ndarray:
    """(our inputs + 1, its inputs) the affine map that comes nearest."""
    samples = gathered(work).samples
    clips = [np.float32(samples[at]) for at in range(0, len(samples), len(samples) // SAMPLE)]
    ours = input_steps(ANALYZER.clips(clips).powers, GAINS, BANDS, Inputs()).rows
    powers, encoder = shipped.analyzer.clips(clips).powers, shipped.encoder
    theirs = input_steps(powers, shipped.gains, encoder.bands, encoder.inputs).rows
    return np.linalg.lstsq(np.pad(ours, ((0, 0), (0, 1)), constant_values=1), theirs)[0]
