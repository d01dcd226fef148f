"""Inference over a table of emission scores. Nothing here knows the emission family."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from asr.hmm import kernels
from asr.hmm.probability import exp_in_place, log
from asr.util.arrays import Array

_FEW_STATES, _MANY_FRAMES = 8, 30_000


class Table(NamedTuple):
    """Emission likelihoods of packed sequences, in the two forms that inference reads."""

    linear: Array  # (frames, states) float64, each row scaled to at most 1
    offsets: Array | None  # (frames,) log of the factor that each row was divided by
    exact: Callable[[slice], Array]  # log likelihoods of some frames, for when scaling fails

    @classmethod
    def from_logs(cls, logs: Array) -> Table:
        peaks = np.maximum(logs.max(axis=1), np.finfo(np.float32).min).astype(np.float64)
        linear = np.subtract(logs, peaks[:, None], order="C")
        return cls(exp_in_place(linear), peaks, logs.__getitem__)


class Forward(NamedTuple):
    alpha: Array  # (frames, states) scaled forward variables: P(state now | frames so far)
    log_scales: Array  # (frames,) log c_t; the unscaled variables are alpha / prod(c_0..c_t)
    log_likelihood: float


class Expectations(NamedTuple):
    log_likelihoods: Array  # (sequences,)
    occupancy: Array  # (frames, states) P(state | whole sequence); zero if that is impossible
    starts: Array  # (states,) expected number of starts
    moves: Array  # (states, states) expected number of transitions


class Paths(NamedTuple):
    log_probabilities: Array  # (sequences,) of each sequence together with its best path
    states: Array  # (frames,) -1 throughout an impossible sequence


class Trellis:
    """Start (states,), transition (states, states) and end (states,) weights, all linear."""

    def __init__(self, start: Array, transitions: Array, end: Array) -> None:
        self.start, self.transitions, self.end = start, transitions, end
        n = len(start)
        enters = (transitions > 0) | np.eye(n, dtype=bool)
        lowest, highest = enters.argmax(axis=0), n - 1 - enters[::-1].argmax(axis=0)
        width = int((highest - lowest).max()) + 1
        # Unsigned, so that the compiler can drop its checks for negative indices.
        self._first = np.minimum(lowest, n - width).astype(np.uint32)
        self._cells = self._first[:, None] + np.arange(width), np.arange(n)[:, None]
        self._into = transitions[self._cells]

    def log_likelihoods(self, table: Table, bounds: Array) -> Array:
        """(sequences,) by the scaled forward algorithm; minus infinity where impossible."""
        scores = self._scaled_forward(table, bounds, 0)[2]
        for s in np.flatnonzero(np.isnan(scores)):
            scores[s] = self._log_forward(table.exact(slice(bounds[s], bounds[s + 1])))[2]
        return scores

    def expectations(
        self, table: Table, bounds: Array, weights: Array | None = None
    ) -> Expectations:
        """Forward-backward. Sequence `s` counts `weights[s]` times, or once."""
        occupancy, scales, scores = self._scaled_forward(table, bounds, len(table.linear))
        weights = np.ones(len(scores)) if weights is None else weights
        unsafe = np.isnan(scores)
        band = np.zeros_like(self._into)
        kernels.backward(
            self._sizes(bounds),
            self._first,
            self._into,
            self.end,
            table.linear,
            bounds,
            scales,
            np.where(unsafe, 0.0, weights),
            occupancy,
            band,
        )
        band *= self._into
        for s in np.flatnonzero(unsafe | (weights == 0)):
            frames = slice(bounds[s], bounds[s + 1])
            scores[s], posteriors, pairs = self._log_posteriors(table.exact(frames))
            occupancy[frames] = weights[s] * posteriors
            band += weights[s] * pairs.sum(axis=0)
        moves = np.zeros_like(self.transitions)
        moves[self._cells] = band
        return Expectations(scores, occupancy, occupancy[bounds[:-1]].sum(axis=0), moves)

    def best_paths(self, logs: Array, bounds: Array) -> Paths:
        """Viterbi over (frames, states) log likelihoods, which it may overwrite."""
        states, scores = np.empty(len(logs), np.intp), np.empty(len(bounds) - 1)
        kernels.viterbi(
            self._sizes(bounds),
            log(self.start),
            self._first,
            log(self._into),
            log(self.end),
            np.ascontiguousarray(logs, np.float64),
            bounds,
            states,
            scores,
        )
        for s in np.flatnonzero(scores == -np.inf):
            states[bounds[s] : bounds[s + 1]] = -1
        return Paths(scores, states)

    def forward(self, logs: Array) -> Forward:
        """Forward variables of one sequence. Rows are zero from the first impossible frame on."""
        log_alpha, totals, score = self._log_forward(logs)
        return Forward(np.exp(log_alpha), -totals, score)

    def log_backward(self, logs: Array) -> Array:
        """(frames, states) log P(later frames | state now), unscaled."""
        log_beta, totals = self._reversed._sweep(logs[::-1])
        log_beta[1:] += totals[:-1].cumsum()[:, None]
        return log_beta[::-1]

    def pairwise(self, logs: Array) -> Array:
        """(frames - 1, states, states) P(state i now and j next | whole sequence)."""
        pairs = np.zeros((len(logs) - 1, *self.transitions.shape))
        pairs[:, *self._cells] = self._log_posteriors(logs)[2]
        return pairs

    def _sizes(self, bounds: Array) -> kernels.BandShape:
        """Loops over a few states are mostly overhead, so a long run gets its own, unrolled."""
        n, width = self._into.shape
        worthwhile = n <= _FEW_STATES and bounds[-1] >= _MANY_FRAMES
        return ((0,) * n, (0,) * width) if worthwhile else ((), ())

    def _scaled_forward(self, table: Table, bounds: Array, rows: int) -> tuple[Array, Array, Array]:
        alpha, scales = np.empty((rows, len(self.start))), np.empty(rows)
        scores = np.empty(len(bounds) - 1)
        kernels.forward(
            self._sizes(bounds),
            self.start,
            self._first,
            self._into,
            self.end,
            table.linear,
            bounds,
            alpha,
            scales,
            scores,
        )
        if table.offsets is not None:
            scores += np.add.reduceat(table.offsets, bounds[:-1])
        return alpha, scales, scores

    @cached_property
    def _reversed(self) -> Trellis:
        """Forward on this trellis, with the frames reversed, is backward on the original."""
        return Trellis(self.end, self.transitions.T, self.start)

    def _sweep(self, logs: Array) -> tuple[Array, Array]:
        ahead, totals = np.full(logs.shape, -np.inf), np.full(len(logs), -np.inf)
        logs = np.array(logs, np.float64, order="C")
        kernels.log_sweep(log(self.start), self._first, log(self._into), logs, ahead, totals)
        return ahead, totals

    def _log_forward(self, logs: Array) -> tuple[Array, Array, float]:
        """Log scaled forward variables, log normalizers, and the log likelihood."""
        ahead, totals = self._sweep(logs)
        log_alpha = ahead + logs - np.where(totals > -np.inf, totals, 0)[:, None]
        ending = np.logaddexp.reduce(log_alpha[-1] + log(self.end))
        return log_alpha, totals, float(totals.sum() + ending)

    def _log_posteriors(self, logs: Array) -> tuple[float, Array, Array]:
        """Log likelihood, state posteriors, and (frames - 1, states, band) pairwise posteriors."""
        log_alpha, _, score = self._log_forward(logs)
        if score == -np.inf:
            return score, np.zeros(logs.shape), np.zeros((len(logs) - 1, *self._into.shape))
        log_beta = self._reversed._sweep(logs[::-1])[0][::-1]
        pairs = log_alpha[:-1, self._cells[0]] + log(self._into) + (logs + log_beta)[1:, :, None]
        return score, _softmax(log_alpha + log_beta), _softmax(pairs)


def _softmax(logs: Array) -> Array:
    """Normalize each frame's log weights into probabilities."""
    from scipy.special import softmax

    return softmax(logs, axis=tuple(range(1, logs.ndim)))
