"""MMI, MLLR and held-out models, each checked directly."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import few
from scipy.special import log_softmax

import asr
from asr.corpus import read_corpus
from asr.decoding.scoring import Scorer
from asr.families.gmm import mllr
from asr.hmm import GaussianMixtures, Gaussians
from asr.training.baum_welch import Trained
from asr.training.discriminate import BOOST, discriminate
from asr.training.progress import quiet
from asr.training.reading import read_takes
from asr.training.reestimate import soft_counts
from asr.training.train import fit


@pytest.fixture(scope="module", params=["gmm", "semicontinuous", "discrete"])
def learned(request):
    """Models after a step of Baum-Welch alone, the ones before it, and their examples."""
    takes = read_takes(read_corpus(few("0159", ("m1", "f1"))), asr.Settings("mfcc"), 1, quiet)
    settings = asr.Settings("mfcc", request.param)
    found = fit(takes, settings, jobs=1)
    before = found.trained.models
    counts = soft_counts(before, found.examples, None, 1)
    after = replace(before, emissions=before.family.estimate(before.emissions, counts.emissions))
    return Trained(after, counts, []), before, found.examples


def test_mmi_raises_its_objective(learned, rng):
    trained, _, examples = learned

    def objective(models):
        total = 0
        for word, batches in enumerate(examples):
            for batch in batches:
                scores = Scorer(models).scores(batch.features) - BOOST * np.eye(4)[word]
                total += log_softmax(models.family.mmi_scale * scores, axis=1)[:, word].sum()
        return total

    better = discriminate(trained.models, examples, rng, 1, quiet).models
    assert objective(trained.models) * 0.9 < objective(better) < 0


@pytest.mark.parametrize("fold", range(4))
def test_a_model_without_a_fold_equals_one_trained_without_it(learned, fold):
    trained, before, examples = learned
    rest = [[batch for batch in own if batch.fold != fold] for own in examples]
    retrained = before.family.estimate(
        before.emissions, soft_counts(before, rest, None, 1).emissions
    )
    frames = examples[0][0].features
    expected = replace(before, emissions=retrained).log_likelihoods(frames)
    found = trained.without_fold(fold).log_likelihoods(frames)
    # The background has no frames of its own here, so some of its Gaussians stay where they were.
    assert found[:, 1:] == pytest.approx(expected[:, 1:], abs=1e-2)
    if any(batch.fold == fold for own in examples for batch in own):
        assert found != pytest.approx(trained.models.log_likelihoods(frames), abs=0.1)


def test_mllr_recovers_a_planted_transform(rng):
    means, n = rng.normal(scale=3, size=(61, 4)), 61
    mixtures = GaussianMixtures(np.ones(n), Gaussians(means, rng.uniform(0.5, 2, (n, 4))), [1] * n)
    planted = means @ (np.eye(4) + rng.normal(scale=0.2, size=(4, 4))) + [1, -2, 0, 0.5]
    states = rng.integers(1, 31, 20_000)  # half the states are never heard
    frames = mixtures.with_means(planted).sample(states, rng)
    statistics = mixtures.accumulate(mixtures.encode(frames), np.eye(n)[states])
    moved = mllr(mixtures, statistics).gaussians.means
    assert moved[1:] == pytest.approx(planted[1:], abs=0.1)
    assert (moved[0] == means[0]).all()  # the background
