"""The network learns the trials' labels, by maximum likelihood."""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from labels import Trial
from network import Network, Size
from priors import chosen, weights_of, with_twin
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from asr.util.arrays import bounds_of

BATCH, EPOCHS = 128, 12
MOST_GRADIENT = 10.0  # some trials count for hundreds
MUON_RATE, ADAM_RATE, WEIGHT_DECAY, WARM_UP = 0.006, 0.0022, 0.12, 100
OUTPUTS = torch.tensor([1, 0.7, 0.1])  # their weights in the loss
CONFIDENCE = 0.7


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
    in_words = [one.frames[slice(*one.segments[0])] for one in trials[::20]]
    network.embed.suit(np.concatenate(in_words), least_deviation=0.4, weights=0.12)
    network.hidden.suit(np.concatenate([one.summaries for one in trials[::10]]), 0.12, 0.1)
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
        (_loss(network(*batch_of(own)), own) / BATCH).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), MOST_GRADIENT)
        for rate, optimizer in optimizers.items():
            optimizer.param_groups[0]["lr"] = rate * min((step + 1) / WARM_UP, 1 - step / steps)
            optimizer.step()
            optimizer.zero_grad()
    return network


def _loss(log_odds: torch.Tensor, trials: Sequence[Trial]) -> torch.Tensor:
    """The cross entropy of each output, and of each trial's confidence, which is their product."""

    def joined(arrays: Iterable) -> torch.Tensor:
        return torch.from_numpy(np.float32(np.concatenate(list(map(np.atleast_1d, arrays)))))

    each, whole = map(joined, zip(*map(weights_of, trials), strict=True))
    labels, factors, right = (
        joined(getattr(t, n) for t in trials) for n in ("labels", "factors", "right")
    )
    owners = joined([at] * len(one.labels) for at, one in enumerate(trials)).long()
    logs = torch.zeros(len(trials)).index_add(0, owners, (logsigmoid(log_odds) * factors).sum(1))
    confidences = right * logs + (1 - right) * torch.log(1e-6 - torch.expm1(logs))
    outputs = binary_cross_entropy_with_logits(log_odds, labels, OUTPUTS * each, reduction="sum")
    return outputs - CONFIDENCE * whole @ confidences


def _shuffled(trials: list[Trial], rng: np.random.Generator) -> list[Trial]:
    return [trials[at] for at in rng.permutation(len(trials))]
