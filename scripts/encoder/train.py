"""The student learns to give clean speech's targets for disturbed sound."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from examples import Batch, Examples
from grow import grown
from losses import Losses, Objective
from student import Shape, Student
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

# Each learning rate rises, holds, then falls to zero. The blocks wait for the new output to settle.
MUON_WARM_UP, ADAM_WARM_UP, DECAY_SHARE = 500, 50, 0.7
CHECKPOINT_STEPS = 250


class Recipe(NamedTuple):
    shape: Shape = Shape()
    weights: Losses = Losses()
    steps: int = 18_000
    batch_frames: int = 6144  # each is heard twice
    muon_rate: float = 0.006
    adam_rate: float = 0.002
    weight_decay: float = 0.03


class Batches(torch.utils.data.IterableDataset):
    def __init__(self, examples: Examples, frames: int) -> None:
        self._examples, self._frames = examples, frames

    def __iter__(self) -> Iterator[Batch]:
        while True:
            yield self._examples.batch(self._frames)


def train(work: Path, recipe: Recipe, checkpoint: Path) -> Student:
    """Carries on from the checkpoint, if it is there. Returns a moving average of the weights."""
    torch.manual_seed(0)
    torch.set_num_threads(1)  # another core makes the batches
    done, *states = torch.load(checkpoint) if checkpoint.exists() else [0]
    examples, student = Examples(work, np.random.default_rng(done)), grown(recipe.shape, work)
    objective = Objective(student, examples.phone_counts())
    average = AveragedModel(student, multi_avg_fn=get_ema_multi_avg_fn(1 - 20 / recipe.steps))
    hidden = [layer.weight for block in student.blocks for layer in (block.expand, block.project)]
    hidden.append(student.embed.weight)
    others = [one for one in objective.parameters() if all(one is not own for own in hidden)]
    optimizers = {
        (recipe.muon_rate, MUON_WARM_UP): torch.optim.Muon(
            hidden, weight_decay=recipe.weight_decay, ns_steps=4
        ),
        (recipe.adam_rate, ADAM_WARM_UP): torch.optim.AdamW(
            others, betas=(0.9, 0.98), weight_decay=0, fused=True
        ),
    }
    parts = [average, objective, *optimizers.values()]
    for part, state in zip(parts, states, strict=False):
        part.load_state_dict(state)

    compiled, weights, history = torch.compile(objective), torch.tensor(recipe.weights), []
    loader = torch.utils.data.DataLoader(
        Batches(examples, recipe.batch_frames), None, num_workers=1
    )
    for step, batch in zip(range(done + 1, recipe.steps + 1), loader, strict=False):
        losses = compiled(batch)
        (losses @ weights).backward()
        for (rate, warm_up), optimizer in optimizers.items():
            share = min(step / warm_up, 1, (1 - step / recipe.steps) / DECAY_SHARE)
            optimizer.param_groups[0]["lr"] = rate * share
            optimizer.step()
            optimizer.zero_grad()
        average.update_parameters(student)
        history.append(losses.detach().numpy())
        if step % CHECKPOINT_STEPS == 0 or step == recipe.steps:
            print(
                f"{time.strftime('%X')} step {step}: {np.mean(history, axis=0).round(3)}",
                flush=True,
            )
            torch.save(
                [step, *(part.state_dict() for part in parts)], checkpoint.with_suffix(".new")
            )
            checkpoint.with_suffix(".new").replace(checkpoint)
            history = []
    return average.module
