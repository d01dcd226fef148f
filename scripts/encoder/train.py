"""The student learns to give the teacher's clean vectors for perturbed sound."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from gather import gathered
from perturb import BANDS, TILT, Perturber
from student import Student, tensors
from targets import COMPONENTS
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from asr.features.encoder import SPAN, Inputs, input_steps

STEPS, BATCH_FRAMES = 24_000, 5120
WARM_UP, DECAY_SHARE = 200, 0.6  # the learning rate rises, holds, then falls to zero
MUON_RATE, ADAM_RATE, WEIGHT_DECAY = 0.007, 0.002, 0.03
# Beside the teacher's components, one axis stands for silence and one for sound that is no speech.
SILENCE, SOUND, SOUND_DETAIL = 0.7, 0.8, 0.7
# Squared error alone blurs close sounds, so each frame must also pick its own target from others.
CONTRAST, CONTRAST_EVERY, TEMPERATURE = 0.1, 7, 0.1
CHECKPOINT_STEPS = 500


class Batches(torch.utils.data.IterableDataset):
    """Input steps, their bounds, (frames, outputs) targets and (frames,) weights, for ever."""

    def __init__(self, work: Path, seed: int) -> None:
        self._work, self._seed = work, seed

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        perturber = Perturber(self._work, np.random.default_rng(self._seed))
        teacher = torch.from_numpy(np.load(self._work / "targets.npy"))
        noises = np.isin(gathered(self._work).corpora, ["noise", "music"])
        noisy = torch.from_numpy(noises.repeat(perturber.spectra.codes.lengths))
        while True:
            powers, *rest = perturber.examples(BATCH_FRAMES)
            sources, activity, weights = map(torch.from_numpy, rest)
            sound = activity * noisy[sources]
            detail = teacher[sources].float() * (activity - (1 - SOUND_DETAIL) * sound)[:, None]
            targets = torch.column_stack([detail, SILENCE * (1 - activity), SOUND * sound])
            yield *tensors(input_steps(powers, TILT, BANDS, Inputs())), targets, weights


def loss_of(
    student: Student, steps: Tensor, bounds: Tensor, targets: Tensor, weights: Tensor
) -> tuple[Tensor, Tensor]:
    """The squared error, and the contrastive loss (van den Oord, Li and Vinyals, 2018)."""
    with torch.autocast("cpu", torch.bfloat16):
        outputs = student(steps, bounds)
        ours, theirs = outputs[::CONTRAST_EVERY, :-2], targets[::CONTRAST_EVERY, :-2]
        logits = (normalize(ours) @ theirs.T).float() / TEMPERATURE
    speech = weights[::CONTRAST_EVERY] * theirs.square().sum(dim=1)
    contrast = cross_entropy(logits, torch.arange(len(logits)), reduction="none")
    errors = (outputs - targets).square().sum(dim=1)
    return (errors * weights).sum() / weights.sum(), (contrast * speech).sum() / speech.sum()


def untrained() -> Student:
    return Student(SPAN * (BANDS + 2), COMPONENTS + 2)


def train(work: Path) -> Student:
    """Carries on from the checkpoint in `work`. Returns a moving average of the weights."""
    torch.manual_seed(0)
    torch.set_num_threads(1)  # the other core makes the batches; a second thread is slower
    student = untrained()
    average = AveragedModel(student, multi_avg_fn=get_ema_multi_avg_fn(0.998))
    hidden = [
        layer.weight for block in student.blocks for layer in (block.expand, block.project)
    ] + [student.embed.weight]
    others = [one for one in student.parameters() if all(one is not own for own in hidden)]
    optimizers = {
        MUON_RATE: torch.optim.Muon(hidden, weight_decay=WEIGHT_DECAY, ns_steps=4),
        ADAM_RATE: torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0, fused=True),
    }
    parts, checkpoint, done = [average, student, *optimizers.values()], work / "student.pt", 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    compiled, losses = torch.compile(loss_of), []
    batches = torch.utils.data.DataLoader(Batches(work, done), batch_size=None, num_workers=1)
    for step, batch in zip(range(done + 1, STEPS + 1), batches, strict=False):
        error, contrast = compiled(student, *batch)
        (error + CONTRAST * contrast).backward()
        for rate, optimizer in optimizers.items():
            share = min(step / WARM_UP, 1, (1 - step / STEPS) / DECAY_SHARE)
            optimizer.param_groups[0]["lr"] = rate * share
            optimizer.step()
            optimizer.zero_grad()
        average.update_parameters(student)
        losses.append((error.item(), contrast.item()))
        if step % CHECKPOINT_STEPS == 0:
            print(f"Step {step}: losses {np.mean(losses, axis=0).round(4)}", flush=True)
            torch.save([step, *(part.state_dict() for part in parts)], work / "next.pt")
            (work / "next.pt").replace(checkpoint)
            losses = []
    return average.module
