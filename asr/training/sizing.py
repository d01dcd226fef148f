"""How large a model the data can support."""

from typing import NamedTuple

import numpy as np

from asr.arrays import Array
from asr.errors import SettingsError
from asr.features import HOP_SECONDS
from asr.settings import Settings
from asr.training.examples import Material

_STATES, _TYPICAL_SECONDS, _STATE_RANGE = 14, 0.4, (5, 24)
_MOST_MIXTURES = 8
_CODEWORD_RANGE = 32, 256
_MAX_PARAMETERS = 100_000_000


class Plan(NamedTuple):
    states: Array  # (labels,)
    mixtures: Array  # (labels,) Gaussians a state
    codewords: int  # a stream


def plan(material: Material, labels: list[str], settings: Settings) -> Plan:
    """States follow a word's length; the other sizes, the square root of the frames at hand."""
    lengths = np.array([material.frames_in(label) for label in labels])
    frames = lengths * [len(material.members[label]) for label in labels]
    # Long words hold their sounds longer, so states grow less than in proportion.
    states = _sized(_STATES * (lengths * HOP_SECONDS / _TYPICAL_SECONDS) ** 0.8, *_STATE_RANGE)
    states[:] = settings.states or states
    mixtures = _sized(0.46 * np.sqrt(frames / states), 1, _MOST_MIXTURES)
    mixtures[:] = settings.mixtures or mixtures
    codewords = settings.codebook_size or int(_sized(3 * np.sqrt(frames.sum()), *_CODEWORD_RANGE))
    if (
        states * (67 * mixtures if settings.emission == "gmm" else 3 * codewords)
    ).sum() > _MAX_PARAMETERS:
        raise SettingsError(f"the model would have more than {_MAX_PARAMETERS:,} parameters")
    return Plan(states, mixtures, codewords)


def _sized(wanted: Array, least: int, most: int) -> Array:
    return np.clip(wanted.round(), least, most).astype(np.int64)
