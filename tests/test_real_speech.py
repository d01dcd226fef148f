"""Accuracy on real voices. `make accuracy` measures more; these guard the main figures."""

from itertools import chain

import accuracy
import numpy as np
import pytest
import splits

import asr
from asr.audio import open_audio

pytestmark = pytest.mark.usefixtures("corpora")
tested = accuracy.tested
tested.__test__ = False


@pytest.mark.parametrize(
    ("split", "best", "accepted"),
    [("fsdd", 0.996, 0.996), ("fsdd-three", 0.975, 0.925)],
)
def test_the_defaults(split, best, accepted):
    assert tested(split).forced.value >= best
    assert tested(split).accuracy >= accepted


@pytest.mark.parametrize(
    ("task", "best", "right"),
    [
        ("own-fsdd", 0.993, 0.95),
        ("own-mandarin", 0.993, 0.98),
        ("family-fsdd", 0.98, 0.75),
        ("family-mandarin", 0.99, 0.94),
        ("few-commands", 0.97, 0.93),
    ],
)
def test_other_words_are_rejected(task, best, right):
    assert tested(task).forced.value >= best
    assert accuracy.accepted(tested(task)).value >= right
    assert tested(task).false_accepts.value <= (0.06 if task == "own-fsdd" else 0.03)


@pytest.mark.parametrize(
    ("features", "emission", "least"),
    [("mfcc", "gmm", 0.996), ("mfcc", "discrete", 0.99), ("lpc", "discrete", 0.97)],
)
def test_cepstra_alone(features, emission, least):
    assert tested("fsdd", features=features, emission=emission).forced.value >= least


def test_telephone_audio_into_a_wideband_model():
    model, test = accuracy.models("few-commands")[0], splits.part("commands/test")
    wide, narrow = (asr.evaluate(model, data) for data in (test, map(splits.by_telephone, test)))
    assert narrow.forced.value >= wide.forced.value - 0.03


def test_a_newcomer_costs_the_owner_nothing():
    assert min(accuracy.accepted(one).value for one in accuracy.household("fsdd")) >= 0.94


def test_household_noise_is_no_word():
    seconds = np.concatenate(splits.noises(16000)).reshape(-1, 16000)
    for model in accuracy.models("own-fsdd"):
        assert not any(result.word for result in model.recognize_many((s, 16000) for s in seconds))


def test_listening():
    models, folds = accuracy.models("own-fsdd"), accuracy.folds("own-fsdd")
    for name, most in (("talk", 4), ("home", 3)):
        assert np.mean([accuracy.false_triggers(model, name) for model in models[:1]]) <= most
    for over, least in (("quiet", 0.92), ("talk", 0.75)):
        pairs = zip(models, folds, strict=True)
        delays = np.concatenate([accuracy.heard(m, test, over, 40) for m, (_, test) in pairs])
        assert np.mean(delays < np.inf) >= least
        assert np.quantile(delays[delays < np.inf], 0.9) <= 0.5


def test_the_built_in_model(corpora):
    model, strings = asr.load(), splits.part("connected/test")
    strangers = asr.evaluate(model, chain(*splits.strangers()))
    assert strangers.forced.value >= 0.97
    assert strangers.false_accepts.value <= 0.05
    assert asr.evaluate(model, strings, count=(1, 20)).word_errors.value <= 0.04
    several = model.recognize_many(u.source for u in strings if len(u.text) > 1)
    assert np.mean([result.word is not None for result in several]) <= 0.02
    assert [model.recognize(path).word for path in (corpora / "as-saved").iterdir()] == ["7"] * 16
    for path in (corpora / "digit-strings").glob("*.flac"):
        with open_audio(path) as stream:
            heard = [event.word for event in asr.Listener(model, stream.rate).listen(stream.blocks)]
        assert heard == model.recognize(path, count=5).text.split() == path.stem.split("_")
        assert model.recognize(path).reason == "several words"


def test_a_wake_word_with_speech_straight_after_it():
    delays = []
    for takes, test in splits.wake_word("shuzi")[:3]:
        model = asr.train(takes)
        delays += [*accuracy.delays(model, *splits.before_talk(test, model.rate), anywhere=True)]
        assert accuracy.false_triggers(model, "talk", anywhere=True) == 0
    assert np.mean(np.array(delays) <= 0.7) >= 0.85


def test_a_count_that_is_one_short_is_rejected():
    assert accuracy.accepted_with_count(asr.load(), -1).value <= 0.06
    assert accuracy.accepted_with_count(asr.load(), 0).value >= 0.97


def test_the_built_in_model_seldom_fires():
    assert accuracy.false_triggers(asr.load(), "talk") < 5
    assert accuracy.false_triggers(asr.load(), "home") < 9


def test_the_confidence_is_a_probability():
    found = accuracy.pooled([*map(tested, ["own-fsdd", "own-mandarin", "phrases", "few-commands"])])
    rows = [(mean, right) for *_, mean, right in accuracy.calibration(found)]
    assert sum(abs(mean * right.total - right.hits) for mean, right in rows) < 0.05 * found.total
    assert all(abs(mean - right.value) < 0.25 for mean, right in rows if right.total > 50)
