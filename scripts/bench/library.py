"""`asr.hmm` beside hmmlearn's faster mode, on one core: how many times faster in each cell."""

import copy
import itertools
import logging

import numpy as np
from hmmlearn.hmm import GMMHMM, CategoricalHMM
from threadpoolctl import threadpool_limits
from timing import cpu_seconds, heading, row

from asr import hmm

DIMENSIONS, MIXTURES, SHARED, SYMBOLS, SHORT = 13, 4, 16, 64, 50
# hmmlearn's mixtures are slow enough that fewer frames do.
FRAMES = {"discrete": 50_000, "semicontinuous": 2_000, "gmm": 4_000}


def pair(family: str, banded: bool, n: int, rng: np.random.Generator) -> tuple[hmm.HMM, object]:
    """One random model, in both libraries. hmmlearn has no shared Gaussians, so it gets copies."""
    chain = (hmm.left_to_right(n) if banded else hmm.ergodic(n)).randomized(rng)
    if family == "discrete":
        emissions = hmm.Discrete.random(n, SYMBOLS, rng)
        peer = CategoricalHMM(n, n_features=SYMBOLS, init_params="", n_iter=1)
        peer.emissionprob_ = emissions.weights[0]
    else:
        shared = family == "semicontinuous"
        size = SHARED if shared else MIXTURES
        peer = GMMHMM(n, size, init_params="", params="stw" if shared else "stmcw", n_iter=1)
        shape = 1 if shared else n, size, DIMENSIONS
        means, variances = rng.normal(size=shape), rng.uniform(0.5, 2, shape)
        peer.weights_ = rng.dirichlet(np.ones(size), n)
        peer.means_, peer.covars_ = (np.resize(a, (n, *shape[1:])) for a in (means, variances))
        if shared:
            emissions = hmm.Semicontinuous(peer.weights_, [hmm.Gaussians(means[0], variances[0])])
        else:
            emissions = hmm.GaussianMixtures.from_arrays(peer.weights_, means, variances)
        # Its `fit` runs k-means even when told to initialize nothing; that is no part of a step.
        peer.n_features = DIMENSIONS
        peer._init_covar_priors()
        peer._fix_priors_shape()
        peer._init = lambda *_: None
    peer.startprob_, peer.transmat_ = chain.start, chain.transitions
    return hmm.HMM(chain, emissions), peer


def ratios(model: hmm.HMM, peer: object, sequences: list[np.ndarray]) -> list[float]:
    data = (
        np.concatenate(sequences).reshape(sum(map(len, sequences)), -1),
        list(map(len, sequences)),
    )
    operations = [
        (lambda: model.score_each(sequences), lambda p: p.score(*data)),
        (lambda: model.viterbi_each(sequences), lambda p: p.decode(*data)),
        (lambda: hmm.baum_welch_step(model, sequences), lambda p: copy.copy(p).fit(*data)),
    ]
    found = []
    for ours, theirs in operations:
        times = []
        for peer.implementation in ("scaling", "log"):
            try:
                times.append(cpu_seconds(lambda work=theirs: work(peer), 2))
            except ValueError:  # its scaled mode can underflow
                continue
        found.append(min(times) / cpu_seconds(ours, 5))
    return found


def main() -> None:
    logging.disable(logging.WARNING)
    rng = np.random.default_rng(0)
    heading("Family", "Topology", "States", "Many short: score, Viterbi, EM", "One long: the same")
    for family, banded, n in itertools.product(FRAMES, (True, False), (5, 64)):
        model, peer = pair(family, banded, n, rng)
        frames, cells = FRAMES[family] * (4 if n == 5 else 1), []
        for length in (SHORT, frames):
            sequences = [model.sample(length, rng).observations for _ in range(frames // length)]
            cells.append(", ".join(f"{x:.{int(x < 10)}f}x" for x in ratios(model, peer, sequences)))
        row(family, "banded" if banded else "ergodic", n, *cells)


if __name__ == "__main__":
    with threadpool_limits(1), np.errstate(all="ignore"):
        main()
