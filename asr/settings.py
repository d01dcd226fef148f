"""What a user may choose about training and recognition, and within which limits."""

import operator
from dataclasses import dataclass
from typing import Literal, get_args

from asr.errors import SettingsError
from asr.plugins import FAMILIES, FRONT_ENDS, plugin

Scoring = Literal["viterbi", "forward"]

MAX_STATES = 400
MAX_MODEL_RATE = 16_000
LIMITS = {
    "states": (1, MAX_STATES),
    "mixtures": (1, 256),
    "codebook_size": (1, 8192),
    "seed": (0, 2**63 - 1),
}


@dataclass(frozen=True)
class Settings:
    """How to train. A size that is None is chosen from the data.

    Attributes:
        features: The front end: a name in `asr.plugins.FRONT_ENDS`.
        emission: The emission family: a name in `asr.plugins.FAMILIES`.
        states: States per word.
        mixtures: Gaussians per state, for `gmm`.
        codebook_size: Codewords per stream, for `discrete` and `semicontinuous`.
        seed: Of the random voices and noises that training adds.

    Raises:
        SettingsError: A value is out of range, or does not apply to the family.
    """

    features: str = "learned"
    emission: str = "gmm"
    states: int | None = None
    mixtures: int | None = None
    codebook_size: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("features", self.features, FRONT_ENDS)
        check_choice("emission", self.emission, FAMILIES)
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            if value is None and name != "seed":
                continue
            if not (hasattr(value, "__index__") and low <= value <= high):
                raise SettingsError(
                    f"{name} must be a whole number from {low} to {high}, not {value}"
                )
            object.__setattr__(self, name, operator.index(value))
        for name in ("mixtures", "codebook_size"):
            if getattr(self, name) and name != plugin(FAMILIES, self.emission).size_setting:
                raise SettingsError(f"{name} does not apply to the emission {self.emission}")


def check_choice(name: str, value: object, choices: object) -> None:
    """`choices` is a `Literal` type, or a table of names."""
    allowed = tuple(choices) if isinstance(choices, dict) else get_args(choices)
    if value not in allowed:
        raise SettingsError(f"{name} must be {' or '.join(allowed)}, not {value}")


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise SettingsError(f"threshold must be from 0 to 1, not {threshold}")
