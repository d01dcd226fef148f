"""One left-to-right HMM a word, and the background that they share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.arrays import Array, bounds_of
from asr.hmm import Emissions
from asr.hmm.emissions.streams import StreamWeights

BACKGROUND = 0  # its emission state
_CUT_COST = 3.0  # log likelihood a missing state


@dataclass(frozen=True, eq=False)
class WordModels:
    """Emission state 0 is the background. Each word's `sizes[w]` states follow in turn.

    `moves` is (states, 3): the linear probability of staying, of advancing, and of skipping one
    state. Moving past a word's last state ends the word. The background's row is unused, since
    it may fill any time before and after the word at no cost.
    """

    sizes: Array
    moves: Array
    emissions: Emissions

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def bounds(self) -> Array:
        """(words + 1,) word `w` has states `bounds[w]` to `bounds[w + 1]`."""
        return bounds_of(self.sizes) + 1

    def states(self, word: int) -> Array:
        return np.arange(self.bounds[word], self.bounds[word + 1])

    def take(self, words: list[int]) -> "WordModels":
        """The given words, in that order."""
        states = np.concatenate([[BACKGROUND], *map(self.states, words)])
        return WordModels(self.sizes[words], self.moves[states], self.emissions.take(states))

    def joined(self, other: "WordModels") -> "WordModels":
        """These words and this background, then the other's words."""
        theirs = other.emissions.take(np.arange(1, len(other.moves)))
        moves = np.vstack([self.moves, other.moves[1:]])
        return WordModels(np.r_[self.sizes, other.sizes], moves, self.emissions.joined([theirs]))

    def describe(self) -> str:
        """The size of the emissions, in words."""
        if isinstance(self.emissions, StreamWeights):
            streams, _, size = self.emissions.weights.shape
            return f"{streams} codebooks of {size}"
        return f"{self.emissions.statistics_shape[0]:,} Gaussians"


def allowed_moves(sizes: Array) -> Array:
    """(states, 3) the topology. No skip leaves a word, so every path visits its last state."""
    allowed = np.ones((sizes.sum() + 1, 3), bool)
    lasts = sizes.cumsum()
    allowed[lasts, 2] = allowed[lasts - 1, 2] = False
    return allowed


def cut_weights(size: int) -> Array:
    """(size,) linear weight of a recording that lacks a word's first, or last, 0, 1, ... states.

    People start and stop recorders late and early, and trimming tools cut weak consonants.
    """
    return np.exp(-_CUT_COST * np.arange(size))
