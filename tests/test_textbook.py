"""The textbook preset, and the export of features."""

import librosa
import numpy as np
import pytest
import scipy.linalg
from conftest import DIGITS, clip, few, spoken

import asr
from asr.audio import Clip
from asr.model.settings import REFINEMENTS
from asr.util.errors import SettingsError


@pytest.mark.parametrize(
    ("rate", "window", "hop", "count"), [(8000, 25, 10, 13), (16000, 32, 16, 20)]
)
def test_its_mfccs_are_librosas(rate, window, hop, count):
    samples = 0.3 * Clip(spoken("71", 0.2, noise=0), 8000).at(rate)
    ours = asr.extract_features(
        (samples, rate), textbook=True, window_ms=window, hop_ms=hop, coefficients=count
    )
    theirs = librosa.feature.mfcc(
        y=librosa.effects.preemphasis(samples, coef=0.97, zi=0),
        sr=rate,
        n_mfcc=count,
        n_fft=rate * window // 1000,
        hop_length=rate * hop // 1000,
        window="hamming",
        center=False,
        n_mels=16 + rate // 1000,
        fmax=0.475 * rate,
        mel_norm=None,
    )
    assert ours == pytest.approx(theirs.T, abs=0.01)


def test_its_lpc_cepstra_are_those_of_the_all_pole_model():
    samples = spoken("7", 0, noise=1e-3)
    ours = asr.extract_features((samples, 8000), textbook=True, features="lpc", order=10)[20]
    frame = (samples[1600:1800] - 0.97 * samples[1599:1799]) * np.hamming(201)[:-1]
    lags = np.correlate(frame, frame, "full")[199:210]
    inverse = np.r_[1, -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:])]
    cepstrum = -2 * np.fft.irfft(np.log(abs(np.fft.rfft(inverse, 4096))))[1:13]
    lifter = 1 + 6.5 * np.sin(np.pi * np.arange(1, 13) / 13)
    assert ours == pytest.approx(np.r_[np.log(lags[0]), cepstrum * lifter], abs=0.02)


def test_it_is_one_codebook_and_nothing_else(tmp_path):
    asr.train(few(), textbook=True, codebook_size=16).save(tmp_path / "m")
    model = asr.load(tmp_path / "m")
    assert not any(getattr(model.settings, name) for name in REFINEMENTS)
    assert model.model.hmms.emissions.weights.shape[::2] == (1, 16)
    _, features, codewords, states = model.analyze(clip(2, "m1"))
    assert np.array_equal(features, asr.extract_features(clip(2, "m1"), textbook=True))
    book = model.model.hmms.emissions.codebooks[0].codewords
    assert list(codewords[:, 0]) == list(
        ((features[:, None] - book) ** 2).sum(axis=2).argmin(axis=1)
    )
    assert (states[0], states[-1]) == (1, model.model.hmms.topology.sizes[2])
    assert set(np.diff(states)) <= {0, 1, 2}
    assert model.recognize(np.random.default_rng(0).normal(size=4000), 8000).word


@pytest.mark.parametrize("name", REFINEMENTS)
def test_each_refinement_goes_on_by_itself(name, tmp_path):
    data = few("13589", ("m1", "f2", "klatt"), takes=2)
    plain, refined = (asr.train(data, textbook=True, **one) for one in ({}, {name: True}))
    refined.save(tmp_path / "m")
    results = [model.recognize(clip(1, "m1", 2)) for model in (plain, asr.load(tmp_path / "m"))]
    assert (results[0].as_dict(), plain.threshold()) != (results[1].as_dict(), refined.threshold())
    assert results[1].word == "1"


def test_with_every_refinement_it_is_the_ordinary_pipeline():
    everything = dict.fromkeys(REFINEMENTS, True) | {"hop_ms": 20, "coefficients": 11}
    one, other = (
        asr.train(few(), textbook=True, **everything),
        asr.train(few(), features="mfcc", emission="discrete"),
    )
    assert one.recognize(clip(3)).as_dict() == other.recognize(clip(3)).as_dict()


@pytest.mark.parametrize(
    "options",
    [
        {"hop_ms": 10},
        {"features": "mfcc", "order": 8},
        {"textbook": True, "features": "learned"},
        {"mmi": "no"},
    ],
)
def test_settings_that_do_not_apply(options):
    with pytest.raises(SettingsError):
        asr.Settings(**options)


def test_exporting_features(cli, tmp_path):
    wav = DIGITS / "test" / "7_m3_0.wav"
    expected = asr.extract_features(wav, features="lpc")
    for name, read in (
        ("a.npy", np.load),
        ("a.csv", lambda p: np.loadtxt(p, np.float32, delimiter=",")),
    ):
        assert cli("features", wav, "-o", tmp_path / name, "--features", "lpc")[0] == 0
        assert np.array_equal(read(tmp_path / name), expected)
    asr.train(few(), textbook=True).save(tmp_path / "m")
    cli("features", DIGITS / "test", "-o", tmp_path / "all", "-m", tmp_path / "m")
    assert len(list((tmp_path / "all").iterdir())) == 4 * 60
    assert np.array_equal(
        np.load(tmp_path / "all" / "7_m3_0.states.npy"),
        asr.load(tmp_path / "m").analyze(wav).states,
    )
    (tmp_path / "list.csv").write_text("path,word\n")
    assert "cannot write" in cli("features", wav, "-o", tmp_path / "list.csv")[2]
