"""The network learns the trials' labels, by maximum likelihood."""

from collections.abc import Sequence

import numpy as np
import torch
from labels import Trial
from network import Network, Size
from priors import chosen, weights_of, with_twin
from torch.nn.functional import binary_cross_entropy_with_logits

from asr.util.arrays import bounds_of

BATCH, EPOCHS = 64, 12
MUON_RATE, ADAM_RATE, WEIGHT_DECAY, WARM_UP = 0.008, 0.003, 0.05, 100
OUTPUTS = torch.tensor([1, 0.7, 0.1])  # their weights


def batch_of(trials: Sequence[Trial]) -> tuple[torch.Tensor, ...]:
    """The network's inputs."""
    bounds = bounds_of([len(one.frames) for one in trials])
    segments = [
        np.column_stack([one.segments + bounds[at], np.full(len(one.segments), at)])
        for at, one in enumerate(trials)
    ]
    # Few distinct lengths, because each one costs PyTorch a new set of kernels.
    spare = np.zeros((-bounds[-1] % 512, trials[0].frames.shape[1]), np.float16)
    frames = np.concatenate([*(one.frames for one in trials), spare])
    rest = bounds, np.concatenate(segments), np.concatenate([one.summaries for one in trials])
    return (*map(torch.from_numpy, (frames, *rest)),)


def fitted(trials: list[Trial], size: Size, epochs: int = EPOCHS) -> Network:
    torch.manual_seed(0)
    network, rng = Network(size), np.random.default_rng(0)
    network.trunk = torch.compile(network.trunk, dynamic=True)
    inner = [layer.weight for block in network.blocks for layer in (block.expand, block.project)]
    inner += [network.embed.weight, network.hidden.weight]
    others = [one for one in network.parameters() if all(one is not own for own in inner)]
    optimizers = {
        MUON_RATE: torch.optim.Muon(inner, weight_decay=WEIGHT_DECAY, ns_steps=3),
        ADAM_RATE: torch.optim.AdamW(others, weight_decay=0, fused=True),
    }
    order = [one for _ in range(epochs) for one in _shuffled(chosen(trials, rng), rng)]
    for step in range(steps := len(order) // BATCH):
        own = [with_twin(one, rng) for one in order[step * BATCH : (step + 1) * BATCH]]
        labels = torch.from_numpy(np.concatenate([one.labels for one in own]))
        weights = OUTPUTS * torch.from_numpy(np.float32(np.concatenate([*map(weights_of, own)])))
        log_odds = network(*batch_of(own))
        loss = binary_cross_entropy_with_logits(log_odds, labels, weights, reduction="sum")
        (loss / BATCH).backward()
        for rate, optimizer in optimizers.items():
            optimizer.param_groups[0]["lr"] = rate * min((step + 1) / WARM_UP, 1 - step / steps)
            optimizer.step()
            optimizer.zero_grad()
    return network


def _shuffled(trials: list[Trial], rng: np.random.Generator) -> list[Trial]:
    return [trials[at] for at in rng.permutation(len(trials))]
