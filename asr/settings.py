"""What a user may choose about training and recognition, and within which limits."""

import operator
from dataclasses import dataclass
from typing import Literal, get_args

from asr.errors import SettingsError

Features = Literal["mfcc", "lpc"]
Emission = Literal["gmm", "semicontinuous", "discrete"]
Scoring = Literal["viterbi", "forward"]

DEFAULT_THRESHOLD = 0.2
MAX_STATES = 100
MAX_MODEL_RATE = 16_000
LIMITS = {
    "states": (1, MAX_STATES),
    "mixtures": (1, 256),
    "codebook_size": (1, 8192),
    "seed": (0, 2**63 - 1),
}


@dataclass(frozen=True)
class Settings:
    """A size that is None is chosen from the data."""

    features: Features = "mfcc"
    emission: Emission = "gmm"
    states: int | None = None  # a word
    mixtures: int | None = None  # a state, for gmm
    codebook_size: int | None = None  # a stream, for the other two families
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("features", self.features, Features)
        check_choice("emission", self.emission, Emission)
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            if value is None and name != "seed":
                continue
            if not (hasattr(value, "__index__") and low <= value <= high):
                raise SettingsError(
                    f"{name} must be a whole number from {low} to {high}, not {value}"
                )
            object.__setattr__(self, name, operator.index(value))
        if self.mixtures and self.emission != "gmm":
            raise SettingsError("mixtures applies only to the emission gmm")
        if self.codebook_size and self.emission == "gmm":
            raise SettingsError("a codebook size needs the emission discrete or semicontinuous")


def check_choice(name: str, value: object, choices: object) -> None:
    if value not in get_args(choices):
        raise SettingsError(f"{name} must be {' or '.join(get_args(choices))}, not {value}")


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise SettingsError(f"threshold must be from 0 to 1, not {threshold}")
