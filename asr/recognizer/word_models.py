"""The word HMMs: a topology, and what its states emit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from asr.arrays import Array
from asr.decoding import BACKGROUND, Topology
from asr.families import Family
from asr.hmm import Emissions


@dataclass(frozen=True, eq=False)
class WordModels:
    topology: Topology
    family: Family[Emissions]
    emissions: Emissions

    @property
    def background(self) -> Emissions:
        return self.emissions.take(np.array([BACKGROUND]))

    def log_likelihoods(self, vectors: Array, forward: bool = False) -> Array:
        """(frames, states) float32. Viterbi takes each state's best Gaussian; `forward` sums."""
        score = self.emissions.score if forward else self.emissions.best_score
        return np.ascontiguousarray(score(self.emissions.encode(vectors)), np.float32)

    def take(self, chains: Array | Sequence[int]) -> Self:
        """The background and the given chains, in that order."""
        emissions = self.emissions.take(np.append(BACKGROUND, self.topology.states(chains)))
        return replace(self, topology=self.topology.take(chains), emissions=emissions)

    def joined(self, other: Self) -> Self:
        """This background and these chains, then the other's chains."""
        theirs = other.emissions.take(np.arange(1, other.emissions.n_states))
        emissions = self.emissions.joined([theirs])
        return replace(self, topology=self.topology.joined(other.topology), emissions=emissions)
