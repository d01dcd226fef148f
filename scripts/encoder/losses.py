"""What the student is asked for.

In clean speech it must give the teacher's vector. In the same speech disturbed, it must give its
own clean output, which is a far steadier target. In both, it must know the phones and the pitch.
"""

from typing import NamedTuple

import numpy as np
import torch
from examples import Batch
from student import Heads, Student
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

# One axis stands for silence, and one for sound that is no speech, which keeps some of its detail.
SILENCE, SOUND, SOUND_DETAIL = 0.7, 0.8, 0.7
SILENT_WEIGHT = 0.3
CONTRAST_EVERY, TEMPERATURE = 4, 0.08
PHONE_SHARPNESS = 14.0
WHITENING = 0.6  # a power of each component's deviation, much as the exported direction has it


class Losses(NamedTuple):
    """Their weights; or, from `Objective`, their values."""

    error: float = 1.0  # squared, from the teacher's vector
    contrast: float = 0.3  # squared error blurs close sounds, so a frame must pick its own target
    drift: float = 0.8  # the same two, from the clean output to the disturbed one
    drift_contrast: float = 0.2
    kinds: float = 1.0
    phone: float = 0.3
    neighbours: float = 0.15  # the phones before and after
    length: float = 0.5  # of the phonetic part: 1 in speech and otherwise 0
    contours: float = 0.7


class Objective(nn.Module):
    """The student, with the classifier of phones that only training needs."""

    def __init__(self, student: Student, counts: np.ndarray) -> None:
        """`counts` is (languages, 3 * phones) frames."""
        super().__init__()
        self.student, phones = student, counts.reshape(len(counts), -1, 3).sum(axis=2)
        self.sizes = [phones.shape[1], counts.shape[1], phones.shape[1]]
        self.classes = nn.Parameter(0.1 * torch.randn(sum(self.sizes), Heads().phonetic))
        # Told the language, it has no use for an accent or a microphone that would betray it.
        self.priors = nn.Parameter(
            torch.tensor(np.log(np.hstack([phones, counts, phones]) + 0.01)).float()
        )

    def forward(self, batch: Batch) -> Tensor:
        speech, activity = batch.speech, batch.speech + batch.sound
        with torch.autocast("cpu", torch.bfloat16):
            # The first axis is clean, then disturbed.
            found = Heads.split(self.student(batch.steps, batch.bounds).unflatten(0, (2, -1)))
            cosines = (normalize(found.phonetic, dim=2) @ normalize(self.classes).T).float()
        weights = activity.clamp(SILENT_WEIGHT) * torch.stack([batch.leads * 0 + 1, batch.leads])

        wanted = batch.teacher.float() * (speech + SOUND_DETAIL * batch.sound)[:, None]
        variances = (found.teacher[0].detach().square() * speech[:, None]).sum(0) / speech.sum()
        scales = variances ** (-WHITENING / 2) / (variances ** (1 - WHITENING)).sum().sqrt()
        clean, disturbed = torch.cat([0.8 * scales * found.teacher, 0.6 * found.phonetic], dim=2)

        logits = PHONE_SHARPNESS * cosines + self.priors[batch.languages]
        before, phone, after = (
            -own.log_softmax(2).gather(2, batch.phones[:, at, None].clamp(0).expand(2, -1, 1))[
                ..., 0
            ]
            for at, own in enumerate(logits.split(self.sizes, dim=2))
        )
        labelled = weights * (batch.phones[:, 1] >= 0)
        kinds = torch.column_stack([SILENCE * (1 - activity), SOUND * batch.sound])
        losses = Losses(
            _error(found.teacher[0], wanted, weights[0]),
            _contrast(found.teacher[0], wanted, activity),
            _error(disturbed, clean.detach(), weights[1]),
            _contrast(disturbed, normalize(clean.detach()), activity * batch.leads),
            _error(found.kinds, kinds, weights),
            _mean(phone, labelled),
            _mean(before + after, labelled) / 2,
            _mean((found.phonetic.norm(dim=2) - speech).square(), weights),
            _error(found.contours, batch.contours, weights),
        )
        return torch.stack(losses)


def _error(found: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    return _mean((found - wanted).square().sum(-1), weights)


def _contrast(found: Tensor, wanted: Tensor, weights: Tensor) -> Tensor:
    """The contrastive loss of van den Oord, Li and Vinyals (2018), on some of the frames."""
    found, wanted, weights = (one[::CONTRAST_EVERY] for one in (found, wanted, weights))
    logits = (normalize(found).bfloat16() @ wanted.bfloat16().T).float() / TEMPERATURE
    return _mean(cross_entropy(logits, torch.arange(len(logits)), reduction="none"), weights)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum()
