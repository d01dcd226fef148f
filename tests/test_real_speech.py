"""Accuracy on real voices. `make accuracy` measures more; these guard the main figures."""

from functools import cache

import accuracy
import numpy as np
import pytest
import splits

import asr
from asr.audio import open_audio

pytestmark = pytest.mark.usefixtures("corpora")
tested = cache(accuracy.tested)
tested.__test__ = False


@pytest.mark.parametrize(
    ("split", "least", "cost"),
    [
        ("fsdd", 0.996, 0.01),
        ("fsdd-three", 0.977, 0.01),
        ("fsdd-noisy", 0.95, 0.02),
        ("commands", 0.97, 0.02),
        ("arabic", 0.975, 0.02),
    ],
)
def test_the_defaults(split, least, cost):
    assert tested(split).forced.value >= least
    assert tested(split).forced.value - tested(split).accuracy <= cost + 1e-9


@pytest.mark.parametrize(("features", "least"), [("mfcc", 0.99), ("lpc", 0.97)])
def test_discrete_models(features, least):
    assert tested("fsdd", "discrete", features).forced.value >= least


def test_telephone_audio_into_a_wideband_model():
    narrow = map(splits.by_telephone, splits.part("commands/test"))
    found = asr.evaluate(accuracy.models("commands")[0], narrow)
    assert found.forced.value >= tested("commands").forced.value - 0.03


@pytest.mark.parametrize("split", ["fsdd", "fsdd-three", "commands"])
def test_household_noise_is_no_word(split):
    clips = [
        ((clip, 16000), "_silence_")
        for noise in splits.noises(16000)
        for clip in noise.reshape(-1, 16000)
    ]
    assert (
        np.mean([asr.evaluate(model, clips).accuracy for model in accuracy.models(split)]) >= 0.98
    )


def test_a_stream_over_noise():
    model, noises = accuracy.models("fsdd")[0], splits.noises(8000)
    clip, used, _ = splits.stream(splits.part("fsdd/test"), noises, np.random.default_rng(1))
    heard = [event.word for event in asr.Listener(model).listen([clip.samples])]
    errors = splits.word_errors([u.word for u in used], heard) / len(used)
    assert errors <= 1 - asr.evaluate(model, used).accuracy + 0.02
    assert len(list(asr.Listener(model).listen(noises))) <= 1


def test_the_built_in_model(corpora):
    model, errors = asr.load(), 0
    assert asr.evaluate(model, splits.strangers()).forced.value >= 0.92
    assert [model.recognize(path).word for path in (corpora / "as-saved").iterdir()] == ["7"] * 16
    for path in (corpora / "digit-strings").glob("*.flac"):
        with open_audio(path) as stream:
            heard = [event.word for event in asr.Listener(model, stream.rate).listen(stream.blocks)]
        errors += splits.word_errors(path.stem.split("_"), heard)
        assert "several words" in model.recognize(path).reason
    assert errors <= 2
