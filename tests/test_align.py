"""Word times, and the other ways to look at a row of words."""

import json
import os

import numpy as np
import pytest
import soundfile
from conftest import DIGITS, clip, spoken

import asr
from asr.corpus import read_corpus
from asr.corpus.labels.textgrid import _TOKEN, _VALUE, _tiers

TEXTS = {"a/one": "412", "b/one": "7305"}


@pytest.fixture
def manifest(tmp_path):
    for name, digits in TEXTS.items():
        (tmp_path / name).parent.mkdir()
        soundfile.write(tmp_path / f"{name}.wav", spoken(digits, 0.3), 8000)
    rows = (f"{name}.wav,{' '.join(digits)}\n" for name, digits in TEXTS.items())
    (tmp_path / "all.csv").write_text("path,text\n" + "".join(rows))
    return tmp_path / "all.csv"


def planted(digits):
    """(words, 2) where the sound of each begins and ends."""
    times, start = [], 0.3
    for samples in (clip(digit).samples for digit in digits):
        loud = np.flatnonzero(abs(samples) > 0.02 * abs(samples).max())
        times.append(start + loud[[0, -1]] / 8000)
        start += len(samples) / 8000 + 0.3
    return np.array(times)


@pytest.mark.parametrize("format", ["textgrid", "audacity", "ctm"])
def test_the_times_are_those_planted_and_train_reads_them(cli, model_path, manifest, format):
    out = manifest.parent / "times"
    assert cli("align", manifest, "-m", model_path, "-o", out, "--format", format)[0] == 0
    found = read_corpus(out).utterances
    assert "".join(one.word for one in found) == "".join(TEXTS.values())
    times = np.array([(one.source.start, one.source.end) for one in found])
    assert times == pytest.approx(np.vstack(list(map(planted, TEXTS.values()))), abs=0.09)
    assert asr.train(out).words == tuple("0123457")


def test_a_textgrid_has_each_words_states_in_order(recognizer, manifest):
    found = asr.align(recognizer, manifest)
    path = found.write(manifest.parent / "times")[0]
    values = filter(_VALUE.fullmatch, _TOKEN.findall(path.read_text()))
    (_, words), (name, states) = _tiers(values, str(path))
    assert name == "states"
    for word in words:
        own = [one for one in states if word.start <= one.start < word.end]
        assert (own[0].start, own[-1].end) == (word.start, word.end)
        numbers = [int(one.text.removeprefix(f"{word.text}:")) for one in own]
        assert numbers == sorted(set(numbers))


def test_phrases_quotes_and_stretches_survive(tmp_path):
    names = {"1": 'say "one"', "2": "två"}
    model = asr.train([(clip(d, "m1", n), name) for d, name in names.items() for n in range(3)])
    soundfile.write(tmp_path / "long.wav", spoken("12", 1), 8000)
    (tmp_path / "long.txt").write_text(f"0.5\t2\t{names['1']}\n2.1\t3.5\t{names['2']}\n", "utf-8")
    found = asr.align(model, tmp_path / "long.wav")
    for format in ("textgrid", "audacity", "ctm"):
        found.write(tmp_path / format, format)
        first, second = read_corpus(tmp_path / format).utterances
        assert [first.word, second.word] == list(names.values())
        assert second.source.start == pytest.approx(2 + clip(1).seconds, abs=0.15)


def test_what_cannot_be_aligned_is_named_and_nothing_is_overwritten(cli, model_path, manifest):
    folder, out = manifest.parent, manifest.parent / "times"
    soundfile.write(folder / "short.wav", clip(1).samples[1000:1900], 8000)
    soundfile.write(folder / "other.wav", *clip(1))
    with manifest.open("a") as file:
        file.write(f"short.wav,{'1 2 ' * 20}\nother.wav,1 kiwi plum\n")
    status, _, errors = cli("align", manifest, "-m", model_path, "-o", out)
    assert (status, sorted(os.listdir(out))) == (1, ["a", "b"])
    assert "short.wav: too short for its text" in errors
    assert "other.wav: the model lacks kiwi, plum" in errors
    (out / "a/one.TextGrid").write_text("corrected")
    assert "choose another folder" in cli("align", manifest, "-m", model_path, "-o", out)[2]
    assert (out / "a/one.TextGrid").read_text() == "corrected"


@pytest.mark.parametrize("options", [[], ["--count", 3]])
def test_explain_and_features_show_every_word_of_a_row(cli, model_path, manifest, options):
    folder = manifest.parent
    common = folder / "a/one.wav", "-m", model_path, *options
    lines = cli("explain", *common, "--plot", folder / "why.svg")[1].splitlines()
    assert [line.split()[2] for line in lines[2:]] == list("412")
    assert cli("features", *common, "-o", folder / "f.npy")[0] == 0
    words, states = (np.load(folder / f"f.{name}.npy") for name in ("words", "states"))
    assert list(dict.fromkeys(words[words > 0] - 1)) == [4, 1, 2]
    assert ((words > 0) == (states > 0)).all()


def test_crossval_and_tune_score_transcripts_word_by_word(rng):
    def said(digits, voice):
        return np.concatenate([clip(d, voice, rng.integers(2)).samples for d in digits]), 8000

    texts = ["".join(rng.permutation(list("127"))) for _ in range(5)]
    data = [(said(text, voice), list(text), voice) for voice in ("m1", "m2") for text in texts]
    found = asr.crossval(data)
    assert (found.held_out, found.total, found.strings.total) == ("speaker", 30, 10)
    assert found.accuracy > 0.85
    tuning = asr.tune(data, [asr.Settings(states=1), asr.Settings()], by="take", folds=2)
    counts = [(one.evaluation.total, one.evaluation.strings.total) for one in tuning.trials]
    assert counts == [(30, 10)] * 2


def test_refinements_from_the_command_line(cli, tmp_path):
    takes = sorted(DIGITS.glob("test/[12]_*"))
    cli("train", *takes, "-o", tmp_path / "m", "--textbook", "--with", "deltas,root-cepstra")
    assert asr.load(tmp_path / "m").settings == asr.Settings(
        textbook=True, deltas=True, root_cepstra=True
    )
    found = json.loads(cli("crossval", *takes, "--without", "mmi", "--json")[1])
    assert found["settings"]["mmi"] is False
    cli("features", takes[0], "-o", tmp_path / "f.npy", "--textbook", "--with", "deltas")
    assert np.load(tmp_path / "f.npy").shape[1] == 39
    assert cli("train", *takes, "-o", tmp_path / "m", "--with", "magic")[0] == 2
