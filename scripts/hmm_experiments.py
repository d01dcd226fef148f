"""Three experiments with the HMM library: underflow, convergence, and the number of states.

python scripts/hmm_experiments.py OUTPUT.png
"""

import sys

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from asr.hmm import HMM, Discrete, MarkovChain, baum_welch, choose_states, ergodic


def random_model(n_states: int, n_symbols: int, rng: np.random.Generator) -> HMM:
    return HMM(ergodic(n_states).randomized(rng), Discrete.random(n_states, n_symbols, rng))


def underflow(plain: Axes, scaled: Axes, rng: np.random.Generator) -> None:
    for n_symbols in (4, 100):
        model = random_model(3, n_symbols, rng)
        alpha, log_scales, _ = model.forward(model.sample(100, rng).observations)
        exponents = np.log10(alpha) - log_scales.cumsum()[:, None] / np.log(10)
        plain.plot(exponents.max(axis=1), label=f"{n_symbols} symbols")
        print(f"{n_symbols} symbols: the forward variables fall to 1e{exponents[-1].max():.0f}")
    scaled.plot(np.log10(alpha), linewidth=1)
    plain.set(title="Unscaled forward variables", xlabel="frame", ylabel="log10 of the largest")
    scaled.set(title="Scaled, 100 symbols", xlabel="frame", ylabel="log10, each state")
    plain.legend()


def number_of_states(axes: Axes, source: HMM, most: int, rng: np.random.Generator) -> np.ndarray:
    symbols, n_symbols = source.sample(10_000, rng).observations, source.emissions.weights.shape[2]
    chosen = choose_states(
        lambda n, rng: random_model(n, n_symbols, rng),
        [symbols],
        range(1, most + 1),
        rng,
        tolerance=0.01,
        restarts=4,
        max_iterations=300,
    )
    found = [fit.normalized_probability for fit in chosen.fits.values()]
    title = f"{source.chain.n_states} states planted, {chosen.n_states} chosen"
    print(f"{title}:", " ".join(f"{value:.4f}" for value in found))
    axes.plot(list(chosen.fits), found, "o-", label="trained")
    axes.axhline(source.normalized_probability([symbols]), color="grey", ls="--", label="source")
    axes.set(
        title=title, xlabel="states", ylabel="normalized probability", xticks=list(chosen.fits)
    )
    axes.legend()
    return symbols


def convergence(axes: Axes, symbols: np.ndarray, rng: np.random.Generator) -> None:
    for _ in range(3):
        fit = baum_welch(random_model(8, 64, rng), [symbols], max_iterations=400)
        axes.plot(np.exp(fit.history[1:]))
    axes.set(title="Convergence from 3 starts", xlabel="iteration", ylabel="normalized probability")


def main(output: str) -> None:
    rng, figure = np.random.default_rng(0), Figure((12, 6.5), dpi=80, layout="constrained")
    axes = figure.subplot_mosaic("aaabbb;ccddee")
    underflow(axes["a"], axes["b"], rng)
    flip = [[0.1, 0.9], [0.9, 0.1]]
    number_of_states(axes["c"], HMM(MarkovChain([0.5, 0.5], flip), Discrete(flip)), 3, rng)
    chain = MarkovChain(np.full(8, 1 / 8), 0.7 * np.eye(8) + 0.3 * rng.dirichlet([0.3] * 8, 8))
    source = HMM(chain, Discrete(rng.dirichlet(np.full(64, 0.15), 8)))
    convergence(axes["e"], number_of_states(axes["d"], source, 10, rng), rng)
    figure.savefig(output)


if __name__ == "__main__":
    main(sys.argv[1])
