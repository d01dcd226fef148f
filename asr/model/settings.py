"""What a user may choose about training and recognition, and within which limits."""

import operator
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal

from asr.plugins import FAMILIES, FRONT_ENDS, plugin
from asr.util.errors import SettingsError, check_choice
from asr.util.limits import MAX_MODEL_RATE, MAX_STATES

if TYPE_CHECKING:
    from asr.families import Family
    from asr.features import FrontEnd
    from asr.hmm import Emissions

Scoring = Literal["viterbi", "forward"]

RECORDED_TAKES, SYNTHESIZED_TAKES = 5, 16  # of each word, by default
LIMITS = {
    "states": (1, MAX_STATES),
    "mixtures": (1, 256),
    "codebook_size": (1, 8192),
    "seed": (0, 2**63 - 1),
    "window_ms": (10, 100),
    "hop_ms": (5, 100),
    "order": (1, 40),
    "coefficients": (2, 40),
}
# What the textbook system lacks. The first five are those of the cepstral front ends.
REFINEMENTS = (
    "levelling",
    "noise_subtraction",
    "mean_subtraction",
    "root_cepstra",
    "deltas",
    "background",
    "augmentation",
    "smoothing",
    "mmi",
    "rejection",
)
_ANALYSIS = "window_ms", "hop_ms", "order", "coefficients"
_TEXTBOOK = {"features": "mfcc", "emission": "discrete", "hop_ms": 10, "coefficients": 13}


@dataclass(frozen=True)
class Settings:
    """How to train. A size that is None is chosen from the data.

    Attributes:
        features: The front end: a name in `asr.plugins.FRONT_ENDS`; by default `learned`.
        emission: The emission family: a name in `asr.plugins.FAMILIES`; by default `gmm`.
        states: States per word.
        mixtures: Gaussians per state, for `gmm`.
        codebook_size: Codewords per stream, for `discrete` and `semicontinuous`.
        seed: Of the random voices and noises that training adds.
        textbook: Other defaults: 13 `mfcc` every 10 ms, `discrete`, and no refinement.
        window_ms, hop_ms, coefficients: For `mfcc` and `lpc`.
        order: Of the predictor, for `lpc`.
        levelling, ..., rejection: Each of `REFINEMENTS`; see docs/textbook.md.

    Raises:
        SettingsError: A value is out of range, or does not apply to the front end or the family.
    """

    features: str = ""
    emission: str = ""
    states: int | None = None
    mixtures: int | None = None
    codebook_size: int | None = None
    seed: int = 0
    _: KW_ONLY
    textbook: bool = False
    window_ms: int | None = None
    hop_ms: int | None = None
    order: int | None = None
    coefficients: int | None = None
    levelling: bool | None = None
    noise_subtraction: bool | None = None
    mean_subtraction: bool | None = None
    root_cepstra: bool | None = None
    deltas: bool | None = None
    background: bool | None = None
    augmentation: bool | None = None
    smoothing: bool | None = None
    mmi: bool | None = None
    rejection: bool | None = None

    def __post_init__(self) -> None:
        usual = _TEXTBOOK if self.textbook else {"features": "learned", "emission": "gmm"}
        for name, value in (usual | dict.fromkeys(REFINEMENTS, not self.textbook)).items():
            if getattr(self, name) in (None, ""):
                object.__setattr__(self, name, value)
        check_choice("features", self.features, FRONT_ENDS)
        check_choice("emission", self.emission, FAMILIES)
        for name in ("textbook", *REFINEMENTS):
            if getattr(self, name) not in (True, False):
                raise SettingsError(f"{name} must be True or False, not {getattr(self, name)}")
            object.__setattr__(self, name, bool(getattr(self, name)))
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            if value is None and name != "seed":
                continue
            if not (hasattr(value, "__index__") and low <= value <= high):
                raise SettingsError(
                    f"{name} must be a whole number from {low} to {high}, not {value}"
                )
            object.__setattr__(self, name, operator.index(value))
        if strays := self._changed() & inapplicable(self.features, self.emission):
            raise SettingsError(
                f"{min(strays)} does not apply to {self.features} with {self.emission} emissions"
            )

    def __str__(self) -> str:
        """What sets it apart, in a few words."""
        usual = Settings(self.features, self.emission, textbook=self.textbook)
        others = [
            f"{name.replace('_', ' ')} {value}"
            for name, value in vars(self).items()
            if value != getattr(usual, name)
        ]
        return ", ".join([*["textbook"] * self.textbook, self.features, self.emission, *others])

    def front_end(self, rate: int) -> FrontEnd:
        """A new one, for recordings at `rate` Hz."""
        kind = plugin(FRONT_ENDS, self.features)
        options = {name: getattr(self, name) for name in kind.options}
        return kind.at(min(rate, MAX_MODEL_RATE)).configured(options)

    def family(self, least_variance: float | None = None) -> Family[Emissions]:
        return plugin(FAMILIES, self.emission)(self.smoothing, least_variance)

    def _changed(self) -> set[str]:
        """The sizes that are set, and the refinements that are off."""
        sizes = {name for name in LIMITS if name != "seed" and getattr(self, name)}
        return sizes | {name for name in REFINEMENTS if not getattr(self, name)}

    @property
    def analysis(self) -> tuple[object, ...]:
        """Equal for settings that give the same front end."""
        return self.features, *(getattr(self, name) for name in (*_ANALYSIS, *REFINEMENTS[:5]))


def inapplicable(features: str, emission: str) -> set[str]:
    """The settings that this front end and this family have no use for."""
    names = {"mixtures", "codebook_size", *_ANALYSIS, *REFINEMENTS[:5]}
    return names - {plugin(FAMILIES, emission).size_setting, *plugin(FRONT_ENDS, features).options}


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise SettingsError(f"threshold must be from 0 to 1, not {threshold}")
