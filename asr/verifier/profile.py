"""What the evidence needs of a model, laid out by emission state and by mean."""

from typing import NamedTuple, Self

import numpy as np

from asr.decoding.topology import STAY
from asr.decoding.word_models import WordModels
from asr.features import Framing, FrontEnd
from asr.util.arrays import Array, Packed


class Profile(NamedTuple):
    means: Packed  # float32, as `Family.means` gives them
    sounds: Array  # (means, 2) float32: each one's familiarity, and how much it is speech
    agreement: Array  # as in `Model`
    chains: Array  # (states, 3) the word, first state and size of each one's chain
    facts: Array  # (states, 6) float32: the chance of staying, and five facts of the chain
    n_words: int

    @classmethod
    def of(cls, hmms: WordModels, front_end: FrontEnd, takes: Array, agreement: Array) -> Self:
        """`takes` is (chains, 2): how many recorded and synthesized ones each has learned from."""
        topology, analyzer = hmms.topology, front_end.analyzer
        found = hmms.family.means(hmms.emissions)
        means = np.array(found.rows, np.float32, order="C")
        chains = np.column_stack([topology.words, topology.bounds[:-1], topology.sizes])
        facts = np.empty((len(topology), 5))
        facts[:, 0], facts[:, 1:3] = topology.lengths, np.log1p(np.minimum(takes, 300)) / 3
        facts[:, 3] = analyzer.rate < 12_000
        facts[:, 4] = analyzer.framing.hop_seconds < Framing().hop_seconds
        by_state = np.column_stack([topology.transitions[:, STAY], facts[topology.chain_of]])
        return cls(
            Packed(means, found.bounds),
            np.column_stack([front_end.familiarity(means), front_end.speech(means)]),
            np.array(agreement),
            chains[topology.chain_of].astype(np.int64),
            by_state.astype(np.float32),
            topology.n_words,
        )
