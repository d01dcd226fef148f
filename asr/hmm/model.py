"""A hidden Markov model: a chain, an emission family, and optional end weights."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.hmm.chain import MarkovChain
from asr.hmm.emissions import Emissions
from asr.hmm.inference import Expectations, Forward, Trellis
from asr.hmm.probability import log
from asr.util.arrays import Array, Generator, Packed

# Short sequences are scored together: so many frames times states, or so many frames if more.
_BATCH_CELLS, _BATCH_FRAMES = 1 << 18, 4096


class Path(NamedTuple):
    log_probability: float  # of the observations together with these states
    states: Array  # (frames,) all -1 if the sequence is impossible


class Sample(NamedTuple):
    observations: Array
    states: Array


def pack(sequences: Iterable[ArrayLike]) -> Packed:
    """Pack observation sequences, none of them empty."""
    arrays = [np.asarray(sequence) for sequence in sequences]
    if not arrays or any(array.ndim == 0 or len(array) == 0 for array in arrays):
        raise ValueError("expected one or more sequences, each with at least one observation")
    return Packed.of(arrays)


class HMM:
    """A sequence is (frames,) symbols or (frames, dimensions) vectors, as the emissions need.

    `end` is (states,) weights from 0 to 1 for finishing in each state. By default a sequence may
    end anywhere. Scores are natural logs, and minus infinity for an impossible sequence.
    """

    def __init__(
        self, chain: MarkovChain, emissions: Emissions, end: ArrayLike | None = None
    ) -> None:
        n = chain.n_states
        self.chain, self.emissions = chain, emissions
        self.end = np.ones(n) if end is None else np.array(end, np.float64)
        if emissions.n_states != n:
            raise ValueError(f"the chain has {n} states, but the emissions {emissions.n_states}")
        if self.end.shape != (n,) or not ((self.end >= 0) & (self.end <= 1)).all():
            raise ValueError(f"end must be {n} weights from 0 to 1")
        self.trellis = Trellis(chain.start, chain.transitions, self.end)

    def batches(self, packed: Packed) -> Iterator[Packed]:
        """Few enough sequences at a time for their table to stay in the processor's cache."""
        return packed.batches(max(_BATCH_CELLS // self.chain.n_states, _BATCH_FRAMES))

    def score(self, sequence: ArrayLike) -> float:
        """log P(sequence), by the scaled forward algorithm."""
        return float(self.score_each([sequence])[0])

    def score_each(self, sequences: Iterable[ArrayLike]) -> Array:
        """(sequences,) log likelihoods; much faster than a loop over short sequences."""
        emissions = self.emissions
        return np.concatenate(
            [
                self.trellis.log_likelihoods(
                    emissions.table(emissions.encode(part.rows)), part.bounds
                )
                for part in self.batches(pack(sequences))
            ]
        )

    def normalized_probability(self, sequences: Iterable[ArrayLike]) -> float:
        """P(sequences) ** (1 / frames): comparable between data of different lengths."""
        packed = pack(sequences)
        return float(np.exp(self.score_each(packed).sum() / len(packed.rows)))

    def viterbi(self, sequence: ArrayLike) -> Path:
        """The single most likely state sequence."""
        return self.viterbi_each([sequence])[0]

    def viterbi_each(self, sequences: Iterable[ArrayLike]) -> list[Path]:
        paths: list[Path] = []
        for part in self.batches(pack(sequences)):
            scores, states = self.trellis.best_paths(self._logs(part.rows), part.bounds)
            paths += map(Path, scores.tolist(), Packed(states, part.bounds), strict=True)
        return paths

    def forward(self, sequence: ArrayLike) -> Forward:
        """Scaled forward variables, their scale factors, and the log likelihood."""
        return self.trellis.forward(self._logs(sequence))

    def backward(self, sequence: ArrayLike) -> Array:
        """(frames, states) backward variables, scaled by the forward pass's factors.

        With `end` left out, `alpha * beta / c` is the state posterior. All zero if the sequence
        is impossible. Values past the range of a float are infinite; `log_backward` has none.
        """
        logs = self._logs(sequence)
        _, log_scales, score = self.trellis.forward(logs)
        if score == -np.inf:
            return np.zeros(logs.shape)
        with np.errstate(over="ignore"):
            return np.exp(self.trellis.log_backward(logs) + log_scales[::-1].cumsum()[::-1, None])

    def log_backward(self, sequence: ArrayLike) -> Array:
        """(frames, states) log P(later frames | state now)."""
        return self.trellis.log_backward(self._logs(sequence))

    def filter(self, sequence: ArrayLike) -> Array:
        """(frames, states) P(state now | frames so far)."""
        return self.forward(sequence).alpha

    def online_filter(self) -> OnlineFilter:
        return OnlineFilter(self)

    def smooth(self, sequence: ArrayLike) -> Array:
        """(frames, states) P(state | whole sequence); all zero if the sequence is impossible."""
        return self._expect(sequence).occupancy

    def pairwise(self, sequence: ArrayLike) -> Array:
        """(frames - 1, states, states) P(state i now and j next | whole sequence)."""
        return self.trellis.pairwise(self._logs(sequence))

    def posterior_path(self, sequence: ArrayLike) -> Array:
        """(frames,) each frame's most likely state, which need not make an allowed path."""
        occupancy = self.smooth(sequence)
        return np.where(occupancy.any(axis=1), occupancy.argmax(axis=1), -1)

    def sample(self, length: int, rng: Generator) -> Sample:
        """`length` random frames, given that the sequence ends as the end weights demand."""
        if length < 1:
            raise ValueError(f"length must be at least 1, not {length}")
        if (self.end == 1).all():
            states = self.chain.sample(length, rng)
        else:
            onward = self.trellis.log_backward(np.zeros((length, self.chain.n_states)))
            ahead, moves = log(self.chain.start), log(self.chain.transitions)
            if (ahead + onward[0]).max() == -np.inf:
                raise ValueError(f"no path of {length} frames reaches an end state")
            states = np.empty(length, np.intp)
            # The largest of log weights plus Gumbel noise is a draw in proportion to them.
            for t, weights in enumerate(onward + rng.gumbel(size=onward.shape)):
                states[t] = (ahead + weights).argmax()
                ahead = moves[states[t]]
        return Sample(self.emissions.sample(states, rng), states)

    def floored(self, floor: float = 1e-4) -> HMM:
        """Raise small probabilities to `floor` and renormalize, keeping the topology."""
        return HMM(self.chain.floored(floor), self.emissions.floored(floor), self.end)

    def _logs(self, sequence: ArrayLike) -> Array:
        return self.emissions.score(self.emissions.encode(sequence))

    def _expect(self, sequence: ArrayLike) -> Expectations:
        packed = pack([sequence])
        table = self.emissions.table(self.emissions.encode(packed.rows))
        return self.trellis.expectations(table, packed.bounds)


class OnlineFilter:
    """Filtering one observation at a time. `log_likelihood` covers all seen so far."""

    def __init__(self, model: HMM) -> None:
        self._emissions = model.emissions
        self._moves = log(model.chain.transitions)
        self._ahead = log(model.chain.start)
        self.log_likelihood = 0.0

    def update(self, observation: ArrayLike) -> Array:
        """(states,) P(state now | observations so far); all zero once they are impossible."""
        encoded = self._emissions.encode(np.asarray(observation)[None])
        now = self._ahead + self._emissions.score(encoded)[0]
        total = np.logaddexp.reduce(now)
        self.log_likelihood += float(total)
        if total > -np.inf:
            now -= total
        self._ahead = np.logaddexp.reduce(now[:, None] + self._moves, axis=0)
        return np.exp(now)
