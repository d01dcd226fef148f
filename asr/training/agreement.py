"""How alike a word's takes are. The verifier expects as much of the next time that it is said."""

from collections.abc import Sequence

import numpy as np

from asr.decoding.scoring import Scorer
from asr.decoding.word_models import WordModels
from asr.features import Features, FrontEnd
from asr.parallel import ordered_map
from asr.training.batch import Batch
from asr.util.arrays import Array

_MOST_TAKES = 8  # from each fold
_PRIOR_PAIRS = 2  # a state that few takes pass through is much like the rest of its chain


def agreement(
    models: WordModels, examples: Sequence[list[Batch]], front_end: FrontEnd, jobs: int | None
) -> Array:
    """(states, parts) float32: the mean cosine between what two takes have in each state.

    It is 0 for the background, and for a chain of one take. The copies do not count.
    """

    def of_chain(chain: int) -> Array:
        firsts = {batch.fold: batch for batch in reversed(examples[chain])}.values()
        takes = Features.join(
            [one.features.take(np.flatnonzero(one.takes >= 0)[:_MOST_TAKES]) for one in firsts]
        )
        own, vectors = models.take([chain]).apart(), takes.vectors
        sums = np.zeros((len(takes), own.emissions.n_states, front_end.dimensions), np.float32)
        clips = np.arange(len(takes)).repeat(vectors.lengths)
        np.add.at(sums, (clips, Scorer(own).align(takes).path), vectors.rows)
        return np.column_stack([_mean_cosines(sums[:, 1:, a:b]) for a, b in front_end.parts])

    found = ordered_map(of_chain, range(len(examples)), jobs)
    return np.vstack([np.zeros(len(front_end.parts)), *found], dtype=np.float32).clip(-1, 1)


def _mean_cosines(vectors: Array) -> Array:
    """(states,) over the pairs of takes, from (takes, states, n). Zeros are in no pair."""
    lengths = np.linalg.norm(vectors, axis=2, keepdims=True)
    units, counts = vectors / np.where(lengths, lengths, 1), np.count_nonzero(lengths[..., 0], 0)
    totals = (units.sum(axis=0) ** 2 - (units**2).sum(axis=0)).sum(axis=1)
    pairs = counts * (counts - 1)
    usual = totals.sum() / max(pairs.sum(), 1)
    return np.asarray((totals + _PRIOR_PAIRS * usual) / (pairs + _PRIOR_PAIRS))
