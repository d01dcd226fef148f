"""Baum-Welch training on one or many sequences, restarts, and the choice of size."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.hmm.emissions import Emissions
from asr.hmm.inference import Trellis
from asr.hmm.model import HMM, pack
from asr.parallel import ordered_map
from asr.util.arrays import Array, Generator, Packed


@dataclass(frozen=True)
class Statistics:
    """Expected counts. They add up, over sequences, threads or tied states."""

    log_likelihood: float
    frames: int
    starts: Array  # (states,)
    moves: Array  # (states, states)
    emissions: Array  # as `Emissions.accumulate` gives them

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(*map(add, vars(self).values(), vars(other).values(), strict=True))


class Fit(NamedTuple):
    model: HMM
    history: list[float]  # log likelihood per frame of each model in turn; the last is `model`'s
    converged: bool

    @property
    def normalized_probability(self) -> float:
        return float(np.exp(self.history[-1]))


class Selection(NamedTuple):
    n_states: int
    fits: dict[int, Fit]  # the best fit for each number of states tried

    @property
    def model(self) -> HMM:
        return self.fits[self.n_states].model


def expect(
    trellis: Trellis,
    emissions: Emissions,
    batch: Packed,
    weights: Array | None = None,
    ties: Array | None = None,
) -> Statistics:
    """The E step for packed sequences, each counted `weights` times, or once.

    With `ties`, state `i` of the trellis emits as state `ties[i]` of the emissions.
    """
    encoded = emissions.encode(batch.rows)
    table = emissions.table(encoded)
    if ties is not None:
        exact = table.exact
        table = table._replace(
            linear=table.linear.take(ties, axis=1), exact=lambda frames: exact(frames)[:, ties]
        )
    scores, occupancy, starts, moves = trellis.expectations(table, batch.bounds, weights)
    if ties is not None:
        occupancy = occupancy @ np.eye(emissions.n_states)[ties]
    counts = emissions.accumulate(encoded, occupancy)
    return Statistics(float(scores.sum()), len(batch.rows), starts, moves, counts)


def has_converged(history: Sequence[float], threshold: float) -> bool:
    """Whether the normalized probability rose by less than `threshold` of its new value."""
    return len(history) > 1 and bool(-np.expm1(min(history[-2] - history[-1], 1)) < threshold)


def baum_welch_step(model: HMM, sequences: Iterable[ArrayLike], jobs: int | None = 1) -> HMM:
    """One unsmoothed EM step."""
    return _maximize(model, _expect_all(model, pack(sequences), jobs))


def baum_welch(
    model: HMM,
    sequences: Iterable[ArrayLike],
    *,
    threshold: float = 1e-6,
    max_iterations: int = 1000,
    jobs: int | None = 1,
) -> Fit:
    """Re-estimate until `has_converged`. The result does not depend on `jobs`.

    A sequence that the starting model cannot produce is an error: it is never left out.
    """
    packed = pack(sequences)
    history: list[float] = []
    while True:
        statistics = _expect_all(model, packed, jobs)
        history.append(statistics.log_likelihood / statistics.frames)
        converged = has_converged(history, threshold)
        if converged or len(history) > max_iterations:
            return Fit(model, history, converged)
        model = _maximize(model, statistics)


def best_of_restarts(
    initial: Callable[[Generator], HMM],
    sequences: Iterable[ArrayLike],
    rng: Generator,
    *,
    restarts: int = 5,
    threshold: float = 1e-6,
    max_iterations: int = 1000,
) -> Fit:
    """Train from `restarts` models drawn by `initial`, and keep the most likely."""
    if restarts < 1:
        raise ValueError(f"restarts must be at least 1, not {restarts}")
    packed = pack(sequences)
    fits = (
        baum_welch(initial(rng), packed, threshold=threshold, max_iterations=max_iterations)
        for _ in range(restarts)
    )
    return max(fits, key=lambda fit: fit.history[-1])


def choose_states(
    initial: Callable[[int, Generator], HMM],
    sequences: Iterable[ArrayLike],
    candidates: Iterable[int],
    rng: Generator,
    *,
    tolerance: float = 0.005,
    restarts: int = 5,
    threshold: float = 1e-6,
    max_iterations: int = 1000,
) -> Selection:
    """The fewest states whose normalized probability is within `tolerance` (relative) of the best.

    `initial(n_states, rng)` draws a starting model.
    """
    packed = pack(sequences)
    fits = {}
    for n in sorted(candidates):
        fits[n] = best_of_restarts(
            lambda generator, n=n: initial(n, generator),  # type: ignore[misc]
            packed,
            rng,
            restarts=restarts,
            threshold=threshold,
            max_iterations=max_iterations,
        )
    enough = max(fit.history[-1] for fit in fits.values()) + np.log1p(-tolerance)
    return Selection(min(n for n, fit in fits.items() if fit.history[-1] >= enough), fits)


def _expect_all(model: HMM, packed: Packed, jobs: int | None) -> Statistics:
    def work(batch: Packed) -> Statistics:
        return expect(model.trellis, model.emissions, batch)

    total: Statistics = reduce(add, ordered_map(work, model.batches(packed), jobs))
    if total.log_likelihood == -np.inf:
        impossible = np.flatnonzero(model.score_each(packed) == -np.inf)
        raise ValueError(
            f"sequence {impossible[0]} is impossible under the model: it is too short to reach "
            "an end state, or holds a symbol of probability zero (see `HMM.floored`)"
        )
    return total


def _maximize(model: HMM, statistics: Statistics) -> HMM:
    chain = model.chain.update(statistics.starts, statistics.moves)
    return HMM(chain, model.emissions.update(statistics.emissions), model.end)
