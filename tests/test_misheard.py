"""Kinds of mistake that people report with other recognizers, on real and synthesized speech."""

from functools import cache

import pytest

import asr
from asr.audio import load

STILL_MISSED = pytest.mark.xfail(reason="the verifier rejects too many of these words")


@pytest.fixture
def folder(corpora):
    return corpora / "misheard"


@cache
def model_of(takes):
    return asr.train(takes)


def heard(model, path, **options):
    samples, rate = load(path)
    found = asr.Listener(model, rate, **options).listen([samples])
    return [getattr(one, "text", None) or one.word for one in found]


@pytest.mark.parametrize("name", ["unlock-the-front-door", "set-a-timer-for-nine-minutes"])
def test_a_phrase_with_one_word_changed(folder, name):
    model, path = model_of(folder / "door-takes"), folder / f"{name}.flac"
    assert model.recognize(path).word is None
    assert heard(model, path) == []


def test_half_of_a_wake_word_said_twice(folder):
    assert heard(model_of(folder / "wake-takes"), folder / "alexa-alexa.flac", anywhere=True) == []


def test_a_code_with_one_digit_more(folder):
    model, path = asr.load(), folder / "5640.flac"
    for options in ({"grammar": folder / "code.gram"}, {"count": 3}):
        assert model.recognize(path, **options).text is None
        assert heard(model, path, **options) == []
    assert heard(model, path, count=4) == [model.recognize(path, count=4).text] == ["5 6 4 0"]


@pytest.mark.parametrize("count", [16, (12, 19), (1, None)])
def test_a_long_row_with_pauses(folder, count):
    digits = "6604876475938242"
    assert heard(asr.load(), folder / f"{digits}.flac", count=count) == [" ".join(digits)]


def test_a_word_a_second_after_other_speech(folder):
    assert heard(model_of(folder / "digit-takes"), folder / "after-reply.flac") == list("067")


@pytest.mark.parametrize(
    ("name", "word"), [pytest.param("four", "4", marks=STILL_MISSED), ("two", "2")]
)
def test_quick_repeats_are_reported_as_they_come(folder, name, word):
    samples, rate = load(folder / f"{name}-x10.flac")
    listener, step = asr.Listener(model_of(folder / "repeat-takes"), rate), rate // 100
    found = [
        (event.word, (at + step) / rate - event.end)
        for at in range(0, len(samples), step)
        for event in listener.feed(samples[at : at + step])
    ]
    assert [one for one, _ in found] == [word] * 10
    assert max(delay for _, delay in found) <= 0.5


@pytest.mark.parametrize("anywhere", [False, True])
@pytest.mark.parametrize("name", ["far", pytest.param("tv-5db", marks=STILL_MISSED), "clipped"])
def test_most_words_from_afar_over_a_television_or_clipped(folder, name, anywhere, caplog):
    model = model_of(folder / "mandarin-takes")
    said = heard(model, folder / "near.opus")
    assert len(said) == 9
    assert "clips" not in caplog.text
    found, rest = heard(model, folder / f"{name}.opus", anywhere=anywhere), iter(said)
    assert len(found) > 5
    assert all(word in rest for word in found)
    assert caplog.text.count("the input clips") == (name == "clipped")
