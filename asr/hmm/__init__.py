"""Markov chains and hidden Markov models. Nothing here knows about audio."""

from asr.hmm.baum_welch import (
    Fit,
    Selection,
    baum_welch,
    baum_welch_step,
    best_of_restarts,
    choose_states,
)
from asr.hmm.chain import MarkovChain, NoLimitError
from asr.hmm.emissions import Discrete, Emissions, GaussianMixtures, Gaussians, Semicontinuous
from asr.hmm.model import HMM, OnlineFilter
from asr.hmm.topology import custom, ergodic, left_to_right

__all__ = [
    "HMM",
    "Discrete",
    "Emissions",
    "Fit",
    "GaussianMixtures",
    "Gaussians",
    "MarkovChain",
    "NoLimitError",
    "OnlineFilter",
    "Selection",
    "Semicontinuous",
    "baum_welch",
    "baum_welch_step",
    "best_of_restarts",
    "choose_states",
    "custom",
    "ergodic",
    "left_to_right",
]
