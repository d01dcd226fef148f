"""The encoder, and what it lets a model reject."""

import numpy as np
import pytest
from conftest import ROOT, clip, few, spoken
from scipy.signal import lfilter

import asr
from asr.audio import Clip
from asr.features import Features
from asr.features.learned import Learned
from asr.util.arrays import Packed


def powers_of(front_end, samples):
    return front_end.analyzer.frames(np.float32(samples))


def test_the_shipped_encoder_is_small():
    assert (ROOT / "models" / "encoder.safetensors").stat().st_size <= 3_000_000


@pytest.mark.parametrize("cuts", [0, 4, 400])
def test_a_stream_gets_the_bits_of_a_whole_clip(cuts, rng):
    front_end = Learned.at(8000)
    powers, stream = powers_of(front_end, spoken("307")), front_end.open_stream()
    chunks = np.split(powers, np.sort(rng.integers(len(powers), size=cuts)))
    parts = [stream.push(chunk, last=at == cuts) for at, chunk in enumerate(chunks)]
    whole = front_end.extract(Packed.of([powers]))
    assert np.array_equal(Features.join(parts).vectors.rows, whole.vectors.rows)


def test_it_looks_less_than_a_third_of_a_second_ahead():
    front_end = Learned.at(8000)
    powers = powers_of(front_end, spoken("307"))
    other = np.vstack([powers[:60], 50 * powers[:59:-1]])
    same, changed = (front_end.extract(Packed.of([one])).vectors.rows for one in (powers, other))
    assert 45 <= np.flatnonzero((same != changed).any(axis=1))[0] < 60


def test_gain_and_rate_change_little():
    def directions(samples, rate):
        front_end = Learned.at(rate)
        features = front_end.extract(front_end.analyzer.clips([np.float32(samples)]).powers)
        return front_end.directions(features.vectors.rows)[:90]

    samples = spoken("307")
    plain = directions(samples, 8000)
    assert directions(samples * 1e-4, 8000) == pytest.approx(plain, abs=2e-2)
    assert (directions(Clip(samples, 8000).at(16000), 16000) * plain).sum(axis=1).mean() > 0.95


def test_a_model_keeps_its_own_encoder(model_path, monkeypatch):
    monkeypatch.setattr("asr.features.learned._shipped", None)
    assert (
        asr.adapt(asr.load(model_path), few("1", ("f1",), takes=2)).recognize(clip(1)).word == "1"
    )


@pytest.mark.parametrize("size", [1, 4])
def test_other_words_get_none_without_any_examples(size):
    """Of every run of so many digits, not only of those that sound like no other."""
    digits, accepted = "0123456789", []
    for words in ((2 * digits)[at : at + size] for at in range(10)):
        model = asr.train(few(words, takes=2))
        found = {digit: model.recognize(clip(digit, "m1", 2)).word for digit in digits}
        assert "".join(found[digit] for digit in words) == words
        accepted += [found[digit] is not None for digit in digits if digit not in words]
    assert np.mean(accepted) <= 0.15


DIGIT_MODELS = "models/digits-en.asr", "tests/fixtures/v1-digits-en.asr"


def among_speech():
    return np.concatenate([clip(3).samples[::-1], clip(9).samples, clip(0).samples[::-1]])


@pytest.mark.parametrize("model", DIGIT_MODELS)
def test_a_word_drawn_out_or_among_speech_is_not_that_word(model):
    model, word = asr.load(ROOT / model), clip(9).samples
    hops = word[: len(word) // 320 * 320].reshape(-1, 320)
    drawn_out = hops.repeat(7, axis=0).ravel()
    assert model.recognize(word, 8000).word == "9"
    assert [model.recognize(one, 8000).word for one in (drawn_out, among_speech())] == [None] * 2
    assert list(asr.Listener(model, 8000).listen([np.pad(drawn_out, 8000)])) == []


@pytest.mark.xfail(reason="the verifier takes a digit that is played backwards for another digit")
@pytest.mark.parametrize("model", DIGIT_MODELS)
def test_a_word_among_speech_is_no_command(model):
    listener = asr.Listener(asr.load(ROOT / model), 8000)
    assert list(listener.listen([np.pad(among_speech(), 8000)])) == []


def sound(kind, rng, rate=16000):
    """A synthesized clap, double clap, click or rising whistle, never twice the same."""
    time = np.arange(int(rate * rng.uniform(0.4, 0.55))) / rate
    if kind == "whistle":
        pitch = rng.uniform(1100, 1250) * (1 + time)
        return 0.2 * np.sin(2 * np.pi * pitch.cumsum() / rate) * np.hanning(len(time)) ** 0.3
    if kind == "two claps":
        first = sound("clap", rng)[: int(rate * rng.uniform(0.2, 0.26))]
        return np.concatenate([first, sound("clap", rng)])
    centre, width, decay = (1500, 0.8, 0.025) if kind == "clap" else (900, 0.98, 0.006)
    angle = 2 * np.pi * centre * rng.uniform(0.92, 1.08) / rate
    burst = rng.normal(size=len(time)) * np.exp(-time / decay / rng.uniform(0.8, 1.2))
    rung = lfilter([1], [1, -2 * width * np.cos(angle), width**2], burst)
    return 0.5 * rung / abs(rung).max()


def test_claps_whistles_and_clicks_are_words_too(rng):
    def take(kind):
        samples = np.pad(sound(kind, rng), 8000)
        return samples + rng.normal(0, 3e-4, len(samples)), 16000

    kinds = ["clap", "click", "two claps", "whistle"]
    model = asr.train({kind: [take(kind) for _ in range(5)] for kind in kinds})
    takes = [take(kind) for kind in kinds * 3]
    assert [one.word for one in model.recognize_many(takes)] == kinds * 3
    events = asr.Listener(model).listen(samples for samples, _ in takes)
    assert [event.word for event in events] == kinds * 3
    assert [model.recognize(clip(digit)).word for digit in "168"] == [None] * 3


@pytest.mark.parametrize("features", ["learned", "mfcc"])
def test_adapting_keeps_the_old_voice_and_learns_other_words(features):
    owner = asr.train(few("0123", takes=2), features=features)
    others = [(sound, "_unknown_") for sound, _, _ in few("59", ("f2",))]
    both = asr.adapt(owner, few("0123", ("f2",), takes=2) + others)
    for voice in ("m1", "f2"):
        assert [both.recognize(clip(d, voice, 2)).word for d in "0123"] == list("0123")
    assert [both.recognize(clip(d, "f2", 2)).word for d in "59"] == [None, None]
