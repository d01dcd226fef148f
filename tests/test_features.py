"""The front end against librosa and SciPy, where their definitions are ours."""

import librosa
import numpy as np
import pytest
import scipy.fft
import scipy.linalg
import scipy.signal
from conftest import clip, spoken

from asr.features import Features, lpc, mfcc
from asr.features.deltas import with_deltas
from asr.model.settings import Settings
from asr.plugins import FRONT_ENDS
from asr.util.arrays import Packed

RATES = [4000, 8000, 11025, 16000]


@pytest.mark.parametrize("rate", RATES)
def test_the_filterbank_is_librosas(rate):
    ours = mfcc.Mfcc.at(rate).analyzer.filterbank
    theirs = librosa.filters.mel(
        sr=rate, n_fft=2 * ours.shape[1] - 2, n_mels=len(ours), fmax=0.475 * rate, norm=None
    )
    assert np.allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize("rate", RATES)
def test_mel_powers_agree_with_librosa(rate, rng):
    analyzer, samples = mfcc.Mfcc.at(rate).analyzer, rng.standard_normal(6 * rate, np.float32)
    size, length = analyzer.fft_size, len(analyzer.window)
    emphasized = scipy.signal.lfilter([1, -0.97], 1, samples)[1:]
    window = np.pad(scipy.signal.windows.hamming(length), (0, size - length))
    expected = librosa.feature.melspectrogram(
        y=emphasized,
        sr=rate,
        n_fft=size,
        hop_length=analyzer.hop,
        window=window,
        center=False,
        n_mels=len(analyzer.filterbank),
        fmax=0.475 * rate,
        norm=None,
    ).T
    ours = analyzer.frames(samples)
    assert ours.dtype == np.float32
    assert np.allclose(ours[: len(expected)] * size**2, expected, rtol=2e-3)


def test_cepstra_are_the_dct_of_a_root_and_near_librosas_for_a_flat_spectrum(rng):
    shape = rng.uniform(0.9, 1.1, (20, 24))
    powers = np.float32(shape / shape.mean(axis=1, keepdims=True))
    ours = mfcc.cepstra(powers, 11, mfcc.Compression())[:, 1:]
    rooted = scipy.fft.dct(np.float64(powers) ** 0.08 / 0.08, norm="ortho")
    assert np.allclose(ours, rooted[:, 1:11], atol=1e-4)
    assert np.allclose(
        ours, librosa.feature.mfcc(S=np.log(powers).T, n_mfcc=11).T[:, 1:], atol=3e-3
    )


def test_deltas_agree_with_librosa_and_stay_within_their_clip(rng):
    clips = [rng.standard_normal((n, 4), np.float32) for n in (30, 1, 7)]
    packed = Packed.of(clips)
    for own, ours in zip(clips, Packed(with_deltas(packed, 2, 1), packed.bounds), strict=True):
        first = librosa.feature.delta(own, width=5, axis=0, mode="nearest")
        second = librosa.feature.delta(first, width=3, axis=0, mode="nearest")
        assert np.allclose(ours, np.hstack([own, first, second]), atol=1e-5)


def test_linear_prediction_agrees_with_scipy(rng):
    frame = scipy.signal.lfilter([1], [1, -1.2, 0.7], rng.normal(size=200)) * np.hamming(200)
    powers = abs(np.fft.rfft(frame, 256))[None] ** 2
    lags = scipy.signal.correlate(frame, frame)[199:212]
    predictor = scipy.linalg.solve_toeplitz(lags[:-1], lags[1:])
    assert np.allclose(lpc.autocorrelation(powers, 12), lags)
    assert np.allclose(lpc.predictors(lags[None]), predictor)
    envelope = -np.log(abs(np.fft.rfft(np.r_[1, -predictor], 8192)) ** 2)
    expected = np.fft.irfft(envelope)[:16] * (1 + 8 * np.sin(np.pi * np.arange(16) / 16))
    assert np.allclose(
        lpc.cepstra(powers, 12, 16)[0], np.r_[np.log(lags[0]), expected[1:]], atol=1e-4
    )


def features_of(kind, *clips):
    front_end = Settings(kind).front_end(8000)
    return front_end.extract(
        front_end.analyzer.clips([np.float32(c) for c in clips]).powers
    ).vectors


@pytest.mark.parametrize("kind", FRONT_ENDS)
def test_gain_offset_and_other_clips_change_nothing(kind):
    word = clip(7).samples
    alone = features_of(kind, word)[0]
    batch = features_of(kind, clip(1).samples, word * 1e-9, word * 1e9, word + 0.2)
    for index in (1, 2, 3):
        assert np.allclose(batch[index], alone, atol=0.05 if kind == "learned" else 0.02)


@pytest.mark.parametrize("kind", FRONT_ENDS)
def test_digital_silence_changes_nothing(kind):
    word = clip(7).samples
    some, more = features_of(kind, np.pad(word, 1), np.pad(word, (12345, 777)))
    assert np.allclose(some, more, atol=1e-4)


@pytest.mark.parametrize("kind", FRONT_ENDS)
def test_degenerate_clips_stay_finite(kind):
    tone = np.sin(np.arange(8000) * np.pi / 4)
    found = features_of(kind, tone, np.zeros(999), [1.0], np.eye(1, 900, 400)[0], [1, -1] * 999)
    assert np.isfinite(found.rows).all()


@pytest.mark.parametrize("kind", FRONT_ENDS)
def test_the_rest_of_the_batch_changes_no_bit(kind):
    clips = [clip(digit).samples for digit in range(10)]
    for own, together in zip(clips, features_of(kind, *clips), strict=True):
        assert np.array_equal(features_of(kind, own)[0], together)


@pytest.mark.parametrize("kind", FRONT_ENDS)
def test_a_stream_gives_each_frame_once_whatever_the_chunks(kind, rng):
    front_end = Settings(kind).front_end(8000)
    powers, found = front_end.analyzer.frames(spoken("123")), []
    for cuts in (0, 5, 300):
        stream = front_end.open_stream()
        *chunks, last = np.split(powers, np.sort(rng.integers(len(powers), size=cuts)))
        found.append(Features.join([*map(stream.push, chunks), stream.push(last, last=True)]))
        assert len(found[-1].strength) == len(powers)
        assert np.array_equal(found[-1].vectors.rows, found[0].vectors.rows)
