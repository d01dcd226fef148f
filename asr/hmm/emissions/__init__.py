"""What a state emits: three families behind one interface."""

from asr.hmm.emissions.base import Emissions
from asr.hmm.emissions.discrete import Discrete
from asr.hmm.emissions.gaussians import Gaussians
from asr.hmm.emissions.mixtures import GaussianMixtures
from asr.hmm.emissions.semicontinuous import Semicontinuous

__all__ = ["Discrete", "Emissions", "GaussianMixtures", "Gaussians", "Semicontinuous"]
