"""Worked examples whose answers are known."""

import numpy as np
import pytest
from scipy.stats import norm

from asr.hmm import (
    HMM,
    Discrete,
    MarkovChain,
    NoLimitError,
    baum_welch,
    best_of_restarts,
    choose_states,
    custom,
    ergodic,
    left_to_right,
)
from asr.vq import Codebook

WEATHER = MarkovChain([0, 0, 1], [[0.4, 0.3, 0.3], [0.2, 0.6, 0.2], [0.1, 0.1, 0.8]])
BINS = HMM(ergodic(1), Discrete([[0, 0.5, 0.3, 0.2, 0]], [Codebook([0.1, 0.3, 0.5, 0.7, 0.9])]))
INSIDE, OUTSIDE = ([first, 0.31, 0.33, 0.64, 0.59, 0.27] for first in (0.21, 0.19))
FLIP = [[0.1, 0.9], [0.9, 0.1]]


def random_model(n_states, rng):
    return HMM(ergodic(n_states).randomized(rng), Discrete.random(n_states, 2, rng))


def test_weather():
    assert WEATHER.probability([2, 2, 2, 0, 0, 2, 1, 2]) == pytest.approx(1.536e-4)
    assert WEATHER.log_probability([0, 1]) == -np.inf
    assert WEATHER.mean_durations() == pytest.approx([5 / 3, 5 / 2, 5])
    assert WEATHER.duration_probability(2, [0, 1, 3]) == pytest.approx([0, 0.2, 0.128])
    assert WEATHER.distribution_at(2) == pytest.approx([0.14, 0.17, 0.69])
    assert WEATHER.limiting_distribution() == pytest.approx([0.1818, 0.2727, 0.5455], abs=5e-5)


@pytest.mark.parametrize("period", [2, 3, 4])
@pytest.mark.parametrize("even", [False, True])
def test_a_cycle_has_no_limit(period, even):
    start = np.full(period, 1 / period) if even else np.eye(period)[0]
    with pytest.raises(NoLimitError):
        MarkovChain(start, np.roll(np.eye(period), 1, axis=1)).limiting_distribution()


def test_gamblers_ruin():
    moves = [[1, 0, 0, 0], [0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [0, 0, 0, 1]]
    chain = MarkovChain([0, 1, 0, 0], moves)
    assert list(chain.transient_states()) == [1, 2]
    assert list(chain.absorbing_states()) == [0, 3]
    assert chain.limiting_distribution() == pytest.approx([2 / 3, 0, 0, 1 / 3])
    assert chain.mean_durations()[0] == np.inf


def test_fitting_a_chain(rng):
    counted = MarkovChain.fit([[0, 0, 1, 0, 1, 2]], 3)
    assert np.allclose(counted.transitions, [[1 / 3, 2 / 3, 0], [0.5, 0, 0.5], [0, 0, 1]])
    assert list(counted.start) == [1, 0, 0]
    planted = MarkovChain.fit([WEATHER.sample(50_000, rng)], 3)
    assert np.allclose(planted.transitions, WEATHER.transitions, atol=0.015)


def test_flooring():
    assert BINS.score(INSIDE) == pytest.approx(-5.586, abs=5e-4)
    assert BINS.score(OUTSIDE) == -np.inf
    assert BINS.floored(0.01).score(INSIDE) == pytest.approx(-5.705, abs=5e-4)
    assert BINS.floored(0.01).score(OUTSIDE) == pytest.approx(-9.617, abs=5e-4)


def test_flooring_fills_what_training_emptied_and_nothing_else():
    chain = left_to_right(4, jump=2)
    trained = chain.update(chain.start, np.eye(4)).floored(0.01)
    assert ((trained.transitions > 0) == (chain.transitions > 0)).all()
    assert list(trained.start) == [1, 0, 0, 0]


def test_semicontinuous_evaluation_of_a_discrete_model():
    smooth = HMM(BINS.chain, BINS.emissions.semicontinuous(0.0075))
    densities = norm.pdf(np.array(OUTSIDE)[:, None], [0.3, 0.5, 0.7], np.sqrt(0.0075))
    assert smooth.score(OUTSIDE) == pytest.approx(np.log(densities @ [0.5, 0.3, 0.2]).sum())
    assert abs(smooth.score(OUTSIDE) - smooth.score(INSIDE)) < 0.5


def test_two_states_are_enough(rng):
    symbols = HMM(MarkovChain([0.5, 0.5], FLIP), Discrete(FLIP)).sample(10_000, rng).observations
    chosen = choose_states(random_model, [symbols], [1, 2, 3], rng, max_iterations=200)
    found = [fit.normalized_probability for fit in chosen.fits.values()]
    assert found == pytest.approx([0.5, 0.5875, 0.5875], abs=0.01)
    assert chosen.n_states == 2
    assert chosen.model.normalized_probability([symbols]) == pytest.approx(found[1])


def test_training_stops_at_the_first_small_relative_gain(rng):
    symbols = HMM(MarkovChain([0.5, 0.5], FLIP), Discrete(FLIP)).sample(500, rng).observations
    start = HMM(ergodic(2), Discrete([[0.3, 0.7], [0.8, 0.2]]))
    fit = baum_welch(start, [symbols], threshold=1e-4)
    normalized = np.exp(fit.history)
    gains = np.diff(normalized) / normalized[1:]
    assert fit.converged
    assert gains[-1] < 1e-4 <= gains[:-1].min()
    assert not baum_welch(start, [symbols], max_iterations=2).converged


def test_restarts_keep_the_best(rng):
    stuck, free = HMM(ergodic(2), Discrete([[0.5, 0.5]] * 2)), HMM(ergodic(2), Discrete(FLIP))
    starts = iter([stuck, free, stuck])
    fit = best_of_restarts(lambda _: next(starts), [[0, 1] * 50], rng, restarts=3)
    assert fit.normalized_probability == pytest.approx(1, abs=1e-3)


def test_posterior_decoding_may_take_a_forbidden_step():
    chain = MarkovChain([0.4, 0.3, 0.3], [[1, 0, 0], [0, 1, 0], [0, 1, 0]])
    model = HMM(chain, Discrete(np.ones((3, 1))))
    assert list(model.posterior_path([0, 0])) == [0, 1]
    assert list(model.viterbi([0, 0]).states) == [0, 0]


def test_sampling_reaches_the_end_state(rng):
    model = HMM(left_to_right(3), Discrete(np.eye(3)), end=[0, 0, 1])
    paths = ["".join(map(str, model.sample(4, rng).states)) for _ in range(1000)]
    shares = [paths.count(path) / 1000 for path in ("0012", "0112", "0122")]
    assert shares == pytest.approx([0.25, 0.25, 0.5], abs=0.05)
    with pytest.raises(ValueError, match="no path"):
        model.sample(2, rng)


@pytest.mark.parametrize(
    "bad",
    [
        lambda: MarkovChain([0.5, 0.6], np.eye(2)),
        lambda: MarkovChain([1, 0], np.eye(3)),
        lambda: custom([1, 0], [[1, 1], [0, 0]]),
        lambda: HMM(ergodic(2), Discrete([[1.0]])),
        lambda: BINS.score([0, 5]),
        lambda: BINS.score([-1]),
        lambda: BINS.score([]),
        lambda: BINS.score([np.nan]),
    ],
)
def test_bad_input_is_refused(bad):
    with pytest.raises(ValueError, match=r"\w"):
        bad()
